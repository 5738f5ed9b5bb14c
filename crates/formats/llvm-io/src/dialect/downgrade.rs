//! Rewrites, drops or refuses what LLVM 14 or 7 does not have. [`downgrade`] is the list of passes.

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;

use super::old_calls::keep_wide_arguments;
use super::old_instructions::downgrade_instructions;
use super::old_intrinsics::{downgrade_intrinsics, retype_intrinsics};
use super::old_layout::downgrade_layout;
use super::old_metadata::downgrade_metadata;
use super::old_targets::{check_triple, generator_attributes_for_7, name_processor_for_7};
use super::pointers::make_typed;
use crate::Dialect::{self, V7};
use crate::tables::attributes;

/// Attributes that change how a value is passed, or what code may assume.
const ESSENTIAL: [&str; 6] = ["byref", "preallocated", "swiftasync", "presplitcoroutine", "noext", "hybrid_patchable"];

pub fn lacks(what: impl std::fmt::Display, dialect: Dialect) -> Diagnostic {
    Diagnostic::unsupported(format!("{what} in LLVM {}", dialect as u8))
}

pub fn downgrade(module: &mut Module, dialect: Dialect) -> Result<()> {
    check_triple(module, dialect)?;
    check_types(module, dialect)?;
    check_globals(module, dialect)?;
    if dialect == V7 {
        check_alloca_spaces(module, dialect)?;
        name_processor_for_7(module);
    }
    if !module.typed_pointers {
        keep_wide_arguments(module)?;
    }
    downgrade_metadata(module, dialect)?;
    map_constants(module, |_, old| constant(old, dialect))?;
    downgrade_instructions(module, dialect)?;
    downgrade_intrinsics(module, dialect)?;
    downgrade_layout(module, dialect)?;
    if !module.typed_pointers {
        make_typed(module, &[], false)?;
    }
    retype_intrinsics(module, dialect)?;
    // Last, as some attributes that are dropped tell an alignment or a pointee.
    downgrade_attributes(module, dialect)
}

fn downgrade_attributes(module: &mut Module, dialect: Dialect) -> Result<()> {
    let mut refused = None;
    module
        .attributes
        .change_all(|list| list.sets_mut().for_each(|set| refused = attribute_set(set, dialect).or(refused)));
    refused.map_or(Ok(()), |name| Err(lacks(format_args!("the attribute `{name}`"), dialect)))
}

fn check_globals(module: &Module, dialect: Dialect) -> Result<()> {
    let check = |global: &Global| match &global.kind {
        _ if dialect == V7 && !global.partition.is_empty() => Err(lacks("`partition`", dialect)),
        GlobalKind::Function(function) => check_convention(function.convention, dialect),
        GlobalKind::Variable(Variable { sanitizers: 1.., .. } | Variable { code_model: 1.., .. }) => {
            Err(lacks("a variable's code model or sanitizer", dialect))
        }
        _ => Ok(()),
    };
    module.globals().try_for_each(|(_, global)| check(global).map_err(|error| error.at(global.origin.place())))
}

/// The bitcode of LLVM 14 has no field for the address space, though its text has.
pub fn check_alloca_spaces(module: &Module, dialect: Dialect) -> Result<()> {
    let space = module.layout()?.alloca_space;
    let mut instructions = module.functions().flat_map(|(_, function)| function.instructions());
    let stray = instructions
        .find(|(_, own)| matches!(own.op, Op::Alloca { .. }) && module.types.address_space(own.ty) != Some(space));
    stray.map_or(Ok(()), |(_, alloca)| {
        Err(lacks("an `alloca` outside the data layout's address space", dialect).at(alloca.origin.place()))
    })
}

pub fn check_convention(convention: CallingConvention, dialect: Dialect) -> Result<()> {
    let is_newer = match convention.0 {
        21 | 102.. => true,
        18..=20 | 97..=101 => dialect == V7,
        _ => false,
    };
    let named = crate::tables::CONVENTIONS.iter().find(|(_, number)| is_newer && *number == convention.0);
    named.map_or(Ok(()), |(name, _)| Err(lacks(format_args!("the calling convention `{name}`"), dialect)))
}

