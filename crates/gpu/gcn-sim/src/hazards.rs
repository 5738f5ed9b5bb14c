//! The distances between instructions that hardware does not enforce itself.

use lanewise_gcn_isa::{Form, Format, Inst, Isa, Op, Operand};

use crate::Outcome;
use crate::rules::Rule;

pub struct Hazards {
    isa: Isa,
    /// Wait states so far.
    clock: u64,
    /// The clock just after each register's last write by the vector and by the scalar ALU.
    vector_write: Box<[u64; 512]>,
    scalar_write: [u64; 128],
    /// The clock from which each VGPR holds the result of the last MFMA that wrote it.
    matrix_done: Box<[u64; 512]>,
    /// The result of the last instruction, if that was a transcendental.
    last_transcendental: Operand,
    setreg: u64,
    /// The data of a store of more than 64 bits, if that was the last instruction.
    wide_store: Operand,
    /// Results of transcendentals, with how many vector and transcendental instructions have followed.
    transcendentals: Vec<(Operand, u8, u8)>,
}

fn is_transcendental(op: Op) -> bool {
    ["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"].iter().any(|x| op.name().starts_with(x))
}

/// The fewest wait states that an MFMA of this size takes on any generation.
fn matrix_latency(op: Op) -> u64 {
    match op.matrix_shape().map(|shape| shape.size) {
        Some(32) => 11,
        Some(16) => 7,
        _ => 4,
    }
}

impl Hazards {
    pub fn new(isa: Isa) -> Hazards {
        Hazards {
            isa,
            clock: 100,
            vector_write: Box::new([0; 512]),
            scalar_write: [0; 128],
            matrix_done: Box::new([0; 512]),
            last_transcendental: Operand::NONE,
            setreg: 0,
            wide_store: Operand::NONE,
            transcendentals: Vec::new(),
        }
    }

    fn distance(&self, written: &[u64], operands: &[Operand], needed: u64, what: &str) -> Outcome {
        let registers = operands.iter().flat_map(|operand| operand.registers());
        let passed = self.clock - registers.filter_map(|register| written.get(register)).max().unwrap_or(&0);
        if passed < needed {
            Err(format!("hazard: {what} needs {needed} wait states, and has {passed}"))
        } else {
            Ok(())
        }
    }

