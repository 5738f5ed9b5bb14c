//! Turns constant expressions into instructions.

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;

pub fn is_constant_in_22(op: &Op) -> bool {
    use {BinaryOp::*, CastOp::*};
    matches!(
        op,
        Op::Binary(Add | Sub | Xor) | Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | Bitcast | AddrSpaceCast)
    ) || matches!(op, Op::GetElementPtr { .. } | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector)
}

/// The value of an operation on literal integers or aggregates.
pub fn fold(module: &mut Module, op: &Op, ty: Type, operands: &[Const]) -> Option<Const> {
    if let Op::ExtractValue(indices) = op {
        return indices.iter().try_fold(operands[0], |whole, &index| module.constant_element(whole, index.into()));
    }
    if let Op::InsertValue(indices) = op {
        let (&index, rest) = indices.split_first()?;
        let count = module.types.element_count(ty).filter(|&count| count <= 1 << 16)?;
        let mut members: Vec<Const> =
            (0..count).map(|at| module.constant_element(operands[0], at)).collect::<Option<_>>()?;
        let (old, inner) = (members[index as usize], Op::InsertValue(rest.into()));
        members[index as usize] = if rest.is_empty() {
            operands[1]
        } else {
            fold(module, &inner, module.constants.ty(old), &[old, operands[1]])?
        };
        return Some(module.aggregate(ty, members));
    }
    if let (Op::ExtractElement, &[vector, index]) = (op, operands) {
        return module.constant_element(vector, module.constants.as_int(index)?);
    }
    if let (Op::InsertElement, &[vector, lane, index]) = (op, operands) {
        let index = module.constants.as_int(index).filter(|&index| Some(index) < module.types.element_count(ty))?;
        return fold(module, &Op::InsertValue([index as u32].into()), ty, &[vector, lane]);
    }
    if let (Op::ShuffleVector, &[first, second, mask], Some(..1024)) = (op, operands, module.types.lanes(ty)) {
        let count = module.types.lanes(module.constants.ty(first))?;
        let picks = module.shuffle_mask(mask).into_iter().map(|pick| match pick {
            Some(pick) => module.constant_element(if pick < count { first } else { second }, (pick % count).into()),
            None => Some(module.poison(module.types.scalar(ty))),
        });
        let lanes = picks.collect::<Option<_>>()?;
        return Some(module.aggregate(ty, lanes));
    }
    if let (Some(lanes @ ..1024), Op::Binary(_) | Op::ICmp(_)) = (module.types.lanes(ty), op) {
        let lane = |index: u32| {
            let parts: Vec<Const> =
                operands.iter().map(|&vector| module.constant_element(vector, index.into())).collect::<Option<_>>()?;
            fold(module, op, module.types.scalar(ty), &parts)
        };
        let lanes = (0..lanes).map(lane).collect::<Option<_>>()?;
        return Some(module.aggregate(ty, lanes));
    }
    if let (Op::ICmp(_), &[left, right]) = (op, operands)
        && left == right
        && module.constants[left] == Constant::Zero
    {
        let zero = module.int(Type::I8, 0);
        return fold(module, op, ty, &[zero, zero]);
    }
    if let (Op::Binary(operation), Some(_)) = (op, module.types.float_kind(ty)) {
        return fold_floats(module, *operation, ty, operands);
    }
    let bits = module.types.int_bits(module.constants.ty(operands[0])).filter(|&bits| bits <= 64)?;
    let unsigned = |index: usize| module.constants.as_int(*operands.get(index)?);
    let signed = |index: usize| module.as_signed((*operands.get(index)?).into());
    let value = match op {
        Op::Binary(BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem) if unsigned(1)? == 0 => {
            return Some(module.poison(ty));
        }
        Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) if unsigned(1)? >= bits.into() => {
            return Some(module.poison(ty));
        }
        Op::Select => return Some(operands[if unsigned(0)? == 1 { 1 } else { 2 }]),
        Op::Cast(CastOp::ZExt) if module.types.int_bits(ty)? <= 64 => unsigned(0)?,
        Op::Cast(CastOp::SExt) => signed(0)? as u64,
        Op::Cast(CastOp::Trunc) => unsigned(0)?,
        Op::ICmp(predicate) => {
            let order = if *predicate as u8 >= IntPredicate::Sgt as u8 {
                signed(0)?.cmp(&signed(1)?)
            } else {
                unsigned(0)?.cmp(&unsigned(1)?)
            };
            let tests = [order.is_eq(), order.is_ne(), order.is_gt(), order.is_ge(), order.is_lt(), order.is_le()];
            tests[[0, 1, 2, 3, 4, 5, 2, 3, 4, 5][*predicate as usize - IntPredicate::Eq as usize]].into()
        }
        Op::Binary(BinaryOp::Add) => unsigned(0)?.wrapping_add(unsigned(1)?),
        Op::Binary(BinaryOp::Sub) => unsigned(0)?.wrapping_sub(unsigned(1)?),
        Op::Binary(BinaryOp::Xor) => unsigned(0)? ^ unsigned(1)?,
        Op::Binary(BinaryOp::Mul) => unsigned(0)?.wrapping_mul(unsigned(1)?),
        Op::Binary(BinaryOp::And) => unsigned(0)? & unsigned(1)?,
        Op::Binary(BinaryOp::Or) => unsigned(0)? | unsigned(1)?,
        Op::Binary(BinaryOp::UDiv) => unsigned(0)?.checked_div(unsigned(1)?)?,
        Op::Binary(BinaryOp::URem) => unsigned(0)?.checked_rem(unsigned(1)?)?,
        Op::Binary(BinaryOp::SDiv) => signed(0)?.checked_div(signed(1)?)? as u64,
        Op::Binary(BinaryOp::SRem) => signed(0)?.checked_rem(signed(1)?)? as u64,
        Op::Binary(BinaryOp::Shl) => unsigned(0)? << unsigned(1)?,
        Op::Binary(BinaryOp::LShr) => unsigned(0)? >> unsigned(1)?,
        Op::Binary(BinaryOp::AShr) => (signed(0)? >> unsigned(1)?) as u64,
        _ => return None,
    };
    Some(module.int(ty, value as i64))
}

