//! Gives one instruction's operands their registers.
//!
//! Inputs are read before the instruction, and results written after it, unless a result is early. Every move comes
//! before it. A register that the file has given up may still hold an input, and is then `busy`.

use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, PReg, VReg};
use smallvec::{SmallVec, smallvec};

use super::file::{CLASSES, Set, bit, members, set_of};
use super::next_use::DEAD;
use super::scan::{Location, Scanner, allowed_by};

/// The sets have one for each class.
struct Placing<'a> {
    operands: &'a [Operand],
    /// Where each operand's value is next used.
    after: &'a [u32],
    locations: SmallVec<[Option<Location>; 8]>,
    /// Those that hold an input or an early result.
    busy: [Set; 3],
    /// Those that the instruction overwrites, as far as that is known.
    written: [Set; 3],
    /// Those that some operand insists on.
    fixed: [Set; 3],
}

fn fixed_register(operand: Operand) -> Option<PReg> {
    if let OperandConstraint::FixedReg(register) = operand.constraint() { Some(register) } else { None }
}

impl<'a> Placing<'a> {
    /// The operands of this kind that have no place yet.
    fn open(&self, kind: OperandKind) -> SmallVec<[(usize, Operand); 8]> {
        self.operands
            .iter()
            .copied()
            .enumerate()
            .filter(|&(index, operand)| operand.kind() == kind && self.locations[index].is_none())
            .collect()
    }

    fn set(&mut self, index: usize, register: PReg) {
        self.locations[index] = Some(Location::Register(register));
        self.busy[register.class() as usize] |= bit(register);
        if self.operands[index].kind() == OperandKind::Def {
            self.written[register.class() as usize] |= bit(register);
        }
    }

    /// For a value that is live before the instruction.
    fn survives(&self, value: VReg) -> bool {
        self.operands.iter().zip(self.after).all(|(operand, &next)| operand.vreg() != value || next != DEAD)
    }

    /// The registers that the instruction has no claim on.
    fn unclaimed(&self, value: VReg) -> Set {
        let class = value.class() as usize;
        !(self.busy[class] | self.written[class] | self.fixed[class])
    }
}

