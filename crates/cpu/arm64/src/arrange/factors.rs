//! Puts the factors that a loop never changes side by side in few registers, since a multiplication can name a lane.

use regalloc2::{Operand, OperandConstraint, OperandKind, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blocks, Nest};
use crate::inst::{Inst, VECTOR};
use crate::isa::opcodes::INS_LANE;
use crate::isa::{At, Size};

/// Up to this many keep a register each, which takes no instructions.
const FEW: usize = 4;

/// The index of the operand that is a factor and nothing else, and its size.
fn factor_of(inst: &Inst) -> Option<(usize, Size)> {
    let step = inst.steps.first()?;
    let size = step.opcode.factor_size()?;
    let &(_, index) = step.registers.iter().find(|(at, _)| *at == At::M)?;
    // Equal values share an operand, as in `7 + x * 7`.
    let fields = inst.steps.iter().flat_map(|step| step.registers.iter()).filter(|field| field.1 == index).count();
    let is_addend = inst.operands.iter().any(|operand| operand.constraint() == OperandConstraint::Reuse(index.into()));
    (fields == 1 && !is_addend).then_some((index.into(), size))
}

/// The registers that the loop reads only as factors.
pub(super) fn factors_only(blocks: &Blocks, nest: &Nest) -> FxHashSet<VReg> {
    let mut factors = FxHashSet::default();
    let mut others = FxHashSet::default();
    for inst in blocks.hot_insts(nest) {
        let factor = factor_of(inst).map(|(index, _)| index);
        for (index, operand) in
            inst.operands.iter().enumerate().filter(|(_, operand)| operand.kind() == OperandKind::Use)
        {
            if Some(index) == factor { &mut factors } else { &mut others }.insert(operand.vreg());
        }
    }
    &factors - &others
}

/// The most registers that this many factors of up to 32 bits take.
pub(super) fn packed_count(factors: usize) -> usize {
    if factors <= FEW { factors } else { factors.div_ceil(Size::S.lanes() as usize) + 1 }
}

pub(super) fn pack(blocks: &mut Blocks, nest: &Nest) {
    let mut unpacked = factors_only(blocks, nest);
    unpacked.retain(|&factor| blocks.is_from_outside(factor, nest));
    if unpacked.len() <= FEW {
        return;
    }
    let used = |inst: &Inst| factor_of(inst).map(|(index, size)| (size, inst.operands[index].vreg()));
    let mut factors: Vec<(Size, VReg)> =
        blocks.hot_insts(nest).filter_map(used).filter(|(_, factor)| unpacked.contains(factor)).collect();
    factors.sort();
    factors.dedup();

    let mut places = FxHashMap::<(Size, VReg), (VReg, u32)>::default();
    for group in factors.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.chunks(alike[0].0.lanes() as usize)) {
        let mut packed = group[0].1;
        for (&(size, factor), lane) in group.iter().zip(0..).skip(1) {
            let more = blocks.fresh(VECTOR);
            blocks.append(nest.before, Inst::new(INS_LANE.lane(size, lane)).changing(packed, more).sources(&[factor]));
            packed = more;
        }
        places.extend(group.iter().zip(0..).map(|(&factor, lane)| (factor, (packed, lane))));
    }
    for &block in &nest.hot {
        for inst in &mut blocks.insts[block] {
            let Some((index, size)) = factor_of(inst) else { continue };
            let old = inst.operands[index];
            if let Some(&(packed, lane)) = places.get(&(size, old.vreg())) {
                inst.operands[index] = Operand::new(packed, old.constraint(), old.kind(), old.pos());
                inst.steps[0].opcode = inst.steps[0].opcode.lane(size, lane);
            }
        }
    }
}
