//! Orders a crowded block so that it needs fewer vector registers.
//!
//! The vectoriser does each operation for a whole gang before the next, which keeps every register's worth alive.
//! Here an instruction waits until a store needs it, unless it frees as many registers as it takes.

use lanewise_kir::Effects;
use regalloc2::VReg;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Blocks, pressure};
use crate::inst::{Inst, VECTOR};

/// With fewer live than this, the order that hides more latency stays.
const CROWDED: usize = 20;

#[derive(Clone, Default)]
struct Node {
    /// What must come first, with the end of the longest chain last.
    needs: SmallVec<[usize; 4]>,
    depth: usize,
    is_placed: bool,
}

struct Orderer<'a> {
    blocks: &'a Blocks,
    insts: &'a [Inst],
    nodes: Vec<Node>,
    /// The instructions that read each vector register, and are not placed yet.
    readers: FxHashMap<VReg, SmallVec<[usize; 4]>>,
    order: Vec<usize>,
}

fn dependences(insts: &[Inst]) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    let mut makers = FxHashMap::<VReg, usize>::default();
    let mut last_write = None;
    let mut reads_since = Vec::new();
    for (index, inst) in insts.iter().enumerate() {
        let mut needs: SmallVec<[usize; 4]> = inst.inputs().filter_map(|input| makers.get(&input).copied()).collect();
        needs.extend(last_write.filter(|_| inst.effects != Effects::None));
        match inst.effects {
            Effects::None => {}
            Effects::Reads => reads_since.push(index),
            Effects::Writes => {
                needs.extend(reads_since.drain(..));
                last_write = Some(index);
            }
        }
        needs.sort_by_key(|&need| (nodes[need].depth, std::cmp::Reverse(need)));
        let depth = needs.last().map_or(0, |&need| nodes[need].depth + 1);
        nodes.push(Node { needs, depth, is_placed: false });
        makers.extend(inst.results().map(|result| (result, index)));
    }
    nodes
}

impl Orderer<'_> {
    /// Places an instruction after all that it needs.
    fn demand(&mut self, root: usize) {
        let mut wanted = vec![root];
        while let Some(&index) = wanted.last() {
            if self.nodes[index].is_placed {
                wanted.pop();
                continue;
            }
            match self.nodes[index].needs.last().copied() {
                Some(need) if self.nodes[need].is_placed => _ = self.nodes[index].needs.pop(),
                Some(need) => wanted.push(need),
                None => self.place(index),
            }
        }
    }

    /// Also places what has become worth placing at once.
    fn place(&mut self, first: usize) {
        let mut candidates = vec![first];
        while let Some(index) = candidates.pop() {
            if self.nodes[index].is_placed || (index != first && !self.pays_now(index)) {
                continue;
            }
            for placed in std::mem::take(&mut self.nodes[index].needs).into_iter().chain([index]) {
                if !std::mem::replace(&mut self.nodes[placed].is_placed, true) {
                    self.order.push(placed);
                    self.note_placed(placed, &mut candidates);
                }
            }
        }
    }

    fn note_placed(&mut self, index: usize, candidates: &mut Vec<usize>) {
        let inst = &self.insts[index];
        for input in inst.inputs() {
            if let Some(readers) = self.readers.get_mut(&input) {
                readers.retain(|reader| *reader != index);
                candidates.extend(readers.first().filter(|_| readers.len() == 1));
            }
        }
        if !pressure::is_constant(inst) {
            candidates.extend(inst.results().filter_map(|result| self.readers.get(&result)).flatten());
        }
    }

    /// Whether it waits for nothing but constants, and frees as many registers as it takes.
    fn pays_now(&self, index: usize) -> bool {
        let inst = &self.insts[index];
        let is_at_hand = |&need: &usize| {
            self.nodes[need].is_placed || self.nodes[need].depth == 0 && self.insts[need].effects == Effects::None
        };
        let is_freed = |input: &VReg| {
            !self.blocks.is_shared[input.vreg()] && self.readers.get(input).is_some_and(|readers| readers.len() == 1)
        };
        let taken = inst.results().filter(|result| result.class() == VECTOR).count();
        index + 1 < self.insts.len()
            && self.nodes[index].needs.iter().all(is_at_hand)
            && inst.inputs().filter(is_freed).count() >= taken
    }
}

fn frugal_order(blocks: &Blocks, insts: &[Inst]) -> Vec<usize> {
    let mut readers = FxHashMap::<VReg, SmallVec<[usize; 4]>>::default();
    for (index, inst) in insts.iter().enumerate() {
        for input in inst.inputs().filter(|input| input.class() == VECTOR) {
            let known = readers.entry(input).or_default();
            known.extend((known.last() != Some(&index)).then_some(index));
        }
    }
    let mut orderer = Orderer { blocks, insts, nodes: dependences(insts), readers, order: Vec::new() };
    let last = insts.len() - 1;
    let writes = (0..last).filter(|&index| insts[index].effects == Effects::Writes);
    let rest = (0..last).filter(|&index| insts[index].results().any(|result| blocks.is_shared[result.vreg()]));
    writes.chain(rest).chain([last]).for_each(|root| orderer.demand(root));
    orderer.order
}

pub(super) fn relieve(blocks: &mut Blocks, block: usize) {
    let insts = &blocks.insts[block];
    let before = pressure::peak(blocks, insts.iter(), VECTOR, |_| true);
    if before < CROWDED {
        return;
    }
    let order = frugal_order(blocks, insts);
    if pressure::peak(blocks, order.iter().map(|&index| &insts[index]), VECTOR, |_| true) < before {
        blocks.insts[block] = order.into_iter().map(|index| insts[index].clone()).collect();
    }
}
