//! Instruction selection.

mod atomics;
mod calls;
mod conditions;
mod convert;
mod float;
mod integer;
mod lanes;
mod masks;
mod memory;
mod operands;
mod shuffle;
mod vector_memory;

use std::ops::{Deref, DerefMut};

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Block, Function, InstData, Op, Scalar, SecondaryMap, Signature, Type, Value};
use lanewise_machine::{Convention, Flow, Instruction, Parts, Program, Select, Selection};
use regalloc2::RegClass;
use smallvec::smallvec;

use crate::inst::{GENERAL, Inst, VECTOR};
use crate::isa::Size;
use crate::prepare::Glue;
use crate::{LANES, VECTOR_BYTES, constants};

/// The frame's address comes after these, and must be in a register too.
const MAX_KERNEL_PARAMS: usize = 3;

struct Selector<'a> {
    selection: Selection<'a, Inst>,
    numbers: SecondaryMap<Block, usize>,
    /// How many accesses of planes there were.
    plane_accesses: u8,
}

pub fn select(func: &Function, convention: Convention) -> Result<Program<Inst>> {
    let is_address = |&param: &Value| func.ty(param).is_ptr();
    if convention == Convention::Kernel
        && (func.params().len() > MAX_KERNEL_PARAMS || !func.params().iter().all(is_address))
    {
        return Err(Diagnostic::unsupported(format!("the parameters of `{}` on ARMv7", func.name)));
    }
    let selection = Selection::new(func, convention, VECTOR_BYTES);
    let mut selector = Selector { selection, numbers: SecondaryMap::new(), plane_accesses: 0 };
    lanewise_machine::select(&mut selector)?;
    let mut program = selector.selection.finish();
    constants::hoist(&mut program, func, &selector.numbers);
    Ok(program)
}

fn class_of(ty: Type) -> RegClass {
    if ty.is_wide() || matches!(ty.scalar, Scalar::F32 | Scalar::F64) { VECTOR } else { GENERAL }
}

fn part_count(ty: Type) -> usize {
    if ty.bits() == 64 && (ty.is_wide() || !ty.is_float()) { 2 } else { 1 }
}

/// What a lane takes of its register.
fn size_of(ty: Type) -> Size {
    Size::of_bytes(if ty.lanes > LANES { ty.bytes() } else { ty.bytes().max(4) })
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

impl<'a> Select<'a> for Selector<'a> {
    type Inst = Inst;

    const PROCESSOR: &'static str = "ARMv7";
    const CONSTANT_LIFETIME: usize = 16;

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
        match data.op {
            Op::Call(callee) => self.call(callee, data)?,
            Op::Atomic(op, ordering, _) => self.atomic(data, op, ordering)?,
            op if op.is_pure() => self.parts[data.result()] = self.pure(data)?,
            _ => self.memory(data)?,
        }
        Some(())
    }

    fn branch(&mut self, condition: Value) {
        let code = self.set_flags(condition);
        self.push(Inst::of_flow(Flow::Branch(code)));
    }

    fn leave(&mut self, values: &[Value]) {
        self.give_back(values);
    }

    fn body(&mut self, block: Block) -> Result<()> {
        let func = self.func;
        self.numbers[block] = self.program.blocks.len() - 1;
        func.blocks[block].insts.iter().try_for_each(|&inst| self.select_one(&func.insts[inst]))
    }
}

impl Selector<'_> {
    fn pure(&mut self, data: &InstData) -> Option<Parts> {
        let ty = self.func.ty(data.result());
        if let Some(glue) = Glue::of(self.func, data.op) {
            return Some(match glue {
                Glue::Low | Glue::High => smallvec![self.word_of(data.args[0], glue as usize)],
                Glue::Join => self.join_words(data, ty),
                Glue::HighOfSum | Glue::HighOfDifference => smallvec![self.high_word(glue, data)],
                Glue::SignedLess | Glue::UnsignedLess => smallvec![self.condition_value(data)?],
            });
        }
        Some(match (data.op, data.op.signature()) {
            (Op::Lanes(_), _) => Parts::new(),
            (Op::SlotAddr(_), _) => smallvec![self.slot_address(data.result())],
            (Op::GlobalAddr(global), _) => smallvec![self.global_address(global)],
            (Op::Reinterpret, _) => self.registers(data.args[0]),
            (Op::Splat, _) => smallvec![self.splat(data.args[0], ty); part_count(ty)],
            (Op::Shuffle(table), _) => self.shuffle(data, &self.func.tables[table]),
            (Op::Permute, _) => smallvec![self.permute(data)],
            (Op::MaskBits, _) => smallvec![self.mask_bits(data.args[0])],
            (Op::Select | Op::Blend, _) if ty.is_wide() => self.choose_lanes(data, ty),
            (Op::Select, _) => smallvec![self.choose(data, ty)],
            (Op::Icmp(condition), _) if ty.is_wide() => smallvec![self.compare_integer_lanes(condition, data)],
            (Op::Fcmp(condition), _) if ty.is_wide() => smallvec![self.compare_float_lanes(condition, data)?],
            (Op::Icmp(_) | Op::Fcmp(_) | Op::AnyLane, _) => smallvec![self.condition_value(data)?],
            (_, Signature::Cast) => self.convert(data.op, data.args[0], ty)?,
            (_, Signature::Float(_)) => self.float(data, ty)?,
            _ if ty.bits() == 64 => return None,
            _ if ty.is_wide() => smallvec![self.integer_lanes(data, ty)?],
            _ => smallvec![self.integer(data, ty)?],
        })
    }
}
