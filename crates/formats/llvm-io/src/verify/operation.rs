//! The rules about the operands and result of one instruction or constant expression.

use lanewise_llvm::*;

use super::{Outcome, require};
use crate::{tables, type_name};

/// Whether arrays and structs can hold it.
pub fn is_element(types: &Types, ty: Type) -> bool {
    !matches!(
        types[ty],
        TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_)
    )
}

/// Whether vectors can hold it.
pub fn is_lane(types: &Types, ty: Type) -> bool {
    matches!(types[ty], TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Pointer { .. } | TypeKind::Target { .. })
}

pub fn elements_fit(module: &Module, ty: Type, elements: &[Const]) -> bool {
    let fits = |(index, &element)| module.types.element(ty, index) == Some(module.constants.ty(element));
    module.types.element_count(ty) == Some(elements.len() as u64) && (0..).zip(elements).all(fits)
}

/// The lanes and whether they scale; `None` for all but vectors.
fn shape(types: &Types, ty: Type) -> Option<(u32, bool)> {
    if let TypeKind::Vector { count, scalable, .. } = types[ty] { Some((count, scalable)) } else { None }
}

fn is_int(types: &Types, ty: Type) -> bool {
    types.int_bits(types.scalar(ty)).is_some()
}

fn is_float(types: &Types, ty: Type) -> bool {
    types.float_kind(types.scalar(ty)).is_some()
}

/// Whether an operation with this result can have fast-math flags.
pub fn takes_fast_math(types: &Types, op: &Op, mut ty: Type) -> bool {
    match op {
        Op::FNeg | Op::FCmp(_) | Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => true,
        Op::Binary(operation) => operation.is_float(),
        Op::Select | Op::Phi | Op::Call(_) => {
            while let Some(inner) = types.element(ty, 0).filter(|_| types.struct_name(ty).is_none()) {
                ty = inner;
            }
            is_float(types, ty)
        }
        _ => false,
    }
}

fn cast_is_valid(types: &Types, op: CastOp, from: Type, to: Type) -> bool {
    let from_lane = &types[types.scalar(from)];
    let to_lane = &types[types.scalar(to)];
    let lanes = |ty| shape(types, ty).unwrap_or((1, false));
    use {CastOp::*, TypeKind::*};
    if op == Bitcast {
        let bits = |lane: &TypeKind, ty| {
            let bits = match lane {
                Int(bits) => *bits,
                Float(kind) => kind.bits(),
                X86Mmx => 64,
                X86Amx => 8192,
                _ => return None,
            };
            Some((u64::from(bits) * u64::from(lanes(ty).0), lanes(ty).1))
        };
        return match (from_lane, to_lane) {
            (Pointer { space: a, .. }, Pointer { space: b, .. }) => a == b && lanes(from) == lanes(to),
            (Target { .. }, Target { .. }) => true,
            _ => bits(from_lane, from).is_some() && bits(from_lane, from) == bits(to_lane, to),
        };
    }
    shape(types, from) == shape(types, to)
        && match (op, from_lane, to_lane) {
            (Trunc, Int(from), Int(to)) => from > to,
            (ZExt | SExt, Int(from), Int(to)) => from < to,
            (FpTrunc, Float(from), Float(to)) => from.bits() > to.bits(),
            (FpExt, Float(from), Float(to)) => from.bits() < to.bits(),
            (FpToUi | FpToSi, Float(_), Int(_)) | (UiToFp | SiToFp, Int(_), Float(_)) => true,
            (PtrToInt | PtrToAddr, Pointer { .. }, Int(_)) | (IntToPtr, Int(_), Pointer { .. }) => true,
            (AddrSpaceCast, Pointer { space: from, .. }, Pointer { space: to, .. }) => from != to,
            _ => false,
        }
}

