//! What SPIR's metadata says of a kernel and of its arguments.

use lanewise_llvm::{self as llvm, GlobalId, Md, OpenClType};

use super::Emitter;
use crate::tree::{Function, Parameter};
use crate::types::{Kind, Qualifiers, Space, Ty};

struct Argument {
    space: u32,
    access: &'static str,
    type_name: String,
    base_type_name: String,
    qualifiers: String,
    name: String,
}

impl Emitter<'_> {
    fn numbers(&mut self, numbers: impl IntoIterator<Item = u32>) -> Vec<Md> {
        let node = |number: u32| {
            let constant = self.module.int(llvm::Type::I32, number.into());
            self.module.metadata.value(constant)
        };
        numbers.into_iter().map(node).collect()
    }

    pub(super) fn state_version(&mut self) {
        if !self.is_opencl() {
            return;
        }
        let standard = self.unit.options.standard;
        let numbers = self.numbers([standard / 100, standard / 10 % 10]);
        let version = self.module.metadata.tuple(numbers);
        for name in ["opencl.ocl.version", "opencl.spir.version"] {
            self.module.metadata.named_mut(name).push(version);
        }
    }

    fn argument(&self, parameter: &Parameter) -> Argument {
        let types = &self.program.types;
        let variable = &self.program.variables[parameter.variable];
        let pointee = types.pointee(variable.ty);
        let spell = |ty: Ty| types.spell(ty, &self.unit.names).replace("signed char", "char");
        let stated = |ty: Ty| match parameter.alias {
            Some((name, aliased)) if aliased.id == ty.id && !matches!(types.kind(ty), Kind::Handle(_)) => {
                self.unit.name(name).to_owned()
            }
            _ => spell(ty),
        };
        let star = if pointee.is_some() { "*" } else { "" };
        let named = pointee.unwrap_or(variable.ty);
        let qualifiers = pointee.map_or(Qualifiers::empty(), |pointee| {
            let implied = if pointee.space == Space::Constant { Qualifiers::CONST } else { Qualifiers::empty() };
            (variable.ty.qualifiers & Qualifiers::RESTRICT) | (pointee.qualifiers - Qualifiers::RESTRICT) | implied
        });
        let (space, access) = match types.kind(variable.ty) {
            Kind::Handle(OpenClType::Image(image)) => {
                (Space::Global, ["read_only", "write_only", "read_write"][image.access as usize])
            }
            _ => (pointee.map_or(Space::Private, |pointee| pointee.space), "none"),
        };
        Argument {
            space: space.number(),
            access,
            type_name: stated(named) + star,
            base_type_name: spell(named) + star,
            qualifiers: qualifiers.words().collect::<Vec<_>>().join(" "),
            name: self.unit.name(variable.name).to_owned(),
        }
    }

    fn attach(&mut self, kernel: GlobalId, name: &str, elements: Vec<Md>) {
        let node = self.module.metadata.tuple(elements);
        let kind = self.module.metadata.kind(name);
        self.module[kernel].attachments.set(kind, node);
    }

    pub(super) fn describe_kernel(&mut self, kernel: GlobalId, function: &Function) {
        let arguments: Vec<Argument> = function.parameters.iter().map(|parameter| self.argument(parameter)).collect();
        let spaces = self.numbers(arguments.iter().map(|argument| argument.space));
        self.attach(kernel, "kernel_arg_addr_space", spaces);
        let mut texts = |name: &str, text_of: fn(&Argument) -> &str| {
            let strings = arguments.iter().map(|argument| self.module.metadata.string(text_of(argument))).collect();
            self.attach(kernel, name, strings);
        };
        texts("kernel_arg_access_qual", |argument| argument.access);
        texts("kernel_arg_type", |argument| &argument.type_name);
        texts("kernel_arg_base_type", |argument| &argument.base_type_name);
        texts("kernel_arg_type_qual", |argument| &argument.qualifiers);
        texts("kernel_arg_name", |argument| &argument.name);

        let hints = &function.hints;
        let sizes = [
            ("reqd_work_group_size", hints.required_group.map(Vec::from)),
            ("work_group_size_hint", hints.likely_group.map(Vec::from)),
            ("intel_reqd_sub_group_size", hints.required_sub_group.map(|size| vec![size])),
        ];
        for (name, sizes) in sizes.into_iter().filter_map(|(name, sizes)| Some((name, sizes?))) {
            let sizes = self.numbers(sizes);
            self.attach(kernel, name, sizes);
        }
        if let Some((ty, lane)) = hints.vector_type.and_then(|ty| Some((ty, self.program.types.lane(ty)?))) {
            let ty = self.memory_type(ty);
            let sample = self.module.undef(ty);
            let elements = [vec![self.module.metadata.value(sample)], self.numbers([lane.is_signed().into()])].concat();
            self.attach(kernel, "vec_type_hint", elements);
        }
    }
}
