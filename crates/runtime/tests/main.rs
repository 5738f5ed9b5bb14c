mod kernels;
mod operations;
mod vulkan;

use std::sync::Arc;

use lanewise_runtime::{Cpu, Device, open_device};
use lanewise_x64::Isa;

/// AVX2, AVX-512 where the processor has it, and Vulkan.
fn compiled_devices() -> Vec<Arc<dyn Device>> {
    let mut devices: Vec<Arc<dyn Device>> =
        vec![Arc::new(Cpu::using(Isa::Avx2).unwrap()), open_device("vulkan").unwrap()];
    if Isa::of_host() == Some(Isa::Avx512) {
        devices.push(Arc::new(Cpu::using(Isa::Avx512).unwrap()));
    }
    devices
}
