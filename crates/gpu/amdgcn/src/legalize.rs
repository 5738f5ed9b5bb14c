//! Rewrites the operations that have no instruction: division, roots, wide conversions, rounding on generation 6, and
//! the rarer atomics. `opt` and `math` do the rest.

use lanewise_kir::{AtomicOp, Builder, Flags, FloatCond, Function, InstData, IntCond, KnownBits, MathFn, Op};
use lanewise_kir::{Ordering, Signature, Space, Type, Value, Values};
use lanewise_library::{Num, Operand, build};
use lanewise_opt as opt;

use crate::Target;
use crate::intrinsics::instruction;

const TWO_TO_32: f64 = 4_294_967_296.0;

/// Says whether the function may have changed.
pub fn legalize(func: &mut Function, target: &Target) -> bool {
    let size = func.insts.len();
    let own = |b: &mut Builder, data: &InstData| rule(b, data, target).or_else(|| lanewise_library::expand(b, data));
    // Library functions first, while divisions by constants still fold.
    let library = |b: &mut Builder, data: &InstData| matches!(data.op, Op::Math(_)).then(|| own(b, data)).flatten();
    let has_math = |func: &Function| func.insts.values().any(|data| matches!(data.op, Op::Math(_)));
    if has_math(func) {
        while opt::run_pass("math", func, |func| opt::rewrite(func, library)) {}
    }
    loop {
        opt::expand(func, |op, from, to| lacks(op, from, to, target));
        if !opt::run_pass("legalize", func, |func| opt::rewrite(func, own)) {
            return func.insts.len() != size;
        }
    }
}

/// What `opt` has a rule for.
fn lacks(op: Op, from: Type, to: Type, target: &Target) -> bool {
    let generation = target.isa.generation;
    match op {
        Op::FMulAdd => !target.has_fast_fma(to),
        Op::FNeg | Op::FAbs | Op::CopySign | Op::Intrinsic(..) | Op::Math(_) => false,
        Op::FConvert => from.bits() + to.bits() == 80,
        Op::SToF | Op::UToF => from.bits() < 32 || to == Type::F16,
        Op::FToS | Op::FToU => to.bits() < 32 || from == Type::F16,
        Op::FToSSat | Op::FToUSat => to.bits() != 32 || from == Type::F16,
        _ if from == Type::F16 => generation < 8 || matches!(op, Op::FDiv | Op::Sqrt),
        _ if !matches!(op.signature(), Signature::Int(_)) => false,
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => false,
        Op::Shl | Op::LShr | Op::AShr => from.is_bool(),
        _ if from.bits() < 32 => true,
        Op::SAddSat | Op::SSubSat | Op::UAddSat | Op::USubSat => from.bits() == 64 || generation < 9,
        Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::Abs | Op::Rotl | Op::SMulHi | Op::UMulHi => from.bits() == 64,
        _ => false,
    }
}

fn rule(b: &mut Builder, data: &InstData, target: &Target) -> Option<Values> {
    let generation = target.isa.generation;
    if let Op::Atomic(op, ..) = data.op {
        return atomic(b, op, data, generation);
    }
    let (from, ty) = (b.ty(*data.args.first()?), b.ty(data.results().next()?));
    let is_native = data.flags.has(Flags::NATIVE) && ty == Type::F32;
    let applies = match data.op {
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::Sqrt => true,
        Op::SToF | Op::UToF => from == Type::I64,
        Op::FToS | Op::FToU => ty == Type::I64,
        Op::Floor | Op::Ceil | Op::FTrunc | Op::Rint => ty == Type::F64 && generation == 6,
        Op::Math(MathFn::Ldexp) => ty != Type::F16,
        Op::Math(
            MathFn::Exp2 | MathFn::Log2 | MathFn::Exp | MathFn::Log | MathFn::Sin | MathFn::Cos | MathFn::Rsqrt,
        ) => is_native,
        _ => false,
    };
    let value = applies.then(|| {
        build(b, |site| {
            let (x, y) = (site.num(data.args[0]), site.num(data.args[data.args.len() - 1]));
            let result = match data.op {
                Op::UDiv | Op::URem => divide_unsigned(x, y)[usize::from(data.op == Op::URem)],
                Op::SDiv | Op::SRem => divide_signed(x, y, data.op == Op::SRem),
                Op::FDiv => divide_floats(x, y, data.flags, generation),
                Op::Sqrt if ty == Type::F64 => double_root(x),
                Op::Sqrt => single_root(x, data.flags),
                Op::SToF | Op::UToF => from_long(x, ty, data.op == Op::SToF),
                Op::FToS | Op::FToU => to_long(x, data.op == Op::FToS),
                Op::Math(function) => in_hardware(function, x, y),
                op => round_double(op, x),
            };
            result.value
        })
    });
    value.map(|value| Values::from_slice(&[value]))
}

