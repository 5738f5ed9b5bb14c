//! Values that have a lane for each channel of a work-item. Their chunks hold them in the order of memory: all channels
//! of the first work-item, then those of the second.

use lanewise_kir::{InstData, IntCond, Op, Type, Value, Values};
use smallvec::smallvec;

use super::packed::is_packable;
use super::{Wide, Widener};

impl Widener<'_, '_> {
    /// Gives each of the channels of `ty` its work-item's value. The vectors may be packed.
    pub(super) fn spread(&mut self, vectors: &[Value], ty: Type) -> Values {
        let vector = self.b.ty(vectors[0]);
        if !ty.is_wide() {
            return vectors.into();
        }
        if vector.is_bool() {
            let words: Values = vectors.iter().map(|&mask| self.b.cast(Op::Sext, mask, Type::I32)).collect();
            return self.spread(&words, ty).into_iter().map(|word| self.b.icmp_const(IntCond::Slt, word, 0)).collect();
        }
        let lanes = u64::from(vector.lanes);
        let channels = u64::from(ty.lanes);
        let count = (self.width() as u64 * channels).div_ceil(lanes);
        let one = |index: u64| {
            let from = vectors[(index / channels) as usize];
            let table = self.b.func.table((0..lanes).map(|lane| (index * lanes + lane) / channels % lanes).collect());
            self.b.op(Op::Shuffle(table), &[from, from])
        };
        (0..count).map(one).collect()
    }

    /// Puts each work-item's channels in another order. No work-item is in two vectors.
    pub(super) fn swizzle(&mut self, vectors: &[Value], order: &[u64]) -> Values {
        let channels = order.len() as u64;
        let source_of = |lane: u64| lane - lane % channels + order[(lane % channels) as usize];
        let table = self.b.func.table((0..self.b.ty(vectors[0]).lanes.into()).map(source_of).collect());
        vectors.iter().map(|&vector| self.b.op(Op::Shuffle(table), &[vector, vector])).collect()
    }

    /// The result of an operation that makes channels or moves them.
    pub(super) fn channel_operation(&mut self, data: &InstData) -> Option<Wide> {
        let ty = self.source.ty(data.result());
        let count = self.chunks_of_type(ty);
        Some(Wide::varying(match data.op {
            Op::Lanes(table) => self.repeating(&self.source.tables[table], self.wide_type(data.result()), count),
            Op::Splat if self.shapes.is_uniform(data.args[0]) => smallvec![self.chunks(data.args[0])[0]; count],
            Op::Splat => {
                let chunks = self.chunks(data.args[0]);
                self.spread(&chunks, ty)
            }
            Op::Shuffle(table) => {
                let chunks = self.chunks(data.args[0]);
                self.swizzle(&chunks, &self.source.tables[table])
            }
            _ => return None,
        }))
    }

    /// The address and the mask of each vector of `element` that the gang's values of `ty` fill.
    fn channel_vectors(&mut self, pointer: Value, ty: Type, element: Type) -> Vec<[Value; 2]> {
        let per_item = (ty.total_bits() / element.bits()) as u8;
        let masks = self.spread(&self.gang.mask.clone(), Type::I1.with_lanes(per_item));
        let first = self.first(pointer);
        let size = i64::from(element.bytes()) * i64::from(self.lanes());
        masks.into_iter().zip(0..).map(|(mask, index)| [self.b.ptr_add_const(first, index * size), mask]).collect()
    }

    pub(super) fn load_channels(&mut self, data: &InstData) {
        let pointer = data.args[0];
        let ty = self.source.ty(data.result());
        assert!(self.rely_on(pointer), "channels stay together only where their address is certain");
        let load = |this: &mut Self, element: Type| -> Values {
            let vector = element.with_lanes(this.lanes());
            let vectors = this.channel_vectors(pointer, ty, element);
            vectors.iter().map(|args| this.b.emit(Op::LoadLanes, data.flags, args, &[vector])[0]).collect()
        };
        let is_full = self.gang.mask.iter().all(|&mask| self.b.func.as_const(mask) == Some(1));
        self.values[data.result()] = if !is_packable(ty) || (is_full && !self.loads_packed(data)) {
            Wide::varying(load(self, ty.lane()))
        } else if is_full {
            let address = self.first(pointer);
            Wide::packed(self.load_run(address, self.width() * i64::from(ty.total_bits() / 8), ty.bits(), data.flags))
        } else {
            let words = load(self, Type::I32);
            Wide::packed(words.into_iter().map(|word| self.reinterpret(word, ty.bits())).collect())
        };
    }

    pub(super) fn store_channels(&mut self, data: &InstData) {
        let pointer = data.args[0];
        let ty = self.source.ty(data.args[1]);
        assert!(self.rely_on(pointer), "channels stay together only where their address is certain");
        let values = if is_packable(ty) { self.packed(data.args[1]) } else { self.chunks(data.args[1]) };
        let by_lanes = |this: &mut Self| {
            let element = if is_packable(ty) { Type::I32 } else { ty.lane() };
            let vectors = this.channel_vectors(pointer, ty, element);
            let store = |([address, mask], &value): ([Value; 2], &Value)| {
                [address, if is_packable(ty) { this.reinterpret(value, 32) } else { value }, mask]
            };
            let stores: Vec<[Value; 3]> = vectors.into_iter().zip(&values).map(store).collect();
            this.store_without_gaps(&stores, data.flags)
        };
        let whole = |this: &mut Self| {
            if !is_packable(ty) {
                return by_lanes(this);
            }
            let address = this.first(pointer);
            this.store_run(address, this.width() * i64::from(ty.total_bits() / 8), &values, data.flags)
        };
        self.if_all_lanes(whole, by_lanes);
    }
}
