//! The operations of sub-groups, as intrinsics on a wave. A wave holds one sub-group or several narrow ones.
//!
//! Lanes that are off cannot hold partial results without whole-wave mode, so combining visits the lanes in a loop.

use lanewise_kir::{Builder, Collective, Combiner, Effects, Extent, Flags, Function, IntCond, Op, Ordering, Scope};
use lanewise_kir::{Type, Value};
use lanewise_opt::{linear_local_id, rewrite};
use smallvec::smallvec;

use crate::Target;
use crate::hardware::Hardware;
use crate::intrinsics::intrinsic;

/// Needs settled sub-groups.
pub fn expand(func: &mut Function, target: &Target) -> bool {
    let is_collective = |op| matches!(op, Op::Collective(..));
    func.has_op(is_collective)
        && rewrite(func, |b, data| {
            let Op::Collective(kind, width) = data.op else { return None };
            let subgroup = Subgroup::new(b, width.into(), target);
            Some(smallvec![match kind {
                Collective::Barrier => {
                    return Some(b.emit(Op::Fence(Ordering::AcqRel, Scope::Group), Flags::NONE, &[], &[]));
                }
                Collective::Ballot => subgroup.ballot(b, data.args[0]),
                Collective::Shuffle => subgroup.shuffle(b, data.args[0], data.args[1], target),
                Collective::Combine(by, extent) => subgroup.combine(b, data.args[0], by, extent),
            }])
        })
}

/// The values are `i32`s that count the lanes of the wave.
struct Subgroup {
    width: u64,
    own_lane: Value,
    first_lane: Value,
}

fn wave_ballot(b: &mut Builder, vote: Value) -> Value {
    intrinsic(b, "llvm.amdgcn.ballot", Effects::Reads, &[vote], &[Type::I64])[0]
}

/// Offers `step` the result so far, and the number and `value` of each lane of the wave that is on.
fn fold_lanes(
    b: &mut Builder,
    value: Value,
    first: Value,
    step: impl FnOnce(&mut Builder, Value, Value, Value) -> Value,
) -> Value {
    let ty = b.ty(value);
    let bits = b.bitcast(value, ty.as_int());
    let words = if ty.bits() < 32 { b.cast(Op::Zext, bits, Type::I32) } else { bits };
    let always = b.bool(true);
    let all = wave_ballot(b, always);
    let last = b.do_while(&[all, first], |b, current| {
        let lane = b.op(Op::Ctz, &[current[0]]);
        let lane = b.cast(Op::Trunc, lane, Type::I32);
        let theirs = intrinsic(b, "llvm.amdgcn.readlane", Effects::Reads, &[words, lane], &[b.ty(words)])[0];
        let theirs = b.resize(theirs, ty.as_int(), false);
        let theirs = b.bitcast(theirs, ty);
        let result = step(b, current[1], lane, theirs);
        let below = b.sub_const(current[0], 1);
        let left = b.and(current[0], below);
        (b.icmp_const(IntCond::Ne, left, 0), smallvec![left, result])
    });
    last[1]
}

impl Subgroup {
    fn new(b: &mut Builder, width: u64, target: &Target) -> Subgroup {
        let wave = target.isa.lanes() as u64;
        let linear = linear_local_id(b);
        Subgroup { width, own_lane: b.and_const(linear, wave - 1), first_lane: b.and_const(linear, wave - width) }
    }

    fn ballot(&self, b: &mut Builder, vote: Value) -> Value {
        let all = wave_ballot(b, vote);
        let first = b.cast(Op::Zext, self.first_lane, Type::I64);
        let own = b.lshr(all, first);
        b.and_const(own, u64::MAX >> (64 - self.width))
    }

    fn shuffle(&self, b: &mut Builder, value: Value, lane: Value, target: &Target) -> Value {
        let within = b.and_const(lane, self.width - 1);
        let wanted = b.or(self.first_lane, within);
        let reaches = self.width <= 32 || target.isa.has(Hardware::PermutesAcrossHalves);
        if target.isa.has(Hardware::PermutesLanes) && reaches {
            let address = b.shl_const(wanted, 2);
            return intrinsic(b, "llvm.amdgcn.ds.bpermute", Effects::Reads, &[address, value], &[Type::I32])[0];
        }
        fold_lanes(b, value, value, |b, found, lane, theirs| {
            let is_wanted = b.icmp(IntCond::Eq, lane, wanted);
            b.select(is_wanted, theirs, found)
        })
    }

    fn combine(&self, b: &mut Builder, value: Value, by: Combiner, extent: Extent) -> Value {
        let ty = b.ty(value);
        let identity = b.constant(ty, by.identity(ty));
        let end = match extent {
            Extent::All => b.add_const(self.first_lane, self.width),
            Extent::Inclusive => b.add_const(self.own_lane, 1),
            Extent::Exclusive => self.own_lane,
        };
        let count = b.sub(end, self.first_lane);
        fold_lanes(b, value, identity, |b, partial, lane, theirs| {
            let place = b.sub(lane, self.first_lane);
            let counts = b.icmp(IntCond::Ult, place, count);
            let combined = b.op(by.op(), &[partial, theirs]);
            b.select(counts, combined, partial)
        })
    }
}
