//! A script's bitcode as an object file for Android's own driver, which calls each kernel's `.expand` for a row.

use lanewise_base::{Diagnostic, Result};
use lanewise_elf::{Binding, Object, Relocation, Section, SectionKind, Symbol, SymbolKind};
use lanewise_kir::{self as kir, EntityRef, FuncId};
use lanewise_llvm::Module;
use lanewise_lower::Root;
use lanewise_machine as machine;
use lanewise_native::{Definition, Processor, define, empty_object, refuse_vast_variable};
use lanewise_renderscript::{Exports, SOURCE_TRIPLE};
use lanewise_rs_library::Host;
use rustc_hash::FxHashMap;

use crate::convention::check_convention;
use crate::expand_kernels;
use crate::info::info_text;

// The indices of the sections.
const TEXT: usize = 0;
const CONSTANTS: usize = 1;
const DATA: usize = 2;

/// The processors whose Android has a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverProcessor {
    AArch64,
    Armv7,
    X86_64,
}

pub struct DriverObject<'a> {
    /// What messages call the script.
    pub file: &'a str,
    /// Defines functions that the script only declares.
    pub library: Option<&'a Module>,
    pub processor: DriverProcessor,
    /// Adds `.rs.info`, with these lines at its end.
    pub info: Option<String>,
}

/// What Android's loader looks up, apart from variables.
fn function_names(module: &Module, exports: &Exports) -> Vec<String> {
    let accumulators = exports.reductions.iter().map(|reduction| &reduction.accumulator);
    let kernels = exports.kernels.iter().chain(accumulators);
    let mut names: Vec<String> = kernels.map(|kernel| format!("{}.expand", kernel.name)).collect();
    for reduction in &exports.reductions {
        names.extend(reduction.initializer.clone());
        names.push(reduction.combiner_name());
        names.extend(reduction.out_converter.clone());
    }
    names.extend(exports.invokables.iter().cloned());
    names.extend(["init".into(), ".rs.dtor".into()]);
    names.retain(|name| module.find(name).is_some_and(|id| module[id].as_function().is_some()));
    names.sort();
    names.dedup();
    names
}

/// The exported variables, and then the named functions.
fn roots(module: &Module, exports: &Exports, names: &[String]) -> Vec<Root> {
    let variables = exports.variables.iter().filter_map(|(name, _)| module.find(name));
    let variables = variables.filter(|&id| module[id].as_function().is_none()).map(|id| Root::Variable(0, id));
    let functions = names.iter().filter_map(|name| Some(Root::Function(0, module.find(name)?)));
    variables.chain(functions).collect()
}

impl DriverObject<'_> {
    /// Gives the relocatable object. `prepare` gives a lowered function as the back end takes it.
    pub fn build(
        &self,
        mut module: Module,
        prepare: impl Fn(&kir::Module, FuncId) -> Result<kir::Function>,
    ) -> Result<Vec<u8>> {
        let width = if self.processor == DriverProcessor::Armv7 { 32 } else { 64 };
        if module.layout()?.pointer_bits(0) != width || module.triple.as_str() == SOURCE_TRIPLE {
            let error =
                Diagnostic::unsupported(format!("an object file of anything but the SDK's {width}-bit bitcode"));
            return Err(error.help("`lanewise compile --target cpu` takes any script for any processor"));
        }
        expand_kernels(&mut module)?;
        let exports = Exports::read(&module)?;
        let names = function_names(&module, &exports);
        let modules = [&[&module], self.library.as_slice()].concat();
        let roots = roots(&module, &exports, &names);
        let lowered = lanewise_lower::lower(&modules, &roots, &Host::AndroidDriver.lowering(self.file))?;

        let processor = match self.processor {
            DriverProcessor::AArch64 => Processor::AArch64,
            DriverProcessor::Armv7 => Processor::Armv7,
            DriverProcessor::X86_64 => Processor::X86V2,
        };
        let (mut object, absolute) = empty_object(processor);
        object.add_section(Section::new(".text", SectionKind::Code, 16, Vec::new()));
        object.add_section(Section::new(".rodata", SectionKind::ReadOnly, 16, Vec::new()));
        object.add_section(Section::new(".data", SectionKind::Writable, 16, Vec::new()));
        object.add_section(Section::new(".note.GNU-stack", SectionKind::Unloaded, 1, Vec::new()));
        add_variables(&mut object, &lowered.module, &exports, absolute)?;

        let mut imports = FxHashMap::<FuncId, usize>::default();
        for (name, &id) in names.iter().zip(&lowered.functions) {
            let located = |error: Diagnostic| error.at(lowered.module.place(lowered.module.functions[id].span));
            check_convention(&modules, name, self.processor).map_err(located)?;
            let func = prepare(&lowered.module, id).map_err(located)?;
            for data in func.insts_in(&kir::Cfg::new(&func).order) {
                if let kir::Op::Call(callee) = data.op {
                    check_convention(&modules, &lowered.module.functions[callee].name, self.processor)
                        .map_err(located)?;
                }
            }
            let code = processor.back_end().function(func).map_err(located)?;
            let start =
                define(&mut object, TEXT, Definition::exported(name.clone(), machine::CODE_ALIGN as u64, &code.bytes))
                    .offset;
            for &machine::Relocation { offset, kind, target, addend } in &code.relocations {
                let symbol = match target {
                    machine::Symbol::Global(id) => id.index(),
                    machine::Symbol::Function(id) => {
                        let name = &lowered.module.functions[id].name;
                        *imports.entry(id).or_insert_with(|| object.add_symbol(Symbol::undefined(name)))
                    }
                };
                object.sections[TEXT].relocations.push(Relocation { offset: start + offset, symbol, kind, addend });
            }
        }
        if let Some(more) = &self.info {
            let text = format!("{}{more}\0", info_text(&exports));
            define(&mut object, CONSTANTS, Definition::exported(".rs.info".into(), 1, text.as_bytes()));
        }
        Ok(object.relocatable())
    }
}

/// Symbol `i` becomes global `i`.
fn add_variables(object: &mut Object, module: &kir::Module, exports: &Exports, absolute: u32) -> Result<()> {
    for global in module.globals.values() {
        refuse_vast_variable(global)?;
        if global.external {
            object.add_symbol(Symbol { kind: SymbolKind::Data, ..Symbol::undefined(&global.name) });
            continue;
        }
        let is_exported = exports.variables.iter().any(|(name, _)| *name == global.name);
        let binding = if is_exported { Binding::Global } else { Binding::Local };
        let section = if global.read_only && global.relocations.is_empty() { CONSTANTS } else { DATA };
        let start = define(object, section, Definition::of_variable(global, binding)).offset;
        object.sections[section].relocations.extend(global.relocations.iter().map(|pointer| Relocation {
            offset: start + pointer.offset,
            symbol: pointer.target.index(),
            kind: absolute,
            addend: pointer.addend,
        }));
    }
    Ok(())
}
