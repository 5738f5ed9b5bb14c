//! Loads whose lanes' addresses are unrelated or far apart.

use lanewise_kir::{Builder, Flags, InstData, KnownBits, Op, Type, Value, Values};
use lanewise_opt::{components, split_offset};

use super::Widener;
use crate::Family;

/// Each lane's address: `base + signed index * scale`.
pub(super) struct Scattered {
    pub base: Value,
    pub index: Values,
    pub scale: u8,
    /// The index's type also holds `index * scale`, with a word to spare.
    holds_bytes: bool,
}

/// `(index * scale + excess) / 4`, rounded down, with no step that can wrap. `scale` is 1 or 2.
fn word_index(b: &mut Builder, index: Value, scale: u8, excess: Value) -> Value {
    let per_word = u64::from(4 / scale);
    let whole_words = b.ashr_const(index, per_word.ilog2().into());
    let rest = b.and_const(index, per_word - 1);
    let rest = b.mul_const(rest, scale.into());
    let rest = b.add(rest, excess);
    let carry = b.lshr_const(rest, 2);
    b.add(whole_words, carry)
}

impl Widener<'_, '_> {
    pub(super) fn scattered(&mut self, pointer: Value) -> Scattered {
        let source = self.source;
        let (sum, constant) = split_offset(source, pointer);
        let Some([root, offset]) = source.made_by(sum, Op::PtrAdd).filter(|&[root, _]| self.shapes.is_uniform(root))
        else {
            let index = self.chunks(pointer).into_iter().map(|chunk| self.b.bitcast(chunk, Type::I64)).collect();
            return Scattered { base: self.b.constant(source.ty(pointer), 0), index, scale: 1, holds_bytes: true };
        };
        let (index, shift) = source.made_with_const(offset, Op::Shl).filter(|pair| pair.1 <= 3).unwrap_or((offset, 0));
        let extension = source.producer(index).filter(|data| data.op == Op::Sext);
        let largest = KnownBits::of(source, index).max(Type::I64);
        let is_short = extension.is_some() || largest >> 31 == 0;
        let is_in_small_object = extension.is_some_and(|data| data.flags.has(Flags::INDEX));
        let holds_bytes = !is_short || is_in_small_object || largest < 1 << 30 >> shift;
        let ty = if is_short { Type::I32 } else { Type::I64 };
        let root = self.first(root);
        // A linear value is made in the width that is asked for, so it is asked for before the cast.
        let narrow = extension.map_or(index, |data| data.args[0]);
        let index = self.chunks(narrow).into_iter().map(|chunk| self.b.resize(chunk, ty, true)).collect();
        Scattered { base: self.b.ptr_add_const(root, constant), index, scale: 1 << shift, holds_bytes }
    }

    /// Each component's chunks, one after another.
    pub(super) fn gather(&mut self, data: &InstData) -> Values {
        let (ty, count) = components(self.source, data);
        let size = u64::from(ty.bytes());
        let is_aligned = matches!(data.op, Op::Load(align) if align.bytes() >= size);
        let address = self.scattered(data.args[0]);
        // ARM loads each lane by itself, in any width.
        let is_direct = size >= 4 || (self.gang.target.family == Family::Arm && count == 1 && ty.is_int());
        if !is_direct && !is_aligned && !address.holds_bytes {
            return self.access_lane_by_lane(data);
        }
        let together = if is_direct || !address.holds_bytes { 1 } else { 4 / size };
        let mut components = vec![Values::new(); count as usize];
        for (run, first) in components.chunks_mut(together as usize).zip((0..).step_by(together as usize)) {
            let base = self.b.ptr_add_const(address.base, first * size as i64);
            for (&index, mask) in address.index.iter().zip(self.gang.mask.clone()) {
                if is_direct {
                    let types = [ty.with_lanes(self.lanes())];
                    run[0].push(self.b.emit(Op::Gather(address.scale), data.flags, &[base, index, mask], &types)[0]);
                    continue;
                }
                let is_in_one_word = run.len() == 1 && is_aligned;
                let bytes = if is_in_one_word { 1 } else { run.len() as u64 * size };
                let word = self.gather_in_word(&address, [base, index, mask], bytes);
                for (chunks, place) in run.iter_mut().zip(0..) {
                    let shifted = self.b.lshr_const(word, place * u64::from(ty.bits()));
                    let bits = self.b.cast(Op::Trunc, shifted, ty.as_int());
                    chunks.push(self.b.bitcast(bits, ty));
                }
            }
        }
        components.into_iter().flatten().collect()
    }

    /// Words that start with the `length` bytes at each lane's address. The bytes that are read besides are in the same
    /// aligned words as those, and so not in another page.
    fn gather_in_word(&mut self, address: &Scattered, [base, index, mask]: [Value; 3], length: u64) -> Value {
        let lanes = self.lanes();
        let words = [Type::I32.with_lanes(lanes)];
        let b = &mut *self.b;
        if length == 4 {
            return b.emit(Op::Gather(address.scale), Flags::NONE, &[base, index, mask], &words)[0];
        }
        let number = b.bitcast(base, Type::I64);
        let excess = b.and_const(number, 3);
        let back = b.neg(excess);
        let aligned = b.ptr_add(base, back);
        let excess = b.cast(Op::Trunc, excess, b.ty(index).lane());
        let excess = b.splat(excess, lanes);
        let bytes = b.mul_const(index, address.scale.into());
        // If this wraps, its low bits are still right.
        let bytes = b.add(bytes, excess);
        let in_word = b.and_const(bytes, 3);
        let before = if length == 3 { b.and_const(bytes, 1) } else { b.op_const(Op::UMin, in_word, 4 - length) };
        let (word_index, scale) = match address.scale {
            _ if address.holds_bytes => (b.sub(bytes, before), 1),
            scale @ 4.. => (index, scale),
            scale => (word_index(b, index, scale, excess), 4),
        };
        let word = b.emit(Op::Gather(scale), Flags::NONE, &[aligned, word_index, mask], &words)[0];
        let before = b.cast(Op::Trunc, before, Type::I32);
        let shift = b.shl_const(before, 3);
        b.lshr(word, shift)
    }
}
