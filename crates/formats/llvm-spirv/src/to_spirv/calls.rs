//! Calls: of functions, and of the operations that stand for the instructions which LLVM lacks.

use lanewise_spirv::Walk;
use lanewise_spirv::grammar::Kind;

use super::function::{Body, Words};
use super::*;

impl Body<'_, '_> {
    pub(super) fn call(&mut self, inst: Inst, call: &Instruction) {
        let module = self.w.module;
        let Some(callee) = module.callee(call).filter(|&id| call.op.named_type() == Some(module[id].value_type)) else {
            return self.w.out.fail(crate::options::requires_extension("SPV_INTEL_function_pointers", ""));
        };
        if module[callee].name.starts_with("llvm.dbg.") {
            return self.debug_call(module[callee].name.as_str(), call);
        }
        match self.operation(call) {
            None => self.function_call(inst, call, callee),
            Some(operation) => match operation.family {
                Family::Core => self.core_call(inst, call, operation),
                Family::Extended => self.extended_call(inst, call, operation.entry()),
                Family::Variable => self.variable_load(inst, call, operation.entry()),
            },
        }
    }

    fn operation(&self, call: &Instruction) -> Option<Operation> {
        self.w.operations.by_function[self.w.module.callee(call)?]
    }

    fn function_call(&mut self, inst: Inst, call: &Instruction, callee: GlobalId) {
        if self.w.module[callee].as_function().is_some_and(|own| own.parameters.len() != call.arguments().len()) {
            return self.w.out.fail(refusal(super::types::VARIADIC));
        }
        self.w.declare(callee);
        self.w.facts[self.id].callees.push(callee);
        let mut operands = Words::from_slice(&[self.w.global(callee)]);
        for (index, &argument) in call.arguments().iter().enumerate() {
            let value = self.value(argument);
            operands.push(self.w.sized_parameter(callee, index).map_or(value, |ty| self.bitcast(value, ty)));
        }
        self.locate(call);
        self.result(Spv::FunctionCall, inst, call, &operands);
    }

    fn variable_load(&mut self, inst: Inst, call: &Instruction, builtin: &'static grammar::Entry) {
        let variable = self.w.builtin_variable(builtin, call.ty);
        self.w.facts[self.id].variables.push(variable);
        self.locate(call);
        let align = self.w.layout.align(&self.w.module.types, call.ty) as u32;
        self.result(Spv::Load, inst, call, &[variable.id, MemoryAccess::ALIGNED.bits(), align]);
    }

    /// An instruction of `OpenCL.std`.
    fn extended_call(&mut self, inst: Inst, call: &Instruction, entry: &grammar::Entry) {
        if entry.name == "printf" {
            let format = call.arguments().first().map_or(Type::VOID, |&value| self.type_of(value));
            if self.w.module.types.address_space(format) != Some(space::CONSTANT) {
                self.w.out.extension("SPV_EXT_relaxed_printf_string_address_space");
            }
        }
        let mut operands = self.by_grammar(entry, call.arguments());
        self.locate(call);
        operands.insert_from_slice(0, &[self.w.standard, entry.number]);
        self.result(Spv::ExtInst, inst, call, &operands);
    }

