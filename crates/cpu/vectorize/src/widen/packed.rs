//! Values of 8 and 16 bits as packed vectors, in which each register does the work of two or four.
//!
//! A gang that has too few work-items fills only the first lanes of its last register. A condition on packed values is
//! kept as lanes of their width, all ones or zero.

use lanewise_kir::{Flags, Function, InstData, IntCond, Op, SecondaryMap, Type, Value, Values};
use lanewise_opt::Shape;
use smallvec::smallvec;

use super::{Wide, Widener};
use crate::Family;
use crate::fast::unclamped;
use crate::ranges::{Range, Sign};

/// Where a form of a piece uses packed vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Never,
    /// Only on the way to memory.
    StoresOnly,
    Throughout,
}

pub fn is_packable(ty: Type) -> bool {
    ty.is_int() && matches!(ty.bits(), 8 | 16)
}

/// Whether a store takes all the components of one load as they are, so that they need never come apart.
pub fn copies_pixel(func: &Function, store: &InstData) -> bool {
    let load = func.producer(store.args[1]).filter(|data| matches!(data.op, Op::Load(_)));
    load.is_some_and(|load| load.results().eq(store.args[1..].iter().copied()))
}

/// The narrow values that some instruction or edge takes as they are, and not extended to 32 bits.
pub fn wanted_packed(func: &Function, blocks: &[lanewise_kir::Block], family: Family) -> SecondaryMap<Value, bool> {
    let mut wanted = func.value_map();
    for &block in blocks {
        for data in func.insts_in(&[block]) {
            let takes_words = match data.op {
                Op::Zext | Op::Sext | Op::SToF | Op::UToF => !is_packable(func.ty(data.result())),
                Op::Store(_) => data.args.len() > 2 && (family == Family::X86 || copies_pixel(func, data)),
                _ => false,
            };
            data.args.iter().for_each(|&arg| wanted[arg] |= !takes_words);
        }
        func.blocks[block].terminator.uses().for_each(|value| wanted[value] = true);
    }
    wanted
}

impl Widener<'_, '_> {
    /// The type that fills a register with integers of `bits`.
    pub(super) fn register_of(&self, bits: u32) -> Type {
        Type::int(bits).expect("it is the width of an integer").with_lanes((u32::from(self.lanes()) * 32 / bits) as u8)
    }

    /// How many registers hold a value of the source's type `ty` in lanes of `bits`.
    pub(super) fn register_count(&self, ty: Type, bits: u32) -> usize {
        (self.chunks_of_type(ty) * bits as usize).div_ceil(32)
    }

    /// Doubles the lanes' width until it is `bits`.
    pub(super) fn extend(&mut self, mut registers: Values, ty: Type, bits: u32, sign: Sign) -> Values {
        let halves = sign.pick([Op::ZextLow, Op::ZextHigh], [Op::SextLow, Op::SextHigh]);
        while self.b.ty(registers[0]).bits() < bits {
            let wider = self.register_of(2 * self.b.ty(registers[0]).bits());
            let count = self.register_count(ty, wider.bits());
            registers =
                (0..count).map(|at| self.b.pure(halves[at % 2], Flags::NONE, &[registers[at / 2]], wider)).collect();
        }
        registers
    }

    /// Halves the lanes' width until it is `bits`. `last` does the last step.
    fn narrow(&mut self, mut registers: Values, bits: u32, last: Op) -> Values {
        while self.b.ty(registers[0]).bits() > bits {
            let narrower = self.register_of(self.b.ty(registers[0]).bits() / 2);
            let op = if narrower.bits() > bits && last == Op::NarrowSignedToUnsigned { Op::NarrowSigned } else { last };
            let of_pair = |pair: &[Value]| self.b.pure(op, Flags::NONE, &[pair[0], pair[pair.len() - 1]], narrower);
            registers = registers.chunks(2).map(of_pair).collect();
        }
        registers
    }

