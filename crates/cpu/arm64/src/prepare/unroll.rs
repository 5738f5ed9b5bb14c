//! Runs a very short loop several rounds at a time while that many are left, since counting would take half its time.

use lanewise_kir::{Block, Builder, Cfg, Edge, Function, IntCond, Op, Terminator, Value, Values};
use lanewise_opt::clone_blocks;
use rustc_hash::FxHashMap;

const ROUNDS: u64 = 4;
/// Of the instructions that work on vectors.
const MAX_BODY: usize = 8;

/// A block that repeats while `counter + step` is below `limit`. The counter starts at zero, and so never wraps.
struct Short {
    block: Block,
    entry: Block,
    counter: Value,
    step: u64,
    limit: Value,
    exit: Edge,
}

fn short_loop(func: &Function, cfg: &Cfg, block: Block) -> Option<Short> {
    let data = &func.blocks[block];
    let Terminator::Branch(more, [back, exit]) = &data.terminator else { return None };
    let (&[entry, _], &[counter]) = (cfg.predecessors(block), &data.params[..]) else { return None };
    let next = *back.args.first().filter(|_| back.block == block && exit.block != block && !data.is_cold())?;
    let (_, step) = func.made_with_const(next, Op::Add).filter(|&(own, step)| own == counter && step < 1 << 16)?;
    let less = func.made_by(*more, Op::Icmp(IntCond::Ult));
    let [tested, limit] = less.or(func.made_by(*more, Op::Icmp(IntCond::Ugt)).map(|[a, b]| [b, a]))?;
    let made: Vec<Value> = func.insts_in(&[block]).flat_map(|inst| inst.results()).chain([counter]).collect();
    let on_vectors = |inst: &&lanewise_kir::InstData| inst.args.iter().any(|&arg| func.ty(arg).is_wide());
    let starts_at_zero =
        matches!(&func.blocks[entry].terminator, Terminator::Jump(edge) if func.as_const(edge.args[0]) == Some(0));
    // A pair of accesses is one instruction, but planes take no offset and gain nothing.
    let is_worth_it = (1..=MAX_BODY).contains(&func.insts_in(&[block]).filter(on_vectors).count())
        && !func
            .insts_in(&[block])
            .any(|inst| matches!(inst.op, Op::LoadPlanes | Op::StorePlanes | Op::Gather(_) | Op::Call(_)));
    let is_used_later = || {
        cfg.order
            .iter()
            .filter(|&&other| other != block)
            .flat_map(|&other| func.uses_in(other))
            .chain(exit.args.iter().copied())
            .any(|value| made.contains(&value))
    };
    (is_worth_it
        && starts_at_zero
        && tested == next
        && func.ty(counter).bits() == 64
        && !made.contains(&limit)
        && !is_used_later())
    .then(|| Short { block, entry, counter, step, limit, exit: exit.clone() })
}

fn unroll(func: &mut Function, short: &Short) {
    let Short { block, entry, counter, step, limit, .. } = *short;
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
    let next: Values = Values::from_slice(&[b.add_const(first[0], ROUNDS * step)]);
    let goes_on = b.icmp(IntCond::Ult, next[0], last_start);
    b.branch(goes_on, Edge::new(body, &next), Edge::new(rest, &next));

    b.block = rest;
    let has_more = b.icmp(IntCond::Ult, done[0], limit);
    b.branch(has_more, Edge::new(block, &done), short.exit.clone());
}

pub fn unroll_short_loops(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let loops: Vec<Short> = cfg.order.iter().filter_map(|&block| short_loop(func, &cfg, block)).collect();
    loops.iter().for_each(|short| unroll(func, short));
    !loops.is_empty()
}
