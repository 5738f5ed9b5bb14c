//! Finds data races, and barriers that only some work-items of a group reach.
//!
//! Two accesses race if they come from different work-items, nothing [orders](crate::order) them, one writes, and not
//! both are atomic. Writing the value that another work-item wrote is let pass.

use std::collections::HashMap;

use lanewise_base::{Diagnostic, Result, Span};
use lanewise_kir::{AtomicOp, FuncId, Grid, Module, Op, Ordering, Space};

use crate::group::{Arrival, Group};
use crate::item::Program;
use crate::order::Order;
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

/// The earliest access of one kind to a byte that later ones may race with. Stretch 0 is none.
#[derive(Clone, Copy, Default)]
struct Mark {
    stretch: u32,
    place: u32,
}

#[derive(Default)]
pub struct Races {
    pub order: Order,
    /// Fences are not followed one by one: with any in the kernel, every atomic operation acquires and releases.
    has_fences: bool,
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
        let stretch = self.order.now();
        let order = &self.order;
        // Each group has its own local memory.
        let is_unordered = |mark: Mark| match mark.stretch {
            0 => false,
            earlier if access.space == Space::Local && !order.is_in_this_group(earlier) => false,
            earlier => !order.is_plainly_past(earlier),
        };
        // The bytes of one access mostly have the same marks.
        let mut acquired = 0;
        let changes = access.bytes[0] != access.bytes[1];
        for address in access.address..access.address + access.bytes[0].len() as u64 {
            let page =
                self.pages.entry(address / PAGE).or_insert_with(|| Box::new([Default::default(); PAGE as usize]));
            let marks = &mut page[(address % PAGE) as usize];
            let is_repeat = |other: Kind| !changes && kind == Kind::Write && other == Kind::Write;
            let races = |&other: &Kind| {
                let mark = marks[other as usize];
                if !kind.races_with(other) || !is_unordered(mark) || is_repeat(other) || mark.stretch == acquired {
                    return false;
                }
                let was_acquired = order.was_acquired(mark.stretch);
                acquired = mark.stretch;
                !was_acquired
            };
            if let Some(other) = Kind::ALL.into_iter().find(races) {
                let mark = marks[other as usize];
                let [x, y, z] = order.work_item_of(mark.stretch);
                let at = module.place(self.places[mark.place as usize]);
                let own = kind.noun();
                let place = locate(access.address);
                let other = other.noun();
                return Err(format!("data race: {own} at {place} meets {other} by work-item ({x}, {y}, {z}) at {at}"));
            }
            if kind == Kind::Write && changes {
                // All earlier accesses came before this one, so it stands for them.
                *marks = Default::default();
            }
            if !is_unordered(marks[kind as usize]) {
                marks[kind as usize] = Mark { stretch, place };
            }
        }
        if let Op::Atomic(op, ordering, _) = access.op {
            self.synchronize(op, if self.has_fences { Ordering::AcqRel } else { ordering }, access.address);
        }
        Ok(())
    }

    fn synchronize(&mut self, op: AtomicOp, ordering: Ordering, address: u64) {
        if op != AtomicOp::Store && !matches!(ordering, Ordering::Relaxed | Ordering::Release) {
            self.order.acquire(address);
        }
        if op != AtomicOp::Load && !matches!(ordering, Ordering::Relaxed | Ordering::Acquire) {
            self.order.release(address);
        }
    }
}

/// Like [`crate::run`], but a race or a missed barrier is an error. Calls must be inlined and block copies expanded.
pub fn check(module: &Module, kernel: FuncId, grid: &Grid, args: &[u64], memory: &mut Memory) -> Result<()> {
    let program = Program::new(module, memory)?;
    let has_fences = module.functions[kernel].has_op(|op| matches!(op, Op::Fence(..)));
    let mut races = Races { has_fences, ..Races::default() };
    for id in ids(grid.groups()) {
        let mut group = Group::new(&program, kernel, args, grid, id);
        races.order.start_group();
        while !group.has_ended() {
            races.order.start_round();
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
