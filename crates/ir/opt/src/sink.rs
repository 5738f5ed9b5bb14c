//! Moves each pure instruction down to the last block that dominates its uses, but into no loop unless the block is
//! cold. Click (1995), "schedule late".

use lanewise_kir::{Block, Cfg, Dominators, Flags, Function, Inst, InstData, Loops, Op, SecondaryMap, Value};

/// It then stands with its use, which can take it as an operand.
fn is_steady_vector_load(data: &InstData) -> bool {
    matches!(data.op, Op::LoadLanes | Op::LoadPlanes) && data.flags.has(Flags::INVARIANT) && !data.must_run()
}

pub fn sink(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let mut needed_in = SecondaryMap::<Value, Option<Block>>::with_capacity(func.value_count());
    let common = |known: Option<Block>, block| Some(known.map_or(block, |known| dominators.common(known, block)));
    // Each block's instructions, last first.
    let mut reversed = SecondaryMap::<Block, Vec<Inst>>::with_capacity(func.blocks.len());
    for &block in cfg.order.iter().rev() {
        func.blocks[block].terminator.uses().for_each(|value| needed_in[value] = common(needed_in[value], block));
        for &inst in func.blocks[block].insts.iter().rev() {
            let data = &func.insts[inst];
            let mut target = match data.op.is_pure() || is_steady_vector_load(data) {
                true => data.results().filter_map(|result| needed_in[result]).fold(None, common).unwrap_or(block),
                false => block,
            };
            while let Some(id) = loops.innermost(target)
                && !loops.contains(id, block)
                && !func.blocks[target].is_cold()
            {
                target = dominators.parent(loops.all[id].header).expect("a header is not the entry");
            }
            data.args.iter().for_each(|&arg| needed_in[arg] = common(needed_in[arg], target));
            reversed[target].push(inst);
        }
    }
    cfg.order.iter().for_each(|&block| func.blocks[block].insts = reversed[block].iter().rev().copied().collect());
    true
}
