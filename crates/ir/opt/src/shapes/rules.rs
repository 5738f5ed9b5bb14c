//! The operations that keep linear operands linear. Every other operation on them is varying.
//!
//! A rule is exact, or it holds a [`Guard`]: there is no other way to guess. A guard builds its tests from the operands'
//! first lanes, whatever those have folded to, and never looks at the instruction again.

use lanewise_kir::{Builder, Flags, Function, InstData, IntCond, KnownBits, Op, Type, Value, Values};
use smallvec::{SmallVec, smallvec};

use super::Shapes;

/// How the lanes of a pure operation's result follow from the lanes of its operands.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// What gives the first lane from the operands' first lanes.
    op: Op,
    flags: Flags,
    ty: Type,
    step: i64,
    guess: Option<Guess>,
}

/// The first lane of a linear value.
pub struct FirstLane {
    /// What lane 0 holds, or would hold if it were on.
    pub value: Value,
    /// The other lanes follow from it if all of these are true, and the operands are as guessed.
    pub tests: Values,
}

/// About an operation of which one operand steps and the other, if there is one, is the same in all lanes.
#[derive(Clone, Copy, Debug)]
struct Guess {
    /// The index of the operand that steps.
    operand: usize,
    /// Its last lane minus its first.
    reach: i64,
    guard: Guard,
}

