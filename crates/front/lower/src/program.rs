//! The whole job: linking by name, and the lists of functions and variables that are still to do.

use lanewise_base::{Diagnostic, Place, Result, Span};
use lanewise_kir::{self as kir, FuncId, Function, Type};
use lanewise_llvm::{self as llvm, GlobalKind, Linkage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::function::lower_function;
use crate::shape::Unit;
use crate::{Lowered, Options, Root};

/// A global of one of the modules.
pub type Symbol = (usize, llvm::GlobalId);

pub struct Program<'m> {
    pub units: Vec<Unit<'m>>,
    pub options: &'m Options<'m>,
    definitions: FxHashMap<&'m [u8], Symbol>,
    /// The functions that may reach `printf`. Each takes the print buffer as a last parameter.
    printers: FxHashSet<Symbol>,
    /// With [`Options::has_function_pointers`], the functions whose addresses are taken.
    pub pointed_to: Vec<llvm::GlobalId>,
}

/// What has been made so far.
#[derive(Default)]
pub struct Output {
    pub module: kir::Module,
    pub print_formats: Vec<kir::PrintFormat>,
    pub rocm_formats: Vec<String>,
    pub variables: FxHashMap<Symbol, kir::GlobalId>,
    pub variables_to_fill: Vec<(Symbol, kir::GlobalId)>,
    /// The local memory of the work-group functions, by the bytes of their values.
    pub group_cells: FxHashMap<u64, kir::GlobalId>,
    functions: FxHashMap<Symbol, FuncId>,
    functions_to_lower: Vec<(Symbol, FuncId)>,
    file_of_scope: FxHashMap<(usize, llvm::Md), u32>,
}

impl Output {
    pub fn function(&mut self, symbol: Symbol) -> FuncId {
        *self.functions.entry(symbol).or_insert_with(|| {
            let id = self.module.functions.push(Function::default());
            self.functions_to_lower.push((symbol, id));
            id
        })
    }
}

