//! Stretches of blocks that can be entered only from the block before them, their head. Liveness steps over them.

use crate::mir::{Code, File};

pub struct Regions {
    heads: Vec<Option<u32>>,
    links: Vec<Link>,
}

/// A block's place in a series of regions, each of which ends at the head of the next.
#[derive(Clone, Copy)]
struct Link {
    /// The head before this one, or the block itself where the series starts.
    previous: u32,
    /// A head further back. The distances are skew-binary, so that a search takes logarithmic time.
    far: u32,
    depth: u32,
}

impl Regions {
    pub fn of(code: &Code, file: File) -> Regions {
        let heads = region_heads(code, file);
        let mut links: Vec<Link> = Vec::with_capacity(heads.len());
        for (block, data) in (0..).zip(&code.blocks) {
            // A loop's header is also entered from below, so it cannot lie inside a longer region.
            let starts_loop = data.predecessors[file as usize].iter().any(|&from| from >= block);
            let Some(previous) = heads[block as usize].filter(|_| !starts_loop) else {
                links.push(Link { previous: block, far: block, depth: 0 });
                continue;
            };
            let near = links[previous as usize];
            let middle = links[near.far as usize];
            let hops_match = near.depth - middle.depth == middle.depth - links[middle.far as usize].depth;
            links.push(Link { previous, far: if hops_match { middle.far } else { previous }, depth: near.depth + 1 });
        }
        Regions { heads, links }
    }

    /// The head of the longest region that ends at `block` and that `accepts`. It must accept every later head too.
    pub fn earliest_head(&self, block: u32, accepts: impl Fn(u32) -> bool) -> Option<u32> {
        let mut head = self.heads[block as usize].filter(|&head| accepts(head))?;
        loop {
            let link = self.links[head as usize];
            match [link.far, link.previous].into_iter().find(|&earlier| earlier < head && accepts(earlier)) {
                Some(earlier) => head = earlier,
                None => return Some(head),
            }
        }
    }
}

/// For each block, its first predecessor, if the blocks between the two can be entered only from there.
fn region_heads(code: &Code, file: File) -> Vec<Option<u32>> {
    let predecessors = |block: u32| code.blocks[block as usize].predecessors[file as usize].iter().copied();
    let mut heads: Vec<Option<u32>> = Vec::with_capacity(code.blocks.len());
    for end in 0..code.blocks.len() as u32 {
        let is_closed = |&head: &u32| {
            let earlier = |&block: &u32| heads[block as usize].or(block.checked_sub(1));
            let mut between = std::iter::successors(Some(end - 1), earlier).take_while(|&block| block > head);
            between.all(|block| predecessors(block).all(|from| (head..end).contains(&from)))
        };
        heads.push(predecessors(end).min().filter(|&head| head < end).filter(is_closed));
    }
    heads
}
