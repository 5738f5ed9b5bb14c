//! OpenCL's built-in functions.

use lanewise_builtins::{Builtin, Conversion, VectorAccess};

use super::*;
use crate::options::requires_extension;
use crate::table;

/// Of a parameter. What is no integer counts as signed.
fn sign_of(signature: &builtins::Signature, index: usize) -> Sign {
    match signature.params.get(index).and_then(builtins::Type::scalar) {
        Some(scalar) if !scalar.is_signed() && !scalar.is_float() => Sign::Unsigned,
        _ => Sign::Signed,
    }
}

/// The scope that a name starts with, and the name with `*` in its place.
fn split_scope(name: &str) -> (Option<Scope>, String) {
    let plain = name.trim_start_matches("__");
    let scope = table::GROUP_SCOPES.into_iter().find(|(word, _)| plain.starts_with(&format!("{word}_group_")));
    scope.map_or((None, name.to_owned()), |(word, scope)| (Some(scope), name.replacen(word, "*", 1)))
}

impl Rewriter<'_, '_> {
    pub(super) fn opencl(&mut self, name: &str, signature: &builtins::Signature, arguments: &[Value]) -> Outcome {
        if name == "printf" {
            return self.printf(arguments);
        }
        if let Some(variable) = table::right(&table::VARIABLES, name) {
            return Ok(self.variable(variable.name(), arguments.first().copied()));
        }
        Ok(match Builtin::from_name(name) {
            Builtin::Convert(conversion) if arguments.len() == 1 && signature.params.len() == 1 => {
                self.conversion(conversion, sign_of(signature, 0), arguments[0])
            }
            Builtin::VectorLoad(access) => self.vector_access("vload", access, arguments),
            Builtin::VectorStore(access) => self.vector_access("vstore", access, arguments),
            Builtin::Atomic(operation) if name != "atomic_work_item_fence" => {
                self.opencl_atomic(operation, sign_of(signature, 0), arguments)
            }
            _ => (self.math(name, signature, arguments))
                .or_else(|| self.relation(name, arguments))
                .or_else(|| self.barrier(name, arguments))
                .or_else(|| self.integer_dot(name, signature, arguments))
                .or_else(|| self.direct(name, arguments))
                .or_else(|| self.block_access(name, arguments))
                .or_else(|| self.motion_estimation(name, arguments))
                .or_else(|| self.image_function(name, signature, arguments))
                .or_else(|| self.group_function(name, sign_of(signature, 0), arguments))
                .or_else(|| self.enqueue(name, arguments))
                .or_else(|| self.other_function(name, arguments)),
        })
    }

    pub(super) fn printf(&mut self, arguments: &[Value]) -> Outcome {
        const RELAXED: &str = "SPV_EXT_relaxed_printf_string_address_space";
        let Some(space) = arguments.first().and_then(|&format| self.types().address_space(self.b.type_of(format)))
        else {
            return Ok(None);
        };
        if space != space::CONSTANT && !self.options.allows(RELAXED) {
            let note = " extension should be allowed to translate this module, because this LLVM module contains the printf \
                function with format string, whose address space is not equal to 2 (constant).";
            return Err(requires_extension(RELAXED, note));
        }
        let mut arguments = arguments.to_vec();
        let count = if self.has(Quirk::CastsPrintfPointers) { arguments.len() } else { 1 };
        for argument in arguments.iter_mut().take(count) {
            if self.types().is_pointer(self.b.type_of(*argument)) {
                *argument = self.b.pointing_to(*argument, Type::I8);
            }
        }
        Ok(Family::Extended.operation("printf").map(|operation| self.emit(operation, self.old.ty, &arguments)))
    }

