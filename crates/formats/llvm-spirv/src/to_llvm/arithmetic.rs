//! Conversions, and the arithmetic that takes several instructions in LLVM. What has no rule here goes on to
//! `builtins`.

use BinaryOp::*;

use super::function::Outcome;
use super::*;

impl Reader<'_> {
    /// `value` as a `ty`, by way of a variable.
    fn copied(&mut self, value: Value, ty: Type) -> Result<Value> {
        lanewise_llvm_io::check_type_limits(&self.module)?;
        let layout = self.module.layout()?;
        let held = self.type_of(value);
        let align = if self.has(Quirk::OmitsNaturalAlignment) {
            Align::NONE
        } else {
            Align::from_bytes(layout.preferred_align(&self.module.types, held))
        };
        let place = self.temporary(held, "");
        self.b().store(value, place, align);
        let place = self.pointing_to(place, ty);
        Ok(self.b().load(ty, place, align))
    }

    /// The two types have like members, but may lay them out differently.
    fn logical_copy(&mut self, value: Value, ty: Type) -> Result<Value> {
        let types = &self.module.types;
        let from = self.type_of(value);
        let is_packed = |ty| types.as_struct(ty).map(|body| body.packed);
        let is_alike = is_packed(from) == is_packed(ty) && types[from].children().eq(types[ty].children());
        match types.element_count(ty).filter(|&count| Some(count) == types.element_count(from)) {
            _ if from == ty => Ok(value),
            Some(_) if is_alike => self.copied(value, ty),
            Some(..=4096) => {
                lanewise_llvm_io::check_type_limits(&self.module)?;
                let members = (0..).zip(self.members(value));
                let copy =
                    |(index, member)| self.logical_copy(member, self.module.types.element(ty, index).unwrap_or(ty));
                let members = members.map(copy).collect::<Result<Vec<_>>>()?;
                Ok(self.construct(ty, &members))
            }
            _ => Err(Diagnostic::unsupported("this OpCopyLogical")),
        }
    }

    fn cast(&mut self, opcode: Spv, value: Value, ty: Type) -> Option<Value> {
        let from = self.type_of(value);
        let types = &self.module.types;
        let bits = |ty| types.int_bits(types.scalar(ty)).or(types.float_kind(types.scalar(ty)).map(FloatKind::bits));
        let narrows = bits(ty) < bits(from);
        let pointers = (types.is_pointer(from), types.is_pointer(ty));
        let size = self.size_type;
        let cast = match (opcode, pointers) {
            (Spv::UConvert | Spv::SConvert, _) if narrows => CastOp::Trunc,
            (Spv::FConvert, _) if narrows => CastOp::FpTrunc,
            (Spv::Bitcast, (true, false)) if types.lanes(ty).is_none() => CastOp::PtrToInt,
            (Spv::Bitcast, (false, true)) if types.lanes(from).is_none() => CastOp::IntToPtr,
            (Spv::Bitcast, (true, false) | (false, true)) => {
                let [first, second] =
                    if pointers.0 { [CastOp::PtrToInt, CastOp::Bitcast] } else { [CastOp::Bitcast, CastOp::IntToPtr] };
                let integer = self.b().cast(first, value, size);
                return Some(self.b().cast(second, integer, ty));
            }
            (Spv::Bitcast, (true, true)) if types.address_space(from) != types.address_space(ty) => {
                CastOp::AddrSpaceCast
            }
            _ => table::left(&table::CASTS, opcode)?,
        };
        Some(if from == ty && cast != CastOp::Bitcast { value } else { self.b().typed(Op::Cast(cast), ty, &[value]) })
    }

    fn with_sign_of(&mut self, value: Value, model: Value, ty: Type) -> Value {
        let zero = self.module.zero(ty).into();
        let [own, wanted] = [value, model].map(|number| self.b().op(Op::FCmp(FloatPredicate::Olt), &[number, zero]));
        let differs = self.b().binary(Xor, own, wanted);
        let negated = self.b().op(Op::FNeg, &[value]);
        self.b().select(differs, negated, value)
    }

    /// The remainder with the divisor's sign.
    fn modulo(&mut self, left: Value, right: Value, ty: Type) -> Value {
        let is_float = self.module.types.float_kind(self.module.types.scalar(ty)).is_some();
        let remainder = self.b().binary(if is_float { FRem } else { SRem }, left, right);
        self.fresh_name(remainder, if is_float { "frem.res" } else { "srem.res" });
        let (plain, wraps) = if is_float {
            let calls_opencl = self.has(Quirk::CallsOpenClCopysign);
            let signed = if self.depth > 0 {
                // A constant cannot hold a call.
                self.with_sign_of(remainder, right, ty)
            } else if calls_opencl {
                self.builtin("copysign", ty, &[remainder, right], "s", &[])
            } else {
                self.intrinsic("copysign", 0..1, ty, &[remainder, right])
            };
            self.fresh_name(signed, if calls_opencl { "copysign" } else { "copysign.res" });
            (signed, self.b().op(Op::FCmp(FloatPredicate::One), &[remainder, signed]))
        } else {
            let zero = self.module.zero(ty).into();
            let signs = self.b().binary(Xor, left, right);
            let tests = [(IntPredicate::Slt, signs), (IntPredicate::Ne, remainder)];
            let [differ, is_left] = tests.map(|(predicate, value)| self.b().compare(predicate, value, zero));
            for (value, name) in [(signs, "xor.res"), (differ, "cmpsign.res"), (is_left, "cmpsrem.res")] {
                self.fresh_name(value, name);
            }
            (remainder, self.b().binary(And, differ, is_left))
        };
        let sum = self.b().binary(if is_float { FAdd } else { Add }, remainder, right);
        self.b().flag(sum, Flags::NSW.when(!is_float));
        self.fresh_name(sum, if is_float { "fadd.res" } else { "add.res" });
        self.fresh_name(wraps, "cmp.res");
        self.b().select(wraps, sum, plain)
    }

    /// The two numbers that an extended addition, subtraction or multiplication gives.
    fn extended_parts(&mut self, opcode: Spv, left: Value, right: Value) -> [Value; 2] {
        let half = self.type_of(left);
        if matches!(opcode, Spv::UMulExtended | Spv::SMulExtended) {
            let shape = if opcode == Spv::UMulExtended { "u" } else { "s" };
            return [self.b().binary(Mul, left, right), self.builtin("mul_hi", half, &[left, right], shape, &[])];
        }
        let carries = self.module.types.shaped_like(half, Type::I1);
        let pair = self.module.types.tuple(vec![half, carries], false);
        let intrinsic = if opcode == Spv::IAddCarry { "uadd.with.overflow" } else { "usub.with.overflow" };
        let both = self.intrinsic(intrinsic, 0..1, pair, &[left, right]);
        let [low, carries] = [0, 1].map(|index| self.member(both, &[index]));
        [low, self.b().cast(CastOp::ZExt, carries, half)]
    }

    /// Where the next instruction stores this one's result, if it is a plain store.
    pub(super) fn destination(&mut self, instruction: &Words) -> Result<Option<Value>> {
        let instructions = &self.binary.instructions;
        let next = instructions.get(instructions.partition_point(|other| other.offset <= instruction.offset));
        match next.map(|next| (next.opcode, next.operands)) {
            Some((Spv::Store, &[pointer, value, ref mask @ ..]))
                if value == instruction.result
                    && mask.first().is_none_or(|mask| mask & MemoryAccess::VOLATILE.bits() == 0)
                    && self.has(Quirk::PairsGoToTheirStore) =>
            {
                self.value(pointer).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// An addition, subtraction or multiplication that gives two numbers.
    fn extended_arithmetic(&mut self, instruction: &Words, ty: Type, left: Value, right: Value) -> Result<Value> {
        let opcode = instruction.opcode;
        let destination = self.destination(instruction)?;
        if matches!(opcode, Spv::UMulExtended | Spv::SMulExtended) && self.has(Quirk::CallsExtendedMultiplication) {
            let place = destination.unwrap_or_else(|| self.temporary(ty, ""));
            self.builtin(&format!("__spirv_{}", opcode.name()), Type::VOID, &[place, left, right], "s", &["sret"]);
            return Ok(self.b().load(ty, place, Align::NONE));
        }
        let parts = self.extended_parts(opcode, left, right);
        let Some(place) = destination else { return Ok(self.construct(ty, &parts)) };
        let plain = self.module.types.tuple(parts.map(|part| self.type_of(part)).into(), false);
        let pair = self.construct(plain, &parts);
        self.b().store(pair, place, Align::NONE);
        Ok(self.b().load(ty, place, Align::NONE))
    }

    pub(super) fn arithmetic(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let opcode = instruction.opcode;
        let ids = instruction.operands;
        let is_matrix = |reader: &Self, id: u32| {
            reader.binary.definition(id).is_some_and(|ty| ty.opcode == Spv::TypeCooperativeMatrixKHR)
        };
        let first_type = ids.first().and_then(|&id| self.binary.definition(id)).map_or(0, |first| first.result_type);
        if (is_matrix(self, instruction.result_type) || is_matrix(self, first_type)) && opcode != Spv::Undef {
            return self.friendly(instruction).map(Some);
        }
        if matches!(opcode, Spv::CompositeExtract | Spv::VectorExtractDynamic)
            && let &[vector, index] = ids
            && let Some(&Meaning::Loaded(variable)) = self.meanings.get(vector as usize)
        {
            let index = if opcode == Spv::CompositeExtract { self.word(index) } else { self.value(index)? };
            return Ok(Some(self.variable_value(variable, Some(index), ty)));
        }
        let is_modified = self.is_decorated(instruction.result, Decoration::SaturatedConversion)
            || self.is_decorated(instruction.result, Decoration::FPRoundingMode);
        let is_call = is_modified
            || (opcode.is_conversion()
                && !matches!(opcode, Spv::ConvertPtrToU | Spv::ConvertUToPtr)
                && self.module.types.lanes(ty).is_some()
                && self.environment != Environment::Friendly
                && self.depth == 0
                && self.has(Quirk::CallsVectorConversions));
        if !is_call
            && let &[value] = ids
            && table::left(&table::CASTS, opcode).is_some()
        {
            return self.value(value).map(|value| self.cast(opcode, value, ty));
        }
        let is_integer = self.module.types.int_bits(self.module.types.scalar(ty)).is_some();
        Ok(Some(match (opcode, ids) {
            (Spv::Undef, _) if lanewise_llvm_io::is_element(&self.module.types, ty) => self.module.undef(ty).into(),
            (Spv::CopyObject, &[value]) => match self.value(value)? {
                value if !self.has(Quirk::CopiesIntegersInMemory) || !is_integer || self.depth > 0 => value,
                value => self.copied(value, ty)?,
            },
            (Spv::CopyLogical, &[value]) => self.value(value).and_then(|value| self.logical_copy(value, ty))?,
            (Spv::CompositeConstructReplicateEXT, &[element]) => {
                self.composite(ty, &vec![element; self.replication_count(ty)?])?
            }
            (Spv::CompositeExtract, [whole, indices @ ..]) => {
                self.value(*whole).map(|whole| self.member(whole, indices))?
            }
            (Spv::CompositeInsert, [value, whole, indices @ ..]) => {
                let value = self.value(*value)?;
                let whole = self.value(*whole)?;
                self.with_member(whole, indices, value)
            }
            (Spv::CompositeConstruct, _) if self.module.types.element_count(ty).is_some() => self.composite(ty, ids)?,
            (Spv::VectorShuffle, &[first, second, ref picks @ ..]) => {
                let vectors = [self.value(first)?, self.value(second)?];
                self.shuffle(vectors, picks)?
            }
            (Spv::VectorExtractDynamic, [_, _]) => {
                self.values(ids).map(|values| self.b().op(Op::ExtractElement, &values))?
            }
            (Spv::VectorInsertDynamic, [_, _, _]) => {
                self.values(ids).map(|values| self.b().op(Op::InsertElement, &values))?
            }
            (Spv::Select, [_, _, _]) => {
                let values = self.values(ids)?;
                let is_constant =
                    self.has(Quirk::FoldsConstants) && values.iter().all(|value| value.as_const().is_some());
                match self.module.as_int(values[0]).filter(|_| is_constant) {
                    Some(condition) => values[if condition == 0 { 2 } else { 1 }],
                    None => self.b().op(Op::Select, &values),
                }
            }
            (Spv::FNegate, [_]) => self.values(ids).map(|values| self.b().op(Op::FNeg, &values))?,
            (Spv::SNegate, &[value]) if is_integer => {
                let zero = self.b().int(ty, 0);
                let value = self.value(value)?;
                self.b().binary(Sub, zero, value)
            }
            (Spv::Not | Spv::LogicalNot, &[value]) if is_integer => {
                let ones = self.b().int(ty, -1);
                let value = self.value(value)?;
                self.b().binary(Xor, value, ones)
            }
            (Spv::BitReverse, [_]) if self.environment != Environment::OpenCl20 => {
                self.values(ids).map(|values| self.intrinsic("bitreverse", 0..1, ty, &values))?
            }
            (Spv::ExpectKHR, [_, _]) => self.values(ids).map(|values| self.intrinsic("expect", 0..1, ty, &values))?,
            (Spv::FmaKHR, [_, _, _]) => self.values(ids).map(|values| self.intrinsic("fma", 0..1, ty, &values))?,
            (Spv::ArithmeticFenceEXT, [_]) => {
                self.values(ids).map(|values| self.intrinsic("arithmetic.fence", 0..1, ty, &values))?
            }
            (Spv::AssumeTrueKHR, [_]) => self.values(ids).map(|values| self.intrinsic("assume", 0..0, ty, &values))?,
            (Spv::Transpose, &[matrix]) => {
                self.value(matrix).map(|matrix| self.matrix_operation(opcode, ty, matrix, matrix))?
            }
            (_, &[left, right])
                if opcode.is_linear_product()
                    || matches!(opcode, Spv::OuterProduct | Spv::UMod | Spv::SMod | Spv::FMod)
                    || matches!(opcode, Spv::UMulExtended | Spv::SMulExtended | Spv::IAddCarry | Spv::ISubBorrow) =>
            {
                let left = self.value(left)?;
                let right = self.value(right)?;
                match opcode {
                    Spv::SMod | Spv::FMod if lanewise_llvm_io::is_element(&self.module.types, ty) => {
                        self.modulo(left, right, ty)
                    }
                    Spv::VectorTimesScalar => self.scaled(left, right, ""),
                    Spv::VectorTimesMatrix => self.vector_times_matrix(left, right, ty),
                    Spv::MatrixTimesMatrix => self.matrix_times_matrix(left, right, ty),
                    Spv::MatrixTimesVector => self.matrix_times_vector(left, right, ty),
                    _ if opcode.is_linear_product() || opcode == Spv::OuterProduct => {
                        self.matrix_operation(opcode, ty, left, right)
                    }
                    _ => self.extended_arithmetic(instruction, ty, left, right)?,
                }
            }
            _ => return self.builtin_instruction(instruction, ty),
        }))
    }
}
