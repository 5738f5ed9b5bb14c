//! The operations: one row each.

use crate::{Collective, FuncId, GlobalId, MathFn, Slot, Space, Symbol, Table, named};

named! {
    IntCond { Eq "eq", Ne "ne", Slt "slt", Sle "sle", Sgt "sgt", Sge "sge", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge" }
}

impl IntCond {
    pub fn negated(self) -> IntCond {
        use IntCond::*;
        [Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult][self as usize]
    }

    pub fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    pub fn is_signed(self) -> bool {
        matches!(self, IntCond::Slt | IntCond::Sle | IntCond::Sgt | IntCond::Sge)
    }

    pub fn is_equality(self) -> bool {
        matches!(self, IntCond::Eq | IntCond::Ne)
    }
}

named! {
    /// In LLVM's order, so that `self as u8 + 1` has a bit each for equal, greater, less and unordered.
    FloatCond {
        Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une",
    }
}

impl FloatCond {
    pub fn negated(self) -> FloatCond {
        FloatCond::ALL[13 - self as usize]
    }

    pub fn swapped(self) -> FloatCond {
        let bits = self as usize + 1;
        FloatCond::ALL[(bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1) - 1]
    }
}

named! {
    /// OpenCL's work-item functions. The result is `i32` or `i64`, as the user of the value likes.
    Query {
        /// Includes the global offset.
        GlobalId "global_id", LocalId "local_id", GroupId "group_id", GlobalSize "global_size", LocalSize "local_size",
        NumGroups "num_groups", GlobalOffset "global_offset",
        /// This one and those of sub-groups have only the dimension 0.
        WorkDim "work_dim",
        SubgroupId "subgroup_id", SubgroupLane "subgroup_lane", SubgroupWidth "subgroup_width",
        /// The size of a whole group, also in one that the range's end cuts short.
        EnqueuedLocalSize "enqueued_local_size",
    }
}

named! {
    /// Arguments: the pointer, then none (`Load`), the expected and the new value (`CompareSwap`), or one operand.
    /// The result is the old value; `Store` has none.
    AtomicOp {
        Load "load", Store "store", Swap "swap", CompareSwap "cas", Add "add", Sub "sub", And "and", Nand "nand",
        Or "or", Xor "xor", SMin "smin", SMax "smax", UMin "umin", UMax "umax",
        /// `old >= operand ? 0 : old + 1`
        IncWrap "inc_wrap",
        /// `old == 0 || old > operand ? operand : old - 1`
        DecWrap "dec_wrap",
        FAdd "fadd", FSub "fsub", FMin "fmin", FMax "fmax",
    }
}

named! {
    Ordering { Relaxed "relaxed", Acquire "acquire", Release "release", AcqRel "acq_rel", SeqCst "seq_cst" }
}

named! {
    Scope { Item "item", Subgroup "subgroup", Group "group", Device "device", System "system" }
}

named! {
    /// What passes must assume of a target intrinsic.
    Effects {
        /// A function of its arguments and the work-item: it may be merged, moved and dropped.
        None "pure",
        /// Reads memory or other lanes: it may be dropped, but never merged or moved.
        Reads "reads",
        /// Anything.
        Writes "writes",
    }
}

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    /// The largest power of two that divides `bytes`; 0 gives 1.
    pub fn of(bytes: u64) -> Align {
        Align(bytes.max(1).trailing_zeros() as u8)
    }

    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment `offset` bytes further on.
    pub fn at(self, offset: u64) -> Align {
        if offset == 0 { self } else { self.min(Align::of(offset)) }
    }
}

/// The types that an operation without a payload takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// This many integers of the result's type.
    Int(u8),
    /// This many floats of the result's type.
    Float(u8),
    /// One value of another type with the same lanes.
    Cast,
    /// The row's comment says.
    Special,
}

macro_rules! ops {
    ($($(#[$doc:meta])* $op:ident $name:literal $signature:expr $(, $commutes:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $op,)*
            /// Integers or pointers to `i1`.
            Icmp(IntCond),
            Fcmp(FloatCond),
            /// A library function, until `math` expands it. `RELAXED` and `NATIVE` choose the tier.
            Math(MathFn),
            /// The payload is the dimension, 0 to 2.
            Query(Query, u8),
            SlotAddr(Slot),
            GlobalAddr(GlobalId),
            /// (pointer) to one or more consecutive values of one type.
            Load(Align),
            /// (pointer, one or more consecutive values of one type).
            Store(Align),
            /// (destination, source, bytes), both aligned as given, and equal or apart. `opt` expands it.
            MemCopy(Align),
            /// Like `MemCopy`, but the two may overlap.
            MemMove(Align),
            /// (destination, `i8`, bytes). `opt` expands it.
            MemSet(Align),
            Atomic(AtomicOp, Ordering, Scope),
            Fence(Ordering, Scope),
            /// The payload is the width of the sub-groups, a power of two.
            Collective(Collective, u8),
            /// Whether a generic pointer points into this memory. It may be either for null.
            InSpace(Space),
            Call(FuncId),
            /// A target's operation, by its name in [`crate::Function::symbols`].
            Intrinsic(Symbol, Effects),
            /// A constant whose lanes differ.
            Lanes(Table),
            /// (a, b): lane `i` is lane `table[i]` of `a` followed by `b`.
            Shuffle(Table),
            /// (base, `i32` or `i64` lanes, mask): loads at `base + signed index * scale`. Lanes that are off give 0.
            Gather(u8),
        }

        impl Op {
            /// The operations without a payload.
            pub const PLAIN: &[Op] = &[$(Op::$op),*];

            pub fn plain_name(self) -> Option<&'static str> {
                match self { $(Op::$op => Some($name),)* _ => None }
            }

            pub fn signature(self) -> Signature {
                use Signature::*;
                match self { $(Op::$op => $signature,)* _ => Special }
            }

            /// The first two arguments may change places.
            pub fn commutes(self) -> bool {
                const COMMUTES: bool = true;
                match self { $($(Op::$op => $commutes,)?)* _ => false }
            }
        }
    };
}

