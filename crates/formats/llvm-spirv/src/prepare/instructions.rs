//! Instructions that SPIR-V lacks, or has only for other types.
//!
//! Runs after the calls have been rewritten. Leaves no arithmetic on truth values, no atomic instruction of LLVM's, no
//! `freeze`, no generic variable, and no ordering of pointers.

use super::*;
use crate::options::untranslatable;
use crate::table;

/// A quick test, so that most instructions are never copied.
pub fn needs_rewriting(builder: &Builder, instruction: &Instruction) -> bool {
    let types = &builder.module.types;
    let first = || types.scalar(builder.type_of(instruction.operands[0]));
    match &instruction.op {
        Op::Binary(op) => {
            types.scalar(instruction.ty) == Type::I1 && !matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
        }
        Op::Cast(CastOp::Bitcast) if types.is_pointer(instruction.ty) => undone_cast(builder, instruction).is_some(),
        Op::Cast(CastOp::AddrSpaceCast) => is_forbidden_null_cast(builder, instruction),
        Op::Cast(_) => types.scalar(instruction.ty) == Type::I1 || first() == Type::I1,
        Op::ICmp(_) => first() == Type::I1 || types.is_pointer(first()),
        Op::FCmp(predicate) => matches!(predicate, FloatPredicate::True | FloatPredicate::False),
        Op::Alloca { .. } => types.address_space(instruction.ty) == Some(space::GENERIC),
        Op::Select => types.lanes(instruction.ty).is_some(),
        Op::Load(access) | Op::Store(access) => access.ordering != Ordering::NotAtomic,
        Op::Freeze | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) => true,
        _ => false,
    }
}

/// SPIR-V casts only to and from generic pointers, but each space has its own null.
fn is_forbidden_null_cast(builder: &Builder, cast: &Instruction) -> bool {
    let is_generic = |ty| builder.module.types.address_space(ty) == Some(space::GENERIC);
    let is_null = cast.operands[0].as_const().is_some_and(|constant| builder.module.constants.is_zero(constant));
    is_null && !is_generic(cast.ty) && !is_generic(builder.type_of(cast.operands[0]))
}

/// The value that a cast gives back by undoing another.
fn undone_cast(builder: &Builder, cast: &Instruction) -> Option<Value> {
    let inner =
        Some(&builder.function[cast.operands[0].as_inst()?]).filter(|inner| inner.op == Op::Cast(CastOp::Bitcast))?;
    Some(inner.operands[0]).filter(|&original| builder.module.typed_pointers && builder.type_of(original) == cast.ty)
}

