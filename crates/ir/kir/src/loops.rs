//! Natural loops. A cycle with several entries is no loop here: `opt` first makes the graph reducible.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{Block, Cfg, Dominators};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The blocks with an edge back to the header.
    pub latches: Vec<Block>,
    /// The blocks that are in no inner loop, in the graph's order.
    pub own_blocks: Vec<Block>,
    pub has_inner: bool,
}

pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops { all: PrimaryMap::new(), innermost: SecondaryMap::new() };
        for &header in cfg.order.iter().rev() {
            let back = cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from));
            let latches: Vec<Block> = back.copied().collect();
            if latches.is_empty() {
                continue;
            }
            let mut work = latches.clone();
            let data = LoopData { header, parent: None, depth: 1, latches, own_blocks: Vec::new(), has_inner: false };
            let this = loops.all.push(data);
            loops.innermost[header] = Some(this);
            while let Some(block) = work.pop() {
                match loops.around(block).last() {
                    None => {
                        loops.innermost[block] = Some(this);
                        work.extend(cfg.predecessors(block));
                    }
                    Some(inner) if inner != this => {
                        loops.all[inner].parent = Some(this);
                        loops.all[this].has_inner = true;
                        work.extend(cfg.predecessors(loops.all[inner].header));
                    }
                    Some(_) => {}
                }
            }
        }
        for id in loops.all.keys().rev() {
            loops.all[id].depth = loops.all[id].parent.map_or(1, |parent| loops.all[parent].depth + 1);
        }
        for &block in &cfg.order {
            if let Some(id) = loops.innermost[block] {
                loops.all[id].own_blocks.push(block);
            }
        }
        loops
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost[block], |&id| self.all[id].parent)
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).find(|&around| around >= id) == Some(id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.all[id].depth)
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&id| self.all[id].header == block)
    }
}