ops! {
    Add "add" Int(2), COMMUTES;
    Sub "sub" Int(2);
    Mul "mul" Int(2), COMMUTES;
    SMulHi "smulhi" Int(2), COMMUTES;
    UMulHi "umulhi" Int(2), COMMUTES;
    SDiv "sdiv" Int(2);
    UDiv "udiv" Int(2);
    SRem "srem" Int(2);
    URem "urem" Int(2);
    And "and" Int(2), COMMUTES;
    Or "or" Int(2), COMMUTES;
    Xor "xor" Int(2), COMMUTES;
    Shl "shl" Int(2);
    LShr "lshr" Int(2);
    AShr "ashr" Int(2);
    /// The count is taken modulo the width.
    Rotl "rotl" Int(2);
    SMin "smin" Int(2), COMMUTES;
    SMax "smax" Int(2), COMMUTES;
    UMin "umin" Int(2), COMMUTES;
    UMax "umax" Int(2), COMMUTES;
    SAddSat "sadd_sat" Int(2), COMMUTES;
    UAddSat "uadd_sat" Int(2), COMMUTES;
    SSubSat "ssub_sat" Int(2);
    USubSat "usub_sat" Int(2);
    /// The most negative number stays as it is.
    Abs "abs" Int(1);
    /// Zero gives the width.
    Clz "clz" Int(1);
    /// Zero gives the width.
    Ctz "ctz" Int(1);
    Popcount "popcount" Int(1);
    ByteSwap "bswap" Int(1);
    BitReverse "bitreverse" Int(1);

    FAdd "fadd" Float(2), COMMUTES;
    FSub "fsub" Float(2);
    FMul "fmul" Float(2), COMMUTES;
    FDiv "fdiv" Float(2);
    /// A NaN loses; either zero may win.
    FMin "fmin" Float(2), COMMUTES;
    FMax "fmax" Float(2), COMMUTES;
    CopySign "copysign" Float(2);
    /// `a * b + c`, rounded once.
    Fma "fma" Float(3), COMMUTES;
    /// `a * b + c`, fused or not, whichever is faster.
    FMulAdd "fmuladd" Float(3), COMMUTES;
    FNeg "fneg" Float(1);
    FAbs "fabs" Float(1);
    Sqrt "sqrt" Float(1);
    Floor "floor" Float(1);
    Ceil "ceil" Float(1);
    FTrunc "ftrunc" Float(1);
    /// To the nearest integer, ties to even.
    Rint "rint" Float(1);
    /// `1 / x` within 2^-11, where `x` and the result are normal; exact for zeros and infinities.
    RcpEstimate "rcp_estimate" Float(1);
    /// `1 / sqrt(x)`, likewise.
    RsqrtEstimate "rsqrt_estimate" Float(1);

    Zext "zext" Cast;
    Sext "sext" Cast;
    Trunc "trunc" Cast;
    /// Between float types; rounds to nearest even.
    FConvert "fconvert" Cast;
    /// Towards zero. A value that does not fit gives anything.
    FToS "ftos" Cast;
    FToU "ftou" Cast;
    /// Towards zero, clamped; NaN gives 0.
    FToSSat "ftos_sat" Cast;
    FToUSat "ftou_sat" Cast;
    SToF "stof" Cast;
    UToF "utof" Cast;
    /// Between integers, floats and pointers of one width.
    Bitcast "bitcast" Cast;
    /// The same object through another address space.
    SpaceCast "spacecast" Cast;

    /// (`i1`, if true, if false)
    Select "select" Special;
    /// (pointer, bytes as an integer of the pointer's width)
    PtrAdd "ptradd" Special;
    /// Waits for the whole work-group, and orders its local and global memory accesses.
    Barrier "barrier" Special;

    /// An `i32`: the work-item's number within its gang. Only the CPU vectoriser makes it, and it leaves none.
    LaneId "lane_id" Special;
    /// Likewise: the number of the gang's first work-item among those that have private memory at one time.
    GangId "gang_id" Special;
    /// One value in every lane.
    Splat "splat" Special;
    /// (`i32` lanes, `i32` lanes): lane `i` is that lane of the first which lane `i` of the second names, modulo their count.
    Permute "permute" Special;
    /// `i1` lanes to an `i32` with a bit for each.
    MaskBits "mask_bits" Special;
    /// `i1` lanes to one `i1`.
    AnyLane "any_lane" Special;
    /// (one pointer, mask): consecutive values, one for each lane. Lanes that are off touch nothing and give 0.
    LoadLanes "load_lanes" Special;
    /// (one pointer, lanes, mask)
    StoreLanes "store_lanes" Special;
    /// (pointer, valid or not): a hint that the memory will be read.
    Prefetch "prefetch" Special;

    /// The first half of the lanes, each twice as wide.
    ZextLow "zext_low" Special;
    SextLow "sext_low" Special;
    /// The second half.
    ZextHigh "zext_high" Special;
    SextHigh "sext_high" Special;
    /// The lanes of two vectors in a row, each cut to half its width.
    Narrow "narrow" Special;
    /// Likewise, with signed lanes clamped to the signed range.
    NarrowSigned "narrow_signed" Special;
    /// Signed lanes clamped to the unsigned range.
    NarrowSignedToUnsigned "narrow_signed_to_unsigned" Special;
    /// Unsigned lanes clamped to the unsigned range.
    NarrowUnsigned "narrow_unsigned" Special;
    /// `(a + b + 1) / 2` of unsigned lanes, with no overflow.
    UAvg "uavg" Special, COMMUTES;
    /// Comparisons that give lanes of their operands' type: all ones where they hold, and else zero.
    MaskEq "mask_eq" Special, COMMUTES;
    MaskSgt "mask_sgt" Special;
    MaskUgt "mask_ugt" Special;
    /// (lanes of all ones or zero, if ones, if zero)
    Blend "blend" Special;
    /// The same bytes as lanes of another width.
    Reinterpret "reinterpret" Special;
    /// (one pointer) to 2, 3 or 4 vectors: element `i` in memory is lane `i / n` of result `i % n`.
    LoadPlanes "load_planes" Special;
    /// (one pointer, 2, 3 or 4 vectors): the inverse.
    StorePlanes "store_planes" Special;
}

