//! The control-flow graph and its dominator tree.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks and their predecessors.
pub struct Cfg {
    /// Reverse postorder, with a branch's first edge before its second.
    pub order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    predecessors: SecondaryMap<Block, SmallVec<[Block; 4]>>,
}

impl Cfg {
    pub fn new(func: &Function) -> Cfg {
        let mut position = SecondaryMap::with_default(UNREACHED);
        let mut order = Vec::new();
        let mut stack = vec![(Function::ENTRY, 0)];
        position[Function::ENTRY] = 0;
        while let Some((block, taken)) = stack.last_mut() {
            match func.blocks[*block].terminator.edges().iter().rev().nth(*taken) {
                Some(edge) => {
                    *taken += 1;
                    if std::mem::replace(&mut position[edge.block], 0) == UNREACHED {
                        stack.push((edge.block, 0));
                    }
                }
                None => order.extend(stack.pop().map(|(block, _)| block)),
            }
        }
        order.reverse();
        let mut predecessors = SecondaryMap::<Block, SmallVec<_>>::with_capacity(func.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
            func.blocks[block].terminator.edges().iter().for_each(|edge| predecessors[edge.block].push(block));
        }
        Cfg { order, position, predecessors }
    }

    /// One entry for each edge, in [`Cfg::order`].
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The index in [`Cfg::order`].
    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }
}

/// Cooper, Harvey and Kennedy (2001), then numbered so that a query takes constant time.
pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// An ancestor, such that any other is a logarithmic number of leaps and steps away (Myers, 1983).
    leap: SecondaryMap<Block, Option<Block>>,
    /// Each block's range in `preorder`.
    range: SecondaryMap<Block, (u32, u32)>,
    /// The tree in preorder, with children in the graph's order: so every forward edge leads further on.
    pub preorder: Vec<Block>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let count = cfg.order.len();
        let mut parents = vec![UNREACHED; count];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &block) in cfg.order.iter().enumerate().skip(1) {
                // Latest first, so that a long chain of blocks which all lead here is climbed once.
                let known = cfg.predecessors(block).iter().rev().map(|&from| cfg.position(from));
                let common = known.filter(|&from| parents[from as usize] != UNREACHED).reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = parents[a as usize] } else { b = parents[b as usize] }
                    }
                    a
                });
                let common = common.expect("a predecessor comes earlier");
                changed |= std::mem::replace(&mut parents[index], common) != common;
            }
        }
        let mut sizes = vec![1; count];
        for index in (1..count).rev() {
            sizes[parents[index] as usize] += sizes[index];
        }
        let parent = SecondaryMap::new();
        let range = SecondaryMap::new();
        let mut tree = Dominators { parent, leap: SecondaryMap::new(), range, preorder: cfg.order.clone() };
        let mut next_free = vec![0; count];
        let mut depths = vec![0; count];
        let mut leaps = vec![0; count];
        for (index, &block) in cfg.order.iter().enumerate() {
            let parent = parents[index] as usize;
            let start = next_free[parent];
            next_free[parent] += sizes[index];
            next_free[index] = start + 1;
            tree.range[block] = (start, start + sizes[index]);
            tree.preorder[start as usize] = block;
            tree.parent[block] = (index > 0).then(|| cfg.order[parent]);
            let near = leaps[parent];
            let far = leaps[leaps[parent]];
            leaps[index] = if depths[parent] - depths[near] == depths[near] - depths[far] { far } else { parent };
            depths[index] = depths[parent] + u32::from(index > 0);
            tree.leap[block] = Some(cfg.order[leaps[index]]);
        }
        tree
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// A block dominates itself. Both must be reachable.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, end) = self.range[a];
        (start..end).contains(&self.range[b].0)
    }

    /// The closest block that dominates both.
    pub fn common(&self, mut a: Block, mut b: Block) -> Block {
        if self.range[a].0 > self.range[b].0 {
            (a, b) = (b, a);
        }
        while !self.dominates(a, b) {
            a = self.leap[a]
                .filter(|&far| !self.dominates(far, b))
                .or(self.parent[a])
                .expect("the entry dominates every block");
        }
        a
    }
}
