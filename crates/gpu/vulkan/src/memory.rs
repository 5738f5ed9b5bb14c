//! Turns loads, stores and atomics into accesses of whole words of known objects.
//!
//! Part of a word that other work-items can reach is changed with two atomic operations, so its neighbours keep
//! whatever those write. With the features for it, an access goes through a [`View`] of its own size.

use lanewise_kir::{
    Align, AtomicOp, Builder, Cfg, Flags, Function, InstData, IntCond, Op, Ordering, Space, Type, Value, Values,
};
use lanewise_legalize::Update;
use lanewise_opt::{atomic_result, components, pack_integers, replace_params, rewrite};
use smallvec::smallvec;

use crate::Features;
use crate::objects::{Objects, Storage, View, offset_bits};
use crate::offset::Offset;
use crate::primitive::{Primitive, Primitives};

/// The bytes of the largest pieces into which a load or a store can be cut, all aligned to their size.
fn piece_bytes(func: &Function, data: &InstData, start: u32) -> Option<u32> {
    let (Op::Load(align) | Op::Store(align)) = data.op else { return None };
    let (ty, count) = components(func, data);
    Some(align.at(start.into()).min(Align::of(count * u64::from(ty.bytes()))).bytes().min(16) as u32)
}

/// Notes what is done to each object, and chooses its word.
fn survey(func: &Function, objects: &mut Objects, features: Features) {
    let mut needs_atomics = vec![false; objects.all.len()];
    let mut narrowest_store = vec![4; objects.all.len()];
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
            needs_atomics[index] |= matches!(data.op, Op::Atomic(..)) || data.flags.has(Flags::VOLATILE);
            if let Some(bytes) = piece_bytes(func, data, 0).filter(|_| data.op.has_effects()) {
                narrowest_store[index] = narrowest_store[index].min(bytes);
            }
        }
    }
    // Local memory can have only one type, so that of its narrowest store serves all.
    for (index, object) in objects.all.iter_mut().enumerate() {
        match narrowest_store[index] {
            _ if object.space != Space::Local || needs_atomics[index] => {}
            2 if features.contains(Features::INT16) => object.word = Type::I16,
            1 | 2 if features.contains(Features::INT8) => object.word = Type::I8,
            _ => {}
        }
    }
}

