//! Tests guesses and checks once for a whole span of a row, and leaves a piece that has none of them.
//!
//! The probe runs, for the span's first work-item, all that is *early*: what follows from ids, parameters and memory that
//! does not change. It has no branches. What stands in an arm counts only if that arm is taken.

use lanewise_kir::{
    Block, Builder, Flags, Function, Heat, InstData, Op, Query, SecondaryMap, Terminator, Type, Value, Values,
};
use lanewise_opt::{
    Node, Shape, Shapes, Structured, Substitution, blocks_of, first_block, last_block, passing_side, rewrite,
};
use smallvec::smallvec;

use super::intervals::Intervals;
use super::span::Span;
use crate::abi::FIRST_ARGUMENT;
use crate::induction::{Counter, Inductions, Wanted};
use crate::widen::Ids;

/// How surely a block runs, given that the early conditions on the way to it hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It depends on data.
    Unknown,
    /// Unless a check fails.
    Likely,
    Sure,
}

#[derive(Clone, Copy)]
pub struct Path {
    /// An `i1` of the probe: all early conditions on the way hold.
    pub taken: Value,
    /// And so do those of checks. Where one fails there is no span, but the probe must not make the access.
    pub is_safe: Value,
    pub certainty: Certainty,
}

/// What stands for an early value in the fast form.
#[derive(Clone, Copy)]
enum Settled {
    /// The instruction's operand with this index.
    Operand(usize),
    Answer(bool),
    /// This value of the probe, plus the step times the global id.
    Linear(Value, i64),
    /// A loop's test, as the span's first work-item makes it.
    Exit(Exit),
}

#[derive(Clone, Copy)]
struct Exit {
    counter: Counter,
    /// The step of the counter from lane to lane.
    step: i64,
    /// These are values of the probe: the limit, and the negative of the global id times the step.
    limit: Value,
    origin: Value,
}

struct Check {
    block: Block,
    passing_side: usize,
    path: Path,
    /// The parts that are still to be tested in each gang.
    parts: Vec<Wanted>,
}

pub struct Early<'a> {
    pub func: &'a Function,
    pub shapes: &'a Shapes,
    firsts: SecondaryMap<Value, Option<Value>>,
    /// The way to the definition of each value that is not early.
    pub paths: SecondaryMap<Value, Option<Path>>,
}

impl Early<'_> {
    /// The span's first work-item's value, if it is early.
    pub fn first(&self, b: &mut Builder, value: Value) -> Option<Value> {
        self.firsts[value].or_else(|| b.func.import_constant(self.func, value))
    }

    pub fn has(&self, value: Value) -> bool {
        self.firsts[value].is_some() || self.func.is_literal(value)
    }
}

/// What the probe needs of the loops around it.
pub struct Place<'a> {
    pub ids: &'a Ids,
    pub args: &'a [Value],
    /// Points to the launch's words, which a load reads if its arm is not taken.
    pub launch: Value,
    /// The most work-items that a gang may have.
    pub lanes: u32,
}

struct Probe<'a, 'f> {
    b: &'a mut Builder<'f>,
    place: Place<'a>,
    span: &'a mut Span,
    early: Early<'a>,
    is_relied_on: SecondaryMap<Value, bool>,
    settled: SecondaryMap<Value, Option<Settled>>,
    checks: Vec<Check>,
}

/// A piece for the spans that pass the probe. It takes more parameters, and needs simplifying.
pub struct Specialized {
    pub func: Function,
    pub more_args: Values,
    pub has_new_graph: bool,
}

