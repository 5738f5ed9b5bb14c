//! Integer vectors, broadcasts and shuffles.

use lanewise_kir::{InstData, KnownBits, Op, Type, Value};
use regalloc2::{Operand, VReg};
use smallvec::smallvec;

use super::{Parts, Selector};
use crate::Isa;
use crate::machine::{GPR, Inst, MASK, VECTOR};
use crate::opcodes::*;

fn logic(op: Op, a: u8, b: u8) -> Option<u8> {
    [(Op::And, a & b), (Op::Or, a | b), (Op::Xor, a ^ b)].into_iter().find(|row| row.0 == op).map(|row| row.1)
}

/// The AVX2 instruction that picks these words of two registers, if one does so with no vector of indices.
fn shuffle_by_immediate(indices: &[usize]) -> Option<Opcode> {
    let (low, high) = indices.split_at(4);
    let half = |words: &[usize]| (0..4).find(|half| words.iter().copied().eq(4 * half..4 * half + 4));
    if let Some((low, high)) = half(low).zip(half(high)) {
        return Some(if (low, high) == (0, 2) { VINSERTI128 } else { VPERM2I128.imm8((low | high << 4) as u8) });
    }
    match *low {
        _ if !low.iter().zip(high).all(|(low, &high)| low % 8 < 4 && low + 4 == high) => None,
        [0, 8, 1, 9] => Some(VUNPCKLPS),
        [2, 10, 3, 11] => Some(VUNPCKLPS.plus(1)),
        [a @ 0..4, b @ 0..4, c @ 8..12, d @ 8..12] => {
            Some(VSHUFPS.imm8((a | b << 2 | (c - 8) << 4 | (d - 8) << 6) as u8))
        }
        _ => None,
    }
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
        let is_avx2 = self.isa == Isa::Avx2;
        let fits_32_bits = |&value: &Value| KnownBits::of(self.func, value).max(ty) >> 32 == 0;
        let opcode = match data.op {
            Op::Add | Op::PtrAdd if long => VPADDQ,
            Op::Add => VPADDD,
            Op::Sub => VPSUBD.plus(long.into()),
            Op::Mul if long && data.args.iter().all(fits_32_bits) => VPMULUDQ,
            Op::Mul if long && is_avx2 => return Some((0..2).map(|part| self.multiply_long(data, part)).collect()),
            Op::Mul => VPMULL,
            Op::SMulHi | Op::UMulHi => return Some(smallvec![self.multiply_high(data)]),
            Op::And | Op::Or | Op::Xor => return Some(self.logic(data, ty)),
            Op::SMin => VPMINS,
            Op::SMax => VPMAXS,
            Op::UMin => VPMINU,
            Op::UMax => VPMAXU,
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => return Some(self.shift_lanes(data, long)),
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

    fn logic(&mut self, data: &InstData, ty: Type) -> Parts {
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
        let opcode = if data.op == Op::And {
            VPAND
        } else if data.op == Op::Or {
            VPOR
        } else {
            VPXOR
        };
        self.lanewise(opcode.evex_w(long), data)
    }

    /// Within each element of `size` bytes, byte `i` becomes byte `source_of(i)`, or zero.
    fn shuffle_bytes(&mut self, x: VReg, size: usize, source_of: impl Fn(usize) -> Option<usize>) -> VReg {
        let index = |at: usize| source_of(at % size).map_or(0x80, |byte| (at % 16 / size * size + byte) as u8);
        let table = self.in_pool(&(0..self.isa.vector_bytes()).map(index).collect::<Vec<_>>());
        self.binary(VPSHUFB, x, table)
    }

    pub(super) fn shift_by(&mut self, op: Op, x: VReg, count: u64, long: bool) -> VReg {
        let opcode = match op {
            Op::Rotl => VPSHIFT_IMMEDIATE.ext(1),
            Op::AShr => VPSHIFT_IMMEDIATE.ext(4),
            Op::LShr => VPSHIFT_IMMEDIATE.plus(long.into()).ext(2),
            _ => VPSHIFT_IMMEDIATE.plus(long.into()).ext(6),
        };
        self.define(VECTOR, |result| {
            Inst::new(opcode.evex_w(long).imm8(count as u8)).vvvv(Operand::reg_def(result)).rm(x)
        })
    }

    fn shift_lanes(&mut self, data: &InstData, long: bool) -> Parts {
        if data.op == Op::Rotl && self.isa == Isa::Avx2 {
            return (0..1 + usize::from(long)).map(|part| self.rotate_by_shifts(data, part, long)).collect();
        }
        let Some(count) = self.func.as_const(data.args[1]) else {
            let rows = [(Op::Shl, VPSLLV), (Op::LShr, VPSRLV), (Op::AShr, VPSRAV)];
            return self
                .lanewise(rows.into_iter().find(|row| row.0 == data.op).map_or(VPROLV, |row| row.1).w(long), data);
        };
        self.each_part(data.result(), |this, part| {
            let x = this.part(data.args[0], part);
            this.shift_by(data.op, x, count, long)
        })
    }

    fn rotate_by_shifts(&mut self, data: &InstData, part: usize, long: bool) -> VReg {
        let x = self.part(data.args[0], part);
        let size = if long { 8 } else { 4 };
        let width = 8 * u64::from(size);
        let (high, low) = match self.func.as_const(data.args[1]).map(|count| count % width) {
            Some(count) if count % 8 == 0 => {
                let size = size as usize;
                return self.shuffle_bytes(x, size, |byte| Some((byte + size - count as usize / 8) % size));
            }
            Some(count) => (self.shift_by(Op::Shl, x, count, long), self.shift_by(Op::LShr, x, width - count, long)),
            None => {
                let count = self.part(data.args[1], part);
                let last = self.in_pool(&self.repeated(width - 1, size));
                let up = self.binary(VPAND, count, last);
                let whole = self.constant_vector(self.repeated(width, size));
                let down = self.binary(VPSUBD.plus(long.into()), whole, up);
                (self.binary(VPSLLV.w(long), x, up), self.binary(VPSRLV.w(long), x, down))
            }
        };
        self.binary(VPOR, high, low)
    }

    fn multiply_long(&mut self, data: &InstData, part: usize) -> VReg {
        let [a, b] = [0, 1].map(|index| self.part(data.args[index], part));
        let [first, second] = [(a, b), (b, a)].map(|(x, y)| {
            let high = self.shift_by(Op::LShr, x, 32, true);
            self.binary(VPMULUDQ, high, y)
        });
        let cross = self.binary(VPADDQ, first, second);
        let low = self.binary(VPMULUDQ, a, b);
        let high = self.shift_by(Op::Shl, cross, 32, true);
        self.binary(VPADDQ, low, high)
    }

    fn multiply_high(&mut self, data: &InstData) -> VReg {
        let opcode = if data.op == Op::SMulHi { VPMULDQ } else { VPMULUDQ };
        let [a, b] = [0, 1].map(|index| self.register(data.args[index]));
        let odd_a = self.shift_by(Op::LShr, a, 32, true);
        let odd_b = if self.func.is_literal(data.args[1]) { b } else { self.shift_by(Op::LShr, b, 32, true) };
        let products = [self.binary(opcode, a, b), self.binary(opcode, odd_a, odd_b)];
        let lanes = usize::from(self.isa.lanes());
        self.permute(&products, |lane| lane % 2 * lanes + (lane | 1))
    }

    pub(super) fn splat(&mut self, value: Value, ty: Type) -> Parts {
        let long = ty.bits() == 64;
        let broadcast = if long { VPBROADCASTQ } else { VPBROADCASTD };
        let register = if let Some(address) = self.loaded_from(value).filter(|_| ty.bits() >= 32) {
            self.unary(broadcast, VECTOR, address)
        } else {
            let mut one = self.register(value);
            if ty.is_bool() {
                one = self.updating_rm(NEG, one);
            }
            match (one.class(), self.isa) {
                (GPR, Isa::Avx512) if ty.is_bool() => self.unary(KMOV_FROM_GPR, MASK, one),
                (GPR, Isa::Avx512) => self.unary(VPBROADCAST_FROM_GPR.w(long), VECTOR, one),
                (GPR, Isa::Avx2) => {
                    let low = self.unary(VMOVD_FROM_GPR.w(long), VECTOR, one);
                    self.unary(broadcast, VECTOR, low)
                }
                _ => self.unary(broadcast, VECTOR, one),
            }
        };
        smallvec![register; Self::part_count(ty)]
    }

    pub(super) fn shuffle(&mut self, a: Value, b: Value, table: &[u64]) -> Parts {
        let first = self.registers(a);
        let second = self.registers(b);
        let words = first.len();
        let lanes = table.len();
        let sources = [&first[..], &second[..]].concat();
        let word = |at: usize| table[at / words] as usize * words + at % words;
        (0..words).map(|part| self.permute(&sources, |lane| word(part * lanes + lane))).collect()
    }

    fn index_vector(&mut self, indices: impl Iterator<Item = usize>) -> VReg {
        self.constant_vector(indices.flat_map(|index| (index as u32).to_le_bytes()).collect())
    }

    /// A register whose 32-bit lane `i` is word `source_of(i)` of all `sources` in a row.
    pub(super) fn permute(&mut self, sources: &[VReg], source_of: impl Fn(usize) -> usize) -> VReg {
        let lanes = usize::from(self.isa.lanes());
        let mut picks: Vec<(VReg, usize)> =
            (0..lanes).map(|lane| (sources[source_of(lane) / lanes], source_of(lane) % lanes)).collect();
        while let Some(&(second, _)) = picks.iter().find(|pick| pick.0 != picks[0].0) {
            let first = picks[0].0;
            let index = |(lane, &(from, at)): (usize, &(VReg, usize))| {
                if from == second {
                    lanes + at
                } else if from == first {
                    at
                } else {
                    lane
                }
            };
            let merged = self.permute_two(first, second, &picks.iter().enumerate().map(index).collect::<Vec<_>>());
            picks
                .iter_mut()
                .zip(0..)
                .filter(|(pick, _)| pick.0 == first || pick.0 == second)
                .for_each(|(pick, lane)| *pick = (merged, lane));
        }
        self.permute_one(picks[0].0, &picks.iter().map(|pick| pick.1).collect::<Vec<_>>())
    }

    fn permute_one(&mut self, source: VReg, indices: &[usize]) -> VReg {
        if indices.iter().copied().eq(0..indices.len()) {
            return source;
        }
        if let Some(opcode) = shuffle_by_immediate(indices).filter(|_| self.isa == Isa::Avx2) {
            return self.binary(opcode, source, source);
        }
        let indices = self.index_vector(indices.iter().copied());
        self.binary(VPERMD, indices, source)
    }

    fn permute_two(&mut self, first: VReg, second: VReg, indices: &[usize]) -> VReg {
        let lanes = indices.len();
        if self.isa == Isa::Avx512 {
            let indices = self.index_vector(indices.iter().copied());
            return self.updating(VPERMT2D, first, Some(indices), second);
        }
        if let Some(opcode) = shuffle_by_immediate(indices) {
            return self.binary(opcode, first, second);
        }
        if let Some(parity) = (0..2).find(|&parity| indices.iter().copied().eq((parity..2 * lanes).step_by(2))) {
            let in_halves = self.binary(VSHUFPS.imm8([0x88, 0xdd][parity]), first, second);
            return self.unary(VPERMQ.imm8(0xd8), VECTOR, in_halves);
        }
        let [first, second] = [(first, 0), (second, 1)].map(|(source, side)| {
            let own = |(lane, &index): (usize, &usize)| if index / lanes == side { index % lanes } else { lane };
            self.permute_one(source, &indices.iter().enumerate().map(own).collect::<Vec<_>>())
        });
        let from_second = indices.iter().rev().fold(0, |bits, &index| bits << 1 | u8::from(index >= lanes));
        self.binary(VPBLENDD.imm8(from_second), first, second)
    }

    pub(super) fn high_half(&mut self, whole: VReg) -> VReg {
        self.unary_to_rm(if self.isa == Isa::Avx512 { VEXTRACTI64X4 } else { VEXTRACTI128 }, VECTOR, whole)
    }

    pub(super) fn join_halves(&mut self, low: VReg, high: VReg) -> VReg {
        self.binary(if self.isa == Isa::Avx512 { VINSERTI64X4 } else { VINSERTI128 }, low, high)
    }

    /// The low `size` bytes of each lane, side by side at the start of a register.
    pub(super) fn pack_lanes(&mut self, x: VReg, size: usize) -> VReg {
        let packed = self.shuffle_bytes(x, 16, |byte| (byte < 4 * size).then_some(byte / size * 4 + byte % size));
        self.permute(&[packed], |lane| (lane / size * 4 + lane % size) % 8)
    }
}
