//! Keeps instructions apart where hardware does not. Needs real registers and all waits; only adds instructions.
//!
//! AMD's manuals list the wait states of generations 6 to 9 and of CDNA. The faults of RDNA are known from what LLVM
//! does about them.

mod access_order;
mod sgpr_reuse;
mod vector_results;
mod wait_states;

use lanewise_gcn_isa::{Inst, Op, Operand};

use crate::Target;
use crate::flow::insert_guards;
use crate::hardware::Hardware;
use crate::mir::{Code, Line};

/// The fields of `s_waitcnt_depctr`. It waits for those that are zero.
pub mod awaited {
    pub const SCALAR_RESULTS: i32 = 0x0001;
    pub const VECTOR_VCC: i32 = 0x0002;
    pub const MEMORY_SOURCES: i32 = 0x001c;
    pub const VECTOR_SGPRS: i32 = 0x0e00;
    pub const VECTOR_RESULTS: i32 = 0xf000;
}

pub fn wait_for_alu(fields: i32) -> Inst {
    Inst::with_imm(Op::s_waitcnt_depctr, (!fields as i16).into())
}

fn waits_for(inst: &Inst, field: i32) -> bool {
    inst.op == Op::s_waitcnt_depctr && inst.imm & field == 0
}

fn is_transcendental(op: Op) -> bool {
    matches!(op.name().get(..5), Some("v_exp" | "v_log" | "v_rcp" | "v_rsq" | "v_sqr" | "v_sin" | "v_cos"))
}

/// A bit for each scalar register among `operands`.
fn scalar_set(operands: &[Operand]) -> u128 {
    let scalars = operands.iter().filter(|operand| operand.is_scalar());
    scalars.fold(0, |set, operand| set | ((1 << operand.dwords) - 1) << operand.code)
}

pub fn separate_hazards(blocks: &mut [Vec<Line>], code: &Code, target: &Target) {
    let isa = target.isa;
    if isa.has(Hardware::WaitStates) || target.replays_accesses() {
        insert_guards(blocks, wait_states::Recent::new(target));
    }
    if isa.has(Hardware::AccessOrderHazards) {
        insert_guards(blocks, access_order::Accesses::new(isa));
    }
    if isa.has(Hardware::TranscendentalHazard) || isa.has(Hardware::WmmaHazard) {
        insert_guards(blocks, vector_results::Fresh::new(isa));
    }
    if isa.has(Hardware::SgprReuseHazard) {
        insert_guards(blocks, sgpr_reuse::Sgprs::at_entry(code));
    }
}
