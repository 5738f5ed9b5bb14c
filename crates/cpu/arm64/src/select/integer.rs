//! Integers and pointers in general registers.

use lanewise_kir::{InstData, IntCond, Op, Type, Value};
use lanewise_machine::Select;
use regalloc2::VReg;

use super::{Selector, size_of};
use crate::inst::{GENERAL, Index, Inst};
use crate::isa::opcodes::*;
use crate::isa::{At, Condition, Extend, Opcode, Shift, Size, add_immediate, logical_immediate};
use crate::registers::ZERO;

/// The most that an addition shifts an extended register.
const MAX_EXTENDED_SHIFT: u64 = 4;

fn shift_kind(op: Op) -> Option<Shift> {
    match op {
        Op::Shl => Some(Shift::Left),
        Op::LShr => Some(Shift::Right),
        Op::AShr => Some(Shift::RightSigned),
        _ => None,
    }
}

/// The first of two opposite instructions with `number`, or the second with its negation.
pub(super) fn with_signed_immediate([plain, opposite]: [Opcode; 2], number: i64) -> Option<Opcode> {
    Some(if number < 0 { opposite } else { plain }.with(add_immediate(number.unsigned_abs())?))
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let size = size_of(ty);
        let a = *data.args.first()?;
        let b = *data.args.last()?;
        let plain = |this: &mut Self, opcode: Opcode| {
            let sources: Vec<VReg> = data.args.iter().map(|&arg| this.register(arg)).collect();
            this.general_op(opcode.sized(size), &sources)
        };
        Some(match data.op {
            Op::Add | Op::PtrAdd => self.add(a, b, size),
            Op::Sub => self.subtract(a, b, size),
            Op::And => self.logical([AND, AND_IMMEDIATE], a, b, size),
            Op::Or => self.logical([ORR, ORR_IMMEDIATE], a, b, size),
            Op::Xor if ty.bits() >= 32 && self.func.as_signed(b) == Some(-1) => self.of_shifted(MVN, a, size),
            Op::Xor => self.logical([EOR, EOR_IMMEDIATE], a, b, size),
            Op::Shl | Op::LShr | Op::AShr => match self.func.as_const(b) {
                Some(count) => self.shift_by_constant(data.op, a, count as u32 % size.bits(), size),
                None => plain(self, [LSL, LSR, ASR][shift_kind(data.op)? as usize]),
            },
            Op::Rotl => {
                let sources = [self.register(a), self.of_shifted(NEG, b, size)];
                self.general_op(ROR.sized(size), &sources)
            }
            Op::Mul => plain(self, MUL),
            Op::SMulHi | Op::UMulHi if size == Size::D => {
                plain(self, if data.op == Op::SMulHi { SMULH } else { UMULH })
            }
            Op::SMulHi | Op::UMulHi => {
                let product = plain(self, if data.op == Op::SMulHi { SMULL } else { UMULL });
                self.general_op(UBFM.bit_field(Size::D, 32, 0, 32), &[product])
            }
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => {
                let operands = self.parts_of(&data.args, 0);
                self.divide(data.op, operands, size)
            }
            Op::SMin => self.extreme(IntCond::Slt, a, b),
            Op::SMax => self.extreme(IntCond::Sgt, a, b),
            Op::UMin => self.extreme(IntCond::Ult, a, b),
            Op::UMax => self.extreme(IntCond::Ugt, a, b),
            Op::Abs => {
                let x = self.register(a);
                let test = Inst::new(CMP_IMMEDIATE.sized(size)).sources(&[x]);
                let negate = CSNEG.sized(size).condition(Condition::GE);
                self.define(GENERAL, |result| test.then(negate).giving(result).sources(&[x, x]))
            }
            Op::Clz => plain(self, CLZ),
            Op::Ctz => {
                let reversed = plain(self, RBIT);
                self.general_op(CLZ.sized(size), &[reversed])
            }
            Op::BitReverse => plain(self, RBIT),
            Op::ByteSwap => plain(self, if size == Size::D { REV_LONG } else { REV_WORD }),
            _ => return None,
        })
    }

    pub(super) fn divide(&mut self, op: Op, [a, b]: [VReg; 2], size: Size) -> VReg {
        let quotient =
            self.general_op(if matches!(op, Op::SDiv | Op::SRem) { SDIV } else { UDIV }.sized(size), &[a, b]);
        if matches!(op, Op::SDiv | Op::UDiv) { quotient } else { self.general_op(MSUB.sized(size), &[quotient, b, a]) }
    }

    fn extreme(&mut self, wins: IntCond, a: Value, b: Value) -> VReg {
        let (test, condition) = self.compare_integers(wins, a, b);
        self.choose_integer(test, condition, [a, b])
    }

    /// Adds a step that gives the first value if the condition holds.
    pub(super) fn choose_integer(&mut self, test: Inst, condition: Condition, values: [Value; 2]) -> VReg {
        let size = size_of(self.func.ty(values[0]));
        let mut opcode = CSEL.sized(size).condition(condition);
        let mut sources = Vec::new();
        for (at, value) in [At::N, At::M].into_iter().zip(values) {
            match self.func.as_const(value) {
                Some(0) => opcode = opcode.register(at, ZERO),
                _ => sources.push((at, self.register(value))),
            }
        }
        let inst = sources.into_iter().fold(test.then(opcode), |inst, (at, register)| inst.reading(at, register));
        self.define(GENERAL, |result| inst.giving(result))
    }

    fn shift_by_constant(&mut self, op: Op, value: Value, count: u32, size: Size) -> VReg {
        let rest = size.bits() - count;
        let (opcode, value) = match (op, self.extension(value)) {
            (Op::Shl, (word, Extend::SignedWord)) => (SBFM.bit_field(size, 0, count, rest.min(32)), word),
            (Op::Shl, (word, Extend::UnsignedWord)) => (UBFM.bit_field(size, 0, count, rest.min(32)), word),
            (Op::Shl, _) => (UBFM.bit_field(size, 0, count, rest), value),
            (Op::LShr, _) => (UBFM.bit_field(size, count, 0, rest), value),
            _ => (SBFM.bit_field(size, count, 0, rest), value),
        };
        let source = self.register(value);
        self.general_op(opcode, &[source])
    }

    /// The 32 bits that this block extends to give `value`, or else the value itself.
    fn extension(&self, value: Value) -> (Value, Extend) {
        let data = self.func.producer(value).filter(|_| self.is_from_this_block(value));
        match data.map(|data| (data.op, &data.args[..])) {
            Some((Op::Sext, &[word])) if self.func.ty(word) == Type::I32 => (word, Extend::SignedWord),
            Some((Op::Zext, &[word])) if self.func.ty(word) == Type::I32 => (word, Extend::UnsignedWord),
            _ => (value, Extend::None),
        }
    }

    /// A number of 64 bits as a register that is extended, and shifted if `allows` that count.
    pub(super) fn index(&self, value: Value, allows: impl Fn(u64) -> bool) -> Index<Value> {
        let shifted =
            self.func.made_with_const(value, Op::Shl).filter(|pair| allows(pair.1) && self.is_from_this_block(value));
        let (unshifted, shift) = shifted.unwrap_or((value, 0));
        let (register, extend) = self.extension(unshifted);
        Index { register, extend, shift: shift as u32 }
    }

    /// The shift by a constant that this block makes to give `value`.
    fn shifted(&self, value: Value) -> Option<(Value, Shift, u32)> {
        let data = self.func.producer(value).filter(|_| self.is_from_this_block(value))?;
        let kind = shift_kind(data.op)?;
        let count = self.func.as_const(data.args[1]).filter(|&count| count < self.func.ty(value).bits().into())?;
        Some((data.args[0], kind, count as u32))
    }

    /// The instruction with `value` as its last source, which it may shift.
    pub(super) fn taking_shifted(&mut self, opcode: Opcode, value: Value) -> Inst {
        let (value, kind, count) = self.shifted(value).unwrap_or((value, Shift::Left, 0));
        Inst::new(opcode.shifted(kind, count)).reading(At::M, self.register(value))
    }

    fn of_shifted(&mut self, opcode: Opcode, value: Value, size: Size) -> VReg {
        let inst = self.taking_shifted(opcode.sized(size), value);
        self.define(GENERAL, |result| inst.giving(result))
    }

    fn with_shifted(&mut self, opcode: Opcode, a: Value, b: Value, size: Size) -> VReg {
        let inst = self.taking_shifted(opcode.sized(size), b).reading(At::N, self.register(a));
        self.define(GENERAL, |result| inst.giving(result))
    }

    fn with_immediate(&mut self, opcode: Opcode, a: Value, size: Size) -> VReg {
        let source = self.register(a);
        self.general_op(opcode.sized(size), &[source])
    }

    fn with_product(&mut self, opcode: Opcode, sum: Value, term: Value, size: Size) -> Option<VReg> {
        let [a, b] = self.absorbed(term, Op::Mul)?;
        let sources: [VReg; 3] = self.parts_of(&[a, b, sum], 0);
        Some(self.general_op(opcode.sized(size), &sources))
    }

    fn add(&mut self, a: Value, b: Value, size: Size) -> VReg {
        let number = self.func.as_signed(b);
        if let Some(opcode) = number.and_then(|number| with_signed_immediate([ADD_IMMEDIATE, SUB_IMMEDIATE], number)) {
            return self.with_immediate(opcode, a, size);
        }
        if let Some(sum) = self.with_product(MADD, a, b, size).or_else(|| self.with_product(MADD, b, a, size)) {
            return sum;
        }
        for [base, offset] in [[a, b], [b, a]] {
            let Index { register, extend, shift } = self.index(offset, |count| count <= MAX_EXTENDED_SHIFT);
            if extend != Extend::None {
                let sources: [VReg; 2] = self.parts_of(&[base, register], 0);
                return self.general_op(ADD_EXTENDED.sized(size).extended(extend, shift), &sources);
            }
        }
        let [a, b] = if self.shifted(a).is_some() { [b, a] } else { [a, b] };
        self.with_shifted(ADD, a, b, size)
    }

    fn subtract(&mut self, a: Value, b: Value, size: Size) -> VReg {
        if self.func.as_const(a) == Some(0) {
            return self.of_shifted(NEG, b, size);
        }
        match self.func.as_signed(b).and_then(|number| with_signed_immediate([SUB_IMMEDIATE, ADD_IMMEDIATE], number)) {
            Some(opcode) => self.with_immediate(opcode, a, size),
            None => self.with_product(MSUB, a, b, size).unwrap_or_else(|| self.with_shifted(SUB, a, b, size)),
        }
    }

    fn logical(&mut self, [plain, immediate]: [Opcode; 2], a: Value, b: Value, size: Size) -> VReg {
        if let Some(field) = self.func.as_const(b).and_then(|bits| logical_immediate(bits, size)) {
            return self.with_immediate(immediate.with(field), a, size);
        }
        let [a, b] = if self.shifted(a).is_some() { [b, a] } else { [a, b] };
        self.with_shifted(plain, a, b, size)
    }
}
