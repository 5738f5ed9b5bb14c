//! Where an edge's constant arguments decide the branch that it leads to, gives the edge its own copy of that block.

use lanewise_kir::{Block, Cfg, Edge, Function, Terminator, Value, eval};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::edit::clone_blocks;
use crate::ssa;

const MAX_COPIED: usize = 6;
/// How far a condition is followed back to constants.
const MAX_DEPTH: u32 = 6;

/// The bits of `value`, if they follow from the parameters that `known` answers for.
pub fn evaluate(func: &Function, value: Value, known: &impl Fn(Value) -> Option<u64>) -> Option<u64> {
    evaluate_within(func, value, known, MAX_DEPTH)
}

fn evaluate_within(func: &Function, value: Value, known: &impl Fn(Value) -> Option<u64>, depth: u32) -> Option<u64> {
    let Some(data) = func.producer(value) else { return func.as_const(value).or_else(|| known(value)) };
    if depth == 0 || !data.op.is_pure() || data.op.eval_may_differ() {
        return None;
    }
    let args = data.args.iter().map(|&arg| Some((func.ty(arg), evaluate_within(func, arg, known, depth - 1)?)));
    eval(data.op, func.ty(value), &args.collect::<Option<SmallVec<[_; 3]>>>()?)
}

pub fn thread_jumps(func: &mut Function) -> bool {
    let (cfg, mut copies, mut changed) = (Cfg::new(func), Vec::new(), false);
    // Later blocks first: a copy then has the edges that its original ends up with.
    for &block in cfg.order.iter().rev() {
        let (data, from) = (&func.blocks[block], cfg.predecessors(block));
        let is_header = from.iter().any(|&from| cfg.position(from) >= cfg.position(block));
        let is_convergent = || func.insts_in(&[block]).any(|data| data.op.is_convergent());
        if is_header || from.len() < 2 || data.insts.len() > MAX_COPIED || is_convergent() {
            continue;
        }
        let mut decided: [Option<Block>; 2] = [None; 2];
        for (&from, index) in from.iter().flat_map(|from| [(from, 0), (from, 1)]) {
            let edge = func.blocks[from].terminator.edges().get(index).filter(|edge| edge.block == block);
            let Some(side) = edge.and_then(|edge| side_taken(func, edge)) else { continue };
            let copy = *decided[side].get_or_insert_with(|| {
                let mut copy_of = FxHashMap::default();
                let copy = clone_blocks(func, &[block], &mut copy_of)[0];
                let terminator = &mut func.blocks[copy].terminator;
                *terminator = Terminator::Jump(terminator.edges()[side].clone());
                copies.extend(copy_of);
                copy
            });
            func.blocks[from].terminator.edges_mut()[index].block = copy;
            changed = true;
        }
    }
    if changed {
        ssa::repair(func, &copies);
    }
    changed
}

fn side_taken(func: &Function, edge: &Edge) -> Option<usize> {
    let data = &func.blocks[edge.block];
    let Terminator::Branch(condition, _) = data.terminator else { return None };
    let passed = |value| func.as_const(edge.args[data.params.iter().position(|&param| param == value)?]);
    evaluate(func, condition, &passed).map(|truth| usize::from(truth == 0))
}
