//! Gives LLVM 14 or 7 only intrinsics that it knows, under its names.
//!
//! [`downgrade_intrinsics`] runs while pointers may be opaque. It leaves calls that fit the release's own definitions,
//! pointees aside. Any other is given its older form, becomes a call of the C library where LLVM would make one, or is
//! expanded; failing that it is refused. Once pointers are typed, [`retype_intrinsics`] settles pointees and names.

use cranelift_entity::SecondaryMap;
use lanewise_base::Result;
use lanewise_llvm::*;

use super::downgrade::lacks;
use super::old_forms::{is_left_to_library, library_call, older_form};
use super::old_metadata::is_known_expression;
use super::old_targets::Processor;
use crate::Dialect::{self, V7};
use crate::tables::intrinsics::{Definition, Instance, definitions};

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Known,
    Lacking,
    /// In a module with typed pointers, and no later release's: so old that the release will upgrade it.
    Older,
}

/// What follows `llvm.` in the name of a function.
fn intrinsic_name(global: &Global) -> Option<&str> {
    global.as_function().and(global.name.as_str().strip_prefix("llvm."))
}

/// Whether a `bitcast` makes one of the other. Targets have changed how some intrinsics divide their registers.
fn is_same_register(types: &Types, given: Type, wanted: Type) -> bool {
    let bits = |ty: Type| match types[ty] {
        TypeKind::X86Mmx => Some(64),
        TypeKind::Vector { element, count, scalable: false } => {
            types.int_bits(element).or(types.float_kind(element).map(FloatKind::bits))?.checked_mul(count)
        }
        _ => None,
    };
    let space = |ty| types.address_space(types.scalar(ty)).map(|space| (space, types.lanes(ty)));
    given == wanted
        || bits(given).is_some_and(|size| bits(wanted) == Some(size))
        || space(given).is_some_and(|own| space(wanted) == Some(own))
}

/// The first definition of `llvm.NAME` that `is_offered` accepts and a call of this type fits.
fn fitting(
    module: &mut Module,
    name: &str,
    signature: Type,
    is_offered: impl Fn(u8) -> bool,
) -> Option<(Definition, Instance)> {
    let given = module.types.signature(signature)?.clone();
    definitions(name).filter(|definition| definition.releases().any(&is_offered)).find_map(|definition| {
        let instance = definition.instance(module, &given)?;
        let wanted = &instance.signature;
        let agree = |(&given, &wanted): (&Type, &Type)| is_same_register(&module.types, given, wanted);
        let fits = agree((&given.result, &wanted.result)) && given.parameters.iter().zip(&wanted.parameters).all(agree);
        fits.then_some((definition, instance))
    })
}

/// Whether the release has the definition, but its verifier or its code generator fails on this use.
fn is_unusable(module: &Module, family: &str, signature: Type, dialect: Dialect) -> bool {
    let types = &module.types;
    let Some(&first) = types.signature(signature).and_then(|signature| signature.parameters.first()) else {
        return false;
    };
    let is_vector = types.lanes(first).is_some();
    match family {
        "maximum" | "minimum" => Processor::of(module) != Processor::WebAssembly,
        "canonicalize" => Processor::of(module) != Processor::AmdGpu,
        "lrint" | "llrint" | "lround" | "llround" | "ptrmask" => is_vector,
        // These were made for scalable vectors.
        "experimental.vector.extract" | "experimental.vector.insert" => {
            matches!(types[first], TypeKind::Vector { scalable: false, .. })
        }
        // Its length had to be a constant.
        "memcpy.inline" => !module.typed_pointers,
        "masked.expandload" | "masked.compressstore" => dialect == V7,
        "fshl" | "fshr" => types.int_bits(types.scalar(first)).is_some_and(|bits| !bits.is_power_of_two()),
        // The wide one calls a function that only LLVM's own run-time library has.
        "smul.with.overflow" if types.int_bits(first) > Some(64) => true,
        _ if family.ends_with(".with.overflow") => dialect == V7 && is_vector,
        _ => is_left_to_library(module, family, first),
    }
}

