//! Turns loads, stores and atomics into accesses of whole words of known objects.
//!
//! Part of a word that other work-items can reach is changed with two atomic operations, so its neighbours keep
//! whatever those write.

use lanewise_kir::{
    Align, AtomicOp, Builder, Cfg, Flags, Function, InstData, IntCond, Op, Ordering, Type, Value, Values,
};
use lanewise_legalize::Update;
use lanewise_opt::{atomic_result, components, pack_integers, replace_params, rewrite};
use smallvec::smallvec;

use crate::objects::{Objects, Storage, offset_bits};
use crate::primitive::{Primitive, Primitives};

/// How far back arithmetic is redone in 32 bits.
const NARROWING_DEPTH: u32 = 8;

/// Runs after `resolve_pointers`.
pub fn access_words(func: &mut Function, objects: &mut Objects, primitives: &mut Primitives) -> bool {
    let order = Cfg::new(func).order;
    let synchronises =
        func.insts_in(&order).any(|data| matches!(data.op, Op::Barrier | Op::Fence(..) | Op::Atomic(..)));
    for data in func.insts_in(&order).filter(|data| data.op.is_access()) {
        let known = objects.at(func, chain(func, data.args[0]).0);
        for index in known.map_or_else(|| objects.reachable_by(func.ty(data.args[0])), |index| vec![index]) {
            let object = &mut objects.all[index];
            object.is_written |= data.op.has_effects();
            object.is_synchronised |= synchronises || data.flags.has(Flags::VOLATILE);
            if matches!(data.op, Op::Atomic(..)) && atomic_type(func, data).bits() == 64 && object.is_shared() {
                object.word = Type::I64;
            }
        }
    }
    rewrite(func, |b, data| {
        let (root, steps) = chain(b.func, *data.args.first().filter(|_| data.op.is_access())?);
        let offset = steps.into_iter().rev().fold(b.i32(0), |sum, step| {
            let step = narrow_offset(b, step);
            b.add(sum, step)
        });
        let mut words = Words { objects, primitives, data };
        Some(match objects.at(b.func, root) {
            Some(object) => words.access(b, object, offset),
            None => words.dispatch(b),
        })
    });
    let mut address = |b: &mut Builder, pointer: Value| {
        let (ty, object) = (b.ty(pointer), objects.at(b.func, pointer)?);
        let address = primitives.emit(b, Primitive::Address(object), &[], &[ty.as_int()])[0];
        Some(b.bitcast(address, ty))
    };
    rewrite(func, |b, data| Some(smallvec![address(b, data.results().next()?)?]));
    replace_params(func, |b, _, param| address(b, param));
    true
}

/// A pointer's root, and what was added to it.
fn chain(func: &Function, mut pointer: Value) -> (Value, Values) {
    let mut steps = Values::new();
    loop {
        pointer = match func.producer(pointer).map(|data| (data.op, &data.args[..])) {
            Some((Op::PtrAdd, &[base, step])) => {
                steps.push(step);
                base
            }
            Some((Op::SpaceCast | Op::Bitcast, &[base])) if func.ty(base).is_ptr() => base,
            _ => return (pointer, steps),
        };
    }
}

/// The low 32 bits of what is added to a pointer, computed without 64-bit integers where that is plain.
pub fn narrow_offset(b: &mut Builder, offset: Value) -> Value {
    narrow(b, offset, NARROWING_DEPTH)
}

fn narrow(b: &mut Builder, value: Value, depth: u32) -> Value {
    let data = b.func.producer(value).filter(|_| depth > 0 && b.ty(value) == Type::I64).cloned();
    let is_plain = |data: &InstData| match data.op {
        Op::Shl => b.func.as_const(data.args[1]).is_some(),
        op => matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor),
    };
    match data.filter(is_plain) {
        Some(data) => {
            let args: Values = data.args.iter().map(|&arg| narrow(b, arg, depth - 1)).collect();
            b.op(data.op, &args)
        }
        None => b.cast(Op::Trunc, value, Type::I32),
    }
}

/// `offset / 2^shift`, with the shift taken out of the sum's terms where each has it.
fn scaled_down(b: &mut Builder, offset: Value, shift: u64) -> Value {
    fn exactly(b: &mut Builder, value: Value, shift: u64, depth: u32) -> Option<Value> {
        if let Some(number) = b.func.as_signed(value) {
            return (u64::from(number.trailing_zeros()) >= shift).then(|| b.i32((number >> shift) as i32));
        }
        if let Some((x, count)) = b.func.made_with_const(value, Op::Shl) {
            return count.checked_sub(shift).map(|rest| b.shl_const(x, rest));
        }
        let terms = b.func.made_by::<2>(value, Op::Add).filter(|_| depth > 0)?;
        let [x, y] = terms.map(|term| exactly(b, term, shift, depth - 1));
        Some(b.add(x?, y?))
    }
    // The terms may have lost upper bits that cancel only in the sum's own width.
    match exactly(b, offset, shift, 4) {
        Some(index) => b.and_const(index, u64::from(u32::MAX) >> shift),
        None => b.lshr_const(offset, shift),
    }
}

