//! Finds data races, and barriers that only some work-items of a group reach.
//!
//! Two accesses race if they come from different work-items with no barrier between them, one writes, and not both are
//! atomic. A sub-group's barrier counts for those that meet at it, and no barrier lies between groups.
//! Writing the value that another work-item wrote is let pass.

use std::collections::HashMap;

use lanewise_base::{Diagnostic, Result, Span};
use lanewise_kir::{AtomicOp, FuncId, Grid, Module, Op, Space};

use crate::group::{Arrival, Group};
use crate::item::Program;
use crate::{Memory, ids};

const PAGE: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    const ALL: [Kind; 4] = [Kind::Write, Kind::Read, Kind::AtomicWrite, Kind::AtomicRead];

    fn races_with(self, other: Kind) -> bool {
        let is_atomic = |kind| matches!(kind, Kind::AtomicRead | Kind::AtomicWrite);
        let writes = |kind| matches!(kind, Kind::Write | Kind::AtomicWrite);
        (writes(self) || writes(other)) && !(is_atomic(self) && is_atomic(other))
    }

    fn noun(self) -> &'static str {
        ["a read", "a write", "an atomic read", "an atomic update"][self as usize]
    }
}

/// One work-item's run from one stop to the next.
struct Stretch {
    id: [u64; 3],
    /// The work-item's linear id.
    item: usize,
}

/// The earliest access of one kind to a byte that later ones may race with. Stretch 0 is none.
#[derive(Clone, Copy, Default)]
struct Mark {
    stretch: u32,
    place: u32,
}

#[derive(Default)]
pub struct Races {
    stretches: Vec<Stretch>,
    /// The numbers of the first stretch of this group, and of the first since its last barrier.
    group_start: u32,
    round_start: u32,
    /// For two work-items of this group, the first stretch since they last met at a sub-group's barrier.
    met: HashMap<[usize; 2], u32>,
    places: Vec<Span>,
    place_numbers: HashMap<Span, u32>,
    pages: HashMap<u64, Box<[[Mark; 4]; PAGE as usize]>>,
}

pub struct Access<'a> {
    pub op: Op,
    pub space: Space,
    pub address: u64,
    pub span: Span,
    /// The bytes before and after.
    pub bytes: [&'a [u8]; 2],
}

impl Races {
    fn next_stretch(&self) -> u32 {
        self.stretches.len() as u32 + 1
    }

    pub fn resume(&mut self, item: usize, id: [u64; 3]) {
        self.stretches.push(Stretch { id, item });
    }

    /// All that these work-items have done comes before all that they will do.
    pub fn order(&mut self, items: &[usize]) {
        let next = self.next_stretch();
        self.met.extend(items.iter().flat_map(|&a| items.iter().map(move |&b| ([a, b], next))));
    }

    /// The error names the other access. `locate` describes an address.
    pub fn record(
        &mut self,
        access: Access,
        module: &Module,
        locate: impl Fn(u64) -> String,
    ) -> std::result::Result<(), String> {
        let kind = match access.op {
            Op::Load(_) => Kind::Read,
            Op::Atomic(AtomicOp::Load, ..) => Kind::AtomicRead,
            Op::Atomic(..) => Kind::AtomicWrite,
            _ => Kind::Write,
        };
        let place = *self.place_numbers.entry(access.span).or_insert_with(|| {
            self.places.push(access.span);
            self.places.len() as u32 - 1
        });
        let stretch = self.stretches.len() as u32;
        let now = &self.stretches[self.stretches.len() - 1];
        // Each group has its own local memory.
        let is_unordered = |mark: Mark| match mark.stretch {
            0 => false,
            earlier if earlier < self.group_start => access.space != Space::Local,
            earlier if earlier < self.round_start => false,
            earlier => {
                let other = self.stretches[earlier as usize - 1].item;
                other != now.item && self.met.get(&[other, now.item]).is_none_or(|&since| earlier >= since)
            }
        };
        let changes = access.bytes[0] != access.bytes[1];
        for address in access.address..access.address + access.bytes[0].len() as u64 {
            let page =
                self.pages.entry(address / PAGE).or_insert_with(|| Box::new([Default::default(); PAGE as usize]));
            let marks = &mut page[(address % PAGE) as usize];
            let is_repeat = |other: Kind| !changes && kind == Kind::Write && other == Kind::Write;
            let races =
                |&other: &Kind| kind.races_with(other) && is_unordered(marks[other as usize]) && !is_repeat(other);
            if let Some(other) = Kind::ALL.into_iter().find(races) {
                let mark = marks[other as usize];
                let [x, y, z] = self.stretches[mark.stretch as usize - 1].id;
                let at = module.place(self.places[mark.place as usize]);
                let own = kind.noun();
                let place = locate(access.address);
                let other = other.noun();
                return Err(format!("data race: {own} at {place} meets {other} by work-item ({x}, {y}, {z}) at {at}"));
            }
            if !is_unordered(marks[kind as usize]) {
                marks[kind as usize] = Mark { stretch, place };
            }
        }
        Ok(())
    }
}

/// Like [`crate::run`], but a race or a missed barrier is an error. Calls must be inlined and block copies expanded.
pub fn check(module: &Module, kernel: FuncId, grid: &Grid, args: &[u64], memory: &mut Memory) -> Result<()> {
    let program = Program::new(module, memory)?;
    let mut races = Races::default();
    for id in ids(grid.groups()) {
        let mut group = Group::new(&program, kernel, args, grid, id);
        races.group_start = races.next_stretch();
        while !group.has_ended() {
            races.round_start = races.next_stretch();
            group.round(memory, Some(&mut races))?;
            let arrivals = group.arrivals();
            let waiting = |arrival: &Arrival| Some((arrival.id, arrival.barrier?));
            let Some((waiter, barrier)) = arrivals.iter().find_map(waiting) else { continue };
            let stray = arrivals.iter().find(|arrival| arrival.barrier != Some(barrier));
            if let Some(&Arrival { id: [x, y, z], barrier: elsewhere }) = stray {
                let func = &module.functions[kernel];
                let [a, b, c] = waiter;
                let place = |barrier| module.place(func.insts[barrier].span);
                let instead =
                    elsewhere.map_or("has ended".into(), |other| format!("waits at the one at {}", place(other)));
                let fault = format!(
                    "work-item ({a}, {b}, {c}) waits at this barrier, but work-item ({x}, {y}, {z}) of its group {instead}"
                );
                return Err(Diagnostic::invalid(format!("in `{}`, {fault}", func.name)).at(place(barrier)));
            }
        }
    }
    Ok(())
}
