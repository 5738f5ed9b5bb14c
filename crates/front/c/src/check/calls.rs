//! Calls of the source's functions and of the language's.

use std::rc::Rc;

use lanewise_base::Diagnostic;
use smallvec::SmallVec;

use super::overloads::Choice;
use crate::messages::{Failed, Outcome};
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::{ExprId, ExprKind, FunctionId, Item, Traits};
use crate::types::{Scalar, Signature, Ty};

/// How many overloads a message lists.
const CANDIDATES_SHOWN: usize = 4;

type Values = SmallVec<[ExprId; 8]>;

impl Parser<'_> {
    /// `name` has not been declared as anything but functions.
    pub fn call_by_name(&mut self, name: Symbol, arguments: &[ExprId], at: Position) -> Outcome<ExprId> {
        let declared =
            self.scopes.get(name).and_then(|_| self.scopes.functions.get(&name)).cloned().unwrap_or_default();
        let built_in = self.built_in_signatures(name);
        match (&declared[..], built_in.is_empty()) {
            ([], true) => return self.intrinsic(name, arguments, at).unwrap_or_else(|| Err(self.undeclared(name, at))),
            (&[only], true) => return self.call_function(only, arguments, at),
            _ => {}
        }
        let mut values = self.launch_arguments(name, arguments, at);
        for value in &mut values {
            *value = self.value(*value)?;
        }
        let signature_of = |&id: &FunctionId| self.program.types.signature(self.program.functions[id].ty);
        let own: Vec<Rc<Signature>> = declared.iter().filter_map(signature_of).collect();
        let candidates: Vec<&Signature> = own.iter().map(|signature| &**signature).chain(&*built_in).collect();
        let plain = declared.iter().position(|&id| !self.program.functions[id].traits.contains(Traits::OVERLOADABLE));
        // In OpenCL C, a plain function hides the built-in ones of its name from the calls that it can take.
        let hides = |&index: &usize| {
            declared.len() == 1 && self.language.is_opencl() && self.fits(&own[index], &values).is_some()
        };
        let choice = plain.filter(hides).map_or_else(|| self.choose_overload(&candidates, &values), Choice::One);
        let function = match (choice, plain) {
            (Choice::One(index), _) if index < declared.len() => declared[index],
            (Choice::One(index), _) => self.built_in_function(name, candidates[index].clone(), at),
            // The source's own function of that name is what its author had in mind.
            (_, Some(index)) => declared[index],
            (choice, None) => return Err(self.no_overload(name, &candidates, choice, &values, at)),
        };
        self.call_function(function, &values, at)
    }

    /// A script launches one of its kernels by name. The library takes the kernel's slot, and whether it has an output.
    fn launch_arguments(&mut self, name: Symbol, arguments: &[ExprId], at: Position) -> Values {
        let mut values = Values::from_slice(arguments);
        if let Some(ExprKind::Function(kernel)) = arguments.first().map(|&first| self.program[first].kind)
            && self.name(name).starts_with("rsForEach")
            && let Some(slot) = self.program.kernel_slot(kernel, |name| self.name(name) == "root")
            && let Some(signature) = self.program.types.signature(self.program.functions[kernel].ty)
        {
            values[0] = self.integer(slot as u128, Ty::INT, at);
            values.insert(1, self.integer((!signature.result.is_void()).into(), Ty::INT, at));
        }
        values
    }

    fn no_overload(
        &mut self,
        name: Symbol,
        candidates: &[&Signature],
        choice: Choice,
        values: &[ExprId],
        at: Position,
    ) -> Failed {
        let list = |types: &mut dyn Iterator<Item = Ty>| {
            format!("`{}({})`", self.name(name), types.map(|ty| self.spell(ty)).collect::<Vec<_>>().join(", "))
        };
        let call = list(&mut values.iter().map(|&value| self.ty(value)));
        let (message, mut shown) = match choice {
            Choice::Ambiguous(indices) => (format!("the call {call} is ambiguous"), indices),
            _ => (format!("there is no {call}"), (0..candidates.len()).collect()),
        };
        let differences = |&index: &usize| {
            let parameters = &candidates[index].parameters;
            let same = parameters.iter().zip(values).filter(|&(parameter, &value)| parameter.id == self.ty(value).id);
            parameters.len().abs_diff(values.len()) + values.len() - same.count()
        };
        shown.sort_by_key(differences);
        let spelt = |&index: &usize| list(&mut candidates[index].parameters.iter().copied());
        let nearest: Vec<String> = shown.iter().take(CANDIDATES_SHOWN).map(spelt).collect();
        self.report(at, Diagnostic::invalid(message).help(format!("the nearest are {}", nearest.join(", "))))
    }

    pub(super) fn call_function(
        &mut self,
        function: FunctionId,
        arguments: &[ExprId],
        at: Position,
    ) -> Outcome<ExprId> {
        let callee = self.make(ExprKind::Function(function), self.program.functions[function].ty, at);
        self.call(callee, arguments, at)
    }

    pub fn call(&mut self, mut callee: ExprId, arguments: &[ExprId], at: Position) -> Outcome<ExprId> {
        let mut ty = self.ty(callee);
        let mut name = "this function".to_owned();
        if !matches!(self.program[callee].kind, ExprKind::Function(_)) {
            callee = self.value(callee)?;
            ty = self.program.types.pointee(self.ty(callee)).unwrap_or(ty);
        }
        let Some(signature) = self.program.types.signature(ty) else {
            return Err(self.error(at, format!("a `{}` cannot be called", self.spell_type_of(callee))));
        };
        let count = signature.parameters.len();
        if arguments.len() < count || (arguments.len() > count && !signature.is_variadic) {
            if let ExprKind::Function(id) = self.program[callee].kind {
                name = format!("`{}`", self.name(self.program.functions[id].name));
            }
            return Err(self.error(at, format!("{name} takes {count} arguments, not {}", arguments.len())));
        }
        if !signature.result.is_void() && self.program.types.size(signature.result).is_none() {
            return Err(self.error(at, format!("the result, `{}`, is not defined", self.spell(signature.result))));
        }
        let mut values = Values::new();
        for (index, &argument) in arguments.iter().enumerate() {
            values.push(match signature.parameters.get(index) {
                Some(&parameter) => self.converted(argument, parameter)?,
                None => self.variadic_argument(argument)?,
            });
        }
        let list = self.list(&values);
        Ok(self.make(ExprKind::Call(callee, list), signature.result, at))
    }

    fn variadic_argument(&mut self, argument: ExprId) -> Outcome<ExprId> {
        let value = self.value(argument)?;
        let ty = self.ty(value);
        match self.program.types.scalar(ty) {
            _ if ty.is_void() => Err(self.error(self.program[argument].at, "this has no value")),
            Some(Scalar::Half | Scalar::Float) => Ok(self.convert(value, Ty::of(Scalar::Double))),
            _ => Ok(self.promote(value)),
        }
    }
}

impl crate::tree::Program {
    /// Of a function with the attribute `kernel`. `root` has slot 0, and the others follow in the order of the source.
    fn kernel_slot(&self, kernel: FunctionId, is_root: impl Fn(Symbol) -> bool) -> Option<usize> {
        let is_kernel = |id: FunctionId| self.functions[id].traits.contains(Traits::KERNEL);
        if is_kernel(kernel) && is_root(self.functions[kernel].name) {
            return Some(0);
        }
        let has_slot =
            |item: &&Item| matches!(**item, Item::Function(id) if is_kernel(id) && !is_root(self.functions[id].name));
        Some(1 + self.items.iter().filter(has_slot).position(|&item| item == Item::Function(kernel))?)
    }
}
