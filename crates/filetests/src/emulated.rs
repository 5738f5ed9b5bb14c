//! A device that runs the code of an ARM processor under QEMU.

use std::sync::{Arc, Mutex};

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::compile_for_cpu;
use lanewise_kernel::Kernel;
use lanewise_kir::{EntityRef, Grid};
use lanewise_native::{CpuCode, Processor};
use lanewise_runtime::{Binding, Buffer, Device, DeviceInfo, Executable, Link, on_large_stack};
use lanewise_vectorize::{Assumptions, abi, uses_groups};

use crate::{Image, Runner};

/// What lies on each side of a buffer, and must still be there after a launch.
const FENCE: [u8; 128] = [0xa5; 128];

#[derive(Clone)]
pub struct Emulated {
    /// Whether the code may assume [`Assumptions::small_objects`], as it does at first.
    pub small_objects: bool,
    info: DeviceInfo,
    processor: Processor,
    runner: Arc<Runner>,
}

struct Loaded {
    kernel: Kernel,
    device: Emulated,
    variants: Mutex<Vec<(Assumptions, Arc<CpuCode>)>>,
}

impl Emulated {
    pub fn new(processor: Processor) -> Result<Emulated> {
        let host = DeviceInfo::of_host(processor.name(), format!("{} under QEMU", processor.name()));
        let info = DeviceInfo { subgroup_width: processor.vectors().lanes, ..host };
        Ok(Emulated { small_objects: true, info, processor, runner: Arc::new(Runner::new(processor)?) })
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
        Ok(Box::new(Loaded { kernel, device: self.clone(), variants: Mutex::default() }))
    }
}

impl Loaded {
    fn code(&self, grid: &Grid, distinct_buffers: bool) -> Result<Arc<CpuCode>> {
        let has_groups = uses_groups(self.kernel.function(), &self.kernel.module);
        let assumed = Assumptions {
            local_size: has_groups.then(|| grid.local_size.map(|size| size as u32)),
            small_objects: self.device.small_objects,
            distinct_buffers,
            ..Assumptions::default()
        };
        let mut variants = self.variants.lock().unwrap();
        if let Some((_, code)) = variants.iter().find(|known| known.0 == assumed) {
            return Ok(code.clone());
        }
        let code = Arc::new(on_large_stack(|| compile_for_cpu(&self.kernel, self.device.processor, &assumed))?);
        variants.push((assumed, code.clone()));
        Ok(code)
    }
}

/// The buffers of a launch in its image. One that lies within another shares that one's copy.
struct Copies(Vec<(Buffer, u64)>);

impl Copies {
    fn new(image: &mut Image, mut buffers: Vec<&Buffer>) -> Copies {
        let mut copies = Copies(Vec::new());
        buffers.sort_by_key(|buffer| std::cmp::Reverse(buffer.len()));
        for buffer in buffers {
            if copies.address_of(buffer).is_none() {
                let start = image.place(&[&FENCE[..], &buffer.to_vec(), &FENCE].concat(), 0);
                copies.0.push((buffer.clone(), start + FENCE.len() as u64));
            }
        }
        copies
    }

    fn address_of(&self, buffer: &Buffer) -> Option<u64> {
        self.0.iter().find_map(|(whole, address)| {
            let offset = buffer.address().checked_sub(whole.address())?;
            (offset + buffer.len() <= whole.len()).then_some(address + offset as u64)
        })
    }

    fn take_back(self, image: &mut Image) -> Result<()> {
        for (buffer, address) in self.0 {
            buffer.write(image.at(address, buffer.len()));
            let fences = [address - FENCE.len() as u64, address + buffer.len() as u64];
            if fences.into_iter().any(|start| *image.at(start, FENCE.len()) != FENCE) {
                return Err(Diagnostic::invalid("the kernel wrote outside a buffer"));
            }
        }
        Ok(())
    }
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Executable for Loaded {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.launch_linked(grid, params, &[])
    }

    fn launch_linked(&self, grid: &Grid, params: &[Binding], links: &[Link]) -> Result<()> {
        let bound =
            params.iter().filter_map(|param| if let Binding::Buffer(buffer) = param { Some(buffer) } else { None });
        let is_apart = |(index, a): (usize, &Buffer)| !bound.clone().take(index).any(|b| a.overlaps(b));
        let code = self.code(
            grid,
            bound.clone().enumerate().all(is_apart) && (!links.is_empty() || !self.kernel.finds_pointers()),
        )?;
        let mut image = self.device.runner.empty_image();
        let globals = || self.kernel.module.globals.values();
        let addresses: Vec<u64> = globals().map(|global| image.place(&global.data, global.size)).collect();
        for (global, start) in globals().zip(&addresses) {
            for pointer in &global.relocations {
                let target = addresses[pointer.target.index()].wrapping_add_signed(pointer.addend);
                image.at(start + pointer.offset, 8).copy_from_slice(&target.to_le_bytes());
            }
        }
        let copies = Copies::new(&mut image, links.iter().map(|link| &link.target).chain(bound.clone()).collect());
        let address_of = |buffer: &Buffer| copies.address_of(buffer).expect("every buffer was copied");
        links.iter().for_each(|link| link.place.write(&address_of(&link.target).to_le_bytes()));
        // The links may lie in any of the buffers.
        copies
            .0
            .iter()
            .for_each(|(buffer, address)| image.at(*address, buffer.len()).copy_from_slice(&buffer.to_vec()));
        let mut scratch_bytes = code.scratch_bytes.next_multiple_of(128);
        let word = |param: &Binding| match param {
            Binding::Bits(bits) => *bits,
            Binding::Buffer(buffer) => address_of(buffer),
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
        self.device.runner.call(&mut image, &code.bytes, code.frame_bytes, args);
        copies.take_back(&mut image)
    }
}
