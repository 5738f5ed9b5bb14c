//! An instruction that has its registers, and what it needs of its neighbours.

use lanewise_machine::Symbol;
use regalloc2::RegClass;

use crate::inst::GENERAL;
use crate::isa::opcodes::{ADD_EXTENDED, ADD_IMMEDIATE, SUB_IMMEDIATE};
use crate::isa::{At, Extend, Offset, Opcode, Size, add_immediate, move_wide};
use crate::registers::SCRATCH;

/// A set of registers and the like.
pub type Resources = u128;

pub const FLAGS: Resources = 1 << 64;
pub const SPILL_SLOTS: Resources = 1 << 65;
/// All other memory.
pub const MEMORY: Resources = 1 << 66;
pub const VECTORS: Resources = (u32::MAX as Resources) << 32;

pub fn resource(class: RegClass, number: u8) -> Resources {
    1 << if class == GENERAL { number } else { 32 + number }
}

/// What fills in its last field, once the code is laid out.
#[derive(Clone, Copy, Debug)]
pub enum Link {
    None,
    Block(usize),
    /// At this offset.
    Pool(i64),
    Symbol(Symbol),
}

/// An address that is not yet in the opcode, and so can change. Its base is in no other field.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub base: u8,
    pub size: Size,
    pub offset: Offset,
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub opcode: Opcode,
    pub reads: Resources,
    pub writes: Resources,
    pub access: Option<Access>,
    pub link: Link,
}

impl Word {
    pub fn new(opcode: Opcode, reads: Resources, writes: Resources) -> Word {
        Word { opcode, reads, writes, access: None, link: Link::None }
    }

    /// Nothing moves past it.
    pub fn pinned(opcode: Opcode) -> Word {
        Word::new(opcode, Resources::MAX, Resources::MAX)
    }

    /// With its address. None if that does not fit.
    pub fn addressed(&self) -> Option<Opcode> {
        let Some(Access { base, size, offset }) = self.access else { return Some(self.opcode) };
        self.opcode.register(At::N, base).offset(size, offset)
    }

    /// Whether the two must keep their order.
    pub fn conflicts_with(&self, other: &Word) -> bool {
        self.writes & (other.reads | other.writes) != 0 || self.reads & other.writes != 0
    }
}

/// `to = from + number`, of 64 bits. Either may be `sp`. A large number passes through a scratch register.
pub fn add_constant(to: u8, from: u8, number: i64) -> Vec<Word> {
    let sum = |opcode: Opcode| {
        let opcode = opcode.sized(Size::D).register(At::D, to).register(At::N, from);
        Word::new(opcode, resource(GENERAL, from), resource(GENERAL, to))
    };
    if let Some(field) = add_immediate(number.unsigned_abs()) {
        return vec![sum(if number < 0 { SUB_IMMEDIATE } else { ADD_IMMEDIATE }.with(field))];
    }
    let scratch = resource(GENERAL, SCRATCH[1]);
    let pieces = move_wide(number as u64)
        .into_iter()
        .map(|piece| Word::new(piece.register(At::D, SCRATCH[1]), scratch, scratch));
    let last = sum(ADD_EXTENDED.extended(Extend::None, 0).register(At::M, SCRATCH[1]));
    pieces.chain([Word { reads: last.reads | scratch, ..last }]).collect()
}
