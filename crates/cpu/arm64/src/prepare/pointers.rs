//! Gives a loop a pointer for each run of memory that it walks, in place of addresses computed from its counters.
//!
//! Needs its invariants hoisted. The cold ways back to a loop's header become a loop around it, so that they start the
//! pointers afresh.

use lanewise_kir::{
    Block, Builder, Cfg, Dominators, Edge, Flags, Function, Inst, InstData, Loop, Loops, Op, SecondaryMap, Terminator,
    Value, Values,
};
use lanewise_opt::{add_forwarder, redirect, remove_dead_code};
use rustc_hash::FxHashMap;

/// More would take the registers that they are meant to relieve.
const MAX_POINTERS: usize = 12;
/// How many instructions deep an address is followed.
const MAX_DEPTH: u32 = 12;

/// A sum of multiples of values and a constant, which changes by the same amount in every round.
#[derive(Clone, Default)]
struct Affine {
    terms: Vec<(Value, i64)>,
    constant: i64,
    /// That amount, if it is a constant.
    step: Option<i64>,
}

impl Affine {
    fn of(value: Value, step: Option<i64>) -> Affine {
        Affine { terms: vec![(value, 1)], constant: 0, step }
    }

    fn times(mut self, factor: i64) -> Option<Affine> {
        self.terms.iter_mut().try_for_each(|(_, count)| count.checked_mul(factor).map(|product| *count = product))?;
        Some(Affine {
            constant: self.constant.checked_mul(factor)?,
            step: self.step.and_then(|step| step.checked_mul(factor)),
            ..self
        })
    }

    fn plus(mut self, other: Affine) -> Option<Affine> {
        self.terms.extend(other.terms);
        self.terms.sort();
        let step = self.step.zip(other.step).and_then(|(a, b)| a.checked_add(b));
        Some(Affine { constant: self.constant.checked_add(other.constant)?, step, ..self })
    }
}

struct Walk<'a> {
    loops: &'a Loops,
    id: Loop,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    /// The header's parameters that only count, each with what a round adds and that sum's flags.
    counters: FxHashMap<Value, (Value, Flags)>,
}

/// Accesses that are a constant distance apart.
struct Run {
    leader: Value,
    form: Affine,
    /// Each with its distance from the leader.
    accesses: Vec<(Inst, i64)>,
}

/// Whether it surely touches the memory that its first argument points to.
pub(super) fn touches_its_address(func: &Function, data: &InstData) -> bool {
    match data.op {
        Op::LoadLanes | Op::StoreLanes => {
            let mask = data.args[data.args.len() - 1];
            let first_lane =
                |data: &InstData| if let Op::Lanes(table) = data.op { Some(func.tables[table][0]) } else { None };
            func.as_const(mask).or(func.producer(mask).and_then(first_lane)) == Some(1)
        }
        op => matches!(op, Op::Load(_) | Op::Store(_) | Op::LoadPlanes | Op::StorePlanes),
    }
}

