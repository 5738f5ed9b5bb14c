//! Private memory in which word `w` of each work-item lies beside word `w` of the next, so that lanes with the same index
//! make one vector access. It suits a slot whose address goes nowhere but into aligned loads and stores.

use lanewise_kir::{Align, Builder, Cfg, Function, InstData, Op, SecondaryMap, Slot, Type, Value, Values};
use lanewise_opt::{Roots, components, pack_integers};

use crate::place::{element, item_number};

/// A pointer into such a slot.
#[derive(Clone, Copy)]
pub struct Interleaved {
    /// The slot's first word in the first work-item.
    pub base: Value,
    /// An `i32`: the bytes from the slot's start, as the kernel counts them.
    pub offset: Value,
    /// How many work-items share the memory.
    pub items: u64,
}

/// One component of an access.
struct Field {
    ty: Type,
    /// The addresses of its one or two words.
    words: Values,
    /// Where it starts in its word, in bits.
    shift: Value,
}

/// The slots that cannot be interleaved.
pub fn plain_slots(func: &Function, cfg: &Cfg) -> SecondaryMap<Slot, bool> {
    let roots = Roots::new(func, cfg);
    let mut plain = SecondaryMap::new();
    let mut escape = |value: Value| {
        if let Some(Op::SlotAddr(slot)) = func.producer(roots.of(value)).map(|data| data.op) {
            plain[slot] = true;
        }
    };
    for &block in &cfg.order {
        for data in func.insts_in(&[block]) {
            let keeps_pointer = match data.op {
                Op::Load(align) | Op::Store(align) => align.bytes() >= components(func, data).0.bytes().min(4).into(),
                op => op == Op::PtrAdd,
            };
            data.args.iter().skip(keeps_pointer.into()).for_each(|&arg| escape(arg));
        }
        func.blocks[block].terminator.uses().for_each(&mut escape);
    }
    plain
}

impl Interleaved {
    /// Makes a load or a store at this pointer, and gives its results.
    pub fn access(self, b: &mut Builder, data: &InstData) -> Values {
        let (ty, count) = components(b.func, data);
        let mut results = Values::new();
        for index in 0..count {
            let offset = b.add_const(self.offset, index * u64::from(ty.bytes()));
            let stored = data.args.get(1 + index as usize).map(|&value| b.bitcast(value, ty.as_int()));
            let field = self.field(b, offset, ty);
            match stored {
                Some(bits) => field.store(b, bits),
                None => results.push(field.load(b)),
            }
        }
        results
    }

    fn field(self, b: &mut Builder, offset: Value, ty: Type) -> Field {
        let offsets: Values =
            (0..u64::from(ty.bytes().div_ceil(4))).map(|word| b.add_const(offset, 4 * word)).collect();
        let words = offsets.into_iter().map(|offset| self.word_at(b, offset)).collect();
        let byte = b.and_const(offset, 3);
        Field { ty, words, shift: b.shl_const(byte, 3) }
    }

    fn word_at(self, b: &mut Builder, offset: Value) -> Value {
        let word = b.lshr_const(offset, 2);
        let item = item_number(b);
        let row = b.mul_const(word, self.items);
        let index = b.add(row, item);
        element(b, self.base, index, 4)
    }
}

impl Field {
    fn load(&self, b: &mut Builder) -> Value {
        let loaded: Values = self.words.iter().map(|&word| b.load(Type::I32, word, Align::of(4))).collect();
        let bits = if self.ty.bits() < 32 {
            let shifted = b.lshr(loaded[0], self.shift);
            b.cast(Op::Trunc, shifted, self.ty.as_int())
        } else {
            pack_integers(b, &loaded, self.ty.as_int())
        };
        b.bitcast(bits, self.ty)
    }

    fn store(&self, b: &mut Builder, bits: Value) {
        if self.ty.bits() < 32 {
            return self.store_within_word(b, bits);
        }
        for (&address, down) in self.words.iter().zip([0, 32]) {
            let shifted = b.lshr_const(bits, down);
            let word = b.cast(Op::Trunc, shifted, Type::I32);
            b.store(address, word, Align::of(4));
        }
    }

    /// The word is the work-item's own, so nothing else can change the rest of it.
    fn store_within_word(&self, b: &mut Builder, bits: Value) {
        let old = b.load(Type::I32, self.words[0], Align::of(4));
        let ones = b.constant(Type::I32, self.ty.mask());
        let new = b.cast(Op::Zext, bits, Type::I32);
        let own_bits = b.shl(ones, self.shift);
        let placed = b.shl(new, self.shift);
        let other_bits = b.not(own_bits);
        let kept = b.and(old, other_bits);
        let word = b.or(kept, placed);
        b.store(self.words[0], word, Align::of(4));
    }
}
