//! What a target says it has.

use lanewise_kir::{AtomicOp, Builder, Function, InstData, Op, Ordering, Scalar, Space, Type, Values};

/// Gives the values that stand for an instruction's results, or none to keep it.
pub type Rule<'a> = &'a dyn Fn(&mut Builder, &InstData) -> Option<Values>;

/// A back end writes the rows in which it differs from [`Table::COMPLETE`].
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub narrow_types: NarrowTypes,
    /// How many 32-bit lanes a vector register has. Operations on packed vectors, which have more, are all native.
    pub register_lanes: u8,
    /// The rows below say more about some of the operations that this calls native.
    pub operations: &'a dyn Fn(Operation) -> Support,
    pub atomics: &'a dyn Fn(Atomic) -> AtomicSupport,
    pub masked_accesses: MaskedAccesses,
    pub integer_division: IntegerDivision,
    pub float_division: FloatDivision,
    pub half_conversions: HalfConversions,
    pub fma: Fma,
    pub single_rounding: SingleRounding,
    pub double_rounding: DoubleRounding,
    pub float_to_long: FloatToLong,
    /// Rewrites into the target's own instructions. What it builds is made legal in turn, but for atomics and the
    /// guards of divisions.
    pub own: Rule<'a>,
}

impl Table<'_> {
    /// A target with a faultless instruction for everything.
    pub const COMPLETE: Table<'static> = Table {
        narrow_types: NarrowTypes::Listed,
        register_lanes: u8::MAX,
        operations: &|_| Support::Native,
        atomics: &|_| AtomicSupport::Native,
        masked_accesses: MaskedAccesses::Native,
        integer_division: IntegerDivision::Native,
        float_division: FloatDivision::Native,
        half_conversions: HalfConversions::Native,
        fma: Fma::Native,
        single_rounding: SingleRounding::Native,
        double_rounding: DoubleRounding::Native,
        float_to_long: FloatToLong::Native,
        own: &|_, _| None,
    };

    pub(crate) fn support(&self, operation: Operation) -> Support {
        if operation.from.lanes.max(operation.to.lanes) > self.register_lanes {
            return Support::Native;
        }
        let implied = match self.narrow_types {
            NarrowTypes::Listed => None,
            NarrowTypes::InWords => support_in_words(operation),
        };
        implied.unwrap_or_else(|| (self.operations)(operation))
    }
}

/// What a target can do with `f16`, and with integers under 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NarrowTypes {
    /// [`Table::operations`] says, as for any other type.
    Listed,
    /// They live in the low bits of 32. The target moves and resizes them, and has the operations in which upper bits
    /// do not reach lower ones. [`Table::operations`] is asked about neither those nor any narrow type.
    InWords,
}

fn support_in_words(operation: Operation) -> Option<Support> {
    let Operation { op, from, to } = operation;
    Some(match op {
        Op::And | Op::Or | Op::Xor | Op::Zext | Op::Sext | Op::Trunc | Op::Bitcast | Op::Select => Support::Native,
        Op::Splat | Op::Shuffle(_) | Op::MaskBits | Op::AnyLane | Op::Intrinsic(..) => Support::Native,
        Op::Add | Op::Sub | Op::Mul => Support::native_if(!from.is_bool()),
        Op::FConvert => Support::native_if(!operation.is_between_half_and_double()),
        _ if operation.has_half() || from.bits() < 32 => Support::Expanded,
        Op::FToS | Op::FToU | Op::FToSSat | Op::FToUSat if to.bits() < 32 => Support::Expanded,
        _ => return None,
    })
}

/// A pure operation, as the table sees it.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: Op,
    /// The type of the first argument.
    pub from: Type,
    /// The type of the result.
    pub to: Type,
}

impl Operation {
    pub fn of(func: &Function, data: &InstData) -> Option<Operation> {
        let from = func.ty(*data.args.first()?);
        let to = func.ty(data.results().next()?);
        data.op.is_pure().then_some(Operation { op: data.op, from, to })
    }

    pub fn has_half(self) -> bool {
        self.from.scalar == Scalar::F16 || self.to.scalar == Scalar::F16
    }

    pub fn is_between_half_and_double(self) -> bool {
        matches!((self.from.scalar, self.to.scalar), (Scalar::F16, Scalar::F64) | (Scalar::F64, Scalar::F16))
    }

    pub(crate) fn is_integer_division(self) -> bool {
        matches!(self.op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Native,
    /// Simpler operations say it. A narrow type goes through `i32` or `f32`, and a 32-bit division through `f64`.
    Expanded,
    /// The target has it for scalars alone.
    LaneByLane,
}

impl Support {
    /// Native or expanded.
    pub fn native_if(has_instruction: bool) -> Support {
        if has_instruction { Support::Native } else { Support::Expanded }
    }
}

/// An atomic operation, as the table sees it.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub op: AtomicOp,
    /// The type of the value in memory.
    pub ty: Type,
    pub space: Space,
    pub ordering: Ordering,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicSupport {
    Native,
    /// The instruction takes and gives the value's bits, as an integer.
    OnBits,
    /// For a load or a store: a volatile one is atomic, and ordered enough.
    Volatile,
    /// For a store: a swap whose result is dropped.
    AsSwap,
    /// For a subtraction: an addition of the negated operand.
    AsAddition,
    /// No other thread reaches the memory, so a load and a store do.
    Unshared,
    /// A loop that compares and swaps the value.
    Loop,
    /// A loop that compares and swaps the aligned 32 bits around a narrower value.
    LoopOnWord,
}

/// `load_lanes`, `store_lanes` and `gather`. Every target loads and stores a [`crate::short_prefix`] of 32-bit lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskedAccesses {
    Native,
    /// A few plain stores beat a masked one.
    SlowStores,
    /// Any other mask must be the constant 1.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerDivision {
    /// Any operands give some result.
    Native,
    /// The instruction traps on 0, and on -1 with the most negative number.
    Traps,
    /// There is none, but `rcp_estimate` of an `f32` is within 1 ULP.
    ByReciprocal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatDivision {
    Native,
    /// The quotient is right only where the divisor's reciprocal is a normal number, and that of doubles only as far
    /// as a float's digits go.
    LimitedDivisor,
}

/// Between `f16` and `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfConversions {
    Native,
    /// There are none. Floats keep their denormals and round to nearest, so they can do most of the work.
    ByFloats,
    /// There are none, and floats may lose their denormals.
    ByIntegers,
}

/// The `fma` that must round once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fma {
    Native,
    /// There is none, but there are exact doubles.
    Missing,
    /// The instruction may round twice, and there may be no doubles.
    MayRoundTwice,
}

/// `floor`, `ceil`, `ftrunc` and `rint` of an `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SingleRounding {
    Native,
    /// There are none, but sums are exact.
    ByAddition,
}

/// The same of an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoubleRounding {
    Native,
    /// There are none, but sums of doubles are exact.
    ByAddition,
    /// Doubles may be computed no more exactly than floats.
    ByMasking,
}

/// `ftos` and `ftou` to `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatToLong {
    Native,
    /// Conversions give 32 bits at most.
    ByHalves,
}
