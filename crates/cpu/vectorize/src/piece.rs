//! A piece of a kernel, made ready for widening.
//!
//! Needs a function without barriers or slots. Leaves structured code, whose graph the later passes here keep.

use lanewise_base::Result;
use lanewise_kir::{Function, InstData, IntCond, Op, Query, Terminator, Value, ValueDef};
use lanewise_opt::{
    Guessing, Node, Shape, Shapes, Structured, blocks_of, remove_dead_code, run_pass, structurize, take_turns,
    uses_subgroups,
};

use crate::widen::Packing;
use crate::{Assumptions, Target, addresses, grouping, updates, walks};

/// The shapes of the ids: a gang runs along x.
pub fn lane_source(data: &InstData) -> Option<Shape> {
    let steps = matches!(data.op, Op::Query(Query::GlobalId | Query::LocalId | Query::SubgroupLane, 0) | Op::LaneId);
    steps.then_some(Shape::CONSECUTIVE)
}

/// Each piece is widened in up to two forms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// It may give up a gang, which the general form then runs.
    Fast,
    General,
}

/// For a gang of `lanes` work-items.
pub fn shapes_of(code: &Structured, lanes: u32, form: Form) -> Shapes {
    let has_channels = |data: &InstData| data.results().next().is_some_and(|result| code.func.ty(result).is_wide());
    let source = |data: &InstData| if has_channels(data) { Some(Shape::Varying) } else { lane_source(data) };
    let params = blocks_of(&code.body).into_iter().flat_map(|block| &code.func.blocks[block].params);
    let varying: Vec<Value> = params.copied().filter(|&param| code.func.ty(param).is_wide()).collect();
    Shapes::new(code, &varying, Some(Guessing { lanes, restarts: form == Form::Fast }), source)
}

pub fn prepare(func: &Function, target: Target, assumed: &Assumptions) -> Result<Structured> {
    arrange(structured(func)?, target, assumed)
}

pub fn structured(func: &Function) -> Result<Structured> {
    let mut code = structurize(func)?;
    // Such a piece cannot run one work-item at a time.
    if uses_subgroups(func) {
        let mut in_turns = func.clone();
        if take_turns(&mut in_turns) {
            code = structurize(&in_turns)?;
        }
    }
    Ok(code)
}

/// For lanes that are its work-items.
pub fn arrange(mut code: Structured, target: Target, assumed: &Assumptions) -> Result<Structured> {
    let find_shapes = |code: &Structured| shapes_of(code, target.lanes.into(), Form::General);
    let mut shapes = find_shapes(&code);
    if let Some(batched) = walks::batch(&code, &shapes, target) {
        code = structurize(&batched)?;
        shapes = find_shapes(&code);
    }
    run_pass("updates", &mut code.func, |func| updates::fuse(func, &shapes));
    if assumed.small_objects {
        run_pass("index", &mut code.func, |func| addresses::index_in_32_bits(func, &shapes));
    }
    remove_dead_code(&mut code.func);
    Ok(code)
}

/// What the general form runs, and a work-item that is alone.
pub fn general_form(piece: &Structured, shapes: &Shapes, target: Target) -> Structured {
    let mut func = piece.func.clone();
    grouping::merge(&mut func, shapes, target);
    run_pass("words", &mut func, |func| {
        grouping::move_as_words(func, shapes, target, Packing::Never, target.lanes.into())
    });
    remove_dead_code(&mut func);
    Structured { func, body: piece.body.clone() }
}

/// A parameter or constant from which on the local ids in x do nothing, as in each step of a tree reduction.
pub fn idle_from(code: &Structured) -> Option<Bound> {
    let [Node::Block(first), Node::If(arms), Node::Block(last)] = &code.body[..] else { return None };
    let func = &code.func;
    let Terminator::Branch(condition, _) = func.blocks[*first].terminator else { return None };
    let is_idle = |blocks: &[_]| !func.insts_in(blocks).any(InstData::must_run);
    let idle_side = arms.iter().rposition(|arm| is_idle(&blocks_of(arm))).filter(|_| is_idle(&[*first, *last]))?;
    let data = func.producer(condition)?;
    let is_id = |value| func.producer(value).is_some_and(|data| data.op == Op::Query(Query::LocalId, 0));
    let (relation, limit) = match (data.op, &data.args[..]) {
        (Op::Icmp(relation), &[id, limit]) if is_id(id) => (relation, limit),
        (Op::Icmp(relation), &[limit, id]) if is_id(id) => (relation.swapped(), limit),
        _ => return None,
    };
    let inclusive = match if idle_side == 0 { relation.negated() } else { relation } {
        IntCond::Ult | IntCond::Slt => false,
        IntCond::Ule | IntCond::Sle | IntCond::Eq => true,
        _ => return None,
    };
    let is_shared = func.is_literal(limit) || func.def(limit) == ValueDef::Param(Function::ENTRY);
    is_shared.then_some(Bound { limit, inclusive })
}

/// A negative limit may be taken as a large one.
pub struct Bound {
    pub limit: Value,
    pub inclusive: bool,
}
