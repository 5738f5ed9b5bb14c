//! Arithmetic, comparisons, conversions, and the lanes of vectors.

use lanewise_llvm::{self as llvm, CastOp, Constant, Flags, FloatPredicate, IntPredicate, Op, Value};

use super::function::Body;
use crate::tree::{BinaryOp, Comparison, Expr, ExprId, ExprKind, List, Picks, UnaryOp};
use crate::types::{Scalar, Ty};

/// What OpenCL C allows a division of floats, in units of the last place.
const DIVISION_ERROR: f32 = 2.5;

fn opcode(op: BinaryOp, scalar: Scalar) -> llvm::BinaryOp {
    use llvm::BinaryOp::*;
    let [float, signed, unsigned] = match op {
        BinaryOp::Add => [FAdd, Add, Add],
        BinaryOp::Subtract => [FSub, Sub, Sub],
        BinaryOp::Multiply => [FMul, Mul, Mul],
        BinaryOp::Divide => [FDiv, SDiv, UDiv],
        BinaryOp::Remainder => [FRem, SRem, URem],
        BinaryOp::And => [And; 3],
        BinaryOp::Or => [Or; 3],
        BinaryOp::Xor => [Xor; 3],
        BinaryOp::ShiftLeft => [Shl; 3],
        BinaryOp::ShiftRight => [AShr, AShr, LShr],
    };
    match scalar {
        _ if scalar.is_float() => float,
        _ if scalar.is_signed() => signed,
        _ => unsigned,
    }
}

fn comparing(comparison: Comparison, scalar: Scalar) -> Op {
    use {FloatPredicate as F, IntPredicate as I};
    let (float, signed, unsigned) = match comparison {
        Comparison::Equal => (F::Oeq, I::Eq, I::Eq),
        Comparison::NotEqual => (F::Une, I::Ne, I::Ne),
        Comparison::Less => (F::Olt, I::Slt, I::Ult),
        Comparison::LessEqual => (F::Ole, I::Sle, I::Ule),
        Comparison::Greater => (F::Ogt, I::Sgt, I::Ugt),
        Comparison::GreaterEqual => (F::Oge, I::Sge, I::Uge),
    };
    if scalar.is_float() { Op::FCmp(float) } else { Op::ICmp(if scalar.is_signed() { signed } else { unsigned }) }
}

impl Body<'_, '_> {
    /// A pointer counts as its address.
    fn lane_of(&self, ty: Ty) -> Scalar {
        match self.program.types.kind(ty) {
            crate::Kind::Atomic(scalar) => scalar,
            _ => self.program.types.lane(ty).unwrap_or(Scalar::ULong),
        }
    }

    pub fn float_flags(&self, ty: Ty) -> Flags {
        self.e.unit.options.float_flags.when(self.lane_of(ty).is_float() && self.e.is_opencl())
    }

    /// Signed overflow is undefined in OpenCL C, and wraps in vectors and in scripts.
    fn overflow_flags(&self, ty: Ty) -> Flags {
        Flags::NSW.when(self.e.is_opencl() && self.program.types.scalar(ty).is_some_and(Scalar::is_signed))
    }

    fn flagged(&mut self, op: Op, operands: &[Value], flags: Flags) -> Value {
        let mut b = self.b();
        let result = b.op(op, operands);
        b.flag(result, flags)
    }

    /// States the error that OpenCL C allows an operation on `float`, unless the options ask for exact results.
    pub fn allow_error(&mut self, result: Value, ty: Ty, units: f32) {
        let is_allowed = self.e.is_opencl() && !self.e.unit.options.exact_division && self.lane_of(ty) == Scalar::Float;
        if let (Value::Inst(inst), true) = (result, is_allowed) {
            let module = &mut self.e.module;
            let bound = module.constants.intern(llvm::Type::FLOAT, Constant::Float(units.to_bits().into()));
            let bound = module.metadata.value(bound);
            let node = module.metadata.tuple([bound]);
            self.function[inst].attachments.set(module.metadata.kind("fpmath"), node);
        }
    }

    /// Finishes an expression that has one operand, whose type is `from`.
    pub fn apply_to_one(&mut self, id: ExprId, value: Value, from: Ty) -> Value {
        let Expr { kind, ty, .. } = self.program[id];
        let to = self.e.value_type(ty);
        match kind {
            ExprKind::Convert(_) => self.convert(value, from, ty),
            ExprKind::Reinterpret(_) => self.reinterpret(value, from, ty),
            ExprKind::Splat(_) => self.b().splat(to, value),
            ExprKind::Swizzle(_, picks) => self.swizzle(value, picks, ty),
            ExprKind::Unary(UnaryOp::Complement, _) => self.b().binary_with(llvm::BinaryOp::Xor, value, -1),
            _ if self.lane_of(ty).is_float() => self.flagged(Op::FNeg, &[value], self.float_flags(ty)),
            _ => {
                let zero = self.e.module.zero(to).into();
                self.flagged(Op::Binary(llvm::BinaryOp::Sub), &[zero, value], self.overflow_flags(ty))
            }
        }
    }

