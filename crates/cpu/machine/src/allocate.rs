//! Register allocation, by `regalloc2`.

use lanewise_base::{Diagnostic, Result, Trace};
use regalloc2::{
    Algorithm, Block, Function, Inst, InstRange, MachineEnv, Operand, OperandConstraint, PReg, PRegSet, RegClass,
    RegallocOptions, VReg,
};

use crate::{Allocated, Convention, Flow, Instruction, Program};

/// The unit of spill slots.
pub const SPILL_UNIT: usize = 8;

/// The backtracking allocator's time grows with them, so past this many a single pass takes its place.
const MAX_CROSSINGS: usize = 1 << 20;

/// What the allocator may use of each class: `Int`, `Float` and `Vector`. A register of the first two spills 8 bytes.
pub struct Registers {
    pub preferred: [PRegSet; 3],
    pub others: [PRegSet; 3],
}

impl Registers {
    /// What a call from a function of this convention destroys, if the platform's keep exactly [`Registers::others`].
    pub fn clobbered_by_call(&self, caller: Convention) -> PRegSet {
        let others = if caller == Convention::Platform { &[][..] } else { &self.others };
        self.preferred.iter().chain(others).fold(PRegSet::empty(), |all, &set| all | set)
    }
}

pub fn register_set(class: RegClass, numbers: impl IntoIterator<Item = u8>) -> PRegSet {
    numbers.into_iter().fold(PRegSet::empty(), |set, number| set.with(PReg::new(number.into(), class)))
}

/// About how often a value is live at the start of a block.
fn block_crossings<I: Instruction>(program: &Program<I>) -> usize {
    let mut last_seen = vec![None; program.register_count];
    let mut crossings = 0;
    for (index, block) in program.blocks.iter().enumerate() {
        let operands = program.insts[block.insts.clone()].iter().flat_map(I::operands);
        let registers = block.params.iter().copied().chain(operands.map(|operand| operand.vreg()));
        for register in registers {
            crossings +=
                last_seen.get_mut(register.vreg()).and_then(|last| last.replace(index)).map_or(0, |last| index - last);
        }
    }
    crossings
}

pub fn allocate<I: Instruction>(program: Program<I>, registers: &Registers, name: &str) -> Result<Allocated<I>> {
    let env = MachineEnv {
        preferred_regs_by_class: registers.preferred,
        non_preferred_regs_by_class: registers.others,
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let is_vast = block_crossings(&program) > MAX_CROSSINGS || Trace::get().skips("backtracking");
    // The single pass cannot keep an operand to the first registers of its class.
    let has_limit = |operand: &Operand| matches!(operand.constraint(), OperandConstraint::Limit(_));
    let has_limits = || program.insts.iter().flat_map(I::operands).any(has_limit);
    let algorithm = if is_vast && !has_limits() { Algorithm::Fastalloc } else { Algorithm::Ion };
    let options = RegallocOptions { validate_ssa: Trace::get().verifies(), algorithm, ..Default::default() };
    let output = regalloc2::run(&program, &env, &options).map_err(|error| match error {
        regalloc2::RegAllocError::TooManyOperands => Diagnostic::limit(format!("`{name}` has too many live values")),
        error => panic!("register allocation of `{name}` failed: {error}"),
    })?;
    Ok(Allocated { program, output })
}

impl<I: Instruction> Function for Program<I> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.insts[inst.index()].flow(), Flow::Return)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.insts[inst.index()].flow(), Flow::Jump(_) | Flow::Branch(_))
    }

    fn branch_blockparams(&self, _: Block, inst: Inst, _: usize) -> &[VReg] {
        match self.insts[inst.index()].flow() {
            Flow::Jump(args) => args,
            _ => &[],
        }
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.insts[inst.index()].operands()
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers()
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Vector { self.vector_bytes / SPILL_UNIT } else { 1 }
    }
}
