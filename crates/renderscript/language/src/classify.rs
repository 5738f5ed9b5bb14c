//! Decides, by the SDK's rules, what each definition of a parsed script is to its host.

use lanewise_base::{Diagnostic, Place, Result};
use lanewise_llvm::{GlobalId, MdKind, Module};

use crate::debug_types::{self, Parameter};
use crate::{DataType, Dialect, Exports, Kernel, KernelSignature as Signature, MAX_INPUTS, Reduction, TypeKind};

fn located(module: &Module, id: GlobalId, error: Diagnostic) -> Diagnostic {
    match module[id].attachments.get(MdKind::DBG).and_then(|node| module.source_line(node)) {
        Some(at) => error.at(Place::text(at.line, 1)).in_file(at.file),
        None => error,
    }
}

fn is_pointer(parameter: &Parameter) -> bool {
    matches!(parameter.ty.kind, TypeKind::Pointer(_))
}

/// The bits of the special parameters, which go by name, and the parameters before them.
fn specials<'a>(name: &str, parameters: &'a [Parameter]) -> Result<(u32, &'a [Parameter])> {
    let known = [("context", Signature::CONTEXT), ("x", Signature::X), ("y", Signature::Y), ("z", Signature::Z)];
    let mut bits = 0;
    let mut rest = parameters;
    for (special, bit) in known.into_iter().rev() {
        let Some((last, before)) = rest.split_last().filter(|(last, _)| last.name == special) else { continue };
        let is_index = matches!(last.ty.kind, TypeKind::Number(scalar, 1) if scalar.bits() == 32 && !scalar.is_float());
        if if bit == Signature::CONTEXT { !is_pointer(last) } else { !is_index } {
            return Err(Diagnostic::invalid(format!("the parameter `{special}` of `{name}` has the wrong type")));
        }
        bits |= bit;
        rest = before;
    }
    match rest.iter().find(|parameter| known.iter().any(|special| special.0 == parameter.name)) {
        Some(early) => Err(Diagnostic::invalid(format!("the parameter `{}` of `{name}` is out of place", early.name))
            .help("`context`, `x`, `y` and `z` come last, in that order")),
        None => Ok((bits, rest)),
    }
}

fn by_value(name: &str, parameters: &[Parameter]) -> Result<u32> {
    let (bits, inputs) = specials(name, parameters)?;
    if inputs.len() > MAX_INPUTS || inputs.iter().any(is_pointer) {
        return Err(Diagnostic::invalid(format!("`{name}` may take up to {MAX_INPUTS} inputs, and no pointer")));
    }
    Ok(bits | if inputs.is_empty() { 0 } else { Signature::INPUT })
}

/// `(const In *, Out *, const User *, ...)`, where each may be missing.
fn old_style(name: &str, parameters: &[Parameter]) -> Result<u32> {
    let mut bits = 0;
    let mut rest = parameters;
    for (bit, is_const) in [(Signature::INPUT, true), (Signature::OUTPUT, false), (Signature::USER_DATA, true)] {
        if rest.first().is_some_and(|first| is_pointer(first) && first.points_to_const == is_const) {
            bits |= bit;
            rest = &rest[1..];
        }
    }
    match specials(name, rest) {
        Ok((specials, [])) => Ok(bits | specials),
        // At first the coordinates went by their places.
        _ if rest.len() <= 2 && rest.iter().all(|one| one.ty == DataType::number(crate::Scalar::UInt, 1)) => {
            Ok(bits | [0, Signature::X, Signature::X | Signature::Y][rest.len()])
        }
        _ => Err(Diagnostic::invalid(format!("`{name}` takes a pointer first, but is no old-style kernel"))
            .help("its parameters are `const In *`, `Out *`, `const void *`, `uint32_t x` and `uint32_t y`; or make it `static`")),
    }
}

