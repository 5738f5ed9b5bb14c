//! What instruction selection knows so far, and the questions that every back end asks about values.

use std::ops::Range;

use lanewise_kir::{Cfg, Function, InstData, Op, SecondaryMap, Slot, Value, ValueDef};
use regalloc2::{OperandKind, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BlockData, Convention, FRAME_ALIGN, Flow, Instruction, Pool, Program};

/// The registers of one value, lowest first.
pub type Parts = SmallVec<[VReg; 2]>;

/// Machine instructions that are kept or dropped together.
struct Group {
    insts: Range<usize>,
    must_run: bool,
}

pub struct Selection<'a, I> {
    pub func: &'a Function,
    pub cfg: Cfg,
    pub use_counts: SecondaryMap<Value, u32>,
    /// Empty for a constant.
    pub parts: SecondaryMap<Value, Parts>,
    /// The epoch in which each value was made.
    pub made_in: SecondaryMap<Value, u32>,
    /// Counts the blocks and effects so far: within one epoch, a load may be repeated.
    pub epoch: u32,
    pub block_epoch: u32,
    pub program: Program<I>,
    /// Constants in registers, and when they were last used.
    pub(crate) recent: FxHashMap<(RegClass, Vec<u8>), (VReg, usize)>,
    slot_offsets: SecondaryMap<Slot, Option<i32>>,
    groups: Vec<Group>,
}

impl<'a, I: Instruction> Selection<'a, I> {
    pub fn new(func: &'a Function, convention: Convention, vector_bytes: usize) -> Self {
        let cfg = Cfg::new(func);
        Selection {
            func,
            use_counts: lanewise_opt::use_counts(func, &cfg.order),
            cfg,
            parts: SecondaryMap::new(),
            made_in: SecondaryMap::new(),
            epoch: 0,
            block_epoch: 0,
            program: Program {
                convention,
                vector_bytes,
                insts: Vec::new(),
                blocks: Vec::new(),
                register_count: 0,
                param_count: func.params().len(),
                pool: Pool::default(),
                slot_bytes: 0,
                slot_align: FRAME_ALIGN,
                stack_argument_bytes: 0,
            },
            recent: FxHashMap::default(),
            slot_offsets: SecondaryMap::new(),
            groups: Vec::new(),
        }
    }

    /// The instruction that makes `value`, if it is in this block and has no other use.
    pub fn only_for_this(&self, value: Value) -> Option<&'a InstData> {
        self.func.producer(value).filter(|_| self.dies_here(value))
    }

    pub fn dies_here(&self, value: Value) -> bool {
        self.use_counts[value] == 1 && self.is_from_this_block(value)
    }

    pub fn is_from_this_block(&self, value: Value) -> bool {
        self.made_in[value] >= self.block_epoch
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.parts[value].is_empty()
    }

    /// Each lane's bits, if the value is constant. `undef` is zero.
    pub fn constant_lanes(&self, value: Value) -> Option<Vec<u64>> {
        let count = self.func.ty(value).lanes.into();
        match (self.func.def(value), self.func.producer(value).map(|data| data.op)) {
            (ValueDef::Const(bits), _) => Some(vec![bits; count]),
            (ValueDef::Undef, _) => Some(vec![0; count]),
            (_, Some(Op::Lanes(table))) => Some(self.func.tables[table].clone()),
            _ => None,
        }
    }

    /// The load that `value` comes from, if the memory still holds it and an instruction may read it there.
    pub fn repeatable_load(&self, value: Value) -> Option<&'a InstData> {
        let data = self.func.producer(value).filter(|data| self.made_in[value] == self.epoch && !data.must_run())?;
        let is_whole = match data.op {
            Op::LoadLanes => self.func.as_const(data.args[1]) == Some(1),
            op => matches!(op, Op::Load(_)),
        };
        is_whole.then_some(data)
    }

    /// Where a slot is in the frame.
    pub fn slot_offset(&mut self, slot: Slot) -> i32 {
        if let Some(offset) = self.slot_offsets[slot] {
            return offset;
        }
        let data = self.func.slots[slot];
        let offset = self.reserve(data.size, data.align.bytes());
        self.slot_offsets[slot] = Some(offset);
        offset
    }

    /// Takes more of the frame, and gives the offset.
    pub fn reserve(&mut self, size: u64, align: u64) -> i32 {
        let start = self.program.slot_bytes.next_multiple_of(align);
        self.program.slot_bytes = start + size;
        self.program.slot_align = self.program.slot_align.max(align);
        start as i32
    }

    /// What was pushed since the last group is dropped if no result of it is used, unless it must run.
    pub fn end_group(&mut self, must_run: bool) {
        let start = self.groups.last().map_or(0, |group| group.insts.end);
        self.groups.push(Group { insts: start..self.program.insts.len(), must_run });
    }

    pub(crate) fn begin_block(&mut self, successors: &[usize], cold: bool) {
        self.epoch += 1;
        self.block_epoch = self.epoch;
        self.recent.clear();
        let successors = successors.iter().map(|&number| regalloc2::Block::new(number)).collect();
        self.program.blocks.push(BlockData { successors, cold, ..BlockData::default() });
    }

    /// After [`crate::select`].
    pub fn finish(mut self) -> Program<I> {
        self.drop_unused_groups();
        let Program { insts, blocks, .. } = &mut self.program;
        let ends = insts.iter().zip(1..).filter(|(inst, _)| !matches!(inst.flow(), Flow::Next));
        let mut start = 0;
        for (number, (_, end)) in ends.enumerate() {
            blocks[number].insts = std::mem::replace(&mut start, end)..end;
            for successor in blocks[number].successors.clone() {
                blocks[successor.index()].predecessors.push(regalloc2::Block::new(number));
            }
        }
        self.program.slot_bytes = self.program.slot_bytes.next_multiple_of(FRAME_ALIGN);
        self.program
    }

    fn drop_unused_groups(&mut self) {
        let mut is_used = vec![false; self.program.register_count];
        let mut is_kept = vec![false; self.program.insts.len()];
        for group in self.groups.iter().rev() {
            let insts = &self.program.insts[group.insts.clone()];
            if !group.must_run && !insts.iter().any(|inst| defines_any(inst, &is_used)) {
                continue;
            }
            for (index, inst) in group.insts.clone().zip(insts).rev() {
                if !group.must_run && inst.only_defines() && !defines_any(inst, &is_used) {
                    continue;
                }
                inst.operands().iter().for_each(|operand| is_used[operand.vreg().vreg()] = true);
                if let Flow::Jump(args) = inst.flow() {
                    args.iter().for_each(|arg| is_used[arg.vreg()] = true);
                }
                is_kept[index] = true;
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.program.insts.retain(|_| is_kept.next() == Some(true));
    }
}

fn defines_any(inst: &impl Instruction, is_used: &[bool]) -> bool {
    inst.operands().iter().any(|operand| operand.kind() == OperandKind::Def && is_used[operand.vreg().vreg()])
}
