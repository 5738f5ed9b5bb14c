//! Turns a branch around a few cheap operations into selects. The function needs simplifying afterwards.

use lanewise_kir::{Block, Builder, Cfg, Edge, Function, Op, Terminator, Values};

/// In instructions, for one arm.
const MAX_ARM: usize = 6;
const MAX_SELECTS: usize = 8;

pub fn branches_to_selects(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut changed = false;
    // Inner branches come later, and must go first.
    for &block in cfg.order.iter().rev() {
        let Terminator::Branch(condition, edges) = func.blocks[block].terminator.clone() else { continue };
        let [first, second] = edges.map(|edge| Arm::along(func, &cfg, edge));
        let differing = first.end.args.iter().zip(&second.end.args).filter(|(a, b)| a != b).count();
        if first.end.block != second.end.block || differing > MAX_SELECTS {
            continue;
        }
        for arm in [first.block, second.block].into_iter().flatten() {
            let insts = std::mem::take(&mut func.blocks[arm].insts);
            func.blocks[block].insts.extend(insts);
        }
        let mut b = Builder::new(func, block);
        let pairs = first.end.args.iter().zip(&second.end.args);
        let chosen: Values = pairs.map(|(&if_true, &if_false)| b.select(condition, if_true, if_false)).collect();
        b.jump(first.end.block, &chosen);
        changed = true;
    }
    changed
}

struct Arm {
    /// The block on the way, if it may run whatever the condition is.
    block: Option<Block>,
    end: Edge,
}

impl Arm {
    fn along(func: &Function, cfg: &Cfg, edge: Edge) -> Arm {
        let data = &func.blocks[edge.block];
        let is_own = cfg.predecessors(edge.block).len() == 1 && data.params.is_empty() && !data.is_cold();
        let is_cheap = data.insts.len() <= MAX_ARM && func.insts_in(&[edge.block]).all(|inst| is_cheap(inst.op));
        match &data.terminator {
            Terminator::Jump(end) if is_own && is_cheap => Arm { block: Some(edge.block), end: end.clone() },
            _ => Arm { block: None, end: edge },
        }
    }
}

fn is_cheap(op: Op) -> bool {
    let is_slow = matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::Sqrt | Op::Math(_));
    op.is_pure() && !is_slow
}
