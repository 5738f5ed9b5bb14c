//! Devices, buffers and launches. Internal to Lanewise: no stable interface.
//!
//! Every [`Buffer`] has a home in the host's memory, to which a device's changes return when the host looks. A
//! [`Program`] checks a launch's source-level arguments and hands the [`Device`] one [`Binding`] for each `kir`
//! parameter, so a device knows nothing of structs, images or `printf`.

mod buffer;
mod cache;
mod cpu;
mod device;
mod hidden;
mod image;
mod interp;
mod pages;
mod print;
mod program;
mod residence;
pub mod script;
mod simulator;
mod stack;
pub mod vulkan;

pub use buffer::{BUFFER_ALIGNMENT, Buffer, Visit};
pub use cpu::Cpu;
pub use device::{Binding, Device, DeviceInfo, Executable, Link, default_device_name, device_names, open_device};
pub use image::{ImageFormat, ImageLayout};
pub use interp::{checking_device, reference_device};
pub use lanewise_kir::PRINT_BUFFER_BYTES;
use lanewise_system::in_default_float_mode;
pub use pages::SparePages;
pub use program::{Argument, Kernel, Launch, Program, Range, Started, wanted_for};
pub use stack::on_large_stack;