/// Checks what needs no more than the operation. The readers give it the right number of operands.
pub fn check_operation(
    module: &Module,
    function: &Function,
    op: &Op,
    flags: Flags,
    ty: Type,
    operands: &[Value],
) -> Outcome {
    let types = &module.types;
    let at = |index: usize| operands.get(index).map_or(Type::VOID, |&operand| module.type_of(function, operand));
    let points_to = |pointer: Type, pointee: Type| {
        require(types.is_pointer(pointer), "expected a pointer")?;
        require(types.pointee(pointer).is_none_or(|known| known == pointee), "the pointer points to another type")
    };
    require((0..operands.len()).all(|index| at(index) != Type::VOID), "an operand has no value")?;
    let has_no_result = op.is_terminator() || matches!(op, Op::Store(_) | Op::Fence(..) | Op::Call(_));
    require(has_no_result || ty != Type::VOID, "the operands do not fit the operation")?;
    if flags != Flags::NONE {
        let own = match op {
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) => Flags::VOLATILE,
            Op::CmpXchg { .. } => Flags::VOLATILE | Flags::WEAK,
            Op::Alloca { .. } => Flags::INALLOCA | Flags::SWIFTERROR,
            Op::LandingPad => Flags::CLEANUP,
            _ => Flags::FAST.when(takes_fast_math(types, op, ty)),
        };
        let allowed = tables::integer_flags(op).iter().fold(own, |all, &flag| all | flag);
        require(allowed.has(flags), "a flag does not apply to this operation")?;
    }
    let labels = |range: std::ops::Range<usize>, step: usize| {
        require(range.step_by(step).all(|index| matches!(operands[index], Value::Block(_))), "expected a label")
    };
    match op {
        Op::Binary(operation) => {
            require(at(0) == at(1), "the operands have different types")?;
            match operation.is_float() {
                true => require(is_float(types, ty), "expected floating-point operands"),
                false => require(is_int(types, ty), "expected integer operands"),
            }
        }
        Op::FNeg => require(is_float(types, ty), "expected a floating-point operand"),
        Op::Cast(cast) if !cast_is_valid(types, *cast, at(0), ty) => Err(format!(
            "invalid {} from '{}' to '{}'",
            cast.keyword(),
            type_name(module, at(0)),
            type_name(module, ty)
        )),
        Op::ICmp(_) => require(
            at(0) == at(1) && (is_int(types, at(0)) || types.is_pointer(types.scalar(at(0)))),
            "icmp needs two integers or pointers of one type",
        ),
        Op::FCmp(_) => require(at(0) == at(1) && is_float(types, at(0)), "fcmp needs two numbers of one type"),
        Op::Select => {
            let condition =
                at(0) == Type::I1 || (types.scalar(at(0)) == Type::I1 && shape(types, at(0)) == shape(types, ty));
            require(condition && at(1) == at(2) && is_element(types, ty), "invalid operands for select")
        }
        Op::GetElementPtr { source, .. } => {
            points_to(types.scalar(at(0)), *source)?;
            require((1..operands.len()).all(|index| is_int(types, at(index))), "an index must be an integer")?;
            let same_lanes = |index| shape(types, at(index)).is_none_or(|lanes| Some(lanes) == shape(types, ty));
            require((0..operands.len()).all(same_lanes), "the vectors have different numbers of lanes")
        }
        Op::ExtractElement => require(types.int_bits(at(1)).is_some(), "an index must be an integer"),
        Op::InsertElement => require(
            types.lanes(ty).is_some() && at(1) == types.scalar(ty) && types.int_bits(at(2)).is_some(),
            "invalid operands for insertelement",
        ),
        Op::ShuffleVector => {
            let (Some(lanes), Some(mask)) = (types.lanes(at(0)), operands[2].as_const()) else {
                return require(false, "shufflevector needs two vectors and a constant mask");
            };
            let picks = |&lane: &Const| match module.constants.as_int(lane) {
                Some(index) => index < 2 * u64::from(lanes),
                None => module.constants.is_undefined(lane),
            };
            let literal = !matches!(module.constants[mask], Constant::Expr { .. });
            let is_mask = types.lanes(at(2)).is_some() && types.scalar(at(2)) == Type::I32 && literal;
            let valid = at(0) == at(1) && is_mask && module.constants[mask].operands().iter().all(picks);
            require(valid, "invalid operands for shufflevector")
        }
        Op::ExtractValue(indices) => require(!indices.is_empty(), "expected an index"),
        Op::InsertValue(indices) => require(
            !indices.is_empty() && types.member(ty, indices) == Some(at(1)),
            "the value does not fit these indices",
        ),
        Op::Br if operands.len() == 1 => labels(0..1, 1),
        Op::Br => require(at(0) == Type::I1, "a condition must be an i1").and(labels(1..3, 1)),
        Op::Switch => {
            labels(1..operands.len(), 2)?;
            require(types.int_bits(at(0)).is_some(), "switch needs an integer")?;
            let is_case = |case: &Const| {
                module.constants.ty(*case) == at(0)
                    && matches!(module.constants[*case], Constant::Int(_) | Constant::WideInt(_))
            };
            let cases = operands.iter().step_by(2).skip(1).map(|case| case.as_const().filter(is_case));
            let mut cases = cases.collect::<Option<Vec<_>>>().ok_or("a case must be an integer of the value's type")?;
            cases.sort_unstable();
            require(cases.windows(2).all(|pair| pair[0] != pair[1]), "a case is repeated")
        }
        Op::IndirectBr => require(types.is_pointer(at(0)), "expected a pointer").and(labels(1..operands.len(), 1)),
        Op::Phi => {
            labels(1..operands.len(), 2)?;
            let fits = (0..operands.len()).step_by(2).all(|index| at(index) == ty);
            require(fits && is_element(types, ty), "invalid types in a phi")
        }
        Op::Alloca { .. } => require(types.int_bits(at(0)).is_some(), "the count must be an integer"),
        Op::Load(access) => {
            require(!matches!(access.ordering, Ordering::Release | Ordering::AcqRel), "a load cannot release")?;
            points_to(at(0), ty)
        }
        Op::Store(access) => {
            require(!matches!(access.ordering, Ordering::Acquire | Ordering::AcqRel), "a store cannot acquire")?;
            points_to(at(1), at(0))
        }
        Op::Fence(ordering, _) => {
            require(*ordering as u8 > Ordering::Monotonic as u8, "a fence must acquire or release")
        }
        Op::CmpXchg { access, failure } => {
            require(access.ordering as u8 >= Ordering::Monotonic as u8, "invalid ordering for success")?;
            let valid = matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
            require(valid, "invalid ordering for failure")?;
            require(at(1) == at(2) && is_lane(types, at(1)), "cmpxchg needs two scalars of one type")?;
            points_to(at(0), at(1))
        }
        Op::AtomicRmw(operation, access) => {
            require(access.ordering as u8 >= Ordering::Monotonic as u8, "invalid ordering")?;
            let fits = match operation {
                RmwOp::Xchg => is_lane(types, ty),
                _ if operation.is_float() => is_float(types, ty),
                _ => types.int_bits(ty).is_some(),
            };
            require(fits, "this atomic operation does not take this type")?;
            points_to(at(0), ty)
        }
        Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
            points_to(at(0), call.signature)?;
            let signature = types.signature(call.signature).ok_or("expected a function type")?;
            let given = call.argument_count as usize;
            let wanted = signature.parameters.len();
            require(given == wanted || (given > wanted && signature.variadic), "wrong number of arguments")?;
            require(ty == Type::VOID || ty == Type::TOKEN || is_element(types, ty), "invalid type for a result")?;
            require(
                (1..).zip(&signature.parameters).all(|(index, &ty)| at(index) == ty),
                "an argument has the wrong type",
            )
        }
        Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. } | Op::CatchRet | Op::CleanupRet => {
            require(at(0) == Type::TOKEN, "expected a token")
        }
        Op::VaArg | Op::LandingPad | Op::Freeze => require(is_element(types, ty), "invalid type for a result"),
        Op::Ret | Op::Unreachable | Op::Cast(_) | Op::Resume => Ok(()),
    }
}
