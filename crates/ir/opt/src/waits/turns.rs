//! Lets lanes that run in step take turns at a waiting loop. ElTantawy and Aamodt (2016).
//!
//! A lane that would go round such a loop again pauses instead, until the others have reached the end of the stretch
//! or paused too. A stretch ends before the next operation that needs the lanes together, such as a barrier. A loop
//! that holds such an operation was written for lanes in step, and stays as it is.

use lanewise_kir::{Block, Builder, Cfg, Edge, Function, InstData, IntCond, Terminator, Type, Value};

use super::{observing_blocks, waiting_loops};
use crate::{Node, blocks_of, last_block, ssa, structurize};

/// A lane's state at the start of a stretch and at its end. In between it is the number of a loop, from 1.
const AT_AN_END: u64 = 0;

/// From the terminator of `first` to just before the instruction at `end` in `last`.
struct Stretch {
    first: Block,
    last: Block,
    end: usize,
    /// Those of its blocks whose values may cross a pause.
    blocks: Vec<Block>,
}

/// For a target whose lanes run in step, while accesses are still `kir`'s own. Nothing may thread jumps afterwards.
pub fn take_turns(func: &mut Function) -> bool {
    if observing_blocks(func, &Cfg::new(func).order).is_empty() {
        return false;
    }
    // The back end will meet the same limit, and report it.
    let Ok(code) = structurize(func) else { return false };
    let latches = waiting_loops(&code);
    let mut stretches = Vec::new();
    if !latches.is_empty() {
        find_stretches(&code.func, &code.body, &latches, &mut stretches);
    }
    if stretches.is_empty() {
        return false;
    }
    *func = code.func;
    let crossing = stretches.iter().flat_map(|stretch| values_of(func, &stretch.blocks));
    let crossing: Vec<_> = crossing.map(|value| (value, value)).collect();
    // Last first, since a block may end one stretch and start the next.
    for stretch in stretches.iter().rev() {
        let own: Vec<Block> = stretch.blocks.iter().copied().filter(|block| latches.contains(block)).collect();
        add_turns(func, stretch, &own);
    }
    ssa::repair(func, &crossing);
    true
}

fn values_of(func: &Function, blocks: &[Block]) -> Vec<Value> {
    let params = blocks.iter().flat_map(|&block| &func.blocks[block].params).copied();
    params.chain(func.insts_in(blocks).flat_map(InstData::results)).collect()
}

fn find_stretches(func: &Function, nodes: &[Node], latches: &[Block], stretches: &mut Vec<Stretch>) {
    let is_convergent = |data: &InstData| data.op.is_convergent();
    let mut open: Option<Stretch> = None;
    for (index, node) in nodes.iter().enumerate() {
        let blocks = blocks_of(std::slice::from_ref(node));
        let needs_all_lanes = func.insts_in(&blocks).position(is_convergent);
        match (node, &mut open) {
            (Node::Block(block), Some(stretch)) => {
                stretch.last = *block;
                stretch.end = needs_all_lanes.unwrap_or(func.blocks[*block].insts.len());
                stretch.blocks.push(*block);
            }
            (Node::Block(_), None) => {}
            (_, _) if needs_all_lanes.is_some() => {}
            (_, Some(stretch)) => stretch.blocks.extend(blocks),
            (_, None) if blocks.iter().any(|block| latches.contains(block)) => {
                let first = last_block(&nodes[..index]);
                open = Some(Stretch { first, last: first, end: 0, blocks });
            }
            (_, None) => {}
        }
        if needs_all_lanes.is_none() {
            continue;
        }
        stretches.extend(open.take());
        match node {
            Node::Block(_) => {}
            Node::If(arms) => arms.iter().for_each(|arm| find_stretches(func, arm, latches, stretches)),
            Node::Loop(body) => find_stretches(func, body, latches, stretches),
        }
    }
    stretches.extend(open);
}

/// Moves the instructions from `position` on, and the terminator, to a new block.
fn split_off(func: &mut Function, block: Block, position: usize) -> Block {
    let rest = func.add_block();
    func.blocks[rest].insts = func.blocks[block].insts.split_off(position);
    func.blocks[rest].terminator = std::mem::take(&mut func.blocks[block].terminator);
    rest
}

/// Wraps the stretch in a loop, each round of which takes every lane from where it paused to its next pause.
fn add_turns(func: &mut Function, stretch: &Stretch, latches: &[Block]) {
    let after = split_off(func, stretch.last, stretch.end);
    let start = split_off(func, stretch.first, func.blocks[stretch.first].insts.len());
    let mut b = Builder::new(func, stretch.first);
    let (resume, resumed) = b.new_block(&[Type::I32]);
    let (pause, paused) = b.new_block(&[Type::I32]);
    let at_an_end = b.constant(Type::I32, AT_AN_END);
    b.jump(resume, &[at_an_end]);
    b.block = stretch.last;
    b.jump(pause, &[at_an_end]);

    let mut cases = Vec::new();
    for (&latch, number) in latches.iter().zip(1..) {
        let state = b.constant(Type::I32, number);
        let Terminator::Branch(_, [back, _]) = &mut b.func.blocks[latch].terminator else {
            unreachable!("a loop ends in a branch")
        };
        cases.push((number, std::mem::replace(back, Edge::new(pause, &[state]))));
    }
    b.block = resume;
    b.switch(resumed[0], &mut cases, &start.into());
    b.block = pause;
    let waits = b.icmp_const(IntCond::Ne, paused[0], AT_AN_END);
    b.branch(waits, Edge::new(resume, &paused), after);
}
