//! What each register is for. `x18` is the platform's, and is never touched.

use std::ops::Range;

use lanewise_machine::{Registers, register_set};
use regalloc2::PRegSet;

use crate::inst::{GENERAL, VECTOR};

/// Of each class.
pub const ARGUMENTS: Range<u8> = 0..8;
/// For the steps of one instruction, and for addresses that are too far for a field.
pub const SCRATCH: [u8; 2] = [16, 17];
pub const FRAME: u8 = 28;
/// Points to the saved `x29` and `x30`, so that debuggers can walk the stack.
pub const CHAIN: u8 = 29;
pub const LINK: u8 = 30;
pub const STACK: u8 = 31;
pub const ZERO: u8 = 31;

const CALLER_SAVED: Range<u8> = 0..16;
pub const CALLEE_SAVED: Range<u8> = 19..FRAME;
/// Only their low 64 bits.
pub const CALLEE_SAVED_VECTORS: Range<u8> = 8..16;
const VECTORS: Range<u8> = 0..32;
/// A factor of 16 bits must be in a register below this one.
pub const SHORT_FACTOR_LIMIT: u8 = 16;
/// The first registers of the rows of four in which planes are loaded and stored.
pub const PLANE_GROUPS: [u8; 4] = [28, 24, 20, 16];

pub const GENERAL_COUNT: usize = (CALLER_SAVED.end + CALLEE_SAVED.end - CALLEE_SAVED.start) as usize;
pub const VECTOR_COUNT: usize = VECTORS.end as usize;

/// Values that live long get their registers first, and so keep out of the planes' way.
pub fn allocatable() -> Registers {
    let none = PRegSet::empty();
    Registers {
        preferred: [register_set(GENERAL, CALLER_SAVED), none, register_set(VECTOR, 0..SHORT_FACTOR_LIMIT)],
        others: [register_set(GENERAL, CALLEE_SAVED), none, register_set(VECTOR, SHORT_FACTOR_LIMIT..VECTORS.end)],
    }
}

pub fn destroyed_by_platform_call() -> PRegSet {
    register_set(GENERAL, CALLER_SAVED) | register_set(VECTOR, VECTORS)
}

pub fn destroyed_by_inner_call() -> PRegSet {
    destroyed_by_platform_call() | register_set(GENERAL, CALLEE_SAVED)
}
