//! Orders a block of wide code chunk by chunk, where doing each operation for all chunks in turn would run out of
//! registers. That happens where a gang is wide for the sake of its packed values.

use lanewise_kir::{Block, Flags, Function, Inst, InstData, SecondaryMap, Value};
use rustc_hash::FxHashMap;

/// How far through its gang a vector's lanes start, in 256ths.
pub type Phases = SecondaryMap<Value, Option<u8>>;

pub fn by_chunks_if_better(func: &mut Function, block: Block, phases: &Phases, registers: u32) {
    let insts = &func.blocks[block].insts;
    let demand = peak_demand(func, insts);
    if demand + 2 <= registers {
        return;
    }
    let phases = phases_of_insts(func, insts, phases);
    let in_parts = |count: u32| {
        let mut sorted: Vec<(u8, Inst)> = phases.iter().copied().zip(insts.iter().copied()).collect();
        sorted.sort_by_key(|&(phase, _)| u32::from(phase) * count / 256);
        let sorted: Vec<Inst> = sorted.into_iter().map(|(_, inst)| inst).collect();
        (peak_demand(func, &sorted), sorted)
    };
    // Two chunks side by side hide each other's latency.
    let halves = Some(in_parts(2)).filter(|(demand, _)| demand + 2 <= registers);
    let (new_demand, sorted) = halves.unwrap_or_else(|| in_parts(256));
    if new_demand < demand {
        func.blocks[block].insts = sorted;
    }
}

/// The most vectors that are made in the block and wait for a use there.
fn peak_demand(func: &Function, insts: &[Inst]) -> u32 {
    let mut is_live = FxHashMap::<Value, bool>::default();
    let is_local = |data: &&InstData| !data.args.is_empty() && data.op != lanewise_kir::Op::Splat;
    let made = insts.iter().map(|&inst| &func.insts[inst]).filter(is_local).flat_map(InstData::results);
    is_live.extend(made.filter(|&value| func.ty(value).is_wide()).map(|value| (value, false)));
    let mut live = 0;
    let mut peak = 0;
    for data in insts.iter().rev().map(|&inst| &func.insts[inst]) {
        live -= data.results().filter(|result| is_live.get(result) == Some(&true)).count() as u32;
        for arg in &data.args {
            live += u32::from(is_live.get_mut(arg).is_some_and(|is_live| !std::mem::replace(is_live, true)));
        }
        peak = peak.max(live);
    }
    peak
}

/// Sorting by them keeps each instruction after its operands, and accesses of memory that may change in their order.
fn phases_of_insts(func: &Function, insts: &[Inst], phases: &Phases) -> Vec<u8> {
    let is_ordered = |data: &InstData| data.must_run() || !(data.op.is_pure() || data.flags.has(Flags::INVARIANT));
    let own_phase = |data: &InstData| data.results().next().and_then(|result| phases[result]);
    let mut of_value = FxHashMap::<Value, u8>::default();
    let mut of_last_effect = 0;
    let mut of_any_access = 0;
    let mut earliest = Vec::new();
    for data in insts.iter().map(|&inst| &func.insts[inst]) {
        let of_operands = data.args.iter().filter_map(|arg| of_value.get(arg).copied());
        let mut phase = of_operands.chain(own_phase(data)).max().unwrap_or(0);
        if is_ordered(data) {
            phase = phase.max(if data.must_run() { of_any_access } else { of_last_effect });
            of_any_access = of_any_access.max(phase);
            of_last_effect = if data.must_run() { phase } else { of_last_effect };
        }
        of_value.extend(data.results().map(|result| (result, phase)));
        earliest.push(phase);
    }
    // A step in between, which has no phase of its own, waits for its first use.
    let mut first_use = FxHashMap::<Value, u8>::default();
    for (data, phase) in insts.iter().map(|&inst| &func.insts[inst]).zip(&mut earliest).rev() {
        if !is_ordered(data) && own_phase(data).is_none() {
            *phase = data.results().filter_map(|result| first_use.get(&result).copied()).min().unwrap_or(*phase);
        }
        for &arg in &data.args {
            first_use.entry(arg).and_modify(|known| *known = (*known).min(*phase)).or_insert(*phase);
        }
    }
    earliest
}