    /// The old call's result, from a built-in variable or its component `index`.
    pub(super) fn variable(&mut self, name: &str, index: Option<Value>) -> Option<Value> {
        let (operation, result) = (Family::Variable.operation(name)?, self.old.ty);
        let Some(index) = index else { return Some(self.emit(operation, result, &[])) };
        self.types().int_bits(result).and(self.types().int_bits(self.b.type_of(index)))?;
        let outside = self.b.int(result, (name.contains("Size") || name.starts_with("Num")).into());
        let known = self.b.module.as_int(index);
        if known >= Some(3) {
            return Some(outside);
        }
        let ty = self.b.module.types.vector(result, 3);
        let vector = self.emit(operation, ty, &[]);
        let component = self.b.op(Op::ExtractElement, &[vector, index]);
        if known.is_some() || self.has(Quirk::UncheckedDimension) {
            return Some(component);
        }
        let is_inside = self.b.compare_with(IntPredicate::Ult, index, 3);
        Some(self.b.select(is_inside, component, outside))
    }

    fn conversion(&mut self, conversion: Conversion, sign: Sign, value: Value) -> Option<Value> {
        let from_unsigned = sign == Sign::Unsigned;
        let (from, to, to_unsigned) = (self.b.type_of(value), self.old.ty, !conversion.to.is_signed());
        let mut saturates = conversion.saturates;
        let opcode = match (self.is_float(from), self.is_float(to)) {
            (true, true) if from == to => return Some(value),
            (true, true) => Spv::FConvert,
            (true, false) if to_unsigned => Spv::ConvertFToU,
            (true, false) => Spv::ConvertFToS,
            (false, true) if from_unsigned => Spv::ConvertUToF,
            (false, true) => Spv::ConvertSToF,
            _ if from_unsigned != to_unsigned && std::mem::take(&mut saturates) => {
                if from_unsigned {
                    Spv::SatConvertUToS
                } else {
                    Spv::SatConvertSToU
                }
            }
            _ if from == to => return Some(value),
            _ if from_unsigned => Spv::UConvert,
            _ => Spv::SConvert,
        };
        let rounding = conversion.rounding.filter(|_| self.is_float(from) || self.is_float(to)).map(|mode| mode as u32);
        let operation = Operation { saturates: saturates && !self.is_float(to), rounding, ..Operation::core(opcode) };
        Some(self.emit(operation, to, &[value]))
    }

    fn vector_access(&mut self, stem: &str, access: VectorAccess, arguments: &[Value]) -> Option<Value> {
        let is_vector = access.components > 1;
        let parts = [
            (access.aligned && is_vector, "a"),
            (access.half, "_half"),
            (is_vector, "n"),
            (access.rounding.is_some(), "_r"),
        ];
        let name =
            parts.into_iter().filter(|(is_there, _)| *is_there).fold(stem.to_owned(), |name, (_, part)| name + part);
        let mut arguments = arguments.to_vec();
        arguments.extend((stem == "vload" && is_vector).then(|| self.word(access.components.into())));
        arguments.extend(access.rounding.map(|mode| self.word(mode as i64)));
        Some(self.emit(Family::Extended.operation(&name)?, self.old.ty, &arguments))
    }

    fn broadcast(&mut self, shape: Type, scalar: Value) -> Value {
        let Some(lanes) = self.types().lanes(shape) else { return scalar };
        let ty = self.b.module.types.shaped_like(shape, self.b.module.type_of(self.b.function, scalar));
        let empty = self.b.module.undef(ty).into();
        let first = self.b.with_lane(empty, 0, scalar);
        self.b.shuffle(first, empty, &vec![Some(0); lanes.min(16) as usize])
    }

    fn math(&mut self, name: &str, signature: &builtins::Signature, arguments: &[Value]) -> Option<Value> {
        let (result, is_float) = (self.old.ty, self.is_float(self.b.type_of(*arguments.first()?)));
        let name = match name {
            "max" | "min" if is_float => format!("f{name}_common"),
            "clamp" if is_float => "fclamp".to_owned(),
            _ if Family::Extended.entry(name).is_some()
                && !name.starts_with("vload")
                && !name.starts_with("vstore") =>
            {
                name.to_owned()
            }
            _ => format!("{}_{name}", if sign_of(signature, 0) == Sign::Unsigned { "u" } else { "s" }),
        };
        if name == "fma" && self.options.allows("SPV_KHR_fma") && !self.has(Quirk::IgnoresNewerExtensions) {
            return Some(self.core(Spv::FmaKHR, result, arguments));
        }
        let operation = Family::Extended.operation(&name)?;
        // OpenCL lets a scalar stand for a vector in these, and SPIR-V does not.
        let widens = ["min", "max", "clamp", "mix", "step", "ldexp"].iter().any(|stem| name.contains(stem));
        let widen = |&value: &Value| {
            if widens && self.types().lanes(self.b.type_of(value)).is_none() {
                self.broadcast(result, value)
            } else {
                value
            }
        };
        let arguments: Operands = arguments.iter().map(widen).collect();
        Some(self.emit(operation, result, &arguments))
    }

