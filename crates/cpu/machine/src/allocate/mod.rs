//! Register allocation, in one pass over the blocks. It makes no move that a hot loop could leave to colder code.
//!
//! What to spill follows Braun and Hack (2009): the value whose next use is furthest, where leaving a loop or entering
//! a cold block counts as very far. Unlike theirs, registers are given in the same pass, by preference.
//!
//! | Module | Job |
//! |---|---|
//! | `graph` | the program as the rest sees it: operands, loops, and how often a block runs |
//! | `next_use` | what is live, how far its next use is, and how crowded each block is |
//! | `entries` | what the registers hold where blocks join and loops begin |
//! | `scan`, `operands` | the registers of each instruction, and the moves that they need |
//! | `slots` | whether a value is stored once at its definition, and where |
//! | `moves` | the moves of an edge, in an order that loses no value |
//!
//! `regalloc2` gives the types, a checker, and a cruder allocator for vast programs.

mod entries;
mod file;
mod graph;
mod moves;
mod next_use;
mod operands;
mod scan;
mod slots;
#[cfg(test)]
mod tests;

use graph::Graph;
use lanewise_base::{Diagnostic, Result, Trace};
use regalloc2::checker::{Checker, CheckerErrors};
use regalloc2::{Algorithm, MachineEnv, OperandConstraint, Output, PReg, PRegSet, RegClass, RegallocOptions};

use crate::{Allocated, Convention, Instruction, Program};

/// The unit of spill slots.
pub const SPILL_UNIT: usize = 8;

/// Time and memory grow with how often a value is live at the start of a block.
const MAX_CROSSINGS: usize = 1 << 24;
/// The checker is far slower.
const MAX_CHECKED_CROSSINGS: usize = 1 << 13;

/// What the allocator may use of each class: `Int`, `Float` and `Vector`. A register of the first two spills 8 bytes.
pub struct Registers {
    pub preferred: [PRegSet; 3],
    pub others: [PRegSet; 3],
}

impl Registers {
    /// What a call from a function of this convention destroys, if the platform's keep exactly [`Registers::others`].
    pub fn clobbered_by_call(&self, caller: Convention) -> PRegSet {
        let others = if caller == Convention::Platform { &[][..] } else { &self.others };
        self.preferred.iter().chain(others).fold(PRegSet::empty(), |all, &set| all | set)
    }

    fn environment(&self) -> MachineEnv {
        MachineEnv {
            preferred_regs_by_class: self.preferred,
            non_preferred_regs_by_class: self.others,
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }
}

pub fn register_set(class: RegClass, numbers: impl IntoIterator<Item = u8>) -> PRegSet {
    numbers.into_iter().fold(PRegSet::empty(), |set, number| set.with(PReg::new(number.into(), class)))
}

pub fn allocate<I: Instruction>(program: Program<I>, registers: &Registers, name: &str) -> Result<Allocated<I>> {
    let output = allocate_graph(&Graph::new(&program), registers, name)?;
    Ok(Allocated { program, output })
}

fn allocate_graph(graph: &Graph, registers: &Registers, name: &str) -> Result<Output> {
    let crossings = graph.crossings();
    if crossings > MAX_CROSSINGS || Trace::get().skips("next_use") {
        return allocate_crudely(graph, &registers.environment(), name);
    }
    let output = allocate_by_next_use(graph, registers);
    if Trace::get().verifies() && crossings <= MAX_CHECKED_CROSSINGS {
        check(graph, registers, &output)
            .unwrap_or_else(|faults| panic!("the registers of `{name}` are wrong: {faults:?}"));
    }
    Ok(output)
}

fn allocate_by_next_use(graph: &Graph, registers: &Registers) -> Output {
    let liveness = next_use::Liveness::of(graph);
    let scanned = scan::scan(graph, &liveness, registers);
    let slots = slots::Slots::assign(graph, &liveness, &scanned);
    moves::output(graph, &scanned, &slots)
}

fn check(graph: &Graph, registers: &Registers, output: &Output) -> std::result::Result<(), CheckerErrors> {
    let environment = registers.environment();
    let mut checker = Checker::new(graph, &environment);
    checker.prepare(output);
    checker.run()
}

fn allocate_crudely(graph: &Graph, env: &MachineEnv, name: &str) -> Result<Output> {
    // The fast one cannot keep an operand to the first registers of its class.
    let mut operands = graph.insts.iter().flat_map(|inst| inst.operands);
    let has_limits = operands.any(|operand| matches!(operand.constraint(), OperandConstraint::Limit(_)));
    let algorithm = if has_limits { Algorithm::Ion } else { Algorithm::Fastalloc };
    let options = RegallocOptions { validate_ssa: Trace::get().verifies(), algorithm, ..Default::default() };
    regalloc2::run(graph, env, &options).map_err(|error| match error {
        regalloc2::RegAllocError::TooManyOperands => Diagnostic::limit(format!("`{name}` has too many live values")),
        error => panic!("register allocation of `{name}` failed: {error}"),
    })
}
