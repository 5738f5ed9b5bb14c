//! Arithmetic, comparisons and blends on packed bytes and words.

use lanewise_kir::{InstData, Op, Type, Value};
use regalloc2::VReg;

use super::shifts::shift_extension;
use super::{Form, Selector};
use crate::Isa;
use crate::inst::{MASK, Source, VECTOR};
use crate::opcodes::*;

/// Predicates of `vpcmp`.
const EQUAL: u8 = 0;
const GREATER: u8 = 6;
/// For `vpternlog`: the second operand where the third has ones, and else the first.
const SECOND_IF_THIRD: u8 = 0xd8;

impl Selector<'_> {
    pub(super) fn packed(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let column = [8, 16].iter().position(|&bits| bits == ty.bits() && ty.is_int())?;
        if let Some(sum) = self.by_multiply_add(data, ty) {
            return Some(sum);
        }
        let is_word = column == 1;
        let opcode = match data.op {
            Op::Add => packed::ADD[column],
            Op::Sub => packed::SUB[column],
            Op::SAddSat => packed::ADDS[column],
            Op::UAddSat => packed::ADDUS[column],
            Op::SSubSat => packed::SUBS[column],
            Op::USubSat => packed::SUBUS[column],
            Op::SMin => packed::MINS[column],
            Op::UMin => packed::MINU[column],
            Op::SMax => packed::MAXS[column],
            Op::UMax => packed::MAXU[column],
            Op::UAvg => packed::AVG[column],
            Op::Mul if is_word => VPMULLW,
            Op::SMulHi if is_word => VPMULHW,
            Op::UMulHi if is_word => VPMULHUW,
            Op::Mul => return Some(self.multiply_bytes(data)),
            Op::And | Op::Or | Op::Xor => return Some(self.logic(data, ty)[0]),
            Op::Shl | Op::LShr | Op::AShr => return self.shift_packed(data, ty),
            Op::Narrow | Op::NarrowSigned | Op::NarrowSignedToUnsigned | Op::NarrowUnsigned => {
                return Some(self.narrow(data));
            }
            Op::Splat => return Some(self.splat_packed(data.args[0], ty)),
            Op::Shuffle(table) => return Some(self.shuffle_packed(data, &self.func.tables[table])),
            Op::Abs => {
                let source = self.source(data.args[0], 0);
                return Some(self.unary(packed::ABS[column], VECTOR, source));
            }
            _ => return None,
        };
        Some(self.lanewise(opcode, data)[0])
    }

    pub(super) fn shift_words(&mut self, op: Op, x: VReg, count: u64) -> VReg {
        self.shift_with(VPSHIFT_WORDS.ext(shift_extension(op)).imm8(count as u8), x)
    }

    /// Bytes are shifted as words, and then lose what came from their neighbours.
    fn shift_packed(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let count = self.func.as_const(data.args[1])? % u64::from(ty.bits());
        let x = self.register(data.args[0]);
        if ty.bits() == 16 {
            return Some(self.shift_words(data.op, x, count));
        }
        if (data.op, count) == (Op::Shl, 1) {
            return Some(self.binary(packed::ADD[0], x, x));
        }
        let (op, kept) = if data.op == Op::Shl { (Op::Shl, 0xff << count) } else { (Op::LShr, 0xff >> count) };
        let words = self.shift_words(op, x, count);
        let kept = self.repeated_source(kept, 1);
        let shifted = self.binary(VPAND, words, kept);
        if data.op != Op::AShr {
            return Some(shifted);
        }
        let sign = self.repeated_source(0x80 >> count, 1);
        let flipped = self.binary(VPXOR, shifted, sign);
        Some(self.binary(packed::SUB[0], flipped, sign))
    }

    fn splat_packed(&mut self, value: Value, ty: Type) -> VReg {
        let size = ty.bytes();
        let broadcast = VPBROADCASTB.plus(size as u8 - 1).memory(size);
        if let Some(address) = self.loaded_from(value).filter(|_| self.isa != Isa::Sse42) {
            return self.unary(broadcast, VECTOR, address);
        }
        let one = self.register(value);
        let low = self.unary(VMOVD_FROM_GPR, VECTOR, one);
        match self.isa {
            Isa::Sse42 => self.shuffle_bytes(low, 16, |byte| Some(byte % size as usize)),
            _ => self.unary(broadcast, VECTOR, low),
        }
    }

    /// Whether one register is full of lanes of at most 32 bits.
    pub(super) fn fills_one_register(&self, ty: Type) -> bool {
        ty.total_bits() as usize == 8 * self.isa.vector_bytes() && ty.bits() <= 32
    }

    pub(super) fn compare_to_lanes(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        if !self.fills_one_register(ty) {
            return None;
        }
        let [a, b] = self.ordered(data);
        if self.isa == Isa::Avx512 {
            return Some(self.compare_to_bits(data, [a, b], ty));
        }
        let (first, second) = if data.op == Op::MaskUgt {
            (self.with_flipped_signs(a), self.with_flipped_signs(b).into())
        } else {
            (self.register(a), self.source(b, 0))
        };
        let opcode = if data.op == Op::MaskEq { VPCMPEQB } else { VPCMPGTB };
        Some(self.binary(opcode.plus(ty.bytes().ilog2() as u8), first, second))
    }

    fn with_flipped_signs(&mut self, value: Value) -> VReg {
        let ty = self.func.ty(value);
        if let Some(bits) = self.func.as_const(value) {
            return self.constant_vector(self.repeated(bits ^ ty.sign_bit(), ty.bytes()));
        }
        let x = self.register(value);
        let signs = self.repeated_source(ty.sign_bit(), ty.bytes());
        self.binary(VPXOR, x, signs)
    }

    fn compare_to_bits(&mut self, data: &InstData, [a, b]: [Value; 2], ty: Type) -> VReg {
        let [signed, unsigned, to_lanes] = match ty.bits() {
            32 => [VPCMP, VPCMPU, VPMOVM2D],
            bits => [VPCMPB, VPCMPUB, VPMOVM2B].map(|opcode| opcode.w(bits == 16)),
        };
        let opcode = match data.op {
            Op::MaskEq => signed.imm8(EQUAL),
            Op::MaskSgt => signed.imm8(GREATER),
            _ => unsigned.imm8(GREATER),
        };
        let first = self.register(a);
        let second = self.source(b, 0);
        let bits = self.binary_to(opcode, MASK, first, second, None);
        self.other_forms.insert((data.result(), Form::Bits), bits);
        self.unary(to_lanes, VECTOR, bits)
    }

    pub(super) fn blend_by_lanes(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        if !self.fills_one_register(ty) {
            return None;
        }
        let [mask, if_ones, if_zero] = [0, 1, 2].map(|index| data.args[index]);
        if let Some(&bits) = self.other_forms.get(&(mask, Form::Bits)) {
            let opcode = if ty.bits() == 32 { VPBLENDM } else { VPBLENDMB.w(ty.bits() == 16) };
            let old = self.register(if_zero);
            let new = self.source(if_ones, 0);
            return Some(self.binary_to(opcode, VECTOR, old, new, Some(bits)));
        }
        let mask = self.register(mask);
        let (opcode, other) = match [if_ones, if_zero].map(|value| self.func.as_const(value)) {
            [_, Some(0)] => (VPAND, if_ones),
            [Some(0), _] => (VPANDN, if_zero),
            [Some(ones), _] if ones == ty.mask() => (VPOR, if_zero),
            _ => {
                let [if_ones, if_zero] = [if_ones, if_zero].map(|value| self.register(value));
                return Some(self.blend_bytes(mask, if_ones, if_zero));
            }
        };
        let other = self.source(other, 0);
        Some(self.binary(opcode, mask, other))
    }

    /// Each byte of `mask` is all ones or zero.
    pub(super) fn blend_bytes(&mut self, mask: VReg, if_ones: VReg, if_zero: VReg) -> VReg {
        match self.isa {
            Isa::Sse42 => self.blend_by_xmm0(PBLENDVB, mask, Source::from(if_ones), if_zero),
            Isa::Avx2 => self.binary_to(VPBLENDVB, VECTOR, if_zero, if_ones, Some(mask)),
            Isa::Avx512 => self.updating(VPTERNLOG.imm8(SECOND_IF_THIRD), if_zero, Some(if_ones), mask),
        }
    }
}
