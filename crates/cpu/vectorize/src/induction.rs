//! The induction variables of a structured loop of any shape: the parameters that grow by the same amount in each round,
//! and the one among them that ends the loop.

use lanewise_kir::{Block, Function, IntCond, Op, SecondaryMap, Terminator, Value, ValueDef};
use lanewise_opt::{Node, Structured, first_block, last_block};

/// Of one loop.
const MAX_TESTS: usize = 16;
/// Of one sum.
const MAX_TERMS: usize = 64;

/// A parameter of a loop's header that is `first + round * step`.
#[derive(Clone, Copy, Debug)]
pub struct Induction {
    pub param: Value,
    pub first: Value,
    /// It comes from outside the loop.
    pub step: Value,
}

/// A loop goes on only while `induction + offset`, perhaps widened, stands in `relation` to `limit`.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The comparison, and whether it must be true.
    pub test: Wanted,
    pub induction: Induction,
    /// Whether the test sees the next round's value, and not this round's.
    pub tests_next: bool,
    pub widening: Option<Op>,
    pub relation: IntCond,
    /// It comes from outside the loop.
    pub limit: Value,
}

/// A condition and what it must be.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub condition: Value,
    pub is_true: bool,
}

#[derive(Clone, Debug)]
pub struct LoopFacts {
    pub inductions: Vec<Induction>,
    pub counters: Vec<Counter>,
    /// How many tests may end the loop, those of counters included.
    pub exits: usize,
    /// Values that were made by this time come from outside.
    start: u32,
}

#[derive(Clone, Copy)]
struct Join {
    condition: Value,
    args: [Value; 2],
}

pub struct Inductions {
    /// By the header.
    loops: SecondaryMap<Block, Option<LoopFacts>>,
    /// When the walk reached each value's definition.
    made_at: SecondaryMap<Value, u32>,
    /// What the two arms of an `if` pass to each parameter of the block after it.
    joined: SecondaryMap<Value, Option<Join>>,
    time: u32,
}

impl Inductions {
    pub fn new(code: &Structured) -> Inductions {
        let (loops, made_at, joined) = Default::default();
        let mut inductions = Inductions { loops, made_at, joined, time: 0 };
        inductions.walk(&code.func, &code.body);
        inductions
    }

    pub fn of_loop(&self, header: Block) -> Option<&LoopFacts> {
        self.loops[header].as_ref()
    }

    pub fn counters(&self) -> impl Iterator<Item = Counter> {
        self.loops.values().flatten().flat_map(|facts| facts.counters.iter().copied())
    }

    /// With the facts of its loop.
    pub fn of_value(&self, func: &Function, value: Value) -> Option<(Induction, &LoopFacts)> {
        let ValueDef::Param(header) = func.def(value) else { return None };
        let facts = self.of_loop(header)?;
        Some((*facts.inductions.iter().find(|induction| induction.param == value)?, facts))
    }

    /// How much a value grows while each induction of the loop grows by its `growth`, if nothing wraps.
    pub fn pace(
        &self,
        func: &Function,
        facts: &LoopFacts,
        value: Value,
        growth: impl Fn(&Induction) -> Option<i64>,
    ) -> Option<i64> {
        let mut terms = vec![(value, 1i64)];
        let mut pace = 0i64;
        for _ in 0..MAX_TERMS {
            let Some((term, factor)) = terms.pop() else { return Some(pace) };
            if let Some(induction) = facts.inductions.iter().find(|induction| induction.param == term) {
                pace = pace.checked_add(growth(induction)?.checked_mul(factor)?)?;
            } else if self.made_at[term] > facts.start {
                let data = func.producer(term)?;
                let constant = data.args.get(1).and_then(|&arg| func.as_signed(arg));
                let own_factors: &[i64] = match (data.op, constant) {
                    (Op::Add | Op::PtrAdd | Op::Or, _) => &[1, 1],
                    (Op::Sub, _) => &[1, -1],
                    (Op::Mul, Some(own)) => &[own],
                    (Op::Shl, Some(count @ 0..32)) => &[1 << count],
                    (Op::Sext | Op::Zext | Op::Trunc, _) => &[1],
                    (Op::Query(..), _) => &[],
                    _ => return None,
                };
                for (&arg, own) in data.args.iter().zip(own_factors) {
                    terms.push((arg, own.checked_mul(factor)?));
                }
            }
        }
        None
    }

