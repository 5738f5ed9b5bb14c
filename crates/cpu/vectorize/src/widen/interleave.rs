//! Accesses whose lanes are a few elements apart, as whole vectors and shuffles. Nuzman, Rosen and Zaks (2006).
//!
//! A store masks the gaps between lanes, and so never writes them. A load may read a gap, but not past the last lane.

use lanewise_kir::{Flags, InstData, IntCond, Op, Type, Value, Values};
use lanewise_opt::components;

use super::Widener;

impl Widener<'_, '_> {
    pub(super) fn shuffle(&mut self, a: Value, b: Value, source_of: impl Fn(u64) -> u64) -> Value {
        let table = self.b.func.table((0..self.lanes().into()).map(source_of).collect());
        self.b.op(Op::Shuffle(table), &[a, b])
    }

    /// A vector whose lane `i` is element `source_of(i)` of all `inputs` in a row.
    fn pick(&mut self, inputs: &[Value], source_of: impl Fn(u64) -> u64) -> Value {
        let lanes = u64::from(self.lanes());
        (1..inputs.len() as u64).fold(inputs[0], |picked, next| {
            self.shuffle(picked, inputs[next as usize], |lane| match source_of(lane) {
                source if source / lanes == next => lanes + source % lanes,
                source if source / lanes == 0 && next == 1 => source,
                _ => lane,
            })
        })
    }

    /// Shuffles each run of `length` lanes as if it were a whole vector.
    fn shuffle_runs(&mut self, a: Value, b: Value, length: u64, source_of: impl Fn(u64) -> u64) -> Value {
        let lanes = u64::from(self.lanes());
        self.shuffle(a, b, |lane| {
            let source = source_of(lane % length);
            source / length * lanes + lane / length * length + source % length
        })
    }

    /// A vector of two halves, each of which is counted through all `inputs` in a row.
    fn halves(&mut self, inputs: &[Value], [low, high]: [usize; 2]) -> Value {
        let half = u64::from(self.lanes()) / 2;
        let start = |index: u64| [low % 2, 2 + high % 2][index as usize] as u64 * half;
        self.shuffle(inputs[low / 2], inputs[high / 2], |lane| start(lane / half) + lane % half)
    }

    fn goes_by_halves(&self, stride: usize) -> bool {
        self.gang.target.has_halves() && stride > 1 && stride.is_power_of_two()
    }

    /// From vectors in memory order to one vector for each place within the stride.
    pub(super) fn split(&mut self, vectors: &[Value]) -> Values {
        let stride = vectors.len();
        let lanes = u64::from(self.lanes());
        if !self.goes_by_halves(stride) {
            return self.split_runs(vectors, lanes);
        }
        let sorted: Values = (0..stride).map(|index| self.halves(vectors, [index, stride + index])).collect();
        self.split_runs(&sorted, lanes / 2)
    }

    fn split_runs(&mut self, vectors: &[Value], length: u64) -> Values {
        let stride = vectors.len() as u64;
        if stride == 1 || !stride.is_multiple_of(2) {
            return (0..stride).map(|place| self.pick(vectors, |lane| lane * stride + place)).collect();
        }
        let [even, odd] = [0, 1].map(|parity| {
            let of_pair = |pair: &[Value]| self.shuffle_runs(pair[0], pair[1], length, |lane| 2 * lane + parity);
            let half: Values = vectors.chunks(2).map(of_pair).collect();
            self.split_runs(&half, length)
        });
        even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
    }

    /// The inverse of `split`.
    pub(super) fn weave(&mut self, places: &[Value]) -> Values {
        let stride = places.len();
        let lanes = u64::from(self.lanes());
        if !self.goes_by_halves(stride) {
            return self.weave_runs(places, lanes);
        }
        let sorted = self.weave_runs(places, lanes / 2);
        let place = |half: usize| half % stride * 2 + half / stride;
        (0..stride).map(|index| self.halves(&sorted, [2 * index, 2 * index + 1].map(place))).collect()
    }

    fn weave_runs(&mut self, places: &[Value], length: u64) -> Values {
        let stride = places.len() as u64;
        if stride == 1 || !stride.is_multiple_of(2) {
            let lanes = u64::from(self.lanes());
            let source_of = |element: u64| element % stride * lanes + element / stride;
            return (0..stride).map(|vector| self.pick(places, |lane| source_of(vector * lanes + lane))).collect();
        }
        let [even, odd] = [0, 1]
            .map(|parity| self.weave_runs(&places.iter().copied().skip(parity).step_by(2).collect::<Values>(), length));
        let halves = even.into_iter().zip(odd).flat_map(|pair| [(pair, 0), (pair, length / 2)]);
        halves
            .map(|((a, b), start)| self.shuffle_runs(a, b, length, |lane| start + lane / 2 + lane % 2 * length))
            .collect()
    }

    /// From the order of lanes to that of memory, or back.
    fn in_direction_of(&mut self, stride: i64, value: Value) -> Value {
        let last = u64::from(self.lanes()) - 1;
        if stride < 0 { self.shuffle(value, value, |lane| last - lane) } else { value }
    }

