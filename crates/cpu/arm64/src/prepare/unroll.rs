//! Runs a very short loop several rounds at a time while that many are left, since counting would take half its time.

use lanewise_kir::{Builder, Cfg, Edge, Function, InstData, IntCond, Op};
use lanewise_opt::clone_blocks;
use rustc_hash::FxHashMap;

use super::counters::{Counted, counted, made_in};

const ROUNDS: u64 = 4;
/// Of the instructions that work on vectors.
const MAX_BODY: usize = 8;

fn is_worth_unrolling(func: &Function, cfg: &Cfg, Counted { block, .. }: Counted) -> bool {
    let data = &func.blocks[block];
    let insts = || data.insts.iter().map(|&inst| &func.insts[inst]);
    let on_vectors = |inst: &&InstData| inst.args.iter().any(|&arg| func.ty(arg).is_wide());
    // Plain accesses take offsets, and pair up. These gain nothing.
    let is_slow = |inst: &InstData| matches!(inst.op, Op::LoadPlanes | Op::StorePlanes | Op::Gather(_) | Op::Call(_));
    if data.params.len() > 1 || !(1..=MAX_BODY).contains(&insts().filter(on_vectors).count()) || insts().any(is_slow) {
        return false;
    }
    let made = made_in(func, block);
    let elsewhere = cfg.order.iter().filter(|&&other| other != block).flat_map(|&other| func.uses_in(other));
    !elsewhere.chain(data.terminator.edges()[1].args.iter().copied()).any(|value| made.contains(&value))
}

fn unroll(func: &mut Function, Counted { block, entry, counter, step, limit, .. }: Counted) {
    let exit = func.blocks[block].terminator.edges()[1].clone();
    let ty = func.ty(counter);
    let b = &mut Builder::new(func, entry);
    let [(body, first), (rest, done)] = [(); 2].map(|()| b.new_block(&[ty]));
    let zero = b.constant(ty, 0);
    let last_start = b.op_const(Op::UMax, limit, (ROUNDS - 1) * step);
    let last_start = b.sub_const(last_start, (ROUNDS - 1) * step);
    let has_all_rounds = b.icmp(IntCond::Ult, zero, last_start);
    b.branch(has_all_rounds, Edge::new(body, &[zero]), Edge::new(block, &[zero]));

    b.block = body;
    for round in 0..ROUNDS {
        let own = b.add_const(first[0], round * step);
        let mut copies = FxHashMap::default();
        let copy = clone_blocks(b.func, &[block], &mut copies)[0];
        b.func.map_uses_in(copy, |value| if value == copies[&counter] { own } else { value });
        let insts = std::mem::take(&mut b.func.blocks[copy].insts);
        b.func.blocks[body].insts.extend(insts);
    }
    let next = [b.add_const(first[0], ROUNDS * step)];
    let goes_on = b.icmp(IntCond::Ult, next[0], last_start);
    b.branch(goes_on, Edge::new(body, &next), Edge::new(rest, &next));

    b.block = rest;
    let has_more = b.icmp(IntCond::Ult, done[0], limit);
    b.branch(has_more, Edge::new(block, &done), exit);
}

pub fn unroll_short_loops(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let all = cfg.order.iter().filter_map(|&block| counted(func, &cfg, block));
    let loops: Vec<Counted> = all.filter(|&counted| is_worth_unrolling(func, &cfg, counted)).collect();
    loops.iter().for_each(|&counted| unroll(func, counted));
    !loops.is_empty()
}
