//! Cuts a kernel at its barriers. A piece is all the code from the start, or from one barrier, up to the next ones.
//!
//! A value that lives across a barrier is computed again if that is cheap, carried in a register if the whole group
//! shares it, and otherwise saved for each work-item. If a barrier stands where work-items may have parted, as after
//! an early return, each work-item also saves which barrier it waits at.
//!
//! Each piece is a function of its own, which holds only its own code and takes only the values that it needs.

mod copy;
mod live;
mod placement;
mod walking;

use lanewise_base::Result;
use lanewise_kir::{Align, Block, Cfg, Function, Op, Query, SecondaryMap, Space, Type, Value};
use lanewise_opt::{Guessing, Shape, Shapes, Structured, blocks_of, remove_dead_code, structurize};
use rustc_hash::FxHashMap;

use crate::Target;
use crate::piece::lane_source;
use crate::place::Layout;

/// In instructions.
const MAX_RECOMPUTED: u32 = 16;
/// Each saved value has an array of its own, which starts a cache line.
const ARRAY_ALIGN: u64 = 64;

/// The number that stands for the end of the kernel where a next piece is named. No piece leads back to piece 0.
pub const END: u64 = 0;

/// Piece 0 starts the kernel, and piece `n` follows barrier `n - 1`.
pub struct Pieces {
    pub all: Vec<Piece>,
    /// If work-items may have parted, the parameter that points to where the next piece's number is left in place of
    /// being returned.
    pub next_in_memory: Option<usize>,
}

pub struct Piece {
    /// It takes the kernel's parameters and then the values that are carried to it. With barriers, it returns the next
    /// piece's number and then the values to carry on.
    pub func: Function,
    pub successors: Vec<Successor>,
}

pub struct Successor {
    /// A piece, or [`END`].
    pub number: u64,
    /// The indices of the results that it takes.
    pub carried: Vec<usize>,
}

/// How a value gets across a barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    Recompute,
    Carry,
    /// In the array at this offset. With a step, one work-item's value gives its gang's.
    Save {
        offset: u64,
        step: Option<i64>,
    },
}

struct Barrier {
    /// The block that follows it.
    resume: Block,
    /// The values that live across it, in order.
    live: Vec<Value>,
}

/// Where work-items that may have parted say which piece they wait for.
#[derive(Clone, Copy)]
struct Waiting {
    /// The offset of the array with each work-item's answer.
    offset: u64,
    /// Points to the answer of some work-item that has not ended.
    next_piece: Value,
}

/// The kernel with a block's end in place of each barrier, and all that is decided about it.
struct Plan {
    func: Function,
    barriers: Vec<Barrier>,
    /// For each block that ends in a barrier, the piece that comes next.
    next_piece: FxHashMap<Block, u64>,
    keep: SecondaryMap<Value, Option<Keep>>,
    /// Points to the arrays of saved values.
    saved: Value,
    waiting: Option<Waiting>,
}

pub fn cut(func: Function, layout: &mut Layout, target: Target) -> Result<Pieces> {
    if layout.row_pitch.is_none() {
        let successors = vec![Successor { number: END, carried: Vec::new() }];
        return Ok(Pieces { all: vec![Piece { func, successors }], next_in_memory: None });
    }
    let plan = Plan::new(&func, layout, target)?;
    let all = (0..=plan.barriers.len()).map(|number| copy::piece(&plan, number)).collect();
    Ok(Pieces { all, next_in_memory: plan.waiting.map(|_| layout.bindings.len() - 1) })
}