    pub fn check(&self, inst: &Inst) -> Outcome {
        let op = inst.op;
        let format = op.format();
        let reads = |register: Operand| inst.src.iter().any(|source| source.overlaps(register));
        if format.is_vector_alu() && self.transcendentals.iter().any(|&(result, ..)| reads(result)) {
            return Err("hazard: a transcendental's result is read without s_waitcnt_depctr".into());
        }
        let is_multiply_add = matches!(op, Op::v_mad_u64_u32 | Op::v_mad_i64_i32);
        if is_multiply_add && self.isa.has(Rule::MultiplyAddOverlap) && reads(inst.dst[0]) {
            return Err("hazard: the result of a 64-bit multiply-add overlaps a source".into());
        }
        if !self.isa.has(Rule::CountsWaitStates) {
            return Ok(());
        }
        let by_vector_alu = &self.vector_write[..128];
        // An MFMA may add to the sum that another is still making.
        let awaited = if format == Format::Matrix { &inst.src[..2] } else { &inst.src[..] };
        if awaited.iter().flat_map(|source| source.registers()).any(|register| self.matrix_done[register] > self.clock)
        {
            return Err("hazard: the result of an MFMA is read without its wait states".into());
        }
        if format == Format::Matrix {
            self.distance(&self.vector_write[..], &inst.src, 2, "an MFMA after a write of its VGPR")?;
        }
        if format.is_vector_alu() && self.isa.has(Rule::ShortForwardingPaths) {
            self.distance(by_vector_alu, &inst.src, 2, "a vector instruction after a vector write of its SGPR")?;
            if matches!(op, Op::v_readlane_b32 | Op::v_readfirstlane_b32) {
                self.distance(&self.vector_write[..], &inst.src[..1], 1, "a lane read after a write of its VGPR")?;
            }
            if reads(self.last_transcendental) && !is_transcendental(op) {
                return Err("hazard: reading a transcendental's result needs 1 wait state".into());
            }
        }
        if format == Format::Smem && self.isa.has(Rule::ScalarLoadAfterWrite) {
            self.distance(by_vector_alu, &inst.src, 4, "a scalar load after a vector write of its SGPR")?;
            if inst.src[0].dwords == 4 {
                self.distance(&self.scalar_write, &inst.src[..1], 4, "s_buffer_load after a write of its resource")?;
            }
        }
        if format.is_vector_memory() && self.isa.has(Rule::AccessAfterVectorWrite) {
            self.distance(by_vector_alu, &inst.src, 5, "a memory access after a vector write of its SGPR")?;
        }
        if format.is_vector_alu() && inst.dst[0].overlaps(self.wide_store) {
            return Err("hazard: overwriting the data of a wide store needs 1 wait state".into());
        }
        if inst.form == Form::Dpp {
            self.distance(&self.vector_write[..], &inst.src, 2, "DPP after a write of its VGPR")?;
            self.distance(by_vector_alu, &[Operand::new(Operand::EXEC, 2)], 5, "DPP after a vector write of EXEC")?;
        }
        let m0 = [Operand::new(Operand::M0, 1)];
        match op {
            Op::v_div_fmas_f32 | Op::v_div_fmas_f64 => self.distance(
                by_vector_alu,
                &[Operand::new(Operand::VCC, 2)],
                4,
                "v_div_fmas after a vector write of VCC",
            ),
            Op::v_readlane_b32 | Op::v_writelane_b32 => {
                self.distance(by_vector_alu, &inst.src[1..], 4, "a lane select after a vector write of its SGPR")
            }
            Op::s_sendmsg if self.isa.has(Rule::MessageAfterM0) => {
                self.distance(&self.scalar_write, &m0, 1, "s_sendmsg after a write of M0")
            }
            Op::s_movrels_b32 | Op::s_movreld_b32 if self.isa.has(Rule::RelativeMoveAfterM0) => {
                self.distance(&self.scalar_write, &m0, 1, "s_movrel after a write of M0")
            }
            Op::s_getreg_b32 if self.clock - self.setreg < 2 => Err("hazard: s_getreg needs 2 wait states".into()),
            _ => Ok(()),
        }
    }

    pub fn issue(&mut self, inst: &Inst, dual: Option<&Inst>) {
        let format = inst.op.format();
        self.clock += if inst.op == Op::s_nop { 1 + (inst.imm as u64 & 15) } else { 1 };
        for register in inst.dst.iter().chain(dual.map(|dual| &dual.dst[0])).flat_map(|result| result.registers()) {
            if format == Format::Matrix {
                self.matrix_done[register] = self.clock + matrix_latency(inst.op);
            } else if format.is_vector_alu() {
                self.vector_write[register] = self.clock;
            } else if format.is_scalar_alu() {
                self.scalar_write[register] = self.clock;
            }
        }
        if matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32) {
            self.setreg = self.clock;
        }
        // A buffer store with its offset in a register is slow enough to be safe.
        let exposed = format == Format::Flat || format.is_vector_memory() && !inst.src[3].is_scalar();
        let wide = exposed && inst.src[1].dwords > 2 && self.isa.has(Rule::WriteAfterWideStore);
        self.wide_store = if wide { inst.src[1] } else { Operand::NONE };
        if self.isa.has(Rule::ShortForwardingPaths) {
            self.last_transcendental = if is_transcendental(inst.op) { inst.dst[0] } else { Operand::NONE };
        }
        if !self.isa.has(Rule::ReadAfterTranscendental) {
            return;
        }
        let drains = inst.op == Op::s_waitcnt_depctr && inst.imm >> 12 & 15 == 0;
        if drains || format.is_vector_memory() || format == Format::Lds {
            self.transcendentals.clear();
        } else if format.is_vector_alu() {
            let transcendental = is_transcendental(inst.op);
            self.transcendentals.retain_mut(|(_, vector, others)| {
                *vector += 1;
                *others += u8::from(transcendental);
                *vector < 6 && *others < 2
            });
            self.transcendentals.extend(transcendental.then_some((inst.dst[0], 0, 0)));
        }
    }
}
