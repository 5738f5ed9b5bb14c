//! Writes the result: every move in its order, with real slots.

use regalloc2::{Allocation, Edit, Function, Inst, OperandKind, Output, PReg, ProgPoint, RegClass, SpillSlot, VReg};
use rustc_hash::FxHashMap;

use super::file::{CLASSES, Set, bit, members};
use super::graph::Graph;
use super::scan::{Location, Move, Scanned};
use super::slots::Slots;

struct Writer<'a> {
    slots: &'a Slots,
    output: Output,
    /// The instruction that moves now come before.
    inst: usize,
    /// Two slots past the others, for a cycle of moves and for a register that is borrowed.
    spare_slots: [usize; 2],
    vector_units: usize,
}

pub fn output(graph: &Graph, scanned: &Scanned, slots: &Slots) -> Output {
    let vector_units = graph.spillslot_size(RegClass::Vector);
    let spare_slots = [0, 1].map(|index| slots.units.next_multiple_of(vector_units) + index * vector_units);
    let output = Output { num_spillslots: slots.units, ..Output::default() };
    let mut writer = Writer { slots, output, inst: 0, spare_slots, vector_units };
    let mut moves = scanned.moves.iter().peekable();
    let mut locations = scanned.locations.iter();
    for (block, data) in graph.blocks.iter().enumerate() {
        let params = data.params.iter().filter_map(|&param| Some((param, scanned.starts[block].register_of(param)?)));
        let mut defined: Vec<(VReg, PReg)> = params.collect();
        for inst in data.insts.clone() {
            writer.inst = inst;
            for (value, register) in defined.drain(..).filter(|(value, _)| slots.is_stored_at_once[value.vreg()]) {
                writer.push(Allocation::reg(register), writer.allocation(Location::Slot(value)));
            }
            while let Some((_, own)) = moves.next_if(|&&(before, _)| before == inst) {
                writer.needed(own).into_iter().for_each(|(from, to)| writer.push(from, to));
            }
            writer.output.inst_alloc_offsets.push(writer.output.allocs.len() as u32);
            for (operand, &location) in graph.insts[inst].operands.iter().zip(locations.by_ref()) {
                writer.output.allocs.push(writer.allocation(location));
                if let (OperandKind::Def, Location::Register(register)) = (operand.kind(), location) {
                    defined.push((operand.vreg(), register));
                }
            }
        }
        for class in CLASSES {
            writer.edge(&scanned.edges[block], class, scanned.usable[class as usize]);
        }
    }
    writer.output
}

fn class_of(location: Location) -> RegClass {
    match location {
        Location::Register(register) => register.class(),
        Location::Slot(value) => value.class(),
    }
}

impl Writer<'_> {
    fn allocation(&self, location: Location) -> Allocation {
        match location {
            Location::Register(register) => Allocation::reg(register),
            Location::Slot(value) => {
                Allocation::stack(SpillSlot::new(self.slots.offsets[value.vreg()].expect("it was stored")))
            }
        }
    }

    /// Nothing for a value that is in its slot already.
    fn needed(&self, own: &Move) -> Option<(Allocation, Allocation)> {
        let is_done = matches!(own.to, Location::Slot(value) if self.slots.is_stored_at_once[value.vreg()]);
        Some((self.allocation(own.from), self.allocation(own.to))).filter(|(from, to)| from != to && !is_done)
    }

    fn push(&mut self, from: Allocation, to: Allocation) {
        self.output.edits.push((ProgPoint::before(Inst::new(self.inst)), Edit::Move { from, to }));
    }

    fn spare_slot(&mut self, index: usize) -> Allocation {
        self.output.num_spillslots = self.output.num_spillslots.max(self.spare_slots[index] + self.vector_units);
        Allocation::stack(SpillSlot::new(self.spare_slots[index]))
    }

    /// The moves of an edge name every register that is live on either side.
    fn edge(&mut self, all: &[Move], class: RegClass, usable: Set) {
        let own = || all.iter().filter(|own| class_of(own.from) == class);
        let named = own().flat_map(|own| [own.from, own.to]);
        let free =
            named.fold(
                usable,
                |free, place| if let Location::Register(register) = place { free & !bit(register) } else { free },
            );
        let mut free = members(free, class).map(Allocation::reg);
        let pending: Vec<(Allocation, Allocation)> = own().filter_map(|own| self.needed(own)).collect();
        let has_copy_of_slots = pending.iter().any(|(from, to)| from.is_stack() && to.is_stack());
        let carrier = if has_copy_of_slots { free.next() } else { None };
        let aside = free.next();
        for (from, to) in in_order(&pending) {
            let [from, to] = [from, to].map(|place| place.or(aside).unwrap_or_else(|| self.spare_slot(0)));
            match carrier {
                _ if from.is_reg() || to.is_reg() => self.push(from, to),
                Some(carrier) => {
                    [(from, carrier), (carrier, to)].into_iter().for_each(|(from, to)| self.push(from, to))
                }
                None => {
                    let borrowed = Allocation::reg(members(usable, class).next().expect("the class has registers"));
                    let kept = self.spare_slot(1);
                    let steps = [(borrowed, kept), (from, borrowed), (borrowed, to), (kept, borrowed)];
                    steps.into_iter().for_each(|(from, to)| self.push(from, to));
                }
            }
        }
    }
}

/// Moves that happen at once, as moves in a row. `None` is a place that holds one value of a cycle for a while.
fn in_order(moves: &[(Allocation, Allocation)]) -> Vec<(Option<Allocation>, Option<Allocation>)> {
    let mut sources: FxHashMap<Allocation, Allocation> = moves.iter().map(|&(from, to)| (to, from)).collect();
    let mut readers = FxHashMap::<Allocation, usize>::default();
    moves.iter().for_each(|&(from, _)| *readers.entry(from).or_default() += 1);
    let mut ordered = Vec::new();
    let mut ready: Vec<Allocation> = moves.iter().map(|&(_, to)| to).filter(|to| !readers.contains_key(to)).collect();
    while let Some(to) = ready.pop() {
        let Some(from) = sources.remove(&to) else { continue };
        ordered.push((Some(from), Some(to)));
        let left = readers.get_mut(&from).expect("this move reads it");
        *left -= 1;
        ready.extend((*left == 0).then_some(from));
    }
    for &(_, first) in moves {
        let mut to = first;
        ordered.extend(sources.contains_key(&first).then_some((Some(first), None)));
        while let Some(from) = sources.remove(&to) {
            ordered.push(((from != first).then_some(from), Some(to)));
            to = from;
        }
    }
    ordered
}