    /// From one lane in each 32 bits.
    pub(super) fn pack(&mut self, chunks: &[Value]) -> Values {
        let bits = self.b.ty(chunks[0]).bits();
        let words = chunks.iter().map(|&chunk| self.b.cast(Op::Zext, chunk, Type::I32)).collect();
        self.narrow(words, bits, self.exact_narrowing(Sign::Unsigned))
    }

    /// The cheapest for values that fit.
    fn exact_narrowing(&self, sign: Sign) -> Op {
        match self.gang.target.family {
            Family::X86 => sign.pick(Op::NarrowSignedToUnsigned, Op::NarrowSigned),
            _ => Op::Narrow,
        }
    }

    pub(super) fn unpack(&mut self, registers: Values, ty: Type) -> Values {
        let sign = if ty.is_bool() { Sign::Signed } else { Sign::Unsigned };
        let words = self.extend(registers, ty, 32, sign);
        let chunk = |word| match ty.is_bool() {
            true => self.b.icmp_const(IntCond::Slt, word, 0),
            false => self.b.cast(Op::Trunc, word, ty),
        };
        words.into_iter().map(chunk).collect()
    }

    fn is_packed(&self, value: Value) -> bool {
        !self.values[value].packed.is_empty()
    }

    /// The one number of a value that is the same in all lanes and channels.
    fn shared_number(&mut self, value: Value) -> Option<Value> {
        let ty = self.source.ty(value);
        match self.source.made_by(value, Op::Splat) {
            Some([one]) => self.shared_number(one),
            None if self.source.is_undef(value) => Some(self.b.func.undef(ty.lane())),
            None if let Some(bits) = self.source.as_const(value) => Some(self.b.constant(ty.lane(), bits)),
            None => self.shapes.is_uniform(value).then(|| self.first(value)),
        }
    }

    /// Of an integer of 8 or 16 bits.
    pub(super) fn packed(&mut self, value: Value) -> Values {
        let ty = self.source.ty(value);
        if self.is_packed(value) {
            return self.values[value].packed.clone();
        }
        let register = self.register_of(ty.bits());
        let count = self.register_count(ty, ty.bits());
        if let Some(number) = self.shared_number(value) {
            return smallvec![self.b.splat(number, register.lanes); count];
        }
        match self.source.producer(value).map(|data| (data.op, &data.args[..])) {
            Some((Op::Lanes(table), _)) => self.repeating(&self.source.tables[table], register, count),
            Some((Op::Trunc, &[wide])) if self.source.ty(wide).bits() <= 32 => self.truncated(wide, ty.bits()),
            Some((op @ (Op::FToUSat | Op::FToSSat), &[float])) if self.source.ty(float).bits() == 32 => {
                let sign = if op == Op::FToSSat { Sign::Signed } else { Sign::Unsigned };
                self.saturated_floats(float, ty.bits(), sign)
            }
            _ => {
                let chunks = self.chunks(value);
                self.pack(&chunks)
            }
        }
    }

    /// `count` vectors that hold the numbers over and over.
    pub(super) fn repeating(&mut self, numbers: &[u64], ty: Type, count: usize) -> Values {
        let number = |at: u64| numbers[at as usize % numbers.len()];
        (0..count as u64).map(|index| self.b.lanes(ty, |lane| number(index * u64::from(ty.lanes) + lane))).collect()
    }

    /// In lanes of its own width.
    fn registers(&mut self, value: Value) -> Values {
        if self.source.ty(value).bits() == 32 { self.chunks(value) } else { self.packed(value) }
    }

