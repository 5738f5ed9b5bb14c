//! Masks: comparisons of vectors, logic on their results, and selects.

use lanewise_kir::{FloatCond, InstData, IntCond, Op, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, OperandConstraint, VReg};
use smallvec::smallvec;

use super::Selector;
use crate::Isa;
use crate::inst::{GPR, Inst, MASK, Rm, Source, VECTOR, XMM0};
use crate::opcodes::*;

/// The immediates of `vcmpps`, in the order of `FloatCond`.
const FLOAT_PREDICATES: [u8; 14] = [0x00, 0x1e, 0x1d, 0x11, 0x12, 0x0c, 0x07, 0x03, 0x08, 0x16, 0x15, 0x19, 0x1a, 0x04];
/// The immediates of `vpcmp`, in the order of `IntCond`.
const INT_PREDICATES: [u8; 10] = [0, 4, 1, 2, 6, 5, 1, 2, 6, 5];

impl Selector<'_> {
    pub(super) fn compare_lanes(&mut self, data: &InstData) -> VReg {
        let ty = self.func.ty(data.args[0]);
        let a = data.args[0];
        let b = data.args[1];
        let long = ty.bits() == 64;
        let class = if self.isa == Isa::Avx512 { MASK } else { VECTOR };
        let one = |this: &mut Self, part| {
            let opcode = match data.op {
                Op::Fcmp(condition) if this.isa == Isa::Sse42 => return this.compare_by_less(condition, a, b, part),
                Op::Fcmp(condition) => VCMP.floats(ty.bytes(), true).imm8(FLOAT_PREDICATES[condition as usize]),
                Op::Icmp(condition) if class == VECTOR => return this.compare_by_greater(condition, a, b, part),
                Op::Icmp(condition) => {
                    if condition.is_signed() { VPCMP } else { VPCMPU }.w(long).imm8(INT_PREDICATES[condition as usize])
                }
                _ => unreachable!("it is a comparison"),
            };
            let first = this.part(a, part);
            let second = this.source(b, part);
            this.binary_to(opcode, class, first, second, None)
        };
        if !long {
            return self.each_part(data.result(), one)[0];
        }
        let halves = [one(self, 0), one(self, 1)];
        if class == MASK { self.binary(KUNPCKBW, halves[1], halves[0]) } else { self.permute(&halves, |lane| 2 * lane) }
    }

    /// SSE has the first eight predicates.
    fn compare_by_less(&mut self, condition: FloatCond, a: Value, b: Value, part: usize) -> VReg {
        let (join, conditions) = match condition {
            FloatCond::One => (VPAND, [FloatCond::Ord, FloatCond::Une]),
            FloatCond::Ueq => (VPOR, [FloatCond::Uno, FloatCond::Oeq]),
            FloatCond::Ogt | FloatCond::Oge | FloatCond::Ult | FloatCond::Ule => {
                return self.compare_by_less(condition.swapped(), b, a, part);
            }
            _ => {
                let opcode = VCMP.floats(self.func.ty(a).bytes(), true).imm8(FLOAT_PREDICATES[condition as usize] & 7);
                let first = self.part(a, part);
                let second = self.source(b, part);
                return self.binary(opcode, first, second);
            }
        };
        let [first, second] = conditions.map(|condition| self.compare_by_less(condition, a, b, part));
        self.binary(join, first, second)
    }

    /// Before AVX-512, integers compare only for equal and for signed greater.
    fn compare_by_greater(&mut self, condition: IntCond, a: Value, b: Value, part: usize) -> VReg {
        let ty = self.func.ty(a);
        let [mut a, mut b] = [a, b].map(|value| self.part(value, part));
        if !condition.is_signed() && !condition.is_equality() {
            let sign = self.in_pool(&self.repeated(ty.sign_bit(), ty.bytes()));
            [a, b] = [a, b].map(|register| self.binary(VPXOR, register, sign));
        }
        let negated = matches!(condition, IntCond::Ne | IntCond::Sle | IntCond::Sge | IntCond::Ule | IntCond::Uge);
        let [equal, greater] = if ty.bits() == 64 { [VPCMPEQQ, VPCMPGTQ] } else { [VPCMPEQD, VPCMPGTD] };
        let mask = match if negated { condition.negated() } else { condition } {
            IntCond::Eq => self.binary(equal, a, b),
            IntCond::Sgt | IntCond::Ugt => self.binary(greater, a, b),
            _ => self.binary(greater, b, a),
        };
        let ones = self.in_pool(&self.repeated(u64::MAX, 8));
        if negated { self.binary(VPXOR, mask, ones) } else { mask }
    }

    /// The instruction that made `value`, to be done again under a mask, if nothing else needs it.
    fn to_redo(&self, value: Value) -> Option<Inst> {
        let inst = &self.program.insts[*self.maskable.get(&value).filter(|_| self.dies_here(value))?];
        let reads_memory = !matches!(inst.steps[0].rm, Some(Rm::Register(_)));
        (!reads_memory || self.made_in[value] == self.epoch).then(|| inst.clone())
    }

    /// Pushes `inst` with a new result, which `define` places.
    fn redo(&mut self, mut inst: Inst, mask: VReg, define: impl FnOnce(&mut Inst, VReg) -> Operand) -> VReg {
        let index =
            inst.operands.iter().position(|x| x.kind() == regalloc2::OperandKind::Def).expect("it has a result");
        self.define(inst.operands[index].class(), |result| {
            inst.operands[index] = define(&mut inst, result);
            inst.mask(Some(mask))
        })
    }

    pub(super) fn mask_logic(&mut self, data: &InstData) -> Option<VReg> {
        let opcodes = if self.isa == Isa::Avx512 { [KAND, KANDN, KOR, KXOR] } else { [VPAND, VPANDN, VPOR, VPXOR] };
        let mut opcode = opcodes[0];
        let mut a = data.args[0];
        let mut b = *data.args.get(1)?;
        match data.op {
            Op::And => {
                let sides = [(a, b), (b, a)];
                if let Some((inst, other)) = sides.into_iter().find_map(|(x, other)| Some((self.to_redo(x)?, other))) {
                    let mask = self.register(other);
                    return Some(self.redo(inst, mask, |_, result| Operand::reg_def(result)));
                }
                let negated = |(x, other)| Some((self.func.made_with_const(x, Op::Xor)?.0, other));
                if let Some((positive, other)) = sides.into_iter().find_map(negated) {
                    opcode = opcodes[1];
                    a = positive;
                    b = other;
                }
            }
            Op::Or => opcode = opcodes[2],
            Op::Xor => opcode = opcodes[3],
            _ => return None,
        }
        let first = self.register(a);
        let second = self.register(b);
        Some(self.binary(opcode, first, second))
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> VReg {
        let mask = self.register(mask);
        self.unary(if self.isa == Isa::Avx512 { KMOV_TO_GPR } else { VMOVMSKPS }, GPR, mask)
    }

    /// The mask for one part of values of type `ty`.
    pub(super) fn mask_part(&mut self, mask: Value, ty: Type, part: usize) -> VReg {
        let whole = self.register(mask);
        match (self.isa, part) {
            _ if ty.bits() < 64 => whole,
            (Isa::Avx512, 0) => whole,
            (Isa::Avx512, _) => self.unary(KSHIFTR.imm8(8), MASK, whole),
            (isa, _) => self.permute(&[whole], |lane| (usize::from(isa.lanes()) * part + lane) / 2),
        }
    }

    /// For the blends of SSE, whose selector is `xmm0`.
    pub(super) fn blend_by_xmm0(&mut self, opcode: Opcode, mask: VReg, if_true: Source, if_false: VReg) -> VReg {
        self.define(VECTOR, |result| {
            let mut inst = Inst::new(opcode);
            let result = inst.tie(result, if_false);
            inst.reg(result).rm(if_true).implicit(Operand::reg_fixed_use(mask, XMM0))
        })
    }

    pub(super) fn blend(&mut self, mask: VReg, if_true: Source, if_false: VReg, ty: Type) -> VReg {
        if self.isa == Isa::Sse42 {
            return self.blend_by_xmm0(BLENDVPS, mask, if_true, if_false);
        }
        let opcode = if self.isa == Isa::Avx512 { VPBLENDM.w(ty.bits() == 64) } else { VBLENDVPS };
        self.binary_to(if ty.is_wide() { opcode } else { opcode.xmm() }, VECTOR, if_false, if_true, Some(mask))
    }

    pub(super) fn choose(&mut self, data: &InstData, ty: Type) -> Parts {
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| data.args[index]);
        match self.class_of(ty) {
            GPR => smallvec![self.choose_integer(condition, if_true, if_false)],
            MASK => {
                let [condition, if_true, if_false] = [condition, if_true, if_false].map(|value| self.register(value));
                let on = self.binary(KAND, condition, if_true);
                let off = self.binary(KANDN, condition, if_false);
                smallvec![self.binary(KOR, on, off)]
            }
            VECTOR if !ty.is_wide() => {
                let mask = self.splat(condition, Type::I1.with_lanes(self.isa.lanes()))[0];
                let if_true = self.register(if_true);
                let if_false = self.register(if_false);
                smallvec![self.blend(mask, if_true.into(), if_false, ty)]
            }
            VECTOR => self
                .merge_under_mask(condition, if_true, if_false)
                .map(|merged| smallvec![merged])
                .unwrap_or_else(|| {
                    let one = |part| {
                        let mask = self.mask_part(condition, ty, part);
                        let old = self.part(if_false, part);
                        let new = self.source(if_true, part);
                        self.blend(mask, new, old, ty)
                    };
                    (0..Self::part_count(ty)).map(one).collect()
                }),
        }
    }

    /// Makes `new` again, this time straight into the lanes of `old` that are on.
    fn merge_under_mask(&mut self, condition: Value, new: Value, old: Value) -> Option<VReg> {
        let inst = self.to_redo(new)?;
        let tied = inst.operands.iter().find_map(|operand| match operand.constraint() {
            OperandConstraint::Reuse(index) => Some(index),
            _ => None,
        });
        if tied.is_some_and(|index| self.parts[old].first() != Some(&inst.operands[index].vreg())) {
            return None;
        }
        let mask = self.register(condition);
        let old = self.register(old);
        Some(self.redo(inst, mask, |inst, result| match tied {
            Some(index) => Operand::reg_reuse_def(result, index),
            None => inst.tie(result, old),
        }))
    }
}
