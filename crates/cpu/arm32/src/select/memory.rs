//! Addresses, and loads and stores of single values.

use lanewise_kir::{Align, GlobalId, InstData, Op, Ordering, Scope, Type, Value};
use lanewise_machine::Select;
use lanewise_opt::split_offset;
use regalloc2::VReg;
use smallvec::smallvec;

use super::{Selector, class_of, size_of};
use crate::inst::{Arg, FRAME, GENERAL, Inst, Prelude, SCRATCH, physical, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Shift};

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Arg,
    /// With how far it is shifted left.
    pub index: Option<(Arg, u32)>,
    pub offset: i32,
}

impl Address {
    pub(super) fn plus(self, bytes: usize) -> Address {
        Address { offset: self.offset.wrapping_add(bytes as i32), ..self }
    }

    /// Appends to `inst` an access of these registers.
    pub(super) fn access(self, inst: Inst, opcode: Opcode, registers: &[Arg]) -> Inst {
        let Some((index, shift)) = self.index else { return inst.accessing(opcode, registers, self.base, self.offset) };
        if let Some(opcode) = opcode.indexed(shift).filter(|_| self.offset == 0) {
            return inst.then(opcode, &[registers, &[self.base, index]].concat());
        }
        let summed = inst.then(ADD.shifted(Shift::Left, shift), &[physical(SCRATCH), self.base, index]);
        summed.accessing(opcode, registers, physical(SCRATCH), self.offset)
    }
}

/// The load and the store of one value.
pub(super) fn accesses(ty: Type, align: Align) -> [Opcode; 2] {
    match (class_of(ty), ty.bytes()) {
        (GENERAL, 1) => [LDRB, STRB],
        (GENERAL, 2) => [LDRH, STRH],
        (GENERAL, _) => [LDR, STR],
        _ if align.bytes() >= 4 => [VLDR, VSTR].map(|opcode| opcode.sized(size_of(ty))),
        (_, 4) => [VLD1_WORD, VST1_WORD],
        _ => [VLD1_HALF, VST1_HALF],
    }
}

impl Selector<'_> {
    pub(super) fn memory(&mut self, data: &InstData) -> Option<()> {
        match data.op {
            Op::Load(align) => {
                for (index, result) in data.results().enumerate() {
                    let ty = self.func.ty(result);
                    let address = self.address_for(data).plus(index * ty.bytes() as usize);
                    let load = |loaded| address.access(Inst::default(), accesses(ty, align)[0], &[write(loaded)]);
                    self.parts[result] = smallvec![self.define(class_of(ty), load)];
                }
            }
            Op::Store(align) => {
                for (index, &value) in data.args[1..].iter().enumerate() {
                    let ty = self.func.ty(value);
                    let address = self.address_for(data).plus(index * ty.bytes() as usize);
                    let stored = self.read(value);
                    self.push(address.access(Inst::default(), accesses(ty, align)[1], &[stored]));
                }
            }
            Op::Prefetch => {
                let address = self.address(data.args[0]);
                self.push(address.access(Inst::default(), PLD, &[]));
            }
            Op::Fence(Ordering::Relaxed, _) | Op::Fence(_, Scope::Item | Scope::Subgroup | Scope::Group) => {}
            Op::Fence(..) => self.push(Inst::new(DMB, &[])),
            _ => return self.vector_memory(data),
        }
        Some(())
    }

    /// An address without an index.
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        let (base, offset) = split_offset(self.func, pointer);
        match self.func.producer(base).map(|data| data.op) {
            Some(Op::SlotAddr(slot)) => Address {
                base: physical(FRAME),
                index: None,
                offset: self.slot_offset(slot).wrapping_add(offset as i32),
            },
            // One from another block was hoisted, and saves an addition where the access has no offset.
            _ if !self.is_from_this_block(pointer) && !(0..256).contains(&offset) => {
                Address { base: self.read(pointer), index: None, offset: 0 }
            }
            _ => Address { base: self.read(base), index: None, offset: offset as i32 },
        }
    }

    /// With an index, if nothing else needs the sum.
    fn address_for(&mut self, access: &InstData) -> Address {
        let pointer = access.args[0];
        let is_alone = self.dies_here(pointer) && access.args.len() + access.results().len() == 2;
        let sum = self.func.made_by(pointer, Op::PtrAdd).filter(|&[_, bytes]| is_alone && !self.is_constant(bytes));
        let Some([base, bytes]) = sum else { return self.address(pointer) };
        let index = match self.as_shifted(bytes) {
            Some((index, Shift::Left, count)) => (self.read(index), count),
            _ => (self.read(bytes), 0),
        };
        Address { base: self.read(base), index: Some(index), offset: 0 }
    }

    pub(super) fn slot_address(&mut self, pointer: Value) -> VReg {
        let Address { base, offset, .. } = self.address(pointer);
        self.define(GENERAL, |result| Inst::default().adding(write(result), base, offset))
    }

    pub(super) fn global_address(&mut self, global: GlobalId) -> VReg {
        self.define(GENERAL, |result| Inst {
            prelude: Prelude::Global(global),
            ..Inst::new(MOV, &[write(result), physical(SCRATCH)])
        })
    }
}
