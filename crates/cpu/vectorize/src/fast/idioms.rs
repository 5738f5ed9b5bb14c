//! Arithmetic that C must spell in `int`, and that one or two operations on packed vectors do: saturating sums,
//! averages, distances, the high halves of products, and division by constants.

use lanewise_kir::{Builder, Function, InstData, IntCond, Op, Value, Values};

use crate::ranges::{Range, Ranges, Sign};

/// How to get a value in fewer bits.
#[derive(Clone)]
pub struct Recipe {
    pub bits: u32,
    /// Values of the source, which are cut to that width.
    pub operands: Values,
    pub step: Step,
    /// What gives the result its own type again.
    pub extension: Sign,
}

#[derive(Clone, Copy)]
pub enum Step {
    Plain(Op),
    /// Less this constant, but no lower than zero.
    Lowered(u64),
    /// The greater operand minus the lesser.
    Distance(Sign),
    /// The high half of the product, shifted further down.
    HighProduct(Sign, u64),
    Quotient(Divisor),
    Remainder(Divisor),
}

/// A constant that a multiplication and a shift divide by.
#[derive(Clone, Copy)]
pub struct Divisor {
    number: u64,
    factor: u64,
    shift: u64,
}

impl Divisor {
    /// For dividends of 16 bits up to `largest`. Granlund and Montgomery (1994).
    fn of(number: u64, largest: u64) -> Option<Divisor> {
        let with_shift = |shift: u64| {
            let power = 1u64 << (16 + shift);
            let factor = power.div_ceil(number);
            let is_exact = (factor * number - power) * largest < power;
            (is_exact && factor >> 16 == 0).then_some(Divisor { number, factor, shift })
        };
        (0..16).find_map(with_shift)
    }

    fn divide(self, b: &mut Builder, dividend: Value) -> Value {
        let high = b.op_const(Op::UMulHi, dividend, self.factor);
        b.lshr_const(high, self.shift)
    }
}

impl Step {
    pub fn build(self, b: &mut Builder, operands: &[Value]) -> Value {
        match self {
            Step::Plain(op) => b.op(op, operands),
            Step::Lowered(amount) => b.op_const(Op::USubSat, operands[0], amount),
            Step::Distance(sign) => {
                let greater = b.op(sign.pick(Op::UMax, Op::SMax), operands);
                let lesser = b.op(sign.pick(Op::UMin, Op::SMin), operands);
                b.sub(greater, lesser)
            }
            Step::HighProduct(sign, shift) => {
                let high = b.op(sign.pick(Op::UMulHi, Op::SMulHi), operands);
                b.op_const(sign.pick(Op::LShr, Op::AShr), high, shift)
            }
            Step::Quotient(divisor) => divisor.divide(b, operands[0]),
            Step::Remainder(divisor) => {
                let quotient = divisor.divide(b, operands[0]);
                let multiple = b.mul_const(quotient, divisor.number);
                b.sub(operands[0], multiple)
            }
        }
    }
}

pub struct Idioms<'a> {
    pub func: &'a Function,
    pub ranges: &'a Ranges,
}

