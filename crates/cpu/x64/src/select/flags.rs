//! Conditions on single values, which the flags hold.

use lanewise_kir::{FloatCond, InstData, IntCond, Op, Value};
use lanewise_machine::Select;
use regalloc2::{Operand, VReg};

use super::Selector;
use crate::Isa;
use crate::inst::{GPR, Inst};
use crate::opcodes::*;

fn condition_code(condition: IntCond) -> u8 {
    use cc::*;
    [EQUAL, NOT_EQUAL, LESS, LESS_OR_EQUAL, GREATER, GREATER_OR_EQUAL, BELOW, BELOW_OR_EQUAL, ABOVE, ABOVE_OR_EQUAL]
        [condition as usize]
}

impl Selector<'_> {
    /// Sets the flags from an `i1`, and gives the condition code that means true.
    pub(super) fn set_flags(&mut self, condition: Value) -> u8 {
        // Comparing again would keep two values alive in place of one, but a mask's test is always worth repeating.
        let is_near = |data: &&InstData| {
            self.made_in[condition] >= self.block_epoch || data.args.iter().any(|&arg| self.is_constant(arg))
        };
        self.func.producer(condition).filter(is_near).and_then(|data| self.compare(data)).unwrap_or_else(|| {
            let value = self.register(condition);
            self.push(Inst::new(TEST).reg(Operand::reg_use(value)).rm(value));
            cc::NOT_EQUAL
        })
    }

    /// `None`, with nothing done, if no single condition code says the instruction's result.
    fn compare(&mut self, data: &InstData) -> Option<u8> {
        match (data.op, &data.args[..]) {
            (Op::Icmp(condition), &[a, b]) => {
                let long = self.func.ty(a).bits() == 64;
                let inst = match self.immediate(b) {
                    Some(number) => Inst::new(alu_immediate(alu::CMP, number).w(long)).rm(self.source(a, 0)),
                    None => Inst::new(ALU.plus(8 * alu::CMP).w(long))
                        .reg(Operand::reg_use(self.register(a)))
                        .rm(self.source(b, 0)),
                };
                self.push(inst);
                Some(condition_code(condition))
            }
            (Op::Fcmp(condition), &[a, b]) => {
                // Unordered sets the zero, parity and carry flags, and so looks like both less and equal.
                let code = |condition| match condition {
                    FloatCond::Ogt => Some(cc::ABOVE),
                    FloatCond::Oge => Some(cc::ABOVE_OR_EQUAL),
                    FloatCond::One => Some(cc::NOT_EQUAL),
                    FloatCond::Ord => Some(cc::NO_PARITY),
                    _ => None,
                };
                let either = |condition: FloatCond| code(condition).or(code(condition.negated()).map(|code| code ^ 1));
                let (code, a, b) = either(condition)
                    .map(|code| (code, a, b))
                    .or(either(condition.swapped()).map(|code| (code, b, a)))?;
                self.compare_floats(a, b);
                Some(code)
            }
            (Op::AnyLane, &[mask]) => {
                let either =
                    self.func.made_by(mask, Op::Or).filter(|_| self.isa == Isa::Avx512 && self.dies_here(mask));
                let [a, b] = either.unwrap_or([mask; 2]).map(|mask| self.register(mask));
                let opcode = match self.isa {
                    Isa::Sse42 => PTEST,
                    Isa::Avx2 => VTESTPS,
                    Isa::Avx512 => KORTEST,
                };
                self.push(Inst::new(opcode).reg(Operand::reg_use(a)).rm(b));
                Some(cc::NOT_EQUAL)
            }
            _ => None,
        }
    }

    fn compare_floats(&mut self, a: Value, b: Value) {
        let size = self.func.ty(a).bytes();
        let first = self.register(a);
        let second = self.source(b, 0);
        self.push(
            Inst::new(VUCOMIS.floats(size, true).one_lane_unless(size, false)).reg(Operand::reg_use(first)).rm(second),
        );
    }

    fn flag_value(&mut self, code: u8) -> VReg {
        let byte = self.define(GPR, |result| Inst::new(SET.plus(code)).rm_register(Operand::reg_def(result)));
        self.unary(MOVZX_BYTE, GPR, byte)
    }

    pub(super) fn condition_value(&mut self, data: &InstData) -> VReg {
        if let Some(code) = self.compare(data) {
            return self.flag_value(code);
        }
        self.compare_floats(data.args[0], data.args[1]);
        let negated = u8::from(data.op == Op::Fcmp(FloatCond::Une));
        let equal = self.flag_value(cc::EQUAL ^ negated);
        let ordered = self.flag_value(cc::PARITY ^ 1 ^ negated);
        self.updating(ALU.plus(8 * if negated == 1 { alu::OR } else { alu::AND }), equal, None, ordered)
    }

    pub(super) fn choose_integer(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let if_true = self.register(if_true);
        let if_false = self.register(if_false);
        let code = self.set_flags(condition);
        self.updating(CMOV.plus(code).w(true), if_false, None, if_true)
    }
}
