//! The `amdgcn-sim` device: compiles each kernel to an HSA code object, and runs that on the simulator. A module with
//! AMD's intrinsics runs from the very code object that `compile` writes for it.

use std::sync::{Arc, Mutex, PoisonError};

use lanewise_amdgcn::{Abi, Target};
use lanewise_base::{Diagnostic, Result};
use lanewise_driver::BuildOptions;
use lanewise_gcn_sim::{Argument, CodeObject, Launch, Region};
use lanewise_kernel::{Bounds, Kernel};
use lanewise_kir::{Grid, Param};
use lanewise_llvm as llvm;

use crate::device::Loaded;

use crate::{Binding, Device, DeviceInfo, Executable};

const DEFAULT_PROCESSOR: &str = "gfx1100";

pub struct Simulator {
    info: DeviceInfo,
    target: Target,
}

impl Simulator {
    pub fn new(processor: &str) -> Result<Simulator> {
        let processor = if processor.is_empty() { DEFAULT_PROCESSOR } else { processor };
        let target = Target::new(processor, Abi::Hsa)?;
        let host =
            DeviceInfo::of_host(&format!("amdgcn-sim:{processor}"), format!("Lanewise simulator of AMD {processor}"));
        let info = DeviceInfo {
            is_gpu: true,
            group_multiple: target.isa.lanes() as usize,
            subgroup_width: target.isa.lanes() as u8,
            local_memory: target.lds_bytes(),
            ..host
        };
        Ok(Simulator { info, target })
    }
}

impl Device for Simulator {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        let program = lanewise_driver::compile_kernel_for_amdgcn(kernel, &self.target)?;
        let code = CodeObject::load(&program.loadable()?)?;
        let name = code.kernels[0].name.clone();
        Ok(Box::new(Simulated::new(Arc::new(Mutex::new(code)), name, kernel)))
    }

    fn load_native(&self, module: &llvm::Module, file: &str, options: &BuildOptions) -> Result<Option<Vec<Loaded>>> {
        // The simulator stops at an access out of bounds, and offers no buffer for ROCm's `printf`.
        let needs_our_runtime = options.bounds == Bounds::Zero || module.find("printf").is_some();
        if needs_our_runtime || !lanewise_driver::uses_amd_intrinsics(module) {
            return Ok(None);
        }
        let compile = || lanewise_driver::compile_native_for_amdgcn(module, file, &self.target, options.optimization);
        let (program, kernels) = crate::on_large_stack(compile)?;
        let code = Arc::new(Mutex::new(CodeObject::load(&program.loadable()?)?));
        let loaded = |source: Kernel| {
            let executable = Arc::new(Simulated::new(code.clone(), source.interface.name.clone(), &source));
            Loaded { source, executable }
        };
        Ok(Some(kernels.into_iter().map(loaded).collect()))
    }
}

struct Simulated {
    code: Arc<Mutex<CodeObject>>,
    name: String,
    /// For each argument of the code object, the offset and size of the parameters in it.
    arguments: Vec<Vec<(usize, usize)>>,
}

impl Simulated {
    fn new(code: Arc<Mutex<CodeObject>>, name: String, kernel: &Kernel) -> Simulated {
        let func = kernel.function();
        let mut arguments = vec![Vec::new(); kernel.interface.arguments.len()];
        for (&param, &value) in kernel.interface.params.iter().zip(func.params()) {
            let size = func.ty(value).bytes() as usize;
            match param {
                Param::Field { argument, offset } => arguments[argument].push((offset as usize, size)),
                Param::Pointer { argument } => arguments[argument].push((0, size)),
                // The parameters that no source has follow the others.
                _ => arguments.push(vec![(0, size)]),
            }
        }
        Simulated { code, name, arguments }
    }
}

fn argument<'a>(parts: &[(usize, usize)], params: impl Iterator<Item = &'a Binding>) -> Argument {
    let mut bytes = Vec::new();
    for (&(offset, size), param) in parts.iter().zip(params) {
        let bits = match param {
            Binding::Bits(bits) => *bits,
            Binding::Buffer(buffer) => buffer.as_ptr().addr() as u64,
            Binding::Local(size) => return Argument::Local(u32::try_from(*size).unwrap_or(u32::MAX)),
        };
        bytes.resize(bytes.len().max(offset + size), 0);
        bytes[offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    Argument::Bytes(bytes)
}

impl Executable for Simulated {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        let mut rest = params.iter();
        let arguments: Vec<_> = self.arguments.iter().map(|parts| argument(parts, rest.by_ref())).collect();
        let region = |(members, end): (Vec<(usize, &crate::Buffer)>, usize)| {
            let start = members[0].1.as_ptr();
            // SAFETY: buffers that overlap are parts of one allocation, and no other region touches this range.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, end - start.addr()) };
            Region { address: start.addr() as u64, bytes, writable: true }
        };
        let mut regions: Vec<_> = crate::interp::overlapping(params).into_iter().map(region).collect();
        if grid.global_size.iter().any(|&size| size > u32::MAX.into()) {
            return Err(Diagnostic::limit("an AMD GPU runs fewer than 2^32 work-items along each axis"));
        }
        let mut code = self.code.lock().unwrap_or_else(PoisonError::into_inner);
        let launch = Launch {
            kernel: &self.name,
            arguments: &arguments,
            dimensions: grid.dimensions as u16,
            global_size: grid.global_size.map(|size| size as u32),
            group_size: grid.local_size.map(|size| size as u32),
            global_offset: grid.offset,
            instruction_limit: u64::MAX,
        };
        code.run(&launch, &mut regions)
    }
}
