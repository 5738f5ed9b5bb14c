//! The operands that an instruction's word can hold.

use smallvec::SmallVec;

/// The three places for a floating-point or vector register. Each has four bits in a row, and one apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    D,
    N,
    M,
}

impl At {
    pub(super) fn places(self) -> [u32; 2] {
        [[12, 22], [16, 7], [0, 5]][self as usize]
    }

    pub(super) fn double(self, number: u32) -> u32 {
        let [four, one] = self.places();
        (number & 15) << four | number >> 4 << one
    }

    pub(super) fn single(self, number: u32) -> u32 {
        debug_assert!(number < 32, "only `q0` to `q7` have `s` registers");
        let [four, one] = self.places();
        number >> 1 << four | (number & 1) << one
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// A general register, from this bit on.
    R(u32),
    Q(At),
    D(At),
    S(At),
    /// `s` or `d`, by the instruction's size.
    F(At),
    /// 32 bits of a `d` register. This bit says which.
    Lane(At, u32),
    /// So many `d` registers, at this distance from each other.
    List(u32, u32),
    /// Both halves of a `q` register, for a look-up.
    Table(At),
    /// A number, or a register that may be shifted.
    Flexible,
    HalfWord,
    BitField,
    WordAddress,
    HalfAddress,
    FloatAddress,
    Base,
    SteppedBase,
    LeftCount,
    RightCount,
    /// With this many bits for its place in a lane.
    SpreadByte(u32),
    FirstByte,
    Label,
    Text(&'static str),
}

impl Field {
    /// With [`Field::F`] decided.
    pub fn resolved(self, word: u32) -> Field {
        match self {
            Field::F(at) if word >> 8 & 1 == 1 => Field::D(at),
            Field::F(at) => Field::S(at),
            _ => self,
        }
    }

    fn bits(self) -> u32 {
        match self {
            Field::R(at) => 15 << at,
            Field::Q(at) | Field::Table(at) => at.double(30),
            Field::D(at) | Field::S(at) | Field::F(at) => at.double(31),
            Field::Lane(at, bit) => at.double(31) | 1 << bit,
            Field::List(..) => At::D.double(31),
            Field::Flexible => 0x0200_0fff,
            Field::HalfWord => 0x000f_0fff,
            Field::BitField => 0x001f_0f80,
            Field::WordAddress => 0x028f_0fff,
            Field::HalfAddress => 0x00cf_0f0f,
            Field::FloatAddress => 0x008f_00ff,
            Field::Base => 0x000f_0000,
            Field::SteppedBase => 0x000f_0002,
            Field::LeftCount | Field::RightCount => 0x003f_0000,
            Field::SpreadByte(place_bits) => 0x0107_000f | ((1 << place_bits) - 1) << 9,
            Field::FirstByte => 0x0f00,
            Field::Label => 0x00ff_ffff,
            Field::Text(_) => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeField {
    None,
    /// Two bits from here on.
    At(u32),
    Float,
    /// The highest bit of a shift's count.
    Shift,
}

#[derive(Debug)]
pub struct Form {
    /// `#` stands for the bits of a lane, `%` for twice those, `?` for its sign, `*` for the condition, and `!` for the
    /// `s` that sets the flags.
    pub name: &'static str,
    pub bits: u32,
    pub size: SizeField,
    pub fields: &'static [Field],
}

impl Form {
    /// The bits in which its instructions differ.
    pub fn free_bits(&self) -> u32 {
        let size = match self.size {
            SizeField::At(at) => 3 << at,
            SizeField::Float => 1 << 8,
            SizeField::Shift => 7 << 19,
            SizeField::None => 0,
        };
        let marks = [('?', 1 << 24), ('*', 15 << 28), ('!', 1 << 20)];
        let marked = marks.into_iter().filter(|(mark, _)| self.name.contains(*mark)).map(|(_, bits)| bits);
        self.fields.iter().map(|field| field.bits()).chain(marked).fold(size, |all, bits| all | bits)
    }

    /// The fields for registers, in the order of the text. The last ones are left out where a number stands.
    pub fn registers(&self) -> SmallVec<[Field; 4]> {
        let mut registers = SmallVec::new();
        for &field in self.fields {
            match field {
                Field::Flexible => registers.extend([Field::R(0), Field::R(8)]),
                Field::WordAddress | Field::HalfAddress => registers.extend([Field::R(16), Field::R(0)]),
                Field::FloatAddress | Field::Base | Field::SteppedBase => registers.push(Field::R(16)),
                Field::R(_) | Field::Q(_) | Field::D(_) | Field::S(_) | Field::F(_) => registers.push(field),
                Field::Lane(..) | Field::List(..) | Field::Table(_) => registers.push(field),
                _ => {}
            }
        }
        registers
    }
}
