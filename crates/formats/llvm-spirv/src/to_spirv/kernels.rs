//! The headers of functions, entry points and execution modes.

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
    /// The ids of built-in variables, each with whether it is an input.
    pub variables: Vec<(u32, bool)>,
    pub forbids_contraction: bool,
}

/// The tuple that describes a kernel in SPIR 1.2.
fn listing(module: &Module, id: GlobalId) -> Option<Md> {
    let names = |&&node: &&Md| {
        module.metadata.element(node, 0).and_then(|first| module.global_behind(module.metadata.as_const(first)?))
            == Some(id)
    };
    module.metadata.named("opencl.kernels").iter().find(names).copied()
}

pub fn is_kernel(module: &Module, id: GlobalId) -> bool {
    module[id]
        .as_function()
        .is_some_and(|function| function.convention == CallingConvention::SPIR_KERNEL && !function.is_declaration())
}

/// An entry point cannot be called, so a kernel that is called becomes a function, and a new kernel calls that.
pub fn wrap_called_kernels(module: &mut Module) {
    let calls = module.functions().flat_map(|(_, function)| function.instructions());
    let called: std::collections::BTreeSet<GlobalId> =
        calls.filter_map(|(_, call)| module.callee(call)).filter(|&id| is_kernel(module, id)).collect();
    for id in called {
        let (name, attachments) = (module[id].name.clone(), module[id].attachments.clone());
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
            (kernel.convention, kernel.parameters, kernel.attributes) =
                (CallingConvention::SPIR_KERNEL, parameters, attributes);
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
        let listed = || {
            module
                .metadata
                .elements(listing(module, id)?)
                .iter()
                .flatten()
                .copied()
                .find(|&node| module.metadata_str(node, 0) == Some(name))
        };
        module.metadata.attached(&module[id].attachments, name).map(|node| (node, 0)).or_else(|| Some((listed()?, 1)))
    }

    fn argument_fact(&self, id: GlobalId, name: &str, index: usize) -> Option<&'a str> {
        self.kernel_fact(id, name).and_then(|(node, first)| self.module.metadata_str(node, first + index))
    }

    /// Under untyped pointers, the typed pointer that a `byval` or `sret` parameter needs to tell its size.
    pub(super) fn sized_parameter(&mut self, id: GlobalId, index: usize) -> Option<u32> {
        let function = self.module[id].as_function().filter(|_| !self.module.typed_pointers)?;
        let set = self.module.attributes[function.attributes].parameter(index);
        let (held, space) =
            (set.ty("byval").or(set.ty("sret"))?, self.module.types.address_space(function.parameters.get(index)?.ty)?);
        let operands = [self.storage_class(space), self.ty(held)];
        Some(self.simple_type(Spv::TypePointer, &operands))
    }

    pub(super) fn function_type(&mut self, id: GlobalId) -> u32 {
        let signature = self.module[id].value_type;
        let parts: Vec<Type> = self.module.types[signature].children().collect();
        let sized: Vec<Option<u32>> = (1..parts.len()).map(|index| self.sized_parameter(id, index - 1)).collect();
        if sized.iter().all(Option::is_none) {
            return self.ty(signature);
        }
        let parts: Vec<u32> = parts
            .into_iter()
            .zip([None].into_iter().chain(sized))
            .map(|(ty, sized)| sized.unwrap_or_else(|| self.ty(ty)))
            .collect();
        self.simple_type(Spv::TypeFunction, &parts)
    }

    /// Writes the function's type and decorations, the first time.
    pub(super) fn declare(&mut self, id: GlobalId) {
        let (module, global) = (self.module, &self.module[id]);
        let Some(function) = global.as_function().filter(|_| self.facts[id].parameters.is_none()) else { return };
        self.function_type(id);
        let (result, attributes) = (self.global(id), &module.attributes[function.attributes]);
        let parameters: Vec<u32> = function.parameters.iter().map(|_| self.out.id()).collect();
        if !is_kernel(module, id) || !self.has(Quirk::UnnamedKernels) {
            self.out.name(result, global.name.as_bytes());
        }
        if !is_kernel(module, id) {
            self.linkage(result, global);
            self.float_control_decorations(result, &attributes.function);
        }
        self.vector_compute_decorations(result, &attributes.function);
        for (index, (&parameter, own)) in parameters.iter().zip(&function.parameters).enumerate() {
            let (set, qualifiers) =
                (attributes.parameter(index), self.argument_fact(id, "kernel_arg_type_qual", index).unwrap_or(""));
            let stated_name = self.argument_fact(id, "kernel_arg_name", index).filter(|name| !name.is_empty());
            self.out.name(parameter, stated_name.map_or(own.name.as_bytes(), str::as_bytes));
            let is_pointer = module.types.is_pointer(own.ty);
            if qualifiers.contains("volatile") {
                self.out.decorate(parameter, Decoration::Volatile, &[]);
            }
            for (name, attribute) in table::PARAMETER_ATTRIBUTES {
                let is_implied = match name {
                    "nocapture" => set.int("captures") == Some(0),
                    "noalias" => is_pointer && qualifiers.contains("restrict"),
                    "readonly" => is_pointer && self.has(Quirk::ConstMeansNoWrite) && qualifiers.contains("const"),
                    _ => false,
                };
                if (set.has(name) && !(self.has(Quirk::ConstMeansNoWrite) && matches!(name, "readonly" | "readnone")))
                    || is_implied
                {
                    self.out.decorate(parameter, Decoration::FuncParamAttr, &[attribute as u32]);
                }
            }

            self.alignment(
                parameter,
                Align::from_bytes(set.int("align").filter(|_| !self.has(Quirk::DropsParameterAlignment)).unwrap_or(0)),
            );
            if let Some(bytes) = set
                .int("dereferenceable")
                .filter(|_| self.options.minor_limit() >= 1 && !self.options.omits_dereferenceable)
            {
                self.out.decorate(parameter, Decoration::MaxByteOffset, &[bytes.min(u32::MAX.into()) as u32]);
            }
            let stated = module.metadata.attached(&global.attachments, "spirv.ParameterDecorations");
            self.stated_decorations(parameter, stated.and_then(|lists| module.metadata.element(lists, index)));
            self.vector_compute_decorations(parameter, set);
        }
        for (name, attribute) in table::PARAMETER_ATTRIBUTES {
            if matches!(name, "zeroext" | "signext") && attributes.result.has(name) {
                self.out.decorate(result, Decoration::FuncParamAttr, &[attribute as u32]);
            }
        }
        self.stated_decorations(result, module.metadata.attached(&global.attachments, "spirv.Decorations"));
        self.facts[id].parameters = Some(parameters);
        self.declared.push(id);
    }

    pub(super) fn function_control(&mut self, function: &Function) -> u32 {
        let set = &self.module.attributes[function.attributes].function;
        let memory = set.int("memory");
        let (reads_nothing, writes_nothing) = (
            set.has("readnone") || memory == Some(0),
            set.has("readonly") || memory.is_some_and(|bits| bits & 0xaaa == 0),
        );
        let skips_optimization =
            set.has("optnone") && !self.has(Quirk::IgnoresNewerExtensions) && self.options.allows("SPV_EXT_optnone");
        if skips_optimization {
            self.out.capability(Capability::OptNoneEXT);
        }
        let mut control = FunctionControl::NONE;
        control.set(FunctionControl::INLINE, set.has("alwaysinline"));
        control.set(FunctionControl::DONT_INLINE, set.has("noinline"));
        control.set(FunctionControl::PURE, writes_nothing && !reads_nothing);
        control.set(FunctionControl::CONST, reads_nothing);
        control.set(FunctionControl::OPT_NONE_EXT, skips_optimization);
        control.bits()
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
        let (module, (node, first)) = (self.module, self.kernel_fact(id, "vec_type_hint")?);
        let ty = module.constants.ty(module.metadata.as_const(module.metadata.element(node, first)?)?);
        let lane = table::HINT_TYPES.iter().position(|&known| known == module.types.scalar(ty))?;
        Some(module.types.lanes(ty).unwrap_or(0) << 16 | lane as u32)
    }

    /// The variables that constants name, also through initializers, each with whether it is an input.
    fn variables_behind(&self, mut pending: Vec<Const>) -> Vec<(u32, bool)> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut variables = Vec::new();
        while let Some(constant) = pending.pop() {
            match &self.module.constants[constant] {
                _ if !seen.insert(constant) => {}
                &Constant::Global(id) => {
                    let global = &self.module[id];
                    if let Some(variable) = global.as_variable() {
                        variables.push((self.globals[id], global.address_space == space::INPUT));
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
            let (mut reached, mut seen, mut next) = (vec![id], rustc_hash::FxHashSet::default(), 0);
            while let Some(&function) = reached.get(next) {
                reached.extend(self.facts[function].callees.iter().filter(|&&callee| seen.insert(callee)));
                next += 1;
            }
            let variables = reached.iter().flat_map(|&function| &self.facts[function].variables);
            let constants = reached.iter().flat_map(|&function| &self.facts[function].constants).copied().collect();
            let variables = variables.copied().chain(self.variables_behind(constants));
            interfaces.push(variables.collect::<std::collections::BTreeSet<_>>());
            let forbids = |&function: &GlobalId| {
                self.facts[function].forbids_contraction
                    || (module[function].is_declaration() && !self.has(Quirk::ContractsUnlessProductIsAdded))
            };
            let is_off = self.options.contraction == Contraction::Off
                || (self.options.contraction == Contraction::AsWritten && reached.iter().any(forbids));
            let (kernel, names) = (self.globals[id], |&&node: &&Md| {
                module
                    .metadata
                    .element(node, 0)
                    .and_then(|first| module.global_behind(module.metadata.as_const(first)?))
                    == Some(id)
            });
            let mut modes: Vec<Vec<u32>> = module
                .metadata
                .named("spirv.ExecutionMode")
                .iter()
                .filter(names)
                .map(|&node| self.literals(node, 1))
                .collect();
            for (name, mode) in table::EXECUTION_MODES {
                let Some((node, first)) = self.kernel_fact(id, name) else { continue };
                let mut sizes = self.literals(node, first);
                sizes.resize(if mode == ExecutionMode::SubgroupSize { 1 } else { 3 }, 1);
                modes.push([vec![mode as u32], sizes].concat());
            }
            modes.extend(self.type_hint(id).map(|hint| vec![ExecutionMode::VecTypeHint as u32, hint]));
            if is_off {
                modes.push(vec![ExecutionMode::ContractionOff as u32]);
            }
            let attributes = module[id].as_function().map(|function| function.attributes).unwrap_or_default();
            modes.extend(self.vector_compute_modes(&module.attributes[attributes].function));
            let mut written = rustc_hash::FxHashSet::default();
            modes
                .iter()
                .filter(|mode| !mode.is_empty() && written.insert(*mode))
                .for_each(|mode| self.mode(kernel, mode[0], &mode[1..]));
            for (name, is_wanted) in
                [("kernel_arg_type", self.has(Quirk::CarriesArgumentTypes)), ("kernel_arg_type_qual", false)]
            {
                let count = module[id].as_function().map_or(0, |function| function.parameters.len());
                let facts: Option<String> =
                    (0..count).map(|index| Some(format!("{},", self.argument_fact(id, name, index)?))).collect();
                if let Some(facts) =
                    facts.filter(|facts| !facts.is_empty() && (is_wanted || self.options.keeps_argument_types))
                {
                    self.out.string(format!("{name}.{}.{facts}", module[id].name).as_bytes());
                }
            }
        }
        // Before version 1.4 the interface is the inputs; from it, all variables.
        for (id, variables) in kernels.into_iter().zip(interfaces) {
            let listed = variables.into_iter().filter(|(_, is_input)| *is_input || self.out.minor_version() >= 4);
            let interface: Vec<u32> = listed.map(|(variable, _)| variable).collect();
            self.out.emit(
                Section::EntryPoints,
                Spv::EntryPoint,
                &words_of(&[ExecutionModel::Kernel as u32, self.globals[id]], module[id].name.as_bytes()),
                &interface,
            );
        }
    }
}
