//! The headers of functions: their types, and the decorations for their attributes and parameters.

use super::kernels::is_kernel;
use super::*;

impl Writer<'_> {
    /// Writes the function's type and decorations, the first time.
    pub(super) fn declare(&mut self, id: GlobalId) {
        let module = self.module;
        let global = &self.module[id];
        let Some(function) = global.as_function().filter(|_| self.facts[id].parameters.is_none()) else { return };
        self.function_type(id);
        let result = self.global(id);
        let attributes = &module.attributes[function.attributes];
        let parameters: Vec<u32> = function.parameters.iter().map(|_| self.out.id()).collect();
        if !is_kernel(module, id) || !self.has(Quirk::UnnamedKernels) {
            self.out.name(result, global.name.as_bytes());
        }
        if !is_kernel(module, id) {
            self.linkage(result, global);
            self.float_control_decorations(result, &attributes.function);
        }
        self.vector_compute_decorations(result, &attributes.function);
        for (index, &parameter) in parameters.iter().enumerate() {
            self.describe_parameter(id, function, index, parameter);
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

    /// The name and the decorations of the parameter `index`, whose id is `parameter`.
    fn describe_parameter(&mut self, id: GlobalId, function: &Function, index: usize, parameter: u32) {
        let module = self.module;
        let global = &module[id];
        let attributes = &module.attributes[function.attributes];
        let own = &function.parameters[index];
        let set = attributes.parameter(index);
        let qualifiers = self.argument_fact(id, "kernel_arg_type_qual", index).unwrap_or("");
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
            let is_dropped = self.has(Quirk::ConstMeansNoWrite) && matches!(name, "readonly" | "readnone");
            if (set.has(name) && !is_dropped) || is_implied {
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

    /// Under untyped pointers, the typed pointer that a `byval` or `sret` parameter needs to tell its size.
    pub(super) fn sized_parameter(&mut self, id: GlobalId, index: usize) -> Option<u32> {
        let function = self.module[id].as_function().filter(|_| !self.module.typed_pointers)?;
        let set = self.module.attributes[function.attributes].parameter(index);
        let held = set.ty("byval").or(set.ty("sret"))?;
        let space = self.module.types.address_space(function.parameters.get(index)?.ty)?;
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

    pub(super) fn function_control(&mut self, function: &Function) -> u32 {
        let set = &self.module.attributes[function.attributes].function;
        let memory = set.int("memory");
        let reads_nothing = set.has("readnone") || memory == Some(0);
        let writes_nothing = set.has("readonly") || memory.is_some_and(|bits| bits & 0xaaa == 0);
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
}
