//! Loop hints. `OpLoopMerge` carries them, so a loop whose exit is not plain to see loses them.

use lanewise_llvm_io::Dominators;

use super::function::{Body, Loop};
use super::*;

impl Body<'_, '_> {
    /// Finds the loops that have hints, and whose exit is plain to see.
    pub(super) fn find_loops(&mut self) {
        let module = self.w.module;
        let function = self.function;
        let mut dominators = None;
        for &latch in &function.layout {
            let Some(branch) = function.blocks[latch].insts.last().map(|&last| &function[last]) else { continue };
            let Some(hints) = module.metadata.attached(&branch.attachments, "llvm.loop") else { continue };
            let Some(control) = self.loop_control(hints) else { continue };
            let dominators = dominators.get_or_insert_with(|| Dominators::new(function));
            let Some(header) = branch.successors().find(|&next| dominators.dominates(next, latch)) else { continue };
            let leaves = |&next: &Block| next != header && !dominators.dominates(next, latch);
            let can_merge = function.blocks[header].insts.last().is_some_and(|&last| function[last].op == Op::Br);
            if let Some(merge) =
                branch.successors().chain(function.successors(header)).find(leaves).filter(|_| can_merge)
            {
                self.loops[header] = Some(Loop { merge, latch, control });
            }
        }
    }

    /// The mask of `LoopControl` and its operands, if any of the hints can be said.
    fn loop_control(&mut self, hints: Md) -> Option<Vec<u32>> {
        let module = self.w.module;
        let row =
            |control: LoopControl| grammar::table("LoopControl").get(control.bits()).expect("the grammar has this bit");
        let mut parts: Vec<(u32, Option<u32>)> = Vec::new();
        for &hint in module.metadata.elements(hints).iter().flatten() {
            let Some(name) = module.metadata_str(hint, 0) else { continue };
            let Some(control) = table::right(&table::LOOP_HINTS, name) else { continue };
            let partial = row(LoopControl::PARTIAL_COUNT);
            if name == "llvm.loop.unroll.full" && self.w.has(Quirk::FullUnrollHasCount) && self.w.out.offers(partial) {
                self.w.out.require(partial);
                parts.push((partial.number, Some(1)));
            }
            let entry = row(control);
            let value = module.metadata_int(hint, 1);
            let is_count = control == LoopControl::PARTIAL_COUNT;
            let is_offered = self.w.out.offers(entry);
            if is_count && value == Some(1) {
                parts.push((LoopControl::DONT_UNROLL.bits(), None));
            } else if is_count && (self.w.has(Quirk::DropsUnrollCounts) || !is_offered) {
                parts.push((LoopControl::UNROLL.bits(), None));
            } else if is_offered {
                self.w.out.require(entry);
                let operand = value.filter(|_| !entry.operands().is_empty());
                parts.push((entry.number, operand.map(|value| value as u32)));
            }
        }
        parts.sort_unstable();
        let mask = parts.iter().map(|&(bit, _)| bit).reduce(|all, bit| all | bit)?;
        Some([mask].into_iter().chain(parts.iter().filter_map(|&(_, operand)| operand)).collect())
    }
}
