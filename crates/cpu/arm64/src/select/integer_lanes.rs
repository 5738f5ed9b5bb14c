//! Integers in vector registers, packed or not.

use lanewise_kir::{InstData, IntCond, Op, Type, Value};
use regalloc2::VReg;

use super::shuffle::NO_BYTE;
use super::{Selector, size_of};
use crate::VECTOR_BYTES;
use crate::isa::opcodes::*;
use crate::isa::{Half, Opcode, Size};
use crate::patterns::{
    Direction, Narrow, Narrowing, Product, RightShift, Rounding, Sign, Sum, Widening, extension, is_uniform,
};

fn by_sign<T>(sign: Sign, signed: T, unsigned: T) -> T {
    if sign == Sign::Signed { signed } else { unsigned }
}

impl Selector<'_> {
    pub(super) fn integer_lanes(&mut self, data: &InstData, ty: Type, part: usize) -> Option<VReg> {
        let size = size_of(ty);
        let a = *data.args.first()?;
        let b = *data.args.last()?;
        if let Some(fused) = self.fused(data, ty, part) {
            return Some(fused);
        }
        let opcode = match data.op {
            Op::Add | Op::PtrAdd => VADD,
            Op::Sub => VSUB,
            Op::And => VAND,
            Op::Or => VORR,
            Op::Xor => VEOR,
            Op::SMin => SMIN,
            Op::SMax => SMAX,
            Op::UMin => UMIN,
            Op::UMax => UMAX,
            Op::SAddSat => SQADD,
            Op::UAddSat => UQADD,
            Op::SSubSat => SQSUB,
            Op::USubSat => UQSUB,
            Op::UAvg => URHADD,
            Op::Abs => VABS,
            Op::Clz => VCLZ,
            Op::MaskEq => return Some(self.compare_integer_lanes(IntCond::Eq, [a, b], part)),
            Op::MaskSgt => return Some(self.compare_integer_lanes(IntCond::Sgt, [a, b], part)),
            Op::MaskUgt => return Some(self.compare_integer_lanes(IntCond::Ugt, [a, b], part)),
            Op::Shl | Op::LShr | Op::AShr => return Some(self.shift_lanes(data, size, part)),
            Op::Mul | Op::SMulHi | Op::UMulHi | Op::SDiv | Op::UDiv | Op::SRem | Op::URem if size == Size::D => {
                return Some(self.lane_by_lane(data, part));
            }
            Op::SMulHi | Op::UMulHi => return Some(self.multiply_high(data, size)),
            Op::Popcount | Op::ByteSwap | Op::BitReverse => return Some(self.by_bytes(data.op, a, size, part)),
            Op::Narrow | Op::NarrowSigned | Op::NarrowSignedToUnsigned | Op::NarrowUnsigned => {
                return Some(self.narrow(data, ty));
            }
            op => {
                let (sign, half) = extension(op)?;
                let source = self.register(a);
                return Some(self.vector_op(by_sign(sign, SSHLL, USHLL).sized(size.halved()).half(half), &[source]));
            }
        };
        let sources: Vec<VReg> = data.args.iter().map(|&arg| self.part(arg, part)).collect();
        Some(self.vector_op(opcode.sized(size), &sources))
    }

    /// The one instruction that also does the work of those before this.
    fn fused(&mut self, data: &InstData, ty: Type, part: usize) -> Option<VReg> {
        let size = size_of(ty);
        let &[a, b] = &data.args[..] else { return None };
        let inverted = |this: &Self| this.inverse(b).map(|b| [a, b]).or_else(|| Some([b, this.inverse(a)?]));
        let (opcode, operands) = match data.op {
            Op::Sub if self.func.as_const(a) == Some(0) => (VNEG.sized(size), &[b][..]),
            Op::Sub if self.is_all_ones(a) => (VNOT, &[b][..]),
            Op::Xor if self.is_all_ones(b) => (VNOT, &[a][..]),
            Op::Add | Op::PtrAdd | Op::Sub => {
                return self.matching(part, |patterns| patterns.sum(data)).map(|sum| self.sum(sum, size, part));
            }
            Op::Mul => {
                let product = self.matching(part, |patterns| patterns.product([a, b]))?;
                return Some(self.multiply(product, None, size, part));
            }
            Op::And if let Some((source, places)) = self.whole_bytes(a, b, size) => {
                let source = self.part(source, part);
                return Some(self.look_up(source, places));
            }
            Op::And => (VBIC, &inverted(self)?[..]),
            Op::Or => {
                match self.matching(part, |patterns| patterns.insertion([a, b])).filter(|_| ty.bits() == size.bits()) {
                    Some(insertion) => {
                        let [kept, shifted] = self.parts_of(&[insertion.kept, insertion.shifted], part);
                        let opcode = match insertion.shift {
                            Op::Shl => SLI.shifting_left(size, insertion.count),
                            _ => SRI.shifting_right(size, insertion.count),
                        };
                        return Some(self.updating(opcode, kept, &[shifted]));
                    }
                    None => (VORN, &inverted(self)?[..]),
                }
            }
            _ => return None,
        };
        let sources: Vec<VReg> = operands.iter().map(|&operand| self.part(operand, part)).collect();
        Some(self.vector_op(opcode, &sources))
    }

    /// A shift by whole bytes and then a mask of whole bytes, as the places of a look-up.
    fn whole_bytes(&self, shifted: Value, mask: Value, size: Size) -> Option<(Value, [u8; VECTOR_BYTES])> {
        let [source, count] = self.absorbed(shifted, Op::LShr)?;
        let count = self.func.as_const(count).filter(|count| count % 8 == 0)? / 8;
        let kept = self.func.as_const(mask).filter(|mask| [0xff, 0xffff].contains(mask))?.count_ones() / 8;
        let lane_bytes = u64::from(size.bytes());
        let place = |byte: u64| {
            let is_kept = byte % lane_bytes < kept.into() && byte % lane_bytes + count < lane_bytes;
            if is_kept { (byte + count) as u8 } else { NO_BYTE }
        };
        Some((source, std::array::from_fn(|byte| place(byte as u64))))
    }

    /// `size` is that of the narrow lanes.
    fn narrow_register(&mut self, narrow: Narrow, size: Size) -> VReg {
        match narrow {
            Narrow::Half(value, _) => self.register(value),
            Narrow::Constant(bits) => self.repeated(size, bits),
            Narrow::Splat(scalar) => self.spread(scalar, size),
        }
    }

    fn sum(&mut self, sum: Sum, size: Size, part: usize) -> VReg {
        match sum {
            Sum::Accumulating(sum, direction, product) => {
                let sum = self.part(sum, part);
                self.multiply(product, Some((sum, direction)), size, part)
            }
            Sum::OfShifted(sum, RightShift { value, count, sign, rounding }) => {
                let opcode = by_sign(sign, [SSRA, SRSRA], [USRA, URSRA])[rounding as usize];
                let [sum, value] = self.parts_of(&[sum, value], part);
                self.updating(opcode.shifting_right(size, count), sum, &[value])
            }
            Sum::OfNarrow(direction, Widening { sign, half, operands }) => {
                let opcode = by_sign(sign, [SADDL, SSUBL], [UADDL, USUBL])[direction as usize];
                let sources = operands.map(|narrow| self.narrow_register(narrow, size.halved()));
                self.vector_op(opcode.sized(size.halved()).half(half), &sources)
            }
            Sum::WithNarrow(wide, direction, sign, narrow) => {
                let opcode = by_sign(sign, [SADDW, SSUBW], [UADDW, USUBW])[direction as usize];
                let half = if let Narrow::Half(_, half) = narrow { half } else { Half::Low };
                let sources = [self.part(wide, part), self.narrow_register(narrow, size.halved())];
                self.vector_op(opcode.sized(size.halved()).half(half), &sources)
            }
            Sum::AbsoluteDifference(sign, operands) => {
                let sources: [VReg; 2] = self.parts_of(&operands, part);
                self.vector_op(by_sign(sign, SABD, UABD).sized(size), &sources)
            }
        }
    }

    fn multiply(&mut self, product: Product, sum: Option<(VReg, Direction)>, size: Size, part: usize) -> VReg {
        // The rows have the plain product, then the one that is added, then the one that is subtracted.
        let column = sum.map_or(0, |(_, direction)| 1 + direction as usize);
        let sum = sum.map(|(sum, _)| sum);
        let (opcode, sources) = match product {
            Product::Plain([a, b]) if size > Size::B && is_uniform(self.func, b) => {
                let factor = match self.func.made_by(b, Op::Splat).filter(|_| self.is_from_this_block(b)) {
                    Some([scalar]) => self.in_first_lane(scalar, size),
                    None => self.register(b),
                };
                let operands = [self.register(a), factor];
                return self.by_factor([MUL_FACTOR, MLA_FACTOR, MLS_FACTOR][column], size, sum, operands);
            }
            Product::Plain(factors) => ([VMUL, MLA, MLS][column].sized(size), self.parts_of(&factors, part)),
            Product::Widening(Widening { sign, half, operands: [a, b] }) => {
                let size = size.halved();
                let lanes = self.narrow_register(a, size);
                let other = match b {
                    Narrow::Splat(scalar) if size > Size::B => self.in_first_lane(scalar, size),
                    _ => self.narrow_register(b, size),
                };
                if size > Size::B && !matches!(b, Narrow::Half(..)) {
                    let row = by_sign(
                        sign,
                        [SMULL_FACTOR, SMLAL_FACTOR, SMLSL_FACTOR],
                        [UMULL_FACTOR, UMLAL_FACTOR, UMLSL_FACTOR],
                    );
                    return self.by_factor(row[column].half(half), size, sum, [lanes, other]);
                }
                (
                    by_sign(sign, [VSMULL, SMLAL, SMLSL], [VUMULL, UMLAL, UMLSL])[column].sized(size).half(half),
                    [lanes, other],
                )
            }
        };
        match sum {
            Some(sum) => self.updating(opcode, sum, &sources),
            None => self.vector_op(opcode, &sources),
        }
    }

    fn multiply_high(&mut self, data: &InstData, size: Size) -> VReg {
        let opcode = if data.op == Op::SMulHi { VSMULL } else { VUMULL }.sized(size);
        let factors: [VReg; 2] = self.parts_of(&data.args, 0);
        let products = Half::BOTH.map(|half| self.vector_op(opcode.half(half), &factors));
        self.vector_op(UZP2.sized(size), &products)
    }

    /// Multiplies or divides lanes of 64 bits in general registers.
    fn lane_by_lane(&mut self, data: &InstData, part: usize) -> VReg {
        let vectors: [VReg; 2] = self.parts_of(&data.args, part);
        let [first, second] = [0, 1].map(|lane| {
            let operands = vectors.map(|vector| self.lane_of(vector, Size::D, lane));
            match data.op {
                Op::Mul => self.general_op(MUL.sized(Size::D), &operands),
                Op::SMulHi => self.general_op(SMULH, &operands),
                Op::UMulHi => self.general_op(UMULH, &operands),
                op => self.divide(op, operands, Size::D),
            }
        });
        let vector = self.vector_op(DUP_GENERAL.sized(Size::D), &[first]);
        self.updating(INS_GENERAL.lane(Size::D, 1), vector, &[second])
    }

    /// What only bytes have, made to reach over wider lanes.
    fn by_bytes(&mut self, op: Op, value: Value, size: Size, part: usize) -> VReg {
        let reverse = if size == Size::D { REV64 } else { REV32 };
        let add_pairs = [Size::B, Size::H, Size::S].map(|size| UADDLP.sized(size));
        let steps = match op {
            Op::Popcount => [&[CNT], &add_pairs[..size as usize]].concat(),
            Op::BitReverse => vec![VRBIT, reverse],
            _ => vec![reverse],
        };
        let source = self.part(value, part);
        steps.into_iter().fold(source, |lanes, opcode| self.vector_op(opcode, &[lanes]))
    }

    fn shift_lanes(&mut self, data: &InstData, size: Size, part: usize) -> VReg {
        let value = data.args[0];
        if let Some(RightShift { value, count, sign, rounding }) = self.matching(part, |p| p.right_shift(data.result()))
        {
            let opcode = by_sign(sign, [SSHR, SRSHR], [USHR, URSHR])[rounding as usize];
            let source = self.part(value, part);
            return self.vector_op(opcode.shifting_right(size, count), &[source]);
        }
        let count = self.func.as_const(data.args[1]).filter(|&count| data.op == Op::Shl && count < size.bits().into());
        if let Some(count) = count {
            return self.shift_lanes_left(value, count as u32, size, part);
        }
        let [source, counts] = self.parts_of(&data.args, part);
        let counts = if data.op == Op::Shl { counts } else { self.vector_op(VNEG.sized(size), &[counts]) };
        self.vector_op(if data.op == Op::AShr { SSHL } else { USHL }.sized(size), &[source, counts])
    }

    fn shift_lanes_left(&mut self, value: Value, count: u32, size: Size, part: usize) -> VReg {
        let widening = [Sign::Unsigned, Sign::Signed].into_iter().find_map(|sign| {
            let Narrow::Half(narrow, half) = self.matching(part, |patterns| patterns.narrow(value, sign))? else {
                return None;
            };
            (2 * count < size.bits())
                .then(|| (by_sign(sign, SSHLL, USHLL).shifting_left(size.halved(), count).half(half), narrow))
        });
        let (opcode, source) = match widening {
            Some((opcode, narrow)) => (opcode, self.register(narrow)),
            None => (SHL.shifting_left(size, count), self.part(value, part)),
        };
        self.vector_op(opcode, &[source])
    }

    fn narrow(&mut self, data: &InstData, ty: Type) -> VReg {
        let size = size_of(ty);
        let halves = [data.args[0], data.args[1]]
            .map(|value| self.matching(0, |patterns| patterns.narrowing(data.op, value, ty)));
        let unzipped = halves.map(|half| match half {
            Narrowing::Plain(Op::Narrow, value) => Some((UZP1, value)),
            Narrowing::Shifted(Op::Narrow, RightShift { value, count, rounding: Rounding::Down, .. }) => {
                (count == size.bits()).then_some((UZP2, value))
            }
            _ => None,
        });
        if let [Some((opcode, low)), Some((other, high))] = unzipped
            && opcode == other
        {
            let sources: [VReg; 2] = self.parts_of(&[low, high], 0);
            return self.vector_op(opcode.sized(size), &sources);
        }
        let (opcode, sources) = self.narrowing(halves[0], size);
        let low = self.vector_op(opcode, &sources);
        let (opcode, sources) = self.narrowing(halves[1], size);
        self.updating(opcode.half(Half::High), low, &sources)
    }

    fn narrowing(&mut self, narrowing: Narrowing, size: Size) -> (Opcode, Vec<VReg>) {
        let row = |op| match op {
            Op::Narrow => [XTN, SHRN, RSHRN],
            Op::NarrowSigned => [SQXTN, SQSHRN, SQRSHRN],
            Op::NarrowSignedToUnsigned => [SQXTUN, SQSHRUN, SQRSHRUN],
            _ => [UQXTN, UQSHRN, UQRSHRN],
        };
        let (opcode, values) = match narrowing {
            Narrowing::Plain(op, value) => (row(op)[0].sized(size), vec![value]),
            Narrowing::Shifted(op, shift) => {
                (row(op)[1 + shift.rounding as usize].shifting_right(size, shift.count), vec![shift.value])
            }
            Narrowing::HighOfSum(rounding, terms) => ([ADDHN, RADDHN][rounding as usize].sized(size), terms.to_vec()),
        };
        (opcode, values.into_iter().map(|value| self.register(value)).collect())
    }
}
