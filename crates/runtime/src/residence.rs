//! Where an allocation's newest bytes are: in the host's memory, or in the Vulkan device's copy of it.
//!
//! A launch holds the lock from start to end. The host takes it only to begin and to end an access, so that it can use
//! one part of an allocation while a kernel uses another; such a launch copies its own part in and out.

use lanewise_base::Result;

use crate::Buffer;
use crate::vulkan::Resident;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Newest {
    #[default]
    Host,
    Both,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Change,
    /// Every byte of the allocation is about to be written.
    Replace,
}

#[derive(Default)]
pub struct Residence {
    pub copy: Option<Resident>,
    pub newest: Newest,
    /// Accesses of the host that have not ended.
    pub visitors: usize,
    /// The host's address was given away for good.
    pub is_exposed: bool,
}

impl Residence {
    /// Brings `home`, the whole of the allocation, up to date. After a failure it is still out of date.
    pub fn fetch(&mut self, home: &Buffer, access: Access) -> Result<()> {
        if let Some(copy) = self.copy.as_ref().filter(|_| self.newest == Newest::Device && access != Access::Replace) {
            copy.download(home)?;
            self.newest = Newest::Both;
        }
        if access != Access::Read {
            self.newest = Newest::Host;
        }
        Ok(())
    }

    pub fn may_leave_host(&self) -> bool {
        self.visitors == 0 && !self.is_exposed
    }
}
