//! OpenCL's atomic functions, barriers and fences.

use super::*;
use crate::switches::Enumeration;
use crate::table::{ATOMICS, SUBGROUP, WORKGROUP};

const SEQUENTIAL: i64 = 5;
const DEVICE: i64 = 2;

impl Rewriter<'_, '_> {
    fn union(&mut self, left: Value, right: Value) -> Value {
        match (self.b.module.as_int(left), self.b.module.as_int(right)) {
            (Some(left), Some(right)) => self.word((left | right) as i64),
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.b.binary(BinaryOp::Or, left, right),
        }
    }

    pub(super) fn barrier(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (execution, order, scope) = match (name, arguments) {
            ("barrier" | "work_group_barrier", [_, rest @ ..]) => {
                (Some(WORKGROUP), Err(SEQUENTIAL), rest.first().copied())
            }
            ("sub_group_barrier", [_, rest @ ..]) => (Some(SUBGROUP), Err(SEQUENTIAL), rest.first().copied()),
            ("mem_fence", [_]) => (None, Err(if self.has(Quirk::RelaxedMemFence) { 0 } else { 4 }), None),
            ("read_mem_fence", [_]) => (None, Err(2), None),
            ("write_mem_fence", [_]) => (None, Err(3), None),
            ("atomic_work_item_fence", &[_, order, scope]) => (None, Ok(order), Some(scope)),
            _ => return None,
        };
        let has_no_flags = execution.is_some() && self.b.module.as_int(arguments[0]) == Some(0);
        let order = order.unwrap_or_else(|fixed| self.word(if has_no_flags { 0 } else { fixed }));
        let execution = execution.map(|scope| self.word(scope));
        let scope = match scope {
            Some(scope) => Enumeration::Scope.convert(self.b, scope, true),
            None => self.word(WORKGROUP),
        };
        let (flags, order) =
            (Enumeration::Fence.convert(self.b, arguments[0], true), Enumeration::Order.convert(self.b, order, true));
        let semantics = self.union(flags, order);
        Some(match execution {
            Some(execution) => self.core("ControlBarrier", Type::VOID, &[execution, scope, semantics]),
            None => self.core("MemoryBarrier", Type::VOID, &[scope, semantics]),
        })
    }

    /// `name` follows `atomic_` or `atom_`.
    pub(super) fn opencl_atomic(&mut self, name: &str, is_unsigned: bool, arguments: &[Value]) -> Option<Value> {
        let (&pointer, rest) =
            arguments.split_first().filter(|(pointer, _)| self.types().is_pointer(self.b.type_of(**pointer)))?;
        let name = name.strip_suffix("_explicit").unwrap_or(name);
        let (stem, result) = (name.strip_prefix("fetch_").unwrap_or(name), self.old.ty);
        let is_float = self.is_float(result);
        let (instruction, value_count) = match name {
            "init" => return Some(self.b.store(*rest.first()?, pointer, Align::NONE)),
            "load" => ("AtomicLoad", 0),
            "store" => ("AtomicStore", 1),
            "exchange" | "xchg" => ("AtomicExchange", 1),
            "inc" => ("AtomicIIncrement", 0),
            "dec" => ("AtomicIDecrement", 0),
            "flag_test_and_set" => ("AtomicFlagTestAndSet", 0),
            "flag_clear" => ("AtomicFlagClear", 0),
            "cmpxchg" | "compare_exchange_strong" => ("AtomicCompareExchange", 2),
            "compare_exchange_weak" => (
                if self.has(Quirk::KeepsDeprecatedInstructions) {
                    "AtomicCompareExchangeWeak"
                } else {
                    "AtomicCompareExchange"
                },
                2,
            ),
            _ => {
                let stem = if is_float && stem == "sub" { "add" } else { stem };
                let mut rows = ATOMICS.iter().filter(|(op, known, _)| *known == stem && op.is_float() == is_float);
                (if is_unsigned { rows.next_back() } else { rows.next() }?.2, 1)
            }
        };
        let (values, controls) = rest.split_at_checked(value_count)?;
        let is_legacy = matches!(name, "inc" | "dec" | "cmpxchg") || ATOMICS.iter().any(|(_, known, _)| *known == name);
        let computes = ATOMICS.iter().any(|(op, _, known)| op.is_float() && *known == instruction);
        if (is_legacy && is_float && name != "xchg") || (computes && self.has(Quirk::FloatAtomicsStayCalls)) {
            return None;
        }
        let relaxes = is_legacy && !self.has(Quirk::SequentialLegacyAtomics);
        let order_count = if value_count == 2 { 2 } else { 1 };
        let scope = controls.get(order_count).copied().unwrap_or_else(|| {
            self.word(if is_legacy && self.has(Quirk::WorkGroupLegacyAtomics) { 1 } else { DEVICE })
        });
        let mut operands = vec![pointer, Enumeration::Scope.convert(self.b, scope, true)];
        for index in 0..order_count {
            let order = controls.get(index).copied().unwrap_or_else(|| self.word(if relaxes { 0 } else { SEQUENTIAL }));
            let order = Enumeration::Order.convert(self.b, order, true);
            let memory = self.semantics_for(pointer, 0);
            operands.push(self.union(order, memory));
        }
        if !name.starts_with("compare_exchange") {
            operands.extend(values.iter().rev());
            if is_float && stem == "sub" {
                let sign = 1 << (self.lane_bits(result) - 1);
                operands[3] = match values[0].as_const().map(|constant| &self.b.module.constants[constant]) {
                    Some(&Constant::Float(bits)) => {
                        self.b.module.constants.intern(result, Constant::Float(bits ^ sign)).into()
                    }
                    _ => self.b.op(Op::FNeg, values),
                };
            }
            return Some(self.core(instruction, result, &operands));
        }
        // SPIR-V compares only integers.
        let bits = self.lane_bits(self.b.type_of(values[1])) as u32;
        let ty = self.b.module.types.int(bits.max(1));
        let (place, desired) = (self.b.pointing_to(values[0], ty), self.b.cast(CastOp::Bitcast, values[1], ty));
        let align =
            if self.has(Quirk::OmitsNaturalAlignment) { Align::NONE } else { Align::from_bytes(u64::from(bits) / 8) };
        let loaded = self.b.load(ty, place, align);
        self.b.name(loaded, "exp");
        operands[0] = self.b.pointing_to(pointer, ty);
        operands.extend([desired, loaded]);
        let old = self.core(instruction, ty, &operands);
        self.b.store(old, place, align);
        let succeeded = self.b.compare(IntPredicate::Eq, old, loaded);
        Some(self.widen_truth(succeeded, result, 1))
    }
}