impl Rewriter<'_, '_> {
    pub(super) fn instruction(&mut self) -> Outcome {
        let Instruction { op, ty, operands, .. } = self.old.clone();
        let first = operands.first().map_or(Type::VOID, |&value| self.b.type_of(value));
        let words = self.b.module.types.shaped_like(first, Type::I32);
        Ok(Some(match op {
            Op::Freeze => {
                match operands[0].as_const().filter(|&constant| self.b.module.constants.is_undefined(constant)) {
                    Some(_) => self.b.module.zero(ty).into(),
                    None => operands[0],
                }
            }
            Op::Alloca { allocated, .. } => {
                let private = self.b.module.pointer_to(allocated, space::PRIVATE);
                let variable = self.b.typed(op, private, &operands);
                self.b.cast(CastOp::AddrSpaceCast, variable, ty)
            }
            Op::FCmp(predicate) => self.b.int(ty, (predicate == FloatPredicate::True).into()),
            Op::Select
                if self.types().lanes(first).is_some()
                    || (self.options.minor_limit() >= 4 && self.has(Quirk::UsesVersion14Forms)) =>
            {
                return Ok(None);
            }
            Op::Select => {
                let condition = self.b.splat(ty, operands[0]);
                self.b.select(condition, operands[1], operands[2])
            }
            Op::Binary(operation) => {
                let one = if matches!(operation, BinaryOp::AShr | BinaryOp::SDiv | BinaryOp::SRem) { -1 } else { 1 };
                let [left, right] = [operands[0], operands[1]].map(|value| self.widen_truth(value, words, one));
                // The only amount that is defined is 0, and shifting right keeps the result to 0 or 1.
                let operation = if operation == BinaryOp::Shl { BinaryOp::LShr } else { operation };
                let mut result = self.b.binary(operation, left, right);
                if matches!(operation, BinaryOp::Add | BinaryOp::Sub) {
                    result = self.b.binary_with(BinaryOp::And, result, 1);
                }
                self.b.compare_with(IntPredicate::Ne, result, 0)
            }
            Op::Cast(CastOp::Bitcast) if self.types().is_pointer(ty) => {
                return Ok(undone_cast(self.b, &self.old).filter(|_| !self.has(Quirk::KeepsUndoneCasts)));
            }
            Op::Cast(CastOp::AddrSpaceCast) => self.b.module.zero(ty).into(),
            Op::Cast(CastOp::ZExt) => match self.shifted_truth(operands[0]) {
                Some(number) if self.b.type_of(number) == ty => number,
                _ => self.widen_truth(operands[0], ty, 1),
            },
            Op::Cast(CastOp::SExt) => self.widen_truth(operands[0], ty, -1),
            Op::Cast(CastOp::Trunc) => {
                let bit = self.b.binary_with(BinaryOp::And, operands[0], 1);
                self.b.compare_with(IntPredicate::Ne, bit, 0)
            }
            Op::Cast(cast @ (CastOp::UiToFp | CastOp::SiToFp)) => {
                let number = self.widen_truth(operands[0], words, if cast == CastOp::SiToFp { -1 } else { 1 });
                self.b.cast(cast, number, ty)
            }
            Op::Cast(cast @ (CastOp::FpToUi | CastOp::FpToSi)) => {
                let number = self.b.cast(cast, operands[0], words);
                self.b.compare_with(IntPredicate::Ne, number, 0)
            }
            Op::Cast(cast) => return Err(untranslatable(format_args!("{} of a truth value", cast.keyword()))),
            Op::ICmp(predicate) => {
                let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
                let is_truth = self.types().scalar(first) == Type::I1;
                let has_pointer_equality = self.options.minor_limit() >= 4
                    && self.has(Quirk::UsesVersion14Forms)
                    && self.types().is_pointer(first);
                if is_equality && (is_truth || has_pointer_equality) {
                    return Ok(None);
                }
                let size = self.size_type();
                let size = self.b.module.types.shaped_like(first, size);
                let one = if predicate as u8 >= IntPredicate::Sgt as u8 { -1 } else { 1 };
                let [left, right] = [operands[0], operands[1]].map(|value| match is_truth {
                    true => self.widen_truth(value, words, one),
                    false => self.b.cast(CastOp::PtrToInt, value, size),
                });
                self.b.compare(predicate, left, right)
            }
            Op::Fence(ordering, scope) => {
                let scope = self.scope(scope);
                let mut semantics = semantics(ordering);
                if !self.has(Quirk::AtomicInstructionsNameNoMemory) {
                    semantics |= MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
                }
                let semantics = self.word(semantics.bits().into());
                self.core(Spv::MemoryBarrier, Type::VOID, &[scope, semantics])
            }
            Op::Load(access) => self.atomic(Spv::AtomicLoad, ty, operands[0], &access, &[]),
            Op::Store(access) => self.atomic(Spv::AtomicStore, Type::VOID, operands[1], &access, &operands[..1]),
            Op::AtomicRmw(operation, access) => {
                let negates = operation == RmwOp::FSub;
                let Some(&(.., opcode)) =
                    table::ATOMICS.iter().find(|(known, ..)| *known == if negates { RmwOp::FAdd } else { operation })
                else {
                    let text = lanewise_llvm_io::instruction_text(self.b.module, self.b.function, &self.old);
                    return Err(untranslatable(format_args!(
                        "Atomic {} is not supported in SPIR-V!\n{text}",
                        operation.keyword()
                    )));
                };
                let value = if negates { self.b.op(Op::FNeg, &operands[1..]) } else { operands[1] };
                self.atomic(opcode, ty, operands[0], &access, &[value])
            }
            Op::CmpXchg { access, failure } => {
                let value_type = self.b.type_of(operands[1]);
                let failure = self.ordering(operands[0], failure);
                let old = self.atomic(
                    Spv::AtomicCompareExchange,
                    value_type,
                    operands[0],
                    &access,
                    &[failure, operands[2], operands[1]],
                );
                let succeeded = self.b.compare(IntPredicate::Eq, old, operands[1]);
                self.b.name(old, "cmpxchg.res");
                self.b.name(succeeded, "cmpxchg.success");
                self.b.aggregate_of(ty, &[old, succeeded])
            }
            _ => return Ok(None),
        }))
    }

