//! A script's bitcode as an object file for Android's own driver, which calls each kernel's `.expand` for a row.

use lanewise_base::{Diagnostic, Result};
use lanewise_elf::{Binding, Object, Relocation, Section, SectionKind, Symbol, SymbolKind};
use lanewise_kir::{self as kir, EntityRef, FuncId};
use lanewise_llvm::{self as llvm, Module};
use lanewise_lower::{Numbering, Options, Root};
use lanewise_portable::{self as portable, Isa, Slots};
use lanewise_renderscript::{Exports, ObjectKind, expand_kernels};
use rustc_hash::FxHashMap;

use crate::library::{MAX_DATA_BYTES, PAGE_BYTES, define, empty_object};
use crate::{Processor, optimize};

const TEXT: usize = 0;
const CONSTANTS: usize = 1;
const DATA: usize = 2;

pub struct DriverObject<'a> {
    /// What messages call the script.
    pub file: &'a str,
    /// Defines functions that the script only declares.
    pub library: Option<&'a Module>,
    pub is_aarch64: bool,
    pub optimize: bool,
    /// Adds `.rs.info`, with these lines at its end.
    pub info: Option<String>,
}

/// What Android's loader looks up, apart from variables.
fn function_names(module: &Module, exports: &Exports) -> Vec<String> {
    let kernels = exports.kernels.iter().chain(exports.reductions.iter().map(|reduction| &reduction.accumulator));
    let parts = exports
        .reductions
        .iter()
        .flat_map(|x| [x.initializer.clone(), Some(x.combiner_name()), x.out_converter.clone()]);
    let mut names: Vec<String> = (kernels.map(|kernel| format!("{}.expand", kernel.name)).chain(parts.flatten()))
        .chain(exports.invokables.iter().cloned().chain(["init".into(), ".rs.dtor".into()]))
        .filter(|name| module.find(name).is_some_and(|id| module[id].as_function().is_some()))
        .collect();
    names.sort();
    names.dedup();
    names
}

fn info_text(exports: &Exports) -> String {
    fn list<T>(title: &str, entries: &[T], line: impl Fn(&T) -> String) -> String {
        let lines = entries.iter().map(|entry| line(entry).replace(['\n', '\0'], " ") + "\n");
        format!("{title}Count: {}\n{}", entries.len(), lines.collect::<String>())
    }
    let reduction = |x: &lanewise_renderscript::Reduction| {
        let [start, end] = [&x.initializer, &x.out_converter].map(|name| name.as_deref().unwrap_or("."));
        let (signature, size, names) =
            (x.accumulator.signature.0, x.accumulator_size, [&x.name, start, &x.accumulator.name]);
        format!("{signature} - {size} - {} - {} - {end} - .", names.join(" - "), x.combiner_name())
    };
    [
        list("exportVar", &exports.variables, |(name, _)| name.clone()),
        list("exportFunc", &exports.invokables, String::clone),
        list("exportForEach", &exports.kernels, |kernel| format!("{} - {}", kernel.signature.0, kernel.name)),
        list("exportReduce", &exports.reductions, reduction),
        list("objectSlot", &exports.object_slots, u32::to_string),
        list("pragma", &exports.pragmas, |(key, value)| format!("{key} - {value}")),
        "isThreadable: yes\n".into(),
    ]
    .concat()
}

