//! Runs the work-items of one group from barrier to barrier.
//!
//! Each runs alone until it stops. Those that stop at an operation of sub-groups wait for all that can still reach it,
//! which in structured code are those at earlier places. So that nobody laps the others, the end of a loop that holds
//! such an operation is a stop too.

use lanewise_base::Result;
use lanewise_kir::{Collective, Combiner, Extent, FuncId, Grid, Inst, Op, Type, eval};

use crate::check::Races;
use crate::item::{Item, Program, Stop};
use crate::{Memory, ids};

pub struct Group<'a> {
    /// By linear id.
    items: Vec<Item<'a>>,
    stops: Vec<Stop>,
}

/// Where a work-item is when its group's round is over.
pub struct Arrival {
    pub id: [u64; 3],
    /// `None` if it has ended.
    pub barrier: Option<Inst>,
}

impl<'a> Group<'a> {
    pub fn new(program: &'a Program, kernel: FuncId, args: &[u64], grid: &'a Grid, id: [u64; 3]) -> Self {
        let items: Vec<Item> =
            ids(grid.local_size).map(|local| Item::new(program, kernel, args, grid, id, local)).collect();
        Group { stops: vec![Stop::Barrier; items.len()], items }
    }

    pub fn has_ended(&self) -> bool {
        self.stops.iter().all(|&stop| stop == Stop::End)
    }

    pub fn arrivals(&self) -> Vec<Arrival> {
        let arrival = |(item, &stop): (&Item, &Stop)| Arrival {
            id: item.global_id(),
            barrier: (stop == Stop::Barrier).then(|| item.last_inst()),
        };
        self.items.iter().zip(&self.stops).map(arrival).collect()
    }

    /// Runs until each work-item waits at a barrier or has ended.
    pub fn round(&mut self, memory: &mut Memory, mut races: Option<&mut Races>) -> Result<()> {
        let mut ready = self.stopped_at(Stop::Barrier);
        loop {
            for &number in &ready {
                let item = &mut self.items[number];
                races.iter_mut().for_each(|races| races.order.resume(number, item.global_id()));
                self.stops[number] = item.run(memory, races.as_deref_mut())?;
            }
            let meetings = self.stops.iter().filter(|stop| matches!(stop, Stop::Meeting { .. }));
            let Some(&earliest) = meetings.min() else { return Ok(()) };
            ready = self.stopped_at(earliest);
            if let Stop::Meeting { operation: Some(_), .. } = earliest {
                self.meet(&ready, races.as_deref_mut());
            }
        }
    }

    fn stopped_at(&self, stop: Stop) -> Vec<usize> {
        (0..self.stops.len()).filter(|&number| self.stops[number] == stop).collect()
    }

    /// Does the operation at which these work-items wait.
    fn meet(&mut self, numbers: &[usize], mut races: Option<&mut Races>) {
        let (Op::Collective(kind, width), ty) = self.items[numbers[0]].last_op() else { return };
        let width = usize::from(width);
        for members in numbers.chunk_by(|a, b| a / width == b / width) {
            if kind == Collective::Barrier {
                races.iter_mut().for_each(|races| races.order.meet(members));
                continue;
            }
            let mut lanes = vec![None; width];
            members.iter().for_each(|&number| lanes[number % width] = Some(self.items[number].last_operand(0)));
            let results = match kind {
                Collective::Combine(by, extent) => combine(&lanes, by, extent, ty),
                Collective::Ballot => {
                    vec![lanes.iter().rev().fold(0, |bits, vote| bits << 1 | vote.unwrap_or(0)); width]
                }
                _ => lanes.iter().map(|value| value.unwrap_or(0)).collect(),
            };
            for &number in members {
                let item = &mut self.items[number];
                let source = if kind == Collective::Shuffle { item.last_operand(1) as usize } else { number };
                item.set_last_result(results[source % width]);
            }
        }
    }
}

/// In the order that the CPU has, so that sums of floats agree with its own.
fn combine(lanes: &[Option<u64>], by: Combiner, extent: Extent, ty: Type) -> Vec<u64> {
    let width = lanes.len() as u64;
    let identity = by.identity(ty);
    let from_partners = |partial: &[u64], distance| -> Vec<u64> {
        let taken = |lane| extent.partner(lane, distance, width).map_or(identity, |other| partial[other as usize]);
        (0..width).map(taken).collect()
    };
    let mut partial: Vec<u64> = lanes.iter().map(|value| value.unwrap_or(identity)).collect();
    if extent == Extent::Exclusive {
        partial = from_partners(&partial, 1);
    }
    for step in 0..width.ilog2() {
        let others = from_partners(&partial, 1 << step);
        for (own, other) in partial.iter_mut().zip(others) {
            *own = eval(by.op(), ty, &[(ty, other), (ty, *own)]).expect("a combiner is pure");
        }
    }
    partial
}
