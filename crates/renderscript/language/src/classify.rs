//! Decides, by the SDK's rules, what each definition of a parsed script is to its host.

use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_c::{self as c, Function, FunctionId, Item, Length, RecordKind, Storage, Traits, Ty, Unit};

use crate::declared::{Declared, MAX_PARTS, Prototype, special_struct};
use crate::{
    DataType, Exports, Kernel, KernelSignature as Signature, MAX_INPUTS, Member, Reduction, Scalar, Struct, TypeKind,
};
use crate::{api, pragmas};

#[derive(Default)]
pub struct Classified {
    pub exports: Exports,
    pub declared: Declared,
    /// The functions that the host calls, which the script itself may not.
    pub needed: Vec<Item>,
}

struct Parameter {
    name: String,
    ty: DataType,
    points_to_const: bool,
}

/// Pointers are followed only outside structs, which may point to themselves.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Outermost,
    InStruct,
}

struct TypeReader<'a> {
    unit: &'a Unit,
    parts: u32,
}

impl TypeReader<'_> {
    fn read(unit: &Unit, ty: Ty) -> Result<DataType> {
        let excess = || Diagnostic::limit(format!("an exported type may have 4 GiB, and {MAX_PARTS} parts"));
        TypeReader { unit, parts: 0 }.ty(ty, Site::Outermost).ok_or_else(excess)
    }

    fn ty(&mut self, ty: Ty, site: Site) -> Option<DataType> {
        self.parts += 1;
        (self.parts < MAX_PARTS).then_some(())?;
        let types = &self.unit.program.types;
        let lane = types.lane(ty).and_then(c::Scalar::as_builtin);
        let kind = match (types.kind(ty), lane, types.record(ty)) {
            (c::Kind::Scalar(_) | c::Kind::Enum(_), Some(scalar), _) => TypeKind::Number(scalar, 1),
            (c::Kind::Vector(_, lanes @ ..=4), Some(scalar), _) => TypeKind::Number(scalar, lanes),
            (c::Kind::Pointer(_), ..) if site == Site::InStruct => TypeKind::Pointer(DataType::VOID.into()),
            (c::Kind::Pointer(pointee), ..) => TypeKind::Pointer(self.ty(pointee, site)?.into()),
            (c::Kind::Array(element, Length::Fixed(count)), ..) => {
                TypeKind::Array(self.ty(element, site)?.into(), count.try_into().ok()?)
            }
            (_, _, Some(record)) if record.kind == RecordKind::Struct => self.record(record)?,
            _ => TypeKind::Opaque,
        };
        Some(DataType { kind, bytes: types.size(ty).unwrap_or(0).try_into().ok()? })
    }

    fn record(&mut self, record: &c::Record) -> Option<TypeKind> {
        let unit = self.unit;
        let name = unit.name(record.name());
        special_struct(name).or_else(|| {
            let members = record.fields.iter().filter(|field| field.bits.is_none()).map(|field| {
                let ty = self.ty(field.ty, Site::InStruct)?;
                Some(Member { name: unit.name(field.name).into(), offset: field.offset.try_into().ok()?, ty })
            });
            Some(TypeKind::Struct(Arc::new(Struct { name: name.into(), members: members.collect::<Option<_>>()? })))
        })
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
        _ if rest.len() <= 2 && rest.iter().all(|one| one.ty == DataType::number(Scalar::UInt, 1)) => {
            Ok(bits | [0, Signature::X, Signature::X | Signature::Y][rest.len()])
        }
        _ => Err(Diagnostic::invalid(format!("`{name}` takes a pointer first, but is no old-style kernel"))
            .help("its parameters are `const In *`, `Out *`, `const void *`, `uint32_t x` and `uint32_t y`; or make it `static`")),
    }
}

fn result_of(unit: &Unit, function: &Function) -> Ty {
    unit.program.types.signature(function.ty).map_or(Ty::VOID, |signature| signature.result)
}

impl Classified {
    /// Notes that the host calls a function, and returns its parameters.
    fn expose(&mut self, unit: &Unit, id: FunctionId) -> Result<Vec<Parameter>> {
        let program = &unit.program;
        let function = &program.functions[id];
        let parameters = function.parameters.iter().map(|parameter| {
            let variable = &program.variables[parameter.variable];
            let points_to_const = program.types.pointee(variable.ty).is_some_and(Ty::is_const);
            Ok(Parameter {
                name: unit.name(variable.name).into(),
                ty: TypeReader::read(unit, variable.ty)?,
                points_to_const,
            })
        });
        let parameters: Vec<Parameter> = parameters.collect::<Result<_>>()?;
        let prototype = Prototype {
            result: TypeReader::read(unit, result_of(unit, function))?,
            parameters: parameters.iter().map(|parameter| (parameter.name.clone(), parameter.ty.clone())).collect(),
        };
        self.declared.functions.insert(unit.symbol_of(function), prototype);
        self.needed.push(Item::Function(id));
        Ok(parameters)
    }

