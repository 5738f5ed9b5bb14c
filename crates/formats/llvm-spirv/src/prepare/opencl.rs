//! OpenCL's built-in functions: the dispatch by name, and those that compute.
//!
//! Each rule gives `None` for a call that is not of its kind, and the next is tried. A call that no rule takes stays a
//! call of an imported function.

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
        let operation = Family::Variable.operation(name)?;
        let result = self.old.ty;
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
        let from = self.b.type_of(value);
        let to = self.old.ty;
        let to_unsigned = !conversion.to.is_signed();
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
        let mut name = stem.to_owned();
        if access.aligned && is_vector {
            name += "a";
        }
        if access.half {
            name += "_half";
        }
        if is_vector {
            name += "n";
        }
        if access.rounding.is_some() {
            name += "_r";
        }
        let mut arguments = arguments.to_vec();
        if stem == "vload" && is_vector {
            arguments.push(self.word(access.components.into()));
        }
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
        let result = self.old.ty;
        let is_float = self.is_float(self.b.type_of(*arguments.first()?));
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
        let widens = self.types().lanes(result).is_some()
            && ["min", "max", "clamp", "mix", "step", "ldexp"].iter().any(|stem| name.contains(stem));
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
        let &first = arguments.first()?;
        let result = self.old.ty;
        self.types().int_bits(self.types().scalar(result))?;
        if matches!(name, "any" | "all") && arguments.len() == 1 {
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
        let rest = name.strip_prefix("dot")?;
        let first = self.b.type_of(*arguments.get(1)?);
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

    /// What the old call returns through its first argument.
    pub(super) fn returned_type(&self) -> Option<Type> {
        let module = &*self.b.module;
        let lists = [self.old.op.as_call()?.attributes, module[module.callee(&self.old)?].as_function()?.attributes];
        lists.into_iter().find_map(|list| module.attributes[list].parameter(0).ty("sret"))
    }

    fn other_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let result = self.old.ty;
        if arguments.is_empty()
            && let Some(scope) = name.strip_prefix("clock_read_")
        {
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
