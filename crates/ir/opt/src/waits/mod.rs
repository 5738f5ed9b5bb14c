//! Finds the loops in which a work-item may wait for another: for a lock, a flag or its turn.
//!
//! Lanes that run in step stay in such a loop together, so the one that would end the wait never gets there. The CPU
//! runs that code one work-item at a time, and a GPU's lanes take turns: see [`take_turns`].

mod retry;
mod turns;

use lanewise_kir::{Block, Cfg, Flags, Function, InstData, Op, SecondaryMap, Space, Value};

use crate::{Node, Shape, Shapes, Structured, blocks_of, last_block, use_counts};
pub use turns::take_turns;

/// The blocks in which a work-item can see what another has written since the last barrier.
pub(crate) fn observing_blocks(func: &Function, blocks: &[Block]) -> Vec<Block> {
    let may_observe = |data: &&InstData| match data.op {
        _ if data.flags.has(Flags::REPORT) => false,
        Op::Load(_) => data.flags.has(Flags::VOLATILE) && func.ty(data.args[0]).space() != Some(Space::Private),
        op => matches!(op, Op::Atomic(..) | Op::Fence(..)),
    };
    if !func.insts_in(blocks).any(|data| may_observe(&data)) {
        return Vec::new();
    }
    let uses: SecondaryMap<Value, u32> = use_counts(func, blocks);
    let is_heeded = |data: &InstData| matches!(data.op, Op::Fence(..)) || data.results().any(|result| uses[result] > 0);
    let observes = |block: &Block| func.insts_in(&[*block]).filter(may_observe).any(is_heeded);
    blocks.iter().copied().filter(observes).collect()
}

/// The last blocks of the loops that observe other work-items, and whose ends depend on memory that can change.
pub fn waiting_loops(code: &Structured) -> Vec<Block> {
    let func = &code.func;
    let observing = observing_blocks(func, &blocks_of(&code.body));
    if observing.is_empty() {
        return Vec::new();
    }
    // What was observed may steer a loop by way of any memory. "Varying" here means that a value depends on some.
    let can_change = |data: &InstData| matches!(data.op, Op::Load(_)) && !data.flags.has(Flags::INVARIANT);
    let depends = Shapes::of_every_lane(code, None, |data| can_change(data).then_some(Shape::Varying));
    let mut search = Search { func, cfg: Cfg::new(func), depends, observes: SecondaryMap::new(), found: Vec::new() };
    for block in observing {
        search.observes[block] = true;
    }
    search.sequence(&code.body);
    search.found
}

struct Search<'a> {
    func: &'a Function,
    cfg: Cfg,
    depends: Shapes,
    observes: SecondaryMap<Block, bool>,
    found: Vec<Block>,
}

impl Search<'_> {
    /// Says whether the nodes observe other work-items.
    fn sequence(&mut self, nodes: &[Node]) -> bool {
        nodes.iter().fold(false, |observes, node| observes | self.node(node))
    }

    fn node(&mut self, node: &Node) -> bool {
        match node {
            Node::Block(block) => self.observes[*block],
            Node::If([first, second]) => self.sequence(first) | self.sequence(second),
            Node::Loop(body) => {
                let observes = self.sequence(body);
                let latch = last_block(body);
                if observes && self.depends.is_divergent(latch) && !retry::only_retries(self.func, &self.cfg, body) {
                    self.found.push(latch);
                }
                observes
            }
        }
    }
}
