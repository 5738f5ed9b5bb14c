//! Where the kernel is cut.

use lanewise_kir::{Block, Cfg, Flags, Function, Op, Terminator};
use lanewise_opt::{Node, Shapes, blocks_of, first_block, last_block};

/// Code after a barrier that may be skipped belongs to the piece before that barrier too. After this many such
/// constructs in a row, a barrier of our own ends all those pieces.
const MAX_SKIPPED_CONSTRUCTS: usize = 4;

/// A barrier, as the end of one block and the start of another.
pub struct Cut {
    pub before: Block,
    pub after: Block,
}

pub fn has_barrier(func: &Function, blocks: &[Block]) -> bool {
    func.insts_in(blocks).any(|data| data.op == Op::Barrier)
}

/// `shapes` are across the whole group.
pub fn has_divergent_barrier(func: &Function, nodes: &[Node], shapes: &Shapes) -> bool {
    let within = |nodes: &[Node], branch: Block| match shapes.is_divergent(branch) {
        true => has_barrier(func, &blocks_of(nodes)),
        false => has_divergent_barrier(func, nodes, shapes),
    };
    nodes.iter().enumerate().any(|(index, node)| match node {
        Node::Block(_) => false,
        Node::If(arms) => arms.iter().any(|arm| within(arm, last_block(&nodes[..index]))),
        Node::Loop(body) => within(body, last_block(body)),
    })
}

/// Keeps the pieces' total size in proportion to the kernel's. No barrier may be divergent. Says whether there is one.
pub fn add_barriers_at_joins(func: &mut Function, nodes: &[Node]) -> bool {
    let mut any_barrier = false;
    let mut skipped = 0;
    for (index, node) in nodes.iter().enumerate() {
        let holds_barrier = match node {
            Node::Block(block) => has_barrier(func, &[*block]),
            Node::If([first, second]) => add_barriers_at_joins(func, first) | add_barriers_at_joins(func, second),
            Node::Loop(body) => add_barriers_at_joins(func, body),
        };
        if !holds_barrier {
            continue;
        }
        any_barrier = true;
        skipped = if matches!(node, Node::Block(_)) { 0 } else { skipped + 1 };
        if skipped == MAX_SKIPPED_CONSTRUCTS {
            let barrier = func.add_inst(Op::Barrier, Flags::NONE, &[], &[], func.span);
            func.blocks[first_block(&nodes[index + 1..])].insts.insert(0, barrier);
        }
    }
    any_barrier
}

/// Replaces each barrier by a jump to a new block.
pub fn split_blocks(func: &mut Function) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for mut block in Cfg::new(func).order {
        let terminator = std::mem::take(&mut func.blocks[block].terminator);
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            if func.insts[inst].op != Op::Barrier {
                func.blocks[block].insts.push(inst);
                continue;
            }
            let after = func.add_block();
            func.blocks[block].terminator = Terminator::Jump(after.into());
            cuts.push(Cut { before: block, after });
            block = after;
        }
        func.blocks[block].terminator = terminator;
    }
    cuts
}
