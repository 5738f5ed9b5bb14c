//! C's arithmetic types, and the rules that choose among them.

use lanewise_builtins as builtins;

/// In the order of their ranks, each unsigned type after its signed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    /// RenderScript's `long long`.
    LongLong,
    ULongLong,
    /// `__int128`, and OpenCL's `long long`.
    Int128,
    UInt128,
    Half,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    /// In the order of declaration, each with its name and its bits.
    pub(super) const TABLE: [(Scalar, &str, u32); 17] = [
        (Bool, "bool", 8),
        (Char, "char", 8),
        (SChar, "signed char", 8),
        (UChar, "uchar", 8),
        (Short, "short", 16),
        (UShort, "ushort", 16),
        (Int, "int", 32),
        (UInt, "uint", 32),
        (Long, "long", 64),
        (ULong, "ulong", 64),
        (LongLong, "long long", 64),
        (ULongLong, "unsigned long long", 64),
        (Int128, "__int128", 128),
        (UInt128, "unsigned __int128", 128),
        (Half, "half", 16),
        (Float, "float", 32),
        (Double, "double", 64),
    ];

    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    /// In memory.
    pub fn bits(self) -> u32 {
        Self::TABLE[self as usize].2
    }

    pub fn bytes(self) -> u64 {
        (self.bits() / 8).into()
    }

    pub fn is_float(self) -> bool {
        self >= Half
    }

    pub fn is_integer(self) -> bool {
        self < Half
    }

    /// True for the signed integers only.
    pub fn is_signed(self) -> bool {
        matches!(self, Char | SChar | Short | Int | Long | LongLong | Int128)
    }

    pub fn signed_of(bits: u32) -> Scalar {
        match bits {
            8 => Char,
            16 => Short,
            32 => Int,
            64 => Long,
            _ => Int128,
        }
    }

    pub fn to_unsigned(self) -> Scalar {
        match self {
            Char => UChar,
            _ if self.is_signed() => Self::TABLE[self as usize + 1].0,
            _ => self,
        }
    }

    pub fn promoted(self) -> Scalar {
        self.max(Int)
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Scalar) -> Scalar {
        let higher = self.max(other).promoted();
        let lower = self.min(other).promoted();
        let loses_values = higher.is_signed() && !lower.is_signed() && lower.bits() == higher.bits();
        if loses_values { higher.to_unsigned() } else { higher }
    }

    /// Whether its rank is greater. Signs do not count.
    pub fn outranks(self, other: Scalar) -> bool {
        self.to_unsigned() > other.to_unsigned()
    }

    /// An integer cut to this type, and extended to 128 bits by its sign.
    pub fn wrap(self, value: u128) -> u128 {
        let unused = 128 - self.bits();
        if self.is_signed() { ((value << unused) as i128 >> unused) as u128 } else { value << unused >> unused }
    }

    /// The greatest integer.
    pub fn max_value(self) -> u128 {
        u128::MAX >> (128 - self.bits() + u32::from(self.is_signed()))
    }

    /// The type of the same size and sign that built-in functions know.
    pub fn as_builtin(self) -> Option<builtins::Scalar> {
        match self {
            SChar => Some(builtins::Scalar::Char),
            LongLong => Some(builtins::Scalar::Long),
            ULongLong => Some(builtins::Scalar::ULong),
            _ => builtins::Scalar::from_name(self.name()),
        }
    }
}

impl From<builtins::Scalar> for Scalar {
    fn from(scalar: builtins::Scalar) -> Scalar {
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double][scalar as usize]
    }
}
