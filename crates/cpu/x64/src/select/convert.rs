//! Casts.

use lanewise_kir::{KnownBits, Op, Scalar, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;
use smallvec::smallvec;

use super::Selector;
use crate::Isa;
use crate::inst::{GPR, MASK, Source, VECTOR};
use crate::opcodes::*;

/// The conversion of whole vectors between lanes of these widths.
fn conversion(op: Op, from: u32, to: u32) -> Option<Opcode> {
    let (prefix, byte) = match (op, from, to) {
        (Op::Zext, ..) => return Some(VPMOVZXDQ),
        (Op::Sext, ..) => return Some(VPMOVSXDQ),
        (Op::FConvert, ..) => return Some(VCVT_FLOAT.floats(from / 8, true)),
        (Op::SToF, _, 32) => (NO_PREFIX, 0x5b),
        (Op::SToF, _, 64) => (PF3, 0xe6),
        (Op::UToF, _, 32) => (PF2, 0x7a),
        (Op::UToF, _, 64) => (PF3, 0x7a),
        (Op::FToS, 32, 32) => (PF3, 0x5b),
        (Op::FToS, 64, 32) => (P66, 0xe6),
        (Op::FToS, _, 64) => (P66, 0x7a),
        (Op::FToU, _, 32) => (NO_PREFIX, 0x78),
        (Op::FToU, _, 64) => (P66, 0x78),
        _ => return None,
    };
    Some(simd(prefix, 1, byte).evex_w(from == 64))
}

impl Selector<'_> {
    pub(super) fn convert(&mut self, op: Op, value: Value, to: Type) -> Option<Parts> {
        let from = self.func.ty(value);
        match op {
            Op::Bitcast | Op::SpaceCast if self.class_of(from) == self.class_of(to) => Some(self.registers(value)),
            _ if to.is_wide() => self.convert_lanes(op, value, from, to),
            _ => Some(smallvec![self.convert_one(op, value, from, to)?]),
        }
    }

    /// A narrow load clears the bits above the value.
    fn is_clean(&self, value: Value) -> bool {
        self.func.producer(value).is_some_and(|data| matches!(data.op, Op::Load(_) | Op::LoadLanes))
    }

    /// An instruction on 32 bits clears the rest of its register.
    fn has_clear_upper_half(&self, value: Value) -> bool {
        self.func.producer(value).is_some_and(|data| {
            let is_arithmetic = matches!(data.op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor);
            let is_shift = matches!(data.op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl);
            let is_extension = data.op == Op::Zext && !self.func.ty(data.args[0]).is_bool();
            is_arithmetic || is_shift || is_extension || matches!(data.op, Op::Load(_))
        })
    }

    fn convert_one(&mut self, op: Op, value: Value, from: Type, to: Type) -> Option<VReg> {
        let from_long = from.bits() == 64;
        let to_long = to.bits() == 64;
        if let (Op::Sext | Op::Zext, 32) = (op, from.bits()) {
            let is_unsigned = op == Op::Zext || KnownBits::of(self.func, value).is_non_negative(from);
            if is_unsigned && self.has_clear_upper_half(value) {
                return Some(self.register(value));
            }
            let source = self.source(value, 0);
            return Some(self.unary(if op == Op::Sext { MOVSXD } else { MOV }, GPR, source));
        }
        let x = self.register(value);
        let extend = if from.bits() == 8 { MOVZX_BYTE } else { MOVZX_WORD };
        Some(match op {
            Op::Trunc if to.is_bool() => self.updating_rm(alu_immediate(alu::AND, 1), x),
            Op::Trunc => x,
            Op::Zext if from.is_bool() && to_long => self.unary(MOV, GPR, x),
            Op::Zext if from.is_bool() || self.is_clean(value) => x,
            Op::Zext => self.unary(extend, GPR, x),
            Op::Sext if from.is_bool() => {
                let bit = self.unary(MOV, GPR, x);
                self.updating_rm(NEG.w(true), bit)
            }
            Op::Sext => self.unary(extend.plus(SIGN_EXTENDING).w(true), GPR, x),
            Op::Bitcast if to.is_float() => self.unary(VMOVD_FROM_GPR.w(to_long), VECTOR, x),
            Op::Bitcast => self.unary_to_rm(VMOVD_TO_GPR.w(to_long), GPR, x),
            Op::FConvert if from.scalar == Scalar::F16 => {
                let bits = self.unary(VMOVD_FROM_GPR, VECTOR, x);
                self.unary(VCVTPH2PS.xmm(), VECTOR, bits)
            }
            Op::FConvert if to.scalar == Scalar::F16 => {
                let halves = self.unary_to_rm(VCVTPS2PH.xmm(), VECTOR, x);
                self.unary_to_rm(VMOVD_TO_GPR, GPR, halves)
            }
            Op::FConvert => self.binary(VCVT_FLOAT.floats(from.bytes(), false), x, x),
            Op::FToS => self.unary(VCVTTS2SI.floats(from.bytes(), false).evex_w(false).w(to_long), GPR, x),
            Op::SToF => {
                let zero = self.constant_vector(self.repeated(0, 8));
                self.binary(VCVTSI2S.floats(to.bytes(), false).evex_w(false).w(from_long), zero, x)
            }
            _ => return None,
        })
    }

    fn convert_lanes(&mut self, op: Op, value: Value, from: Type, to: Type) -> Option<Parts> {
        // The code runs with rounding to nearest.
        if let (Op::FToS, 32, 32, Some([unrounded])) = (op, from.bits(), to.bits(), self.func.made_by(value, Op::Rint))
        {
            let unrounded = self.register(unrounded);
            return Some(smallvec![self.unary(VCVTPS2DQ, VECTOR, unrounded)]);
        }
        let mut parts = self.registers(value);
        let is_avx512 = self.isa == Isa::Avx512;
        match op {
            Op::Trunc => {
                let low = if parts.len() == 2 { self.permute(&parts, |lane| 2 * lane) } else { parts[0] };
                return Some(smallvec![if to.is_bool() { self.lowest_bits(low) } else { low }]);
            }
            Op::Zext | Op::Sext if from.bits() < 32 => {
                parts[0] = self.extend_to_words(op, value, parts[0]);
                if to.bits() <= 32 {
                    return Some(parts);
                }
            }
            Op::FConvert if from.scalar == Scalar::F16 => {
                let halves =
                    if is_avx512 { self.unary_to_rm(VPMOVDW, VECTOR, parts[0]) } else { self.pack_lanes(parts[0], 2) };
                return Some(smallvec![self.unary(VCVTPH2PS, VECTOR, halves)]);
            }
            Op::FConvert if to.scalar == Scalar::F16 => {
                let halves = self.unary_to_rm(VCVTPS2PH, VECTOR, parts[0]);
                return Some(smallvec![self.unary(VPMOVZXWD, VECTOR, halves)]);
            }
            _ => {}
        }
        let opcode = conversion(op, from.bits(), to.bits())?;
        if parts.len() < Self::part_count(to) {
            parts.push(self.high_half(parts[0]));
        }
        let converted: Parts = parts.into_iter().map(|part| self.unary(opcode, VECTOR, Source::from(part))).collect();
        match converted[..] {
            [low, high] if to.bits() < 64 => Some(smallvec![self.join_halves(low, high)]),
            _ => Some(converted),
        }
    }

    fn lowest_bits(&mut self, x: VReg) -> VReg {
        if self.isa == Isa::Avx512 {
            let one = self.repeated_source(1, 4);
            return self.binary_to(VPTESTM, MASK, x, one, None);
        }
        let raised = self.shift_by(Op::Shl, x, 31, false);
        self.shift_by(Op::AShr, raised, 31, false)
    }

    fn extend_to_words(&mut self, op: Op, value: Value, x: VReg) -> VReg {
        let from = self.func.ty(value);
        let unused = u64::from(32 - from.bits());
        let x = if x.class() == MASK { self.unary(VPMOVM2D, VECTOR, x) } else { x };
        match op {
            Op::Sext if from.is_bool() => x,
            Op::Sext => {
                let raised = self.shift_by(Op::Shl, x, unused, false);
                self.shift_by(Op::AShr, raised, unused, false)
            }
            _ if self.is_clean(value) => x,
            _ => {
                let kept = self.repeated_source(from.mask(), 4);
                self.binary(VPAND, x, kept)
            }
        }
    }
}
