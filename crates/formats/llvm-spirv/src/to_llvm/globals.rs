//! Variables outside functions, and the headers of functions.

use super::*;

impl Reader<'_> {
    pub(super) fn variable(&mut self, instruction: &Words, pointer: Type) -> Result<Meaning> {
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
        let linked = self.linked(id);
        let space = self.module.types.address_space(pointer).unwrap_or(0);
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
                // OpenCL zeroes a program's variables.
                (None, None) if space == space::GLOBAL => (Linkage::Internal, Some(self.module.zero(held))),
                (None, None) => (Linkage::Internal, Some(self.module.poison(held))),
                (Some(LinkageType::LinkOnceODR), value) => {
                    (Linkage::LinkOnceOdr, value.or_else(|| Some(self.module.zero(held))))
                }
                (Some(LinkageType::Import), value) => (Linkage::AvailableExternally, value),
                (kind, value) => (if kind.is_some() { Linkage::External } else { Linkage::Internal }, value),
            };
        let is_constant = self.is_decorated(id, Decoration::Constant) && linkage != Linkage::Common;
        let align = self.alignment(id)?;
        let stated = self.decoration_list(id);
        let function = AttributeSet(self.vector_compute_attributes(id));
        let attributes = self.module.attributes.intern(AttributeList { function, ..AttributeList::default() });
        self.note_annotations(id, global);
        let own = &mut self.module[global];
        own.kind = GlobalKind::Variable(Variable { initializer, is_constant, attributes, ..Variable::default() });
        own.linkage = linkage;
        own.align = align;
        own.origin = Origin::word(instruction.offset);
        if is_constant && matches!(self.module.types[held], TypeKind::Array { element: Type::I8, .. }) {
            self.module[global].unnamed_address = UnnamedAddress::Global;
        }
        if let Some(list) = stated {
            self.attach(global, "spirv.Decorations", list);
        }
        Ok(Meaning::Value(address.into()))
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

    pub(super) fn function_header(&mut self, instruction: &Words, control: u32, signature: u32) -> Result<Const> {
        let id = instruction.result;
        let signature = self.ty(signature)?;
        if self.module.types.signature(signature).map(|signature| signature.result)
            != Some(self.ty(instruction.result_type)?)
        {
            return invalid("a function needs a function type with its result");
        }
        let kernel = self.entry_points.get(&id).cloned();
        let linked = self.linked(id);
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
            for (parameter, name) in function.parameters.iter_mut().zip(names) {
                parameter.name = name;
            }
        });
        self.argument_facts(global, parameters);
        Ok(())
    }

    fn value_attributes(&mut self, id: u32, ty: Type) -> Result<AttributeSet> {
        let mut set = AttributeSet::default();
        let pointee = self.module.types.pointee(ty);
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
}
