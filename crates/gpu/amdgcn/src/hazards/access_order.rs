//! The faults of the first RDNA: accesses that are still reading their SGPRs, and branches between kinds of memory.

use lanewise_gcn_isa::{Format, Inst, Isa, Op, Operand, Waits};

use super::{awaited, scalar_set, wait_for_alu, waits_for};
use crate::flow::Guard;

const NULL: Operand = Operand::new(Operand::NULL, 1);
const EXEC: u128 = 3 << Operand::EXEC;

/// Kinds of access, a bit for each.
type Kinds = u8;
const LDS: Kinds = 1;
const VECTOR_MEMORY: Kinds = 2;

fn kind_of(format: Format) -> Kinds {
    match format {
        Format::Lds => LDS,
        _ if format.is_vector_memory() => VECTOR_MEMORY,
        _ => 0,
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Accesses {
    isa: Isa,
    /// The scalar unit must not write these.
    read_by_vector_access: u128,
    /// The vector unit must not write these.
    read_by_scalar_load: u128,
    /// What the last access may have been.
    latest: Kinds,
    /// The same, if a branch has followed it.
    before_branch: Kinds,
}

impl Accesses {
    pub fn new(isa: Isa) -> Accesses {
        Accesses { isa, read_by_vector_access: 0, read_by_scalar_load: 0, latest: 0, before_branch: 0 }
    }
}

impl Guard for Accesses {
    fn needed_before(&self, inst: &Inst) -> Option<Inst> {
        let format = inst.op.format();
        let saves_exec = format == Format::Sop1 && inst.op.name().contains("saveexec");
        let written = scalar_set(&inst.dst) | if saves_exec { EXEC } else { 0 };
        let kind = kind_of(format);
        let mut guard;
        if format.is_vector_alu() && written & self.read_by_scalar_load != 0 {
            guard = Inst::new(Op::s_mov_b32);
            guard.dst[0] = NULL;
            guard.src[0] = Operand::new(128, 1);
        } else if !format.is_vector_alu() && written & self.read_by_vector_access != 0 {
            guard = wait_for_alu(awaited::MEMORY_SOURCES);
        } else if kind != 0 && self.before_branch & !kind != 0 {
            guard = Inst::new(Op::s_waitcnt_vscnt);
            guard.src[0] = NULL;
        } else {
            return None;
        }
        Some(guard)
    }

    fn pass(&mut self, inst: &Inst) {
        let format = inst.op.format();
        let waits = Waits::of(inst, self.isa.generation);
        if format.is_vector_alu() || waits == Some(Waits::ALL) || waits_for(inst, awaited::MEMORY_SOURCES) {
            self.read_by_vector_access = 0;
        }
        if format.is_scalar_alu() && inst.op != Op::s_waitcnt_vscnt || waits.is_some_and(|waits| waits.km == 0) {
            self.read_by_scalar_load = 0;
        }
        if format == Format::Smem {
            self.read_by_scalar_load |= scalar_set(&inst.src);
        }
        let kind = kind_of(format);
        if kind != 0 {
            self.read_by_vector_access |= scalar_set(&inst.src) | EXEC;
        }
        if kind != 0 || inst.op == Op::s_waitcnt_vscnt && inst.imm == 0 {
            self.latest = kind;
            self.before_branch = 0;
        } else if inst.op.is_branch() {
            self.before_branch = self.latest;
        }
    }

    fn join(&mut self, other: &Accesses) -> bool {
        let before = self.clone();
        self.read_by_vector_access |= other.read_by_vector_access;
        self.read_by_scalar_load |= other.read_by_scalar_load;
        self.latest |= other.latest;
        self.before_branch |= other.before_branch;
        *self != before
    }
}
