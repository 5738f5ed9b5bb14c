//! Variables outside functions, with their linkage and decorations.

use super::*;

impl Writer<'_> {
    pub(super) fn global(&mut self, id: GlobalId) -> u32 {
        let global = &self.module[id];
        if self.globals[id] != 0 {
            return self.globals[id];
        }
        let variable = match &global.kind {
            GlobalKind::Variable(variable) => variable,
            GlobalKind::Function(_) => {
                self.globals[id] = self.out.id();
                return self.globals[id];
            }
            _ => return self.out.refuse(Diagnostic::unsupported(format!("the alias @{} in SPIR-V", global.name))),
        };
        if global.address_space == space::PRIVATE && !self.has(Quirk::KeepsPrivateGlobals) {
            let text = lanewise_llvm_io::variable_text(self.module, id);
            return self.out.refuse(untranslatable(format_args!(
                "Global variable cannot have Function storage class. Consider setting a proper address space.\nOriginal LLVM value:\n{text}"
            )));
        }
        // An initializer that names its own variable meets this mark.
        if std::mem::replace(&mut self.facts[id].is_open, true) {
            return self.out.refuse(Diagnostic::unsupported(format!(
                "the initializer of @{}, which depends on itself",
                global.name
            )));
        }
        if global.address_space == space::GENERIC && !self.has(Quirk::AllocatesInAnySpace) {
            return self
                .out
                .refuse(Diagnostic::unsupported(format!("@{} in the generic address space in SPIR-V", global.name)));
        }
        let initializer = variable.initializer.and_then(|value| self.initializer(global, value));
        let pointer = self.ty(self.module.constants.ty(global.address));
        let class = self.storage_class(global.address_space);
        let result = self.out.id();
        self.globals[id] = result;
        self.variable(Section::Globals, [pointer, result, class], global.value_type, initializer);
        self.out.name(result, global.name.as_bytes());
        self.linkage(result, global);
        if variable.is_constant {
            self.out.decorate(result, Decoration::Constant, &[]);
        }
        self.alignment(result, global.align);
        if let Some(entry) = variable_name(global).and_then(|name| Family::Variable.entry(name)) {
            self.out.require(entry);
            self.out.decorate(result, Decoration::BuiltIn, &[entry.number]);
        }
        self.vector_compute_decorations(result, &self.module.attributes[variable.attributes].function);
        self.stated_decorations(result, self.module.metadata.attached(&global.attachments, "spirv.Decorations"));
        result
    }

    /// `None` where the variable says as much without one.
    fn initializer(&mut self, global: &Global, value: Const) -> Option<u32> {
        let module = self.module;
        if global.linkage == Linkage::Common && module.constants.is_zero(value) {
            return None;
        }
        if global.linkage == Linkage::AvailableExternally && !self.has(Quirk::InitializesImports) {
            return None;
        }
        if !module.constants.is_undefined(value) {
            return Some(self.constant(value));
        }
        if !self.has(Quirk::SpellsUndefinedStructs) || self.undefined_fields.contains(&global.value_type) {
            return None;
        }
        // An initializer cannot be `OpUndef` itself.
        let body = module.types.as_struct(global.value_type)?;
        self.undefined_fields.extend(&body.fields);
        let mut fields = Vec::new();
        for &field in &body.fields {
            let ty = self.ty(field);
            fields.push(self.out.unique(Section::Globals, Spv::Undef, ty, &[]));
        }
        let ty = self.ty(global.value_type);
        Some(self.out.unique(Section::Globals, Spv::ConstantComposite, ty, &fields))
    }

    /// `pointer` is the type of its address.
    pub(super) fn variable(
        &mut self,
        section: Section,
        [pointer, id, class]: [u32; 3],
        held: Type,
        initializer: Option<u32>,
    ) {
        let held = (!self.module.typed_pointers).then(|| self.ty(held));
        let opcode = if held.is_some() { Spv::UntypedVariableKHR } else { Spv::Variable };
        self.out.emit(section, opcode, &[pointer, id, class], &held.into_iter().chain(initializer).collect::<Vec<_>>());
    }

    /// The variable for a built-in of type `ty`, made on first use.
    pub(super) fn builtin_variable(&mut self, builtin: &'static grammar::Entry, ty: Type) -> kernels::UsedVariable {
        let is_input = !self.has(Quirk::ConstantBuiltinVariables);
        if let Some(&(.., id)) = self.variables.iter().find(|&&(name, held, _)| name == builtin.name && held == ty) {
            return kernels::UsedVariable { id, is_input };
        }
        let name = format!("__spirv_BuiltIn{}", builtin.name);
        let is_own = |&id: &GlobalId| variable_name(&self.module[id]).is_some() && self.module[id].value_type == ty;
        if let Some(own) = self.module.find(&name).filter(is_own) {
            return kernels::UsedVariable {
                id: self.global(own),
                is_input: self.module[own].address_space == space::INPUT,
            };
        }
        let class = if is_input { StorageClass::Input } else { StorageClass::UniformConstant } as u32;
        let held = self.ty(ty);
        let pointer = self.pointer_type(class, held);
        let id = self.out.id();
        self.variable(Section::Globals, [pointer, id, class], ty, None);
        self.out.name(id, name.as_bytes());
        self.out.require(builtin);
        self.link(id, name.as_bytes(), LinkageType::Import);
        self.out.decorate(id, Decoration::Constant, &[]);
        self.out.decorate(id, Decoration::BuiltIn, &[builtin.number]);
        self.variables.push((builtin.name, ty, id));
        kernels::UsedVariable { id, is_input }
    }

    pub(super) fn storage_class(&mut self, space: u32) -> u32 {
        match table::right(&table::STORAGE, space) {
            // Without their extension, the device's and the host's memory are just global.
            Some(StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA) => StorageClass::CrossWorkgroup as u32,
            Some(class) => class as u32,
            None => self.out.refuse(refusal(format!(
                "InvalidModule: Invalid SPIR-V module: address space {space} has no storage class"
            ))),
        }
    }

    pub(super) fn linkage(&mut self, id: u32, global: &Global) {
        const ONCE: &str = "SPV_KHR_linkonce_odr";
        let kind = match global.linkage {
            Linkage::Internal | Linkage::Private => return,
            _ if global.is_declaration() => LinkageType::Import,
            Linkage::AvailableExternally if global.as_variable().is_some() => LinkageType::Import,
            Linkage::LinkOnceOdr if self.options.allows(ONCE) && !self.has(Quirk::IgnoresNewerExtensions) => {
                self.out.extension(ONCE);
                LinkageType::LinkOnceODR
            }
            _ => LinkageType::Export,
        };
        self.link(id, global.name.as_bytes(), kind);
    }

    fn link(&mut self, id: u32, name: &[u8], kind: LinkageType) {
        let mut operands = words_of(&[], name);
        operands.push(kind as u32);
        self.out.decorate(id, Decoration::LinkageAttributes, &operands);
    }

    pub(super) fn alignment(&mut self, id: u32, align: Align) {
        match align.bytes().map(u32::try_from) {
            Some(Ok(bytes)) => self.out.decorate(id, Decoration::Alignment, &[bytes]),
            Some(Err(_)) => self.out.fail(Diagnostic::limit("an alignment in SPIR-V must be below 2^32")),
            None => {}
        }
    }

    /// The numbers and strings of a metadata tuple, from `first` on.
    pub(super) fn literals(&self, node: Md, first: usize) -> Vec<u32> {
        let literal = |index| match self.module.metadata_str(node, index) {
            Some(text) => words_of(&[], text.as_bytes()),
            None => self.module.metadata_int(node, index).map(|number| number as u32).into_iter().collect(),
        };
        (first..self.module.metadata.elements(node).len()).flat_map(literal).collect()
    }

    /// Decorations that metadata spells out. Those that the IR itself implies are not repeated.
    pub(super) fn stated_decorations(&mut self, id: u32, list: Option<Md>) {
        for &node in list.into_iter().flat_map(|list| self.module.metadata.elements(list)).flatten() {
            let entry =
                self.module.metadata_int(node, 0).and_then(|number| grammar::table("Decoration").get(number as u32));
            let implied =
                [Decoration::Alignment, Decoration::LinkageAttributes, Decoration::MaxByteOffset, Decoration::BuiltIn];
            if let Some(entry) = entry.filter(|entry| implied.iter().all(|&own| own as u32 != entry.number)) {
                if entry.capabilities().eq(["Shader"]) {
                    self.out.capability(Capability::Shader);
                }
                self.out.decorate_with(id, entry, &self.literals(node, 1));
            }
        }
    }

    /// `__attribute__((annotate("...")))` on globals.
    pub(super) fn annotations(&mut self) {
        let module = self.module;
        let initializer = |id: GlobalId| module[id].as_variable()?.initializer;
        let Some(list) = module.find("llvm.global.annotations").and_then(initializer) else { return };
        let behind = |mut constant: Const| {
            while let Constant::Expr { operands, .. } = &module.constants[constant] {
                constant = operands[0];
            }
            module.global_behind(constant)
        };
        for &entry in module.constants[list].operands() {
            if let &[target, text, ..] = module.constants[entry].operands()
                && let Some((target, text)) = behind(target).zip(behind(text).and_then(initializer))
                && let Constant::Bytes(text) = &module.constants[text]
            {
                let target = self.global(target);
                self.out.decorate(
                    target,
                    Decoration::UserSemantic,
                    &words_of(&[], text.strip_suffix(&[0]).unwrap_or(text)),
                );
            }
        }
    }
}
