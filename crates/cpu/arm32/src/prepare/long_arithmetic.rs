//! Arithmetic on 64-bit integers, said in words. Single values use the carry flag, and vectors compare.

use lanewise_kir::{Builder, InstData, IntCond, Op, Type, Value};
use lanewise_legalize::Sign;

use super::Glue;
use super::words::{Words, integer_words, words};

pub fn binary(b: &mut Builder, data: &InstData) -> Option<Words> {
    let &[first, second] = &data.args[..] else { return None };
    let x = integer_words(b, first);
    let y = integer_words(b, second);
    Some(match data.op {
        Op::And | Op::Or | Op::Xor => [0, 1].map(|index| b.op(data.op, &[x[index], y[index]])),
        // The low word comes last, so that it can take its operand's register.
        Op::Add | Op::Sub => {
            let high = high_of(b, data.op, x, y);
            [b.op(data.op, &[x[0], y[0]]), high]
        }
        Op::PtrAdd => {
            let [address, _] = words(b, first);
            [b.ptr_add(address, y[0]), high_of(b, Op::Add, x, y)]
        }
        Op::Mul => {
            let carried = b.op(Op::UMulHi, &[x[0], y[0]]);
            let crossed = [b.mul(x[0], y[1]), b.mul(x[1], y[0])];
            [b.mul(x[0], y[0]), crossed.into_iter().fold(carried, |sum, term| b.add(sum, term))]
        }
        Op::Shl | Op::LShr | Op::AShr => shift(b, data.op, x, y[0]),
        _ => return None,
    })
}

/// `op` adds or subtracts.
fn high_of(b: &mut Builder, op: Op, x: Words, y: Words) -> Value {
    let ty = b.ty(x[0]);
    if b.func.as_const(y[0]) == Some(0) {
        return b.op(op, &[x[1], y[1]]);
    }
    if !ty.is_wide() {
        return if op == Op::Add { Glue::HighOfSum } else { Glue::HighOfDifference }.emit(b, &[x, y].concat(), ty);
    }
    let low = b.op(op, &[x[0], y[0]]);
    let carries = if op == Op::Add { b.icmp(IntCond::Ult, low, y[0]) } else { b.icmp(IntCond::Ult, x[0], y[0]) };
    let minus_carry = b.cast(Op::Sext, carries, ty);
    let plain = b.op(op, &[x[1], y[1]]);
    b.op(if op == Op::Add { Op::Sub } else { Op::Add }, &[plain, minus_carry])
}

/// With a constant count, all but one way folds away.
fn shift(b: &mut Builder, op: Op, x: Words, count: Value) -> Words {
    // Bits move from `source` into `target`.
    let (source, target, forward, back) =
        if op == Op::Shl { (x[0], x[1], Op::Shl, Op::LShr) } else { (x[1], x[0], Op::LShr, Op::Shl) };
    let within = b.and_const(count, 31);
    let rest = b.xor_const(within, 31);
    let crossing = b.op_const(back, source, 1);
    let crossing = b.op(back, &[crossing, rest]);
    let staying = b.op(forward, &[target, within]);
    let mixed = b.or(staying, crossing);
    let shifted = b.op(op, &[source, within]);
    let filling = if op == Op::AShr { b.ashr_const(source, 31) } else { b.constant(b.ty(source), 0) };
    let is_far = b.icmp_const(IntCond::Uge, count, 32);
    let [source, target] = [b.select(is_far, filling, shifted), b.select(is_far, shifted, mixed)];
    if op == Op::Shl { [source, target] } else { [target, source] }
}

pub fn compare(b: &mut Builder, condition: IntCond, [x, y]: [Words; 2]) -> Value {
    match condition {
        IntCond::Eq | IntCond::Ne => {
            let differences = [0, 1].map(|index| b.xor(x[index], y[index]));
            let any = b.op(Op::Or, &differences);
            b.icmp_const(condition, any, 0)
        }
        IntCond::Sgt | IntCond::Ugt | IntCond::Sle | IntCond::Ule => compare(b, condition.swapped(), [y, x]),
        IntCond::Sge | IntCond::Uge => {
            let is_less = compare(b, condition.negated(), [x, y]);
            b.not(is_less)
        }
        IntCond::Slt | IntCond::Ult => is_less(b, condition, x, y),
    }
}

fn is_less(b: &mut Builder, condition: IntCond, x: Words, y: Words) -> Value {
    let extends_sign = |b: &Builder, words: Words| match b.func.as_signed(words[0]) {
        Some(low) => b.func.as_signed(words[1]) == Some(low >> 31),
        None => b.func.made_with_const(words[1], Op::AShr) == Some((words[0], 31)),
    };
    if x[1] == y[1] {
        return b.icmp(IntCond::Ult, x[0], y[0]);
    }
    if extends_sign(b, x) && extends_sign(b, y) {
        return b.icmp(condition, x[0], y[0]);
    }
    if !b.ty(x[0]).is_wide() {
        return if condition.is_signed() { Glue::SignedLess } else { Glue::UnsignedLess }.emit(
            b,
            &[x, y].concat(),
            Type::I1,
        );
    }
    let is_tie = b.icmp(IntCond::Eq, x[1], y[1]);
    let by_low = b.icmp(IntCond::Ult, x[0], y[0]);
    let by_high = b.icmp(condition, x[1], y[1]);
    b.select(is_tie, by_low, by_high)
}

/// Both words are exact as doubles, so their sum is rounded once.
pub fn to_float(b: &mut Builder, op: Op, value: Value, to: Type) -> Value {
    let [mut low, high] = words(b, value);
    if b.func.as_const(high) == Some(0) {
        return b.cast(Op::UToF, low, to);
    }
    if to.bits() == 32 {
        low = exact_in_a_double(b, Sign::of(op), [low, high]);
    }
    let low = b.cast(Op::UToF, low, Type::F64);
    let high = b.cast(op, high, Type::F64);
    let weight = b.float(b.ty(high), 2f64.powi(32));
    let high = b.op(Op::FMul, &[high, weight]);
    let sum = b.op(Op::FAdd, &[high, low]);
    b.cast(Op::FConvert, sum, to)
}

/// The low word, with the bits that a double might lose replaced by one that says whether any was set.
fn exact_in_a_double(b: &mut Builder, sign: Sign, [low, high]: Words) -> Value {
    const LOST: u64 = (1 << 11) - 1;
    let lost = b.and_const(low, LOST);
    let sticky = b.add_const(lost, LOST);
    let marked = b.or(low, sticky);
    let shortened = b.and_const(marked, !LOST);
    let size = b.add_const(high, if sign == Sign::Signed { 1 << 20 } else { 0 });
    let fits = b.icmp_const(IntCond::Ult, size, 1 << 21);
    b.select(fits, low, shortened)
}