impl Scanner<'_> {
    pub fn place_operands(&mut self) {
        let inst = &self.graph.insts[self.inst];
        let mut placing = Placing {
            operands: inst.operands,
            after: self.liveness.after_operands(self.inst),
            locations: smallvec![None; inst.operands.len()],
            busy: [0; 3],
            written: CLASSES.map(|class| set_of(inst.clobbers, class)),
            fixed: [0; 3],
        };
        debug_assert!(inst.operands.iter().all(|x| x.kind() == OperandKind::Def || x.pos() == OperandPos::Early));
        self.place_fixed(&mut placing);
        self.place_inputs(&mut placing);
        for (operand, &next) in inst.operands.iter().zip(placing.after) {
            self.next_uses[operand.vreg().vreg()] = next;
        }
        self.save_from_overwriting(&mut placing);
        self.place_tied_results(&mut placing);
        self.place_results(&mut placing);
        self.done.locations.extend(placing.locations.into_iter().map(|location| location.expect("all were placed")));
    }

    /// Moves a register's value to a free one that the instruction has no claim on, or else to its slot.
    fn vacate(&mut self, register: PReg, placing: &Placing) {
        let Some(value) = self.file.value_in(register) else { return };
        let class = value.class();
        let others = placing.unclaimed(value) & self.usable(class);
        let is_worth_more = |other: &PReg| self.remoteness(*other) > self.remoteness(register);
        if others & !self.file.occupied(class) != 0 || members(others, class).any(|other| is_worth_more(&other)) {
            let refuge = self.take(value, others);
            self.bring(value, refuge);
        } else {
            self.evict(register);
        }
    }

    fn place_fixed(&mut self, placing: &mut Placing) {
        let fixed: SmallVec<[(usize, Operand, PReg); 4]> = placing
            .operands
            .iter()
            .enumerate()
            .filter_map(|(index, &operand)| Some((index, operand, fixed_register(operand)?)))
            .collect();
        fixed.iter().for_each(|&(_, _, register)| placing.fixed[register.class() as usize] |= bit(register));
        for (index, operand, register) in fixed {
            let value = operand.vreg();
            match (operand.kind(), operand.pos()) {
                (OperandKind::Def, OperandPos::Late) => {
                    placing.locations[index] = Some(Location::Register(register));
                    placing.written[register.class() as usize] |= bit(register);
                    continue;
                }
                _ if self.file.value_in(register) == Some(value) => {}
                (OperandKind::Def, _) => self.vacate(register, placing),
                (OperandKind::Use, _) => {
                    self.vacate(register, placing);
                    match self.file.register_of(value) {
                        Some(own) => self.emit(Location::Register(own), Location::Register(register)),
                        None => self.bring(value, register),
                    }
                }
            }
            placing.set(index, register);
        }
    }

    /// Those that are in a register already come first, so that no other takes it.
    fn place_inputs(&mut self, placing: &mut Placing) {
        let inputs = placing.open(OperandKind::Use);
        for &(index, operand) in &inputs {
            let own = self.file.register_of(operand.vreg());
            own.filter(|&own| allowed_by(operand.constraint()) & bit(own) != 0)
                .into_iter()
                .for_each(|own| placing.set(index, own));
        }
        let mut rest = placing.open(OperandKind::Use);
        rest.sort_by_key(|(_, operand)| {
            (operand.constraint() == OperandConstraint::Any, allowed_by(operand.constraint()))
        });
        for (index, operand) in rest {
            let value = operand.vreg();
            let allowed = allowed_by(operand.constraint());
            match self.file.register_of(value).filter(|&own| allowed & bit(own) != 0) {
                Some(own) => placing.set(index, own),
                None if operand.constraint() == OperandConstraint::Any => {
                    placing.locations[index] = Some(Location::Slot(value))
                }
                None => {
                    let register = self.take(value, allowed & placing.unclaimed(value));
                    self.bring(value, register);
                    placing.set(index, register);
                }
            }
        }
    }

    fn save_from_overwriting(&mut self, placing: &mut Placing) {
        for class in CLASSES {
            for register in members(placing.written[class as usize] & self.file.occupied(class), class) {
                match self.file.value_in(register) {
                    Some(value) if placing.survives(value) => self.vacate(register, placing),
                    _ => self.file.free(register),
                }
            }
        }
    }

    /// A result that replaces an input gets a copy of it, unless the input is needed no more or is the best to evict.
    fn place_tied_results(&mut self, placing: &mut Placing) {
        for (index, operand) in placing.open(OperandKind::Def) {
            let OperandConstraint::Reuse(input) = operand.constraint() else { continue };
            let Some(Location::Register(own)) = placing.locations[input] else {
                unreachable!("a tied input is in a register")
            };
            let value = placing.operands[input].vreg();
            let class = value.class();
            let is_shared =
                placing.locations.iter().filter(|&&other| other == Some(Location::Register(own))).count() > 1;
            let others = placing.unclaimed(value) & self.usable(class);
            let is_spare = || {
                let is_full = others & !self.file.occupied(class) == 0;
                is_full && members(others, class).all(|other| self.remoteness(other) < self.remoteness(own))
            };
            let must_stay = self.file.value_in(own) == Some(value) && placing.survives(value);
            let register = if is_shared || (must_stay && !is_spare()) {
                let copy = self.take(operand.vreg(), others);
                self.emit(Location::Register(own), Location::Register(copy));
                copy
            } else {
                if must_stay {
                    self.evict(own)
                } else {
                    self.file.free(own)
                }
                own
            };
            placing.set(input, register);
            placing.set(index, register);
        }
    }

    fn place_results(&mut self, placing: &mut Placing) {
        let results = placing.open(OperandKind::Def);
        for &(index, operand) in results.iter().filter(|(_, operand)| operand.pos() == OperandPos::Early) {
            let register =
                self.take(operand.vreg(), allowed_by(operand.constraint()) & placing.unclaimed(operand.vreg()));
            placing.set(index, register);
        }
        let inputs =
            placing.operands.iter().zip(placing.after).filter(|(operand, _)| operand.kind() == OperandKind::Use);
        for (input, _) in inputs.filter(|&(_, &next)| next == DEAD) {
            self.file.register_of(input.vreg()).into_iter().for_each(|own| self.file.free(own));
        }
        for (index, operand) in placing.open(OperandKind::Def) {
            let register = self
                .take(operand.vreg(), allowed_by(operand.constraint()) & !placing.written[operand.class() as usize]);
            placing.set(index, register);
        }
        for ((operand, &next), location) in placing.operands.iter().zip(placing.after).zip(&placing.locations) {
            if let (OperandKind::Def, Some(Location::Register(register))) = (operand.kind(), *location)
                && next != DEAD
            {
                self.define(operand.vreg(), register);
            }
        }
    }

    /// The first value that becomes a parameter tells the others where.
    fn define(&mut self, value: VReg, register: PReg) {
        self.file.put(register, value);
        if let Some(successor) = self.done.successors[value.vreg()].filter(|_| self.wish(value, Set::MAX).is_none()) {
            self.homes[successor.vreg()] = Some(register);
        }
    }
}
