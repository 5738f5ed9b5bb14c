//! From kernels, or from a script, to a Vulkan module.

use lanewise_base::Result;
use lanewise_kernel::{Kernel, Optimization};
use lanewise_kir::Function;
use lanewise_llvm as llvm;
use lanewise_opt as opt;
use lanewise_rs_entries::prepare;
use lanewise_rsov::{
    LoweredKernel, Needs, RsovScript, bind_allocations, guard_accesses, refuse_changed_allocations, survey,
};
use lanewise_vulkan::{Driver, Features, Options, ScriptInterface, Shader, SpecialValues};

use crate::kernels::{inline, optimize};
use crate::{optimized, with_subgroups};

/// Vulkan 1.1 promises neither the width of its sub-groups nor which work-items they hold, and OpenCL's host must know.
pub const VULKAN_SUBGROUP_WIDTH: u8 = 1;

/// The module has clspv's interface. The kernels are not optimised yet.
pub fn compile_kernels_for_vulkan(kernels: &[Kernel], features: Features, driver: Driver) -> Result<Shader> {
    let special_values = SpecialValues::needed_by(kernels.iter().map(Kernel::function));
    let kernels: Vec<Kernel> = kernels
        .iter()
        .map(|kernel| Ok(optimized(&with_subgroups(kernel, VULKAN_SUBGROUP_WIDTH)?)))
        .collect::<Result<_>>()?;
    let parts: Vec<_> = kernels.iter().map(|kernel| (&kernel.module, &kernel.interface)).collect();
    lanewise_vulkan::compile_kernels(&parts, Options { features, special_values, driver })
}

/// A script's kernels as one Vulkan module.
pub struct ScriptModule {
    pub shader: Shader,
    /// What each entry point needs of a launch.
    pub needs: Vec<Needs>,
    /// The names of the variables whose allocations have bindings, in order.
    pub allocations: Vec<String>,
}

/// The module that `compile` ships and the `vulkan` device runs. It has RSoV's bindings.
pub fn compile_script_for_vulkan(
    module: &llvm::Module,
    file: &str,
    optimization: Optimization,
    driver: Driver,
) -> Result<ScriptModule> {
    let script = RsovScript::lower(module, file)?;
    let mut functions = Vec::new();
    let mut all_needs = Vec::new();
    for kernel in &script.kernels {
        let (func, needs) = script_kernel(&script, kernel, optimization, |mut func| {
            guard_accesses(&mut func, &script.module);
            let needs = survey(&func, &script, kernel);
            Ok((bind(func, &script, optimization)?, needs))
        })?;
        functions.push(func);
        all_needs.push(needs);
    }
    let script = script.with_functions(functions);
    let shader = lanewise_vulkan::compile_script(&script, ScriptInterface::Sized, driver)?;
    Ok(ScriptModule { shader, needs: all_needs, allocations: script.allocations })
}

/// The module of `rs2spirv`, for Android's driver. As in the original's, no access through a pointer is checked.
pub fn compile_script_for_rsov(module: &llvm::Module, file: &str) -> Result<Shader> {
    let script = RsovScript::lower(module, file)?;
    let finish = |func| bind(func, &script, Optimization::Full);
    let functions = script.kernels.iter().map(|kernel| script_kernel(&script, kernel, Optimization::Full, finish));
    let functions = functions.collect::<Result<_>>()?;
    lanewise_vulkan::compile_script(&script.with_functions(functions), ScriptInterface::Rsov, Driver::Any)
}

/// Takes a kernel up to where its allocations can be bound, and hands it to `finish`.
fn script_kernel<T>(
    script: &RsovScript,
    kernel: &LoweredKernel,
    optimization: Optimization,
    finish: impl Fn(Function) -> Result<T>,
) -> Result<T> {
    let mut func = inline(&script.module, kernel.function)?;
    func.is_kernel = true;
    prepare(&mut func, &script.module, script.manner)?;
    if optimization == Optimization::Minimal {
        let mut plain = func.clone();
        opt::prepare(&mut plain);
        // Sometimes only the optimiser can show which variable a handle comes from.
        if let Ok(finished) = finish(plain) {
            return Ok(finished);
        }
    }
    opt::optimize(&mut func, &script.module);
    finish(func)
}

fn bind(mut func: Function, script: &RsovScript, optimization: Optimization) -> Result<Function> {
    bind_allocations(&mut func, script)?;
    optimize(&mut func, &script.module, optimization);
    refuse_changed_allocations(&func, script)?;
    Ok(func)
}
