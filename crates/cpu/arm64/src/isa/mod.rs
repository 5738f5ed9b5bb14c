//! The instructions of ARMv8.0 that we use: how each is encoded, spelled and timed.

mod addressing;
mod disassemble;
mod immediates;
pub mod layouts;
pub mod opcodes;

pub use addressing::Offset;
pub use disassemble::{disassemble, spell};
pub use immediates::{add_immediate, logical_immediate, move_wide};
pub use layouts::{At, Field, Form, SizeField, Unit};

/// Chooses the whole vector register, or in a widening or narrowing instruction its upper half.
const Q: u32 = 1 << 30;
/// Chooses `x` registers.
const SF: u32 = 1 << 31;

/// The width of a lane or of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    B,
    H,
    S,
    D,
    Q,
}

impl Size {
    const ALL: [Size; 5] = [Size::B, Size::H, Size::S, Size::D, Size::Q];

    pub fn of_bytes(bytes: u32) -> Size {
        Size::ALL[bytes.ilog2() as usize]
    }

    pub fn bytes(self) -> u32 {
        1 << self as u32
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes()
    }

    /// How many fill a vector register.
    pub fn lanes(self) -> u32 {
        16 / self.bytes()
    }

    pub fn halved(self) -> Size {
        Size::ALL[self as usize - 1]
    }

    pub fn doubled(self) -> Size {
        Size::ALL[self as usize + 1]
    }
}

/// Of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

impl Half {
    pub const BOTH: [Half; 2] = [Half::Low, Half::High];
}

/// A test of the flags, by its number. Opposites differ in the last bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(u32);

impl Condition {
    pub const EQ: Condition = Condition(0);
    pub const NE: Condition = Condition(1);
    pub const HS: Condition = Condition(2);
    pub const LO: Condition = Condition(3);
    pub const MI: Condition = Condition(4);
    pub const VS: Condition = Condition(6);
    pub const HI: Condition = Condition(8);
    pub const LS: Condition = Condition(9);
    pub const GE: Condition = Condition(10);
    pub const LT: Condition = Condition(11);
    pub const GT: Condition = Condition(12);
    pub const LE: Condition = Condition(13);

    pub fn negated(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

/// How a register is shifted on its way into an addition or a logical operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    RightSigned,
}

/// How an index becomes 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extend {
    UnsignedWord = 2,
    None = 3,
    SignedWord = 6,
}

/// An instruction with some of its fields filled in. Vector instructions start out on whole registers.
#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    pub form: &'static Form,
    pub bits: u32,
}

impl PartialEq for Opcode {
    fn eq(&self, other: &Opcode) -> bool {
        self.bits == other.bits
    }
}

impl Opcode {
    pub fn with(self, bits: u32) -> Opcode {
        Opcode { bits: self.bits | bits, ..self }
    }

    pub fn register(self, at: At, number: u8) -> Opcode {
        self.with(u32::from(number) << at as u32)
    }

    /// For one that widens or narrows, `size` is that of the narrow lanes.
    pub fn sized(self, size: Size) -> Opcode {
        let number = size as u32;
        self.with(match self.form.layout.size {
            SizeField::Fixed(_) => 0,
            SizeField::General => return self.general(size),
            SizeField::Lanes => number << 22,
            SizeField::FloatLanes => (number - 2) << 22,
            SizeField::NarrowFloatLanes => (number - 1) << 22,
            SizeField::Float => float_type(size) << 22,
            SizeField::Shift => 1 << (19 + number),
            SizeField::Lane => 1 << (16 + number),
            SizeField::Structure => number << 10,
            SizeField::StructureLane => [0, 0x4000, 0x8000, 0x8400][size as usize],
            SizeField::Access => number << 30,
            SizeField::VectorAccess => (number & 3) << 30 | (number >> 2) << 23,
            SizeField::VectorPair => (number - 2) << 30,
        })
    }

    /// The width of its general registers.
    pub fn general(self, size: Size) -> Opcode {
        self.with(if size == Size::D { SF } else { 0 })
    }

