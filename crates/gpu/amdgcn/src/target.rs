//! What to compile for, and what a function's callers expect of it.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Isa, Processor, Syntax, Traits};
use lanewise_kir::{FuncId, Space, Type};

use crate::hardware::Hardware;

/// A kernel that makes calls has at least this many VGPRs.
pub(crate) const CALLEE_VGPRS: u16 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// `amdgcn-amd-amdhsa`.
    Hsa,
    /// `amdgcn-mesa-mesa3d`.
    Mesa,
    /// `amdgcn--`.
    Bare,
}

/// Of an HSA code object. It fixes the layout of the hidden arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeObjectVersion {
    V4 = 4,
    V5 = 5,
    V6 = 6,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub processor: &'static Processor,
    pub isa: Isa,
    pub abi: Abi,
    pub version: CodeObjectVersion,
    pub syntax: Syntax,
    /// Generations 7 and 8 can reach global memory through flat or through buffer instructions.
    pub flat_for_global: bool,
    /// Whether the code must survive a replayed memory access; none if it may run either way.
    pub xnack: Option<bool>,
    /// Whether the registers have error correction. The code is the same either way.
    pub sramecc: Option<bool>,
    pub optimize: bool,
    /// Run the machine verifier.
    pub verify: bool,
}

impl Target {
    /// `id` is a processor's name, and perhaps settings, as in `gfx90a:sramecc+:xnack-`.
    pub fn new(id: &str, abi: Abi) -> Result<Target> {
        let mut words = id.split(':');
        let name = words.next().unwrap_or(id);
        let unknown = || {
            let names: Vec<_> = Processor::all().iter().flat_map(|processor| processor.names).copied().collect();
            Diagnostic::unsupported(format!("the AMD processor `{name}`"))
                .help(format!("use one of {}", names.join(", ")))
        };
        let processor = Processor::named(name).ok_or_else(unknown)?;
        let isa = processor.isa();
        let mut target = Target {
            processor,
            isa,
            abi,
            version: if processor.is(Traits::GENERIC) { CodeObjectVersion::V6 } else { CodeObjectVersion::V5 },
            syntax: Syntax::Current,
            flat_for_global: !isa.has(Feature::BufferAddr64) && !isa.has(Feature::FlatSegments),
            xnack: None,
            sramecc: None,
            optimize: true,
            verify: false,
        };
        words.try_for_each(|setting| target.apply_setting(setting)).map(|()| target)
    }

    fn apply_setting(&mut self, setting: &str) -> Result<()> {
        let field = match setting.strip_suffix(['+', '-']) {
            Some("xnack") if self.processor.is(Traits::XNACK) => &mut self.xnack,
            Some("sramecc") if self.processor.is(Traits::SRAMECC) => &mut self.sramecc,
            _ => {
                let error = Diagnostic::invalid(format!("{} has no setting `{setting}`", self.processor.names[0]));
                return Err(error.help("a target id may end in :sramecc+ or :sramecc-, and in :xnack+ or :xnack-"));
            }
        };
        match field.replace(setting.ends_with('+')) {
            Some(_) => Err(Diagnostic::invalid(format!("the target id repeats `{setting}`"))),
            None => Ok(()),
        }
    }

    /// Takes the version that a module asks for.
    pub fn set_version(&mut self, version: CodeObjectVersion) -> Result<()> {
        if self.processor.is(Traits::GENERIC) && version != CodeObjectVersion::V6 {
            let what = format!("{} needs code objects of version 6, not {}", self.processor.names[0], version as u8);
            return Err(Diagnostic::invalid(what));
        }
        self.version = version;
        Ok(())
    }

    /// Whether the hidden arguments hold the launch's sizes and the apertures, as well as its offset.
    pub(crate) fn has_hidden_sizes(&self) -> bool {
        self.abi == Abi::Hsa && self.version != CodeObjectVersion::V4
    }

    pub(crate) fn replays_accesses(&self) -> bool {
        self.processor.is(Traits::XNACK) && self.xnack != Some(false)
    }

    /// These processors start a wave wrongly unless its descriptor says 96 SGPRs.
    pub(crate) fn has_fixed_sgpr_count(&self) -> bool {
        matches!(self.processor.names[0], "gfx802" | "gfx805")
    }

    /// How many SGPRs the allocator may use. The hardware takes VCC and its kin from the same budget.
    pub(crate) fn sgpr_limit(&self) -> u16 {
        if self.has_fixed_sgpr_count() {
            90
        } else if self.isa.has(Hardware::NamedSgprsInBudget) {
            self.isa.sgprs() - 4
        } else {
            self.isa.sgprs()
        }
    }

    pub(crate) fn has_fast_fma(&self, ty: Type) -> bool {
        match ty {
            Type::F64 => true,
            Type::F16 => self.isa.has(Feature::HalfArithmetic),
            _ => self.isa.has(Hardware::FastSingleFma),
        }
    }