    fn relation(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (&first, result) = (arguments.first()?, self.old.ty);
        self.types().int_bits(self.types().scalar(result))?;
        if let ("any" | "all", [_]) = (name, arguments) {
            let ty = self.b.type_of(first);
            self.types().int_bits(self.types().scalar(ty))?;
            let mut truth = self.b.compare_with(IntPredicate::Slt, first, 0);
            if self.types().lanes(ty).is_some() {
                truth = self.core(if name == "any" { Spv::Any } else { Spv::All }, Type::I1, &[truth]);
            }
            return Some(self.widen_truth(truth, result, 1));
        }
        let instruction = table::right(&table::RELATIONS, name)?;
        let instruction = if instruction == Spv::LessOrGreater && !self.has(Quirk::KeepsDeprecatedInstructions) {
            Spv::FOrdNotEqual
        } else {
            instruction
        };
        let ty = self.truth_like(result);
        let truth = self.core(instruction, ty, arguments);
        Some(self.widen_truth(truth, result, if self.types().lanes(result).is_some() { -1 } else { 1 }))
    }

    /// `dot` of integers, `dot_acc_sat` and their packed forms.
    fn integer_dot(&mut self, name: &str, signature: &builtins::Signature, arguments: &[Value]) -> Option<Value> {
        let (rest, first) = (name.strip_prefix("dot")?, self.b.type_of(*arguments.get(1)?));
        if self.is_float(first) {
            return (name == "dot" && self.types().lanes(first).is_none())
                .then(|| self.b.binary(BinaryOp::FMul, arguments[0], arguments[1]));
        }
        let packed = rest.split_once("_4x8packed_").map(|(_, signs)| signs.as_bytes());
        let unsigned = |index: usize| {
            packed.map_or(sign_of(signature, index) == Sign::Unsigned, |signs| signs.get(index) == Some(&b'u'))
        };
        let mut arguments = arguments.to_vec();
        if unsigned(0) && !unsigned(1) {
            arguments.swap(0, 1);
        }
        arguments.extend(
            self.types().lanes(first).is_none().then(|| self.word(PackedVectorFormat::PackedVectorFormat4x8Bit as i64)),
        );
        let (plain, accumulating) = match (unsigned(0), unsigned(1)) {
            (false, false) => (Spv::SDot, Spv::SDotAccSat),
            (true, true) => (Spv::UDot, Spv::UDotAccSat),
            _ => (Spv::SUDot, Spv::SUDotAccSat),
        };
        let opcode = if rest.starts_with("_acc_sat") { accumulating } else { plain };
        let is_known = rest.is_empty() || rest == "_acc_sat" || packed.is_some();
        is_known.then(|| self.core(opcode, self.old.ty, &arguments))
    }

    fn direct(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (scope, pattern) = split_scope(name);
        let row = table::DIRECT.iter().find(|row| row.function == pattern && self.is_available(row.instruction))?;
        let mut operands = Vec::new();
        operands.extend(scope.map(|scope| self.scope_word(scope)));
        operands.extend(row.group_operation.map(|operation| self.word(operation as i64)));
        let letters = row.shape.bytes().skip(1).chain(std::iter::repeat(b'-'));
        operands.extend(
            arguments
                .iter()
                .zip(letters)
                .map(|(&value, letter)| if letter == b'b' { self.as_truth(value) } else { value }),
        );
        if !row.shape.starts_with('b') {
            return Some(self.core(row.instruction, self.old.ty, &operands));
        }
        let truth = self.core(row.instruction, Type::I1, &operands);
        Some(self.widen_truth(truth, self.old.ty, 1))
    }

