//! The signed numbers that an integer's lanes may hold, found by looking a few instructions back.

use crate::{Function, KnownBits, Op, Type, Value, ValueDef};

const DEPTH: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub least: i128,
    pub greatest: i128,
}

impl Interval {
    pub fn of(func: &Function, value: Value) -> Interval {
        Interval::given(func, value, &|_| None)
    }

    /// `known` may have the interval of what an operation without operands gives.
    pub fn given(func: &Function, value: Value, known: &dyn Fn(Op) -> Option<Interval>) -> Interval {
        let ty = func.ty(value);
        let bits = KnownBits::of(func, value);
        let by_bits = if bits.is_non_negative(ty) { Interval::up_to(bits.max(ty)) } else { Interval::whole(ty) };
        let found = interval(func, value, known, DEPTH);
        Interval { least: found.least.max(by_bits.least), greatest: found.greatest.min(by_bits.greatest) }
    }

    pub fn fits_signed(self, bits: u32) -> bool {
        self.least >= -1 << (bits - 1) && self.greatest < 1 << (bits - 1)
    }

    pub fn fits_unsigned(self, bits: u32) -> bool {
        self.least >= 0 && self.greatest < 1 << bits
    }

    fn whole(ty: Type) -> Interval {
        let limit = i128::from(ty.sign_bit());
        Interval { least: -limit, greatest: limit - 1 }
    }

    pub fn up_to(greatest: u64) -> Interval {
        Interval { least: 0, greatest: greatest.into() }
    }

    fn around(numbers: impl Iterator<Item = i128> + Clone) -> Interval {
        Interval { least: numbers.clone().min().unwrap_or(0), greatest: numbers.max().unwrap_or(0) }
    }

    /// For a function that has its extremes at the ends.
    fn with(self, other: Interval, op: impl Fn(i128, i128) -> i128) -> Interval {
        let ends = [self.least, self.greatest].map(|a| [op(a, other.least), op(a, other.greatest)]);
        Interval::around(ends.into_iter().flatten())
    }

    fn or(self, other: Interval) -> Interval {
        Interval { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// The same bits of a `ty`, read as unsigned.
    fn unsigned(self, ty: Type) -> Interval {
        match self.greatest {
            _ if self.least >= 0 => self,
            ..0 => self.with(Interval::whole(ty), |number, _| number + (1 << ty.bits())),
            _ => Interval::up_to(ty.mask()),
        }
    }
}

fn interval(func: &Function, value: Value, known: &dyn Fn(Op) -> Option<Interval>, depth: u32) -> Interval {
    let ty = func.ty(value);
    let whole = Interval::whole(ty);
    let data = match func.def(value) {
        ValueDef::Const(bits) => return Interval::around([ty.signed(bits).into()].into_iter()),
        ValueDef::Result(inst) if depth > 0 && ty.is_int() => &func.insts[inst],
        _ => return whole,
    };
    let arg = |index: usize| interval(func, data.args[index], known, depth - 1);
    let unsigned = |index: usize| arg(index).unsigned(func.ty(data.args[index]));
    let has_count = || func.as_const(data.args[1]).is_some_and(|count| count < ty.bits().into());
    let clamped = |found: Interval, limits: Interval| found.with(limits, |x, _| x.clamp(limits.least, limits.greatest));
    let found = match data.op {
        Op::Lanes(table) => Interval::around(func.tables[table].iter().map(|&bits| ty.signed(bits).into())),
        Op::Sext | Op::SextLow | Op::SextHigh | Op::Trunc | Op::Splat => arg(0),
        Op::Zext | Op::ZextLow | Op::ZextHigh => unsigned(0),
        Op::Add => arg(0).with(arg(1), |a, b| a + b),
        Op::Sub => arg(0).with(arg(1), |a, b| a - b),
        Op::Mul => arg(0).with(arg(1), |a, b| a * b),
        Op::SMin => arg(0).with(arg(1), i128::min),
        Op::SMax => arg(0).with(arg(1), i128::max),
        Op::UMin => unsigned(0).with(unsigned(1), i128::min),
        Op::And => Interval { least: 0, greatest: unsigned(0).greatest.min(unsigned(1).greatest) },
        Op::Shl if has_count() => arg(0).with(arg(1), |a, count| a << count),
        Op::AShr if has_count() => arg(0).with(arg(1), |a, count| a >> count),
        Op::LShr if has_count() => unsigned(0).with(arg(1), |a, count| a >> count),
        Op::Select | Op::Blend => arg(1).or(arg(2)),
        Op::Narrow | Op::Shuffle(_) => arg(0).or(arg(1)),
        Op::NarrowSigned => clamped(arg(0).or(arg(1)), whole),
        Op::NarrowSignedToUnsigned => clamped(arg(0).or(arg(1)), Interval::up_to(ty.mask())),
        Op::NarrowUnsigned => clamped(unsigned(0).or(unsigned(1)), Interval::up_to(ty.mask())),
        Op::MaskEq | Op::MaskSgt | Op::MaskUgt => Interval { least: -1, greatest: 0 },
        op => known(op).unwrap_or(whole),
    };
    if found.fits_signed(ty.bits()) { found } else { whole }
}
