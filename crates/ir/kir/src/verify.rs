//! Checks a function's invariants:
//! - each instruction's arguments and results fit its operation;
//! - each instruction is in one block, and each definition dominates its uses;
//! - each edge passes what its target takes, none leads to the entry, and a branch tests one `i1`.

use cranelift_entity::SecondaryMap;

use crate::{
    AtomicOp, Block, Cfg, Collective, Dominators, Function, Inst, Module, Op, Signature, Terminator, Type, Value,
    ValueDef,
};

/// Also checks calls against their callees.
pub fn verify(module: &Module) -> Result<(), String> {
    for func in module.functions.values() {
        verify_function(func)?;
        for data in func.insts_in(&Cfg::new(func).order) {
            let Op::Call(callee) = data.op else { continue };
            let callee = &module.functions[callee];
            let params_fit = data.args.iter().map(|&x| func.ty(x)).eq(callee.params().iter().map(|&x| callee.ty(x)));
            if !params_fit || !data.results().map(|x| func.ty(x)).eq(callee.result_types.iter().copied()) {
                return Err(format!("@{}: a call does not fit @{}", func.name, callee.name));
            }
        }
    }
    Ok(())
}

pub fn verify_function(func: &Function) -> Result<(), String> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut defined_in: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        let fail = |what: String| Err(format!("@{}, {block}: {what}", func.name));
        let undefined = |defined_in: &SecondaryMap<Value, Option<Block>>, value: Value| {
            !func.is_literal(value) && !defined_in[value].is_some_and(|def| dominators.dominates(def, block))
        };
        for &param in &data.params {
            if func.def(param) != ValueDef::Param(block) {
                return fail(format!("{param} belongs to another block"));
            }
            defined_in[param] = Some(block);
        }
        for &inst in &data.insts {
            if let Some(arg) = func.insts[inst].args.iter().find(|&&arg| undefined(&defined_in, arg)) {
                return fail(format!("{arg} is not defined at `{}`", func.display_inst(inst)));
            }
            if !types_fit(func, inst) {
                return fail(format!("wrong types in `{}`", func.display_inst(inst)));
            }
            if func.insts[inst].results().any(|result| defined_in[result].replace(block).is_some()) {
                return fail(format!("`{}` is placed twice", func.display_inst(inst)));
            }
        }
        if let Some(value) = data.terminator.uses().find(|&value| undefined(&defined_in, value)) {
            return fail(format!("{value} is not defined at the terminator"));
        }
        let types = |values: &[Value]| values.iter().map(|&value| func.ty(value)).collect::<Vec<_>>();
        for edge in data.terminator.edges() {
            if edge.block == Function::ENTRY || types(&edge.args) != types(&func.blocks[edge.block].params) {
                return fail(format!("the edge to {} does not fit", edge.block));
            }
        }
        match &data.terminator {
            Terminator::Branch(condition, _) if func.ty(*condition) != Type::I1 => return fail("not an i1".into()),
            Terminator::Return(values) if types(values) != func.result_types => return fail("wrong results".into()),
            _ => {}
        }
    }
    Ok(())
}

