//! A forward walk over finished code, for passes that put instructions in front of others.

use std::collections::BTreeSet;

use lanewise_gcn_isa::{Inst, Op};

use crate::mir::Line;

pub trait Guard: Clone {
    /// What must come just before `inst`, if anything. It is asked again until it is content.
    fn needed_before(&self, inst: &Inst) -> Option<Inst>;

    fn pass(&mut self, inst: &Inst);

    /// Takes on what another path brings, and says whether that is news.
    fn join(&mut self, other: &Self) -> bool;
}

pub fn insert_guards<G: Guard>(blocks: &mut [Vec<Line>], start: G) {
    let mut entries: Vec<Option<G>> = vec![None; blocks.len()];
    let mut additions: Vec<Vec<(usize, Inst)>> = vec![Vec::new(); blocks.len()];
    entries[0] = Some(start);
    let mut work = BTreeSet::from([0]);
    while let Some(index) = work.pop_first() {
        let mut state = entries[index].clone().expect("a block is queued once it has a state");
        let mut reach = |block: usize, state: &G| match entries.get_mut(block) {
            Some(Some(known)) => work.extend(known.join(state).then_some(block)),
            Some(unknown) => (*unknown, _) = (Some(state.clone()), work.insert(block)),
            None => {}
        };
        additions[index].clear();
        for (at, line) in blocks[index].iter().enumerate() {
            while let Some(guard) = state.needed_before(&line.inst) {
                state.pass(&guard);
                additions[index].push((at, guard));
            }
            state.pass(&line.inst);
            line.target().into_iter().for_each(|target| reach(target, &state));
        }
        if !blocks[index]
            .last()
            .is_some_and(|last| matches!(last.inst.op, Op::s_branch | Op::s_endpgm | Op::s_setpc_b64))
        {
            reach(index + 1, &state);
        }
    }
    for (block, additions) in blocks.iter_mut().zip(additions).filter(|(_, additions)| !additions.is_empty()) {
        let mut additions = additions.into_iter().peekable();
        for (at, line) in std::mem::take(block).into_iter().enumerate() {
            block
                .extend(std::iter::from_fn(|| additions.next_if(|(before, _)| *before == at)).map(|x| Line::from(x.1)));
            block.push(line);
        }
    }
}
