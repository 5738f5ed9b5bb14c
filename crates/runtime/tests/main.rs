mod emulated;
mod host;
mod kernels;
mod operations;
mod vulkan;

use std::sync::Arc;

use lanewise_compiler::Processor;
use lanewise_runtime::{Cpu, Device, open_device};

/// Every processor whose code the host runs, AArch64 under QEMU, and Vulkan.
fn compiled_devices() -> Vec<Arc<dyn Device>> {
    let processors = Processor::ALL.into_iter().filter(|processor| processor.runs_on_host());
    let cpus = processors.map(|processor| Arc::new(Cpu::using(processor).unwrap()) as Arc<dyn Device>);
    cpus.chain([Arc::new(emulated::Emulated::new()) as _, open_device("vulkan").unwrap()]).collect()
}