/// Emits the probe of `code`, whose fast form has these `shapes`.
pub fn probe(b: &mut Builder, code: &Structured, shapes: &Shapes, place: Place, span: &mut Span) -> Specialized {
    let func = &code.func;
    let mut early = Early { func, shapes, firsts: func.value_map(), paths: SecondaryMap::new() };
    func.params().iter().zip(place.args).for_each(|(&param, &arg)| early.firsts[param] = Some(arg));
    let path = Path { taken: b.bool(true), is_safe: b.bool(true), certainty: Certainty::Sure };
    let is_relied_on = relied_on(code, shapes);
    let mut probe = Probe { b, place, span, early, is_relied_on, settled: SecondaryMap::new(), checks: Vec::new() };
    probe.sequence(&code.body, path);

    let Probe { b, place, span, early, mut settled, mut checks, .. } = probe;
    let inductions = Inductions::new(code);
    let mut intervals = Intervals::new(b, &early, &inductions, span);
    let aligned: Vec<Counter> =
        inductions.counters().filter(|counter| intervals.align_exit(counter, place.lanes)).collect();
    for Check { path, parts, .. } in &mut checks {
        parts.retain(|&part| !intervals.require(part, *path));
    }
    for counter in aligned {
        let step = shapes.of(counter.induction.first).step().expect("it is early");
        let id = b.cast(Op::Trunc, place.ids.global_x(), func.ty(counter.induction.param));
        let origin = b.mul_const(id, step.wrapping_neg() as u64);
        let limit = early.first(b, counter.limit).expect("it is early");
        settled[counter.test.condition] = Some(Settled::Exit(Exit { counter, step, limit, origin }));
    }
    specialize(func.clone(), &settled, &checks)
}

/// The conditions that are all as wanted if and only if a branch takes this side.
fn parts_of(func: &Function, condition: Value, side: usize) -> Vec<Wanted> {
    const MAX_PARTS: usize = 8;
    let joining = if side == 0 { Op::And } else { Op::Or };
    let mut parts = vec![condition];
    while let Some((index, halves)) = (0..parts.len()).find_map(|at| Some((at, func.made_by::<2>(parts[at], joining)?)))
        && parts.len() < MAX_PARTS
    {
        parts.splice(index..=index, halves);
    }
    parts.into_iter().map(|condition| Wanted { condition, is_true: side == 0 }).collect()
}

