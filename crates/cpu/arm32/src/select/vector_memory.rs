//! Loads, stores and gathers of vectors. Legalisation leaves no mask but the full one and a short prefix.

use lanewise_kir::{Align, InstData, Op, Type};
use lanewise_legalize::{Sign, short_prefix};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, PReg, VReg};
use smallvec::smallvec;

use super::memory::{Address, accesses};
use super::{Selector, part_count, size_of};
use crate::VECTOR_BYTES;
use crate::inst::{Arg, GENERAL, Inst, SCRATCH, VECTOR, physical, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Size};

/// Planes need registers in a row. Accesses take turns at these rows, so that two sets can be alive at once.
const PLANE_ROWS: [usize; 2] = [8, 12];

/// The load and the store of the first so many bytes of a register.
fn moves(bytes: usize) -> [Opcode; 2] {
    match bytes {
        4 => [VLD1_WORD, VST1_WORD],
        8 => [VLD1_HALF, VST1_HALF],
        _ => [VLD1, VST1],
    }
}

/// The sizes through which a lane grows from memory to its register.
fn growth(ty: Type) -> impl DoubleEndedIterator<Item = Size> {
    [Size::B, Size::H].into_iter().filter(move |size| size.bits() >= ty.bits() && *size < size_of(ty))
}

impl Selector<'_> {
    pub(super) fn vector_memory(&mut self, data: &InstData) -> Option<()> {
        match data.op {
            Op::LoadLanes => self.parts[data.result()] = self.load_lanes(data),
            Op::StoreLanes => self.store_lanes(data),
            Op::Gather(scale) => self.parts[data.result()] = self.gather(data, scale),
            Op::LoadPlanes => self.load_planes(data)?,
            Op::StorePlanes => self.store_planes(data)?,
            _ => return None,
        }
        Some(())
    }

    fn load_lanes(&mut self, data: &InstData) -> Parts {
        let ty = self.func.ty(data.result());
        let address = self.address(data.args[0]);
        if let Some(lanes) = short_prefix(self.func, data.args[1]) {
            let load =
                |result| address.access(Inst::new(VMOV_8, &[write(result)]), moves(4 * lanes)[0], &[write(result)]);
            return smallvec![self.define(VECTOR, load)];
        }
        let opcode = moves(ty.total_bits() as usize / 8)[0];
        let one = |part: usize| {
            let loaded = self.define(VECTOR, |result| {
                address.plus(part * VECTOR_BYTES).access(Inst::default(), opcode, &[write(result)])
            });
            growth(ty).fold(loaded, |lanes, size| self.vector_op(VMOVL.signed(Sign::Unsigned).sized(size), &[lanes]))
        };
        (0..part_count(ty)).map(one).collect()
    }

    fn store_lanes(&mut self, data: &InstData) {
        let ty = self.func.ty(data.args[1]);
        let address = self.address(data.args[0]);
        let bytes = short_prefix(self.func, data.args[2]).map_or(ty.total_bits() as usize / 8, |lanes| 4 * lanes);
        for (part, whole) in self.registers(data.args[1]).into_iter().enumerate() {
            let stored = growth(ty).rev().fold(whole, |lanes, size| self.vector_op(VMOVN.sized(size), &[lanes]));
            self.push(address.plus(part * VECTOR_BYTES).access(Inst::default(), moves(bytes)[1], &[read(stored)]));
        }
    }

    fn gather(&mut self, data: &InstData, scale: u8) -> Parts {
        let ty = self.func.ty(data.result());
        let base = self.read(data.args[0]);
        let indices = self.read(data.args[1]);
        let mut parts = Parts::new();
        for half in 0..2 {
            let pair = [(); 2].map(|()| self.fresh(GENERAL));
            self.push(Inst::new(SPLIT_WORDS, &[write(pair[0]), write(pair[1]), indices.piece(half)]));
            let addresses = pair.map(|index| Address { base, index: Some((read(index), scale.ilog2())), offset: 0 });
            let result = self.fresh(VECTOR);
            let begun = if ty.bits() == 64 { None } else { parts.pop() };
            let first_piece = 2 * usize::from(begun.is_some());
            let load = |inst, (address, piece)| load_lane(inst, ty, address, write(result).piece(piece));
            let inst = begun.map_or_else(Inst::default, |begun| Inst::tying(result, begun));
            self.push(addresses.into_iter().zip(first_piece..).fold(inst, load));
            parts.push(result);
        }
        parts
    }

    fn load_planes(&mut self, data: &InstData) -> Option<()> {
        let planes: Vec<VReg> = data.results().map(|_| self.fresh(VECTOR)).collect();
        let opcode = *[VLD2, VLD3, VLD4].get(planes.len() - 2)?;
        self.access_planes(data, opcode, self.func.ty(data.results().next()?), &planes, Operand::reg_fixed_def)?;
        data.results().zip(planes).for_each(|(result, plane)| self.parts[result] = smallvec![plane]);
        Some(())
    }

    fn store_planes(&mut self, data: &InstData) -> Option<()> {
        let planes: Vec<VReg> = data.args[1..].iter().map(|&plane| self.register(plane)).collect();
        let opcode = *[VST2, VST3, VST4].get(planes.len() - 2)?;
        self.access_planes(data, opcode, self.func.ty(data.args[1]), &planes, Operand::reg_fixed_use)
    }

    /// One instruction does the low halves, and a second the high ones.
    fn access_planes(
        &mut self,
        data: &InstData,
        opcode: Opcode,
        ty: Type,
        planes: &[VReg],
        fix: fn(VReg, PReg) -> Operand,
    ) -> Option<()> {
        let opcode = opcode.sized(Some(size_of(ty)).filter(|_| ty.total_bits() == 128)?);
        self.plane_accesses = self.plane_accesses.wrapping_add(1);
        let first = PLANE_ROWS[usize::from(self.plane_accesses) % PLANE_ROWS.len()];
        let Address { base, offset, .. } = self.address(data.args[0]);
        let [row, scratch] = [first as u8, SCRATCH].map(physical);
        let inst = Inst::default()
            .adding(scratch, base, offset)
            .then(opcode.stepping(), &[row, scratch])
            .then(opcode, &[row.piece(1), scratch]);
        let fixed = planes.iter().zip(first..).map(|(&plane, number)| fix(plane, PReg::new(number, VECTOR)));
        self.push(fixed.fold(inst, Inst::with));
        Some(())
    }
}

/// Appends the load of one lane. A narrow one gets zeros above it.
fn load_lane(inst: Inst, ty: Type, address: Address, lane: Arg) -> Inst {
    if ty.bits() >= 32 {
        return address.access(inst, moves(ty.bytes() as usize)[0], &[lane]);
    }
    let scratch = physical(SCRATCH);
    address.access(inst, accesses(ty.lane(), Align::of(1))[0], &[scratch]).then(SET_LANE, &[lane, scratch])
}
