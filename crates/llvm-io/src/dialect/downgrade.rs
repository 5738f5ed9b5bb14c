//! Rewrites, drops or refuses what LLVM 14 or 7 does not have, pointers aside.

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;

use crate::Dialect::{self, V7};
use crate::tables::{attributes, debug};

/// Intrinsics without a target that came after LLVM 14, and those that came after 7.
const AFTER_14: &str = "acos asin atan atan2 cosh sinh tan tanh sincos sincospi modf exp10 frexp ldexp is.fpclass \
    minimumnum maximumnum fptrunc.round threadlocal.address vector.reduce.fminimum vector.reduce.fmaximum \
    vector.extract vector.insert vector.reverse vector.splice vector.interleave2 vector.deinterleave2 stepvector clmul";
const AFTER_7: &str = "minimum maximum roundeven lround llround lrint llrint sadd.sat uadd.sat ssub.sat usub.sat \
    sshl.sat ushl.sat smul.fix umul.fix sdiv.fix udiv.fix fptosi.sat fptoui.sat vector.reduce is.constant ptrmask \
    vscale matrix vp arithmetic.fence ubsantrap memcpy.inline";

/// Attributes that change how a value is passed, or what code may assume.
const ESSENTIAL: [&str; 6] = ["byref", "preallocated", "swiftasync", "presplitcoroutine", "noext", "hybrid_patchable"];

fn lacks(what: impl std::fmt::Display, dialect: Dialect) -> Diagnostic {
    Diagnostic::unsupported(format!("{what} in LLVM {}", dialect as u8))
}

