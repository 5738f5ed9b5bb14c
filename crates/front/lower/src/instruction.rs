//! Arithmetic, casts, comparisons, vectors and aggregates.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Flags, FloatCond, IntCond, MathFn, Op, Type, Value, Values};
use lanewise_library::build;
use lanewise_llvm::{self as llvm, BinaryOp, CastOp, FloatPredicate, Instruction, IntPredicate};

use crate::function::Lowering;
use crate::integer::Integer;
use crate::shape::{Part, repack};

/// An instruction or a constant expression.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub op: &'a llvm::Op,
    pub flags: llvm::Flags,
    pub ty: llvm::Type,
    pub operands: &'a [llvm::Value],
    /// It has `!fpmath`.
    pub is_inexact: bool,
}

pub fn flags_of(flags: llvm::Flags) -> Flags {
    use llvm::Flags as L;
    let pairs = [
        (L::NSW, Flags::NSW),
        (L::NUW, Flags::NUW),
        (L::DISJOINT, Flags::NSW | Flags::NUW),
        (L::NNAN, Flags::NO_NAN),
        (L::NINF, Flags::NO_INF),
        (L::NSZ, Flags::NO_SIGNED_ZERO),
        (L::ARCP, Flags::RECIPROCAL),
        (L::CONTRACT, Flags::CONTRACT),
        (L::REASSOC, Flags::REASSOCIATE),
        (L::AFN, Flags::RELAXED),
        (L::VOLATILE, Flags::VOLATILE),
    ];
    pairs.into_iter().fold(Flags::NONE, |all, (theirs, ours)| all | ours.when(flags.has(theirs)))
}

fn binary_op(op: BinaryOp) -> Op {
    match op {
        BinaryOp::Add => Op::Add,
        BinaryOp::Sub => Op::Sub,
        BinaryOp::Mul => Op::Mul,
        BinaryOp::UDiv => Op::UDiv,
        BinaryOp::SDiv => Op::SDiv,
        BinaryOp::URem => Op::URem,
        BinaryOp::SRem => Op::SRem,
        BinaryOp::Shl => Op::Shl,
        BinaryOp::LShr => Op::LShr,
        BinaryOp::AShr => Op::AShr,
        BinaryOp::And => Op::And,
        BinaryOp::Or => Op::Or,
        BinaryOp::Xor => Op::Xor,
        BinaryOp::FAdd => Op::FAdd,
        BinaryOp::FSub => Op::FSub,
        BinaryOp::FMul => Op::FMul,
        BinaryOp::FDiv => Op::FDiv,
        BinaryOp::FRem => Op::Math(MathFn::Fmod),
    }
}

fn int_condition(predicate: IntPredicate) -> IntCond {
    IntCond::from_name(predicate.keyword()).expect("kir has every integer predicate")
}