    pub fn half(self, half: Half) -> Opcode {
        Opcode { bits: if half == Half::Low { self.bits & !Q } else { self.bits | Q }, ..self }
    }

    pub fn condition(self, condition: Condition) -> Opcode {
        self.with(condition.0 << if self.is(opcodes::B_IF) { 0 } else { 12 })
    }

    /// The type that `fcvt` gives.
    pub fn converting_to(self, size: Size) -> Opcode {
        self.with(float_type(size) << 15)
    }

    /// Of its second register.
    pub fn shifted(self, shift: Shift, count: u32) -> Opcode {
        self.with((shift as u32) << 22 | count << 10)
    }

    pub fn extended(self, extend: Extend, shift: u32) -> Opcode {
        self.with((extend as u32) << 13 | shift << 10)
    }

    /// `ubfm` or `sbfm` that moves `width` bits from `from` to `to`, one of which is 0.
    pub fn bit_field(self, size: Size, from: u32, to: u32, width: u32) -> Opcode {
        let rotation = (size.bits() + from - to) % size.bits();
        self.general(size).with(u32::from(size == Size::D) << 22 | rotation << 16 | (from + width - 1) << 10)
    }

    pub fn shifting_left(self, size: Size, count: u32) -> Opcode {
        self.with((size.bits() + count) << 16)
    }

    /// By 1 up to the width.
    pub fn shifting_right(self, size: Size, count: u32) -> Opcode {
        self.with((2 * size.bits() - count) << 16)
    }

    /// The lane that it reads, writes, loads or stores.
    pub fn lane(self, size: Size, lane: u32) -> Opcode {
        let byte = lane * size.bytes();
        self.sized(size).with(match self.form.layout.size {
            SizeField::StructureLane => (byte >> 3) << 30 | (byte & 7) << 10,
            SizeField::Lane => byte << 17,
            // A factor. Only halves have a third bit, which takes the top of the register's number.
            _ => (byte >> 3) << 11 | (byte >> 2 & 1) << 21 | (byte >> 1 & 1) << 20,
        })
    }

    /// The size of its last operand, if that is one lane which multiplies all.
    pub fn factor_size(self) -> Option<Size> {
        self.form.has(Field::Factor).then(|| Size::ALL[(self.bits >> 22 & 3) as usize])
    }

    pub fn number_at(self, at: At) -> u8 {
        (self.bits >> at as u32 & 31) as u8
    }

    /// Whether it is `other`, whatever their fields hold.
    pub fn is(self, other: Opcode) -> bool {
        self.form.bits == other.form.bits
    }

    /// Where `ins` and `ext` start to read.
    pub fn starting_at_byte(self, byte: u32) -> Opcode {
        self.with(byte << 11)
    }

    /// The eight bits of `movi`.
    pub fn byte(self, byte: u8) -> Opcode {
        self.with(u32::from(byte >> 5) << 16 | u32::from(byte & 31) << 5)
    }

    /// The 16 bits of `movz` and its like, and which 16 of the register they are.
    pub fn piece(self, place: u32, piece: u16) -> Opcode {
        self.with(place << 21 | u32::from(piece) << 5)
    }

    /// The bit that `tbz` tests.
    pub fn bit(self, bit: u32) -> Opcode {
        self.with((bit >> 5) << 31 | (bit & 31) << 19)
    }

    /// A branch or a literal this many instructions away, if it reaches.
    pub fn reaching(self, words: i64) -> Option<Opcode> {
        let (width, at) = self.form.label()?;
        self.with_signed(words, width, at)
    }

    /// The conditional branch that is taken when this one is not.
    pub fn opposite_branch(self) -> Opcode {
        Opcode { bits: self.bits ^ if self.is(opcodes::B_IF) { 1 } else { 1 << 24 }, ..self }
    }
}

fn float_type(size: Size) -> u32 {
    match size {
        Size::H => 3,
        Size::S => 0,
        _ => 1,
    }
}
