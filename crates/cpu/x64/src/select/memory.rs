//! Loads, stores, gathers and atomics.

use lanewise_kir::{AtomicOp, Flags, InstData, Op, Ordering, Scope, Type, Value};
use regalloc2::{Operand, VReg};
use smallvec::smallvec;

use super::integer::alu_immediate;
use super::operands::zero;
use super::{Parts, Selector};
use crate::Isa;
use crate::machine::{Address, GPR, Inst, RAX, Rm, VECTOR};
use crate::opcodes::*;

impl Selector<'_> {
    pub(super) fn memory(&mut self, data: &InstData) {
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
            Op::Gather(scale) => self.parts[data.result()] = self.gather(data, scale),
            Op::Atomic(op, ..) => self.parts[data.result()] = smallvec![self.atomic(data, op)],
            Op::Fence(Ordering::SeqCst, Scope::Device | Scope::System) => self.push(Inst::new(MFENCE)),
            Op::Fence(..) => {}
            Op::Prefetch => {
                let address = self.address(data.args[0]);
                self.push(Inst::new(PREFETCH).rm(address));
            }
            op => unreachable!("the vectoriser leaves no {op:?}"),
        }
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

    fn load_lanes(&mut self, data: &InstData) -> Parts {
        let ty = self.func.ty(data.result());
        let address = self.address(data.args[0]);
        let opcode = match ty.bytes() {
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
        for part in 0..Self::part_count(ty) {
            let mut value = self.part(data.args[1], part);
            let mask = self.mask_unless_full(data.args[2], ty, part);
            let inst = match (ty.bytes(), self.isa, mask) {
                (size @ (1 | 2), Isa::Avx2, _) => {
                    assert!(mask.is_none(), "AVX2 has no masked narrow store");
                    value = self.pack_lanes(value, size as usize);
                    Inst::new(if size == 1 { VMOVUPS_STORE.floats(8, false) } else { VMOVUPS_STORE.xmm() })
                }
                (size @ (1 | 2), ..) => {
                    Inst::new(if size == 1 { VPMOVDB } else { VPMOVDW }.memory(size * 16)).mask(mask)
                }
                (_, Isa::Avx2, Some(mask)) => Inst::new(VPMASKMOVD_STORE).vvvv(Operand::reg_use(mask)),
                (_, _, None) if data.flags.has(Flags::NON_TEMPORAL) => Inst::new(VMOVNTPS),
                (size, ..) => Inst::new(VMOVUPS_STORE.floats(size, true)).mask(mask),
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
                (Isa::Avx2, 0) => self.register(data.args[2]),
                (Isa::Avx2, _) => {
                    let whole = self.register(data.args[2]);
                    self.high_half(whole)
                }
                (Isa::Avx512, _) => self.mask_part(data.args[2], Type::I64, part),
            };
            self.gather_part(opcode, Address { index: Some((index, scale)), ..base }, mask)
        };
        match indices.iter().enumerate().map(one).collect::<Parts>() {
            parts if parts.len() == 2 && !long => smallvec![self.join_halves(parts[0], parts[1])],
            parts => parts,
        }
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
