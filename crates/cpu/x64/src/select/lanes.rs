//! Integer vectors and broadcasts.

use lanewise_kir::{InstData, KnownBits, Op, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;
use smallvec::smallvec;

use super::Selector;
use crate::Isa;
use crate::inst::{GPR, MASK, VECTOR};
use crate::opcodes::*;

fn logic(op: Op, a: u8, b: u8) -> Option<u8> {
    [(Op::And, a & b), (Op::Or, a | b), (Op::Xor, a ^ b)].into_iter().find(|row| row.0 == op).map(|row| row.1)
}

impl Selector<'_> {
    /// One instruction for each part, which `select` may later redo under a mask.
    pub(super) fn each_part(&mut self, result: Value, mut one: impl FnMut(&mut Self, usize) -> VReg) -> Parts {
        let parts: Parts = (0..Self::part_count(self.func.ty(result))).map(|part| one(self, part)).collect();
        if parts.len() == 1 && self.isa == Isa::Avx512 && self.func.ty(result).is_wide() {
            self.maskable.insert(result, self.program.insts.len() - 1);
        }
        parts
    }

    pub(super) fn lanewise(&mut self, opcode: Opcode, data: &InstData) -> Parts {
        let [a, b] = self.ordered(data);
        self.each_part(data.result(), |this, part| {
            let first = this.part(a, part);
            let second = this.source(b, part);
            this.binary(opcode, first, second)
        })
    }

    pub(super) fn integer_lanes(&mut self, data: &InstData, ty: Type) -> Option<Parts> {
        let long = ty.bits() == 64;
        if let Some(product) = self.by_multiply_add(data, ty) {
            return Some(smallvec![product]);
        }
        let fits_32_bits = |&value: &Value| KnownBits::of(self.func, value).max(ty) >> 32 == 0;
        let opcode = match data.op {
            Op::Add | Op::PtrAdd if long => VPADDQ,
            Op::Add => VPADDD,
            Op::Sub => VPSUBD.plus(long.into()),
            Op::Mul if long && data.args.iter().all(fits_32_bits) => VPMULUDQ,
            Op::Mul if long && self.isa != Isa::Avx512 => {
                return Some((0..2).map(|part| self.multiply_long(data, part)).collect());
            }
            Op::Mul => VPMULL,
            Op::SMulHi | Op::UMulHi => return Some(smallvec![self.multiply_high(data)]),
            Op::And | Op::Or | Op::Xor => return Some(self.logic(data, ty)),
            Op::SMin => VPMINS,
            Op::SMax => VPMAXS,
            Op::UMin => VPMINU,
            Op::UMax => VPMAXU,
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => return Some(self.shift_lanes(data, long)),
            Op::ByteSwap => {
                let size = ty.bytes() as usize;
                let parts = self.registers(data.args[0]).into_iter();
                return Some(parts.map(|x| self.shuffle_bytes(x, size, |byte| Some(size - 1 - byte))).collect());
            }
            Op::Abs | Op::Clz => {
                let opcode = if data.op == Op::Abs { VPABSD.plus(long.into()) } else { VPLZCNT }.evex_w(long);
                return Some(self.each_part(data.result(), |this, part| {
                    let source = this.source(data.args[0], part);
                    this.unary(opcode, VECTOR, source)
                }));
            }
            _ => return None,
        };
        Some(self.lanewise(opcode.evex_w(long), data))
    }

    pub(super) fn logic(&mut self, data: &InstData, ty: Type) -> Parts {
        let long = ty.bits() == 64;
        let [a, b] = self.ordered(data);
        if let (Op::And, Some(0xff), Some((x, shift @ (8 | 16))), 32) =
            (data.op, self.func.as_const(b), self.func.made_with_const(a, Op::LShr), ty.bits())
        {
            let x = self.register(x);
            return smallvec![self.shuffle_bytes(x, 4, |byte| (byte == 0).then_some(shift as usize / 8))];
        }
        let nested = |(inner, other): (Value, Value)| {
            let inner = self.only_for_this(inner).filter(|_| self.isa == Isa::Avx512)?;
            let is_byte = |x: Value| {
                self.func.made_by::<2>(x, Op::LShr).is_some() && self.func.as_const(inner.args[1]) == Some(0xff)
            };
            let table = logic(data.op, logic(inner.op, 0xf0, 0xaa)?, 0xcc).filter(|_| !is_byte(inner.args[0]))?;
            Some((self.ordered(inner), other, table))
        };
        if let Some(([x, y], other, table)) = [(a, b), (b, a)].into_iter().find_map(nested) {
            return self.each_part(data.result(), |this, part| {
                let first = this.part(x, part);
                let second = this.part(other, part);
                let third = this.source(y, part);
                this.updating(VPTERNLOG.w(long).imm8(table), first, Some(second), third)
            });
        }
        if let Some((inverted, other)) = self.and_not(data) {
            return self.each_part(data.result(), |this, part| {
                let first = this.part(inverted, part);
                let second = this.source(other, part);
                this.binary(VPANDN.evex_w(long), first, second)
            });
        }
        let opcode = if data.op == Op::And {
            VPAND
        } else if data.op == Op::Or {
            VPOR
        } else {
            VPXOR
        };
        self.lanewise(opcode.evex_w(long), data)
    }

    /// The `x` and `y` of `!x & y`.
    pub(super) fn and_not(&self, data: &InstData) -> Option<(Value, Value)> {
        let (Op::And, &[a, b]) = (data.op, &data.args[..]) else { return None };
        let inverted = |(not, other): (Value, Value)| {
            let (x, bits) = self.func.made_with_const(not, Op::Xor)?;
            (bits == self.func.ty(x).mask() && self.dies_here(not)).then_some((x, other))
        };
        [(a, b), (b, a)].into_iter().find_map(inverted)
    }

    pub(super) fn splat(&mut self, value: Value, ty: Type) -> Parts {
        let long = ty.bits() == 64;
        let broadcast = if long { VPBROADCASTQ } else { VPBROADCASTD };
        let register = if let Some(address) =
            self.loaded_from(value).filter(|_| ty.bits() >= 32 && self.isa != Isa::Sse42)
        {
            self.unary(broadcast, VECTOR, address)
        } else {
            let mut one = self.register(value);
            if ty.is_bool() {
                one = self.updating_rm(NEG, one);
            }
            match (one.class(), self.isa) {
                (GPR, Isa::Avx512) if ty.is_bool() => self.unary(KMOV_FROM_GPR, MASK, one),
                (GPR, Isa::Avx512) => self.unary(VPBROADCAST_FROM_GPR.w(long), VECTOR, one),
                (class, isa) => {
                    let low = if class == GPR { self.unary(VMOVD_FROM_GPR.w(long), VECTOR, one) } else { one };
                    let opcode = if isa == Isa::Sse42 { VPSHUFD.imm8(if long { 0x44 } else { 0 }) } else { broadcast };
                    self.unary(opcode, VECTOR, low)
                }
            }
        };
        smallvec![register; Self::part_count(ty)]
    }
}
