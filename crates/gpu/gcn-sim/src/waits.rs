//! Wait counters. A load takes effect at once here, but its registers are off limits until a wait proves it done.

use std::collections::VecDeque;

use lanewise_gcn_isa::{Feature, Format, Isa, Op, Operand, Waits};

use crate::Outcome;
use crate::rules::Rule;
use crate::wave::Step;

/// Bit 0 is a register's low half, bit 1 its high half.
type Halves = u8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Vector,
    Lds,
    Scalar,
    /// A flat access that reaches LDS is done only when both counts are zero.
    FlatVector,
    FlatLds,
    /// The data of generation 6's stores.
    StoreData,
}

const QUEUES: [Queue; 6] =
    [Queue::Vector, Queue::Lds, Queue::Scalar, Queue::FlatVector, Queue::FlatLds, Queue::StoreData];

pub struct Counters {
    isa: Isa,
    /// The flat access at hand has a lane in LDS.
    pub reaches_lds: bool,
    in_flight: [VecDeque<(Operand, Halves)>; 6],
}

fn halves(step: &Step, operand: Operand, bit: usize, isa: Isa) -> Halves {
    let inst = &step.inst;
    let signature = step.inst.op.signature();
    let kind = if bit == 3 { signature.results[0] } else { signature.sources[bit] };
    match &step.access {
        _ if !isa.has(Feature::HalfRegisters) || !operand.is_vgpr() => 3,
        Some(access) if bit == 3 => access.half.map_or(3, |half| 1 << half),
        Some(access) if bit == 1 && access.bytes < 4 => 1 << access.half.unwrap_or(0),
        None if kind.is_half() => 1 << (inst.op_sel >> bit & 1),
        _ => 3,
    }
}

impl Counters {
    pub fn new(isa: Isa) -> Counters {
        Counters { isa, reaches_lds: false, in_flight: Default::default() }
    }

    fn queue_of(&self, step: &Step) -> Option<Queue> {
        match step.inst.op.format() {
            Format::Smem => Some(Queue::Scalar),
            Format::Sop1 if matches!(step.inst.op, Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64) => {
                Some(Queue::Scalar)
            }
            Format::Lds => Some(Queue::Lds),
            Format::Flat if self.reaches_lds => Some(Queue::FlatVector),
            format if format.is_vector_memory() && step.access.is_some() => Some(Queue::Vector),
            _ => None,
        }
    }

    pub fn check(&self, step: &Step) -> Outcome {
        let inst = &step.inst;
        let own_queue = self.queue_of(step).filter(|queue| matches!(queue, Queue::Vector | Queue::Lds));
        for queue in QUEUES {
            for &(held, held_halves) in self.in_flight[queue as usize].iter().filter(|(held, _)| held.is_some()) {
                let meets = |operand: Operand, bit| {
                    operand.overlaps(held) && halves(step, operand, bit, self.isa) & held_halves != 0
                };
                let reads = inst.src.iter().enumerate().any(|(index, &source)| meets(source, index.min(2)));
                if reads && queue != Queue::StoreData {
                    return Err("a register is read before the s_waitcnt for its load".into());
                }
                // Results of one queue arrive in order, and a load's result arrives after an earlier store has left.
                let ordered = own_queue == Some(if queue == Queue::StoreData { Queue::Vector } else { queue })
                    && (queue != Queue::Vector || self.isa.has(Rule::LoadsWriteInOrder));
                if !ordered && inst.dst.iter().any(|&result| meets(result, 3)) {
                    return Err("a register is overwritten before the s_waitcnt for its load or store".into());
                }
            }
        }
        Ok(())
    }

    fn keep_newest(&mut self, queue: Queue, count: u8) {
        let queue = &mut self.in_flight[queue as usize];
        queue.drain(..queue.len().saturating_sub(count.into()));
    }

    pub fn issue(&mut self, step: &Step) {
        let inst = &step.inst;
        let most = Waits::none(self.isa.generation);
        if let Some(waits) = Waits::of(inst, self.isa.generation) {
            let in_order = [(Queue::Vector, waits.vm, most.vm), (Queue::Lds, waits.lgkm, most.lgkm)];
            for (queue, count, most) in in_order.into_iter().chain([(Queue::StoreData, waits.exp, most.exp)]) {
                if count < most {
                    self.keep_newest(queue, count);
                }
            }
            for (queue, count) in
                [(Queue::Scalar, waits.km), (Queue::FlatLds, waits.lgkm), (Queue::FlatVector, waits.vm)]
            {
                if count == 0 {
                    self.keep_newest(queue, 0);
                }
            }
            if waits.vm == 0 {
                self.keep_newest(Queue::StoreData, 0);
            }
        }
        let Some(queue) = self.queue_of(step) else { return };
        let result = (inst.dst[0], halves(step, inst.dst[0], 3, self.isa));
        if queue == Queue::FlatVector {
            self.push(Queue::FlatLds, result, u8::MAX);
        }
        match queue {
            Queue::Vector if self.isa.has(Rule::StoresCountedApart) && !result.0.is_some() => {}
            Queue::Vector => self.push(queue, result, most.vm),
            Queue::Lds => self.push(queue, result, most.lgkm),
            _ => self.push(queue, result, u8::MAX),
        }
        if self.isa.has(Rule::StoreDataInExportCount) && queue == Queue::Vector && inst.src[1].is_some() {
            self.push(Queue::StoreData, (inst.src[1], 3), most.exp);
        }
    }

    /// A wave stalls while a counter is full, so no more than `capacity` are ever in flight.
    fn push(&mut self, queue: Queue, entry: (Operand, Halves), capacity: u8) {
        self.in_flight[queue as usize].push_back(entry);
        self.keep_newest(queue, capacity);
    }
}