    fn core_call(&mut self, inst: Inst, call: &Instruction, operation: Operation) {
        let entry = operation.entry();
        let refusal = || untranslatable(format_args!("Op{} as a call", entry.name));
        let Some(opcode) = operation.opcode() else {
            // So new an instruction needs an extension, whose name is the better message.
            self.w.out.require(entry);
            return self.w.out.fail(refusal());
        };
        if opcode.is_plain_constant() || opcode.is_spec_constant() {
            self.value(inst.into());
            return;
        }
        self.operand_capabilities(opcode, call);
        if entry.name.starts_with("SubgroupAvc") {
            for name in entry.capabilities() {
                self.w.out.capability_named(name);
            }
        }
        let mut operands = match (opcode, call.arguments()) {
            (Spv::CooperativeMatrixLengthKHR, &[matrix]) => Words::from_slice(&[self.w.ty(self.type_of(matrix))]),
            (_, arguments) => self.by_grammar(entry, arguments),
        };
        self.locate(call);
        if matches!(opcode, Spv::AccessChain | Spv::UntypedAccessChainKHR)
            && !self.w.module.typed_pointers
            && let [matrix, ..] = call.arguments()
        {
            let held = matrix.as_inst().and_then(|inst| self.function[inst].op.named_type()).unwrap_or(Type::I8);
            operands.insert(0, self.w.ty(held));
            return self.result(Spv::UntypedAccessChainKHR, inst, call, &operands);
        }
        if entry.has_result() != entry.has_type() || (!entry.has_result() && call.ty != Type::VOID) {
            return self.w.out.fail(refusal());
        }
        if entry.has_result() {
            self.result(opcode, inst, call, &operands);
        } else {
            self.emit(opcode, &operands);
        }
        if operation.saturates {
            self.w.out.decorate(self.results[inst], Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = operation.rounding {
            self.w.out.decorate(self.results[inst], Decoration::FPRoundingMode, &[mode]);
        }
    }

    /// A call that stands for a constant of the module.
    pub(super) fn constant_call(&mut self, call: &Instruction) -> Option<u32> {
        let module = self.w.module;
        let opcode =
            self.operation(call)?.opcode().filter(|opcode| opcode.is_plain_constant() || opcode.is_spec_constant())?;
        let ty = self.w.ty(call.ty);
        let arguments = call.arguments();
        let (opcode, operands) = match (opcode, arguments) {
            (Spv::SpecConstant, &[_, Value::Const(default)]) => self.specialization_default(call.ty, default)?,
            _ => (opcode, self.by_grammar(opcode.entry(), arguments)),
        };
        let is_repeated = opcode == Spv::ConstantSampler && self.w.has(Quirk::RepeatsSamplers);
        if opcode.is_plain_constant() && !is_repeated {
            return Some(self.w.out.unique(Section::Globals, opcode, ty, &operands));
        }
        let is_integer = opcode == Spv::SpecConstant && module.types.int_bits(call.ty).is_some();
        let section = if is_integer { Section::IntegerConstants } else { Section::Globals };
        let id = self.w.out.id();
        self.w.out.emit(section, opcode, &[ty, id], &operands);
        if !matches!(opcode, Spv::SpecConstantComposite | Spv::ConstantSampler) {
            self.w.out.decorate(id, Decoration::SpecId, &[module.as_int(*arguments.first()?)? as u32]);
        }
        Some(id)
    }

    /// The opcode and the operands of a scalar specialisation constant.
    fn specialization_default(&self, ty: Type, default: Const) -> Option<(Spv, Words)> {
        let module = self.w.module;
        let bits = match module.constants[default] {
            Constant::Int(0) if ty == Type::I1 => return Some((Spv::SpecConstantFalse, Words::new())),
            Constant::Int(_) if ty == Type::I1 => return Some((Spv::SpecConstantTrue, Words::new())),
            Constant::Float(bits) => bits as u64,
            _ => module.constants.as_int(default)?,
        };
        let mut words = Words::from_slice(&[bits as u32]);
        if self.w.layout.bits(&module.types, ty) > 32 {
            words.push((bits >> 32) as u32);
        }
        Some((Spv::SpecConstant, words))
    }

    /// Arguments as ids or as literals, as the grammar has them.
    fn by_grammar(&mut self, entry: &grammar::Entry, arguments: &[Value]) -> Words {
        let mut walk = Walk::after_result(entry);
        let module = self.w.module;
        let operand = |&value: &Value| {
            let kind = walk.next_kind();
            let function = value
                .as_const()
                .and_then(|constant| module.global_behind(constant))
                .filter(|&id| module[id].as_function().is_some());
            match (kind, module.as_int(value)) {
                (Kind::Id, _) => match function.filter(|_| entry.name.contains("Kernel")) {
                    Some(block) => self.w.global(block),
                    None => self.value(value),
                },
                (_, Some(number)) => {
                    walk.saw(kind, number as u32, || None);
                    if let Kind::Enum(table) = kind {
                        for part in table.parts(number as u32).flatten() {
                            self.w.out.require(part);
                        }
                    }
                    number as u32
                }
                _ => self.w.out.refuse(untranslatable(format_args!("an operand of {} must be a constant", entry.name))),
            }
        };
        arguments.iter().map(operand).collect()
    }

    /// The capabilities that depend on an instruction's operands.
    fn operand_capabilities(&mut self, opcode: Spv, call: &Instruction) {
        let types = &self.w.module.types;
        let arguments = call.arguments();
        let first = arguments.first().map_or(Type::VOID, |&value| self.type_of(value));
        let last = arguments.last().map_or(Type::VOID, |&value| self.type_of(value));
        let bits = self.w.layout.bits(types, call.ty);
        let capability = match (opcode, bits) {
            (Spv::AtomicFAddEXT, 16) => {
                self.w.out.implied_extension("SPV_EXT_shader_atomic_float_add");
                Capability::AtomicFloat16AddEXT
            }
            (Spv::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
            (Spv::AtomicFAddEXT, 64) => Capability::AtomicFloat64AddEXT,
            (Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT, 16) => Capability::AtomicFloat16MinMaxEXT,
            (Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
            (Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT, 64) => Capability::AtomicFloat64MinMaxEXT,
            _ if opcode.is_atomic() && (call.ty == Type::I64 || last == Type::I64) => Capability::Int64Atomics,
            (Spv::Dot, _) if types.float_kind(call.ty) == Some(FloatKind::BFloat) => Capability::BFloat16DotProductKHR,
            (Spv::SDot | Spv::UDot | Spv::SUDot | Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat, _) => {
                match (types.lanes(first), types.scalar(first)) {
                    (None, _) => Capability::DotProductInput4x8BitPacked,
                    (Some(4), Type::I8) => Capability::DotProductInput4x8Bit,
                    _ => Capability::DotProductInputAll,
                }
            }
            (Spv::ImageWrite | Spv::ImageRead, _) if arguments.len() > 4 => Capability::ImageMipmap,
            (Spv::GroupNonUniformBroadcast, _) if arguments.last().is_some_and(|lane| lane.as_const().is_none()) => {
                let minor = if self.w.has(Quirk::BroadcastsAnyLaneEarly) { 3 } else { 5 };
                return self.w.out.version(minor);
            }
            (Spv::CopyMemorySized, _) if arguments.len() > 5 => return self.w.out.version(4),
            _ => return,
        };
        self.w.out.capability(capability);
    }
}
