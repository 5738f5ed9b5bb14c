//! Value types.

use std::fmt;

crate::named! {
    /// An address space, by meaning: no target's numbering.
    Space { Private "private", Global "global", Constant "constant", Local "local", Generic "generic", Region "region" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    I1,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Ptr32(Space),
    Ptr64(Space),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    pub const I1: Type = Type::of(Scalar::I1);
    pub const I8: Type = Type::of(Scalar::I8);
    pub const I16: Type = Type::of(Scalar::I16);
    pub const I32: Type = Type::of(Scalar::I32);
    pub const I64: Type = Type::of(Scalar::I64);
    pub const F16: Type = Type::of(Scalar::F16);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);

    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    pub const fn ptr32(space: Space) -> Type {
        Type::of(Scalar::Ptr32(space))
    }

    pub const fn ptr64(space: Space) -> Type {
        Type::of(Scalar::Ptr64(space))
    }

    pub fn int(bits: u32) -> Option<Type> {
        [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(|ty| ty.bits() == bits)
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::I1 => 1,
            Scalar::I8 => 8,
            Scalar::I16 | Scalar::F16 => 16,
            Scalar::I32 | Scalar::F32 | Scalar::Ptr32(_) => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr64(_) => 64,
        }
    }

    /// The width of all lanes together.
    pub fn total_bits(self) -> u32 {
        self.bits() * u32::from(self.lanes)
    }

    /// The size of one lane.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// All of one lane's bits set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// One lane's bits as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// True for `i1` too.
    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub fn is_bool(self) -> bool {
        self.scalar == Scalar::I1
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    pub fn is_ptr(self) -> bool {
        self.space().is_some()
    }

    pub fn is_wide(self) -> bool {
        self.lanes > 1
    }

    pub fn space(self) -> Option<Space> {
        match self.scalar {
            Scalar::Ptr32(space) | Scalar::Ptr64(space) => Some(space),
            _ => None,
        }
    }

    /// The integer type of the same width and lanes.
    pub fn as_int(self) -> Type {
        Type::int(self.bits()).expect("every width has an integer type").with_lanes(self.lanes)
    }

    pub fn with_lanes(self, lanes: u8) -> Type {
        Type { lanes, ..self }
    }

    /// `other`'s scalar with this type's lanes.
    pub fn with_scalar(self, other: Type) -> Type {
        other.with_lanes(self.lanes)
    }

    pub fn lane(self) -> Type {
        self.with_lanes(1)
    }

    pub fn from_name(name: &str) -> Option<Type> {
        let (name, lanes) = match name.rsplit_once('x') {
            Some((name, lanes)) => (name, lanes.parse().ok().filter(|&lanes| lanes > 0)?),
            None => (name, 1),
        };
        let ty = match name.split_once('.') {
            Some(("ptr", space)) => Type::ptr64(Space::from_name(space)?),
            Some(("ptr32", space)) => Type::ptr32(Space::from_name(space)?),
            _ => match name {
                "f16" => Type::F16,
                "f32" => Type::F32,
                "f64" => Type::F64,
                _ => Type::int(name.strip_prefix('i')?.parse().ok()?)?,
            },
        };
        Some(ty.with_lanes(lanes))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::Ptr32(space) => write!(f, "ptr32.{}", space.name())?,
            Scalar::Ptr64(space) => write!(f, "ptr.{}", space.name())?,
            _ => write!(f, "{}{}", if self.is_float() { 'f' } else { 'i' }, self.bits())?,
        }
        if self.is_wide() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}
