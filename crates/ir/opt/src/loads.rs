//! Finds the loads of memory that does not change.

use lanewise_kir::{Cfg, Flags, Function, Module, Op, Ordering, Scope, Space, Value};
use rustc_hash::FxHashSet;

use crate::alias::roots_may_alias;
use crate::{rewrite, root_of, split_offset};

/// With more objects written than this, no load is marked.
const MAX_WRITTEN_ROOTS: usize = 64;

/// Replaces loads at constant offsets in read-only globals by their values.
pub fn fold_constant_loads(func: &mut Function, module: &Module) -> bool {
    if !module.globals.values().any(|global| global.read_only) {
        return false;
    }
    rewrite(func, |b, data| {
        if !matches!(data.op, Op::Load(_)) || data.must_run() {
            return None;
        }
        let (base, offset) = split_offset(b.func, data.args[0]);
        let Op::GlobalAddr(id) = b.func.producer(base)?.op else { return None };
        let global = &module.globals[id];
        let ty = b.ty(data.result());
        let start = u64::try_from(offset).ok()?;
        let size = u64::from(ty.bytes());
        let inside = start + size * data.results().len() as u64 <= global.size;
        (global.read_only && !global.external && global.relocations.is_empty() && inside).then(|| {
            let byte = |at: u64| u64::from(global.data.get(at as usize).copied().unwrap_or(0));
            let bits = |at: u64| (0..size).fold(0, |bits, i| bits | byte(at + i) << (8 * i));
            (0..data.results().len() as u64).map(|i| b.constant(ty, bits(start + i * size))).collect()
        })
    })
}

/// In a kernel, marks the loads of objects that nothing in it writes. Other work-items run the same code.
pub fn mark_invariant_loads(func: &mut Function) -> bool {
    let order = Cfg::new(func).order;
    let mut written = FxHashSet::<Value>::default();
    for data in func.insts_in(&order).filter(|data| data.op.has_effects()) {
        match data.op {
            Op::Barrier | Op::Collective(..) | Op::Prefetch => {}
            Op::Call(_) if data.flags.has(Flags::INVARIANT) => {}
            // The host may have written anything before it let the kernel go on.
            Op::Atomic(_, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst, Scope::System) => return false,
            op if op.is_access() => _ = written.insert(root_of(func, data.args[0])),
            _ => return false,
        }
    }
    if !func.is_kernel || written.len() > MAX_WRITTEN_ROOTS {
        return false;
    }
    let mut changed = false;
    for inst in order.iter().flat_map(|&block| &func.blocks[block].insts).copied().collect::<Vec<_>>() {
        let data = &func.insts[inst];
        if matches!(data.op, Op::Load(_)) && !data.must_run() && !data.flags.has(Flags::INVARIANT) {
            let root = root_of(func, data.args[0]);
            let is_constant = func.ty(root).space() == Some(Space::Constant);
            if is_constant || !written.iter().any(|&other| roots_may_alias(func, root, other)) {
                func.insts[inst].flags |= Flags::INVARIANT;
                changed = true;
            }
        }
    }
    changed
}
