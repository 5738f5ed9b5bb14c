//! Runs a piece one work-item at a time, where vectors would lose: when nearly all the work is gathers in loops that
//! lanes leave at different times.

use lanewise_kir::{Block, Builder, Function, InstData, Op, SecondaryMap, Terminator, ValueDef, Values};
use lanewise_opt::{Copier, Node, Shape, Shapes, Structured, blocks_of, last_block};

use crate::Target;
use crate::widen::{Ids, access};

/// Costs are in cycles. A scalar instruction shares its cycle with two others.
const SCALAR_COST: f32 = 1.0 / 3.0;
/// For each lane, whether it is on or not.
const SCATTERED_COST: f32 = 1.5;
const ROUNDS_OF_A_LOOP: f32 = 8.0;
/// How much longer a gang stays in a divergent loop than its average lane does.
const WAITING: f32 = 2.0;

pub fn is_faster(code: &Structured, shapes: &Shapes, target: Target) -> bool {
    let [single, gang] = costs(&code.func, &code.body, shapes, target);
    single < gang
}

/// What one work-item costs alone, and in a gang.
fn costs(func: &Function, nodes: &[Node], shapes: &Shapes, target: Target) -> [f32; 2] {
    let add = |a: [f32; 2], b: [f32; 2]| [a[0] + b[0], a[1] + b[1]];
    let of_inst = |data: &InstData| {
        let count =
            data.results().len().max(data.args.len().saturating_sub(1) * usize::from(data.op.is_access())) as f32;
        let is_scattered = matches!(data.op, Op::Load(_) | Op::Store(_)) && shapes.of(data.args[0]) == Shape::Varying;
        [SCALAR_COST * count, count * if is_scattered { SCATTERED_COST } else { 1.0 / f32::from(target.lanes) }]
    };
    let of_node = |node: &Node| match node {
        Node::Block(block) => func.insts_in(&[*block]).map(of_inst).fold([0.0; 2], add),
        Node::If(arms) => arms.iter().map(|arm| costs(func, arm, shapes, target)).fold([0.0; 2], add),
        Node::Loop(body) => {
            let [single, gang] = costs(func, body, shapes, target);
            let parts =
                func.blocks[last_block(body)].terminator.operands().iter().any(|&x| shapes.of(x) == Shape::Varying);
            [single, if parts { gang * WAITING } else { gang }].map(|cost| cost * ROUNDS_OF_A_LOOP)
        }
    };
    nodes.iter().map(of_node).fold([0.0; 2], add)
}

/// Copies the piece to the end of `b`'s block, and gives its results.
pub fn emit(b: &mut Builder, code: &Structured, ids: &Ids, args: &[lanewise_kir::Value]) -> Values {
    let (source, order) = (&code.func, blocks_of(&code.body));
    let (mut copier, mut copies) = (Copier::new(source), SecondaryMap::<Block, Block>::with_default(b.block));
    copier.bind_all(source.params().iter().copied(), args);
    for &block in &order[1..] {
        let params = source.blocks[block].params.iter().copied();
        let (copy, new_params) = b.new_block(&copier.types(params.clone()));
        copier.bind_all(params, &new_params);
        (copies[block], b.func.blocks[copy].cold) = (copy, source.blocks[block].cold);
    }
    for block in order {
        b.block = copies[block];
        for data in source.insts_in(&[block]) {
            let (args, types) = (copier.values(b.func, &data.args), copier.types(data.results()));
            b.span = data.span;
            let results = match (ids.answer(b, source, data), data.op) {
                (Some(id), _) => Values::from_slice(&[id]),
                // A sum that goes round a loop waits less for an addition than for a fused operation.
                (_, Op::FMulAdd) if source.def(data.args[2]) == ValueDef::Param(block) => {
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
        match terminator {
            Terminator::Return(results) => return results,
            terminator => b.terminate(terminator),
        }
    }
    unreachable!("structured code ends in its return")
}
