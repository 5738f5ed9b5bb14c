//! Entry points and their execution modes. They come last, as they depend on all that a kernel's calls reach.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::*;
use crate::Contraction;

/// What a function's body does, for the kernels that reach it.
#[derive(Clone, Default)]
pub struct Facts {
    /// For a variable: its initializer is being written.
    pub is_open: bool,
    /// The ids of its parameters, once its header is written.
    pub parameters: Option<Vec<u32>>,
    pub callees: Vec<GlobalId>,
    /// The operands that may lead to variables.
    pub constants: Vec<Const>,
    /// The built-in variables that it loads.
    pub variables: Vec<UsedVariable>,
    pub forbids_contraction: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsedVariable {
    pub id: u32,
    pub is_input: bool,
}

/// The tuples of a named list whose first element is the global `id`.
fn tuples_about<'m>(module: &'m Module, list: &str, id: GlobalId) -> impl Iterator<Item = Md> + use<'m> {
    let subject = |node: Md| module.global_behind(module.metadata.as_const(module.metadata.element(node, 0)?)?);
    module.metadata.named(list).iter().copied().filter(move |&node| subject(node) == Some(id))
}

pub fn is_kernel(module: &Module, id: GlobalId) -> bool {
    module[id]
        .as_function()
        .is_some_and(|function| function.convention == CallingConvention::SPIR_KERNEL && !function.is_declaration())
}

/// An entry point cannot be called, so a kernel that is called becomes a function, and a new kernel calls that.
pub fn wrap_called_kernels(module: &mut Module) {
    let calls = module.functions().flat_map(|(_, function)| function.instructions());
    let called: BTreeSet<GlobalId> =
        calls.filter_map(|(_, call)| module.callee(call)).filter(|&id| is_kernel(module, id)).collect();
    for id in called {
        let name = module[id].name.clone();
        let attachments = module[id].attachments.clone();
        module.rename(id, name.with_suffix(".body"));
        let wrapper = module.add_function(name, module[id].value_type);
        module[wrapper].attachments.0 = attachments.0.into_iter().filter(|(kind, _)| *kind != MdKind::DBG).collect();
        module[id].linkage = Linkage::Internal;
        let (parameters, attributes) = module.edit(id, |_, body| {
            body.convention = CallingConvention::SPIR_FUNC;
            (body.parameters.clone(), body.attributes)
        });
        module.edit(wrapper, |module, kernel| {
            let arguments: Vec<Value> = (0..parameters.len() as u32).map(Value::Argument).collect();
            kernel.convention = CallingConvention::SPIR_KERNEL;
            kernel.parameters = parameters;
            kernel.attributes = attributes;
            let entry = kernel.append_block("");
            let builder = &mut Builder::new(module, kernel, entry);
            builder.call(id, &arguments);
            builder.op(Op::Ret, &[]);
        });
    }
}

impl<'a> Writer<'a> {
    /// A kernel's metadata with this name, and the index of its first value.
    fn kernel_fact(&self, id: GlobalId, name: &str) -> Option<(Md, usize)> {
        let module = self.module;
        // SPIR 1.2 describes each kernel in a tuple of tuples, which start with their names.
        let listed = || {
            let listing = tuples_about(module, "opencl.kernels", id).next()?;
            let mut facts = module.metadata.elements(listing).iter().flatten().copied();
            facts.find(|&node| module.metadata_str(node, 0) == Some(name))
        };
        module.metadata.attached(&module[id].attachments, name).map(|node| (node, 0)).or_else(|| Some((listed()?, 1)))
    }

