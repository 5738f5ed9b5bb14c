//! RDNA 4's vector unit keeps the pairs of SGPRs that it has read. A later write to such a pair must have landed before
//! either ALU reads it again.

use lanewise_gcn_isa::{Format, Inst, Op, Operand};

use super::{awaited, scalar_set, wait_for_alu, waits_for};
use crate::flow::Guard;
use crate::mir::Code;

const VCC: u128 = 3 << Operand::VCC;
/// All but M0 and EXEC.
const AFFECTED: u128 = (1 << Operand::M0) - 1;
const EVEN: u128 = u128::MAX / 3;

/// Sets of registers.
#[derive(Clone, PartialEq, Eq)]
pub struct Sgprs {
    kept: u128,
    written_by_scalar_unit: u128,
    written_by_vector_unit: u128,
}

fn whole_pairs(set: u128) -> u128 {
    3 * ((set | set >> 1) & EVEN)
}

fn sources(inst: &Inst) -> u128 {
    let implied = match inst.op {
        Op::v_div_fmas_f32 | Op::v_div_fmas_f64 => VCC,
        Op::s_addk_i32 | Op::s_mulk_i32 => scalar_set(&inst.dst),
        // The code on the other side cannot know what is pending.
        Op::s_swappc_b64 | Op::s_setpc_b64 => AFFECTED,
        _ => 0,
    };
    scalar_set(&inst.src) & AFFECTED | implied
}

impl Sgprs {
    pub fn at_entry(code: &Code) -> Sgprs {
        let kept = if code.is_callable { AFFECTED } else { 0 };
        Sgprs { kept, written_by_scalar_unit: 0, written_by_vector_unit: 0 }
    }
}

impl Guard for Sgprs {
    fn needed_before(&self, inst: &Inst) -> Option<Inst> {
        let format = inst.op.format();
        if !format.is_vector_alu() && !format.is_scalar_alu() {
            return None;
        }
        let read = sources(inst);
        // The scalar unit waits by itself for what the vector unit writes.
        let waits_itself = format.is_scalar_alu() && !matches!(inst.op, Op::s_swappc_b64 | Op::s_setpc_b64);
        let from_vector_unit = if waits_itself { 0 } else { read & self.written_by_vector_unit };
        let reasons = [
            (read & self.written_by_scalar_unit, awaited::SCALAR_RESULTS),
            (from_vector_unit & VCC, awaited::VECTOR_VCC),
            (from_vector_unit & !VCC, awaited::VECTOR_SGPRS),
        ];
        let fields = reasons.into_iter().filter(|&(registers, _)| registers != 0).map(|(_, field)| field).sum();
        (fields != 0).then(|| wait_for_alu(fields))
    }

    fn pass(&mut self, inst: &Inst) {
        let format = inst.op.format();
        let drains = matches!(format, Format::Smem | Format::Buffer | Format::Typed);
        if drains || waits_for(inst, awaited::SCALAR_RESULTS) {
            self.written_by_scalar_unit = 0;
        }
        if drains || waits_for(inst, awaited::VECTOR_VCC) {
            self.written_by_vector_unit &= !VCC;
        }
        if drains || waits_for(inst, awaited::VECTOR_SGPRS) {
            self.written_by_vector_unit &= VCC;
        }
        let written = scalar_set(&inst.dst);
        let written = if written & VCC != 0 { written | VCC } else { written };
        if format.is_vector_alu() {
            self.kept |= whole_pairs(sources(inst));
            self.written_by_vector_unit |= written & self.kept;
        } else if format.is_scalar_alu() {
            let read = sources(inst);
            self.written_by_vector_unit &= !(if read & VCC != 0 { read | VCC } else { read });
            if inst.op == Op::s_swappc_b64 {
                self.kept = AFFECTED;
            }
            self.written_by_scalar_unit |= written & self.kept;
        }
    }

    fn join(&mut self, other: &Sgprs) -> bool {
        let before = self.clone();
        self.kept |= other.kept;
        self.written_by_scalar_unit |= other.written_by_scalar_unit;
        self.written_by_vector_unit |= other.written_by_vector_unit;
        *self != before
    }
}
