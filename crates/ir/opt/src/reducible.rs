//! Gives every cycle one entry: a new header that dispatches on a number. No code is copied, and dominance among
//! the old blocks is kept, so their values need no repair.

use lanewise_kir::{Block, Builder, Cfg, Dominators, Edge, Function, Type};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn is_reducible(cfg: &Cfg, dominators: &Dominators) -> bool {
    let is_fine = |to, from| cfg.position(from) < cfg.position(to) || dominators.dominates(to, from);
    cfg.order.iter().all(|&to| cfg.predecessors(to).iter().all(|&from| is_fine(to, from)))
}

pub fn make_reducible(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut regions = vec![cfg.order.clone()];
    // A cycle's entries leave the region, and only edges to entries are changed, so `cfg` stays good for the rest.
    while let Some(region) = regions.pop() {
        for cycle in cycles(func, &cfg, &region) {
            let inside: FxHashSet<Block> = cycle.iter().copied().collect();
            let is_entry = |block: &Block| cfg.predecessors(*block).iter().any(|from| !inside.contains(from));
            let (entries, rest): (Vec<Block>, Vec<Block>) = cycle.into_iter().partition(is_entry);
            if entries.len() > 1 {
                add_dispatcher(func, &cfg, &entries);
            }
            regions.push(rest);
        }
    }
}

/// The strongly connected parts of `region` with more than one block. Kosaraju's method.
fn cycles(func: &Function, cfg: &Cfg, region: &[Block]) -> Vec<Vec<Block>> {
    let mut unseen: FxHashSet<Block> = region.iter().copied().collect();
    let mut finished = Vec::new();
    let mut stack: Vec<(Block, bool)> = region.iter().map(|&block| (block, false)).collect();
    while let Some((block, done)) = stack.pop() {
        if done {
            finished.push(block);
        } else if unseen.remove(&block) {
            stack.push((block, true));
            stack.extend(func.blocks[block].terminator.edges().iter().map(|edge| (edge.block, false)));
        }
    }
    unseen.extend(region);
    let collect = |first: Block| {
        let mut part = Vec::new();
        let mut work = vec![first];
        while let Some(block) = work.pop() {
            if unseen.remove(&block) {
                part.push(block);
                work.extend(cfg.predecessors(block));
            }
        }
        part
    };
    finished.into_iter().rev().map(collect).filter(|part| part.len() > 1).collect()
}

fn add_dispatcher(func: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let mut types = vec![Type::I32];
    let mut starts = FxHashMap::default();
    for (&entry, number) in entries.iter().zip(0..) {
        starts.insert(entry, (number, types.len()));
        types.extend(func.blocks[entry].params.iter().map(|&param| func.ty(param)));
    }
    let mut b = Builder::new(func, Function::ENTRY);
    let (header, params) = b.new_block(&types);
    for &from in entries.iter().flat_map(|&entry| cfg.predecessors(entry)) {
        let mut terminator = std::mem::take(&mut b.func.blocks[from].terminator);
        for edge in terminator.edges_mut() {
            let Some(&(number, start)) = starts.get(&edge.block) else { continue };
            let mut args: Vec<_> = types.iter().map(|&ty| b.func.undef(ty)).collect();
            args[0] = b.constant(Type::I32, number);
            args[start..start + edge.args.len()].copy_from_slice(&edge.args);
            *edge = Edge::new(header, &args);
        }
        b.func.blocks[from].terminator = terminator;
    }
    let case = |entry: &Block| {
        let (number, start) = starts[entry];
        (number, Edge::new(*entry, &params[start..start + b.func.blocks[*entry].params.len()]))
    };
    let mut cases: Vec<_> = entries.iter().map(case).collect();
    let (_, last) = cases.pop().expect("there are several entries");
    b.block = header;
    b.switch(params[0], &mut cases, &last);
}
