//! Loads and stores, by the shape of their addresses: one for all lanes, a run of vectors, a gather, or lane by lane.

use lanewise_kir::{Block, Flags, Heat, InstData, Value, Values};
use lanewise_opt::{Shape, components};

use super::stairs::Stairs;
use super::{Wide, Widener};
use crate::grouping::MAX_STRIDE;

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
        self.if_guards_hold(&self.values[pointer].guards.clone(), fast, slow)
    }

    fn if_guards_hold(
        &mut self,
        guards: &[Value],
        fast: impl FnOnce(&mut Self) -> Values,
        slow: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        if self.rely_on_guards(guards) {
            return fast(self);
        }
        let wrong = self.b.func.add_block();
        self.leave_unless(guards, wrong);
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

    pub(super) fn load(&mut self, data: &InstData) {
        let pointer = data.args[0];
        if self.shapes.is_uniform(data.result()) {
            assert!(self.rely_on(pointer), "a load from a guess is uniform only where the gang can restart");
            data.results()
                .zip(self.load_once(data))
                .for_each(|(result, value)| self.values[result] = Wide::linear(value));
            return;
        }
        let vectors = self.load_bytes(data).unwrap_or_else(|| self.load_chunks(data));
        for (result, vectors) in data.results().zip(vectors.chunks(vectors.len() / data.results().len())) {
            self.values[result] = self.holding(Values::from_slice(vectors));
        }
    }

    /// Each component's vectors, if shuffles of whole registers give them best.
    fn load_bytes(&mut self, data: &InstData) -> Option<Values> {
        let pointer = data.args[0];
        if data.must_run() {
            return None;
        }
        let is_narrow = self.source.ty(data.result()).bits() < 32;
        let stairs = Stairs::of(self.source, self.shapes, pointer);
        let step = self.shapes.of(pointer).step().filter(|step| is_narrow && (1..=64).contains(&step.unsigned_abs()));
        let offsets = match stairs {
            Some(stairs) => stairs.offsets(self.width()),
            None => (0..self.width()).map(|lane| Some(step? * lane)).collect::<Option<_>>()?,
        };
        let plan = self.plan_load(data, &offsets)?;
        let slow = |this: &mut Self| {
            let chunks = this.gather(data);
            this.as_planned(chunks, &plan)
        };
        let whole = |this: &mut Self| {
            let address = this.first_of_stairs(pointer);
            this.load_by_plan(data, address, &plan)
        };
        let partial = |this: &mut Self| match this.vector_stride(data).filter(|_| this.gang.target.mask_registers) {
            Some(stride) => {
                let chunks = this.load_vectors(data, stride);
                this.as_planned(chunks, &plan)
            }
            None => slow(this),
        };
        let guards = match stairs {
            Some(stairs) => Values::from_slice(&[self.test_stairs(&stairs)]),
            None => self.values[pointer].guards.clone(),
        };
        Some(self.if_guards_hold(&guards, |this| this.if_all_lanes(whole, partial), slow))
    }

    /// Each component's chunks, one after another.
    fn load_chunks(&mut self, data: &InstData) -> Values {
        let pointer = data.args[0];
        let gather = |this: &mut Self| this.gather(data);
        match (self.shapes.of(pointer).step(), self.vector_stride(data)) {
            (Some(0), _) => {
                let lanes = self.lanes();
                let count = self.chunk_count();
                let spread = |this: &mut Self| {
                    this.load_once(data).into_iter().flat_map(|x| vec![this.b.splat(x, lanes); count]).collect()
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
        }
    }

    /// At the first lane's address.
    fn load_once(&mut self, data: &InstData) -> Values {
        let types = vec![self.source.ty(data.result()); data.results().len()];
        let address = self.first(data.args[0]);
        self.b.emit(data.op, data.flags, &[address], &types)
    }

    pub(super) fn store(&mut self, data: &InstData) {
        let pointer = data.args[0];
        let scatter = |this: &mut Self| this.access_lane_by_lane(data);
        if data.args.iter().all(|&arg| self.shapes.is_uniform(arg)) {
            let args: Values = data.args.iter().map(|&arg| self.first(arg)).collect();
            self.b.inst(data.op, data.flags, &args, &[]);
        } else if self.stores_bytes(data) {
            let stride = data.args.len() as i64 - 1;
            let partial = |this: &mut Self| match this.gang.target.mask_registers {
                true => this.store_vectors(data, stride),
                false => scatter(this),
            };
            self.either_way(pointer, |this| this.if_all_lanes(|this| this.store_bytes(data), partial), scatter);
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
