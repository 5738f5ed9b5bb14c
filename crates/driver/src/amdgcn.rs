//! From an LLVM module, or a kernel, to AMD GPU code. The back end inlines and optimises each entry itself, since it
//! must give the target's intrinsics their meaning between the two.

use lanewise_amd_entries::{kernel_entry, lower_module};
use lanewise_amdgcn::{Entry, Program, Target};
use lanewise_base::Result;
use lanewise_kernel::{Kernel, Optimization};
use lanewise_llvm::Module;

/// Compiles every function that the module exports. One written for another target, such as OpenCL C or SPIR-V, keeps
/// its own layout and exports only its kernels.
pub fn compile_module_for_amdgcn(module: Module, file: &str, target: &Target) -> Result<Program> {
    let lowered = lower_module(module, file, *target)?;
    let is_exported = |name: &str| lowered.exported_variables.contains(name);
    let mut program = lanewise_amdgcn::compile(&lowered.module, &lowered.entries, &lowered.target, is_exported)?;
    program.print_formats = lowered.print_formats;
    Ok(program)
}

/// For the simulator, which passes print buffers and images as Lanewise's other devices do. Also gives the entry, whose
/// parameters say where each of the function's own goes.
pub fn compile_kernel_for_amdgcn(kernel: &Kernel, target: &Target) -> Result<(Program, Entry)> {
    let entry = kernel_entry(&kernel.interface, kernel.function());
    let mut module = kernel.module.clone();
    // Linked programs may have private variables of one name.
    for (id, global) in module.globals.iter_mut() {
        global.name = format!("{}.{id}", global.name);
    }
    let target = Target { optimize: kernel.optimization == Optimization::Full, ..*target };
    let program = lanewise_amdgcn::compile(&module, std::slice::from_ref(&entry), &target, |_| false)?;
    Ok((program, entry))
}