    fn add_function(&mut self, unit: &Unit, id: FunctionId) -> Result<()> {
        let function = &unit.program.functions[id];
        let name = unit.symbol_of(function);
        let has_result = !result_of(unit, function).is_void();
        let is_root = name == "root";
        let is_marked = function.traits.contains(Traits::KERNEL);
        if is_root && !is_marked && has_result && function.parameters.is_empty() {
            return Err(api::graphics_refusal("int root()"));
        }
        if !is_marked && (has_result || function.traits.contains(Traits::STATIC)) {
            return Ok(());
        }
        let parameters = self.expose(unit, id)?;
        let signature = match parameters.first() {
            _ if is_marked => {
                by_value(&name, &parameters)? | Signature::BY_VALUE | if has_result { Signature::OUTPUT } else { 0 }
            }
            Some(first) if is_pointer(first) => old_style(&name, &parameters)?,
            _ => {
                self.exports.invokables.extend((name != "init").then_some(name));
                return Ok(());
            }
        };
        match self.exports.kernels.iter_mut().find(|kernel| kernel.name == name) {
            Some(kernel) => kernel.signature = Signature(signature),
            None => self.exports.kernels.push(Kernel { name, signature: Signature(signature) }),
        }
        Ok(())
    }

    fn add_variable(&mut self, unit: &Unit, variable: &c::Variable) -> Result<()> {
        let name = unit.name(variable.name);
        let ty = TypeReader::read(unit, variable.ty)?;
        self.exports.variables.push((name.into(), ty.to_string()));
        self.declared.variables.insert(name.into(), ty);
        Ok(())
    }

    /// Returns the parameters of a function that the reduction `name` names.
    fn expose_named(&mut self, unit: &Unit, name: &str, part: &str) -> Result<Vec<Parameter>> {
        let is_it =
            |(_, function): &(FunctionId, &Function)| function.body.is_some() && unit.symbol_of(function) == part;
        match unit.program.functions.iter().find(is_it) {
            Some((id, _)) => self.expose(unit, id),
            None => Err(Diagnostic::invalid(format!("the reduction `{name}` names `{part}`, which is not defined"))),
        }
    }

    fn reduction(&mut self, unit: &Unit, pragma: &str) -> Result<Reduction> {
        let mut reduction = pragmas::reduction(pragma).ok_or_else(|| {
            Diagnostic::invalid(format!("`#pragma rs reduce{pragma}` is malformed")).help(
                "write `reduce(NAME) accumulator(F)`, then any of `initializer(F)`, `combiner(F)` and `outconverter(F)`",
            )
        })?;
        let name = &reduction.name;
        let accumulator = &reduction.accumulator.name;
        let parameters = self.expose_named(unit, name, accumulator)?;
        for part in [&reduction.initializer, &reduction.combiner, &reduction.out_converter].into_iter().flatten() {
            self.expose_named(unit, name, part)?;
        }
        let Some((Parameter { ty: DataType { kind: TypeKind::Pointer(sum), .. }, .. }, rest)) =
            parameters.split_first()
        else {
            return Err(Diagnostic::invalid(format!("the first parameter of `{accumulator}` must be a pointer")));
        };
        let signature = by_value(accumulator, rest)?;
        if reduction.combiner.is_none() && !matches!(rest, [only] if only.ty == **sum && signature == Signature::INPUT)
        {
            let fault =
                format!("the reduction `{name}` needs a combiner, as `{accumulator}` takes more or other than `{sum}`");
            return Err(Diagnostic::invalid(fault));
        }
        reduction.accumulator_size = sum.bytes;
        reduction.accumulator.signature = Signature(signature);
        Ok(reduction)
    }
}

pub fn classify(unit: &Unit) -> Result<Classified> {
    let program = &unit.program;
    let mut classified = Classified::default();
    // The parser has given these their slots, for the script's own launches.
    let marked = program.functions.values().filter(|function| function.traits.contains(Traits::KERNEL));
    let others = marked.map(|function| unit.symbol_of(function)).filter(|name| name != "root");
    let names = ["root".to_owned()].into_iter().chain(others);
    classified.exports.kernels = names.map(|name| Kernel { name, signature: Signature(0) }).collect();
    for &item in &program.items {
        match item {
            Item::Function(id) if program.functions[id].body.is_some() => {
                classified.add_function(unit, id).map_err(|error| unit.located(program.functions[id].at, error))?;
            }
            Item::Variable(id)
                if program.variables[id].is_defined && program.variables[id].storage == Storage::External =>
            {
                let variable = &program.variables[id];
                classified.add_variable(unit, variable).map_err(|error| unit.located(variable.at, error))?;
            }
            _ => {}
        }
    }
    for (text, at) in &program.pragmas {
        match pragmas::key_and_value(text) {
            (key, value) if key == "reduce" => {
                let reduction = classified.reduction(unit, &value).map_err(|error| unit.located(*at, error))?;
                classified.exports.reductions.push(reduction);
            }
            pragma => classified.exports.pragmas.push(pragma),
        }
    }
    Ok(classified)
}
