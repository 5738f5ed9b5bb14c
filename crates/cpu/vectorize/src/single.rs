//! Runs a piece one work-item at a time: where it may wait for another, and where vectors would lose, as when nearly all
//! the work is gathers in loops that lanes leave at different times.

use lanewise_kir::{Block, Builder, Op, SecondaryMap, Terminator, Value, ValueDef, Values};
use lanewise_opt::{Copier, Structured, blocks_of, first_block, loops_of};
use rustc_hash::FxHashSet;

use crate::widen::{Ids, access};

/// Copies the piece to the end of `b`'s block, and gives its results.
pub fn emit(b: &mut Builder, code: &Structured, ids: &Ids, args: &[Value]) -> Values {
    emit_with(b, code, ids, args, |_, _, _, _| {})
}

/// `on_jump` may add code at the end of each block that ends in a jump, and change what the jump passes.
pub fn emit_with(
    b: &mut Builder,
    code: &Structured,
    ids: &Ids,
    args: &[Value],
    mut on_jump: impl FnMut(&mut Builder, &Copier, Block, &mut Values),
) -> Values {
    let source = &code.func;
    let order = blocks_of(&code.body);
    let mut copier = Copier::new(source);
    let mut copies = SecondaryMap::<Block, Block>::with_default(b.block);
    copier.bind_all(source.params().iter().copied(), args);
    for &block in &order[1..] {
        let params = source.blocks[block].params.iter().copied();
        let (copy, new_params) = b.new_block(&copier.types(params.clone()));
        copier.bind_all(params, &new_params);
        copies[block] = copy;
        b.func.blocks[copy].heat = source.blocks[block].heat;
    }
    let headers: FxHashSet<Block> = loops_of(&code.body).map(first_block).collect();
    let is_carried = |value| matches!(source.def(value), ValueDef::Param(block) if headers.contains(&block));
    for block in order {
        b.block = copies[block];
        for data in source.insts_in(&[block]) {
            let args = copier.values(b.func, &data.args);
            let types = copier.types(data.results());
            b.span = data.span;
            let results = match (ids.answer(b, source, data), data.op) {
                (Some(id), _) => Values::from_slice(&[id]),
                // A sum that goes round a loop waits less for an addition than for a fused operation.
                (_, Op::FMulAdd) if is_carried(data.args[2]) => {
                    let product = b.op(Op::FMul, &args[..2]);
                    Values::from_slice(&[b.op(Op::FAdd, &[product, args[2]])])
                }
                _ => access(b, data, &args, &types),
            };
            copier.bind_all(data.results(), &results);
        }
        let mut terminator = source.blocks[block].terminator.clone();
        terminator.map_uses(|value| copier.value(b.func, value));
        terminator.edges_mut().iter_mut().for_each(|edge| edge.block = copies[edge.block]);
        if let Terminator::Jump(edge) = &mut terminator {
            on_jump(b, &copier, block, &mut edge.args);
        }
        match terminator {
            Terminator::Return(results) => return results,
            terminator => b.terminate(terminator),
        }
    }
    unreachable!("structured code ends in its return")
}
