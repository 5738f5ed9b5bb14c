//! Expands what SPIR-V has no instruction for into plain instructions, with the expansions that `llvm` has.
//!
//! Runs before pointers get their pointees. Leaves no intrinsic on odd integers, and nothing on integers of more than
//! 64 bits but what `legalize` can do limb by limb.

use super::legalize::has_odd_parts;
use super::*;
use crate::table::ATOMICS;

/// The starts of the names of the intrinsics that `intrinsics` has no rule for.
const FOREIGN: &str = "allow. clmul cttz.elts get.active.lane.mask masked. memset.pattern preserve.static.offset ptrmask \
    sdiv.fix smul.fix sshl.sat stepvector threadlocal. udiv.fix umul.fix ushl.sat vector.compress vector.deinterleave \
    vector.extract vector.insert vector.interleave vector.partial. vector.reverse vector.splice widenable.";

fn is_foreign(name: &str) -> bool {
    let name = name.trim_start_matches("llvm.").trim_start_matches("experimental.");
    FOREIGN.split_whitespace().any(|start| name.starts_with(start))
}

pub fn expand_operations(module: &mut Module, layout: &DataLayout, options: &Options) -> Result<()> {
    let expands_odd = !options.has(Quirk::KeepsOddTypes);
    let has_foreign =
        module.globals().any(|(_, global)| global.name.starts_with("llvm.") && is_foreign(global.name.as_str()));
    let mut goes_on = expands_odd || has_foreign;
    // An expansion may need another.
    while std::mem::take(&mut goes_on) {
        module.rewrite(|b, inst| {
            let outcome = match b.function[inst].op {
                Op::Call(_) => intrinsic(b, inst, options),
                _ if expands_odd => instruction(b, inst, layout),
                _ => None,
            };
            goes_on |= outcome.is_some();
            Ok(outcome.unwrap_or(Rewrite::Keep))
        })?;
    }
    Ok(())
}

fn replacing(old: &Instruction, value: Value) -> Rewrite {
    if old.ty == Type::VOID { Rewrite::Remove } else { Rewrite::Replace(value) }
}

fn intrinsic(b: &mut Builder, inst: Inst, options: &Options) -> Option<Rewrite> {
    let call = &b.function[inst];
    let name = b.module.callee_name(call).filter(|name| name.starts_with("llvm."))?;
    let is_odd = |ty| !options.has(Quirk::KeepsOddTypes) && has_odd_parts(&b.module.types, ty);
    let has_odd_types = is_odd(call.ty) || call.arguments().iter().any(|&argument| is_odd(b.type_of(argument)));
    let stays_a_call = options.unknown_intrinsics.iter().any(|prefix| name.starts_with(prefix));
    if !has_odd_types && (stays_a_call || !is_foreign(name)) {
        return None;
    }
    let family = intrinsic_family(&name["llvm.".len()..]).to_owned();
    let call = call.clone();
    b.expand_intrinsic(&family, &call).map(|value| replacing(&call, value))
}

fn instruction(b: &mut Builder, inst: Inst, layout: &DataLayout) -> Option<Rewrite> {
    let types = &b.module.types;
    let own = &b.function[inst];
    let first = b.type_of(*own.operands.first()?);
    let is_wide = |ty| types.int_bits(types.scalar(ty)) > Some(64);

    let value = match own.op {
        Op::Binary(operation) if is_wide(first) => b.long_division(operation, own.operands[0], own.operands[1])?,
        Op::Cast(CastOp::Bitcast) if first == own.ty && has_odd_parts(types, first) => own.operands[0],
        Op::Cast(cast) if is_wide(first) || is_wide(own.ty) => b.wide_conversion(cast, own.operands[0], own.ty)?,
        Op::Switch if is_wide(first) => return Some(number_cases(b, inst)),
        Op::AtomicRmw(operation, _) => {
            let is_listed = operation == RmwOp::FSub || ATOMICS.iter().any(|&(known, ..)| known == operation);
            if is_listed && !types.is_pointer(own.ty) && types.lanes(own.ty).is_none() {
                return None;
            }
            let bits = layout.bits(types, own.ty) as u32;
            b.atomic_on_integer(&own.clone(), bits)?
        }
        Op::CmpXchg { .. } if types.is_pointer(b.type_of(own.operands[1])) => exchange_addresses(b, inst, layout),
        // SPIR-V's atomics take only numbers.
        Op::Load(access) | Op::Store(access) if access.ordering != Ordering::NotAtomic => {
            let accessed = if own.ty == Type::VOID { first } else { own.ty };
            let is_number = types.lanes(accessed).is_none() && !types.is_pointer(accessed);
            let bits = u32::try_from(layout.bits(types, accessed)).ok().filter(|_| !is_number)?;
            b.access_as_integer(&own.clone(), bits)?
        }
        _ => return None,
    };
    Some(replacing(&b.function[inst], value))
}

