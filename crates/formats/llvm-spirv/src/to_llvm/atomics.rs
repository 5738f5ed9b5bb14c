//! Atomic instructions and barriers as OpenCL's functions.

use super::function::Outcome;
use super::*;
use crate::switches::Enumeration::{self, Fence, Order, Scope};

impl Reader<'_> {
    fn opencl_number(&mut self, enumeration: Enumeration, value: Value) -> Value {
        let first_new = self.function.insts.next_key();
        let number = enumeration.convert(&mut self.b(), value, false);
        if number.as_inst() >= Some(first_new) { self.fresh_name(number, "call") } else { number }
    }

    pub(super) fn barrier(&mut self, values: &[Value]) -> Option<Value> {
        let (execution, scope, semantics) = match *values {
            [execution, scope, semantics] => (Some(self.module.as_int(execution)), scope, semantics),
            [scope, semantics] => (None, scope, semantics),
            _ => return None,
        };
        let marks = if execution.is_none() {
            &[][..]
        } else if self.has(Quirk::NoDuplicateBarriers) {
            &["noduplicate"]
        } else {
            &["convergent"]
        };
        let is_subgroup = execution == Some(Some(table::SUBGROUP as u64));
        if self.environment == Environment::OpenCl12 && !is_subgroup {
            let flags = self.opencl_number(Fence, semantics);
            return Some(self.builtin(
                if execution.is_some() { "barrier" } else { "mem_fence" },
                Type::VOID,
                &[flags],
                "u",
                marks,
            ));
        }
        let (scope, flags) = (self.opencl_number(Scope, scope), self.opencl_number(Fence, semantics));
        if execution.is_some() {
            return Some(self.builtin(
                if is_subgroup { "sub_group_barrier" } else { "work_group_barrier" },
                Type::VOID,
                &[flags, scope],
                "uc",
                marks,
            ));
        }
        let order = self.opencl_number(Order, semantics);
        Some(self.builtin("atomic_work_item_fence", Type::VOID, &[flags, order, scope], "uoc", marks))
    }

    pub(super) fn atomic(&mut self, name: &str, ty: Type, values: &[Value]) -> Outcome {
        let is_exchange = name.starts_with("AtomicCompareExchange");
        let Some((&[pointer, scope, ref semantics @ ..], operands)) =
            values.split_at_checked(if is_exchange { 4 } else { 3 })
        else {
            return Ok(None);
        };
        let held =
            operands.first().map_or(if name.contains("Flag") { Type::I32 } else { ty }, |&value| self.type_of(value));
        let stem = table::ATOMICS.iter().find(|(.., known)| *known == name).map(|(_, stem, _)| *stem);
        let (pointer, is_unsigned) = (self.seen_as(pointer, held), name.starts_with("AtomicU"));
        let Some(one) = self.module.types.int_bits(held).map(|_| self.b().int(held, 1)).or(self
            .module
            .types
            .float_kind(held)
            .map(|_| self.module.zero(held).into()))
        else {
            return invalid("an atomic operation needs a number");
        };
        let zero = self.module.zero(held).into();
        if self.environment == Environment::OpenCl12 {
            let (stem, arguments) = match (name, operands) {
                ("AtomicLoad", _) => ("add", vec![pointer, zero]),
                ("AtomicStore", &[value]) => ("xchg", vec![pointer, value]),
                ("AtomicFlagTestAndSet", _) => ("xchg", vec![pointer, one]),
                ("AtomicFlagClear", _) => ("xchg", vec![pointer, zero]),
                ("AtomicIIncrement", _) => ("inc", vec![pointer]),
                ("AtomicIDecrement", _) => ("dec", vec![pointer]),
                (_, &[value, comparator]) if is_exchange => ("cmpxchg", vec![pointer, comparator, value]),
                _ => (stem.unwrap_or(name), [&[pointer], operands].concat()),
            };
            // Release 7 called the signed functions here, which gives wrong results.
            let shape = if is_unsigned { "Vu" } else { "vs" };
            let old = self.builtin(
                &format!("{}_{stem}", if held == Type::I64 { "atom" } else { "atomic" }),
                held,
                &arguments,
                shape,
                &[],
            );
            return Ok(Some(if ty == Type::I1 { self.b().cast(CastOp::Trunc, old, ty) } else { old }));
        }
        let generic = |reader: &mut Self, pointer: Value| {
            let name = match pointer {
                Value::Inst(inst) => reader.function[inst].name.clone(),
                Value::Argument(index) => reader.function.parameters[index as usize].name.clone(),
                _ => Text::default(),
            };
            if reader.module.types.address_space(reader.type_of(pointer)) == Some(table::GENERIC_SPACE) {
                return pointer;
            }
            let wanted = reader.module.pointer_to(held, table::GENERIC_SPACE);
            let cast = reader.b().cast(CastOp::AddrSpaceCast, pointer, wanted);
            reader.fresh_name(cast, name.with_suffix(".as"))
        };
        let (stem, operands) = match name {
            "AtomicIIncrement" | "AtomicIDecrement" => {
                (format!("fetch_{}", if name == "AtomicIIncrement" { "add" } else { "sub" }), vec![one])
            }
            "AtomicLoad" | "AtomicStore" | "AtomicExchange" => (name[6..].to_lowercase(), operands.to_vec()),
            "AtomicFlagTestAndSet" => ("flag_test_and_set".to_owned(), Vec::new()),
            "AtomicFlagClear" => ("flag_clear".to_owned(), Vec::new()),
            "AtomicCompareExchangeWeak" if self.has(Quirk::KeepsDeprecatedInstructions) => {
                ("compare_exchange_weak".to_owned(), operands.to_vec())
            }
            _ if is_exchange => ("compare_exchange_strong".to_owned(), operands.to_vec()),
            _ => (format!("fetch_{}", stem.unwrap_or(name)), operands.to_vec()),
        };
        let scope = self.opencl_number(Scope, scope);
        let controls: Vec<Value> =
            semantics.iter().map(|&semantics| self.opencl_number(Order, semantics)).chain([scope]).collect();
        let name = format!("atomic_{stem}_explicit");
        let (&[value, comparator], true) = (&operands[..], is_exchange) else {
            let shape = format!(
                "{}{}oc",
                if is_unsigned { "A" } else { "a" },
                if is_unsigned { "u" } else { "s" }.repeat(operands.len())
            );
            let arguments = [vec![generic(self, pointer)], operands, controls].concat();
            return Ok(Some(self.builtin(&name, ty, &arguments, &shape, &[])));
        };
        let object = generic(self, pointer);
        let (expected, align) =
            (self.temporary(held, "expected"), Align::from_bytes(if held == Type::I64 { 8 } else { 4 }));
        self.b().store(comparator, expected, align);
        let place = generic(self, expected);
        self.builtin(&name, Type::I1, &[&[object, place, value], &controls[..]].concat(), "assooc", &[]);
        Ok(Some(self.b().load(held, place, align)))
    }
}
