//! Finds loops in which each work-item walks along a row of its own, and runs their rounds in batches. A batch's
//! accesses then merge into one vector for each lane, and a transposition takes the place of many gathers.
//!
//! Needs structured code, and looks at counted loops of one block. Leaves a plain graph.

use lanewise_kir::{Block, Function, Op, Terminator, Value, ValueDef};
use lanewise_opt::{Access, Counted, Node, Shapes, Structured, simplify};

use crate::Target;
use crate::grouping::is_far;

/// In instructions, for one batch.
const BUDGET: u64 = 1200;
const MAX_DEPTH: u32 = 10;
/// Each batch costs a pass over the whole function.
const MAX_LOOPS: usize = 8;

/// A copy of the function with such loops batched, if it has any.
pub fn batch(code: &Structured, shapes: &Shapes, target: Target) -> Option<Function> {
    let mut plans = Vec::new();
    let mut sequences = vec![&code.body];
    while let Some(nodes) = sequences.pop() {
        for (index, node) in nodes.iter().enumerate() {
            match (node, index.checked_sub(1).map(|before| &nodes[before])) {
                (Node::Loop(body), Some(&Node::Block(before))) if body.len() == 1 => {
                    plans.extend(plan(&code.func, [before, lanewise_opt::first_block(body)], shapes, target));
                }
                (Node::Loop(body), _) => sequences.push(body),
                (Node::If(arms), _) => sequences.extend(arms),
                _ => {}
            }
        }
    }
    let mut func = (!plans.is_empty()).then(|| code.func.clone())?;
    for (counted, sizes) in plans.iter().take(MAX_LOOPS) {
        sizes.iter().for_each(|&rounds| counted.batch(&mut func, rounds));
    }
    simplify(&mut func);
    Some(func)
}

/// The loop, and the rounds of its batches: a whole vector's worth, and a quarter of that for what is left.
fn plan(func: &Function, [before, block]: [Block; 2], shapes: &Shapes, target: Target) -> Option<(Counted, Vec<u64>)> {
    let counted = Counted::of(func, block)?;
    let blocks = [block];
    if func.insts_in(&blocks).any(|data| data.op.is_convergent()) {
        return None;
    }
    let start = func.blocks[before].terminator.edges()[0].args[counted.counter()];
    // Rows whose ends come from memory differ in length, and lanes would wait for each other twice.
    if shapes.is_divergent(block) && [start, counted.limit].iter().any(|&end| is_data(func, shapes, end, MAX_DEPTH)) {
        return None;
    }
    let accesses = func.insts_in(&blocks).filter(|data| matches!(data.op, Op::Load(_) | Op::Store(_)));
    let far: Vec<Access> =
        accesses.filter(|data| is_far(func, shapes, data)).filter_map(|data| Access::of(func, data)).collect();
    let covered = |base: Value| far.iter().filter(|access| access.base == base).map(|access| access.size).sum::<u64>();
    let dense_pace = |access: &Access| {
        let bytes = pace(func, block, access.base, MAX_DEPTH)?.unsigned_abs();
        (1..=covered(access.base)).contains(&bytes).then_some(bytes)
    };
    let bytes = far.iter().filter_map(dense_pace).min()?;
    let rounds = (4 * u64::from(target.lanes) / bytes).min(BUDGET / func.blocks[block].insts.len() as u64);
    let rounds = 1 << rounds.checked_ilog2()?;
    Some((counted, [rounds, rounds / 4].into_iter().filter(|&rounds| rounds >= 2 && rounds * bytes >= 8).collect()))
        .filter(|plan: &(_, Vec<u64>)| !plan.1.is_empty())
}

fn is_data(func: &Function, shapes: &Shapes, value: Value, depth: u32) -> bool {
    let comes_from_data = |data: &lanewise_kir::InstData| {
        !data.op.is_pure() || data.args.iter().any(|&arg| is_data(func, shapes, arg, depth - 1))
    };
    shapes.of(value).step().is_none() && (depth == 0 || func.producer(value).is_none_or(comes_from_data))
}

/// How much a value grows in each round of the loop that is `block`, if nothing wraps.
fn pace(func: &Function, block: Block, value: Value, depth: u32) -> Option<i64> {
    let own = &func.blocks[block];
    if func.def(value) == ValueDef::Param(block) {
        let Terminator::Branch(_, [back, _]) = &own.terminator else { return None };
        let next = func.producer(back.args[own.params.iter().position(|&param| param == value)?])?;
        let is_step = matches!(next.op, Op::Add | Op::PtrAdd) && next.args[0] == value;
        return is_step.then(|| func.as_signed(next.args[1]))?;
    }
    let blocks = [block];
    let Some(data) = func.insts_in(&blocks).find(|data| data.results().any(|result| result == value)) else {
        return Some(0);
    };
    let of = |index: usize| pace(func, block, data.args[index], depth.checked_sub(1)?);
    match data.op {
        Op::Add | Op::PtrAdd | Op::Or => of(0)?.checked_add(of(1)?),
        Op::Sub => of(0)?.checked_sub(of(1)?),
        Op::Mul => of(0)?.checked_mul(func.as_signed(data.args[1])?),
        Op::Shl => of(0)?.checked_mul(1i64.checked_shl(func.as_const(data.args[1])? as u32)?),
        Op::Sext | Op::Zext | Op::Trunc => of(0),
        _ => None,
    }
}
