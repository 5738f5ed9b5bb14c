//! Splats and shuffles.

use lanewise_kir::{InstData, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;
use smallvec::smallvec;

use super::{Selector, size_of};
use crate::VECTOR_BYTES;
use crate::inst::{GENERAL, Inst, VECTOR, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

/// An index beyond any table.
const NO_BYTE: u8 = 0xff;

/// For each byte of the result, one of two registers in a row.
type Picks = [usize; VECTOR_BYTES];

/// The element of both operands that goes to this result and this lane.
type SourceOf<'a> = &'a dyn Fn(usize, usize) -> usize;

/// The picks as elements of `size` bytes, if those stay whole.
fn elements(picks: &Picks, size: usize) -> Option<Vec<usize>> {
    let whole = |run: &[usize]| (0..size).all(|byte| run[byte] == run[0] / size * size + byte).then_some(run[0] / size);
    picks.chunks(size).map(whole).collect()
}

/// The instruction that rearranges two registers, and which of its results has these picks.
fn rearrangement(picks: &Picks) -> Option<(Opcode, usize)> {
    [Size::S, Size::H, Size::B].into_iter().find_map(|size| {
        let wanted = elements(picks, size.bytes() as usize)?;
        let count = wanted.len();
        let rows: [(Opcode, SourceOf); 3] = [
            (VZIP, &|result, lane| lane % 2 * count + (result * count + lane) / 2),
            (VUZP, &|result, lane| 2 * lane + result),
            (VTRN, &|result, lane| lane % 2 * count + lane / 2 * 2 + result),
        ];
        rows.into_iter().find_map(|(opcode, source_of)| {
            let result = (0..2).find(|&result| (0..count).all(|lane| wanted[lane] == source_of(result, lane)))?;
            Some((opcode.sized(size), result))
        })
    })
}

impl Selector<'_> {
    /// The low bits of an integer in every lane of this size.
    pub(super) fn spread(&mut self, scalar: Value, size: Size) -> VReg {
        let source = self.read(scalar);
        self.op(VECTOR, [VDUP_8, VDUP_16, VDUP_32][size as usize], &[source])
    }

    pub(super) fn splat(&mut self, scalar: Value, ty: Type) -> VReg {
        let source = self.register(scalar);
        let copy = (FMOV.sized(Size::D), &[read(source)][..]);
        match source.class() {
            VECTOR if ty.bits() == 64 => self.by_halves([copy, copy]),
            VECTOR => self.vector_op(VDUP_LANE, &[source]),
            _ if ty.is_bool() => {
                let filled = self.op(GENERAL, RSB.byte(0), &[read(source)]);
                self.op(VECTOR, VDUP_32, &[read(filled)])
            }
            _ => self.spread(scalar, size_of(ty)),
        }
    }

    /// For the instructions that overwrite both operands.
    pub(super) fn rearrange(&mut self, opcode: Opcode, sources: [VReg; 2]) -> [VReg; 2] {
        let results = [(); 2].map(|()| self.fresh(VECTOR));
        let copy = |inst: Inst, index: usize| {
            inst.then(VORR, &[write(results[index]), read(sources[index]), read(sources[index])])
        };
        self.push((0..2).fold(Inst::default(), copy).then(opcode, &results.map(write)).writing_early());
        results
    }

    pub(super) fn shuffle(&mut self, data: &InstData, table: &[u64]) -> Parts {
        let size = size_of(self.func.ty(data.result())).bytes() as usize;
        let sources = [self.registers(data.args[0]), self.registers(data.args[1])].concat();
        if size == 8 {
            let mut one = |lanes: &[u64]| {
                let [low, high] =
                    [0, 1].map(|half| [read(sources[lanes[half] as usize / 2]).piece(lanes[half] as usize % 2)]);
                self.by_halves([(FMOV.sized(Size::D), &low), (FMOV.sized(Size::D), &high)])
            };
            return smallvec![one(&table[..2]), one(&table[2..])];
        }
        let span = if data.args[0] == data.args[1] { VECTOR_BYTES } else { 2 * VECTOR_BYTES };
        let picks: Picks = std::array::from_fn(|byte| (table[byte / size] as usize * size + byte % size) % span);
        let sources = [sources[0], sources[1]];
        smallvec![self.shuffle_without_table(sources, &picks, span).unwrap_or_else(|| {
            let is_needed = |side: &usize| {
                self.func.as_const(data.args[*side]) != Some(0) && picks.iter().any(|pick| pick / VECTOR_BYTES == *side)
            };
            let sides: Vec<usize> = (0..2).filter(is_needed).collect();
            self.shuffle_by_tables(sources, &picks, &sides)
        })]
    }

    /// The picks go round after `span` bytes.
    fn shuffle_without_table(&mut self, sources: [VReg; 2], picks: &Picks, span: usize) -> Option<VReg> {
        let [side, start] = [picks[0] / VECTOR_BYTES, picks[0] % VECTOR_BYTES];
        if (0..VECTOR_BYTES).all(|byte| picks[byte] == (picks[0] + byte) % span) {
            let pair = [sources[side], sources[1 - side]];
            return Some(if start == 0 { pair[0] } else { self.vector_op(VEXT.starting_at_byte(start as u32), &pair) });
        }
        if let Some(halves) = elements(picks, 8) {
            let [low, high] = [0, 1].map(|half| [read(sources[halves[half] / 2]).piece(halves[half] % 2)]);
            return Some(self.by_halves([(FMOV.sized(Size::D), &low), (FMOV.sized(Size::D), &high)]));
        }
        if elements(picks, 4).is_some_and(|words| words.iter().all(|&word| word == words[0])) {
            return Some(self.op(VECTOR, VDUP_LANE, &[read(sources[side]).piece(start / 4)]));
        }
        if (0..VECTOR_BYTES).all(|byte| picks[byte] % VECTOR_BYTES == byte) {
            let is_second = self.constant_vector(picks.map(|pick| if pick < VECTOR_BYTES { 0 } else { 0xff }).into());
            return Some(self.updating(VBIT, sources[0], &[read(sources[1]), read(is_second)]));
        }
        let (opcode, result) = rearrangement(picks)?;
        Some(self.rearrange(opcode, sources)[result])
    }

    /// The bytes of any other side than `sides` are zero.
    fn shuffle_by_tables(&mut self, sources: [VReg; 2], picks: &Picks, sides: &[usize]) -> VReg {
        let mut result = None;
        for &side in sides {
            let index = |pick: usize| if pick / VECTOR_BYTES == side { (pick % VECTOR_BYTES) as u8 } else { NO_BYTE };
            let indices = self.constant_vector(picks.map(index).into());
            result = Some(self.look_up(result, sources[side], indices));
        }
        result.unwrap_or_else(|| self.repeated(Size::B, 0))
    }

    /// An index beyond the table gives the byte of `begun`, or zero.
    fn look_up(&mut self, begun: Option<VReg>, table: VReg, indices: VReg) -> VReg {
        let [low, high] = [0, 1].map(|half| [read(table), read(indices).piece(half)]);
        let Some(begun) = begun else { return self.by_halves([(VTBL, &low), (VTBL, &high)]) };
        self.define(VECTOR, |result| {
            let inst = Inst::tying(result, begun).then(VTBX, &[write(result), low[0], low[1]]);
            inst.then(VTBX, &[write(result).piece(1), high[0], high[1]])
        })
    }

    pub(super) fn permute(&mut self, data: &InstData) -> VReg {
        let [values, lanes] = [0, 1].map(|index| self.register(data.args[index]));
        let [last, stride, steps] = [3, 0x0404_0404, 0x0302_0100].map(|bits| self.repeated(Size::S, bits));
        let lanes = self.vector_op(VAND, &[lanes, last]);
        let indices = self.updating(VMLA.sized(Size::S), steps, &[read(lanes), read(stride)]);
        self.look_up(None, values, indices)
    }
}
