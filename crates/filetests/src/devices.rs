//! Every device that a test runs on.

use std::sync::Arc;

use lanewise_base::Result;
use lanewise_native::Processor;
use lanewise_runtime::{Cpu, Device, open_device};

use crate::emulated::Emulated;

/// Vulkan with all its features and with none, and one processor of each AMD family that differs in its waves or its memory instructions.
const OTHERS: [&str; 7] = [
    "interp",
    "vulkan",
    "vulkan:none",
    "amdgcn-sim:tonga",
    "amdgcn-sim:gfx900",
    "amdgcn-sim:gfx1100",
    "amdgcn-sim:gfx1201",
];

pub struct NamedDevice {
    pub name: &'static str,
    /// Or why this machine cannot run it.
    pub device: Result<Arc<dyn Device>>,
}

fn cpu(processor: Processor) -> Result<Arc<dyn Device>> {
    if matches!(processor, Processor::AArch64 | Processor::Armv7) && !processor.runs_on_host() {
        return Ok(Arc::new(Emulated::new(processor)?));
    }
    Ok(Arc::new(Cpu::using(processor)?))
}

pub fn devices() -> Vec<NamedDevice> {
    let cpus = Processor::ALL.map(|processor| NamedDevice { name: processor.name(), device: cpu(processor) });
    let others = OTHERS.map(|name| NamedDevice { name, device: open_device(name) });
    cpus.into_iter().chain(others).collect()
}
