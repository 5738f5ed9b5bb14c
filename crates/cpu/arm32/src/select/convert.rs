//! Casts, and the words of 64-bit values.

use lanewise_kir::{InstData, Op, Type, Value};
use lanewise_legalize::Sign;
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;
use smallvec::smallvec;

use super::{Selector, class_of, part_count};
use crate::inst::{GENERAL, Inst, VECTOR, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

/// NEON's are exact, and all those to integers saturate.
fn conversion(op: Op, from: u32, to: u32) -> Option<Opcode> {
    Some(match (op, from, to) {
        (Op::FConvert, 32, 64) => SINGLE_TO_DOUBLE,
        (Op::FConvert, 64, 32) => DOUBLE_TO_SINGLE,
        (Op::SToF, 32, 32) => SIGNED_TO_SINGLES,
        (Op::SToF, 32, 64) => SIGNED_TO_DOUBLE,
        (Op::UToF, 32, 32) => UNSIGNED_TO_SINGLES,
        (Op::UToF, 32, 64) => UNSIGNED_TO_DOUBLE,
        (Op::FToS | Op::FToSSat, 32, 32) => SINGLES_TO_SIGNED,
        (Op::FToS | Op::FToSSat, 64, 32) => DOUBLE_TO_SIGNED,
        (Op::FToU | Op::FToUSat, 32, 32) => SINGLES_TO_UNSIGNED,
        (Op::FToU | Op::FToUSat, 64, 32) => DOUBLE_TO_UNSIGNED,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn convert(&mut self, op: Op, value: Value, to: Type) -> Option<Parts> {
        let from = self.func.ty(value);
        let parts = self.registers(value);
        match op {
            Op::Bitcast | Op::SpaceCast if class_of(from) == class_of(to) => Some(parts),
            Op::Bitcast if from.bits() == 32 => Some(smallvec![self.in_class(parts[0], to)]),
            Op::Trunc if !to.is_bool() => Some(parts),
            Op::Zext if !from.is_bool() && self.is_clean(value) => Some(parts),
            Op::Trunc | Op::Zext | Op::Sext if to.is_wide() => Some(smallvec![self.resize_lanes(op, parts[0], from)]),
            Op::Trunc | Op::Zext | Op::Sext => Some(smallvec![self.resize(op, parts[0], from)]),
            _ => {
                let opcode = conversion(op, from.bits(), to.bits())?;
                let sources: Parts = parts.into_iter().map(|part| self.in_class(part, Type::F32)).collect();
                let converted = if from.bits() == to.bits() {
                    smallvec![self.vector_op(opcode, &sources)]
                } else {
                    self.convert_each(opcode, &sources, to)
                };
                Some(converted.into_iter().map(|part| self.in_class(part, to)).collect())
            }
        }
    }

    /// A narrow load or gather clears the bits above the value.
    fn is_clean(&self, value: Value) -> bool {
        self.func.producer(value).is_some_and(|data| matches!(data.op, Op::Load(_) | Op::LoadLanes | Op::Gather(_)))
    }

    /// Moves 32 bits to the kind of register that holds a `ty`, if they are in the other.
    pub(super) fn in_class(&mut self, register: VReg, ty: Type) -> VReg {
        match class_of(ty) {
            class if class == register.class() => register,
            VECTOR => self.op(VECTOR, VDUP_32, &[read(register)]),
            _ => self.op(GENERAL, GET_LANE, &[read(register)]),
        }
    }

    /// To or from doubles.
    fn convert_each(&mut self, opcode: Opcode, sources: &[VReg], to: Type) -> Parts {
        let per_source = usize::from(to.lanes) / sources.len();
        let per_result = usize::from(to.lanes) / part_count(to);
        let one = |part: usize| {
            self.define(VECTOR, |result| {
                let step = |inst: Inst, piece: usize| {
                    let lane = part * per_result + piece;
                    inst.then(
                        opcode,
                        &[write(result).piece(piece), read(sources[lane / per_source]).piece(lane % per_source)],
                    )
                };
                (0..per_result).fold(Inst::default(), step).writing_early()
            })
        };
        (0..part_count(to)).map(one).collect()
    }

    fn resize(&mut self, op: Op, x: VReg, from: Type) -> VReg {
        let opcode = match op {
            Op::Trunc => AND.byte(1),
            Op::Zext if from.is_bool() => return x,
            Op::Zext => UBFX.bit_field(0, from.bits()),
            _ => SBFX.bit_field(0, from.bits()),
        };
        self.op(GENERAL, opcode, &[read(x)])
    }

    fn resize_lanes(&mut self, op: Op, x: VReg, from: Type) -> VReg {
        let unused = match op {
            Op::Sext if from.is_bool() => return x,
            Op::Zext if from.is_bool() => {
                return self.vector_op(VSHR.signed(Sign::Unsigned).shifting_right(Size::S, 31), &[x]);
            }
            Op::Zext => {
                let kept = self.repeated(Size::S, from.mask());
                return self.vector_op(VAND, &[x, kept]);
            }
            Op::Trunc => 31,
            _ => 32 - from.bits(),
        };
        let raised = self.vector_op(VSHL.shifting_left(Size::S, unused), &[x]);
        self.vector_op(VSHR.shifting_right(Size::S, unused), &[raised])
    }

    /// `index` is 0 for the low word.
    pub(super) fn word_of(&mut self, value: Value, index: usize) -> VReg {
        let ty = self.func.ty(value);
        if class_of(ty) == GENERAL {
            return self.part(value, index);
        }
        let parts = self.registers(value);
        if !ty.is_wide() {
            return self.op(GENERAL, GET_LANE, &[read(parts[0]).piece(index)]);
        }
        let opcode = if index == 0 { VMOVN.sized(Size::S) } else { VSHRN.shifting_right(Size::S, 32) };
        self.by_halves([(opcode, &[read(parts[0])]), (opcode, &[read(parts[1])])])
    }

    pub(super) fn join_words(&mut self, data: &InstData, ty: Type) -> Parts {
        let words = [0, 1].map(|index| self.register(data.args[index]));
        match class_of(ty) {
            GENERAL => Parts::from_buf(words),
            _ if ty.is_wide() => Parts::from_buf(self.rearrange(VZIP.sized(Size::S), words)),
            _ => smallvec![self.op(VECTOR, JOIN_WORDS, &words.map(read))],
        }
    }
}
