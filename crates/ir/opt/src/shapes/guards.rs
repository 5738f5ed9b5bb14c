//! For how many lanes a guess holds. A guard builds the answer from the operands' first lanes, whatever those have
//! folded to, and never looks at the instruction again.

use lanewise_kir::{Builder, IntCond, Op, Type, Value, Values};
use smallvec::SmallVec;

/// A guess holds in the first lane if all `tests` are true, and then in every lane for which all `rooms` last.
#[derive(Default)]
pub struct Limits {
    pub tests: Values,
    pub rooms: SmallVec<[Room; 2]>,
}

/// An unsigned number, of which each lane after the first uses up `pace`.
#[derive(Clone, Copy)]
pub struct Room {
    pub size: Value,
    pub pace: u64,
}

impl Limits {
    /// Scalars that are all true if the guess holds in this many lanes.
    pub fn tests_for(self, b: &mut Builder, lanes: u64) -> Values {
        let lasts = |room: &Room| b.icmp_const(IntCond::Uge, room.size, room.pace * (lanes - 1));
        self.tests.iter().copied().chain(self.rooms.iter().map(lasts)).collect()
    }

    fn add_room(&mut self, size: Value, step: i64) {
        self.rooms.push(Room { size, pace: step.unsigned_abs() });
    }

    /// Lanes that start at `first` must not pass the end of their type.
    fn keep_unwrapped(&mut self, b: &mut Builder, first: Value, step: i64, order: Order) {
        let ty = b.ty(first);
        let end = b.constant(ty, order.largest(ty).wrapping_add((step < 0).into()));
        if step != 0 {
            self.add_room(distance(b, first, end, step), step);
        }
    }

    /// Each of the two is a first lane and a step.
    fn keep_ordered(&mut self, b: &mut Builder, low: (Value, i64), high: (Value, i64), order: Order) {
        self.tests.push(b.icmp(order.at_most(), low.0, high.0));
        if low.1 > high.1 {
            self.add_room(b.sub(high.0, low.0), low.1 - high.1);
        }
        if low.1 < 0 {
            self.keep_unwrapped(b, low.0, low.1, order);
        }
        if high.1 > 0 {
            self.keep_unwrapped(b, high.0, high.1, order);
        }
    }

    /// Rising lanes must stay between two multiples of a power of two, which is one more than `low_bits`.
    fn keep_in_period(&mut self, b: &mut Builder, first: Value, step: i64, low_bits: Value) {
        let position = b.and(first, low_bits);
        self.add_room(b.sub(low_bits, position), step);
    }
}

/// From `from` to `to`, in the direction of `step`.
fn distance(b: &mut Builder, from: Value, to: Value, step: i64) -> Value {
    if step < 0 { b.sub(from, to) } else { b.sub(to, from) }
}

/// About an operand that steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guess {
    /// Its index.
    pub operand: usize,
    pub step: i64,
    pub guard: Guard,
}

/// What must hold of the lanes of that operand. The other operand is the same in all lanes, unless its step is given.
#[derive(Clone, Copy, Debug)]
pub(super) enum Guard {
    /// They do not wrap.
    Unwrapped(Order),
    /// They are at most the other operand, so a minimum changes none.
    AtMost(Order, i64),
    /// They are at least the other operand, so a maximum changes none.
    AtLeast(Order, i64),
    /// They rise from zero or above.
    NotNegative,
    /// A `select` takes them.
    Chosen,
    /// None equals the other operand.
    Unequal,
    /// All or none stand in this relation to the other operand.
    OneSide(IntCond),
    /// They lie between two multiples of the other operand, and nothing is negative.
    OneQuotient(Order),
    /// They lie between two multiples of this power of two.
    OnePeriod(u64),
    /// They differ only below the lowest one of the other operand.
    BelowOnes,
    /// They differ only below the lowest zero of the other operand.
    BelowZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Signed,
    Unsigned,
}

impl Order {
    pub fn of(op: Op) -> Order {
        match op {
            Op::Sext | Op::AShr | Op::SMin | Op::SMax | Op::SDiv | Op::SRem => Order::Signed,
            Op::Icmp(relation) if relation.is_signed() => Order::Signed,
            _ => Order::Unsigned,
        }
    }

    fn largest(self, ty: Type) -> u64 {
        ty.mask() >> u32::from(self == Order::Signed)
    }

    fn at_most(self) -> IntCond {
        if self == Order::Signed { IntCond::Sle } else { IntCond::Ule }
    }
}

impl Guess {
    pub fn limits(self, b: &mut Builder, firsts: &[Value]) -> Limits {
        let Guess { operand, step, guard } = self;
        let first = firsts[operand];
        let other = firsts[firsts.len() - 1 - operand];
        let ty = b.ty(first);
        let mut limits = Limits::default();
        match guard {
            Guard::Unwrapped(order) => limits.keep_unwrapped(b, first, step, order),
            Guard::AtMost(order, other_step) => limits.keep_ordered(b, (first, step), (other, other_step), order),
            Guard::AtLeast(order, other_step) => limits.keep_ordered(b, (other, other_step), (first, step), order),
            Guard::NotNegative => {
                let zero = b.constant(ty, 0);
                limits.keep_ordered(b, (zero, 0), (first, step), Order::Signed);
            }
            Guard::Chosen => limits.tests.push(if operand == 1 { firsts[0] } else { b.not(firsts[0]) }),
            Guard::Unequal => {
                limits.tests.push(b.icmp(IntCond::Ne, first, other));
                let away = distance(b, first, other, step);
                limits.add_room(b.sub_const(away, 1), step);
            }
            Guard::OneSide(relation) => {
                // The answer changes just below the other operand, or just above it.
                let changes_below = matches!(relation, IntCond::Slt | IntCond::Ult | IntCond::Sge | IntCond::Uge);
                let away = distance(b, first, other, step);
                limits.add_room(b.sub_const(away, (changes_below == (step > 0)).into()), step);
                limits.keep_unwrapped(b, first, step, Order::of(Op::Icmp(relation)));
            }
            Guard::OneQuotient(order) => {
                // The same remainder as the kernel's own, so that one division serves both.
                let position = b.op(if order == Order::Signed { Op::SRem } else { Op::URem }, &[first, other]);
                let last = b.sub_const(other, 1);
                limits.tests.push(b.icmp_const(IntCond::Ule, first, order.largest(ty)));
                limits.tests.push(b.icmp_const(IntCond::Ult, last, order.largest(ty)));
                limits.add_room(b.sub(last, position), step);
                limits.keep_unwrapped(b, first, step, order);
            }
            Guard::OnePeriod(period) => {
                let low_bits = b.constant(ty, period - 1);
                limits.keep_in_period(b, first, step, low_bits);
            }
            Guard::BelowOnes => {
                let low_bits = below_lowest_one(b, other);
                limits.keep_in_period(b, first, step, low_bits);
            }
            Guard::BelowZeros => {
                let zeros = b.not(other);
                let low_bits = below_lowest_one(b, zeros);
                limits.keep_in_period(b, first, step, low_bits);
            }
        }
        limits
    }
}

/// All bits, if there is no one.
fn below_lowest_one(b: &mut Builder, bits: Value) -> Value {
    let less = b.sub_const(bits, 1);
    let others = b.not(bits);
    b.and(less, others)
}
