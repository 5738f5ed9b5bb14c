//! Vectorises a work-item's own loop, where lanes as work-items would be far apart or there is only one.
//!
//! The loop's body becomes a piece whose work-items are the rounds, and gets all that a piece gets. The work-item runs
//! alone, hands over all rounds but the last, and runs that itself, which gives the values that leave the loop.

mod body;
mod reductions;

use lanewise_kir::{Block, Builder, Flags, Function, InstData, IntCond, Op, Type, Value};
use lanewise_opt::{
    Node, Shapes, Structured, blocks_of, components, first_block, last_block, loops_of, root_of, roots_may_alias,
    structurize, uses_subgroups, waiting_loops,
};

use crate::grouping::is_far;
use crate::induction::{Counter, Induction, Inductions};
use crate::piece::{self, Form, shapes_of};
use crate::{Assumptions, Target, cost};
pub use body::after_rounds;
pub use reductions::Reduction;

/// Each costs a piece's compilation.
const MAX_TRIED: usize = 8;
/// For the estimates to count as a gain.
const MARGIN: f32 = 1.5;

/// How a parameter of the loop's header changes.
pub enum Carried {
    Induction(Induction),
    Reduction(Reduction),
}

pub struct OwnLoop {
    /// It jumps to the loop.
    pub before: Block,
    pub counter: Counter,
    /// For each parameter of the header.
    pub carried: Vec<Carried>,
    /// It takes each induction's first value or each reduction's array of lanes, and then the `inputs`.
    pub body: Structured,
    pub inputs: Vec<Input>,
}

/// What a body takes from the work-item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Value(Value),
    /// The answer to a question about its ids.
    Id(Op, Type),
}

/// How a row's work-items can run otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Alone,
    InGangs,
}

struct Planner<'a> {
    code: &'a Structured,
    shapes: &'a Shapes,
    inductions: Inductions,
    company: Company,
    target: Target,
    assumed: &'a Assumptions,
    tried: usize,
}

/// The loops to vectorise, if the piece is better off so.
pub fn plan(code: &Structured, company: Company, target: Target, assumed: &Assumptions) -> Vec<OwnLoop> {
    if loops_of(&code.body).next().is_none() || uses_subgroups(&code.func) {
        return Vec::new();
    }
    let shapes = &shapes_of(code, target.lanes.into(), Form::General);
    let cost = cost::of_work_item(code, shapes, target);
    let otherwise = if company == Company::Alone { cost.alone } else { cost.alone.min(cost.in_gang) };
    let mut planner = Planner { code, shapes, inductions: Inductions::new(code), company, target, assumed, tried: 0 };
    let (loops, saving) = planner.sequence(&code.body);
    let pays = !loops.is_empty() && (cost.alone - saving) * MARGIN < otherwise && waiting_loops(code).is_empty();
    if pays { loops } else { Vec::new() }
}

impl Planner<'_> {
    /// The best loops among these nodes, and the cycles that they save a work-item that is alone.
    fn sequence(&mut self, nodes: &[Node]) -> (Vec<OwnLoop>, f32) {
        let mut loops = Vec::new();
        let mut saving = 0.0;
        for (index, node) in nodes.iter().enumerate() {
            let found = match node {
                Node::Block(_) => continue,
                Node::If(arms) => arms.iter().map(|arm| self.sequence(arm)).collect(),
                Node::Loop(body) => vec![self.repeat(last_block(&nodes[..index]), body)],
            };
            for (own_loops, own_saving) in found {
                loops.extend(own_loops);
                saving += own_saving;
            }
        }
        (loops, saving)
    }

    /// Either the loop itself, or some within it.
    fn repeat(&mut self, before: Block, body: &[Node]) -> (Vec<OwnLoop>, f32) {
        let (inner, inner_saving) = self.sequence(body);
        let alone = cost::of_nodes(&self.code.func, body, self.shapes, self.target).alone;
        let whole = self.own_loop(before, body).map(|own| {
            let shapes = shapes_of(&own.body, self.target.lanes.into(), Form::General);
            (alone - cost::of_work_item(&own.body, &shapes, self.target).in_gang, own)
        });
        match whole {
            Some((saving, own)) if saving > inner_saving => (vec![own], saving * cost::ROUNDS_OF_A_LOOP),
            _ => (inner, inner_saving * cost::ROUNDS_OF_A_LOOP),
        }
    }

    fn own_loop(&mut self, before: Block, body: &[Node]) -> Option<OwnLoop> {
        let func = &self.code.func;
        let blocks = blocks_of(body);
        let facts = self.inductions.of_loop(first_block(body))?;
        let &[counter] = &facts.counters[..] else { return None };
        let is_gathered =
            |data: &InstData| matches!(data.op, Op::Load(_) | Op::Store(_)) && is_far(func, self.shapes, data);
        let may_gain = self.company == Company::Alone || func.insts_in(&blocks).any(is_gathered);
        if facts.exits > 1 || direction(func, &counter).is_none() || !may_gain || self.tried == MAX_TRIED {
            return None;
        }
        let carried = |(place, &param): (usize, &Value)| match facts.inductions.iter().find(|x| x.param == param) {
            Some(&induction) => Some(Carried::Induction(induction)),
            None => Reduction::of(func, body, place).map(Carried::Reduction),
        };
        let carried: Vec<Carried> =
            func.blocks[blocks[0]].params.iter().enumerate().map(carried).collect::<Option<_>>()?;
        if !rounds_keep_apart(func, body) {
            return None;
        }
        self.tried += 1;
        let (piece, inputs) = body::extract(func, &blocks, &carried);
        let body = piece::arrange(structurize(&piece).ok()?, self.target, self.assumed).ok()?;
        let shapes = shapes_of(&body, self.target.lanes.into(), Form::General);
        let moves_on = |data: &InstData| !data.op.has_effects() || has_own_place(&body.func, &shapes, data);
        let is_legal = work_in(&body.func, &blocks_of(&body.body)).all(moves_on);
        is_legal.then_some(OwnLoop { before, counter, carried, body, inputs })
    }
}

