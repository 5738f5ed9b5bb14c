//! Drops the instructions and block parameters whose values nothing needs. The graph stays as it is.

use lanewise_kir::{Block, Cfg, Function, SecondaryMap, Value, ValueDef};

/// How often each value is used in `blocks`.
pub fn use_counts(func: &Function, blocks: &[Block]) -> SecondaryMap<Value, u32> {
    let mut counts = func.value_map();
    blocks.iter().flat_map(|&block| func.uses_in(block)).for_each(|value| counts[value] += 1);
    counts
}

pub fn remove_dead_code(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut param_index = func.value_map::<u32>();
    let mut work: Vec<Value> = func.params().to_vec();
    for &block in &cfg.order {
        func.blocks[block].params.iter().zip(0..).for_each(|(&param, index)| param_index[param] = index);
        work.extend(func.blocks[block].terminator.operands());
        work.extend(func.insts_in(&[block]).filter(|data| data.must_run()).flat_map(|data| &data.args));
    }
    let mut live = func.value_map::<bool>();
    while let Some(value) = work.pop() {
        match func.def(value) {
            _ if std::mem::replace(&mut live[value], true) => {}
            ValueDef::Result(inst) => work.extend(&func.insts[inst].args),
            ValueDef::Param(block) => {
                let edges = cfg.predecessors(block).iter().flat_map(|&from| func.blocks[from].terminator.edges());
                work.extend(
                    edges.filter(|edge| edge.block == block).map(|edge| edge.args[param_index[value] as usize]),
                );
            }
            _ => {}
        }
    }
    for &block in &cfg.order {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = func.blocks[edge.block].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| live[param]));
        }
        func.blocks[block].terminator = terminator;
    }
    for &block in &cfg.order {
        let data = &mut func.blocks[block];
        let insts = &func.insts;
        data.params.retain(|&param| live[param]);
        data.insts.retain(|&inst| insts[inst].must_run() || insts[inst].results().any(|result| live[result]));
    }
}
