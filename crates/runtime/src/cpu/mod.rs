//! The `cpu` device. A kernel is compiled at its first launch, for what that launch lets the compiler assume, and
//! again if a later launch breaks an assumption.

mod code;
mod globals;
mod images;
mod pool;
mod tiles;

use std::cell::RefCell;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::Abilities;
use lanewise_kernel::Kernel;
use lanewise_kir::Grid;
use lanewise_native::Processor;
use lanewise_system::Code;
use lanewise_vectorize::{Assumptions, LONG_AXIS, MAX_STRIDE, SMALL_OBJECT_BYTES, WIDEST_GANG, abi};
use memmap2::MmapMut;

use crate::{Binding, Buffer, Device, DeviceInfo, Executable};
use code::{Calling, Compiler, Traits};
use globals::Globals;
use images::ByImageFormats;
use tiles::Tiles;

/// A kernel that has this many copies gets no more for the sake of its strides.
const MAX_VARIANTS_BY_STRIDES: usize = 6;
/// So few work-items would leave most lanes empty, and all threads but one idle.
const MAX_SHORT_ROW: u64 = 4;

static LAST_CACHE_BYTES: LazyLock<u64> = LazyLock::new(|| lanewise_system::last_cache_bytes().unwrap_or(u64::MAX));
static IS_ZEN: LazyLock<bool> = LazyLock::new(lanewise_system::is_zen);

pub struct Cpu {
    info: DeviceInfo,
    processor: Processor,
}

/// What to compile for: the host's widest, unless `LANEWISE_CPU` names a processor.
pub(crate) fn host_processor() -> Result<Processor> {
    match std::env::var("LANEWISE_CPU").unwrap_or_default().as_str() {
        "" => Ok(Processor::of_host().unwrap_or(Processor::X86V2)),
        "avx2" => Ok(Processor::X86V3),
        "avx512" => Ok(Processor::X86V4),
        name => Processor::from_name(name).map_err(|error| error.in_file("LANEWISE_CPU")),
    }
}

impl Cpu {
    pub fn new() -> Result<Cpu> {
        Cpu::using(host_processor()?)
    }

    pub fn using(processor: Processor) -> Result<Cpu> {
        let name = processor.extension();
        if !processor.runs_on_host() {
            return Err(Diagnostic::environment(format!("this processor lacks {name}")).help("use the device `interp`"));
        }
        let description = format!("Lanewise CPU ({name})");
        let compute_units = pool::thread_count()? as u32;
        let lanes = processor.vectors().lanes;
        let host = DeviceInfo::of_host("cpu", description);
        Ok(Cpu {
            info: DeviceInfo {
                compute_units,
                group_multiple: lanes.into(),
                subgroup_width: lanes,
                shares_addresses: true,
                ..host
            },
            processor,
        })
    }
}

impl Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn abilities(&self) -> Abilities {
        Abilities::Calls
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        Ok(match ByImageFormats::suits(kernel) {
            true => Box::new(ByImageFormats::new(kernel.clone(), self.processor)),
            false => Box::new(Loaded::new(kernel.clone(), self.processor)?),
        })
    }
}

struct Loaded {
    /// For each parameter.
    is_pointer: Vec<bool>,
    globals: Globals,
    traits: Traits,
    variants: Mutex<Variants>,
}

struct Variants {
    compiler: Compiler,
    known: Vec<(Assumptions, Arc<Variant>)>,
}

struct Variant {
    calling: Calling,
    code: Code,
}

fn no_memory(error: std::io::Error) -> Diagnostic {
    Diagnostic::environment(format!("cannot get memory for a kernel: {error}"))
}

impl Loaded {
    fn new(kernel: Kernel, processor: Processor) -> Result<Loaded> {
        let func = kernel.function();
        let is_pointer = func.params().iter().map(|&param| func.ty(param).is_ptr()).collect();
        let globals = Globals::new(&kernel.module)?;
        let compiler = Compiler::new(kernel, processor);
        let traits = compiler.traits();
        Ok(Loaded { is_pointer, globals, traits, variants: Mutex::new(Variants { compiler, known: Vec::new() }) })
    }

    /// Whether the kernel may reach memory that is none of the launch's buffers, or reach one by another way.
    fn strays(&self, params: &[Binding]) -> bool {
        let is_address = |(param, &is_pointer): (&Binding, _)| matches!(param, Binding::Bits(1..)) && is_pointer;
        self.traits.finds_pointers || params.iter().zip(&self.is_pointer).any(is_address)
    }

    /// For a kernel that does not stray.
    fn assumptions(&self, grid: &Grid, params: &[Binding]) -> Assumptions {
        let buffers = || params.iter().filter_map(|param| if let Binding::Buffer(x) = param { Some(x) } else { None });
        let is_apart = |(index, a): (usize, &Buffer)| !buffers().take(index).any(|b| a.overlaps(b));
        let long_axes = grid.global_size.map(|size| size >= LONG_AXIS && !self.traits.uses_groups);
        Assumptions {
            local_size: self.traits.uses_groups.then(|| grid.local_size.map(|size| size as u32)),
            small_objects: buffers().chain(self.globals.buffers()).all(|x| x.len() as u64 <= SMALL_OBJECT_BYTES),
            exceeds_cache: buffers().map(|buffer| buffer.len() as u64).sum::<u64>() > *LAST_CACHE_BYTES,
            // With the first alone there is no choice, and one copy of the code serves every size.
            long_axes: if long_axes[1] || long_axes[2] { long_axes } else { [false; 3] },
            whole_gangs: grid.global_size.map(|size| size.is_multiple_of(WIDEST_GANG) && !self.traits.uses_groups),
            distinct_buffers: buffers().enumerate().all(is_apart),
            is_zen: *IS_ZEN,
            has_short_rows: grid.global_size.iter().all(|&size| size <= MAX_SHORT_ROW) && !self.traits.uses_groups,
            strides: std::array::from_fn(|index| match params.get(index) {
                Some(&Binding::Bits(stride @ 1..=MAX_STRIDE)) if self.traits.stride_params >> index & 1 == 1 => {
                    stride as u8
                }
                _ => 0,
            }),
        }
    }

