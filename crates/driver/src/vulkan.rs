//! From an LLVM module to a Vulkan module.

use lanewise_base::Result;
use lanewise_llvm as llvm;
use lanewise_renderscript::Exports;
use lanewise_vulkan::{Driver, Options, ScriptInterface, Shader, SpecialValues};

use crate::{BuildOptions, Kernel, compile_script_for_vulkan, kernels};

/// A script gets RSoV's interface, and anything else clspv's.
pub fn compile_for_vulkan(module: &llvm::Module, file: &str, options: &BuildOptions) -> Result<Shader> {
    if !Exports::read(module)?.kernels.is_empty() {
        return compile_script_for_vulkan(module, file, ScriptInterface::Sized, options);
    }
    let kernels = kernels(&[module], file, options)?;
    let special_values = SpecialValues::needed_by(kernels.iter().map(Kernel::function));
    let optimized: Vec<Kernel> = kernels.iter().map(Kernel::optimized).collect();
    lanewise_vulkan::compile_kernels(
        &optimized.iter().map(|kernel| (&kernel.module, &kernel.interface)).collect::<Vec<_>>(),
        Options { special_values, driver: Driver::Any },
    )
}
