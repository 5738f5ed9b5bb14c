//! Which bits of an integer are known, found by looking a few instructions back.

use crate::{Function, Op, Query, Type, Value, ValueDef, float_value};

const DEPTH: u32 = 5;
/// No device has a work-group this wide.
const LOCAL_SIZE_BITS: u32 = 16;

/// Both masks stay within the type's width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}

impl KnownBits {
    pub fn of(func: &Function, value: Value) -> KnownBits {
        known(func, value, DEPTH)
    }

    /// The largest value as an unsigned number.
    pub fn max(self, ty: Type) -> u64 {
        !self.zeros & ty.mask()
    }

    pub fn is_non_negative(self, ty: Type) -> bool {
        self.zeros & ty.sign_bit() != 0
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn bounded(max: Option<u64>, trailing_zeros: u32, ty: Type) -> KnownBits {
        let possible = max.map_or(u64::MAX, |max| u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0));
        KnownBits { zeros: !(possible & u64::MAX.checked_shl(trailing_zeros).unwrap_or(0)) & ty.mask(), ones: 0 }
    }

    fn map(self, ty: Type, move_bits: impl Fn(u64) -> u64) -> KnownBits {
        KnownBits { zeros: !move_bits(self.max(ty)), ones: move_bits(self.ones) }
    }
}

fn known(func: &Function, value: Value, depth: u32) -> KnownBits {
    let ty = func.ty(value);
    let data = match func.def(value) {
        ValueDef::Const(bits) => return KnownBits { zeros: !bits & ty.mask(), ones: bits },
        ValueDef::Result(inst) if depth > 0 && ty.is_int() => &func.insts[inst],
        _ => return KnownBits::default(),
    };
    let arg = |index: usize| known(func, data.args[index], depth - 1);
    let count = || func.as_const(data.args[1]).filter(|&count| count < ty.bits().into());
    let at_most = |max| KnownBits::bounded(Some(max), 0, ty);
    let either = |a: KnownBits, b: KnownBits| KnownBits { zeros: a.zeros & b.zeros, ones: a.ones & b.ones };
    let bits = match data.op {
        Op::And | Op::Or | Op::Xor | Op::Add | Op::Mul | Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
            let a = arg(0);
            let b = arg(1);
            let x = a.max(ty);
            let y = b.max(ty);
            let low = [a.trailing_zeros(), b.trailing_zeros()];
            match data.op {
                Op::And => KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
                Op::Or => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
                Op::Xor => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones & b.zeros | a.zeros & b.ones },
                Op::Add => KnownBits::bounded(x.checked_add(y), low[0].min(low[1]), ty),
                Op::Mul => KnownBits::bounded(x.checked_mul(y), low[0] + low[1], ty),
                Op::UMin => at_most(x.min(y)),
                Op::SMin if x.max(y) < ty.sign_bit() => at_most(x.min(y)),
                Op::SMax if x.min(y) < ty.sign_bit() => at_most(x.max(y).min(ty.sign_bit() - 1)),
                _ => either(a, b),
            }
        }
        Op::Select => either(arg(1), arg(2)),
        Op::Shl => count().map(|count| arg(0).map(ty, |bits| bits << count)).unwrap_or_default(),
        Op::LShr => count().map_or_else(|| at_most(arg(0).max(ty)), |count| arg(0).map(ty, |bits| bits >> count)),
        Op::AShr => count().map(|count| arg(0).map(ty, |bits| (ty.signed(bits) >> count) as u64)).unwrap_or_default(),
        Op::URem => func.as_const(data.args[1]).map(|divisor| at_most(divisor.wrapping_sub(1))).unwrap_or_default(),
        Op::Zext | Op::Trunc | Op::Splat => arg(0).map(func.ty(data.args[0]), |bits| bits),
        Op::Sext => {
            let from = func.ty(data.args[0]);
            arg(0).map(from, |bits| from.signed(bits) as u64)
        }
        Op::FToS | Op::FToU => clamped_float(func, data.args[0]).map(at_most).unwrap_or_default(),
        Op::Clz | Op::Ctz | Op::Popcount => at_most(ty.bits().into()),
        Op::Query(Query::LocalId | Query::LocalSize, _) => at_most((1 << LOCAL_SIZE_BITS) - 1),
        Op::Reinterpret => KnownBits { zeros: cleared_bytes(func, data.args[0], ty).unwrap_or(0), ones: 0 },
        Op::Lanes(table) => at_most(func.tables[table].iter().fold(0, |all, lane| all | lane)),
        _ => KnownBits::default(),
    };
    KnownBits { zeros: bits.zeros & ty.mask(), ones: bits.ones & ty.mask() }
}

/// The bits of each lane of `ty` that a shuffle of bytes takes from a vector of zeros.
fn cleared_bytes(func: &Function, bytes: Value, ty: Type) -> Option<u64> {
    let data = func.producer(bytes).filter(|_| func.ty(bytes).bits() == 8)?;
    let Op::Shuffle(table) = data.op else { return None };
    let table = Some(&func.tables[table]).filter(|_| func.as_const(data.args[1]) == Some(0))?;
    let size = ty.bytes() as usize;
    let is_cleared = |&byte: &usize| table[byte..].iter().step_by(size).all(|&from| from >= table.len() as u64);
    Some((0..size).filter(is_cleared).fold(0, |bits, byte| bits | 0xff << (8 * byte)))
}

/// The upper bound of `fmin(fmax(x, low), high)` with constant bounds from 0 up.
fn clamped_float(func: &Function, value: Value) -> Option<u64> {
    let (inner, high) = func.made_with_const(value, Op::FMin)?;
    let (_, low) = func.made_with_const(inner, Op::FMax)?;
    let [low, high] = [low, high].map(|bits| float_value(func.ty(value), bits));
    (low >= 0.0 && (0.0..1e9).contains(&high)).then_some(high as u64)
}
