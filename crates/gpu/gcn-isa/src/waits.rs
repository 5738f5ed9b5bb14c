//! The instructions that wait for memory, as counts.

use crate::{ByGeneration, Feature, Generation, Inst, Op};

/// How many operations of each kind may still be in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits {
    pub vm: u8,
    pub exp: u8,
    /// LDS accesses.
    pub lgkm: u8,
    /// Scalar loads. Without [`Feature::SeparateWaits`] this and `lgkm` are one counter.
    pub km: u8,
}

impl Waits {
    pub const ALL: Waits = Waits { vm: 0, exp: 0, lgkm: 0, km: 0 };

    /// The largest counts, which wait for nothing.
    pub fn none(generation: Generation) -> Waits {
        Waits::decode(0xffff, generation)
    }

    /// What `inst` waits for, if it is a wait for loads.
    pub fn of(inst: &Inst, generation: Generation) -> Option<Waits> {
        let count = inst.imm as u8 & 63;
        let none = || Waits::none(generation);
        Some(match inst.op {
            Op::s_waitcnt => Waits::decode(inst.imm, generation),
            Op::s_wait_loadcnt => Waits { vm: count, ..none() },
            Op::s_wait_expcnt => Waits { exp: count, ..none() },
            Op::s_wait_dscnt | Op::s_wait_storecnt_dscnt => Waits { lgkm: count, ..none() },
            Op::s_wait_kmcnt => Waits { km: count, ..none() },
            Op::s_wait_loadcnt_dscnt => Waits { vm: (inst.imm >> 8) as u8 & 63, lgkm: count, ..none() },
            _ => return None,
        })
    }

    /// The fewest instructions that wait for this much.
    pub fn instructions(self, generation: Generation) -> Vec<Inst> {
        let none = Waits::none(generation);
        if self == none {
            return Vec::new();
        }
        if !Feature::SeparateWaits.is_on(generation) {
            return vec![Inst::with_imm(Op::s_waitcnt, self.encode(generation))];
        }
        let wait = |op, count: u8| Inst::with_imm(op, count.into());
        let vector = match (self.vm < none.vm, self.lgkm < none.lgkm) {
            (true, true) => {
                Some(Inst::with_imm(Op::s_wait_loadcnt_dscnt, i32::from(self.vm) << 8 | i32::from(self.lgkm)))
            }
            (true, false) => Some(wait(Op::s_wait_loadcnt, self.vm)),
            (false, true) => Some(wait(Op::s_wait_dscnt, self.lgkm)),
            (false, false) => None,
        };
        let exports = (self.exp < none.exp).then(|| wait(Op::s_wait_expcnt, self.exp));
        let scalar = (self.km < none.km).then(|| wait(Op::s_wait_kmcnt, self.km));
        [vector, exports, scalar].into_iter().flatten().collect()
    }

    /// From the immediate of an `s_waitcnt`.
    pub(crate) fn decode(imm: i32, generation: Generation) -> Waits {
        let field = |low: u32, count: u32| (imm >> low & ((1 << count) - 1)) as u8;
        let [vm, exp, lgkm] = match generation.major() {
            ..=8 => [field(0, 4), field(4, 3), field(8, 4)],
            9 => [field(0, 4) | field(14, 2) << 4, field(4, 3), field(8, 4)],
            10 => [field(0, 4) | field(14, 2) << 4, field(4, 3), field(8, 6)],
            _ => [field(10, 6), field(0, 3), field(4, 6)],
        };
        Waits { vm, exp, lgkm, km: lgkm }
    }

    pub(crate) fn encode(self, generation: Generation) -> i32 {
        let [vm, exp, lgkm] = [self.vm, self.exp, self.lgkm.min(self.km)].map(i32::from);
        match generation.major() {
            ..=10 => vm >> 4 << 14 | lgkm << 8 | exp << 4 | vm & 15,
            _ => vm << 10 | lgkm << 4 | exp,
        }
    }
}
