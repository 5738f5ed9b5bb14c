//! Places `s_waitcnt`: as late as possible, and with the largest counts that are safe.

use lanewise_gcn_isa::{Form, Format, Inst, Isa, Op, Operand, Waits};

use crate::flow::{Guard, insert_guards};
use crate::hardware::Hardware;
use crate::mir::{KNOWN_GLOBAL, Line};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    VectorLoad,
    /// Where those return apart from other loads.
    Sample,
    Lds,
    ScalarLoad,
    /// Both halves of a flat load, which is in order with nothing.
    FlatVector,
    FlatLds,
    /// An export, or a store that holds its data, is still reading the register.
    Reading,
}

#[derive(Clone, Copy)]
struct Pending {
    registers: Operand,
    event: Event,
    /// How many later operations are sure to finish after it.
    later: u8,
}

#[derive(Clone)]
struct InFlight {
    isa: Isa,
    pending: Vec<Pending>,
}

impl Event {
    fn count(self, waits: &mut Waits) -> &mut u8 {
        match self {
            Event::VectorLoad | Event::Sample | Event::FlatVector => &mut waits.vm,
            Event::Lds | Event::FlatLds => &mut waits.lgkm,
            Event::ScalarLoad => &mut waits.km,
            Event::Reading => &mut waits.exp,
        }
    }

    /// Whether two of a kind write their registers in order.
    fn is_ordered(self, isa: Isa) -> bool {
        match self {
            Event::VectorLoad | Event::Sample => !isa.has(Hardware::LoadsWriteOutOfOrder),
            _ => self == Event::Lds,
        }
    }
}

impl InFlight {
    fn event_of(&self, inst: &Inst) -> Option<Event> {
        match inst.op.format() {
            Format::Smem => Some(Event::ScalarLoad),
            Format::Sop1 if inst.op == Op::s_sendmsg_rtn_b64 => Some(Event::ScalarLoad),
            Format::Lds => Some(Event::Lds),
            Format::Flat if inst.form == Form::Plain && inst.control != KNOWN_GLOBAL => Some(Event::FlatVector),
            Format::Image if self.isa.has(Hardware::SamplesReturnApart) && inst.op.samples() => Some(Event::Sample),
            format if format.is_vector_memory() => {
                let is_counted_store = inst.src[1].is_some() && !self.isa.has(Hardware::StoreCounter);
                (inst.dst[0].is_some() || is_counted_store).then_some(Event::VectorLoad)
            }
            _ => None,
        }
    }

    fn add(&mut self, new: Pending) -> bool {
        match self.pending.iter_mut().find(|old| (old.registers, old.event) == (new.registers, new.event)) {
            Some(Pending { later, .. }) => std::mem::replace(later, new.later.min(*later)) > new.later,
            None => {
                self.pending.push(new);
                true
            }
        }
    }
}

impl Guard for InFlight {
    fn needed_before(&self, inst: &Inst) -> Option<Inst> {
        if self.pending.is_empty() {
            return None;
        }
        let mut waits = Waits::none(self.isa.generation);
        let own = self.event_of(inst);
        for pending in &self.pending {
            let touches = |operands: &[Operand]| operands.iter().any(|operand| operand.overlaps(pending.registers));
            let reads = touches(&inst.src) && pending.event != Event::Reading;
            let overwrites = touches(&inst.dst) && !(own == Some(pending.event) && pending.event.is_ordered(self.isa));
            if reads || overwrites || inst.op == Op::s_setpc_b64 {
                let count = pending.event.count(&mut waits);
                *count = pending.later.min(*count);
            }
        }
        waits.instructions(self.isa.generation).first().copied()
    }

    fn pass(&mut self, inst: &Inst) {
        if let Some(mut waits) = Waits::of(inst, self.isa.generation) {
            self.pending.retain(|pending| pending.later < *pending.event.count(&mut waits));
        } else if inst.op == Op::s_swappc_b64 {
            // A callee starts and ends by waiting for everything.
            self.pending.clear();
        }
        let event = self.event_of(inst);
        let mut start =
            |registers: Operand, event| _ = registers.is_some() && self.add(Pending { registers, event, later: 0 });
        match event {
            Some(Event::FlatVector) => {
                [Event::FlatVector, Event::FlatLds].into_iter().for_each(|x| start(inst.dst[0], x))
            }
            Some(Event::ScalarLoad) => start(inst.dst[0], Event::ScalarLoad),
            Some(event) => {
                let oldest = *event.count(&mut Waits::none(self.isa.generation)) - 1;
                let earlier = self.pending.iter_mut().filter(|pending| pending.event == event);
                earlier.for_each(|pending| pending.later = oldest.min(pending.later + 1));
                _ = inst.dst[0].is_some() && self.add(Pending { registers: inst.dst[0], event, later: 0 });
            }
            None => {}
        }
        let held = match inst.op.format() {
            Format::Export => &inst.src[..],
            format if format.is_vector_memory() && self.isa.has(Hardware::StoresHoldData) => &inst.src[1..2],
            _ => &[],
        };
        for &registers in held.iter().filter(|source| source.is_some()) {
            self.add(Pending { registers, event: Event::Reading, later: 0 });
        }
    }

    fn join(&mut self, other: &InFlight) -> bool {
        other.pending.iter().filter(|&&pending| self.add(pending)).count() > 0
    }
}

/// What a callable function starts with, since its caller may have loads in flight, into any register.
pub fn entry_waits(isa: Isa) -> impl Iterator<Item = Line> {
    let others = [Op::s_wait_samplecnt, Op::s_wait_bvhcnt].into_iter().filter(move |op| op.exists(isa.generation));
    Waits::ALL.instructions(isa.generation).into_iter().chain(others.map(Inst::new)).map(Line::from)
}

pub fn insert_waits(blocks: &mut [Vec<Line>], isa: Isa) {
    insert_guards(blocks, InFlight { isa, pending: Vec::new() });
}
