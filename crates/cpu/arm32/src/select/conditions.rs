//! Conditions on single values, which the flags hold. Making a constant leaves the flags alone.

use lanewise_kir::{FloatCond, InstData, IntCond, Op, Type, Value};
use lanewise_machine::Select;
use regalloc2::VReg;

use super::{Selector, class_of, size_of};
use crate::inst::{GENERAL, Inst, SCRATCH, physical, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Size, cc};
use crate::prepare::Glue;

/// The condition code after `vcmp`.
pub(super) fn float_code(condition: FloatCond) -> Option<u8> {
    Some(match condition {
        FloatCond::Oeq => cc::EQ,
        FloatCond::Ogt => cc::GT,
        FloatCond::Oge => cc::GE,
        FloatCond::Olt => cc::MI,
        FloatCond::Ole => cc::LS,
        FloatCond::Ord => cc::VC,
        FloatCond::One | FloatCond::Ueq => return None,
        _ => float_code(condition.negated())? ^ 1,
    })
}

impl Selector<'_> {
    /// Sets the flags from an `i1`, and gives the condition code that means true.
    pub(super) fn set_flags(&mut self, condition: Value) -> u8 {
        if let Some((positive, _)) =
            self.func.made_with_const(condition, Op::Xor).filter(|_| self.is_from_this_block(condition))
        {
            return self.set_flags(positive) ^ 1;
        }
        // Comparing again in another block would keep two values alive in place of one.
        let made = self.func.producer(condition).filter(|_| self.is_from_this_block(condition));
        made.and_then(|data| self.compare(data)).unwrap_or_else(|| {
            let value = self.read(condition);
            self.push(Inst::new(CMP.byte(0), &[value]));
            cc::NE
        })
    }

    pub(super) fn compare_integers(&mut self, condition: IntCond, a: Value, b: Value) -> u8 {
        let first = [self.read(a)];
        // Adding the negation gives the same flags, but for 0 and the most negative number, which both fit anyway.
        let negated = self.number(b).filter(|&number| CMP.number(number).is_none());
        let inst = match negated.and_then(|number| CMN.number(number.wrapping_neg())) {
            Some(opcode) => Inst::new(opcode, &first),
            None => self.then_flexible(Inst::default(), CMP, &first, b),
        };
        self.push(inst);
        [cc::EQ, cc::NE, cc::LT, cc::LE, cc::GT, cc::GE, cc::LO, cc::LS, cc::HI, cc::HS][condition as usize]
    }

    /// `None`, with nothing done, if no single condition code says the instruction's result.
    fn compare(&mut self, data: &InstData) -> Option<u8> {
        let (inst, code) = match (data.op, &data.args[..]) {
            (Op::Icmp(condition), &[a, b]) => return Some(self.compare_integers(condition, a, b)),
            (Op::Fcmp(condition), &[a, b]) => {
                let code = float_code(condition)?;
                let opcode = FCMP.sized(size_of(self.func.ty(a)));
                (Inst::new(opcode, &[self.read(a), self.read(b)]).then(TAKE_FLOAT_FLAGS, &[]), code)
            }
            (Op::AnyLane, &[mask]) => {
                let mask = self.register(mask);
                (Inst::new(CMP.byte(0), &[read(self.reduce_words(VPMAX, mask))]), cc::NE)
            }
            (op, &[low, high, other_low, other_high]) => {
                let code = match Glue::of(self.func, op)? {
                    Glue::SignedLess => cc::LT,
                    Glue::UnsignedLess => cc::LO,
                    _ => return None,
                };
                let [low, high] = [low, high].map(|word| self.read(word));
                let inst = self.then_flexible(Inst::default(), CMP, &[low], other_low);
                (self.then_flexible(inst, SBC.setting_flags(), &[physical(SCRATCH), high], other_high), code)
            }
            _ => return None,
        };
        self.push(inst);
        Some(code)
    }

    pub(super) fn condition_value(&mut self, data: &InstData) -> Option<VReg> {
        let code = self.compare(data)?;
        Some(self.define(GENERAL, |result| {
            Inst::new(MOV.byte(0), &[write(result)]).then(MOV.byte(1).when(code), &[write(result)])
        }))
    }

    /// `new` if the flags say so, else `old`.
    pub(super) fn replace_if(&mut self, code: u8, old: Value, new: Value) -> VReg {
        let old = self.register(old);
        let (opcode, args) = self.flexible(MOV.when(code), new);
        self.updating(opcode, old, &args)
    }

    pub(super) fn choose(&mut self, data: &InstData, ty: Type) -> VReg {
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| data.args[index]);
        let code = self.set_flags(condition);
        let keeps_true = self.dies_here(if_true) && !self.dies_here(if_false);
        let (code, old, new) = if keeps_true { (code ^ 1, if_true, if_false) } else { (code, if_false, if_true) };
        if class_of(ty) == GENERAL {
            return self.replace_if(code, old, new);
        }
        let old = self.register(old);
        let new = self.read(new);
        self.updating(FMOV.sized(Size::D).when(code), old, &[new])
    }
}