    fn group_function(&mut self, name: &str, sign: Sign, arguments: &[Value]) -> Option<Value> {
        let ((scope, pattern), result) = (split_scope(name), self.old.ty);
        let (rest, scope, (&value, others)) = (pattern.strip_prefix("*_group_")?, scope?, arguments.split_first()?);
        if rest == "broadcast" {
            let mut place = *others.first()?;
            if others.len() > 1 {
                let ty = self.b.module.types.vector(self.b.type_of(place), others.len() as u32);
                place = (0..).zip(others).fold(self.b.module.undef(ty).into(), |vector, (index, &part)| {
                    self.b.with_lane(vector, index, part)
                });
            }
            let scope = self.scope_word(scope);
            return Some(self.core(Spv::GroupBroadcast, result, &[scope, value, place]));
        }
        let (is_uniform, rest) =
            (!rest.contains("non_uniform") && !rest.contains("clustered"), rest.trim_start_matches("non_uniform_"));
        let (operation, rest) = (0..)
            .zip(table::GROUP_OPERATIONS)
            .find_map(|(number, prefix)| Some((number, rest.strip_prefix(prefix)?)))?;
        let rest = rest.trim_start_matches("bitwise_");
        let letter = match rest {
            _ if self.is_float(result) => "F",
            "min" | "max" if sign == Sign::Unsigned => "U",
            "min" | "max" => "S",
            _ => "I",
        };
        let arithmetic = table::right(&table::GROUP_ARITHMETIC, rest)?.replace('?', letter);
        let name = match rest {
            _ if !is_uniform => format!("GroupNonUniform{arithmetic}"),
            "add" | "min" | "max" => format!("Group{arithmetic}"),
            _ => format!("Group{arithmetic}KHR"),
        };
        let value = if rest.starts_with("logical") { self.as_truth(value) } else { value };
        let operands = [&[self.scope_word(scope), self.word(operation), value], others].concat();
        let combined = self.emit(Family::Core.operation(&name)?, self.b.type_of(value), &operands);
        Some(self.widen_truth(combined, result, 1))
    }