/// The linear values that addresses and conditions are made of. Other guesses cost nothing when they are wrong.
fn relied_on(code: &Structured, shapes: &Shapes) -> SecondaryMap<Value, bool> {
    let func = &code.func;
    let mut incoming = SecondaryMap::<Value, Values>::new();
    let mut pending = Vec::new();
    for block in blocks_of(&code.body) {
        let steers = |data: &&InstData| data.op.is_access() || data.op == Op::Select;
        pending.extend(func.insts_in(&[block]).filter(steers).map(|data| data.args[0]));
        let terminator = &func.blocks[block].terminator;
        if let Terminator::Branch(condition, edges) = terminator {
            let side = usize::from(func.blocks[edges[0].block].heat == Heat::FailedCheck);
            pending.push(*condition);
            pending.extend(parts_of(func, *condition, side).iter().map(|part| part.condition));
        }
        for edge in terminator.edges() {
            func.blocks[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
    }
    let mut is_relied_on = func.value_map();
    while let Some(value) = pending.pop() {
        if shapes.of(value).is_guess() && !std::mem::replace(&mut is_relied_on[value], true) {
            pending.extend(func.producer(value).map_or(&incoming[value], |data| &data.args));
        }
    }
    is_relied_on
}

impl Probe<'_, '_> {
    fn sequence(&mut self, nodes: &[Node], path: Path) {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => self.block(*block, path),
                Node::If(arms) => {
                    self.branch(last_block(&nodes[..index]), arms, first_block(&nodes[index + 1..]), path)
                }
                Node::Loop(body) => self.sequence(body, path),
            }
        }
    }

    /// Of an early condition that is the same for the whole span.
    fn condition(&mut self, wanted: Wanted) -> Option<Value> {
        let is_shared = self.early.shapes.of(wanted.condition).step() == Some(0);
        let first = self.early.first(self.b, wanted.condition).filter(|_| is_shared)?;
        Some(if wanted.is_true { first } else { self.b.not(first) })
    }

    /// The way into one arm, and the parts of its condition that are not early.
    fn enter(&mut self, condition: Value, side: usize, mut path: Path) -> (Path, Vec<Wanted>) {
        let mut parts = parts_of(self.early.func, condition, side);
        let mut narrow = |this: &mut Self, holds: Value| {
            path.taken = this.b.and(path.taken, holds);
            path.is_safe = this.b.and(path.is_safe, holds);
        };
        parts.retain(|&part| self.condition(part).map(|holds| narrow(self, holds)).is_none());
        (path, parts)
    }

    fn branch(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block, path: Path) {
        let func = self.early.func;
        let condition = func.blocks[before].terminator.operands()[0];
        let passed = arms.each_ref().map(|arm| &func.blocks[last_block(arm)].terminator.edges()[0].args);
        let params = func.blocks[after].params.iter().enumerate();
        let linear_params: Vec<_> =
            params.filter(|&(_, &param)| self.early.shapes.of(param) != Shape::Varying).collect();
        if let Some(side) = passing_side(func, arms) {
            let (inner, parts) = self.enter(condition, side, path);
            let is_early = parts.is_empty();
            for part in parts_of(func, condition, side) {
                self.condition(part).into_iter().for_each(|holds| self.span.add_test(self.b, holds, path.taken));
            }
            self.checks.push(Check { block: before, passing_side: side, path, parts });
            let certainty = if is_early { path.certainty } else { path.certainty.min(Certainty::Likely) };
            self.sequence(&arms[side], Path { certainty, taken: path.taken, ..inner });
            if !is_early {
                return;
            }
        } else {
            for (side, arm) in arms.iter().enumerate() {
                let (inner, parts) = self.enter(condition, side, path);
                let certainty = if parts.is_empty() { path.certainty } else { Certainty::Unknown };
                self.sequence(arm, Path { certainty, ..inner });
            }
        }
        let Some(takes_first) = self.condition(Wanted { condition, is_true: true }) else { return };
        for (place, &param) in linear_params {
            let [first, second] = passed.map(|args| self.early.first(self.b, args[place]));
            self.early.firsts[param] = first.zip(second).map(|(x, y)| self.b.select(takes_first, x, y));
        }
    }

    fn block(&mut self, block: Block, path: Path) {
        let func = self.early.func;
        func.blocks[block].params.iter().for_each(|&param| self.early.paths[param] = Some(path));
        for data in func.insts_in(&[block]).filter(|data| data.results().len() > 0) {
            self.b.span = data.span;
            let firsts = data.args.iter().all(|&arg| self.early.has(arg)).then(|| self.run(data, path)).flatten();
            match firsts {
                Some(firsts) => data.results().zip(firsts).for_each(|(result, x)| self.early.firsts[result] = Some(x)),
                None => data.results().for_each(|result| self.early.paths[result] = Some(path)),
            }
        }
    }

    /// The results of an instruction with early operands, if it is early itself.
    fn run(&mut self, data: &InstData, path: Path) -> Option<Values> {
        let Early { func, shapes, .. } = self.early;
        let result = data.result();
        shapes.of(result).step()?;
        let firsts: Values = data.args.iter().map(|&arg| self.early.first(self.b, arg)).collect::<Option<_>>()?;
        match data.op {
            Op::Load(_) => return self.load(data, firsts[0], path),
            // These start again in each gang.
            Op::LaneId | Op::GangId => return None,
            op if op.concerns_subgroups() => return None,
            Op::Query(..) => return Some(smallvec![self.place.ids.answer(self.b, func, data)?]),
            _ => {}
        }
        let rule = shapes.rule(func, data)?;
        // A guess that holds on one side of an edge only may never hold in an arm that is there for the other side.
        let is_doubtful = rule.same_as().is_some() && path.certainty == Certainty::Unknown;
        if rule.is_guess() && (!self.is_relied_on[result] || is_doubtful) {
            return None;
        }
        // The true value, whatever becomes of the guess: a load may depend on it.
        let first = self.b.pure(
            data.op,
            data.flags.without(Flags::NSW | Flags::NUW | Flags::INBOUNDS),
            &firsts,
            func.ty(result),
        );
        if rule.is_guess() {
            let limits = rule.first_lane(self.b, &firsts).limits;
            self.span.add(self.b, limits, path.taken);
            let known = rule.same_as().map(Settled::Operand).or(rule.answer().map(Settled::Answer));
            self.settled[result] = Some(known.unwrap_or_else(|| self.linear(first, rule.step())));
        }
        Some(smallvec![first])
    }

    fn linear(&mut self, first: Value, step: i64) -> Settled {
        if step == 0 {
            return Settled::Linear(first, 0);
        }
        let id = self.b.cast(Op::Trunc, self.place.ids.global_x(), self.b.ty(first));
        let distance = self.b.mul_const(id, step as u64);
        Settled::Linear(self.b.sub(first, distance), step)
    }

    fn load(&mut self, data: &InstData, pointer: Value, path: Path) -> Option<Values> {
        let func = self.early.func;
        let types: Vec<Type> = data.results().map(|result| func.ty(result)).collect();
        let fits_launch = types.len() * types[0].bytes() as usize <= 8 * FIRST_ARGUMENT;
        let is_steady = data.flags.has(Flags::INVARIANT) && !data.must_run();
        if !is_steady || path.certainty != Certainty::Sure || !fits_launch {
            return None;
        }
        let harmless = self.b.bitcast(self.place.launch, self.b.ty(pointer));
        let address = self.b.select(path.is_safe, pointer, harmless);
        let Op::Load(align) = data.op else { unreachable!("it is a load") };
        let values = self.b.emit(Op::Load(align.at(8)), data.flags, &[address], &types);
        for (result, &value) in data.results().zip(&values) {
            self.settled[result] = Some(Settled::Linear(value, 0));
        }
        Some(values)
    }
}

