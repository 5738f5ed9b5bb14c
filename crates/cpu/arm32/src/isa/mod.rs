//! The instructions that we use: how each is encoded and spelled.

mod disassemble;
mod fields;
pub mod opcodes;

pub use disassemble::{disassemble, spell};
pub use fields::{At, Field, Form, SizeField};
pub use lanewise_arm64::isa::Size;
use lanewise_legalize::Sign;

/// Says that the second operand of an arithmetic instruction is a number, and that the offset of a load is not.
const OTHER_OPERAND: u32 = 1 << 25;
/// The offset is added.
const UPWARDS: u32 = 1 << 23;
/// The offset of a load of 16 bits is a number.
const HALF_BY_NUMBER: u32 = 1 << 22;
/// How far ahead of an instruction `pc` reads.
pub const PC_AHEAD: i64 = 8;

/// Condition codes. Flipping the lowest bit negates one.
pub mod cc {
    pub const EQ: u8 = 0;
    pub const NE: u8 = 1;
    pub const HS: u8 = 2;
    pub const LO: u8 = 3;
    pub const MI: u8 = 4;
    pub const PL: u8 = 5;
    pub const VS: u8 = 6;
    pub const VC: u8 = 7;
    pub const HI: u8 = 8;
    pub const LS: u8 = 9;
    pub const GE: u8 = 10;
    pub const LT: u8 = 11;
    pub const GT: u8 = 12;
    pub const LE: u8 = 13;
}

/// How a register is shifted on its way into an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    RightSigned,
    RotateRight,
}

/// An instruction with some of its fields filled in.
#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    pub form: &'static Form,
    pub bits: u32,
}

/// The 12 bits that give this number as a rotated byte. An assembler takes the least rotation too.
pub fn rotated_byte(number: u32) -> Option<u32> {
    (0..16).find(|steps| number.rotate_left(2 * steps) < 256).map(|steps| steps << 8 | number.rotate_left(2 * steps))
}

impl Opcode {
    pub fn with(self, bits: u32) -> Opcode {
        Opcode { bits: self.bits | bits, ..self }
    }

    pub fn when(self, condition: u8) -> Opcode {
        Opcode { bits: self.bits << 4 >> 4 | u32::from(condition) << 28, ..self }
    }

    pub fn setting_flags(self) -> Opcode {
        self.with(1 << 20)
    }

    /// For one that widens or narrows, `size` is that of the narrow lanes.
    pub fn sized(self, size: Size) -> Opcode {
        self.with(match self.form.size {
            SizeField::None => 0,
            SizeField::At(at) => (size as u32) << at,
            SizeField::Float => u32::from(size == Size::D) << 8,
            SizeField::Shift => size.bits() << 16,
        })
    }

    pub fn signed(self, sign: Sign) -> Opcode {
        self.with(u32::from(sign == Sign::Unsigned) << 24)
    }

    /// With a number as its last operand, if that fits.
    pub fn number(self, number: u32) -> Option<Opcode> {
        Some(self.with(OTHER_OPERAND | rotated_byte(number)?))
    }

    pub fn byte(self, number: u8) -> Opcode {
        self.with(OTHER_OPERAND | u32::from(number))
    }

    /// Of its last register, by 1 to 31.
    pub fn shifted(self, shift: Shift, count: u32) -> Opcode {
        self.with((shift as u32) << 5 | count << 7)
    }

    /// Of its last register but one, by the last.
    pub fn shifted_by_register(self, shift: Shift) -> Opcode {
        self.with((shift as u32) << 5 | 1 << 4)
    }

    /// The 16 bits of `movw` or `movt`.
    pub fn half_word(self, number: u32) -> Opcode {
        self.with((number >> 12 & 15) << 16 | number & 0xfff)
    }

    pub fn bit_field(self, lowest: u32, width: u32) -> Opcode {
        self.with((width - 1) << 16 | lowest << 7)
    }

    /// An access this far from its base, if that fits.
    pub fn offset(self, offset: i32) -> Option<Opcode> {
        let size = offset.unsigned_abs();
        let bits = match self.form.fields.last()? {
            Field::WordAddress if size < 4096 => size,
            Field::HalfAddress if size < 256 => HALF_BY_NUMBER | size >> 4 << 8 | size & 15,
            Field::FloatAddress if size < 1024 && size.is_multiple_of(4) => size / 4,
            Field::Base | Field::SteppedBase if size == 0 => return Some(self),
            _ => return None,
        };
        Some(self.with(bits | if offset < 0 { 0 } else { UPWARDS }))
    }

    /// An access at its base plus a register that is shifted left, if it has that form.
    pub fn indexed(self, shift: u32) -> Option<Opcode> {
        match self.form.fields.last()? {
            Field::WordAddress => Some(self.with(OTHER_OPERAND | UPWARDS | shift << 7)),
            Field::HalfAddress if shift == 0 => Some(self.with(UPWARDS)),
            _ => None,
        }
    }

    /// A vector access that adds its size to its base afterwards.
    pub fn stepping(self) -> Opcode {
        Opcode { bits: self.bits & !2, ..self }
    }

    pub fn shifting_left(self, size: Size, count: u32) -> Opcode {
        self.with((size.bits() + count) << 16)
    }

    /// By 1 up to the width.
    pub fn shifting_right(self, size: Size, count: u32) -> Opcode {
        self.with((2 * size.bits() - count) << 16)
    }

    /// The byte that `vmov` spreads, and which byte of a lane it is.
    pub fn spreading(self, byte: u8, place: u32) -> Opcode {
        let byte = u32::from(byte);
        self.with(byte >> 7 << 24 | (byte >> 4 & 7) << 16 | place << 9 | byte & 15)
    }

    /// Where `vext` starts to read.
    pub fn starting_at_byte(self, byte: u32) -> Opcode {
        self.with(byte << 8)
    }

    /// A branch to this many bytes from itself.
    pub fn reaching(self, distance: i64) -> Opcode {
        self.with(((distance - PC_AHEAD) / 4) as u32 & 0xff_ffff)
    }

    /// Fills in the register of one of [`Form::registers`]. For a field that names part of a `q` register, `number`
    /// is that of the `q` register, and `piece` counts in the field's own unit.
    pub fn register(self, field: Field, number: u8, piece: u8) -> Opcode {
        let [number, piece] = [number, piece].map(u32::from);
        self.with(match field.resolved(self.bits) {
            Field::R(at) => number << at,
            Field::Q(at) | Field::Table(at) => at.double(2 * number),
            Field::D(at) => at.double(2 * number + piece),
            Field::List(..) => At::D.double(2 * number + piece),
            Field::S(at) => at.single(4 * number + piece),
            Field::Lane(at, bit) => at.double(2 * number + piece / 2) | (piece % 2) << bit,
            other => unreachable!("{other:?} holds no register"),
        })
    }
}
