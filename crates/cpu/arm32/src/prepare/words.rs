//! A 64-bit value as two words, and the intrinsics that connect the two forms.

use lanewise_kir::{Builder, Effects, Flags, Function, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glue {
    /// Of a double, or of an integer or a pointer that crosses a call or is atomic.
    Low,
    High,
    /// (low, high)
    Join,
    /// (low, high, low, high) of single integers: the high word of their sum.
    HighOfSum,
    HighOfDifference,
    /// Likewise: whether the first is less.
    SignedLess,
    UnsignedLess,
}

const GLUES: [(Glue, &str); 7] = [
    (Glue::Low, "low_word"),
    (Glue::High, "high_word"),
    (Glue::Join, "join_words"),
    (Glue::HighOfSum, "high_of_sum"),
    (Glue::HighOfDifference, "high_of_difference"),
    (Glue::SignedLess, "signed_less"),
    (Glue::UnsignedLess, "unsigned_less"),
];

impl Glue {
    pub fn of(func: &Function, op: Op) -> Option<Glue> {
        let Op::Intrinsic(symbol, _) = op else { return None };
        GLUES.into_iter().find(|(_, name)| func.symbols[symbol] == *name).map(|(glue, _)| glue)
    }

    pub(super) fn emit(self, b: &mut Builder, args: &[Value], ty: Type) -> Value {
        let op = b.func.intrinsic(GLUES[self as usize].1, Effects::None);
        b.pure(op, Flags::NONE, args, ty)
    }
}

/// The low one and the high one.
pub(super) type Words = [Value; 2];

pub(super) fn is_long(ty: Type) -> bool {
    ty.bits() == 64 && !ty.is_float()
}

/// The low word of a pointer is a pointer.
pub(super) fn word_types(ty: Type) -> [Type; 2] {
    [ty.space().map_or(Type::I32, Type::ptr32), Type::I32].map(|word| word.with_lanes(ty.lanes))
}

pub(super) fn words(b: &mut Builder, value: Value) -> Words {
    let types = word_types(b.ty(value));
    let word_of = |bits: u64, index: usize| bits >> (32 * index) & u64::from(u32::MAX);
    let made = b.func.producer(value).map(|data| (data.op, data.args.clone()));
    [0, 1].map(|index| match (b.func.as_const(value), &made) {
        (Some(bits), _) => b.constant(types[index], word_of(bits, index)),
        _ if b.func.is_undef(value) => b.func.undef(types[index]),
        (_, Some((op, args))) if Glue::of(b.func, *op) == Some(Glue::Join) => b.bitcast(args[index], types[index]),
        (_, Some((Op::Lanes(table), _))) => {
            let lanes = b.func.tables[*table].clone();
            b.lanes(types[index], |lane| word_of(lanes[lane as usize], index))
        }
        _ => [Glue::Low, Glue::High][index].emit(b, &[value], types[index]),
    })
}

/// With the low word of a pointer as an integer.
pub(super) fn integer_words(b: &mut Builder, value: Value) -> Words {
    words(b, value).map(|word| b.bitcast(word, Type::I32))
}

pub(super) fn join(b: &mut Builder, words: Words, ty: Type) -> Value {
    Glue::Join.emit(b, &words, ty)
}
