//! Expands `memcopy`, `memmove` and `memset` into loads and stores: straight if short, else a loop.

use lanewise_kir::{Align, Builder, Function, InstData, IntCond, Op, Type, Value, Values};
use smallvec::smallvec;

use crate::rewrite;

const MAX_STRAIGHT_WORDS: u64 = 32;

pub fn expand_block_copies(func: &mut Function) -> bool {
    rewrite(func, |b, data| {
        let align = alignment(data)?;
        match b.func.as_const(data.args[2]) {
            Some(size) if size / align.bytes().min(4) <= MAX_STRAIGHT_WORDS => unroll(b, data, size, [].into_iter()),
            Some(size) => emit_loop(b, data, word(align.at(size), 4)),
            None => emit_loop(b, data, Type::I8),
        }
        Some(Values::new())
    })
}

fn alignment(data: &InstData) -> Option<Align> {
    match data.op {
        Op::MemCopy(align) | Op::MemMove(align) | Op::MemSet(align) => Some(align),
        _ => None,
    }
}

/// The widest integer, up to 32 bits, that is aligned and fits in `room` bytes.
fn word(align: Align, room: u64) -> Type {
    [Type::I32, Type::I16].into_iter().find(|ty| u64::from(ty.bytes()) <= align.bytes().min(room)).unwrap_or(Type::I8)
}

/// What the operation stores at `offset`.
fn fetch(b: &mut Builder, data: &InstData, offset: Value, ty: Type, align: Align) -> Value {
    if let Op::MemSet(_) = data.op {
        let byte = b.cast(Op::Zext, data.args[1], ty.as_int());
        let bits = b.mul_const(byte, u64::MAX / 255);
        return b.bitcast(bits, ty);
    }
    let source = b.ptr_add(data.args[1], offset);
    b.load_many(ty, 1, source, align, data.flags)[0]
}

/// Moves `size` bytes as the given fields, which come by offset, and as words between them.
pub fn unroll(b: &mut Builder, data: &InstData, size: u64, fields: impl Iterator<Item = (u64, Type)>) {
    let align = alignment(data).expect("a block operation");
    let mut pieces = Vec::new();
    let mut done = 0;
    for (start, field) in fields.map(|(at, ty)| (at, Some(ty))).chain([(size, None)]) {
        while done < start || (done == start && field.is_some()) {
            let ty = field.filter(|_| done == start).unwrap_or_else(|| word(align.at(done), start - done));
            let offset = b.i64(done as i64);
            pieces.push((done, fetch(b, data, offset, ty, align.at(done))));
            done += u64::from(ty.bytes());
        }
    }
    for (at, value) in pieces {
        let destination = b.ptr_add_const(data.args[0], at as i64);
        b.store_many(destination, &[value], align.at(at), data.flags);
    }
}

fn emit_loop(b: &mut Builder, data: &InstData, ty: Type) {
    let index_type = b.ty(data.args[0]).as_int();
    let step = u64::from(ty.bytes());
    let size = b.resize(data.args[2], index_type, false);
    let zero = b.constant(index_type, 0);
    let backwards = match data.op {
        Op::MemMove(_) => {
            let source = b.cast(Op::SpaceCast, data.args[1], b.ty(data.args[0]));
            b.icmp(IntCond::Ugt, data.args[0], source)
        }
        _ => b.bool(false),
    };
    let any = b.icmp(IntCond::Ne, size, zero);
    let last = b.sub_const(size, step);
    b.if_then(any, &[], |b| {
        b.do_while(&[zero], |b, done| {
            let from_end = b.sub(last, done[0]);
            let offset = b.select(backwards, from_end, done[0]);
            let value = fetch(b, data, offset, ty, Align::of(step));
            let destination = b.ptr_add(data.args[0], offset);
            b.store_many(destination, &[value], Align::of(step), data.flags);
            let next = b.add_const(done[0], step);
            (b.icmp(IntCond::Ult, next, size), smallvec![next])
        });
        Values::new()
    });
}