    pub(super) fn argument_fact(&self, id: GlobalId, name: &str, index: usize) -> Option<&'a str> {
        self.kernel_fact(id, name).and_then(|(node, first)| self.module.metadata_str(node, first + index))
    }

    fn mode(&mut self, kernel: u32, number: u32, operands: &[u32]) {
        let Some(entry) = grammar::table("ExecutionMode").get(number) else {
            return self.out.fail(Diagnostic::unsupported(format!("execution mode {number}")));
        };
        // A mode whose extension is off is a hint that is left out.
        if self.out.offers(entry)
            || entry.capabilities().any(|name| {
                grammar::table("Capability")
                    .named(name)
                    .is_some_and(|own| own.minor_version().is_none() && self.out.offers(own))
            })
        {
            self.out.require(entry);
            let takes_ids = entry.operands().iter().any(|(kind, _)| matches!(kind, grammar::Kind::Id));
            let operands: Vec<u32> =
                operands.iter().map(|&operand| if takes_ids { self.word(operand) } else { operand }).collect();
            self.out.emit(
                Section::Modes,
                if takes_ids { Spv::ExecutionModeId } else { Spv::ExecutionMode },
                &[kernel, number],
                &operands,
            );
        }
    }

    /// The operand of `VecTypeHint`.
    fn type_hint(&self, id: GlobalId) -> Option<u32> {
        let module = self.module;
        let (node, first) = self.kernel_fact(id, "vec_type_hint")?;
        let ty = module.constants.ty(module.metadata.as_const(module.metadata.element(node, first)?)?);
        let lane = table::HINT_TYPES.iter().position(|&known| known == module.types.scalar(ty))?;
        Some(module.types.lanes(ty).unwrap_or(0) << 16 | lane as u32)
    }

    /// The variables that constants name, also through initializers.
    fn variables_behind(&self, mut pending: Vec<Const>) -> Vec<UsedVariable> {
        let mut seen = FxHashSet::default();
        let mut variables = Vec::new();
        while let Some(constant) = pending.pop() {
            match &self.module.constants[constant] {
                _ if !seen.insert(constant) => {}
                &Constant::Global(id) => {
                    let global = &self.module[id];
                    if let Some(variable) = global.as_variable() {
                        variables.push(UsedVariable {
                            id: self.globals[id],
                            is_input: global.address_space == space::INPUT,
                        });
                        pending.extend(variable.initializer);
                    }
                }
                other => pending.extend(other.operands()),
            }
        }
        variables
    }

    pub(super) fn entry_points(&mut self) {
        let module = self.module;
        let kernels: Vec<GlobalId> = module.order.iter().copied().filter(|&id| is_kernel(module, id)).collect();
        if kernels.is_empty() {
            self.out.capability(Capability::Linkage);
        }
        let mut interfaces = Vec::new();
        for &id in &kernels {
            let reached = self.reached_from(id);
            interfaces.push(self.used_variables(&reached));
            self.execution_modes(id, &reached);
            self.carry_argument_types(id);
        }
        // Before version 1.4 the interface is the inputs; from it, all variables. A mode may have raised the version.
        let lists_all = self.out.minor_version() >= 4;
        for (id, variables) in kernels.into_iter().zip(interfaces) {
            let listed = variables.into_iter().filter(|variable| lists_all || variable.is_input);
            let interface: Vec<u32> = listed.map(|variable| variable.id).collect();
            let head = words_of(&[ExecutionModel::Kernel as u32, self.globals[id]], module[id].name.as_bytes());
            self.out.emit(Section::EntryPoints, Spv::EntryPoint, &head, &interface);
        }
    }

    /// The kernel, and the functions that it calls at any depth.
    fn reached_from(&self, kernel: GlobalId) -> Vec<GlobalId> {
        let mut reached = vec![kernel];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&function) = reached.get(next) {
            reached.extend(self.facts[function].callees.iter().filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        reached
    }

    fn used_variables(&self, functions: &[GlobalId]) -> BTreeSet<UsedVariable> {
        let builtins = functions.iter().flat_map(|&function| &self.facts[function].variables);
        let constants = functions.iter().flat_map(|&function| &self.facts[function].constants).copied().collect();
        builtins.copied().chain(self.variables_behind(constants)).collect()
    }

    fn forbids_contraction(&self, functions: &[GlobalId]) -> bool {
        let forbids = |&function: &GlobalId| {
            let is_unknown = self.module[function].is_declaration() && !self.has(Quirk::ContractsUnlessProductIsAdded);
            self.facts[function].forbids_contraction || is_unknown
        };
        match self.options.contraction {
            Contraction::Off => true,
            Contraction::AsWritten => functions.iter().any(forbids),
            Contraction::Always => false,
        }
    }

    fn execution_modes(&mut self, id: GlobalId, reached: &[GlobalId]) {
        let module = self.module;
        // Each is a mode's number and its operands.
        let mut modes: Vec<Vec<u32>> =
            tuples_about(module, "spirv.ExecutionMode", id).map(|node| self.literals(node, 1)).collect();
        for (name, mode) in table::EXECUTION_MODES {
            let Some((node, first)) = self.kernel_fact(id, name) else { continue };
            let mut sizes = self.literals(node, first);
            sizes.resize(if mode == ExecutionMode::SubgroupSize { 1 } else { 3 }, 1);
            modes.push([vec![mode as u32], sizes].concat());
        }
        modes.extend(self.type_hint(id).map(|hint| vec![ExecutionMode::VecTypeHint as u32, hint]));
        if self.forbids_contraction(reached) {
            modes.push(vec![ExecutionMode::ContractionOff as u32]);
        }
        let attributes = module[id].as_function().map(|function| function.attributes).unwrap_or_default();
        modes.extend(self.vector_compute_modes(&module.attributes[attributes].function));

        let mut written = FxHashSet::default();
        for mode in &modes {
            if let [number, operands @ ..] = &mode[..]
                && written.insert(mode)
            {
                self.mode(self.globals[id], *number, operands);
            }
        }
    }

    /// SPIR-V has no place for the names of arguments' types, so they travel in strings `NAME.KERNEL.A,B,`.
    fn carry_argument_types(&mut self, id: GlobalId) {
        let names: &[&str] = if self.options.keeps_argument_types {
            &["kernel_arg_type", "kernel_arg_type_qual"]
        } else if self.has(Quirk::CarriesArgumentTypes) {
            &["kernel_arg_type"]
        } else {
            &[]
        };
        let kernel = &self.module[id];
        let count = kernel.as_function().map_or(0, |function| function.parameters.len());
        for name in names {
            let list: Option<String> =
                (0..count).map(|index| Some(format!("{},", self.argument_fact(id, name, index)?))).collect();
            if let Some(list) = list.filter(|list| !list.is_empty()) {
                self.out.string(format!("{name}.{}.{list}", kernel.name).as_bytes());
            }
        }
    }
}
