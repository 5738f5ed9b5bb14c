//! What a declaration means: its linkage, its address space, and how it joins earlier ones of its name.

use lanewise_base::Diagnostic;
use lanewise_llvm::{Align, OpenClType};

use super::Entity;
use crate::messages::Outcome;
use crate::parse::{Declarator, Parser, StorageClass};
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::*;
use crate::types::{Kind, Length, Qualifiers, Space, Ty};

impl Parser<'_> {
    pub fn declare_typedef(&mut self, declarator: &Declarator) -> Outcome<()> {
        let Declarator { name, at, mut ty, ref attributes, .. } = *declarator;
        if attributes.align != Align::NONE {
            ty.align = attributes.align;
        }
        let types = &mut self.program.types;
        match types.kind(ty) {
            Kind::Record(id) if types.records[id].alias == Symbol::EMPTY => types.records[id].alias = name,
            Kind::Enum(id) if types.enums[id].name == Symbol::EMPTY => types.enums[id].name = name,
            _ => {}
        }
        match self.scopes.own(name) {
            Some(Entity::Typedef(old))
                if types.are_compatible(old, ty) && old.qualifiers == ty.qualifiers && old.space == ty.space =>
            {
                Ok(())
            }
            _ => self.declare(name, Entity::Typedef(ty), at),
        }
    }

    fn conflict(&mut self, name: Symbol, problem: &str, at: Position, earlier: Position) -> Outcome<()> {
        let message = format!("`{}` {problem}", self.name(name));
        Err(self.input.messages.conflict(at, message, earlier))
    }

    pub fn declare_function(&mut self, class: StorageClass, declarator: &Declarator) -> Outcome<FunctionId> {
        let Declarator { name, at, ty, ref attributes, ref parameters } = *declarator;
        let mut traits = attributes.traits;
        traits.set(Traits::STATIC, class == StorageClass::Static);
        traits.set(Traits::EXPORTED, class == StorageClass::Extern || !traits.contains(Traits::INLINE));
        let has_prototype = parameters.as_ref().is_none_or(|parameters| parameters.is_stated);
        if !matches!(self.scopes.own(name), Some(Entity::Functions)) {
            self.declare(name, Entity::Functions, at)?;
        }
        let id = self.earlier_function(declarator, traits).unwrap_or_else(|| {
            let traits = traits | Traits::NO_PROTOTYPE;
            let function =
                Function { name, ty, at, traits, hints: attributes.hints, parameters: Vec::new(), body: None };
            let id = self.program.functions.push(function);
            self.program.items.push(Item::Function(id));
            self.scopes.functions.entry(name).or_default().push(id);
            id
        });
        let Program { types, functions, .. } = &mut self.program;
        let function = &mut functions[id];
        let earlier = function.at;
        let results = [ty, function.ty].map(|ty| types.signature(ty).map_or(ty, |signature| signature.result));
        let agrees = match has_prototype && !function.traits.contains(Traits::NO_PROTOTYPE) {
            true => types.are_compatible(ty, function.ty),
            false => types.are_compatible(results[0], results[1]),
        };
        if !agrees {
            self.conflict(name, "was declared with another type", at, earlier)?;
        } else if traits.contains(Traits::STATIC) && !function.traits.contains(Traits::STATIC) {
            self.conflict(name, "was declared without `static`", at, earlier)?;
        }
        let function = &mut self.program.functions[id];
        function.traits |= traits;
        if has_prototype {
            function.ty = ty;
            function.traits -= Traits::NO_PROTOTYPE;
        }
        let KernelHints { required_group, likely_group, required_sub_group, vector_type } = attributes.hints;
        function.hints = KernelHints {
            required_group: required_group.or(function.hints.required_group),
            likely_group: likely_group.or(function.hints.likely_group),
            required_sub_group: required_sub_group.or(function.hints.required_sub_group),
            vector_type: vector_type.or(function.hints.vector_type),
        };
        Ok(id)
    }

    /// The function that this declares again. At most one of a name lacks the attribute `overloadable`.
    fn earlier_function(&self, declarator: &Declarator, traits: Traits) -> Option<FunctionId> {
        let types = &self.program.types;
        let wanted = types.signature(declarator.ty)?;
        let is_same = |&id: &FunctionId| {
            let function = &self.program.functions[id];
            let has_same_parameters = types.signature(function.ty).is_some_and(|known| {
                known.parameters.len() == wanted.parameters.len()
                    && known.parameters.iter().zip(&wanted.parameters).all(|(first, second)| first.id == second.id)
            });
            has_same_parameters || !(traits | function.traits).contains(Traits::OVERLOADABLE)
        };
        self.scopes.functions.get(&declarator.name)?.iter().copied().find(is_same)
    }

    pub fn begin_definition(&mut self, id: FunctionId, parameters: &[Parameter], at: Position) -> Outcome<()> {
        let function = &mut self.program.functions[id];
        let Function { name, ty, traits, at: earlier, .. } = *function;
        if function.body.is_some() {
            return self.conflict(name, "is defined twice", at, earlier);
        }
        function.at = at;
        function.parameters = parameters.to_vec();
        let signature = self.program.types.signature(ty).expect("it is a function");
        let is_undefined = |ty: &&Ty| !ty.is_void() && self.program.types.size(**ty).is_none();
        if let Some(&undefined) = signature.parameters.iter().chain([&signature.result]).find(is_undefined) {
            return Err(self.error(at, format!("`{}` is declared, but not defined", self.spell(undefined))));
        }
        if signature.is_variadic {
            return Err(self.unsupported(at, "a function with `...`"));
        }
        if traits.contains(Traits::KERNEL) && self.language.is_opencl() {
            if !signature.result.is_void() {
                self.error(at, "a kernel must return `void`");
            }
            if traits.contains(Traits::STATIC) {
                self.error(at, "a kernel cannot be `static`");
            }
            parameters.iter().for_each(|parameter| self.check_kernel_parameter(parameter.variable));
        }
        Ok(())
    }

    fn check_kernel_parameter(&mut self, variable: VariableId) {
        let Variable { ty, at, .. } = self.program.variables[variable];
        match self.program.types.kind(ty) {
            Kind::Pointer(pointee) if matches!(pointee.space, Space::Private | Space::Generic) => {
                self.error(at, "a kernel's pointer must point to `global`, `constant` or `local` memory");
            }
            kind if ty.id == Ty::BOOL.id || kind == Kind::Handle(OpenClType::Event) => {
                self.error(at, format!("a kernel cannot take a `{}`", self.spell(ty)));
            }
            _ => {}
        }
    }

    /// The storage and the address space of a variable.
    fn placement(&mut self, class: StorageClass, ty: Ty, at: Position) -> Outcome<(Storage, Space)> {
        let function = self.body.as_ref().map(|body| body.function);
        let is_in_kernel = function.is_some_and(|id| self.program.functions[id].traits.contains(Traits::KERNEL));
        let storage = match (function, class) {
            (_, StorageClass::Extern) | (None, StorageClass::Unstated) => Storage::External,
            (None, _) => Storage::Internal,
            (Some(_), StorageClass::Unstated) if matches!(ty.space, Space::Unstated | Space::Private) => {
                return Ok((Storage::Automatic, Space::Private));
            }
            (Some(function), _) => Storage::Within(function),
        };
        let is_lasting = function.is_none() || class != StorageClass::Unstated;
        let space = match ty.space {
            _ if !self.language.is_opencl() => Space::Private,
            Space::Constant => Space::Constant,
            Space::Unstated if self.program.types.is_sampler(ty) => Space::Constant,
            Space::Unstated | Space::Global if is_lasting && self.language.has_generic_space_and_global_variables() => {
                Space::Global
            }
            Space::Local if is_in_kernel && !is_lasting => Space::Local,
            Space::Local => {
                return Err(self.error(at, "only a kernel can declare a `local` variable, and without `static`"));
            }
            _ if is_lasting => {
                let error = Diagnostic::invalid("a variable that outlives its function must be `constant`");
                return Err(self.report(at, error.help("`-cl-std=CL3.0` also has `global` variables")));
            }
            space => {
                return Err(self
                    .error(at, format!("a function's variable cannot be `{}`; what it points to can", space.name())));
            }
        };
        Ok((storage, space))
    }

    pub fn declare_variable(&mut self, class: StorageClass, declarator: &Declarator) -> Outcome<VariableId> {
        let Declarator { name, at, mut ty, ref attributes, .. } = *declarator;
        let (storage, space) = self.placement(class, ty, at)?;
        let types = &self.program.types;
        let has_variable_size = types.has_variable_size(ty);
        if ty.is_void() || matches!(types.kind(ty), Kind::Handle(OpenClType::Image(_))) {
            return Err(self.error(at, format!("a variable cannot be a `{}`", self.spell(ty))));
        }
        if has_variable_size && storage != Storage::Automatic {
            return Err(self.error(at, "the length of a static array must be constant"));
        }
        if types.is_sampler(ty) && storage != Storage::Automatic {
            ty.qualifiers |= Qualifiers::CONST;
        }
        let variable = Variable {
            align: attributes.align,
            is_defined: class != StorageClass::Extern,
            is_weak: attributes.traits.contains(Traits::WEAK),
            count: if has_variable_size { Some(self.count_of_fixed_parts(ty, at)?) } else { None },
            ..Variable::new(name, ty.in_space(space), at, storage)
        };
        if has_variable_size {
            self.enter_region();
        }
        let has_linkage = matches!(storage, Storage::Internal | Storage::External);
        let id = match self.scopes.variables.get(&name).filter(|_| has_linkage) {
            Some(&id) => self.redeclare_variable(id, variable).map(|()| id)?,
            None => {
                let id = self.program.variables.push(variable);
                if has_linkage {
                    self.scopes.variables.insert(name, id);
                    self.program.items.push(Item::Variable(id));
                }
                id
            }
        };
        if !matches!(self.scopes.own(name), Some(Entity::Variable(known)) if known == id) {
            self.declare(name, Entity::Variable(id), at)?;
        }
        Ok(id)
    }

    fn redeclare_variable(&mut self, id: VariableId, new: Variable) -> Outcome<()> {
        let Program { types, variables, .. } = &mut self.program;
        let old = &mut variables[id];
        let earlier = old.at;
        if !types.are_compatible(old.ty, new.ty)
            || old.ty.qualifiers != new.ty.qualifiers
            || old.ty.space != new.ty.space
        {
            return self.conflict(new.name, "was declared with another type", new.at, earlier);
        }
        if new.is_defined && new.storage != old.storage {
            return self.conflict(new.name, "is declared both with `static` and without", new.at, earlier);
        }
        if types.size(new.ty).is_some() {
            old.ty = new.ty;
        }
        old.align = Align(old.align.0.max(new.align.0));
        old.is_defined |= new.is_defined;
        old.is_weak |= new.is_weak;
        Ok(())
    }

    /// `ty` is the variable's, with the length that the initialiser gave it.
    pub fn set_initializer(&mut self, id: VariableId, ty: Ty, initializer: Initializer, at: Position) -> Outcome<()> {
        let Variable { name, storage, at: earlier, ref data, .. } = self.program.variables[id];
        if data.is_some() {
            return self.conflict(name, "is defined twice", at, earlier);
        }
        if ty.space == Space::Local {
            return Err(self.error(at, "a `local` variable cannot have an initialiser"));
        }
        // A script may write to a `const` vector, so what reads one must be worked out when it is reached.
        let may_vary = storage == Storage::Automatic && !self.language.is_opencl();
        let data = match self.program.first_reader(&initializer).filter(|_| may_vary) {
            Some(reader) => Err(reader),
            None => self.program.data_of(&initializer),
        };
        let variable = &mut self.program.variables[id];
        variable.ty.id = ty.id;
        variable.is_defined = true;
        match data {
            Ok(data) => variable.data = Some(data),
            Err(_) if storage == Storage::Automatic => variable.initializer = Some(initializer),
            Err(culprit) => {
                return Err(self.error(
                    self.program[culprit].at,
                    "this must be constant, since its variable is static or `constant`",
                ));
            }
        }
        Ok(())
    }

    pub fn leave_uninitialized(&mut self, id: VariableId, at: Position) -> Outcome<()> {
        let Variable { ty, storage, ref data, .. } = self.program.variables[id];
        let types = &self.program.types;
        let is_open = matches!(types.kind(ty), Kind::Array(_, Length::Unknown));
        // A later declaration may give the length.
        let may_wait = is_open && matches!(storage, Storage::Internal | Storage::External);
        if types.size(types.fixed_part(ty)).is_none() && !may_wait {
            return Err(self.error(at, format!("the size of `{}` is not known", self.spell(ty))));
        }
        if ty.space == Space::Constant && data.is_none() {
            return Err(self.error(at, "a `constant` variable needs an initialiser"));
        }
        Ok(())
    }
}