    /// A narrowing that saturates takes the place of the clamps before it.
    fn truncated(&mut self, value: Value, bits: u32) -> Values {
        let ranges = self.ranges.as_ref().expect("a form that packs knows its ranges");
        let clamp = |sign| Some((unclamped(self.source, ranges, value, Range::all(bits, sign))?, sign));
        let clamps: Vec<(Value, Sign)> = Sign::BOTH.into_iter().filter_map(clamp).collect();
        let largest = Range::all(bits, Sign::Unsigned).high as u64;
        let (from, op) =
            match (clamps.iter().find(|clamp| clamp.0 != value), self.source.made_with_const(value, Op::UMin)) {
                (Some(&(inner, sign)), _) => (inner, sign.pick(Op::NarrowSignedToUnsigned, Op::NarrowSigned)),
                (_, Some((inner, bound))) if bound == largest => (inner, Op::NarrowUnsigned),
                _ => (value, clamps.first().map_or(Op::Narrow, |clamp| self.exact_narrowing(clamp.1))),
            };
        if let Some(float) = self.clamps_floats(value, bits) {
            return self.saturated_floats(float, bits, Sign::Unsigned);
        }
        if let Some((word, count @ (8 | 24))) = self.source.made_with_const(from, Op::LShr)
            && (op, bits, self.source.ty(word).bits()) == (Op::Narrow, 8, 32)
        {
            return self.odd_byte(word, count);
        }
        let registers = self.registers(from);
        self.narrow(registers, bits, op)
    }

    /// The byte `count` bits up in each word. It comes by way of the halves, which the byte below it needs too.
    fn odd_byte(&mut self, word: Value, count: u64) -> Values {
        let words = self.chunks(word).into_iter().map(|chunk| self.b.lshr_const(chunk, count - 8)).collect();
        let halves = self.narrow(words, 16, Op::Narrow);
        let lowered = halves.into_iter().map(|register| self.b.lshr_const(register, 8)).collect();
        self.narrow(lowered, 8, Op::Narrow)
    }

    /// The float that `value` is made of by a clamp to the unsigned range of `bits` and a conversion, if the target's
    /// own conversion saturates.
    fn clamps_floats(&self, value: Value, bits: u32) -> Option<Value> {
        let source = self.source;
        let data =
            source.producer(value).filter(|data| matches!(data.op, Op::FToS | Op::FToU | Op::FToSSat | Op::FToUSat))?;
        let (raised, high) = source.made_with_const(data.args[0], Op::FMin)?;
        let (float, low) = source.made_with_const(raised, Op::FMax)?;
        let [low, high] = [low, high].map(|bits| lanewise_kir::float_value(source.ty(float), bits));
        let is_whole_range = (0.0..1.0).contains(&low) && high.floor() == Range::all(bits, Sign::Unsigned).high as f64;
        let are_words = source.ty(float).bits() == 32 && source.ty(value).bits() == 32;
        (is_whole_range && are_words && self.gang.target.family == Family::Arm).then_some(float)
    }

    fn saturated_floats(&mut self, float: Value, bits: u32, sign: Sign) -> Values {
        let words = self.chunks(float).into_iter().map(|chunk| self.saturated_float(chunk, bits, sign)).collect();
        self.narrow(words, bits, sign.pick(Op::NarrowSignedToUnsigned, Op::NarrowSigned))
    }

    /// An `i32` that is right once it is clamped to `bits`.
    pub(super) fn saturated_float(&mut self, chunk: Value, bits: u32, sign: Sign) -> Value {
        let b = &mut *self.b;
        if self.gang.target.family == Family::Arm || sign == Sign::Signed {
            return b.cast(Op::FToSSat, chunk, Type::I32);
        }
        // With the clamp before it, the rounding can be part of the conversion.
        let unrounded = b.func.made_by(chunk, Op::Rint).map(|[x]| x);
        let [low, high] = [0, Range::all(bits, sign).high].map(|bound| b.float(b.ty(chunk), bound as f64));
        let raised = b.op(Op::FMax, &[unrounded.unwrap_or(chunk), low]);
        let clamped = b.op(Op::FMin, &[raised, high]);
        let whole = if unrounded.is_some() { b.op(Op::Rint, &[clamped]) } else { clamped };
        b.cast(Op::FToS, whole, Type::I32)
    }

    /// A condition in lanes of `bits`, from its chunks.
    pub(super) fn mask_of_chunks(&mut self, chunks: &[Value], bits: u32) -> Values {
        let words = chunks.iter().map(|&chunk| self.b.cast(Op::Sext, chunk, Type::I32)).collect();
        self.narrow(words, bits, self.exact_narrowing(Sign::Signed))
    }

