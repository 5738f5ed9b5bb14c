//! Types, constants, variables and the headers of functions: all that has an id outside functions.

use lanewise_llvm_io::{MAX_NESTING, elements_fit, is_element, is_lane};

use super::*;

impl Reader<'_> {
    /// Translates `id` first if need be.
    pub(super) fn meaning(&mut self, id: u32) -> Result<Meaning> {
        match self.meanings.get(id as usize) {
            Some(Meaning::Open) => return invalid(format_args!("the id {id} depends on itself")),
            Some(Meaning::Unknown) | None => {}
            Some(&known) => return Ok(known),
        }
        let instruction = self.definition(id)?;
        if self.depth == MAX_NESTING {
            return Err(Diagnostic::limit(format!("types or constants are nested more than {MAX_NESTING} deep")));
        }
        self.meanings[id as usize] = Meaning::Open;
        self.depth += 1;
        let meaning = if instruction.opcode.declares_type() {
            self.new_type(&instruction).map(Meaning::Type)
        } else {
            self.new_value(&instruction)
        };
        self.depth -= 1;
        self.meanings[id as usize] = meaning.map_err(|error| error.at(instruction.place()))?;
        Ok(self.meanings[id as usize])
    }

    pub(super) fn ty(&mut self, id: u32) -> Result<Type> {
        if let Meaning::Type(ty) = self.meaning(id)? {
            Ok(ty)
        } else {
            invalid(format_args!("the id {id} is not a type"))
        }
    }

    pub(super) fn element_type(&mut self, id: u32) -> Result<Type> {
        self.ty(id).and_then(|ty| {
            if is_element(&self.module.types, ty) { Ok(ty) } else { invalid("no value can have this type") }
        })
    }

    pub(super) fn constant(&mut self, id: u32) -> Result<Const> {
        if let Meaning::Value(Value::Const(constant)) = self.meaning(id)? {
            Ok(constant)
        } else {
            invalid(format_args!("the id {id} is not a constant"))
        }
    }

    pub(super) fn number(&mut self, id: u32) -> Result<u64> {
        self.constant(id).and_then(|constant| {
            self.module.constants.as_int(constant).map_or_else(|| invalid("expected an integer"), Ok)
        })
    }

    pub(super) fn opaque_type(&mut self, ty: OpenClType) -> Type {
        if !self.has(Quirk::TypedPointers) {
            return ty.as_target(&mut self.module.types);
        }
        let types = &mut self.module.types;
        match ty {
            OpenClType::Pipe(_) if self.is_cpp => ty.as_spirv_pointer(types),
            _ => ty.as_pointer(types),
        }
    }

    fn address_space(class: u32) -> Result<u32> {
        table::address_space(class).ok_or_else(|| Diagnostic::unsupported(format!("storage class {class}")))
    }

    fn new_type(&mut self, instruction: &Words) -> Result<Type> {
        let opencl = match (instruction.opcode, instruction.operands) {
            (Spv::TypeVoid, _) => return Ok(Type::VOID),
            (Spv::TypeBool, _) => return Ok(Type::I1),
            (Spv::TypeInt, &[bits @ (8 | 16 | 32 | 64), ..]) => return Ok(self.module.types.int(bits)),
            (Spv::TypeFloat, &[16, encoding]) if encoding == FPEncoding::BFloat16KHR as u32 => {
                return Ok(self.module.types.intern(TypeKind::Float(FloatKind::BFloat)));
            }
            (Spv::TypeFloat, &[bits @ (16 | 32 | 64)]) => {
                return Ok([Type::HALF, Type::FLOAT, Type::DOUBLE][bits as usize / 32]);
            }
            (Spv::TypeVector | Spv::TypeVectorIdEXT, &[lane, count, ..]) => {
                let (lane, count) = (
                    self.ty(lane)?,
                    if instruction.opcode == Spv::TypeVectorIdEXT { self.number(count)? } else { count.into() },
                );
                let is_valid = is_lane(&self.module.types, lane) && (1..=4096).contains(&count);
                return if is_valid {
                    Ok(self.module.types.vector(lane, count as u32))
                } else {
                    invalid("invalid vector type")
                };
            }
            (Spv::TypeArray | Spv::TypeMatrix | Spv::TypeRuntimeArray, &[element, ref count @ ..]) => {
                let count = match (instruction.opcode, count.first()) {
                    (Spv::TypeArray, Some(&id)) => self.number(id)?,
                    (_, count) => count.map_or(0, |&count| count.min(16).into()),
                };
                let element = self.element_type(element)?;
                return Ok(self.module.types.array(element, count));
            }
            (Spv::TypeStruct, fields) => {
                let name = Some(self.name(instruction.result)).filter(|name| !name.is_empty());
                let ty = self.module.types.declare_struct(name.unwrap_or("structtype".into()));
                // A pointer among the fields may lead back here, even if the struct was reached through that pointer.
                self.meanings[instruction.result as usize] = Meaning::Type(ty);
                let reopen = |field: &&u32| matches!(self.meanings.get(**field as usize), Some(Meaning::Open));
                let open: Vec<u32> = fields.iter().filter(reopen).copied().collect();
                open.into_iter().for_each(|field| self.meanings[field as usize] = Meaning::Unknown);
                let fields = fields.iter().map(|&field| self.element_type(field)).collect::<Result<_>>()?;
                let packed = self.is_decorated(instruction.result, Decoration::CPacked);
                self.module.types.define_struct(ty, fields, packed);
                return Ok(ty);
            }
            (Spv::TypeOpaque, name) => return Ok(self.module.types.declare_struct(string(name).0[..].into())),
            (Spv::TypePointer | Spv::TypeUntypedPointerKHR, &[class, ref pointee @ ..]) => {
                let pointee = pointee.first().map_or(Ok(Type::I8), |&pointee| self.ty(pointee))?;
                return Ok(self
                    .module
                    .pointer_to(if pointee == Type::VOID { Type::I8 } else { pointee }, Self::address_space(class)?));
            }
            (Spv::TypeFunction, [result, parameters @ ..]) => {
                let (result, parameters) =
                    (self.ty(*result)?, parameters.iter().map(|&id| self.element_type(id)).collect::<Result<_>>()?);
                return Ok(self.module.types.function(result, parameters));
            }
            (Spv::TypeCooperativeMatrixKHR, [element, numbers @ ..]) => {
                let (types, integers) = (
                    vec![self.ty(*element)?],
                    numbers.iter().map(|&id| Ok(self.number(id)? as u32)).collect::<Result<_>>()?,
                );
                return Ok(self.module.types.intern(TypeKind::Target {
                    name: "spirv.CooperativeMatrixKHR".into(),
                    types,
                    integers,
                }));
            }
            (Spv::TypeImage, [sampled, numbers @ ..]) => {
                Image::from_numbers(self.ty(*sampled)?, numbers).map(OpenClType::Image)
            }
            (opcode @ (Spv::TypeSampledImage | Spv::TypeVmeImageINTEL), &[image, ..]) => {
                match self.ty(image).map(|ty| OpenClType::of(&self.module.types, ty))? {
                    Some(OpenClType::Image(image)) if opcode == Spv::TypeSampledImage => {
                        Some(OpenClType::SampledImage(image))
                    }
                    Some(OpenClType::Image(image)) => Some(OpenClType::VmeImage(image)),
                    _ => None,
                }
            }
            (Spv::TypeBufferSurfaceINTEL, &[access, ..]) => {
                return self.surface_type(access).map_or_else(|| invalid("unknown access qualifier"), Ok);
            }
            (Spv::TypePipe, &[access @ 0..=2, ..]) => Some(OpenClType::Pipe(access)),
            (opcode, _) => OpenClType::of_struct(&opcode.name().replacen("Type", "spirv.", 1)),
        };
        opencl
            .map(|ty| self.opaque_type(ty))
            .ok_or_else(|| Diagnostic::unsupported(format!("this Op{}", instruction.entry.name)))
    }

    fn new_value(&mut self, instruction: &Words) -> Result<Meaning> {
        let (opcode, id) = (instruction.opcode, instruction.result);
        if instruction.result_type == 0 {
            return invalid(format_args!("the id {id} is not a value"));
        }
        let ty = if opcode == Spv::Function {
            self.ty(instruction.result_type)?
        } else {
            self.element_type(instruction.result_type)?
        };
        let setting = self
            .decorated(id, Decoration::SpecId)
            .find_map(|words| table::right(&self.options.specializations, *words.first()?));
        let constant = match (opcode, instruction.operands) {
            (Spv::ConstantTrue | Spv::ConstantFalse | Spv::SpecConstantTrue | Spv::SpecConstantFalse, _)
                if ty == Type::I1 =>
            {
                let default = matches!(opcode, Spv::ConstantTrue | Spv::SpecConstantTrue);
                self.module.int(ty, setting.map_or(default, |bits| bits != 0).into())
            }
            (Spv::Constant | Spv::SpecConstant, words) => {
                let bits =
                    setting.unwrap_or(words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word)));
                match self.module.types[ty] {
                    TypeKind::Int(_) => self.module.int(ty, bits as i64),
                    TypeKind::Float(kind) => self
                        .module
                        .constants
                        .intern(ty, Constant::Float((bits & u64::MAX >> (64 - kind.bits())).into())),
                    _ => return invalid("a number needs a numeric type"),
                }
            }
            (Spv::ConstantNull, _) => self.module.zero(ty),
            (Spv::Undef, _) => self.module.undef(ty),
            (Spv::ConstantComposite | Spv::SpecConstantComposite, elements)
                if !matches!(self.module.types[ty], TypeKind::Target { .. }) =>
            {
                let member = |(index, &element)| self.constituent(element, self.module.types.element(ty, index));
                let elements = (0..).zip(elements).map(member).collect::<Result<Vec<_>>>()?;
                if !elements_fit(&self.module, ty, &elements) {
                    return invalid("the constituents do not fit the type");
                }
                self.module.aggregate(ty, elements)
            }
            (Spv::SpecConstantOp, [number, operands @ ..]) => {
                let Some(entry) = grammar::opcodes().get(*number) else { return invalid("unknown opcode") };
                let Some(opcode) = Spv::from_u32(*number) else { return Err(unimplemented_opcode(*number)) };
                self.computed(&Words { opcode, entry, operands, ..*instruction })?
            }
            (Spv::Variable | Spv::UntypedVariableKHR, &[class, ..])
                if class != StorageClass::Function as u32
                    || self.has(Quirk::KeepsPrivateGlobals) && self.function.layout.is_empty() =>
            {
                return self.variable(instruction, ty);
            }
            (Spv::Function, &[control, signature, ..]) => self.function_header(instruction, control, signature)?,
            _ => return invalid(format_args!("the id {id} is not available here")),
        };
        Ok(Meaning::Value(constant.into()))
    }

    /// An untyped pointer is read with the pointee that made it, which the composite's type may not have.
    fn constituent(&mut self, id: u32, wanted: Option<Type>) -> Result<Const> {
        let constant = self.constant(id)?;
        let own = self.module.constants.ty(constant);
        let space = |ty| self.module.types.address_space(ty);
        Ok(match wanted.filter(|&wanted| wanted != own && space(own).is_some() && space(own) == space(wanted)) {
            Some(wanted) => self.module.expression(Op::Cast(CastOp::Bitcast), Flags::NONE, wanted, &[constant]),
            None => constant,
        })
    }

    /// Translates an instruction on constants, and turns what that builds into constants.
    fn computed(&mut self, instruction: &Words) -> Result<Const> {
        let outer = (std::mem::take(&mut self.function), self.block);
        self.block = self.function.append_block("");
        let result = self.operation(instruction);
        let scratch = std::mem::replace(&mut self.function, outer.0);
        self.block = outer.1;
        let (result, mut made) = (result?, FxHashMap::default());
        let constant = |made: &FxHashMap<Inst, Const>, value: Value| {
            value.as_const().or_else(|| made.get(&value.as_inst()?).copied())
        };
        for (inst, Instruction { op, ty, flags, operands, .. }) in scratch.instructions() {
            let parts = operands.iter().map(|&operand| constant(&made, operand)).collect::<Option<Vec<_>>>();
            let is_pure = !matches!(op, Op::Call(_) | Op::Load(_) | Op::Store(_) | Op::Alloca { .. } | Op::Phi)
                && !op.is_terminator();
            let Some(parts) = parts.filter(|_| {
                is_pure && lanewise_llvm_io::check_operation(&self.module, &scratch, op, *flags, *ty, operands).is_ok()
            }) else {
                return invalid("this operation cannot make a constant");
            };
            let folded = lanewise_llvm_io::fold(&mut self.module, op, *ty, &parts);
            made.insert(inst, folded.unwrap_or_else(|| self.module.expression(op.clone(), *flags, *ty, &parts)));
        }
        result
            .and_then(|value| constant(&made, value))
            .map_or_else(|| invalid("this operation cannot make a constant"), Ok)
    }

    /// What a variable holds, and the id of its initializer.
    pub(super) fn contents(&mut self, instruction: &Words, pointer: Type) -> Result<(Type, Option<u32>)> {
        let Some(pointee) = self.module.types.pointee(pointer) else {
            return invalid("a variable needs a pointer type");
        };
        match (instruction.opcode, instruction.operands) {
            (Spv::UntypedVariableKHR, [_, held, rest @ ..]) => Ok((self.element_type(*held)?, rest.first().copied())),
            (_, operands) => Ok((pointee, operands.get(1).copied())),
        }
    }

    /// The name under which it is linked, and how. An unknown kind is an export.
    fn linked(&self, id: u32) -> Option<(Text, LinkageType)> {
        self.decorated(id, Decoration::LinkageAttributes).map(string).find_map(|(name, rest)| {
            let kind = LinkageType::from_u32(*rest.first()?).unwrap_or(LinkageType::Export);
            Some((name[..].into(), kind))
        })
    }

    fn variable(&mut self, instruction: &Words, pointer: Type) -> Result<Meaning> {
        let id = instruction.result;
        let (held, initializer) = self.contents(instruction, pointer)?;
        let builtin = self.decorated(id, Decoration::BuiltIn).find_map(|words| BuiltIn::from_u32(*words.first()?));
        if let Some(builtin) = builtin.filter(|_| !self.options.builtins_as_globals) {
            return Ok(Meaning::Builtin(builtin, None));
        }
        let sampler =
            initializer.filter(|&id| self.binary.definition(id).is_some_and(|own| own.opcode == Spv::ConstantSampler));
        if let Some(sampler) = sampler {
            return Ok(Meaning::Sampler(sampler));
        }
        let (linked, space) = (self.linked(id), self.module.types.address_space(pointer).unwrap_or(0));
        let name = builtin
            .map(|builtin| format!("__spirv_BuiltIn{}", builtin.name()).into())
            .or(linked.clone().map(|(name, _)| name));
        let global = self.module.add_global(
            name.unwrap_or_else(|| self.name(id)),
            held,
            space,
            GlobalKind::Variable(Variable::default()),
        );
        let address = self.module[global].address;
        self.meanings[id as usize] = Meaning::Value(address.into());
        let (linkage, initializer) =
            match (linked.map(|(_, kind)| kind), initializer.map(|id| self.constant(id)).transpose()?) {
                (_, Some(value)) if self.has(Quirk::TypedPointers) && self.module.constants.ty(value) != held => {
                    return invalid("the initializer has another type");
                }
                (kind, None) if kind == Some(LinkageType::Import) || builtin.is_some() => (Linkage::External, None),
                (Some(LinkageType::Export), None) => (Linkage::Common, Some(self.module.zero(held))),
                (None, None) => (Linkage::Internal, Some(self.module.poison(held))),
                (Some(LinkageType::LinkOnceODR), value) => {
                    (Linkage::LinkOnceOdr, value.or_else(|| Some(self.module.zero(held))))
                }
                (Some(LinkageType::Import), value) => (Linkage::AvailableExternally, value),
                (kind, value) => (if kind.is_some() { Linkage::External } else { Linkage::Internal }, value),
            };
        let (is_constant, align) =
            (self.is_decorated(id, Decoration::Constant) && linkage != Linkage::Common, self.alignment(id)?);
        let stated = self.decoration_list(id);
        let function = AttributeSet(self.vector_compute_attributes(id));
        let attributes = self.module.attributes.intern(AttributeList { function, ..AttributeList::default() });
        self.note_annotations(id, global);
        let own = &mut self.module[global];
        own.kind = GlobalKind::Variable(Variable { initializer, is_constant, attributes, ..Variable::default() });
        (own.linkage, own.align, own.origin) = (linkage, align, Origin::word(instruction.offset));
        if is_constant && matches!(self.module.types[held], TypeKind::Array { element: Type::I8, .. }) {
            self.module[global].unnamed_address = UnnamedAddress::Global;
        }
        stated.into_iter().for_each(|list| self.attach(global, "spirv.Decorations", list));
        Ok(Meaning::Value(address.into()))
    }

    fn function_header(&mut self, instruction: &Words, control: u32, signature: u32) -> Result<Const> {
        let (id, signature) = (instruction.result, self.ty(signature)?);
        if self.module.types.signature(signature).map(|signature| signature.result)
            != Some(self.ty(instruction.result_type)?)
        {
            return invalid("a function needs a function type with its result");
        }
        let (kernel, linked) = (self.entry_points.get(&id).cloned(), self.linked(id));
        let name = kernel.clone().or(linked.clone().map(|(name, _)| name)).unwrap_or_else(|| self.name(id));
        // Some writers give a kernel's name both to its entry point and to the function that this calls.
        if let Some(earlier) = kernel.as_ref().and_then(|name| self.module.find_bytes(name.as_bytes())) {
            self.module.rename(earlier, name.with_suffix(".body"));
        }
        let global = self.module.add_function(name, signature);
        let mut set = AttributeSet(vec![Attribute::Flag("nounwind")]);
        let control = FunctionControl::from_bits_retain(control);
        let skips_optimization = control.contains(FunctionControl::OPT_NONE_EXT);
        let stays_a_call = control.contains(FunctionControl::DONT_INLINE) || skips_optimization;
        let reads_nothing = control.contains(FunctionControl::CONST);
        let flags = [
            (control.contains(FunctionControl::INLINE) && !stays_a_call, "alwaysinline"),
            (stays_a_call, "noinline"),
            (control.contains(FunctionControl::PURE) && !reads_nothing, "readonly"),
            (reads_nothing, "readnone"),
            (skips_optimization, "optnone"),
        ];
        set.0.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| Attribute::Flag(name)));
        set.0.extend(self.vector_compute_attributes(id));
        self.note_annotations(id, global);
        let list =
            AttributeList { function: set, result: self.value_attributes(id, Type::I8)?, parameters: Vec::new() };
        let is_intrinsic = self.module[global].name.starts_with("llvm.");
        self.module.edit(global, |module, function| {
            function.convention = match kernel {
                Some(_) => CallingConvention::SPIR_KERNEL,
                None if is_intrinsic => CallingConvention::default(),
                None => CallingConvention::SPIR_FUNC,
            };
            function.attributes = module.attributes.intern(list);
        });
        let start = self.binary.instructions.partition_point(|other| other.offset <= instruction.offset);
        let mut following =
            self.binary.instructions[start..].iter().filter(|own| !matches!(own.opcode, Spv::Line | Spv::NoLine));
        let parameters: Vec<&Words> =
            following.clone().take_while(|own| own.opcode == Spv::FunctionParameter).collect();
        let has_body = following.nth(parameters.len()).is_some_and(|next| next.opcode != Spv::FunctionEnd);
        self.parameters(global, &parameters)?;
        let own = &mut self.module[global];
        own.origin = Origin::word(instruction.offset);
        own.linkage = match linked {
            _ if kernel.is_some() || !has_body => Linkage::External,
            Some((_, LinkageType::LinkOnceODR)) => Linkage::LinkOnceOdr,
            Some(_) => Linkage::External,
            None => Linkage::Internal,
        };
        Ok(own.address)
    }

    fn value_attributes(&mut self, id: u32, ty: Type) -> Result<AttributeSet> {
        let (mut set, pointee) = (AttributeSet::default(), self.module.types.pointee(ty));
        let is_integer = self.module.types.int_bits(self.module.types.scalar(ty)).is_some();
        let stated = self
            .decorated(id, Decoration::FuncParamAttr)
            .filter_map(|words| FunctionParameterAttribute::from_u32(*words.first()?));
        for name in stated.filter_map(|attribute| table::left(&table::PARAMETER_ATTRIBUTES, attribute)) {
            match (name, pointee) {
                ("byval" | "sret", Some(pointee)) => set.insert(Attribute::Type(name, pointee)),
                ("zeroext" | "signext", _) if is_integer => set.insert(Attribute::Flag(name)),
                ("noalias" | "nocapture" | "readonly" | "readnone", Some(_)) => set.insert(Attribute::Flag(name)),
                _ => {}
            }
        }
        if pointee.is_some() {
            set.0.extend(self.alignment(id)?.bytes().map(|bytes| Attribute::Int("align", bytes)));
            set.0.extend(
                self.decoration_number(id, Decoration::MaxByteOffset, Decoration::MaxByteOffsetId)?
                    .filter(|&bytes| bytes != 0)
                    .map(|bytes| Attribute::Int("dereferenceable", bytes)),
            );
        }
        Ok(set)
    }

    fn parameters(&mut self, global: GlobalId, parameters: &[&Words]) -> Result<()> {
        let types = parameters.iter().map(|parameter| self.ty(parameter.result_type)).collect::<Result<Vec<_>>>()?;
        if !parameters.is_empty()
            && self
                .module
                .types
                .signature(self.module[global].value_type)
                .is_none_or(|signature| signature.parameters != types)
        {
            return invalid("the parameters do not fit the function's type");
        }
        let sets = parameters
            .iter()
            .zip(types)
            .map(|(parameter, ty)| {
                let mut set = self.value_attributes(parameter.result, ty)?;
                set.0.extend(self.vector_compute_attributes(parameter.result));
                Ok(set)
            })
            .collect::<Result<_>>()?;
        let names: Vec<Text> = parameters.iter().map(|parameter| self.name(parameter.result)).collect();
        self.module.edit(global, |module, function| {
            function.attributes = module.attributes.changed(function.attributes, |list| list.parameters = sets);
            function.parameters.iter_mut().zip(names).for_each(|(parameter, name)| parameter.name = name);
        });
        self.argument_facts(global, parameters);
        Ok(())
    }
}