impl Plan {
    fn new(kernel: &Function, layout: &mut Layout, target: Target) -> Result<Plan> {
        let mut code = structurize(kernel)?;
        let differs = |op: Op| match op {
            Op::Query(Query::GlobalId | Query::LocalId, d) => {
                layout.local_size.is_none_or(|size| size[usize::from(d)] > 1)
            }
            _ => op.concerns_subgroups() || matches!(op, Op::LaneId | Op::GangId),
        };
        let shapes_in_group =
            |code: &Structured| Shapes::of_every_lane(code, None, |data| differs(data.op).then_some(Shape::Varying));
        let mut in_group = shapes_in_group(&code);
        let may_part = placement::has_divergent_barrier(&code.func, &code.body, &in_group);
        let costs = recomputation_costs(&code.func, &blocks_of(&code.body));
        if !may_part && walking::share_distances(&mut code, &in_group, &costs) {
            remove_dead_code(&mut code.func);
            in_group = shapes_in_group(&code);
        }
        let guessing = Guessing { lanes: 4 * u32::from(target.lanes), restarts: false };
        let in_row = Shapes::of_every_lane(&code, Some(guessing), lane_source);

        let mut func = code.func;
        if !may_part {
            placement::add_barriers_at_joins(&mut func, &code.body);
        }
        let cuts = placement::split_blocks(&mut func);
        let cfg = Cfg::new(&func);
        let mut barriers = live::across(&func, &cfg, &cuts);
        let costs = recomputation_costs(&func, &cfg.order);
        let is_carried = |value: Value| !may_part && costs[value] > MAX_RECOMPUTED && in_group.is_uniform(value);
        let mut keep = SecondaryMap::<Value, Option<Keep>>::new();
        for barrier in &mut barriers {
            let is_in_question = |value: &Value| costs[*value] > MAX_RECOMPUTED && !is_carried(*value);
            for value in barrier.live.iter().copied().filter(is_in_question).collect::<Vec<_>>() {
                if let Some(carried) = linear_in_carried(&func, value, &in_row, &costs, &is_carried) {
                    keep[value] = Some(Keep::Recompute);
                    barrier.live.extend(carried);
                }
            }
            barrier.live.sort_unstable();
            barrier.live.dedup();
        }

        let items = layout.items;
        let mut saved_bytes = 0;
        let mut add_array = |ty: Type| {
            let offset = saved_bytes;
            saved_bytes += (items * u64::from(saved_type(ty).bytes())).next_multiple_of(ARRAY_ALIGN);
            offset
        };
        for &value in barriers.iter().flat_map(|barrier| &barrier.live) {
            keep[value].get_or_insert_with(|| {
                if costs[value] <= MAX_RECOMPUTED {
                    return Keep::Recompute;
                }
                if is_carried(value) {
                    return Keep::Carry;
                }
                let shape = in_row.of(value);
                let step = shape.step().filter(|_| !may_part && !shape.is_guess());
                Keep::Save { offset: add_array(func.ty(value)), step }
            });
        }
        let answers = may_part.then(|| add_array(Type::I32));

        let mut add_scratch =
            |bytes| layout.add_scratch(&mut func, Type::ptr64(Space::Private), 1, bytes, Align::of(8));
        let saved = add_scratch(saved_bytes)?;
        let waiting = match answers {
            Some(offset) => Some(Waiting { offset, next_piece: add_scratch(4)? }),
            None => None,
        };
        let next_piece = cuts.iter().map(|cut| cut.before).zip(1..).collect();
        Ok(Plan { func, barriers, next_piece, keep, saved, waiting })
    }

    fn keep(&self, value: Value) -> Keep {
        self.keep[value].expect("the value lives across a barrier")
    }

    /// The values that piece `number` takes after the kernel's parameters.
    fn carried_to(&self, number: u64) -> impl Iterator<Item = Value> {
        self.live_into(number).iter().copied().filter(|&value| self.keep(value) == Keep::Carry)
    }

    fn live_into(&self, number: u64) -> &[Value] {
        number.checked_sub(1).map_or(&[], |barrier| &self.barriers[barrier as usize].live)
    }
}

/// How many instructions make each value from parameters and ids alone.
fn recomputation_costs(func: &Function, order: &[Block]) -> SecondaryMap<Value, u32> {
    let mut costs = SecondaryMap::with_default(u32::MAX);
    for &param in func.params() {
        costs[param] = 0;
    }
    for data in func.insts_in(order).filter(|data| data.op.is_pure()) {
        let args = data.args.iter().filter(|&&arg| !func.is_literal(arg));
        costs[data.result()] = args.fold(1, |sum: u32, &arg| sum.saturating_add(costs[arg]));
    }
    costs
}

/// The carried values from which a few instructions make `value`, if it and all steps on the way are linear along a row.
fn linear_in_carried(
    func: &Function,
    value: Value,
    in_row: &Shapes,
    costs: &SecondaryMap<Value, u32>,
    is_carried: &impl Fn(Value) -> bool,
) -> Option<Vec<Value>> {
    let mut carried = Vec::new();
    let mut pending = vec![value];
    let mut cost = 0;
    while let Some(part) = pending.pop() {
        if is_carried(part) && !func.is_literal(part) {
            carried.push(part);
        } else if !func.is_literal(part) && costs[part] > MAX_RECOMPUTED {
            let data = func.producer(part).filter(|data| data.op.is_pure() && !data.op.is_convergent())?;
            in_row.of(part).step().filter(|_| cost < MAX_RECOMPUTED)?;
            pending.extend(&data.args);
            cost += 1;
        }
    }
    Some(carried)
}

/// Every target moves whole vectors of 32 bits a lane.
fn saved_type(ty: Type) -> Type {
    if ty.is_int() && ty.bits() < 32 { Type::I32 } else { ty }
}