    /// The address and mask of each vector that one chunk covers, from component `first` on.
    fn vectors(&mut self, data: &InstData, stride: i64, chunk: usize, first: u64) -> Vec<(Value, Value)> {
        let (ty, count) = components(self.source, data);
        let size = i64::from(ty.bytes());
        let lanes = u64::from(self.lanes());
        let span = stride.unsigned_abs();
        let lowest_lane = chunk as i64 * lanes as i64 + if stride < 0 { lanes as i64 - 1 } else { 0 };
        let pointer = self.first(data.args[0]);
        let mask = self.gang.mask[chunk];
        let is_full = self.b.func.as_const(mask) == Some(1);
        let vector = |index: u64| {
            let element = |lane: u64| index * lanes + lane;
            let is_touched = |lane: u64| match is_full && data.op.reads_memory() {
                true => element(lane) < (lanes - 1) * span + count,
                false => element(lane) % span < count,
            };
            let touched = self.b.lanes(self.b.ty(mask), |lane| is_touched(lane).into());
            let mut on = mask;
            if stride != 1 {
                let wide = self.b.cast(Op::Sext, mask, Type::I32);
                let last = lanes - 1;
                let owner = |lane| if stride < 0 { last - element(lane) / span } else { element(lane) / span };
                let spread = self.shuffle(wide, wide, owner);
                on = self.b.icmp_const(IntCond::Slt, spread, 0);
            }
            let offset = (lowest_lane * stride + (index * lanes + first) as i64) * size;
            (self.b.ptr_add_const(pointer, offset), self.b.and(on, touched))
        };
        (0..span).map(vector).collect()
    }

    /// With a stride of one element, the components of neighbouring lanes overlap, and each is an access of its own.
    fn runs(&self, data: &InstData, stride: i64) -> impl Iterator<Item = (u64, usize)> + use<> {
        let (_, count) = components(self.source, data);
        let length = count.min(stride.unsigned_abs()) as usize;
        (0..count).step_by(length).map(move |first| (first, length))
    }

    /// Each component's chunks, one after another.
    pub(super) fn load_vectors(&mut self, data: &InstData, stride: i64) -> Values {
        let ty = self.wide_type(data.result());
        let chunks = self.chunk_count();
        let mut results: Values = smallvec::smallvec![self.b.func.undef(ty); chunks * data.results().len()];
        for ((first, length), chunk) in
            self.runs(data, stride).flat_map(|run| (0..chunks).map(move |chunk| (run, chunk)))
        {
            let vectors = self.vectors(data, stride, chunk, first);
            let load = |(address, mask)| self.b.emit(Op::LoadLanes, data.flags, &[address, mask], &[ty])[0];
            let loaded: Values = vectors.into_iter().map(load).collect();
            for (place, value) in self.split(&loaded).into_iter().take(length).enumerate() {
                results[(first as usize + place) * chunks + chunk] = self.in_direction_of(stride, value);
            }
        }
        results
    }

    pub(super) fn store_vectors(&mut self, data: &InstData, stride: i64) -> Values {
        let values: Vec<Values> = data.args[1..].iter().map(|&value| self.chunks(value)).collect();
        let gap = self.b.func.undef(self.wide_type(data.args[1]));
        let chunks = self.chunk_count();
        let mut stores: Vec<[Value; 3]> = Vec::new();
        for ((first, length), chunk) in
            self.runs(data, stride).flat_map(|run| (0..chunks).map(move |chunk| (run, chunk)))
        {
            let run = &values[first as usize..][..length];
            let mut places: Values = run.iter().map(|value| self.in_direction_of(stride, value[chunk])).collect();
            places.resize(stride.unsigned_abs() as usize, gap);
            let woven = self.weave(&places).into_iter().zip(self.vectors(data, stride, chunk, first));
            stores.extend(woven.map(|(value, (address, mask))| [address, value, mask]));
        }
        let has_gaps = values.len() as i64 != stride;
        self.store_without_gaps(&stores, data.flags.without(Flags::NON_TEMPORAL.when(has_gaps)))
    }

    /// Each store is an address, a vector and a mask.
    pub(super) fn store_without_gaps(&mut self, stores: &[[Value; 3]], flags: Flags) -> Values {
        if flags.has(Flags::NON_TEMPORAL) && stores.iter().all(|store| self.is_whole(store)) {
            return self.stream(stores, flags);
        }
        self.store_all(stores, flags.without(Flags::NON_TEMPORAL))
    }

    /// Whether a store fills whole registers, with no mask.
    fn is_whole(&self, &[_, value, mask]: &[Value; 3]) -> bool {
        self.b.func.as_const(mask) == Some(1) && self.b.ty(value).bits() >= 32
    }

    fn store_all(&mut self, stores: &[[Value; 3]], flags: Flags) -> Values {
        for args in stores {
            self.b.inst(Op::StoreLanes, flags, args, &[]);
        }
        Values::new()
    }

    /// Only an aligned vector can go past the cache.
    fn stream(&mut self, stores: &[[Value; 3]], flags: Flags) -> Values {
        let address = self.b.bitcast(stores[0][0], Type::I64);
        let [aligned, other] = [(); 2].map(|()| self.b.func.add_block());
        let excess = self.b.and_const(address, 4 * u64::from(self.lanes()) - 1);
        let is_aligned = self.b.icmp_const(IntCond::Eq, excess, 0);
        self.b.branch(is_aligned, aligned, other);
        self.b.block = aligned;
        let cached = flags.without(Flags::NON_TEMPORAL);
        self.with_fallback(other, |this| this.store_all(stores, flags), |this| this.store_all(stores, cached))
    }
}
