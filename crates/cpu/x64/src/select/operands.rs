//! Values as operands: registers, constants, memory that a load would read, and the common forms of instruction.

use lanewise_kir::{InstData, Op, Value};
use lanewise_machine::Select;
use regalloc2::{Operand, RegClass, VReg};

use super::Selector;
use crate::Isa;
use crate::inst::{Address, Base, GPR, Inst, MASK, Rm, Source, VECTOR};
use crate::opcodes::*;

const MAX_OFFSET: i64 = 1 << 30;

impl Selector<'_> {
    /// `result = op rm`
    pub(super) fn unary(&mut self, opcode: Opcode, class: RegClass, rm: impl Into<Source>) -> VReg {
        self.define(class, |result| Inst::new(opcode).reg(Operand::reg_def(result)).rm(rm))
    }

    /// `result = op reg`, with the result in the r/m field.
    pub(super) fn unary_to_rm(&mut self, opcode: Opcode, class: RegClass, reg: VReg) -> VReg {
        self.define(class, |result| Inst::new(opcode).rm_register(Operand::reg_def(result)).reg(Operand::reg_use(reg)))
    }

    /// `result = op first, rm`, in the class of `first`.
    pub(super) fn binary(&mut self, opcode: Opcode, first: VReg, rm: impl Into<Source>) -> VReg {
        self.binary_to(opcode, first.class(), first, rm, None)
    }

    pub(super) fn binary_to(
        &mut self,
        opcode: Opcode,
        class: RegClass,
        first: VReg,
        rm: impl Into<Source>,
        mask: Option<VReg>,
    ) -> VReg {
        if self.isa == Isa::Sse42 {
            return self.updating(opcode, first, None, rm);
        }
        let inst =
            |result| Inst::new(opcode).reg(Operand::reg_def(result)).vvvv(Operand::reg_use(first)).rm(rm).mask(mask);
        self.define(class, inst)
    }

    /// `changed = op changed, second, rm`
    pub(super) fn updating(
        &mut self,
        opcode: Opcode,
        changed: VReg,
        second: Option<VReg>,
        rm: impl Into<Source>,
    ) -> VReg {
        self.define(changed.class(), |result| {
            let mut inst = Inst::new(opcode);
            let result = inst.tie(result, changed);
            second.into_iter().map(Operand::reg_use).fold(inst.reg(result), Inst::vvvv).rm(rm)
        })
    }

    /// `changed = op changed`, in the r/m field.
    pub(super) fn updating_rm(&mut self, opcode: Opcode, changed: VReg) -> VReg {
        self.define(changed.class(), |result| {
            let mut inst = Inst::new(opcode);
            let result = inst.tie(result, changed);
            inst.rm_register(result)
        })
    }

    pub(super) fn immediate(&self, value: Value) -> Option<i64> {
        self.func.as_signed(value).filter(|&number| i32::try_from(number).is_ok())
    }

    /// One part of a constant, as the bytes of a vector register.
    pub(super) fn constant_bytes(&self, value: Value, part: usize) -> Option<Vec<u8>> {
        let ty = self.func.ty(value);
        let lanes = self.constant_lanes(value)?;
        let size = if self.is_packed(ty) { ty.bytes() } else { ty.bytes().max(4) } as usize;
        let bytes = lanes.iter().cycle().flat_map(|&bits| {
            if ty.is_bool() { bits.wrapping_neg() } else { bits }.to_le_bytes().into_iter().take(size)
        });
        Some(bytes.skip(part * self.isa.vector_bytes()).take(self.isa.vector_bytes()).collect())
    }

    pub(super) fn repeated(&self, bits: u64, size: u32) -> Vec<u8> {
        bits.to_le_bytes()[..size as usize].repeat(self.isa.vector_bytes() / size as usize)
    }

    pub(super) fn in_pool(&mut self, bytes: &[u8]) -> Address<VReg> {
        Address::of(Base::Pool, self.program.pool.offset_of(bytes))
    }

    /// The same bits in every element of `size` bytes, as a memory operand.
    pub(super) fn repeated_source(&mut self, bits: u64, size: u32) -> Source {
        self.constant_source(&self.repeated(bits, size), size)
    }

    /// A vector constant as the memory operand of an instruction on elements of `size` bytes.
    pub(super) fn constant_source(&mut self, bytes: &[u8], size: u32) -> Source {
        let element = &bytes[..size as usize];
        // Instructions on bytes and words cannot broadcast.
        if self.isa == Isa::Avx512 && size >= 4 && bytes.chunks(element.len()).all(|other| other == element) {
            return Source::Fixed(Rm::Broadcast(self.in_pool(element), size as u8));
        }
        self.in_pool(bytes).into()
    }

    pub(super) fn constant_vector(&mut self, bytes: Vec<u8>) -> VReg {
        self.cached(VECTOR, bytes, |this, bytes| {
            if bytes.iter().all(|&byte| byte == 0) {
                return this.define(VECTOR, |result| zero(Inst::new(VPXOR.xmm()), Operand::reg_def(result)));
            }
            match this.isa != Isa::Sse42 && bytes.chunks(8).all(|word| word == &bytes[..8]) {
                true => {
                    let address = this.in_pool(&bytes[..8]);
                    this.unary(VPBROADCASTQ, VECTOR, address)
                }
                false => {
                    let address = this.in_pool(bytes);
                    this.unary(VMOVUPS, VECTOR, address)
                }
            }
        })
    }

    pub(super) fn constant_mask(&mut self, bits: u16) -> VReg {
        self.cached(MASK, bits.to_le_bytes().to_vec(), |this, bytes| {
            let address = this.in_pool(bytes);
            this.unary(KMOV, MASK, address)
        })
    }

    /// It leaves the flags alone.
    pub(super) fn constant_integer(&mut self, bits: u64) -> VReg {
        let is_long = bits > u32::MAX.into();
        if is_long && i32::try_from(bits as i64).is_err() {
            let address = self.in_pool(&bits.to_le_bytes());
            return self.unary(MOV.w(true), GPR, address);
        }
        self.define(GPR, |result| {
            Inst::new(MOV_IMMEDIATE.w(is_long).imm(bits as i64, 4)).rm_register(Operand::reg_def(result))
        })
    }

    pub(super) fn part(&mut self, value: Value, part: usize) -> VReg {
        if let Some(&register) = self.parts[value].get(part) {
            return register;
        }
        let lanes = self.constant_lanes(value).expect("a value without registers is constant");
        match self.class_of(self.func.ty(value)) {
            GPR => self.constant_integer(lanes[0]),
            MASK => self.constant_mask(lanes.iter().rev().fold(0, |bits, &lane| bits << 1 | lane as u16)),
            VECTOR => self.constant_vector(self.constant_bytes(value, part).expect("it is constant")),
        }
    }

    pub(super) fn register(&mut self, value: Value) -> VReg {
        self.part(value, 0)
    }

    pub(super) fn loaded_from(&mut self, value: Value) -> Option<Address<VReg>> {
        let data = self.repeatable_load(value)?;
        let index = data.results().position(|result| result == value)?;
        Some(self.address(data.args[0]).plus(index * self.func.ty(value).bytes() as usize))
    }

    /// Whether `source` would give memory.
    pub(super) fn is_in_memory(&self, value: Value) -> bool {
        let is_load = |value| {
            let ty = self.func.ty(value);
            // SSE needs a whole vector in memory to be aligned.
            let fits = if ty.is_wide() {
                self.isa != Isa::Sse42 && (ty.bits() >= 32 || self.is_packed(ty))
            } else {
                ty.bits() >= 32
            };
            fits && self.repeatable_load(value).is_some()
        };
        let is_broadcast = self.isa == Isa::Avx512 && self.func.made_by(value, Op::Splat).is_some_and(|[x]| is_load(x));
        self.is_constant(value) || (self.use_counts[value] == 1 && (is_load(value) || is_broadcast))
    }

    /// One part of a value, for an instruction that works on its own type.
    pub(super) fn source(&mut self, value: Value, part: usize) -> Source {
        let ty = self.func.ty(value);
        match self.class_of(ty) {
            _ if !self.is_in_memory(value) => return Source::Any(self.part(value, part)),
            VECTOR if self.is_constant(value) => {
                let bytes = self.constant_bytes(value, part).expect("it is constant");
                return match ty.is_wide() {
                    true if self.is_packed(ty) => self.in_pool(&bytes).into(),
                    true => self.constant_source(&bytes, ty.bytes().max(4)),
                    false => self.in_pool(&bytes[..ty.bytes() as usize]).into(),
                };
            }
            _ if self.is_constant(value) => return self.register(value).into(),
            _ => {}
        }
        match self.func.made_by(value, Op::Splat) {
            Some([one]) => {
                Source::Fixed(Rm::Broadcast(self.loaded_from(one).expect("it is in memory"), ty.bytes() as u8))
            }
            None => self.loaded_from(value).expect("it is in memory").plus(part * self.isa.vector_bytes()).into(),
        }
    }

    /// The two arguments, with one that can be in memory last if the order is free.
    pub(super) fn ordered(&self, data: &InstData) -> [Value; 2] {
        let a = data.args[0];
        let b = data.args[1];
        let rank =
            |value: Value| (self.is_in_memory(value), self.made_in[value] < self.block_epoch, !self.dies_here(value));
        if data.op.commutes() && rank(a) > rank(b) { [b, a] } else { [a, b] }
    }

    /// Splits off a constant that fits in a displacement.
    fn without_constant(&self, value: Value, add: Op, scale: i64) -> (Value, i32) {
        let split =
            self.func.made_by(value, add).and_then(|[x, c]| Some((x, self.func.as_signed(c)?.checked_mul(scale)?)));
        split
            .filter(|(_, offset)| offset.unsigned_abs() < MAX_OFFSET as u64 / 2)
            .map_or((value, 0), |(x, offset)| (x, offset as i32))
    }

    /// An address without an index.
    pub(super) fn base_address(&mut self, pointer: Value) -> Address<VReg> {
        let (base, offset) = self.without_constant(pointer, Op::PtrAdd, 1);
        match self.func.producer(base).map(|data| data.op) {
            Some(Op::SlotAddr(slot)) => Address::of(Base::Frame, self.slot_offset(slot) + offset),
            _ => Address::of(Base::Register(self.register(base)), offset),
        }
    }

    pub(super) fn address(&mut self, pointer: Value) -> Address<VReg> {
        let (sum, offset) = self.without_constant(pointer, Op::PtrAdd, 1);
        // A sum from another block was hoisted, and takes one register where its parts would take two.
        let Some([base, bytes]) = self
            .func
            .made_by(sum, Op::PtrAdd)
            .filter(|_| self.made_in[sum] >= self.block_epoch || self.is_constant(sum))
        else {
            return self.base_address(pointer);
        };
        if self.func.as_const(base) == Some(0) {
            return Address::of(Base::Register(self.register(bytes)), offset);
        }
        let (index, shift) =
            self.func.made_with_const(bytes, Op::Shl).filter(|&(_, shift)| shift <= 3).unwrap_or((bytes, 0));
        let address = self.base_address(base);
        Address { index: Some((self.register(index), 1 << shift)), offset: address.offset + offset, ..address }
    }

    pub(super) fn effective_address(&mut self, pointer: Value) -> VReg {
        let address = self.address(pointer);
        self.unary(LEA.w(true), GPR, address)
    }
}

/// Names `register` in all three fields, as the idioms for zero and for all ones do.
pub(super) fn zero(inst: Inst, register: Operand) -> Inst {
    inst.reg(register).vvvv(register).rm_register(register)
}
