//! Moves what does not change in a loop to just before it: pure operations, and loads that every round makes.

use lanewise_kir::{Block, Cfg, Dominators, Flags, Function, InstData, Loop, Loops, Op, SecondaryMap, Value};

use crate::edit::{add_forwarder, redirect};
use crate::{Access, may_alias};

/// With more stores in a loop than this, only invariant loads leave it.
const MAX_WRITES: usize = 32;

#[derive(Clone, Default)]
struct Summary {
    writes: Vec<Access>,
    writes_anything: bool,
    /// The last block that is on every path through a round.
    always_reached: Option<Block>,
}

pub fn hoist(func: &mut Function) -> bool {
    if !add_preheaders(func) {
        return false;
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let summaries = summarise(func, &cfg, &dominators, &loops);
    let mut home = SecondaryMap::<Value, Block>::with_default(Function::ENTRY);
    for &block in &cfg.order {
        func.blocks[block].params.iter().for_each(|&param| home[param] = block);
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let data = &func.insts[inst];
            let mut target = block;
            for id in loops.around(block).take_while(|_| !func.blocks[block].is_cold()) {
                let summary = &summaries[id];
                let always_runs = summary.always_reached.is_some_and(|last| dominators.dominates(target, last));
                let is_invariant = !data.args.iter().any(|&arg| loops.contains(id, home[arg]));
                if !is_invariant || !(data.op.is_pure() || (always_runs && is_steady_load(func, data, summary))) {
                    break;
                }
                target = dominators.parent(loops.all[id].header).expect("a loop has a preheader");
            }
            data.results().for_each(|result| home[result] = target);
            func.blocks[target].insts.push(inst);
        }
    }
    true
}

/// Says whether there is a loop.
fn add_preheaders(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    for data in loops.all.values() {
        let preheader = add_forwarder(func, data.header);
        let entries = cfg.predecessors(data.header).iter().filter(|from| !data.latches.contains(from));
        entries.for_each(|&from| redirect(func, from, data.header, preheader));
    }
    !loops.all.is_empty()
}

fn is_steady_load(func: &Function, data: &InstData, summary: &Summary) -> bool {
    let Some(access) = Access::of(func, data).filter(|_| matches!(data.op, Op::Load(_))) else { return false };
    data.flags.has(Flags::INVARIANT)
        || !(summary.writes_anything || summary.writes.iter().any(|write| may_alias(func, write, &access)))
}

fn summarise(func: &Function, cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> SecondaryMap<Loop, Summary> {
    let mut summaries = SecondaryMap::<Loop, Summary>::new();
    for &block in &cfg.order {
        let edges = func.blocks[block].terminator.edges();
        for id in loops.around(block) {
            if !edges.iter().any(|edge| edge.block == loops.all[id].header || !loops.contains(id, edge.block)) {
                break;
            }
            let last = &mut summaries[id].always_reached;
            *last = Some(last.map_or(block, |last| dominators.common(last, block)));
        }
    }
    for (id, data) in &loops.all {
        let summary = &mut summaries[id];
        for inst in func.insts_in(&data.own_blocks).filter(|inst| inst.must_run()) {
            match Access::of(func, inst) {
                Some(access) if summary.writes.len() < MAX_WRITES => summary.writes.push(access),
                _ => summary.writes_anything = true,
            }
        }
        if let Some(parent) = data.parent {
            let inner = summary.clone();
            let outer = &mut summaries[parent];
            outer.writes_anything |= inner.writes_anything || outer.writes.len() > MAX_WRITES;
            outer.writes.extend(inner.writes.iter().filter(|_| !outer.writes_anything));
        }
    }
    summaries
}
