//! Writes a prepared module as SPIR-V.
//!
//! Needs what [`prepare`] leaves, and changes nothing. Types, constants and globals are written at their first use. A
//! refusal is kept in the assembler while writing goes on with 0 for the missing id; `Writer::check` then gives it the
//! place of the instruction or global that caused it.

mod assembler;
mod auxiliary;
mod calls;
mod constants;
mod debug;
mod decorations;
mod function;
mod globals;
mod headers;
mod instructions;
mod kernels;
mod loops;
mod types;
mod vector_compute;

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;
use lanewise_spirv::grammar;
use lanewise_spirv::writer::{Section, words_of};

use crate::enumerants::*;
use crate::options::{refusal, untranslatable};
use crate::prepare::{Family, Operation, Operations, has_odd_parts, pipe_storage, prepare, variable_name};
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
    let stated_version = triple_version(triple, &options)?;
    options.max_minor_version = stated_version.or(options.max_minor_version);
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
    writer.out.version(stated_version.unwrap_or(0));
    writer.module()?;
    writer.out.finish(style)
}

/// The minor version in a triple such as `spirv64v1.2`.
fn triple_version(triple: &str, options: &Options) -> Result<Option<u32>> {
    let architecture = triple.split('-').next().unwrap_or("");
    let minor = architecture.split_once("1.").and_then(|(_, minor)| minor.parse().ok());
    match minor > Some(options.minor_limit()) {
        true => Err(refusal("TripleMaxVersionIncompatible: Triple version and maximum version are incompatible.")),
        false => Ok(minor),
    }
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
        let stated = module.metadata.named("spirv.MemoryModel").first().and_then(|&node| module.metadata_int(node, 1));
        let model = stated
            .and_then(|number| MemoryModel::from_u32(number as u32))
            .filter(|_| self.has(Quirk::FollowsStatedModel));
        let model = model.unwrap_or(MemoryModel::OpenCL);
        self.out.emit(Section::Model, Spv::MemoryModel, &[addressing as u32, model as u32], &[]);
        self.source();
        let is_listed = |id, global: &Global| {
            !global.name.starts_with("llvm.")
                && !self.operations.is_fill(id)
                && pipe_storage(module, global.address).is_none()
        };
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
        let mut bodies: SecondaryMap<GlobalId, std::ops::Range<usize>> = SecondaryMap::new();
        for (id, function) in functions {
            self.declare(id);
            self.check(module[id].origin)?;
            let start = self.out.functions().len();
            self.function(id, function)?;
            bodies[id] = start..self.out.functions().len();
        }
        if !self.declared.is_sorted_by_key(|&id| bodies[id].start) {
            let words = self.out.functions();
            *words = self.declared.iter().flat_map(|&id| &words[bodies[id].clone()]).copied().collect();
        }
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
            if let Some(capability) = table::right(&capabilities, name) {
                self.out.capability(capability);
            }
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
        for entry in capabilities.filter_map(|number| grammar::table("Capability").get(number as u32)) {
            self.out.declare_capability(entry);
        }
        self.out.emit(Section::Source, Spv::Source, &[language, version], &[]);
    }
}
