//! Ends a loop by one of its pointers, where its counter does nothing else.

use lanewise_kir::{Block, Builder, Cfg, Flags, Function, IntCond, Op, Terminator, Value};
use lanewise_opt::{remove_dead_code, use_counts};

/// A block that repeats while `counter + step` is below `limit`. The counter starts at zero, and so never wraps.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub block: Block,
    /// It jumps there.
    pub entry: Block,
    pub counter: Value,
    pub next: Value,
    pub step: u64,
    pub limit: Value,
}

/// The counter is the first parameter.
pub(super) fn counted(func: &Function, cfg: &Cfg, block: Block) -> Option<Counted> {
    let data = &func.blocks[block];
    let Terminator::Branch(more, [back, exit]) = &data.terminator else { return None };
    let &[entry, _] = cfg.predecessors(block) else { return None };
    let Terminator::Jump(start) = &func.blocks[entry].terminator else { return None };
    let counter = *data.params.first().filter(|_| back.block == block && exit.block != block && !data.is_cold())?;
    let next = back.args[0];
    let (_, step) =
        func.made_with_const(next, Op::Add).filter(|&(own, step)| own == counter && (1..1 << 16).contains(&step))?;
    let less = func.made_by(*more, Op::Icmp(IntCond::Ult));
    let [tested, limit] = less.or(func.made_by(*more, Op::Icmp(IntCond::Ugt)).map(|[a, b]| [b, a]))?;
    let is_plain = tested == next && func.ty(counter).bits() == 64 && func.as_const(start.args[0]) == Some(0);
    (is_plain && !made_in(func, block).contains(&limit)).then_some(Counted { block, entry, counter, next, step, limit })
}

pub(super) fn made_in(func: &Function, block: Block) -> Vec<Value> {
    let results = func.blocks[block].insts.iter().flat_map(|&inst| func.insts[inst].results());
    results.chain(func.blocks[block].params.iter().copied()).collect()
}

/// The place among the parameters of a pointer that the block accesses, and the bytes that it moves for each count.
fn pacer(func: &Function, counted: Counted) -> Option<(usize, u64)> {
    let data = &func.blocks[counted.block];
    let passed = data.params.iter().zip(&data.terminator.edges()[0].args);
    passed.enumerate().find_map(|(place, (&pointer, &next))| {
        let (_, bytes) = func.made_with_const(next, Op::PtrAdd).filter(|&(own, _)| own == pointer)?;
        let is_accessed = func
            .insts_in(&[counted.block])
            .any(|inst| super::pointers::touches_its_address(func, inst) && inst.args[0] == pointer);
        (is_accessed && (1..1 << 16).contains(&bytes) && bytes.is_multiple_of(counted.step))
            .then_some((place, bytes / counted.step))
    })
}

/// The pointer stays in its object up to the last round, so its end cannot wrap.
pub fn drop_counters(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let uses = use_counts(func, &cfg.order);
    let only_counts = |counted: &Counted| uses[counted.counter] == 1 && uses[counted.next] == 2;
    let loops: Vec<Counted> =
        cfg.order.iter().filter_map(|&block| counted(func, &cfg, block)).filter(only_counts).collect();
    for &counted in &loops {
        let Some((place, pace)) = pacer(func, counted) else { continue };
        let [first, next] =
            [counted.entry, counted.block].map(|block| func.blocks[block].terminator.edges()[0].args[place]);
        let b = &mut Builder::new(func, counted.entry);
        let length = b.mul_const(counted.limit, pace);
        let end = b.pure(Op::PtrAdd, Flags::NONE, &[first, length], b.ty(first));
        b.block = counted.block;
        let more = b.icmp(IntCond::Ult, next, end);
        if let Terminator::Branch(condition, _) = &mut func.blocks[counted.block].terminator {
            *condition = more;
        }
    }
    remove_dead_code(func);
    !loops.is_empty()
}
