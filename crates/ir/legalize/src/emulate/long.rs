//! 64-bit integers as two halves.

use lanewise_kir::{Op, Type};
use lanewise_library::Num;

use crate::Sign;

pub const TWO_TO_32: f64 = 4_294_967_296.0;

/// The low and the high 32 bits.
pub fn halves(x: Num<'_>) -> [Num<'_>; 2] {
    [x, x.binary(Op::LShr, 32)].map(|half| half.cast(Op::Trunc, Type::I32))
}

/// Negates where `sign` is all ones.
pub fn with_sign<'a>(x: Num<'a>, sign: Num<'a>) -> Num<'a> {
    (x ^ sign) - sign
}

/// A float from 0 up to 2^64, as an `i64`.
pub fn from_positive_float(x: Num<'_>) -> Num<'_> {
    let high = (x * (1.0 / TWO_TO_32)).unary(Op::FTrunc);
    let low = high.fma(-TWO_TO_32, x);
    let [low, high] = [low, high].map(|half| half.cast(Op::FToUSat, Type::I32));
    high.cast(Op::Zext, Type::I64).binary(Op::Shl, 32) | low.cast(Op::Zext, Type::I64)
}

pub fn from_float(x: Num<'_>, sign: Sign) -> Num<'_> {
    match sign {
        Sign::Unsigned => from_positive_float(x.unary(Op::FTrunc)),
        Sign::Signed => {
            let size = from_float(x.abs(), Sign::Unsigned);
            with_sign(size, x.bits().cast(Op::Sext, Type::I64).sar(63))
        }
    }
}