/// One instruction whose result has the type of its first argument.
fn machine<'a>(name: &str, args: &[Num<'a>]) -> Num<'a> {
    machine_to(name, args, args[0].ty())
}

fn machine_to<'a>(name: &str, args: &[Num<'a>], ty: Type) -> Num<'a> {
    args[0].site.make(|b| instruction(b, name, &args.iter().map(|arg| arg.value).collect::<Vec<_>>(), &[ty])[0])
}

fn compare<'a>(x: Num<'a>, condition: IntCond, y: impl Operand<'a>) -> Num<'a> {
    x.binary(Op::Icmp(condition), y)
}

fn compare_floats<'a>(x: Num<'a>, condition: FloatCond, y: impl Operand<'a>) -> Num<'a> {
    x.binary(Op::Fcmp(condition), y)
}

fn ldexp<'a>(x: Num<'a>, exponent: Num<'a>) -> Num<'a> {
    machine("v_ldexp_*", &[x, exponent])
}

/// `exponent` where `condition` holds, else zero.
fn exponent_if(condition: Num, exponent: i32) -> Num {
    condition.select(condition.site.i32(exponent), 0)
}

fn in_hardware<'a>(function: MathFn, x: Num<'a>, y: Num<'a>) -> Num<'a> {
    use std::f64::consts::{LN_2, LOG2_E, TAU};
    let turns = || machine("v_fract_*", &[x * (1.0 / TAU)]);
    match function {
        MathFn::Ldexp => ldexp(x, y),
        MathFn::Exp2 => machine("v_exp_*", &[x]),
        MathFn::Exp => machine("v_exp_*", &[x * LOG2_E]),
        MathFn::Log2 => machine("v_log_*", &[x]),
        MathFn::Log => machine("v_log_*", &[x]) * LN_2,
        MathFn::Sin => machine("v_sin_*", &[turns()]),
        MathFn::Cos => machine("v_cos_*", &[turns()]),
        _ => x.unary(Op::RsqrtEstimate),
    }
}

fn halves(x: Num<'_>) -> [Num<'_>; 2] {
    [x, x.binary(Op::LShr, 32)].map(|half| half.resize(Type::I32, false))
}

fn joined<'a>(low: Num<'a>, high: Num<'a>) -> Num<'a> {
    high.resize(Type::I64, false).binary(Op::Shl, 32) | low.resize(Type::I64, false)
}

/// The quotient and the remainder. A float reciprocal that errs low is refined by Newton's method in integers, which
/// leaves a quotient at most two too small. Rodeheffer, "Software integer division" (2008).
fn divide_unsigned<'a>(x: Num<'a>, y: Num<'a>) -> [Num<'a>; 2] {
    let ty = x.ty();
    let is_short = |value: Num| value.site.with(|b| KnownBits::of(b.func, value.value).max(ty)) <= u32::MAX.into();
    if ty == Type::I64 && is_short(x) && is_short(y) {
        return divide_unsigned(halves(x)[0], halves(y)[0]).map(|result| result.resize(ty, false));
    }
    let reciprocal = |divisor: Num<'a>, scale: u32| divisor.unary(Op::RcpEstimate) * f64::from(f32::from_bits(scale));
    let mut inverse = if ty == Type::I32 {
        reciprocal(y.cast(Op::UToF, Type::F32), 0x4f7f_fffe).cast(Op::FToUSat, ty)
    } else {
        let [low, high] = halves(y).map(|half| half.cast(Op::UToF, Type::F32));
        let scaled = reciprocal(high.fma(TWO_TO_32, low), 0x5f7f_fffc);
        let high = (scaled * (1.0 / TWO_TO_32)).unary(Op::FTrunc);
        joined(high.fma(-TWO_TO_32, scaled).cast(Op::FToUSat, Type::I32), high.cast(Op::FToUSat, Type::I32))
    };
    for _ in 0..ty.bits() / 32 {
        inverse = inverse + inverse.binary(Op::UMulHi, -y * inverse);
    }
    let mut quotient = x.binary(Op::UMulHi, inverse);
    let mut remainder = x - quotient * y;
    for _ in 0..2 {
        let is_short = compare(remainder, IntCond::Uge, y);
        (quotient, remainder) = (is_short.select(quotient + 1, quotient), is_short.select(remainder - y, remainder));
    }
    [quotient, remainder]
}

/// Negates where `sign` is all ones.
fn with_sign<'a>(x: Num<'a>, sign: Num<'a>) -> Num<'a> {
    (x ^ sign) - sign
}

