//! The operations on floats that ARMv7 lacks, or that NEON would get wrong for denormals.

use lanewise_kir::{Builder, Flags, FloatCond, InstData, IntCond, Op, Scalar, Value, Values, float_value};
use smallvec::smallvec;

pub fn rewrite(b: &mut Builder, data: &InstData) -> Option<Values> {
    let value = match (data.op, &data.args[..]) {
        (Op::FMin | Op::FMax, &[x, y]) => extreme(b, data, x, y),
        (Op::FMulAdd, &[x, y, z]) if !data.flags.has(Flags::RELAXED) => {
            let product = b.op_with(Op::FMul, data.flags, &[x, y]);
            b.op_with(Op::FAdd, data.flags, &[product, z])
        }
        // No condition code says either of these.
        (Op::Fcmp(FloatCond::One), &[x, y]) => both(b, data, Op::And, [FloatCond::Ord, FloatCond::Une], [x, y]),
        (Op::Fcmp(FloatCond::Ueq), &[x, y]) => both(b, data, Op::Or, [FloatCond::Uno, FloatCond::Oeq], [x, y]),
        (Op::Fcmp(FloatCond::Ord | FloatCond::Uno), _) => return None,
        (Op::Fcmp(condition), &[x, y]) if flushing_would_show(b, data) => compare_bits(b, condition, x, y),
        _ => return None,
    };
    Some(smallvec![value])
}

fn compare(b: &mut Builder, data: &InstData, condition: FloatCond, args: [Value; 2]) -> Value {
    b.op_with(Op::Fcmp(condition), data.flags & Flags::RELAXED, &args)
}

fn both(b: &mut Builder, data: &InstData, join: Op, conditions: [FloatCond; 2], args: [Value; 2]) -> Value {
    let parts = conditions.map(|condition| compare(b, data, condition, args));
    b.op(join, &parts)
}

fn extreme(b: &mut Builder, data: &InstData, x: Value, y: Value) -> Value {
    let beats = if data.op == Op::FMin { FloatCond::Olt } else { FloatCond::Ogt };
    let mut is_first = compare(b, data, beats, [x, y]);
    let is_number = b.func.as_const(y).is_some_and(|bits| !float_value(b.ty(y), bits).is_nan());
    if !is_number && !data.flags.has(Flags::NO_NAN) {
        let is_nan = b.fcmp(FloatCond::Uno, y, y);
        is_first = b.or(is_first, is_nan);
    }
    b.select(is_first, x, y)
}

/// Taking a denormal for zero changes a comparison only if the other side is as small.
fn flushing_would_show(b: &Builder, data: &InstData) -> bool {
    let ty = b.ty(data.args[0]);
    let is_large =
        |&arg: &Value| b.func.as_const(arg).is_some_and(|bits| float_value(ty, bits).abs() >= f32::MIN_POSITIVE.into());
    ty.is_wide() && ty.scalar == Scalar::F32 && !data.flags.has(Flags::RELAXED) && !data.args.iter().any(is_large)
}

/// Numbers are in the order of the integers that have their signs and their other bits as sizes.
fn compare_bits(b: &mut Builder, condition: FloatCond, x: Value, y: Value) -> Value {
    let relation = match condition {
        FloatCond::Oeq | FloatCond::Ueq => IntCond::Eq,
        FloatCond::One | FloatCond::Une => IntCond::Ne,
        FloatCond::Ogt | FloatCond::Ugt => IntCond::Sgt,
        FloatCond::Oge | FloatCond::Uge => IntCond::Sge,
        FloatCond::Olt | FloatCond::Ult => IntCond::Slt,
        _ => IntCond::Sle,
    };
    let [first, second] = [x, y].map(|value| {
        let bits = b.bitcast(value, b.ty(value).as_int());
        let sign = b.ashr_const(bits, 31);
        let size = b.and_const(bits, i32::MAX as u64);
        let flipped = b.xor(size, sign);
        b.sub(flipped, sign)
    });
    let holds = b.icmp(relation, first, second);
    let (join, order) = if condition < FloatCond::Ord { (Op::And, FloatCond::Ord) } else { (Op::Or, FloatCond::Uno) };
    let order = b.fcmp(order, x, y);
    b.op(join, &[holds, order])
}
