//! Instruction selection, in one forward pass.
//!
//! Every instruction is selected. A later one may redo an earlier one's work inside itself, as a memory operand, an
//! address or a mask; a backward pass then drops what nothing uses.

mod convert;
mod float;
mod integer;
mod lanes;
mod mask;
mod memory;
mod operands;
mod packed;

use std::ops::Range;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Block, Cfg, Edge, Flags, Function, InstData, Op, Scalar, SecondaryMap, Signature, Slot, Terminator, Type, Value,
};
use regalloc2::{Operand, OperandKind, PReg, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::Isa;
use crate::machine::{ARGUMENT_REGISTERS, BlockData, Flow, GPR, Inst, MASK, Program, VECTOR};
use crate::opcodes::{SFENCE, VPERMD};

/// `regalloc2` numbers registers in 21 bits.
const MAX_REGISTERS: usize = 2_000_000;

/// One register, or the low and high lanes of 64-bit values.
type Parts = SmallVec<[VReg; 2]>;

/// Machine instructions that are kept or dropped together.
struct Group {
    insts: Range<usize>,
    must_run: bool,
}

struct Selector<'a> {
    func: &'a Function,
    isa: Isa,
    /// Some stores go past the cache, and other threads see those only after a fence.
    streams: bool,
    use_counts: SecondaryMap<Value, u32>,
    parts: SecondaryMap<Value, Parts>,
    /// The epoch in which each value was made.
    made_in: SecondaryMap<Value, u32>,
    /// Counts the blocks and effects so far: within one epoch, a load may be repeated.
    epoch: u32,
    block_epoch: u32,
    /// The one instruction that makes a value, if it can take a mask.
    maskable: FxHashMap<Value, usize>,
    /// Constants in registers, and when they were last used.
    recent: FxHashMap<(RegClass, Vec<u8>), (VReg, usize)>,
    pool_offsets: FxHashMap<Vec<u8>, i32>,
    slot_offsets: SecondaryMap<Slot, Option<i32>>,
    groups: Vec<Group>,
    program: Program,
}

pub fn select(func: &Function, isa: Isa) -> Result<Program> {
    let cfg = Cfg::new(func);
    let (insts, blocks, pool) = Default::default();
    let mut selector = Selector {
        func,
        isa,
        streams: func.insts_in(&cfg.order).any(|data| data.op == Op::StoreLanes && data.flags.has(Flags::NON_TEMPORAL)),
        use_counts: lanewise_opt::use_counts(func, &cfg.order),
        parts: SecondaryMap::new(),
        made_in: SecondaryMap::new(),
        epoch: 0,
        block_epoch: 0,
        maskable: FxHashMap::default(),
        recent: FxHashMap::default(),
        pool_offsets: FxHashMap::default(),
        slot_offsets: SecondaryMap::new(),
        groups: Vec::new(),
        program: Program {
            isa,
            insts,
            blocks,
            register_count: 0,
            param_count: func.params().len(),
            pool,
            slot_bytes: 0,
        },
    };
    let needs_block = |from: Block, edge: &Edge| {
        let branches = matches!(func.blocks[from].terminator, Terminator::Branch(..));
        branches && (!edge.args.is_empty() || cfg.predecessors(edge.block).len() > 1)
    };
    let mut numbers = SecondaryMap::<Block, usize>::new();
    let mut count = 0;
    for &block in &cfg.order {
        numbers[block] = count;
        count += 1 + func.blocks[block].terminator.edges().iter().filter(|edge| needs_block(block, edge)).count();
    }
    for &block in &cfg.order {
        let data = &func.blocks[block];
        let mut edge_blocks = numbers[block] + 1..;
        let edges = data.terminator.edges();
        let number =
            |edge| if needs_block(block, edge) { edge_blocks.next().unwrap_or(0) } else { numbers[edge.block] };
        let successors: Vec<usize> = edges.iter().map(number).collect();
        selector.begin_block(&successors, data.is_cold());
        selector.take_params(block);
        selector.body(block)?;
        selector.terminator(&data.terminator);
        for edge in edges.iter().filter(|edge| needs_block(block, edge)) {
            selector.begin_block(&[numbers[edge.block]], data.is_cold() || func.blocks[edge.block].is_cold());
            selector.terminator(&Terminator::Jump(edge.clone()));
        }
    }
    Ok(selector.finish())
}