impl DriverObject<'_> {
    pub fn compile(&self, mut module: Module) -> Result<Vec<u8>> {
        if module.layout()?.pointer_bits(0) != 64 || module.triple.as_str() == lanewise_renderscript::SOURCE_TRIPLE {
            let error = Diagnostic::unsupported("an object file of anything but the SDK's 64-bit bitcode");
            return Err(error.help("`lanewise compile --target cpu:aarch64` takes any script"));
        }
        expand_kernels(&mut module)?;
        let exports = Exports::read(&module)?;
        let (names, modules) = (function_names(&module, &exports), [&[&module], self.library.as_slice()].concat());
        let variables = exports.variables.iter().filter_map(|(name, _)| module.find(name));
        let variables = variables.filter(|&id| module[id].as_function().is_none()).map(|id| Root::Variable(0, id));
        let functions = names.iter().filter_map(|name| Some(Root::Function(0, module.find(name)?)));
        let (numbering, file) = (Some(Numbering::Flat), self.file);
        let options = Options { numbering, file, keeps_unknown: true, is_script: true, ..Options::default() };
        let lowered = lanewise_lower::lower(&modules, &variables.chain(functions).collect::<Vec<_>>(), &options)?;

        let (processor, isa) =
            if self.is_aarch64 { (Processor::AArch64, Isa::Neon) } else { (Processor::X86V2, Isa::Sse42) };
        let (mut object, absolute) = empty_object(processor);
        let kinds =
            [(".text", SectionKind::Code), (".rodata", SectionKind::ReadOnly), (".data", SectionKind::Writable)];
        object.sections = kinds.map(|(name, kind)| Section::new(name, kind, 16, Vec::new())).into();
        object.add_section(Section::new(".note.GNU-stack", SectionKind::Unloaded, 1, Vec::new()));
        add_variables(&mut object, &lowered.module, &exports, absolute)?;
        let mut imports = FxHashMap::<FuncId, usize>::default();
        for (name, &id) in names.iter().zip(&lowered.functions) {
            let located = |error: Diagnostic| error.at(lowered.module.place(lowered.module.functions[id].span));
            self.check_convention(&modules, name).map_err(located)?;
            let mut func = lanewise_opt::inline_calls(&lowered.module, id)?;
            optimize(&mut func, &lowered.module, self.optimize);
            let code = portable::compile(func, isa, Slots::OnStack).map_err(located)?;
            let (_, start) = define(&mut object, TEXT, name.clone(), Binding::Global, 16, &code.bytes, 0);
            for &portable::Relocation { offset, kind, target, addend } in &code.relocations {
                let symbol = match target {
                    portable::Symbol::Global(id) => id.index(),
                    portable::Symbol::Function(id) => {
                        let name = &lowered.module.functions[id].name;
                        self.check_convention(&modules, name).map_err(located)?;
                        *imports.entry(id).or_insert_with(|| object.add_symbol(Symbol::undefined(name)))
                    }
                };
                object.sections[TEXT].relocations.push(Relocation { offset: start + offset, symbol, kind, addend });
            }
        }
        if let Some(more) = &self.info {
            let text = format!("{}{more}\0", info_text(&exports));
            define(&mut object, CONSTANTS, ".rs.info".into(), Binding::Global, 1, text.as_bytes(), 0);
        }
        Ok(object.relocatable())
    }

    /// Only whole registers are passed as C passes them. On x86-64 the driver also takes objects on the stack, while
    /// the bitcode passes their addresses.
    fn check_convention(&self, modules: &[&Module], name: &str) -> Result<()> {
        let is_plain = |module: &Module, id: llvm::GlobalId| {
            let (types, function) = (&module.types, module[id].as_function()?);
            let (signature, attributes) =
                (types.signature(module[id].value_type)?, &module.attributes[function.attributes]);
            let is_word = |ty| {
                types.is_pointer(ty)
                    || [llvm::Type::I32, llvm::Type::I64, llvm::Type::FLOAT, llvm::Type::DOUBLE].contains(&ty)
            };
            let fits = |(index, &ty)| {
                is_word(ty) && !["byval", "sret"].iter().any(|name| attributes.parameter(index).has(name))
            };
            let result = signature.result;
            let returns_well =
                result == llvm::Type::VOID || is_word(result) || types.int_bits(result).is_some_and(|bits| bits < 32);
            Some(!signature.variadic && returns_well && signature.parameters.iter().enumerate().all(fits))
        };
        let is_value = |kind: &ObjectKind| {
            name.match_indices(&format!("{}{}", kind.name().len(), kind.name()))
                .any(|(at, _)| !name[..at].ends_with(['P', 'K']))
        };
        let is_fine = modules.iter().find_map(|module| is_plain(module, module.find(name)?)) == Some(true);
        if is_fine && (self.is_aarch64 || !ObjectKind::ALL.iter().any(is_value)) {
            return Ok(());
        }
        let error =
            Diagnostic::unsupported(format!("the way in which `{name}` takes its parameters or gives its result"));
        Err(error
            .help("only numbers of 32 or 64 bits and pointers pass between object files; -bclib can define a function"))
    }
}

/// Symbol `i` becomes global `i`.
fn add_variables(object: &mut Object, module: &kir::Module, exports: &Exports, absolute: u32) -> Result<()> {
    for global in module.globals.values() {
        if global.size > MAX_DATA_BYTES || global.align.bytes() > PAGE_BYTES {
            return Err(Diagnostic::limit(format!("`{}` is over 1 GiB, or aligned to over 16 KiB", global.name)));
        } else if global.external {
            object.add_symbol(Symbol { kind: SymbolKind::Data, ..Symbol::undefined(&global.name) });
            continue;
        }
        let binding = if exports.variables.iter().any(|(name, _)| *name == global.name) {
            Binding::Global
        } else {
            Binding::Local
        };
        let section = if global.read_only && global.relocations.is_empty() { CONSTANTS } else { DATA };
        let (_, start) =
            define(object, section, global.name.clone(), binding, global.align.bytes(), &global.data, global.size);
        object.sections[section].relocations.extend(global.relocations.iter().map(|pointer| Relocation {
            offset: start + pointer.offset,
            symbol: pointer.target.index(),
            kind: absolute,
            addend: pointer.addend,
        }));
    }
    Ok(())
}