fn standing(module: &mut Module, name: &str, signature: Type, dialect: Dialect) -> Standing {
    if let Some((definition, _)) = fitting(module, name, signature, |release| release == dialect as u8) {
        let is_unusable = is_unusable(module, definition.family, signature, dialect);
        return if is_unusable { Standing::Lacking } else { Standing::Known };
    }
    let is_later = !module.typed_pointers || fitting(module, name, signature, |own| own > dialect as u8).is_some();
    if is_later { Standing::Lacking } else { Standing::Older }
}

/// Whether the call only informs optimisers or debuggers, in a way that `dialect` lacks.
fn is_lost_hint(builder: &Builder, call: &Instruction, family: &str, dialect: Dialect) -> bool {
    let is_unsayable = |value: &Value| match *value {
        Value::LocalMetadata(local) => dialect == V7 && builder.function.local_metadata[local].is_list,
        Value::Metadata(node) => !is_known_expression(&builder.module.metadata[node], dialect),
        _ => false,
    };
    let has_bundles = call.op.as_call().is_some_and(|call| !call.bundles.is_empty());
    match family {
        "dbg.declare_value" => true,
        // LLVM 7 had only begun to support labels, and its register allocator fails on them.
        "dbg.label" => dialect == V7,
        "assume" => has_bundles && (dialect == V7 || !builder.module.typed_pointers),
        _ => call.arguments().iter().any(is_unsayable),
    }
}

pub fn downgrade_intrinsics(module: &mut Module, dialect: Dialect) -> Result<()> {
    let mut is_seen: SecondaryMap<GlobalId, bool> = SecondaryMap::new();
    // What one round builds may call intrinsics for the next.
    loop {
        let mut round: SecondaryMap<GlobalId, Option<(String, Standing)>> = SecondaryMap::new();
        for id in module.order.clone() {
            let Some(name) = intrinsic_name(&module[id]).filter(|_| !is_seen[id]).map(str::to_owned) else { continue };
            let standing = standing(module, &name, module[id].value_type, dialect);
            if standing == Standing::Lacking {
                // The older form may have the same name.
                module.rename(id, Text::default());
            }
            is_seen[id] = true;
            round[id] = Some((name, standing));
        }
        if round.values().all(Option::is_none) {
            return Ok(());
        }
        let mut is_called: SecondaryMap<GlobalId, bool> = SecondaryMap::new();
        let mut is_replaced: SecondaryMap<GlobalId, bool> = SecondaryMap::new();
        let mut visit = |builder: &mut Builder, inst| {
            let callee = builder.module.callee(&builder.function[inst]);
            let Some((callee, (name, standing))) = callee.and_then(|id| Some((id, round[id].as_ref()?))) else {
                return Ok(Rewrite::Keep);
            };
            let outcome = old_call(builder, inst, name, *standing, dialect)?;
            is_called[callee] |= matches!(outcome, Rewrite::Keep);
            is_replaced[callee] |= *standing == Standing::Older;
            Ok(outcome)
        };
        for id in module.order.clone() {
            // Bitcode has no lines, so the function is the place.
            let outcome = module.rewrite_function(id, &mut visit);
            outcome.map_err(|error| error.help(format!("the call is in `@{:.200}`", module[id].name.as_str())))?;
        }
        module.retain_globals(|id, _| match round[id] {
            Some((_, Standing::Lacking)) => false,
            _ => is_called[id] || !is_replaced[id],
        });
    }
}

fn old_call(builder: &mut Builder, inst: Inst, name: &str, standing: Standing, dialect: Dialect) -> Result<Rewrite> {
    let family = intrinsic_family(name);
    if is_lost_hint(builder, &builder.function[inst], family, dialect) {
        return Ok(Rewrite::Remove);
    }
    if standing == Standing::Known {
        return Ok(Rewrite::Keep);
    }
    let call = builder.function[inst].clone();
    let replace = || {
        (older_form(builder, family, &call, dialect))
            .or_else(|| library_call(builder, family, &call))
            .or_else(|| builder.expand_intrinsic(family, &call))
    };
    match matches!(call.op, Op::Call(_)).then(replace).flatten() {
        Some(_) if call.ty == Type::VOID => Ok(Rewrite::Remove),
        Some(value) => Ok(Rewrite::Replace(value)),
        None if standing == Standing::Older => Ok(Rewrite::Keep),
        None => Err(lacks(format_args!("`llvm.{name}`"), dialect)),
    }
}

