//! Tells a kernel how wide its device's sub-groups are. Each back end does so before it optimises.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Builder, Collective, Extent, Flags, Function, InstData, Op, Query, Type, Value, Values};
use smallvec::smallvec;

use crate::rewrite;

pub fn uses_subgroups(func: &Function) -> bool {
    func.has_op(Op::concerns_subgroups)
}

/// Who answers `subgroup_id` and `subgroup_lane` when sub-groups have the device's own width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SubgroupIds {
    BackEnd,
    /// They follow from the local ids.
    Computed,
}

/// Leaves no `subgroup_width`, no `enqueued_local_size`, and no operation that is wider than `widest` or has one lane.
pub fn settle_subgroups(func: &mut Function, widest: u8, ids: SubgroupIds) -> Result<()> {
    if !func.has_op(|op| op.concerns_subgroups() || matches!(op, Op::Query(Query::EnqueuedLocalSize, _))) {
        return Ok(());
    }
    let width = match func.subgroup_width.filter(|_| uses_subgroups(func)) {
        None => widest,
        Some(required) if required.is_power_of_two() && required <= widest.into() => required as u8,
        Some(required) => {
            let error = Diagnostic::unsupported(format!("sub-groups of {required} work-items in `{}`", func.name));
            return Err(error.help(format!("this device has the powers of two up to {widest}")));
        }
    };
    let keeps_ids = ids == SubgroupIds::BackEnd && width == widest;
    rewrite(func, |b, data| match data.op {
        Op::Query(query, d) if !(keeps_ids && matches!(query, Query::SubgroupId | Query::SubgroupLane)) => {
            let answer = answer(b, query, d, width)?;
            Some(smallvec![b.resize(answer, b.ty(data.result()), false)])
        }
        Op::Collective(kind, own) if own.min(width) == 1 => Some(alone(b, kind, data)),
        Op::Collective(kind, own) => {
            let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
            Some(b.emit(Op::Collective(kind, own.min(width)), data.flags, &data.args, &types))
        }
        _ => None,
    });
    Ok(())
}

fn ask(b: &mut Builder, query: Query, dimension: u8) -> Value {
    b.pure(Op::Query(query, dimension), Flags::NONE, &[], Type::I32)
}

/// An `i32`.
pub fn linear_local_id(b: &mut Builder) -> Value {
    (0..3).rev().fold(b.i32(0), |outer, dimension| {
        let size = ask(b, Query::LocalSize, dimension);
        let id = ask(b, Query::LocalId, dimension);
        let before = b.mul(outer, size);
        b.add(before, id)
    })
}

fn answer(b: &mut Builder, query: Query, dimension: u8, width: u8) -> Option<Value> {
    Some(match query {
        Query::EnqueuedLocalSize => ask(b, Query::LocalSize, dimension),
        Query::SubgroupWidth => b.i32(width.into()),
        Query::SubgroupId | Query::SubgroupLane => {
            let linear = linear_local_id(b);
            b.op_const(if query == Query::SubgroupId { Op::UDiv } else { Op::URem }, linear, width.into())
        }
        _ => return None,
    })
}

/// In a sub-group of one.
fn alone(b: &mut Builder, kind: Collective, data: &InstData) -> Values {
    match kind {
        Collective::Barrier => Values::new(),
        Collective::Ballot => smallvec![b.cast(Op::Zext, data.args[0], Type::I64)],
        Collective::Combine(by, Extent::Exclusive) => {
            let ty = b.ty(data.result());
            smallvec![b.constant(ty, by.identity(ty))]
        }
        Collective::Shuffle | Collective::Combine(..) => smallvec![data.args[0]],
    }
}
