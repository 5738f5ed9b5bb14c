//! Gives LLVM 14 or 7 only intrinsics that it knows, under its names. Any other is rewritten or refused.

use cranelift_entity::SecondaryMap;
use lanewise_base::Result;
use lanewise_llvm::*;

use super::downgrade::lacks;
use super::old_metadata::is_known_expression;
use crate::Dialect::{self, V7};

/// Families that LLVM 7 has with the operands of later releases, if every pointer points to `i8`.
const SINCE_7: &str = "assume bitreverse bswap canonicalize ceil clear_cache codeview.annotation convert.from.fp16 \
    convert.to.fp16 copysign cos ctlz ctpop cttz dbg.addr dbg.declare dbg.label dbg.value debugtrap donothing \
    eh.dwarf.cfa eh.exceptioncode eh.return eh.sjlj eh.unwind.init exp exp2 expect experimental.deoptimize \
    experimental.guard experimental.stackmap fabs floor flt.rounds fma fmuladd fshl fshr get.dynamic.area.offset \
    init.trampoline adjust.trampoline instrprof.increment instrprof.value.profile launder.invariant.group lifetime \
    load.relative localaddress localescape localrecover log log10 log2 maxnum memcpy memmove memset minnum nearbyint \
    objectsize pcmarker pow powi read_register readcyclecounter returnaddress rint round sadd.with.overflow \
    sideeffect sin smul.with.overflow sqrt ssub.with.overflow stackguard strip.invariant.group trap trunc \
    type.checked.load type.test uadd.with.overflow umul.with.overflow usub.with.overflow write_register \
    prefetch frameaddress addressofreturnaddress";
/// The same for 14.
const SINCE_14: &str = "abs arithmetic.fence eh.recoverfp expect.with.probability experimental.constrained \
    experimental.noalias.scope.decl experimental.stepvector experimental.widenable.condition fptosi.sat fptoui.sat \
    get.active.lane.mask instrprof.cover is.constant llrint llround lrint lround matrix maximum memcpy.inline minimum \
    pseudoprobe ptrauth ptrmask read_volatile_register roundeven sadd.sat sdiv.fix seh set.rounding smax smin smul.fix \
    sponentry sshl.sat ssub.sat uadd.sat ubsantrap udiv.fix umax umin umul.fix ushl.sat usub.sat vector.reduce vscale";
/// Later members of those families, and what LLVM 15 may have in a module with typed pointers.
const AFTER_14: &str = "acos asin atan atan2 cosh sinh tan tanh sincos sincospi modf exp10 frexp ldexp is.fpclass \
    minimumnum maximumnum fptrunc.round memset.inline type.checked.load.relative vector.reduce.fminimum \
    vector.reduce.fmaximum vector.extract vector.insert vector.reverse vector.splice vector.interleave2 \
    vector.deinterleave2 stepvector clmul";
/// These got a suffix for their pointer after 14.
const ONCE_PLAIN: [&str; 8] =
    ["va_start", "va_end", "va_copy", "stacksave", "stackrestore", "eh.typeid.for", "thread.pointer", "var.annotation"];
/// These got theirs after 7.
const PLAIN_IN_7: [&str; 3] = ["prefetch", "frameaddress", "addressofreturnaddress"];
/// These took only `i32` in 14, and had no suffix.
const ONCE_FOR_WORDS: [&str; 5] =
    ["amdgcn.readfirstlane", "amdgcn.readlane", "amdgcn.writelane", "amdgcn.permlane16", "amdgcn.permlanex16"];
const TARGETS: &str = "aarch64 amdgcn arm bpf hexagon mips nvvm ppc r600 riscv s390 ve wasm x86 xcore";
/// Starts of the names of targets' intrinsics that take a pointer to anything.
const TAKE_ANY_POINTER: [&str; 6] =
    ["aarch64.neon.ld", "aarch64.neon.st", "arm.neon.vld", "arm.neon.vst", "nvvm.ldg.global", "nvvm.ldu.global"];

fn in_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn is_listed(name: &str, families: &str) -> bool {
    families.split(' ').any(|family| in_family(name, family))
}

/// Such as `p1` or `v4p0`.
fn is_opaque_pointer_suffix(part: &str) -> bool {
    part.rsplit_once('p').is_some_and(|(lanes, space)| {
        space.parse::<u32>().is_ok() && (lanes.is_empty() || lanes.starts_with('v') || lanes.starts_with("nxv"))
    })
}

