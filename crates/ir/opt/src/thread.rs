//! Where an edge's constant arguments decide the branch that it leads to, gives the edge its own copy of that block.

use lanewise_kir::{Block, Cfg, Dominators, Edge, Function, Heat, Loops, SecondaryMap, Terminator, Value, eval};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::edit::clone_blocks;
use crate::ssa;
use crate::waits::observing_blocks;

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

/// For code in which no lanes run in step any more.
pub fn thread_jumps(func: &mut Function) -> bool {
    thread(func, &Cfg::new(func), &SecondaryMap::new())
}

/// Leaves alone the loops that observe other work-items. One that takes a lock and releases it in the same round ends
/// with lanes in step; threading its exit would move the release out, behind the lanes that wait for it.
pub fn thread_jumps_keeping_locks(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let observing = observing_blocks(func, &cfg.order);
    let mut is_kept = SecondaryMap::new();
    // Also kept are checks, which vanish whole where the vectoriser has proved them.
    let fails = |edge: &Edge| func.blocks[edge.block].heat == Heat::FailedCheck;
    cfg.order.iter().for_each(|&block| is_kept[block] = func.blocks[block].terminator.edges().iter().any(fails));
    if !observing.is_empty() {
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let observing_loops: FxHashSet<_> = observing.into_iter().flat_map(|block| loops.around(block)).collect();
        for &block in observing_loops.into_iter().flat_map(|id| &loops.all[id].own_blocks) {
            is_kept[block] = true;
        }
    }
    thread(func, &cfg, &is_kept)
}

fn thread(func: &mut Function, cfg: &Cfg, is_kept: &SecondaryMap<Block, bool>) -> bool {
    let mut copies = Vec::new();
    let mut changed = false;
    // Later blocks first: a copy then has the edges that its original ends up with.
    for &block in cfg.order.iter().rev() {
        let data = &func.blocks[block];
        let from = cfg.predecessors(block);
        let is_header = from.iter().any(|&from| cfg.position(from) >= cfg.position(block));
        let is_convergent = || func.insts_in(&[block]).any(|data| data.op.is_convergent());
        if is_kept[block] || is_header || from.len() < 2 || data.insts.len() > MAX_COPIED || is_convergent() {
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
