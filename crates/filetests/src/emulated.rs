//! A device that runs the code of an ARM processor under QEMU.

use std::sync::Arc;

use lanewise_base::Result;
use lanewise_driver::compile_for_cpu;
use lanewise_kernel::Kernel;
use lanewise_kir::{EntityRef, Grid};
use lanewise_native::{CpuCode, Processor};
use lanewise_runtime::{Binding, Buffer, Device, DeviceInfo, Executable, Link};
use lanewise_vectorize::{Assumptions, abi, uses_groups};

use crate::{Image, Runner};

pub struct Emulated {
    info: DeviceInfo,
    processor: Processor,
    runner: Arc<Runner>,
}

struct Loaded {
    kernel: Kernel,
    processor: Processor,
    /// For a kernel that cannot tell its groups.
    code: Option<CpuCode>,
    runner: Arc<Runner>,
}

impl Emulated {
    pub fn new(processor: Processor) -> Result<Emulated> {
        let host = DeviceInfo::of_host(processor.name(), format!("{} under QEMU", processor.name()));
        let info = DeviceInfo { subgroup_width: processor.vectors().lanes, ..host };
        Ok(Emulated { info, processor, runner: Arc::new(Runner::new(processor)?) })
    }
}

impl Device for Emulated {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn abilities(&self) -> lanewise_driver::Abilities {
        lanewise_driver::Abilities::Calls
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        let kernel = lanewise_driver::optimized(kernel);
        let compile = || compile_for_cpu(&kernel, self.processor, &Assumptions::default());
        let code = (!uses_groups(kernel.function(), &kernel.module)).then(compile).transpose()?;
        Ok(Box::new(Loaded { kernel, processor: self.processor, code, runner: self.runner.clone() }))
    }
}

/// The address of a buffer's one copy in the image.
fn copy_of(buffer: &Buffer, image: &mut Image, copies: &mut Vec<(Buffer, u64)>) -> u64 {
    if let Some((_, address)) = copies.iter().find(|(known, _)| known.as_ptr() == buffer.as_ptr()) {
        return *address;
    }
    let address = image.place(&buffer.to_vec(), 0);
    copies.push((buffer.clone(), address));
    address
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Executable for Loaded {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.launch_linked(grid, params, &[])
    }

    fn launch_linked(&self, grid: &Grid, params: &[Binding], links: &[Link]) -> Result<()> {
        let assumed = Assumptions { local_size: Some(grid.local_size.map(|size| size as u32)), ..Default::default() };
        let compile = || compile_for_cpu(&self.kernel, self.processor, &assumed);
        let for_groups = self.code.is_none().then(compile).transpose()?;
        let code = self.code.as_ref().or(for_groups.as_ref()).unwrap();
        let mut image = self.runner.empty_image();
        let globals = || self.kernel.module.globals.values();
        let addresses: Vec<u64> = globals().map(|global| image.place(&global.data, global.size)).collect();
        for (global, start) in globals().zip(&addresses) {
            for pointer in &global.relocations {
                let target = addresses[pointer.target.index()].wrapping_add_signed(pointer.addend);
                image.at(start + pointer.offset, 8).copy_from_slice(&target.to_le_bytes());
            }
        }
        let mut copies = Vec::new();
        for link in links {
            let address = copy_of(&link.target, &mut image, &mut copies);
            link.place.write(&address.to_le_bytes());
        }
        let mut scratch_bytes = code.scratch_bytes.next_multiple_of(128);
        let word = |param: &Binding| match param {
            Binding::Bits(bits) => *bits,
            Binding::Buffer(buffer) => copy_of(buffer, &mut image, &mut copies),
            Binding::Local(size) => {
                let end = scratch_bytes + size.next_multiple_of(128);
                std::mem::replace(&mut scratch_bytes, end)
            }
        };
        let args: Vec<u64> = params.iter().map(word).collect();
        let range = [[0; 3], if code.by_group { grid.groups() } else { grid.global_size }];
        let args = [
            image.place(&bytes_of(&abi::launch_words(grid, &args, &addresses)), 0),
            image.place(&bytes_of(range.as_flattened()), 0),
            image.place(&[], scratch_bytes),
        ];
        self.runner.call(&mut image, &code.bytes, code.frame_bytes, args);
        for (buffer, address) in copies {
            buffer.write(image.at(address, buffer.len()));
        }
        Ok(())
    }
}
