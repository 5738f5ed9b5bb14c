//! Atomic instructions and barriers as OpenCL's functions.
//!
//! The environment chooses between the functions of OpenCL 1.2, which have no orderings and no scopes, and those of
//! 2.0.

use super::function::Outcome;
use super::*;
use crate::switches::{Direction, Enumeration};

/// The parts of an atomic instruction.
struct Atomic<'v> {
    opcode: Spv,
    result: Type,
    /// What `pointer` points to.
    held: Type,
    pointer: Value,
    scope: Value,
    /// Two for a comparison, and else one.
    semantics: &'v [Value],
    operands: &'v [Value],
}

fn is_comparison(opcode: Spv) -> bool {
    matches!(opcode, Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak)
}

fn is_unsigned(opcode: Spv) -> bool {
    matches!(opcode, Spv::AtomicUMin | Spv::AtomicUMax)
}

/// What follows `atomic_` or `atomic_fetch_` in the name of an arithmetic function.
fn stem(opcode: Spv) -> &'static str {
    table::ATOMICS.iter().find(|&&(.., known)| known == opcode).map_or(opcode.name(), |&(_, stem, _)| stem)
}

impl Reader<'_> {
    fn opencl_number(&mut self, enumeration: Enumeration, value: Value) -> Value {
        let first_new = self.function.insts.next_key();
        let number = enumeration.convert(&mut self.b(), value, Direction::ToOpenCl);
        if number.as_inst() >= Some(first_new) { self.fresh_name(number, "call") } else { number }
    }

    /// `OpControlBarrier` or `OpMemoryBarrier`, by the number of operands.
    pub(super) fn barrier(&mut self, values: &[Value]) -> Option<Value> {
        match *values {
            [execution, scope, semantics] => Some(self.control_barrier(execution, scope, semantics)),
            [scope, semantics] => Some(self.memory_barrier(scope, semantics)),
            _ => None,
        }
    }

    fn control_barrier(&mut self, execution: Value, scope: Value, semantics: Value) -> Value {
        let mark = if self.has(Quirk::NoDuplicateBarriers) { "noduplicate" } else { "convergent" };
        let is_subgroup = self.known_scope(execution) == Some(Scope::Subgroup);
        if self.environment == Environment::OpenCl12 && !is_subgroup {
            let flags = self.opencl_number(Enumeration::Fence, semantics);
            return self.builtin("barrier", Type::VOID, &[flags], "u", &[mark]);
        }
        let scope = self.opencl_number(Enumeration::Scope, scope);
        let flags = self.opencl_number(Enumeration::Fence, semantics);
        let name = if is_subgroup { "sub_group_barrier" } else { "work_group_barrier" };
        self.builtin(name, Type::VOID, &[flags, scope], "uc", &[mark])
    }

    fn memory_barrier(&mut self, scope: Value, semantics: Value) -> Value {
        if self.environment == Environment::OpenCl12 {
            let flags = self.opencl_number(Enumeration::Fence, semantics);
            return self.builtin("mem_fence", Type::VOID, &[flags], "u", &[]);
        }
        let scope = self.opencl_number(Enumeration::Scope, scope);
        let flags = self.opencl_number(Enumeration::Fence, semantics);
        let order = self.opencl_number(Enumeration::Order, semantics);
        self.builtin("atomic_work_item_fence", Type::VOID, &[flags, order, scope], "uoc", &[])
    }

    pub(super) fn atomic(&mut self, opcode: Spv, result: Type, values: &[Value]) -> Outcome {
        let head_length = if is_comparison(opcode) { 4 } else { 3 };
        let Some((&[pointer, scope, ref semantics @ ..], operands)) = values.split_at_checked(head_length) else {
            return Ok(None);
        };
        let held = match operands.first() {
            Some(&value) => self.type_of(value),
            None if opcode.is_on_flag() => Type::I32,
            None => result,
        };
        let pointer = self.seen_as(pointer, held);
        if self.module.types.int_bits(held).is_none() && self.module.types.float_kind(held).is_none() {
            return invalid("an atomic operation needs a number");
        }
        let atomic = Atomic { opcode, result, held, pointer, scope, semantics, operands };
        Ok(Some(match self.environment {
            Environment::OpenCl12 => self.legacy_atomic(&atomic),
            _ => self.explicit_atomic(&atomic),
        }))
    }

    /// What an increment adds and a set flag holds. A valid module has these only for integers.
    fn unit(&mut self, ty: Type) -> Value {
        if self.module.types.int_bits(ty).is_some() { self.b().int(ty, 1) } else { self.module.zero(ty).into() }
    }

    /// OpenCL 1.2 has no loads, stores or flags, so other operations stand in.
    fn legacy_atomic(&mut self, &Atomic { opcode, result, held, pointer, operands, .. }: &Atomic) -> Value {
        let one = self.unit(held);
        let zero = self.module.zero(held).into();
        let (stem, arguments) = match (opcode, operands) {
            (Spv::AtomicLoad, _) => ("add", vec![pointer, zero]),
            (Spv::AtomicStore, &[value]) => ("xchg", vec![pointer, value]),
            (Spv::AtomicFlagTestAndSet, _) => ("xchg", vec![pointer, one]),
            (Spv::AtomicFlagClear, _) => ("xchg", vec![pointer, zero]),
            (Spv::AtomicIIncrement, _) => ("inc", vec![pointer]),
            (Spv::AtomicIDecrement, _) => ("dec", vec![pointer]),
            (_, &[value, comparator]) if is_comparison(opcode) => ("cmpxchg", vec![pointer, comparator, value]),
            _ => (stem(opcode), [&[pointer], operands].concat()),
        };
        let prefix = if held == Type::I64 { "atom" } else { "atomic" };
        let shape = if is_unsigned(opcode) { "Vu" } else { "vs" };
        let old = self.builtin(&format!("{prefix}_{stem}"), held, &arguments, shape, &[]);
        if result == Type::I1 { self.b().cast(CastOp::Trunc, old, result) } else { old }
    }

    fn explicit_atomic(
        &mut self,
        &Atomic { opcode, result, held, pointer, scope, semantics, operands }: &Atomic,
    ) -> Value {
        let (stem, operands) = match opcode {
            Spv::AtomicIIncrement => ("fetch_add".to_owned(), vec![self.unit(held)]),
            Spv::AtomicIDecrement => ("fetch_sub".to_owned(), vec![self.unit(held)]),
            Spv::AtomicLoad => ("load".to_owned(), operands.to_vec()),
            Spv::AtomicStore => ("store".to_owned(), operands.to_vec()),
            Spv::AtomicExchange => ("exchange".to_owned(), operands.to_vec()),
            Spv::AtomicFlagTestAndSet => ("flag_test_and_set".to_owned(), Vec::new()),
            Spv::AtomicFlagClear => ("flag_clear".to_owned(), Vec::new()),
            Spv::AtomicCompareExchangeWeak if self.has(Quirk::KeepsDeprecatedInstructions) => {
                ("compare_exchange_weak".to_owned(), operands.to_vec())
            }
            _ if is_comparison(opcode) => ("compare_exchange_strong".to_owned(), operands.to_vec()),
            _ => (format!("fetch_{}", stem(opcode)), operands.to_vec()),
        };
        let name = format!("atomic_{stem}_explicit");
        let scope = self.opencl_number(Enumeration::Scope, scope);
        let mut controls: Vec<Value> =
            semantics.iter().map(|&own| self.opencl_number(Enumeration::Order, own)).collect();
        controls.push(scope);
        let object = self.generic(pointer, held);

        if is_comparison(opcode)
            && let [value, comparator] = operands[..]
        {
            // The function takes the comparator in a variable, where it leaves the old value.
            let expected = self.temporary(held, "expected");
            let align = Align::from_bytes(if held == Type::I64 { 8 } else { 4 });
            self.b().store(comparator, expected, align);
            let place = self.generic(expected, held);
            self.builtin(&name, Type::I1, &[&[object, place, value], &controls[..]].concat(), "assooc", &[]);
            return self.b().load(held, place, align);
        }
        let (object_letter, operand_letter) = if is_unsigned(opcode) { ("A", "u") } else { ("a", "s") };
        let shape = format!("{object_letter}{}oc", operand_letter.repeat(operands.len()));
        self.builtin(&name, result, &[vec![object], operands, controls].concat(), &shape, &[])
    }

    /// `pointer` in the generic address space.
    fn generic(&mut self, pointer: Value, held: Type) -> Value {
        if self.module.types.address_space(self.type_of(pointer)) == Some(space::GENERIC) {
            return pointer;
        }
        let name = match pointer {
            Value::Inst(inst) => self.function[inst].name.clone(),
            Value::Argument(index) => self.function.parameters[index as usize].name.clone(),
            _ => Text::default(),
        };
        let wanted = self.module.pointer_to(held, space::GENERIC);
        let cast = self.b().cast(CastOp::AddrSpaceCast, pointer, wanted);
        self.fresh_name(cast, name.with_suffix(".as"))
    }
}
