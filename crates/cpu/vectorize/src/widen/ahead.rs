//! Fetches ahead in loops whose work-items stride through an array together. Each round is far from the one before, and
//! the processor's own prefetcher stops at the end of a page.

use lanewise_kir::{Block, Flags, InstData, Op, Space, Type};

use super::Widener;
use crate::induction::Induction;

const ROUNDS_AHEAD: u64 = 6;
const CACHE_LINE: usize = 64;
/// In bytes. The processor follows shorter strides.
const LEAST_STRIDE: u64 = 1024;
const MAX_LINES: i64 = 4;

impl Widener<'_, '_> {
    /// `header` is that of the innermost loop around the access.
    pub(super) fn fetch_ahead(&mut self, data: &InstData, header: Block) -> Option<()> {
        let source = self.source;
        let pointer = data.args[0];
        let reach = self.shapes.of(pointer).step()?.checked_mul(self.width())?;
        if !(1..=MAX_LINES * CACHE_LINE as i64).contains(&reach) || source.ty(pointer).space() != Some(Space::Global) {
            return None;
        }
        let inductions = self.inductions.as_ref()?;
        let facts = inductions.of_loop(header)?;
        let strides_together = |induction: &&Induction| {
            self.shapes.of(induction.param).step().is_some_and(|step| step > 0)
                && self.shapes.is_uniform(induction.step)
        };
        let (step, bytes) = facts.inductions.iter().filter(strides_together).find_map(|induction| {
            let bytes =
                inductions.pace(source, facts, pointer, |other| Some((other.param == induction.param).into()))?;
            (bytes > 0).then_some((induction.step, bytes as u64))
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
