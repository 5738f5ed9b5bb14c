//! The families of OpenCL names whose spelling carries parameters.

use crate::Scalar;
use crate::types::components;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// In the order of SPIR-V's `FPRoundingMode`.
    pub const ALL: [Rounding; 4] = [Rounding::NearestEven, Rounding::Zero, Rounding::Up, Rounding::Down];

    pub fn suffix(self) -> &'static str {
        ["_rte", "_rtz", "_rtp", "_rtn"][self as usize]
    }

    fn split(name: &str) -> (&str, Option<Rounding>) {
        let strip = |mode: Rounding| Some((name.strip_suffix(mode.suffix())?, Some(mode)));
        Rounding::ALL.into_iter().find_map(strip).unwrap_or((name, None))
    }
}

/// `convert_<to><components>[_sat][_<rounding>]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub to: Scalar,
    pub components: u32,
    pub saturates: bool,
    pub rounding: Option<Rounding>,
}

/// `v{load,store}[a][_half]<components>[_<rounding>]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorAccess {
    pub components: u32,
    /// Memory holds halves, and the value is wider.
    pub half: bool,
    /// The address is aligned to the vector, and three components take the room of four.
    pub aligned: bool,
    pub rounding: Option<Rounding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin<'a> {
    Convert(Conversion),
    VectorLoad(VectorAccess),
    VectorStore(VectorAccess),
    /// What follows `native_`.
    Native(&'a str),
    /// What follows `half_`.
    HalfPrecision(&'a str),
    /// What follows `atomic_` or `atom_`.
    Atomic(&'a str),
    /// Any other name, which need not be a built-in's.
    Plain(&'a str),
}

impl<'a> Builtin<'a> {
    /// `name` is not mangled.
    pub fn from_name(name: &'a str) -> Builtin<'a> {
        let after = |prefix| name.strip_prefix(prefix);
        (after("convert_").and_then(conversion).map(Builtin::Convert))
            .or_else(|| after("vload").and_then(vector_access).map(Builtin::VectorLoad))
            .or_else(|| after("vstore").and_then(vector_access).map(Builtin::VectorStore))
            .or_else(|| after("native_").map(Builtin::Native))
            .or_else(|| after("half_").map(Builtin::HalfPrecision))
            .or_else(|| after("atomic_").or(after("atom_")).map(Builtin::Atomic))
            .unwrap_or(Builtin::Plain(name))
    }
}

fn conversion(rest: &str) -> Option<Conversion> {
    let (rest, rounding) = Rounding::split(rest);
    let unsaturated = rest.strip_suffix("_sat");
    let (to, components) = Scalar::with_components(unsaturated.unwrap_or(rest))?;
    Some(Conversion { to, components, saturates: unsaturated.is_some(), rounding })
}

fn vector_access(rest: &str) -> Option<VectorAccess> {
    let (rest, rounding) = Rounding::split(rest);
    let aligned = rest.strip_prefix("a_half");
    let half = aligned.or(rest.strip_prefix("_half"));
    let components = components(half.unwrap_or(rest))?;
    Some(VectorAccess { components, half: half.is_some(), aligned: aligned.is_some(), rounding })
}
