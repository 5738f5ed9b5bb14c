//! Gives a slot to each value that is ever in the frame. Values of one class that are never live together share one,
//! and an argument shares its parameter's if it can.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use regalloc2::{Function, OperandKind, VReg};

use super::file::CLASSES;
use super::graph::Graph;
use super::next_use::{DEAD, Liveness};
use super::scan::{Location, Scanned};

/// Each instruction has two positions: before it, and after. Ranges include both ends.
type Ranges = Vec<(usize, usize)>;

pub struct Slots {
    /// For each value, in units from the first slot.
    pub offsets: Vec<Option<usize>>,
    /// One store at the definition costs less than those at its evictions.
    pub is_stored_at_once: Vec<bool>,
    pub units: usize,
}

#[derive(Default)]
struct Pool {
    /// The starts and ends of the ranges in which each slot is taken.
    slots: Vec<BTreeMap<usize, usize>>,
    /// Each slot by the end of its last range. Some entries are out of date.
    by_end: BinaryHeap<Reverse<(usize, usize)>>,
}

impl Pool {
    fn end_of(&self, slot: usize) -> usize {
        self.slots[slot].last_key_value().map_or(0, |(_, &end)| end)
    }

    fn is_free(&self, slot: usize, ranges: &Ranges) -> bool {
        ranges
            .iter()
            .all(|&(start, end)| self.slots[slot].range(..=end).next_back().is_none_or(|(_, &taken)| taken < start))
    }

    /// Values come in the order of their starts.
    fn take(&mut self, ranges: &Ranges, wishes: [Option<usize>; 2]) -> usize {
        while self.by_end.peek().is_some_and(|&Reverse((end, slot))| end != self.end_of(slot)) {
            self.by_end.pop();
        }
        let soonest = self.by_end.peek().map(|&Reverse((_, slot))| slot);
        let slot =
            wishes.into_iter().chain([soonest]).flatten().find(|&slot| self.is_free(slot, ranges)).unwrap_or_else(
                || {
                    self.slots.push(BTreeMap::new());
                    self.slots.len() - 1
                },
            );
        self.slots[slot].extend(ranges.iter().copied());
        self.by_end.push(Reverse((self.end_of(slot), slot)));
        slot
    }
}

impl Slots {
    pub fn assign(graph: &Graph, liveness: &Liveness, scanned: &Scanned) -> Slots {
        let costs = costs_of_stores(graph, scanned);
        let ranges = live_ranges(graph, liveness, &costs);
        let mut spilled: Vec<&(VReg, Ranges)> = ranges.iter().flatten().collect();
        spilled.sort_by_key(|(_, ranges)| ranges[0].0);

        let mut is_stored_at_once = vec![false; graph.register_count];
        let mut numbers = vec![None; graph.register_count];
        let mut suggestions = vec![None; graph.register_count];
        // An edge moves one class after another, so no class may write a slot that a later one has yet to read.
        let mut pools = CLASSES.map(|_| Pool::default());
        for &(value, ranges) in &spilled {
            let successor = scanned.successors[value.vreg()].map(|successor| successor.vreg());
            let wishes = [successor.and_then(|successor| numbers[successor]), suggestions[value.vreg()]];
            let number = pools[value.class() as usize].take(ranges, wishes);
            numbers[value.vreg()] = Some(number);
            successor.into_iter().for_each(|successor| suggestions[successor] = Some(number));
        }
        for (block, data) in graph.blocks.iter().enumerate() {
            let operands = graph.insts[data.insts.clone()].iter().flat_map(|inst| inst.operands);
            let results = operands.filter(|operand| operand.kind() == OperandKind::Def).map(|operand| operand.vreg());
            let params =
                data.params.iter().copied().filter(|&param| scanned.starts[block].register_of(param).is_some());
            for value in results.chain(params) {
                is_stored_at_once[value.vreg()] = costs[value.vreg()].is_some_and(|cost| cost > graph.weight(block));
            }
        }

        // Vectors come first, which keeps them aligned.
        let mut starts = [0; CLASSES.len()];
        let mut units = 0;
        for class in CLASSES.into_iter().rev() {
            starts[class as usize] = units;
            units += pools[class as usize].slots.len() * graph.spillslot_size(class);
        }
        let mut offsets = vec![None; graph.register_count];
        for &(value, _) in spilled {
            let offset = |number: usize| starts[value.class() as usize] + number * graph.spillslot_size(value.class());
            offsets[value.vreg()] = numbers[value.vreg()].map(offset);
        }
        Slots { offsets, is_stored_at_once, units }
    }
}

/// For each value that is ever in its slot, how often it is stored there.
fn costs_of_stores(graph: &Graph, scanned: &Scanned) -> Vec<Option<f32>> {
    let mut costs = vec![None; graph.register_count];
    let mut moves = scanned.moves.iter().peekable();
    for (block, data) in graph.blocks.iter().enumerate() {
        let own = std::iter::from_fn(|| moves.next_if(|(inst, _)| *inst < data.insts.end)).map(|(_, own)| own);
        for own in own.chain(&scanned.edges[block]) {
            if let Location::Slot(value) = own.to {
                *costs[value.vreg()].get_or_insert(0.0) += graph.weight(block);
            }
        }
    }
    costs
}

/// For each value that has a cost, in order.
fn live_ranges(graph: &Graph, liveness: &Liveness, costs: &[Option<f32>]) -> Vec<Option<(VReg, Ranges)>> {
    let mut all: Vec<Option<(VReg, Ranges)>> = vec![None; graph.register_count];
    for (block, data) in graph.blocks.iter().enumerate() {
        let block_end = 2 * data.insts.end - 1;
        let is_spilled = |value: VReg| costs[value.vreg()].is_some();
        let begin = |all: &mut [Option<(VReg, Ranges)>], value: VReg, start: usize| {
            let ranges = &mut all[value.vreg()].get_or_insert((value, Vec::new())).1;
            match ranges.last_mut().filter(|last| last.1 + 1 == start) {
                Some(last) => last.1 = block_end,
                None => ranges.push((start, block_end)),
            }
        };
        for &(value, _) in liveness.at_start[block].iter().filter(|(value, _)| is_spilled(*value)) {
            begin(&mut all, value, 2 * data.insts.start);
        }
        for inst in data.insts.clone() {
            let operands = graph.insts[inst].operands.iter().zip(liveness.after_operands(inst));
            for (operand, &next) in operands.filter(|(operand, _)| is_spilled(operand.vreg())) {
                if operand.kind() == OperandKind::Def {
                    begin(&mut all, operand.vreg(), 2 * inst + 1);
                } else if next == DEAD {
                    let last = all[operand.vreg().vreg()].as_mut().and_then(|(_, ranges)| ranges.last_mut());
                    last.expect("it was live").1 = 2 * inst;
                }
            }
        }
    }
    all
}
