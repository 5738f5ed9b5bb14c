//! Chooses the dimension of the launch that lanes run along. Many kernels take their row from the first id and their
//! column from the second, and so touch neighbouring memory only along the second.

use lanewise_kir::{Cfg, Function, InstData, Op, Query};
use lanewise_opt::{Guessing, Shape, Shapes, structurize, waiting_loops};

use crate::{Assumptions, LONG_AXIS, Target, cost};

/// Another dimension must be clearly better than the first.
const HANDICAP: f32 = 1.3;
/// For a dimension that fills few of a gang's lanes.
const SHORTNESS: f32 = 4.0;

fn dimension_of(data: &InstData) -> Option<u8> {
    if let Op::Query(Query::GlobalId | Query::LocalId, d) = data.op { Some(d) } else { None }
}

pub fn choose(func: &Function, local_size: Option<[u32; 3]>, target: Target, assumed: &Assumptions) -> u8 {
    let is_long = local_size.map_or(assumed.long_axes, |size| size.map(|length| u64::from(length) >= LONG_AXIS));
    let order = Cfg::new(func).order;
    let is_used = |&d: &u8| func.insts_in(&order).any(|data| dimension_of(data) == Some(d));
    let others: Vec<u8> = (1..3).filter(|&d| is_long[usize::from(d)]).filter(is_used).collect();
    let Some(code) = (!others.is_empty()).then(|| structurize(func).ok()).flatten() else { return 0 };
    // A work-item may wait for any that comes before it in the launch's own order.
    if !waiting_loops(&code).is_empty() {
        return 0;
    }
    let cost_along = |d: u8| {
        let source = |data: &InstData| (dimension_of(data)? == d).then_some(Shape::CONSECUTIVE);
        let shapes = Shapes::new(&code, &[], Some(Guessing { lanes: target.lanes.into(), restarts: false }), source);
        cost::of_work_item(&code, &shapes, target).in_gang
    };
    let first = cost_along(0) * if is_long[0] { 1.0 } else { SHORTNESS };
    let costs = others.into_iter().map(|d| (cost_along(d) * HANDICAP, d));
    costs.fold((first, 0), |best, other| if other.0 < best.0 { other } else { best }).1
}

/// What dimension `d` is called once `axis` has changed places with the first.
pub fn swapped(d: u8, axis: u8) -> u8 {
    if d == axis {
        0
    } else if d == 0 {
        axis
    } else {
        d
    }
}

pub fn make_first(func: &mut Function, axis: u8) {
    for data in func.insts.values_mut() {
        match &mut data.op {
            Op::Query(Query::WorkDim, _) => {}
            Op::Query(_, d) => *d = swapped(*d, axis),
            _ => {}
        }
    }
}
