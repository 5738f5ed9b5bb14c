//! The operations of sub-groups. The gang is one register, which holds one sub-group or several narrow ones.

use lanewise_kir::{Collective, Combiner, Extent, Flags, InstData, Op, Ordering, Scope, Type, Value};
use smallvec::smallvec;

use super::{Wide, Widener};

impl Widener<'_, '_> {
    pub(super) fn collective(&mut self, data: &InstData, kind: Collective, width: u8) {
        assert_eq!(self.chunk_count(), 1, "a kernel with sub-groups runs one register at a time");
        let args: Vec<Value> = data.args.iter().map(|&arg| self.chunks(arg)[0]).collect();
        let result = match kind {
            Collective::Barrier => {
                // Lanes run in step, so only later passes must be held back.
                self.b.inst(Op::Fence(Ordering::AcqRel, Scope::Subgroup), Flags::NONE, &[], &[]);
                return;
            }
            Collective::Ballot => self.ballot(args[0], width),
            Collective::Shuffle => self.read_lanes(args[0], args[1], width),
            Collective::Combine(by, extent) => self.combine(args[0], by, extent, width.into()),
        };
        let is_varying = self.b.ty(result).is_wide();
        self.values[data.result()] = if is_varying { Wide::varying(smallvec![result]) } else { Wide::linear(result) };
    }

    /// In each lane, the first lane of its sub-group.
    fn subgroup_starts(&mut self, width: u8) -> Value {
        self.b.lanes(Type::I32.with_lanes(self.lanes()), |lane| lane & !u64::from(width - 1))
    }

    fn ballot(&mut self, votes: Value, width: u8) -> Value {
        let cast = self.b.and(votes, self.gang.mask[0]);
        let mut bits = self.b.op(Op::MaskBits, &[cast]);
        if width < self.lanes() {
            let all = self.b.splat(bits, self.lanes());
            let starts = self.subgroup_starts(width);
            let own = self.b.lshr(all, starts);
            bits = self.b.and_const(own, (1 << width) - 1);
        }
        self.b.cast(Op::Zext, bits, Type::I64)
    }

    fn read_lanes(&mut self, values: Value, mut lanes: Value, width: u8) -> Value {
        if width < self.lanes() {
            let within = self.b.and_const(lanes, u64::from(width - 1));
            let starts = self.subgroup_starts(width);
            lanes = self.b.or(starts, within);
        }
        self.b.op(Op::Permute, &[values, lanes])
    }

    fn combine(&mut self, values: Value, by: Combiner, extent: Extent, width: u64) -> Value {
        let ty = self.b.ty(values);
        let lanes = u64::from(ty.lanes);
        let identity = self.b.constant(ty, by.identity(ty.lane()));
        let mut partial = self.b.select(self.gang.mask[0], values, identity);
        let from_partners = |this: &mut Self, partial, distance| {
            let source = |lane| extent.partner(lane, distance, width).unwrap_or(lanes + lane);
            let table = this.b.func.table((0..lanes).map(source).collect());
            this.b.op(Op::Shuffle(table), &[partial, if extent == Extent::All { partial } else { identity }])
        };
        if extent == Extent::Exclusive {
            partial = from_partners(self, partial, 1);
        }
        for step in 0..width.ilog2() {
            let others = from_partners(self, partial, 1 << step);
            partial = self.b.op(by.op(), &[others, partial]);
        }
        partial
    }
}
