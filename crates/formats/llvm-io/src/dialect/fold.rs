//! Computes constant expressions.

use half::f16;
use lanewise_llvm::*;

/// The value of an operation on literal numbers or aggregates.
pub fn fold(module: &mut Module, op: &Op, ty: Type, operands: &[Const]) -> Option<Const> {
    if let Op::ExtractValue(indices) = op {
        return indices.iter().try_fold(operands[0], |whole, &index| module.constant_element(whole, index.into()));
    }
    if let Op::InsertValue(indices) = op {
        let (&index, rest) = indices.split_first()?;
        let count = module.types.element_count(ty).filter(|&count| count <= 1 << 16)?;
        let mut members: Vec<Const> =
            (0..count).map(|at| module.constant_element(operands[0], at)).collect::<Option<_>>()?;
        let old = members[index as usize];
        let inner = Op::InsertValue(rest.into());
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
    if let (Op::Select, Some(condition)) = (op, module.constants.as_int(operands[0])) {
        return Some(operands[if condition == 1 { 1 } else { 2 }]);
    }
    let is_lanewise = matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select | Op::Cast(_))
        && module.types.lanes(module.constants.ty(operands[0])) == module.types.lanes(ty);
    if let (Some(lanes @ ..1024), true) = (module.types.lanes(ty), is_lanewise) {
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
    if [ty, module.constants.ty(operands[0])].iter().any(|&ty| module.types.float_kind(ty).is_some()) {
        return fold_floats(module, op, ty, operands);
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

/// A `double` has room to round each of these operations on `float`s as if it were exact.
fn fold_floats(module: &mut Module, op: &Op, ty: Type, operands: &[Const]) -> Option<Const> {
    let number = |index: usize| {
        let operand = *operands.get(index)?;
        match (&module.constants[operand], module.constants.ty(operand)) {
            (&Constant::Float(bits), Type::HALF) => Some(f16::from_bits(bits as u16).to_f64()),
            (&Constant::Float(bits), Type::FLOAT) => Some(f64::from(f32::from_bits(bits as u32))),
            (&Constant::Float(bits), Type::DOUBLE) => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    };
    // By way of a `double`, a `float` would be rounded twice. A `half` overflows before that matters.
    let nearest = |integer: i128| if ty == Type::FLOAT { f64::from(integer as f32) } else { integer as f64 };
    let is_word = module.types.int_bits(ty).is_some_and(|bits| bits <= 64);
    let result: f64 = match (op, &module.constants[operands[0]]) {
        (Op::Binary(BinaryOp::FAdd), _) => number(0)? + number(1)?,
        (Op::Binary(BinaryOp::FSub), _) => number(0)? - number(1)?,
        (Op::Binary(BinaryOp::FMul), _) => number(0)? * number(1)?,
        (Op::Binary(BinaryOp::FDiv), _) => number(0)? / number(1)?,
        (Op::Binary(BinaryOp::FRem), _) => number(0)? % number(1)?,
        (Op::FNeg, _) => -number(0)?,
        (Op::Cast(CastOp::FpExt | CastOp::FpTrunc), _) => number(0)?,
        (Op::Cast(CastOp::UiToFp), &Constant::Int(integer)) => nearest(integer.into()),
        (Op::Cast(CastOp::SiToFp), Constant::Int(_)) => nearest(module.as_signed(operands[0].into())?.into()),
        (Op::Cast(CastOp::FpToUi | CastOp::FpToSi), _) if is_word => {
            let integer = number(0)? as i128;
            return Some(module.int(ty, integer as i64));
        }
        (Op::Cast(CastOp::Bitcast), &Constant::Float(bits)) if is_word => return Some(module.int(ty, bits as i64)),
        (Op::Cast(CastOp::Bitcast), &Constant::Int(bits)) => {
            return Some(module.constants.intern(ty, Constant::Float(bits.into())));
        }
        (Op::FCmp(predicate), _) => {
            // A predicate has a bit for each of less, equal, greater and unordered.
            let bit = number(0)?.partial_cmp(&number(1)?).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return Some(module.int(ty, (*predicate as u8 & bit != 0).into()));
        }
        _ => return None,
    };
    // The bits of a NaN would depend on the processor.
    let result = if result.is_nan() { f64::NAN } else { result };
    let bits = match ty {
        Type::HALF => f16::from_f64(result).to_bits().into(),
        Type::FLOAT => (result as f32).to_bits().into(),
        Type::DOUBLE => result.to_bits(),
        _ => return None,
    };
    Some(module.constants.intern(ty, Constant::Float(bits.into())))
}
