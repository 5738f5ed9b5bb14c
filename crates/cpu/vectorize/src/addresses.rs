//! Rewrites a piece's accesses into the forms that `widen` makes the most of.
//!
//! If objects are small, an address becomes `root + sext(index) * scale + constant`, with the index in 32 bits. That is
//! exact for any access within bounds, whatever casts the source had: so `p[y * w + x]` needs no test for wrapping,
//! and a gather takes 32-bit offsets.

use lanewise_kir::{Builder, Flags, Function, InstData, KnownBits, Op, Type, Value, Values};
use lanewise_opt::{Shapes, components, merge_accesses, pack_integers, rewrite};

use crate::Target;

/// A larger constant stays in the index.
const MAX_CONSTANT: u64 = 1 << 20;
const MAX_DEPTH: u32 = 6;
const MAX_TERMS: usize = 8;
/// In elements.
pub const MAX_STRIDE: u64 = 16;

/// A sum of values with factors, and a constant.
#[derive(Default)]
struct Sum {
    terms: Vec<(Value, u64)>,
    constant: u64,
}

impl Sum {
    /// With `narrowing`, the sum is only right modulo 2^32, and casts between 32 and 64 bits are looked through.
    fn add(&mut self, func: &Function, value: Value, factor: u64, narrowing: bool, depth: u32) {
        if let Some(constant) = func.as_signed(value) {
            self.constant = self.constant.wrapping_add(factor.wrapping_mul(constant as u64));
            return;
        }
        let data = func.producer(value).filter(|_| depth > 0 && self.terms.len() < MAX_TERMS);
        let mut add = |value, by: u64| self.add(func, value, factor.wrapping_mul(by), narrowing, depth - 1);
        let constant = data.and_then(|data| func.as_const(*data.args.last()?));
        match (data.map(|data| (data.op, &data.args[..])), constant) {
            (Some((Op::Add, &[x, y])), _) => _ = (add(x, 1), add(y, 1)),
            (Some((Op::Sub, &[x, y])), _) => _ = (add(x, 1), add(y, u64::MAX)),
            (Some((Op::Or, &[x, y])), Some(c)) if KnownBits::of(func, x).zeros & c == c => _ = (add(x, 1), add(y, 1)),
            (Some((Op::Mul, &[x, _])), Some(c)) => add(x, c),
            (Some((Op::Shl, &[x, _])), Some(c)) if c < 64 => add(x, 1 << c),
            (Some((Op::Sext | Op::Zext | Op::Trunc, &[x])), _) if narrowing && func.ty(x).bits() >= 32 => add(x, 1),
            _ => match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            },
        }
    }
}

/// The low 32 bits of a value, computed in 32 bits where that is plain.
fn narrow(b: &mut Builder, value: Value, depth: u32) -> Value {
    match b.func.producer(value).filter(|_| depth > 0 && b.ty(value) == Type::I64).cloned() {
        Some(data) if matches!(data.op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor) => {
            let args: Values = data.args.iter().map(|&arg| narrow(b, arg, depth - 1)).collect();
            b.op(data.op, &args)
        }
        _ => b.cast(Op::Trunc, value, Type::I32),
    }
}

fn indexed(b: &mut Builder, pointer: Value, shapes: &Shapes) -> Option<Value> {
    let (mut root, mut bytes) = (pointer, Sum::default());
    while let Some([base, offset]) = b.func.made_by(root, Op::PtrAdd).filter(|_| bytes.terms.len() < MAX_TERMS) {
        bytes.add(b.func, offset, 1, false, MAX_DEPTH);
        root = base;
    }
    // A pointer made from a number may be far from any object.
    let is_number = b.func.is_literal(root) || b.func.made_by(root, Op::Bitcast).is_some_and(|[x]| !b.ty(x).is_ptr());
    // So may a sum that was too long to take apart.
    let is_partial_sum = b.func.made_by::<2>(root, Op::PtrAdd).is_some();
    if is_number || is_partial_sum || !shapes.is_uniform(root) || (bytes.constant as i64).unsigned_abs() > MAX_CONSTANT
    {
        return None;
    }
    let shift = bytes.terms.iter().map(|term| term.1.trailing_zeros()).fold(3, u32::min);
    let mut sum = Sum::default();
    for &(value, factor) in &bytes.terms {
        sum.add(b.func, value, (factor as i64 >> shift) as u64, true, MAX_DEPTH);
    }
    let peeled = Some(i64::from(sum.constant as i32)).filter(|x| x.unsigned_abs() <= MAX_CONSTANT).unwrap_or(0);
    // What lanes share is summed first, and within that what a loop is least likely to change.
    sum.terms.sort_by_key(|&(value, _)| (!shapes.is_uniform(value), value));
    let mut index = b.constant(Type::I32, sum.constant.wrapping_sub(peeled as u64));
    for (value, factor) in sum.terms {
        let value = narrow(b, value, 3);
        let term = b.mul_const(value, factor);
        index = b.add(index, term);
    }
    let index = b.pure(Op::Sext, Flags::INDEX, &[index], Type::I64);
    let offset = b.shl_const(index, shift.into());
    let pointer = b.ptr_add(root, offset);
    Some(b.ptr_add_const(pointer, bytes.constant as i64 + (peeled << shift)))
}