    /// The most bytes that one instruction moves at this alignment.
    pub(crate) fn widest_access(&self, space: Space, align: u64) -> u64 {
        match space {
            // An HSA runtime turns unaligned access on.
            Space::Global | Space::Constant
                if self.abi == Abi::Hsa && self.isa.has(Hardware::UnalignedGlobalAccess) =>
            {
                16
            }
            _ if align < 4 => align,
            Space::Local => align.min(if self.isa.has(Hardware::WideLdsAccess) { 16 } else { 8 }),
            // Lanes are interleaved dword by dword in the scratch buffer.
            Space::Private if !self.isa.has(Hardware::ArchitectedScratch) => 4,
            // A flat access may land there too.
            Space::Generic if !self.isa.has(Hardware::FlatSplitsScratchAccess) => 4,
            Space::Generic if self.isa.has(Hardware::FlatLdsNeedsAlignment) => align.min(16),
            _ => 16,
        }
    }

    pub fn lds_bytes(&self) -> u64 {
        match self.isa {
            isa if isa.has(Hardware::SmallLds) => 32 << 10,
            isa if isa.has(Hardware::LargeLds) => 160 << 10,
            _ => 64 << 10,
        }
    }

    pub(crate) fn id(&self) -> String {
        let settings = [("sramecc", self.sramecc), ("xnack", self.xnack)];
        let spelled = |(name, on): (&str, Option<bool>)| Some(format!(":{name}{}", if on? { '+' } else { '-' }));
        let settings: String = settings.into_iter().filter_map(spelled).collect();
        format!("amdgcn-amd-amdhsa--{}{settings}", self.processor.names[0])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Pixel,
    Vertex,
    Geometry,
    Hull,
    Export,
    Local,
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Kernel,
    Shader(Stage),
    Callable,
}

/// A kernel's parameter for which the runtime passes a descriptor of its own making.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Image { readable: bool, writable: bool },
    Sampler,
    Pipe,
    Queue,
}

/// A parameter as the source has it. In `kir` it is one or more scalars.
#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub name: String,
    pub size: u32,
    pub align: u32,
    /// The byte offset of each scalar within the parameter.
    pub parts: Vec<u32>,
    /// The one scalar is a pointer to the parameter's bytes, which are on the stack.
    pub by_reference: bool,
    pub points_to: Option<Space>,
    pub resource: Option<Resource>,
    pub in_sgprs: bool,
    /// Two 16-bit elements of a vector share a register.
    pub is_vector: bool,
    /// A narrow integer fills its register with its sign, not with zeros.
    pub signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Exported,
    Weak,
    Internal,
}

/// A function of the output, or an external one that it calls.
#[derive(Clone, Debug)]
pub struct Entry {
    pub function: FuncId,
    pub convention: Convention,
    pub parameters: Vec<Parameter>,
    pub result: Parameter,
    pub linkage: Linkage,
    /// The module's own kernels call it, so it keeps to the VGPRs that they reserve.
    pub is_called_within: bool,
    /// The most work-items in a group.
    pub largest_group: u32,
    pub required_group: Option<[u32; 3]>,
    /// The code is right only if the group's size divides the launch's.
    pub needs_whole_groups: bool,
    /// What follows `amdgpu-no-` in the function's attributes.
    pub denied_inputs: Vec<String>,
    /// The pixel inputs that keep their registers even if unused, a bit for each.
    pub kept_pixel_inputs: u32,
}

impl Entry {
    pub fn new(function: FuncId, convention: Convention, parameters: Vec<Parameter>) -> Entry {
        Entry {
            function,
            convention,
            parameters,
            result: Parameter::default(),
            linkage: Linkage::Exported,
            is_called_within: false,
            largest_group: 1024,
            required_group: None,
            needs_whole_groups: false,
            denied_inputs: Vec::new(),
            kept_pixel_inputs: 0,
        }
    }

    /// Where each parameter lies among a kernel's arguments, and where the last one ends. Selection refuses a kernel
    /// whose numbers saturate.
    pub(crate) fn argument_offsets(&self, abi: Abi) -> (Vec<u32>, u32) {
        let start = if abi == Abi::Bare { 36 } else { 0 };
        let mut end = 0u32;
        let place = |parameter: &Parameter| {
            let offset = end.checked_next_multiple_of(parameter.align.max(1)).unwrap_or(u32::MAX);
            end = offset.saturating_add(parameter.size);
            offset.saturating_add(start)
        };
        (self.parameters.iter().map(place).collect(), end.saturating_add(start))
    }

    /// Where the arguments that the runtime adds begin.
    pub(crate) fn hidden_offset(&self, abi: Abi) -> u32 {
        self.argument_offsets(abi).1.next_multiple_of(if abi == Abi::Hsa { 8 } else { 4 })
    }

    /// All the waves of a group must fit on one compute unit at once.
    pub(crate) fn vgpr_limit(&self, isa: Isa) -> u16 {
        let waves_per_simd = self.largest_group.div_ceil(isa.lanes()).div_ceil(4).max(1);
        let file = if isa.has(Hardware::LargeVgprFile) { 32768 / isa.lanes() } else { 256 };
        match self.convention {
            Convention::Kernel => ((file / waves_per_simd).min(256) & !7) as u16,
            _ if self.is_called_within => CALLEE_VGPRS,
            _ => 256,
        }
    }
}