    fn packed_mask(&mut self, condition: Value, bits: u32) -> Values {
        let ty = self.source.ty(condition);
        let register = self.register_of(bits);
        let count = self.register_count(ty, bits);
        if self.is_packed(condition) {
            let wide_enough = self.extend(self.values[condition].packed.clone(), ty, bits, Sign::Signed);
            return self.narrow(wide_enough, bits, self.exact_narrowing(Sign::Signed));
        }
        if let Some(holds) = self.shared_number(condition) {
            let ones = self.b.cast(Op::Sext, holds, register);
            return smallvec![self.b.splat(ones, register.lanes); count];
        }
        if let Some(Op::Lanes(table)) = self.source.producer(condition).map(|data| data.op) {
            let ones: Vec<u64> = self.source.tables[table].iter().map(|bit| bit.wrapping_neg()).collect();
            return self.repeating(&ones, register, count);
        }
        let chunks = self.chunks(condition);
        self.mask_of_chunks(&chunks, bits)
    }

    /// The result of an operation, if it has a packed operand and a packed form.
    pub(super) fn packed_operation(&mut self, data: &InstData) -> Option<Wide> {
        let ty = self.source.ty(data.result());
        // Narrow arithmetic on words would have to clear or extend their upper bits again and again.
        let is_worth_packing = |arg: Value| {
            let is_cut = self.source.made_by(arg, Op::Trunc).is_some_and(|[wide]| self.source.ty(wide).bits() == 32);
            let are_narrow = self.travels_packed(ty) && is_packable(self.source.ty(arg));
            is_cut
                && are_narrow
                && self.shapes.of(arg) == Shape::Varying
                && !matches!(data.op, Op::Splat | Op::Shuffle(_))
        };
        let &leader = data.args.iter().find(|&&arg| self.is_packed(arg) || is_worth_packing(arg))?;
        let from = self.source.ty(data.args[0]);
        let sign = Sign::of(data.op);
        let registers = match data.op {
            Op::Zext | Op::Sext | Op::SToF | Op::UToF => return self.extension(data, sign),
            Op::Trunc if !ty.is_bool() => self.truncated(leader, ty.bits()),
            Op::Icmp(relation) if !from.is_bool() => self.compare_packed(relation, data),
            Op::Select if is_packable(ty) => {
                let mask = self.packed_mask(data.args[0], ty.bits());
                let [if_true, if_false] = [1, 2].map(|index| self.packed(data.args[index]));
                self.blend_packed(&mask, &if_true, &if_false)
            }
            Op::And | Op::Or | Op::Xor if ty.is_bool() => {
                let bits = self.b.ty(self.values[leader].packed[0]).bits();
                let [x, y] = [0, 1].map(|index| self.packed_mask(data.args[index], bits));
                self.lanewise(data.op, Flags::NONE, &[&x, &y], self.register_of(bits))
            }
            Op::Splat => self.spread(&self.values[leader].packed.clone(), ty),
            Op::Shuffle(table) => self.swizzle(&self.values[leader].packed.clone(), &self.source.tables[table]),
            _ if is_packable(ty) && self.has_packed_form(data) => {
                let operands: Vec<Values> = data.args.iter().map(|&arg| self.packed(arg)).collect();
                let operands: Vec<&Values> = operands.iter().collect();
                self.lanewise(data.op, self.proved_flags(data), &operands, self.register_of(ty.bits()))
            }
            _ => return None,
        };
        Some(Wide::packed(registers))
    }

