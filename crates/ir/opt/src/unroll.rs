//! Fully unrolls the innermost loops whose bottom test runs a small, constant number of times.

use lanewise_kir::{Block, Cfg, Dominators, Function, IntCond, LoopData, Loops, Op, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::edit::clone_blocks;
use crate::thread::evaluate;
use crate::{root_of, ssa};

const MAX_ROUNDS: usize = 256;
/// In instructions after unrolling.
const ORDINARY_BUDGET: usize = 700;
/// For a loop that indexes a slot, which unrolling may let us promote.
const SLOT_BUDGET: usize = 6000;

/// The size of the instruction arena at which unrolling stops.
pub fn growth_limit(func: &Function) -> usize {
    4 * func.insts.len() + 10 * SLOT_BUDGET
}

pub fn unroll_loops(func: &mut Function, growth_limit: usize) -> bool {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut copies = Vec::new();
    let mut planned = func.insts.len();
    let plan = |data: &LoopData| {
        let (rounds, size) = affordable_rounds(func, &cfg, data)?;
        planned += size;
        (planned <= growth_limit).then(|| (data.clone(), rounds))
    };
    let plans: Vec<_> = loops.all.values().filter_map(plan).collect();
    plans.iter().for_each(|(data, rounds)| unroll(func, data, *rounds, &mut copies));
    if !plans.is_empty() {
        ssa::repair(func, &copies);
    }
    !plans.is_empty()
}

/// The number of rounds and the size after unrolling.
fn affordable_rounds(func: &Function, cfg: &Cfg, data: &LoopData) -> Option<(usize, usize)> {
    let insts = || func.insts_in(&data.own_blocks);
    if data.has_inner || insts().any(|inst| inst.op.is_convergent()) {
        return None;
    }
    let in_slot = |pointer| func.producer(root_of(func, pointer)).is_some_and(|x| matches!(x.op, Op::SlotAddr(_)));
    let indexes_slot = insts().any(|inst| inst.op.is_access() && in_slot(inst.args[0]));
    let cost = |op| if matches!(op, Op::Math(_)) { 16 } else { 1 };
    let size = data.own_blocks.len() + insts().map(|inst| cost(inst.op)).sum::<usize>();
    let budget = if indexes_slot { SLOT_BUDGET } else { ORDINARY_BUDGET };
    count_rounds(func, cfg, data, MAX_ROUNDS.min(budget / size).max(1)).map(|rounds| (rounds, rounds * size))
}

/// Runs the loop's constant parameters forward until its bottom test leaves.
fn count_rounds(func: &Function, cfg: &Cfg, data: &LoopData, limit: usize) -> Option<usize> {
    let (&[latch], &[entry, _]) = (&data.latches[..], cfg.predecessors(data.header)) else { return None };
    let Terminator::Branch(condition, edges) = &func.blocks[latch].terminator else { return None };
    let back = usize::from(edges[0].block != data.header);
    let first = func.blocks[entry].terminator.edges().iter().find(|edge| edge.block == data.header)?;
    let params = &func.blocks[data.header].params;
    if back == 0 && ends_at_once(func, *condition, params, &first.args) {
        return Some(1);
    }
    let mut state: Vec<Option<u64>> = first.args.iter().map(|&arg| func.as_const(arg)).collect();
    for round in 1..=limit {
        let known = |value| state[params.iter().position(|&param| param == value)?];
        if usize::from(evaluate(func, *condition, &known)? == 0) != back {
            return Some(round);
        }
        state = edges[back]
            .args
            .iter()
            .zip(&state)
            .map(|(&arg, old)| old.and_then(|_| evaluate(func, arg, &known)))
            .collect();
    }
    None
}

/// Whether a loop is `for (i = first; i < min(first + step, any); i += step)`, which code for GPUs often has.
fn ends_at_once(func: &Function, condition: Value, params: &[Value], firsts: &[Value]) -> bool {
    let Some(test) = func.producer(condition) else { return false };
    let (next, limit, minimum) = match (test.op, &test.args[..]) {
        (Op::Icmp(IntCond::Slt), &[next, limit]) | (Op::Icmp(IntCond::Sgt), &[limit, next]) => (next, limit, Op::SMin),
        (Op::Icmp(IntCond::Ult), &[next, limit]) | (Op::Icmp(IntCond::Ugt), &[limit, next]) => (next, limit, Op::UMin),
        _ => return false,
    };
    let first_next = func
        .made_with_const(next, Op::Add)
        .and_then(|(counter, step)| Some((firsts[params.iter().position(|&param| param == counter)?], step)));
    let mut bounds = func.made_by::<2>(limit, minimum).into_iter().flatten();
    first_next.is_some() && bounds.any(|bound| func.made_with_const(bound, Op::Add) == first_next)
}

fn unroll(func: &mut Function, data: &LoopData, rounds: usize, copies: &mut Vec<(Value, Value)>) {
    let blocks = &data.own_blocks;
    let header = data.header;
    let mut bodies: Vec<Vec<Block>> = vec![blocks.clone()];
    for _ in 1..rounds {
        let mut copy_of = FxHashMap::default();
        let body = clone_blocks(func, blocks, &mut copy_of);
        let block_copy: FxHashMap<Block, Block> = blocks.iter().copied().zip(body.iter().copied()).skip(1).collect();
        for &block in &body {
            for edge in func.blocks[block].terminator.edges_mut() {
                edge.block = *block_copy.get(&edge.block).unwrap_or(&edge.block);
            }
        }
        copies.extend(copy_of);
        bodies.push(body);
    }
    let latch = blocks.iter().position(|&block| block == data.latches[0]).expect("the latch is in the loop");
    for (round, body) in bodies.iter().enumerate() {
        let next = bodies.get(round + 1).map(|next| next[0]);
        let terminator = &mut func.blocks[body[latch]].terminator;
        let taken = terminator.edges().iter().find(|edge| (edge.block == header) == next.is_some());
        let mut edge = taken.expect("the latch both repeats and leaves").clone();
        edge.block = next.unwrap_or(edge.block);
        *terminator = Terminator::Jump(edge);
    }
}
