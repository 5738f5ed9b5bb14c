//! The `amdgcn-sim` device: compiles each kernel to an HSA code object, and runs that on the simulator.

use std::sync::{Mutex, PoisonError};

use lanewise_amdgcn::{Abi, Target};
use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_sim::{Argument, CodeObject, Launch, Region};
use lanewise_kernel::Kernel;
use lanewise_kir::Grid;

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
        let (program, entry) = lanewise_driver::compile_kernel_for_amdgcn(kernel, &self.target)?;
        let func = kernel.function();
        let mut sizes = func.params().iter().map(|&param| func.ty(param).bytes() as usize);
        let parts = entry
            .parameters
            .iter()
            .map(|x| x.parts.iter().map(|&offset| offset as usize).zip(sizes.by_ref()).collect());
        Ok(Box::new(Simulated {
            arguments: parts.collect(),
            code: Mutex::new(CodeObject::load(&program.loadable()?)?),
        }))
    }
}

struct Simulated {
    code: Mutex<CodeObject>,
    /// For each argument of the code object, the offset and size of the parameters in it.
    arguments: Vec<Vec<(usize, usize)>>,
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
            kernel: &code.kernels[0].name.clone(),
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