fn types_fit(func: &Function, inst: Inst) -> bool {
    let data = &func.insts[inst];
    let args: Vec<Type> = data.args.iter().map(|&arg| func.ty(arg)).collect();
    let results = func.result_types_of(inst);
    let address = |ty: Type| ty.is_ptr() && !ty.is_wide();
    let mask_of = |ty: Type| ty.with_scalar(Type::I1);
    let in_memory = |types: &[Type]| {
        types.first().is_some_and(|first| !first.is_bool() && !first.is_wide() && types.iter().all(|ty| ty == first))
    };
    let all_are = |count: u8, ty: Type| args.len() == count.into() && args.iter().all(|&arg| arg == ty);
    match (data.op, &args[..], &results[..]) {
        (op, _, &[ty]) if op.signature() != Signature::Special => match op.signature() {
            Signature::Int(count) => ty.is_int() && all_are(count, ty),
            Signature::Float(count) => ty.is_float() && all_are(count, ty),
            _ => matches!(args[..], [from] if from.lanes == ty.lanes && cast_fits(op, from, ty)),
        },
        (Op::Icmp(_), &[a, b], &[ty]) => a == b && !a.is_float() && ty == mask_of(a),
        (Op::Fcmp(_), &[a, b], &[ty]) => a == b && a.is_float() && ty == mask_of(a),
        (Op::Select, &[condition, a, b], &[ty]) => condition == mask_of(ty) && a == ty && b == ty,
        (Op::PtrAdd, &[pointer, offset], &[ty]) => ty.is_ptr() && pointer == ty && offset == ty.as_int(),
        (Op::Math(function), _, [_]) => args.len() == function.arity(),
        (Op::Query(_, dimension), [], [Type::I32 | Type::I64]) => dimension < 3,
        (Op::SlotAddr(slot), [], &[ty]) => address(ty) && func.slots.is_valid(slot),
        (Op::GlobalAddr(_), [], &[ty]) => address(ty),
        (Op::Load(_), &[pointer], values) => address(pointer) && in_memory(values),
        (Op::Store(_), &[pointer, ref values @ ..], []) => address(pointer) && in_memory(values),
        (Op::MemCopy(_) | Op::MemMove(_), &[to, from, size], []) => address(to) && address(from) && size.is_int(),
        (Op::MemSet(_), &[to, Type::I8, size], []) => address(to) && size.is_int(),
        (Op::Atomic(op, ..), &[pointer, ref operands @ ..], results) => {
            let counts = match op {
                AtomicOp::Load => (0, 1),
                AtomicOp::Store => (1, 0),
                AtomicOp::CompareSwap => (2, 1),
                _ => (1, 1),
            };
            address(pointer) && (operands.len(), results.len()) == counts && in_memory(&[operands, results].concat())
        }
        (Op::Fence(..) | Op::Barrier, [], []) | (Op::Call(_) | Op::Intrinsic(..), ..) => true,
        (Op::Collective(kind, width), args, results) => width.is_power_of_two() && collective_fits(kind, args, results),
        (Op::InSpace(_), &[pointer], [Type::I1]) => address(pointer),
        (Op::Permute, _, &[ty]) => ty.is_wide() && ty.lane() == Type::I32 && all_are(2, ty),
        (Op::LaneId | Op::GangId, [], [Type::I32]) => true,
        (Op::Splat, &[from], &[ty]) => ty.is_wide() && from == ty.lane(),
        (Op::Lanes(table), [], &[ty]) => func.tables[table].len() == ty.lanes.into(),
        (Op::Shuffle(table), &[a, b], &[ty]) => {
            let table = &func.tables[table];
            let lanes = u64::from(ty.lanes);
            a == ty && b == ty && table.len() as u64 == lanes && table.iter().all(|&lane| lane < 2 * lanes)
        }
        (Op::MaskBits, &[mask], [Type::I32]) | (Op::AnyLane, &[mask], [Type::I1]) => mask.is_bool() && mask.is_wide(),
        (Op::LoadLanes, &[pointer, mask], &[ty]) | (Op::StoreLanes, &[pointer, ty, mask], []) => {
            address(pointer) && ty.is_wide() && !ty.is_bool() && mask == mask_of(ty)
        }
        (Op::Gather(scale), &[base, index, mask], &[ty]) => {
            let index_fits = index.is_int() && index.bits() >= 32 && index.lanes == ty.lanes;
            address(base) && index_fits && mask == mask_of(ty) && matches!(scale, 1 | 2 | 4 | 8)
        }
        (Op::Prefetch, &[pointer], []) => address(pointer),
        (Op::ZextLow | Op::SextLow | Op::ZextHigh | Op::SextHigh, &[from], &[ty]) => is_packed_form(from, ty),
        (Op::Narrow | Op::NarrowSigned | Op::NarrowSignedToUnsigned | Op::NarrowUnsigned, &[a, b], &[ty]) => {
            a == b && is_packed_form(ty, a)
        }
        (Op::UAvg | Op::MaskEq | Op::MaskSgt | Op::MaskUgt, _, &[ty]) => ty.is_int() && all_are(2, ty),
        (Op::Blend, _, &[ty]) => ty.is_wide() && ty.is_int() && all_are(3, ty),
        (Op::Reinterpret, &[from], &[ty]) => from.is_int() && ty.is_int() && from.total_bits() == ty.total_bits(),
        (Op::LoadPlanes, &[pointer], planes) => address(pointer) && are_planes(planes),
        (Op::StorePlanes, &[pointer, ref planes @ ..], []) => address(pointer) && are_planes(planes),
        _ => false,
    }
}

/// Whether `narrow` has twice the lanes of `wide` in the same bits.
fn is_packed_form(narrow: Type, wide: Type) -> bool {
    narrow.is_int() && wide.is_int() && 2 * narrow.bits() == wide.bits() && narrow.total_bits() == wide.total_bits()
}

fn are_planes(types: &[Type]) -> bool {
    (2..=4).contains(&types.len()) && types.iter().all(|&ty| ty == types[0] && ty.is_wide())
}

fn collective_fits(kind: Collective, args: &[Type], results: &[Type]) -> bool {
    match (kind, args, results) {
        (Collective::Barrier, [], []) | (Collective::Ballot, [Type::I1], [Type::I64]) => true,
        (Collective::Shuffle, [Type::I32, Type::I32], [Type::I32]) => true,
        (Collective::Combine(by, _), &[from], &[ty]) => {
            let is_number = if by.op().signature() == Signature::Float(2) { ty.is_float() } else { ty.is_int() };
            from == ty && is_number && !ty.is_wide()
        }
        _ => false,
    }
}

fn cast_fits(op: Op, from: Type, to: Type) -> bool {
    match op {
        Op::Zext | Op::Sext => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Op::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Op::FConvert => from.is_float() && to.is_float(),
        Op::FToS | Op::FToU | Op::FToSSat | Op::FToUSat => from.is_float() && to.is_int(),
        Op::SToF | Op::UToF => from.is_int() && to.is_float(),
        Op::Bitcast => from.bits() == to.bits(),
        _ => from.is_ptr() && to.is_ptr(),
    }
}
