//! A compiled module, and its forms: assembly text, a relocatable object and a loadable code object.

mod descriptor;
mod metadata;
mod names;
mod object;
mod text;

pub use descriptor::Usage;
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Module, Space};
use rustc_hash::FxHashSet;

use crate::branches::Listing;
use crate::hardware::Hardware;
use crate::select::Interface;
use crate::{Abi, Convention, Entry, Target, hidden};

/// Variables are stored in full, zeros too.
const LARGEST_DATA: u64 = 1 << 28;
const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

pub struct Compiled {
    pub name: String,
    pub entry: Entry,
    pub listing: Listing,
    pub symbols: Vec<String>,
    pub interface: Interface,
    pub usage: Usage,
    pub hidden_reads: hidden::Reads,
}

struct Variable {
    name: String,
    read_only: bool,
    exported: bool,
    align: u64,
    bytes: Vec<u8>,
    /// The offset of each address in it, what that points into, and how far.
    pointers: Vec<(u64, String, i64)>,
}

/// What a prefetcher finds past the last instruction.
struct Padding {
    filler: u32,
    align: usize,
    dwords: usize,
}

pub struct Program {
    target: Target,
    functions: Vec<Compiled>,
    variables: Vec<Variable>,
    /// The entries of `amdhsa.printf`, by which the runtime reads what the kernels print.
    pub print_formats: Vec<String>,
}

impl Compiled {
    fn alignment(&self) -> usize {
        if self.entry.convention == Convention::Callable { 4 } else { 256 }
    }
}

impl Program {
    pub(crate) fn new(target: &Target) -> Program {
        Program { target: *target, functions: Vec::new(), variables: Vec::new(), print_formats: Vec::new() }
    }

    pub(crate) fn add_function(&mut self, function: Compiled) {
        self.functions.push(function);
    }

    /// Takes the variables that are exported or that the code reaches.
    pub(crate) fn add_variables(&mut self, module: &Module, exported: impl Fn(&str) -> bool) -> Result<()> {
        let used: FxHashSet<&str> =
            self.functions.iter().flat_map(|function| &function.symbols).map(String::as_str).collect();
        let is_root = |name: &str| used.contains(name) || exported(name);
        let mut work: Vec<_> =
            module.globals.iter().filter(|(_, global)| is_root(&global.name)).map(|(id, _)| id).collect();
        let mut reached = FxHashSet::default();
        let mut total = 0u64;
        while let Some(id) = work.pop() {
            if reached.insert(id) {
                work.extend(module.globals[id].relocations.iter().map(|relocation| relocation.target));
            }
        }
        let in_memory = |space| matches!(space, Space::Global | Space::Constant | Space::Generic);
        for (_, global) in
            module.globals.iter().filter(|(id, x)| reached.contains(id) && !x.external && in_memory(x.space))
        {
            total = total.saturating_add(global.size).saturating_add(global.align.bytes());
            if total > LARGEST_DATA {
                return Err(Diagnostic::limit("the module's variables take more than 256 MiB"));
            }
            let mut bytes = global.data.clone();
            bytes.resize(global.size as usize, 0);
            let mut pointers = Vec::new();
            for relocation in &global.relocations {
                let target = &module.globals[relocation.target];
                if relocation.ty.bits() != 64 || !in_memory(target.space) {
                    return Err(Diagnostic::unsupported(format!(
                        "the address of `{}` in the value of `{}`",
                        target.name, global.name
                    )));
                }
                bytes[relocation.offset as usize..][..8].fill(0);
                pointers.push((relocation.offset, target.name.clone(), relocation.addend));
            }
            pointers.sort();
            // The loader writes addresses, and scalar loads read whole dwords.
            let read_only = global.read_only && pointers.is_empty();
            let align = global.align.bytes().max(4);
            self.variables.push(Variable {
                name: global.name.clone(),
                read_only,
                exported: exported(&global.name),
                align,
                bytes,
                pointers,
            });
        }
        Ok(())
    }

    /// The kernels that get a descriptor and metadata.
    fn hsa_kernels(&self) -> impl Iterator<Item = &Compiled> {
        self.functions
            .iter()
            .filter(|function| self.target.abi == Abi::Hsa && function.entry.convention == Convention::Kernel)
    }

    /// The (register, value) pairs that a driver without descriptors programs.
    fn configuration(&self) -> Vec<[u32; 2]> {
        let described =
            self.functions.iter().filter(|x| self.target.abi != Abi::Hsa || x.entry.convention != Convention::Kernel);
        described.flat_map(|function| function.configuration(&self.target)).collect()
    }

    fn code_padding(&self) -> Option<Padding> {
        let isa = self.target.isa;
        let line = if isa.has(Hardware::LongInstructionLines) { 128 } else { 64 };
        let (filler, lines) = if isa.has(Hardware::DeepPrefetch) { (S_NOP, 16) } else { (S_CODE_END, 3) };
        let padding = Padding { filler, align: line, dwords: lines * line / 4 };
        (isa.has(Hardware::InstructionPrefetch) && self.target.abi == Abi::Hsa).then_some(padding)
    }
}