    fn has_packed_form(&self, data: &InstData) -> bool {
        let bits = self.source.ty(data.result()).bits();
        match data.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Abs | Op::UAvg => true,
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => true,
            Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => true,
            Op::Shl | Op::LShr | Op::AShr => {
                self.source.as_const(data.args[1]).is_some_and(|count| count < bits.into())
            }
            Op::SMulHi | Op::UMulHi => bits == 16,
            _ => false,
        }
    }

    /// With what the ranges show of a sum. A rounding shift needs to know that its sum does not overflow.
    pub(super) fn proved_flags(&self, data: &InstData) -> Flags {
        let ty = self.source.ty(data.result());
        let Some(ranges) = self.ranges.as_ref().filter(|_| data.op == Op::Add && ty.bits() <= 32) else {
            return data.flags;
        };
        let fits = |sign: Sign| {
            let [x, y] = [0, 1].map(|index| ranges.of(self.source, data.args[index], sign));
            Range { low: x.low + y.low, high: x.high + y.high }.fits(ty.bits(), sign)
        };
        data.flags | Flags::NUW.when(fits(Sign::Unsigned)) | Flags::NSW.when(fits(Sign::Signed))
    }

    fn extension(&mut self, data: &InstData, sign: Sign) -> Option<Wide> {
        let ty = self.source.ty(data.result());
        let bits = if is_packable(ty) { ty.bits() } else { 32 };
        let registers = match self.source.ty(data.args[0]).is_bool() {
            true if ty.is_float() => return None,
            true => {
                let mask = self.packed_mask(data.args[0], bits);
                mask.into_iter()
                    .map(|ones| if sign == Sign::Signed { ones } else { self.b.and_const(ones, 1) })
                    .collect()
            }
            false => {
                let narrow = self.packed(data.args[0]);
                self.extend(narrow, ty, bits, sign)
            }
        };
        if bits < 32 {
            return Some(Wide::packed(registers));
        }
        let rest = if ty.is_float() { Op::SToF } else { data.op };
        Some(Wide::varying(registers.into_iter().map(|word| self.b.cast(rest, word, ty)).collect()))
    }

    fn compare_packed(&mut self, relation: IntCond, data: &InstData) -> Values {
        let [x, y] = [0, 1].map(|index| self.packed(data.args[index]));
        let is_negated = matches!(relation, IntCond::Ne | IntCond::Sle | IntCond::Sge | IntCond::Ule | IntCond::Uge);
        let (op, operands) = match if is_negated { relation.negated() } else { relation } {
            IntCond::Eq => (Op::MaskEq, [&x, &y]),
            IntCond::Sgt => (Op::MaskSgt, [&x, &y]),
            IntCond::Slt => (Op::MaskSgt, [&y, &x]),
            IntCond::Ugt => (Op::MaskUgt, [&x, &y]),
            _ => (Op::MaskUgt, [&y, &x]),
        };
        let masks = self.lanewise(op, Flags::NONE, &operands, self.b.ty(x[0]));
        masks.into_iter().map(|mask| if is_negated { self.b.not(mask) } else { mask }).collect()
    }

    pub(super) fn blend_packed(&mut self, masks: &Values, if_true: &Values, if_false: &Values) -> Values {
        let blend = |((&mask, &if_true), &if_false): ((&Value, &Value), &Value)| {
            let b = &mut *self.b;
            let ones = b.ty(mask).mask();
            let (mask, if_true, if_false) = match b.func.made_with_const(mask, Op::Xor) {
                Some((positive, bits)) if bits == ones => (positive, if_false, if_true),
                _ => (mask, if_true, if_false),
            };
            match (b.func.as_const(if_true), b.func.as_const(if_false)) {
                _ if if_true == if_false || b.func.is_undef(if_false) => if_true,
                _ if b.func.is_undef(if_true) => if_false,
                (_, Some(0)) => b.and(mask, if_true),
                (Some(bits), _) if bits == ones => b.or(mask, if_false),
                _ => b.pure(Op::Blend, Flags::NONE, &[mask, if_true, if_false], b.ty(mask)),
            }
        };
        masks.iter().zip(if_true).zip(if_false).map(blend).collect()
    }

    /// Whether values of this type go along edges as packed vectors.
    pub(super) fn travels_packed(&self, ty: Type) -> bool {
        self.gang.packing == Packing::Throughout && is_packable(ty)
    }

    /// `uavg` exists for packed vectors alone, so its operands are packed if they are not yet.
    pub(super) fn average(&mut self, data: &InstData) -> Wide {
        let [x, y] = [0, 1].map(|index| self.packed(data.args[index]));
        Wide::packed(self.lanewise(Op::UAvg, Flags::NONE, &[&x, &y], self.b.ty(x[0])))
    }
}
