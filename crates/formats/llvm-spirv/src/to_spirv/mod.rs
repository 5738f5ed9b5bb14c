//! Writes a prepared module as SPIR-V.

mod assembler;
mod auxiliary;
mod debug;
mod decorations;
mod function;
mod kernels;
mod values;
mod vector_compute;

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;
use lanewise_spirv::grammar;
use lanewise_spirv::writer::{Section, words_of};

use crate::enumerants::*;
use crate::options::{refusal, untranslatable};
use crate::prepare::{Family, Operation, Operations, prepare, variable_name};
use crate::quirks::Quirk;
use crate::{Options, Style, table};
use assembler::Assembler;

struct Writer<'a> {
    module: &'a Module,
    options: &'a Options,
    operations: &'a Operations,
    layout: DataLayout,
    out: Assembler<'a>,
    /// The id of `OpenCL.std`.
    standard: u32,
    types: SecondaryMap<Type, u32>,
    /// The structs whose fields are being written, and the pointers to them that have been promised.
    open_structs: Vec<(Type, Vec<Type>)>,
    constants: SecondaryMap<Const, u32>,
    /// The aggregates that hold an address or an expression, at any depth.
    is_computed: SecondaryMap<Const, bool>,
    globals: SecondaryMap<GlobalId, u32>,
    /// Each built-in variable's name, type and id.
    variables: Vec<(&'static str, Type, u32)>,
    facts: SecondaryMap<GlobalId, kernels::Facts>,
    /// The functions whose headers have been written, in the order that they get in the module.
    declared: Vec<GlobalId>,
    /// The types of the undefined values that stand in initializers.
    undefined_fields: Vec<Type>,
    debug: debug::State,
}

/// The module is rewritten on the way.
pub fn to_spirv(module: &mut Module, options: &Options) -> Result<Vec<u32>> {
    let triple = module.triple.as_str();
    if !triple.is_empty() && !triple.starts_with("spir") {
        return Err(refusal(format!(
            "InvalidTargetTriple: Expects spir-unknown-unknown or spir64-unknown-unknown. Actual target triple is {triple:.100}"
        )));
    }
    let mut options = options.clone();
    let style = *options.style.get_or_insert(Style::of_module(module));
    let operations = prepare(module, &mut options)?;
    kernels::wrap_called_kernels(module);
    let mut writer = Writer {
        module,
        options: &options,
        operations: &operations,
        layout: module.layout()?,
        out: Assembler::new(&options),
        standard: 0,
        types: SecondaryMap::new(),
        open_structs: Vec::new(),
        constants: SecondaryMap::new(),
        is_computed: SecondaryMap::new(),
        globals: SecondaryMap::new(),
        variables: Vec::new(),
        facts: SecondaryMap::new(),
        declared: Vec::new(),
        undefined_fields: Vec::new(),
        debug: debug::State::default(),
    };
    writer.module()?;
    writer.out.finish(style)
}

