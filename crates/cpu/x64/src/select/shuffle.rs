//! Shuffles of 32-bit words.

use lanewise_kir::{Op, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;

use super::Selector;
use crate::Isa;
use crate::inst::VECTOR;
use crate::opcodes::*;

/// The immediate of a shuffle that picks among four elements.
fn fields(picks: [usize; 4]) -> u8 {
    picks.into_iter().rev().fold(0, |bits, pick| bits << 2 | (pick % 4) as u8)
}

/// The picks of the first 128 bits, if all stay in their own and pick alike. The second source's count from 4.
fn picks_in_blocks(indices: &[usize]) -> Option<[usize; 4]> {
    let lanes = indices.len();
    let is_alike =
        |(lane, &index): (usize, &usize)| index % lanes / 4 == lane / 4 && index == indices[lane % 4] + lane / 4 * 4;
    indices
        .iter()
        .enumerate()
        .all(is_alike)
        .then(|| std::array::from_fn(|lane| indices[lane] / lanes * 4 + indices[lane] % 4))
}

/// The indices of elements of `words` words, if those stay whole.
fn wider_indices<const N: usize>(indices: &[usize], words: usize) -> Option<[usize; N]> {
    let whole = |run: &[usize]| {
        run.iter().copied().eq(run[0] / words * words..run[0] / words * words + words).then_some(run[0] / words)
    };
    indices.chunks(words).map(whole).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The instruction that picks these words of two registers, if one does so with no vector of indices.
fn shuffle_by_immediate(indices: &[usize]) -> Option<Opcode> {
    if let Some([low, high]) = wider_indices(indices, 4) {
        return Some(if (low, high) == (0, 2) { VINSERTI128 } else { VPERM2I128.imm8((low | high << 4) as u8) });
    }
    match picks_in_blocks(indices)? {
        [0, 4, 1, 5] => Some(VUNPCKLPS),
        [2, 6, 3, 7] => Some(VUNPCKLPS.plus(1)),
        picks @ [0..4, 0..4, 4..8, 4..8] => Some(VSHUFPS.imm8(fields(picks))),
        _ => None,
    }
}

impl Selector<'_> {
    pub(super) fn permute_by(&mut self, values: Value, lanes: Value) -> VReg {
        let [values, lanes] = [values, lanes].map(|value| self.register(value));
        if self.isa != Isa::Sse42 {
            return self.binary(VPERMD, lanes, values);
        }
        let last = self.repeated_source(3, 4);
        let lanes = self.binary(VPAND, lanes, last);
        let starts = self.shift_by(Op::Shl, lanes, 2, false);
        let starts = self.shuffle_bytes(starts, 4, |_| Some(0));
        let steps = self.repeated_source(0x0302_0100, 4);
        let bytes = self.binary(VPOR, starts, steps);
        self.binary(VPSHUFB, values, bytes)
    }

    pub(super) fn shuffle(&mut self, a: Value, b: Value, table: &[u64]) -> Parts {
        let first = self.registers(a);
        let second = self.registers(b);
        let words = first.len();
        let lanes = table.len();
        let sources = [&first[..], &second[..]].concat();
        let word = |at: usize| table[at / words] as usize * words + at % words;
        (0..words).map(|part| self.permute(&sources, |lane| word(part * lanes + lane))).collect()
    }

    fn index_vector(&mut self, indices: impl Iterator<Item = usize>) -> VReg {
        self.constant_vector(indices.flat_map(|index| (index as u32).to_le_bytes()).collect())
    }

    /// A register whose 32-bit lane `i` is word `source_of(i)` of all `sources` in a row.
    pub(super) fn permute(&mut self, sources: &[VReg], source_of: impl Fn(usize) -> usize) -> VReg {
        let lanes = usize::from(self.isa.lanes());
        let mut picks: Vec<(VReg, usize)> =
            (0..lanes).map(|lane| (sources[source_of(lane) / lanes], source_of(lane) % lanes)).collect();
        while let Some(&(second, _)) = picks.iter().find(|pick| pick.0 != picks[0].0) {
            let first = picks[0].0;
            let index = |(lane, &(from, at)): (usize, &(VReg, usize))| {
                if from == second {
                    lanes + at
                } else if from == first {
                    at
                } else {
                    lane
                }
            };
            let merged = self.permute_two(first, second, &picks.iter().enumerate().map(index).collect::<Vec<_>>());
            picks
                .iter_mut()
                .zip(0..)
                .filter(|(pick, _)| pick.0 == first || pick.0 == second)
                .for_each(|(pick, lane)| *pick = (merged, lane));
        }
        self.permute_one(picks[0].0, &picks.iter().map(|pick| pick.1).collect::<Vec<_>>())
    }

    fn permute_one(&mut self, source: VReg, indices: &[usize]) -> VReg {
        if indices.iter().copied().eq(0..indices.len()) {
            return source;
        }
        if let Some(picks) = picks_in_blocks(indices) {
            return self.unary(VPSHUFD.imm8(fields(picks)), VECTOR, source);
        }
        if let Some(picks) = wider_indices(indices, 2) {
            return self.unary(VPERMQ.imm8(fields(picks)), VECTOR, source);
        }
        let indices = self.index_vector(indices.iter().copied());
        self.binary(VPERMD, indices, source)
    }

    fn permute_two(&mut self, first: VReg, second: VReg, indices: &[usize]) -> VReg {
        let lanes = indices.len();
        if self.isa == Isa::Avx512 {
            let indices = self.index_vector(indices.iter().copied());
            return self.updating(VPERMT2D, first, Some(indices), second);
        }
        if let Some(opcode) = shuffle_by_immediate(indices) {
            return self.binary(opcode, first, second);
        }
        if let Some(parity) = (0..2).find(|&parity| indices.iter().copied().eq((parity..2 * lanes).step_by(2))) {
            let in_halves = self.binary(VSHUFPS.imm8([0x88, 0xdd][parity]), first, second);
            return self.unary(VPERMQ.imm8(0xd8), VECTOR, in_halves);
        }
        let [first, second] = [(first, 0), (second, 1)].map(|(source, side)| {
            let own = |(lane, &index): (usize, &usize)| if index / lanes == side { index % lanes } else { lane };
            self.permute_one(source, &indices.iter().enumerate().map(own).collect::<Vec<_>>())
        });
        let from_second = indices.iter().rev().fold(0, |bits, &index| bits << 1 | u8::from(index >= lanes));
        self.binary(if self.isa == Isa::Sse42 { BLENDPS } else { VPBLENDD }.imm8(from_second), first, second)
    }

    pub(super) fn high_half(&mut self, whole: VReg) -> VReg {
        match self.isa {
            Isa::Sse42 => self.unary(VPSHUFD.imm8(fields([2, 3, 2, 3])), VECTOR, whole),
            Isa::Avx2 => self.unary_to_rm(VEXTRACTI128, VECTOR, whole),
            Isa::Avx512 => self.unary_to_rm(VEXTRACTI64X4, VECTOR, whole),
        }
    }

    pub(super) fn join_halves(&mut self, low: VReg, high: VReg) -> VReg {
        let opcode = match self.isa {
            Isa::Sse42 => VPUNPCK[3][0],
            Isa::Avx2 => VINSERTI128,
            Isa::Avx512 => VINSERTI64X4,
        };
        self.binary(opcode, low, high)
    }

    /// The low `size` bytes of each lane, side by side at the start of a register.
    pub(super) fn pack_lanes(&mut self, x: VReg, size: usize) -> VReg {
        let packed = self.shuffle_bytes(x, 16, |byte| (byte < 4 * size).then_some(byte / size * 4 + byte % size));
        if self.isa == Isa::Sse42 {
            return packed;
        }
        self.permute(&[packed], |lane| (lane / size * 4 + lane % size) % 8)
    }
}
