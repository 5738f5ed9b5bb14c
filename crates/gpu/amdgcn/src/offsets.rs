//! Moves constants out of indices, so that `p[i + 1]` shares the address of `p[i]` and differs by an immediate.

use lanewise_kir::{Builder, Flags, Function, InstData, KnownBits, Op, Value, Values};
use lanewise_opt::rewrite;

const DEPTH: u32 = 5;
/// No instruction holds a larger offset.
const LARGEST: i64 = 1 << 16;

/// `value` as another one plus a constant. Under an extension, only sums that promise `exact` may be taken apart.
fn split(b: &mut Builder, value: Value, exact: Flags, depth: u32) -> Option<(Value, i64)> {
    let data = b.func.producer(value).filter(|_| depth > 0)?.clone();
    let ty = b.ty(value);
    let first = *data.args.first()?;
    let constant = data.args.get(1).and_then(|&second| b.func.as_signed(second));
    let constant =
        constant.filter(|&constant| constant.unsigned_abs() < LARGEST as u64 && (constant >= 0 || exact != Flags::NUW));
    let split = match (data.op, constant) {
        (Op::Add, Some(constant)) if data.flags.has(exact) => (first, constant),
        (Op::Or, Some(constant @ 0..)) if KnownBits::of(b.func, first).max(ty) & constant as u64 == 0 => {
            (first, constant)
        }
        (Op::Shl, Some(0..16)) | (Op::Mul, Some(_)) if exact == Flags::NONE => {
            let (rest, inner) = split(b, first, exact, depth - 1)?;
            (
                b.op(data.op, &[rest, data.args[1]]),
                if data.op == Op::Shl { inner << constant? } else { inner * constant? },
            )
        }
        (Op::Sext | Op::Zext, _) if exact == Flags::NONE => {
            let (rest, inner) = split(b, first, if data.op == Op::Sext { Flags::NSW } else { Flags::NUW }, depth - 1)?;
            (b.cast(data.op, rest, ty), inner)
        }
        _ => return None,
    };
    (split.1.abs() < LARGEST).then_some(split)
}

pub fn expose_offsets(func: &mut Function) -> bool {
    rewrite(func, |b: &mut Builder, data: &InstData| {
        let (rest, constant) = (data.op == Op::PtrAdd).then(|| split(b, data.args[1], Flags::NONE, DEPTH))??;
        let base = b.ptr_add(data.args[0], rest);
        Some(Values::from_slice(&[b.ptr_add_const(base, constant)]))
    })
}
