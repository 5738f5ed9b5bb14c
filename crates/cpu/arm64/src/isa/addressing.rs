//! What loads and stores add to their bases.

use super::{At, Extend, Field, Opcode, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Plain(i64),
    /// The base moves this far, and the access is where it then points. Only for pairs.
    StepBefore(i64),
    /// The access is at the base, which then moves this far.
    StepAfter(i64),
}

/// Set in a plain load or store whose offset counts in its size.
const SCALED: u32 = 1 << 24;

/// `number` in `width` bits, if they hold it.
fn signed_field(number: i64, width: u32) -> Option<u32> {
    (-1 << (width - 1)..1 << (width - 1)).contains(&number).then_some(number as u32 & ((1 << width) - 1))
}

impl Opcode {
    /// `size` is that of one register's share of the access. None if it has no such form.
    pub fn offset(self, size: Size, offset: Offset) -> Option<Opcode> {
        let bytes = i64::from(size.bytes());
        let in_sizes = |offset: i64| (offset % bytes == 0).then_some(offset / bytes);
        let unscaled = |offset, mode: u32| {
            Some(Opcode { bits: self.bits & !SCALED, ..self }.with(signed_field(offset, 9)? << 12 | mode << 10))
        };
        let paired = |offset, mode: u32| Some(self.with(mode << 23 | signed_field(in_sizes(offset)?, 7)? << 15));
        match (*self.form.layout.fields.last()?, offset) {
            (Field::Address, Offset::Plain(offset)) => match in_sizes(offset) {
                Some(count @ 0..4096) => Some(self.with((count as u32) << 10)),
                _ => unscaled(offset, 0),
            },
            (Field::Address, Offset::StepAfter(step)) => unscaled(step, 1),
            (Field::PairAddress, Offset::StepAfter(step)) => paired(step, 1),
            (Field::PairAddress, Offset::Plain(offset)) => paired(offset, 2),
            (Field::PairAddress, Offset::StepBefore(step)) => paired(step, 3),
            (Field::SteppedBase, Offset::Plain(0)) => Some(self),
            (Field::SteppedBase, Offset::StepAfter(step)) => {
                let count = if let Field::List(length) = self.form.layout.fields[0] { length } else { 1 };
                (step == bytes * i64::from(count)).then(|| self.with(1 << 23).register(At::M, 31))
            }
            _ => None,
        }
    }

    /// A plain load or store that adds this register. `shift` is 0, or what its size is a power of.
    pub fn indexed(self, register: u8, extend: Extend, shift: u32) -> Opcode {
        let mode = 1 << 21 | (extend as u32) << 13 | shift.min(1) << 12 | 2 << 10;
        Opcode { bits: self.bits & !SCALED, ..self }.with(mode).register(At::M, register)
    }

    pub(super) fn with_signed(self, number: i64, width: u32, at: u32) -> Option<Opcode> {
        Some(self.with(signed_field(number, width)? << at))
    }
}
