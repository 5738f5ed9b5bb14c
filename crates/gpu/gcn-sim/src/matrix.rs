//! MFMA and WMMA. Products are summed in double precision and rounded once; hardware rounds in steps of its own.

use lanewise_gcn_isa::{Element, Flags, Format, Inst, Kind, MatrixShape, Operand};

use crate::operations::bit_field;
use crate::rules::Rule;
use crate::wave::{NOT_SIMULATED, Wave};
use crate::{Outcome, float};

/// An element of a matrix, in a tuple of VGPRs.
#[derive(Clone, Copy)]
struct Place {
    lane: usize,
    /// Among the lane's elements.
    index: usize,
}

/// An element of the sum, and the row of A and the column of B that make it.
struct Term {
    sum: Place,
    factors: Vec<[Place; 2]>,
}

/// The lane of B that an MFMA's field `blgp` gives to `lane`.
fn broadcast_group(pattern: u32, lane: usize) -> usize {
    match pattern {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        quarter => lane % 16 + 16 * (quarter as usize - 4),
    }
}

/// An MFMA multiplies several independent blocks if they are small.
fn mfma_terms(inst: &Inst, shape: MatrixShape) -> Vec<Term> {
    let size = shape.size;
    let sums_per_lane = 32 * usize::from(inst.dst[0].dwords) / shape.sum.bits();
    let blocks = 64 * sums_per_lane / (size * size);
    let depth_per_lane = shape.depth * size * blocks / 64;
    let factor = |block: usize, line: usize, k: usize| Place {
        lane: line + size * (block + blocks * (k / depth_per_lane)),
        index: k % depth_per_lane,
    };
    let sum = |block: usize, row: usize, column: usize| match (shape.sum, size) {
        (Element::F64, 4) => Place { lane: column + 4 * block + 16 * row, index: 0 },
        (Element::F64, _) => Place { lane: column + 16 * (row % 4), index: row / 4 },
        // Runs of four rows go round the groups of lanes.
        _ => {
            let run = (block * size + row) / 4;
            let groups = 64 / size;
            Place { lane: column + size * (run % groups), index: 4 * (run / groups) + row % 4 }
        }
    };
    let shared_blocks = 1 << (inst.control & 7);
    let chosen_block = (inst.control >> 3 & 15) as usize % shared_blocks;
    let term = |number: usize| {
        let block = number / (size * size);
        let row = number / size % size;
        let column = number % size;
        let pair = |k| {
            let a = factor((block - block % shared_blocks + chosen_block) % blocks, row, k);
            let b = factor(block, column, k);
            [a, Place { lane: broadcast_group(inst.control >> 7, b.lane), ..b }]
        };
        Term { sum: sum(block, row, column), factors: (0..shape.depth).map(pair).collect() }
    };
    (0..blocks * size * size).map(term).collect()
}

fn eight_bit_float(bits: u64, exponent_bits: u32, has_unsigned_zero: bool) -> f64 {
    let fraction_bits = 7 - exponent_bits;
    let size = bits & 0x7f;
    let sign = if bits & 0x80 == 0 { 1.0 } else { -1.0 };
    match (has_unsigned_zero, exponent_bits) {
        (true, _) if bits == 0x80 => return f64::NAN,
        (false, 4) if size == 0x7f => return f64::NAN,
        (false, 5) => return float::value(Kind::F16, bits << 8),
        _ => {}
    }
    let bias = (1 << (exponent_bits - 1)) - 1 + i32::from(has_unsigned_zero);
    let exponent = (size >> fraction_bits) as i32;
    let digits = size % (1 << fraction_bits) + (u64::from(exponent > 0) << fraction_bits);
    sign * libm::ldexp(digits as f64, exponent.max(1) - bias - fraction_bits as i32)
}

