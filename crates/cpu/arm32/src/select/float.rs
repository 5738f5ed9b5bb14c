//! Arithmetic on floats, and comparisons of vectors of them.

use lanewise_kir::{Flags, FloatCond, InstData, Op, Type, Value, float_value};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;
use smallvec::smallvec;

use super::conditions::float_code;
use super::{Selector, part_count, size_of};
use crate::inst::{Arg, Inst, SCRATCH, VECTOR, physical, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

impl Selector<'_> {
    pub(super) fn float(&mut self, data: &InstData, ty: Type) -> Option<Parts> {
        let is_relaxed = ty.is_wide() && data.flags.has(Flags::RELAXED);
        let (exact, on_all_lanes) = match data.op {
            Op::FAdd => (FADD, is_relaxed.then_some(VFADD)),
            Op::FSub => (FSUB, is_relaxed.then_some(VFSUB)),
            Op::FMul => (FMUL, is_relaxed.then_some(VFMUL)),
            Op::FDiv => (FDIV, None),
            Op::Sqrt => (FSQRT, None),
            // These two touch only the sign.
            Op::FAbs => (FABS, Some(VFABS)),
            Op::FNeg => (FNEG, Some(VFNEG)),
            Op::FMulAdd => return Some(smallvec![self.multiply_add(data)]),
            _ => return None,
        };
        let one = |part| {
            let sources: Vec<VReg> = data.args.iter().map(|&arg| self.part(arg, part)).collect();
            match on_all_lanes.filter(|_| ty.bits() == 32) {
                Some(opcode) => self.vector_op(opcode, &sources),
                None => self.lane_by_lane(exact.sized(size_of(ty)), &sources, usize::from(ty.lanes) / part_count(ty)),
            }
        };
        Some((0..part_count(ty)).map(one).collect())
    }

    fn lane_by_lane(&mut self, opcode: Opcode, sources: &[VReg], lanes: usize) -> VReg {
        self.define(VECTOR, |result| {
            let args = |lane| -> Vec<Arg> {
                [write(result)]
                    .into_iter()
                    .chain(sources.iter().copied().map(read))
                    .map(|arg| arg.piece(lane))
                    .collect()
            };
            (0..lanes).fold(Inst::default(), |inst, lane| inst.then(opcode, &args(lane)))
        })
    }

    /// Legalisation leaves only those that NEON may do.
    fn multiply_add(&mut self, data: &InstData) -> VReg {
        let [a, b, sum] = [0, 1, 2].map(|index| self.register(data.args[index]));
        self.updating(VFMLA, sum, &[read(a), read(b)])
    }

    /// Legalisation leaves only those of floats that NEON gets right.
    pub(super) fn compare_float_lanes(&mut self, condition: FloatCond, data: &InstData) -> Option<VReg> {
        let [a, b] = [data.args[0], data.args[1]];
        if self.func.ty(a).bits() == 64 {
            return self.compare_doubles(condition, a, b);
        }
        let (opcode, operands) = match condition {
            FloatCond::Oeq => (VFCEQ, [a, b]),
            FloatCond::Ogt => (VFCGT, [a, b]),
            FloatCond::Oge => (VFCGE, [a, b]),
            FloatCond::Olt => (VFCGT, [b, a]),
            FloatCond::Ole => (VFCGE, [b, a]),
            FloatCond::Ord => return Some(self.are_numbers(a, b)),
            FloatCond::One => return None,
            _ => {
                let opposite = self.compare_float_lanes(condition.negated(), data)?;
                return Some(self.vector_op(VMVN, &[opposite]));
            }
        };
        let sources = operands.map(|operand| self.register(operand));
        Some(self.vector_op(opcode, &sources))
    }

    fn are_numbers(&mut self, a: Value, b: Value) -> VReg {
        let is_known = a == b || self.func.as_const(b).is_some_and(|bits| !float_value(self.func.ty(b), bits).is_nan());
        let mut is_number = |value| {
            let x = self.register(value);
            self.vector_op(VFCEQ, &[x, x])
        };
        let first = is_number(a);
        if is_known {
            return first;
        }
        let second = is_number(b);
        self.vector_op(VAND, &[first, second])
    }

    fn compare_doubles(&mut self, condition: FloatCond, a: Value, b: Value) -> Option<VReg> {
        let code = float_code(condition)?;
        let operands = [a, b].map(|value| self.registers(value));
        let scratch = physical(SCRATCH);
        Some(self.define(VECTOR, |mask| {
            let lane = |inst: Inst, lane: usize| {
                let compared = operands.each_ref().map(|parts| read(parts[lane / 2]).piece(lane % 2));
                let flagged = inst.then(FCMP.sized(Size::D), &compared).then(TAKE_FLOAT_FLAGS, &[]);
                let filled = flagged.then(MOV.byte(0), &[scratch]).then(MVN.byte(0).when(code), &[scratch]);
                filled.then(SET_LANE, &[write(mask).piece(lane), scratch])
            };
            (0..4).fold(Inst::default(), lane).writing_early()
        }))
    }
}
