//! Casts.

use cranelift_codegen::ir::{self, InstBuilder, types};
use lanewise_kir::{Op, Type, Value};
use smallvec::smallvec;

use super::{Parts, Translator, part_type};
use crate::Isa;

impl Translator<'_> {
    pub(super) fn convert(&mut self, op: Op, value: Value, to: Type) -> Option<Parts> {
        let from = self.func.ty(value);
        let x = self.get(value);
        let target = part_type(to);
        let is_x86 = self.isa == Isa::Sse42;
        Some(match (op, from.bits(), to.bits()) {
            (Op::Bitcast | Op::SpaceCast, ..) => x.into_iter().map(|part| self.reinterpret(part, target)).collect(),
            (Op::Zext | Op::Sext | Op::Trunc, ..) if to.is_wide() => self.resize_lanes(op, x, from, to),
            (Op::Zext | Op::Sext | Op::Trunc, ..) => smallvec![self.resize(op, x[0], from, to)],
            _ if !to.is_wide() => smallvec![self.convert_alike(op, x[0], target)?],
            (Op::FToS, 32, 32) if is_x86 => smallvec![self.ins().x86_cvtt2dq(target, x[0])],
            (Op::FConvert, 32, _) => {
                let high = self.shuffle_words(x[0], x[0], [2, 3, 2, 3], types::F32X4);
                [x[0], high].into_iter().map(|half| self.ins().fvpromote_low(half)).collect()
            }
            (Op::FConvert, ..) => {
                let [low, high] = [x[0], x[1]].map(|part| self.ins().fvdemote(part));
                smallvec![self.shuffle_words(low, high, [0, 1, 4, 5], target)]
            }
            (Op::SToF | Op::UToF, 32, 64) => {
                let high = self.shuffle_words(x[0], x[0], [2, 3, 2, 3], types::I32X4);
                let convert = |half| {
                    let long = self.widen_half(half, 0, op == Op::SToF);
                    self.convert_alike(op, long, target)
                };
                [x[0], high].into_iter().map(convert).collect::<Option<_>>()?
            }
            (Op::FToS, 64, 32) if is_x86 => {
                let [low, high] = [x[0], x[1]].map(|part| {
                    let long = self.ins().x86_cvtt2dq(types::I64X2, part);
                    let zeros = self.constant(types::I64X2, 0);
                    self.ins().snarrow(long, zeros)
                });
                smallvec![self.shuffle_words(low, high, [0, 1, 4, 5], target)]
            }
            (Op::FToS | Op::FToU, 64, 32) => {
                let long = [x[0], x[1]].map(|part| self.ins().fcvt_to_sint_sat(types::I64X2, part));
                smallvec![self.low_words(&long)]
            }
            (_, from_bits, to_bits) if from_bits == to_bits && !(is_x86 && to_bits == 64 && to.is_int()) => {
                x.into_iter().map(|part| self.convert_alike(op, part, target)).collect::<Option<_>>()?
            }
            _ => self.lane_by_lane(&[x], to, |this, args| this.convert_alike(op, args[0], target.lane_type()))?,
        })
    }

    /// To or from a float: between scalars, or between vectors with as many lanes.
    fn convert_alike(&mut self, op: Op, x: ir::Value, to: ir::Type) -> Option<ir::Value> {
        Some(match op {
            Op::FConvert if to == types::F64 => self.ins().fpromote(to, x),
            Op::FConvert => self.ins().fdemote(to, x),
            Op::FToS | Op::FToSSat => self.ins().fcvt_to_sint_sat(to, x),
            Op::FToU | Op::FToUSat => self.ins().fcvt_to_uint_sat(to, x),
            Op::SToF => self.ins().fcvt_from_sint(to, x),
            Op::UToF => self.ins().fcvt_from_uint(to, x),
            _ => return None,
        })
    }

    fn resize(&mut self, op: Op, x: ir::Value, from: Type, to: Type) -> ir::Value {
        let target = part_type(to);
        let resized = match op {
            _ if self.type_of(x) == target => x,
            Op::Trunc => self.ins().ireduce(target, x),
            Op::Sext if !from.is_bool() => self.ins().sextend(target, x),
            _ => self.ins().uextend(target, x),
        };
        match op {
            Op::Trunc if to.is_bool() => self.ins().band_imm_u(resized, 1),
            Op::Sext if from.is_bool() => self.ins().ineg(resized),
            _ => resized,
        }
    }

    fn resize_lanes(&mut self, op: Op, x: Parts, from: Type, to: Type) -> Parts {
        let words = match (op, from.bits()) {
            (_, 64) => self.low_words(&x),
            (Op::Zext, 1) => self.ins().ushr_imm_u(x[0], 31),
            (Op::Sext, 8 | 16) => self.spread_sign(x[0], from),
            _ => x[0],
        };
        match to.bits() {
            1 => smallvec![self.spread_sign(words, to)],
            8 | 16 if op != Op::Zext => smallvec![self.keep_low_bits(words, to)],
            64 => (0..2).map(|half| self.widen_half(words, half, op == Op::Sext)).collect(),
            _ => smallvec![words],
        }
    }

    /// Copies the top bit of `ty` over the rest of each word.
    fn spread_sign(&mut self, words: ir::Value, ty: Type) -> ir::Value {
        let raised = self.ins().ishl_imm_u(words, i64::from(32 - ty.bits()));
        self.ins().sshr_imm_u(raised, i64::from(32 - ty.bits()))
    }

    pub(super) fn widen_half(&mut self, x: ir::Value, half: usize, is_signed: bool) -> ir::Value {
        match (half, is_signed) {
            (0, true) => self.ins().swiden_low(x),
            (0, false) => self.ins().uwiden_low(x),
            (_, true) => self.ins().swiden_high(x),
            (_, false) => self.ins().uwiden_high(x),
        }
    }
}
