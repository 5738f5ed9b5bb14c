//! The vector ALU: operands, modifiers and lanes around what `operations` computes.

use std::cmp::Ordering;

use lanewise_gcn_isa::{Feature, Flags, Form, Format, Generation, Inst, Isa, Kind, Op, Op::*, Operand};

use crate::operations::{self, OnBits, OnNumbers, bit_field};
use crate::rules::Rule;
use crate::wave::{NOT_SIMULATED, Step, Wave, lanes};
use crate::{Outcome, float};

#[derive(Clone, Copy)]
enum Meaning {
    Bits(OnBits),
    Numbers(OnNumbers),
    /// True for the outcomes in the mask: less (1), equal (2), greater (4) and unordered (8).
    Compare(u8),
    Class,
    /// Of integers of this many bits.
    Dot(u32),
    /// Likewise, and `neg` says which factors are signed.
    MixedSignDot(u32),
    DivScale,
    DivFmas,
}

pub struct Operation {
    meaning: Meaning,
    /// For a packed instruction, those of one half.
    result: Kind,
    sources: [Kind; 3],
    signed: bool,
    packed: bool,
    writes_exec: bool,
}

type Lanes = [u64; 64];

struct Results {
    values: Lanes,
    /// Carries, or the outcome of a comparison.
    mask: u64,
    active: u64,
}

impl Operation {
    pub fn of(op: Op, isa: Isa) -> Option<Operation> {
        let name = op.name();
        let signature = op.signature();
        let condition = name.split('_').nth(2).unwrap_or_default();
        let conditions =
            ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
        let meaning = match op {
            v_div_scale_f32 | v_div_scale_f64 => Meaning::DivScale,
            v_div_fmas_f32 | v_div_fmas_f64 => Meaning::DivFmas,
            v_dot4_i32_i8 if isa.has(Feature::MixedSignDotProducts) => Meaning::MixedSignDot(8),
            v_dot8_i32_i4 if isa.has(Feature::MixedSignDotProducts) => Meaning::MixedSignDot(4),
            v_dot2_i32_i16 | v_dot2_u32_u16 => Meaning::Dot(16),
            v_dot4_i32_i8 | v_dot4_u32_u8 => Meaning::Dot(8),
            v_dot8_i32_i4 | v_dot8_u32_u4 => Meaning::Dot(4),
            _ if op.is_compare() => match condition {
                "class" => Meaning::Class,
                "ne" => Meaning::Compare(5),
                "t" => Meaning::Compare(7),
                _ => Meaning::Compare(conditions.iter().position(|&x| x == condition)? as u8),
            },
            _ => operations::on_bits(op)
                .map(Meaning::Bits)
                .or_else(|| operations::on_numbers(op).map(Meaning::Numbers))?,
        };
        let packed = name.starts_with("v_pk_");
        let half = match name.rsplit('_').next() {
            Some("f16") => Kind::F16,
            Some("f32") => Kind::F32,
            _ => Kind::I16,
        };
        let of_half = |kind| if packed && kind != Kind::None { half } else { kind };
        Some(Operation {
            meaning,
            result: of_half(signature.results[0]),
            sources: signature.sources.map(|kind| match kind {
                Kind::Literal | Kind::Accumulator => signature.results[0],
                _ => of_half(kind),
            }),
            signed: ["_i16", "_i32", "_i64"].iter().any(|suffix| name.contains(suffix)),
            packed,
            writes_exec: op.is_cmpx(),
        })
    }

    fn number(&self, index: usize, bits: u64) -> f64 {
        match self.sources[index] {
            Kind::I16 => (bits as i16).into(),
            kind if kind.is_float() => float::value(kind, bits),
            _ => (bits as i32).into(),
        }
    }

    fn saturated(&self, value: i64) -> u64 {
        let bits = if self.result == Kind::I16 { 16 } else { 32 };
        let (least, most) = if self.signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        value.clamp(least, most) as u64
    }

    fn order(&self, a: u64, b: u64) -> Option<Ordering> {
        match self.sources[0] {
            kind if kind.is_float() => float::value(kind, a).partial_cmp(&float::value(kind, b)),
            _ if !self.signed => Some(a.cmp(&b)),
            Kind::I64 => Some((a as i64).cmp(&(b as i64))),
            _ => self.number(0, a).partial_cmp(&self.number(1, b)),
        }
    }

