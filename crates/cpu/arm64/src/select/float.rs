//! Floats, on one lane or on all.

use lanewise_kir::{Flags, Function, InstData, Op, Type, Value, float_value};
use regalloc2::VReg;

use super::{Selector, size_of};
use crate::isa::Opcode;
use crate::isa::opcodes::*;

/// Whether a value is known not to be a signalling NaN, as no result of arithmetic is.
fn is_quiet(func: &Function, value: Value) -> bool {
    let Some(data) = func.producer(value) else {
        return func.as_const(value).is_some_and(|bits| !float_value(func.ty(value), bits).is_nan());
    };
    match data.op {
        Op::Splat | Op::FAbs | Op::FNeg => is_quiet(func, data.args[0]),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMulAdd | Op::FMin | Op::FMax | Op::Sqrt => true,
        op => matches!(op, Op::Floor | Op::Ceil | Op::FTrunc | Op::Rint | Op::FConvert | Op::SToF | Op::UToF),
    }
}

impl Selector<'_> {
    pub(super) fn float(&mut self, data: &InstData, ty: Type, part: usize) -> Option<VReg> {
        let size = size_of(ty);
        let either = |scalar: Opcode, vector: Opcode| if ty.is_wide() { vector } else { scalar }.sized(size);
        let opcode = match data.op {
            Op::Fma | Op::FMulAdd => return Some(self.multiply_add(data, ty, part)),
            Op::FMin => return Some(self.float_extreme(either(FMINNM, VFMINNM), data, part)),
            Op::FMax => return Some(self.float_extreme(either(FMAXNM, VFMAXNM), data, part)),
            Op::FMul => match self.with_float_factor([data.args[0], data.args[1]], part) {
                Some(operands) => return Some(self.by_factor(FMUL_FACTOR, size, None, operands)),
                None => either(FMUL, VFMUL),
            },
            Op::FAdd => either(FADD, VFADD),
            Op::FSub => either(FSUB, VFSUB),
            Op::FDiv => either(FDIV, VFDIV),
            Op::FNeg => either(FNEG, VFNEG),
            Op::FAbs => either(FABS, VFABS),
            Op::Sqrt => either(FSQRT, VFSQRT),
            Op::Floor => either(FRINTM, VFRINTM),
            Op::Ceil => either(FRINTP, VFRINTP),
            Op::FTrunc => either(FRINTZ, VFRINTZ),
            Op::Rint => either(FRINTN, VFRINTN),
            _ => return None,
        };
        let sources: Vec<VReg> = data.args.iter().map(|&arg| self.part(arg, part)).collect();
        Some(self.vector_op(opcode, &sources))
    }

    /// The instruction lets a signalling NaN win, so it first meets such an operand alone, which makes it quiet.
    fn float_extreme(&mut self, opcode: Opcode, data: &InstData, part: usize) -> VReg {
        let sources = [data.args[0], data.args[1]].map(|value| {
            let register = self.part(value, part);
            let is_safe = data.flags.has(Flags::NO_NAN) || is_quiet(self.func, value);
            if is_safe { register } else { self.vector_op(opcode, &[register, register]) }
        });
        self.vector_op(opcode, &sources)
    }

    /// The lanes and the factor, if one of two vectors is the same in all lanes.
    fn with_float_factor(&mut self, [a, b]: [Value; 2], part: usize) -> Option<[VReg; 2]> {
        let func = self.func;
        let scalar =
            |value| func.made_by(value, Op::Splat).map(|[scalar]| scalar).or(func.as_const(value).map(|_| value));
        let (lanes, factor) = scalar(b).map(|factor| (a, factor)).or(scalar(a).map(|factor| (b, factor)))?;
        func.ty(a).is_wide().then(|| [self.part(lanes, part), self.register(factor)])
    }

    fn multiply_add(&mut self, data: &InstData, ty: Type, part: usize) -> VReg {
        let size = size_of(ty);
        let unsigned = |value: Value| self.func.made_by(value, Op::FNeg).map_or((value, false), |[x]| (x, true));
        let [(a, is_a_negated), (b, is_b_negated)] = [data.args[0], data.args[1]].map(unsigned);
        let [scalar, vector, by_factor] = match is_a_negated == is_b_negated {
            true => [FMADD, FMLA, FMLA_FACTOR],
            false => [FMSUB, FMLS, FMLS_FACTOR],
        };
        let sum = self.part(data.args[2], part);
        if let Some(operands) = self.with_float_factor([a, b], part) {
            return self.by_factor(by_factor, size, Some(sum), operands);
        }
        let [a, b] = self.parts_of(&[a, b], part);
        match ty.is_wide() {
            true => self.updating(vector.sized(size), sum, &[a, b]),
            false => self.vector_op(scalar.sized(size), &[a, b, sum]),
        }
    }
}
