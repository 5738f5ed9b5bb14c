//! Loads and stores of whole vectors, and of planes.

use lanewise_kir::{InstData, Op, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, PReg, VReg};
use smallvec::smallvec;

use super::memory::effects_of;
use super::shuffle::NO_BYTE;
use super::{Selector, part_count, size_of};
use crate::VECTOR_BYTES;
use crate::inst::{Address, Base, Inst, VECTOR};
use crate::isa::opcodes::*;
use crate::isa::{At, Opcode, Size};
use crate::registers::PLANE_GROUPS;

impl Selector<'_> {
    pub(super) fn vector_access(&mut self, data: &InstData) -> Option<()> {
        let is_whole = |mask: usize| self.func.as_const(data.args[mask]) == Some(1);
        match data.op {
            Op::LoadLanes if is_whole(1) => self.parts[data.result()] = self.load_whole(data),
            Op::LoadLanes => {
                self.parts[data.result()] = match self.short_run(data.result(), data.args[1]) {
                    Some(size) => smallvec![self.load_for(data, VECTOR, size, 0)],
                    None => self.load_each(data),
                }
            }
            Op::Gather(_) => self.parts[data.result()] = self.load_each(data),
            Op::StoreLanes if is_whole(2) => self.store_whole(data),
            Op::StoreLanes => match self.short_run(data.args[1], data.args[2]) {
                Some(size) => {
                    let address = self.address(data.args[0], 0, size);
                    let source = self.register(data.args[1]);
                    self.store(source, size, address);
                }
                None => self.store_each(data),
            },
            Op::LoadPlanes => self.load_planes(data)?,
            Op::StorePlanes => self.store_planes(data)?,
            _ => return None,
        }
        Some(())
    }

    /// The size of the one access that does, if the mask has only the first one or two lanes of 32 bits on.
    fn short_run(&self, lanes: Value, mask: Value) -> Option<Size> {
        match self.constant_lanes(mask).filter(|_| self.func.ty(lanes).bits() == 32)?[..] {
            [1, 0, 0, 0] => Some(Size::S),
            [1, 1, 0, 0] => Some(Size::D),
            _ => None,
        }
    }

    fn load_whole(&mut self, data: &InstData) -> Parts {
        let ty = self.func.ty(data.result());
        if ty.total_bits() >= 128 {
            return (0..part_count(ty))
                .map(|part| self.load_for(data, VECTOR, Size::Q, (part * VECTOR_BYTES) as i64))
                .collect();
        }
        let narrow = self.load_for(data, VECTOR, Size::of_bytes(ty.total_bits() / 8), 0);
        smallvec![match ty.bits() {
            8 => self.look_up(narrow, std::array::from_fn(|byte| if byte % 4 == 0 { byte as u8 / 4 } else { NO_BYTE })),
            _ => self.vector_op(USHLL.sized(Size::H), &[narrow]),
        }]
    }

    fn store_whole(&mut self, data: &InstData) {
        let ty = self.func.ty(data.args[1]);
        let size = Size::of_bytes((ty.total_bits() / 8).min(VECTOR_BYTES as u32));
        for (part, lanes) in self.registers(data.args[1]).into_iter().enumerate() {
            let source = match size {
                Size::S => self.look_up(lanes, std::array::from_fn(|byte| 4 * byte as u8)),
                Size::D => self.vector_op(XTN.sized(Size::H), &[lanes]),
                _ => lanes,
            };
            let address = self.address(data.args[0], (part * VECTOR_BYTES) as i64, size);
            self.store(source, size, address);
        }
    }

    fn next_plane_group(&mut self) -> u8 {
        self.in_block.plane_accesses += 1;
        PLANE_GROUPS[(self.in_block.plane_accesses - 1) % PLANE_GROUPS.len()]
    }

    /// The allocator knows no rows of registers, so each plane is given a fixed one from `first` on.
    fn access_planes(&mut self, row: [Opcode; 3], data: &InstData, ty: Type, planes: &[Operand]) -> Option<()> {
        let opcode = row.get(planes.len().checked_sub(2)?).filter(|_| ty.total_bits() == 128)?.sized(size_of(ty));
        let inst = planes[1..].iter().copied().fold(Inst::new(opcode).with(At::D, planes[0]), Inst::implicit);
        let address = Address::of(Base::Register(self.register(data.args[0])), 0);
        self.push(inst.at(address, Size::Q).with_effects(effects_of(data)));
        Some(())
    }

    fn load_planes(&mut self, data: &InstData) -> Option<()> {
        let mut planes = Vec::new();
        for (result, home) in data.results().zip(self.next_plane_group()..) {
            let plane = self.fresh(VECTOR);
            self.parts[result] = smallvec![plane];
            self.plane_homes.insert(plane, home);
            planes.push(Operand::reg_fixed_def(plane, PReg::new(home.into(), VECTOR)));
        }
        self.access_planes([LD2, LD3, LD4], data, self.func.ty(data.result()), &planes)
    }

    fn store_planes(&mut self, data: &InstData) -> Option<()> {
        let sources: Vec<VReg> = data.args[1..].iter().map(|&plane| self.register(plane)).collect();
        // A plane that passes through unchanged can stay where it is.
        let group_of = |(source, place): (&VReg, u8)| self.plane_homes.get(source)?.checked_sub(place);
        let kept = sources.iter().zip(0..).filter_map(group_of).find(|first| PLANE_GROUPS.contains(first));
        let homes = kept.unwrap_or_else(|| self.next_plane_group())..;
        let fixed = |(source, home): (VReg, u8)| Operand::reg_fixed_use(source, PReg::new(home.into(), VECTOR));
        let planes: Vec<Operand> = sources.into_iter().zip(homes).map(fixed).collect();
        self.access_planes([ST2, ST3, ST4], data, self.func.ty(data.args[1]), &planes)
    }
}
