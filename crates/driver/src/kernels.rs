//! From LLVM modules to one optimised `kir` function for each kernel: the passes that all targets share.

use lanewise_base::{Result, Trace};
use lanewise_kernel::{Bounds, Kernel, Optimization, name_variables_apart, use_64_bit_pointers};
use lanewise_kir::{self as kir, FuncId, Function, Interface};
use lanewise_library::image_unit::ImageAccess;
use lanewise_llvm as llvm;
use lanewise_opt::{self as opt, CallKeeper, CalleeMemory};
use lanewise_rs_entries::{Linkage, Script};

use crate::{BuildOptions, lower_script, script_entry};

/// Links the modules and lowers every kernel, which finds all that is wrong with them. `file` names the input.
/// All pointers of the result have 64 bits. A script's kernels are the entries of its parts.
pub fn kernels(modules: &[&llvm::Module], file: &str, options: &BuildOptions) -> Result<Vec<Kernel>> {
    kernels_for(modules, file, options, Abilities::default())
}

/// What a back end takes beyond the kernels that all take.
#[derive(Clone, Copy, Debug)]
pub enum Abilities {
    /// Only the Vulkan back end takes those of [`ImageAccess::Hardware`].
    Images(ImageAccess),
    /// The CPU's back ends call functions.
    Calls,
}

impl Default for Abilities {
    fn default() -> Abilities {
        Abilities::Images(ImageAccess::Arithmetic)
    }
}

/// As [`kernels`], for one back end.
pub fn kernels_for(
    modules: &[&llvm::Module],
    file: &str,
    options: &BuildOptions,
    abilities: Abilities,
) -> Result<Vec<Kernel>> {
    if let &[module] = modules
        && Script::is_in(module)
    {
        let script = lower_script(module, file, options)?;
        return script
            .parts()
            .into_iter()
            .map(|part| Ok(script_entry(&script, part, Linkage::Table)?.kernel))
            .collect();
    }
    if let &[module] = modules
        && lanewise_amd_entries::uses_amd_intrinsics(module)
    {
        return crate::amdgcn::plain_kernels(module, file, options);
    }
    let images = if let Abilities::Images(images) = abilities { images } else { ImageAccess::Arithmetic };
    let lowering = lanewise_lower::Options { file, images, ..Default::default() };
    let mut lowered = Trace::get().timed("lower", || lanewise_lower::lower_kernels(modules, &lowering))?;
    name_variables_apart(&mut lowered.module);
    let interfaces = lowered.kernels.into_iter();
    if !matches!(abilities, Abilities::Calls) {
        return interfaces.map(|interface| kernel_from_kir(&lowered.module, interface, options)).collect();
    }
    let memory = if options.bounds == Bounds::Off { CalleeMemory::Unchecked } else { CalleeMemory::None };
    let mut keeper = CallKeeper::new(&mut lowered.module, memory);
    let with_calls = |interface: Interface| {
        let func = Trace::get().timed("inline", || keeper.kernel(interface.function))?;
        finish_kernel(func, keeper.module(), interface, options)
    };
    interfaces.map(with_calls).collect()
}

/// Takes one kernel out of a module. A device optimises it when it is first launched.
pub fn kernel_from_kir(module: &kir::Module, interface: Interface, options: &BuildOptions) -> Result<Kernel> {
    finish_kernel(inline(module, interface.function)?, module, interface, options)
}

/// The calls of `func` are inlined, or go to closed functions.
pub(crate) fn finish_kernel(
    mut func: Function,
    module: &kir::Module,
    interface: Interface,
    options: &BuildOptions,
) -> Result<Kernel> {
    checkpoint("lower", &mut func);
    use_64_bit_pointers(&mut func, module, &interface)?;
    let mut kernel = Kernel::isolate(func, module, interface, options.optimization);
    kernel.text_hash = options.text_hash;
    kernel.answer_space_queries();
    kernel.check_bounds(options.bounds);
    Ok(kernel)
}

/// A copy that is ready for a back end.
pub fn optimized(kernel: &Kernel) -> Kernel {
    let mut copy = kernel.changed(|func, module| optimize(func, module, kernel.optimization));
    copy.module.functions.values_mut().skip(1).for_each(expand_math);
    copy
}

/// As [`optimized`], but globals that are no longer used keep their places.
pub fn optimize_in_place(kernel: &mut Kernel) {
    let id = kernel.interface.function;
    let mut func = std::mem::take(&mut kernel.module.functions[id]);
    optimize(&mut func, &kernel.module, kernel.optimization);
    kernel.module.functions[id] = func;
    kernel.module.functions.values_mut().skip(1).for_each(expand_math);
}

/// A copy for a device that has sub-groups of up to `widest` work-items, and no ids for them.
pub fn with_subgroups(kernel: &Kernel, widest: u8) -> Result<Kernel> {
    let mut kernel = kernel.clone();
    let place = kernel.module.place(kernel.function().span);
    let func = &mut kernel.module.functions[kernel.interface.function];
    opt::settle_subgroups(func, widest, opt::SubgroupIds::Computed).map_err(|error| error.at(place))?;
    Ok(kernel)
}

pub(crate) fn inline(module: &kir::Module, function: FuncId) -> Result<Function> {
    Trace::get().timed("inline", || opt::inline_calls(module, function))
}

/// Optimises a function whose calls are inlined. Its math functions are single operations until then, and are
/// expanded after.
pub(crate) fn optimize(func: &mut Function, module: &kir::Module, optimization: Optimization) {
    match optimization {
        Optimization::Minimal => opt::prepare(func),
        Optimization::Full => opt::optimize(func, module),
    }
    expand_math(func);
}

/// It is all that a kernel's callees still need.
fn expand_math(func: &mut Function) {
    // A function's formula may use other functions.
    let mut expanded = false;
    while opt::run_pass("math", func, |func| opt::rewrite(func, lanewise_library::expand)) {
        expanded = true;
    }
    if expanded {
        opt::simplify(func);
    }
}

/// Lets `LANEWISE_TRACE` print and verify the function after a step that cannot be skipped.
pub(crate) fn checkpoint(name: &str, func: &mut Function) {
    opt::run_pass(name, func, |_| true);
}