    fn variant(&self, mut assumed: Assumptions) -> Result<Arc<Variant>> {
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if variants.known.len() >= MAX_VARIANTS_BY_STRIDES && variants.known.iter().all(|known| known.0 != assumed) {
            assumed.strides = Default::default();
        }
        let holds = |known: &Assumptions| (0..3).all(|d| !known.whole_gangs[d] || assumed.whole_gangs[d]);
        let serves =
            |known: &Assumptions| holds(known) && *known == Assumptions { whole_gangs: known.whole_gangs, ..assumed };
        if let Some((_, variant)) = variants.known.iter().find(|known| serves(&known.0)) {
            return Ok(variant.clone());
        }
        // It only shortens the first compilation. A kernel whose launches differ gets code for rows of any length.
        if !variants.known.is_empty() {
            assumed.whole_gangs = [false; 3];
        }
        let (calling, bytes) = crate::on_large_stack(|| variants.compiler.code(&assumed))?;
        let variant = Arc::new(Variant { calling, code: Code::new(&bytes).map_err(no_memory)? });
        variants.known.push((assumed, variant.clone()));
        Ok(variant)
    }
}

impl Executable for Loaded {
    fn launch_linked(&self, grid: &Grid, params: &[Binding], links: &[crate::Link]) -> Result<()> {
        let visits: Vec<crate::Visit> = links.iter().map(|link| link.target.visit()).collect();
        for (link, visit) in links.iter().zip(&visits) {
            link.place.write(&(visit.as_ptr().expose_provenance() as u64).to_le_bytes());
        }
        // A script finds no pointers but those of the links.
        self.run(grid, params, self.assumptions(grid, params))
    }

    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        let mut assumed = self.assumptions(grid, params);
        if self.strays(params) {
            assumed.small_objects = false;
            assumed.distinct_buffers = false;
        }
        self.run(grid, params, assumed)
    }
}

impl Loaded {
    fn run(&self, grid: &Grid, params: &[Binding], assumed: Assumptions) -> Result<()> {
        let variant = self.variant(assumed)?;
        let calling = &variant.calling;
        let mut scratch_bytes = calling.scratch_bytes;
        let mut reserve = |size: u64| {
            let start = scratch_bytes.next_multiple_of(crate::BUFFER_ALIGNMENT as u64);
            scratch_bytes = start + size;
            start
        };
        let word = |param: &Binding| match param {
            Binding::Bits(bits) => *bits,
            Binding::Buffer(buffer) => buffer.as_ptr().expose_provenance() as u64,
            Binding::Local(size) => reserve(*size),
        };
        let words = abi::launch_words(grid, &params.iter().map(word).collect::<Vec<_>>(), self.globals.addresses());
        let frame = reserve(calling.frame_bytes) as usize;
        let threads = pool::thread_count()?;
        let tiles = match calling.by_group {
            true => Tiles::new(grid.groups(), calling.lane_axis.into(), 1, threads),
            false => Tiles::new(grid.global_size, calling.lane_axis.into(), calling.gang.into(), threads),
        };
        let work = |thread: usize| {
            with_scratch(scratch_bytes as usize, |scratch| {
                for range in tiles.claim(thread) {
                    // SAFETY: the code is for this host, and gets what it was compiled for. As in OpenCL, the kernel
                    // answers for its accesses.
                    unsafe { variant.code.call(words.as_ptr(), range.as_ptr(), scratch, scratch.wrapping_add(frame)) }
                }
            })
        };
        if tiles.wanted_threads() > 1 {
            pool::with_helpers(&Shared { tiles: &tiles, work }, || work(0))
        } else {
            work(0)
        }
    }
}

/// A launch as the helpers see it.
struct Shared<'a, F> {
    tiles: &'a Tiles,
    work: F,
}

impl<F: Fn(usize) -> Result<()> + Sync> pool::Job for Shared<'_, F> {
    fn wanted_threads(&self) -> usize {
        self.tiles.wanted_threads()
    }

    fn help(&self, number: usize) {
        // A helper that gets no memory claims no tile, and the others do its share.
        _ = (self.work)(number);
    }
}

/// Lends out this thread's scratch memory, which is aligned to a page.
fn with_scratch(size: usize, job: impl FnOnce(*mut u8)) -> Result<()> {
    thread_local!(static SCRATCH: RefCell<Option<MmapMut>> = const { RefCell::new(None) });
    SCRATCH.with_borrow_mut(|kept| {
        let mapping = match kept.take().filter(|mapping| mapping.len() >= size) {
            Some(mapping) => mapping,
            None => MmapMut::map_anon(size.max(1 << 16)).map_err(no_memory)?,
        };
        job(kept.insert(mapping).as_mut_ptr());
        Ok(())
    })
}
