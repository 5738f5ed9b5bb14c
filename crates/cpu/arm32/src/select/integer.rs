//! Integers in general registers. A single `i1` is 0 or 1; other narrow values have any upper bits.

use lanewise_kir::{InstData, IntCond, Op, Type, Value};
use lanewise_machine::Select;
use regalloc2::VReg;

use super::Selector;
use super::operands::shift_of;
use crate::inst::{GENERAL, Inst, SCRATCH, physical, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Shift};
use crate::prepare::Glue;

impl Selector<'_> {
    pub(super) fn integer(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let (a, b) = match data.args[..] {
            [x] => return self.on_bits(data.op, x),
            [a, b]
                if (data.op.commutes() || data.op == Op::PtrAdd)
                    && self.as_shifted(a).is_some()
                    && !self.is_constant(b) =>
            {
                (b, a)
            }
            [a, b] => (a, b),
            _ => return None,
        };
        if let Some(fused) = self.fused(data.op, a, b, ty) {
            return Some(fused);
        }
        let opcode = match data.op {
            Op::Add | Op::PtrAdd => ADD,
            Op::Sub => SUB,
            Op::And => AND,
            Op::Or => ORR,
            Op::Xor => EOR,
            Op::Mul | Op::SMulHi | Op::UMulHi => return Some(self.multiply(data.op, a, b)),
            Op::Shl | Op::LShr | Op::AShr => return Some(self.shift(shift_of(data.op)?, a, b)),
            Op::Rotl => return Some(self.rotate(a, b)),
            Op::SMin => return Some(self.pick(IntCond::Sgt, a, b)),
            Op::SMax => return Some(self.pick(IntCond::Slt, a, b)),
            Op::UMin => return Some(self.pick(IntCond::Ugt, a, b)),
            Op::UMax => return Some(self.pick(IntCond::Ult, a, b)),
            _ => return None,
        };
        Some(self.arithmetic(opcode, a, b))
    }

    fn arithmetic(&mut self, opcode: Opcode, a: Value, b: Value) -> VReg {
        let result = self.fresh(GENERAL);
        let first = [write(result), self.read(a)];
        let inst = self.then_flexible(Inst::default(), opcode, &first, b);
        self.push(inst);
        result
    }

    /// The one instruction that beats the plain one, by its constant or by taking in an earlier one.
    fn fused(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<VReg> {
        let product = |this: &Self, value| this.func.made_by::<2>(value, Op::Mul).filter(|_| this.dies_here(value));
        let number = self.number(b);
        let (opcode, operands) = match op {
            Op::Add | Op::PtrAdd if number.is_some() => (SUB.number(number?.wrapping_neg())?, vec![a]),
            Op::Add | Op::PtrAdd => {
                let ([x, y], sum) =
                    product(self, a).map(|factors| (factors, b)).or(product(self, b).map(|factors| (factors, a)))?;
                (MLA, vec![x, y, sum])
            }
            Op::Sub if self.is_constant(a) => return Some(self.arithmetic(RSB, b, a)),
            Op::Sub => (MLS, [&product(self, b)?[..], &[a]].concat()),
            Op::Xor if number == Some(u32::MAX) => (MVN, vec![a]),
            Op::And if !ty.is_bool() => return self.masked(a, number?),
            _ => return None,
        };
        let args: Vec<_> = operands.into_iter().map(|operand| self.read(operand)).collect();
        Some(self.op(GENERAL, opcode, &args))
    }

    fn masked(&mut self, value: Value, mask: u32) -> Option<VReg> {
        let width = mask.trailing_ones();
        let (opcode, source) = match self.as_shifted(value) {
            _ if mask.count_ones() != width || width == 0 => (BIC.number(!mask)?, value),
            Some((whole, Shift::Right, count)) if count + width <= 32 => (UBFX.bit_field(count, width), whole),
            _ => (UBFX.bit_field(0, width), value),
        };
        let source = self.read(source);
        Some(self.op(GENERAL, opcode, &[source]))
    }

    fn on_bits(&mut self, op: Op, x: Value) -> Option<VReg> {
        let steps: &[Opcode] = match op {
            Op::Clz => &[CLZ],
            Op::Ctz => &[RBIT, CLZ],
            Op::ByteSwap => &[REV],
            Op::BitReverse => &[RBIT],
            _ => return None,
        };
        let source = self.register(x);
        Some(steps.iter().fold(source, |x, &opcode| self.op(GENERAL, opcode, &[read(x)])))
    }

    fn multiply(&mut self, op: Op, a: Value, b: Value) -> VReg {
        let [a, b] = [a, b].map(|factor| self.read(factor));
        match op {
            Op::UMulHi => self.define(GENERAL, |high| Inst::new(UMULL, &[physical(SCRATCH), write(high), a, b])),
            _ => self.op(GENERAL, if op == Op::Mul { MUL } else { SMMUL }, &[a, b]),
        }
    }

    fn shift(&mut self, shift: Shift, a: Value, b: Value) -> VReg {
        let source = self.read(a);
        if let Some(count @ 1..32) = self.func.as_const(b) {
            return self.op(GENERAL, MOV.shifted(shift, count as u32), &[source]);
        }
        let count = self.read(b);
        self.op(GENERAL, MOV.shifted_by_register(shift), &[source, count])
    }

    fn rotate(&mut self, a: Value, b: Value) -> VReg {
        let source = self.read(a);
        if let Some(count @ 1..) = self.func.as_const(b).map(|count| count as u32 % 32) {
            return self.op(GENERAL, MOV.shifted(Shift::RotateRight, 32 - count), &[source]);
        }
        let count = self.read(b);
        let back = self.op(GENERAL, RSB.byte(0), &[count]);
        self.op(GENERAL, MOV.shifted_by_register(Shift::RotateRight), &[source, read(back)])
    }

    /// `b` if `a` compares to it so, else `a`.
    fn pick(&mut self, condition: IntCond, a: Value, b: Value) -> VReg {
        let code = self.compare_integers(condition, a, b);
        self.replace_if(code, a, b)
    }

    pub(super) fn high_word(&mut self, glue: Glue, data: &InstData) -> VReg {
        let [carrying, with_carry] = if glue == Glue::HighOfSum { [CMN, ADC] } else { [CMP, SBC] };
        let result = self.fresh(GENERAL);
        let [low, high] = [0, 1].map(|index| self.read(data.args[index]));
        let inst = self.then_flexible(Inst::default(), carrying, &[low], data.args[2]);
        let inst = self.then_flexible(inst, with_carry, &[write(result), high], data.args[3]);
        self.push(inst);
        result
    }
}
