//! Shuffles of bytes. `vpshufb` stays within each *block* of 128 bits, so words are first brought to their block.

use lanewise_kir::InstData;
use regalloc2::VReg;

use super::Selector;
use crate::opcodes::*;

pub(super) const BLOCK_BYTES: usize = 16;
/// The index with which `vpshufb` gives zero.
const ZERO: u8 = 0x80;

/// For each block of the result, the units of `unit` bytes that it takes from the sources, in ascending order.
fn units_by_block(picks: &[usize], unit: usize) -> Vec<Vec<usize>> {
    let units = |block: &[usize]| {
        let mut units: Vec<usize> = block.iter().map(|byte| byte / unit).collect();
        units.sort_unstable();
        units.dedup();
        units
    };
    picks.chunks(BLOCK_BYTES).map(units).collect()
}

/// The words of the sources that each `vpshufb` sees. Whole blocks move most cheaply, unless single words save one.
fn rounds(picks: &[usize]) -> Vec<Vec<usize>> {
    let [blocks, words] = [BLOCK_BYTES, 4].map(|unit| units_by_block(picks, unit));
    let most = |units: &[Vec<usize>]| units.iter().map(Vec::len).max().unwrap_or(0);
    let whole = |blocks: Vec<usize>| blocks.into_iter().flat_map(|block| 4 * block..4 * block + 4).collect();
    let needed: Vec<Vec<usize>> =
        if most(&words).div_ceil(4) < most(&blocks) { words } else { blocks.into_iter().map(whole).collect() };
    let round = |round: usize| {
        let word = |at: usize| {
            let own = &needed[at / 4];
            own.get(4 * round + at % 4).copied().unwrap_or(own[at % 4 % own.len()])
        };
        (0..picks.len() / 4).map(word).collect()
    };
    (0..most(&needed).div_ceil(4)).map(round).collect()
}

/// The instruction that gives the wanted bytes from two registers that hold these words.
fn merge_instruction(picks: &[usize], first: &[usize], second: &[usize]) -> Option<Opcode> {
    // `source_of` counts through a block of the first and then one of the second.
    let gives = |source_of: &dyn Fn(usize) -> usize| {
        picks.iter().enumerate().all(|(at, &pick)| {
            let source = source_of(at % BLOCK_BYTES);
            let words = if source < BLOCK_BYTES { first } else { second };
            pick == 4 * words[at / BLOCK_BYTES * 4 + source % BLOCK_BYTES / 4] + source % 4
        })
    };
    for (row, opcodes) in VPUNPCK.iter().enumerate() {
        let size = 1 << row;
        let unpacks =
            |half: usize| gives(&|at| at / size % 2 * BLOCK_BYTES + 8 * half + at / (2 * size) * size + at % size);
        if let Some(half) = (0..2).find(|&half| unpacks(half)) {
            return Some(opcodes[half]);
        }
    }
    let shift = (1..BLOCK_BYTES).find(|shift| gives(&|at| (at + shift + BLOCK_BYTES) % (2 * BLOCK_BYTES)))?;
    Some(VPALIGNR.imm8(shift as u8))
}

impl Selector<'_> {
    /// Within each element of `size` bytes, byte `i` becomes byte `source_of(i)`, or zero.
    pub(super) fn shuffle_bytes(&mut self, x: VReg, size: usize, source_of: impl Fn(usize) -> Option<usize>) -> VReg {
        let index = |at: usize| source_of(at % size).map_or(ZERO, |byte| (at % BLOCK_BYTES / size * size + byte) as u8);
        self.shuffle_by_table(x, &(0..self.isa.vector_bytes()).map(index).collect::<Vec<_>>())
    }

    fn shuffle_by_table(&mut self, x: VReg, table: &[u8]) -> VReg {
        if table.iter().enumerate().all(|(at, &index)| usize::from(index) == at % BLOCK_BYTES) {
            return x;
        }
        let table = self.in_pool(table);
        self.binary(VPSHUFB, x, table)
    }

    /// The byte of both arguments that each byte of a shuffle takes, or none for zero.
    fn wanted_bytes(&self, data: &InstData, table: &[u64]) -> Vec<Option<usize>> {
        let size = self.func.ty(data.result()).bytes() as usize;
        let span = if data.args[0] == data.args[1] { table.len() } else { 2 * table.len() };
        let wanted = |at: usize| {
            let lane = table[at / size] as usize % span;
            (self.func.as_const(data.args[lane / table.len()]) != Some(0)).then_some(lane * size + at % size)
        };
        (0..size * table.len()).map(wanted).collect()
    }

    pub(super) fn shuffle_packed(&mut self, data: &InstData, table: &[u64]) -> VReg {
        let sources = [0, 1].map(|index| self.register(data.args[index]));
        let wanted = self.wanted_bytes(data, table);
        let has_zeros = wanted.contains(&None);
        // A zero asks for a byte that its block needs anyway.
        let needed_near =
            |at: usize| wanted[at / BLOCK_BYTES * BLOCK_BYTES..][..BLOCK_BYTES].iter().find_map(|&pick| pick);
        let picks: Vec<usize> =
            (0..wanted.len()).map(|at| wanted[at].or_else(|| needed_near(at)).unwrap_or(at)).collect();
        if !has_zeros && picks.iter().enumerate().all(|(at, &pick)| pick == picks[at / 4 * 4] / 4 * 4 + at % 4) {
            return self.permute(&sources, |word| picks[4 * word] / 4);
        }
        let rounds = rounds(&picks);
        let gathered: Vec<VReg> = rounds.iter().map(|words| self.permute(&sources, |word| words[word])).collect();
        if rounds.len() == 2 && !has_zeros {
            for [a, b] in [[0, 1], [1, 0]] {
                if let Some(opcode) = merge_instruction(&picks, &rounds[a], &rounds[b]) {
                    return self.binary(opcode, gathered[a], gathered[b]);
                }
            }
        }
        let mut result = None;
        for (words, register) in rounds.iter().zip(gathered) {
            let index = |(at, &pick): (usize, &usize)| {
                let place = words[at / BLOCK_BYTES * 4..][..4].iter().position(|&word| word == pick / 4);
                place.filter(|_| wanted[at].is_some()).map_or(ZERO, |place| (4 * place + pick % 4) as u8)
            };
            let own = self.shuffle_by_table(register, &picks.iter().enumerate().map(index).collect::<Vec<_>>());
            result = Some(result.map_or(own, |earlier| self.binary(VPOR, earlier, own)));
        }
        result.expect("there is a round")
    }
}
