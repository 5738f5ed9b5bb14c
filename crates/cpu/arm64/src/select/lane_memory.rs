//! Gathers, and loads and stores under a mask. NEON has neither, so they go lane by lane, past the lanes that are off.

use lanewise_kir::{InstData, Op, Type, Value};
use lanewise_machine::{Parts, Select};
use lanewise_opt::split_offset;
use regalloc2::VReg;
use rustc_hash::FxHashMap;

use super::integer::with_signed_immediate;
use super::memory::effects_of;
use super::{Selector, part_count, size_of};
use crate::inst::{Address, Base, GENERAL, Index, Inst, VECTOR};
use crate::isa::opcodes::*;
use crate::isa::{At, Extend, Opcode, Shift, Size};
use crate::patterns::{Sign, extension};
use crate::{LANES, VECTOR_BYTES};

/// What the gathers of one block share, as those of a structure's members do.
#[derive(Default)]
pub(super) struct Gathered {
    /// Each lane of each vector of indices.
    indices: FxHashMap<(Value, u32), VReg>,
    /// By root, scale and index: the last address, and its offset from that root.
    addresses: FxHashMap<(Value, u8, VReg), (VReg, i64)>,
}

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

impl Selector<'_> {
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

    fn index_of(&mut self, indices: Value, lane: u32) -> VReg {
        let known = self.in_block.gathered.indices.get(&(indices, lane)).copied();
        let index = known.unwrap_or_else(|| self.lane_of_index(indices, lane));
        *self.in_block.gathered.indices.entry((indices, lane)).or_insert(index)
    }

    /// An access to one lane takes only a base.
    fn lane_address(&mut self, data: &InstData, size: Size, lane: u32) -> Address<VReg> {
        let base = self.register(data.args[0]);
        let own = match data.op {
            Op::Gather(scale) => self.gathered_address(data, scale, lane),
            _ if lane == 0 => base,
            _ => self.general_op(ADD_IMMEDIATE.sized(Size::D).with((lane * size.bytes()) << 10), &[base]),
        };
        Address::of(Base::Register(own), 0)
    }

    fn gathered_address(&mut self, data: &InstData, scale: u8, lane: u32) -> VReg {
        let (root, offset) = split_offset(self.func, data.args[0]);
        let index = self.index_of(data.args[1], lane);
        let step = |&(last, its_offset): &(VReg, i64)| {
            Some((last, with_signed_immediate([ADD_IMMEDIATE, SUB_IMMEDIATE], offset.checked_sub(its_offset)?)?))
        };
        let address = match self.in_block.gathered.addresses.get(&(root, scale, index)).and_then(step) {
            // In one register, the last load can make this step.
            Some((last, opcode)) => self.define(GENERAL, |next| Inst::new(opcode.sized(Size::D)).stepping(last, next)),
            None => {
                let base = self.register(data.args[0]);
                self.general_op(ADD.sized(Size::D).shifted(Shift::Left, scale.ilog2()), &[base, index])
            }
        };
        self.in_block.gathered.addresses.insert((root, scale, index), (address, offset));
        address
    }

    /// The address of a register's first lane, if a plain load can take it. That also clears the other lanes.
    fn plain_address(&mut self, data: &InstData, size: Size, lane: u32) -> Option<Address<VReg>> {
        let Op::Gather(scale) = data.op else {
            return Some(self.address(data.args[0], (lane * size.bytes()).into(), size));
        };
        [1, size.bytes()].contains(&scale.into()).then(|| {
            let index =
                Index { register: self.index_of(data.args[1], lane), extend: Extend::None, shift: scale.ilog2() };
            Address { base: Base::Register(self.register(data.args[0])), index: Some(index), offset: 0 }
        })
    }

    pub(super) fn load_each(&mut self, data: &InstData) -> Parts {
        let ty = self.func.ty(data.result());
        let mut parts = vec![None; part_count(ty)];
        let touches = self.touches(data.args[data.args.len() - 1]);
        for (touch, item) in touches.into_iter().zip(0..).filter(|&(touch, _)| touch != Touch::Never) {
            let (size, part, lane) = place_of(ty, item);
            let result = self.fresh(VECTOR);
            let inst =
                match (lane == 0 && touch == Touch::Always).then(|| self.plain_address(data, size, item)).flatten() {
                    Some(address) => Inst::new(LDR_VECTOR.sized(size)).giving(result).at(address, size),
                    None => {
                        let so_far = parts[part].unwrap_or_else(|| self.vector_op(MOVI_BYTES, &[]));
                        let address = self.lane_address(data, size, item);
                        guarded(touch, item, LD1_LANE.lane(size, lane)).changing(so_far, result).at(address, size)
                    }
                };
            self.push(inst.with_effects(effects_of(data)));
            parts[part] = Some(result);
        }
        parts.into_iter().map(|part| part.unwrap_or_else(|| self.repeated(Size::B, 0))).collect()
    }

    pub(super) fn store_each(&mut self, data: &InstData) {
        let ty = self.func.ty(data.args[1]);
        let parts = self.registers(data.args[1]);
        for (touch, item) in self.touches(data.args[2]).into_iter().zip(0..).filter(|&(touch, _)| touch != Touch::Never)
        {
            let (size, part, lane) = place_of(ty, item);
            let address = self.lane_address(data, size, item);
            let inst = guarded(touch, item, ST1_LANE.lane(size, lane)).reading(At::D, parts[part]);
            self.push(inst.at(address, size));
        }
    }
}