pub fn index_in_32_bits(func: &mut Function, shapes: &Shapes) -> bool {
    // The accesses stay the same instructions, so that the shapes of their results stay known.
    for block in lanewise_kir::Cfg::new(func).order {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func.blocks[block].insts) {
            let data = &b.func.insts[inst];
            if let Some(&pointer) = data.args.first().filter(|&&x| data.op.is_access() && !shapes.is_uniform(x)) {
                b.span = data.span;
                b.func.insts[inst].args[0] = indexed(&mut b, pointer, shapes).unwrap_or(pointer);
            }
            b.func.blocks[block].insts.push(inst);
        }
    }
    true
}

/// The bytes between lanes, if a few vectors of elements of this type cover them all.
fn near_step(shapes: &Shapes, pointer: Value, ty: Type) -> Option<u64> {
    shapes.of(pointer).step().map(i64::unsigned_abs).filter(|&step| step <= MAX_STRIDE * u64::from(ty.bytes().max(4)))
}

/// Whether a load or store needs an access for each lane.
pub fn is_far(func: &Function, shapes: &Shapes, data: &InstData) -> bool {
    near_step(shapes, data.args[0], components(func, data).0).is_none()
}

/// Merges the accesses that make up one work-item's element, or a vector of its row, and then moves bytes and halves
/// as words.
pub fn group_accesses(func: &mut Function, shapes: &Shapes, target: Target) -> bool {
    merge_accesses(func, |_, base, _, ty| near_step(shapes, base, ty).unwrap_or(4 * u64::from(target.lanes)));
    rewrite(func, |b, data| {
        let (Op::Load(align) | Op::Store(align)) = data.op else { return None };
        let ((ty, count), (base, _)) = (components(b.func, data), lanewise_opt::split_offset(b.func, data.args[0]));
        let (count, step) = (count as usize, near_step(shapes, base, ty));
        let fits = |word: &Type| {
            let (size, bytes) = (u64::from(word.bytes()), count as u64 * u64::from(ty.bytes()));
            let suits = step.map_or(bytes >= size, |step| step != 0 && (step | bytes).is_multiple_of(size));
            ty.bytes() < word.bytes() && suits
        };
        // One gather of 64 bits takes the time of one of 32.
        let is_pair = step.is_none() && count == 2 && ty.bits() == 32 && data.op.reads_memory() && !ty.is_ptr();
        let word = [Type::I32, Type::I16].into_iter().find(fits).or(is_pair.then_some(Type::I64))?;
        let per_word = (word.bytes() / ty.bytes()) as usize;
        let (packed, pointer) = (count - count % per_word, data.args[0]);
        let offset = packed as u64 * u64::from(ty.bytes());
        let rest = (packed < count).then(|| (b.ptr_add_const(pointer, offset as i64), align.at(offset)));
        if data.op.has_effects() {
            let (whole, left) = data.args[1..].split_at(packed);
            let words: Values = whole.chunks(per_word).map(|parts| pack_integers(b, parts, word)).collect();
            b.store_many(pointer, &words, align, data.flags);
            rest.inspect(|&(pointer, align)| b.store_many(pointer, left, align, data.flags));
            return Some(Values::new());
        }
        let words = b.load_many(word, packed / per_word, pointer, align, data.flags);
        let left = rest.map(|(pointer, align)| b.load_many(ty, count - packed, pointer, align, data.flags));
        let part = |index: usize| {
            let wide = b.cast(Op::Zext, words[index / per_word], if is_pair { word } else { Type::I32 });
            let shifted = b.lshr_const(wide, (index % per_word) as u64 * u64::from(ty.bits()));
            let bits = b.cast(Op::Trunc, shifted, ty.as_int());
            b.bitcast(bits, ty)
        };
        Some((0..packed).map(part).chain(left.into_iter().flatten()).collect())
    });
    true
}
