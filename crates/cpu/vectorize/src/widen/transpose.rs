//! Accesses of several values in a row by lanes that are far apart: one vector access for each lane, and shuffles.

use lanewise_kir::{Flags, InstData, Op, Space, Type, Value, Values};
use lanewise_opt::{Shape, components};

use super::Widener;
use crate::Target;

/// In bytes. Of rows up to this long, the next gang's are fetched ahead.
const SHORT_ROW: u64 = 2048;
const PREFETCH_DISTANCE: i64 = 256;

/// Whether this beats gathers, or stores lane by lane.
pub fn transposes(target: Target, data: &InstData, ty: Type, count: u64) -> bool {
    let has_cheap_masks = target.mask_registers || (target.lanes >= 8 && data.op.reads_memory());
    let least = if has_cheap_masks { if data.op.reads_memory() { 3 } else { 4 } } else { target.lanes.into() };
    ty.bits() >= 32 && (least..=target.lanes.into()).contains(&count) && !data.flags.has(Flags::VOLATILE)
}

impl Widener<'_, '_> {
    /// Runs `vectors` if it pays and every lane is on, and else `slow`.
    pub(super) fn if_transposable(
        &mut self,
        data: &InstData,
        vectors: impl FnOnce(&mut Self, &InstData) -> Values,
        slow: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        if self.is_transposed(data) { self.if_all_lanes(|this| vectors(this, data), slow) } else { slow(self) }
    }

    fn is_transposed(&self, data: &InstData) -> bool {
        let (ty, count) = components(self.source, data);
        self.is_fast_form && !self.shapes.is_uniform(data.args[0]) && transposes(self.gang.target, data, ty, count)
    }

    pub(super) fn remark_unless_transposed(&mut self, data: &InstData, text: &'static str) {
        let transposed = "a vector for each lane, transposed: the lanes' addresses are not close together";
        self.remark(data, if self.is_transposed(data) { transposed } else { text });
    }

    /// For each lane, the address and mask that put its values in its own part of a vector; and the length of a part.
    fn parts(&mut self, data: &InstData) -> (Vec<[Value; 2]>, usize) {
        let (ty, count) = components(self.source, data);
        let pointer = data.args[0];
        let lanes = self.lanes();
        let addresses: Vec<Value> = match self.shapes.of(pointer) {
            Shape::Linear { step, guess: false } => {
                let first = self.first(pointer);
                (0..self.width()).map(|lane| self.b.ptr_add_const(first, step.wrapping_mul(lane))).collect()
            }
            _ => self.addresses_of_lanes(pointer),
        };
        let length = count.next_power_of_two();
        let is_in_cache = matches!(self.source.ty(pointer).space(), Some(Space::Local | Space::Private));
        if length * u64::from(ty.bytes()) >= 4 * u64::from(lanes) && !is_in_cache {
            // The processor's own prefetcher loses track of so many rows.
            let step = self.shapes.of(pointer).step().filter(|step| step.unsigned_abs() <= SHORT_ROW);
            for &address in &addresses {
                let later = self.b.ptr_add_const(address, step.map_or(PREFETCH_DISTANCE, |step| step * self.width()));
                self.b.inst(Op::Prefetch, Flags::NONE, &[later], &[]);
            }
        }
        let part = |(address, lane): (Value, u64)| {
            let start = lane * length % u64::from(lanes);
            let mask = self.b.lanes(Type::I1.with_lanes(lanes), |at| (start..start + count).contains(&at).into());
            [self.b.ptr_add_const(address, -((start * u64::from(ty.bytes())) as i64)), mask]
        };
        (addresses.into_iter().zip(0..).map(part).collect(), length as usize)
    }

    /// Each component's chunks, one after another.
    pub(super) fn load_transposed(&mut self, data: &InstData) -> Values {
        let (parts, length) = self.parts(data);
        let ty = self.wide_type(data.result());
        let lanes = usize::from(self.lanes());
        let mut chunks = Vec::new();
        for chunk in parts.chunks(lanes) {
            let vector = |sharing: &[[Value; 2]]| {
                let bits = sharing.iter().fold(self.b.constant(ty.as_int(), 0), |bits, args| {
                    let loaded = self.b.emit(Op::LoadLanes, data.flags, args, &[ty.as_int()])[0];
                    self.b.or(bits, loaded)
                });
                self.b.bitcast(bits, ty)
            };
            let vectors: Values = chunk.chunks(lanes / length).map(vector).collect();
            chunks.push(self.split(&vectors));
        }
        (0..data.results().len()).flat_map(|component| chunks.iter().map(move |chunk| chunk[component])).collect()
    }

    pub(super) fn store_transposed(&mut self, data: &InstData) -> Values {
        let (parts, length) = self.parts(data);
        let lanes = usize::from(self.lanes());
        let values: Vec<Values> = data.args[1..].iter().map(|&value| self.chunks(value)).collect();
        for (index, chunk) in parts.chunks(lanes).enumerate() {
            let mut places: Values = values.iter().map(|value| value[index]).collect();
            places.resize(length, self.b.func.undef(self.wide_type(data.args[1])));
            for (vector, sharing) in self.weave(&places).into_iter().zip(chunk.chunks(lanes / length)) {
                for &[address, mask] in sharing {
                    self.b.inst(Op::StoreLanes, data.flags.without(Flags::NON_TEMPORAL), &[address, vector, mask], &[]);
                }
            }
        }
        Values::new()
    }
}