    /// The value and the mask bit of one lane.
    fn apply(&self, inst: &Inst, [a, b, c]: [u64; 3], vcc: bool) -> (u64, bool) {
        let clamps = inst.flags.has(Flags::CLAMP);
        let numbers = || [self.number(0, a), self.number(1, b), self.number(2, c)];
        match self.meaning {
            Meaning::Bits(compute) => {
                let value = compute(a, b, c);
                let carry = if self.result == Kind::I64 { value < c } else { value >> 32 != 0 };
                (if clamps && self.result != Kind::I64 { self.saturated(value as i64) } else { value }, carry)
            }
            Meaning::Numbers(compute) => {
                let [a, b, c] = numbers();
                let value = compute(a, b, c);
                if !self.result.is_float() {
                    return (self.saturated(value as i64), false);
                }
                let value = value * [1.0, 2.0, 4.0, 0.5][usize::from(inst.omod)];
                let clamped = if value > 0.0 { value.min(1.0) } else { 0.0 };
                (float::rounded(self.result, if clamps { clamped } else { value }), false)
            }
            Meaning::Compare(outcomes) => (0, outcomes >> self.order(a, b).map_or(3, |order| order as i8 + 1) & 1 != 0),
            Meaning::Class => (0, b >> float::class(self.sources[0], a) & 1 != 0),
            Meaning::Dot(width) | Meaning::MixedSignDot(width) => {
                let signed = match self.meaning {
                    Meaning::Dot(_) => [self.signed; 2],
                    _ => [1, 2].map(|bit| inst.neg & bit != 0),
                };
                let sum = operations::dot([a, b], bit_field(c, 0, 32, self.signed) as i64, width, signed);
                (if clamps { self.saturated(sum) } else { sum as u64 }, false)
            }
            Meaning::DivScale => float::div_scale(self.result, a, b, c),
            Meaning::DivFmas => (float::div_fmas(self.result, numbers(), vcc), false),
        }
    }
}

/// The offset and width of an SDWA selection.
fn sdwa_field(selection: u32) -> (u32, u32) {
    match selection & 7 {
        byte @ ..4 => (8 * byte, 8),
        word @ 4..6 => (16 * (word - 4), 16),
        _ => (0, 32),
    }
}

/// The lane whose value a DPP instruction gives to `lane`.
fn dpp_source(pattern: u32, lane: usize, count: usize) -> Option<usize> {
    let row = lane & !15;
    let place = lane & 15;
    let amount = pattern as usize & 15;
    match pattern {
        ..=0xff => Some(lane & !3 | pattern as usize >> (2 * (lane & 3)) & 3),
        0x100..0x110 => (place + amount < 16).then_some(lane + amount),
        0x110..0x120 => place.checked_sub(amount).map(|place| row + place),
        0x120..0x130 => Some(row + (place + 16 - amount) % 16),
        0x130 => (lane + 1 < count).then_some(lane + 1),
        0x134 => Some((lane + 1) % count),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + count - 1) % count),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row + amount),
        0x160..0x170 => Some(lane ^ amount),
        _ => None,
    }
}

impl Wave {
    fn flushes(&self, op: Op, operation: &Operation, kind: Kind) -> bool {
        let keeps = if kind == Kind::F32 { self.mode >> 4 & 3 } else { self.mode >> 6 & 3 } == 3;
        let computes = matches!(operation.meaning, Meaning::Numbers(_) | Meaning::Compare(_));
        kind.is_float() && computes && (!keeps || operations::always_flushes(op))
    }

    /// A source in all lanes, after its modifiers. `high` asks for the upper result's operand of a packed instruction.
    fn source(&self, inst: &Inst, operation: &Operation, index: usize, high: bool) -> Lanes {
        let operand = inst.src[index];
        let kind = operation.sources[index];
        let mut values: Lanes = match () {
            _ if !operand.is_some() => return [0; 64],
            _ if operand.is_vgpr() => std::array::from_fn(|lane| self.lane(operand, lane)),
            // A packed instruction's constant is one float.
            _ if operation.packed && operand.registers().is_empty() => {
                [self.get(Operand { dwords: 1, ..operand }, kind, inst.literal); 64]
            }
            _ => [self.get(operand, kind, inst.literal); 64],
        };
        let mut each =
            |change: &dyn Fn(usize, u64) -> u64| values.iter_mut().enumerate().for_each(|(i, x)| *x = change(i, *x));
        let bit = |bits: u8| bits >> index & 1 != 0;
        if kind == Kind::Mask {
            each(&|lane, mask| mask >> lane & 1);
        }
        if inst.form == Form::Sdwa && index < 2 {
            let selection = inst.control >> (16 + 8 * index);
            let (offset, width) = sdwa_field(selection);
            each(&|_, value| bit_field(value, offset, width, selection & 8 != 0) & 0xffff_ffff);
        }
        if inst.op.is_mixed() && bit(inst.op_sel_hi) {
            let shift = if bit(inst.op_sel) { 16 } else { 0 };
            each(&|_, value| float::rounded(Kind::F32, float::value(Kind::F16, value >> shift)));
        }
        if kind.is_half() || operation.packed {
            let width = if kind.is_half() { 16 } else { 32 };
            let shift = if bit(if high { inst.op_sel_hi } else { inst.op_sel }) { width } else { 0 };
            each(&|_, value| bit_field(value, shift, width, false));
        }
        if kind.is_float() {
            let (abs, neg) =
                if operation.packed { (0, if high { inst.abs } else { inst.neg }) } else { (inst.abs, inst.neg) };
            let [clear, flip] = [abs, neg].map(|bits| if bit(bits) { float::sign_bit(kind) } else { 0 });
            if clear | flip != 0 {
                each(&|_, value| value & !clear ^ flip);
            }
        }
        if self.flushes(inst.op, operation, kind) {
            each(&|_, value| float::flushed(kind, value));
        }
        values
    }

