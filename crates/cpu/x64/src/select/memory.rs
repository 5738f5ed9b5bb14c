//! Loads, stores, gathers and atomics.

use lanewise_kir::{AtomicOp, Flags, InstData, Op, Ordering, Scope, Type, Value};
use lanewise_legalize::short_prefix;
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, VReg};
use smallvec::smallvec;

use super::Selector;
use super::operands::zero;
use crate::Isa;
use crate::inst::{Address, GPR, Inst, RAX, Rm, VECTOR};
use crate::opcodes::*;

impl Selector<'_> {
    pub(super) fn memory(&mut self, data: &InstData) -> Option<()> {
        match data.op {
            Op::Load(_) => {
                for (index, result) in data.results().enumerate() {
                    self.parts[result] = smallvec![self.load(data.args[0], index, self.func.ty(result))];
                    self.end_group(data.must_run());
                }
            }
            Op::Store(_) => {
                data.args[1..].iter().enumerate().for_each(|(index, &value)| self.store(data, index, value))
            }
            Op::LoadLanes => self.parts[data.result()] = self.load_lanes(data),
            Op::StoreLanes => self.store_lanes(data),
            Op::LoadPlanes => self.load_planes(data)?,
            Op::StorePlanes => self.store_planes(data)?,
            Op::Gather(scale) if self.isa == Isa::Sse42 => self.parts[data.result()] = self.gather_each(data, scale),
            Op::Gather(scale) => self.parts[data.result()] = self.gather(data, scale),
            Op::Atomic(op, ..) => self.parts[data.result()] = smallvec![self.atomic(data, op)],
            Op::Fence(Ordering::SeqCst, Scope::Device | Scope::System) => self.push(Inst::new(MFENCE)),
            Op::Fence(..) => {}
            Op::Prefetch => {
                let address = self.address(data.args[0]);
                self.push(Inst::new(PREFETCH).rm(address));
            }
            _ => return None,
        }
        Some(())
    }

    fn load(&mut self, pointer: Value, index: usize, ty: Type) -> VReg {
        let class = self.class_of(ty);
        let address = self.address(pointer).plus(index * ty.bytes() as usize);
        let opcode = match ty.bytes() {
            size if class == VECTOR => VMOVUPS.floats(size, false),
            1 => MOVZX_BYTE,
            2 => MOVZX_WORD,
            size => MOV.sized(size),
        };
        self.unary(opcode, class, address)
    }

    fn store(&mut self, data: &InstData, index: usize, value: Value) {
        let ty = self.func.ty(value);
        let size = ty.bytes();
        let address = self.address(data.args[0]).plus(index * ty.bytes() as usize);
        let inst = match (self.increment(data, value), self.immediate(value)) {
            (Some(step), _) => match self.immediate(step) {
                Some(number) => Inst::new(alu_immediate(alu::ADD, number).sized(size)),
                None => Inst::new(ADD_TO_MEMORY.sized(size)).reg(Operand::reg_use(self.register(step))),
            },
            (_, Some(number)) => Inst::new(MOV_IMMEDIATE.sized(size).imm(number, size.min(4) as u8)),
            _ if self.class_of(ty) == VECTOR => {
                Inst::new(VMOVUPS_STORE.floats(size, false)).reg(Operand::reg_use(self.register(value)))
            }
            _ => Inst::new(MOV_STORE.sized(size)).reg(Operand::reg_use(self.register(value))),
        };
        self.push(inst.rm(address));
    }

    /// What a store of one value adds to what the memory holds.
    fn increment(&self, store: &InstData, value: Value) -> Option<Value> {
        let sum = self.only_for_this(value).filter(|sum| sum.op == Op::Add && store.args.len() == 2)?;
        let is_old = |x: Value| {
            let load = self.func.producer(x).filter(|load| load.results().len() == 1 && self.is_in_memory(x));
            load.is_some_and(|load| matches!(load.op, Op::Load(_)) && load.args[0] == store.args[0])
        };
        (0..2).find(|&side| is_old(sum.args[side])).map(|side| sum.args[1 - side])
    }

    fn mask_unless_full(&mut self, mask: Value, ty: Type, part: usize) -> Option<VReg> {
        (self.func.as_const(mask) != Some(1)).then(|| self.mask_part(mask, ty, part))
    }

    /// The form of a load or a store that moves the first few words, if the mask has only those.
    fn short_move(&self, opcode: Opcode, mask: Value, ty: Type) -> Option<Opcode> {
        Some(match short_prefix(self.func, mask).filter(|_| ty.bits() == 32)? as u32 {
            words @ (1 | 2) => opcode.floats(4 * words, false),
            words => Opcode { halvings: (u32::from(ty.lanes) / words).ilog2() as u8, ..opcode },
        })
    }

    fn load_lanes(&mut self, data: &InstData) -> Parts {
        let ty = self.func.ty(data.result());
        let address = self.address(data.args[0]);
        if let Some(opcode) = self.short_move(VMOVUPS, data.args[1], ty) {
            return smallvec![self.unary(opcode, VECTOR, address)];
        }
        let opcode = match ty.bytes() {
            _ if self.is_packed(ty) => VMOVUPS,
            1 => VPMOVZXBD.memory(ty.lanes.into()),
            2 => VPMOVZXWD.memory(2 * u32::from(ty.lanes)),
            size => VMOVUPS.floats(size, true),
        };
        let one = |part| {
            let address = address.plus(part * self.isa.vector_bytes());
            match self.mask_unless_full(data.args[1], ty, part) {
                Some(mask) if self.isa == Isa::Avx2 => {
                    assert!(ty.bits() >= 32, "AVX2 has no masked narrow load");
                    self.binary(VPMASKMOVD, mask, address)
                }
                mask => {
                    self.define(VECTOR, |x| Inst::new(opcode).reg(Operand::reg_def(x)).rm(address).mask(mask).zeroing())
                }
            }
        };
        (0..Self::part_count(ty)).map(one).collect()
    }

    fn store_lanes(&mut self, data: &InstData) {
        let ty = self.func.ty(data.args[1]);
        let address = self.address(data.args[0]);
        if let Some(opcode) = self.short_move(VMOVUPS_STORE, data.args[2], ty) {
            let value = self.register(data.args[1]);
            return self.push(Inst::new(opcode).reg(Operand::reg_use(value)).rm(address));
        }
        for part in 0..Self::part_count(ty) {
            let mut value = self.part(data.args[1], part);
            let mask = self.mask_unless_full(data.args[2], ty, part);
            let size = if self.is_packed(ty) { 4 } else { ty.bytes() };
            let inst = match (size, self.isa, mask) {
                (1 | 2, Isa::Sse42 | Isa::Avx2, _) => {
                    assert!(mask.is_none(), "only AVX-512 has a masked narrow store");
                    value = self.pack_lanes(value, size as usize);
                    Inst::new(match ty.total_bits() / 8 {
                        bytes @ (4 | 8) => VMOVUPS_STORE.floats(bytes, false),
                        _ => VMOVUPS_STORE.xmm(),
                    })
                }
                (1 | 2, ..) => Inst::new(if size == 1 { VPMOVDB } else { VPMOVDW }.memory(size * 16)).mask(mask),
                (_, Isa::Avx2, Some(mask)) => Inst::new(VPMASKMOVD_STORE).vvvv(Operand::reg_use(mask)),
                (_, _, None) if data.flags.has(Flags::NON_TEMPORAL) => Inst::new(VMOVNTPS),
                _ => Inst::new(VMOVUPS_STORE.floats(size, true)).mask(mask),
            };
            self.push(inst.reg(Operand::reg_use(value)).rm(address.plus(part * self.isa.vector_bytes())));
        }
    }

    fn gather(&mut self, data: &InstData, scale: u8) -> Parts {
        let ty = self.func.ty(data.result());
        let base = self.base_address(data.args[0]);
        let mut indices = self.registers(data.args[1]);
        let long_index = indices.len() == 2;
        let long = ty.bits() == 64;
        if long && !long_index {
            indices.push(self.high_half(indices[0]));
        }
        let opcode = VPGATHER.plus(long_index.into()).w(long).memory(ty.bytes());
        let one = |(part, &index): (usize, &VReg)| {
            let mask = match (self.isa, part) {
                _ if long || !long_index => self.mask_part(data.args[2], ty, part),
                (Isa::Avx512, _) => self.mask_part(data.args[2], Type::I64, part),
                (_, 0) => self.register(data.args[2]),
                _ => {
                    let whole = self.register(data.args[2]);
                    self.high_half(whole)
                }
            };
            self.gather_part(opcode, Address { index: Some((index, scale)), ..base }, mask)
        };
        match indices.iter().enumerate().map(one).collect::<Parts>() {
            parts if parts.len() == 2 && !long => smallvec![self.join_halves(parts[0], parts[1])],
            parts => parts,
        }
    }

    /// A gather of all lanes, one at a time.
    fn gather_each(&mut self, data: &InstData, scale: u8) -> Parts {
        let ty = self.func.ty(data.result());
        let base = self.base_address(data.args[0]);
        let per_part = usize::from(ty.lanes) / Self::part_count(ty);
        let mut parts = Parts::new();
        for lane in 0..usize::from(ty.lanes) {
            let address = self.lane_address(base, data.args[1], lane, scale);
            let part = match lane % per_part {
                0 => self.unary(VMOVUPS.floats(ty.bytes(), false), VECTOR, address),
                place => {
                    let begun = parts.pop().expect("its first lane was loaded");
                    self.binary(PINSRD.w(ty.bits() == 64).imm8(place as u8), begun, address)
                }
            };
            parts.push(part);
        }
        parts
    }

    fn lane_address(&mut self, base: Address<VReg>, indices: Value, lane: usize, scale: u8) -> Address<VReg> {
        let ty = self.func.ty(indices);
        if let Some(index) = self.constant_lanes(indices).and_then(|all| i16::try_from(ty.signed(all[lane])).ok()) {
            return Address { offset: base.offset + i32::from(index) * i32::from(scale), ..base };
        }
        let long = ty.bits() == 64;
        let (part, place) = if long { (lane / 2, lane % 2) } else { (0, lane) };
        let part = self.part(indices, part);
        let extract = if place == 0 { VMOVD_TO_GPR } else { PEXTRD.imm8(place as u8) };
        let index = self.unary_to_rm(extract.w(long), GPR, part);
        let index = if long { index } else { self.unary(MOVSXD, GPR, index) };
        Address { index: Some((index, scale)), ..base }
    }

    /// The instruction uses up its mask, and its registers must all differ.
    fn gather_part(&mut self, opcode: Opcode, address: Address<VReg>, mask: VReg) -> VReg {
        let pending = Operand::reg_temp(self.fresh(mask.class()));
        let is_avx512 = self.isa == Isa::Avx512;
        self.define(VECTOR, |result| {
            let result = Operand::reg_def_at_start(result);
            let copy = Inst::new(if is_avx512 { KMOV } else { VMOVAPS }).reg(pending).rm(mask);
            let mut inst = zero(copy.then(VPXOR.xmm()), result).then(opcode).reg(result);
            let address = address.map(|register| inst.add(Operand::reg_use(register)));
            let pending = Some(inst.add(pending));
            let step = inst.step();
            step.rm = Some(Rm::Memory(address));
            *if is_avx512 { &mut step.mask } else { &mut step.vvvv } = pending;
            inst
        })
    }

    fn atomic(&mut self, data: &InstData, op: AtomicOp) -> VReg {
        let size = self.func.ty(data.result()).bytes();
        let address = self.address(data.args[0]);
        let operand = self.register(data.args[1]);
        match op {
            AtomicOp::Swap => self.updating(XCHG.sized(size), operand, None, address),
            AtomicOp::Add => self.updating(XADD.sized(size), operand, None, address),
            _ => {
                let new = self.register(data.args[2]);
                let inst = Inst::new(CMPXCHG.sized(size)).reg(Operand::reg_use(new)).rm(address);
                self.define(GPR, |old| {
                    inst.implicit(Operand::reg_fixed_use(operand, RAX)).implicit(Operand::reg_fixed_def(old, RAX))
                })
            }
        }
    }
}
