//! The distances that generations 6 to 9 and CDNA need between instructions, and the ends of runs of loads that may be
//! replayed. `s_nop` makes up both.

use lanewise_gcn_isa::{Element, Feature, Form, Format, Inst, Isa, Op, Op::*, Operand};

use super::is_transcendental;
use crate::Target;
use crate::flow::Guard;
use crate::hardware::Hardware;

/// A run of memory instructions of one kind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    Scalar,
    Vector,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    VectorWrite,
    ScalarWrite,
    WideStore,
    SetRegister,
    Load,
    Transcendental,
    PackedWrite,
    DotProduct(Op),
    /// An MFMA is adding to the register.
    MatrixSum(Op),
    ClauseRead(Clause),
    ClauseWrite(Clause),
}

#[derive(Clone)]
pub struct Recent {
    isa: Isa,
    replays: bool,
    /// With the wait states since each.
    events: Vec<(Cause, Operand, u8)>,
}

const M0: Operand = Operand::new(Operand::M0, 1);
/// The wait states of the longest `s_nop`.
const LONGEST_NOP: u8 = 8;

fn clause_of(format: Format) -> Option<Clause> {
    match format {
        Format::Smem => Some(Clause::Scalar),
        _ => format.is_vector_memory().then_some(Clause::Vector),
    }
}

/// The wait states after which any instruction may touch the result of an MFMA.
fn matrix_latency(op: Op, isa: Isa) -> u8 {
    let shape = op.matrix_shape().expect("an MFMA has a shape");
    let is_one_block = shape.size * shape.size == 64 * usize::from(op.signature().results[0].dwords(0));
    let is_fast = isa.has(Hardware::FastMatrixCores) && is_one_block && shape.factors[0] != Element::F32;
    let passes = match (shape.sum, shape.size) {
        (Element::F64, 4) => 6,
        (Element::F64, _) => 16,
        (_, size) if is_fast => size / 4,
        (_, size) => size / 2,
    };
    passes as u8 + 3 + u8::from(isa.has(Hardware::LongMatrixPipeline))
}

impl Recent {
    pub fn new(target: &Target) -> Recent {
        Recent { isa: target.isa, replays: target.replays_accesses(), events: Vec::new() }
    }

    fn after_vgpr_write(&self, inst: &Inst) -> u8 {
        let reads_lane = matches!(inst.op, v_readlane_b32 | v_readfirstlane_b32);
        match inst.op.format() {
            Format::Matrix => 2,
            _ if inst.form == Form::Dpp => 2,
            _ if self.isa.has(Hardware::InterpolationToLaneReadHazard) => inst.dst[0].is_scalar().into(),
            _ => (reads_lane && self.isa.has(Hardware::ForwardingHazards)).into(),
        }
    }

    fn after_vector_write_of_sgpr(&self, register: Operand, inst: &Inst) -> u8 {
        let format = inst.op.format();
        let reads = inst.src.iter().any(|source| source.overlaps(register));
        let is = |code| register.overlaps(Operand::new(code, 2));
        match inst.op {
            _ if reads && format == Format::Smem && self.isa.has(Hardware::ScalarLoadHazard) => 4,
            _ if reads && format.is_vector_memory() && self.isa.has(Hardware::VectorMemoryHazard) => 5,
            _ if inst.form == Form::Dpp && is(Operand::EXEC) => 5,
            v_div_fmas_f32 | v_div_fmas_f64 if is(Operand::VCC) => 4,
            v_readlane_b32 | v_writelane_b32 if inst.src[1].overlaps(register) => 4,
            _ if reads && format.is_vector_alu() && self.isa.has(Hardware::ForwardingHazards) => 2,
            _ => 0,
        }
    }