    fn walk(&mut self, func: &Function, nodes: &[Node]) {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => {
                    self.time += 1;
                    let results = func.insts_in(std::slice::from_ref(block)).flat_map(|data| data.results());
                    for value in func.blocks[*block].params.iter().copied().chain(results) {
                        self.made_at[value] = self.time;
                    }
                }
                Node::If(arms) => {
                    arms.iter().for_each(|arm| self.walk(func, arm));
                    let passed = arms.each_ref().map(|arm| &func.blocks[last_block(arm)].terminator.edges()[0].args);
                    let condition = func.blocks[last_block(&nodes[..index])].terminator.operands()[0];
                    for (place, &param) in func.blocks[first_block(&nodes[index + 1..])].params.iter().enumerate() {
                        self.joined[param] = Some(Join { condition, args: passed.map(|args| args[place]) });
                    }
                }
                Node::Loop(body) => {
                    let start = self.time;
                    self.walk(func, body);
                    self.loops[first_block(body)] = Some(self.analyse(func, last_block(&nodes[..index]), body, start));
                }
            }
        }
    }

    /// The tests that must all be true for a loop to go on. Where an arm passes false in place of one, that arm leaves
    /// the loop: `staying` gets the other arm of its join.
    fn tests_of(&self, func: &Function, condition: Value, staying: &mut Vec<(ValueDef, usize)>) -> Vec<Wanted> {
        let mut pending = vec![Wanted { condition, is_true: true }];
        let mut tests = Vec::new();
        while let Some(test) = pending.pop() {
            let Wanted { condition, is_true } = test;
            let has_room = tests.len() + staying.len() + pending.len() < MAX_TESTS;
            let leaving = |join: Join| {
                Some((join, join.args.iter().position(|&arg| func.as_const(arg) == Some((!is_true).into()))?))
            };
            let halves = func.made_by::<2>(condition, if is_true { Op::And } else { Op::Or });
            match (self.joined[condition].and_then(leaving), halves) {
                (Some((join, side)), _) if has_room => {
                    staying.push((func.def(condition), 1 - side));
                    pending.push(Wanted { condition: join.condition, is_true: side == 1 });
                    pending.push(Wanted { condition: join.args[1 - side], is_true });
                }
                (_, Some(halves)) if has_room => pending.extend(halves.map(|condition| Wanted { condition, is_true })),
                _ => tests.push(test),
            }
        }
        tests
    }

    /// Values that were made by the time `start` come from outside.
    fn analyse(&self, func: &Function, before: Block, body: &[Node], start: u32) -> LoopFacts {
        let Terminator::Branch(condition, [back, _]) = &func.blocks[last_block(body)].terminator else {
            unreachable!("a loop ends in its test")
        };
        let firsts = &func.blocks[before].terminator.edges()[0].args;
        let is_outside = |value: Value| self.made_at[value] <= start;
        let mut staying = Vec::new();
        let tests = self.tests_of(func, *condition, &mut staying);
        let on_the_way_round = |&value: &Value| {
            let &(_, side) = staying.iter().find(|join| join.0 == func.def(value))?;
            Some(self.joined[value]?.args[side])
        };
        let induction = |(place, &param): (usize, &Value)| {
            let sum = func.producer(std::iter::successors(Some(back.args[place]), on_the_way_round).last()?)?;
            let step = match (sum.op, &sum.args[..]) {
                (Op::Add | Op::PtrAdd, &[own, step] | &[step, own]) if own == param => step,
                _ => return None,
            };
            is_outside(step).then_some(Induction { param, first: firsts[place], step })
        };
        let inductions: Vec<Induction> =
            func.blocks[back.block].params.iter().enumerate().filter_map(induction).collect();
        let counter = |&test: &Wanted| Counter::of(func, test, &inductions).filter(|counter| is_outside(counter.limit));
        LoopFacts { counters: tests.iter().filter_map(counter).collect(), exits: tests.len(), inductions, start }
    }
}

impl Counter {
    fn of(func: &Function, test: Wanted, inductions: &[Induction]) -> Option<Counter> {
        let data = func.producer(test.condition)?;
        let (Op::Icmp(relation), &[x, y]) = (data.op, &data.args[..]) else { return None };
        let relation = if test.is_true { relation } else { relation.negated() };
        let counter = |(tested, relation, limit): (Value, IntCond, Value)| {
            let cast = func.producer(tested).filter(|cast| matches!(cast.op, Op::Sext | Op::Zext));
            let tested = cast.map_or(tested, |cast| cast.args[0]);
            let is_next = |x: &Induction| {
                func.made_by(tested, Op::Add).is_some_and(|sum| sum == [x.param, x.step] || sum == [x.step, x.param])
            };
            let induction = *inductions.iter().find(|induction| induction.param == tested || is_next(induction))?;
            let tests_next = induction.param != tested;
            Some(Counter { test, induction, tests_next, widening: cast.map(|cast| cast.op), relation, limit })
        };
        [(x, relation, y), (y, relation.swapped(), x)].into_iter().find_map(counter)
    }
}
