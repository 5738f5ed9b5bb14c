//! Shifts and rotations of lanes of 32 and 64 bits.

use lanewise_kir::{InstData, Op};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, VReg};

use super::Selector;
use crate::Isa;
use crate::inst::{Inst, VECTOR};
use crate::opcodes::*;

/// Which of the shifts that share an opcode does `op`.
pub(super) fn shift_extension(op: Op) -> u8 {
    match op {
        Op::Rotl => 1,
        Op::LShr => 2,
        Op::AShr => 4,
        _ => 6,
    }
}

fn by_each_lane(op: Op) -> Opcode {
    match op {
        Op::Shl => VPSLLV,
        Op::LShr => VPSRLV,
        Op::AShr => VPSRAV,
        _ => VPROLV,
    }
}

fn by_one_count(op: Op, long: bool) -> Opcode {
    match op {
        Op::Shl => PSLLD.plus(long.into()),
        Op::LShr => PSRLD.plus(long.into()),
        _ => PSRAD,
    }
}

impl Selector<'_> {
    pub(super) fn shift_by(&mut self, op: Op, x: VReg, count: u64, long: bool) -> VReg {
        let row = u8::from(long && matches!(op, Op::LShr | Op::Shl));
        self.shift_with(VPSHIFT_IMMEDIATE.plus(row).ext(shift_extension(op)).evex_w(long).imm8(count as u8), x)
    }

    /// For the opcodes whose register field is taken.
    pub(super) fn shift_with(&mut self, opcode: Opcode, x: VReg) -> VReg {
        if self.isa == Isa::Sse42 {
            return self.updating_rm(opcode, x);
        }
        self.define(VECTOR, |result| Inst::new(opcode).vvvv(Operand::reg_def(result)).rm(x))
    }

    pub(super) fn shift_lanes(&mut self, data: &InstData, long: bool) -> Parts {
        if data.op == Op::Rotl && self.isa != Isa::Avx512 {
            return (0..1 + usize::from(long)).map(|part| self.rotate_by_shifts(data, part, long)).collect();
        }
        let Some(count) = self.func.as_const(data.args[1]) else {
            if self.isa != Isa::Sse42 {
                return self.lanewise(by_each_lane(data.op).w(long), data);
            }
            let is_uniform = self.func.made_by::<1>(data.args[1], Op::Splat).is_some();
            return self.each_part(data.result(), |this, part| {
                let [x, counts] = [0, 1].map(|index| this.part(data.args[index], part));
                if is_uniform {
                    this.shift_by_lane(data.op, x, counts, 0, long)
                } else {
                    this.shift_each(data.op, x, counts, long)
                }
            });
        };
        self.each_part(data.result(), |this, part| {
            let x = this.part(data.args[0], part);
            this.shift_by(data.op, x, count, long)
        })
    }

    fn rotate_by_shifts(&mut self, data: &InstData, part: usize, long: bool) -> VReg {
        let x = self.part(data.args[0], part);
        let size = if long { 8 } else { 4 };
        let width = 8 * u64::from(size);
        let (high, low) = match self.func.as_const(data.args[1]).map(|count| count % width) {
            Some(count) if count % 8 == 0 => {
                let size = size as usize;
                return self.shuffle_bytes(x, size, |byte| Some((byte + size - count as usize / 8) % size));
            }
            Some(count) => (self.shift_by(Op::Shl, x, count, long), self.shift_by(Op::LShr, x, width - count, long)),
            None => {
                let count = self.part(data.args[1], part);
                let last = self.in_pool(&self.repeated(width - 1, size));
                let up = self.binary(VPAND, count, last);
                let whole = self.constant_vector(self.repeated(width, size));
                let down = self.binary(VPSUBD.plus(long.into()), whole, up);
                (self.shift_each(Op::Shl, x, up, long), self.shift_each(Op::LShr, x, down, long))
            }
        };
        self.binary(VPOR, high, low)
    }

    fn shift_each(&mut self, op: Op, x: VReg, counts: VReg, long: bool) -> VReg {
        if self.isa != Isa::Sse42 {
            return self.binary(by_each_lane(op).w(long), x, counts);
        }
        let size = if long { 8 } else { 4 };
        let shifted: Vec<VReg> =
            (0..16 / size).map(|lane| self.shift_by_lane(op, x, counts, lane * size, long)).collect();
        self.permute(&shifted, |word| 4 * word / size * 4 + word)
    }

    /// Shifts all lanes by the byte of `counts` at `offset`.
    fn shift_by_lane(&mut self, op: Op, x: VReg, counts: VReg, offset: usize, long: bool) -> VReg {
        let count = self.shuffle_bytes(counts, 16, |byte| (byte == 0).then_some(offset));
        self.binary(by_one_count(op, long), x, count)
    }
}