    fn after_matrix_product(&self, op: Op, sum: Operand, inst: &Inst) -> u8 {
        let touches = |operands: &[Operand]| operands.iter().any(|operand| operand.overlaps(sum));
        let shape = op.matrix_shape().expect("an MFMA has a shape");
        let continues_sum = inst.op == op && inst.src[2] == sum && !touches(&inst.src[..2]) && shape.size > 4;
        let shares_unit =
            inst.op == v_fma_f64 || inst.op.format().is_vector_memory() || inst.op.format() == Format::Lds;
        match () {
            _ if continues_sum => 0,
            _ if touches(&inst.src) || touches(&inst.dst) => matrix_latency(op, self.isa),
            _ if shape.sum == Element::F64 && shares_unit => 2,
            _ => 0,
        }
    }

    /// The wait states that `inst` needs after this event.
    fn distance(&self, cause: Cause, register: Operand, inst: &Inst) -> u8 {
        let op = inst.op;
        let format = op.format();
        let has = |hazard: Hardware| self.isa.has(hazard);
        let touches = |operands: &[Operand]| operands.iter().any(|operand| operand.overlaps(register));
        let reads = touches(&inst.src);
        match cause {
            Cause::VectorWrite if !register.is_vgpr() => self.after_vector_write_of_sgpr(register, inst),
            Cause::VectorWrite if reads || inst.form == Form::Dpp && touches(&inst.dst) => self.after_vgpr_write(inst),
            Cause::ScalarWrite if format == Format::Smem && inst.src[0].dwords == 4 && reads => {
                4 * u8::from(has(Hardware::ScalarLoadHazard))
            }
            Cause::ScalarWrite if register == M0 && format == Format::Interp => {
                has(Hardware::InterpolationHazard).into()
            }
            Cause::ScalarWrite if register == M0 && matches!(op, s_sendmsg | s_sendmsghalt) => {
                has(Hardware::MessageHazard).into()
            }
            Cause::WideStore if format.is_vector_alu() && touches(&inst.dst) => {
                1 + u8::from(has(Hardware::ForwardingHazards))
            }
            Cause::SetRegister if matches!(op, s_getreg_b32 | s_setreg_b32) => 2,
            Cause::Transcendental => u8::from(format.is_vector_alu() && reads && !is_transcendental(op)),
            Cause::Load => 2 * u8::from(inst.form == Form::Dpp && (reads || touches(&inst.dst))),
            Cause::PackedWrite => u8::from(format.is_vector_alu() && (reads || touches(&inst.dst))),
            Cause::DotProduct(earlier) if earlier == op => 3 * u8::from(touches(&inst.src[..2])),
            Cause::DotProduct(_) if reads || touches(&inst.dst) => 3,
            Cause::MatrixSum(earlier) => self.after_matrix_product(earlier, register, inst),
            Cause::ClauseWrite(clause) if clause_of(format) == Some(clause) => {
                // A store could change what the replay loads, and any load could spoil the operands of a member.
                let spoils = |&(cause, read, _): &(Cause, Operand, u8)| {
                    cause == Cause::ClauseRead(clause) && (read.overlaps(register) || read.overlaps(inst.dst[0]))
                };
                let spoils_own = inst.src.iter().any(|source| source.overlaps(inst.dst[0]));
                let stores = clause == Clause::Vector && inst.src[1].is_some();
                u8::from(stores || spoils_own || self.events.iter().any(spoils))
            }
            _ => 0,
        }
    }

    fn note(&mut self, cause: Cause, register: Operand, age: u8) -> bool {
        match self.events.iter_mut().find(|event| (event.0, event.1) == (cause, register)) {
            Some((.., known)) => std::mem::replace(known, age.min(*known)) > age,
            None => {
                self.events.push((cause, register, age));
                true
            }
        }
    }

    fn note_all(&mut self, cause: Cause, operands: &[Operand]) {
        operands.iter().filter(|operand| !operand.registers().is_empty()).for_each(|&x| _ = self.note(cause, x, 0));
    }

