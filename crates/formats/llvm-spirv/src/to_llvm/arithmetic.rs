//! Conversions, composites, and the arithmetic that takes several instructions in LLVM.

use BinaryOp::*;

use super::function::Outcome;
use super::*;

impl Reader<'_> {
    fn member(&mut self, whole: Value, indices: &[u32]) -> Value {
        let (&last, path) = indices.split_last().unwrap_or((&0, &[]));
        let ty = self.type_of(whole);
        match self.module.types.member(ty, path).and_then(|inner| self.module.types.lanes(inner)) {
            Some(_) => {
                let vector = if path.is_empty() { whole } else { self.b().op(Op::ExtractValue(path.into()), &[whole]) };
                self.b().lane(vector, last)
            }
            None => self.b().op(Op::ExtractValue(indices.into()), &[whole]),
        }
    }

    fn with_member(&mut self, whole: Value, indices: &[u32], value: Value) -> Value {
        let (&last, path) = indices.split_last().unwrap_or((&0, &[]));
        match self.module.types.member(self.type_of(whole), path).and_then(|inner| self.module.types.lanes(inner)) {
            Some(_) if path.is_empty() => self.b().with_lane(whole, last, value),
            Some(_) => {
                let vector = self.member(whole, path);
                let changed = self.b().with_lane(vector, last, value);
                self.b().op(Op::InsertValue(path.into()), &[whole, changed])
            }
            None => self.b().op(Op::InsertValue(indices.into()), &[whole, value]),
        }
    }

    fn construct(&mut self, ty: Type, parts: &[Value]) -> Value {
        let constants: Option<Vec<Const>> = parts.iter().map(|part| part.as_const()).collect();
        match constants.filter(|constants| lanewise_llvm_io::elements_fit(&self.module, ty, constants)) {
            Some(constants) => self.module.aggregate(ty, constants).into(),
            None => (0..)
                .zip(parts)
                .fold(self.module.poison(ty).into(), |whole, (index, &part)| self.with_member(whole, &[index], part)),
        }
    }

    fn members(&mut self, whole: Value) -> Vec<Value> {
        let count = self.module.types.element_count(self.type_of(whole)).unwrap_or(0).min(1 << 12);
        (0..count as u32).map(|index| self.member(whole, &[index])).collect()
    }

    /// `scalar` in every lane of `ty`.
    fn spread(&mut self, ty: Type, scalar: Value) -> Value {
        let empty =
            if self.has(Quirk::SplatsFromUndef) { self.module.undef(ty) } else { self.module.poison(ty) }.into();
        let zero = self.module.int(if self.has(Quirk::SplatsFromUndef) { Type::I32 } else { Type::I64 }, 0).into();
        let first = self.b().op(Op::InsertElement, &[empty, scalar, zero]);
        self.fresh_name(first, ".splatinsert");
        let picks = vec![Some(0); self.module.types.lanes(ty).unwrap_or(1) as usize];
        self.b().shuffle(first, empty, &picks)
    }

    fn scaled(&mut self, vector: Value, scalar: Value, spread_name: &str) -> Value {
        let factor = self.spread(self.type_of(vector), scalar);
        self.fresh_name(factor, spread_name);
        let product = self.b().binary(FMul, vector, factor);
        self.fresh_name(product, "scale")
    }

    /// The sum of the vectors that `term` gives, each times its component of `weights`.
    fn weighted_sum(&mut self, ty: Type, weights: Value, mut term: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let lanes = self.module.types.lanes(self.type_of(weights)).unwrap_or(0).min(16);
        (0..lanes).fold(self.module.zero(ty).into(), |sum, index| {
            let weight = self.b().lane(weights, index);
            let factor = self.spread(ty, weight);
            self.fresh_name(factor, ".splat");
            let vector = term(self, index);
            let product = self.b().binary(FMul, factor, vector);
            self.b().binary(FAdd, sum, product)
        })
    }

    /// A matrix is an array of its columns.
    fn matrix_times_vector(&mut self, matrix: Value, vector: Value, ty: Type) -> Value {
        self.weighted_sum(ty, vector, |reader, column| reader.member(matrix, &[column]))
    }

    fn vector_times_matrix(&mut self, vector: Value, matrix: Value, ty: Type) -> Value {
        let columns = self.module.types.lanes(ty).unwrap_or(0).min(16);
        self.weighted_sum(ty, vector, |reader, row| {
            (0..columns).fold(reader.module.poison(ty).into(), |whole, column| {
                let element = reader.member(matrix, &[column, row]);
                reader.b().with_lane(whole, column, element)
            })
        })
    }

    fn matrix_times_matrix(&mut self, left: Value, right: Value, ty: Type) -> Value {
        let part = self.module.types.element(ty, 0).unwrap_or(ty);
        let columns = self.module.types.element_count(ty).unwrap_or(0).min(16) as u32;
        (0..columns).fold(self.module.poison(ty).into(), |whole, index| {
            let column = self.member(right, &[index]);
            let product = self.matrix_times_vector(left, column, part);
            self.with_member(whole, &[index], product)
        })
    }

    /// The original builds an array in memory.
    fn construct_in_memory(&mut self, ty: Type, parts: &[Value]) -> Value {
        let (place, zero) = (self.temporary(ty, ""), self.word(0));
        for (index, &part) in (0..).zip(parts) {
            let index = self.word(index);
            let address = self.b().gep(ty, place, &[zero, index]);
            self.b().flag(address, Flags::INBOUNDS);
            self.b().store(part, address, Align::NONE);
        }
        self.b().load(ty, place, Align::NONE)
    }

    /// `value` as a `ty`, by way of a variable.
    fn copied(&mut self, value: Value, ty: Type) -> Result<Value> {
        lanewise_llvm_io::check_type_limits(&self.module)?;
        let (layout, held) = (self.module.layout()?, self.type_of(value));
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

    fn matrix_operation(&mut self, opcode: Spv, ty: Type, first: Value, second: Value) -> Value {
        let (part, outer) = (
            self.module.types.element(ty, 0).unwrap_or(ty),
            self.members(if matches!(opcode, Spv::MatrixTimesScalar | Spv::Transpose) { first } else { second }),
        );
        if opcode == Spv::Transpose {
            let columns: Vec<Vec<Value>> = outer.into_iter().map(|column| self.members(column)).collect();
            let row = |index: usize| {
                self.construct(
                    part,
                    &columns.iter().filter_map(|column| column.get(index).copied()).collect::<Vec<_>>(),
                )
            };
            let rows: Vec<Value> = (0..columns.first().map_or(0, Vec::len)).map(row).collect();
            return self.construct(ty, &rows);
        }
        let compute = |member: Value| match opcode {
            Spv::MatrixTimesScalar => self.scaled(member, second, ".splat"),
            _ => self.scaled(first, member, ".splat"),
        };
        let parts: Vec<Value> = outer.into_iter().map(compute).collect();
        self.construct(ty, &parts)
    }

    fn cast(&mut self, opcode: Spv, value: Value, ty: Type) -> Option<Value> {
        let (from, types) = (self.type_of(value), &self.module.types);
        let bits = |ty| types.int_bits(types.scalar(ty)).or(types.float_kind(types.scalar(ty)).map(FloatKind::bits));
        let (narrows, pointers, size) =
            (bits(ty) < bits(from), (types.is_pointer(from), types.is_pointer(ty)), self.size_type);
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

    fn shuffle(&mut self, vectors: [Value; 2], picks: &[u32]) -> Result<Value> {
        let [Some(first), Some(second)] = vectors.map(|vector| self.module.types.lanes(self.type_of(vector))) else {
            return invalid("expected vectors");
        };
        let longest = first.max(second);
        let [left, right] = [(vectors[0], first), (vectors[1], second)].map(|(vector, lanes)| match lanes == longest {
            true => vector,
            false => {
                let unused = self.module.poison(self.type_of(vector)).into();
                self.b().shuffle(
                    vector,
                    unused,
                    &(0..longest).map(|lane| (lane < lanes).then_some(lane)).collect::<Vec<_>>(),
                )
            }
        });
        let picks: Vec<_> = picks
            .iter()
            .map(|&pick| (pick < first + second).then(|| if pick < first { pick } else { pick - first + longest }))
            .collect();
        if picks.is_empty() { invalid("a shuffle needs components") } else { Ok(self.b().shuffle(left, right, &picks)) }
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
            let signed = match self.has(Quirk::CallsOpenClCopysign) {
                // A constant cannot hold a call.
                _ if self.depth > 0 => self.with_sign_of(remainder, right, ty),
                true => self.builtin("copysign", ty, &[remainder, right], "s", &[]),
                false => self.intrinsic("copysign", 0..1, ty, &[remainder, right]),
            };
            self.fresh_name(signed, if self.has(Quirk::CallsOpenClCopysign) { "copysign" } else { "copysign.res" });
            (signed, self.b().op(Op::FCmp(FloatPredicate::One), &[remainder, signed]))
        } else {
            let (zero, signs) = (self.module.zero(ty).into(), self.b().binary(Xor, left, right));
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
    fn destination(&mut self, instruction: &Words) -> Result<Option<Value>> {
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

    /// The original gives these results through memory.
    fn extended_arithmetic(&mut self, instruction: &Words, ty: Type, left: Value, right: Value) -> Result<Value> {
        let (opcode, destination) = (instruction.opcode, self.destination(instruction)?);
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
        let (opcode, ids) = (instruction.opcode, instruction.operands);
        let is_matrix = |reader: &Self, id: u32| {
            reader.binary.definition(id).is_some_and(|ty| ty.opcode == Spv::TypeCooperativeMatrixKHR)
        };
        let first_type = ids.first().and_then(|&id| self.binary.definition(id)).map_or(0, |first| first.result_type);
        if (is_matrix(self, instruction.result_type) || is_matrix(self, first_type)) && opcode != Spv::Undef {
            return self.friendly(instruction).map(Some);
        }
        if let (Some(&Meaning::Loaded(variable)), Spv::CompositeExtract | Spv::VectorExtractDynamic, &[_, index]) =
            (ids.first().and_then(|&id| self.meanings.get(id as usize)), opcode, ids)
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
        if let (&[value], false, Some(_)) = (ids, is_call, table::left(&table::CASTS, opcode)) {
            return self.value(value).map(|value| self.cast(opcode, value, ty));
        }
        let is_integer = self.module.types.int_bits(self.module.types.scalar(ty)).is_some();
        Ok(Some(match (opcode, ids) {
            (Spv::Undef, _) if lanewise_llvm_io::is_element(&self.module.types, ty) => self.module.undef(ty).into(),
            (Spv::CopyObject, &[value]) => match self.value(value)? {
                value if !self.has(Quirk::CopiesIntegersInMemory) || !is_integer || self.depth > 0 => value,
                value => self.copied(value, ty)?,
            },
            (Spv::CopyLogical, &[value]) => self.value(value).and_then(|value| self.copied(value, ty))?,
            (Spv::CompositeExtract, [whole, indices @ ..]) => {
                self.value(*whole).map(|whole| self.member(whole, indices))?
            }
            (Spv::CompositeInsert, [value, whole, indices @ ..]) => {
                let (value, whole) = (self.value(*value)?, self.value(*whole)?);
                self.with_member(whole, indices, value)
            }
            (Spv::CompositeConstruct, _) if self.module.types.element_count(ty).is_some() => {
                let (parts, is_vector) = (self.values(ids)?, self.module.types.lanes(ty).is_some());
                let flatten = |part: Value| {
                    if is_vector && self.module.types.lanes(self.type_of(part)).is_some() {
                        self.members(part)
                    } else {
                        vec![part]
                    }
                };
                let parts: Vec<Value> = parts.into_iter().flat_map(flatten).collect();
                let is_array = matches!(self.module.types[ty], TypeKind::Array { .. });
                match is_array
                    && self.has(Quirk::BuildsArraysInMemory)
                    && parts.iter().any(|part| part.as_const().is_none())
                {
                    true => self.construct_in_memory(ty, &parts),
                    false => self.construct(ty, &parts),
                }
            }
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
            (Spv::Select, [_, _, _]) => self.values(ids).map(|values| self.b().op(Op::Select, &values))?,
            (Spv::FNegate, [_]) => self.values(ids).map(|values| self.b().op(Op::FNeg, &values))?,
            (Spv::SNegate, &[value]) if is_integer => {
                let (zero, value) = (self.b().int(ty, 0), self.value(value)?);
                self.b().binary(Sub, zero, value)
            }
            (Spv::Not | Spv::LogicalNot, &[value]) if is_integer => {
                let (ones, value) = (self.b().int(ty, -1), self.value(value)?);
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
                let (left, right) = (self.value(left)?, self.value(right)?);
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
