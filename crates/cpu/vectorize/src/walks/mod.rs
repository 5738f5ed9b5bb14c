//! Finds loops in which each work-item walks along a row of its own, and runs their rounds in batches. A batch's
//! accesses then merge into one vector for each lane, and a transposition takes the place of many gathers.
//!
//! Needs structured code, and leaves a plain graph. Accesses merge only within a block, so loops with branches are left
//! to `own_loops`.

mod batch;

use lanewise_kir::{Block, Function, InstData, Op, Value};
use lanewise_opt::{Access, Node, Shapes, Structured, loops_of, simplify};

use crate::Target;
use crate::grouping::is_far;
use crate::induction::Inductions;
use batch::Counted;

/// In instructions, for one batch.
const BUDGET: u64 = 1200;
const MAX_DEPTH: u32 = 10;
/// Each batch costs a pass over the whole function.
const MAX_LOOPS: usize = 8;

/// A copy of the function with such loops batched, if it has any.
pub fn batch(code: &Structured, shapes: &Shapes, target: Target) -> Option<Function> {
    let only_block = |body: &[Node]| if let [Node::Block(block)] = *body { Some(block) } else { None };
    let loops: Vec<Block> = loops_of(&code.body).filter_map(only_block).collect();
    let inductions = (!loops.is_empty()).then(|| Inductions::new(code))?;
    let plans: Vec<_> =
        loops.iter().filter_map(|&block| plan(&code.func, block, &inductions, shapes, target)).collect();
    let mut func = (!plans.is_empty()).then(|| code.func.clone())?;
    for (counted, sizes) in plans.iter().take(MAX_LOOPS) {
        sizes.iter().for_each(|&rounds| counted.batch(&mut func, rounds));
    }
    simplify(&mut func);
    Some(func)
}

/// The loop, and the rounds of its batches: a whole vector's worth, and a quarter of that for what is left.
fn plan(
    func: &Function,
    block: Block,
    inductions: &Inductions,
    shapes: &Shapes,
    target: Target,
) -> Option<(Counted, Vec<u64>)> {
    let facts = inductions.of_loop(block)?;
    let counted = Counted::of(func, block, facts)?;
    let blocks = [block];
    if func.insts_in(&blocks).any(|data| data.op.is_convergent()) {
        return None;
    }
    let ends = [counted.counter.induction.first, counted.counter.limit];
    // Rows whose ends come from memory differ in length, and lanes would wait for each other twice.
    if shapes.is_divergent(block) && ends.iter().any(|&end| is_data(func, shapes, end, MAX_DEPTH)) {
        return None;
    }
    let accesses = func.insts_in(&blocks).filter(|data| matches!(data.op, Op::Load(_) | Op::Store(_)));
    let far: Vec<Access> =
        accesses.filter(|data| is_far(func, shapes, data)).filter_map(|data| Access::of(func, data)).collect();
    let covered = |base: Value| far.iter().filter(|access| access.base == base).map(|access| access.size).sum::<u64>();
    let dense_pace = |access: &Access| {
        let bytes =
            inductions.pace(func, facts, access.base, |induction| func.as_signed(induction.step))?.unsigned_abs();
        (1..=covered(access.base)).contains(&bytes).then_some(bytes)
    };
    let bytes = far.iter().filter_map(dense_pace).min()?;
    let rounds = (4 * u64::from(target.lanes) / bytes).min(BUDGET / func.blocks[block].insts.len() as u64);
    let rounds = 1 << rounds.checked_ilog2()?;
    Some((counted, [rounds, rounds / 4].into_iter().filter(|&rounds| rounds >= 2 && rounds * bytes >= 8).collect()))
        .filter(|plan: &(_, Vec<u64>)| !plan.1.is_empty())
}

fn is_data(func: &Function, shapes: &Shapes, value: Value, depth: u32) -> bool {
    let comes_from_data =
        |data: &InstData| !data.op.is_pure() || data.args.iter().any(|&arg| is_data(func, shapes, arg, depth - 1));
    shapes.of(value).step().is_none() && (depth == 0 || func.producer(value).is_none_or(comes_from_data))
}