/// `name` follows `llvm.`.
fn is_known(module: &Module, name: &str, result: Type, dialect: Dialect) -> bool {
    let operation = name.strip_prefix("experimental.constrained.").unwrap_or(name);
    let is_vector_rounding = is_listed(name, "lrint llrint lround llround") && module.types.lanes(result).is_some();
    let is_after_7 = is_listed(name, SINCE_14) || in_family(name, "vp");
    let has_later_suffix = in_family(name, "ptr.annotation") && name.split('.').count() > 3;
    if is_listed(operation, AFTER_14) || is_vector_rounding || has_later_suffix {
        return false;
    }
    if module.typed_pointers {
        // The module is of the old era, and LLVM upgrades what is older still.
        return dialect > V7 || !is_after_7 || in_family(name, "experimental.constrained");
    }
    let has_pointer = name.split('.').any(is_opaque_pointer_suffix);
    if is_listed(name, TARGETS) {
        return !has_pointer || TAKE_ANY_POINTER.iter().any(|start| name.starts_with(start));
    }
    if is_listed(name, SINCE_14) {
        return dialect > V7 && !(has_pointer && in_family(name, "matrix"));
    }
    is_listed(name, SINCE_7)
}

/// Whether the call only informs optimisers or debuggers, in a way that `dialect` lacks.
fn is_lost_hint(builder: &Builder, call: &Instruction, name: &str, dialect: Dialect) -> bool {
    let is_unsayable = |value: &Value| match *value {
        Value::LocalMetadata(local) => dialect == V7 && builder.function.local_metadata[local].is_list,
        Value::Metadata(node) => !is_known_expression(&builder.module.metadata[node], dialect),
        _ => false,
    };
    let has_bundles = call.op.as_call().is_some_and(|call| !call.bundles.is_empty());
    is_listed(name, "dbg.declare_value fake.use")
        || call.arguments().iter().any(is_unsayable)
        || (dialect == V7 && in_family(name, "experimental.noalias.scope.decl"))
        || (!builder.module.typed_pointers && (in_family(name, "invariant.end") || (name == "assume" && has_bundles)))
}

pub fn downgrade_intrinsics(module: &mut Module, dialect: Dialect) -> Result<()> {
    // A declaration makes way for the old form of the same name.
    let mut names: SecondaryMap<GlobalId, Option<Text>> = SecondaryMap::new();
    for id in module.order.clone() {
        let Some(function) = module[id].as_function().filter(|_| module[id].name.starts_with("llvm.")) else {
            continue;
        };
        let name = module[id].name.clone();
        let makes_way = match function.parameters.len() {
            1 => name.starts_with("llvm.lifetime."),
            4 => name.starts_with("llvm.objectsize.") && dialect == V7,
            5 => name.starts_with("llvm.var.annotation") && dialect == V7,
            _ => false,
        };
        if makes_way {
            module.rename(id, name.with_suffix(".new"));
        }
        names[id] = Some(name);
    }
    let mut is_kept = SecondaryMap::new();
    let mut is_replaced = SecondaryMap::new();
    let mut visit = |builder: &mut Builder, inst| {
        let callee = builder.module.callee(&builder.function[inst]);
        let Some((callee, name)) = callee.and_then(|id| Some((id, names[id].as_ref()?))) else {
            return Ok(Rewrite::Keep);
        };
        let outcome = old_call(builder, inst, &name.as_str()["llvm.".len()..], dialect)?;
        is_kept[callee] |= matches!(outcome, Rewrite::Keep);
        is_replaced[callee] = true;
        Ok(outcome)
    };
    for id in module.order.clone() {
        // Bitcode has no lines, so the function is the place.
        let outcome = module.rewrite_function(id, &mut visit);
        outcome.map_err(|error| error.help(format!("the call is in `@{:.200}`", module[id].name.as_str())))?;
    }
    let calls = module.functions().flat_map(|(_, function)| function.instructions());
    calls.filter_map(|(_, call)| module.callee(call)).for_each(|callee| is_kept[callee] = true);
    let is_old = module.typed_pointers;
    module.retain_globals(|id, global| {
        names[id].as_ref().is_none_or(|name| is_kept[id] || (is_old && !is_replaced[id] && *name == global.name))
    });
    Ok(())
}

fn old_call(builder: &mut Builder, inst: Inst, name: &str, dialect: Dialect) -> Result<Rewrite> {
    let call = builder.function[inst].clone();
    if is_lost_hint(builder, &call, name, dialect) {
        return Ok(Rewrite::Remove);
    }
    let is_plain_call = matches!(call.op, Op::Call(_));
    let replacement = is_plain_call
        .then(|| renamed(builder, &call, name, dialect).or_else(|| expanded(builder, &call, name, dialect)));
    match replacement.flatten() {
        Some(value) => Ok(Rewrite::Replace(value)),
        None if is_known(builder.module, name, call.ty, dialect) => Ok(Rewrite::Keep),
        None => Err(lacks(format_args!("`llvm.{name}`"), dialect)),
    }
}