fn divide_signed<'a>(x: Num<'a>, y: Num<'a>, wants_remainder: bool) -> Num<'a> {
    let [x_sign, y_sign] = [x, y].map(|value| value.sar(value.ty().bits() as i32 - 1));
    let [quotient, remainder] = divide_unsigned(with_sign(x, x_sign), with_sign(y, y_sign));
    if wants_remainder { with_sign(remainder, x_sign) } else { with_sign(quotient, x_sign ^ y_sign) }
}

fn divide_floats<'a>(x: Num<'a>, y: Num<'a>, flags: Flags, generation: u8) -> Num<'a> {
    let (ty, site) = (x.ty(), x.site);
    if ty == Type::F32 && (flags.has(Flags::NATIVE) || flags.has(Flags::RECIPROCAL | Flags::RELAXED)) {
        return x * y.unary(Op::RcpEstimate);
    }
    // Generation 6 gives NaN for the mantissa of an infinity.
    if ty == Type::F32 && flags.has(Flags::RELAXED) && generation > 6 {
        let split = |value: Num<'a>| match value.as_const().map(|bits| f32::from_bits(bits as u32)) {
            Some(number) if number.is_normal() => (
                site.constant(ty, (number.to_bits() & 0x807f_ffff | 0x3f00_0000).into()),
                site.i32((number.to_bits() >> 23 & 255) as i32 - 126),
            ),
            _ => (machine("v_frexp_mant_*", &[value]), machine_to("v_frexp_exp_i32_*", &[value], Type::I32)),
        };
        let ((top, top_exponent), (bottom, bottom_exponent)) = (split(x), split(y));
        return ldexp(top * bottom.unary(Op::RcpEstimate), top_exponent - bottom_exponent);
    }
    let scale = |which: Num<'a>| {
        site.nums(&site.with(|b| instruction(b, "v_div_scale_*", &[which.value, y.value, x.value], &[ty, Type::I1])))
    };
    let (bottom, scaled_top) = (scale(y)[0], scale(x));
    let (top, mut scales_back) = (scaled_top[0], scaled_top[1]);
    let mut inverse = bottom.unary(Op::RcpEstimate);
    for _ in 0..ty.bits() / 32 {
        inverse = (-bottom).fma(inverse, 1.0).fma(inverse, inverse);
    }
    let mut quotient = top * inverse;
    if ty == Type::F32 {
        quotient = (-bottom).fma(quotient, top).fma(inverse, quotient);
    } else if generation == 6 {
        // The flag is unusable here. It means that exactly one of the two was scaled.
        let changed =
            |before: Num<'a>, after: Num<'a>| compare(halves(before.bits())[1], IntCond::Ne, halves(after.bits())[1]);
        scales_back = changed(x, top) ^ changed(y, bottom);
    }
    let rounded = machine("v_div_fmas_*", &[(-bottom).fma(quotient, top), inverse, quotient, scales_back]);
    machine("v_div_fixup_*", &[rounded, y, x])
}

