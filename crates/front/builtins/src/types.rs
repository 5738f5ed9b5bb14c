//! The C types that a mangled name can hold. They add signedness to what LLVM's types say.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    /// In declaration order: the scalar, its OpenCL name, its mangled form and its bits.
    pub(crate) const TABLE: [(Scalar, &str, &str, u32); 12] = [
        (Scalar::Bool, "bool", "b", 1),
        (Scalar::Char, "char", "c", 8),
        (Scalar::UChar, "uchar", "h", 8),
        (Scalar::Short, "short", "s", 16),
        (Scalar::UShort, "ushort", "t", 16),
        (Scalar::Int, "int", "i", 32),
        (Scalar::UInt, "uint", "j", 32),
        (Scalar::Long, "long", "l", 64),
        (Scalar::ULong, "ulong", "m", 64),
        (Scalar::Half, "half", "Dh", 16),
        (Scalar::Float, "float", "f", 32),
        (Scalar::Double, "double", "d", 64),
    ];

    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub(crate) fn code(self) -> &'static str {
        Self::TABLE[self as usize].2
    }

    pub fn bits(self) -> u32 {
        Self::TABLE[self as usize].3
    }

    pub fn from_name(name: &str) -> Option<Scalar> {
        Self::TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// Reads a name such as `float` or `uchar4`; a scalar has one component.
    pub fn with_components(name: &str) -> Option<(Scalar, u32)> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((Scalar::from_name(stem)?, components(&name[stem.len()..])?))
    }

    pub fn integer(bits: u32, signed: bool) -> Option<Scalar> {
        Self::TABLE.iter().map(|row| row.0).find(|s| !s.is_float() && s.bits() == bits && s.is_signed() == signed)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Half | Scalar::Float | Scalar::Double)
    }

    /// True for the signed integers only.
    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long)
    }
}

/// The count that ends a vector's name; 1 if there is none.
pub(crate) fn components(digits: &str) -> Option<u32> {
    match digits {
        "" => Some(1),
        "2" | "3" | "4" | "8" | "16" => digits.parse().ok(),
        _ => None,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u32),
    Pointer(Box<Pointer>),
    /// A struct, an enum, or an OpenCL type such as `ocl_image2d_ro`.
    Named(String),
    Atomic(Box<Type>),
    /// A block that returns nothing and takes these parameters.
    Block(Vec<Type>),
    Ellipsis,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub pointee: Type,
    /// The number after `AS`; 0 is not written.
    pub space: u32,
    pub is_const: bool,
    pub is_volatile: bool,
}

impl Pointer {
    pub(crate) fn is_qualified(&self) -> bool {
        self.space != 0 || self.is_const || self.is_volatile
    }
}

impl Type {
    /// A scalar if `components` is 1.
    pub fn of(scalar: Scalar, components: u32) -> Type {
        if components == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, components) }
    }

    pub fn pointer(pointee: Type, space: u32) -> Type {
        Type::Pointer(Box::new(Pointer { pointee, space, is_const: false, is_volatile: false }))
    }

    /// The scalar at the bottom of vectors, pointers and atomics.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(*scalar),
            Type::Pointer(pointer) => pointer.pointee.scalar(),
            Type::Atomic(inner) => inner.scalar(),
            _ => None,
        }
    }
}

/// A function without parameters has an empty list, which is mangled as `v`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub name: String,
    pub params: Vec<Type>,
}

fn write_list(f: &mut fmt::Formatter<'_>, types: &[Type]) -> fmt::Result {
    write!(f, "({})", types.iter().map(Type::to_string).collect::<Vec<_>>().join(", "))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Scalar(scalar) => f.write_str(scalar.name()),
            Type::Vector(scalar, components) => write!(f, "{}{components}", scalar.name()),
            Type::Pointer(pointer) => write!(f, "{}*", pointer.pointee),
            Type::Named(name) => f.write_str(name),
            Type::Atomic(inner) => write!(f, "atomic_{inner}"),
            Type::Block(params) => f.write_str("void (^)").and_then(|()| write_list(f, params)),
            Type::Ellipsis => f.write_str("..."),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        write_list(f, &self.params)
    }
}