impl<'m> Program<'m> {
    pub fn new(modules: &[&'m llvm::Module], options: &'m Options<'m>) -> Result<Program<'m>> {
        let units = modules.iter().map(|module| Unit::new(module, options)).collect::<Result<_>>()?;
        let pointed_to = match modules {
            [module] if options.has_function_pointers => crate::indirect::pointed_to_functions(module),
            _ => Vec::new(),
        };
        let mut program =
            Program { units, options, definitions: FxHashMap::default(), printers: FxHashSet::default(), pointed_to };
        if modules.len() > 1 {
            program.link()?;
        }
        if options.rocm_printing.is_none() && modules.iter().any(|module| module.find("printf").is_some()) {
            program.find_printers();
        }
        Ok(program)
    }

    pub fn global(&self, (unit, id): Symbol) -> &'m llvm::Global {
        &self.units[unit].module[id]
    }

    fn symbols(&self) -> Vec<Symbol> {
        let of_unit = |(index, unit): (usize, &Unit<'m>)| unit.module.order.iter().map(move |&id| (index, id));
        self.units.iter().enumerate().flat_map(of_unit).collect()
    }

    fn link(&mut self) -> Result<()> {
        for symbol in self.symbols() {
            let global = self.global(symbol);
            if global.is_declaration() || global.linkage.is_local() || global.name.is_empty() {
                continue;
            }
            let earlier = *self.definitions.entry(global.name.as_bytes()).or_insert(symbol);
            if earlier != symbol && global.linkage == Linkage::External {
                if self.global(earlier).linkage == Linkage::External {
                    return Err(Diagnostic::invalid(format!("`{}` is defined in two linked programs", global.name)));
                }
                self.definitions.insert(global.name.as_bytes(), symbol);
            }
        }
        Ok(())
    }

    /// The definition that a symbol stands for, through linking and aliases; else its declaration.
    pub fn resolve(&self, mut symbol: Symbol) -> Symbol {
        // A cycle of aliases ends here as an alias, which every user refuses.
        for _ in 0..64 {
            let global = self.global(symbol);
            if !global.linkage.is_local() {
                symbol = self.definitions.get(global.name.as_bytes()).copied().unwrap_or(symbol);
            }
            let GlobalKind::Alias(target) = self.global(symbol).kind else { break };
            let Some(id) = self.units[symbol.0].module.global_behind(target) else { break };
            symbol.1 = id;
        }
        symbol
    }

    fn find_printers(&mut self) {
        let mut callers: FxHashMap<Symbol, Vec<Symbol>> = FxHashMap::default();
        let mut found = Vec::new();
        for symbol in self.symbols() {
            let module = self.units[symbol.0].module;
            let global = self.global(symbol);
            let Some(function) = global.as_function() else { continue };
            for callee in function.instructions().filter_map(|(_, inst)| module.callee(inst)) {
                callers.entry(self.resolve((symbol.0, callee))).or_default().push(symbol);
            }
            found.extend((global.name == "printf" && global.is_declaration()).then_some(symbol));
        }
        while let Some(callee) = found.pop() {
            found.extend(callers.remove(&callee).into_iter().flatten().filter(|&caller| self.printers.insert(caller)));
        }
    }

    /// The type of the function's hidden last parameter, if it has one.
    pub fn print_buffer(&self, symbol: Symbol) -> Result<Option<Type>> {
        self.printers.contains(&symbol).then(|| self.units[symbol.0].pointer(1, kir::Space::Global)).transpose()
    }

    /// The position in the source if there is debug information, else that in the input.
    pub fn span(&self, out: &mut Output, unit: usize, debug: Option<llvm::Md>, origin: llvm::Origin) -> Span {
        let module = self.units[unit].module;
        let mut file = |scope: llvm::Md, node: llvm::Md| match out.file_of_scope.get(&(unit, scope)) {
            Some(&file) => Some(file),
            None => {
                let file = out.module.files.intern(module.source_line(node)?.file);
                Some(*out.file_of_scope.entry((unit, scope)).or_insert(file))
            }
        };
        let in_source = debug.and_then(|node| match module.metadata.as_location(node) {
            Some(at) => Some(Span { file: file(at.scope, node)?, line: at.line, column: at.column }),
            None => Some(Span { file: file(node, node)?, line: module.source_line(node)?.line, column: 0 }),
        });
        in_source.filter(|span| span.is_known()).unwrap_or(Span { file: 0, line: origin.line, column: origin.column })
    }

    pub fn span_of_global(&self, out: &mut Output, symbol: Symbol) -> Span {
        let global = self.global(symbol);
        self.span(out, symbol.0, global.attachments.get(llvm::MdKind::DBG), global.origin)
    }

    pub fn place(&self, out: &Output, span: Span) -> Place {
        if span.is_known() { out.module.place(span) } else { llvm::Origin::word(span.column).place() }
    }

    pub fn lower(&self, roots: &[Root]) -> Result<Lowered> {
        let mut out = Output::default();
        let mut kernels = Vec::new();
        let mut functions = Vec::new();
        out.module.files.intern(if self.options.file.is_empty() { "<input>" } else { self.options.file });
        for &root in roots {
            match root {
                Root::Function(unit, id) => functions.push(out.function(self.resolve((unit, id)))),
                Root::Variable(unit, id) => _ = self.variable(&mut out, (unit, id))?,
                Root::Kernel(unit, id) => {
                    let function = out.module.functions.push(Function::default());
                    let mut interface = self.interface((unit, id), function);
                    out.module.functions[function] = lower_function(self, &mut out, (unit, id), Some(&mut interface))?;
                    kernels.push(interface);
                    functions.push(function);
                }
            }
        }
        while let Some((symbol, id)) = out.functions_to_lower.pop() {
            out.module.functions[id] = lower_function(self, &mut out, symbol, None)?;
        }
        while let Some((symbol, id)) = out.variables_to_fill.pop() {
            self.fill(&mut out, symbol, id).map_err(|error| error.at(self.global(symbol).origin.place()))?;
        }
        for kernel in kernels.iter_mut().filter(|kernel| kernel.params.contains(&kir::Param::PrintBuffer)) {
            kernel.print_formats = out.print_formats.clone();
        }
        Ok(Lowered { module: out.module, kernels, functions, rocm_formats: out.rocm_formats })
    }
}
