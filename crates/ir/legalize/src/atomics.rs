//! Says each atomic operation in those that the target has, as [`Table::atomics`] directs.
//!
//! A target that asks for a loop has a load and a compare-and-swap of integers.

use lanewise_kir::{Align, AtomicOp, Builder, Flags, InstData, IntCond, Op, Ordering, Scope, Type, Value, Values};
use lanewise_opt::{atomic_result, plain_atomic};
use smallvec::smallvec;

use crate::{Atomic, AtomicSupport, Table};

/// An atomic operation on a value that is all or part of a word.
pub struct Update<'a> {
    pub op: AtomicOp,
    pub ty: Type,
    pub operands: &'a [Value],
    /// The number of the value's lowest bit, in the word's type. None if the value is the whole word.
    pub shift: Option<Value>,
}

impl Update<'_> {
    /// Tries to replace the word until no other thread came between, and gives the old value.
    ///
    /// `first` is the word as it was last read. `compare_and_swap` gets the expected and the wanted word, and gives
    /// the one that it found.
    pub fn in_loop(
        &self,
        b: &mut Builder,
        first: Value,
        compare_and_swap: impl FnOnce(&mut Builder, Value, Value) -> Value,
    ) -> Value {
        let last = b.do_while(&[first], |b, carried| {
            let expected = carried[0];
            let old = self.extract(b, expected);
            let new = atomic_result(b, self.op, old, self.operands);
            let wanted = self.replace(b, expected, old, new);
            let found = compare_and_swap(b, expected, wanted);
            let has_failed = b.icmp(IntCond::Ne, found, expected);
            (has_failed, smallvec![found])
        });
        self.extract(b, last[0])
    }

    fn extract(&self, b: &mut Builder, word: Value) -> Value {
        let Some(shift) = self.shift else { return b.bitcast(word, self.ty) };
        let lowered = b.lshr(word, shift);
        let bits = b.cast(Op::Trunc, lowered, self.ty.as_int());
        b.bitcast(bits, self.ty)
    }

    /// The word with `new` where it holds `old`.
    fn replace(&self, b: &mut Builder, word: Value, old: Value, new: Value) -> Value {
        let Some(shift) = self.shift else { return b.bitcast(new, b.ty(word)) };
        let [old, new] = [old, new].map(|value| b.bitcast(value, self.ty.as_int()));
        let change = b.xor(old, new);
        let change = b.cast(Op::Zext, change, b.ty(word));
        let change = b.shl(change, shift);
        b.xor(word, change)
    }
}

pub fn adapt(b: &mut Builder, data: &InstData, table: &Table) -> Option<Values> {
    let Op::Atomic(op, ordering, scope) = data.op else { return None };
    let pointer = data.args[0];
    let operands = &data.args[1..];
    let ty = b.ty(data.results().next().unwrap_or_else(|| operands[0]));
    let atomic = Atomic { op, ty, space: b.ty(pointer).space()?, ordering };
    let cell = Cell { pointer, bits: ty.as_int(), ordering, scope, flags: data.flags };

    let old = match (table.atomics)(atomic) {
        AtomicSupport::Native => return None,
        AtomicSupport::OnBits if op == AtomicOp::Store => return Some(cell.emit(b, op, operands)),
        AtomicSupport::OnBits => cell.emit(b, op, operands)[0],
        AtomicSupport::Volatile if op == AtomicOp::Store => {
            b.store_many(pointer, operands, cell.align(), Flags::VOLATILE);
            return Some(Values::new());
        }
        AtomicSupport::Volatile => cell.volatile_load(b),
        AtomicSupport::AsSwap => cell.emit(b, AtomicOp::Swap, operands)[0],
        AtomicSupport::AsAddition => {
            let negated = b.neg(operands[0]);
            cell.emit(b, AtomicOp::Add, &[negated])[0]
        }
        AtomicSupport::Unshared => plain_atomic(b, op, &data.args, ty),
        AtomicSupport::Loop => cell.update(b, table, atomic, &Update { op, ty, operands, shift: None }),
        AtomicSupport::LoopOnWord => {
            let (word, shift) = cell.enclosing_word(b);
            word.update(b, table, atomic, &Update { op, ty, operands, shift: Some(shift) })
        }
    };
    Some(data.results().map(|_| b.bitcast(old, ty)).collect())
}

/// An integer in memory, and how the original instruction accesses it.
#[derive(Clone, Copy)]
struct Cell {
    pointer: Value,
    bits: Type,
    ordering: Ordering,
    scope: Scope,
    flags: Flags,
}

impl Cell {
    fn align(self) -> Align {
        Align::of(self.bits.bytes().into())
    }

    fn emit(self, b: &mut Builder, op: AtomicOp, operands: &[Value]) -> Values {
        let mut args: Values = smallvec![self.pointer];
        args.extend(operands.iter().map(|&operand| b.bitcast(operand, self.bits)));
        let results: &[Type] = if op == AtomicOp::Store { &[] } else { &[self.bits] };
        b.emit(Op::Atomic(op, self.ordering, self.scope), self.flags, &args, results)
    }

    fn volatile_load(self, b: &mut Builder) -> Value {
        b.load_many(self.bits, 1, self.pointer, self.align(), Flags::VOLATILE)[0]
    }

    /// The aligned 32 bits around a narrow cell, and the number of the cell's lowest bit in them.
    fn enclosing_word(self, b: &mut Builder) -> (Cell, Value) {
        let address = b.bitcast(self.pointer, b.ty(self.pointer).as_int());
        let misalignment = b.and_const(address, 3);
        let back = b.neg(misalignment);
        let bytes = b.cast(Op::Trunc, misalignment, Type::I32);
        let pointer = b.ptr_add(self.pointer, back);
        let shift = b.shl_const(bytes, 3);
        (Cell { pointer, bits: Type::I32, ..self }, shift)
    }

    fn update(self, b: &mut Builder, table: &Table, atomic: Atomic, update: &Update) -> Value {
        // The first read is only a guess, so it orders nothing.
        let load = Atomic { op: AtomicOp::Load, ty: self.bits, ordering: Ordering::Relaxed, ..atomic };
        let first = match (table.atomics)(load) {
            AtomicSupport::Volatile => self.volatile_load(b),
            _ => Cell { ordering: Ordering::Relaxed, flags: Flags::NONE, ..self }.emit(b, AtomicOp::Load, &[])[0],
        };
        update.in_loop(b, first, |b, expected, wanted| self.emit(b, AtomicOp::CompareSwap, &[expected, wanted])[0])
    }
}
