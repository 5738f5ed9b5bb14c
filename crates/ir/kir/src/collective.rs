//! Operations that the work-items of a sub-group do together.
//!
//! A sub-group of width `w` is a run of `w` work-items, in the order of their linear local ids, that starts at a
//! multiple of `w`. A group's last may be short. A work-item's place in its sub-group is its lane. Only the lanes that
//! reach an operation together take part in it.

use crate::{Op, Type, float_bits, named};

/// The greatest width, and the one that an operation has until its device is known.
pub const MAX_SUBGROUP_WIDTH: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// Orders the memory accesses of the lanes.
    Barrier,
    /// `i1` to an `i64` with a bit for each lane in which it is true.
    Ballot,
    /// (`i32`, lane as `i32`): the value in that lane, modulo the width. A lane that takes no part gives anything.
    Shuffle,
    /// One number, combined with those of other lanes. The order is the device's.
    Combine(Combiner, Extent),
}

named! {
    Combiner {
        Add "add", Mul "mul", SMin "smin", SMax "smax", UMin "umin", UMax "umax", And "and", Or "or", Xor "xor",
        FAdd "fadd", FMul "fmul", FMin "fmin", FMax "fmax",
    }
}

named! {
    /// Which lanes count: all, those up to this one, or those before it.
    Extent { All "all", Inclusive "inclusive", Exclusive "exclusive" }
}

impl Combiner {
    pub fn op(self) -> Op {
        let is_namesake = |op: &&Op| op.plain_name() == Some(self.name());
        *Op::PLAIN.iter().find(is_namesake).expect("a combiner is named after its operation")
    }

    /// The bits of the value that changes no other.
    pub fn identity(self, ty: Type) -> u64 {
        match self {
            Combiner::Add | Combiner::UMax | Combiner::Or | Combiner::Xor | Combiner::FAdd => 0,
            Combiner::Mul => 1,
            Combiner::SMin => ty.sign_bit() - 1,
            Combiner::SMax => ty.sign_bit(),
            Combiner::UMin | Combiner::And => ty.mask(),
            Combiner::FMul => float_bits(ty, 1.0),
            Combiner::FMin => float_bits(ty, f64::INFINITY),
            Combiner::FMax => float_bits(ty, f64::NEG_INFINITY),
        }
    }
}

impl Extent {
    /// Combining takes one step for each power of two below the width. This is the lane whose partial result `lane`
    /// takes in at that `distance`. An exclusive scan is an inclusive one of what the step at distance 1 would take in.
    pub fn partner(self, lane: u64, distance: u64, width: u64) -> Option<u64> {
        match self {
            Extent::All => Some(lane ^ distance),
            Extent::Inclusive | Extent::Exclusive => (lane % width >= distance).then(|| lane - distance),
        }
    }
}