impl Idioms<'_> {
    /// The idiom that ends in this instruction, on operands of `bits`.
    pub fn find(&self, data: &InstData, bits: u32) -> Option<Recipe> {
        let func = self.func;
        let own_bits = func.ty(data.result()).bits();
        let recipe = |operands: &[Value], step, extension| Recipe { bits, operands: operands.into(), step, extension };
        let constant = data.args.get(1).and_then(|&arg| func.as_const(arg));
        match (data.op, constant) {
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, Some(number @ 2..0x8000)) if bits == 16 => {
                let dividend = self.ranges.of(func, data.args[0], Sign::of(data.op));
                let divisor = Divisor::of(number, dividend.high as u64 & 0xffff)?;
                let is_quotient = matches!(data.op, Op::UDiv | Op::SDiv);
                let step = if is_quotient { Step::Quotient(divisor) } else { Step::Remainder(divisor) };
                dividend.fits(bits, Sign::Unsigned).then(|| recipe(&data.args[..1], step, Sign::Unsigned))
            }
            // The rest rely on sums that have room to be exact.
            _ if own_bits <= bits => None,
            (Op::SMax, Some(0)) if let Some((value, amount)) = self.lowered(data.args[0], bits) => {
                Some(recipe(&[value], Step::Lowered(amount), Sign::Unsigned))
            }
            (Op::SMin | Op::SMax | Op::UMin, Some(_)) => Sign::BOTH.into_iter().find_map(|sign| {
                let (op, operands) = self.saturating(data.result(), bits, sign)?;
                Some(recipe(&operands, Step::Plain(op), sign))
            }),
            (Op::Abs, _) => {
                let operands = func.made_by::<2>(data.args[0], Op::Sub)?;
                Some(recipe(&operands, Step::Distance(self.common_sign(&operands, bits)?), Sign::Unsigned))
            }
            (Op::Select, _) => {
                let operands = self.chosen_difference(data)?;
                Some(recipe(&operands, Step::Distance(self.common_sign(&operands, bits)?), Sign::Unsigned))
            }
            (Op::LShr | Op::AShr, Some(1)) => {
                let operands = self.sum_plus_one(data.args[0])?;
                let is_unsigned = self.common_sign(&operands, bits)? == Sign::Unsigned;
                is_unsigned.then(|| recipe(&operands, Step::Plain(Op::UAvg), Sign::Unsigned))
            }
            (Op::LShr | Op::AShr, Some(count @ 16..32)) if bits == 16 => {
                let operands = func.made_by::<2>(data.args[0], Op::Mul)?;
                let sign = self.common_sign(&operands, bits)?;
                let [first, second] = operands.map(|operand| self.ranges.of(func, operand, Sign::Signed));
                let is_below_sign_bit = sign == Sign::Unsigned && (first.high * second.high) >> 31 == 0;
                let keeps_sign = sign == Sign::of(data.op) || is_below_sign_bit;
                keeps_sign.then(|| recipe(&operands, Step::HighProduct(sign, count - 16), sign))
            }
            _ => None,
        }
    }

    /// The sign with which `bits` hold all the values.
    fn common_sign(&self, values: &[Value], bits: u32) -> Option<Sign> {
        Sign::BOTH.into_iter().find(|&sign| self.all_fit(values, bits, sign))
    }

    fn all_fit(&self, values: &[Value], bits: u32, sign: Sign) -> bool {
        values.iter().all(|&value| self.ranges.of(self.func, value, Sign::Signed).fits(bits, sign))
    }

    /// The operation and its operands, if `value` is a sum or a difference that is clamped to `bits`.
    fn saturating(&self, value: Value, bits: u32, sign: Sign) -> Option<(Op, [Value; 2])> {
        let func = self.func;
        let inner = unclamped(func, self.ranges, value, Range::all(bits, sign)).filter(|&inner| inner != value)?;
        let data = func.producer(inner)?;
        let op = match data.op {
            Op::Add => sign.pick(Op::UAddSat, Op::SAddSat),
            Op::Sub => sign.pick(Op::USubSat, Op::SSubSat),
            _ => return None,
        };
        self.all_fit(&data.args, bits, sign).then(|| (op, [data.args[0], data.args[1]]))
    }

    /// An unsigned value of `bits`, and the constant that is taken from it to give `difference`.
    fn lowered(&self, difference: Value, bits: u32) -> Option<(Value, u64)> {
        let [value, added] = self.func.made_by(difference, Op::Add)?;
        let amount = u64::try_from(-self.func.as_signed(added)?).ok().filter(|amount| amount >> bits == 0)?;
        self.all_fit(&[value], bits, Sign::Unsigned).then_some((value, amount))
    }

    /// The two values, if a choice is `a > b ? a - b : b - a`.
    fn chosen_difference(&self, choice: &InstData) -> Option<[Value; 2]> {
        let func = self.func;
        let [a, b] = func.made_by(choice.args[1], Op::Sub)?;
        let is_greater = |relation: IntCond| {
            [(relation, [a, b]), (relation.swapped(), [b, a])]
                .into_iter()
                .any(|(relation, pair)| func.made_by(choice.args[0], Op::Icmp(relation)) == Some(pair))
        };
        let is_mirrored = func.made_by(choice.args[2], Op::Sub) == Some([b, a]);
        (is_mirrored && [IntCond::Sgt, IntCond::Sge].into_iter().any(is_greater)).then_some([a, b])
    }

    fn sum_plus_one(&self, value: Value) -> Option<[Value; 2]> {
        let func = self.func;
        let less_one = |value| func.made_with_const(value, Op::Add).filter(|sum| sum.1 == 1).map(|sum| sum.0);
        let [first, second] = func.made_by(value, Op::Add)?;
        match less_one(value) {
            Some(sum) => func.made_by(sum, Op::Add),
            None => less_one(first).map(|x| [x, second]).or(less_one(second).map(|x| [first, x])),
        }
    }
}

/// A signed value that gives `value` when it is clamped to `bounds`. `None` if `value` may be beyond them.
pub fn unclamped(func: &Function, ranges: &Ranges, mut value: Value, bounds: Range) -> Option<Value> {
    let range = ranges.of(func, value, Sign::Signed);
    if range.low < bounds.low || range.high > bounds.high {
        return None;
    }
    while let Some(data) = func.producer(value).filter(|data| data.args.len() == 2) {
        let inner = data.args[0];
        let bound = match data.op {
            Op::SMax => bounds.low,
            Op::SMin => bounds.high,
            Op::UMin if ranges.of(func, inner, Sign::Signed).low >= 0 => bounds.high,
            _ => break,
        };
        if func.as_signed(data.args[1]) != Some(bound) {
            break;
        }
        value = inner;
    }
    Some(value)
}
