//! Comparisons of lanes, and what their masks choose.

use lanewise_kir::{FloatCond, InstData, IntCond, Op, Type, Value};
use lanewise_machine::Parts;
use regalloc2::VReg;

use super::{Selector, part_count, size_of};
use crate::isa::Size;
use crate::isa::opcodes::*;

impl Selector<'_> {
    pub(super) fn compare_lanes(&mut self, data: &InstData) -> VReg {
        let ty = self.func.ty(data.args[0]);
        let compare = |part| match data.op {
            Op::Icmp(condition) => self.compare_integer_lanes(condition, [data.args[0], data.args[1]], part),
            Op::Fcmp(condition) => {
                let operands = self.parts_of(&data.args, part);
                self.compare_float_lanes(condition, operands, size_of(ty))
            }
            op => unreachable!("{op:?} is no comparison"),
        };
        match (0..part_count(ty)).map(compare).collect::<Parts>()[..] {
            [low, high] => self.vector_op(UZP1.sized(Size::S), &[low, high]),
            ref one => one[0],
        }
    }

    pub(super) fn compare_integer_lanes(&mut self, condition: IntCond, [a, b]: [Value; 2], part: usize) -> VReg {
        let size = size_of(self.func.ty(a));
        let is_zero = self.func.as_const(b) == Some(0);
        let (opcode, operands) = match condition {
            IntCond::Eq if is_zero => (CMEQ_ZERO, &[a][..]),
            IntCond::Slt if is_zero => (CMLT_ZERO, &[a][..]),
            IntCond::Ne if is_zero => (CMTST, &self.absorbed(a, Op::And).unwrap_or([a, a])[..]),
            IntCond::Ne => {
                let equal = self.compare_integer_lanes(IntCond::Eq, [a, b], part);
                return self.vector_op(VNOT, &[equal]);
            }
            IntCond::Eq => (CMEQ, &[a, b][..]),
            IntCond::Sgt => (CMGT, &[a, b][..]),
            IntCond::Sge => (CMGE, &[a, b][..]),
            IntCond::Ugt => (CMHI, &[a, b][..]),
            IntCond::Uge => (CMHS, &[a, b][..]),
            _ => return self.compare_integer_lanes(condition.swapped(), [b, a], part),
        };
        let sources: Parts = operands.iter().map(|&operand| self.part(operand, part)).collect();
        self.vector_op(opcode.sized(size), &sources)
    }

    fn compare_float_lanes(&mut self, condition: FloatCond, [a, b]: [VReg; 2], size: Size) -> VReg {
        match condition {
            FloatCond::Oeq => self.vector_op(FCMEQ.sized(size), &[a, b]),
            FloatCond::Ogt => self.vector_op(FCMGT.sized(size), &[a, b]),
            FloatCond::Oge => self.vector_op(FCMGE.sized(size), &[a, b]),
            FloatCond::Olt | FloatCond::Ole => self.compare_float_lanes(condition.swapped(), [b, a], size),
            FloatCond::Ord if a == b => self.vector_op(FCMEQ.sized(size), &[a, a]),
            FloatCond::One | FloatCond::Ord => {
                let above = if condition == FloatCond::One { FCMGT } else { FCMGE };
                let sides = [self.vector_op(above.sized(size), &[a, b]), self.vector_op(FCMGT.sized(size), &[b, a])];
                self.vector_op(VORR, &sides)
            }
            _ => {
                let opposite = self.compare_float_lanes(condition.negated(), [a, b], size);
                self.vector_op(VNOT, &[opposite])
            }
        }
    }

    pub(super) fn is_all_ones(&self, value: Value) -> bool {
        self.func.as_signed(value) == Some(-1)
    }

    /// What `value` has every bit of flipped.
    pub(super) fn inverse(&self, value: Value) -> Option<Value> {
        self.func.made_by(value, Op::Xor).filter(|&[_, ones]| self.is_all_ones(ones)).map(|[inverse, _]| inverse)
    }

    /// A condition as the mask of one register of lanes of this type.
    fn mask_for(&mut self, condition: Value, ty: Type, part: usize) -> VReg {
        let own = self.func.ty(condition);
        if !own.is_wide() {
            return self.splat(condition, own.with_lanes(crate::LANES));
        }
        if part_count(own) == part_count(ty) {
            return self.part(condition, part);
        }
        let mask = self.register(condition);
        self.vector_op([ZIP1, ZIP2][part].sized(Size::S), &[mask, mask])
    }

    pub(super) fn blend(&mut self, data: &InstData, ty: Type) -> Parts {
        let [condition, yes, no] = match self.inverse(data.args[0]) {
            Some(opposite) => [opposite, data.args[2], data.args[1]],
            None => [data.args[0], data.args[1], data.args[2]],
        };
        let is_zero = |value| self.func.as_const(value) == Some(0);
        let shortcut = match () {
            () if is_zero(no) => Some((VAND, yes)),
            () if is_zero(yes) => Some((VBIC, no)),
            () if self.is_all_ones(yes) => Some((VORR, no)),
            () if self.is_all_ones(no) => Some((VORN, yes)),
            () => None,
        };
        let one = |part| {
            let mask = self.mask_for(condition, ty, part);
            match shortcut {
                Some((opcode, other)) if opcode == VAND && self.is_all_ones(other) => mask,
                Some((opcode, other)) => {
                    let other = self.part(other, part);
                    self.vector_op(opcode, &[other, mask])
                }
                None => {
                    // Each form overwrites another of the three, which had better be needed no more.
                    let [if_on, if_off] = self.parts_of(&[yes, no], part);
                    match () {
                        () if self.dies_here(no) && !self.is_constant(no) => self.updating(BIT, if_off, &[if_on, mask]),
                        () if self.dies_here(yes) && !self.is_constant(yes) => {
                            self.updating(BIF, if_on, &[if_off, mask])
                        }
                        () if self.dies_here(condition) => self.updating(BSL, mask, &[if_on, if_off]),
                        () => self.updating(BIT, if_off, &[if_on, mask]),
                    }
                }
            }
        };
        (0..part_count(ty)).map(one).collect()
    }

    /// A number with a bit for each lane.
    pub(super) fn bits_of_mask(&mut self, mask: Value) -> VReg {
        if let Some(&bits) = self.in_block.mask_bits.get(&mask) {
            return bits;
        }
        let sources = [self.register(mask), self.constant_of_lanes(Size::S, [1, 2, 4, 8])];
        let weighted = self.vector_op(VAND, &sources);
        let sum = self.vector_op(ADDV.sized(Size::S), &[weighted]);
        let bits = self.general_op(UMOV_WORD.lane(Size::S, 0), &[sum]);
        self.in_block.mask_bits.insert(mask, bits);
        bits
    }
}
