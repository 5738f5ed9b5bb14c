//! Single conditions: as flags, as values, and in choices and branches.

use lanewise_kir::{Effects, FloatCond, InstData, IntCond, Op, Type, Value};
use lanewise_machine::{Flow, Select};
use regalloc2::VReg;

use super::integer::with_signed_immediate;
use super::{Selector, size_of};
use crate::inst::{GENERAL, Inst, VECTOR};
use crate::isa::opcodes::*;
use crate::isa::{At, Condition, Opcode, Size, logical_immediate};
use crate::registers::ZERO;

fn integer_condition(condition: IntCond) -> Condition {
    match condition {
        IntCond::Eq => Condition::EQ,
        IntCond::Ne => Condition::NE,
        IntCond::Slt => Condition::LT,
        IntCond::Sle => Condition::LE,
        IntCond::Sgt => Condition::GT,
        IntCond::Sge => Condition::GE,
        IntCond::Ult => Condition::LO,
        IntCond::Ule => Condition::LS,
        IntCond::Ugt => Condition::HI,
        IntCond::Uge => Condition::HS,
    }
}

/// None where it takes two tests.
fn float_condition(condition: FloatCond) -> Option<Condition> {
    Some(match condition {
        FloatCond::Oeq => Condition::EQ,
        FloatCond::Ogt => Condition::GT,
        FloatCond::Oge => Condition::GE,
        FloatCond::Olt => Condition::MI,
        FloatCond::Ole => Condition::LS,
        FloatCond::Uno => Condition::VS,
        FloatCond::One | FloatCond::Ueq => return None,
        _ => float_condition(condition.negated())?.negated(),
    })
}

/// Gives 1 if the condition holds, and else 0.
fn set_if(condition: Condition) -> Opcode {
    CSINC.condition(condition.negated()).register(At::N, ZERO).register(At::M, ZERO)
}

impl<'a> Selector<'a> {
    /// An instruction whose last step sets the flags, and what they must then say.
    pub(super) fn compare_integers(&mut self, condition: IntCond, a: Value, b: Value) -> (Inst, Condition) {
        let size = size_of(self.func.ty(a));
        let number = self.func.as_signed(b);
        let masked = self.absorbed(a, Op::And).filter(|_| number == Some(0) && condition.is_equality());
        let bits = masked.and_then(|[x, mask]| Some((x, logical_immediate(self.func.as_const(mask)?, size)?)));
        let immediate = number.and_then(|number| with_signed_immediate([CMP_IMMEDIATE, CMN_IMMEDIATE], number));
        let (inst, first) = match (bits, immediate) {
            (Some((x, field)), _) => (Inst::new(TST_IMMEDIATE.sized(size).with(field)), x),
            (_, Some(opcode)) => (Inst::new(opcode.sized(size)), a),
            _ => (self.taking_shifted(CMP.sized(size), b), a),
        };
        (inst.reading(At::N, self.register(first)), integer_condition(condition))
    }

    fn compare_floats(&mut self, data: &InstData) -> Inst {
        let sources: [VReg; 2] = self.parts_of(&data.args, 0);
        Inst::new(FCMP.sized(size_of(self.func.ty(data.args[0])))).sources(&sources)
    }

    /// A number that is zero if no lane of the mask is on.
    fn any_lane(&mut self, mask: Value) -> VReg {
        let mask = self.register(mask);
        let folded = self.vector_op(UMAXP.sized(Size::S), &[mask, mask]);
        self.general_op(UMOV_LONG.lane(Size::D, 0), &[folded])
    }

    fn test_of(&mut self, data: &InstData) -> Option<(Inst, Condition)> {
        match data.op {
            Op::Icmp(condition) => Some(self.compare_integers(condition, data.args[0], data.args[1])),
            Op::Fcmp(condition) => float_condition(condition).map(|condition| (self.compare_floats(data), condition)),
            Op::AnyLane => {
                let any = self.any_lane(data.args[0]);
                Some((Inst::new(CMP_IMMEDIATE.sized(Size::D)).sources(&[any]), Condition::NE))
            }
            _ => None,
        }
    }

