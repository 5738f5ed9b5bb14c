//! Turns constant expressions into instructions.

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;

use super::fold;

pub fn is_constant_in_22(op: &Op) -> bool {
    use {BinaryOp::*, CastOp::*};
    matches!(
        op,
        Op::Binary(Add | Sub | Xor) | Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | Bitcast | AddrSpaceCast)
    ) || matches!(op, Op::GetElementPtr { .. } | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector)
}

pub fn has_expression(module: &Module, is_wanted: impl Fn(&Op) -> bool) -> bool {
    module
        .constants
        .handles()
        .any(|constant| matches!(&module.constants[constant], Constant::Expr { op, .. } if is_wanted(op)))
}

/// Removes the expressions that `is_unwanted` picks. Outside functions they must fold.
pub fn expand_expressions(module: &mut Module, is_unwanted: impl Fn(&Op) -> bool) -> Result<()> {
    // For each constant: what it folds to, and an unwanted operation that is left in that.
    let mut folded: SecondaryMap<Const, Option<Const>> = SecondaryMap::new();
    let mut left: SecondaryMap<Const, Option<&'static str>> = SecondaryMap::new();
    if !has_expression(module, &is_unwanted) {
        return Ok(());
    }
    for old in module.constants.handles() {
        let ty = module.constants.ty(old);
        let mut constant = module.constants[old].clone();
        constant.operands_mut().iter_mut().for_each(|part| *part = folded[*part].unwrap_or(*part));
        let mut unwanted = constant.operands().iter().find_map(|&part| left[part]);
        if let Constant::Expr { op, operands, .. } = &constant
            && is_unwanted(op)
        {
            if let Some(value) = fold(module, op, ty, operands).filter(|_| unwanted.is_none()) {
                folded[old] = Some(value);
                continue;
            }
            unwanted = Some(op.keyword());
        }
        let new = module.constants.intern(ty, constant);
        folded[old] = Some(new);
        left[new] = unwanted;
    }
    let new = |constant: Const| folded[constant].unwrap_or(constant);
    for handle in module.metadata.handles() {
        if let Some(constant) = module.metadata.as_const(handle).map(new) {
            let constant =
                if left[constant].is_some() { module.undef(module.constants.ty(constant)) } else { constant };
            module.metadata.replace(handle, Metadata::Value(constant));
        }
    }
    for id in module.order.clone() {
        module[id].constants_mut().for_each(|constant| *constant = new(*constant));
        if let Some(keyword) = module[id].constants().find_map(|constant| left[constant]) {
            let what = format!(
                "the constant expression `{keyword}` in @{}, which only an instruction could compute",
                module[id].name
            );
            return Err(Diagnostic::unsupported(what).at(module[id].origin.place()));
        }
        module.edit(id, |module, function| {
            function.map_operands(|value| value.as_const().map_or(value, |constant| new(constant).into()));
            super::rewrite_operands(module, function, |builder, inst, index| {
                Some(build(builder, builder.function[inst].operands[index].as_const()?, &left))
            });
            function.make_names_unique();
        });
    }
    Ok(())
}

/// Leaves no expression inside any function.
pub fn expand_expressions_in_functions(module: &mut Module) {
    let mut left = SecondaryMap::new();
    for handle in module.constants.handles() {
        left[handle] = match &module.constants[handle] {
            Constant::Expr { op, .. } => Some(op.keyword()),
            other => other.operands().iter().find_map(|&part| left[part]),
        };
    }
    if left.values().all(Option::is_none) {
        return;
    }
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            let first_new = function.insts.len();
            super::rewrite_operands(module, function, |builder, inst, index| {
                let user = &builder.function[inst];
                let is_callee = index == 0 && builder.module.callee(user).is_some();
                Some(build(builder, user.operands[index].as_const().filter(|_| !is_callee)?, &left))
            });
            function.insts.values_mut().skip(first_new).for_each(|new| new.name = Text::default());
        });
    }
}

fn build(builder: &mut Builder, constant: Const, left: &SecondaryMap<Const, Option<&'static str>>) -> Value {
    if left[constant].is_none() {
        return constant.into();
    }
    let ty = builder.module.constants.ty(constant);
    let whole = builder.module.constants[constant].clone();
    let parts: Operands = whole.operands().iter().map(|&part| build(builder, part, left)).collect();
    if let Constant::Expr { op, flags, .. } = whole {
        return builder.push(Instruction::new(op, ty, parts).with_flags(flags).named("constexpr"));
    }
    (0..).zip(parts).fold(builder.module.poison(ty).into(), |whole, (index, part)| {
        let next = match builder.module.types.lanes(ty) {
            Some(_) => builder.with_lane(whole, index, part),
            None => builder.op(Op::InsertValue([index].into()), &[whole, part]),
        };
        builder.name(next, "constexpr.ins")
    })
}