    fn note_writes(&mut self, inst: &Inst) {
        let op = inst.op;
        match op.format() {
            Format::Matrix => self.note_all(Cause::MatrixSum(op), &inst.dst),
            format if format.is_vector_alu() => {
                // Without DPP, only an interpolation's result is slow to reach a lane read.
                let harmless = !self.isa.has(Feature::Dpp) && format != Format::Interp && inst.dst[0].is_vgpr();
                self.note_all(Cause::VectorWrite, &inst.dst[usize::from(harmless)..]);
                if self.isa.has(Hardware::ForwardingHazards) && is_transcendental(op) {
                    self.note_all(Cause::Transcendental, &inst.dst);
                }
                if self.isa.has(Hardware::ForwardingHazards) && format == Format::Packed {
                    self.note_all(Cause::PackedWrite, &inst.dst);
                }
                if self.isa.has(Hardware::DotProductHazard) && op.is_dot_product() {
                    self.note_all(Cause::DotProduct(op), &inst.dst);
                }
            }
            _ if op == s_setreg_b32 => _ = self.note(Cause::SetRegister, Operand::NONE, 0),
            format if format.is_scalar_alu() && (self.isa.has(Hardware::ScalarLoadHazard) || inst.dst[0] == M0) => {
                self.note_all(Cause::ScalarWrite, &inst.dst)
            }
            format
                if format.is_vector_memory() && inst.src[1].dwords > 2 && self.isa.has(Hardware::WideStoreHazard) =>
            {
                self.note_all(Cause::WideStore, &inst.src[1..2]);
            }
            _ if inst.dst[0].is_vgpr() => self.note_all(Cause::Load, &inst.dst),
            _ => {}
        }
    }
}

impl Guard for Recent {
    fn needed_before(&self, inst: &Inst) -> Option<Inst> {
        let missing =
            self.events.iter().map(|&(cause, register, age)| self.distance(cause, register, inst).saturating_sub(age));
        let missing = missing.max().filter(|&missing| missing > 0)?;
        Some(Inst::with_imm(s_nop, i32::from(missing.min(LONGEST_NOP)) - 1))
    }

    fn pass(&mut self, inst: &Inst) {
        let isa = self.isa;
        let clause = clause_of(inst.op.format());
        let states = if inst.op == s_nop { (inst.imm as u8 & 7) + 1 } else { 1 };
        self.events.retain_mut(|(cause, register, age)| {
            let longest = match *cause {
                Cause::ClauseRead(own) | Cause::ClauseWrite(own) => return clause == Some(own),
                Cause::MatrixSum(op) => matrix_latency(op, isa),
                Cause::DotProduct(_) => 3,
                _ if register.is_vgpr() => 2,
                _ => 5,
            };
            *age += states;
            *age < longest
        });
        if isa.has(Hardware::WaitStates) {
            self.note_writes(inst);
        }
        if let Some(clause) = clause.filter(|_| self.replays) {
            self.note_all(Cause::ClauseRead(clause), &inst.src);
            self.note_all(Cause::ClauseWrite(clause), &inst.dst);
        }
    }

    fn join(&mut self, other: &Recent) -> bool {
        other.events.iter().filter(|&&(cause, register, age)| self.note(cause, register, age)).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Abi;

    fn load_into(number: u16) -> Inst {
        let mut load = Inst::new(flat_load_dword);
        (load.dst[0], load.src[0]) = (Operand::vgpr(number, 1), Operand::vgpr(0, 2));
        load
    }

    #[test]
    fn a_run_of_loads_that_may_be_replayed_keeps_the_operands_of_a_store_before_it() {
        let mut store = Inst::new(flat_store_dword);
        (store.src[0], store.src[1]) = (Operand::vgpr(0, 2), Operand::vgpr(2, 1));
        let needs_nop = |processor, first, second| {
            let mut recent = Recent::new(&Target::new(processor, Abi::Hsa).unwrap());
            [store, load_into(first)].iter().for_each(|inst| recent.pass(inst));
            recent.needed_before(&load_into(second)).is_some()
        };
        assert!(needs_nop("gfx942", 2, 3) && needs_nop("gfx942", 3, 2));
        assert!(!needs_nop("gfx942", 3, 4) && !needs_nop("gfx942:xnack-", 2, 3));
    }
}
