//! Integers in vector registers, packed or not. NEON does the same in one instruction as it does on AArch64.

use lanewise_arm64::patterns::{
    Direction, Insertion, Narrow, Narrowing, Patterns, Product, RightShift, Sum, Widening, extension,
};
use lanewise_kir::{InstData, IntCond, Op, Type, Value};
use lanewise_legalize::Sign;
use regalloc2::VReg;

use super::{Selector, size_of};
use crate::inst::{Arg, VECTOR, read};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

impl Selector<'_> {
    fn matching<T>(&self, find: impl FnOnce(&Patterns) -> T) -> T {
        find(&Patterns { func: self.func, is_absorbable: &|value| self.dies_here(value), part: 0 })
    }

    pub(super) fn integer_lanes(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let size = size_of(ty);
        let sign = Sign::of(data.op);
        if let Some(fused) = self.fused_lanes(data, ty) {
            return Some(fused);
        }
        let opcode = match data.op {
            Op::Add | Op::PtrAdd => VADD,
            Op::Sub => VSUB,
            Op::Mul => VMUL,
            Op::And => VAND,
            Op::Or => VORR,
            Op::Xor => VEOR,
            Op::SMin | Op::UMin => VMIN.signed(sign),
            Op::SMax | Op::UMax => VMAX.signed(sign),
            Op::SAddSat | Op::UAddSat => VQADD.signed(sign),
            Op::SSubSat | Op::USubSat => VQSUB.signed(sign),
            Op::UAvg => VRHADD.signed(sign),
            Op::Abs => VABS,
            Op::Clz => VCLZ,
            Op::ByteSwap => return Some(self.in_turn(&[VREV32.sized(Size::B)], data.args[0])),
            Op::Popcount => {
                return Some(self.in_turn(&[VCNT, VPADDL.sized(Size::B), VPADDL.sized(Size::H)], data.args[0]));
            }
            Op::MaskEq => return Some(self.compare_integer_lanes(IntCond::Eq, data)),
            Op::MaskSgt => return Some(self.compare_integer_lanes(IntCond::Sgt, data)),
            Op::MaskUgt => return Some(self.compare_integer_lanes(IntCond::Ugt, data)),
            Op::Shl | Op::LShr | Op::AShr => return Some(self.shift_lanes(data, size)),
            Op::SMulHi | Op::UMulHi => return Some(self.multiply_high(data, size)),
            Op::Narrow | Op::NarrowSigned | Op::NarrowSignedToUnsigned | Op::NarrowUnsigned => {
                return Some(self.narrow(data, ty));
            }
            op => {
                let (sign, half) = extension(op)?;
                let source = self.read(data.args[0]).piece(half as usize);
                return Some(self.op(VECTOR, VMOVL.signed(sign).sized(size.halved()), &[source]));
            }
        };
        Some(self.on_values(opcode.sized(size), &data.args))
    }

    fn on_values(&mut self, opcode: Opcode, values: &[Value]) -> VReg {
        let sources: Vec<VReg> = values.iter().map(|&value| self.register(value)).collect();
        self.vector_op(opcode, &sources)
    }

    fn in_turn(&mut self, opcodes: &[Opcode], value: Value) -> VReg {
        let first = self.register(value);
        opcodes.iter().fold(first, |lanes, &opcode| self.vector_op(opcode, &[lanes]))
    }

    /// The one instruction that also does the work of those before this.
    fn fused_lanes(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        let size = size_of(ty);
        let &[a, b] = &data.args[..] else { return None };
        let inverse =
            |value| self.func.made_with_const(value, Op::Xor).filter(|&(_, bits)| bits == ty.mask()).map(|(x, _)| x);
        match data.op {
            Op::Xor if self.func.as_const(b) == Some(ty.mask()) => Some(self.on_values(VMVN, &[a])),
            Op::And => {
                let operands = inverse(b).map(|b| [a, b]).or_else(|| Some([b, inverse(a)?]))?;
                Some(self.on_values(VBIC, &operands))
            }
            _ if ty.bits() != size.bits() => None,
            Op::Add | Op::Sub => self.matching(|patterns| patterns.sum(data)).map(|sum| self.sum(sum, size)),
            Op::Mul => {
                self.matching(|patterns| patterns.product([a, b])).map(|product| self.product(product, None, size))
            }
            Op::Or => {
                let Insertion { kept, shift, shifted, count } = self.matching(|patterns| patterns.insertion([a, b]))?;
                let opcode =
                    if shift == Op::Shl { VSLI.shifting_left(size, count) } else { VSRI.shifting_right(size, count) };
                let [kept, shifted] = [kept, shifted].map(|value| self.register(value));
                Some(self.updating(opcode, kept, &[read(shifted)]))
            }
            _ => None,
        }
    }

    /// `size` is that of the narrow lanes.
    fn narrow_half(&mut self, narrow: Narrow, size: Size) -> Arg {
        match narrow {
            Narrow::Half(value, half) => self.read(value).piece(half as usize),
            Narrow::Constant(bits) => read(self.repeated(size, bits)),
            Narrow::Splat(scalar) => read(self.spread(scalar, size)),
        }
    }

    /// The opcode and the operands of an instruction that gives lanes of this size.
    fn widening(
        &mut self,
        opcode: Opcode,
        Widening { sign, operands, .. }: Widening,
        size: Size,
    ) -> (Opcode, [Arg; 2]) {
        (opcode.signed(sign).sized(size.halved()), operands.map(|narrow| self.narrow_half(narrow, size.halved())))
    }

    fn sum(&mut self, sum: Sum, size: Size) -> VReg {
        match sum {
            Sum::Accumulating(sum, direction, product) => self.product(product, Some((sum, direction)), size),
            Sum::OfShifted(sum, RightShift { value, count, sign, rounding }) => {
                let [sum, value] = [sum, value].map(|value| self.register(value));
                self.updating(
                    [VSRA, VRSRA][rounding as usize].signed(sign).shifting_right(size, count),
                    sum,
                    &[read(value)],
                )
            }
            Sum::OfNarrow(direction, operands) => {
                let (opcode, args) = self.widening([VADDL, VSUBL][direction as usize], operands, size);
                self.op(VECTOR, opcode, &args)
            }
            Sum::WithNarrow(wide, direction, sign, narrow) => {
                let args = [self.read(wide), self.narrow_half(narrow, size.halved())];
                self.op(VECTOR, [VADDW, VSUBW][direction as usize].signed(sign).sized(size.halved()), &args)
            }
            Sum::AbsoluteDifference(sign, operands) => self.on_values(VABD.signed(sign).sized(size), &operands),
        }
    }

    fn product(&mut self, product: Product, sum: Option<(Value, Direction)>, size: Size) -> VReg {
        // The plain product, then the one that is added, then the one that is subtracted.
        let column = sum.map_or(0, |(_, direction)| 1 + direction as usize);
        let (opcode, args) = match product {
            Product::Plain(factors) => {
                ([VMUL, VMLA, VMLS][column].sized(size), factors.map(|factor| self.read(factor)))
            }
            Product::Widening(operands) => self.widening([VMULL, VMLAL, VMLSL][column], operands, size),
        };
        match sum.map(|(sum, _)| self.register(sum)) {
            Some(sum) => self.updating(opcode, sum, &args),
            None => self.op(VECTOR, opcode, &args),
        }
    }

    fn multiply_high(&mut self, data: &InstData, size: Size) -> VReg {
        let factors = [0, 1].map(|index| self.read(data.args[index]));
        let multiply = VMULL.signed(Sign::of(data.op)).sized(size);
        let [low, high] =
            [0, 1].map(|half| [read(self.op(VECTOR, multiply, &factors.map(|factor| factor.piece(half))))]);
        let upper_half = VSHRN.shifting_right(size, size.bits());
        self.by_halves([(upper_half, &low), (upper_half, &high)])
    }

    fn shift_lanes(&mut self, data: &InstData, size: Size) -> VReg {
        if let Some(RightShift { value, count, sign, rounding }) =
            self.matching(|patterns| patterns.right_shift(data.result()))
        {
            return self.on_values([VSHR, VRSHR][rounding as usize].signed(sign).shifting_right(size, count), &[value]);
        }
        let count = self.func.as_const(data.args[1]).filter(|&count| data.op == Op::Shl && count < size.bits().into());
        if let Some(count) = count {
            return self.shift_left(data.args[0], count as u32, size);
        }
        let [source, counts] = [0, 1].map(|index| self.register(data.args[index]));
        let counts = if data.op == Op::Shl { counts } else { self.vector_op(VNEG.sized(size), &[counts]) };
        self.vector_op(VSHL_BY_LANES.signed(Sign::of(data.op)).sized(size), &[source, counts])
    }

    fn shift_left(&mut self, value: Value, count: u32, size: Size) -> VReg {
        let extended = |sign| Some((sign, self.matching(|patterns| patterns.narrow(value, sign))?));
        match [Sign::Unsigned, Sign::Signed].into_iter().find_map(extended).filter(|_| 2 * count < size.bits()) {
            Some((sign, narrow)) => {
                let source = self.narrow_half(narrow, size.halved());
                self.op(VECTOR, VSHLL.signed(sign).shifting_left(size.halved(), count), &[source])
            }
            None => self.on_values(VSHL.shifting_left(size, count), &[value]),
        }
    }

    fn narrow(&mut self, data: &InstData, ty: Type) -> VReg {
        let [low, high] = [0, 1].map(|index| {
            let narrowing = self.matching(|patterns| patterns.narrowing(data.op, data.args[index], ty));
            self.narrowing(narrowing, size_of(ty))
        });
        self.by_halves([(low.0, &low.1), (high.0, &high.1)])
    }

    fn narrowing(&mut self, narrowing: Narrowing, size: Size) -> (Opcode, Vec<Arg>) {
        // Plain, shifted, and shifted with rounding.
        let row = |op| match op {
            Op::Narrow => [VMOVN, VSHRN, VRSHRN],
            Op::NarrowSigned => [VQMOVN_SIGNED, VQSHRN, VQRSHRN],
            Op::NarrowSignedToUnsigned => [VQMOVUN, VQSHRUN, VQRSHRUN],
            _ => [VQMOVN_UNSIGNED, VQSHRN.signed(Sign::Unsigned), VQRSHRN.signed(Sign::Unsigned)],
        };
        let (opcode, values) = match narrowing {
            Narrowing::Plain(op, value) => (row(op)[0].sized(size), vec![value]),
            Narrowing::Shifted(op, shift) => {
                (row(op)[1 + shift.rounding as usize].shifting_right(size, shift.count), vec![shift.value])
            }
            Narrowing::HighOfSum(rounding, terms) => ([VADDHN, VRADDHN][rounding as usize].sized(size), terms.to_vec()),
        };
        (opcode, values.into_iter().map(|value| self.read(value)).collect())
    }
}
