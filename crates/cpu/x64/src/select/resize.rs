//! Extends halves of packed vectors, and packs two vectors into one.

use lanewise_kir::{InstData, Interval, Op, Type, Value};
use lanewise_legalize::Sign;
use regalloc2::VReg;

use super::{Form, Selector};
use crate::Isa;
use crate::inst::VECTOR;
use crate::opcodes::*;

#[derive(Clone, Copy)]
pub(super) struct Extension {
    pub source: Value,
    pub sign: Sign,
    /// 0 for the low one.
    pub half: usize,
}

impl Extension {
    pub(super) fn of(data: &InstData) -> Option<Extension> {
        let (sign, half) = match data.op {
            Op::ZextLow => (Sign::Unsigned, 0),
            Op::ZextHigh => (Sign::Unsigned, 1),
            Op::SextLow => (Sign::Signed, 0),
            Op::SextHigh => (Sign::Signed, 1),
            _ => return None,
        };
        Some(Extension { source: data.args[0], sign, half })
    }
}

fn with_sign(zero_extension: Opcode, sign: Sign) -> Opcode {
    if sign == Sign::Signed { Opcode { byte: zero_extension.byte - 0x10, ..zero_extension } } else { zero_extension }
}

/// The instruction that saturates signed lanes to `to`.
fn pack(sign: Sign, to: Type) -> Opcode {
    match (sign, to.bits()) {
        (Sign::Signed, 8) => VPACKSSWB,
        (Sign::Signed, _) => VPACKSSDW,
        (Sign::Unsigned, 8) => VPACKUSWB,
        (Sign::Unsigned, _) => VPACKUSDW,
    }
}

impl Selector<'_> {
    /// How `value` extends a load that may be repeated here.
    pub(super) fn extended_load(&self, value: Value) -> Option<Extension> {
        Extension::of(self.func.producer(value)?).filter(|extension| self.repeatable_load(extension.source).is_some())
    }

    pub(super) fn extend_half(&mut self, data: &InstData) -> Option<VReg> {
        let Extension { source, sign, half } = Extension::of(data)?;
        let from = self.func.ty(source);
        if !self.is_packed(from) {
            return None;
        }
        let half_bytes = self.isa.vector_bytes() / 2;
        if let Some(inner) =
            self.extended_load(source).filter(|inner| inner.sign == Sign::Unsigned || sign == Sign::Signed)
        {
            let address = self.loaded_from(inner.source)?.plus(inner.half * half_bytes + half * half_bytes / 2);
            return Some(self.unary(with_sign(VPMOVZXBD, inner.sign).memory(half_bytes as u32 / 2), VECTOR, address));
        }
        let opcode = with_sign(if from.bits() == 8 { VPMOVZXBW } else { VPMOVZXWD }, sign).memory(half_bytes as u32);
        if let Some(address) = self.loaded_from(source) {
            return Some(self.unary(opcode, VECTOR, address.plus(half * half_bytes)));
        }
        let whole = self.register(source);
        if (self.isa, sign, half) == (Isa::Sse42, Sign::Unsigned, 1) {
            let zeros = self.repeated_source(0, 1);
            return Some(self.binary(VPUNPCK[from.bytes() as usize - 1][1], whole, zeros));
        }
        let narrow = if half == 0 { whole } else { self.high_half(whole) };
        Some(self.unary(opcode, VECTOR, narrow))
    }

    /// Packs work within each 128 bits. One permutation sets that right, also after two levels of them.
    pub(super) fn narrow(&mut self, data: &InstData) -> VReg {
        if let Some(packed) = self.truncate_twice(data) {
            return self.in_order(packed, 4);
        }
        let unordered = |index: usize| self.other_forms.get(&(data.args[index], Form::Unordered)).copied();
        if let (Some(first), Some(second)) = (unordered(0), unordered(1)) {
            let packed = self.pack_for(data, [first, second]);
            return self.in_order(packed, 4);
        }
        let registers = [0, 1].map(|index| self.register(data.args[index]));
        let packed = self.pack_for(data, registers);
        self.other_forms.insert((data.result(), Form::Unordered), packed);
        self.in_order(packed, 2)
    }

    /// `packed` has an equal share of each of `count` vectors in every 128 bits.
    pub(super) fn in_order(&mut self, packed: VReg, count: usize) -> VReg {
        let per_block = 4 / count;
        let per_vector = usize::from(self.isa.lanes()) / count;
        self.permute(&[packed], |word| {
            word % per_vector / per_block * 4 + word / per_vector * per_block + word % per_block
        })
    }

    /// The pack instruction for a narrowing whose operands are in these registers, in any order of lanes.
    fn pack_for(&mut self, data: &InstData, registers: [VReg; 2]) -> VReg {
        let to = self.func.ty(data.result());
        let from = self.func.ty(data.args[0]);
        let ranges = [0, 1].map(|index| Interval::of(self.func, data.args[index]));
        let sign = match data.op {
            Op::NarrowSigned => Sign::Signed,
            Op::Narrow if ranges.iter().all(|range| range.fits_signed(to.bits())) => Sign::Signed,
            _ => Sign::Unsigned,
        };
        let [first, second] = [0, 1].map(|index| {
            let opcode = match data.op {
                Op::Narrow if sign == Sign::Unsigned && !ranges[index].fits_unsigned(to.bits()) => VPAND,
                Op::NarrowUnsigned if ranges[index].least < 0 && from.bits() == 16 => packed::MINU[1],
                Op::NarrowUnsigned if ranges[index].least < 0 => VPMINU,
                _ => return registers[index],
            };
            let greatest = self.repeated_source(to.mask(), from.bytes());
            self.binary(opcode, registers[index], greatest)
        });
        self.binary(pack(sign, to), first, second)
    }

    /// The low bytes of four vectors of `i32`, which need to be masked only once.
    fn truncate_twice(&mut self, data: &InstData) -> Option<VReg> {
        let inner =
            |index: usize| self.only_for_this(data.args[index]).filter(|inner| [data.op, inner.op] == [Op::Narrow; 2]);
        let [first, second] = [inner(0)?, inner(1)?].map(|inner| {
            let [low, high] = [0, 1].map(|index| self.low_bytes(inner.args[index]));
            self.binary(VPACKUSDW, low, high)
        });
        Some(self.binary(VPACKUSWB, first, second))
    }

    fn low_bytes(&mut self, value: Value) -> VReg {
        let x = self.register(value);
        if Interval::of(self.func, value).fits_unsigned(8) {
            return x;
        }
        let kept = self.repeated_source(0xff, 4);
        self.binary(VPAND, x, kept)
    }
}