    fn made_in_this_block(&self, value: Value) -> Option<&'a InstData> {
        self.func.producer(value).filter(|_| self.is_from_this_block(value))
    }

    fn test(&mut self, condition: Value) -> (Inst, Condition) {
        let direct = self.made_in_this_block(condition).and_then(|data| self.test_of(data));
        direct.unwrap_or_else(|| (Inst::new(CMP_IMMEDIATE).sources(&[self.register(condition)]), Condition::NE))
    }

    pub(super) fn condition_value(&mut self, data: &InstData) -> VReg {
        if let Some((test, condition)) = self.test_of(data) {
            return self.define(GENERAL, |result| test.then(set_if(condition)).giving(result));
        }
        let [first, second] = match data.op {
            Op::Fcmp(FloatCond::One) => [Condition::MI, Condition::GT],
            _ => [Condition::EQ, Condition::VS],
        };
        let test = self.compare_floats(data).then(set_if(first));
        let or_second = CSINC.condition(second.negated()).register(At::M, ZERO);
        self.define(GENERAL, |result| {
            test.giving(result).then(or_second).giving(result).with(At::N, regalloc2::Operand::reg_def(result))
        })
    }

    pub(super) fn choose(&mut self, data: &InstData, ty: Type) -> VReg {
        let (test, condition) = self.test(data.args[0]);
        if !ty.is_float() {
            return self.choose_integer(test, condition, [data.args[1], data.args[2]]);
        }
        let sources: [VReg; 2] = self.parts_of(&data.args[1..], 0);
        let opcode = FCSEL.sized(size_of(ty).max(Size::S)).condition(condition);
        self.define(VECTOR, |result| test.then(opcode).giving(result).sources(&sources))
    }

    /// A branch that tests a register by itself.
    fn branch_without_flags(&mut self, condition: Value) -> Option<(Opcode, VReg)> {
        let is_test = |data: &&InstData| matches!(data.op, Op::Icmp(_) | Op::Fcmp(_) | Op::AnyLane);
        let Some(data) = self.made_in_this_block(condition).filter(is_test) else {
            return Some((CBNZ, self.register(condition)));
        };
        let value = data.args[0];
        let ty = self.func.ty(value);
        let one_bit = self.absorbed(value, Op::And).and_then(|[x, mask]| {
            self.func.as_const(mask).filter(|mask| mask.is_power_of_two()).map(|mask| (x, mask.ilog2()))
        });
        let (opcode, tested) = match (data.op, self.func.as_signed(*data.args.last()?), one_bit) {
            (Op::AnyLane, ..) => return Some((CBNZ.sized(Size::D), self.any_lane(value))),
            (Op::Icmp(IntCond::Eq), Some(0), Some((x, bit))) => (TBZ.bit(bit), x),
            (Op::Icmp(IntCond::Ne), Some(0), Some((x, bit))) => (TBNZ.bit(bit), x),
            (Op::Icmp(IntCond::Eq), Some(0), _) => (CBZ.sized(size_of(ty)), value),
            (Op::Icmp(IntCond::Ne), Some(0), _) => (CBNZ.sized(size_of(ty)), value),
            (Op::Icmp(IntCond::Slt), Some(0), _) => (TBNZ.bit(ty.bits() - 1), value),
            (Op::Icmp(IntCond::Sge), Some(0), _) | (Op::Icmp(IntCond::Sgt), Some(-1), _) => {
                (TBZ.bit(ty.bits() - 1), value)
            }
            _ => return None,
        };
        Some((opcode, self.register(tested)))
    }

    pub(super) fn branch_on(&mut self, condition: Value) {
        let inst = match self.branch_without_flags(condition) {
            Some((opcode, tested)) => Inst::new(opcode).reading(At::D, tested),
            None => {
                let (test, condition) = self.test(condition);
                test.then(B_IF.condition(condition))
            }
        };
        self.push(Inst { flow: Flow::Branch(0), ..inst.with_effects(Effects::Writes) });
    }
}
