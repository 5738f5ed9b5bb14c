//! Orders a block for a core that issues in order, so that an instruction seldom waits for the one before it.
//!
//! List scheduling by the longest chain, with roughly the times of the Cortex-A55. It issues two instructions in a
//! cycle, but only one on whole vector registers, so times are in half cycles.

use super::word::{VECTORS, Word};
use crate::isa::Unit;

/// Every two instructions of a window are compared.
const WINDOW: usize = 192;

/// How long it keeps the next instruction from starting.
fn occupancy(word: &Word) -> u32 {
    let vectors = |set: u128| (set & VECTORS).count_ones();
    match word.opcode.form.unit {
        _ if word.writes == u128::MAX => 2,
        Unit::Load => (4 * vectors(word.writes)).max(1),
        Unit::Store => (2 * vectors(word.reads)).max(1),
        Unit::Vector | Unit::Float => 2,
        _ => 1,
    }
}

/// How long until its result is ready.
fn latency(word: &Word) -> u32 {
    match word.opcode.form.unit {
        Unit::Integer | Unit::Compare | Unit::Choice | Unit::Control | Unit::Store => 2,
        Unit::Vector | Unit::FloatCompare | Unit::Multiplier => 6,
        Unit::Float => 8,
        Unit::Load => 5 + occupancy(word),
        Unit::Divider => 26,
    }
}

#[derive(Clone, Default)]
struct Node {
    /// What must come later, and how much.
    followers: Vec<(usize, u32)>,
    /// How many must still come before it.
    waits_for: usize,
    earliest: u32,
    /// The time from its start to the end of the window.
    height: u32,
}

fn dependences(words: &[Word]) -> Vec<Node> {
    let mut nodes = vec![Node::default(); words.len()];
    for (index, word) in words.iter().enumerate().rev() {
        // What is written again no longer comes from this one.
        let mut own = *word;
        nodes[index].height = latency(word);
        for (later, other) in words.iter().enumerate().skip(index + 1) {
            if own.conflicts_with(other) {
                let delay = if own.writes & other.reads != 0 { latency(word) } else { 0 };
                nodes[index].followers.push((later, delay));
                nodes[index].height = nodes[index].height.max(delay + nodes[later].height);
                nodes[later].waits_for += 1;
                own.writes &= !other.writes;
                own.reads &= !other.writes;
            }
        }
    }
    nodes
}

fn schedule_window(words: &[Word], scheduled: &mut Vec<Word>) {
    let mut nodes = dependences(words);
    let mut ready: Vec<usize> = (0..words.len()).filter(|&index| nodes[index].waits_for == 0).collect();
    let mut now = 0;
    loop {
        let rank = |&place: &usize| {
            let node = &nodes[ready[place]];
            (node.earliest.max(now), std::cmp::Reverse(node.height), ready[place])
        };
        let Some(place) = (0..ready.len()).min_by_key(rank) else { return };
        let index = ready.swap_remove(place);
        let start = now.max(nodes[index].earliest);
        now = start + occupancy(&words[index]);
        scheduled.push(words[index]);
        for (later, delay) in std::mem::take(&mut nodes[index].followers) {
            let follower = &mut nodes[later];
            follower.earliest = follower.earliest.max(start + delay);
            follower.waits_for -= 1;
            ready.extend((follower.waits_for == 0).then_some(later));
        }
    }
}

pub fn schedule(words: &[Word]) -> Vec<Word> {
    let mut scheduled = Vec::with_capacity(words.len());
    let runs = words.split_inclusive(|word| word.writes == u128::MAX);
    runs.flat_map(|run| run.chunks(WINDOW)).for_each(|window| schedule_window(window, &mut scheduled));
    scheduled
}