/// Gives the name of an attribute that can be neither kept nor dropped.
fn attribute_set(set: &mut AttributeSet, dialect: Dialect) -> Option<&'static str> {
    if let Some(Attribute::Int(_, bits)) = set.remove("memory") {
        let access = (0..6).fold(0, |all, location| all | bits >> (2 * location) & 3);
        let place = match (bits & 3 != 0, bits & 0xc != 0) {
            _ if bits >> 4 != 0 => None,
            (true, true) => Some("inaccessiblemem_or_argmemonly"),
            (argument, inaccessible) => {
                argument.then_some("argmemonly").or(inaccessible.then_some("inaccessiblememonly"))
            }
        };
        set.0.extend(
            ["readnone", "readonly", "writeonly"]
                .get(access as usize)
                .copied()
                .into_iter()
                .chain(place)
                .map(Attribute::Flag),
        );
    }
    if set.int("captures") == Some(0) {
        set.insert(Attribute::Flag("nocapture"));
    }
    if set.has("uwtable") {
        set.insert(Attribute::Int("uwtable", 2));
    }
    if matches!(set.string("frame-pointer"), Some("reserved" | "non-leaf-no-reserve")) {
        set.insert(Attribute::String("frame-pointer".into(), "non-leaf".into()));
    }
    if dialect == V7 && set.has("null_pointer_is_valid") {
        set.insert(Attribute::String("null-pointer-is-valid".into(), "true".into()));
    }
    if dialect == V7 {
        generator_attributes_for_7(set);
    }
    let newest = if dialect == V7 { 58 } else { 78 };
    let mut refused = None;
    set.0.retain(|attribute| {
        let row = attributes::by_name(attribute.name()).filter(|_| !matches!(attribute, Attribute::String(..)));
        let newer = row.filter(|(code, _)| *code > newest).map(|(_, row)| row.name);
        refused = newer.filter(|name| ESSENTIAL.contains(name)).or(refused);
        newer.is_none()
    });
    refused
}

fn check_types(module: &Module, dialect: Dialect) -> Result<()> {
    let is_newer = |kind: &TypeKind| {
        matches!(kind, TypeKind::Float(FloatKind::BFloat) | TypeKind::X86Amx | TypeKind::Vector { scalable: true, .. })
    };
    match module.types.iter().find(|(_, kind)| dialect == V7 && is_newer(kind)) {
        Some((ty, _)) => Err(lacks(format_args!("the type `{}`", crate::type_name(module, ty)), dialect)),
        None => Ok(()),
    }
}

pub fn known_flags(op: &Op, flags: Flags, dialect: Dialect) -> Flags {
    match op {
        Op::Cast(_) | Op::ICmp(_) | Op::Binary(BinaryOp::Or) => Flags::NONE,
        Op::GetElementPtr { .. } => flags & Flags::INBOUNDS,
        Op::Select | Op::Phi if dialect == V7 => Flags::NONE,
        _ => flags,
    }
}

fn constant(constant: &mut Constant, dialect: Dialect) -> Result<()> {
    match constant {
        Constant::Splat(_) => return Err(lacks("a scalable `splat`", dialect)),
        Constant::DsoLocalEquivalent(_) | Constant::NoCfi(_) if dialect == V7 => {
            return Err(lacks("`dso_local_equivalent` or `no_cfi`", dialect));
        }
        Constant::Expr { op: Op::FNeg, .. } if dialect == V7 => return Err(lacks("a constant `fneg`", dialect)),
        Constant::Expr { op, flags, .. } => {
            *flags = known_flags(op, *flags, dialect);
            match op {
                Op::GetElementPtr { in_range, .. } => *in_range = None,
                Op::Cast(cast @ CastOp::PtrToAddr) => *cast = CastOp::PtrToInt,
                _ => {}
            }
        }
        _ => {}
    }
    Ok(())
}

/// Lets `change` edit every constant, parts first. Each keeps its type.
pub fn map_constants(
    module: &mut Module,
    mut change: impl FnMut(&mut Module, &mut Constant) -> Result<()>,
) -> Result<()> {
    let mut map: SecondaryMap<Const, Option<Const>> = SecondaryMap::new();
    for old in module.constants.handles() {
        let mut constant = module.constants[old].clone();
        constant.operands_mut().iter_mut().for_each(|part| *part = map[*part].unwrap_or(*part));
        change(module, &mut constant)?;
        map[old] = Some(module.constants.intern(module.constants.ty(old), constant));
    }
    let new = |constant: Const| map[constant].unwrap_or(constant);
    for handle in module.metadata.handles() {
        if let Some(old) = module.metadata.as_const(handle).filter(|&old| new(old) != old) {
            module.metadata.replace(handle, Metadata::Value(new(old)));
        }
    }
    for id in module.order.clone() {
        module[id].constants_mut().for_each(|constant| *constant = new(*constant));
        module.edit(id, |_, function| {
            function.map_operands(|value| value.as_const().map_or(value, |old| new(old).into()))
        });
    }
    Ok(())
}
