//! Loads and stores of interleaved planes.
//!
//! With `n` planes, block `i` of register `k` stands for the 16 bytes number `n * i + k` of the memory. Every shuffle
//! then stays within its block, and is the same for all widths of vector.

use lanewise_kir::{InstData, Type};
use lanewise_machine::Select;
use regalloc2::{Operand, VReg};
use smallvec::smallvec;

use super::Selector;
use super::bytes::BLOCK_BYTES;
use crate::Isa;
use crate::inst::{Inst, VECTOR};
use crate::opcodes::*;

/// Which of three registers has an element of `plane` at this place of its block. Exactly one does.
fn holder_of(plane: usize, place: usize, size: usize) -> usize {
    (0..3).find(|register| (register * BLOCK_BYTES / size + place) % 3 == plane).expect("3 divides no power of two")
}

impl Selector<'_> {
    /// The size of an element.
    fn plane_element(&self, ty: Type) -> Option<usize> {
        self.fills_one_register(ty).then_some(ty.bytes() as usize)
    }

    pub(super) fn load_planes(&mut self, data: &InstData) -> Option<()> {
        let count = data.results().len();
        let size = self.plane_element(self.func.ty(data.results().next()?))?;
        let address = self.address(data.args[0]);
        let load = |register: usize| {
            let block = |index: usize| address.plus((count * index + register) * BLOCK_BYTES);
            let first = self.unary(VMOVUPS.xmm(), VECTOR, block(0));
            let others = 1..self.isa.vector_bytes() / BLOCK_BYTES;
            others.fold(first, |begun, index| self.binary(VINSERTI128.imm8(index as u8), begun, block(index)))
        };
        let mixed: Vec<VReg> = (0..count).map(load).collect();
        let planes = if count == 3 { self.separate_three(&mixed, size) } else { self.separate_even(&mixed, size) };
        data.results().zip(planes).for_each(|(result, plane)| self.parts[result] = smallvec![plane]);
        Some(())
    }

    pub(super) fn store_planes(&mut self, data: &InstData) -> Option<()> {
        let size = self.plane_element(self.func.ty(data.args[1]))?;
        let planes: Vec<VReg> = data.args[1..].iter().map(|&plane| self.register(plane)).collect();
        let mixed = if planes.len() == 3 { self.mix_three(&planes, size) } else { self.mix_even(&planes, size) };
        let address = self.address(data.args[0]);
        for index in 0..self.isa.vector_bytes() / BLOCK_BYTES {
            let opcode = if index == 0 { VMOVUPS_STORE.xmm() } else { VEXTRACTI128.imm8(index as u8) };
            for (number, &register) in mixed.iter().enumerate() {
                let block = address.plus((mixed.len() * index + number) * BLOCK_BYTES);
                self.push(Inst::new(opcode).reg(Operand::reg_use(register)).rm(block));
            }
        }
        Some(())
    }

    /// Interleaves the elements of two or four registers.
    fn mix_even(&mut self, planes: &[VReg], size: usize) -> Vec<VReg> {
        let mut unpack = |size: usize, a, b| VPUNPCK[size.ilog2() as usize].map(|opcode| self.binary(opcode, a, b));
        let first = unpack(size, planes[0], planes[1]);
        if planes.len() == 2 {
            return first.into();
        }
        let second = unpack(size, planes[2], planes[3]);
        (0..2).flat_map(|half| unpack(2 * size, first[half], second[half])).collect()
    }

    /// Sorts each block by planes. What remains is a transposition, which is an interleaving of those runs.
    fn separate_even(&mut self, mixed: &[VReg], size: usize) -> Vec<VReg> {
        let count = mixed.len();
        let run = BLOCK_BYTES / count;
        let source_of = |at: usize| Some((at % run / size * count + at / run) * size + at % size);
        let sorted: Vec<VReg> = mixed.iter().map(|&x| self.shuffle_bytes(x, BLOCK_BYTES, source_of)).collect();
        self.mix_even(&sorted, run)
    }

    fn separate_three(&mut self, mixed: &[VReg], size: usize) -> Vec<VReg> {
        let separate = |plane: usize| {
            let scattered = self.blend_three(mixed, size, |place| holder_of(plane, place, size));
            self.shuffle_bytes(scattered, BLOCK_BYTES, |at| {
                Some(((at / size * 3 + plane) * size + at % size) % BLOCK_BYTES)
            })
        };
        (0..3).map(separate).collect()
    }

    fn mix_three(&mut self, planes: &[VReg], size: usize) -> Vec<VReg> {
        let per_block = BLOCK_BYTES / size;
        let scatter = |(plane, &register): (usize, &VReg)| {
            let element = |place: usize| (holder_of(plane, place, size) * per_block + place) / 3;
            self.shuffle_bytes(register, BLOCK_BYTES, |at| Some(element(at / size) * size + at % size))
        };
        let scattered: Vec<VReg> = planes.iter().enumerate().map(scatter).collect();
        (0..3).map(|number| self.blend_three(&scattered, size, |place| (number * per_block + place) % 3)).collect()
    }

    /// Each element of a block comes from the same place of the register that `source_of` names.
    fn blend_three(&mut self, registers: &[VReg], size: usize, source_of: impl Fn(usize) -> usize) -> VReg {
        (1..3).fold(registers[0], |begun, number| {
            let is_taken = |byte: usize| source_of(byte % BLOCK_BYTES / size) == number;
            if size > 1 && self.isa != Isa::Avx512 {
                let words = (0..8).rev().fold(0, |bits, word| bits << 1 | u8::from(is_taken(2 * word)));
                return self.binary(VPBLENDW.imm8(words), begun, registers[number]);
            }
            let mask = (0..self.isa.vector_bytes()).map(|byte| if is_taken(byte) { 0xff } else { 0 });
            let mask = self.constant_vector(mask.collect());
            self.blend_bytes(mask, registers[number], begun)
        })
    }
}