fn in_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn downgrade(module: &mut Module, dialect: Dialect) -> Result<()> {
    let mut refused = None;
    module
        .attributes
        .change_all(|list| list.sets_mut().for_each(|set| refused = attribute_set(set, dialect).or(refused)));
    refused.map_or(Ok(()), |name| Err(lacks(format_args!("the attribute `{name}`"), dialect)))?;
    if dialect == V7 {
        let parts = module.data_layout.as_str().split('-').filter(|part| !part.starts_with(['G', 'F']));
        module.data_layout = parts.collect::<Vec<_>>().join("-").into();
    }
    check_types(module, dialect)?;
    metadata(module, dialect)?;
    constants(module, dialect)?;
    let (layout, mut replaced) = (module.layout()?, Vec::new());
    // The sizeless forms of LLVM 22 make way for those that take a size.
    for id in module.order.clone() {
        if module[id].name.starts_with("llvm.lifetime.")
            && module[id].as_function().is_some_and(|own| own.parameters.len() == 1)
        {
            module.rename(id, module[id].name.with_suffix(".sizeless"));
        }
    }
    module.rewrite(|builder, inst| {
        let callee =
            builder.module.callee(&builder.function[inst]).filter(|&id| builder.module[id].name.starts_with("llvm."));
        let outcome = match callee {
            Some(id) => intrinsic(builder, inst, id, dialect)?,
            None => Rewrite::Keep,
        };
        if matches!(outcome, Rewrite::Keep) {
            return instruction(builder, inst, &layout, dialect);
        }
        replaced.extend(callee);
        Ok(outcome)
    })?;
    let mut used = SecondaryMap::new();
    let calls = module.functions().flat_map(|(_, function)| function.instructions());
    calls.filter_map(|(_, call)| module.callee(call)).for_each(|callee| used[callee] = true);
    replaced.sort_unstable();
    module.retain_globals(|id, global| {
        used[id] || (replaced.binary_search(&id).is_err() && !global.name.as_str().ends_with(".sizeless"))
    });
    for id in module.order.clone() {
        if dialect == V7 && !module[id].partition.is_empty() {
            return Err(lacks("`partition`", dialect).at(module[id].origin.place()));
        }
        if let GlobalKind::Variable(Variable { sanitizers: 1.., .. } | Variable { code_model: 1.., .. }) =
            module[id].kind
        {
            return Err(lacks("a variable's code model or sanitizer", dialect).at(module[id].origin.place()));
        }
    }
    Ok(())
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
    if dialect == V7 && set.has("null_pointer_is_valid") {
        set.insert(Attribute::String("null-pointer-is-valid".into(), "true".into()));
    }
    let (newest, mut refused) = (if dialect == V7 { 58 } else { 78 }, None);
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

fn metadata(module: &mut Module, dialect: Dialect) -> Result<()> {
    for handle in module.metadata.handles() {
        let Some(node) = module.metadata.as_debug(handle).filter(|node| node.kind != "DIAssignID") else { continue };
        let is_variable_size = node.md("size").or(node.md("offset")).is_some();
        if debug::by_kind(node.kind).is_some_and(|schema| schema.since > dialect as u8)
            || is_variable_size
            || node.get("sourceLanguageName").is_some()
        {
            return Err(
                lacks(format_args!("this form of `!{}`", node.kind), dialect).help("strip the debug information")
            );
        }
    }
    // The merging rule `Min` is from LLVM 15. `Max` is the nearest before it.
    for flag in module.metadata.named("llvm.module.flags").to_vec() {
        if module.metadata_int(flag, 0) == Some(8) {
            let (mut elements, max) = (module.metadata.elements(flag).to_vec(), module.int(Type::I32, 7));
            elements[0] = Some(module.metadata.value(max));
            module.metadata.replace(flag, Metadata::Tuple { distinct: false, elements });
        }
    }
    Ok(())
}

fn known_flags(op: &Op, flags: Flags, dialect: Dialect) -> Flags {
    match op {
        Op::Cast(_) | Op::ICmp(_) | Op::Binary(BinaryOp::Or) => Flags::NONE,
        Op::GetElementPtr { .. } => flags & Flags::INBOUNDS,
        Op::Select | Op::Phi if dialect == V7 => Flags::NONE,
        _ => flags,
    }
}

fn constants(module: &mut Module, dialect: Dialect) -> Result<()> {
    let mut map: SecondaryMap<Const, Option<Const>> = SecondaryMap::new();
    for old in module.constants.handles() {
        let mut constant = module.constants[old].clone();
        constant.operands_mut().iter_mut().for_each(|part| *part = map[*part].unwrap_or(*part));
        match &mut constant {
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
        map[old] = Some(module.constants.intern(module.constants.ty(old), constant));
    }
    let new = |constant: Const| map[constant].unwrap_or(constant);
    for id in module.order.clone() {
        module[id].constants_mut().for_each(|constant| *constant = new(*constant));
        module.edit(id, |_, function| {
            function.map_operands(|value| value.as_const().map_or(value, |old| new(old).into()))
        });
    }
    Ok(())
}

fn instruction(builder: &mut Builder, inst: Inst, layout: &DataLayout, dialect: Dialect) -> Result<Rewrite> {
    let (module, instruction) = (&mut *builder.module, &mut builder.function[inst]);
    instruction.flags = known_flags(&instruction.op, instruction.flags, dialect);
    instruction
        .attachments
        .0
        .retain(|(_, node)| module.metadata.as_debug(*node).is_none_or(|node| node.kind != "DIAssignID"));
    let ty = instruction.ty;
    match &mut instruction.op {
        Op::Cast(cast @ CastOp::PtrToAddr) => *cast = CastOp::PtrToInt,
        Op::AtomicRmw(operation, _)
            if *operation as u8 > if dialect == V7 { RmwOp::UMin } else { RmwOp::FSub } as u8 =>
        {
            return Err(lacks(format_args!("`atomicrmw {}`", operation.keyword()), dialect));
        }
        Op::AtomicRmw(..)
            if module.types.int_bits(ty).is_none() && (dialect == V7 || module.types.float_kind(ty).is_none()) =>
        {
            return Err(lacks(format_args!("`atomicrmw` on `{}`", crate::type_name(module, ty)), dialect));
        }
        Op::CallBr(_) if dialect == V7 || !module.typed_pointers => {
            return Err(lacks("this form of `callbr`", dialect));
        }
        _ if dialect > V7 => {}
        Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => access.align = Align::NONE,
        Op::Alloca { .. } if module.types.address_space(ty) != Some(layout.alloca_space) => {
            return Err(lacks("an `alloca` outside the data layout's address space", dialect));
        }
        // LLVM 7 has no way to say it, and its passes do not rely on it.
        Op::Freeze => return Ok(Rewrite::Replace(instruction.operands[0])),
        Op::FNeg => {
            let lane = module.types.scalar(ty);
            let sign = module
                .types
                .float_kind(lane)
                .map_or(0, |kind| if kind == FloatKind::PpcFp128 { 63 } else { kind.bits() - 1 });
            let zero = module.constants.intern(lane, Constant::Float(1 << sign));
            instruction.op = Op::Binary(BinaryOp::FSub);
            instruction.operands.insert(0, module.splat(ty, zero).into());
        }
        _ => {}
    }
    Ok(Rewrite::Keep)
}

fn intrinsic(builder: &mut Builder, inst: Inst, callee: GlobalId, dialect: Dialect) -> Result<Rewrite> {
    let (full_name, call) = (builder.module[callee].name.clone(), builder.function[inst].clone());
    let name = &full_name.as_str()["llvm.".len()..];
    let is = |family| in_family(name, family);
    let is_list =
        |value: &Value| matches!(value, Value::LocalMetadata(local) if builder.function.local_metadata[*local].is_list);
    let is_hint = is("experimental.noalias.scope.decl") || call.arguments().iter().any(is_list);
    if is("dbg.declare_value") || is("fake.use") || (dialect == V7 && is_hint) {
        return Ok(Rewrite::Remove);
    }
    let family = name.split('.').next().unwrap_or(name);
    let value = match (family, call.arguments()) {
        ("dbg", arguments @ [_, _, _, _, ..]) if is("dbg.assign") => {
            builder.intrinsic("dbg.value", &[], Type::VOID, &arguments[..3])
        }
        ("lifetime", &[pointer]) => {
            let (size, ty) = (builder.int(Type::I64, -1), builder.type_of(pointer));
            builder.intrinsic(
                if is("lifetime.start") { "lifetime.start" } else { "lifetime.end" },
                &[ty],
                Type::VOID,
                &[size, pointer],
            )
        }
        ("scmp" | "ucmp", &[left, right]) => {
            let predicates = if family == "scmp" {
                [IntPredicate::Sgt, IntPredicate::Slt]
            } else {
                [IntPredicate::Ugt, IntPredicate::Ult]
            };
            let [above, below] = predicates.map(|predicate| {
                let holds = builder.compare(predicate, left, right);
                builder.resize(holds, call.ty, false)
            });
            builder.binary(BinaryOp::Sub, above, below)
        }
        ("smin" | "smax" | "umin" | "umax", &[left, right]) if dialect == V7 => {
            let predicate = IntPredicate::from_keyword(&family.replace("min", "lt").replace("max", "gt"));
            let first = builder.compare(predicate.unwrap_or_default(), left, right);
            builder.select(first, left, right)
        }
        ("abs", &[value, _]) if dialect == V7 => {
            let (zero, negative) = (builder.int(call.ty, 0), builder.compare_with(IntPredicate::Slt, value, 0));
            let negated = builder.binary(BinaryOp::Sub, zero, value);
            builder.select(negative, negated, value)
        }
        // Up to LLVM 21 the alignment is an operand.
        ("masked", [_, _, _])
            if ["load", "store", "gather", "scatter"].iter().any(|kind| in_family(&name[7..], kind)) =>
        {
            return Err(lacks(format_args!("this form of `{full_name}`"), dialect));
        }
        _ if AFTER_14.split(' ').any(is) || (dialect == V7 && AFTER_7.split(' ').any(is)) => {
            return Err(lacks(format_args!("`{full_name}`"), dialect));
        }
        _ => return Ok(Rewrite::Keep),
    };
    Ok(Rewrite::Replace(value))
}

/// Once pointers are typed, `p1` in an intrinsic's name must say `p1i8`.
pub fn rename_intrinsics(module: &mut Module) {
    for id in module.order.clone().into_iter().filter(|&id| module[id].name.starts_with("llvm.")).collect::<Vec<_>>() {
        let is_pointer = |part: &str| {
            part.rsplit_once('p').is_some_and(|(lanes, space)| {
                space.parse::<u32>().is_ok() && (lanes.is_empty() || lanes.starts_with('v'))
            })
        };
        let parts = module[id]
            .name
            .as_str()
            .split('.')
            .map(|part| if is_pointer(part) { format!("{part}i8") } else { part.to_owned() });
        module.rename(id, parts.collect::<Vec<_>>().join(".").into());
    }
}