impl Writer<'_> {
    fn has(&self, quirk: Quirk) -> bool {
        self.options.has(quirk)
    }

    fn check(&mut self, origin: Origin) -> Result<()> {
        self.out.problem.take().map_or(Ok(()), |problem| Err(problem.at(origin.place())))
    }

    fn module(&mut self) -> Result<()> {
        let module = self.module;
        self.out.capability(Capability::Addresses);
        self.out.capability(Capability::Kernel);
        self.standard = self.out.import("OpenCL.std");
        let is_wide = if module.triple.is_empty() {
            self.layout.pointer_bits(0) == 64
        } else {
            module.triple.as_str().contains("64")
        };
        let addressing = if is_wide { AddressingModel::Physical64 } else { AddressingModel::Physical32 };
        self.out.emit(Section::Model, Spv::MemoryModel, &[addressing as u32, MemoryModel::OpenCL as u32], &[]);
        self.source();
        let is_listed = |id, global: &Global| !global.name.starts_with("llvm.") && !self.operations.is_fill(id);
        let variables =
            module.globals().filter(|&(id, global)| global.as_variable().is_some() && is_listed(id, global));
        for (id, global) in variables.collect::<Vec<_>>() {
            self.global(id);
            self.check(global.origin)?;
        }
        self.functions()?;
        self.annotations();
        if self.options.keeps_auxiliary_data {
            self.auxiliary_data();
        }
        self.entry_points();
        Ok(())
    }

    /// Declarations come first. A definition has the place at which it is first written or called.
    fn functions(&mut self) -> Result<()> {
        let module = self.module;
        let is_written =
            |id: GlobalId| self.operations.by_function[id].is_none() && !module[id].name.starts_with("llvm.dbg.");
        let mut functions: Vec<(GlobalId, &Function)> = module.functions().filter(|(id, _)| is_written(*id)).collect();
        functions.sort_by_key(|(_, function)| !function.is_declaration());
        for &(id, _) in functions.iter().take_while(|(_, function)| function.is_declaration()) {
            self.declare(id);
            self.check(module[id].origin)?;
        }
        self.debug_units();
        let mut bodies: SecondaryMap<GlobalId, Vec<u32>> = SecondaryMap::new();
        for (id, function) in functions {
            self.declare(id);
            self.check(module[id].origin)?;
            self.function(id, function)?;
            bodies[id] = std::mem::take(self.out.functions());
        }
        self.out.functions().extend(self.declared.iter().flat_map(|&id| &bodies[id]));
        Ok(())
    }

    fn source(&mut self) {
        let module = self.module;
        let number =
            |name: &str, index| Some(module.metadata_int(*module.metadata.named(name).first()?, index)? as u32);
        let version = |name| Some(number(name, 0)? * 100_000 + number(name, 1)? * 1000);
        let (language, version) = match (version("opencl.cxx.version"), version("opencl.ocl.version")) {
            (Some(version), _) => (SourceLanguage::CPP_for_OpenCL as u32, version),
            (_, Some(version @ 201_000)) => (SourceLanguage::OpenCL_CPP as u32, version),
            (_, Some(version)) => (SourceLanguage::OpenCL_C as u32, version),
            _ => (number("spirv.Source", 0).unwrap_or(0), number("spirv.Source", 1).unwrap_or(0)),
        };
        let strings = |name| {
            let elements = module.metadata.named(name).iter().flat_map(|&list| module.metadata.elements(list));
            elements.flatten().filter_map(|&element| module.metadata.as_str(element))
        };
        let used = ["opencl.used.extensions", "opencl.used.optional.core.features", "spirv.SourceExtension"]
            .into_iter()
            .flat_map(strings);
        for name in used.collect::<std::collections::BTreeSet<_>>() {
            let capabilities = [
                ("cl_khr_fp16", Capability::Float16),
                ("cl_khr_int64_base_atomics", Capability::Int64Atomics),
                ("cl_khr_int64_extended_atomics", Capability::Int64Atomics),
                ("cl_khr_mipmap_image", Capability::ImageMipmap),
            ];
            table::right(&capabilities, name).into_iter().for_each(|capability| self.out.capability(capability));
            if name.starts_with("cl_khr") || name.starts_with("cl_intel") {
                self.out.emit(Section::Source, Spv::SourceExtension, &words_of(&[], name.as_bytes()), &[]);
            }
        }
        for name in strings("spirv.Extension") {
            match table::EXTENSIONS.split_whitespace().find(|known| *known == name) {
                Some(known) => self.out.extension(known),
                None => self.out.fail(Diagnostic::unsupported(format!("the extension {name:.100}"))),
            }
        }
        let capabilities =
            module.metadata.named("spirv.Capability").iter().filter_map(|&node| module.metadata_int(node, 0));
        capabilities
            .filter_map(|number| grammar::table("Capability").get(number as u32))
            .for_each(|entry| self.out.declare_capability(entry));
        self.out.emit(Section::Source, Spv::Source, &[language, version], &[]);
    }

    fn linkage(&mut self, id: u32, global: &Global) {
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

    fn storage_class(&mut self, space: u32) -> u32 {
        match table::right(&table::STORAGE, space) {
            // Without their extension, the device's and the host's memory are just global.
            Some(StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA) => StorageClass::CrossWorkgroup as u32,
            Some(class) => class as u32,
            None => self.out.refuse(refusal(format!(
                "InvalidModule: Invalid SPIR-V module: address space {space} has no storage class"
            ))),
        }
    }

    /// `pointer` is the type of its address.
    fn variable(&mut self, section: Section, [pointer, id, class]: [u32; 3], held: Type, initializer: Option<u32>) {
        let held = (!self.module.typed_pointers).then(|| self.ty(held));
        let opcode = if held.is_some() { Spv::UntypedVariableKHR } else { Spv::Variable };
        self.out.emit(section, opcode, &[pointer, id, class], &held.into_iter().chain(initializer).collect::<Vec<_>>());
    }

    fn global(&mut self, id: GlobalId) -> u32 {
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
        let constants = &self.module.constants;
        let is_stated = |&value: &Const| {
            let is_implied = global.linkage == Linkage::Common && constants.is_zero(value);
            let is_shown = self.module.types.as_struct(global.value_type).is_some()
                && !self.undefined_fields.contains(&global.value_type)
                && self.has(Quirk::SpellsUndefinedStructs);
            !is_implied && (!constants.is_undefined(value) || is_shown)
        };
        let initializer = variable.initializer.filter(is_stated).map(|value| {
            match self.module.types.as_struct(global.value_type).filter(|_| constants.is_undefined(value)) {
                // An initializer cannot be `OpUndef` itself.
                Some(body) => {
                    self.undefined_fields.extend(&body.fields);
                    let undefined = |&field: &Type| {
                        let ty = self.ty(field);
                        self.out.unique(Section::Globals, Spv::Undef, ty, &[])
                    };
                    let (fields, ty) =
                        (body.fields.iter().map(undefined).collect::<Vec<_>>(), self.ty(global.value_type));
                    self.out.unique(Section::Globals, Spv::ConstantComposite, ty, &fields)
                }
                None => self.constant(value),
            }
        });
        let (pointer, class) = (self.ty(constants.ty(global.address)), self.storage_class(global.address_space));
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

    fn alignment(&mut self, id: u32, align: Align) {
        match align.bytes().map(u32::try_from) {
            Some(Ok(bytes)) => self.out.decorate(id, Decoration::Alignment, &[bytes]),
            Some(Err(_)) => self.out.fail(Diagnostic::limit("an alignment in SPIR-V must be below 2^32")),
            None => {}
        }
    }

    /// The numbers and strings of a metadata tuple, from `first` on.
    fn literals(&self, node: Md, first: usize) -> Vec<u32> {
        let literal = |index| match self.module.metadata_str(node, index) {
            Some(text) => words_of(&[], text.as_bytes()),
            None => self.module.metadata_int(node, index).map(|number| number as u32).into_iter().collect(),
        };
        (first..self.module.metadata.elements(node).len()).flat_map(literal).collect()
    }

    /// Decorations that metadata spells out. Those that the IR itself implies are not repeated.
    fn stated_decorations(&mut self, id: u32, list: Option<Md>) {
        for &node in list.into_iter().flat_map(|list| self.module.metadata.elements(list)).flatten() {
            let entry =
                self.module.metadata_int(node, 0).and_then(|number| grammar::table("Decoration").get(number as u32));
            let implied = [
                Decoration::Alignment,
                Decoration::Constant,
                Decoration::LinkageAttributes,
                Decoration::MaxByteOffset,
                Decoration::BuiltIn,
            ];
            if let Some(entry) = entry.filter(|entry| implied.iter().all(|&own| own as u32 != entry.number)) {
                self.out.decorate_with(id, entry, &self.literals(node, 1));
            }
        }
    }

    /// `__attribute__((annotate("...")))` on globals.
    fn annotations(&mut self) {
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

    /// The variable for a built-in of type `ty`, and whether it is an input.
    fn builtin_variable(&mut self, builtin: &'static grammar::Entry, ty: Type) -> (u32, bool) {
        let is_input = !self.has(Quirk::ConstantBuiltinVariables);
        if let Some(&(.., id)) = self.variables.iter().find(|&&(name, held, _)| name == builtin.name && held == ty) {
            return (id, is_input);
        }
        let name = format!("__spirv_BuiltIn{}", builtin.name);
        let is_own = |&id: &GlobalId| variable_name(&self.module[id]).is_some() && self.module[id].value_type == ty;
        if let Some(own) = self.module.find(&name).filter(is_own) {
            return (self.global(own), self.module[own].address_space == space::INPUT);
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
        (id, is_input)
    }
}
