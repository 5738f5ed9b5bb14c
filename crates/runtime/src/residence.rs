//! Where an allocation's newest bytes are: in the host's memory, or in the Vulkan device's copy of it.
//!
//! A launch holds the lock while it is recorded, and until its end if it is waited for. The host takes it only to begin
//! and to end an access, so that it can use one part of an allocation while a kernel uses another; such a launch
//! copies its own part in and out.
//!
//! The device's copy counts as changed from the moment that a command is recorded: a download comes after that command.

use std::sync::Arc;

use lanewise_base::Result;

use crate::Buffer;
use crate::vulkan::{Gpu, Resident};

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
    /// The host has used it since the last launch that did, and so is likely to after the next.
    pub is_watched: bool,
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
        self.is_watched = true;
        Ok(())
    }

    /// Gives the allocation a copy on `gpu`, unless it has one. Says whether that copy may be used in place of `home`.
    pub fn move_in(&mut self, gpu: &Arc<Gpu>, home: &Buffer) -> Result<bool> {
        if !self.may_leave_host() || home.is_empty() {
            return Ok(false);
        }
        if !self.copy.as_ref().is_some_and(|copy| copy.is_on(gpu)) {
            self.fetch(home, Access::Change)?;
            self.copy = Resident::new(gpu, home.len());
        }
        Ok(self.copy.is_some())
    }

    pub fn may_leave_host(&self) -> bool {
        self.visitors == 0 && !self.is_exposed
    }
}