/// All but the reports of faults.
fn work_in<'a>(func: &'a Function, blocks: &'a [Block]) -> impl Iterator<Item = &'a InstData> {
    func.insts_in(blocks).filter(|data| !data.flags.has(Flags::REPORT))
}

/// Whether an access that may meet a store has that store's very address, and so meets it only in the same round.
fn rounds_keep_apart(func: &Function, body: &[Node]) -> bool {
    const MAX_STORES: usize = 16;
    let blocks = blocks_of(body);
    let accesses = || work_in(func, &blocks).filter(|data| !data.op.is_pure());
    let stores: Vec<&InstData> = accesses().filter(|data| data.op.has_effects()).collect();
    let is_plain = |data: &InstData| matches!(data.op, Op::Load(_) | Op::Store(_)) && !data.flags.has(Flags::VOLATILE);
    let extent = |data: &InstData| (data.args[0], components(func, data));
    let keeps_apart = |data: &InstData, store: &InstData| {
        let [root, other] = [data, store].map(|access| root_of(func, access.args[0]));
        data.flags.has(Flags::INVARIANT) || extent(data) == extent(store) || !roots_may_alias(func, root, other)
    };
    stores.len() <= MAX_STORES
        && accesses().all(is_plain)
        && !stores_in_inner_loop(func, body)
        && accesses().all(|data| stores.iter().all(|store| keeps_apart(data, store)))
}

fn stores_in_inner_loop(func: &Function, nodes: &[Node]) -> bool {
    nodes.iter().any(|node| match node {
        Node::Block(_) => false,
        Node::If(arms) => arms.iter().any(|arm| stores_in_inner_loop(func, arm)),
        Node::Loop(body) => work_in(func, &blocks_of(body)).any(InstData::must_run),
    })
}

/// Whether no two rounds of a gang store to the same bytes.
fn has_own_place(func: &Function, shapes: &Shapes, store: &InstData) -> bool {
    const MAX_DEPTH: u32 = 8;
    // An extension that wraps moves lanes far apart, where a clamp would bring them together.
    fn guesses_only_extensions(func: &Function, shapes: &Shapes, value: Value, depth: u32) -> bool {
        let is_sum = |data: &&InstData| {
            matches!(data.op, Op::Add | Op::Sub | Op::PtrAdd | Op::Mul | Op::Shl | Op::Sext | Op::Zext | Op::Trunc)
        };
        let all_are =
            |data: &InstData| data.args.iter().all(|&arg| guesses_only_extensions(func, shapes, arg, depth - 1));
        let is_wide = func.ty(value).bits() >= 32;
        !shapes.of(value).is_guess()
            || (depth > 0 && is_wide && func.producer(value).filter(is_sum).is_some_and(all_are))
    }
    let Op::Store(_) = store.op else { return false };
    let (ty, count) = components(func, store);
    let is_apart = |step: i64| step.unsigned_abs() >= count * u64::from(ty.bytes());
    shapes.of(store.args[0]).step().is_some_and(is_apart)
        && guesses_only_extensions(func, shapes, store.args[0], MAX_DEPTH)
}

/// The counter's step, and how far it stays from its limit.
fn direction(func: &Function, counter: &Counter) -> Option<(i64, u64)> {
    let step = func.as_signed(counter.induction.step).filter(|_| counter.tests_next)?;
    let gap = match (counter.relation, step, counter.widening) {
        (IntCond::Slt | IntCond::Ult, 1.., _)
        | (IntCond::Sgt | IntCond::Ugt, ..0, None)
        | (IntCond::Ne, 1 | -1, None) => 1,
        (IntCond::Sle | IntCond::Ule, 1.., _) | (IntCond::Sge | IntCond::Uge, ..0, None) => 0,
        _ => return None,
    };
    Some((step, gap))
}

impl OwnLoop {
    /// An `i64`: how many rounds surely come before the last one. `source` is the piece.
    pub fn rounds_before_last(&self, b: &mut Builder, source: &Function, first: Value, mut limit: Value) -> Value {
        let Counter { relation, widening, .. } = self.counter;
        let (step, gap) = direction(source, &self.counter).expect("it was recognised");
        if let Some(op) = widening {
            let largest = b.ty(first).mask() >> u32::from(op == Op::Sext);
            limit = b.op_const(if relation.is_signed() { Op::SMin } else { Op::UMin }, limit, largest);
        }
        let first = widening.map_or(first, |op| b.cast(op, first, b.ty(limit)));
        let is_short_of_limit = b.icmp(relation, first, limit);
        let distance = if step > 0 { b.sub(limit, first) } else { b.sub(first, limit) };
        let distance = b.sub_const(distance, gap);
        let rounds = b.op_const(Op::UDiv, distance, step.unsigned_abs());
        let rounds = b.resize(rounds, Type::I64, false);
        let none = b.i64(0);
        b.select(is_short_of_limit, rounds, none)
    }
}