/// The hardware's root is within 1 ULP and takes no denormal. A neighbour wins if the square lies beyond their midpoint.
fn single_root(x: Num<'_>, flags: Flags) -> Num<'_> {
    if flags.has(Flags::NATIVE) {
        return machine("v_sqrt_*", &[x]);
    }
    let is_tiny = compare_floats(x, FloatCond::Olt, 2f64.powi(-96));
    let square = ldexp(x, exponent_if(is_tiny, 64));
    let mut root = machine("v_sqrt_*", &[square]);
    if !flags.has(Flags::RELAXED) {
        let [below, above] = [-1, 1].map(|step| (root.bits() + step).bitcast(Type::F32));
        let [is_high, is_low] = [(below, FloatCond::Ole), (above, FloatCond::Ogt)]
            .map(|(x, test)| compare_floats((-x).fma(root, square), test, 0.0));
        root = is_low.select(above, is_high.select(below, root));
    }
    ldexp(root, exponent_if(is_tiny, -32))
}

/// Goldschmidt's iteration from the hardware's first guess, then two corrections.
fn double_root(x: Num<'_>) -> Num<'_> {
    let is_tiny = compare_floats(x, FloatCond::Olt, 2f64.powi(-767));
    let square = ldexp(x, exponent_if(is_tiny, 256));
    let guess = square.unary(Op::RsqrtEstimate);
    let (root, half_inverse) = (square * guess, guess * 0.5);
    let error = (-half_inverse).fma(root, 0.5);
    let (mut root, half_inverse) = (root.fma(error, root), half_inverse.fma(error, half_inverse));
    for _ in 0..2 {
        root = (-root).fma(root, square).fma(half_inverse, root);
    }
    let is_zero_or_infinite = machine_to("v_cmp_class_*", &[x, x.site.i32(0x260)], Type::I1);
    is_zero_or_infinite.select(x, ldexp(root, exponent_if(is_tiny, -128)))
}

fn from_long(x: Num<'_>, ty: Type, signed: bool) -> Num<'_> {
    let [low, high] = halves(x);
    if ty == Type::F64 {
        return high.cast(if signed { Op::SToF } else { Op::UToF }, ty).fma(TWO_TO_32, low.cast(Op::UToF, ty));
    }
    if signed {
        let size = from_long(with_sign(x, x.sar(63)), ty, false);
        return (size.bits() | (high & i32::MIN)).bitcast(ty);
    }
    // The top 32 significant bits, with the last one set if any below it is, round as the whole does.
    let shift = high.unary(Op::Clz);
    let [rest, top] = halves(x.binary(Op::Shl, shift.resize(Type::I64, false)));
    ldexp((top | rest.binary(Op::UMin, 1)).cast(Op::UToF, ty), x.site.i32(32) - shift)
}

fn to_long(x: Num<'_>, signed: bool) -> Num<'_> {
    if signed {
        return with_sign(to_long(x.abs(), false), x.bits().resize(Type::I64, true).sar(63));
    }
    let whole = x.unary(Op::FTrunc);
    let high = (whole * (1.0 / TWO_TO_32)).unary(Op::FTrunc);
    joined(high.fma(-TWO_TO_32, whole).cast(Op::FToUSat, Type::I32), high.cast(Op::FToUSat, Type::I32))
}

/// Adding 2^52 leaves no room for a fraction.
fn round_double(op: Op, x: Num<'_>) -> Num<'_> {
    let (size, limit) = (x.abs(), 2f64.powi(52));
    let nearest = size + limit - limit;
    let rounded = match op {
        Op::Rint => nearest,
        Op::FTrunc => compare_floats(nearest, FloatCond::Ogt, size).select(nearest - 1.0, nearest),
        _ => {
            let (nearest, (wrong, step)) =
                (nearest.copysign(x), if op == Op::Floor { (FloatCond::Ogt, -1.0) } else { (FloatCond::Olt, 1.0) });
            compare_floats(nearest, wrong, x).select(nearest + step, nearest)
        }
    };
    compare_floats(size, FloatCond::Olt, limit).select(rounded.copysign(x), x)
}

fn atomic(b: &mut Builder, op: AtomicOp, data: &InstData, generation: u8) -> Option<Values> {
    let (pointer, operands) = (data.args[0], &data.args[1..]);
    let (ty, space) = (b.ty(data.results().next()?), b.ty(pointer).space()?);
    let is_native = match op {
        AtomicOp::Load => true,
        _ if ty.bits() < 32 || space == Space::Private => false,
        AtomicOp::FAdd => space == Space::Local && ty == Type::F32 && generation >= 8,
        AtomicOp::FMin | AtomicOp::FMax => space == Space::Local,
        _ => !matches!(op, AtomicOp::Nand | AtomicOp::FSub),
    };
    let Op::Atomic(_, ordering, scope) = data.op else { return None };
    if is_native {
        return None;
    }
    if space == Space::Private {
        return Some(Values::from_slice(&[opt::plain_atomic(b, op, &data.args, ty)]));
    }
    // A loop that compares and swaps the whole dword around a narrow value.
    let (word, number) = (if ty.bits() == 64 { Type::I64 } else { Type::I32 }, b.ty(pointer).as_int());
    let address = b.bitcast(pointer, number);
    let misalignment = b.and_const(address, if ty.bits() < 32 { 3 } else { 0 });
    let (back, bytes) = (b.neg(misalignment), b.resize(misalignment, word, false));
    let (pointer, shift) = (b.ptr_add(pointer, back), b.shl_const(bytes, 3));
    let first = b.emit(Op::Atomic(AtomicOp::Load, Ordering::Relaxed, scope), Flags::NONE, &[pointer], &[word]);
    let part_of = |b: &mut Builder, whole: Value| {
        let lowered = b.lshr(whole, shift);
        let bits = b.resize(lowered, ty.as_int(), false);
        b.bitcast(bits, ty)
    };
    let last = b.do_while(&first, |b, expected| {
        let old = part_of(b, expected[0]);
        let new = opt::atomic_result(b, op, old, operands);
        let [old, new] = [old, new].map(|value| b.bitcast(value, ty.as_int()));
        let change = b.xor(old, new);
        let change = b.resize(change, word, false);
        let change = b.shl(change, shift);
        let wanted = b.xor(expected[0], change);
        let found = b.emit(
            Op::Atomic(AtomicOp::CompareSwap, ordering, scope),
            Flags::NONE,
            &[pointer, expected[0], wanted],
            &[word],
        );
        (b.icmp(IntCond::Ne, found[0], expected[0]), found)
    });
    Some(Values::from_slice(&[part_of(b, last[0])]))
}
