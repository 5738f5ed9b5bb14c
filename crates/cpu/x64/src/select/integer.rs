//! Integers in general registers, and the flags. A single `i1` is 0 or 1; other narrow values have any upper bits.

use lanewise_kir::{FloatCond, InstData, IntCond, Op, Type, Value};
use regalloc2::{Operand, VReg};

use super::Selector;
use crate::Isa;
use crate::machine::{Address, Base, GPR, Inst, RAX, RDX};
use crate::opcodes::*;

fn condition_code(condition: IntCond) -> u8 {
    use cc::*;
    [EQUAL, NOT_EQUAL, LESS, LESS_OR_EQUAL, GREATER, GREATER_OR_EQUAL, BELOW, BELOW_OR_EQUAL, ABOVE, ABOVE_OR_EQUAL]
        [condition as usize]
}

pub(super) fn alu_immediate(row: u8, number: i64) -> Opcode {
    let opcode = ALU_IMMEDIATE.ext(row);
    if i8::try_from(number).is_ok() { opcode.plus(2).imm(number, 1) } else { opcode.imm(number, 4) }
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let long = ty.bits() == 64;
        if let (Op::Clz | Op::Ctz | Op::Popcount, &[x]) = (data.op, &data.args[..]) {
            let source = self.source(x, 0);
            let opcode = [(Op::Clz, LZCNT), (Op::Ctz, TZCNT), (Op::Popcount, POPCNT)]
                .into_iter()
                .find(|row| row.0 == data.op)?
                .1;
            return Some(self.unary(opcode.w(long), GPR, source));
        }
        let [a, b] = if data.args.len() == 2 { self.ordered(data) } else { return None };
        let number = self.immediate(b).map(|number| if ty.is_bool() { number & 1 } else { number });
        Some(match data.op {
            Op::PtrAdd | Op::Add if number.is_some() || !self.is_in_memory(b) => self.sum(a, b, long),
            Op::PtrAdd | Op::Add => self.alu(alu::ADD, a, b, number, long),
            Op::Sub if self.func.as_const(a) == Some(0) => {
                let x = self.register(b);
                self.updating_rm(NEG.w(long), x)
            }
            Op::Sub => self.alu(alu::SUB, a, b, number, long),
            Op::And => self.alu(alu::AND, a, b, number, long),
            Op::Or => self.alu(alu::OR, a, b, number, long),
            Op::Xor => self.alu(alu::XOR, a, b, number, long),
            Op::Mul => match number {
                Some(number) => {
                    let source = self.source(a, 0);
                    self.unary(IMUL_IMMEDIATE.w(long).imm(number, 4), GPR, source)
                }
                None => {
                    let first = self.register(a);
                    let second = self.source(b, 0);
                    self.updating(IMUL.w(long), first, None, second)
                }
            },
            Op::Shl => self.shift([SHL, SHLX], a, b, long),
            Op::LShr => self.shift([SHR, SHRX], a, b, long),
            Op::AShr => self.shift([SAR, SARX], a, b, long),
            Op::SMin => self.pick(cc::GREATER, a, b, long),
            Op::SMax => self.pick(cc::LESS, a, b, long),
            Op::UMin => self.pick(cc::ABOVE, a, b, long),
            Op::UMax => self.pick(cc::BELOW, a, b, long),
            Op::SMulHi | Op::UMulHi | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.double_width(data.op, a, b, ty),
            _ => return None,
        })
    }

    /// `lea` leaves both arguments as they are, and can scale one.
    fn sum(&mut self, a: Value, b: Value, long: bool) -> VReg {
        let scaled = |x| self.func.made_with_const(x, Op::Shl).filter(|&(_, shift)| shift <= 3 && self.dies_here(x));
        let (base, (index, shift)) = match (scaled(a), scaled(b)) {
            (Some(index), None) if !self.is_constant(b) => (b, index),
            (_, index) => (a, index.unwrap_or((b, 0))),
        };
        let mut address = Address::of(Base::Register(self.register(base)), 0);
        match self.immediate(b) {
            Some(number) => address.offset = number as i32,
            None => address.index = Some((self.register(index), 1 << shift)),
        }
        self.unary(LEA.w(long), GPR, address)
    }

    fn alu(&mut self, row: u8, a: Value, b: Value, number: Option<i64>, long: bool) -> VReg {
        let first = self.register(a);
        if let Some(number) = number {
            return self.updating_rm(alu_immediate(row, number).w(long), first);
        }
        let second = self.source(b, 0);
        self.updating(ALU.plus(8 * row).w(long), first, None, second)
    }

    fn shift(&mut self, [by_number, by_register]: [Opcode; 2], a: Value, b: Value, long: bool) -> VReg {
        let x = self.register(a);
        if let Some(count) = self.func.as_const(b) {
            return self.updating_rm(by_number.w(long).imm8(count as u8), x);
        }
        let count = self.register(b);
        self.binary(by_register.w(long), count, x)
    }

    /// `b` if `a` compares to it so, else `a`.
    fn pick(&mut self, code: u8, a: Value, b: Value, long: bool) -> VReg {
        let first = self.register(a);
        let second = self.register(b);
        self.push(Inst::new(ALU.plus(8 * alu::CMP).w(long)).reg(Operand::reg_use(first)).rm(second));
        self.updating(CMOV.plus(code).w(long), first, None, second)
    }

    fn double_width(&mut self, op: Op, a: Value, b: Value, ty: Type) -> VReg {
        let signed = matches!(op, Op::SMulHi | Op::SDiv | Op::SRem);
        let long = ty.bits() == 64;
        let first = self.register(a);
        let second = self.register(b);
        let [low, high] = [(); 2].map(|()| self.fresh(GPR));
        let opcode = if matches!(op, Op::SMulHi | Op::UMulHi) { MUL } else { DIV };
        let mut inst = Inst::new(opcode.ext(opcode.extension + u8::from(signed)).w(long)).rm(second);
        if !matches!(op, Op::SMulHi | Op::UMulHi) {
            let upper = if signed {
                self.updating_rm(SAR.w(long).imm8(ty.bits() as u8 - 1), first)
            } else {
                self.constant_integer(0)
            };
            inst.add(Operand::reg_fixed_use(upper, RDX));
        }
        let fixed =
            [Operand::reg_fixed_use(first, RAX), Operand::reg_fixed_def(low, RAX), Operand::reg_fixed_def(high, RDX)];
        self.push(fixed.into_iter().fold(inst, Inst::implicit));
        if matches!(op, Op::SDiv | Op::UDiv) { low } else { high }
    }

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
                self.push(
                    Inst::new(if self.isa == Isa::Avx512 { KORTEST } else { VTESTPS }).reg(Operand::reg_use(a)).rm(b),
                );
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
