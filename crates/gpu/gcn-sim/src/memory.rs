//! The address space that a launch sees.

use lanewise_gcn_isa::Isa;

use crate::Outcome;
use crate::rules::Rule;

/// Where a program must extend its counter's sign, the code lies in the upper half, so that forgetting it shows.
pub fn image_base(isa: Isa) -> u64 {
    if isa.has(Rule::ShortProgramCounter) { IMAGE_BASE | 0xffff << 48 } else { IMAGE_BASE }
}

// Above any user address of the host, so that a runtime can map its buffers where they lie.
const IMAGE_BASE: u64 = 0x9100_0000_0000;
pub const KERNARG_BASE: u64 = 0x9200_0000_0000;
pub const PACKET_BASE: u64 = 0x9300_0000_0000;
pub const QUEUE_BASE: u64 = 0x9400_0000_0000;
pub const SCRATCH_BASE: u64 = 0x9500_0000_0000;
/// Where LDS and scratch appear among flat addresses.
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;
/// What memory and registers hold before they are written.
pub const GARBAGE: u32 = 0xbad5_eed7;

/// Bytes that kernels reach from `address` on, which is below 2⁴⁷.
pub struct Region<'a> {
    pub address: u64,
    pub bytes: &'a mut [u8],
    pub writable: bool,
}

pub struct Memory<'a> {
    /// By address.
    regions: Vec<Region<'a>>,
    pub lds: Vec<u8>,
}

impl<'a> Memory<'a> {
    pub fn new(mut regions: Vec<Region<'a>>) -> Memory<'a> {
        regions.sort_by_key(|region| (region.address, region.bytes.len()));
        Memory { regions, lds: Vec::new() }
    }

    /// The bytes from `address` to the end of its region, of which there must be `size`.
    pub fn global(&mut self, address: u64, size: usize, writes: bool) -> Outcome<&mut [u8]> {
        let index = self.regions.partition_point(|region| region.address <= address).checked_sub(1);
        let Some(region) = index.map(|index| &mut self.regions[index]) else {
            return Err(format!("out of bounds: address {address:#x} lies in no buffer"));
        };
        let offset = address - region.address;
        let length = region.bytes.len();
        if offset.saturating_add(size as u64) > length as u64 {
            return Err(format!("out of bounds: {size} bytes at offset {offset} of a buffer of {length} bytes"));
        }
        if writes && !region.writable {
            return Err(format!("a write to read-only memory at {address:#x}"));
        }
        Ok(&mut region.bytes[offset as usize..])
    }
}

pub fn within<'a>(bytes: &'a mut [u8], offset: u64, size: usize, space: &str) -> Outcome<&'a mut [u8]> {
    let length = bytes.len();
    let found = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
    found.ok_or_else(|| format!("out of bounds: {size} bytes at offset {offset} of {length} bytes of {space}"))
}
