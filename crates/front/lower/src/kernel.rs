//! Which functions are kernels, and what their arguments are.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Align, Argument, ArgumentKind, FuncId, Function, Interface, Param, ParamAttributes, Space, Type};
use lanewise_kir::{Value, Values};
use lanewise_llvm::{self as llvm, CallingConvention, GlobalId, Md, Module, TypeKind};

use crate::function::Lowering;
use crate::program::{Program, Symbol};
use crate::shape::{Part, repack};

fn listed_function(module: &Module, entry: Md) -> Option<GlobalId> {
    module.global_behind(module.metadata.as_const(module.metadata.element(entry, 0)?)?)
}

/// The defined functions that have a kernel's calling convention or that `!opencl.kernels` lists, in order.
pub fn kernels_of(module: &Module) -> Vec<GlobalId> {
    let conventions = [CallingConvention::SPIR_KERNEL, CallingConvention::AMDGPU_KERNEL, CallingConvention::PTX_KERNEL];
    let entries = module.metadata.named("opencl.kernels").iter();
    let listed: rustc_hash::FxHashSet<GlobalId> = entries.filter_map(|&entry| listed_function(module, entry)).collect();
    let is_kernel = |(id, function): &(GlobalId, &llvm::Function)| {
        !function.is_declaration() && (conventions.contains(&function.convention) || listed.contains(id))
    };
    module.functions().filter(is_kernel).map(|(id, _)| id).collect()
}

/// A list of facts about a kernel. Before LLVM 3.9 each was a tuple under `!opencl.kernels` that began with its name.
fn facts(module: &Module, kernel: GlobalId, name: &str) -> Option<(Md, usize)> {
    if let Some(node) = module.metadata.attached(&module[kernel].attachments, name) {
        return Some((node, 0));
    }
    let entry =
        module.metadata.named("opencl.kernels").iter().find(|&&x| listed_function(module, x) == Some(kernel))?;
    let lists = module.metadata.elements(*entry).iter().flatten();
    lists.copied().find(|&list| module.metadata_str(list, 0) == Some(name)).map(|list| (list, 1))
}

fn sizes(module: &Module, kernel: GlobalId, name: &str) -> Option<[u32; 3]> {
    let (list, first) = facts(module, kernel, name)?;
    let size = |axis| module.metadata_int(list, first + axis).map_or(1, |size| size as u32);
    Some([size(0), size(1), size(2)])
}

fn required_subgroup_width(module: &Module, kernel: GlobalId) -> Option<u32> {
    sizes(module, kernel, "intel_reqd_sub_group_size").map(|sizes| sizes[0])
}

fn type_hint(module: &Module, kernel: GlobalId) -> Option<String> {
    let (list, first) = facts(module, kernel, "vec_type_hint")?;
    let ty = module.constants.ty(module.metadata.as_const(module.metadata.element(list, first)?)?);
    let scalar = match module.types[module.types.scalar(ty)] {
        TypeKind::Int(bits) => {
            lanewise_builtins::Scalar::integer(bits, module.metadata_int(list, first + 1)? != 0)?.name()
        }
        TypeKind::Float(kind) => kind.keyword(),
        _ => return None,
    };
    Some(format!(
        "vec_type_hint({scalar}{})",
        module.types.lanes(ty).map(|lanes| lanes.to_string()).unwrap_or_default()
    ))
}

/// Clang writes a vector as `float __attribute__((ext_vector_type(4)))`.
fn short_type_name(name: &str) -> String {
    name.replace(" __attribute__((ext_vector_type(", "").replace(")))", "")
}

impl Program<'_> {
    /// Without arguments and parameters yet.
    pub fn interface(&self, (unit, id): Symbol, function: FuncId) -> Interface {
        let module = self.units[unit].module;
        let spelled = |name| sizes(module, id, name).map(|[x, y, z]| format!("{name}({x},{y},{z})"));
        let width = required_subgroup_width(module, id).map(|width| format!("intel_reqd_sub_group_size({width})"));
        let attributes =
            [spelled("reqd_work_group_size"), spelled("work_group_size_hint"), type_hint(module, id), width];
        Interface {
            name: module[id].name.to_string(),
            function,
            arguments: Vec::new(),
            params: Vec::new(),
            required_group: sizes(module, id, "reqd_work_group_size"),
            attributes: attributes.into_iter().flatten().collect::<Vec<_>>().join(" "),
            print_formats: Vec::new(),
        }
    }
}

