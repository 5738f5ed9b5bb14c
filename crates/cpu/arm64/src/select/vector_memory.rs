//! Loads and stores of vectors. NEON masks no access, so a partial one goes lane by lane, past those that are off.

use lanewise_kir::{InstData, Op, Type, Value};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, PReg, VReg};
use smallvec::smallvec;

use super::memory::effects_of;
use super::shuffle::NO_BYTE;
use super::{Selector, part_count, size_of};
use crate::inst::{Address, Base, Index, Inst, VECTOR};
use crate::isa::opcodes::*;
use crate::isa::{At, Extend, Opcode, Shift, Size};
use crate::patterns::{Sign, extension};
use crate::registers::PLANE_GROUPS;
use crate::{LANES, VECTOR_BYTES};

/// Whether an access touches a lane.
#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Never,
    Always,
    /// If the lane's bit is set in this register.
    IfSet(VReg),
}

/// The size in memory, and then the register and the lane of that size which hold a work-item's value.
fn place_of(ty: Type, lane: u32) -> (Size, usize, u32) {
    let byte = lane * size_of(ty).bytes();
    (Size::of_bytes(ty.bytes()), byte as usize / VECTOR_BYTES, byte % VECTOR_BYTES as u32 / ty.bytes())
}

/// An instruction that is skipped unless the lane is touched.
fn guarded(touch: Touch, lane: u32, opcode: Opcode) -> Inst {
    let Touch::IfSet(bits) = touch else { return Inst::new(opcode) };
    Inst::new(TBZ.bit(lane).reaching(2).expect("it is near")).reading(At::D, bits).then(opcode)
}

fn plain(pointer: VReg) -> Address<VReg> {
    Address::of(Base::Register(pointer), 0)
}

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

    fn touches(&mut self, mask: Value) -> Vec<Touch> {
        match self.constant_lanes(mask) {
            Some(lanes) => {
                lanes.into_iter().map(|bit| if bit & 1 == 1 { Touch::Always } else { Touch::Never }).collect()
            }
            None => vec![Touch::IfSet(self.bits_of_mask(mask)); LANES.into()],
        }
    }

    /// One lane of the indices of a gather, taken from the narrow lanes that they were extended from, if any.
    fn lane_of_index(&mut self, mut indices: Value, mut lane: u32) -> VReg {
        let func = self.func;
        let mut sign = Sign::Signed;
        while let Some(data) = func.producer(indices)
            && let Some((own_sign, half)) = extension(data.op)
            && (sign == Sign::Signed || own_sign == Sign::Unsigned)
        {
            lane += half as u32 * u32::from(func.ty(indices).lanes);
            indices = data.args[0];
            sign = own_sign;
        }
        let (size, part, lane) = place_of(func.ty(indices), lane);
        let vector = self.part(indices, part);
        match sign {
            Sign::Signed if size < Size::D => self.general_op(SMOV_LONG.lane(size, lane), &[vector]),
            _ => self.lane_of(vector, size, lane),
        }
    }

    /// Where one lane of a load, a store or a gather is. An index shifts by any count.
    fn lane_address(&mut self, data: &InstData, size: Size, lane: u32) -> Address<VReg> {
        let base = Base::Register(self.register(data.args[0]));
        let Op::Gather(scale) = data.op else { return Address::of(base, (lane * size.bytes()).into()) };
        let register = self.lane_of_index(data.args[1], lane);
        Address { base, index: Some(Index { register, extend: Extend::None, shift: scale.ilog2() }), offset: 0 }
    }

    /// Accesses to one lane take only a base.
    fn as_base(&mut self, address: Address<VReg>) -> Address<VReg> {
        let Base::Register(base) = address.base else { unreachable!("a lane's address starts from a register") };
        plain(match (address.index, address.offset) {
            (Some(index), _) => {
                self.general_op(ADD.sized(Size::D).shifted(Shift::Left, index.shift), &[base, index.register])
            }
            (None, 0) => base,
            (None, offset) => self.general_op(ADD_IMMEDIATE.sized(Size::D).with((offset as u32) << 10), &[base]),
        })
    }

    fn load_each(&mut self, data: &InstData) -> Parts {
        let ty = self.func.ty(data.result());
        let mut parts = vec![None; part_count(ty)];
        let touches = self.touches(data.args[data.args.len() - 1]);
        for (touch, item) in touches.into_iter().zip(0..).filter(|&(touch, _)| touch != Touch::Never) {
            let (size, part, lane) = place_of(ty, item);
            let address = self.lane_address(data, size, item);
            let has_fitting_shift = address.index.is_none_or(|index| index.shift == 0 || index.shift == size as u32);
            let inst = if lane == 0 && touch == Touch::Always && has_fitting_shift {
                // This clears the other lanes.
                let result = *parts[part].insert(self.fresh(VECTOR));
                Inst::new(LDR_VECTOR.sized(size)).giving(result).at(address, size)
            } else {
                let so_far = parts[part].unwrap_or_else(|| self.vector_op(MOVI_BYTES, &[]));
                let result = *parts[part].insert(self.fresh(VECTOR));
                guarded(touch, item, LD1_LANE.lane(size, lane)).changing(so_far, result).at(self.as_base(address), size)
            };
            self.push(inst.with_effects(effects_of(data)));
        }
        parts.into_iter().map(|part| part.unwrap_or_else(|| self.repeated(Size::B, 0))).collect()
    }

    fn store_each(&mut self, data: &InstData) {
        let ty = self.func.ty(data.args[1]);
        let parts = self.registers(data.args[1]);
        for (touch, item) in self.touches(data.args[2]).into_iter().zip(0..).filter(|&(touch, _)| touch != Touch::Never)
        {
            let (size, part, lane) = place_of(ty, item);
            let address = self.lane_address(data, size, item);
            let inst = guarded(touch, item, ST1_LANE.lane(size, lane)).reading(At::D, parts[part]);
            let inst = inst.at(self.as_base(address), size);
            self.push(inst);
        }
    }

    fn next_plane_group(&mut self) -> u8 {
        self.plane_accesses += 1;
        PLANE_GROUPS[(self.plane_accesses - 1) % PLANE_GROUPS.len()]
    }

    /// The allocator knows no rows of registers, so each plane is given a fixed one from `first` on.
    fn access_planes(&mut self, row: [Opcode; 3], data: &InstData, ty: Type, planes: &[Operand]) -> Option<()> {
        let opcode = row.get(planes.len().checked_sub(2)?).filter(|_| ty.total_bits() == 128)?.sized(size_of(ty));
        let inst = planes[1..].iter().copied().fold(Inst::new(opcode).with(At::D, planes[0]), Inst::implicit);
        let address = plain(self.register(data.args[0]));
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
