//! What is live where, and how many instructions away its next use is.

use regalloc2::{OperandKind, VReg};

use super::graph::Graph;

/// The distance of a value that is never used again.
pub const DEAD: u32 = u32::MAX;
const LEAVING_A_LOOP: u32 = 1 << 12;
const ENTERING_THE_COLD: u32 = 1 << 16;

/// Values with their distances, in the order of their numbers.
type Distances = Vec<(VReg, u32)>;

pub struct Liveness {
    /// For each block, with those of its parameters that are used.
    pub at_start: Vec<Distances>,
    /// For each operand of each instruction: where in its block the value is next used, which may be past the end.
    after_operands: Vec<u32>,
    first_operands: Vec<usize>,
    /// For each block and class, the most registers that it needs at once.
    pub pressures: Vec<[u32; 3]>,
}

/// A set of live values, each with the position of its next use.
struct Live {
    positions: Vec<u32>,
    /// Every live value, and some that are no longer.
    seen: Vec<VReg>,
    counts: [u32; 3],
}

impl Live {
    fn add(&mut self, value: VReg, position: u32) {
        let known = &mut self.positions[value.vreg()];
        if *known == DEAD {
            self.seen.push(value);
            self.counts[value.class() as usize] += 1;
        }
        *known = position.min(*known).min(DEAD - 1);
    }

    fn remove(&mut self, value: VReg) -> u32 {
        let position = std::mem::replace(&mut self.positions[value.vreg()], DEAD);
        self.counts[value.class() as usize] -= u32::from(position != DEAD);
        position
    }

    fn take(&mut self) -> Distances {
        let seen = std::mem::take(&mut self.seen);
        let mut all: Distances = seen
            .into_iter()
            .map(|value| (value, self.remove(value)))
            .filter(|&(_, position)| position != DEAD)
            .collect();
        // They come in a few sorted runs, which this sort merges.
        all.sort_by_key(|(value, _)| value.vreg());
        all
    }
}

impl Liveness {
    pub fn of(graph: &Graph) -> Liveness {
        let mut first_operands = vec![0];
        graph
            .insts
            .iter()
            .for_each(|inst| first_operands.push(first_operands[first_operands.len() - 1] + inst.operands.len()));
        let count = graph.blocks.len();
        let mut liveness = Liveness {
            at_start: vec![Vec::new(); count],
            after_operands: vec![DEAD; first_operands[graph.insts.len()]],
            first_operands,
            pressures: vec![[0; 3]; count],
        };
        let mut live = Live { positions: vec![DEAD; graph.register_count], seen: Vec::new(), counts: [0; 3] };
        let mut is_stale = vec![true; count];
        while is_stale.contains(&true) {
            for block in (0..count).rev() {
                if std::mem::take(&mut is_stale[block]) && liveness.update(graph, block, &mut live) {
                    graph.blocks[block].predecessors.iter().for_each(|from| is_stale[from.index()] = true);
                }
            }
        }
        liveness
    }

    pub fn distance(&self, block: usize, value: VReg) -> u32 {
        let all = &self.at_start[block];
        all.binary_search_by_key(&value.vreg(), |(known, _)| known.vreg()).map_or(DEAD, |index| all[index].1)
    }

    pub fn after_operands(&self, inst: usize) -> &[u32] {
        &self.after_operands[self.first_operands[inst]..self.first_operands[inst + 1]]
    }

    /// Walks back through a block, and says whether its start has changed.
    fn update(&mut self, graph: &Graph, block: usize, live: &mut Live) -> bool {
        let insts = graph.blocks[block].insts.clone();
        for to in graph.successors(block) {
            let start = insts.len() as u32 + edge_length(graph, block, to);
            self.at_start[to].iter().for_each(|&(value, distance)| live.add(value, distance.saturating_add(start)));
        }
        let args: Distances = graph.passed(block).map(|(param, arg)| (arg, live.remove(param))).collect();
        args.into_iter().filter(|&(_, position)| position != DEAD).for_each(|(arg, position)| live.add(arg, position));

        let mut pressure = live.counts;
        for index in insts.clone().rev() {
            let inst = &graph.insts[index];
            let after = &mut self.after_operands[self.first_operands[index]..];
            inst.operands.iter().zip(after).for_each(|(operand, next)| *next = live.positions[operand.vreg().vreg()]);
            let of_kind =
                |kind| inst.operands.iter().filter(move |operand| operand.kind() == kind).map(|operand| operand.vreg());
            of_kind(OperandKind::Def).for_each(|result| _ = live.remove(result));
            let mut across = live.counts;
            inst.clobbers.into_iter().for_each(|register| across[register.class() as usize] += 1);
            of_kind(OperandKind::Use).for_each(|input| live.add(input, (index - insts.start) as u32));
            pressure = std::array::from_fn(|class| pressure[class].max(live.counts[class]).max(across[class]));
        }
        self.pressures[block] = pressure;
        let found = live.take();
        found != std::mem::replace(&mut self.at_start[block], found.clone())
    }
}

fn edge_length(graph: &Graph, from: usize, to: usize) -> u32 {
    let cools = graph.blocks[to].cold && !graph.blocks[from].cold;
    graph.depths[from].saturating_sub(graph.depths[to]).min(16) * LEAVING_A_LOOP + u32::from(cools) * ENTERING_THE_COLD
}