    /// Moves the first source between lanes, and returns the lanes that still write.
    fn cross_lanes(&self, inst: &Inst, values: &mut Lanes) -> u64 {
        let word = inst.control;
        let exec = self.exec();
        let before = *values;
        let enabled = |lane: &usize| word >> (28 + lane / 16) & word >> (24 + lane / 4 % 4) & 1 != 0;
        let mut active = 0;
        for lane in lanes(exec).filter(enabled) {
            let from =
                dpp_source(word >> 8 & 0x1ff, lane, self.isa.lanes() as usize).filter(|from| exec >> from & 1 != 0);
            values[lane] = from.map_or(0, |from| before[from]);
            active |= u64::from(from.is_some() || word >> 19 & 1 != 0) << lane;
        }
        active
    }

    fn compute(&self, step: &Step) -> Outcome<Results> {
        let inst = &step.inst;
        let operation = step.operation.as_ref().ok_or(NOT_SIMULATED)?;
        let mut results = Results { values: [0; 64], mask: 0, active: self.exec() };
        let vcc = self.mask(Operand::VCC);
        let flushes = self.flushes(inst.op, operation, operation.result);
        for half in 0..=u32::from(operation.packed) {
            let [mut a, b, mut c] = [0, 1, 2].map(|index| self.source(inst, operation, index, half == 1));
            if inst.form == Form::Dpp {
                results.active = self.cross_lanes(inst, &mut a);
            }
            if matches!(inst.op, v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32) {
                c = std::array::from_fn(|lane| (1 << lane) - 1);
            }
            for lane in lanes(results.active) {
                let (value, bit) = operation.apply(inst, [a[lane], b[lane], c[lane]], vcc >> lane & 1 != 0);
                let value = if flushes { float::flushed(operation.result, value) } else { value };
                results.values[lane] |=
                    if operation.result.is_half() { (value & 0xffff) << (16 * half) } else { value << (32 * half) };
                results.mask |= u64::from(bit) << lane;
            }
        }
        Ok(results)
    }

    /// Where in its register a result goes, and whether the other bits stay.
    fn result_field(&self, inst: &Inst, operation: &Operation) -> (u32, u32, bool) {
        if inst.form == Form::Sdwa {
            let (offset, width) = sdwa_field(inst.control >> 8);
            return (offset, width, inst.control >> 11 & 3 == 2);
        }
        if matches!(inst.op, v_fma_mixlo_f16 | v_fma_mixhi_f16) {
            return (if inst.op == v_fma_mixhi_f16 { 16 } else { 0 }, 16, true);
        }
        if !operation.result.is_half() || inst.op.format() == Format::Packed {
            return (0, 32, false);
        }
        let keeps = self.isa.has(Rule::HalfResultsKeepOtherHalf)
            || self.isa.has(Rule::NewHalfResultsKeepOtherHalf)
                && inst.op.opcode(self.isa.generation) != inst.op.opcode(Generation::Gfx8);
        (16 * u32::from(inst.op_sel >> 3), 16, keeps)
    }

    fn commit(&mut self, step: &Step, results: &Results) {
        let (inst, Some(operation)) = (&step.inst, &step.operation) else { return };
        if operation.result == Kind::Mask {
            self.set(inst.dst[0], results.mask);
            if operation.writes_exec {
                self.set(Operand::new(Operand::EXEC, self.isa.mask_dwords()), results.mask);
            }
            return;
        }
        self.set(inst.dst[1], results.mask);
        let (offset, width, keeps) = self.result_field(inst, operation);
        let extends = inst.form == Form::Sdwa && inst.control >> 11 & 3 == 1;
        let kept = if keeps { !(u32::MAX >> (32 - width) << offset) } else { 0 };
        for (index, register) in self.vector(inst.dst[0]).iter_mut().enumerate().take(2) {
            for lane in lanes(results.active) {
                let value = bit_field(results.values[lane], 32 * index as u32, width, extends) as u32;
                register[lane] = register[lane] & kept | value << offset;
            }
        }
    }

