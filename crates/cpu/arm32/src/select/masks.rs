//! Masks: comparisons of integer vectors, selects, and masks as single values.

use lanewise_kir::{InstData, IntCond, Op, Type, Value};
use lanewise_legalize::Sign;
use lanewise_machine::Parts;
use regalloc2::VReg;

use super::{Selector, part_count, size_of};
use crate::inst::{GENERAL, VECTOR, read};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

impl Selector<'_> {
    pub(super) fn compare_integer_lanes(&mut self, condition: IntCond, data: &InstData) -> VReg {
        let [a, b] = [0, 1].map(|index| self.register(data.args[index]));
        let sign = Sign::of(Op::Icmp(condition));
        let (opcode, sources) = match condition {
            IntCond::Eq | IntCond::Ne => (VCEQ, [a, b]),
            IntCond::Sgt | IntCond::Ugt => (VCGT.signed(sign), [a, b]),
            IntCond::Sge | IntCond::Uge => (VCGE.signed(sign), [a, b]),
            IntCond::Slt | IntCond::Ult => (VCGT.signed(sign), [b, a]),
            IntCond::Sle | IntCond::Ule => (VCGE.signed(sign), [b, a]),
        };
        let mask = self.vector_op(opcode.sized(size_of(self.func.ty(data.args[0]))), &sources);
        if condition == IntCond::Ne { self.vector_op(VMVN, &[mask]) } else { mask }
    }

    /// Each of the three instructions overwrites another operand, so one that is needed no more is chosen.
    pub(super) fn choose_lanes(&mut self, data: &InstData, ty: Type) -> Parts {
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| data.args[index]);
        let one = |part| {
            let mut mask = self.register(condition);
            if ty.bits() == 64 {
                mask = self.op(VECTOR, VMOVL.sized(Size::S), &[read(mask).piece(part)]);
            }
            let [yes, no] = [if_true, if_false].map(|value| self.part(value, part));
            let (opcode, [changed, first, second]) = match () {
                () if self.func.as_const(if_false) == Some(0) => return self.vector_op(VAND, &[yes, mask]),
                () if self.func.as_const(if_true) == Some(0) => return self.vector_op(VBIC, &[no, mask]),
                () if ty.bits() == 64 || self.dies_here(condition) => (VBSL, [mask, yes, no]),
                () if self.dies_here(if_true) && !self.dies_here(if_false) => (VBIF, [yes, no, mask]),
                () => (VBIT, [no, yes, mask]),
            };
            self.updating(opcode, changed, &[read(first), read(second)])
        };
        (0..part_count(ty)).map(one).collect()
    }

    /// Joins all four words with an instruction on pairs.
    pub(super) fn reduce_words(&mut self, opcode: Opcode, x: VReg) -> VReg {
        let pairs = self.op(VECTOR, opcode, &[read(x), read(x).piece(1)]);
        let all = self.op(VECTOR, opcode, &[read(pairs), read(pairs)]);
        self.op(GENERAL, GET_LANE, &[read(all)])
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> VReg {
        let mask = self.register(mask);
        let weights = self.constant_vector([1u32, 2, 4, 8].map(u32::to_le_bytes).concat());
        let bits = self.vector_op(VAND, &[mask, weights]);
        self.reduce_words(VPADD, bits)
    }
}