    pub fn apply_to_two(&mut self, id: ExprId, values: [Value; 2], operands: [ExprId; 2]) -> Value {
        let Expr { kind, ty, .. } = self.program[id];
        let from = self.program[operands[0]].ty;
        match kind {
            ExprKind::Contractible(op, ..) => {
                self.contract(op, values, operands).unwrap_or_else(|| self.binary(op, values, ty))
            }
            ExprKind::Binary(op, ..) => self.binary(op, values, ty),
            ExprKind::Compare(comparison, ..) => {
                let truth = self.flagged(comparing(comparison, self.lane_of(from)), &values, self.float_flags(from));
                let to = self.e.value_type(ty);
                self.b().cast(CastOp::SExt, truth, to)
            }
            _ => self.b().op(Op::ExtractElement, &values),
        }
    }

    fn binary(&mut self, op: BinaryOp, [left, mut right]: [Value; 2], ty: Ty) -> Value {
        let lane = self.lane_of(ty);
        let count = right.as_const().and_then(|count| self.e.module.constants.as_splat_int(count));
        if op.is_shift() && count.is_none_or(|count| count >= lane.bits().into()) {
            right = self.b().binary_with(llvm::BinaryOp::And, right, (lane.bits() - 1).into());
        }
        let may_overflow = matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply);
        let flags = self.float_flags(ty) | self.overflow_flags(ty).when(may_overflow);
        let result = self.flagged(Op::Binary(opcode(op, lane)), &[left, right], flags);
        if op == BinaryOp::Divide {
            self.allow_error(result, ty, DIVISION_ERROR);
        }
        result
    }

    /// If `operand` is written as a product, this takes its instruction back out, and returns the factors.
    fn take_product(&mut self, operand: ExprId, value: Value) -> Option<[Value; 2]> {
        let source = if let ExprKind::Operand(inner) = self.program[operand].kind { inner } else { operand };
        let inst = value.as_inst()?;
        let factors = match self.program[source].kind {
            ExprKind::Binary(BinaryOp::Multiply, ..) => {
                [self.function[inst].operands[0], self.function[inst].operands[1]]
            }
            ExprKind::Unary(UnaryOp::Negate, inner)
                if matches!(self.program[inner].kind, ExprKind::Binary(BinaryOp::Multiply, ..)) =>
            {
                let [first, second] = self.take_product(inner, self.function[inst].operands[0])?;
                [self.flagged(Op::FNeg, &[first], self.float_flags(self.program[source].ty)), second]
            }
            _ => return None,
        };
        // It was made a moment ago, so the search from the end is short.
        let blocks = &mut self.function.blocks;
        let (block, index) = self
            .function
            .layout
            .iter()
            .rev()
            .find_map(|&block| Some((block, blocks[block].insts.iter().rposition(|&other| other == inst)?)))?;
        blocks[block].insts.remove(index);
        Some(factors)
    }

    /// `a * b + c` and its kin, as one operation that may round once.
    fn contract(&mut self, op: BinaryOp, [left, right]: [Value; 2], operands: [ExprId; 2]) -> Option<Value> {
        let flags = self.float_flags(self.program[operands[0]].ty);
        let signed = |this: &mut Self, value| {
            if op == BinaryOp::Subtract { this.flagged(Op::FNeg, &[value], flags) } else { value }
        };
        let arguments = match self.take_product(operands[0], left) {
            Some([first, second]) => [first, second, signed(self, right)],
            None => {
                let [first, second] = self.take_product(operands[1], right)?;
                [signed(self, first), second, left]
            }
        };
        let mut b = self.b();
        let ty = b.type_of(arguments[0]);
        let result = b.intrinsic("fmuladd", &[ty], ty, &arguments);
        Some(b.flag(result, flags))
    }

    fn convert(&mut self, value: Value, from: Ty, to: Ty) -> Value {
        let target = self.e.value_type(to);
        let [source, result] = [from, to].map(|ty| self.lane_of(ty));
        if result == Scalar::Bool && source != Scalar::Bool {
            let own = self.e.value_type(from);
            let zero = self.e.module.zero(own).into();
            return self.flagged(comparing(Comparison::NotEqual, source), &[value, zero], self.float_flags(from));
        }
        let pointers = [from, to].map(|ty| self.program.types.pointee(ty).is_some());
        let mut b = self.b();
        let op = match (pointers, source.is_float(), result.is_float()) {
            ([true, true], ..) => CastOp::AddrSpaceCast,
            ([true, false], ..) => CastOp::PtrToInt,
            ([false, true], ..) => {
                let address = b.resize(value, llvm::Type::I64, source.is_signed());
                return b.cast(CastOp::IntToPtr, address, target);
            }
            (_, false, false) => return b.resize(value, target, source.is_signed()),
            (_, true, true) if source < result => CastOp::FpExt,
            (_, true, true) => CastOp::FpTrunc,
            (_, true, false) if result.is_signed() => CastOp::FpToSi,
            (_, true, false) => CastOp::FpToUi,
            (_, false, true) if source.is_signed() => CastOp::SiToFp,
            (_, false, true) => CastOp::UiToFp,
        };
        b.cast(op, value, target)
    }

    /// A vector has the bits of one whose lanes are a power of two.
    fn reinterpret(&mut self, mut value: Value, from: Ty, to: Ty) -> Value {
        let [have, want] = [from, to].map(|ty| self.program.types.vector(ty).map(|(_, lanes)| lanes));
        let mut target = self.e.value_type(to);
        if have == want {
            return self.b().cast(CastOp::Bitcast, value, target);
        }
        if let Some(lanes) = have {
            value = self.resize_vector(value, lanes.next_power_of_two());
        }
        if let Some(lanes) = want {
            let types = &mut self.e.module.types;
            target = types.vector(types.scalar(target), lanes.next_power_of_two());
        }
        let bits = self.b().cast(CastOp::Bitcast, value, target);
        want.map_or(bits, |lanes| self.resize_vector(bits, lanes))
    }

    fn lanes_in(&self, vector: Value) -> Option<u32> {
        let module = &self.e.module;
        module.types.lanes(module.type_of(&self.function, vector))
    }

    /// A lane that the vector lacks is undefined.
    fn pick(&mut self, vector: Value, lanes: impl Iterator<Item = u32>) -> Value {
        let count = self.lanes_in(vector).unwrap_or(0);
        let mask: Vec<Option<u32>> = lanes.map(|lane| (lane < count).then_some(lane)).collect();
        let mut b = self.b();
        let nothing = b.module.poison(b.type_of(vector)).into();
        b.shuffle(vector, nothing, &mask)
    }

    /// Lanes that are added are undefined.
    pub fn resize_vector(&mut self, vector: Value, lanes: u32) -> Value {
        if self.lanes_in(vector) == Some(lanes) { vector } else { self.pick(vector, 0..lanes) }
    }

    /// `ty` is that of the result.
    pub fn swizzle(&mut self, vector: Value, picks: Picks, ty: Ty) -> Value {
        match self.program.types.vector(ty) {
            Some((_, lanes)) => self.pick(vector, (0..lanes).map(|index| picks.get(index))),
            None if Some(picks.get(0)) < self.lanes_in(vector) => self.b().lane(vector, picks.get(0)),
            None => {
                let ty = self.e.value_type(ty);
                self.e.module.undef(ty).into()
            }
        }
    }

    /// `vector`, with the lanes of `part` at the places that `target` gives for each.
    fn insert(&mut self, vector: Value, part: Value, target: impl Fn(u32) -> u32) -> Value {
        let count = self.lanes_in(vector).unwrap_or(0);
        let Some(lanes) = self.lanes_in(part) else {
            return if target(0) < count { self.b().with_lane(vector, target(0), part) } else { vector };
        };
        let source = |lane: u32| (0..lanes).find(|&index| target(index) == lane);
        let spread = self.pick(part, (0..count).map(|lane| source(lane).unwrap_or(lanes)));
        let mask: Vec<Option<u32>> = (0..count).map(|lane| Some(source(lane).map_or(lane, |_| count + lane))).collect();
        self.b().shuffle(vector, spread, &mask)
    }

    pub fn insert_lanes(&mut self, vector: Value, picks: Picks, part: Value) -> Value {
        self.insert(vector, part, |index| picks.get(index))
    }

    pub fn vector(&mut self, id: ExprId, parts: List) -> Value {
        let Expr { ty, at, .. } = self.program[id];
        if self.program[parts].iter().all(|&part| self.program.number(part).is_some())
            && let Some(data) = self.program.evaluate(id)
        {
            return self.constant_value(&data, ty);
        }
        let ty = self.e.value_type(ty);
        let mut vector = self.e.module.zero(ty).into();
        let mut filled = 0;
        for &part in &self.program[parts] {
            let value = self.value(part);
            self.at = at;
            vector = self.insert(vector, value, |index| filled + index);
            filled += self.lanes_in(value).unwrap_or(1);
        }
        vector
    }
}