impl Op {
    /// May be merged with its twin, moved anywhere that its arguments reach, and dropped.
    pub fn is_pure(self) -> bool {
        !self.has_effects() && !self.reads_memory()
    }

    /// Only reads: it may be dropped if it is not volatile.
    pub fn reads_memory(self) -> bool {
        matches!(self, Op::Load(_) | Op::LoadLanes | Op::LoadPlanes | Op::Gather(_) | Op::Intrinsic(_, Effects::Reads))
    }

    pub fn has_effects(self) -> bool {
        matches!(
            self,
            Op::Store(_)
                | Op::StoreLanes
                | Op::StorePlanes
                | Op::Prefetch
                | Op::MemCopy(_)
                | Op::MemMove(_)
                | Op::MemSet(_)
                | Op::Atomic(..)
                | Op::Fence(..)
                | Op::Barrier
                | Op::Collective(..)
                | Op::Call(_)
                | Op::Intrinsic(_, Effects::Writes)
        )
    }

    /// Depends on which work-items run it together, so control flow around it must not be copied.
    pub fn is_convergent(self) -> bool {
        matches!(
            self,
            Op::Barrier | Op::Collective(..) | Op::Call(_) | Op::Intrinsic(_, Effects::Reads | Effects::Writes)
        )
    }

    /// Lets a work-item tell which sub-group it is in, or how wide that is.
    pub fn concerns_subgroups(self) -> bool {
        matches!(
            self,
            Op::Collective(..) | Op::Query(Query::SubgroupId | Query::SubgroupLane | Query::SubgroupWidth, _)
        )
    }

    /// A device may give other bits than [`crate::eval`], so it is never folded: a result must not depend on what
    /// folds. Library functions differ in the last place, and null is not the same number in every address space.
    pub fn eval_may_differ(self) -> bool {
        matches!(self, Op::Math(_) | Op::RcpEstimate | Op::RsqrtEstimate | Op::SpaceCast)
    }

    /// A pure operation that only [`crate::eval_packed`] gives a meaning.
    pub fn is_packed_only(self) -> bool {
        use Op::*;
        matches!(self, ZextLow | SextLow | ZextHigh | SextHigh | Reinterpret)
            || matches!(self, Narrow | NarrowSigned | NarrowSignedToUnsigned | NarrowUnsigned)
            || matches!(self, UAvg | MaskEq | MaskSgt | MaskUgt | Blend)
    }

    /// With [`crate::Flags::RELAXED`], it may take denormals for zeros and give zeros for them.
    pub fn may_flush_denormals(self) -> bool {
        matches!(self, Op::FAdd | Op::FSub | Op::FMul | Op::FMulAdd | Op::FMin | Op::FMax | Op::Fcmp(_))
    }

    /// Its first argument is the address that it accesses, and no other argument is.
    pub fn is_access(self) -> bool {
        matches!(self, Op::Load(_) | Op::Store(_) | Op::Atomic(..))
    }
}
