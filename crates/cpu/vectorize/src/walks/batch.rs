//! Puts a copy before a counted loop of one block, which runs several rounds at once for as long as that many are left.

use lanewise_kir::{Block, Builder, Cfg, Edge, Function, IntCond, Op, Terminator, Value, Values};
use lanewise_opt::{redirect, repair_ssa};
use rustc_hash::FxHashMap;

use crate::induction::{Counter, LoopFacts};

/// A loop whose only test is that of a counter, which rises by `step`.
pub struct Counted {
    block: Block,
    pub counter: Counter,
    /// The counter's index among the block's parameters.
    place: usize,
    step: u64,
}

impl Counted {
    pub fn of(func: &Function, block: Block, facts: &LoopFacts) -> Option<Counted> {
        let &[counter] = &facts.counters[..] else { return None };
        let param = counter.induction.param;
        let step = func.as_const(counter.induction.step).filter(|step| (1..1 << 16).contains(step))?;
        let place = func.blocks[block].params.iter().position(|&known| known == param)?;
        let ends = matches!(counter.relation, IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule | IntCond::Ne);
        let is_wide = func.ty(param).is_int() && func.ty(param).bits() >= 32;
        (facts.exits == 1 && ends && is_wide).then_some(Counted { block, counter, place, step })
    }

    /// Whether the tests of the first `rounds - 1` rounds all say to go on.
    fn lasts(&self, b: &mut Builder, counter: Value, rounds: u64) -> Value {
        let Counter { tests_next, widening, relation, limit, .. } = self.counter;
        let narrow = b.add_const(counter, if tests_next { self.step } else { 0 });
        let span = (rounds - 2) * self.step;
        let first = widening.map_or(narrow, |op| b.cast(op, narrow, b.ty(limit)));
        let goes_on = b.icmp(relation, first, limit);
        let distance = b.sub(limit, first);
        let is_inclusive = matches!(relation, IntCond::Sle | IntCond::Ule);
        let is_far = b.icmp_const(if is_inclusive { IntCond::Uge } else { IntCond::Ugt }, distance, span);
        let lasts = b.and(goes_on, is_far);
        let stays_whole = match widening {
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
        let enters = self.lasts(&mut b, first[self.place], rounds);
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
            state = copied(&copies, &edges[0].args);
        }
        let goes_on = copied(&copies, &[*condition])[0];
        let lasts = self.lasts(&mut b, state[self.place], rounds);
        let again = b.and(goes_on, lasts);
        b.branch(again, Edge::new(batch, &state), Edge::new(after, &state));
        b.block = after;
        let exit = &edges[1];
        b.branch(goes_on, Edge::new(rest, &last), Edge::new(exit.block, &copied(&copies, &exit.args)));
        let mut pairs: Vec<(Value, Value)> = copies.into_iter().collect();
        pairs.sort();
        repair_ssa(func, &pairs);
    }
}
