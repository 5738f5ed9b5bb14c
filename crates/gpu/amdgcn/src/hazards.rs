//! Keeps instructions apart where hardware does not, with `s_nop` or `s_waitcnt_depctr`.

use lanewise_gcn_isa::{Feature, Form, Format, Inst, Isa, Op, Op::*, Operand};

use crate::Target;
use crate::flow::{Guard, insert_guards};
use crate::hardware::Hardware;
use crate::mir::Line;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    VectorWrite,
    ScalarWrite,
    WideStore,
    SetRegister,
    /// Its age counts vector instructions only.
    Transcendental,
    /// The current run of loads, scalar or not, reads or writes the register.
    ClauseRead(bool),
    ClauseWrite(bool),
}

#[derive(Clone)]
struct Recent {
    isa: Isa,
    replays: bool,
    /// With the wait states since each.
    events: Vec<(Cause, Operand, u8)>,
}

const LONGEST: u8 = 6;
const M0: Operand = Operand::new(Operand::M0, 1);
/// Waits until no vector result is outstanding.
const DRAIN_VECTOR_ALU: i32 = 0x0fff;

fn is_transcendental(op: Op) -> bool {
    matches!(op.name().get(..5), Some("v_exp" | "v_log" | "v_rcp" | "v_rsq" | "v_sqr" | "v_sin" | "v_cos"))
}

/// Whether it belongs to a scalar or a vector run of memory instructions.
fn clause_kind(format: Format) -> Option<bool> {
    (format == Format::Smem || format.is_vector_memory()).then_some(format == Format::Smem)
}

impl Recent {
    /// The wait states that `inst` needs after this event.
    fn distance(&self, cause: Cause, register: Operand, inst: &Inst) -> u8 {
        let op = inst.op;
        let format = op.format();
        let has = |hazard: Hardware| self.isa.has(hazard);
        let is_exposed_scalar_load = format == Format::Smem && has(Hardware::ScalarLoadHazard);
        let reads = inst.src.iter().any(|source| source.overlaps(register));
        let is = |code| register.overlaps(Operand::new(code, 2));
        match cause {
            Cause::VectorWrite if register.is_vgpr() && inst.form == Form::Dpp && reads => 2,
            Cause::VectorWrite if register.is_vgpr() => {
                u8::from(has(Hardware::InterpolationToLaneReadHazard) && reads && inst.dst[0].is_scalar())
            }
            Cause::VectorWrite if is_exposed_scalar_load && reads => 4,
            Cause::VectorWrite if format.is_vector_memory() && has(Hardware::VectorMemoryHazard) && reads => 5,
            Cause::VectorWrite if inst.form == Form::Dpp && is(Operand::EXEC) => 5,
            Cause::VectorWrite if matches!(op, v_div_fmas_f32 | v_div_fmas_f64) && is(Operand::VCC) => 4,
            Cause::VectorWrite if matches!(op, v_readlane_b32 | v_writelane_b32) && inst.src[1].overlaps(register) => 4,
            Cause::ScalarWrite if is_exposed_scalar_load && inst.src[0].dwords == 4 && reads => 4,
            Cause::ScalarWrite if register == M0 && format == Format::Interp => {
                has(Hardware::InterpolationHazard).into()
            }
            Cause::ScalarWrite if register == M0 && matches!(op, s_sendmsg | s_sendmsghalt) => {
                has(Hardware::MessageHazard).into()
            }
            Cause::WideStore => u8::from(format.is_vector_alu() && inst.dst[0].overlaps(register)),
            Cause::SetRegister if matches!(op, s_getreg_b32 | s_setreg_b32) => 2,
            Cause::Transcendental if format.is_vector_alu() && reads => LONGEST,
            Cause::ClauseRead(kind) if clause_kind(format) == Some(kind) => inst.dst[0].overlaps(register).into(),
            Cause::ClauseWrite(kind) if clause_kind(format) == Some(kind) => {
                // A store could change what the replay loads, and any member could spoil an address.
                let spoils = |&(cause, read, _): &(Cause, Operand, u8)| {
                    cause == Cause::ClauseRead(kind) && read.overlaps(register)
                };
                let spoils_own = inst.src.iter().any(|source| source.overlaps(inst.dst[0]));
                u8::from(!kind && inst.src[1].is_some() || spoils_own || self.events.iter().any(spoils))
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
}

impl Guard for Recent {
    fn needed_before(&self, inst: &Inst) -> Option<Inst> {
        let missing =
            self.events.iter().map(|&(cause, register, age)| self.distance(cause, register, inst).saturating_sub(age));
        let missing = missing.max().filter(|&missing| missing > 0)?;
        Some(if self.isa.has(Hardware::WaitStates) {
            Inst::with_imm(s_nop, i32::from(missing) - 1)
        } else {
            Inst::with_imm(s_waitcnt_depctr, DRAIN_VECTOR_ALU)
        })
    }

    fn pass(&mut self, inst: &Inst) {
        let format = inst.op.format();
        let states = match inst.op {
            s_waitcnt_depctr => LONGEST,
            _ if !self.isa.has(Hardware::WaitStates) => format.is_vector_alu().into(),
            s_nop => inst.imm as u8 + 1,
            _ => 1,
        };
        self.events.retain_mut(|(cause, register, age)| match *cause {
            Cause::ClauseRead(kind) | Cause::ClauseWrite(kind) => clause_kind(format) == Some(kind),
            _ => {
                *age += states;
                *age < if register.is_vgpr() && self.isa.has(Hardware::WaitStates) { 2 } else { LONGEST }
            }
        });
        if self.isa.has(Hardware::TranscendentalHazard) {
            return self.note_all(Cause::Transcendental, &inst.dst[..usize::from(is_transcendental(inst.op))]);
        }
        match format {
            Format::Valu | Format::Packed | Format::Interp => {
                // Without DPP, only an interpolation's result is slow to reach a lane read.
                let harmless = !self.isa.has(Feature::Dpp) && format != Format::Interp && inst.dst[0].is_vgpr();
                self.note_all(Cause::VectorWrite, &inst.dst[usize::from(harmless)..]);
            }
            _ if inst.op == s_setreg_b32 => _ = self.note(Cause::SetRegister, Operand::NONE, 0),
            _ if format.is_scalar_alu() && (self.isa.has(Hardware::ScalarLoadHazard) || inst.dst[0] == M0) => {
                self.note_all(Cause::ScalarWrite, &inst.dst)
            }
            _ if format.is_vector_memory() && inst.src[1].dwords > 2 && self.isa.has(Hardware::WideStoreHazard) => {
                self.note_all(Cause::WideStore, &inst.src[1..2]);
            }
            _ => {}
        }
        if let Some(kind) = clause_kind(format).filter(|_| self.replays && inst.dst[0].is_some()) {
            self.note_all(Cause::ClauseRead(kind), &inst.src);
            self.note_all(Cause::ClauseWrite(kind), &inst.dst);
        }
    }

    fn join(&mut self, other: &Recent) -> bool {
        other.events.iter().filter(|&&(cause, register, age)| self.note(cause, register, age)).count() > 0
    }
}

pub fn separate_hazards(blocks: &mut [Vec<Line>], target: &Target) {
    let isa = target.isa;
    if isa.has(Hardware::WaitStates) || isa.has(Hardware::TranscendentalHazard) {
        insert_guards(blocks, Recent { isa, replays: target.replays_accesses(), events: Vec::new() });
    }
}
