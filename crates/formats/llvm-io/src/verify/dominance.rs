//! Dominators, after Cooper, Harvey and Kennedy (2001), numbered so that a query takes constant time.

use cranelift_entity::SecondaryMap;
use lanewise_llvm::{Block, Function};
use smallvec::SmallVec;

pub struct Dominators {
    /// Each reachable block's span in a preorder walk of the tree.
    spans: SecondaryMap<Block, Option<(u32, u32)>>,
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        const UNKNOWN: usize = usize::MAX;
        let order = function.reverse_postorder();
        let mut rank = SecondaryMap::new();
        rank.resize(function.blocks.len());
        order.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
        // Latest first, so that a long row of blocks with one exit is climbed only once.
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); order.len()];
        for (index, &block) in order.iter().enumerate().rev() {
            function.successors(block).for_each(|next| predecessors[rank[next]].push(index));
        }
        let mut parents = vec![UNKNOWN; order.len()];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 1..order.len() {
                let known = predecessors[index].iter().copied().filter(|&from| parents[from] != UNKNOWN);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = parents[a] } else { b = parents[b] }
                    }
                    a
                });
                let common = common.unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut parents[index], common) != common;
            }
        }
        let mut sizes = vec![1; order.len()];
        (1..order.len()).rev().for_each(|index| sizes[parents[index]] += sizes[index]);
        let mut next_free = vec![0; order.len()];
        let mut spans = SecondaryMap::new();
        spans.resize(function.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            let start = next_free[parents[index]];
            next_free[parents[index]] += sizes[index];
            next_free[index] = start + 1;
            spans[block] = Some((start, start + sizes[index]));
        }
        Dominators { spans }
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.spans[block].is_some()
    }

    /// Every block dominates one that cannot be reached.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let inside = |(at, _)| self.spans[above].is_some_and(|(start, end)| (start..end).contains(&at));
        self.spans[below].is_none_or(inside)
    }
}
