//! Regroups sums and bitwise operations on single integers, so that the operand which is ready last is taken last.

use lanewise_kir::{Block, Builder, Cfg, Function, InstData, Op, SecondaryMap, Value};
use lanewise_opt::{remove_dead_code, rewrite, use_counts};
use smallvec::smallvec;

/// In cycles, roughly.
fn latency(op: Op) -> u32 {
    match op {
        Op::Load(_) => 5,
        Op::Mul | Op::SMulHi | Op::UMulHi => 3,
        Op::Zext | Op::Trunc | Op::PtrAdd => 0,
        _ => 1,
    }
}

struct Chains {
    use_counts: SecondaryMap<Value, u32>,
    /// For each result, its block and how long after that block's start it is ready.
    ready: SecondaryMap<Value, Option<(Block, u32)>>,
}

pub fn shorten(func: &mut Function) -> bool {
    let mut chains = Chains { use_counts: use_counts(func, &Cfg::new(func).order), ready: SecondaryMap::new() };
    let changed = rewrite(func, |b, data| {
        let regrouped = chains.regroup(b, data);
        if regrouped.is_none() {
            data.results().for_each(|result| chains.note(b.block, result, data.op, &data.args));
        }
        Some(smallvec![regrouped?])
    });
    remove_dead_code(func);
    changed
}

impl Chains {
    fn time(&self, block: Block, value: Value) -> Option<u32> {
        self.ready[value].filter(|&(own, _)| own == block).map(|(_, time)| time)
    }

    fn note(&mut self, block: Block, result: Value, op: Op, args: &[Value]) {
        let start = args.iter().filter_map(|&arg| self.time(block, arg)).max().unwrap_or(0);
        self.ready[result].get_or_insert((block, start + latency(op)));
    }

    /// `(late op early) op other` as `late op (early op other)`. A constant stays outermost, where it is free.
    fn regroup(&mut self, b: &mut Builder, data: &InstData) -> Option<Value> {
        let (Op::Add | Op::And | Op::Or | Op::Xor, &[first, second]) = (data.op, &data.args[..]) else { return None };
        let ty = b.ty(first);
        if ty.is_wide() || ty.bits() < 32 || b.func.is_literal(second) {
            return None;
        }
        let time = |value| self.time(b.block, value).unwrap_or(0);
        let [inner, other] = if time(first) >= time(second) { [first, second] } else { [second, first] };
        let [x, y] = b.func.made_by(inner, data.op).filter(|_| self.use_counts[inner] == 1)?;
        let [late, early] = if time(x) >= time(y) { [x, y] } else { [y, x] };
        if time(late) <= time(early).max(time(other)) {
            return None;
        }
        let mut apply = |args: [Value; 2]| {
            let value = b.op(data.op, &args);
            self.note(b.block, value, data.op, &args);
            value
        };
        let sooner = apply([other, early]);
        let whole = apply([late, sooner]);
        self.use_counts[whole] += self.use_counts[data.result()];
        Some(whole)
    }
}
