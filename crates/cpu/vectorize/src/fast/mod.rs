//! Makes the fast form of a piece, which runs only whole gangs, in the spans of a row for which a probe has vouched.

mod channels;
mod idioms;
mod intervals;
mod narrow;
mod probe;
mod span;

use lanewise_kir::{Builder, Function, Values};
use lanewise_opt::{Structured, hoist, remove_dead_code, run_pass, simplify, structurize};

pub use idioms::unclamped;
pub use probe::Place;
pub use span::{MAX_SPAN, Span};

use crate::piece::{Form, shapes_of};
use crate::widen::Packing;
use crate::{Assumptions, Target, addresses, grouping, walks};

pub struct Fast {
    pub code: Structured,
    /// What it takes after the piece's own arguments.
    pub more_args: Values,
    pub packing: Packing,
}

/// Emits the probe, which tells `span` its limits.
pub fn derive(
    b: &mut Builder,
    piece: &Structured,
    place: Place,
    span: &mut Span,
    target: Target,
    assumed: &Assumptions,
) -> Fast {
    let lanes = place.lanes;
    let find_shapes = |code: &Structured| shapes_of(code, lanes, Form::Fast);
    let specialized = probe::probe(b, piece, &find_shapes(piece), place, span);
    let mut code = if specialized.has_new_graph {
        without_checks(specialized.func, lanes, target)
    } else {
        Structured { func: specialized.func, body: piece.body.clone() }
    };
    let mut shapes = find_shapes(&code);
    if assumed.small_objects && (specialized.has_new_graph || !specialized.more_args.is_empty()) {
        run_pass("index", &mut code.func, |func| addresses::index_in_32_bits(func, &shapes));
        shapes = find_shapes(&code);
    }
    if grouping::merge(&mut code.func, &shapes, target) {
        shapes = find_shapes(&code);
    }
    remove_dead_code(&mut code.func);

    if in_place("channels", &mut code, |code| channels::keep_together(code, &shapes, target)) {
        shapes = find_shapes(&code);
    }
    let mut packing = Packing::StoresOnly;
    if in_place("narrow", &mut code, |code| narrow::narrow(code, &shapes, target)) {
        remove_dead_code(&mut code.func);
        shapes = find_shapes(&code);
        packing = Packing::Throughout;
    }
    run_pass("words", &mut code.func, |func| grouping::move_as_words(func, &shapes, target, packing, lanes));
    remove_dead_code(&mut code.func);
    Fast { code, more_args: specialized.more_args, packing }
}

/// Does for a piece what its checks have kept the optimiser from doing.
fn without_checks(mut func: Function, lanes: u32, target: Target) -> Structured {
    let structured = |func: &Function| structurize(func).expect("its loops nest no deeper than those of the piece");
    simplify(&mut func);
    if run_pass("hoist", &mut func, hoist) {
        simplify(&mut func);
    }
    let code = structured(&func);
    walks::batch(&code, &shapes_of(&code, lanes, Form::Fast), target).map_or(code, |batched| structured(&batched))
}

/// Runs a pass that needs the structure and keeps it.
fn in_place(name: &str, code: &mut Structured, pass: impl FnOnce(&mut Structured) -> bool) -> bool {
    let body = &mut code.body;
    run_pass(name, &mut code.func, |func: &mut Function| {
        let mut whole = Structured { func: std::mem::take(func), body: std::mem::take(body) };
        let changed = pass(&mut whole);
        *func = whole.func;
        *body = whole.body;
        changed
    })
}
