//! Leaves only the operations that selection has instructions for.

mod counters;
mod pointers;
mod unroll;

use lanewise_kir::{AtomicOp, Cfg, Function, Heat, Op};
use lanewise_legalize::{Atomic, AtomicSupport, NarrowTypes, Operation, Support, Table};
use lanewise_opt::{hoist, run_pass, simplify, sink};

use crate::LANES;

pub fn prepare(func: &mut Function) {
    let table = Table {
        narrow_types: NarrowTypes::InWords,
        register_lanes: LANES,
        operations: &operations,
        atomics: &atomics,
        ..Table::COMPLETE
    };
    lanewise_legalize::legalize(func, &table);
    run_pass("hoist", func, hoist);
    simplify(func);
    run_pass("sink", func, sink);
    spread_cold(func);
    run_pass("unroll_short", func, unroll::unroll_short_loops);
    run_pass("step_pointers", func, pointers::step_pointers);
    run_pass("drop_counters", func, counters::drop_counters);
}

/// What only cold blocks lead to is cold.
fn spread_cold(func: &mut Function) {
    let cfg = Cfg::new(func);
    for &block in &cfg.order[1..] {
        let mut earlier = cfg.predecessors(block).iter().filter(|&&from| cfg.position(from) < cfg.position(block));
        if earlier.all(|&from| func.blocks[from].is_cold()) {
            func.blocks[block].heat = func.blocks[block].heat.max(Heat::Cold);
        }
    }
}

fn operations(Operation { op, from, to }: Operation) -> Support {
    let is_long = from.bits() == 64;
    match op {
        // NEON's estimates have 8 bits, and with the step that they need are no faster than a division.
        Op::CopySign | Op::RcpEstimate | Op::RsqrtEstimate => Support::Expanded,
        Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat | Op::Popcount => Support::native_if(to.is_wide()),
        _ if !to.is_wide() => Support::Native,
        Op::SToF | Op::UToF if is_long && to.bits() == 32 => Support::LaneByLane,
        Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::Clz => Support::native_if(!is_long),
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => Support::native_if(is_long),
        Op::Rotl | Op::Ctz => Support::Expanded,
        _ => Support::Native,
    }
}

fn atomics(atomic: Atomic) -> AtomicSupport {
    match atomic.op {
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareSwap => AtomicSupport::OnBits,
        AtomicOp::Add | AtomicOp::Sub | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => AtomicSupport::Native,
        _ => AtomicSupport::Loop,
    }
}
