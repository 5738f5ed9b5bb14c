//! Instruction selection.

mod bytes;
mod calls;
mod convert;
mod flags;
mod float;
mod integer;
mod lanes;
mod mask;
mod memory;
mod narrow_stores;
mod operands;
mod packed;
mod planes;
mod products;
mod resize;
mod shifts;
mod shuffle;

use std::ops::{Deref, DerefMut};

use lanewise_base::Result;
use lanewise_kir::{Block, Flags, Function, InstData, Op, Scalar, Signature, Type, Value};
use lanewise_machine::{Convention, Flow, Instruction, Parts, Program, Select, Selection};
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::inst::{Address, Base, GPR, Inst, MASK, VECTOR};
use crate::opcodes::{MOV, SFENCE};
use crate::{Isa, X64};

struct Selector<'a> {
    selection: Selection<'a, Inst>,
    isa: Isa,
    for_zen: bool,
    /// Some stores go past the cache, and other threads see those only after a fence.
    streams: bool,
    /// The one instruction of this block that makes a value, if it can take a mask.
    maskable: FxHashMap<Value, usize>,
    /// Registers of this block that hold a value in another form.
    other_forms: FxHashMap<(Value, Form), VReg>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    /// As a pack instruction leaves it, with a part of both operands in each 128 bits.
    Unordered,
    /// As an unpack instruction needs it: the low half in the low 64 of each 128 bits, and the high half in the high.
    Spread,
    /// A packed comparison in a `k` register.
    Bits,
}

pub fn select(func: &Function, convention: Convention, X64 { isa, for_zen }: X64) -> Result<Program<Inst>> {
    let selection = Selection::new(func, convention, isa.vector_bytes());
    let is_streamed = |data: &InstData| data.op == Op::StoreLanes && data.flags.has(Flags::NON_TEMPORAL);
    let streams = func.insts_in(&selection.cfg.order).any(is_streamed);
    let mut selector = Selector {
        selection,
        isa,
        for_zen,
        streams,
        maskable: FxHashMap::default(),
        other_forms: FxHashMap::default(),
    };
    lanewise_machine::select(&mut selector)?;
    Ok(selector.selection.finish())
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

    const PROCESSOR: &'static str = "x86-64";
    const CONSTANT_LIFETIME: usize = 12;

    fn fresh_parts(&mut self, ty: Type) -> Parts {
        (0..Self::part_count(ty)).map(|_| self.fresh(self.class_of(ty))).collect()
    }

    fn registers(&mut self, value: Value) -> Parts {
        (0..Self::part_count(self.func.ty(value))).map(|part| self.part(value, part)).collect()
    }

    fn receive_params(&mut self) {
        self.receive();
    }

    fn instruction(&mut self, data: &'a InstData) -> Option<()> {
        let is_narrow_pointer = |value| matches!(self.func.ty(value).scalar, Scalar::Ptr32(_));
        if data.args.iter().copied().chain(data.results()).any(is_narrow_pointer) {
            return None;
        }
        match data.op {
            Op::Call(callee) => self.call(callee, data)?,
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
        if self.streams {
            self.push(Inst::new(SFENCE));
        }
        self.give_back(values);
    }

    fn body(&mut self, block: Block) -> Result<()> {
        self.maskable.clear();
        self.other_forms.clear();
        self.body_with_joined_stores(block)
    }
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

    fn is_packed(&self, ty: Type) -> bool {
        ty.lanes > self.isa.lanes()
    }

    fn pure(&mut self, data: &InstData) -> Option<Parts> {
        let ty = self.func.ty(data.result());
        let parts = match (data.op, data.op.signature()) {
            (Op::SlotAddr(_), _) => smallvec![self.effective_address(data.result())],
            (Op::Lanes(_), _) => Parts::new(),
            (Op::GlobalAddr(global), _) => smallvec![self.unary(MOV.w(true), GPR, Address::of(Base::Got(global), 0))],
            (Op::Reinterpret, _) => self.registers(data.args[0]),
            (Op::ZextLow | Op::ZextHigh | Op::SextLow | Op::SextHigh, _) => smallvec![self.extend_half(data)?],
            (Op::MaskEq | Op::MaskSgt | Op::MaskUgt, _) => smallvec![self.compare_to_lanes(data, ty)?],
            (Op::Blend, _) => smallvec![self.blend_by_lanes(data, ty)?],
            _ if self.is_packed(ty) => smallvec![self.packed(data, ty)?],
            (Op::Splat, _) => self.splat(data.args[0], ty),
            (Op::Shuffle(table), _) => self.shuffle(data.args[0], data.args[1], &self.func.tables[table]),
            (Op::Permute, _) => smallvec![self.permute_by(data.args[0], data.args[1])],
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
}