    /// What a pointer was before any casts.
    pub(super) fn uncast(&self, mut value: Value) -> Value {
        while let Some(Instruction { op: Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast), operands, .. }) =
            value.as_inst().map(|inst| &self.b.function[inst])
        {
            value = operands[0];
        }
        value
    }

    /// What a variable holds, or else what the pointer's type says.
    pub(super) fn held_type(&self, pointer: Value) -> Option<Type> {
        match self.uncast(pointer) {
            Value::Const(constant) => self.b.module.global_behind(constant).map(|id| self.b.module[id].value_type),
            Value::Inst(inst) if matches!(self.b.function[inst].op, Op::Alloca { .. }) => {
                self.b.function[inst].op.named_type()
            }
            other => self.types().pointee(self.b.type_of(other)),
        }
    }

    /// The function of a block, its literal, and the literal's size and alignment.
    fn block(&mut self, function: Value, literal: Value) -> Option<[Value; 4]> {
        let function = self.b.module[self.b.module.global_behind(self.uncast(function).as_const()?)?].address.into();
        let ty = self.held_type(literal)?;
        let (size, align) = (self.layout.store_size(self.types(), ty), self.layout.preferred_align(self.types(), ty));
        Some([function, self.b.pointing_to(literal, Type::I8), self.word(size as i64), self.word(align as i64)])
    }

    fn enqueue(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        if let (Some(instruction), [range @ .., function, literal]) =
            (table::right(&table::KERNEL_QUERIES, name), arguments)
        {
            let operands = [range, &self.block(*function, *literal)?].concat();
            return Some(self.core(instruction, self.old.ty, &operands));
        }
        let has_events = name.strip_prefix("__enqueue_kernel_")?.contains("events");
        let (head, rest) = arguments.split_at_checked(if has_events { 6 } else { 3 })?;
        let mut operands = head.to_vec();
        if !has_events {
            let event = if self.has(Quirk::TypedPointers) {
                OpenClType::DeviceEvent.as_pointer(&mut self.b.module.types)
            } else {
                OpenClType::DeviceEvent.as_target(&mut self.b.module.types)
            };
            let list = self.b.module.pointer_to(event, space::GENERIC);
            let none = self.b.module.zero(list).into();
            operands.extend([self.word(0), none, none]);
        }
        operands.extend(self.block(*rest.first()?, *rest.get(1)?)?);
        if let &[_, _, count, sizes] = rest {
            let size_type = self.types().pointee(self.b.type_of(sizes)).unwrap_or_else(|| self.size_type());
            for index in 0..self.b.module.as_int(count).filter(|&count| count < 1 << 12)? {
                let index = self.word(index as i64);
                operands.push(self.b.op(Op::gep(size_type), &[sizes, index]));
            }
        }
        Some(self.core(Spv::EnqueueKernel, self.old.ty, &operands))
    }

    fn range(&mut self, dimensions: u64, place: Value, arguments: &[Value]) -> Option<Value> {
        let size = self.size_type();
        let ty = if dimensions == 1 {
            self.b.type_of(*arguments.first()?)
        } else {
            self.b.module.types.array(size, dimensions)
        };
        let read = |&value: &Value| match self.types().is_pointer(self.b.type_of(value)) {
            true => {
                let array = self.b.pointing_to(value, ty);
                self.b.load(ty, array, Align::NONE)
            }
            false => value,
        };
        let (values, zero): (Vec<Value>, Value) = (arguments.iter().map(read).collect(), self.b.module.zero(ty).into());
        let operands = match values[..] {
            [global] => [global, zero, zero],
            [global, local] => [global, local, zero],
            [offset, global, local] => [global, local, offset],
            _ => return None,
        };
        let range = self.core(Spv::BuildNDRange, self.returned_type()?, &operands);
        Some(self.b.store(range, place, Align::NONE))
    }

    /// What the old call returns through its first argument.
    pub(super) fn returned_type(&self) -> Option<Type> {
        let module = &*self.b.module;
        let lists = [self.old.op.as_call()?.attributes, module[module.callee(&self.old)?].as_function()?.attributes];
        lists.into_iter().find_map(|list| module.attributes[list].parameter(0).ty("sret"))
    }

    fn other_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let result = self.old.ty;
        if let (Some(scope), []) = (name.strip_prefix("clock_read_"), arguments) {
            let scope = self.scope_word(table::right(&table::CLOCK_SCOPES, scope.trim_start_matches("hilo_"))?);
            return Some(self.core(Spv::ReadClockKHR, result, &[scope]));
        }
        Some(match (name, arguments) {
            ("__translate_sampler_initializer", &[bits]) => self.literal_sampler(self.b.module.as_int(bits)?, result),
            ("ndrange_1D" | "ndrange_2D" | "ndrange_3D", [place, rest @ ..]) => {
                self.range(u64::from(name.as_bytes()[8] - b'0'), *place, rest)?
            }
            ("async_work_group_copy" | "async_work_group_strided_copy", &[to, from, count, ref stride @ .., event]) => {
                let stride = stride.first().copied().unwrap_or_else(|| self.b.int(self.b.type_of(count), 1));
                let scope = self.scope_word(Scope::Workgroup);
                self.core(Spv::GroupAsyncCopy, result, &[scope, to, from, count, stride, event])
            }
            ("wait_group_events", &[count, events]) => {
                let scope = self.scope_word(Scope::Workgroup);
                self.core(Spv::GroupWaitEvents, result, &[scope, count, events])
            }
            ("get_fence", &[_]) => {
                let semantics = self.core(Spv::GenericPtrMemSemantics, result, arguments);
                self.b.binary_with(BinaryOp::LShr, semantics, 8)
            }
            (_, &[pointer]) => {
                let space = table::right(&table::SPACE_CASTS, name.trim_start_matches("__").strip_prefix("to_")?)?;
                let class = self.word(table::right(&table::STORAGE, space)? as i64);
                let mut pointer = self.b.pointing_to(pointer, self.types().pointee(result).unwrap_or(Type::I8));
                if self.has(Quirk::CastsBeforeSpaceCast) && pointer == arguments[0] {
                    pointer = self.b.typed(Op::Cast(CastOp::Bitcast), self.b.type_of(pointer), &[pointer]);
                }
                self.core(Spv::GenericCastToPtrExplicit, result, &[pointer, class])
            }
            _ => return None,
        })
    }
}
