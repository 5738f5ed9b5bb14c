//! The AMD GPU back end: from `kir` to assembly text and code objects. Internal to Lanewise: no stable interface.
//!
//! [`compile`] is the list of passes. They follow the order of Mesa's ACO: the source is made legal and structured,
//! selected, scheduled and allocated in SSA form, and waits and hazards come last, on real registers.
#![forbid(unsafe_code)]

mod allocate;
mod branches;
mod by_reference;
mod features;
mod finish;
mod flow;
mod hardware;
mod hazards;
mod hidden;
mod intrinsics;
mod legalize;
mod mir;
mod offsets;
mod output;
mod prune;
mod schedule;
mod select;
mod subgroups;
mod target;
mod verify;
mod waits;

pub use features::Effect;
use lanewise_base::{Result, Trace};
pub use lanewise_gcn_isa::Syntax;

pub use intrinsics::intrinsic_name;
use lanewise_kir::{Align, Function, Module, Space, Type, Value};
use lanewise_opt as opt;
pub use legalize::legalize;
pub use output::Program;
use output::{Compiled, Usage};
pub use target::{Abi, CodeObjectVersion, Convention, Entry, Linkage, Parameter, Resource, Stage, Target};

/// Compiles each entry that the module defines, with all its calls inlined. `exported` names the visible variables.
pub fn compile(
    module: &Module,
    entries: &[Entry],
    target: &Target,
    exported: impl Fn(&str) -> bool,
) -> Result<Program> {
    let mut program = Program::new(target);
    for entry in entries.iter().filter(|entry| !module.functions[entry.function].external) {
        let located = |error: lanewise_base::Diagnostic| error.at(module.place(module.functions[entry.function].span));
        let mut entry = entry.clone();
        let func = prepare(module, &mut entry, target).map_err(located)?;
        program.add_function(generate(module, entries, &entry, target, &func).map_err(located)?);
    }
    program.add_variables(module, exported)?;
    program.check_names().map(|()| program)
}

/// Leaves only operations that selection knows.
fn prepare(module: &Module, entry: &mut Entry, target: &Target) -> Result<Function> {
    let mut func = Trace::get().timed("inline", || opt::inline_calls(module, entry.function))?;
    opt::settle_subgroups(&mut func, target.isa.lanes() as u8, opt::SubgroupIds::Computed)?;
    subgroups::expand(&mut func, target);
    intrinsics::normalize(&mut func, module, entry, target)?;
    if entry.convention == Convention::Kernel {
        opt::run_pass("by_reference", &mut func, |func| by_reference::point_at_arguments(func, entry, target.abi));
        opt::make_parameters_global(&mut func);
    }
    // Once so that the optimiser can tell the memories apart, and once for the pointers that it has found in variables.
    opt::run_pass("spaces", &mut func, opt::infer_spaces);
    if target.optimize {
        opt::optimize(&mut func, module);
    } else {
        opt::prepare(&mut func);
    }
    if opt::run_pass("spaces", &mut func, opt::infer_spaces) | intrinsics::ask_apertures(&mut func) {
        opt::simplify(&mut func);
    }
    if opt::run_pass("turns", &mut func, opt::take_turns) {
        opt::simplify(&mut func);
    }
    let exposed = target.optimize && opt::run_pass("offsets", &mut func, offsets::expose_offsets);
    if legalize(&mut func, target) || exposed {
        opt::simplify(&mut func);
    }
    if target.optimize {
        let widest = |func: &Function, pointer: Value, align: Align, _: Type| match func.ty(pointer).space() {
            Some(Space::Constant) if align.bytes() >= 4 => 64,
            space => target.widest_access(space.unwrap_or(Space::Generic), align.bytes()),
        };
        opt::run_pass("merge", &mut func, |func| opt::merge_accesses(func, widest));
    }
    Ok(func)
}

fn generate(module: &Module, entries: &[Entry], entry: &Entry, target: &Target, func: &Function) -> Result<Compiled> {
    let trace = Trace::get();
    let isa = target.isa;
    let structured = trace.timed("structurize", || opt::structurize(func))?;
    let job = select::Job { module, entries, entry, target, structured: &structured };
    let mut needs_scratch = false;
    let (code, interface, allocation) = loop {
        let (mut code, interface) = trace.timed("select", || select::select(&job, needs_scratch))?;
        trace.timed("prune", || prune::remove_dead_code(&mut code, isa));
        if target.optimize && !trace.skips("schedule") {
            trace.timed("schedule", || schedule::schedule(&mut code, target));
        }
        if trace.prints("select") {
            eprintln!("; after select\n{}", code.dump());
        }
        match trace.timed("allocate", || allocate::allocate(&mut code, target, entry.vgpr_limit(isa)))? {
            Some(allocation) => break (code, interface, allocation),
            None => needs_scratch = true,
        }
    };
    let mut blocks = trace.timed("finish", || finish::finish(&code, &allocation, isa));
    if code.is_callable {
        blocks[0].splice(0..0, waits::entry_waits(isa));
    }
    trace.timed("waits", || waits::insert_waits(&mut blocks, isa));
    trace.timed("hazards", || hazards::separate_hazards(&mut blocks, &code, target));
    let listing = branches::resolve(blocks, isa)?;
    if target.verify || trace.verifies() {
        verify::verify(&listing, isa).unwrap_or_else(|fault| panic!("machine verifier: {fault}"));
    }
    let usage = Usage::of(&listing, &code, &allocation, &interface, target);
    let hidden_reads = hidden::Reads::of(func, entry.hidden_offset(target.abi));
    Ok(Compiled {
        name: func.name.clone(),
        entry: entry.clone(),
        listing,
        symbols: code.symbols,
        interface,
        usage,
        hidden_reads,
    })
}
