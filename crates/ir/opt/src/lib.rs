//! Passes and analyses on `kir`. Internal to Lanewise: no stable interface.
//!
//! A back end takes a kernel through [`inline_calls`] and [`optimize`], has `math` expanded, calls [`simplify`] and
//! the legaliser, and then, if it needs structured control flow, [`structurize`] and [`Shapes`].
#![forbid(unsafe_code)]

mod alias;
mod block_copies;
mod calls;
mod cleanup;
mod compose;
mod counters;
mod dead;
mod edit;
mod hoist;
mod inline;
mod loads;
mod merge;
mod number;
mod pointers;
mod pressure;
mod promote;
mod reducible;
mod rotate;
mod shapes;
mod sink;
mod spaces;
mod ssa;
mod structure;
mod subgroups;
mod thread;
mod unroll;
mod waits;

pub use alias::{Access, may_alias, root_of, roots_may_alias, split_offset};
pub use calls::{CallKeeper, CalleeMemory};
pub use compose::{atomic_result, pack_integers, plain_atomic};
pub use dead::{remove_dead_code, use_counts};
pub use edit::{Copier, Substitution, add_forwarder, clone_blocks, redirect, replace_params, rewrite};
pub use hoist::hoist;
pub use inline::{MAX_INLINED_INSTRUCTIONS, inline_calls, inline_where};
pub use merge::merge_accesses;
pub use pointers::{Roots, resolve_pointers};
pub use pressure::order_for_registers;
pub use promote::components;
pub use shapes::{FirstLane, Guessing, Limits, Room, Rule, Shape, Shapes};
pub use sink::sink;
pub use spaces::{infer_spaces, make_parameters_global};
pub use ssa::repair as repair_ssa;
pub use structure::{
    MAX_NESTING, Node, Structured, blocks_of, first_block, last_block, loops_of, passing_side, structurize,
};
pub use subgroups::{SubgroupIds, linear_local_id, settle_subgroups, uses_subgroups};
pub use thread::thread_jumps;
pub use waits::{take_turns, waiting_loops};

use lanewise_base::Trace;
use lanewise_kir::{Function, Module, verify_function};

/// Each round can unroll one more level of a loop nest and promote one more level of pointers.
const ROUNDS: usize = 8;

/// Runs one pass under the trace switches, and says whether it changed the function.
pub fn run_pass(name: &str, func: &mut Function, pass: impl FnOnce(&mut Function) -> bool) -> bool {
    let trace = Trace::get();
    if trace.skips(name) {
        return false;
    }
    let changed = trace.timed(name, || pass(func));
    if trace.prints(name) {
        eprintln!("; after {name}\n{func}");
    }
    if changed
        && trace.verifies()
        && let Err(fault) = verify_function(func)
    {
        panic!("after {name}: {fault}\n{func}");
    }
    changed
}

/// Folds, numbers values, tidies the graph and drops dead code, until little more is to be had.
pub fn simplify(func: &mut Function) {
    run_pass("simplify", func, |func| {
        for _ in 0..ROUNDS {
            let learned = number::number_values(func);
            remove_dead_code(func);
            if !(cleanup::tidy_graph(func) | learned) {
                break;
            }
        }
        true
    });
}

/// A pass that needs nothing but the function and its module. It says whether it changed the function.
#[derive(Clone, Copy)]
pub struct Pass {
    /// For `LANEWISE_TRACE` and for tests.
    pub name: &'static str,
    pub run: fn(&mut Function, &Module) -> bool,
}

const PROMOTE: Pass = Pass { name: "promote", run: |func, _| promote::promote_slots(func) };
const SPACES: Pass = Pass { name: "spaces", run: |func, _| infer_spaces(func) };
const CONSTANT_LOADS: Pass = Pass { name: "constant_loads", run: loads::fold_constant_loads };
const THREAD: Pass = Pass { name: "thread", run: |func, _| thread::thread_jumps_keeping_locks(func) };
const ROTATE: Pass = Pass { name: "rotate", run: |func, _| rotate::rotate_loops(func) };
const UNROLL: Pass = Pass { name: "unroll", run: |func, _| unroll::unroll_loops(func, unroll::growth_limit(func)) };
const COUNTERS: Pass = Pass { name: "counters", run: |func, _| counters::drop_widened_counters(func) };
const BLOCK_COPIES: Pass = Pass { name: "block_copies", run: |func, _| block_copies::expand_block_copies(func) };
const INVARIANT_LOADS: Pass = Pass { name: "invariant_loads", run: |func, _| loads::mark_invariant_loads(func) };
const HOIST: Pass = Pass { name: "hoist", run: |func, _| hoist(func) };
const SINK: Pass = Pass { name: "sink", run: |func, _| sink(func) };
const TURNS: Pass = Pass { name: "turns", run: |func, _| take_turns(func) };

pub const PASSES: [Pass; 12] = [
    PROMOTE,
    SPACES,
    CONSTANT_LOADS,
    THREAD,
    ROTATE,
    UNROLL,
    COUNTERS,
    BLOCK_COPIES,
    INVARIANT_LOADS,
    HOIST,
    SINK,
    TURNS,
];

/// Runs a pass, and simplifies what it changed.
fn step(name: &str, func: &mut Function, pass: impl FnOnce(&mut Function) -> bool) -> bool {
    let changed = run_pass(name, func, pass);
    if changed {
        simplify(func);
    }
    changed
}

/// The whole optimiser, for a function whose calls are inlined. Leaves no block copy or fill.
pub fn optimize(func: &mut Function, module: &Module) {
    run_pass(PROMOTE.name, func, promote::promote_slots);
    simplify(func);
    // One limit for all rounds, which would otherwise multiply.
    let growth_limit = unroll::growth_limit(func);
    for _ in 0..ROUNDS {
        let mut changed = false;
        for pass in [PROMOTE, SPACES, CONSTANT_LOADS, THREAD, ROTATE] {
            changed |= step(pass.name, func, |func| (pass.run)(func, module));
        }
        changed |= step(UNROLL.name, func, |func| unroll::unroll_loops(func, growth_limit));
        if !changed {
            break;
        }
    }
    for pass in [COUNTERS, BLOCK_COPIES, INVARIANT_LOADS, HOIST] {
        step(pass.name, func, |func| (pass.run)(func, module));
    }
}

/// Makes before a loop the loads that are the same in each round. Once a load has a bounds check, it cannot move.
pub fn hoist_loads(func: &mut Function) {
    step(ROTATE.name, func, rotate::rotate_loops);
    step(HOIST.name, func, hoist);
}

/// The least that a back end needs, for `-O0`: slots promoted, and no block copy or fill.
pub fn prepare(func: &mut Function) {
    run_pass("promote", func, promote::promote_slots);
    run_pass("block_copies", func, block_copies::expand_block_copies);
    simplify(func);
}