/// A call of the same intrinsic, as the old release spells it.
fn renamed(builder: &mut Builder, call: &Instruction, name: &str, dialect: Dialect) -> Option<Value> {
    let is = |family: &str| in_family(name, family);
    let is_new = !builder.module.typed_pointers;
    let mut arguments = call.arguments().to_vec();
    let types: Vec<Type> = arguments.iter().map(|&value| builder.type_of(value)).collect();
    let is_flat = types.iter().chain([&call.ty]).all(|&ty| builder.module.types.address_space(ty).unwrap_or(0) == 0);
    let plain =
        ONCE_PLAIN.into_iter().chain(PLAIN_IN_7.into_iter().filter(|_| dialect == V7)).find(|family| is(family));
    let for_words = ONCE_FOR_WORDS.into_iter().find(|family| is(family));
    let (old_name, overloads) = match (plain.or(for_words), &types[..]) {
        (Some(family), _) if is_flat && (plain.is_some() || call.ty == Type::I32) => (family, vec![]),
        (_, &[pointer]) if is("lifetime") => {
            arguments.insert(0, builder.int(Type::I64, -1));
            (if is("lifetime.start") { "lifetime.start" } else { "lifetime.end" }, vec![pointer])
        }
        (_, [_, _, _, _, ..]) if is("dbg.assign") => {
            arguments.truncate(3);
            ("dbg.value", vec![])
        }
        (_, &[pointer, _, _, _]) if is("objectsize") && dialect == V7 => {
            arguments.truncate(3);
            ("objectsize", vec![call.ty, pointer])
        }
        (_, [_, Type::I32]) if is("powi") && dialect == V7 => ("powi", vec![call.ty]),
        _ if is("get.rounding") => ("flt.rounds", vec![]),
        _ if is_new && is_flat && is("annotation") => ("annotation", vec![call.ty]),
        _ if is_new && is_flat && is("ptr.annotation") => ("ptr.annotation", vec![call.ty]),
        _ => return None,
    };
    if dialect == V7 && old_name.ends_with("annotation") {
        arguments.truncate(4);
    }
    // A call that is right already keeps its attributes and metadata.
    let is_same = builder.module.intrinsic_name(old_name, &overloads)["llvm.".len()..] == *name;
    if is_same && arguments == call.arguments() && !is_new {
        return None;
    }
    Some(builder.intrinsic(old_name, &overloads, call.ty, &arguments))
}

/// Plain instructions that do the same.
fn expanded(builder: &mut Builder, call: &Instruction, name: &str, dialect: Dialect) -> Option<Value> {
    use IntPredicate::*;
    let family = name.split('.').next()?;
    Some(match (family, call.arguments()) {
        ("threadlocal", &[variable]) => variable,
        ("is", &[value, classes]) if in_family(name, "is.fpclass") => {
            builder.float_class(value, builder.module.as_int(classes)?)?
        }
        ("invariant", [_, _]) if !builder.module.typed_pointers => builder.module.zero(call.ty).into(),
        ("scmp" | "ucmp", &[left, right]) => {
            let predicates = if family == "scmp" { [Sgt, Slt] } else { [Ugt, Ult] };
            let [above, below] = predicates.map(|predicate| {
                let holds = builder.compare(predicate, left, right);
                builder.resize(holds, call.ty, false)
            });
            builder.binary(BinaryOp::Sub, above, below)
        }
        ("smin" | "smax" | "umin" | "umax", &[left, right]) if dialect == V7 => {
            let predicate = IntPredicate::from_keyword(&family.replace("min", "lt").replace("max", "gt"))?;
            let first = builder.compare(predicate, left, right);
            builder.select(first, left, right)
        }
        ("abs", &[value, _]) if dialect == V7 => {
            let zero = builder.int(call.ty, 0);
            let is_negative = builder.compare(Slt, value, zero);
            let negated = builder.binary(BinaryOp::Sub, zero, value);
            builder.select(is_negative, negated, value)
        }
        _ => return None,
    })
}

/// Once pointers are typed, `p1` in an intrinsic's name must say `p1i8`.
pub fn name_pointees(module: &mut Module) {
    for id in module.order.clone() {
        if module[id].name.starts_with("llvm.") {
            let typed = |part: &str| if is_opaque_pointer_suffix(part) { format!("{part}i8") } else { part.to_owned() };
            let parts: Vec<String> = module[id].name.as_str().split('.').map(typed).collect();
            module.rename(id, parts.join(".").into());
        }
    }
}
