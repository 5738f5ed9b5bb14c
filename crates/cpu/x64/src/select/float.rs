//! Floats, on one lane or on all.

use lanewise_kir::{Flags, FloatCond, InstData, Op, Type, Value, float_value};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, VReg};

use super::Selector;
use crate::Isa;
use crate::inst::{Inst, MASK, VECTOR};
use crate::opcodes::*;

/// Predicates of `vcmpps`.
const UNORDERED: u8 = 3;
const ORDERED: u8 = 7;

/// For the opcodes in which W chooses doubles and the form for one lane comes next.
fn sized(opcode: Opcode, ty: Type) -> Opcode {
    opcode.plus((!ty.is_wide()).into()).w(ty.bits() == 64).one_lane_unless(ty.bytes(), ty.is_wide())
}

impl Selector<'_> {
    pub(super) fn float(&mut self, data: &InstData, ty: Type) -> Option<Parts> {
        let is_avx512 = self.isa == Isa::Avx512;
        let long = ty.bits() == 64;
        let basic = |opcode: Opcode| opcode.floats(ty.bytes(), ty.is_wide());
        // Bit 3 keeps the inexact flag quiet.
        let round = |mode: u8| {
            let opcode = VROUND.plus(u8::from(long) + 2 * u8::from(!ty.is_wide()));
            opcode.evex_w(long).one_lane_unless(ty.bytes(), ty.is_wide()).imm8(8 | mode)
        };
        let unary = match data.op {
            Op::FAdd => return Some(self.lanewise(basic(VADD), data)),
            Op::FSub => return Some(self.lanewise(basic(VSUB), data)),
            Op::FMul => return Some(self.lanewise(basic(VMUL), data)),
            Op::FDiv => return Some(self.lanewise(basic(VDIV), data)),
            Op::FMin | Op::FMax => return Some(self.extreme(data, ty)),
            Op::Fma | Op::FMulAdd => return Some(self.multiply_add(data, ty)),
            Op::FNeg => return Some(self.on_sign(data, VPXOR, ty.sign_bit())),
            Op::FAbs => return Some(self.on_sign(data, VPAND, !ty.sign_bit())),
            Op::Sqrt => basic(VSQRT),
            Op::Rint => round(0),
            Op::Floor => round(1),
            Op::Ceil => round(2),
            Op::FTrunc => round(3),
            Op::RcpEstimate if !is_avx512 => basic(VRCP),
            Op::RcpEstimate => sized(VRCP14, ty),
            Op::RsqrtEstimate if !is_avx512 => basic(VRSQRT),
            Op::RsqrtEstimate => sized(VRSQRT14, ty),
            _ => return None,
        };
        Some(self.each_part(data.result(), |this, part| {
            if ty.is_wide() {
                let source = this.source(data.args[0], part);
                return this.unary(unary, VECTOR, source);
            }
            let x = this.register(data.args[0]);
            this.binary(unary, x, x)
        }))
    }

    fn on_sign(&mut self, data: &InstData, opcode: Opcode, bits: u64) -> Parts {
        let ty = self.func.ty(data.result());
        let opcode = if ty.is_wide() { opcode } else { opcode.xmm() }.evex_w(ty.bits() == 64);
        self.each_part(data.result(), |this, part| {
            let x = this.part(data.args[0], part);
            let bits = this.repeated_source(bits, ty.bytes());
            this.binary(opcode, x, bits)
        })
    }

    /// `a > b ? a : b` is exactly `vmaxps a, b`, and likewise for the minimum.
    pub(super) fn extreme_by_select(&mut self, data: &InstData, ty: Type) -> Option<Parts> {
        let test = self.func.producer(data.args[0])?;
        let a = data.args[1];
        let b = data.args[2];
        let condition = match (test.op, &test.args[..]) {
            (Op::Fcmp(condition), &[x, y]) if [x, y] == [a, b] => condition,
            (Op::Fcmp(condition), &[x, y]) if [x, y] == [b, a] => condition.swapped(),
            _ => return None,
        };
        let (opcode, a, b) = match condition {
            FloatCond::Ogt => (VMAX, a, b),
            FloatCond::Olt => (VMIN, a, b),
            FloatCond::Uge => (VMAX, b, a),
            FloatCond::Ule => (VMIN, b, a),
            _ => return None,
        };
        Some(self.each_part(data.result(), |this, part| {
            let first = this.part(a, part);
            let second = this.source(b, part);
            this.binary(opcode.floats(ty.bytes(), ty.is_wide()), first, second)
        }))
    }

    /// `vminps` gives its second argument if either is NaN, which is right unless the second is. `vrangeps` would
    /// let a signalling NaN win.
    fn extreme(&mut self, data: &InstData, ty: Type) -> Parts {
        let is_max = data.op == Op::FMax;
        let a = data.args[0];
        let b = data.args[1];
        let opcode = if is_max { VMAX } else { VMIN }.floats(ty.bytes(), ty.is_wide());
        let is_number =
            data.flags.has(Flags::NO_NAN) || self.func.as_const(b).is_some_and(|bits| !float_value(ty, bits).is_nan());
        self.each_part(data.result(), |this, part| {
            let first = this.part(a, part);
            if is_number {
                let second = this.source(b, part);
                return this.binary(opcode, first, second);
            }
            let second = this.part(b, part);
            let compare = VCMP.floats(ty.bytes(), ty.is_wide());
            if this.isa != Isa::Avx512 {
                let is_nan = this.binary(compare.imm8(UNORDERED), second, second);
                let plain = this.binary(opcode, first, second);
                return this.blend(is_nan, first.into(), plain, ty);
            }
            let is_number = this.binary_to(compare.imm8(ORDERED), MASK, second, second, None);
            this.define(VECTOR, |result| {
                let mut inst = Inst::new(opcode).vvvv(Operand::reg_use(first)).rm(second).mask(Some(is_number));
                let merged = inst.tie(result, first);
                inst.reg(merged)
            })
        })
    }

    /// The instruction overwrites one of its inputs, so the form is chosen by which of them is needed no more.
    fn multiply_add(&mut self, data: &InstData, ty: Type) -> Parts {
        let unsigned = |value: Value| self.func.made_by(value, Op::FNeg).map_or((value, false), |[x]| (x, true));
        let [(mut a, a_negated), (mut b, b_negated), (c, c_negated)] =
            [0, 1, 2].map(|index| unsigned(data.args[index]));
        let rank = |value| (self.is_in_memory(value), !self.dies_here(value), self.made_in[value] < self.block_epoch);
        if rank(a) > rank(b) {
            (a, b) = (b, a);
        }
        let is_carried = self.func.producer(c).is_none() && self.made_in[c] >= self.block_epoch;
        let (opcode, [changed, second, third]) = match () {
            () if self.is_in_memory(c) && !self.is_in_memory(b) => (VFMADD213, [a, b, c]),
            () if is_carried || self.dies_here(c) || !self.dies_here(a) => (VFMADD231, [c, a, b]),
            () => (VFMADD132, [a, c, b]),
        };
        let opcode = sized(opcode.plus(2 * u8::from(c_negated) + 4 * u8::from(a_negated != b_negated)), ty);
        self.each_part(data.result(), |this, part| -> VReg {
            let changed = this.part(changed, part);
            let second = this.part(second, part);
            let third = this.source(third, part);
            this.updating(opcode, changed, Some(second), third)
        })
    }
}