/// Runs after `resolve_pointers`.
pub fn access_words(
    func: &mut Function,
    objects: &mut Objects,
    primitives: &mut Primitives,
    features: Features,
) -> bool {
    survey(func, objects, features);
    rewrite(func, |b, data| {
        let (root, mut steps) = chain(b.func, *data.args.first().filter(|_| data.op.is_access())?);
        steps.reverse();
        let offset = Offset { steps, constant: 0 };
        let mut words = Words { objects, primitives, data, features };
        Some(match objects.at(b.func, root) {
            Some(object) => words.access(b, object, &offset),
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

fn atomic_type(func: &Function, data: &InstData) -> Type {
    func.ty(data.results().next().unwrap_or_else(|| data.args[1]))
}

struct Words<'a> {
    objects: &'a Objects,
    primitives: &'a mut Primitives,
    data: &'a InstData,
    features: Features,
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
                let steps = smallvec![b.cast(Op::Trunc, distance, Type::I32)];
                self.access(b, object, &Offset { steps, constant: 0 })
            });
        }
        results
    }

    /// The view whose elements are pieces of at most `bytes`, if the object has one. A volatile load needs an atomic.
    fn view(&self, object: usize, bytes: u32) -> Option<View> {
        let object = &self.objects.all[object];
        let is_volatile = self.data.flags.has(Flags::VOLATILE);
        let offers = |feature| self.features.contains(feature) && matches!(object.storage, Storage::Buffer { .. });
        Some(match bytes {
            _ if is_volatile => return None,
            8 | 16 if offers(Features::VECTORS) => View { scalar: Type::I32, count: bytes / 4 },
            _ if bytes >= object.word.bytes() => View::of(object.word),
            4 if offers(Features::VECTORS) => View::of(Type::I32),
            2 if offers(Features::STORAGE16) => View::of(Type::I16),
            1 | 2 if offers(Features::STORAGE8) => View::of(Type::I8),
            _ => return None,
        })
    }

    fn access(&mut self, b: &mut Builder, object: usize, offset: &Offset) -> Values {
        let data = self.data;
        let start = if let Storage::Buffer { start, .. } = self.objects.all[object].storage { start } else { 0 };
        let offset = offset.plus(start.into());
        if let Op::Atomic(op, ordering, _) = data.op {
            return self.atomic(b, object, &offset, op, ordering);
        }
        let piece = piece_bytes(b.func, data, start).expect("it is an access");
        let (ty, count) = components(b.func, data);
        let places = |size: u32| (0..count * u64::from(ty.bytes())).step_by(size as usize).map(|at| offset.plus(at));
        let units: Values = match self.view(object, piece) {
            Some(view) => {
                let indices: Values = places(view.bytes()).map(|place| place.index(b, view.bytes())).collect();
                self.access_elements(b, object, view, &indices)
            }
            None => {
                let unit = Type::int(8 * piece.min(self.objects.all[object].word.bytes())).expect("it is 1 to 8 bytes");
                let fields: Vec<Field> =
                    places(unit.bytes()).map(|place| self.field(b, object, &place, unit)).collect();
                self.access_fields(b, &fields)
            }
        };
        if units.is_empty() { units } else { repack(b, &units, ty) }
    }

    /// Gives what a load read.
    fn access_elements(&mut self, b: &mut Builder, object: usize, view: View, indices: &[Value]) -> Values {
        let count = view.count as usize;
        if !self.data.op.has_effects() {
            let types = vec![view.scalar; count];
            let load = |&index: &Value| self.primitives.emit(b, Primitive::Load(object, view), &[index], &types);
            return indices.iter().flat_map(load).collect();
        }
        for (&index, parts) in indices.iter().zip(repack(b, &self.data.args[1..], view.scalar).chunks(count)) {
            self.primitives.emit(b, Primitive::Store(object, view), &[&[index], parts].concat(), &[]);
        }
        Values::new()
    }

    /// Gives what a load read.
    fn access_fields(&mut self, b: &mut Builder, fields: &[Field]) -> Values {
        if !self.data.op.has_effects() {
            return fields.iter().map(|field| self.load(b, field)).collect();
        }
        let values = repack(b, &self.data.args[1..], fields[0].ty);
        fields.iter().zip(values).for_each(|(field, value)| self.store(b, field, value));
        Values::new()
    }

    fn field(&self, b: &mut Builder, object: usize, offset: &Offset, ty: Type) -> Field {
        let word = self.objects.all[object].word;
        let index = offset.index(b, word.bytes());
        let bytes = offset.bytes(b);
        let byte = b.and_const(bytes, (word.bytes() - ty.bytes()).into());
        let bit = b.shl_const(byte, 3);
        Field { object, index, shift: b.resize(bit, word, false), ty }
    }

    fn word_view(&self, field: &Field) -> View {
        View::of(self.objects.all[field.object].word)
    }

    fn on_word(&mut self, b: &mut Builder, primitive: Primitive, field: &Field, operands: &[Value]) -> Value {
        self.primitives.emit(b, primitive, &[&[field.index], operands].concat(), &[b.ty(field.shift)])[0]
    }

    fn load(&mut self, b: &mut Builder, field: &Field) -> Value {
        let is_volatile = self.data.flags.has(Flags::VOLATILE) && self.objects.all[field.object].is_shared();
        let atomic = Primitive::Atomic(field.object, AtomicOp::Load, Ordering::Relaxed);
        let plain = Primitive::Load(field.object, self.word_view(field));
        let word = self.on_word(b, if is_volatile { atomic } else { plain }, field, &[]);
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
            let old = self.on_word(b, Primitive::Load(field.object, self.word_view(field)), field, &[]);
            word = field.insert(b, old, value);
        }
        let store = Primitive::Store(field.object, self.word_view(field));
        self.primitives.emit(b, store, &[field.index, word], &[]);
    }

    fn atomic(&mut self, b: &mut Builder, object: usize, offset: &Offset, op: AtomicOp, ordering: Ordering) -> Values {
        let (data, ty) = (self.data, atomic_type(b.func, self.data));
        let old = if !self.objects.all[object].is_shared() {
            let plain = |op, args: &[Value], results: &[Type], b: &mut Builder| {
                let inst = b.func.add_inst(op, Flags::NONE, args, results, data.span);
                b.func.insts[inst].clone()
            };
            let align = Align::of(ty.bytes().into());
            let load = plain(Op::Load(align), &data.args[..1], &[ty], b);
            let old = Words { objects: self.objects, primitives: self.primitives, data: &load, ..*self }
                .access(b, object, offset)[0];
            let new = atomic_result(b, op, old, &data.args[1..]);
            let store = plain(Op::Store(align), &[data.args[0], new], &[], b);
            Words { objects: self.objects, primitives: self.primitives, data: &store, ..*self }
                .access(b, object, offset);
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
