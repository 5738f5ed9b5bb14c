//! Casts.

use lanewise_kir::{KnownBits, Op, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;
use smallvec::smallvec;

use super::{Selector, class_of, size_of};
use crate::inst::GENERAL;
use crate::isa::opcodes::*;
use crate::isa::{Half, Opcode, Size};

impl Selector<'_> {
    pub(super) fn convert(&mut self, op: Op, value: Value, to: Type) -> Option<Parts> {
        let from = self.func.ty(value);
        match op {
            Op::Bitcast | Op::SpaceCast if class_of(from) == class_of(to) => Some(self.registers(value)),
            _ if !to.is_wide() => Some(smallvec![self.convert_scalar(op, value, to)?]),
            Op::Zext | Op::Sext | Op::Trunc => Some(self.resize_lanes(op, value, to)),
            Op::FConvert => Some(self.resize_float_lanes(value, to)),
            Op::SToF | Op::UToF => self.lanes_to_floats(op, value, to),
            _ => self.lanes_to_integers(op, value, to),
        }
    }

    fn convert_scalar(&mut self, op: Op, value: Value, to: Type) -> Option<VReg> {
        let from = self.func.ty(value);
        let source = self.register(value);
        let size = size_of(to);
        let opcode = match op {
            Op::Bitcast if to.is_float() => DUP_GENERAL.sized(size),
            Op::Bitcast => return Some(self.lane_of(source, size_of(from), 0)),
            Op::Trunc if to.is_bool() => UBFM.bit_field(Size::S, 0, 0, 1),
            Op::Trunc => return Some(source),
            Op::Zext if self.is_zero_extended(value) => return Some(source),
            Op::Zext => UBFM.bit_field(size, 0, 0, from.bits()),
            Op::Sext => {
                match self.repeatable_load(value).filter(|load| load.result() == value && self.dies_here(value)) {
                    Some(load) => return Some(self.load_signed(load.args[0], Size::of_bytes(from.bytes()))),
                    None => SBFM.bit_field(size, 0, 0, from.bits()),
                }
            }
            Op::FConvert => FCVT.sized(size_of(from)).converting_to(size),
            Op::FToS | Op::FToSSat => FCVTZS.sized(size_of(from)).general(size),
            Op::FToU | Op::FToUSat => FCVTZU.sized(size_of(from)).general(size),
            Op::SToF => SCVTF.sized(size).general(size_of(from)),
            Op::UToF => UCVTF.sized(size).general(size_of(from)),
            _ => return None,
        };
        Some(if class_of(to) == GENERAL {
            self.general_op(opcode, &[source])
        } else {
            self.vector_op(opcode, &[source])
        })
    }

    /// Whether the register, or each word of it, is known to have zeros above the value.
    fn is_zero_extended(&self, value: Value) -> bool {
        let ty = self.func.ty(value);
        self.func.producer(value).is_some_and(|data| match data.op {
            Op::Load(_) | Op::LoadLanes | Op::Gather(_) => true,
            Op::Icmp(_) | Op::Fcmp(_) => !ty.is_wide(),
            Op::Trunc => {
                let from = self.func.ty(data.args[0]);
                let is_whole = from.bits() == if ty.is_wide() { 32 } else { 64 };
                is_whole && !ty.is_bool() && KnownBits::of(self.func, data.args[0]).max(from) <= ty.mask()
            }
            _ => false,
        })
    }

    pub(super) fn lane_of(&mut self, vector: VReg, size: Size, lane: u32) -> VReg {
        self.general_op(if size == Size::D { UMOV_LONG } else { UMOV_WORD }.lane(size, lane), &[vector])
    }

    fn both_halves(&mut self, opcode: Opcode, source: VReg) -> Parts {
        Half::BOTH.into_iter().map(|half| self.vector_op(opcode.half(half), &[source])).collect()
    }

    fn narrow_both(&mut self, opcode: Opcode, parts: &[VReg]) -> VReg {
        let low = self.vector_op(opcode, &parts[..1]);
        self.updating(opcode.half(Half::High), low, &parts[1..])
    }

    fn resize_lanes(&mut self, op: Op, value: Value, to: Type) -> Parts {
        let from = self.func.ty(value);
        let parts = self.registers(value);
        let raise =
            |this: &mut Self, words, ty: Type| this.vector_op(SHL.shifting_left(Size::S, 32 - ty.bits()), &[words]);
        let words = match (op, from.bits()) {
            (_, 64) => self.vector_op(UZP1.sized(Size::S), &parts),
            (Op::Zext, 1) => self.vector_op(USHR.shifting_right(Size::S, 31), &parts),
            (Op::Zext, 8 | 16) if !self.is_zero_extended(value) => {
                let kept = self.repeated(Size::S, from.mask());
                self.vector_op(VAND, &[parts[0], kept])
            }
            (Op::Sext, 8 | 16) => {
                let raised = raise(self, parts[0], from);
                self.vector_op(SSHR.shifting_right(Size::S, 32 - from.bits()), &[raised])
            }
            _ => parts[0],
        };
        match to.bits() {
            1 => {
                let raised = raise(self, words, to);
                smallvec![self.vector_op(CMLT_ZERO.sized(Size::S), &[raised])]
            }
            64 => self.both_halves(if op == Op::Sext { SSHLL } else { USHLL }.sized(Size::S), words),
            _ => smallvec![words],
        }
    }

    fn resize_float_lanes(&mut self, value: Value, to: Type) -> Parts {
        let parts = self.registers(value);
        match (self.func.ty(value).bits(), to.bits()) {
            (16, _) => {
                let halves = self.vector_op(XTN.sized(Size::H), &parts);
                smallvec![self.vector_op(FCVTL.sized(Size::H), &[halves])]
            }
            (_, 16) => {
                let halves = self.vector_op(FCVTN.sized(Size::H), &parts);
                smallvec![self.vector_op(USHLL.sized(Size::H), &[halves])]
            }
            (32, _) => self.both_halves(FCVTL.sized(Size::S), parts[0]),
            _ => smallvec![self.narrow_both(FCVTN.sized(Size::S), &parts)],
        }
    }

    fn lanes_to_floats(&mut self, op: Op, value: Value, to: Type) -> Option<Parts> {
        let (extend, convert) = if op == Op::SToF { (Op::Sext, VSCVTF) } else { (Op::Zext, VUCVTF) };
        let integers = match (self.func.ty(value).bits(), to.bits()) {
            (32, 64) => self.resize_lanes(extend, value, to.as_int()),
            (64, 32) => return None,
            _ => self.registers(value),
        };
        Some(integers.into_iter().map(|part| self.vector_op(convert.sized(size_of(to)), &[part])).collect())
    }

    /// The instructions saturate, and give 0 for a NaN.
    fn lanes_to_integers(&mut self, op: Op, value: Value, to: Type) -> Option<Parts> {
        let rounded = |rounding, opcode| self.absorbed(value, rounding).map(|[unrounded]| (opcode, unrounded));
        let ((convert, value), narrow) = match op {
            Op::FToS | Op::FToSSat => {
                (rounded(Op::Rint, VFCVTNS).or(rounded(Op::Floor, VFCVTMS)).unwrap_or((VFCVTZS, value)), SQXTN)
            }
            Op::FToU | Op::FToUSat => ((VFCVTZU, value), UQXTN),
            _ => return None,
        };
        let from = self.func.ty(value);
        let size = size_of(from).max(size_of(to));
        let floats = if size == size_of(from) { self.registers(value) } else { self.resize_float_lanes(value, to) };
        let integers: Parts = floats.into_iter().map(|part| self.vector_op(convert.sized(size), &[part])).collect();
        Some(if size == size_of(to) { integers } else { smallvec![self.narrow_both(narrow.sized(Size::S), &integers)] })
    }
}
