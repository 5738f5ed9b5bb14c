//! Moves lanes about: with one of the fixed patterns if one fits, and else by a table.

use lanewise_kir::{InstData, Table};
use lanewise_machine::{Parts, Select};
use regalloc2::VReg;

use super::{Selector, size_of};
use crate::VECTOR_BYTES;
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

const LANE_SIZES: [Size; 4] = [Size::D, Size::S, Size::H, Size::B];
/// In a table, it gives zero or keeps what is there.
pub(super) const NO_BYTE: u8 = u8::MAX;

/// For each byte of the result, its register and its place there.
type Picks = [(VReg, u32); VECTOR_BYTES];

/// Whether lane `i` of the result is lane `source_of(i)` of the registers in a row.
fn follows(picks: &Picks, registers: [VReg; 2], size: Size, source_of: impl Fn(u32) -> u32) -> bool {
    picks.iter().zip(0..).all(|(&pick, byte)| {
        let source = source_of(byte / size.bytes()) * size.bytes() + byte % size.bytes();
        pick == (registers[source as usize / VECTOR_BYTES], source % VECTOR_BYTES as u32)
    })
}

fn of_one_register(picks: &Picks, size: Size) -> Option<Opcode> {
    let (register, first_byte) = picks[0];
    let first = first_byte / size.bytes();
    let reversed = [(REV16, Size::H), (REV32, Size::S), (REV64, Size::D)].into_iter().find(|&(_, group)| {
        group > size && follows(picks, [register; 2], size, |lane| lane ^ (group.bytes() / size.bytes() - 1))
    });
    let is_spread = follows(picks, [register; 2], size, |_| first);
    reversed.map(|(opcode, _)| opcode.sized(size)).or(is_spread.then(|| DUP_LANE.lane(size, first)))
}

fn of_two_registers(picks: &Picks, registers: [VReg; 2], size: Size) -> Option<Opcode> {
    let count = size.lanes();
    let paired = [0, 1].into_iter().find_map(|odd: u32| {
        let is = |source_of: &dyn Fn(u32) -> u32| follows(picks, registers, size, source_of);
        let row = match () {
            () if is(&|lane| 2 * lane + odd) => [UZP1, UZP2],
            () if is(&|lane| odd * count / 2 + lane / 2 + lane % 2 * count) => [ZIP1, ZIP2],
            () if is(&|lane| (lane & !1) + odd + lane % 2 * count) => [TRN1, TRN2],
            () => return None,
        };
        Some(row[odd as usize].sized(size))
    });
    let start = picks[0].1;
    paired.or_else(|| follows(picks, registers, Size::B, |byte| start + byte).then(|| EXT.starting_at_byte(start)))
}

/// The `ins` that changes one lane of the first register to one of the second.
fn with_one_lane_changed(picks: &Picks, registers: [VReg; 2], size: Size) -> Option<Opcode> {
    let (&(_, source), byte) = picks.iter().zip(0..).find(|&(&pick, byte)| pick != (registers[0], byte))?;
    let changed = byte / size.bytes();
    let taken = source / size.bytes();
    follows(picks, registers, size, |lane| if lane == changed { size.lanes() + taken } else { lane })
        .then(|| INS_LANE.lane(size, changed).starting_at_byte(taken * size.bytes()))
}

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, data: &InstData, table: Table) -> Parts {
        let func = self.func;
        let size = size_of(func.ty(data.result()));
        let inputs: Vec<VReg> = data.args.iter().flat_map(|&arg| self.registers(arg)).collect();
        let zeros = (func.as_const(data.args[1]) == Some(0)).then(|| inputs[inputs.len() - 1]);
        let part = |lanes: &[u64]| {
            let picks = std::array::from_fn(|byte| {
                let lane = lanes[byte / size.bytes() as usize] as u32;
                let source = lane * size.bytes() + byte as u32 % size.bytes();
                (inputs[source as usize / VECTOR_BYTES], source % VECTOR_BYTES as u32)
            });
            self.pick(&picks, zeros)
        };
        func.tables[table].chunks(size.lanes() as usize).map(part).collect()
    }

    /// The picks name one or two registers. `zeros` holds nothing else.
    fn pick(&mut self, picks: &Picks, zeros: Option<VReg>) -> VReg {
        let first = picks[0].0;
        let second = picks.iter().map(|pick| pick.0).find(|&register| register != first).unwrap_or(first);
        if follows(picks, [first; 2], Size::B, |byte| byte) {
            return first;
        }
        if let Some(opcode) = LANE_SIZES.into_iter().find_map(|size| of_one_register(picks, size)) {
            return self.vector_op(opcode, &[first]);
        }
        if let Some(opcode) = LANE_SIZES.into_iter().find_map(|size| of_two_registers(picks, [first, second], size)) {
            return self.vector_op(opcode, &[first, second]);
        }
        for [kept, taken] in [[first, second], [second, first]] {
            if let Some(opcode) =
                LANE_SIZES.into_iter().find_map(|size| with_one_lane_changed(picks, [kept, taken], size))
            {
                return self.updating(opcode, kept, &[taken]);
            }
        }
        let places_in = |wanted| picks.map(|(register, byte)| if register == wanted { byte as u8 } else { NO_BYTE });
        let [first, second] = if Some(first) == zeros { [second, first] } else { [first, second] };
        let from_first = self.look_up(first, places_in(first));
        if second == first || Some(second) == zeros {
            return from_first;
        }
        let places = self.constant_vector(places_in(second).to_vec());
        self.updating(TBX, from_first, &[second, places])
    }

    pub(super) fn look_up(&mut self, source: VReg, places: [u8; VECTOR_BYTES]) -> VReg {
        let places = self.constant_vector(places.to_vec());
        self.vector_op(TBL, &[source, places])
    }

    /// There is only a look-up of bytes, so each lane's number becomes those of its four bytes.
    pub(super) fn permute(&mut self, data: &InstData) -> VReg {
        let [values, lanes] = self.parts_of(&data.args, 0);
        let [last, spread, places] = [3, 0x0404_0404, 0x0302_0100].map(|word| self.repeated(Size::S, word));
        let lanes = self.vector_op(VAND, &[lanes, last]);
        let bytes = self.updating(MLA.sized(Size::S), places, &[lanes, spread]);
        self.vector_op(TBL, &[values, bytes])
    }
}