/// Whether `dialect` has `llvm.FAMILY` for these operands.
pub fn is_offered(builder: &mut Builder, family: &str, result: Type, arguments: &[Value], dialect: Dialect) -> bool {
    let parameters = arguments.iter().map(|&argument| builder.type_of(argument)).collect();
    let signature = builder.module.types.function(result, parameters);
    standing(builder.module, family, signature, dialect) == Standing::Known
}

/// The name and the type that `dialect` gives to a call of `llvm.NAME` with this type.
fn wanted(module: &mut Module, name: &str, signature: Type, dialect: Dialect) -> Option<(String, Type)> {
    let (definition, instance) = fitting(module, name, signature, |release| release == dialect as u8)?;
    let name = module.intrinsic_name(definition.family, &instance.overloads);
    Some((name, module.types.intern(TypeKind::Function(instance.signature))))
}

/// Needs typed pointers. Gives each intrinsic the name and the pointees that `dialect` wants, with casts at its calls.
pub fn retype_intrinsics(module: &mut Module, dialect: Dialect) -> Result<()> {
    // A call may have a type of its own, which `elementtype` has given it.
    let mut has_other_calls: SecondaryMap<GlobalId, bool> = SecondaryMap::new();
    for (_, call) in module.functions().flat_map(|(_, function)| function.instructions()) {
        if let Some(callee) = module.callee(call) {
            has_other_calls[callee] |= call.op.named_type() != Some(module[callee].value_type);
        }
    }
    let mut outdated: SecondaryMap<GlobalId, Option<String>> = SecondaryMap::new();
    for id in module.order.clone() {
        let Some(name) = intrinsic_name(&module[id]).map(str::to_owned) else { continue };
        let Some((full_name, signature)) = wanted(module, &name, module[id].value_type, dialect) else { continue };
        let is_free = module.find(&full_name).is_none_or(|other| other == id);
        if is_free && signature == module[id].value_type && !has_other_calls[id] {
            module.rename(id, full_name.into());
        } else {
            module.rename(id, Text::default());
            outdated[id] = Some(name);
        }
    }
    if outdated.values().all(Option::is_none) {
        return Ok(());
    }
    module.rewrite(|builder, inst| {
        let call = &builder.function[inst];
        let name = builder.module.callee(call).and_then(|callee| outdated[callee].as_deref());
        let Some((name, given)) = name.zip(call.op.named_type()) else { return Ok(Rewrite::Keep) };
        let outcome = wanted(builder.module, name, given, dialect).and_then(|wanted| retyped(builder, inst, wanted));
        outcome.ok_or_else(|| lacks(format_args!("this call of `llvm.{name}`"), dialect))
    })?;
    module.retain_globals(|id, _| outdated[id].is_none());
    Ok(())
}

fn retyped(builder: &mut Builder, inst: Inst, (name, signature): (String, Type)) -> Option<Rewrite> {
    let Signature { result, parameters, .. } = builder.module.types.signature(signature)?.clone();
    let callee = builder.module.find(&name).unwrap_or_else(|| builder.module.add_function(name, signature));
    let mut call = builder.function[inst].clone();
    call.op.as_call_mut()?.signature = signature;
    call.operands[0] = builder.module[callee].address.into();
    for (argument, parameter) in call.operands[1..].iter_mut().zip(parameters) {
        *argument = builder.cast(CastOp::Bitcast, *argument, parameter);
    }
    if result == call.ty {
        builder.function[inst] = call;
        return Some(Rewrite::Keep);
    }
    let used = call.ty;
    let value =
        (!call.op.is_terminator()).then(|| builder.push(Instruction { ty: result, name: Text::default(), ..call }))?;
    Some(Rewrite::Replace(builder.cast(CastOp::Bitcast, value, used)))
}
