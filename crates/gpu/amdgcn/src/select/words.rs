//! Arithmetic on single registers and masks, on whichever unit the operands are, with constants folded.

use lanewise_gcn_isa::{Feature, Inst, Kind, Op, Op::*, Operand};
use lanewise_kir::Value;

use super::operands::{Key, LITERAL};
use super::{Selector, Val};
use crate::mir::{Arg, File, Node, Role};

pub(super) const ZERO: Arg = Arg::Const(0);
pub(super) const ONES: Arg = Arg::Const(u32::MAX);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shift {
    Left,
    Logical,
    Arithmetic,
}

impl Selector<'_> {
    pub(super) fn alu(&mut self, scalar: Op, vector: Op, a: Arg, b: Arg) -> Arg {
        if a.is_vector() || b.is_vector() || !self.has(scalar) {
            self.valu(vector, [a, b])
        } else {
            self.salu(scalar, [a, b])
        }
    }

    pub(super) fn unary(&mut self, scalar: Op, vector: Op, a: Arg) -> Arg {
        if a.is_vector() { self.valu(vector, [a]) } else { self.salu(scalar, [a]) }
    }

    pub(super) fn is_inline(&self, bits: u32) -> bool {
        Operand::inline_code(bits.into(), Kind::I32, self.isa).is_some()
    }

    pub(super) fn add(&mut self, a: Arg, b: Arg) -> Arg {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Arg::Const(a.wrapping_add(b)),
            (Some(_), None) => self.add(b, a),
            (None, Some(0)) => a,
            (None, Some(literal))
                if a.is_vector() && !self.isa.has(Feature::AddWithoutCarry) && !self.is_inline(literal) =>
            {
                let dst = [self.code.temp(File::Vector, 1), self.code.pinned(Operand::VCC, 2)];
                self.emit(Node::new(Role::Pure, Inst { literal, ..Inst::new(v_add_co_u32) }, &dst, &[LITERAL, a]))
            }
            _ => self.alu(s_add_i32, if self.has(v_add_u32) { v_add_u32 } else { v_add_co_u32 }, a, b),
        }
    }

    pub(super) fn sub(&mut self, a: Arg, b: Arg) -> Arg {
        match b.constant() {
            Some(bits) => self.add(a, Arg::Const(bits.wrapping_neg())),
            None => self.alu(s_sub_i32, if self.has(v_sub_u32) { v_sub_u32 } else { v_sub_co_u32 }, a, b),
        }
    }

    pub(super) fn and(&mut self, a: Arg, b: Arg) -> Arg {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Arg::Const(a & b),
            (Some(_), None) => self.and(b, a),
            (None, Some(0)) => ZERO,
            (None, Some(u32::MAX)) => a,
            _ => self.alu(s_and_b32, v_and_b32, a, b),
        }
    }

    pub(super) fn or(&mut self, a: Arg, b: Arg) -> Arg {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Arg::Const(a | b),
            (Some(_), None) => self.or(b, a),
            (None, Some(0)) => a,
            (None, Some(u32::MAX)) => ONES,
            _ => self.alu(s_or_b32, v_or_b32, a, b),
        }
    }

    pub(super) fn xor(&mut self, a: Arg, b: Arg) -> Arg {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Arg::Const(a ^ b),
            (Some(_), None) => self.xor(b, a),
            (None, Some(0)) => a,
            _ => self.alu(s_xor_b32, v_xor_b32, a, b),
        }
    }

    pub(super) fn shift(&mut self, kind: Shift, a: Arg, count: Arg) -> Arg {
        let (scalar, vector) =
            [(s_lshl_b32, v_lshlrev_b32), (s_lshr_b32, v_lshrrev_b32), (s_ashr_i32, v_ashrrev_i32)][kind as usize];
        match (a.constant(), count.constant().map(|count| count & 31)) {
            (Some(0), _) => ZERO,
            (_, Some(0)) => a,
            (Some(a), Some(count)) => Arg::Const([a << count, a >> count, (a as i32 >> count) as u32][kind as usize]),
            _ if a.is_vector() || count.is_vector() => self.valu(vector, [count, a]),
            _ => self.salu(scalar, [a, count]),
        }
    }

    /// `a << count | b`.
    pub(super) fn shift_or(&mut self, a: Arg, count: u32, b: Arg) -> Arg {
        if a.is_vector() && b != ZERO && count > 0 && self.has(v_lshl_or_b32) {
            return self.valu(v_lshl_or_b32, [a, Arg::Const(count), b]);
        }
        let shifted = self.shift(Shift::Left, a, Arg::Const(count));
        self.or(shifted, b)
    }

    pub(super) fn mul(&mut self, a: Arg, b: Arg) -> Arg {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Arg::Const(a.wrapping_mul(b)),
            (Some(_), None) => self.mul(b, a),
            (None, Some(0)) => ZERO,
            (None, Some(bits)) if bits.is_power_of_two() => self.shift(Shift::Left, a, Arg::Const(bits.ilog2())),
            _ => self.alu(s_mul_i32, v_mul_lo_u32, a, b),
        }
    }

    pub(super) fn mul_high(&mut self, a: Arg, b: Arg, signed: bool) -> Arg {
        let (scalar, vector) = if signed { (s_mul_hi_i32, v_mul_hi_i32) } else { (s_mul_hi_u32, v_mul_hi_u32) };
        if a == ZERO || b == ZERO {
            return ZERO;
        }
        let high = self.alu(scalar, vector, a, b);
        if a.is_vector() || b.is_vector() { high } else { self.sgpr(high) }
    }

    /// `width` bits from `offset` on, extended.
    pub(super) fn field(&mut self, a: Arg, offset: u32, width: u32, signed: bool) -> Arg {
        if let Some(bits) = a.constant() {
            let raised = bits << (32 - offset - width);
            return Arg::Const(if signed { (raised as i32 >> (32 - width)) as u32 } else { raised >> (32 - width) });
        }
        let make = |this: &mut Self| {
            Val::from(match (offset, width, signed) {
                _ if offset + width == 32 => {
                    this.shift(if signed { Shift::Arithmetic } else { Shift::Logical }, a, Arg::Const(offset))
                }
                (0, _, false) => this.and(a, Arg::Const((1 << width) - 1)),
                _ if a.is_vector() => {
                    this.valu(if signed { v_bfe_i32 } else { v_bfe_u32 }, [a, Arg::Const(offset), Arg::Const(width)])
                }
                (0, 8, true) => this.salu(s_sext_i32_i8, [a]),
                (0, 16, true) => this.salu(s_sext_i32_i16, [a]),
                _ => this.salu(if signed { s_bfe_i32 } else { s_bfe_u32 }, [a, Arg::Const(width << 16 | offset)]),
            })
        };
        self.cached(Key::Field(a, offset as u8, width as u8, signed), make).lo
    }

    /// A value's low 32 bits. Above a narrow one there may be anything.
    pub(super) fn word(&mut self, value: Value) -> Arg {
        let val = self.val(value);
        if val.shift == 0 { val.lo } else { self.field(val.lo, val.shift.into(), self.func.ty(value).bits(), false) }
    }

    /// The value as an operand: a narrow one moved down, a wide one in full.
    pub(super) fn whole(&mut self, value: Value) -> Val {
        Val::pair(self.word(value), self.val(value).hi)
    }

    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Arg {
        let val = self.val(value);
        let bits = self.func.ty(value).bits();
        match bits {
            1 => self.choose(value, (if signed { ONES } else { Arg::Const(1) }).into(), ZERO.into()).lo,
            32.. => val.lo,
            _ if val.clean && val.shift == 0 && !signed => val.lo,
            _ => self.field(val.lo, val.shift.into(), bits, signed),
        }
    }

    /// Values side by side in dwords, as in memory.
    pub(super) fn packed(&mut self, values: &[Value]) -> Vec<Arg> {
        let mut dwords = Vec::with_capacity(values.len());
        let func = self.func;
        for run in values.chunk_by(|&a, &b| func.ty(a).bits() == func.ty(b).bits()) {
            match func.ty(run[0]).bits() {
                1 => dwords.extend(run.iter().map(|&value| self.extended(value, false))),
                32.. => dwords.extend(run.iter().flat_map(|&value| self.val(value).parts())),
                bits => dwords.extend(run.chunks(32 / bits as usize).map(|parts| self.packed_dword(parts, bits))),
            }
        }
        dwords
    }

    fn packed_dword(&mut self, parts: &[Value], bits: u32) -> Arg {
        let first = self.val(parts[0]).lo;
        let shifts = || (0u8..).step_by(bits as usize).zip(parts);
        if shifts().all(|(shift, &part)| (self.val(part).lo, self.val(part).shift) == (first, shift)) {
            return first;
        }
        shifts().fold(ZERO, |sum, (shift, &part)| {
            let is_last = usize::from(shift) == (parts.len() - 1) * bits as usize;
            let word = if is_last { self.word(part) } else { self.extended(part, false) };
            self.shift_or(word, shift.into(), sum)
        })
    }

    /// The operation on lane masks that `narrow` is for a wave of 32.
    pub(super) fn mask_op(&self, narrow: Op) -> Op {
        match narrow {
            _ if self.isa.wave32 => narrow,
            s_mov_b32 => s_mov_b64,
            s_not_b32 => s_not_b64,
            s_wqm_b32 => s_wqm_b64,
            s_and_saveexec_b32 => s_and_saveexec_b64,
            s_or_saveexec_b32 => s_or_saveexec_b64,
            // These follow `s_cselect` in the same order at both widths.
            _ => s_cselect_b64.plus(narrow as usize - s_cselect_b32 as usize),
        }
    }

    pub(super) fn exec(&self) -> Arg {
        Arg::Fixed(Operand::new(Operand::EXEC, self.isa.mask_dwords()))
    }

    pub(super) fn masks(&mut self, op: Op, a: Arg, b: Arg) -> Arg {
        match (op, a.constant(), b.constant()) {
            (s_andn2_b32 | s_orn2_b32, _, Some(bits)) if a != self.exec() => {
                self.masks(if op == s_andn2_b32 { s_and_b32 } else { s_or_b32 }, a, Arg::Const(!bits))
            }
            (s_and_b32 | s_andn2_b32, Some(0), _) | (s_and_b32, _, Some(0)) => ZERO,
            (s_or_b32 | s_orn2_b32, Some(u32::MAX), _) | (s_or_b32, _, Some(u32::MAX)) => ONES,
            (s_and_b32, Some(_), None) | (s_or_b32 | s_xor_b32, Some(0), None) if b != self.exec() => b,
            (s_and_b32, _, Some(_)) | (s_or_b32 | s_xor_b32, _, Some(0)) if a != self.exec() => a,
            _ => {
                let mask = self.salu(self.mask_op(op), [a, b]);
                self.code.info(mask).prefers_vcc = true;
                mask
            }
        }
    }

    /// The bits of `a` where `condition` is set, and those of `b` elsewhere.
    pub(super) fn blend_masks(&mut self, condition: Arg, a: Arg, b: Arg) -> Arg {
        match (a, b) {
            _ if a == b || b == Arg::Undef => a,
            (Arg::Undef, _) => b,
            (ONES, _) => self.masks(s_or_b32, condition, b),
            (ZERO, _) => self.masks(s_andn2_b32, b, condition),
            (_, ONES) => self.masks(s_orn2_b32, a, condition),
            _ => {
                let taken = self.masks(s_and_b32, a, condition);
                let rest = self.masks(s_andn2_b32, b, condition);
                self.masks(s_or_b32, taken, rest)
            }
        }
    }

    /// A mask's registers; a constant fills each.
    pub(super) fn mask_parts(&self, mask: Arg) -> Vec<Arg> {
        (0..self.isa.mask_dwords()).map(|index| mask.part(index)).collect()
    }
}
