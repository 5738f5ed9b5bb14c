//! SPIR-V's truth values are not numbers. This rewrites the uses of `i1` as a number that are no plain arithmetic:
//! intrinsics, indices, selectors and addresses. `instructions` does the arithmetic.

use BinaryOp::*;

use super::*;

fn is_truth(b: &Builder, ty: Type) -> bool {
    b.module.types.scalar(ty) == Type::I1
}

fn widened(b: &mut Builder, cast: CastOp, truth: Value) -> Value {
    let ty = b.module.types.shaped_like(b.type_of(truth), Type::I32);
    match b.module.as_int(truth) {
        Some(bit) => b.int(ty, if cast == CastOp::SExt { -(bit as i64) } else { bit as i64 }),
        None => b.cast(cast, truth, ty),
    }
}

fn not(b: &mut Builder, truth: Value) -> Value {
    b.binary_with(Xor, truth, 1)
}

pub fn rewrite_truths(module: &mut Module) -> Result<()> {
    module.rewrite(|b, inst| {
        let Instruction { ref op, ty, ref operands, .. } = b.function[inst];
        let may_count = matches!(
            op,
            Op::Switch | Op::GetElementPtr { .. } | Op::ExtractElement | Op::InsertElement | Op::Cast(_) | Op::Call(_)
        );
        if !may_count || !(is_truth(b, ty) || operands.iter().any(|&operand| is_truth(b, b.type_of(operand)))) {
            return Ok(Rewrite::Keep);
        }
        let old = b.function[inst].clone();
        let (first_number, cast) = match old.op {
            Op::Switch => (0, CastOp::ZExt),
            Op::GetElementPtr { .. } => (1, CastOp::SExt),
            Op::ExtractElement => (1, CastOp::ZExt),
            Op::InsertElement => (2, CastOp::ZExt),
            Op::Cast(CastOp::IntToPtr) => (0, CastOp::ZExt),
            _ => return Ok(replacement(b, &old).map_or(Rewrite::Keep, Rewrite::Replace)),
        };
        for (index, &operand) in old.operands.iter().enumerate().skip(first_number) {
            if is_truth(b, b.type_of(operand)) {
                b.function[inst].operands[index] = widened(b, cast, operand);
            }
        }
        Ok(Rewrite::Keep)
    })
}

fn replacement(b: &mut Builder, old: &Instruction) -> Option<Value> {
    Some(match old.op {
        Op::Cast(CastOp::Bitcast) if b.type_of(old.operands[0]) == old.ty => old.operands[0],
        Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr) => {
            let words = b.module.types.shaped_like(old.ty, Type::I32);
            let address = b.cast(CastOp::PtrToInt, old.operands[0], words);
            b.cast(CastOp::Trunc, address, old.ty)
        }
        Op::Call(_) => {
            let name = b.module.callee_name(old)?.strip_prefix("llvm.")?.to_owned();
            intrinsic(b, &name, old)?
        }
        _ => return None,
    })
}

/// As a signed number, true is -1.
fn intrinsic(b: &mut Builder, name: &str, call: &Instruction) -> Option<Value> {
    let mut parts = name.split('.');
    let family = parts.next()?;
    let variant = parts.next().unwrap_or("");
    let first = *call.arguments().first()?;
    if matches!(family, "fptosi" | "fptoui") && variant == "sat" {
        let words = b.module.types.shaped_like(call.ty, Type::I32);
        let number = b.intrinsic(&format!("{family}.sat"), &[words, b.type_of(first)], words, &[first]);
        return Some(b.compare_with(if family == "fptosi" { IntPredicate::Slt } else { IntPredicate::Ne }, number, 0));
    }
    if !is_truth(b, b.type_of(first)) {
        return None;
    }
    Some(match (family, variant, call.arguments()) {
        ("abs" | "ctpop" | "bitreverse" | "fshl", ..) | ("ushl" | "sshl", "sat", _) => first,
        ("fshr", _, &[_, second, _]) => second,
        ("scmp" | "ucmp", ..) => b.expand_intrinsic(family, call)?,
        ("ctlz" | "cttz", ..) => not(b, first),
        ("smin" | "umax", _, &[_, second]) | ("uadd" | "sadd", "sat", &[_, second]) => b.binary(Or, first, second),
        ("smax" | "umin", _, &[_, second]) => b.binary(And, first, second),
        ("usub" | "ssub", "sat", &[_, second]) => {
            let is_kept = not(b, second);
            b.binary(And, first, is_kept)
        }
        (_, "with", &[_, second]) => {
            let value = b.binary(if family.ends_with("mul") { And } else { Xor }, first, second);
            let overflows = match family {
                "umul" => b.int(b.type_of(first), 0),
                "usub" | "ssub" => b.binary(And, value, second),
                _ => b.binary(And, first, second),
            };
            b.aggregate_of(call.ty, &[value, overflows])
        }
        _ => return None,
    })
}
