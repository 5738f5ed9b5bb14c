//! Products of vectors that have no one instruction, or a faster one when their factors are small.

use lanewise_kir::{InstData, Interval, Op, Scalar, Type, Value};
use lanewise_legalize::Sign;
use regalloc2::VReg;

use super::resize::Extension;
use super::{Form, Selector};
use crate::Isa;
use crate::inst::{Source, VECTOR};
use crate::opcodes::*;

/// A product of half of a packed vector, extended, and of a factor that is the same in every lane.
#[derive(Clone, Copy)]
struct Term {
    extension: Extension,
    factor: Value,
}

impl Selector<'_> {
    pub(super) fn multiply_long(&mut self, data: &InstData, part: usize) -> VReg {
        let [a, b] = [0, 1].map(|index| self.part(data.args[index], part));
        let [first, second] = [(a, b), (b, a)].map(|(x, y)| {
            let high = self.shift_by(Op::LShr, x, 32, true);
            self.binary(VPMULUDQ, high, y)
        });
        let cross = self.binary(VPADDQ, first, second);
        let low = self.binary(VPMULUDQ, a, b);
        let high = self.shift_by(Op::Shl, cross, 32, true);
        self.binary(VPADDQ, low, high)
    }

    pub(super) fn multiply_high(&mut self, data: &InstData) -> VReg {
        let opcode = if data.op == Op::SMulHi { VPMULDQ } else { VPMULUDQ };
        let [a, b] = [0, 1].map(|index| self.register(data.args[index]));
        let odd_a = self.shift_by(Op::LShr, a, 32, true);
        let odd_b = if self.func.is_literal(data.args[1]) { b } else { self.shift_by(Op::LShr, b, 32, true) };
        let products = [self.binary(opcode, a, b), self.binary(opcode, odd_a, odd_b)];
        let lanes = usize::from(self.isa.lanes());
        self.permute(&products, |lane| lane % 2 * lanes + (lane | 1))
    }

    /// Even and odd bytes are multiplied as words.
    pub(super) fn multiply_bytes(&mut self, data: &InstData) -> VReg {
        let [a, b] = [0, 1].map(|index| self.register(data.args[index]));
        let [low_bytes, high_bytes] = [0x00ff, 0xff00].map(|bits| self.repeated_source(bits, 2));
        let even = self.binary(VPMULLW, a, b);
        let even = self.binary(VPAND, even, low_bytes);
        let odd_a = self.binary(VPAND, a, high_bytes);
        let odd_b = match self.func.as_const(data.args[1]) {
            Some(factor) => self.repeated_source(factor, 2),
            None => self.shift_words(Op::LShr, b, 8).into(),
        };
        let odd = self.binary(VPMULLW, odd_a, odd_b);
        self.binary(VPOR, even, odd)
    }

    /// A product, or a sum with two, by `vpmaddwd` or `vpmaddubsw`.
    pub(super) fn by_multiply_add(&mut self, data: &InstData, ty: Type) -> Option<VReg> {
        match (data.op, ty.scalar) {
            (Op::Mul, Scalar::I32) => self.product_of_words(data),
            (Op::Add, Scalar::I32) => self.sum_of_products(data, VPADDD),
            (Op::Add, Scalar::I16) if self.is_packed(ty) => self.sum_of_products(data, packed::ADD[1]),
            _ => None,
        }
    }

    fn fits_word(&self, value: Value) -> bool {
        Interval::of(self.func, value).fits_signed(16)
    }

    /// The upper halves of the lanes are multiplied too, so those of one factor must be zero.
    fn product_of_words(&mut self, data: &InstData) -> Option<VReg> {
        let [a, b] = self.ordered(data);
        if !self.fits_word(a) || !self.fits_word(b) {
            return None;
        }
        let first = self.register(a);
        let second: Source = match self.func.as_const(b) {
            Some(factor) => self.in_pool(&self.repeated(factor & 0xffff, 4)).into(),
            None => self.register(b).into(),
        };
        let is_clear = |value| self.func.as_const(value).is_some() || Interval::of(self.func, value).least >= 0;
        let first = if is_clear(b) || Interval::of(self.func, a).least >= 0 { first } else { self.low_words(first) };
        Some(self.binary(VPMADDWD, first, second))
    }

    fn low_words(&mut self, x: VReg) -> VReg {
        let kept = self.repeated_source(0xffff, 4);
        self.binary(VPAND, x, kept)
    }

    /// `x + y`, or `(rest + x) + y`, of two terms.
    fn sum_of_products(&mut self, data: &InstData, add: Opcode) -> Option<VReg> {
        let sides = |data: &InstData| [(data.args[0], data.args[1]), (data.args[1], data.args[0])];
        if let Some(sum) = self.pair_of_products(data.args[0], data.args[1]) {
            return Some(sum);
        }
        for (inner, y) in sides(data) {
            let Some(inner) = self.only_for_this(inner).filter(|inner| inner.op == Op::Add) else { continue };
            for (rest, x) in sides(inner) {
                if let Some(sum) = self.pair_of_products(x, y) {
                    let rest = self.source(rest, 0);
                    return Some(self.binary(add, sum, rest));
                }
            }
        }
        None
    }

    fn term(&self, value: Value) -> Option<Term> {
        let product = self.only_for_this(value).filter(|data| data.op == Op::Mul)?;
        let term = |(extended, factor): (Value, Value)| {
            let extension = Extension::of(self.func.producer(extended)?)?;
            let is_uniform = self.func.is_literal(factor) || self.func.made_by::<1>(factor, Op::Splat).is_some();
            (is_uniform && self.extended_load(extension.source).is_none()).then_some(Term { extension, factor })
        };
        [(product.args[0], product.args[1]), (product.args[1], product.args[0])].into_iter().find_map(term)
    }

    fn pair_of_products(&mut self, x: Value, y: Value) -> Option<VReg> {
        let terms = [self.term(x)?, self.term(y)?];
        let half = terms[0].extension.half;
        if terms[1].extension.half != half {
            return None;
        }
        let size = self.func.ty(terms[0].extension.source).bytes() as usize;
        let (opcode, factors) =
            if size == 1 { (VPMADDUBSW, self.byte_factors(terms)?) } else { (VPMADDWD, self.word_factors(terms)?) };
        let [first, second] = terms.map(|term| self.spread(term.extension.source));
        let pairs = self.binary(VPUNPCK[size - 1][half], first, second);
        Some(self.binary(opcode, pairs, factors))
    }

    /// The instruction takes unsigned bytes and signed factors, and its sum must not saturate.
    fn byte_factors(&mut self, terms: [Term; 2]) -> Option<Source> {
        let factor = |term: Term| {
            i8::try_from(self.func.as_signed(term.factor)?).ok().filter(|_| term.extension.sign == Sign::Unsigned)
        };
        let [a, b] = [factor(terms[0])?, factor(terms[1])?];
        let fits = (i16::from(a) + i16::from(b)).abs() <= 128;
        fits.then(|| self.repeated_source(u16::from_le_bytes([a as u8, b as u8]).into(), 2))
    }

    fn word_factors(&mut self, terms: [Term; 2]) -> Option<Source> {
        let is_signed =
            |Extension { sign, source, .. }| sign == Sign::Signed || Interval::of(self.func, source).least >= 0;
        if !terms.iter().all(|term| is_signed(term.extension) && self.fits_word(term.factor)) {
            return None;
        }
        if let [Some(a), Some(b)] = terms.map(|term| self.func.as_const(term.factor)) {
            return Some(self.in_pool(&self.repeated(a & 0xffff | b << 16, 4)).into());
        }
        // Every lane holds the same, so the first pair serves for all.
        let [a, b] = terms.map(|term| self.register(term.factor));
        let pairs = self.binary(VPUNPCK[1][0], a, b);
        Some(self.unary(VPSHUFD.imm8(0), VECTOR, pairs).into())
    }

    fn spread(&mut self, value: Value) -> VReg {
        if let Some(&known) = self.other_forms.get(&(value, Form::Spread)) {
            return known;
        }
        let spread = if self.isa == Isa::Avx2 {
            let source = self.loaded_from(value).map_or_else(|| self.register(value).into(), Source::from);
            self.unary(VPERMQ.imm8(0xd8), VECTOR, source)
        } else {
            let whole = self.register(value);
            let half = usize::from(self.isa.lanes()) / 2;
            self.permute(&[whole], |word| word % 4 / 2 * half + word / 4 * 2 + word % 2)
        };
        self.other_forms.insert((value, Form::Spread), spread);
        spread
    }
}
