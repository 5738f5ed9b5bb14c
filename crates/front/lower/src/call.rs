//! Calls: of the program's own functions, of built-ins, and of what only the target knows.

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::{Signature, base_name, demangle};
use lanewise_kir::{Effects, Flags, Op, Type, Value, Values};
use lanewise_llvm::{self as llvm, Instruction};

use crate::CallSite;
use crate::function::Lowering;
use crate::instruction::flags_of;
use crate::program::Symbol;

/// A call of a function that no module defines. Nothing has checked that its types fit its name.
pub struct Call<'a> {
    pub module: &'a llvm::Module,
    pub instruction: &'a Instruction,
    pub symbol: &'a str,
    /// The symbol without its mangling.
    pub name: &'a str,
    pub signature: Option<Signature>,
    /// Each argument's parts.
    pub args: Vec<Values>,
    /// The types of the result's parts.
    pub results: Vec<Type>,
    /// Fast-math flags, and `RELAXED` for `!fpmath`.
    pub flags: Flags,
}

impl Call<'_> {
    /// Whether the mangled name says that a parameter is, or points to, signed integers.
    pub fn is_signed(&self, index: usize) -> Option<bool> {
        Some(self.signature.as_ref()?.params.get(index)?.scalar()?.is_signed())
    }

    /// The arguments, if there are `N` and each is one scalar.
    pub fn scalars<const N: usize>(&self) -> Option<[Value; N]> {
        let values: Option<Vec<Value>> = self.args.iter().map(|arg| (arg.len() == 1).then(|| arg[0])).collect();
        values?.try_into().ok()
    }

    fn description(&self) -> String {
        self.signature.as_ref().map_or_else(|| self.symbol.to_owned(), Signature::to_string)
    }
}

impl Lowering<'_, '_> {
    pub fn call(&mut self, instruction: &Instruction) -> Result<Values> {
        let Some(id) = self.module.callee(instruction) else {
            let callee = instruction.operands[0].as_const().map(|callee| &self.module.constants[callee]);
            return match callee {
                Some(llvm::Constant::InlineAsm(assembly)) => self.inline_assembly(assembly, instruction),
                _ if self.program.options.has_function_pointers => self.call_through_pointer(instruction),
                _ => Err(Diagnostic::unsupported("a call through a pointer")),
            };
        };
        let callee = self.program.resolve((self.symbol.0, id));
        let global = self.program.global(callee);
        let symbol = global.name.as_str();
        if crate::intrinsics::is_ignored(symbol) && instruction.ty == llvm::Type::VOID {
            return Ok(Values::new());
        }
        let args = instruction.arguments().iter().map(|&arg| self.get(arg)).collect::<Result<Vec<_>>>()?;
        let results = self.unit.types(instruction.ty)?;
        if !global.is_declaration() {
            return self.call_function(callee, &args.concat(), &results);
        }
        let flags = flags_of(instruction.flags) | Flags::RELAXED.when(self.is_inexact(instruction));
        let name = base_name(symbol);
        let signature = demangle(symbol);
        let call = Call { module: self.module, instruction, symbol, name, signature, args, results, flags };
        let values = match (symbol.strip_prefix("llvm."), self.program.options.library) {
            (Some(name), _) => self.intrinsic(name, &call)?,
            (None, Some(library)) => library.lower(&mut CallSite(self), &call)?,
            (None, None) => self.opencl(&call)?,
        };
        match values {
            Some(values) if values.iter().map(|&value| self.b.ty(value)).eq(call.results.iter().copied()) => Ok(values),
            Some(_) => Err(Diagnostic::invalid(format!("`{}` is declared with the wrong result", call.description()))),
            None => self.call_unknown(callee, &call),
        }
    }

    pub fn check_call(&self, callee: Symbol, args: &[Value], results: &[Type]) -> Result<()> {
        let unit = &self.program.units[callee.0];
        let global = self.program.global(callee);
        let misfit = || Diagnostic::invalid(format!("the call does not fit the type of `{}`", global.name));
        let signature = unit.module.types.signature(global.value_type).filter(|_| global.as_function().is_some());
        let signature = signature.ok_or_else(misfit)?;
        if signature.variadic {
            return Err(Diagnostic::unsupported(format!("a call of the variadic function `{}`", global.name)));
        }
        let params = signature.parameters.iter().map(|&ty| unit.types(ty)).collect::<Result<Vec<_>>>()?.concat();
        if !args.iter().map(|&arg| self.b.ty(arg)).eq(params) || unit.types(signature.result)? != results {
            return Err(misfit());
        }
        Ok(())
    }

    pub fn call_function(&mut self, callee: Symbol, args: &[Value], results: &[Type]) -> Result<Values> {
        self.check_call(callee, args, results)?;
        let misfit = || Diagnostic::invalid("the call passes a print buffer of another width");
        let mut args = args.to_vec();
        if let Some(ty) = self.program.print_buffer(callee)? {
            args.push(self.print_buffer.filter(|&buffer| self.b.ty(buffer) == ty).ok_or_else(misfit)?);
        }
        Ok(self.b.emit(Op::Call(self.out.function(callee)), Flags::NONE, &args, results))
    }

    fn call_unknown(&mut self, callee: Symbol, call: &Call) -> Result<Values> {
        match (call.symbol.starts_with("llvm."), self.program.options.keeps_unknown) {
            (true, true) => {
                let op = self.b.func.intrinsic(call.symbol, self.effects(callee, call));
                Ok(self.b.emit(op, call.flags, &call.args.concat(), &call.results))
            }
            (false, true) => self.call_function(callee, &call.args.concat(), &call.results),
            (true, false) => Err(Diagnostic::unsupported(format!("the intrinsic `{}`", call.symbol))),
            (false, false) => {
                let what = format!("a call of `{}`, which is neither defined nor a built-in", call.description());
                Err(Diagnostic::unsupported(what))
            }
        }
    }

    /// What the declaration's attributes promise.
    fn effects(&self, callee: Symbol, call: &Call) -> Effects {
        let Some(function) = self.program.global(callee).as_function() else { return Effects::Writes };
        let attributes = &self.program.units[callee.0].module.attributes[function.attributes].function;
        // `memory` has two bits for each kind of memory: may read, may write.
        let memory = attributes.int("memory").unwrap_or(u64::MAX);
        let reads_only = attributes.has("readonly") || memory & 0xaaaa_aaaa == 0;
        match (attributes.has("readnone") || memory == 0, reads_only) {
            _ if call.results.is_empty() => Effects::Writes,
            (true, _) if !attributes.has("convergent") => Effects::None,
            (true, _) | (_, true) => Effects::Reads,
            _ => Effects::Writes,
        }
    }
}
