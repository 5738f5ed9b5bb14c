//! Drops a loop's parameter that is always a widened copy of another. Rotation makes one where an `int` counter is
//! compared with a `size_t`, and it would hide the counter from the passes that follow.

use lanewise_kir::{Builder, Cfg, Function, Op, Value};

use crate::Substitution;

/// Beyond it, comparing all pairs would take too long.
const MAX_PARAMS: usize = 32;

fn is_widened(func: &Function, wide: Value, narrow: Value, op: Op) -> bool {
    let number = if op == Op::Sext { func.as_signed(narrow).map(|x| x as u64) } else { func.as_const(narrow) };
    func.made_by(wide, op) == Some([narrow])
        || number.is_some_and(|x| func.as_const(wide) == Some(x & func.ty(wide).mask()))
}

pub fn drop_widened_counters(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut substitution = Substitution::default();
    let mut changed = false;
    for &block in &cfg.order {
        let (params, &[entry, latch]) = (func.blocks[block].params.clone(), cfg.predecessors(block)) else { continue };
        if cfg.position(entry).max(cfg.position(latch)) < cfg.position(block) || params.len() > MAX_PARAMS {
            continue;
        }
        for (wide, &param) in params.iter().enumerate() {
            let edges = || {
                [entry, latch]
                    .into_iter()
                    .flat_map(|from| func.blocks[from].terminator.edges())
                    .filter(|edge| edge.block == block)
            };
            let is_copy = |&(narrow, op): &(usize, Op)| {
                let from = func.ty(params[narrow]);
                let to = func.ty(param);
                from.is_int()
                    && to.is_int()
                    && from.bits() < to.bits()
                    && edges().all(|edge| is_widened(func, edge.args[wide], edge.args[narrow], op))
            };
            let mut candidates = (0..params.len()).flat_map(|narrow| [(narrow, Op::Sext), (narrow, Op::Zext)]);
            let Some((narrow, op)) = candidates.find(is_copy) else { continue };
            let rest = std::mem::take(&mut func.blocks[block].insts);
            let mut b = Builder::new(func, block);
            substitution.set(param, b.cast(op, params[narrow], b.ty(param)));
            func.blocks[block].insts.extend(rest);
            changed = true;
        }
    }
    substitution.apply(func, &cfg.order);
    changed
}
