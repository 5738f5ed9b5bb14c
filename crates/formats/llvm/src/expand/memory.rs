//! Masked accesses, fills and copies that may call no library, and `atomicrmw` by `cmpxchg`.

use crate::BinaryOp::*;
use crate::IntPredicate::*;
use crate::{Access, Align, Builder, CastOp, Flags, Instruction, Op, Ordering, RmwOp, Type, Value};

/// Where the lanes of a masked access are.
#[derive(Clone, Copy)]
enum Places {
    /// Each lane has its own place after the pointer.
    InRow,
    /// The active lanes follow one another.
    Packed,
    /// Each lane has its own pointer.
    Scattered,
}

impl Builder<'_> {
    /// The alignment that a call states for an argument.
    pub fn argument_align(&self, call: &Instruction, index: usize) -> Option<u64> {
        self.module.attributes[call.op.as_call()?.attributes].parameter(index).int("align")
    }

    pub(super) fn memory_intrinsic(&mut self, family: &str, call: &Instruction) -> Option<Value> {
        let places = match family {
            "masked.load" | "masked.store" => Places::InRow,
            "masked.expandload" | "masked.compressstore" => Places::Packed,
            "masked.gather" | "masked.scatter" => Places::Scattered,
            "memset.inline" | "memset.pattern" | "memcpy.inline" => return self.filled(family, call.arguments()),
            _ => return None,
        };
        // Up to LLVM 21 an operand gave the alignment, where it is now an attribute.
        let (at, pointer, align, mask, vector) = match (call.ty, call.arguments()) {
            (Type::VOID, &[vector, pointer, ref align @ .., mask]) => (1, pointer, align, mask, vector),
            (_, &[pointer, ref align @ .., mask, vector]) => (0, pointer, align, mask, vector),
            _ => return None,
        };
        let align = align.first().and_then(|&align| self.module.as_int(align)).or(self.argument_align(call, at));
        let lane = self.module.types.scalar(self.type_of(vector));
        let align = self.lane_align(lane, align.unwrap_or(1), places)?;
        let mut lanes = self.lanes_of(vector)?;
        let addresses = self.addresses(pointer, lane, mask, places)?;
        for (value, (is_active, address)) in lanes.iter_mut().zip(addresses) {
            if call.ty == Type::VOID {
                self.only_if(is_active, |b| _ = b.store(*value, address, align));
            } else {
                *value = self.if_else(is_active, |b| b.load(lane, address, align), *value);
            }
        }
        Some(if call.ty == Type::VOID { self.nothing() } else { self.vector_of(call.ty, &lanes) })
    }

    /// `None` if lanes share bytes, or lie closer than the elements of an array would.
    fn lane_align(&self, lane: Type, stated: u64, places: Places) -> Option<Align> {
        if let Places::Scattered = places {
            return Some(Align::from_bytes(stated));
        }
        let types = &self.module.types;
        let bits = self.module.layout().ok()?.bits(types, lane);
        (bits >= 8 && bits.is_power_of_two()).then(|| Align::from_bytes(stated.min(bits / 8)))
    }

    /// For each lane, whether it is active and where it is.
    fn addresses(&mut self, pointer: Value, lane: Type, mask: Value, places: Places) -> Option<Vec<(Value, Value)>> {
        let mask = self.lanes_of(mask)?;
        if let Places::Scattered = places {
            return Some(mask.into_iter().zip(self.lanes_of(pointer)?).collect());
        }
        self.module.types.address_space(self.type_of(pointer))?;
        let mut next = self.pointing_to(pointer, lane);
        let advance = |is_active: Value| {
            let step = match places {
                Places::Packed => self.resize(is_active, Type::I32, false),
                _ => self.int(Type::I32, 1),
            };
            let after = self.op(Op::gep(lane), &[next, step]);
            (is_active, std::mem::replace(&mut next, after))
        };
        Some(mask.into_iter().map(advance).collect())
    }

    fn filled(&mut self, family: &str, arguments: &[Value]) -> Option<Value> {
        let &[to, source, count, volatile] = arguments else { return None };
        let flags = Flags::VOLATILE.when(self.module.as_int(volatile) != Some(0));
        let copies = family.starts_with("memcpy");
        let unit = if copies { Type::I8 } else { self.type_of(source) };
        let byte = Align::from_bytes(1);
        self.module.types.int_bits(self.type_of(count))?;
        self.count_up(count, |b, index| {
            let address = |b: &mut Self, base: Value| {
                let base = b.pointing_to(base, unit);
                b.gep(unit, base, &[index])
            };
            let mut value = source;
            if copies {
                let from = address(b, source);
                value = b.load(unit, from, byte);
                b.flag(value, flags);
            }
            let to = address(b, to);
            let store = b.store(value, to, byte);
            b.flag(store, flags);
        });
        Some(self.nothing())
    }

    /// Builds what an `atomicrmw` does from atomic operations on an integer of `bits` bits, the size of its operand.
    pub fn atomic_on_integer(&mut self, atomic: &Instruction, bits: u32) -> Option<Value> {
        let (&Op::AtomicRmw(operation, access), &[pointer, operand]) = (&atomic.op, &atomic.operands[..]) else {
            return None;
        };
        let integer = self.module.types.int(bits);
        let pointer = self.pointing_to(pointer, integer);
        if operation == RmwOp::Xchg {
            let new = self.reinterpreted(operand, integer);
            let old = self.typed(atomic.op.clone(), integer, &[pointer, new]);
            self.flag(old, atomic.flags);
            return Some(self.reinterpreted(old, atomic.ty));
        }
        let align = if access.align == Align::NONE { Align::from_bytes((bits / 8).into()) } else { access.align };
        let guess =
            self.typed(Op::Load(Access { align, ordering: Ordering::Monotonic, ..access }), integer, &[pointer]);
        let pair = self.module.types.tuple(vec![integer, Type::I1], false);
        let [seen] = self.repeat([guess], |b, [expected]| {
            let old = b.reinterpreted(expected, atomic.ty);
            let new = b.updated(operation, old, operand);
            let new = b.reinterpreted(new, integer);
            let exchange = Op::CmpXchg { access, failure: Ordering::Monotonic };
            let outcome = b.typed(exchange, pair, &[pointer, expected, new]);
            b.flag(outcome, atomic.flags);
            let seen = b.op(Op::ExtractValue([0].into()), &[outcome]);
            ([seen], b.compare(Ne, seen, expected))
        });
        Some(self.reinterpreted(seen, atomic.ty))
    }

    /// Builds a `load` or a `store` as one of an integer of `bits` bits, the size of its value.
    pub fn access_as_integer(&mut self, access: &Instruction, bits: u32) -> Option<Value> {
        let integer = self.module.types.int(bits);
        let (&pointer, stored) = access.operands.split_last()?;
        let mut operands: Vec<Value> = stored.iter().map(|&value| self.reinterpreted(value, integer)).collect();
        operands.push(self.pointing_to(pointer, integer));
        let result = if stored.is_empty() { integer } else { Type::VOID };
        let value = self.push(Instruction::new(access.op.clone(), result, operands).with_flags(access.flags));
        Some(if stored.is_empty() { self.reinterpreted(value, access.ty) } else { value })
    }

    /// The same bits as a `ty`. One of the two types is an integer.
    pub fn reinterpreted(&mut self, value: Value, ty: Type) -> Value {
        let cast = match [self.type_of(value), ty].map(|ty| self.module.types.is_pointer(ty)) {
            [true, false] => CastOp::PtrToInt,
            [false, true] => CastOp::IntToPtr,
            _ => CastOp::Bitcast,
        };
        self.cast(cast, value, ty)
    }

    /// What `atomicrmw` leaves in memory.
    fn updated(&mut self, operation: RmwOp, old: Value, operand: Value) -> Value {
        let by_intrinsic = |b: &mut Self, family| b.simple_intrinsic(family, &[old, operand]);
        match operation {
            RmwOp::Xchg => operand,
            RmwOp::Add => self.binary(Add, old, operand),
            RmwOp::Sub => self.binary(Sub, old, operand),
            RmwOp::And => self.binary(And, old, operand),
            RmwOp::Or => self.binary(Or, old, operand),
            RmwOp::Xor => self.binary(Xor, old, operand),
            RmwOp::FAdd => self.binary(FAdd, old, operand),
            RmwOp::FSub => self.binary(FSub, old, operand),
            RmwOp::Max => by_intrinsic(self, "smax"),
            RmwOp::Min => by_intrinsic(self, "smin"),
            RmwOp::UMax => by_intrinsic(self, "umax"),
            RmwOp::UMin => by_intrinsic(self, "umin"),
            RmwOp::FMax => by_intrinsic(self, "maxnum"),
            RmwOp::FMin => by_intrinsic(self, "minnum"),
            RmwOp::FMaximum => by_intrinsic(self, "maximum"),
            RmwOp::FMinimum => by_intrinsic(self, "minimum"),
            RmwOp::USubSat => by_intrinsic(self, "usub.sat"),
            RmwOp::Nand => {
                let both = self.binary(And, old, operand);
                self.binary_with(Xor, both, -1)
            }
            RmwOp::UIncWrap => {
                let wraps = self.compare(Uge, old, operand);
                let zero = self.int(self.type_of(old), 0);
                let next = self.binary_with(Add, old, 1);
                self.select(wraps, zero, next)
            }
            // 0 wraps to the greatest number, which is no less than any operand.
            RmwOp::UDecWrap => {
                let previous = self.binary_with(Sub, old, 1);
                self.simple_intrinsic("umin", &[previous, operand])
            }
            RmwOp::USubCond => {
                let fits = self.compare(Uge, old, operand);
                let difference = self.binary(Sub, old, operand);
                self.select(fits, difference, old)
            }
        }
    }
}