impl Selector<'_> {
    fn class_of(&self, ty: Type) -> RegClass {
        match ty.scalar {
            Scalar::I1 if ty.is_wide() && self.isa == Isa::Avx512 => MASK,
            Scalar::F32 | Scalar::F64 => VECTOR,
            _ if ty.is_wide() => VECTOR,
            _ => GPR,
        }
    }

    fn part_count(ty: Type) -> usize {
        if ty.is_wide() && ty.bits() == 64 { 2 } else { 1 }
    }

    fn fresh(&mut self, class: RegClass) -> VReg {
        self.program.register_count += 1;
        VReg::new(self.program.register_count - 1, class)
    }

    fn push(&mut self, inst: Inst) {
        self.program.insts.push(inst);
    }

    /// Pushes the instruction that `make` builds around a new register.
    fn define(&mut self, class: RegClass, make: impl FnOnce(VReg) -> Inst) -> VReg {
        let result = self.fresh(class);
        self.push(make(result));
        result
    }

    fn end_group(&mut self, must_run: bool) {
        let start = self.groups.last().map_or(0, |group| group.insts.end);
        self.groups.push(Group { insts: start..self.program.insts.len(), must_run });
    }

    fn begin_block(&mut self, successors: &[usize], cold: bool) {
        self.epoch += 1;
        self.block_epoch = self.epoch;
        self.recent.clear();
        self.maskable.clear();
        let successors = successors.iter().map(|&number| regalloc2::Block::new(number)).collect();
        self.program.blocks.push(BlockData { successors, cold, ..BlockData::default() });
    }

    fn take_params(&mut self, block: Block) {
        let mut registers = Vec::new();
        for &param in &self.func.blocks[block].params {
            let ty = self.func.ty(param);
            self.parts[param] = (0..Self::part_count(ty)).map(|_| self.fresh(self.class_of(ty))).collect();
            self.made_in[param] = self.epoch;
            registers.extend_from_slice(&self.parts[param]);
        }
        if block == Function::ENTRY {
            let fixed =
                |(register, number): (VReg, u8)| Operand::reg_fixed_def(register, PReg::new(number.into(), GPR));
            self.push(Inst {
                operands: registers.into_iter().zip(ARGUMENT_REGISTERS).map(fixed).collect(),
                ..Inst::default()
            });
            self.end_group(true);
        } else {
            self.program.blocks.last_mut().expect("a block was begun").params = registers;
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        let flow = match terminator {
            Terminator::Jump(edge) => Flow::Jump(edge.args.iter().flat_map(|&arg| self.registers(arg)).collect()),
            Terminator::Branch(condition, _) => Flow::Branch(self.set_flags(*condition)),
            Terminator::Return(_) | Terminator::Unreachable => {
                if self.streams {
                    self.push(Inst::new(SFENCE));
                }
                Flow::Return
            }
        };
        self.push(Inst { flow, ..Inst::default() });
        self.end_group(true);
    }

    fn inst(&mut self, data: &InstData) -> Result<()> {
        if self.program.register_count > MAX_REGISTERS {
            return Err(Diagnostic::limit(format!(
                "`{}` needs over {MAX_REGISTERS} machine instructions",
                self.func.name
            )));
        }
        if data.op.is_pure() {
            let Some(parts) = self.pure(data) else {
                let op = self.func.display_op(data.op);
                let ty = self.func.ty(data.result());
                return Err(Diagnostic::unsupported(format!("`{op}` of {ty} in `{}` on x86-64", self.func.name)));
            };
            self.parts[data.result()] = parts;
        } else {
            self.memory(data);
        }
        data.results().for_each(|result| self.made_in[result] = self.epoch);
        self.epoch += u32::from(data.must_run());
        self.end_group(data.must_run());
        Ok(())
    }

    fn pure(&mut self, data: &InstData) -> Option<Parts> {
        let ty = self.func.ty(data.result());
        let parts = match (data.op, data.op.signature()) {
            (Op::SlotAddr(_), _) => smallvec![self.effective_address(data.result())],
            (Op::Lanes(_), _) => Parts::new(),
            (Op::Splat, _) => self.splat(data.args[0], ty),
            (Op::Shuffle(table), _) => self.shuffle(data.args[0], data.args[1], &self.func.tables[table]),
            (Op::Permute, _) => {
                let [values, lanes] = [0, 1].map(|index| self.register(data.args[index]));
                smallvec![self.binary(VPERMD, lanes, values)]
            }
            (Op::MaskBits, _) => smallvec![self.mask_bits(data.args[0])],
            (Op::Icmp(_) | Op::Fcmp(_), _) if ty.is_wide() => smallvec![self.compare_lanes(data)],
            (Op::Icmp(_) | Op::Fcmp(_) | Op::AnyLane, _) => smallvec![self.condition_value(data)],
            (Op::Select, _) => self.extreme_by_select(data, ty).unwrap_or_else(|| self.choose(data, ty)),
            (_, Signature::Cast) => self.convert(data.op, data.args[0], ty)?,
            (_, Signature::Float(_)) => self.float(data, ty)?,
            _ if !ty.is_wide() => smallvec![self.integer(data, ty)?],
            _ if ty.is_bool() => smallvec![self.mask_logic(data)?],
            _ => self.integer_lanes(data, ty)?,
        };
        Some(parts)
    }

    /// Drops the groups that nothing needs, and finds the blocks' bounds.
    fn finish(mut self) -> Program {
        let mut is_used = vec![false; self.program.register_count];
        let mut is_kept = vec![false; self.program.insts.len()];
        for group in self.groups.iter().rev() {
            let insts = &self.program.insts[group.insts.clone()];
            let operands = || insts.iter().flat_map(|inst| &inst.operands);
            if group.must_run || operands().any(|x| x.kind() == OperandKind::Def && is_used[x.vreg().vreg()]) {
                operands().for_each(|operand| is_used[operand.vreg().vreg()] = true);
                if let Some(Inst { flow: Flow::Jump(args), .. }) = insts.last() {
                    args.iter().for_each(|arg| is_used[arg.vreg()] = true);
                }
                is_kept[group.insts.clone()].fill(true);
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.program.insts.retain(|_| is_kept.next() == Some(true));
        let Program { insts, blocks, .. } = &mut self.program;
        let ends = insts.iter().zip(1..).filter(|(inst, _)| !matches!(inst.flow, Flow::Next));
        let mut start = 0;
        for (number, (_, end)) in ends.enumerate() {
            blocks[number].insts = std::mem::replace(&mut start, end)..end;
            for successor in blocks[number].successors.clone() {
                blocks[successor.index()].predecessors.push(regalloc2::Block::new(number));
            }
        }
        self.program.slot_bytes = self.program.slot_bytes.next_multiple_of(64);
        self.program
    }
}