/// Removes the expressions that `is_unwanted` picks. Outside functions they must fold.
pub fn expand_expressions(module: &mut Module, is_unwanted: impl Fn(&Op) -> bool) -> Result<()> {
    // For each constant: what it folds to, and an unwanted operation that is left in that.
    let mut folded: SecondaryMap<Const, Option<Const>> = SecondaryMap::new();
    let mut left: SecondaryMap<Const, Option<&'static str>> = SecondaryMap::new();
    let picks = |constant: &Constant| matches!(constant, Constant::Expr { op, .. } if is_unwanted(op));
    if !module.constants.handles().any(|constant| picks(&module.constants[constant])) {
        return Ok(());
    }
    for old in module.constants.handles() {
        let (ty, mut constant) = (module.constants.ty(old), module.constants[old].clone());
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
        (folded[old], left[new]) = (Some(new), unwanted);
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
    let (ty, whole) = (builder.module.constants.ty(constant), builder.module.constants[constant].clone());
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

/// A `double` has room to round each of these operations on `float`s as if it were exact.
fn fold_floats(module: &mut Module, operation: BinaryOp, ty: Type, operands: &[Const]) -> Option<Const> {
    let number = |index: usize| match (&module.constants[*operands.get(index)?], ty) {
        (&Constant::Float(bits), Type::FLOAT) => Some(f32::from_bits(bits as u32).into()),
        (&Constant::Float(bits), Type::DOUBLE) => Some(f64::from_bits(bits as u64)),
        _ => None,
    };
    let (left, right) = (number(0)?, number(1)?);
    let result: f64 = match operation {
        BinaryOp::FAdd => left + right,
        BinaryOp::FSub => left - right,
        BinaryOp::FMul => left * right,
        BinaryOp::FDiv => left / right,
        _ => return None,
    };
    let bits = if ty == Type::FLOAT { (result as f32).to_bits().into() } else { result.to_bits() };
    // The bits of a NaN depend on the processor.
    (!result.is_nan()).then(|| module.constants.intern(ty, Constant::Float(bits.into())))
}
