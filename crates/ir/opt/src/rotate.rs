//! Turns a loop that tests at its top into a guarded one that tests at its bottom, by copying the test.

use lanewise_kir::{Cfg, Dominators, Function, Loops};
use rustc_hash::FxHashMap;

use crate::edit::{add_forwarder, clone_blocks, redirect};
use crate::ssa;

const MAX_COPIED: usize = 48;

pub fn rotate_loops(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let leaves = |id, block| func.blocks[block].terminator.edges().iter().any(|edge| !loops.contains(id, edge.block));
    let chosen = loops.all.iter().filter(|&(id, data)| {
        let mut header = func.insts_in(std::slice::from_ref(&data.header));
        let can_copy = func.blocks[data.header].insts.len() <= MAX_COPIED && !header.any(|x| x.op.is_convergent());
        can_copy && leaves(id, data.header) && !data.latches.iter().any(|&latch| leaves(id, latch))
    });
    let chosen: Vec<_> = chosen.map(|(_, data)| data).collect();
    let mut copies = Vec::new();
    for data in &chosen {
        let mut copy_of = FxHashMap::default();
        let guard = clone_blocks(func, &[data.header], &mut copy_of)[0];
        copies.extend(copy_of);
        for &from in cfg.predecessors(data.header).iter().filter(|from| !data.latches.contains(from)) {
            redirect(func, from, data.header, guard);
        }
        // Entered directly, an inner loop's header would become this loop's too, and the two would merge.
        for edge in func.blocks[data.header].terminator.edges().to_vec() {
            if let Some(&from) = cfg.predecessors(edge.block).last()
                && cfg.position(from) >= cfg.position(edge.block)
                && cfg.position(edge.block) > cfg.position(data.header)
            {
                let between = add_forwarder(func, edge.block);
                [data.header, guard].into_iter().for_each(|from| redirect(func, from, edge.block, between));
            }
        }
    }
    if !chosen.is_empty() {
        ssa::repair(func, &copies);
    }
    !chosen.is_empty()
}