impl Walk<'_> {
    fn is_inside(&self, value: Value) -> bool {
        self.homes[value].is_some_and(|block| self.loops.contains(self.id, block))
    }

    /// Whether a narrow value is the same as if all its sums and products were exact.
    fn never_wraps(&self, func: &Function, value: Value, depth: u32) -> bool {
        let is_exact = |data: &InstData| {
            data.flags.has(Flags::NSW)
                && depth > 0
                && data.args.iter().all(|&arg| self.never_wraps(func, arg, depth - 1))
        };
        let counts_exactly = |&(_, flags): &(Value, Flags)| flags.has(Flags::NSW);
        !self.is_inside(value)
            || self.counters.get(&value).is_some_and(counts_exactly)
            || func.producer(value).is_some_and(is_exact)
    }

    fn affine(&self, func: &Function, value: Value, depth: u32) -> Option<Affine> {
        if let Some(constant) = func.as_signed(value) {
            return Some(Affine { terms: Vec::new(), constant, step: Some(0) });
        }
        if let Some(&(step, _)) = self.counters.get(&value) {
            return Some(Affine::of(value, func.as_signed(step)));
        }
        if !self.is_inside(value) {
            let (base, constant) = lanewise_opt::split_offset(func, value);
            return Some(Affine { constant, ..Affine::of(base, Some(0)) });
        }
        let data = func.producer(value).filter(|_| depth > 0)?;
        let arg = |index: usize| self.affine(func, data.args[index], depth - 1);
        let constant = data.args.get(1).and_then(|&second| func.as_signed(second));
        match (data.op, constant) {
            (Op::Add | Op::PtrAdd, _) => arg(0)?.plus(arg(1)?),
            (Op::Sub, _) => arg(0)?.plus(arg(1)?.times(-1)?),
            (Op::Shl, Some(count @ 0..31)) => arg(0)?.times(1 << count),
            (Op::Mul, Some(factor)) => arg(0)?.times(factor),
            (Op::Mul, None) => [arg(0)?.step, arg(1)?.step].contains(&Some(0)).then(|| Affine::of(value, None)),
            (Op::Trunc, _) if func.ty(value).bits() == 32 => arg(0),
            // An index of an access in every round stays within its small object.
            (Op::Sext, _)
                if func.ty(data.args[0]).bits() == 32
                    && (data.flags.has(Flags::INDEX) || self.never_wraps(func, data.args[0], depth)) =>
            {
                let is_small = |number: i64| number.unsigned_abs() < 1 << 24;
                arg(0).filter(|form| is_small(form.constant) && form.step.is_none_or(is_small))
            }
            _ => None,
        }
    }

    fn runs(&self, func: &Function, blocks: impl Iterator<Item = Block>) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        let insts = blocks.flat_map(|block| &func.blocks[block].insts);
        for &inst in insts.filter(|&&inst| touches_its_address(func, &func.insts[inst])) {
            let pointer = func.insts[inst].args[0];
            let Some(form) = self.affine(func, pointer, MAX_DEPTH).filter(|form| form.step != Some(0)) else {
                continue;
            };
            match runs.iter().position(|run| run.form.terms == form.terms) {
                Some(known) => {
                    let distance = form.constant.wrapping_sub(runs[known].form.constant);
                    runs[known].accesses.push((inst, distance));
                }
                None if runs.len() < MAX_POINTERS => {
                    runs.push(Run { leader: pointer, form, accesses: vec![(inst, 0)] })
                }
                None => {}
            }
        }
        runs
    }

    /// Builds an affine value anew, for these values of the counters.
    fn evaluate(&self, b: &mut Builder, value: Value, known: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(&result) = known.get(&value) {
            return result;
        }
        let Some(data) = b.func.producer(value).filter(|_| self.is_inside(value)).cloned() else { return value };
        let args: Values = data.args.iter().map(|&arg| self.evaluate(b, arg, known)).collect();
        let result = b.pure(data.op, Flags::NONE, &args, b.ty(value));
        known.insert(value, result);
        result
    }

    /// `before` only jumps to the header, and `latch` is the only other block that leads there.
    fn add_pointer(&self, func: &mut Function, run: &Run, [before, latch]: [Block; 2]) -> Vec<(Inst, Value, i64)> {
        let header = self.loops.all[self.id].header;
        let firsts = func.blocks[before].terminator.edges()[0].args.clone();
        let in_first_round: FxHashMap<Value, Value> = func.blocks[header].params.iter().copied().zip(firsts).collect();
        let mut b = Builder::new(func, before);
        let first = self.evaluate(&mut b, run.leader, &mut in_first_round.clone());
        let step = run.form.step.map(|step| b.i64(step)).unwrap_or_else(|| {
            let mut counters: Vec<(Value, Value)> =
                self.counters.iter().map(|(&counter, &(step, _))| (counter, step)).collect();
            counters.sort();
            let advanced = |(counter, step): (Value, Value)| {
                let add = if b.ty(counter).is_ptr() { Op::PtrAdd } else { Op::Add };
                (counter, b.pure(add, Flags::NONE, &[in_first_round[&counter], step], b.ty(counter)))
            };
            let mut in_second_round = counters.into_iter().map(advanced).collect();
            let second = self.evaluate(&mut b, run.leader, &mut in_second_round);
            let [first, second] = [first, second].map(|pointer| b.bitcast(pointer, b.ty(pointer).as_int()));
            b.sub(second, first)
        });
        let pointer = b.func.add_param(header, b.ty(first));
        b.block = latch;
        let next = b.ptr_add(pointer, step);
        for (block, passed) in [(before, first), (latch, next)] {
            let edges = func.blocks[block].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == header).for_each(|edge| edge.args.push(passed));
        }
        run.accesses.iter().map(|&(inst, distance)| (inst, pointer, distance)).collect()
    }
}

