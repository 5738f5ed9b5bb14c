//! What Vulkan does not promise of floats, built from what it does.

use lanewise_kir::{Builder, Flags, FloatCond, InstData, IntCond, Op, Scalar, Type, Value, Values};
use smallvec::smallvec;

pub fn exact_float(b: &mut Builder, data: &InstData) -> Option<Values> {
    let (&x, result) = data.args.first().zip(data.results().next())?;
    let is_strict = ![Flags::RELAXED, Flags::NATIVE, Flags::CONTRACT].into_iter().any(|flag| data.flags.has(flag));
    Some(smallvec![match (data.op, b.ty(x).scalar, b.ty(result).scalar) {
        (Op::Fma, Scalar::F32 | Scalar::F64, _) if is_strict => fused_multiply_add(b, x, data.args[1], data.args[2]),
        (Op::FDiv, Scalar::F32 | Scalar::F64, _) => divide(b, x, data.args[1], data.flags),
        (Op::FConvert, Scalar::F16, Scalar::F32) => from_half(b, x),
        (Op::FConvert, Scalar::F32, Scalar::F16) => to_half(b, x),
        (Op::Floor | Op::Ceil | Op::FTrunc | Op::Rint, Scalar::F64, _) => round_double(b, data.op, x),
        _ => return None,
    }])
}

/// Vulkan promises a quotient only where the divisor's reciprocal is a normal number, as GPUs multiply by that.
/// A quarter of any finite divisor is in that range. A dividend that vanishes on the way would have given zero.
fn divide(b: &mut Builder, x: Value, y: Value, flags: Flags) -> Value {
    let ty = b.ty(x);
    let smallest_normal = if ty == Type::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    let [largest_divisor, quarter, one] = [1.0 / smallest_normal, 0.25, 1.0].map(|number| b.float(ty, number));
    let size = b.op(Op::FAbs, &[y]);
    let is_too_large = b.fcmp(FloatCond::Ogt, size, largest_divisor);
    let scale = b.select(is_too_large, quarter, one);
    let scaled = [x, y].map(|operand| b.op(Op::FMul, &[operand, scale]));
    b.op_with(Op::FDiv, flags.without(Flags::CONTRACT), &scaled)
}

/// Vulkan lets a driver compute doubles no more exactly than floats, and Mesa 22 rounds them so.
fn round_double(b: &mut Builder, op: Op, x: Value) -> Value {
    let (bits, one) = (b.bitcast(x, Type::I64), 1f64.to_bits());
    let size = b.and_const(bits, u64::MAX >> 1);
    let (is_small, exponent) = (b.icmp_const(IntCond::Ult, size, one), b.lshr_const(size, 52));
    let exponent = b.add_const(exponent, 1023u64.wrapping_neg());
    let (exponent, digits, all) = (b.op_const(Op::UMin, exponent, 52), b.i64((1 << 52) - 1), b.i64(i64::MAX));
    let fraction = b.lshr(digits, exponent);
    let fraction = b.select(is_small, all, fraction);
    let kept = b.not(fraction);
    let whole = b.and(bits, kept);
    let whole = b.bitcast(whole, Type::F64);
    let (rest, zero) = (b.op(Op::FSub, &[x, whole]), b.float(Type::F64, 0.0));
    let goes_outwards = match op {
        Op::Floor => b.fcmp(FloatCond::Olt, rest, zero),
        Op::Ceil => b.fcmp(FloatCond::Ogt, rest, zero),
        Op::Rint => {
            let unit = b.add_const(fraction, 1);
            let parity = b.and(size, unit);
            let is_even = b.icmp_const(IntCond::Eq, parity, 0);
            let [half, below_half] = [0.5, 0.5f64.next_down()].map(|limit| b.float(Type::F64, limit));
            let (limit, distance) = (b.select(is_even, half, below_half), b.op(Op::FAbs, &[rest]));
            b.fcmp(FloatCond::Ogt, distance, limit)
        }
        _ => return whole,
    };
    let one = b.float(Type::F64, 1.0);
    let step = b.op(Op::CopySign, &[one, x]);
    let next = b.op(Op::FAdd, &[whole, step]);
    b.select(goes_outwards, next, whole)
}

