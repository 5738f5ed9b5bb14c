//! Results that RDNA 3 and later do not forward: those of transcendentals, and those of a WMMA to the next one's factors.

use lanewise_gcn_isa::{Inst, Isa, Op, Operand};

use super::{awaited, is_transcendental, wait_for_alu, waits_for};
use crate::flow::Guard;
use crate::hardware::Hardware;

/// A transcendental is done once this many vector instructions have followed it.
const TRANSCENDENTAL_LATENCY: u8 = 6;

#[derive(Clone)]
pub struct Fresh {
    isa: Isa,
    /// With the vector instructions since each.
    transcendentals: Vec<(Operand, u8)>,
    /// What the last vector instruction wrote, on each path on which it was a WMMA.
    products: Vec<Operand>,
}

impl Fresh {
    pub fn new(isa: Isa) -> Fresh {
        Fresh { isa, transcendentals: Vec::new(), products: Vec::new() }
    }

    fn note(&mut self, result: Operand, age: u8) -> bool {
        match self.transcendentals.iter_mut().find(|(known, _)| *known == result) {
            Some((_, known)) => std::mem::replace(known, age.min(*known)) > age,
            None => {
                self.transcendentals.push((result, age));
                true
            }
        }
    }
}

impl Guard for Fresh {
    fn needed_before(&self, inst: &Inst) -> Option<Inst> {
        let among = |sources: &[Operand], result: Operand| sources.iter().any(|source| source.overlaps(result));
        if inst.op.format().is_vector_alu() && self.transcendentals.iter().any(|&(result, _)| among(&inst.src, result))
        {
            return Some(wait_for_alu(awaited::VECTOR_RESULTS));
        }
        let multiplies_product = self.products.iter().any(|&product| among(&inst.src[..2], product));
        (multiplies_product && inst.op.is_matrix_product()).then(|| Inst::new(Op::v_nop))
    }

    fn pass(&mut self, inst: &Inst) {
        if waits_for(inst, awaited::VECTOR_RESULTS) {
            self.transcendentals.clear();
        }
        if !inst.op.format().is_vector_alu() {
            return;
        }
        self.transcendentals.retain_mut(|(_, age)| {
            *age += 1;
            *age < TRANSCENDENTAL_LATENCY
        });
        if self.isa.has(Hardware::TranscendentalHazard) && is_transcendental(inst.op) {
            self.note(inst.dst[0], 0);
        }
        self.products.clear();
        self.products.extend(inst.op.is_matrix_product().then_some(inst.dst[0]));
    }

    fn join(&mut self, other: &Fresh) -> bool {
        let known = self.products.len();
        for product in &other.products {
            if !self.products.contains(product) {
                self.products.push(*product);
            }
        }
        let news = other.transcendentals.iter().filter(|&&(result, age)| self.note(result, age)).count();
        news > 0 || self.products.len() > known
    }
}
