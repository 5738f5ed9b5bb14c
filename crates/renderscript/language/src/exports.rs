//! The `#rs_...` metadata that the SDK's compiler writes. An entry's index is its slot.

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::{Md, Metadata, Module};

pub const MAX_INPUTS: usize = 8;

/// Which parameters a kernel has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelSignature(pub u32);

impl KernelSignature {
    pub const INPUT: u32 = 1;
    pub const OUTPUT: u32 = 2;
    pub const USER_DATA: u32 = 4;
    pub const X: u32 = 8;
    pub const Y: u32 = 16;
    /// `__attribute__((kernel))`: cells go in and out by value.
    pub const BY_VALUE: u32 = 32;
    pub const Z: u32 = 64;
    pub const CONTEXT: u32 = 128;

    pub fn has(self, part: u32) -> bool {
        self.0 & part != 0
    }

    /// The special parameters, in the order in which they end the list.
    pub fn specials(self) -> impl Iterator<Item = u32> {
        [Self::CONTEXT, Self::X, Self::Y, Self::Z].into_iter().filter(move |&part| self.has(part))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub signature: KernelSignature,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reduction {
    pub name: String,
    pub accumulator_size: u32,
    pub accumulator: Kernel,
    pub initializer: Option<String>,
    pub combiner: Option<String>,
    pub out_converter: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exports {
    pub pragmas: Vec<(String, String)>,
    /// Each name with its type: a number or a name.
    pub variables: Vec<(String, String)>,
    /// The slots of the variables that hold objects.
    pub object_slots: Vec<u32>,
    pub invokables: Vec<String>,
    pub structs: Vec<String>,
    /// Slot 0 is `root`, even if there is no such function.
    pub kernels: Vec<Kernel>,
    pub reductions: Vec<Reduction>,
}

impl Kernel {
    /// The parameters that are neither special nor the output. 0 if the module lacks the function.
    pub fn input_count(&self, module: &Module) -> usize {
        let signature = module.find(&self.name).and_then(|id| module.types.signature(module[id].value_type));
        let Some(function) = signature.filter(|_| self.signature.has(KernelSignature::INPUT)) else { return 0 };
        let output = self.signature.has(KernelSignature::OUTPUT) && function.result == lanewise_llvm::Type::VOID;
        let others = usize::from(output) + usize::from(self.signature.has(KernelSignature::USER_DATA));
        function.parameters.len().saturating_sub(others + self.signature.specials().count())
    }
}

impl Reduction {
    /// The named combiner, or the one that expansion makes.
    pub fn combiner_name(&self) -> String {
        self.combiner.clone().unwrap_or_else(|| format!("{}.combiner", self.accumulator.name))
    }
}

fn table<T>(module: &Module, name: &str, entry: impl Fn(Md) -> Option<T>) -> Result<Vec<T>> {
    let malformed = |slot| Diagnostic::invalid(format!("entry {slot} of the metadata `{name}` is malformed"));
    module
        .metadata
        .named(name)
        .iter()
        .enumerate()
        .map(|(slot, &node)| entry(node).ok_or_else(|| malformed(slot)))
        .collect()
}

impl Exports {
    pub fn read(module: &Module) -> Result<Exports> {
        let text = |node, index| module.metadata_str(node, index).map(str::to_owned);
        let number = |node, index| module.metadata_str(node, index)?.parse::<u32>().ok();
        let mut names = table(module, "#rs_export_foreach_name", |node| text(node, 0))?;
        let signatures = table(module, "#rs_export_foreach", |node| number(node, 0).map(KernelSignature))?;
        // The first compilers knew one kernel and did not name it.
        if names.is_empty() && signatures.len() == 1 {
            names.push("root".to_owned());
        }
        if names.len() != signatures.len() {
            return Err(Diagnostic::invalid("`#rs_export_foreach_name` and `#rs_export_foreach` differ in length"));
        }
        let reduction = |node| {
            let accumulator = module.metadata.element(node, 2)?;
            Some(Reduction {
                name: text(node, 0)?,
                accumulator_size: number(node, 1)?,
                accumulator: Kernel {
                    name: text(accumulator, 0)?,
                    signature: KernelSignature(number(accumulator, 1)?),
                },
                initializer: text(node, 3),
                combiner: text(node, 4),
                out_converter: text(node, 5),
            })
        };
        Ok(Exports {
            pragmas: table(module, "#pragma", |node| text(node, 0).zip(text(node, 1)))?,
            variables: table(module, "#rs_export_var", |node| {
                Some((text(node, 0)?, text(node, 1).unwrap_or_default()))
            })?,
            object_slots: table(module, "#rs_object_slots", |node| number(node, 0))?,
            invokables: table(module, "#rs_export_func", |node| text(node, 0))?,
            structs: table(module, "#rs_export_type", |node| text(node, 0))?,
            kernels: names.into_iter().zip(signatures).map(|(name, signature)| Kernel { name, signature }).collect(),
            reductions: table(module, "#rs_export_reduce", reduction)?,
        })
    }

    /// Adds the metadata that [`Exports::read`] reads, but for object slots and structs.
    pub fn write(&self, module: &mut Module) {
        let table = &mut module.metadata;
        let mut add = |list: &str, texts: &[&str]| {
            let texts: Vec<Md> = texts.iter().map(|&text| table.string(text)).collect();
            let node = table.tuple(texts);
            table.named_mut(list).push(node);
        };
        self.pragmas.iter().for_each(|(key, value)| add("#pragma", &[key, value]));
        self.variables.iter().for_each(|(name, ty)| add("#rs_export_var", &[name, ty]));
        self.invokables.iter().for_each(|name| add("#rs_export_func", &[name]));
        for kernel in &self.kernels {
            add("#rs_export_foreach_name", &[&kernel.name]);
            add("#rs_export_foreach", &[&kernel.signature.0.to_string()]);
        }
        for Reduction { name, accumulator_size, accumulator, initializer, combiner, out_converter } in &self.reductions
        {
            let texts = [name, &accumulator_size.to_string(), &accumulator.name, &accumulator.signature.0.to_string()];
            let [name, size, function, signature] = texts.map(|text| table.string(text.as_str()));
            let mut elements = vec![Some(name), Some(size), Some(table.tuple([function, signature]))];
            elements.extend([initializer, combiner, out_converter].map(|name| Some(table.string(name.as_deref()?))));
            let node = table.intern(Metadata::Tuple { distinct: false, elements });
            table.named_mut("#rs_export_reduce").push(node);
        }
    }

    /// Whether the module is a script at all.
    pub fn are_in(module: &Module) -> bool {
        module.metadata.named.iter().any(|(name, _)| name.as_str().starts_with("#rs_") || *name == "#pragma")
    }

    /// Whether a pragma allows less than IEEE precision.
    pub fn is_relaxed(&self) -> bool {
        self.pragmas.iter().any(|(key, _)| key == "rs_fp_relaxed" || key == "rs_fp_imprecise")
    }
}