    pub fn vector_alu(&mut self, step: &Step) -> Outcome {
        let inst = &step.inst;
        let scalar = |wave: &Wave, index: usize| wave.get(inst.src[index], Kind::I32, inst.literal);
        let selected = |wave: &Wave| (scalar(wave, 1) % u64::from(wave.isa.lanes())) as usize;
        match inst.op {
            v_readfirstlane_b32 | v_readlane_b32 if inst.src[0].is_vgpr() => {
                let lane =
                    if inst.op == v_readlane_b32 { selected(self) } else { lanes(self.exec()).next().unwrap_or(0) };
                self.set(inst.dst[0], self.lane(inst.src[0], lane));
            }
            v_writelane_b32 => {
                let lane = selected(self);
                let value = scalar(self, 0);
                self.vector(inst.dst[0])[0][lane] = value as u32;
            }
            v_permlane16_b32 | v_permlanex16_b32 | v_permlane64_b32 if inst.src[0].is_vgpr() => self.permute_rows(inst),
            v_pk_mov_b32 => {
                for lane in lanes(self.exec()) {
                    let halves = [0, 1].map(|index| {
                        let source = inst.src[index];
                        let pair =
                            if source.is_vgpr() { self.lane(source, lane) } else { self.get(source, Kind::I64, 0) };
                        (pair >> (32 * (inst.op_sel >> index & 1))) as u32
                    });
                    self.vector(inst.dst[0]).iter_mut().zip(halves).for_each(|(register, half)| register[lane] = half);
                }
            }
            v_movrels_b32 | v_movreld_b32 => {
                let mut inst = Inst { op: v_mov_b32, ..*inst };
                let indexed = if step.inst.op == v_movrels_b32 { &mut inst.src[0] } else { &mut inst.dst[0] };
                let register = Some(self.relative(*indexed)).filter(|&register| register < self.vgprs.len());
                *indexed = Operand::vgpr(register.ok_or("M0 indexes past the last VGPR")? as u16, 1);
                return self.vector_alu(&Step {
                    inst,
                    dwords: 1,
                    operation: Operation::of(v_mov_b32, self.isa),
                    access: None,
                    dual: None,
                });
            }
            _ => {
                let second = step.dual.as_ref().map(|dual| self.compute(dual)).transpose()?;
                self.commit(step, &self.compute(step)?);
                if let (Some(dual), Some(results)) = (&step.dual, &second) {
                    self.commit(dual, results);
                }
            }
        }
        Ok(())
    }

    fn permute_rows(&mut self, inst: &Inst) {
        let exec = self.exec();
        let before = self.vector(inst.src[0])[0];
        let [low, high] = [1, 2].map(|index| self.get(inst.src[index], Kind::I32, inst.literal));
        let reads_idle_lanes = inst.op_sel & 1 != 0 || inst.op == v_permlane64_b32;
        let gives_zero = inst.op_sel & 2 != 0;
        for lane in lanes(exec) {
            let chosen = ((low | high << 32) >> (4 * (lane & 15)) & 15) as usize;
            let from = match inst.op {
                v_permlane16_b32 => lane & !15 | chosen,
                v_permlanex16_b32 => (lane ^ 16) & !15 | chosen,
                _ => (lane + 32) % self.isa.lanes() as usize,
            };
            if reads_idle_lanes || exec >> from & 1 != 0 {
                self.vector(inst.dst[0])[0][lane] = before[from];
            } else if gives_zero {
                self.vector(inst.dst[0])[0][lane] = 0;
            }
        }
    }

    pub fn permute(&mut self, inst: &Inst) {
        let exec = self.exec();
        let count = self.isa.lanes() as usize;
        let pattern = inst.imm as usize;
        let mut values = [0; 64];
        for lane in lanes(exec) {
            let addressed = (self.lane(inst.src[0], lane) as usize + pattern) / 4 % count;
            let (from, to, data) = match inst.op {
                ds_permute_b32 => (lane, addressed, 1),
                ds_bpermute_b32 => (addressed, lane, 1),
                _ if pattern >> 15 != 0 => (lane & !3 | pattern >> (2 * (lane & 3)) & 3, lane, 0),
                _ => (lane & 32 | (lane & pattern | pattern >> 5) & 31 ^ pattern >> 10 & 31, lane, 0),
            };
            values[to] = if exec >> from & 1 != 0 { self.lane(inst.src[data], from) as u32 } else { 0 };
        }
        lanes(exec).for_each(|lane| self.vector(inst.dst[0])[0][lane] = values[lane]);
    }
}
