//! Integers in general registers. A single `i1` is 0 or 1; other narrow values have any upper bits.

use lanewise_kir::{InstData, Op, Type, Value};
use lanewise_machine::Select;
use regalloc2::{Operand, VReg};

use super::Selector;
use crate::Isa;
use crate::inst::{Address, Base, GPR, Inst, RAX, RCX, RDX};
use crate::opcodes::*;

impl Selector<'_> {
    pub(super) fn integer(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let long = ty.bits() == 64;
        let [a, b] = match data.args[..] {
            [x] => return self.on_bits(data.op, x, ty),
            [_, _] => self.ordered(data),
            _ => return None,
        };
        let number = self.immediate(b).map(|number| if ty.is_bool() { number & 1 } else { number });
        Some(match data.op {
            Op::PtrAdd | Op::Add if number.is_some() || !self.is_in_memory(b) => self.sum(a, b, long),
            Op::PtrAdd | Op::Add => self.alu(alu::ADD, a, b, number, long),
            Op::Sub if self.func.as_const(a) == Some(0) => {
                let x = self.register(b);
                self.updating_rm(NEG.w(long), x)
            }
            Op::Sub => self.alu(alu::SUB, a, b, number, long),
            Op::And => self.special_and(data, ty).unwrap_or_else(|| self.alu(alu::AND, a, b, number, long)),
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
            Op::Rotl => self.rotate(a, b, ty),
            Op::SMin => self.pick(cc::GREATER, a, b, long),
            Op::SMax => self.pick(cc::LESS, a, b, long),
            Op::UMin => self.pick(cc::ABOVE, a, b, long),
            Op::UMax => self.pick(cc::BELOW, a, b, long),
            Op::SMulHi | Op::UMulHi | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.double_width(data.op, a, b, ty),
            _ => return None,
        })
    }

    fn on_bits(&mut self, op: Op, x: Value, ty: Type) -> Option<VReg> {
        let long = ty.bits() == 64;
        let opcode = match op {
            Op::ByteSwap => {
                let x = self.register(x);
                return Some(self.updating_rm(BSWAP.w(long), x));
            }
            Op::Clz | Op::Ctz if self.isa == Isa::Sse42 => return Some(self.count_by_scan(op, x, ty)),
            Op::Clz => LZCNT,
            Op::Ctz => TZCNT,
            Op::Popcount => POPCNT,
            _ => return None,
        };
        let source = self.source(x, 0);
        Some(self.unary(opcode.w(long), GPR, source))
    }

    /// A scan gives the place of a bit, and sets the zero flag if there is none.
    fn count_by_scan(&mut self, op: Op, x: Value, ty: Type) -> VReg {
        let width = u64::from(ty.bits());
        let (scan, if_zero) = if op == Op::Ctz { (BSF, width) } else { (BSR, 2 * width - 1) };
        let if_zero = self.constant_integer(if_zero);
        let source = self.source(x, 0);
        let place = self.unary(scan.w(width == 64), GPR, source);
        let place = self.updating(CMOV.plus(cc::EQUAL), place, None, if_zero);
        if op == Op::Ctz { place } else { self.updating_rm(alu_immediate(alu::XOR, width as i64 - 1), place) }
    }

    /// The forms of `and` that leave their operands as they are.
    fn special_and(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let has_bmi = self.isa != Isa::Sse42;
        if let Some((inverted, other)) = self.and_not(data).filter(|_| has_bmi && !ty.is_bool()) {
            let first = self.register(inverted);
            let second = self.source(other, 0);
            return Some(self.binary(ANDN.w(ty.bits() == 64), first, second));
        }
        let (opcode, bits) = match self.func.as_const(data.args[1])? {
            0xff => (MOVZX_BYTE, 8),
            0xffff => (MOVZX_WORD, 16),
            0xffff_ffff => (MOV, 32),
            _ => return None,
        };
        let shifted = self.func.made_with_const(data.args[0], Op::LShr).filter(|_| self.dies_here(data.args[0]));
        let field = match shifted.filter(|&(_, count)| has_bmi && count.saturating_add(bits) <= ty.bits().into()) {
            // It takes Zen one cycle and Intel's cores two. Only those have the free move that follows otherwise.
            Some((whole, count)) if self.for_zen => {
                let start_and_length = self.constant_integer(count | bits << 8);
                let whole = self.register(whole);
                return Some(self.binary(BEXTR.w(ty.bits() == 64), start_and_length, whole));
            }
            Some((whole, count)) => {
                let whole = self.register(whole);
                self.unary(RORX.w(ty.bits() == 64).imm8(count as u8), GPR, whole)
            }
            None => self.register(data.args[0]),
        };
        // A move takes no time if it goes to another register.
        Some(self.define(GPR, |result| Inst::new(opcode).reg(Operand::reg_def_at_start(result)).rm(field)))
    }

    fn rotate(&mut self, a: Value, b: Value, ty: Type) -> VReg {
        let long = ty.bits() == 64;
        let x = self.register(a);
        match self.func.as_const(b).map(|count| (count % u64::from(ty.bits())) as u8) {
            Some(count) if self.isa == Isa::Sse42 => self.updating_rm(ROL.w(long).imm8(count), x),
            Some(count) => self.unary(RORX.w(long).imm8(ty.bits() as u8 - count), GPR, x),
            None => self.shift_by_cl(ROL.w(long), x, b),
        }
    }

    fn shift_by_cl(&mut self, by_number: Opcode, x: VReg, count: Value) -> VReg {
        let count = self.register(count);
        self.define(GPR, |result| {
            let mut inst = Inst::new(by_number.plus(BY_CL));
            let result = inst.tie(result, x);
            inst.rm_register(result).implicit(Operand::reg_fixed_use(count, RCX))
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
        if self.isa == Isa::Sse42 {
            return self.shift_by_cl(by_number.w(long), x, b);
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
}
