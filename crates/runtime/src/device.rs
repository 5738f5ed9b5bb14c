//! What a device must do, and the list of devices.

use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::{Abilities, BuildOptions};
use lanewise_kernel::Kernel;
use lanewise_kir::Grid;
use lanewise_llvm as llvm;

use crate::Buffer;
use crate::vulkan::Running;

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// What `--device` and `LANEWISE_DEVICE` call it.
    pub name: String,
    pub description: String,
    pub is_gpu: bool,
    pub has_denormals: bool,
    pub compute_units: u32,
    pub max_group_size: usize,
    /// The multiple of work-items that fills the device's lanes.
    pub group_multiple: usize,
    /// That of a kernel which requires none. It also has the smaller powers of two.
    pub subgroup_width: u8,
    /// A kernel's pointers are the host's.
    pub shares_addresses: bool,
    /// Bytes for each work-group.
    pub local_memory: u64,
    pub memory: u64,
    pub max_buffer: u64,
}

impl DeviceInfo {
    /// For a device that works in the host's memory.
    pub fn of_host(name: &str, description: String) -> DeviceInfo {
        let memory = lanewise_system::memory_bytes();
        DeviceInfo {
            name: name.to_owned(),
            description,
            is_gpu: false,
            has_denormals: true,
            compute_units: 1,
            max_group_size: 1024,
            group_multiple: 1,
            subgroup_width: 1,
            shares_addresses: false,
            local_memory: 1 << 18,
            memory,
            max_buffer: memory / 2,
        }
    }
}

pub trait Device: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Called once for a kernel, when it is first launched. The kernel is not optimised yet.
    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>>;

    /// The kernels of a module that was written for this very device, ready to launch. None for any other module.
    fn load_native(&self, _module: &llvm::Module, _file: &str, _options: &BuildOptions) -> Result<Option<Vec<Loaded>>> {
        Ok(None)
    }

    /// The Vulkan device, on which a script's kernels run from a module of their own.
    fn gpu(&self) -> Option<&Arc<crate::vulkan::Gpu>> {
        None
    }
}

pub struct Loaded {
    pub source: Kernel,
    pub executable: Arc<dyn Executable>,
}

/// The value of one `kir` parameter.
#[derive(Clone, Debug)]
pub enum Binding {
    /// A scalar, zero-extended; or a pointer that is null or, if the device shares them, any address of the host.
    Bits(u64),
    /// Buffers may overlap, or be the same.
    Buffer(Buffer),
    /// This many bytes of local memory for each work-group.
    Local(u64),
}

/// A pointer that a kernel finds in memory.
pub struct Link {
    /// Eight bytes of one of the launch's buffers.
    pub place: Buffer,
    pub target: Buffer,
}

pub trait Executable: Send + Sync {
    /// The local size of a launch that leaves it open. Each size must divide the global one.
    fn choose_group(&self, global_size: [u64; 3]) -> [u64; 3] {
        let mut room = 256;
        global_size.map(|size| {
            let chosen = (1..=room.min(size)).rev().find(|&chosen| size.is_multiple_of(chosen)).unwrap_or(1);
            room /= chosen;
            chosen
        })
    }

    /// Returns when every work-item has run and the buffers hold the results. Any thread may call it at any time.
    /// The grid is not empty, and its groups and their local memory are within the device's limits.
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()>;

    /// Like `launch`, but a device that works on its own may return early. What comes later, on the device or the host,
    /// sees the results all the same. Only the buffers for `printf` and faults must be left alone until a wait.
    fn start(&self, grid: &Grid, params: &[Binding]) -> Result<Option<Running>> {
        self.launch(grid, params).map(|()| None)
    }

    /// Like `launch`, once each link's place holds the address that its target has for the kernel.
    fn launch_linked(&self, _grid: &Grid, _params: &[Binding], _links: &[Link]) -> Result<()> {
        let error = Diagnostic::unsupported("on this device, a kernel that computes which allocation to use");
        Err(error.help("name the allocation's variable where it is used, or use the device `cpu`"))
    }
}

/// The devices that may be available, the fastest first. A name may take a processor or features after a colon.
pub fn device_names() -> &'static [&'static str] {
    &["cpu", "vulkan", "interp", "amdgcn-sim"]
}

pub fn default_device_name() -> String {
    std::env::var("LANEWISE_DEVICE").ok().filter(|name| !name.is_empty()).unwrap_or_else(|| device_names()[0].into())
}

pub fn open_device(name: &str) -> Result<Arc<dyn Device>> {
    match name.split_once(':').unwrap_or((name, "")) {
        ("cpu", "") => Ok(Arc::new(crate::cpu::Cpu::new()?)),
        ("vulkan", "") => Ok(Arc::new(crate::vulkan::Vulkan::new()?)),
        ("vulkan", features) => Ok(Arc::new(crate::vulkan::Vulkan::using(features.parse()?)?)),
        ("amdgcn-sim", processor) => Ok(Arc::new(crate::simulator::Simulator::new(processor)?)),
        ("interp", "") => Ok(Arc::new(crate::interp::Interpreter::new())),
        _ => Err(Diagnostic::unknown("device", name, device_names().iter().copied())),
    }
}
