//! Finds the groups of operations on integer lanes that NEON does in one instruction. Nothing here names a register.

use lanewise_kir::{Flags, Function, InstData, Interval, KnownBits, Op, Type, Value};
pub use lanewise_legalize::Sign;

pub use crate::isa::Half;

/// Lanes of half the width, which an instruction extends as it reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrow {
    Half(Value, Half),
    Constant(u64),
    /// The low bits of this scalar, in every lane.
    Splat(Value),
}

/// The operands of an instruction that extends both.
#[derive(Clone, Copy, Debug)]
pub struct Widening {
    pub sign: Sign,
    pub half: Half,
    pub operands: [Narrow; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Product {
    /// A factor that is the same in all lanes comes second.
    Plain([Value; 2]),
    Widening(Widening),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Add,
    Subtract,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    Nearest,
}

#[derive(Clone, Copy, Debug)]
pub struct RightShift {
    pub value: Value,
    pub count: u32,
    pub sign: Sign,
    pub rounding: Rounding,
}

/// An addition or a subtraction, with what it can take in.
#[derive(Clone, Copy, Debug)]
pub enum Sum {
    Accumulating(Value, Direction, Product),
    OfShifted(Value, RightShift),
    OfNarrow(Direction, Widening),
    WithNarrow(Value, Direction, Sign, Narrow),
    AbsoluteDifference(Sign, [Value; 2]),
}

/// What fills one half of a narrowed vector.
#[derive(Clone, Copy, Debug)]
pub enum Narrowing {
    /// One of the four operations from [`Op::Narrow`] on.
    Plain(Op, Value),
    Shifted(Op, RightShift),
    HighOfSum(Rounding, [Value; 2]),
}

/// An `or` that shifts one operand and keeps the rest of the other's bits.
#[derive(Clone, Copy, Debug)]
pub struct Insertion {
    pub kept: Value,
    /// [`Op::Shl`] or [`Op::LShr`].
    pub shift: Op,
    pub shifted: Value,
    pub count: u32,
}

pub struct Patterns<'a> {
    pub func: &'a Function,
    /// Whether a value is made nearby for one use, so that its user may do that work in its place.
    pub is_absorbable: &'a dyn Fn(Value) -> bool,
    /// Which register of a vector of 64-bit lanes is meant.
    pub part: usize,
}

/// Whether all lanes are known to be the same.
pub fn is_uniform(func: &Function, value: Value) -> bool {
    match func.producer(value) {
        Some(data) => data.op == Op::Splat || (extension(data.op).is_some() && is_uniform(func, data.args[0])),
        None => func.as_const(value).is_some(),
    }
}

pub fn extension(op: Op) -> Option<(Sign, Half)> {
    match op {
        Op::ZextLow => Some((Sign::Unsigned, Half::Low)),
        Op::ZextHigh => Some((Sign::Unsigned, Half::High)),
        Op::SextLow => Some((Sign::Signed, Half::Low)),
        Op::SextHigh => Some((Sign::Signed, Half::High)),
        _ => None,
    }
}

/// Whether extending the low `bits` of each number gives it back.
fn fits(numbers: Interval, sign: Sign, bits: u32) -> bool {
    if sign == Sign::Signed { numbers.fits_signed(bits) } else { numbers.fits_unsigned(bits) }
}

impl Patterns<'_> {
    fn absorbed<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.func.made_by(value, op).filter(|_| (self.is_absorbable)(value))
    }

    /// What gives `value` when it is extended in this way.
    pub fn narrow(&self, value: Value, sign: Sign) -> Option<Narrow> {
        let func = self.func;
        let ty = func.ty(value);
        let bits = ty.bits() / 2;
        if bits < 8 || ty.total_bits() < 128 {
            return None;
        }
        let is_small = || fits(Interval::of(func, value), sign, bits);
        let Some(data) = func.producer(value) else {
            return func.as_const(value).filter(|_| is_small()).map(Narrow::Constant);
        };
        let source = *data.args.first()?;
        let (own_sign, half) = match data.op {
            Op::Splat => return is_small().then_some(Narrow::Splat(source)),
            Op::Zext if func.ty(source).bits() == 32 => (Sign::Unsigned, Half::BOTH[self.part]),
            Op::Sext if func.ty(source).bits() == 32 => (Sign::Signed, Half::BOTH[self.part]),
            op => extension(op)?,
        };
        let splat = func.made_by(source, Op::Splat).map(|[scalar]| Narrow::Splat(scalar));
        let uniform = splat.or(func.as_const(source).map(Narrow::Constant));
        (own_sign == sign || is_small()).then(|| uniform.unwrap_or(Narrow::Half(source, half)))
    }

    fn widening(&self, first: Value, second: impl Fn(Sign) -> Option<Narrow>) -> Option<Widening> {
        [Sign::Unsigned, Sign::Signed].into_iter().find_map(|sign| {
            let operands = [self.narrow(first, sign)?, second(sign)?];
            let half = match operands {
                [Narrow::Half(_, half), Narrow::Half(_, other)] if half != other => return None,
                [Narrow::Half(_, half), _] | [_, Narrow::Half(_, half)] => half,
                _ => return None,
            };
            Some(Widening { sign, half, operands })
        })
    }

    fn times_constant(&self, value: Value, factor: i128) -> Option<Product> {
        let bits = self.func.ty(value).bits() / 2;
        let constant = |sign| {
            fits(Interval { least: factor, greatest: factor }, sign, bits).then_some(Narrow::Constant(factor as u64))
        };
        self.widening(value, constant).map(Product::Widening)
    }

    /// None for lanes of 64 bits, unless it widens.
    pub fn product(&self, [a, b]: [Value; 2]) -> Option<Product> {
        let [a, b] = if is_uniform(self.func, a) { [b, a] } else { [a, b] };
        let widening = self.widening(a, |sign| self.narrow(b, sign)).map(Product::Widening);
        widening.or((self.func.ty(a).bits() < 64).then_some(Product::Plain([a, b])))
    }

    /// `value` as a product that is added, or as its negation that is subtracted.
    fn term(&self, value: Value) -> Option<(Direction, Product)> {
        if let Some([shifted, count]) = self.absorbed(value, Op::Shl) {
            let count = self.func.as_const(count).filter(|&count| count < 64)?;
            return Some((Direction::Add, self.times_constant(shifted, 1 << count)?));
        }
        let factors = self.absorbed(value, Op::Mul)?;
        let negative = self.func.as_signed(factors[1]).filter(|&factor| factor < 0);
        match negative.and_then(|factor| self.times_constant(factors[0], -i128::from(factor))) {
            Some(product) => Some((Direction::Subtract, product)),
            None => Some((Direction::Add, self.product(factors)?)),
        }
    }

    /// `data` adds or subtracts.
    pub fn sum(&self, data: &InstData) -> Option<Sum> {
        let [a, b] = [data.args[0], data.args[1]];
        let direction = if data.op == Op::Sub { Direction::Subtract } else { Direction::Add };
        let orders = || [[a, b], [b, a]].into_iter().take(if direction == Direction::Add { 2 } else { 1 });
        let accumulating = |[sum, term]: [Value; 2]| {
            let (own, product) = self.term(term)?;
            Some(Sum::Accumulating(sum, if own == direction { Direction::Add } else { Direction::Subtract }, product))
        };
        let of_shifted = |[sum, term]: [Value; 2]| {
            let shift = self.right_shift(term).filter(|_| direction == Direction::Add && (self.is_absorbable)(term))?;
            Some(Sum::OfShifted(sum, shift))
        };
        let with_narrow = |[wide, other]: [Value; 2]| {
            let extended = |sign| Some(Sum::WithNarrow(wide, direction, sign, self.narrow(other, sign)?));
            [Sign::Unsigned, Sign::Signed].into_iter().find_map(extended).filter(|_| !is_uniform(self.func, other))
        };
        (orders().find_map(accumulating))
            .or_else(|| orders().find_map(of_shifted))
            .or_else(|| Some(Sum::OfNarrow(direction, self.widening(a, |sign| self.narrow(b, sign))?)))
            .or_else(|| orders().find_map(with_narrow))
            .or_else(|| self.absolute_difference(a, b).filter(|_| direction == Direction::Subtract))
    }

    fn absolute_difference(&self, larger: Value, smaller: Value) -> Option<Sum> {
        [(Op::UMax, Op::UMin), (Op::SMax, Op::SMin)].into_iter().find_map(|(max, min)| {
            let [a, b] = self.func.made_by(larger, max)?;
            let others = self.func.made_by(smaller, min)?;
            (others == [a, b] || others == [b, a]).then_some(Sum::AbsoluteDifference(Sign::of(max), [a, b]))
        })
    }

    fn plain_right_shift(&self, value: Value) -> Option<RightShift> {
        let data = self.func.producer(value).filter(|data| matches!(data.op, Op::LShr | Op::AShr))?;
        let count =
            self.func.as_const(data.args[1]).filter(|count| (1..self.func.ty(value).bits().into()).contains(count))?;
        let sign = if data.op == Op::AShr { Sign::Signed } else { Sign::Unsigned };
        Some(RightShift { value: data.args[0], count: count as u32, sign, rounding: Rounding::Down })
    }

    /// The same shift, with the addition of a half that comes before it. The instruction's sum cannot overflow.
    fn rounded(&self, shift: RightShift) -> Option<RightShift> {
        let [value, added] = self.absorbed(shift.value, Op::Add)?;
        let adds_half = self.func.as_const(added) == Some(1 << (shift.count - 1));
        adds_half.then_some(RightShift { value, rounding: Rounding::Nearest, ..shift })
    }

    /// By a constant.
    pub fn right_shift(&self, value: Value) -> Option<RightShift> {
        let shift = self.plain_right_shift(value)?;
        let stays_in_range = |rounded: &RightShift| {
            let promise = if shift.sign == Sign::Signed { Flags::NSW } else { Flags::NUW };
            let before = Interval::of(self.func, rounded.value);
            let after = Interval { greatest: before.greatest + (1 << (shift.count - 1)), ..before };
            self.func.producer(shift.value).is_some_and(|sum| sum.flags.has(promise))
                || fits(after, shift.sign, self.func.ty(value).bits())
        };
        Some(self.rounded(shift).filter(stays_in_range).unwrap_or(shift))
    }

    /// A clamp to the range of `to` and then a cut is a narrowing that saturates.
    fn saturation(&self, value: Value, to: Type) -> Option<(Op, Value)> {
        let limited = |value, op, limit: i64| {
            self.absorbed(value, op)
                .filter(|&[_, bound]| self.func.as_signed(bound) == Some(limit))
                .map(|[inner, _]| inner)
        };
        let between = |low, high| {
            let high_last = limited(value, Op::SMin, high).and_then(|inner| limited(inner, Op::SMax, low));
            high_last.or_else(|| limited(limited(value, Op::SMax, low)?, Op::SMin, high))
        };
        let half_range = to.sign_bit() as i64;
        (between(0, to.mask() as i64).map(|inner| (Op::NarrowSignedToUnsigned, inner)))
            .or_else(|| Some((Op::NarrowSigned, between(-half_range, half_range - 1)?)))
            .or_else(|| Some((Op::NarrowUnsigned, limited(value, Op::UMin, to.mask() as i64)?)))
    }

    /// `op` narrows `value` to lanes of the type `to`.
    pub fn narrowing(&self, op: Op, value: Value, to: Type) -> Narrowing {
        let (op, value) = self.saturation(value, to).filter(|_| op == Op::Narrow).unwrap_or((op, value));
        let Some(shift) = self.right_shift(value).filter(|shift| shift.count <= to.bits()) else {
            return Narrowing::Plain(op, value);
        };
        // The high half of a lane always fits.
        let is_exact =
            matches!((op, shift.sign), (Op::NarrowSigned, Sign::Signed) | (Op::NarrowUnsigned, Sign::Unsigned));
        let op = if is_exact && shift.count == to.bits() { Op::Narrow } else { op };
        match (op, shift.sign) {
            (Op::Narrow, _) => {
                // An overflow only reaches bits that are cut off.
                let shift = self.plain_right_shift(value).and_then(|plain| self.rounded(plain)).unwrap_or(shift);
                match self.absorbed(shift.value, Op::Add).filter(|_| shift.count == to.bits()) {
                    Some(terms) if self.func.producer(shift.value).and_then(|sum| self.sum(sum)).is_none() => {
                        Narrowing::HighOfSum(shift.rounding, terms)
                    }
                    _ => Narrowing::Shifted(op, shift),
                }
            }
            (Op::NarrowSigned | Op::NarrowSignedToUnsigned, Sign::Signed) => Narrowing::Shifted(op, shift),
            (Op::NarrowUnsigned | Op::NarrowSignedToUnsigned, Sign::Unsigned) => {
                Narrowing::Shifted(Op::NarrowUnsigned, shift)
            }
            _ => Narrowing::Plain(op, value),
        }
    }

    /// `operands` are those of an `or`.
    pub fn insertion(&self, [a, b]: [Value; 2]) -> Option<Insertion> {
        let ty = self.func.ty(a);
        let found = |(other, moved, shift): (Value, Value, Op)| {
            let [shifted, count] = self.absorbed(moved, shift)?;
            let count = self.func.as_const(count).filter(|count| (1..ty.bits().into()).contains(count))? as u32;
            let room = ty.mask() & !if shift == Op::Shl { ty.mask() << count } else { ty.mask() >> count };
            let unmasked = self.func.made_with_const(other, Op::And).filter(|&(_, mask)| mask == room);
            let is_clear = || KnownBits::of(self.func, other).max(ty) & !room == 0;
            let kept = unmasked.map(|(value, _)| value).or(is_clear().then_some(other))?;
            Some(Insertion { kept, shift, shifted, count })
        };
        [(a, b, Op::Shl), (b, a, Op::Shl), (a, b, Op::LShr), (b, a, Op::LShr)].into_iter().find_map(found)
    }
}
