//! Kernels compiled ahead of time into a shared object that imports nothing.
//!
//! For kernel `K` the object exports `lanewise_code_K`, called as `lanewise_vectorize::abi` says; `lanewise_runs_K`,
//! which tells whether the processor has its instructions; and `lanewise_globals_K`, the addresses of its globals.

use lanewise_base::{Diagnostic, Result};
use lanewise_elf::{Binding, Object, Relocation, Section, SectionKind};
use lanewise_kernel::Kernel;
use lanewise_kir::{ArgumentKind, EntityRef, Global, Param, Space};
use lanewise_vectorize::{Assumptions, uses_groups};

use crate::dispatch::Dispatcher;
use crate::{CpuCode, Defined, Definition, Processor, define, empty_object, identifier, link, refuse_vast_variable};

/// For a kernel that can tell how it is grouped but does not say.
const DEFAULT_GROUP: [u32; 3] = [64, 1, 1];
const SCRATCH_STEP: u64 = 128;
const ADDRESS_BYTES: u64 = 8;

/// An optimised kernel, and its code for the launches of which `assumed` holds.
pub struct CompiledKernel {
    pub kernel: Kernel,
    pub assumed: Assumptions,
    /// For processors of one family, the narrowest first.
    pub copies: Vec<(Processor, CpuCode)>,
}

impl CompiledKernel {
    fn most(&self, bytes: impl Fn(&CpuCode) -> u64) -> u64 {
        self.copies.iter().map(|(_, code)| bytes(code)).max().unwrap_or(0).next_multiple_of(SCRATCH_STEP)
    }

    /// The code's frame follows its scratch memory.
    pub fn frame_offset(&self) -> u64 {
        self.most(|code| code.scratch_bytes)
    }

    /// With the frame, for any of the copies.
    pub fn scratch_bytes(&self) -> u64 {
        self.frame_offset() + self.most(|code| code.frame_bytes)
    }
}

/// The size of work-groups to compile for, if the kernel can tell.
pub fn group_for(kernel: &Kernel, wanted: Option<[u32; 3]>) -> Option<[u32; 3]> {
    let group = kernel.interface.required_group.or(wanted).unwrap_or(DEFAULT_GROUP);
    uses_groups(kernel.function(), &kernel.module).then_some(group)
}

pub fn code_symbol(kernel: &Kernel) -> String {
    format!("lanewise_code_{}", identifier(&kernel.interface.name))
}

pub fn runs_symbol(kernel: &Kernel) -> String {
    format!("lanewise_runs_{}", identifier(&kernel.interface.name))
}

/// The header's host prints nothing, knows no buffer's size and keeps nothing between launches.
pub fn refuse_what_needs_a_runtime(kernel: &Kernel) -> Result<()> {
    let located = |error: Diagnostic| error.at(kernel.module.place(kernel.function().span));
    let is_service = |param: &Param| match *param {
        Param::Size { argument } => kernel.interface.arguments[argument].kind != ArgumentKind::Local,
        _ => matches!(param, Param::PrintBuffer | Param::FaultBuffer),
    };
    if kernel.interface.params.iter().any(is_service) {
        return Err(located(Diagnostic::unsupported("printf or bounds checks in a shared object")));
    }
    let globals = &kernel.module.globals;
    globals.values().try_for_each(refuse_vast_variable).map_err(located)?;
    let is_lasting = |global: &&Global| !matches!(global.space, Space::Local | Space::Constant) && !global.read_only;
    if let Some(global) = globals.values().find(is_lasting) {
        let what = format!("the variable `{}`, which would outlive a launch", global.name);
        return Err(located(Diagnostic::unsupported(what)));
    }
    Ok(())
}

/// The kernels have passed [`refuse_what_needs_a_runtime`], and their copies are of the family of `processor`.
pub fn shared_object(kernels: &[CompiledKernel], processor: Processor) -> Result<Vec<u8>> {
    let (mut object, absolute) = empty_object(processor);
    let text = object.add_section(Section::new(".text", SectionKind::Code, 1, Vec::new()));
    let data = object.add_section(Section::new(".data", SectionKind::Writable, 64, Vec::new()));
    let dispatcher = Dispatcher::new(&mut object, processor, text, data);
    for compiled in kernels {
        dispatcher.add(&mut object, compiled);
        add_globals(&mut object, data, absolute, &compiled.kernel)?;
    }
    link(&object, None)
}

/// Adds a kernel's globals, and the table of their addresses, to the section `data`.
fn add_globals(object: &mut Object, data: usize, absolute: u32, kernel: &Kernel) -> Result<()> {
    let globals = &kernel.module.globals;
    let place = |global: &Global| {
        // Local variables lie in each thread's scratch memory.
        let least_size = if global.space == Space::Local { 0 } else { global.size };
        define(object, data, Definition { least_size, ..Definition::of_variable(global, Binding::Local) })
    };
    let placed: Vec<Defined> = globals.values().map(place).collect();
    let name = format!("lanewise_globals_{}", identifier(&kernel.interface.name));
    let least_size = ADDRESS_BYTES * placed.len().max(1) as u64;
    let table = define(object, data, Definition { least_size, ..Definition::exported(name, ADDRESS_BYTES, &[]) });

    let mut point = |offset, target: Defined, addend| {
        object.sections[data].relocations.push(Relocation { offset, symbol: target.symbol, kind: absolute, addend })
    };
    for (id, global) in globals {
        let own = placed[id.index()];
        point(table.offset + ADDRESS_BYTES * id.index() as u64, own, 0);
        for pointer in &global.relocations {
            if pointer.ty.bits() != 64 {
                return Err(Diagnostic::unsupported(format!("a 32-bit pointer in `{}`", global.name)));
            }
            point(own.offset + pointer.offset, placed[pointer.target.index()], pointer.addend);
        }
    }
    Ok(())
}
