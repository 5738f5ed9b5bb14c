//! How many registers a block needs.

use lanewise_kir::Effects;
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashSet;

use super::Blocks;
use crate::inst::Inst;

/// It can be made anywhere, and reads nothing.
pub(super) fn is_constant(inst: &Inst) -> bool {
    inst.effects == Effects::None && inst.inputs().next().is_none()
}

/// The most registers of a class that are live at once, among those that `counts` and apart from constants.
pub(super) fn peak<'a>(
    blocks: &Blocks,
    insts: impl DoubleEndedIterator<Item = &'a Inst> + Clone,
    class: RegClass,
    counts: impl Fn(VReg) -> bool,
) -> usize {
    let constants: FxHashSet<VReg> = insts.clone().filter(|inst| is_constant(inst)).flat_map(Inst::results).collect();
    let counts = |register: &VReg| register.class() == class && !constants.contains(register) && counts(*register);
    let results = insts.clone().flat_map(Inst::results);
    let mut live: FxHashSet<VReg> = results.filter(counts).filter(|result| blocks.is_shared[result.vreg()]).collect();
    let mut most = live.len();
    for inst in insts.rev() {
        inst.results().for_each(|result| _ = live.remove(&result));
        live.extend(inst.inputs().filter(counts));
        most = most.max(live.len());
    }
    most
}
