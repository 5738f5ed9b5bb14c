//! Instructions that LLVM 14 or 7 lacks, or has for fewer types. What this builds may call any intrinsic.

use lanewise_base::Result;
use lanewise_llvm::*;

use super::downgrade::{check_convention, known_flags, lacks};
use super::old_assembly::{assembly_for_7, branching_assembly};
use super::old_targets::Processor;
use crate::Dialect::{self, V7};

/// Old code generators divide and convert by library functions, and there are none for wider integers.
const WIDEST_IN_LIBRARY: u32 = 128;

pub fn downgrade_instructions(module: &mut Module, dialect: Dialect) -> Result<()> {
    let layout = module.layout()?;
    for id in module.order.clone() {
        module.rewrite_function(id, &mut |builder, inst| match builder.function[inst].op {
            Op::CallBr(_) => branching_assembly(builder, id, inst, dialect),
            _ => instruction(builder, inst, &layout, dialect),
        })?;
    }
    Ok(())
}

fn instruction(builder: &mut Builder, inst: Inst, layout: &DataLayout, dialect: Dialect) -> Result<Rewrite> {
    let instruction = &mut builder.function[inst];
    instruction.flags = known_flags(&instruction.op, instruction.flags, dialect);
    let ty = instruction.ty;
    match &mut instruction.op {
        Op::Call(call) | Op::Invoke(call) => {
            check_convention(call.convention, dialect)?;
            if dialect == V7 {
                return assembly_for_7(builder, inst, layout);
            }
        }
        Op::Cast(cast @ CastOp::PtrToAddr) => *cast = CastOp::PtrToInt,
        Op::AtomicRmw(..) | Op::CmpXchg { .. } => return atomic_update(builder, inst, layout, dialect),
        Op::Load(access) | Op::Store(access) if access.ordering != Ordering::NotAtomic => {
            return Ok(atomic_access(builder, inst, layout));
        }
        Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem)
        | Op::Cast(CastOp::FpToSi | CastOp::FpToUi | CastOp::SiToFp | CastOp::UiToFp) => {
            return wide_arithmetic(builder, inst, dialect);
        }
        // LLVM 7 has no way to say it, and its passes do not rely on it.
        Op::Freeze if dialect == V7 => {
            let value = instruction.operands[0];
            let is_undefined = value.as_const().is_some_and(|own| builder.module.constants.is_undefined(own));
            return Ok(Rewrite::Replace(if is_undefined { builder.module.zero(ty).into() } else { value }));
        }
        Op::FNeg if dialect == V7 => {
            let module = &mut *builder.module;
            let lane = module.types.scalar(ty);
            let sign = match module.types.float_kind(lane) {
                Some(FloatKind::PpcFp128) | None => 63,
                Some(kind) => kind.bits() - 1,
            };
            let zero = module.constants.intern(lane, Constant::Float(1 << sign));
            instruction.op = Op::Binary(BinaryOp::FSub);
            instruction.operands.insert(0, module.splat(ty, zero).into());
        }
        _ => {}
    }
    Ok(Rewrite::Keep)
}

fn atomic_update(builder: &mut Builder, inst: Inst, layout: &DataLayout, dialect: Dialect) -> Result<Rewrite> {
    let types = &builder.module.types;
    let ty = builder.type_of(builder.function[inst].operands[1]);
    let bits = layout.bits(types, ty);
    let is_integer = types.int_bits(ty).is_some();
    let is_float = types.float_kind(ty).is_some();
    let (Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. }) = &mut builder.function[inst].op else {
        return Ok(Rewrite::Keep);
    };
    if dialect == V7 && std::mem::take(&mut access.align).bytes().is_some_and(|bytes| bytes < bits / 8) {
        return Err(lacks("an atomic operation that is not aligned to its size", dialect));
    }
    if dialect == V7
        && let Op::CmpXchg { access, failure } = &mut builder.function[inst].op
    {
        access.ordering = no_weaker(access.ordering, *failure);
    }

    /// In LLVM 7, a `cmpxchg` that succeeds must order at least as much as one that fails.
    fn no_weaker(success: Ordering, failure: Ordering) -> Ordering {
        match (success, failure) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            _ => success,
        }
    }
    let is_known = match builder.function[inst].op {
        Op::AtomicRmw(operation, _) if is_integer => operation as u8 <= RmwOp::UMin as u8,
        Op::AtomicRmw(operation, _) => is_float && dialect > V7 && operation as u8 <= RmwOp::FSub as u8,
        _ => true,
    };
    if is_known {
        return Ok(Rewrite::Keep);
    }
    let atomic = builder.function[inst].clone();
    let value = u32::try_from(bits).ok().and_then(|bits| builder.atomic_on_integer(&atomic, bits));
    value.map(Rewrite::Replace).ok_or_else(|| lacks("this `atomicrmw`", dialect))
}

/// A vector was no atomic value, so an integer stands in.
fn atomic_access(builder: &mut Builder, inst: Inst, layout: &DataLayout) -> Rewrite {
    let access = builder.function[inst].clone();
    let ty = if access.ty == Type::VOID { builder.type_of(access.operands[0]) } else { access.ty };
    let types = &builder.module.types;
    if types.lanes(ty).is_none() || types.is_pointer(types.scalar(ty)) {
        return Rewrite::Keep;
    }
    let bits = layout.bits(types, ty) as u32;
    builder.access_as_integer(&access, bits).map_or(Rewrite::Keep, Rewrite::Replace)
}

fn wide_arithmetic(builder: &mut Builder, inst: Inst, dialect: Dialect) -> Result<Rewrite> {
    let types = &builder.module.types;
    let Instruction { op, ty, operands, .. } = &builder.function[inst];
    let bits = [*ty, builder.type_of(operands[0])].into_iter().find_map(|ty| types.int_bits(types.scalar(ty)));
    if bits <= Some(WIDEST_IN_LIBRARY) || builder.module.typed_pointers || Processor::of(builder.module).is_gpu() {
        return Ok(Rewrite::Keep);
    }
    let refusal = lacks(format_args!("`{}` with more than {WIDEST_IN_LIBRARY} bits", op.keyword()), dialect);
    let value = match (op, &operands[..]) {
        (&Op::Binary(operation), &[dividend, divisor]) => builder.long_division(operation, dividend, divisor),
        (&Op::Cast(cast), &[value]) => builder.wide_conversion(cast, value, *ty),
        _ => None,
    };
    value.map(Rewrite::Replace).ok_or(refusal)
}