/// What must hold of the lanes of the operand that steps.
#[derive(Clone, Copy, Debug)]
enum Guard {
    /// They do not wrap.
    Unwrapped(Order),
    /// They are at most the other operand, so a minimum changes none.
    AtMost(Order),
    /// They are at least the other operand, so a maximum changes none.
    AtLeast(Order),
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
enum Order {
    Signed,
    Unsigned,
}

impl Order {
    fn of(op: Op) -> Order {
        match op {
            Op::Sext | Op::SMin | Op::SMax | Op::SDiv | Op::SRem => Order::Signed,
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

impl Rule {
    /// `lanes` is the size of a gang.
    pub(super) fn find(func: &Function, data: &InstData, shapes: &Shapes, lanes: u32) -> Option<Rule> {
        if !data.op.is_pure() {
            return None;
        }
        let steps: SmallVec<[i64; 3]> = data.args.iter().map(|&arg| shapes.of(arg).step()).collect::<Option<_>>()?;
        let ty = func.ty(data.result());
        if steps.iter().all(|&step| step == 0) {
            return Some(Rule { op: data.op, flags: data.flags, ty, step: 0, guess: None });
        }
        // Lane 0 may be off, and then it keeps none of the instruction's promises.
        let rule = |op, step: i64, guess| Rule { op, flags: Flags::NONE, ty, step: ty.signed(step as u64), guess };
        let operands = Operands { func, data, shapes, steps: &steps, lanes: lanes.into() };
        if let Some((op, step)) = operands.exact() {
            return Some(rule(op, step, None));
        }
        let (step, guess) = operands.guess()?;
        Some(rule(data.op, step, Some(guess)))
    }

    pub fn step(&self) -> i64 {
        self.step
    }

    pub fn is_guess(&self) -> bool {
        self.guess.is_some()
    }

    /// `firsts` are the first lanes of the operands.
    pub fn first_lane(&self, b: &mut Builder, firsts: &[Value]) -> FirstLane {
        let value = match self.guess {
            Some(Guess { guard: Guard::AtMost(_) | Guard::AtLeast(_), operand, .. }) => firsts[operand],
            _ => b.pure(self.op, self.flags, firsts, self.ty),
        };
        let tests = self.guess.map_or_else(Values::new, |guess| guess.tests(b, firsts));
        FirstLane { value, tests }
    }
}

/// An operation with linear operands, not all of which have a step of 0.
struct Operands<'a> {
    func: &'a Function,
    data: &'a InstData,
    shapes: &'a Shapes,
    steps: &'a [i64],
    lanes: i64,
}

impl Operands<'_> {
    /// The second operand, if it is a constant.
    fn constant(&self) -> Option<i64> {
        self.func.as_signed(*self.data.args.get(1)?)
    }

    /// Whether a whole gang spans a small part of the type.
    fn is_small(&self, step: i64) -> bool {
        let bits = self.func.ty(self.data.args[0]).bits().min(31);
        step.unsigned_abs() < (1 << bits >> 2) / self.lanes as u64
    }

    /// Whether most gangs stay within one period.
    fn is_long(&self, period: u64, step: i64) -> bool {
        step > 0 && period / 2 >= (self.lanes * step) as u64
    }

    /// The operation that gives the first lane, and the step.
    fn exact(&self) -> Option<(Op, i64)> {
        let op = self.data.op;
        let args = &self.data.args;
        let ty = self.func.ty(self.data.result());
        let step = match (op, self.steps) {
            (Op::Add | Op::PtrAdd, &[a, b]) => a.wrapping_add(b),
            (Op::Sub, &[a, b]) => a.wrapping_sub(b),
            (Op::Mul, &[a, 0]) => a.wrapping_mul(self.constant()?),
            (Op::Shl, &[a, 0]) => a.checked_shl(self.constant()?.try_into().ok()?)?,
            (Op::Xor, &[a, 0]) if self.constant() == Some(-1) => a.wrapping_neg(),
            (Op::Or, &[a, 0]) if KnownBits::of(self.func, args[0]).max(ty) & self.func.as_const(args[1])? == 0 => {
                return Some((Op::Add, a));
            }
            (Op::Trunc | Op::Bitcast | Op::SpaceCast, &[a]) if !ty.is_float() && !ty.is_bool() => a,
            (Op::Sext, &[a]) if self.data.flags.has(Flags::INDEX) && self.is_small(a) => a,
            (Op::Select, &[0, a, b]) if a == b => a,
            _ => return None,
        };
        Some((op, step))
    }

    /// The result's step, and the guess that gives it.
    fn guess(&self) -> Option<(i64, Guess)> {
        let (operand, step) = match *self.steps {
            [step] | [step, 0] => (0, step),
            [0, step] => (1, step),
            _ => return None,
        };
        if !self.func.ty(self.data.args[operand]).is_int() || !self.is_small(step) {
            return None;
        }
        let order = Order::of(self.data.op);
        let other = self.data.args[self.data.args.len() - 1 - operand];
        let (result_step, guard) = match (self.data.op, operand) {
            (Op::Sext | Op::Zext, _) => (step, Guard::Unwrapped(order)),
            (Op::SMin | Op::UMin, _) => (step, Guard::AtMost(order)),
            (Op::SMax | Op::UMax, _) => (step, Guard::AtLeast(order)),
            (Op::Icmp(relation), _) if relation.is_equality() => (0, Guard::Unequal),
            (Op::Icmp(relation), 0) => (0, Guard::OneSide(relation)),
            (Op::Icmp(relation), _) => (0, Guard::OneSide(relation.swapped())),
            (Op::UDiv | Op::SDiv, 0) if self.has_long_divisor(step) => (0, Guard::OneQuotient(order)),
            (Op::URem | Op::SRem, 0) if self.has_long_divisor(step) => (step, Guard::OneQuotient(order)),
            (Op::LShr | Op::AShr, 0) => (0, self.one_period(self.constant()?.try_into().ok()?, step)?),
            (Op::And, 0) if let Some(mask) = self.constant() => (step, self.one_period(mask.trailing_ones(), step)?),
            // A remainder by a power of two, and a partner in a butterfly. Both are linear if the other value is large.
            (Op::And, _) if step > 0 && self.is_one_less(other) => (step, Guard::BelowZeros),
            (Op::Xor, _) if step > 0 && !self.func.is_literal(other) => (step, Guard::BelowOnes),
            _ => return None,
        };
        Some((result_step, Guess { operand, reach: step * (self.lanes - 1), guard }))
    }

    /// A divisor that is not constant is taken to be long.
    fn has_long_divisor(&self, step: i64) -> bool {
        let period = self.constant().map_or(Ok(u64::MAX), u64::try_from);
        period.is_ok_and(|period| self.is_long(period, step))
    }

    fn one_period(&self, bits: u32, step: i64) -> Option<Guard> {
        let period = 1u64.checked_shl(bits)?;
        let fits = bits < self.func.ty(self.data.result()).bits();
        (fits && self.is_long(period, step)).then_some(Guard::OnePeriod(period))
    }

    fn is_one_less(&self, value: Value) -> bool {
        let added = self.func.made_with_const(value, Op::Add).map(|(_, added)| added);
        self.shapes.is_uniform(value) && added == Some(self.func.ty(value).mask())
    }
}

impl Guess {
    fn tests(self, b: &mut Builder, firsts: &[Value]) -> Values {
        let first = firsts[self.operand];
        let other = firsts[firsts.len() - 1 - self.operand];
        let last = b.add_const(first, self.reach as u64);
        let (low, high) = if self.reach < 0 { (last, first) } else { (first, last) };
        let length = self.reach.unsigned_abs();
        let ty = b.ty(first);
        let unwrapped = |b: &mut Builder, order: Order| b.icmp_const(order.at_most(), low, order.largest(ty) - length);
        match self.guard {
            Guard::Unwrapped(order) => smallvec![unwrapped(b, order)],
            Guard::AtMost(order) => smallvec![unwrapped(b, order), b.icmp(order.at_most(), high, other)],
            Guard::AtLeast(order) => smallvec![unwrapped(b, order), b.icmp(order.at_most(), other, low)],
            Guard::Unequal => {
                let distance = b.sub(other, low);
                smallvec![b.icmp_const(IntCond::Ugt, distance, length)]
            }
            Guard::OneSide(relation) => {
                // The lanes disagree only if the answer changes between two of them.
                let changes_below = matches!(relation, IntCond::Slt | IntCond::Ult | IntCond::Sge | IntCond::Uge);
                let distance = b.sub(other, low);
                let distance = b.sub_const(distance, changes_below.into());
                smallvec![unwrapped(b, Order::of(Op::Icmp(relation))), b.icmp_const(IntCond::Uge, distance, length)]
            }
            Guard::OneQuotient(order) => {
                // The same remainder as the kernel's own, so that one division serves both.
                let position = b.op(if order == Order::Signed { Op::SRem } else { Op::URem }, &[low, other]);
                let room = b.sub(other, position);
                smallvec![
                    b.icmp_const(IntCond::Ule, low, order.largest(ty) - length),
                    b.icmp_const(IntCond::Ule, other, order.largest(ty)),
                    b.icmp_const(order.at_most().negated(), room, length),
                ]
            }
            Guard::OnePeriod(period) => {
                let position = b.and_const(low, period - 1);
                smallvec![b.icmp_const(IntCond::Ult, position, period - length)]
            }
            Guard::BelowOnes => smallvec![differ_below(b, low, high, other)],
            Guard::BelowZeros => {
                let zeros = b.not(other);
                smallvec![differ_below(b, low, high, zeros)]
            }
        }
    }
}

/// Whether `low` and `high` differ only below the lowest one of `bits`. False if there is none.
fn differ_below(b: &mut Builder, low: Value, high: Value, bits: Value) -> Value {
    let negated = b.neg(bits);
    let lowest = b.and(bits, negated);
    let differing = b.xor(low, high);
    b.icmp(IntCond::Ult, differing, lowest)
}
