//! Lets each thread sum its atomic additions in a small table of its own, if the kernel cannot tell when they arrive.
//! Threads that count into one histogram then stop fighting over its cache lines.
//!
//! [`mark`] sees the kernel of one work-item and sets `DEFERRED`. [`add_table`] sees the vectorised function and leaves
//! no such flag.

use lanewise_kir::{
    Align, AtomicOp, Block, Builder, Cfg, Flags, Function, Heat, InstData, IntCond, Op, Ordering, Scope, SecondaryMap,
    Space, Terminator, Type, Value, Values,
};
use lanewise_opt::{rewrite, root_of, roots_may_alias, use_counts};
use smallvec::smallvec;

/// An entry holds an address, or zero, and then the sum that is owed to it.
const ENTRIES: u64 = 1024;
const ENTRY_BYTES: u64 = 16;
const POINTER: Type = Type::ptr64(Space::Global);
/// The additions are compared with every other access.
const MAX_ADDITIONS: usize = 64;

fn is_addition(func: &Function, data: &InstData) -> bool {
    matches!(data.op, Op::Atomic(AtomicOp::Add | AtomicOp::Sub, Ordering::Relaxed, Scope::Device))
        && !data.flags.has(Flags::VOLATILE)
        && func.ty(data.args[0]) == POINTER
        && func.ty(data.result()) == Type::I32
}

/// Marks all additions whose results are unused, unless some access might see or change what they add to. A plain
/// access that comes first cannot: in another work-item, it races with them.
pub fn mark(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let uses = use_counts(func, &cfg.order);
    let is_blind = |data: &InstData| is_addition(func, data) && uses[data.result()] == 0;
    let additions: Vec<&InstData> = func.insts_in(&cfg.order).filter(|data| is_blind(data)).collect();
    // What a callee reads is not known here.
    if !(1..=MAX_ADDITIONS).contains(&additions.len()) || func.has_op(|op| matches!(op, Op::Call(_))) {
        return false;
    }
    let is_plain = |data: &InstData| matches!(data.op, Op::Load(_) | Op::Store(_)) && !data.flags.has(Flags::VOLATILE);
    let synchronises = func.insts_in(&cfg.order).any(|data| data.must_run() && !is_plain(data) && !is_blind(data));
    let comes_after = blocks_after(func, &cfg, is_blind);
    for &block in &cfg.order {
        let mut is_late = synchronises || comes_after[block];
        for data in func.insts_in(&[block]).filter(|data| data.op.is_access()) {
            let meets = |addition: &&InstData| {
                roots_may_alias(func, root_of(func, addition.args[0]), root_of(func, data.args[0]))
            };
            if is_blind(data) {
                is_late = true;
            } else if is_late && !data.flags.has(Flags::INVARIANT) && additions.iter().any(meets) {
                return false;
            }
        }
    }
    let insts = cfg.order.iter().flat_map(|&block| &func.blocks[block].insts);
    let marked: Vec<_> = insts.copied().filter(|&inst| is_blind(&func.insts[inst])).collect();
    marked.into_iter().for_each(|inst| func.insts[inst].flags |= Flags::DEFERRED);
    true
}

fn blocks_after(func: &Function, cfg: &Cfg, is_start: impl Fn(&InstData) -> bool) -> SecondaryMap<Block, bool> {
    let mut pending: Vec<Block> = cfg.order.iter().copied().filter(|&x| func.insts_in(&[x]).any(&is_start)).collect();
    let mut reached = SecondaryMap::new();
    while let Some(block) = pending.pop() {
        let next = func.blocks[block].terminator.edges().iter().map(|edge| edge.block);
        pending.extend(next.filter(|&next| !std::mem::replace(&mut reached[next], true)));
    }
    reached
}

/// Sends the marked additions of a vectorised function through a table, which is paid out before it returns.
pub fn add_table(func: &mut Function) -> bool {
    let slot = func.add_slot(ENTRIES * ENTRY_BYTES, Align::of(64));
    let table = |b: &mut Builder| b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
    rewrite(func, |b, data| {
        (is_addition(b.func, data) && data.flags.has(Flags::DEFERRED)).then(|| {
            let is_sub = matches!(data.op, Op::Atomic(AtomicOp::Sub, ..));
            let step = if is_sub { b.neg(data.args[1]) } else { data.args[1] };
            let table = table(b);
            add(b, table, data.args[0], step);
            smallvec![b.func.undef(Type::I32)]
        })
    });
    for block in Cfg::new(func).order {
        if matches!(func.blocks[block].terminator, Terminator::Return(_)) {
            let b = &mut Builder::new(func, block);
            let table = table(b);
            for_each_entry(b, table, pay);
            b.ret(&[]);
        }
    }
    let entry = &mut func.blocks[Function::ENTRY];
    let insts = std::mem::take(&mut entry.insts);
    let terminator = std::mem::take(&mut entry.terminator);
    let b = &mut Builder::new(func, Function::ENTRY);
    let table = table(b);
    let zero = b.i64(0);
    for_each_entry(b, table, |b, entry| b.store(entry, zero, Align::of(8)));
    b.func.blocks[b.block].insts.extend(insts);
    b.terminate(terminator);
    true
}

fn for_each_entry(b: &mut Builder, table: Value, visit: impl FnOnce(&mut Builder, Value)) {
    let first = b.i64(0);
    b.do_while(&[first], |b, offset| {
        let entry = b.ptr_add(table, offset[0]);
        let next = b.add_const(offset[0], ENTRY_BYTES);
        visit(b, entry);
        (b.icmp_const(IntCond::Ult, next, ENTRIES * ENTRY_BYTES), smallvec![next])
    });
}

fn pay(b: &mut Builder, entry: Value) {
    let address = b.load(Type::I64, entry, Align::of(8));
    let is_used = b.icmp_const(IntCond::Ne, address, 0);
    b.if_then(is_used, &[], |b| {
        let pointer = b.bitcast(address, POINTER);
        let place = b.ptr_add_const(entry, 8);
        let owed = b.load(Type::I32, place, Align::of(8));
        b.inst(
            Op::Atomic(AtomicOp::Add, Ordering::Relaxed, Scope::Device),
            Flags::NONE,
            &[pointer, owed],
            &[Type::I32],
        );
        Values::new()
    });
}

fn add(b: &mut Builder, table: Value, pointer: Value, step: Value) {
    let address = b.bitcast(pointer, Type::I64);
    let word = b.and_const(address, 4 * (ENTRIES - 1));
    let offset = b.mul_const(word, ENTRY_BYTES / 4);
    let entry = b.ptr_add(table, offset);
    let held = b.load(Type::I64, entry, Align::of(8));
    let place = b.ptr_add_const(entry, 8);
    let is_taken = b.icmp(IntCond::Ne, held, address);
    b.if_then(is_taken, &[], |b| {
        b.func.blocks[b.block].heat = Heat::Cold;
        pay(b, entry);
        let zero = b.i64(0);
        b.store_many(entry, &[address, zero], Align::of(8), Flags::NONE);
        Values::new()
    });
    let owed = b.load(Type::I32, place, Align::of(8));
    let sum = b.add(owed, step);
    b.store(place, sum, Align::of(8));
}
