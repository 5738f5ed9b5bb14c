//! Finds the values that live across each barrier, by walking back from each use to its definition.

use lanewise_kir::{Block, Cfg, Function, InstData, SecondaryMap, Value, ValueDef};

use super::Barrier;
use super::placement::Cut;

pub(super) fn across(func: &Function, cfg: &Cfg, cuts: &[Cut]) -> Vec<Barrier> {
    let is_always_there = |value| func.is_literal(value) || func.def(value) == ValueDef::Param(Function::ENTRY);
    let mut home = SecondaryMap::with_default(Function::ENTRY);
    let mut uses = Vec::new();
    for block in &cfg.order {
        let results = func.insts_in(std::slice::from_ref(block)).flat_map(InstData::results);
        for value in func.blocks[*block].params.iter().copied().chain(results) {
            home[value] = *block;
        }
        let from_elsewhere = func.uses_in(*block).filter(|&value| !is_always_there(value) && home[value] != *block);
        uses.extend(from_elsewhere.map(|value| (value, *block)));
    }
    uses.sort_unstable();

    let mut barriers: Vec<Barrier> = cuts.iter().map(|cut| Barrier { resume: cut.after, live: Vec::new() }).collect();
    let mut barrier_before = SecondaryMap::<Block, Option<usize>>::new();
    for (index, cut) in cuts.iter().enumerate() {
        barrier_before[cut.after] = Some(index);
    }
    // The last value that was found to be live at the start of each block.
    let mut seen = SecondaryMap::<Block, Option<Value>>::new();
    for (value, user) in uses {
        let mut work = vec![user];
        while let Some(block) = work.pop() {
            if block == home[value] || seen[block].replace(value) == Some(value) {
                continue;
            }
            if let Some(index) = barrier_before[block] {
                barriers[index].live.push(value);
            }
            work.extend(cfg.predecessors(block));
        }
    }
    barriers
}
