//! Integers of odd widths and of more than 64 bits.

use lanewise_kir::{Flags, IntCond, MathFn, Op, Type, Value, Values};
use lanewise_library::{Num, Site, exact};

use crate::shape::Part;

/// Limbs of one type, the lowest first, with zeros above the top bit.
#[derive(Clone)]
pub struct Integer<'a> {
    limbs: Vec<Num<'a>>,
    top_bits: u32,
}

impl<'a> Integer<'a> {
    pub fn new(site: Site<'a>, values: &[Value], parts: &[Part]) -> Self {
        Integer { limbs: site.nums(values), top_bits: parts[parts.len() - 1].bits }
    }

    pub fn values(&self) -> Values {
        self.limbs.iter().map(|limb| limb.value).collect()
    }

    fn top(&self) -> Num<'a> {
        self.limbs[self.limbs.len() - 1]
    }

    fn bits(&self) -> u32 {
        64 * (self.limbs.len() as u32 - 1) + self.top_bits
    }

    /// An integer of this width; bits above it are dropped.
    fn with(&self, limbs: impl IntoIterator<Item = Num<'a>>) -> Self {
        let mut limbs: Vec<Num> = limbs.into_iter().take(self.limbs.len()).collect();
        let top = limbs.pop().map(|top| top & (u64::MAX >> (64 - self.top_bits)));
        limbs.extend(top);
        Integer { limbs, top_bits: self.top_bits }
    }

    fn small(&self, low: Num<'a>) -> Self {
        self.with([low].into_iter().chain(std::iter::repeat(low.like(0))))
    }

    /// With copies of the sign above the top bit.
    fn signed_limbs(&self) -> Vec<Num<'a>> {
        let mut limbs = self.limbs.clone();
        let unused = self.top().ty().bits() - self.top_bits;
        limbs[self.limbs.len() - 1] = if unused == 0 { self.top() } else { (self.top() << unused).sar(unused) };
        limbs
    }

    fn is_negative(&self) -> Num<'a> {
        (self.top() & (1u64 << (self.top_bits - 1))).ne(0)
    }

    fn unless(&self, condition: Num<'a>, other: &Self) -> Self {
        self.with(self.limbs.iter().zip(&other.limbs).map(|(own, &other)| own.unless(condition, other)))
    }

    fn negated_if(&self, condition: Num<'a>) -> Self {
        self.unless(condition, &self.small(self.top().like(0)).binary(Op::Sub, self))
    }

    pub fn sign_extended(&self, to: &[Part]) -> Self {
        let low = self.signed_limbs().into_iter().map(|limb| limb.resize(to[0].ty, true));
        let fill = self.is_negative().resize(to[0].ty, true);
        let shape = Integer { limbs: vec![fill; to.len()], top_bits: to[to.len() - 1].bits };
        shape.with(low.chain(std::iter::repeat(fill)))
    }

    pub fn compare(&self, condition: IntCond, other: &Self) -> Num<'a> {
        use IntCond::*;
        let (x, y) = match condition.is_signed() {
            true => (self.signed_limbs(), other.signed_limbs()),
            false => (self.limbs.clone(), other.limbs.clone()),
        };
        let unsigned = [Eq, Ne, Ult, Ule, Ugt, Uge, Ult, Ule, Ugt, Uge][condition as usize];
        let test = |at: usize| x[at].binary(Op::Icmp(if at == x.len() - 1 { condition } else { unsigned }), y[at]);
        (1..x.len()).fold(test(0), |lower, at| test(at).unless(x[at].eq(y[at]), lower))
    }

    pub fn binary(&self, op: Op, other: &Self) -> Self {
        let pairs = || self.limbs.iter().copied().zip(other.limbs.iter().copied());
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        match op {
            Op::And | Op::Or | Op::Xor => self.with(pairs().map(|(x, y)| x.binary(op, y))),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let other_wins = match op {
                    Op::SMin => IntCond::Sgt,
                    Op::SMax => IntCond::Slt,
                    Op::UMin => IntCond::Ugt,
                    _ => IntCond::Ult,
                };
                self.unless(self.compare(other_wins, other), other)
            }
            _ if self.limbs.len() == 1 => {
                let x = if is_signed || op == Op::AShr { self.signed_limbs()[0] } else { self.top() };
                self.with([x.binary(op, if is_signed { other.signed_limbs()[0] } else { other.top() })])
            }
            Op::Add | Op::Sub => {
                let mut carry = self.top().like(0);
                self.with(pairs().map(|(x, y)| {
                    let partial = x.binary(op, y);
                    let whole = x.binary(op, y).binary(op, carry);
                    let wrapped =
                        if op == Op::Add { partial.ult(x) | whole.ult(partial) } else { x.ult(y) | partial.ult(carry) };
                    carry = wrapped.to(Type::I64);
                    whole
                }))
            }
            Op::Mul => self.product(other),
            Op::Shl | Op::LShr | Op::AShr => self.shifted(op, other.limbs[0]),
            Op::UDiv | Op::URem => self.divided(other)[usize::from(op == Op::URem)].clone(),
            _ => {
                let signs = [self.is_negative(), other.is_negative()];
                let [quotient, remainder] = self.negated_if(signs[0]).divided(&other.negated_if(signs[1]));
                if op == Op::SDiv { quotient.negated_if(signs[0] ^ signs[1]) } else { remainder.negated_if(signs[0]) }
            }
        }
    }

    fn product(&self, other: &Self) -> Self {
        let zero = self.top().like(0);
        let mut sum = vec![zero; self.limbs.len()];
        for (row, &x) in self.limbs.iter().enumerate() {
            let mut carry = zero;
            for (total, &y) in sum[row..].iter_mut().zip(&other.limbs) {
                let low = x * y + carry;
                *total = *total + low;
                carry = x.binary(Op::UMulHi, y) + low.ult(carry).to(Type::I64) + total.ult(low).to(Type::I64);
            }
        }
        self.with(sum)
    }

    fn shifted(&self, op: Op, count: Num<'a>) -> Self {
        let mut limbs = if op == Op::AShr { self.signed_limbs() } else { self.limbs.clone() };
        let fill = if op == Op::AShr { self.is_negative().resize(Type::I64, true) } else { count.like(0) };
        let from = |limbs: &[Num<'a>], at: usize, distance: usize| {
            let source = if op == Op::Shl { at.checked_sub(distance) } else { Some(at + distance) };
            source.and_then(|source| limbs.get(source)).copied().unwrap_or(fill)
        };
        for distance in (0..).map(|step| 1 << step).take_while(|&distance| distance < self.limbs.len()) {
            let moves = (count & (64 * distance as u64)).ne(0);
            limbs = (0..limbs.len()).map(|at| limbs[at].unless(moves, from(&limbs, at, distance))).collect();
        }
        // The neighbour moves in two steps, so that a count of zero never shifts by 64.
        let (count, rest) = (count & 63, !count & 63);
        self.with((0..limbs.len()).map(|at| match op {
            Op::Shl => (limbs[at] << count) | ((from(&limbs, at, 1) >> 1) >> rest),
            _ => (limbs[at] >> count) | ((from(&limbs, at, 1) << 1) << rest),
        }))
    }

    /// The quotient and the remainder, a bit at a time.
    fn divided(&self, divisor: &Self) -> [Self; 2] {
        let site = self.top().site;
        let one = self.top().like(1);
        let length = self.limbs.len();
        let state = |parts: [&Self; 2], left: Num<'a>| [&parts[0].limbs[..], &parts[1].limbs, &[left]].concat();
        let first = state([self, &self.small(one.like(0))], site.i32(self.bits() as i32));
        let last = site.repeat_many(&first, |now| {
            let quotient = self.with(now.iter().copied());
            let remainder = self.with(now[length..].iter().copied());
            let next_bit = self.small(quotient.is_negative().to(Type::I64));
            let doubled = remainder.shifted(Op::Shl, one).binary(Op::Or, &next_bit);
            let fits = remainder.is_negative() | doubled.compare(IntCond::Uge, divisor);
            let quotient = quotient.shifted(Op::Shl, one).binary(Op::Or, &self.small(fits.to(Type::I64)));
            let left = now[2 * length] - 1;
            (left.ne(0), state([&quotient, &doubled.unless(fits, &doubled.binary(Op::Sub, divisor))], left))
        });
        [self.with(last.iter().copied()), self.with(last[length..].iter().copied())]
    }

    /// `Clz`, `Ctz` or `Popcount`.
    pub fn count(&self, op: Op) -> Self {
        let limbs = self.limbs.iter().copied();
        let unused = self.top().ty().bits() - self.top_bits;
        let zeros = |inner: Num<'a>, limb: Num<'a>| limb.unary(op).unless(limb.eq(0), inner + limb.ty().bits());
        self.small(match op {
            Op::Clz => limbs.fold(self.top().like(0), zeros) - unused,
            Op::Ctz => limbs.rev().fold(self.top().like(0), zeros).umin(self.bits()),
            _ => limbs.fold(self.top().like(0), |sum, limb| sum + limb.unary(op)),
        })
    }

    /// `ByteSwap` or `BitReverse`.
    pub fn reversed(&self, op: Op) -> Self {
        let width = self.top().ty().bits();
        let whole = Integer { limbs: self.limbs.iter().rev().map(|limb| limb.unary(op)).collect(), top_bits: width };
        self.with(whole.binary(Op::LShr, &whole.small(self.top().like(width - self.top_bits))).limbs)
    }

    pub fn to_float(&self, signed: bool, ty: Type) -> Num<'a> {
        if self.limbs.len() == 1 {
            return if signed { self.signed_limbs()[0].cast(Op::SToF, ty) } else { self.top().cast(Op::UToF, ty) };
        }
        let negative = self.is_negative() & i32::from(signed);
        let magnitude = self.negated_if(negative);
        // The top 64 bits round as the whole does, once their last bit records whether any lower one is set.
        let dropped = (self.top().like(self.bits() - 64) - magnitude.count(Op::Clz).limbs[0]).max(0);
        let kept = magnitude.shifted(Op::LShr, dropped);
        let sticky = kept.shifted(Op::Shl, dropped).compare(IntCond::Ne, &magnitude).to(Type::I64);
        let rounded = (kept.limbs[0] | sticky).cast(Op::UToF, ty);
        let value = Num::apply(Op::Math(MathFn::Ldexp), Flags::NONE, &[rounded, dropped.to(Type::I32)]);
        value.unless(negative, -value)
    }

    pub fn from_float(x: Num<'a>, signed: bool, to: &[Part]) -> Self {
        let shape = Integer { limbs: vec![x.site.constant(to[0].ty, 0); to.len()], top_bits: to[to.len() - 1].bits };
        if let [part] = to {
            return shape.with([x.cast(if signed { Op::FToS } else { Op::FToU }, part.ty)]);
        }
        let [fraction, exponent] = exact::frexp(x.abs().to(Type::F64));
        let digits = (fraction * 2f64.powi(53)).to(Type::I64);
        let exponent = exponent.to(Type::I64) - 53;
        shape.small(digits >> (-exponent).clamp(0, 63)).shifted(Op::Shl, exponent.max(0)).negated_if(x.lt(0.0))
    }
}
