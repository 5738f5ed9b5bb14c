//! Values as operands: registers, constants, and the common forms of instruction.

use lanewise_kir::{Op, Value};
use lanewise_machine::Select;
use regalloc2::{RegClass, VReg};
use smallvec::{SmallVec, smallvec};

use super::{Selector, class_of, size_of};
use crate::VECTOR_BYTES;
use crate::inst::{Arg, GENERAL, Inst, Prelude, SCRATCH, VECTOR, physical, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, Shift, Size};

/// The steps that put a number in a general register.
fn setting(register: Arg, number: u32) -> Inst {
    if let Some(opcode) = MOV.number(number).or(MVN.number(!number)) {
        return Inst::new(opcode, &[register]);
    }
    let low = Inst::new(MOVW.half_word(number), &[register]);
    if number >> 16 == 0 { low } else { low.then(MOVT.half_word(number >> 16), &[register]) }
}

/// The one instruction that gives every 32 bits this number.
fn spreading(number: u32) -> Option<Opcode> {
    let rows =
        [(VMOV_8, number, 1), (VMOV_16, number, 2), (VMVN_16, !number, 2), (VMOV_32, number, 4), (VMVN_32, !number, 4)];
    rows.into_iter().find_map(|(opcode, bits, size)| {
        let bytes = bits.to_le_bytes();
        let place = bytes[..size].iter().position(|&byte| byte != 0).unwrap_or(0);
        let is_right = |(at, &byte): (usize, &u8)| byte == if at % size == place { bytes[place] } else { 0 };
        bytes.iter().enumerate().all(is_right).then(|| opcode.spreading(bytes[place], place as u32))
    })
}

pub(super) fn shift_of(op: Op) -> Option<Shift> {
    [(Op::Shl, Shift::Left), (Op::LShr, Shift::Right), (Op::AShr, Shift::RightSigned)]
        .into_iter()
        .find(|row| row.0 == op)
        .map(|row| row.1)
}

impl Selector<'_> {
    /// `result = op args`
    pub(super) fn op(&mut self, class: RegClass, opcode: Opcode, args: &[Arg]) -> VReg {
        self.define(class, |result| Inst::new(opcode, &[&[write(result)], args].concat()))
    }

    pub(super) fn vector_op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.op(VECTOR, opcode, &sources.iter().copied().map(read).collect::<SmallVec<[Arg; 2]>>())
    }

    /// For an instruction that also reads the register which it writes.
    pub(super) fn updating(&mut self, opcode: Opcode, changed: VReg, args: &[Arg]) -> VReg {
        self.define(changed.class(), |result| {
            Inst::tying(result, changed).then(opcode, &[&[write(result)], args].concat())
        })
    }

    /// Writes the halves of a new vector, one with each instruction.
    pub(super) fn by_halves(&mut self, halves: [(Opcode, &[Arg]); 2]) -> VReg {
        self.define(VECTOR, |result| {
            let step = |inst: Inst, (half, (opcode, args)): (usize, (Opcode, &[Arg]))| {
                inst.then(opcode, &[&[write(result).piece(half)], args].concat())
            };
            halves.into_iter().enumerate().fold(Inst::default(), step).writing_early()
        })
    }

    pub(super) fn constant_word(&mut self, number: u32) -> VReg {
        self.define(GENERAL, |result| setting(write(result), number))
    }

    pub(super) fn constant_vector(&mut self, bytes: Vec<u8>) -> VReg {
        self.cached(VECTOR, bytes, |this, bytes| {
            let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            let result = this.fresh(VECTOR);
            let args = [write(result), physical(SCRATCH)];
            let inst = match spreading(words[0]) {
                _ if words.iter().any(|&word| word != words[0]) => {
                    Inst { prelude: Prelude::Pool(this.program.pool.offset_of(bytes)), ..Inst::new(VLD1, &args) }
                }
                Some(opcode) => Inst::new(opcode, &args[..1]),
                None => setting(physical(SCRATCH), words[0]).then(VDUP_32, &args),
            };
            this.push(Inst { is_constant: true, ..inst });
            result
        })
    }

    pub(super) fn repeated(&mut self, size: Size, bits: u64) -> VReg {
        self.constant_vector(bits.to_le_bytes()[..size.bytes() as usize].repeat(size.lanes() as usize))
    }

    pub(super) fn part(&mut self, value: Value, part: usize) -> VReg {
        if let Some(&register) = self.parts[value].get(part) {
            return register;
        }
        let ty = self.func.ty(value);
        let lanes = self.constant_lanes(value).expect("a value without registers is constant");
        if class_of(ty) == GENERAL {
            return self.constant_word((lanes[0] >> (32 * part)) as u32);
        }
        let filled = |&bits: &u64| if ty.is_bool() { bits.wrapping_neg() } else { bits };
        let bytes = lanes
            .iter()
            .cycle()
            .map(filled)
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(size_of(ty).bytes() as usize));
        self.constant_vector(bytes.skip(part * VECTOR_BYTES).take(VECTOR_BYTES).collect())
    }

    pub(super) fn register(&mut self, value: Value) -> VReg {
        self.part(value, 0)
    }

    pub(super) fn read(&mut self, value: Value) -> Arg {
        read(self.register(value))
    }

    /// The constant's low 32 bits, with the sign of a narrow number.
    pub(super) fn number(&self, value: Value) -> Option<u32> {
        if self.func.ty(value).is_bool() {
            self.func.as_const(value).map(|bit| bit as u32)
        } else {
            self.func.as_signed(value).map(|number| number as u32)
        }
    }

    /// How `value` is another one shifted by a constant, if its user should do that.
    pub(super) fn as_shifted(&self, value: Value) -> Option<(Value, Shift, u32)> {
        let data = self.only_for_this(value).filter(|data| data.args.len() == 2 && self.func.ty(value).bits() == 32)?;
        let count = self.func.as_const(data.args[1]).filter(|count| (1..32).contains(count))? as u32;
        if data.op == Op::Rotl {
            Some((data.args[0], Shift::RotateRight, 32 - count))
        } else {
            Some((data.args[0], shift_of(data.op)?, count))
        }
    }

    /// Gives an arithmetic instruction `value` as its last operand, and returns the registers that this takes.
    pub(super) fn flexible(&mut self, opcode: Opcode, value: Value) -> (Opcode, SmallVec<[Arg; 1]>) {
        if let Some(opcode) = self.number(value).and_then(|number| opcode.number(number)) {
            return (opcode, SmallVec::new());
        }
        match self.as_shifted(value) {
            Some((source, shift, count)) => (opcode.shifted(shift, count), smallvec![self.read(source)]),
            None => (opcode, smallvec![self.read(value)]),
        }
    }

    /// Appends an arithmetic instruction with the operands `first` and then `last`.
    pub(super) fn then_flexible(&mut self, inst: Inst, opcode: Opcode, first: &[Arg], last: Value) -> Inst {
        let (opcode, last) = self.flexible(opcode, last);
        inst.then(opcode, &[first, &last].concat())
    }
}
