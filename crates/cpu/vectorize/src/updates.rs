//! Finds sums into scattered places of private or local memory, as in a histogram. One step for each lane then takes
//! the place of a gather and a store lane by lane. Keeps the graph.

use lanewise_kir::{AtomicOp, Block, Cfg, Flags, Function, Inst, Op, Ordering, Scope, Value, ValueDef};
use lanewise_opt::{Shape, Shapes, use_counts};

use crate::widen::needs_no_lock;

/// Turns each such store into an atomic operation, which needs no lock in those spaces.
pub fn fuse(func: &mut Function, shapes: &Shapes) -> bool {
    let order = Cfg::new(func).order;
    let uses = use_counts(func, &order);
    let mut changed = false;
    for block in order {
        let mut since_effect = 0;
        for position in 0..func.blocks[block].insts.len() {
            let inst = func.blocks[block].insts[position];
            if !func.insts[inst].must_run() {
                continue;
            }
            let recent = &func.blocks[block].insts[std::mem::replace(&mut since_effect, position + 1)..position];
            if let Some((op, step)) = update(func, inst, recent, |value| uses[value] == 1)
                && shapes.of(func.insts[inst].args[0]) == Shape::Varying
            {
                replace(func, block, position, op, step);
                changed = true;
            }
        }
    }
    changed
}

/// What a store adds to the value that one of the `recent` instructions loaded from its address.
fn update(
    func: &Function,
    store: Inst,
    recent: &[Inst],
    is_only_use: impl Fn(Value) -> bool,
) -> Option<(AtomicOp, Value)> {
    let store = &func.insts[store];
    let (Op::Store(_), &[pointer, value]) = (store.op, &store.args[..]) else { return None };
    let is_own = needs_no_lock(func.ty(pointer));
    let sum = func.producer(value).filter(|_| is_own && is_only_use(value) && !store.flags.has(Flags::VOLATILE))?;
    let op = match sum.op {
        Op::Add if func.ty(value).bits() >= 8 => AtomicOp::Add,
        Op::FAdd => AtomicOp::FAdd,
        _ => return None,
    };
    let is_old = |old: Value| {
        let ValueDef::Result(inst) = func.def(old) else { return false };
        let load = &func.insts[inst];
        let is_same = matches!(load.op, Op::Load(_)) && load.args[0] == pointer && load.results().len() == 1;
        is_same && is_only_use(old) && recent.contains(&inst)
    };
    (0..2).find(|&side| is_old(sum.args[side])).map(|side| (op, sum.args[1 - side]))
}

fn replace(func: &mut Function, block: Block, position: usize, op: AtomicOp, step: Value) {
    let store = func.insts[func.blocks[block].insts[position]].clone();
    let mut b = lanewise_kir::Builder::new(func, block);
    b.span = store.span;
    b.inst(Op::Atomic(op, Ordering::Relaxed, Scope::Device), Flags::NONE, &[store.args[0], step], &[b.ty(step)]);
    func.blocks[block].insts.swap_remove(position);
}