fn add_function(exports: &mut Exports, dialect: &Dialect, module: &Module, id: GlobalId) -> Result<()> {
    let name = module[id].name.to_string();
    let Some((result, parameters)) = debug_types::function(module, id) else { return Ok(()) };
    let slot = dialect.kernels.iter().position(|known| *known == name);
    let signature = match slot {
        Some(slot) if slot > 0 || dialect.root_has_attribute => {
            by_value(&name, &parameters)? | Signature::BY_VALUE | if result.bytes > 0 { Signature::OUTPUT } else { 0 }
        }
        Some(_) if parameters.is_empty() && result.bytes > 0 => {
            return Err(Diagnostic::unsupported("`int root()`, which belongs to RenderScript's graphics API")
                .help("nothing of rs_graphics.rsh is supported; draw with OpenGL ES or Vulkan"));
        }
        _ if result.bytes > 0 || module[id].linkage.is_local() => return Ok(()),
        _ if parameters.first().is_some_and(is_pointer) => old_style(&name, &parameters)?,
        _ => {
            exports.invokables.extend((name != "init").then_some(name));
            return Ok(());
        }
    };
    let kernel = Kernel { name, signature: Signature(signature) };
    match slot {
        Some(slot) => exports.kernels[slot] = kernel,
        None => exports.kernels.push(kernel),
    }
    Ok(())
}

fn reduction(module: &Module, pragma: &str) -> Result<Reduction> {
    let mut reduction = crate::dialect::reduction(pragma).ok_or_else(|| {
        Diagnostic::invalid(format!("`#pragma rs reduce{pragma}` is malformed")).help(
            "write `reduce(NAME) accumulator(F)`, then any of `initializer(F)`, `combiner(F)` and `outconverter(F)`",
        )
    })?;
    let name = &reduction.name;
    let accumulator = &reduction.accumulator.name;
    let (id, parameters) = (module.find(accumulator).and_then(|id| Some((id, debug_types::function(module, id)?.1))))
        .ok_or_else(|| {
        Diagnostic::invalid(format!("the reduction `{name}` names `{accumulator}`, which is not defined"))
    })?;
    let Some((Parameter { ty: DataType { kind: TypeKind::Pointer(sum), .. }, .. }, rest)) = parameters.split_first()
    else {
        let error = Diagnostic::invalid(format!("the first parameter of `{accumulator}` must be a pointer"));
        return Err(located(module, id, error));
    };
    let signature = by_value(accumulator, rest).map_err(|error| located(module, id, error))?;
    if reduction.combiner.is_none() && !matches!(rest, [only] if only.ty == **sum && signature == Signature::INPUT) {
        let fault =
            format!("the reduction `{name}` needs a combiner, as `{accumulator}` takes more or other than `{sum}`");
        return Err(located(module, id, Diagnostic::invalid(fault)));
    }
    reduction.accumulator_size = sum.bytes;
    reduction.accumulator.signature = Signature(signature);
    Ok(reduction)
}

impl Exports {
    /// `module` is clang's output for the dialect's text, with full debug information.
    pub fn of_source(dialect: &Dialect, module: &Module) -> Result<Exports> {
        let unknown = |name: &String| Kernel { name: name.clone(), signature: Signature(0) };
        let mut exports = Exports { kernels: dialect.kernels.iter().map(unknown).collect(), ..Exports::default() };
        let mut defined: Vec<_> = module.globals().filter(|(_, global)| !global.is_declaration()).collect();
        defined.sort_by_key(|(_, global)| dialect.names.get(global.name.as_str()));
        for (id, global) in defined {
            if global.as_function().is_some() {
                add_function(&mut exports, dialect, module, id).map_err(|error| located(module, id, error))?;
            } else if let Some(ty) = debug_types::variable(module, id).filter(|_| !global.linkage.is_local()) {
                exports.variables.push((global.name.to_string(), ty.to_string()));
            }
        }
        for (key, value) in &dialect.pragmas {
            match key.as_str() {
                "reduce" => exports.reductions.push(reduction(module, value)?),
                _ => exports.pragmas.push((key.clone(), value.clone())),
            }
        }
        Ok(exports)
    }
}