/// The rounded sum, and what the rounding lost.
fn two_sum(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let sum = b.op(Op::FAdd, &[x, y]);
    let y_part = b.op(Op::FSub, &[sum, x]);
    let x_part = b.op(Op::FSub, &[sum, y_part]);
    let errors = [b.op(Op::FSub, &[x, x_part]), b.op(Op::FSub, &[y, y_part])];
    (sum, b.op(Op::FAdd, &errors))
}

/// Two floats of half the digits each.
fn split(b: &mut Builder, x: Value) -> [Value; 2] {
    let ty = b.ty(x);
    let (dropped, bits) = (if ty.bits() == 64 { 27 } else { 12 }, b.bitcast(x, ty.as_int()));
    let rounded = b.add_const(bits, 1 << (dropped - 1));
    let high = b.and_const(rounded, u64::MAX << dropped);
    let high = b.bitcast(high, ty);
    [high, b.op(Op::FSub, &[x, high])]
}

/// Boldo and Melquiond (2008): exact unless the product or its error overflows or underflows.
fn fused_multiply_add(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    let (ty, product, [xs, ys]) = (b.ty(x), b.op(Op::FMul, &[x, y]), [x, y].map(|value| split(b, value)));
    let lost = xs.iter().flat_map(|&x| ys.map(|y| [x, y])).fold(b.op(Op::FNeg, &[product]), |sum, factors| {
        let term = b.op(Op::FMul, &factors);
        b.op(Op::FAdd, &[sum, term])
    });
    let (sum, rest) = two_sum(b, product, z);
    let (tail, error) = two_sum(b, rest, lost);
    // The tail is rounded to odd, so that the last addition rounds as one exact operation would.
    let (zero, [tail_bits, error_bits]) = (b.float(ty, 0.0), [tail, error].map(|value| b.bitcast(value, ty.as_int())));
    let signs = b.xor(tail_bits, error_bits);
    let grew = b.lshr_const(signs, u64::from(ty.bits()) - 1);
    let towards_zero = b.sub(tail_bits, grew);
    let (odd, is_inexact) = (b.or_const(towards_zero, 1), b.fcmp(FloatCond::One, error, zero));
    let tail_bits = b.select(is_inexact, odd, tail_bits);
    let tail = b.bitcast(tail_bits, ty);
    // A tail of zero must not change a zero's sign, and one that is not a number comes from an infinity.
    let (size, infinity) = (b.op(Op::FAbs, &[tail]), b.float(ty, f64::INFINITY));
    let (is_some, is_finite) = (b.fcmp(FloatCond::Ogt, size, zero), b.fcmp(FloatCond::Olt, size, infinity));
    let (counts, corrected) = (b.and(is_some, is_finite), b.op(Op::FAdd, &[sum, tail]));
    b.select(counts, corrected, sum)
}

/// The difference of the two exponents' biases, in a float's place.
const REBIAS: u64 = (127 - 15) << 23;
const SMALLEST_HALF: f64 = 1.0 / (1 << 24) as f64;

fn from_half(b: &mut Builder, half: Value) -> Value {
    let bits = b.bitcast(half, Type::I16);
    let bits = b.cast(Op::Zext, bits, Type::I32);
    let (size, sign) = (b.and_const(bits, 0x7fff), b.and_const(bits, 0x8000));
    let (moved, steps, step) =
        (b.shl_const(size, 13), b.cast(Op::SToF, size, Type::F32), b.float(Type::F32, SMALLEST_HALF));
    let small = b.op(Op::FMul, &[steps, step]);
    let (small, normal, special) =
        (b.bitcast(small, Type::I32), b.add_const(moved, REBIAS), b.or_const(moved, 0x7f80_0000));
    let (is_small, is_finite) = (b.icmp_const(IntCond::Ult, size, 0x400), b.icmp_const(IntCond::Ult, size, 0x7c00));
    let finite = b.select(is_small, small, normal);
    let (size, sign) = (b.select(is_finite, finite, special), b.shl_const(sign, 16));
    let bits = b.or(size, sign);
    b.bitcast(bits, Type::F32)
}

