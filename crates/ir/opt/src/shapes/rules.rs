//! The operations that keep linear operands linear. Every other operation on them is varying.
//!
//! A rule is exact, or it holds a [`Guard`]: there is no other way to guess.

use lanewise_kir::{Builder, Flags, Function, InstData, IntCond, KnownBits, Op, Type, Value};
use smallvec::SmallVec;

use super::Shapes;
use super::guards::{Guard, Guess, Limits, Order};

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
    /// How far the other lanes follow from it, if the operands are as guessed.
    pub limits: Limits,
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
        let rule = |op, step: i64, guess| Rule {
            op,
            flags: data.flags & Flags::INDEX,
            ty,
            step: ty.signed(step as u64),
            guess,
        };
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

    /// The operand that the result equals where the guess is right.
    pub fn same_as(&self) -> Option<usize> {
        let keeps = |guess: &Guess| {
            matches!(guess.guard, Guard::AtMost(..) | Guard::AtLeast(..) | Guard::NotNegative | Guard::Chosen)
        };
        self.guess.filter(keeps).map(|guess| guess.operand)
    }

    /// The answer of a comparison where the guess is right, if there is only one.
    pub fn answer(&self) -> Option<bool> {
        self.guess.filter(|guess| matches!(guess.guard, Guard::Unequal)).map(|_| self.op == Op::Icmp(IntCond::Ne))
    }

    /// `firsts` are the first lanes of the operands.
    pub fn first_lane(&self, b: &mut Builder, firsts: &[Value]) -> FirstLane {
        let value = match self.same_as() {
            Some(operand) => firsts[operand],
            None => b.pure(self.op, self.flags, firsts, self.ty),
        };
        FirstLane { value, limits: self.guess.map(|guess| guess.limits(b, firsts)).unwrap_or_default() }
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
            // It clears only bits in which the lanes agree.
            (Op::And, &[a, 0])
                if self.constant().is_some_and(|mask| mask < 0 && (!mask) >> a.trailing_zeros().min(63) == 0) =>
            {
                a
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
            _ => return self.rising_choice(),
        };
        if !self.func.ty(self.data.args[operand]).is_int() || !self.is_small(step) {
            return None;
        }
        let order = Order::of(self.data.op);
        let other = self.data.args[self.data.args.len() - 1 - operand];
        let (result_step, guard) = match (self.data.op, operand) {
            (Op::Sext | Op::Zext, _) => (step, Guard::Unwrapped(order)),
            (Op::SMin | Op::UMin, _) => (step, Guard::AtMost(order, 0)),
            (Op::SMax | Op::UMax, _) => (step, Guard::AtLeast(order, 0)),
            (Op::Abs, _) if step > 0 => (step, Guard::NotNegative),
            (Op::Icmp(relation), _) if relation.is_equality() => (0, Guard::Unequal),
            (Op::Icmp(relation), 0) => (0, Guard::OneSide(relation)),
            (Op::Icmp(relation), _) => (0, Guard::OneSide(relation.swapped())),
            (Op::UDiv | Op::SDiv, 0) if self.has_long_divisor(step) => (0, Guard::OneQuotient(order)),
            (Op::URem | Op::SRem, 0) if self.has_long_divisor(step) => (step, Guard::OneQuotient(order)),
            (Op::LShr | Op::AShr, 0)
                if let Some(count) = self.constant().filter(|&x| (0..=step.trailing_zeros().into()).contains(&x)) =>
            {
                (step >> count, Guard::Unwrapped(order))
            }
            (Op::LShr | Op::AShr, 0) => (0, self.one_period(self.constant()?.try_into().ok()?, step)?),
            (Op::And, 0) if let Some(mask) = self.constant() => (step, self.one_period(mask.trailing_ones(), step)?),
            // A remainder by a power of two, and a partner in a butterfly. Both are linear if the other value is large.
            (Op::And, _) if step > 0 && self.is_one_less(other) => (step, Guard::BelowZeros),
            (Op::Xor, _) if step > 0 && !self.func.is_literal(other) => (step, Guard::BelowOnes),
            _ => return None,
        };
        Some((result_step, Guess { operand, step, guard }))
    }

    /// A choice between an index and what stands in for it beyond an edge, such as its mirror image. The one that
    /// rises is taken to be the index.
    fn rising_choice(&self) -> Option<(i64, Guess)> {
        let first_choice = self.steps.len() - 2;
        let (operand, step, other_step) = match self.steps[first_choice..] {
            [step, other] if step > 0 && other <= 0 => (first_choice, step, other),
            [other, step] if step > 0 && other <= 0 => (first_choice + 1, step, other),
            _ => return None,
        };
        let is_small = self.is_small(step) && self.is_small(other_step);
        let order = Order::of(self.data.op);
        let guard = match self.data.op {
            Op::Select if self.steps[0] == 0 => Guard::Chosen,
            Op::SMin | Op::UMin if is_small => Guard::AtMost(order, other_step),
            Op::SMax | Op::UMax if is_small => Guard::AtLeast(order, other_step),
            _ => return None,
        };
        Some((step, Guess { operand, step, guard }))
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