impl Lowering<'_, '_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> Result<Values> {
        match &instruction.op {
            llvm::Op::Call(_) => self.call(instruction),
            llvm::Op::Alloca { .. }
            | llvm::Op::Load(_)
            | llvm::Op::Store(_)
            | llvm::Op::Fence(..)
            | llvm::Op::CmpXchg { .. }
            | llvm::Op::AtomicRmw(..) => self.access(instruction),
            op => {
                let flags = instruction.flags;
                let ty = instruction.ty;
                let operands = &instruction.operands[..];
                self.operation(Operation { op, flags, ty, operands, is_inexact: self.is_inexact(instruction) })
            }
        }
    }

    /// Whether `!fpmath` allows at least the 2.5 ULP of OpenCL's division.
    pub fn is_inexact(&self, instruction: &Instruction) -> bool {
        let metadata = &self.module.metadata;
        let constants = &self.module.constants;
        let node =
            (!instruction.attachments.0.is_empty()).then(|| metadata.attached(&instruction.attachments, "fpmath"));
        let bound = node.flatten().and_then(|node| metadata.as_const(metadata.element(node, 0)?));
        bound.is_some_and(
            |bound| matches!(constants[bound], llvm::Constant::Float(x) if f32::from_bits(x as u32) >= 2.5),
        )
    }

    /// The parts of one lane of a vector, or of a scalar.
    pub fn lane_parts(&self, ty: llvm::Type) -> Result<std::rc::Rc<[Part]>> {
        self.unit.parts(self.module.types.scalar(ty))
    }

    /// Applies `job` to each lane's parts of the operands. An operand that is no vector goes to every lane.
    pub fn lanewise(
        &mut self,
        operands: &[llvm::Value],
        mut job: impl FnMut(&mut Self, &[&[Value]]) -> Result<Values>,
    ) -> Result<Values> {
        let values = operands.iter().map(|&operand| self.get(operand)).collect::<Result<Vec<_>>>()?;
        let counts: Vec<Option<u32>> = operands.iter().map(|&x| self.module.types.lanes(self.type_of(x))).collect();
        let mut results = Values::new();
        for lane in 0..counts.iter().flatten().next().copied().unwrap_or(1) as usize {
            let slices = values.iter().zip(&counts).map(|(parts, count)| match count {
                Some(count) => &parts[lane * parts.len() / *count as usize..][..parts.len() / *count as usize],
                None => &parts[..],
            });
            results.extend(job(self, &slices.collect::<Vec<_>>())?);
        }
        Ok(results)
    }

    pub fn operation(&mut self, operation: Operation) -> Result<Values> {
        let Operation { op, ty, operands, .. } = operation;
        let flags = flags_of(operation.flags) | Flags::RELAXED.when(operation.is_inexact);
        let one = |value| Ok(Values::from_slice(&[value]));
        match *op {
            llvm::Op::Freeze => {
                let values = self.get(operands[0])?;
                let parts = self.unit.parts(ty)?;
                let fixed = |(&value, part): (&Value, &Part)| {
                    if self.b.func.is_undef(value) { self.b.constant(part.ty, 0) } else { value }
                };
                Ok(values.iter().zip(parts.iter()).map(fixed).collect())
            }
            llvm::Op::FNeg => self.lanewise(operands, |this, x| one(this.float_operation(Op::FNeg, flags, x[0]))),
            llvm::Op::Binary(op) if self.is_bfloat(ty) => {
                self.lanewise(operands, |this, x| one(this.float_operation(binary_op(op), flags, &x.concat())))
            }
            llvm::Op::Binary(op) => {
                // Operands without a common bit add up, and sums are what address analysis reads.
                let op = if operation.flags.has(llvm::Flags::DISJOINT) { Op::Add } else { binary_op(op) };
                let parts = self.lane_parts(ty)?;
                self.lanewise(operands, |this, x| Ok(this.arithmetic(op, flags, &parts, x[0], x[1])))
            }
            llvm::Op::ICmp(predicate) => {
                let parts = self.lane_parts(self.type_of(operands[0]))?;
                let condition = int_condition(predicate);
                self.lanewise(operands, |this, x| one(this.compare(condition, &parts, x[0], x[1])))
            }
            llvm::Op::FCmp(predicate) => self.lanewise(operands, |this, x| match predicate {
                FloatPredicate::False | FloatPredicate::True => one(this.b.bool(predicate == FloatPredicate::True)),
                _ => one(this.float_operation(Op::Fcmp(FloatCond::ALL[predicate as usize - 1]), flags, &x.concat())),
            }),
            llvm::Op::Select => self.lanewise(operands, |this, x| {
                Ok(x[1].iter().zip(x[2]).map(|(&a, &b)| this.b.select(x[0][0], a, b)).collect())
            }),
            llvm::Op::Cast(CastOp::Bitcast) => {
                let from = self.unit.parts(self.type_of(operands[0]))?;
                let to = self.unit.parts(ty)?;
                let values = self.get(operands[0])?;
                match (&from[..], &to[..]) {
                    // Before LLVM 3.4 this also changed address spaces.
                    ([a], [b]) if a.ty.is_ptr() && b.ty.is_ptr() => one(self.b.cast(Op::SpaceCast, values[0], b.ty)),
                    _ => Ok(repack(&mut self.b, &values, &from, &to)),
                }
            }
            llvm::Op::Cast(CastOp::AddrSpaceCast)
                if self.unit.buffer_pointer(ty).or(self.unit.buffer_pointer(self.type_of(operands[0]))).is_some() =>
            {
                self.cast_buffer_pointer(operands[0], ty)
            }
            llvm::Op::Cast(cast) if self.is_bfloat(ty) => {
                let from = self.lane_parts(self.type_of(operands[0]))?;
                let too_wide = || Diagnostic::unsupported("a conversion of more than 64 bits to `bfloat`");
                self.lanewise(operands, |this, x| one(this.cast_to_bfloat(cast, x[0], &from).ok_or_else(too_wide)?))
            }
            llvm::Op::Cast(cast) if self.is_bfloat(self.type_of(operands[0])) => {
                let to = self.lane_parts(ty)?;
                self.lanewise(operands, |this, x| Ok(this.cast_from_bfloat(cast, x[0][0], &to)))
            }
            llvm::Op::Cast(cast) => {
                let from = self.lane_parts(self.type_of(operands[0]))?;
                let to = self.lane_parts(ty)?;
                self.lanewise(operands, |this, x| Ok(this.cast(cast, x[0], &from, &to)))
            }
            llvm::Op::GetElementPtr { source, .. } => self.element_address(source, operation),
            llvm::Op::ExtractElement | llvm::Op::InsertElement => self.vector_element(operation),
            llvm::Op::ShuffleVector => {
                let parts = self.lane_parts(ty)?;
                let both = [self.get(operands[0])?, self.get(operands[1])?].concat();
                self.unit.parts(ty)?;
                let mut results = Values::new();
                for lane in self.module.shuffle_mask(operands[2].as_const().expect("the verifier checks the mask")) {
                    match lane.and_then(|lane| both.chunks(parts.len()).nth(lane as usize)) {
                        Some(values) => results.extend_from_slice(values),
                        None => results.extend(parts.iter().map(|&part| self.any_value(part))),
                    }
                }
                Ok(results)
            }
            llvm::Op::ExtractValue(ref indices) => {
                let values = self.get(operands[0])?;
                Ok(values[self.unit.member_range(self.type_of(operands[0]), indices)?].into())
            }
            llvm::Op::InsertValue(ref indices) => {
                let mut values = self.get(operands[0])?;
                let member = self.get(operands[1])?;
                values[self.unit.member_range(ty, indices)?].copy_from_slice(&member);
                Ok(values)
            }
            _ => Err(Diagnostic::unsupported(format!("the instruction `{}`", op.keyword()))),
        }
    }

    pub fn arithmetic(&mut self, op: Op, flags: Flags, parts: &[Part], x: &[Value], y: &[Value]) -> Values {
        match (parts, op) {
            ([Part { ty: Type::I1, .. }], Op::Add | Op::Sub) => Values::from_slice(&[self.b.xor(x[0], y[0])]),
            ([Part { ty: Type::I1, .. }], Op::Mul) => Values::from_slice(&[self.b.and(x[0], y[0])]),
            // Dividing or shifting one bit has a single defined case.
            ([Part { ty: Type::I1, .. }], Op::URem | Op::SRem) => Values::from_slice(&[self.b.bool(false)]),
            ([Part { ty: Type::I1, .. }], Op::UDiv | Op::SDiv | Op::Shl | Op::LShr | Op::AShr) => x.into(),
            ([part], _) if part.is_whole() => Values::from_slice(&[self.b.op_with(op, flags, &[x[0], y[0]])]),
            _ => build(&mut self.b, |site| {
                Integer::new(site, x, parts).binary(op, &Integer::new(site, y, parts)).values()
            }),
        }
    }

    pub fn compare(&mut self, condition: IntCond, parts: &[Part], x: &[Value], y: &[Value]) -> Value {
        match parts {
            [part] if part.is_whole() => self.b.icmp(condition, x[0], y[0]),
            _ => build(&mut self.b, |s| Integer::new(s, x, parts).compare(condition, &Integer::new(s, y, parts)).value),
        }
    }

    pub fn cast(&mut self, cast: CastOp, x: &[Value], from: &[Part], to: &[Part]) -> Values {
        let op = match cast {
            CastOp::Trunc
            | CastOp::ZExt
            | CastOp::PtrToInt
            | CastOp::PtrToAddr
            | CastOp::IntToPtr
            | CastOp::Bitcast => {
                return repack(&mut self.b, x, from, to);
            }
            CastOp::SExt => Op::Sext,
            CastOp::FpToUi => Op::FToU,
            CastOp::FpToSi => Op::FToS,
            CastOp::UiToFp => Op::UToF,
            CastOp::SiToFp => Op::SToF,
            CastOp::FpTrunc | CastOp::FpExt => Op::FConvert,
            CastOp::AddrSpaceCast => Op::SpaceCast,
        };
        match (from, to) {
            ([a], [b]) if a.is_whole() && b.is_whole() => Values::from_slice(&[self.b.cast(op, x[0], b.ty)]),
            _ => build(&mut self.b, |site| match op {
                Op::Sext => Integer::new(site, x, from).sign_extended(to).values(),
                Op::FToU | Op::FToS => Integer::from_float(site.num(x[0]), op == Op::FToS, to).values(),
                _ => Values::from_slice(&[Integer::new(site, x, from).to_float(op == Op::SToF, to[0].ty).value]),
            }),
        }
    }

    /// An index as one signed or unsigned value of type `ty`.
    pub fn index(&mut self, values: &[Value], parts: &[Part], ty: Type, signed: bool) -> Value {
        let bits: u32 = parts.iter().map(|part| part.bits).sum();
        let cast = if signed && bits < ty.bits() { CastOp::SExt } else { CastOp::ZExt };
        self.cast(cast, values, parts, &[Part::whole(ty)])[0]
    }

    fn vector_element(&mut self, Operation { op, operands, .. }: Operation) -> Result<Values> {
        let mut vector = self.get(operands[0])?;
        let width = self.lane_parts(self.type_of(operands[0]))?.len();
        let position = operands[operands.len() - 1];
        let index = self.get(position)?;
        let parts = self.unit.parts(self.type_of(position))?;
        let index = self.index(&index, &parts, Type::I32, false);
        let known = self.b.func.as_const(index).map(|lane| (lane as usize).min(vector.len() / width - 1) * width);
        if *op == llvm::Op::InsertElement {
            let element = self.get(operands[1])?;
            if let Some(start) = known {
                vector[start..start + width].copy_from_slice(&element);
                return Ok(vector);
            }
            for (at, value) in vector.iter_mut().enumerate() {
                let is_here = self.b.icmp_const(IntCond::Eq, index, (at / width) as u64);
                *value = self.b.select(is_here, element[at % width], *value);
            }
            return Ok(vector);
        }
        if let Some(start) = known {
            return Ok(vector[start..start + width].into());
        }
        let column = |part| vector.iter().copied().skip(part).step_by(width).collect::<Vec<_>>();
        Ok((0..width).map(|part| self.pick(index, &column(part))).collect())
    }

    /// `choices[index]`, by the low bits of the index.
    pub fn pick(&mut self, index: Value, choices: &[Value]) -> Value {
        let mut level = choices.to_vec();
        let mut bit = 1;
        while level.len() > 1 {
            let masked = self.b.and_const(index, bit);
            let is_odd = self.b.icmp_const(IntCond::Ne, masked, 0);
            level = level.chunks(2).map(|pair| self.b.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
            bit <<= 1;
        }
        level[0]
    }
}