impl Wave {
    fn wmma_terms(&self, inst: &Inst, shape: MatrixShape) -> Vec<Term> {
        let is_repeated = self.isa.has(Rule::WmmaFactorsRepeated);
        let term = |number: usize| {
            let row = number / 16;
            let column = number % 16;
            let (half, index) = if is_repeated { (row % 2, row / 2) } else { (row / 8, row % 8) };
            // There, a sum of 16 bits takes a register too.
            let is_sparse = is_repeated && shape.sum.bits() == 16;
            let index = if is_sparse { 2 * index + usize::from(inst.op_sel >> 2 & 1) } else { index };
            let factor = |line: usize, k: usize| match is_repeated {
                true => Place { lane: line + 16 * half, index: k },
                false => Place { lane: line + 16 * (2 * k / shape.depth), index: k % (shape.depth / 2) },
            };
            let factors = (0..shape.depth).map(|k| [factor(row, k), factor(column, k)]).collect();
            Term { sum: Place { lane: column + 16 * half, index }, factors }
        };
        (0..256).map(term).collect()
    }

    fn element(&self, operand: Operand, place: Place, element: Element, is_signed: bool) -> f64 {
        let width = element.bits();
        let bits = if operand.is_vgpr() {
            let register = operand.code + (place.index * width / 32) as u16;
            let dwords = self.lane(Operand::new(register, width.div_ceil(32) as u8), place.lane);
            bit_field(dwords, (place.index * width % 32) as u32, width as u32, false)
        } else {
            let kind = if element == Element::F16 { Kind::F16 } else { Kind::F32 };
            self.get(Operand::new(operand.code, width.div_ceil(32) as u8), kind, 0)
        };
        match element {
            Element::I4 | Element::I8 | Element::I32 => bit_field(bits, 0, width as u32, is_signed) as i64 as f64,
            Element::Fp8 => eight_bit_float(bits, 4, self.isa.has(Rule::UnsignedZeroFp8)),
            Element::Bf8 => eight_bit_float(bits, 5, self.isa.has(Rule::UnsignedZeroFp8)),
            Element::F16 => float::value(Kind::F16, bits),
            Element::Bf16 => float::value(Kind::F32, bits << 16),
            Element::Xf32 => float::value(Kind::F32, bits & !0x1fff),
            Element::F32 => float::value(Kind::F32, bits),
            Element::F64 => float::value(Kind::F64, bits),
        }
    }

    fn set_element(&mut self, operand: Operand, place: Place, element: Element, bits: u64) {
        let registers = self.vector(operand);
        match element.bits() {
            16 => {
                let shift = 16 * (place.index % 2);
                let dword = &mut registers[place.index / 2][place.lane];
                *dword = *dword & !(0xffff << shift) | (bits as u32) << shift;
            }
            32 => registers[place.index][place.lane] = bits as u32,
            _ => (0..2).for_each(|half| registers[2 * place.index + half][place.lane] = (bits >> (32 * half)) as u32),
        }
    }

    pub fn matrix_product(&mut self, inst: &Inst) -> Outcome {
        let shape = inst.op.matrix_shape().ok_or(NOT_SIMULATED)?;
        let is_mfma = inst.op.format() == Format::Matrix;
        let negates = (inst.neg | inst.abs) != 0 && shape.sum != Element::I32;
        if negates || !is_mfma && !self.isa.wave32 || !inst.src[..2].iter().all(|factor| factor.is_vgpr()) {
            return Err(NOT_SIMULATED.into());
        }
        if !is_mfma && self.exec() != u32::MAX.into() {
            return Err("a WMMA needs all the lanes of its wave".into());
        }
        let terms = if is_mfma { mfma_terms(inst, shape) } else { self.wmma_terms(inst, shape) };
        let total = |term: &Term| {
            let factor = |index: usize, place| {
                self.element(inst.src[index], place, shape.factors[index], is_mfma || inst.neg >> index & 1 != 0)
            };
            let start = self.element(inst.src[2], term.sum, shape.sum, true);
            term.factors.iter().fold(start, |sum, &[a, b]| factor(0, a).mul_add(factor(1, b), sum))
        };
        let totals: Vec<f64> = terms.iter().map(total).collect();
        for (term, total) in terms.iter().zip(totals) {
            let bits = match shape.sum {
                Element::I32 if inst.flags.has(Flags::CLAMP) => total as i32 as u64,
                Element::I32 => total as i64 as u64,
                Element::F16 => float::rounded(Kind::F16, total),
                Element::Bf16 => half::bf16::from_f64(total).to_bits().into(),
                Element::F64 => total.to_bits(),
                _ => float::rounded(Kind::F32, total),
            };
            self.set_element(inst.dst[0], term.sum, shape.sum, bits);
        }
        Ok(())
    }
}
