//! Puts a copy before a counted loop of one block, which runs several rounds at once for as long as that many are left.

use lanewise_kir::{Block, Builder, Cfg, Edge, Function, IntCond, Op, Terminator, Value, Values};
use rustc_hash::FxHashMap;

use crate::edit::redirect;
use crate::ssa;

/// A loop that goes on while `counter + offset`, perhaps widened, stands in `relation` to `limit`.
pub struct Counted {
    block: Block,
    /// Which of the block's edges leads back to it.
    back: usize,
    /// The index of a parameter that grows by `step` in each round.
    counter: usize,
    step: u64,
    offset: u64,
    widening: Option<Op>,
    relation: IntCond,
    pub limit: Value,
}

fn split_constant(func: &Function, value: Value) -> (Value, u64) {
    func.made_with_const(value, Op::Add).unwrap_or((value, 0))
}

impl Counted {
    pub fn of(func: &Function, block: Block) -> Option<Counted> {
        let data = &func.blocks[block];
        let Terminator::Branch(condition, edges) = &data.terminator else { return None };
        let back = edges.iter().position(|edge| edge.block == block).filter(|&back| edges[1 - back].block != block)?;
        let test = func.producer(*condition)?;
        let (Op::Icmp(relation), &[x, y]) = (test.op, &test.args[..]) else { return None };
        let relation = if back == 0 { relation } else { relation.negated() };
        let is_inside = |value: Value| {
            data.params.contains(&value) || func.insts_in(&[block]).any(|inst| inst.results().any(|x| x == value))
        };
        let (tested, relation, limit) = if is_inside(y) { (y, relation.swapped(), x) } else { (x, relation, y) };
        let cast = func.producer(tested).filter(|cast| matches!(cast.op, Op::Sext | Op::Zext));
        let (param, offset) = split_constant(func, cast.map_or(tested, |cast| cast.args[0]));
        let counter = data.params.iter().position(|&known| known == param)?;
        let (previous, step) = split_constant(func, edges[back].args[counter]);
        let rises = previous == param && (1..1 << 16).contains(&step) && func.ty(param).bits() >= 32;
        let ends = matches!(relation, IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule | IntCond::Ne);
        let widening = cast.map(|cast| cast.op);
        (rises && ends && !is_inside(limit)).then_some(Counted {
            block,
            back,
            counter,
            step,
            offset,
            widening,
            relation,
            limit,
        })
    }

    /// The counter's index among the block's parameters.
    pub fn counter(&self) -> usize {
        self.counter
    }

    /// Whether the tests of the first `rounds - 1` rounds all say to go on.
    fn lasts(&self, b: &mut Builder, counter: Value, rounds: u64) -> Value {
        let narrow = b.add_const(counter, self.offset);
        let span = (rounds - 2) * self.step;
        let first = self.widening.map_or(narrow, |op| b.cast(op, narrow, b.ty(self.limit)));
        let goes_on = b.icmp(self.relation, first, self.limit);
        let distance = b.sub(self.limit, first);
        let is_inclusive = matches!(self.relation, IntCond::Sle | IntCond::Ule);
        let is_far = b.icmp_const(if is_inclusive { IntCond::Uge } else { IntCond::Ugt }, distance, span);
        let lasts = b.and(goes_on, is_far);
        let stays_whole = match self.widening {
            Some(Op::Sext) => b.icmp_const(IntCond::Sle, narrow, (b.ty(narrow).mask() >> 1) - span),
            Some(_) => b.icmp_const(IntCond::Ule, narrow, b.ty(narrow).mask() - span),
            None => return lasts,
        };
        b.and(lasts, stays_whole)
    }

    /// `rounds` is 2 to 256. Both loops are tested at the bottom, and the function needs simplifying afterwards.
    pub fn batch(&self, func: &mut Function, rounds: u64) {
        let original = func.blocks[self.block].clone();
        let entries = Cfg::new(func).predecessors(self.block).to_vec();
        let Terminator::Branch(condition, edges) = &original.terminator else { unreachable!("it was recognised") };
        let types: Vec<_> = original.params.iter().map(|&param| func.ty(param)).collect();
        let mut b = Builder::new(func, self.block);
        let [(before, first), (batch, mut state), (after, last), (rest, left)] = [(); 4].map(|()| b.new_block(&types));
        entries.iter().filter(|&&from| from != self.block).for_each(|&from| redirect(b.func, from, self.block, before));
        b.block = before;
        let enters = self.lasts(&mut b, first[self.counter], rounds);
        b.branch(enters, Edge::new(batch, &first), Edge::new(rest, &first));
        b.block = rest;
        b.jump(self.block, &left);

        b.block = batch;
        let mut copies = FxHashMap::<Value, Value>::default();
        let copied = |copies: &FxHashMap<_, _>, values: &[Value]| -> Values {
            values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect()
        };
        for _ in 0..rounds {
            copies.extend(original.params.iter().copied().zip(state));
            for &inst in &original.insts {
                let data = b.func.insts[inst].clone();
                let types = b.func.result_types_of(inst);
                let copy = b.func.add_inst(data.op, data.flags, &copied(&copies, &data.args), &types, data.span);
                b.func.blocks[batch].insts.push(copy);
                copies.extend(data.results().zip(b.func.insts[copy].results()));
            }
            state = copied(&copies, &edges[self.back].args);
        }
        let test = copied(&copies, &[*condition])[0];
        let goes_on = if self.back == 0 { test } else { b.not(test) };
        let lasts = self.lasts(&mut b, state[self.counter], rounds);
        let again = b.and(goes_on, lasts);
        b.branch(again, Edge::new(batch, &state), Edge::new(after, &state));
        b.block = after;
        let exit = &edges[1 - self.back];
        b.branch(goes_on, Edge::new(rest, &last), Edge::new(exit.block, &copied(&copies, &exit.args)));
        let mut pairs: Vec<(Value, Value)> = copies.into_iter().collect();
        pairs.sort();
        ssa::repair(func, &pairs);
    }
}
