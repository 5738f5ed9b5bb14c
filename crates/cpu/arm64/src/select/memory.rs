//! Addresses, and loads and stores of single values.

use lanewise_kir::{Effects, Flags, GlobalId, InstData, Op, Slot, Value};
use lanewise_machine::{Select, Symbol};
use regalloc2::{Operand, RegClass, VReg};
use smallvec::smallvec;

use super::{Selector, class_of};
use crate::inst::{Address, Base, GENERAL, Index, Inst};
use crate::isa::opcodes::*;
use crate::isa::{At, Offset, Size};
use crate::registers::ZERO;

pub(super) fn effects_of(load: &InstData) -> Effects {
    if load.flags.has(Flags::VOLATILE) { Effects::Writes } else { Effects::Reads }
}

fn load_inst(size: Size, address: Address<VReg>, result: VReg) -> Inst {
    Inst::new(if result.class() == GENERAL { LDR } else { LDR_VECTOR }.sized(size)).giving(result).at(address, size)
}

impl Selector<'_> {
    /// For an access of this size, `extra` bytes past the pointer.
    pub(super) fn address(&mut self, pointer: Value, extra: i64, size: Size) -> Address<VReg> {
        let func = self.func;
        let split =
            func.made_with_const(pointer, Op::PtrAdd).map(|(base, offset)| (base, extra.wrapping_add(offset as i64)));
        let (base, offset) =
            split.filter(|&(_, offset)| LDR.offset(size, Offset::Plain(offset)).is_some()).unwrap_or((pointer, extra));
        match func.producer(base).map(|data| (data.op, &data.args[..])) {
            Some((Op::SlotAddr(slot), _)) => Address::of(Base::Frame, i64::from(self.slot_offset(slot)) + offset),
            Some((Op::PtrAdd, &[root, bytes])) if offset == 0 && base == pointer && self.is_for_accesses(base) => {
                let Index { register, extend, shift } = self.index(bytes, |count| count == size as u64);
                let index = Some(Index { register: self.register(register), extend, shift });
                Address { base: Base::Register(self.register(root)), index, offset: 0 }
            }
            _ => Address::of(Base::Register(self.register(base)), offset),
        }
    }

    /// Whether a sum is likely to be for one access, or for a load and a store. Any other is in a register anyway.
    fn is_for_accesses(&self, sum: Value) -> bool {
        self.use_counts[sum] <= 2 && self.is_from_this_block(sum)
    }

    /// Whether an access has nothing to gain from an offset or an index.
    pub(super) fn is_plain_pointer(&self, pointer: Value) -> bool {
        self.func.producer(pointer).is_none_or(|data| !matches!(data.op, Op::PtrAdd | Op::SlotAddr(_)))
    }

    pub(super) fn slot_address(&mut self, slot: Slot) -> VReg {
        let address = Address::of(Base::Frame, self.slot_offset(slot).into());
        self.define(GENERAL, |result| Inst::new(ADD_IMMEDIATE).giving(result).at(address, Size::D))
    }

    /// From the global offset table.
    pub(super) fn global_address(&mut self, id: GlobalId) -> VReg {
        let symbol = Symbol::Global(id);
        self.define(GENERAL, |result| {
            let page = Inst::new(ADRP).giving(result).naming(symbol);
            page.then(LDR.sized(Size::D)).giving(result).with(At::N, Operand::reg_def(result)).naming(symbol)
        })
    }

    pub(super) fn load(&mut self, class: RegClass, size: Size, address: Address<VReg>) -> VReg {
        self.define(class, |result| load_inst(size, address, result))
    }

    /// As the load of `kir` that it stands for, which may be volatile.
    pub(super) fn load_for(&mut self, data: &InstData, class: RegClass, size: Size, extra: i64) -> VReg {
        let address = self.address(data.args[0], extra, size);
        self.define(class, |result| load_inst(size, address, result).with_effects(effects_of(data)))
    }

    pub(super) fn load_signed(&mut self, pointer: Value, size: Size) -> VReg {
        let address = self.address(pointer, 0, size);
        self.define(GENERAL, |result| Inst::new(LDRS.sized(size)).giving(result).at(address, size))
    }

    pub(super) fn store(&mut self, source: VReg, size: Size, address: Address<VReg>) {
        let opcode = if source.class() == GENERAL { STR } else { STR_VECTOR };
        self.push(Inst::new(opcode.sized(size)).reading(At::D, source).at(address, size));
    }

    pub(super) fn scalar_access(&mut self, data: &InstData) -> Option<()> {
        let func = self.func;
        let pointer = data.args[0];
        if data.op == Op::Prefetch {
            let address = self.address(pointer, 0, Size::D);
            self.push(Inst::new(PRFM).at(address, Size::D).with_effects(Effects::Writes));
            return Some(());
        }
        let ty = func.ty(data.results().next().unwrap_or_else(|| data.args[1]));
        let size = Size::of_bytes(ty.bytes());
        let offsets = (0..).step_by(ty.bytes() as usize);
        for (result, extra) in data.results().zip(offsets.clone()) {
            self.parts[result] = smallvec![self.load_for(data, class_of(ty), size, extra)];
        }
        for (&value, extra) in data.args[1..].iter().zip(offsets) {
            let address = self.address(pointer, extra, size);
            if func.as_const(value) == Some(0) {
                self.push(Inst::new(STR.sized(size).register(At::D, ZERO)).at(address, size));
            } else {
                let source = self.register(value);
                self.store(source, size, address);
            }
        }
        (!ty.is_wide()).then_some(())
    }
}
