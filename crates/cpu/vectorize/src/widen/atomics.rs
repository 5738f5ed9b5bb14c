//! An atomic operation runs lane by lane, or once for the whole gang where the lanes share the address.

use lanewise_kir::{AtomicOp, InstData, Op, Type, Value, Values};

use super::per_lane::{access, needs_no_lock};
use super::{Wide, Widener};

/// How the operands of several lanes become one.
struct Combining {
    op: Op,
    /// The operand that changes nothing.
    neutral: u64,
}

impl Combining {
    fn of(op: AtomicOp, ty: Type) -> Option<Combining> {
        let neutral = match op {
            AtomicOp::Sub => return Some(Combining { op: Op::Add, neutral: 0 }),
            AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax => 0,
            AtomicOp::And | AtomicOp::UMin => ty.mask(),
            AtomicOp::SMin => ty.mask() >> 1,
            AtomicOp::SMax => ty.sign_bit(),
            _ => return None,
        };
        Some(Combining { op: op.as_binary()?, neutral })
    }
}

impl Widener<'_, '_> {
    pub(super) fn atomic(&mut self, data: &InstData, op: AtomicOp) {
        let chunks = self.combined_atomic(data, op).unwrap_or_else(|| {
            let is_plain = needs_no_lock(self.source.ty(data.args[0]));
            self.remark(data, if is_plain { "update lane by lane" } else { "atomic operation lane by lane" });
            self.access_lane_by_lane(data)
        });
        if let Some(result) = data.results().next() {
            self.values[result] = Wide::varying(chunks);
        }
    }

    /// Each lane gets the value that it would have seen had the lanes gone in order.
    fn combined_atomic(&mut self, data: &InstData, op: AtomicOp) -> Option<Values> {
        let ty = self.source.ty(data.results().next()?);
        if !self.shapes.is_uniform(data.args[0]) || ty.bits() < 32 {
            return None;
        }
        let combining = Combining::of(op, ty)?;
        let apply = op.as_binary()?;
        let (earlier, total) = self.scan(data.args[1], &combining);
        let args = [self.first(data.args[0]), self.extract_first(total)];
        let old = access(self.b, data, &args, &[ty])[0];
        let old = self.b.splat(old, self.lanes());
        Some(earlier.into_iter().map(|earlier| self.b.op(apply, &[old, earlier])).collect())
    }

    /// For each lane, the operands of all lanes before it, combined; and those of all lanes, in every lane of a chunk.
    fn scan(&mut self, operand: Value, combining: &Combining) -> (Values, Value) {
        let lanes = u64::from(self.lanes());
        let chunks = self.chunks(operand);
        let neutral = self.b.constant(self.wide_type(operand), combining.neutral);
        let mut earlier = Values::new();
        let mut total = neutral;
        for (mask, chunk) in self.gang.mask.clone().into_iter().zip(chunks) {
            let mut sums = self.b.select(mask, chunk, neutral);
            for distance in (0..lanes.ilog2()).map(|log| 1 << log) {
                let lower = self.shuffle(neutral, sums, |lane| lanes + lane - distance);
                sums = self.b.op(combining.op, &[sums, lower]);
            }
            let without_own = self.shuffle(neutral, sums, |lane| lanes + lane - 1);
            let of_chunk = self.shuffle(sums, sums, |_| lanes - 1);
            earlier.push(self.b.op(combining.op, &[total, without_own]));
            total = self.b.op(combining.op, &[total, of_chunk]);
        }
        (earlier, total)
    }
}
