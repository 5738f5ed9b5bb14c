//! Fetches ahead in loops whose work-items stride through an array together. Each round is far from the one before, and
//! the processor's own prefetcher stops at the end of a page.

use lanewise_kir::{Block, Flags, Function, InstData, Op, Space, Type, Value};

use super::Widener;
use crate::induction::Induction;

const ROUNDS_AHEAD: u64 = 6;
const CACHE_LINE: usize = 64;
/// In bytes. The processor follows shorter strides.
const LEAST_STRIDE: u64 = 1024;
const MAX_LINES: i64 = 4;
const MAX_DEPTH: u32 = 8;

/// How much `value` grows when `counter` grows by one, if nothing wraps.
fn pace(func: &Function, value: Value, counter: Value, depth: u32) -> Option<i64> {
    let Some(data) = func.producer(value).filter(|_| value != counter) else { return Some((value == counter).into()) };
    let of = |index: usize| depth.checked_sub(1).map_or(Some(0), |depth| pace(func, data.args[index], counter, depth));
    let constant = data.args.get(1).and_then(|&arg| func.as_signed(arg));
    match (data.op, constant) {
        (Op::Add | Op::PtrAdd, _) => of(0)?.checked_add(of(1)?),
        (Op::Mul, Some(factor)) => of(0)?.checked_mul(factor),
        (Op::Shl, Some(count @ 0..32)) => of(0)?.checked_mul(1 << count),
        (Op::Sext | Op::Zext | Op::Trunc, _) => of(0),
        _ => Some(0),
    }
}

impl Widener<'_, '_> {
    /// `header` is that of the innermost loop around the access.
    pub(super) fn fetch_ahead(&mut self, data: &InstData, header: Block) -> Option<()> {
        let source = self.source;
        let pointer = data.args[0];
        let reach = self.shapes.of(pointer).step()?.checked_mul(self.width())?;
        if !(1..=MAX_LINES * CACHE_LINE as i64).contains(&reach) || source.ty(pointer).space() != Some(Space::Global) {
            return None;
        }
        let inductions = &self.inductions.as_ref()?.of_loop(header)?.inductions;
        let strides_together = |induction: &&Induction| {
            self.shapes.of(induction.param).step().is_some_and(|step| step > 0)
                && self.shapes.is_uniform(induction.step)
        };
        let (step, bytes) = inductions.iter().filter(strides_together).find_map(|induction| {
            Some((induction.step, pace(source, pointer, induction.param, MAX_DEPTH).filter(|&bytes| bytes > 0)? as u64))
        })?;
        if source.as_const(step).is_some_and(|step| step.saturating_mul(bytes) < LEAST_STRIDE) {
            return None;
        }
        let [address, step] = [pointer, step].map(|value| self.first(value));
        let step = self.b.resize(step, Type::I64, true);
        let distance = self.b.mul_const(step, bytes.wrapping_mul(ROUNDS_AHEAD));
        let later = self.b.ptr_add(address, distance);
        for line in (0..reach).step_by(CACHE_LINE) {
            let address = self.b.ptr_add_const(later, line);
            self.b.inst(Op::Prefetch, Flags::NONE, &[address], &[]);
        }
        Some(())
    }
}
