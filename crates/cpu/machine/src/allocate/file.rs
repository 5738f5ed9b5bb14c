//! What the registers hold at one point.

use regalloc2::{PReg, PRegSet, RegClass, VReg};

pub const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// A bit for each register of one class.
pub type Set = u32;

pub fn set_of(registers: PRegSet, class: RegClass) -> Set {
    registers.into_iter().filter(|register| register.class() == class).fold(0, |set, register| set | bit(register))
}

pub fn bit(register: PReg) -> Set {
    1 << register.hw_enc()
}

pub fn members(mut set: Set, class: RegClass) -> impl Iterator<Item = PReg> {
    std::iter::from_fn(move || {
        let number = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(PReg::new(number as usize, class))
    })
}

/// A live value that is in no register is in its slot.
#[derive(Clone)]
pub struct File {
    values: [[VReg; 32]; 3],
    occupied: [Set; 3],
    /// Those whose values are also in their slots.
    stored: [Set; 3],
}

impl Default for File {
    fn default() -> File {
        File { values: [[VReg::invalid(); 32]; 3], occupied: [0; 3], stored: [0; 3] }
    }
}

impl File {
    pub fn occupied(&self, class: RegClass) -> Set {
        self.occupied[class as usize]
    }

    pub fn value_in(&self, register: PReg) -> Option<VReg> {
        (self.occupied(register.class()) & bit(register) != 0)
            .then(|| self.values[register.class() as usize][register.hw_enc()])
    }

    pub fn register_of(&self, value: VReg) -> Option<PReg> {
        let class = value.class();
        self.values[class as usize].iter().position(|&held| held == value).map(|number| PReg::new(number, class))
    }

    pub fn contents(&self) -> impl Iterator<Item = (PReg, VReg)> {
        let registers = CLASSES.into_iter().flat_map(|class| members(self.occupied(class), class));
        registers.map(|register| (register, self.values[register.class() as usize][register.hw_enc()]))
    }

    pub fn is_stored(&self, register: PReg) -> bool {
        self.stored[register.class() as usize] & bit(register) != 0
    }

    pub fn mark_stored(&mut self, register: PReg) {
        self.stored[register.class() as usize] |= bit(register);
    }

    /// The value is not in its slot, until that is marked.
    pub fn put(&mut self, register: PReg, value: VReg) {
        self.free(register);
        self.values[register.class() as usize][register.hw_enc()] = value;
        self.occupied[register.class() as usize] |= bit(register);
    }

    pub fn free(&mut self, register: PReg) {
        let class = register.class() as usize;
        self.values[class][register.hw_enc()] = VReg::invalid();
        self.occupied[class] &= !bit(register);
        self.stored[class] &= !bit(register);
    }

    /// Whether the value, which is live, is in its slot.
    pub fn has_stored(&self, value: VReg) -> bool {
        self.register_of(value).is_none_or(|register| self.is_stored(register))
    }
}
