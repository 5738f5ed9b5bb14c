//! A wave's registers, and the loop that fetches, checks and executes.

use lanewise_gcn_isa::{Decoded, Form, Format, Inst, Isa, Kind, Op, Operand};

use crate::Outcome;
use crate::access::Access;
use crate::code_object::Descriptor;
use crate::hazards::Hazards;
use crate::memory::{GARBAGE, Memory, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::rules::Rule;
use crate::vector::Operation;
use crate::waits::Counters;

/// An instruction with what its name means, worked out once.
pub struct Step {
    pub inst: Inst,
    pub dwords: usize,
    pub operation: Option<Operation>,
    pub access: Option<Access>,
    pub dual: Option<Box<Step>>,
}

pub struct Program {
    pub isa: Isa,
    code: Vec<u8>,
    steps: Vec<Option<Box<Step>>>,
}

impl Program {
    pub fn new(isa: Isa, code: Vec<u8>) -> Program {
        Program { isa, steps: std::iter::repeat_with(|| None).take(code.len() / 4).collect(), code }
    }

    fn fetch(&mut self, offset: u64) -> Outcome<&Step> {
        let slot = self.steps.get_mut(offset as usize / 4).ok_or("the program counter left the code")?;
        if let Some(step) = slot {
            return Ok(step);
        }
        let code = &self.code[offset as usize..];
        let unknown = || format!("an unknown instruction, {:02x?}, at {offset:#x}", &code[..code.len().min(8)]);
        let Decoded { inst, dual, dwords } = Inst::decode(self.isa, code).ok_or_else(unknown)?;
        let isa = self.isa;
        let step = |inst: Inst, dual| {
            Box::new(Step { inst, dwords, operation: Operation::of(inst.op, isa), access: Access::of(inst.op), dual })
        };
        Ok(slot.insert(step(inst, dual.map(|inst| step(inst, None)))))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub isa: Isa,
    pub state: State,
    /// From the start of the image.
    pub pc: u64,
    pub sgprs: [u32; 128],
    pub vgprs: Vec<[u32; 64]>,
    pub scc: bool,
    /// The MODE register: rounding in bits 0 to 3, denormals in 4 to 7.
    pub mode: u32,
    /// Each lane's bytes, one lane after another.
    pub scratch: Vec<u8>,
    pub scratch_offset: u32,
    /// Whether `s_setreg_b32` has set FLAT_SCRATCH, which generation 10 has no operand for.
    pub flat_scratch_set: bool,
    /// Whether `s_barrier_signal` has run since the last `s_barrier_wait`.
    pub has_signalled: bool,
    pub executed: u64,
    sgpr_count: usize,
    counters: Counters,
    hazards: Hazards,
}

/// The numbers of the set bits.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    pub fn new(isa: Isa, descriptor: &Descriptor, scratch_bytes: usize, scratch_offset: u32) -> Wave {
        let vgpr_count = ((descriptor.rsrc1 & 63) + 1) * isa.vgpr_granule();
        Wave {
            isa,
            state: State::Running,
            pc: descriptor.entry,
            sgprs: [GARBAGE; 128],
            vgprs: vec![[GARBAGE; 64]; vgpr_count.min(256) as usize],
            scc: false,
            mode: descriptor.rsrc1 >> 12 & 0xff,
            scratch: vec![GARBAGE as u8; scratch_bytes * isa.lanes() as usize],
            scratch_offset,
            flat_scratch_set: false,
            has_signalled: false,
            executed: 0,
            sgpr_count: if isa.has(Rule::AllSgprsAllocated) {
                106
            } else {
                8 * ((descriptor.rsrc1 as usize >> 6 & 15) + 1)
            },
            counters: Counters::new(isa),
            hazards: Hazards::new(isa),
        }
    }

    pub fn mask(&self, code: u16) -> u64 {
        self.get(Operand::new(code, self.isa.mask_dwords()), Kind::Mask, 0)
    }

    pub fn exec(&self) -> u64 {
        self.mask(Operand::EXEC)
    }

    /// The value of an operand that is no VGPR.
    pub fn get(&self, operand: Operand, kind: Kind, literal: u32) -> u64 {
        let code = usize::from(operand.code);
        let value = match operand.code {
            Operand::NULL => 0,
            ..128 if operand.dwords == 1 => self.sgprs[code].into(),
            ..128 => u64::from(self.sgprs[code]) | u64::from(self.sgprs[(code + 1) % 128]) << 32,
            Operand::LITERAL if kind == Kind::F64 => u64::from(literal) << 32,
            Operand::LITERAL => literal.into(),
            Operand::SCC => self.scc.into(),
            Operand::SHARED_BASE => SHARED_APERTURE,
            Operand::PRIVATE_BASE => PRIVATE_APERTURE,
            _ => operand.inline_value(kind).unwrap_or(GARBAGE.into()),
        };
        if operand.dwords == 1 { value & 0xffff_ffff } else { value }
    }

    pub fn set(&mut self, operand: Operand, value: u64) {
        for (register, half) in operand.registers().zip([value as u32, (value >> 32) as u32]) {
            self.sgprs[register] = half;
        }
    }

    /// The registers of a VGPR operand.
    pub fn vector(&mut self, operand: Operand) -> &mut [[u32; 64]] {
        &mut self.vgprs[usize::from(operand.code & 255)..][..operand.dwords.into()]
    }

    /// The first 64 bits of a VGPR operand in one lane; zero for an absent one.
    pub fn lane(&self, operand: Operand, lane: usize) -> u64 {
        let dword = |index: usize| u64::from(self.vgprs[usize::from(operand.code & 255) + index][lane]);
        match operand.dwords {
            0 => 0,
            1 => dword(0),
            _ => dword(0) | dword(1) << 32,
        }
    }

    /// Runs to the next barrier or to the end.
    pub fn run(&mut self, program: &mut Program, memory: &mut Memory, limit: u64) -> Outcome {
        self.state = State::Running;
        while self.state == State::Running {
            let pc = self.pc;
            let isa = self.isa;
            let step = program.fetch(pc)?;
            self.pc += 4 * step.dwords as u64;
            self.executed += 1;
            if self.executed > limit {
                return Err(format!("a wave is still running after {limit} instructions"));
            }
            self.execute(step, memory).map_err(|fault| format!("`{}` at {pc:#x}: {fault}", step.inst.text(isa)))?;
        }
        Ok(())
    }

    fn check_registers(&self, inst: &Inst) -> Outcome {
        for operand in inst.dst.iter().chain(&inst.src) {
            let end = operand.registers().end;
            let beyond = match operand.code {
                _ if !operand.is_some() => false,
                Operand::VGPR.. => end - 256 > self.vgprs.len(),
                code if code < self.isa.sgprs() => end > self.sgpr_count,
                code => code < 128 && end > 128,
            };
            if operand.is_vgpr() && operand.code % u16::from(self.isa.vgpr_alignment(operand.dwords)) != 0 {
                return Err("a tuple of VGPRs that starts at an odd one".into());
            }
            if beyond {
                return Err("a register beyond those that the descriptor asks for".into());
            }
        }
        Ok(())
    }

    fn execute(&mut self, step: &Step, memory: &mut Memory) -> Outcome {
        let inst = &step.inst;
        for half in std::iter::once(step).chain(step.dual.as_deref()) {
            self.check_registers(&half.inst)?;
            let is_flat = inst.op.format() == Format::Flat && inst.form == Form::Plain;
            let in_lds = |lane| self.lane(inst.src[0], lane) >> 32 == SHARED_APERTURE >> 32;
            self.counters.reaches_lds = is_flat && lanes(self.exec()).any(in_lds);
            self.counters.check(half)?;
            self.hazards.check(&half.inst)?;
        }
        self.counters.issue(step);
        self.hazards.issue(inst, step.dual.as_ref().map(|dual| &dual.inst));
        match inst.op.format() {
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => self.scalar_alu(inst),
            Format::Sopp => self.program_control(inst),
            _ if inst.op.is_matrix_product() => self.matrix_product(inst),
            Format::Valu | Format::Packed => self.vector_alu(step),
            Format::Smem => self.scalar_memory(inst, memory),
            Format::Lds
                if (Op::ds_permute_b32..=Op::ds_bpermute_b32).contains(&inst.op) || inst.op == Op::ds_swizzle_b32 =>
            {
                self.permute(inst);
                Ok(())
            }
            // With one wave running at a time, caches hold nothing.
            Format::Buffer | Format::Flat if !inst.dst[0].is_some() && !inst.src[1].is_some() => Ok(()),
            _ => self.vector_memory(inst, step.access.as_ref().ok_or(NOT_SIMULATED)?, memory),
        }
    }
}

pub const NOT_SIMULATED: &str = "the simulator does not run this instruction";
