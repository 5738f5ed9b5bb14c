//! OpenCL's atomic functions, barriers and fences, as SPIR-V's instructions.
//!
//! OpenCL gives scopes, orderings and fence flags in its own numbers, which need not be constants, and leaves out those
//! that have their default. SPIR-V takes them all, with the ordering and the kinds of memory in one word of semantics.

use super::*;
use crate::switches::{Direction, Enumeration};
use crate::table::ATOMICS;

/// A `memory_order` or a `memory_scope`.
#[derive(Clone, Copy)]
enum Control {
    /// An argument of the call.
    Given(Value),
    /// What the function's name implies.
    Implied(u32),
}

impl Control {
    fn or(argument: Option<&Value>, default: u32) -> Control {
        argument.map_or(Control::Implied(default), |&value| Control::Given(value))
    }
}

/// What a barrier or a fence asks for, beside its flags.
struct Synchronization {
    /// The work-items that wait for one another. A fence has none.
    execution: Option<Scope>,
    order: Control,
    memory_scope: Option<Value>,
}

/// Whether it is one of OpenCL 1.2's functions, which take no ordering and no scope.
fn is_legacy(name: &str) -> bool {
    matches!(name, "inc" | "dec" | "cmpxchg") || ATOMICS.iter().any(|&(_, stem, _)| stem == name)
}

impl Rewriter<'_, '_> {
    fn union(&mut self, left: Value, right: Value) -> Value {
        match (self.b.module.as_int(left), self.b.module.as_int(right)) {
            (Some(left), Some(right)) => self.word((left | right) as i64),
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.b.binary(BinaryOp::Or, left, right),
        }
    }

    fn spirv_number(&mut self, enumeration: Enumeration, control: Control) -> Value {
        let value = match control {
            Control::Given(value) => value,
            Control::Implied(number) => self.word(number.into()),
        };
        enumeration.convert(self.b, value, Direction::ToSpirv)
    }

    fn synchronization(&self, name: &str, arguments: &[Value]) -> Option<Synchronization> {
        let (&flags, rest) = arguments.split_first()?;
        let barrier = |execution| {
            let orders_nothing = self.b.module.as_int(flags) == Some(0);
            let order = if orders_nothing { memory_order::RELAXED } else { memory_order::SEQUENTIAL };
            Synchronization {
                execution: Some(execution),
                order: Control::Implied(order),
                memory_scope: rest.first().copied(),
            }
        };
        let fence = |order| Synchronization { execution: None, order: Control::Implied(order), memory_scope: None };
        Some(match (name, rest) {
            ("barrier" | "work_group_barrier", _) => barrier(Scope::Workgroup),
            ("sub_group_barrier", _) => barrier(Scope::Subgroup),
            ("mem_fence", []) if self.has(Quirk::RelaxedMemFence) => fence(memory_order::RELAXED),
            ("mem_fence", []) => fence(memory_order::ACQUIRE_RELEASE),
            ("read_mem_fence", []) => fence(memory_order::ACQUIRE),
            ("write_mem_fence", []) => fence(memory_order::RELEASE),
            ("atomic_work_item_fence", &[order, scope]) => {
                Synchronization { execution: None, order: Control::Given(order), memory_scope: Some(scope) }
            }
            _ => return None,
        })
    }

    /// `None` if the call is no barrier and no fence.
    pub(super) fn barrier(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let Synchronization { execution, order, memory_scope } = self.synchronization(name, arguments)?;
        let scope = self.spirv_number(Enumeration::Scope, Control::or(memory_scope.as_ref(), memory_scope::WORK_GROUP));
        let memory = self.spirv_number(Enumeration::Fence, Control::Given(arguments[0]));
        let order = self.spirv_number(Enumeration::Order, order);
        let semantics = self.union(memory, order);
        let Some(execution) = execution else {
            return Some(self.core(Spv::MemoryBarrier, Type::VOID, &[scope, semantics]));
        };
        let execution = self.scope_word(execution);
        Some(self.core(Spv::ControlBarrier, Type::VOID, &[execution, scope, semantics]))
    }

    /// `name` follows `atomic_` or `atom_`. `None` if the function has no instruction, and so stays a call.
    pub(super) fn opencl_atomic(&mut self, name: &str, sign: Sign, arguments: &[Value]) -> Option<Value> {
        let (&pointer, rest) = arguments.split_first()?;
        if !self.types().is_pointer(self.b.type_of(pointer)) {
            return None;
        }
        let name = name.strip_suffix("_explicit").unwrap_or(name);
        if name == "init" {
            let &value = rest.first()?;
            let pointer = self.b.pointing_to(pointer, self.b.type_of(value));
            return Some(self.b.store(value, pointer, Align::NONE));
        }
        let (opcode, value_count) = self.atomic_opcode(name, sign)?;
        let (values, controls) = rest.split_at_checked(value_count)?;
        // A comparison has one ordering for success and one for failure.
        let order_count = if value_count == 2 { 2 } else { 1 };
        let mut operands = self.atomic_head(name, pointer, controls, order_count);
        if name.starts_with("compare_exchange") {
            return Some(self.compare_exchange(opcode, operands, values[0], values[1]));
        }
        if opcode == Spv::AtomicFAddEXT && name.ends_with("sub") {
            operands.push(self.negated(values[0]));
        } else {
            // `cmpxchg` takes the comparator first, and its instruction last.
            operands.extend(values.iter().rev());
        }
        Some(self.core(opcode, self.old.ty, &operands))
    }

