//! Gives each lane as few and as wide accesses as it can have. Keeps the graph.
//!
//! First the accesses that make up one work-item's element, or a vector of its row, are merged. Then bytes and halves
//! move as words, which need no masks of their own and no more shuffles than words do; unless they are
//! better taken apart into packed vectors.

use lanewise_kir::{Align, Builder, Cfg, Function, InstData, Op, SecondaryMap, Signature, Type, Value, Values};
use lanewise_opt::{Shapes, components, merge_accesses, pack_integers, rewrite, run_pass, split_offset};

use crate::widen::{Packing, can_load_packed, copies_pixel, is_packable, wanted_packed};
use crate::{Family, Target};

/// In elements.
pub const MAX_STRIDE: u64 = 16;

/// The bytes between lanes, if a few vectors of elements of this type cover them all.
fn near_step(shapes: &Shapes, pointer: Value, ty: Type) -> Option<u64> {
    let step = shapes.of(pointer).step()?.unsigned_abs();
    (step <= MAX_STRIDE * u64::from(ty.bytes().max(4))).then_some(step)
}

/// Whether a load or store needs an access for each lane.
pub fn is_far(func: &Function, shapes: &Shapes, data: &InstData) -> bool {
    near_step(shapes, data.args[0], components(func, data).0).is_none()
}

pub fn merge(func: &mut Function, shapes: &Shapes, target: Target) -> bool {
    let register_bytes = 4 * u64::from(target.lanes);
    let longest = |_: &Function, base, _, ty| near_step(shapes, base, ty).unwrap_or(register_bytes);
    run_pass("merge", func, |func| merge_accesses(func, longest))
}

/// No gang has more than `lanes` work-items.
pub fn move_as_words(func: &mut Function, shapes: &Shapes, target: Target, packing: Packing, lanes: u32) -> bool {
    let wanted = match packing {
        Packing::Throughout => wanted_packed(func, &Cfg::new(func).order, target.family),
        _ => SecondaryMap::new(),
    };
    // By the pointer, as the load will have changed by the time of the store.
    let mut gets_copy = SecondaryMap::<Value, bool>::new();
    for data in func.insts_in(&Cfg::new(func).order).filter(|data| matches!(data.op, Op::Store(_))) {
        gets_copy[data.args[0]] = copies_pixel(func, data);
    }
    let prefers_planes = |func: &Function, data: &InstData| {
        let (ty, count) = components(func, data);
        let is_computed_packed = |value: &&Value| {
            let is_cut = |data: &InstData| data.op.signature() == Signature::Cast && func.ty(data.args[0]).bits() >= 32;
            !func.is_literal(**value) && !func.producer(**value).is_some_and(|data| is_cut(data) || !data.op.is_pure())
        };
        let suits = match (data.op, target.family, packing) {
            // Planes that are half empty take many more shuffles than words do.
            (Op::Load(_), Family::X86, _) if count == 4 && lanes * ty.bits() < 32 * u32::from(target.lanes) => false,
            (Op::Load(_), ..) => data.results().any(|result| wanted[result]),
            (_, Family::Arm, Packing::StoresOnly | Packing::Throughout) => !gets_copy[data.args[0]],
            (_, _, Packing::Throughout) => 2 * data.args[1..].iter().filter(is_computed_packed).count() as u64 >= count,
            _ => false,
        };
        let is_dense = shapes.of(data.args[0]).step() == Some((count * u64::from(ty.bytes())) as i64);
        let can_pack = if data.op.reads_memory() { can_load_packed(func, shapes, data) } else { is_dense };
        suits && can_pack && is_packable(ty) && count <= 4
    };
    rewrite(func, |b, data| {
        let is_access = matches!(data.op, Op::Load(_) | Op::Store(_));
        let words = (is_access && !prefers_planes(b.func, data)).then(|| Words::of(b, shapes, data))??;
        Some(if data.op.has_effects() { words.store(b, data) } else { words.load(b, data) })
    })
}

/// An access of several components, as one of words and one of the components that are left.
struct Words {
    component: Type,
    word: Type,
    align: Align,
    /// How many components fill whole words.
    packed: usize,
    rest: Option<(Value, Align)>,
}

/// The type that an access is best made in, if that is not its own.
fn word_for(func: &Function, shapes: &Shapes, data: &InstData) -> Option<Type> {
    let (ty, count) = components(func, data);
    let (base, _) = split_offset(func, data.args[0]);
    let step = near_step(shapes, base, ty);
    let bytes = count * u64::from(ty.bytes());
    // A gather takes up to a word at once.
    if step.is_none() && bytes < 4 && data.op.reads_memory() {
        return None;
    }
    let suits = |word: &Type| {
        let size = u64::from(word.bytes());
        let fills_words = step.map_or(bytes >= size, |step| step != 0 && (step | bytes).is_multiple_of(size));
        ty.bytes() < word.bytes() && fills_words
    };
    // One gather of 64 bits takes the time of one of 32.
    let gathers_a_pair = step.is_none() && count == 2 && ty.bits() == 32 && data.op.reads_memory() && !ty.is_ptr();
    [Type::I32, Type::I16].into_iter().find(suits).or(gathers_a_pair.then_some(Type::I64))
}

impl Words {
    fn of(b: &mut Builder, shapes: &Shapes, data: &InstData) -> Option<Words> {
        let (Op::Load(align) | Op::Store(align)) = data.op else { return None };
        let word = word_for(b.func, shapes, data)?;
        let (component, count) = components(b.func, data);
        let packed = count - count % u64::from(word.bytes() / component.bytes());
        let offset = packed * u64::from(component.bytes());
        let rest = (packed < count).then(|| (b.ptr_add_const(data.args[0], offset as i64), align.at(offset)));
        Some(Words { component, word, align, packed: packed as usize, rest })
    }

    fn per_word(&self) -> usize {
        (self.word.bytes() / self.component.bytes()) as usize
    }

    fn store(&self, b: &mut Builder, data: &InstData) -> Values {
        let (whole, left) = data.args[1..].split_at(self.packed);
        let words: Values = whole.chunks(self.per_word()).map(|parts| pack_integers(b, parts, self.word)).collect();
        b.store_many(data.args[0], &words, self.align, data.flags);
        if let Some((pointer, align)) = self.rest {
            b.store_many(pointer, left, align, data.flags);
        }
        Values::new()
    }

    fn load(&self, b: &mut Builder, data: &InstData) -> Values {
        let words = b.load_many(self.word, self.packed / self.per_word(), data.args[0], self.align, data.flags);
        let left_count = data.results().len() - self.packed;
        let left =
            self.rest.map(|(pointer, align)| b.load_many(self.component, left_count, pointer, align, data.flags));
        // Lanes shift in 32 bits or more.
        let shifted_type = if self.word == Type::I64 { Type::I64 } else { Type::I32 };
        let component = |index: usize| {
            let word = b.cast(Op::Zext, words[index / self.per_word()], shifted_type);
            let shifted = b.lshr_const(word, (index % self.per_word()) as u64 * u64::from(self.component.bits()));
            let bits = b.cast(Op::Trunc, shifted, self.component.as_int());
            b.bitcast(bits, self.component)
        };
        (0..self.packed).map(component).chain(left.into_iter().flatten()).collect()
    }
}