fn atomic_type(func: &Function, data: &InstData) -> Type {
    func.ty(data.results().next().unwrap_or_else(|| data.args[1]))
}

struct Words<'a> {
    objects: &'a Objects,
    primitives: &'a mut Primitives,
    data: &'a InstData,
}

/// Some bits of one word.
struct Field {
    object: usize,
    index: Value,
    /// Of the word's type.
    shift: Value,
    ty: Type,
}

impl Words<'_> {
    /// Tests the pointer against each object that it may be in.
    fn dispatch(&mut self, b: &mut Builder) -> Values {
        let (pointer, data) = (self.data.args[0], self.data);
        let ty = b.ty(pointer);
        let mut results: Values = data.results().map(|result| b.constant(b.ty(result), 0)).collect();
        let (address, mut is_open) = (b.bitcast(pointer, ty.as_int()), b.bool(true));
        for object in self.objects.reachable_by(ty) {
            if data.op.has_effects() && matches!(self.objects.all[object].storage, Storage::Constant { .. }) {
                continue;
            }
            let start = self.primitives.emit(b, Primitive::Address(object), &[], &[ty.as_int()])[0];
            let distance = b.sub(address, start);
            let is_inside = b.icmp_const(IntCond::Ult, distance, 1 << offset_bits(ty));
            let (is_this, is_outside) = (b.and(is_open, is_inside), b.not(is_inside));
            is_open = b.and(is_open, is_outside);
            results = b.if_then(is_this, &results, |b| {
                let offset = b.cast(Op::Trunc, distance, Type::I32);
                self.access(b, object, offset)
            });
        }
        results
    }

    fn access(&mut self, b: &mut Builder, object: usize, offset: Value) -> Values {
        let (data, word) = (self.data, self.objects.all[object].word);
        let start = if let Storage::Buffer { start, .. } = self.objects.all[object].storage { start } else { 0 };
        let offset = b.add_const(offset, start.into());
        let align = match data.op {
            Op::Load(align) | Op::Store(align) => align.at(start.into()),
            Op::Atomic(op, ordering, _) => return self.atomic(b, object, offset, op, ordering),
            _ => unreachable!("it is an access"),
        };
        let (ty, count) = components(b.func, data);
        let total = Align::of(count * u64::from(ty.bytes()));
        let unit = Type::int(8 * align.min(total).bytes().min(word.bytes().into()) as u32).expect("it is 1 to 8 bytes");
        let fields = (0..count * u64::from(ty.bytes())).step_by(unit.bytes() as usize).map(|at| {
            let at = b.add_const(offset, at);
            self.field(b, object, at, unit)
        });
        let fields: Vec<Field> = fields.collect();
        if data.op.has_effects() {
            fields.iter().zip(repack(b, &data.args[1..], unit)).for_each(|(field, value)| self.store(b, field, value));
            return Values::new();
        }
        let units: Values = fields.iter().map(|field| self.load(b, field)).collect();
        repack(b, &units, ty)
    }

    fn field(&self, b: &mut Builder, object: usize, offset: Value, ty: Type) -> Field {
        let word = self.objects.all[object].word;
        let (index, byte) = (
            scaled_down(b, offset, word.bytes().ilog2().into()),
            b.and_const(offset, (word.bytes() - ty.bytes()).into()),
        );
        let bit = b.shl_const(byte, 3);
        Field { object, index, shift: b.cast(Op::Zext, bit, word), ty }
    }

    fn on_word(&mut self, b: &mut Builder, primitive: Primitive, field: &Field, operands: &[Value]) -> Value {
        self.primitives.emit(b, primitive, &[&[field.index], operands].concat(), &[b.ty(field.shift)])[0]
    }

    fn load(&mut self, b: &mut Builder, field: &Field) -> Value {
        let is_volatile = self.data.flags.has(Flags::VOLATILE) && self.objects.all[field.object].is_shared();
        let atomic = Primitive::Atomic(field.object, AtomicOp::Load, Ordering::Relaxed);
        let word = self.on_word(b, if is_volatile { atomic } else { Primitive::Load(field.object) }, field, &[]);
        field.extract(b, word)
    }

    fn store(&mut self, b: &mut Builder, field: &Field, value: Value) {
        let mut word = value;
        if field.ty != b.ty(field.shift) {
            let (others, placed) = field.parts(b, value);
            if self.objects.all[field.object].is_shared() {
                for (op, operand) in [(AtomicOp::And, others), (AtomicOp::Or, placed)] {
                    self.on_word(b, Primitive::Atomic(field.object, op, Ordering::Relaxed), field, &[operand]);
                }
                return;
            }
            let old = self.on_word(b, Primitive::Load(field.object), field, &[]);
            word = field.insert(b, old, value);
        }
        self.primitives.emit(b, Primitive::Store(field.object), &[field.index, word], &[]);
    }

    fn atomic(&mut self, b: &mut Builder, object: usize, offset: Value, op: AtomicOp, ordering: Ordering) -> Values {
        let (data, ty) = (self.data, atomic_type(b.func, self.data));
        let old = if !self.objects.all[object].is_shared() {
            let plain = |op, args: &[Value], results: &[Type], b: &mut Builder| {
                let inst = b.func.add_inst(op, Flags::NONE, args, results, data.span);
                b.func.insts[inst].clone()
            };
            let align = Align::of(ty.bytes().into());
            let load = plain(Op::Load(align), &data.args[..1], &[ty], b);
            let old =
                Words { objects: self.objects, primitives: self.primitives, data: &load }.access(b, object, offset)[0];
            let new = atomic_result(b, op, old, &data.args[1..]);
            let store = plain(Op::Store(align), &[data.args[0], new], &[], b);
            Words { objects: self.objects, primitives: self.primitives, data: &store }.access(b, object, offset);
            old
        } else {
            let field = self.field(b, object, offset, ty.as_int());
            self.shared_atomic(b, &field, ty, op, ordering)
        };
        data.results().map(|_| old).collect()
    }

    fn shared_atomic(&mut self, b: &mut Builder, field: &Field, ty: Type, op: AtomicOp, ordering: Ordering) -> Value {
        use AtomicOp::*;
        let operands = &self.data.args[1..];
        let atomic = |op| Primitive::Atomic(field.object, op, ordering);
        let is_whole_word = field.ty == b.ty(field.shift);
        if is_whole_word && !matches!(op, Nand | IncWrap | DecWrap | FAdd | FSub | FMin | FMax) {
            let operands: Values = operands.iter().map(|&operand| b.bitcast(operand, field.ty)).collect();
            let bits = self.on_word(b, atomic(if op == Store { Swap } else { op }), field, &operands);
            return b.bitcast(bits, ty);
        }
        let first = self.on_word(b, atomic(Load), field, &[]);
        let update = Update { op, ty, operands, shift: (!is_whole_word).then_some(field.shift) };
        update.in_loop(b, first, |b, expected, wanted| self.on_word(b, atomic(CompareSwap), field, &[expected, wanted]))
    }
}