/// A new block that passes `to` what `from` has passed it so far.
fn split_edge(func: &mut Function, from: Block, to: Block) -> Block {
    let block = func.add_block();
    let edge = func.blocks[from].terminator.edges_mut().iter_mut().find(|edge| edge.block == to);
    let args = std::mem::take(&mut edge.expect("it leads there").args);
    func.blocks[block].terminator = Terminator::Jump(Edge { block: to, args });
    block
}

/// Leaves each loop that has one hot way back with no other, and with a block before it that only leads there.
fn isolate_hot_loops(func: &mut Function) {
    let cfg = Cfg::new(func);
    for data in Loops::new(&cfg, &Dominators::new(&cfg)).all.values() {
        let hot: Vec<Block> = data.latches.iter().copied().filter(|&latch| !func.blocks[latch].is_cold()).collect();
        let others: Vec<Block> =
            cfg.predecessors(data.header).iter().copied().filter(|from| !hot.contains(from)).collect();
        let before = match (&hot[..], &others[..]) {
            ([_], &[entry]) => split_edge(func, entry, data.header),
            ([_], _) => add_forwarder(func, data.header),
            _ => continue,
        };
        func.blocks[before].heat = func.blocks[data.header].heat;
        others.iter().for_each(|&from| redirect(func, from, data.header, before));
    }
}

fn counters(func: &Function, header: Block, back: &Edge) -> FxHashMap<Value, (Value, Flags)> {
    let counter =
        |(&param, &next): (&Value, &Value)| match func.made_by(next, Op::Add).or(func.made_by(next, Op::PtrAdd))? {
            [own, step] | [step, own] if own == param => Some((param, (step, func.producer(next)?.flags))),
            _ => None,
        };
    func.blocks[header].params.iter().zip(&back.args).filter_map(counter).collect()
}

pub fn step_pointers(func: &mut Function) -> bool {
    isolate_hot_loops(func);
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &cfg.order {
        let results = func.insts_in(std::slice::from_ref(&block)).flat_map(InstData::results).collect::<Vec<_>>();
        results.iter().chain(&func.blocks[block].params).for_each(|&value| homes[value] = Some(block));
    }
    let mut moved = FxHashMap::<Inst, (Value, i64)>::default();
    for (id, data) in &loops.all {
        let &[before, latch] = cfg.predecessors(data.header) else { continue };
        let is_plain = matches!(func.blocks[before].terminator, Terminator::Jump(_)) && data.latches == [latch];
        let Some(back) =
            func.blocks[latch].terminator.edges().iter().find(|edge| edge.block == data.header).filter(|_| is_plain)
        else {
            continue;
        };
        let mut walk = Walk { loops: &loops, id, homes: &homes, counters: counters(func, data.header, back) };
        walk.counters.retain(|_, (step, _)| homes[*step].is_none_or(|block| !loops.contains(id, block)));
        let in_every_round = data.own_blocks.iter().copied().filter(|&block| dominators.dominates(block, latch));
        for run in walk.runs(func, in_every_round) {
            let accesses = walk.add_pointer(func, &run, [before, latch]);
            moved.extend(accesses.into_iter().map(|(inst, pointer, distance)| (inst, (pointer, distance))));
        }
    }
    for &block in &cfg.order {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut b = Builder::new(func, block);
        for inst in insts {
            if let Some(&(pointer, distance)) = moved.get(&inst) {
                b.func.insts[inst].args[0] = b.ptr_add_const(pointer, distance);
            }
            b.func.blocks[block].insts.push(inst);
        }
    }
    remove_dead_code(func);
    !loops.all.is_empty()
}
