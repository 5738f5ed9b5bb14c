//! Where each unit is live, as ranges of positions. Node `n` reads at position `2n` and writes at `2n + 1`.
//!
//! Ranges are found by walking back from each use to the definitions, so the work grows with their total length in
//! blocks. The walk steps over a long `if`, or a long series of them, that does not define the unit.

use lanewise_gcn_isa::{Isa, Op};
use smallvec::SmallVec;

use super::regions::Regions;
use crate::mir::{Code, File, Reg, Role, Units};

/// Ranges with the same `value` hold the same bits, so they may share a register even where they overlap.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub start: u32,
    pub end: u32,
    pub value: u32,
}

/// Sorted, and none overlaps another.
#[derive(Clone, Debug, Default)]
pub struct Ranges(pub SmallVec<[Range; 2]>);

impl Ranges {
    fn first_ending_after(&self, position: u32) -> usize {
        if self.0.last().is_none_or(|last| last.end <= position) {
            return self.0.len();
        }
        self.0.partition_point(|range| range.end <= position)
    }

    pub fn conflicts(&self, other: &Ranges) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|range| {
            let overlapping = many.0[many.first_ending_after(range.start)..].iter().take_while(|x| x.start < range.end);
            overlapping.into_iter().any(|x| x.value != range.value)
        })
    }

    pub fn absorb(&mut self, other: &Ranges) {
        for &(mut range) in &other.0 {
            let at = self.first_ending_after(range.start);
            while self.0.get(at).is_some_and(|next| next.start < range.end) {
                let next = self.0.remove(at);
                (range.start, range.end) = (range.start.min(next.start), range.end.max(next.end));
            }
            self.0.insert(at, range);
        }
    }
}

pub struct Liveness {
    /// By unit; empty for those of the other file.
    pub ranges: Vec<Ranges>,
    /// By temporary: its uses and definitions, weighted by loop depth.
    pub weights: Vec<f32>,
    /// The positions at which calls overwrite registers.
    pub calls: Ranges,
    /// The loop depth, result and source of each copy within the file.
    pub copies: Vec<(u32, Reg, Reg)>,
    /// The result and addend of each `v_fma_f32` within the file. It has a short form if the two are one register.
    pub accumulations: Vec<(Reg, Reg)>,
}

#[derive(Clone, Copy, Default)]
struct Event {
    unit: u32,
    position: u32,
    block: u32,
    /// For a definition, where its range starts.
    defines: Option<u32>,
}

/// A stable sort in linear time. Units are numbered nearly in the code's order, so it also writes nearly in order.
fn sorted_by_unit(events: Vec<Event>, units: usize) -> Vec<Event> {
    let mut places = vec![0u32; units];
    events.iter().for_each(|event| places[event.unit as usize] += 1);
    let mut end = 0;
    for place in &mut places {
        end += std::mem::replace(place, end);
    }
    let mut sorted = vec![Event::default(); events.len()];
    for event in events {
        let place = &mut places[event.unit as usize];
        sorted[*place as usize] = event;
        *place += 1;
    }
    sorted
}

/// A shorter region is walked, which also finds the blocks in it that never reach its end.
const SHORTEST_SKIPPED: u32 = 32;

pub fn analyse(code: &Code, units: &Units, file: File, isa: Isa) -> Liveness {
    let mut liveness = Liveness {
        ranges: vec![Ranges::default(); units.count()],
        weights: vec![0.0; code.temps.len()],
        calls: Ranges::default(),
        copies: Vec::new(),
        accumulations: Vec::new(),
    };
    let mut events = Vec::new();
    let mut starts = Vec::with_capacity(code.blocks.len() + 1);
    let mut definitions = vec![0u8; units.count()];
    // A long function's nodes do not fit in the cache, so this is the only walk over them.
    let mut position = 0;
    for (block, data) in (0..).zip(&code.blocks) {
        // An empty block takes a position too, so that what lives through it has a range.
        starts.push(position);
        position += 2;
        let weight = 8f32.powi(data.loop_depth.min(8) as i32);
        for node in &data.nodes {
            let start = position + u32::from(!node.writes_early(isa));
            let uses = node.uses().map(|reg| (reg, position, None));
            for (reg, position, defines) in uses.chain(node.defs().map(|reg| (reg, position + 1, Some(start)))) {
                if reg.file == file {
                    liveness.weights[reg.temp as usize] += weight;
                    for unit in units.of(reg) {
                        definitions[unit] = definitions[unit].saturating_add(defines.is_some().into());
                        events.push(Event { unit: unit as u32, position, block, defines });
                    }
                }
            }
            let pair_with = |source: usize| {
                node.dst[0].reg().zip(node.src[source].reg()).filter(|(to, from)| to.file == file && from.file == file)
            };
            match (node.role, node.inst.op) {
                (Role::Copy, _) => liveness.copies.extend(pair_with(0).map(|(to, from)| (data.loop_depth, to, from))),
                (_, Op::v_fma_f32) => liveness.accumulations.extend(pair_with(2)),
                _ => {}
            }
            if node.role == Role::Call {
                liveness.calls.0.push(Range { start: position + 1, end: position + 2, value: u32::MAX });
            }
            position += 2;
        }
    }
    starts.push(position);

    let mut values: Vec<u32> = (0..units.count() as u32).collect();
    for &(_, to, from) in &liveness.copies {
        let steady = [to, from].iter().all(|reg| !code.temps[reg.temp as usize].mutable);
        if steady && [to, from].iter().all(|&reg| definitions[units.of(reg).start] == 1) {
            values[units.of(to).start] = values[units.of(from).start];
        }
    }

    let events = sorted_by_unit(events, units.count());
    let regions = Regions::of(code, file);
    let mut live_out = vec![u32::MAX; code.blocks.len()];
    let mut work = Vec::new();
    let mut found = Vec::new();
    let mut defs = Vec::new();
    for events in events.chunk_by(|a, b| a.unit == b.unit) {
        let unit = events[0].unit;
        defs.clear();
        defs.extend(events.iter().filter_map(|event| Some((event.position, event.defines?))));
        found.extend(defs.iter().map(|&(position, start)| (start, position + 1)));
        work.extend(
            events.iter().filter(|event| event.defines.is_none()).map(|event| (event.block, event.position + 1)),
        );
        while let Some((block, end)) = work.pop() {
            let start = starts[block as usize];
            let latest = defs[..defs.partition_point(|&(position, _)| position < end)].last();
            if let Some(&(position, _)) = latest.filter(|(position, _)| *position >= start) {
                found.push((position, end));
                continue;
            }
            let is_undefined_after =
                |head: u32| latest.is_none_or(|&(position, _)| position < starts[head as usize + 1]);
            let head = regions.earliest_head(block, is_undefined_after).filter(|&head| block - head > SHORTEST_SKIPPED);
            let skipped = head.map_or(block, |head| head + 1)..block;
            found.push((starts[skipped.start as usize], end));
            let predecessors = code.blocks[block as usize].predecessors[file as usize].iter().copied();
            for predecessor in predecessors.chain(head) {
                if !skipped.contains(&predecessor)
                    && std::mem::replace(&mut live_out[predecessor as usize], unit) != unit
                {
                    work.push((predecessor, starts[predecessor as usize + 1]));
                }
            }
        }
        found.sort_unstable();
        let ranges = &mut liveness.ranges[unit as usize].0;
        for (start, end) in found.drain(..) {
            match ranges.last_mut() {
                Some(last) if last.end >= start => last.end = last.end.max(end),
                _ => ranges.push(Range { start, end, value: values[unit as usize] }),
            }
        }
    }
    liveness
}
