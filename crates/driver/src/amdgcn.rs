//! From an LLVM module, or a kernel, to AMD GPU code. The back end inlines and optimises each entry itself, since it
//! must give the target's intrinsics their meaning between the two.

use lanewise_amd_entries::{self as amd_entries, AmdModule, give_plain_meaning, kernel_entry, lower_module};
use lanewise_amdgcn::{Program, Target};
use lanewise_base::Result;
use lanewise_kernel::{Kernel, Optimization};
use lanewise_kir::Interface;
use lanewise_llvm::Module;

use crate::BuildOptions;
use crate::kernels::{finish_kernel, inline};

/// Compiles every function that the module exports. One written for another target, such as OpenCL C or SPIR-V, keeps
/// its own layout and exports only its kernels.
pub fn compile_module_for_amdgcn(module: Module, file: &str, target: &Target) -> Result<Program> {
    compile_lowered(&lower_module(module, file, *target)?)
}

fn compile_lowered(lowered: &AmdModule) -> Result<Program> {
    let is_exported = |name: &str| lowered.exported_variables.contains(name);
    let mut program = lanewise_amdgcn::compile(&lowered.module, &lowered.entries, &lowered.target, is_exported)?;
    program.print_formats = lowered.print_formats.clone();
    Ok(program)
}

/// For the simulator: the code that `compile` writes for a module with AMD's intrinsics. The kernels tell a caller about
/// the arguments, and are not for a back end.
pub fn compile_native_for_amdgcn(
    module: &Module,
    file: &str,
    target: &Target,
    optimization: Optimization,
) -> Result<(Program, Vec<Kernel>)> {
    let mut target = Target { optimize: optimization == Optimization::Full, ..*target };
    amd_entries::take_wave_size(module, &mut target)?;
    let lowered = lower_module(module.clone(), file, target)?;
    let describe = |interface: &Interface| {
        let mut interface = interface.clone();
        let mut func = inline(&lowered.module, interface.function)?;
        give_plain_meaning(&mut func, &lowered.module, &mut interface, &lowered.target);
        Ok(Kernel::isolate(func, &lowered.module, interface, optimization))
    };
    Ok((compile_lowered(&lowered)?, lowered.kernels.iter().map(describe).collect::<Result<_>>()?))
}

/// The kernels of a module with AMD's intrinsics, for any device.
pub(crate) fn plain_kernels(module: &Module, file: &str, options: &BuildOptions) -> Result<Vec<Kernel>> {
    let target = amd_entries::own_target(module)?;
    let lowered = amd_entries::lower_kernels(module, file, &target)?;
    let finish = |mut interface: Interface| {
        let mut func = inline(&lowered.module, interface.function)?;
        give_plain_meaning(&mut func, &lowered.module, &mut interface, &target);
        amd_entries::refuse_what_is_not_plain(&func, &lowered.module)?;
        finish_kernel(func, &lowered.module, interface, options)
    };
    lowered.kernels.iter().cloned().map(finish).collect()
}

/// For the simulator, which passes print buffers and images as Lanewise's other devices do.
pub fn compile_kernel_for_amdgcn(kernel: &Kernel, target: &Target) -> Result<Program> {
    let entry = kernel_entry(&kernel.interface, kernel.function());
    let mut module = kernel.module.clone();
    // A variable may have no name, or the kernel's.
    for (id, global) in module.globals.iter_mut() {
        global.name = format!("{}.{id}", global.name);
    }
    let target = Target { optimize: kernel.optimization == Optimization::Full, ..*target };
    lanewise_amdgcn::compile(&module, &[entry], &target, |_| false)
}