/// Makes a `switch` choose by the number of its case.
fn number_cases(b: &mut Builder, switch: Inst) -> Rewrite {
    let selector = b.function[switch].operands[0];
    let cases: Vec<Value> = b.function[switch].pairs().map(|(case, _)| case).collect();
    let mut chosen = b.int(Type::I32, -1);
    for (index, case) in cases.into_iter().enumerate() {
        let number = b.int(Type::I32, index as i64);
        let is_this = b.compare(IntPredicate::Eq, selector, case);
        chosen = b.select(is_this, number, chosen);
        b.function[switch].operands[2 + 2 * index] = number;
    }
    b.function[switch].operands[0] = chosen;
    Rewrite::Keep
}

fn exchange_addresses(b: &mut Builder, inst: Inst, layout: &DataLayout) -> Value {
    let Instruction { op, ty, flags, operands, .. } = b.function[inst].clone();
    let pointer = b.type_of(operands[1]);
    let integer = b.module.types.int(layout.bits(&b.module.types, pointer) as u32);
    let pair = b.module.types.tuple(vec![integer, Type::I1], false);
    let place = b.pointing_to(operands[0], integer);
    let [expected, new] = [operands[1], operands[2]].map(|address| b.reinterpreted(address, integer));
    let outcome = b.push(Instruction::new(op, pair, [place, expected, new]).with_flags(flags));
    let [old, succeeded] = [0, 1].map(|index| b.op(Op::ExtractValue([index].into()), &[outcome]));
    let old = b.reinterpreted(old, pointer);
    b.aggregate_of(ty, &[old, succeeded])
}

/// Where odd integers are refused, one that only limits a conversion is not: the limits are applied after its extension.
pub fn extend_saturations(module: &mut Module) -> Result<()> {
    let is_saturation = |name: &str| name.starts_with("llvm.fptosi.sat") || name.starts_with("llvm.fptoui.sat");
    if !module.globals().any(|(_, global)| is_saturation(global.name.as_str())) {
        return Ok(());
    }
    let is_narrow_call = |module: &Module, call: &Instruction| {
        module.callee_name(call).is_some_and(is_saturation) && has_odd_parts(&module.types, call.ty)
    };
    module.rewrite(|b, inst| {
        let Instruction { op: Op::Cast(cast), ty, ref operands, .. } = b.function[inst] else {
            return Ok(Rewrite::Keep);
        };
        let call = operands[0].as_inst().map(|call| &b.function[call]).filter(|call| is_narrow_call(b.module, call));
        let Some((call, bits @ ..64)) = call.and_then(|call| Some((call, b.module.types.int_bits(call.ty)?))) else {
            return Ok(Rewrite::Keep);
        };
        let is_signed = b.module.callee_name(call).is_some_and(|name| name.contains("fptosi"));
        let (family, limits) = match (cast, is_signed) {
            (CastOp::SExt, true) => {
                ("fptosi.sat", vec![(IntPredicate::Sge, !(-1 << (bits - 1))), (IntPredicate::Sle, -1 << (bits - 1))])
            }
            (CastOp::ZExt, false) => ("fptoui.sat", vec![(IntPredicate::Uge, !(-1 << bits))]),
            _ => return Ok(Rewrite::Keep),
        };
        let number = call.arguments()[0];
        let wide = b.intrinsic(family, &[ty, b.type_of(number)], ty, &[number]);
        let tests: Vec<_> =
            limits.into_iter().map(|(beyond, limit)| (b.compare_with(beyond, wide, limit), limit)).collect();
        Ok(Rewrite::Replace(tests.into_iter().fold(wide, |inside, (is_outside, limit)| {
            let limit = b.int(ty, limit);
            b.select(is_outside, limit, inside)
        })))
    })?;
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            let operands = function.instructions().flat_map(|(_, instruction)| &instruction.operands);
            let used: rustc_hash::FxHashSet<Inst> = operands.filter_map(|operand| operand.as_inst()).collect();
            for block in function.blocks.values_mut() {
                block.insts.retain(|inst| used.contains(inst) || !is_narrow_call(module, &function.insts[*inst]));
            }
        });
    }
    Ok(())
}