fn to_half(b: &mut Builder, x: Value) -> Value {
    let (bits, magnitude, scale) =
        (b.bitcast(x, Type::I32), b.op(Op::FAbs, &[x]), b.float(Type::F32, 1.0 / SMALLEST_HALF));
    let (size, high, steps) =
        (b.and_const(bits, 0x7fff_ffff), b.lshr_const(bits, 16), b.op(Op::FMul, &[magnitude, scale]));
    let (steps, kept) = (b.op(Op::Rint, &[steps]), b.lshr_const(size, 13));
    let (small, is_odd) = (b.cast(Op::FToS, steps, Type::I32), b.and_const(kept, 1));
    let biased = b.add_const(size, 0xfff_u64.wrapping_sub(REBIAS));
    let rounded = b.add(biased, is_odd);
    let normal = b.lshr_const(rounded, 13);
    let (normal, nan) = (b.op_const(Op::UMin, normal, 0x7c00), b.i32(0x7e00));
    let (is_small, is_nan) =
        (b.icmp_const(IntCond::Ult, size, REBIAS + (1 << 23)), b.icmp_const(IntCond::Ugt, size, 0x7f80_0000));
    let number = b.select(is_small, small, normal);
    let (size, sign) = (b.select(is_nan, nan, number), b.and_const(high, 0x8000));
    let bits = b.or(size, sign);
    let bits = b.cast(Op::Trunc, bits, Type::I16);
    b.bitcast(bits, Type::F16)
}

#[cfg(test)]
mod tests {
    use lanewise_kir::Function;
    use lanewise_opt::{replace_params, rewrite, simplify};

    use super::*;

    /// As a GPU that flushes denormals, and divides by multiplying with the reciprocal.
    fn like_a_gpu(b: &mut Builder, data: &InstData) -> Option<Values> {
        let flushed = |b: &mut Builder, value: Value| {
            let [smallest, zero] = [f32::MIN_POSITIVE.into(), 0.0].map(|number| b.float(Type::F32, number));
            let size = b.op(Op::FAbs, &[value]);
            let is_denormal = b.fcmp(FloatCond::Olt, size, smallest);
            b.select(is_denormal, zero, value)
        };
        let factor = match data.op {
            Op::FMul => data.args[1],
            Op::FDiv => {
                let one = b.float(Type::F32, 1.0);
                b.op(Op::FDiv, &[one, data.args[1]])
            }
            _ => return None,
        };
        let factors = [data.args[0], factor].map(|value| flushed(b, value));
        Some(smallvec![b.op(Op::FMul, &factors)])
    }

    #[test]
    fn a_vast_divisor_needs_no_denormal() {
        let power = |exponent| 2f32.powi(exponent);
        let pairs =
            [(3e38, 3e38), (-1e38, 2e38), (8.0, -f32::MAX), (power(100), power(127)), (3.0, 7.0), (1.0, f32::INFINITY)];
        for ((x, y), unknown_operands) in pairs.into_iter().flat_map(|pair| [(pair, 1), (pair, 2)]) {
            let mut func = Function::new("divide", &[Type::F32; 2][..unknown_operands], &[Type::F32]);
            let params = func.params().to_vec();
            let mut b = Builder::new(&mut func, Function::ENTRY);
            let divisor = params.get(1).copied().unwrap_or_else(|| b.float(Type::F32, y.into()));
            let quotient = b.op(Op::FDiv, &[params[0], divisor]);
            b.ret(&[quotient]);
            rewrite(&mut func, exact_float);
            rewrite(&mut func, like_a_gpu);
            replace_params(&mut func, |b, index, _| Some(b.float(Type::F32, [x, y][index].into())));
            simplify(&mut func);
            let result = func.as_const(func.blocks[Function::ENTRY].terminator.operands()[0]).unwrap();
            assert!((result as u32).abs_diff((x / y).to_bits()) <= 2, "{x} / {y} is {}", f32::from_bits(result as u32));
        }
    }
}
