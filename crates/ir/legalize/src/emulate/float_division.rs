//! Float division where the instruction multiplies by a reciprocal, which must be a normal number.

use lanewise_kir::{Builder, Flags, FloatCond, Op, Value};

/// A quarter of any finite divisor is in range. A dividend that vanishes on the way would have given zero.
pub fn with_limited_divisor(b: &mut Builder, x: Value, y: Value, flags: Flags) -> Value {
    let ty = b.ty(x);
    let smallest_normal = if ty.bits() == 64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    let [largest_divisor, quarter, one] = [1.0 / smallest_normal, 0.25, 1.0].map(|number| b.float(ty, number));
    let size = b.op(Op::FAbs, &[y]);
    let is_too_large = b.fcmp(FloatCond::Ogt, size, largest_divisor);
    let scale = b.select(is_too_large, quarter, one);
    let scaled = [x, y].map(|operand| b.op(Op::FMul, &[operand, scale]));
    b.op_with(Op::FDiv, flags.without(Flags::CONTRACT), &scaled)
}

#[cfg(test)]
mod tests {
    use lanewise_kir::{Function, InstData, Type, Values};
    use lanewise_opt::{replace_params, rewrite, simplify};
    use smallvec::smallvec;

    use super::*;
    use crate::{FloatDivision, Table, legalize};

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
            legalize(&mut func, &Table { float_division: FloatDivision::LimitedDivisor, ..Table::COMPLETE });
            rewrite(&mut func, like_a_gpu);
            replace_params(&mut func, |b, index, _| Some(b.float(Type::F32, [x, y][index].into())));
            simplify(&mut func);
            let result = func.as_const(func.blocks[Function::ENTRY].terminator.operands()[0]).unwrap();
            assert!((result as u32).abs_diff((x / y).to_bits()) <= 2, "{x} / {y} is {}", f32::from_bits(result as u32));
        }
    }
}