impl Field {
    fn extract(&self, b: &mut Builder, word: Value) -> Value {
        let shifted = b.lshr(word, self.shift);
        b.cast(Op::Trunc, shifted, self.ty)
    }

    /// The mask of the word's other bits, and `value` in its place.
    fn parts(&self, b: &mut Builder, value: Value) -> (Value, Value) {
        let word = b.ty(self.shift);
        let (ones, wide) = (b.constant(word, self.ty.mask()), b.cast(Op::Zext, value, word));
        let own = b.shl(ones, self.shift);
        (b.not(own), b.shl(wide, self.shift))
    }

    fn insert(&self, b: &mut Builder, word: Value, value: Value) -> Value {
        let (others, placed) = self.parts(b, value);
        let kept = b.and(word, others);
        b.or(kept, placed)
    }
}

/// The same bytes as values of type `to`.
pub fn repack(b: &mut Builder, values: &[Value], to: Type) -> Values {
    let from = b.ty(values[0]);
    let bits: Values = if from.bits() <= to.bits() {
        values.chunks((to.bits() / from.bits()) as usize).map(|parts| pack_integers(b, parts, to.as_int())).collect()
    } else {
        let places =
            values.iter().flat_map(|&value| (0..from.bits()).step_by(to.bits() as usize).map(move |at| (value, at)));
        let part = |(value, at): (Value, u32)| {
            let whole = b.bitcast(value, from.as_int());
            let shifted = b.lshr_const(whole, at.into());
            b.cast(Op::Trunc, shifted, to.as_int())
        };
        places.map(part).collect()
    };
    bits.into_iter().map(|value| b.bitcast(value, to)).collect()
}
