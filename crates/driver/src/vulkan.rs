//! From kernels, or from a script, to a Vulkan module.

use lanewise_base::Result;
use lanewise_kernel::{Kernel, Optimization};
use lanewise_kir::{FuncId, Function};
use lanewise_llvm as llvm;
use lanewise_opt as opt;
use lanewise_rs_entries::prepare;
use lanewise_rsov::{RsovScript, bind_allocations, refuse_changed_allocations};
use lanewise_vulkan::{Driver, Options, ScriptInterface, Shader, SpecialValues};

use crate::kernels::{inline, optimize};
use crate::{BuildOptions, optimized};

/// The module has clspv's interface. The kernels are not optimised yet.
pub fn compile_kernels_for_vulkan(kernels: &[Kernel], driver: Driver) -> Result<Shader> {
    let special_values = SpecialValues::needed_by(kernels.iter().map(Kernel::function));
    let kernels: Vec<Kernel> = kernels.iter().map(optimized).collect();
    let parts: Vec<_> = kernels.iter().map(|kernel| (&kernel.module, &kernel.interface)).collect();
    lanewise_vulkan::compile_kernels(&parts, Options { special_values, driver })
}

/// The module has RSoV's interface.
pub fn compile_script_for_vulkan(
    module: &llvm::Module,
    file: &str,
    interface: ScriptInterface,
    options: &BuildOptions,
) -> Result<Shader> {
    let script = RsovScript::lower(module, file)?;
    let functions = script.kernels.iter().map(|kernel| script_kernel(&script, kernel.function, options.optimization));
    let functions = functions.collect::<Result<_>>()?;
    lanewise_vulkan::compile_script(&script.with_functions(functions), interface)
}

fn script_kernel(script: &RsovScript, function: FuncId, optimization: Optimization) -> Result<Function> {
    let bind = |mut func: Function| {
        bind_allocations(&mut func, script)?;
        optimize(&mut func, &script.module, optimization);
        refuse_changed_allocations(&func, script)?;
        Ok(func)
    };
    let mut func = inline(&script.module, function)?;
    func.is_kernel = true;
    prepare(&mut func, &script.module, script.manner)?;
    if optimization == Optimization::Minimal {
        let mut plain = func.clone();
        opt::prepare(&mut plain);
        // Sometimes only the optimiser can show which variable a handle comes from.
        if let Ok(bound) = bind(plain) {
            return Ok(bound);
        }
    }
    opt::optimize(&mut func, &script.module);
    bind(func)
}
