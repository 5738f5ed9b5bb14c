//! Loads and stores, by the shape of their addresses: one for all lanes, a run of vectors, a gather, or lane by lane.

use lanewise_kir::{Block, Builder, Flags, Heat, InstData, KnownBits, Op, Type, Value, Values};
use lanewise_opt::{Shape, components, split_offset};

use super::{Wide, Widener};
use crate::grouping::MAX_STRIDE;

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
    /// The stride in elements, if vector accesses and shuffles beat going lane by lane.
    fn vector_stride(&self, data: &InstData) -> Option<i64> {
        let (ty, count) = components(self.source, data);
        let step = self.shapes.of(data.args[0]).step()?;
        let size = i64::from(ty.bytes());
        let stride = (step / size).unsigned_abs();
        let reach = if stride.is_power_of_two() { MAX_STRIDE } else { 7 };
        let sparseness = if self.gang.target.mask_registers { 8 } else { 4 };
        let pays = stride == 1 || (count..=reach.min(sparseness * count)).contains(&stride);
        (step % size == 0 && pays && !data.flags.has(Flags::VOLATILE)).then_some(step / size)
    }

    /// Runs `fast` if the guess about `pointer` is right, and `slow` if not.
    fn either_way(
        &mut self,
        pointer: Value,
        fast: impl FnOnce(&mut Self) -> Values,
        slow: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        if self.rely_on(pointer) {
            return fast(self);
        }
        let wrong = self.b.func.add_block();
        self.test_guess(pointer, wrong);
        self.with_fallback(wrong, fast, slow)
    }

    /// Emits `fast` here and `slow` in the cold block `other`, and joins their values.
    pub(super) fn with_fallback(
        &mut self,
        other: Block,
        fast: impl FnOnce(&mut Self) -> Values,
        slow: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let values = fast(self);
        let (join, results) = self.block_for(&values);
        self.b.jump(join, &values);
        let blocks_before = self.b.func.blocks.len();
        let was_fast = std::mem::take(&mut self.is_fast_form);
        self.b.block = other;
        let values = slow(self);
        self.b.jump(join, &values);
        self.b.func.blocks.values_mut().skip(blocks_before).for_each(|block| block.heat = Heat::Cold);
        self.b.func.blocks[other].heat = Heat::Cold;
        self.b.block = join;
        self.is_fast_form = was_fast;
        results
    }

    /// Where masks cannot cover narrow memory, runs `vectors` only if every lane is on.
    fn if_maskable(
        &mut self,
        data: &InstData,
        stride: i64,
        vectors: impl FnOnce(&mut Self) -> Values,
        slow: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let (ty, count) = components(self.source, data);
        if ty.bits() >= 32 || self.gang.target.mask_registers {
            return vectors(self);
        }
        if stride.unsigned_abs() > count {
            return slow(self);
        }
        self.if_all_lanes(vectors, slow)
    }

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

    pub(super) fn load(&mut self, data: &InstData) {
        let pointer = data.args[0];
        let types = vec![self.source.ty(data.result()); data.results().len()];
        let load_once = |this: &mut Self| {
            let address = this.first(pointer);
            this.b.emit(data.op, data.flags, &[address], &types)
        };
        if self.shapes.is_uniform(data.result()) {
            assert!(self.rely_on(pointer), "a load from a guess is uniform only where the gang can restart");
            data.results().zip(load_once(self)).for_each(|(result, value)| self.values[result] = Wide::linear(value));
            return;
        }
        let gather = |this: &mut Self| this.gather(data);
        let chunks = match (self.shapes.of(pointer).step(), self.vector_stride(data)) {
            (Some(0), _) => {
                let lanes = self.lanes();
                let count = self.chunk_count();
                let spread = |this: &mut Self| {
                    load_once(this).into_iter().flat_map(|x| vec![this.b.splat(x, lanes); count]).collect()
                };
                self.either_way(pointer, spread, gather)
            }
            (_, Some(stride)) => {
                let vectors =
                    |this: &mut Self| this.if_maskable(data, stride, |this| this.load_vectors(data, stride), gather);
                self.either_way(pointer, vectors, gather)
            }
            (step, None) => {
                let why = step.map_or(
                    "gather: the lanes' addresses are unrelated",
                    |_| "gather: the lanes' addresses are far apart",
                );
                self.remark_unless_transposed(data, why);
                self.if_transposable(data, Self::load_transposed, gather)
            }
        };
        for (result, chunks) in data.results().zip(chunks.chunks(self.chunk_count())) {
            self.values[result] = Wide::varying(Values::from_slice(chunks));
        }
    }

    /// Each component's chunks, one after another.
    fn gather(&mut self, data: &InstData) -> Values {
        let (ty, count) = components(self.source, data);
        if ty.bits() < 32 && !matches!(data.op, Op::Load(align) if align.bytes() >= ty.bytes().into()) {
            return self.access_lane_by_lane(data);
        }
        let address = self.scattered(data.args[0]);
        let mask = self.gang.mask.clone();
        let mut loaded = Values::new();
        for component in 0..count {
            let base = self.b.ptr_add_const(address.base, (component * u64::from(ty.bytes())) as i64);
            for (&index, &mask) in address.index.iter().zip(&mask) {
                loaded.push(match ty.bits() {
                    32.. => self.b.emit(
                        Op::Gather(address.scale),
                        data.flags,
                        &[base, index, mask],
                        &[ty.with_lanes(self.lanes())],
                    )[0],
                    _ => self.gather_narrow(ty, &address, base, index, mask),
                });
            }
        }
        loaded
    }

    /// Gathers the aligned words that hold the values: those cannot reach into another page.
    fn gather_narrow(&mut self, ty: Type, address: &Scattered, base: Value, index: Value, mask: Value) -> Value {
        let lanes = self.lanes();
        let b = &mut *self.b;
        let number = b.bitcast(base, Type::I64);
        let excess = b.and_const(number, 3);
        let back = b.neg(excess);
        let aligned = b.ptr_add(base, back);
        let excess = b.cast(Op::Trunc, excess, b.ty(index).lane());
        let excess = b.splat(excess, lanes);
        let bytes = b.mul_const(index, address.scale.into());
        // If this wraps, its low bits are still right.
        let bytes = b.add(bytes, excess);
        let (word_index, scale) = match address.scale {
            _ if address.holds_bytes => (b.and_const(bytes, !3), 1),
            scale @ 4.. => (index, scale),
            scale => (word_index(b, index, scale, excess), 4),
        };
        let words = Type::I32.with_lanes(lanes);
        let word = b.emit(Op::Gather(scale), Flags::NONE, &[aligned, word_index, mask], &[words])[0];
        let byte = b.cast(Op::Trunc, bytes, Type::I32);
        let bit = b.shl_const(byte, 3);
        let shift = b.and_const(bit, 24);
        let shifted = b.lshr(word, shift);
        let bits = b.cast(Op::Trunc, shifted, ty.as_int());
        b.bitcast(bits, ty)
    }

    pub(super) fn store(&mut self, data: &InstData) {
        let pointer = data.args[0];
        let scatter = |this: &mut Self| this.access_lane_by_lane(data);
        if data.args.iter().all(|&arg| self.shapes.is_uniform(arg)) {
            let args: Values = data.args.iter().map(|&arg| self.first(arg)).collect();
            self.b.inst(data.op, data.flags, &args, &[]);
        } else if let Some(stride) = self.vector_stride(data) {
            let vectors =
                |this: &mut Self| this.if_maskable(data, stride, |this| this.store_vectors(data, stride), scatter);
            self.either_way(pointer, vectors, scatter);
        } else {
            if self.shapes.of(pointer) != Shape::UNIFORM {
                self.remark_unless_transposed(data, "store lane by lane: the lanes' addresses are not close together");
            }
            self.if_transposable(data, Self::store_transposed, scatter);
        }
    }
}
