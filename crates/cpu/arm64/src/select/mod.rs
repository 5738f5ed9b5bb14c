//! Picks the instructions for each operation of `kir`.

mod atomics;
mod calls;
mod conditions;
mod convert;
mod float;
mod integer;
mod integer_lanes;
mod lane_memory;
mod masks;
mod memory;
mod operands;
mod shuffle;
mod vector_memory;

use std::ops::{Deref, DerefMut};

use lanewise_base::Result;
use lanewise_kir::{Block, Effects, Function, InstData, Op, SecondaryMap, Signature, Type, Value};
use lanewise_machine::{Convention, Parts, Program, Select, Selection};
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::inst::{GENERAL, Inst, VECTOR};
use crate::isa::Size;
use crate::{LANES, VECTOR_BYTES};

/// The number of the machine block that each block of `kir` became.
pub type BlockNumbers = SecondaryMap<Block, usize>;

struct Selector<'a> {
    selection: Selection<'a, Inst>,
    numbers: BlockNumbers,
    in_block: InBlock,
    /// The register in which each plane was loaded.
    plane_homes: FxHashMap<VReg, u8>,
}

/// What the block at hand has made, and may need again.
#[derive(Default)]
struct InBlock {
    mask_bits: FxHashMap<Value, VReg>,
    /// Scalars in the first lane of a register.
    factors: FxHashMap<(Value, Size), VReg>,
    gathered: lane_memory::Gathered,
    /// Accesses to planes take their groups of registers in turn.
    plane_accesses: usize,
}

pub fn select(func: &Function, convention: Convention) -> Result<(Program<Inst>, BlockNumbers)> {
    let mut selector = Selector {
        selection: Selection::new(func, convention, VECTOR_BYTES),
        numbers: BlockNumbers::new(),
        in_block: InBlock::default(),
        plane_homes: FxHashMap::default(),
    };
    lanewise_machine::select(&mut selector)?;
    Ok((selector.selection.finish(), selector.numbers))
}

impl<'a> Deref for Selector<'a> {
    type Target = Selection<'a, Inst>;

    fn deref(&self) -> &Self::Target {
        &self.selection
    }
}

impl DerefMut for Selector<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.selection
    }
}

fn class_of(ty: Type) -> RegClass {
    if ty.is_wide() || ty.is_float() { VECTOR } else { GENERAL }
}

fn part_count(ty: Type) -> usize {
    if ty.is_wide() && ty.bits() == 64 { 2 } else { 1 }
}

/// What a value, or each of its lanes, takes of its register.
fn size_of(ty: Type) -> Size {
    let is_exact = ty.lanes > LANES || (ty.is_float() && !ty.is_wide());
    Size::of_bytes(if is_exact { ty.bytes() } else { ty.bytes().max(4) })
}

impl<'a> Select<'a> for Selector<'a> {
    type Inst = Inst;

    const PROCESSOR: &'static str = "AArch64";
    const CONSTANT_LIFETIME: usize = 32;

    fn fresh_parts(&mut self, ty: Type) -> Parts {
        (0..part_count(ty)).map(|_| self.fresh(class_of(ty))).collect()
    }

    fn registers(&mut self, value: Value) -> Parts {
        (0..part_count(self.func.ty(value))).map(|part| self.part(value, part)).collect()
    }

    fn receive_params(&mut self) {
        self.receive();
    }

    fn instruction(&mut self, data: &'a InstData) -> Option<()> {
        let func = self.func;
        let is_narrow_pointer = |value| func.ty(value).is_ptr() && func.ty(value).bits() == 32;
        if data.args.iter().copied().chain(data.results()).any(is_narrow_pointer) {
            return None;
        }
        if data.op.is_pure() {
            self.parts[data.result()] = self.pure(data)?;
            return Some(());
        }
        match data.op {
            Op::Call(id) => self.call(id, data),
            Op::Atomic(..) | Op::Fence(..) => self.atomic(data),
            Op::Load(_) | Op::Store(_) | Op::Prefetch => self.scalar_access(data),
            _ => self.vector_access(data),
        }
    }

    fn branch(&mut self, condition: Value) {
        self.branch_on(condition);
    }

    fn leave(&mut self, values: &[Value]) {
        self.give_back(values);
    }

    fn body(&mut self, block: Block) -> Result<()> {
        self.numbers[block] = self.program.blocks.len() - 1;
        self.in_block = InBlock::default();
        let func = self.func;
        func.blocks[block].insts.iter().try_for_each(|&inst| self.select_one(&func.insts[inst]))
    }

    /// Each instruction is kept or dropped by itself.
    fn push(&mut self, inst: Inst) {
        let must_run = inst.effects == Effects::Writes;
        self.program.insts.push(inst);
        self.end_group(must_run);
    }
}

impl Selector<'_> {
    fn pure(&mut self, data: &InstData) -> Option<Parts> {
        let ty = self.func.ty(data.result());
        let one = match (data.op, data.op.signature()) {
            (Op::Lanes(_), _) => return Some(Parts::new()),
            (Op::SlotAddr(slot), _) => self.slot_address(slot),
            (Op::GlobalAddr(id), _) => self.global_address(id),
            (Op::Splat, _) => return Some(smallvec![self.splat(data.args[0], ty); part_count(ty)]),
            (Op::Shuffle(table), _) => return Some(self.shuffle(data, table)),
            (Op::Permute, _) => self.permute(data),
            (Op::MaskBits, _) => self.bits_of_mask(data.args[0]),
            (Op::Reinterpret, _) => return Some(self.registers(data.args[0])),
            (Op::Icmp(_) | Op::Fcmp(_), _) if ty.is_wide() => self.compare_lanes(data),
            (Op::Icmp(_) | Op::Fcmp(_) | Op::AnyLane, _) => self.condition_value(data),
            (Op::Select | Op::Blend, _) if ty.is_wide() => return Some(self.blend(data, ty)),
            (Op::Select, _) => self.choose(data, ty),
            (_, Signature::Cast) => return self.convert(data.op, data.args[0], ty),
            (_, Signature::Float(_)) => return self.each_part(ty, |this, part| this.float(data, ty, part)),
            _ if ty.is_wide() => return self.each_part(ty, |this, part| this.integer_lanes(data, ty, part)),
            _ => self.integer(data, ty)?,
        };
        Some(smallvec![one])
    }

    fn each_part(&mut self, ty: Type, mut make: impl FnMut(&mut Self, usize) -> Option<VReg>) -> Option<Parts> {
        (0..part_count(ty)).map(|part| make(self, part)).collect()
    }
}