    /// The instruction, and how many values follow the function's pointer.
    fn atomic_opcode(&self, name: &str, sign: Sign) -> Option<(Spv, usize)> {
        let is_float = self.is_float(self.old.ty);
        if is_float && is_legacy(name) && name != "xchg" {
            return None;
        }
        Some(match name {
            "load" => (Spv::AtomicLoad, 0),
            "store" => (Spv::AtomicStore, 1),
            "exchange" | "xchg" => (Spv::AtomicExchange, 1),
            "inc" => (Spv::AtomicIIncrement, 0),
            "dec" => (Spv::AtomicIDecrement, 0),
            "flag_test_and_set" => (Spv::AtomicFlagTestAndSet, 0),
            "flag_clear" => (Spv::AtomicFlagClear, 0),
            "compare_exchange_weak" if self.has(Quirk::KeepsDeprecatedInstructions) => {
                (Spv::AtomicCompareExchangeWeak, 2)
            }
            "cmpxchg" | "compare_exchange_strong" | "compare_exchange_weak" => (Spv::AtomicCompareExchange, 2),
            _ if is_float && self.has(Quirk::FloatAtomicsStayCalls) => return None,
            _ => {
                let stem = name.strip_prefix("fetch_").unwrap_or(name);
                let stem = if is_float && stem == "sub" { "add" } else { stem };
                let mut rows = ATOMICS.iter().filter(|(op, known, _)| *known == stem && op.is_float() == is_float);
                // Where the sign matters, the signed row comes first.
                let &(.., opcode) = match sign {
                    Sign::Signed => rows.next()?,
                    Sign::Unsigned => rows.next_back()?,
                };
                (opcode, 1)
            }
        })
    }

    /// The pointer, the scope and the semantics. `controls` has the orderings and then the scope, as far as they are
    /// given.
    fn atomic_head(&mut self, name: &str, pointer: Value, controls: &[Value], order_count: usize) -> Vec<Value> {
        let is_relaxed = is_legacy(name) && !self.has(Quirk::SequentialLegacyAtomics);
        let default_order = if is_relaxed { memory_order::RELAXED } else { memory_order::SEQUENTIAL };
        let is_narrow = is_legacy(name) && self.has(Quirk::WorkGroupLegacyAtomics);
        let default_scope = if is_narrow { memory_scope::WORK_GROUP } else { memory_scope::DEVICE };
        let memory = if self.has(Quirk::AtomicCallsNameNoMemory) {
            MemorySemantics::empty()
        } else {
            self.memory_behind(pointer)
        };

        let scope = self.spirv_number(Enumeration::Scope, Control::or(controls.get(order_count), default_scope));
        let mut operands = vec![pointer, scope];
        for index in 0..order_count {
            let order = self.spirv_number(Enumeration::Order, Control::or(controls.get(index), default_order));
            let memory = self.word(memory.bits().into());
            operands.push(self.union(order, memory));
        }
        operands
    }

    /// `value` has the call's type, which is a float.
    fn negated(&mut self, value: Value) -> Value {
        let ty = self.old.ty;
        let sign = 1 << (self.lane_bits(ty) - 1);
        match value.as_const().map(|constant| &self.b.module.constants[constant]) {
            Some(&Constant::Float(bits)) => self.b.module.constants.intern(ty, Constant::Float(bits ^ sign)).into(),
            _ => self.b.op(Op::FNeg, &[value]),
        }
    }

    /// C11's form: `expected` points to the comparator and gets the old value, and the result tells of success.
    fn compare_exchange(&mut self, opcode: Spv, mut operands: Vec<Value>, expected: Value, desired: Value) -> Value {
        // SPIR-V compares only integers.
        let bits = self.lane_bits(self.b.type_of(desired)) as u32;
        let ty = self.b.module.types.int(bits.max(1));
        let expected = self.b.pointing_to(expected, ty);
        let desired = self.b.cast(CastOp::Bitcast, desired, ty);
        let align =
            if self.has(Quirk::OmitsNaturalAlignment) { Align::NONE } else { Align::from_bytes(u64::from(bits) / 8) };
        let comparator = self.b.load(ty, expected, align);
        self.b.name(comparator, "exp");

        operands.extend([desired, comparator]);
        let old = self.core(opcode, ty, &operands);
        self.b.store(old, expected, align);
        let succeeded = self.b.compare(IntPredicate::Eq, old, comparator);
        self.widen_truth(succeeded, self.old.ty, 1)
    }
}