fn specialize(mut func: Function, settled: &SecondaryMap<Value, Option<Settled>>, checks: &[Check]) -> Specialized {
    for check in checks {
        let b = &mut Builder::new(&mut func, check.block);
        let (neutral, joining) = if check.passing_side == 0 { (true, Op::And) } else { (false, Op::Or) };
        let rest = check.parts.iter().fold(b.bool(neutral), |all, part| b.op(joining, &[all, part.condition]));
        let Terminator::Branch(condition, _) = &mut b.func.blocks[check.block].terminator else {
            unreachable!("a check is a branch")
        };
        *condition = rest;
    }
    let mut more_args = Values::new();
    let mut take = |b: &mut Builder, arg: Value, ty: Type| {
        more_args.push(arg);
        b.func.add_param(Function::ENTRY, ty)
    };
    let mut replaced = Substitution::default();
    rewrite(&mut func, |b, data| {
        let stand_in = |result: Value| {
            let value = match settled[result]? {
                Settled::Operand(index) => data.args[index],
                Settled::Answer(is_true) => b.bool(is_true),
                Settled::Linear(base, step) => {
                    let base = take(b, base, b.ty(result));
                    if step == 0 { base } else { along_row(b, base, step) }
                }
                Settled::Exit(Exit { counter, step, limit, origin }) => {
                    let origin = take(b, origin, b.ty(counter.induction.param));
                    let limit = take(b, limit, b.ty(counter.limit));
                    let distance = along_row(b, origin, step);
                    let own = b.sub(counter.induction.param, distance);
                    let tested =
                        if counter.tests_next { b.add(own, replaced.get(counter.induction.step)) } else { own };
                    let tested = counter.widening.map_or(tested, |op| b.cast(op, tested, b.ty(limit)));
                    b.icmp(
                        if counter.test.is_true { counter.relation } else { counter.relation.negated() },
                        tested,
                        limit,
                    )
                }
            };
            replaced.set(result, value);
            Some(value)
        };
        data.results().map(stand_in).collect::<Option<Values>>().filter(|values| !values.is_empty())
    });
    let has_answers = settled.values().any(|value| matches!(value, Some(Settled::Answer(_))));
    Specialized { func, more_args, has_new_graph: has_answers || checks.iter().any(|check| check.parts.is_empty()) }
}

fn along_row(b: &mut Builder, base: Value, step: i64) -> Value {
    let id = b.pure(Op::Query(Query::GlobalId, 0), Flags::NONE, &[], Type::I64);
    let id = b.cast(Op::Trunc, id, b.ty(base));
    let distance = b.mul_const(id, step as u64);
    b.add(base, distance)
}