    /// For a shift of truth values, the 0 or 1 that its result was made from.
    fn shifted_truth(&self, truth: Value) -> Option<Value> {
        let made_by = |value: Value, op: Op| Some(&self.b.function[value.as_inst()?]).filter(|own| own.op == op);
        let is = |value: Value, number| self.b.module.as_int(value) == Some(number);
        let test = &made_by(truth, Op::ICmp(IntPredicate::Ne))?.operands;
        let widened = &made_by(made_by(test[0], Op::Binary(BinaryOp::LShr))?.operands[0], Op::Select)?.operands;
        let lane = |value: Value| {
            let constants = &self.b.module.constants;
            value.as_const().and_then(|own| match constants[own].operands() {
                [first, rest @ ..] => rest.iter().all(|other| other == first).then_some(*first),
                [] => Some(own),
            })
        };
        let is_zero = |value: Value| value.as_const().is_some_and(|own| self.b.module.constants.is_zero(own));
        (is_zero(test[1]) && is(lane(widened[1])?.into(), 1) && is_zero(widened[2])).then_some(test[0])
    }

    fn scope(&mut self, scope: SyncScope) -> Value {
        let scope = match self.b.module.sync_scope_name(scope) {
            b"singlethread" | b"work_item" => Scope::Invocation,
            b"subgroup" | b"sub_group" => Scope::Subgroup,
            b"workgroup" => Scope::Workgroup,
            b"device" => Scope::Device,
            _ if self.has(Quirk::SystemScopeIsDevice) => Scope::Device,
            _ => Scope::CrossDevice,
        };
        self.scope_word(scope)
    }

    /// The kinds of memory that `pointer` may reach.
    pub(super) fn memory_behind(&self, pointer: Value) -> MemorySemantics {
        match self.types().address_space(self.b.type_of(self.uncast(pointer))) {
            Some(space::GLOBAL) => MemorySemantics::CROSS_WORKGROUP_MEMORY,
            Some(space::LOCAL) => MemorySemantics::WORKGROUP_MEMORY,
            Some(space::GENERIC) => MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY,
            _ => MemorySemantics::empty(),
        }
    }

    fn ordering(&mut self, pointer: Value, ordering: Ordering) -> Value {
        let mut semantics = semantics(ordering);
        if !self.has(Quirk::AtomicInstructionsNameNoMemory) {
            semantics |= self.memory_behind(pointer);
        }
        self.word(semantics.bits().into())
    }

    fn atomic(&mut self, opcode: Spv, result: Type, pointer: Value, access: &Access, rest: &[Value]) -> Value {
        let head = [pointer, self.scope(access.scope), self.ordering(pointer, access.ordering)];
        self.core(opcode, result, &[&head, rest].concat())
    }
}

fn semantics(ordering: Ordering) -> MemorySemantics {
    match ordering {
        Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic => MemorySemantics::RELAXED,
        Ordering::Acquire => MemorySemantics::ACQUIRE,
        Ordering::Release => MemorySemantics::RELEASE,
        Ordering::AcqRel => MemorySemantics::ACQUIRE_RELEASE,
        Ordering::SeqCst => MemorySemantics::SEQUENTIALLY_CONSISTENT,
    }
}
