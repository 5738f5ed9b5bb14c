//! Devices.

use std::fmt;
use std::sync::Arc;

use lanewise_runtime as runtime;

use crate::{Error, Result};

/// Something that runs kernels. Clones are cheap.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<dyn runtime::Device>);

impl Device {
    /// `name` is one that `lanewise devices` lists, such as `cpu`.
    pub fn open(name: &str) -> Result<Device> {
        runtime::open_device(name).map(Device).map_err(Error)
    }

    /// The device that `LANEWISE_DEVICE` names, else the CPU.
    pub fn open_default() -> Result<Device> {
        Device::open(&runtime::default_device_name())
    }

    /// Those that this machine has, the CPU first.
    pub fn all() -> Vec<Device> {
        runtime::device_names().iter().filter_map(|name| Device::open(name).ok()).collect()
    }

    /// What [`Device::open`] calls it.
    pub fn name(&self) -> &str {
        &self.0.info().name
    }

    /// For people.
    pub fn description(&self) -> &str {
        &self.0.info().description
    }

    /// The most work-items that a work-group may have.
    pub fn max_group_size(&self) -> usize {
        self.0.info().max_group_size
    }

    /// The bytes of local memory that a work-group may use.
    pub fn local_memory(&self) -> usize {
        self.0.info().local_memory as usize
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
