//! Rewrites a function into the operations that a target has. Internal to Lanewise: no stable interface.
//!
//! A back end fills in a [`Table`] and calls [`legalize`]. No rule here names a target: each says which row of the
//! table asks for it. The rules work on any number of lanes.
//!
//! | Module | Job |
//! |---|---|
//! | `expand` | Short identities, which hold on every target, and division by constants |
//! | `emulate` | Longer algorithms, among which the table chooses by what the target's arithmetic can be trusted with |
//! | `lanes` | A loop over the lanes, where only scalars have an instruction |
//! | `masks` | Masked accesses as plain ones |
//! | `atomics` | Atomics as other atomics, and the compare-and-swap loop |
#![forbid(unsafe_code)]

mod atomics;
mod emulate;
mod expand;
mod lanes;
mod masks;
mod sign;
mod table;

pub use atomics::Update;
pub use emulate::long::{halves, with_sign};
use lanewise_kir::{Builder, Function, InstData, Values};
use lanewise_opt::{rewrite, run_pass};
pub use masks::short_prefix;
pub use sign::Sign;
pub use table::{
    Atomic, AtomicSupport, DoubleRounding, FloatDivision, FloatToLong, Fma, HalfConversions, IntegerDivision,
    MaskedAccesses, NarrowTypes, Operation, Rule, SingleRounding, Support, Table,
};

/// Needs a function without calls to inline, block copies or fills. Leaves only what the table calls native, and
/// operations that have no rule, for which selection gives the error. Run it once: a second run would guard divisions
/// again. What it builds is worth simplifying afterwards.
pub fn legalize(func: &mut Function, table: &Table) {
    if table.masked_accesses != MaskedAccesses::Native {
        apply("unmask", func, |b, data| masks::unmask(b, data, table));
    }
    expand::expand(func, table);
    if lanes::has_vectors(func) && apply("lane_by_lane", func, |b, data| lanes::lane_by_lane(b, data, table)) {
        expand::expand(func, table);
    }

    // These rules leave an operation of the kind that they take, so they see each instruction only once.
    let adapt =
        |b: &mut Builder, data: &InstData| atomics::adapt(b, data, table).or_else(|| emulate::guard(b, data, table));
    let replace = |b: &mut Builder, data: &InstData| emulate::replace(b, data, table).or_else(|| (table.own)(b, data));
    let mut changed = apply("legalize", func, |b, data| adapt(b, data).or_else(|| replace(b, data)));
    while changed {
        expand::expand(func, table);
        changed = apply("legalize", func, replace);
    }
}

fn apply(name: &str, func: &mut Function, rule: impl Fn(&mut Builder, &InstData) -> Option<Values>) -> bool {
    run_pass(name, func, |func| rewrite(func, rule))
}