impl<'m> Lowering<'_, 'm> {
    fn argument_fact(&self, name: &str, index: usize) -> &'m str {
        let found = facts(self.module, self.symbol.1, name);
        found.and_then(|(list, first)| self.module.metadata_str(list, first + index)).unwrap_or("")
    }

    fn argument_kind(&self, index: usize, base_type_name: &str) -> Result<ArgumentKind> {
        let types = &self.module.types;
        let ty = self.source.parameters[index].ty;
        let (own_name, access) = match &types[ty] {
            // The last number of an image type is SPIR-V's access qualifier.
            TypeKind::Target { name, integers, .. } => (name.as_str(), integers.last().copied()),
            _ => (types.pointee(ty).and_then(|pointee| types.struct_name(pointee)).unwrap_or(""), None),
        };
        let is_named = |prefixes: &[&str], word: &str| {
            prefixes.iter().any(|prefix| own_name.starts_with(prefix))
                || base_type_name.starts_with(word) && base_type_name.ends_with("_t")
        };
        if self.passed_by_value(index).is_some() {
            return Ok(ArgumentKind::Value);
        }
        let parts = self.unit.parts(ty)?;
        if parts.len() == 1 && is_named(&["opencl.sampler", "spirv.Sampler"], "sampler_t") {
            return Ok(ArgumentKind::Sampler);
        }
        let Some(space) = parts
            .first()
            .and_then(|part| part.ty.space())
            .filter(|_| !types.is_aggregate(ty) && types.lanes(ty).is_none())
        else {
            return Ok(ArgumentKind::Value);
        };
        if is_named(&["opencl.image", "spirv.Image", "spirv.SignedImage"], "image") {
            let stated = self.argument_fact("kernel_arg_access_qual", index);
            let write_only = stated == "write_only" || access == Some(1) || own_name.contains("_wo_t");
            let both = stated == "read_write" || access == Some(2) || own_name.contains("_rw_t");
            return Ok(ArgumentKind::Image { readable: !write_only, writable: write_only || both });
        }
        match space {
            Space::Global | Space::Generic => Ok(ArgumentKind::Global),
            Space::Constant => Ok(ArgumentKind::Constant),
            Space::Local | Space::Region => Ok(ArgumentKind::Local),
            Space::Private if self.program.options.keeps_unknown => Ok(ArgumentKind::Value),
            Space::Private => Err(Diagnostic::unsupported("a kernel argument that points to private memory")),
        }
    }

    pub fn kernel_parameters(&mut self, interface: &mut Interface) -> Result<()> {
        self.b.func.subgroup_width = required_subgroup_width(self.module, self.symbol.1);
        for (argument, parameter) in self.source.parameters.iter().enumerate() {
            let [type_name, derived] = ["kernel_arg_type", "kernel_arg_base_type"]
                .map(|fact| short_type_name(self.argument_fact(fact, argument)));
            // SPIR-V carries the stated name, and gives a base type without its sign or, from opaque pointers, its size.
            let is_plain = lanewise_builtins::Scalar::with_components(type_name.trim_end_matches('*')).is_some();
            let base_type_name = if is_plain { type_name.clone() } else { derived };
            let kind = self.argument_kind(argument, &base_type_name)?;
            let by_value = self.passed_by_value(argument);
            let ty = by_value.map_or(parameter.ty, |(ty, _)| ty);
            let size = self.unit.size(ty);
            let align = by_value.map_or(self.unit.align(ty), |(_, align)| align);
            let mut param = |this: &mut Self, ty: Type, source: Param| {
                interface.params.push(source);
                this.b.func.add_param(Function::ENTRY, ty)
            };
            let mut field = |this: &mut Self, ty: Type, offset: u64| param(this, ty, Param::Field { argument, offset });
            let values = match kind {
                ArgumentKind::Value if by_value.is_some() => {
                    let slot = self.new_slot(size, align.max(self.unit.align(ty)), parameter.ty)?;
                    self.copy_fields(ty, slot, Align::of(align), &mut field)?;
                    Values::from_slice(&[slot])
                }
                ArgumentKind::Value => self.fields(ty, &mut field)?,
                // In a target's own code, a sampler may be the address of its descriptor.
                ArgumentKind::Sampler if !(self.program.options.keeps_unknown && self.module.types.is_pointer(ty)) => {
                    let bits = field(self, Type::I32, 0);
                    let parts = self.unit.parts(ty)?;
                    repack(&mut self.b, &[bits], &[Part::whole(Type::I32)], &parts)
                }
                _ => {
                    let pointer = param(self, self.unit.parts(ty)?[0].ty, Param::Pointer { argument });
                    let attributes = self.module.attributes[self.source.attributes].parameter(argument);
                    let read_only = attributes.has("readonly")
                        || matches!(kind, ArgumentKind::Constant | ArgumentKind::Image { writable: false, .. });
                    let last = self.b.func.param_attributes.len() - 1;
                    self.b.func.param_attributes[last] =
                        ParamAttributes { no_alias: attributes.has("noalias"), read_only };
                    Values::from_slice(&[pointer])
                }
            };
            self.arguments.push(values);
            let names = [self.argument_fact("kernel_arg_name", argument), parameter.name.as_str()];
            interface.arguments.push(Argument {
                name: names.into_iter().find(|name| !name.is_empty()).map_or(argument.to_string(), str::to_owned),
                type_name,
                base_type_name,
                qualifiers: self.argument_fact("kernel_arg_type_qual", argument).to_owned(),
                kind,
                size,
                align,
            });
        }
        interface.params.extend(self.program.print_buffer(self.symbol)?.map(|_| Param::PrintBuffer));
        Ok(())
    }

    /// The parts of a value whose bytes arrive as parameters.
    fn fields(&mut self, ty: llvm::Type, field: &mut impl FnMut(&mut Self, Type, u64) -> Value) -> Result<Values> {
        let mut values = Values::new();
        for leaf in self.unit.leaves(ty)? {
            let places = leaf.runs.iter().flat_map(|run| {
                (0..run.count as u64).map(|index| (run.ty, run.offset + index * u64::from(run.ty.bytes())))
            });
            let stored: Values = places.map(|(ty, offset)| field(self, ty, offset)).collect();
            values.extend(repack(&mut self.b, &stored, &leaf.stored(), &leaf.parts));
        }
        Ok(values)
    }

    fn copy_fields(
        &mut self,
        ty: llvm::Type,
        slot: Value,
        align: Align,
        field: &mut impl FnMut(&mut Self, Type, u64) -> Value,
    ) -> Result<()> {
        let mut copy = |this: &mut Self, ty: Type, offset: u64| {
            let value = field(this, ty, offset);
            let address = this.b.ptr_add_const(slot, offset as i64);
            this.b.store(address, value, align.at(offset));
            offset + u64::from(ty.bytes())
        };
        // The gaps in a union's type may hold another member.
        let mut end = 0;
        let keeps_gaps = self.holds_union(ty);
        for run in self.unit.leaves(ty)?.into_iter().flat_map(|leaf| leaf.runs) {
            (end..run.offset).filter(|_| keeps_gaps).for_each(|offset| _ = copy(self, Type::I8, offset));
            end = (0..run.count).fold(run.offset, |offset, _| copy(self, run.ty, offset));
        }
        (end..self.unit.size(ty)).filter(|_| keeps_gaps).for_each(|offset| _ = copy(self, Type::I8, offset));
        Ok(())
    }

    fn holds_union(&self, ty: llvm::Type) -> bool {
        let types = &self.module.types;
        let has_parts = types.is_aggregate(ty) && self.unit.parts(ty).is_ok_and(|parts| !parts.is_empty());
        has_parts
            && (types.struct_name(ty).is_some_and(|name| name.starts_with("union."))
                || types[ty].children().any(|child| self.holds_union(child)))
    }
}
