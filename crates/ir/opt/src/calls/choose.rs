//! Which functions a kernel should call. Inlining gives faster code, so a call must spare much of it.

use lanewise_base::Result;
use lanewise_kir::{Cfg, FuncId, Function, InstData, Module, Op, SecondaryMap};

use super::callee::needs_its_kernel;
use crate::inline::CallGraph;

// These three count instructions before optimisation, of which about a quarter remain.
/// A kernel that stays smaller with everything inlined compiles in a tenth of a second.
const AFFORDABLE_KERNEL: u64 = 40_000;
const LEAST_CALLEE: u64 = 400;
/// What a function's further copies must come to.
const LEAST_SAVING: u64 = 4_000;

/// A value that crosses a call is stored and loaded, and so is each that the caller has in a register.
const INSTRUCTIONS_PER_CROSSING: usize = 6;
const REGISTERS_SAVED: usize = 8;

/// `None` if there are none.
pub fn callees(module: &Module, kernel: FuncId) -> Result<Option<SecondaryMap<FuncId, bool>>> {
    let graph = CallGraph::new(module, kernel, |_, _| true)?;
    let mut copies = SecondaryMap::<FuncId, u64>::new();
    copies[kernel] = 1;
    let mut whole_size = 0u64;
    for &id in graph.callees_first.iter().rev() {
        whole_size = whole_size.saturating_add(copies[id].saturating_mul(graph.own_sizes[id]));
        graph.inlined[id].iter().for_each(|&callee| copies[callee] = copies[callee].saturating_add(copies[id]));
    }
    let is_affordable = whole_size <= AFFORDABLE_KERNEL;
    if is_affordable && !graph.callees_first.iter().any(|&id| module.functions[id].no_inline) {
        return Ok(None);
    }

    let mut is_chosen = SecondaryMap::<FuncId, bool>::new();
    let mut is_hopeless = SecondaryMap::<FuncId, bool>::new();
    // With the callees that are not chosen.
    let mut sizes = SecondaryMap::<FuncId, u64>::new();
    for &id in &graph.callees_first {
        let func = &module.functions[id];
        let inner = graph.inlined[id].iter().filter(|&&callee| !is_chosen[callee]);
        sizes[id] = inner.map(|&callee| sizes[callee]).fold(graph.own_sizes[id], u64::saturating_add);
        is_hopeless[id] = func.has_op(needs_its_kernel) || graph.inlined[id].iter().any(|&callee| is_hopeless[callee]);
        let saves = sizes[id] >= LEAST_CALLEE && sizes[id].saturating_mul(copies[id] - 1) >= LEAST_SAVING;
        is_chosen[id] = id != kernel && !is_hopeless[id] && (func.no_inline || (saves && !is_affordable));
    }
    Ok(is_chosen.values().any(|&chosen| chosen).then_some(is_chosen))
}

/// Of a closed function, which is optimised.
pub fn is_worth_a_call(func: &Function) -> bool {
    let crossings = func.params().len() + func.result_types.len() + REGISTERS_SAVED;
    // A call inside it costs as much again.
    let cost = |data: &InstData| match data.op {
        Op::Call(_) => INSTRUCTIONS_PER_CROSSING * (data.args.len() + data.results().len() + REGISTERS_SAVED),
        _ => 1,
    };
    func.insts_in(&Cfg::new(func).order).map(cost).sum::<usize>() >= INSTRUCTIONS_PER_CROSSING * crossings
}
