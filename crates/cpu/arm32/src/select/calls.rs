//! Parameters, calls and results, as the base form of ARM's calling standard passes them: all as words.

use lanewise_kir::{FuncId, InstData, Type, Value};
use lanewise_machine::{BackEnd, Convention, Flow, Instruction, Parts, Select};
use regalloc2::{Operand, PReg, VReg};
use smallvec::smallvec;

use super::{Selector, class_of};
use crate::Arm32;
use crate::inst::{GENERAL, Inst, Prelude, SCRATCH, SP, VECTOR, physical, read, write};
use crate::isa::opcodes::*;

/// The words after these are on the stack.
const IN_REGISTERS: usize = 4;

fn register(place: usize) -> PReg {
    PReg::new(place, GENERAL)
}

fn stack_offset(place: usize) -> i32 {
    4 * (place - IN_REGISTERS) as i32
}

/// The place of each word, for values with these numbers of words. A pair starts at an even place.
fn places(word_counts: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut next = 0usize;
    let own = |count| {
        next = next.next_multiple_of(count) + count;
        next - count..next
    };
    word_counts.flat_map(own).collect()
}

fn word_count(ty: Type) -> usize {
    ty.bytes().div_ceil(4) as usize
}

impl Selector<'_> {
    fn words(&mut self, value: Value) -> Parts {
        let ty = self.func.ty(value);
        if class_of(ty) == GENERAL {
            self.registers(value)
        } else {
            (0..word_count(ty)).map(|index| self.word_of(value, index)).collect()
        }
    }

    fn value_of_words(&mut self, words: &[VReg], ty: Type) -> Parts {
        match *words {
            [address] if ty.bits() == 64 => smallvec![address, self.constant_word(0)],
            [bit] if ty.is_bool() => smallvec![self.op(GENERAL, AND.byte(1), &[read(bit)])],
            [word] => smallvec![self.in_class(word, ty)],
            [low, high] if ty.is_float() => smallvec![self.op(VECTOR, JOIN_WORDS, &[read(low), read(high)])],
            _ => Parts::from_slice(words),
        }
    }

    /// A kernel's caller has pointers of one word.
    pub(super) fn receive(&mut self) {
        let func = self.func;
        let is_kernel = self.program.convention == Convention::Kernel;
        let counts: Vec<usize> =
            func.params().iter().map(|&param| if is_kernel { 1 } else { word_count(func.ty(param)) }).collect();
        let words: Vec<(VReg, usize)> =
            places(counts.iter().copied()).into_iter().map(|place| (self.fresh(GENERAL), place)).collect();
        let (near, far) = words.split_at(words.partition_point(|&(_, place)| place < IN_REGISTERS));
        self.push(
            near.iter()
                .map(|&(word, place)| Operand::reg_fixed_def(word, register(place)))
                .fold(Inst::default(), Inst::with),
        );
        self.end_group(true);
        for &(word, place) in far {
            let load = Inst::default().accessing(LDR, &[write(word)], physical(SCRATCH), stack_offset(place));
            self.push(Inst { prelude: Prelude::Received, ..load });
        }
        let mut words = words.iter().map(|&(word, _)| word);
        for (&param, count) in func.params().iter().zip(counts) {
            self.parts[param] = self.value_of_words(&words.by_ref().take(count).collect::<Parts>(), func.ty(param));
        }
        self.end_group(false);
    }

    pub(super) fn give_back(&mut self, values: &[Value]) {
        let words = values.first().map(|&value| self.words(value)).unwrap_or_default();
        let fixed = words.into_iter().zip(0..).map(|(word, place)| Operand::reg_fixed_use(word, register(place)));
        self.push(fixed.fold(Inst::of_flow(Flow::Return), Inst::with));
    }

    pub(super) fn call(&mut self, callee: FuncId, data: &InstData) -> Option<()> {
        let func = self.func;
        if data.results().len() > 1 {
            return None;
        }
        let mut inst = Inst { prelude: Prelude::Call(callee), ..Inst::default() };
        let words: Vec<VReg> = data.args.iter().flat_map(|&arg| self.words(arg)).collect();
        for (word, place) in words.into_iter().zip(places(data.args.iter().map(|&arg| word_count(func.ty(arg))))) {
            if place < IN_REGISTERS {
                inst = inst.with(Operand::reg_fixed_use(word, register(place)));
            } else {
                self.push(Inst::default().accessing(STR, &[read(word)], physical(SP), stack_offset(place)));
                self.program.stack_argument_bytes =
                    self.program.stack_argument_bytes.max(stack_offset(place) as u32 + 4);
            }
        }
        let mut clobbers = Arm32.registers().clobbered_by_call(self.program.convention);
        let result = data.results().next();
        let words: Parts =
            (0..result.map_or(0, |result| word_count(func.ty(result)))).map(|_| self.fresh(GENERAL)).collect();
        for (place, &word) in words.iter().enumerate() {
            clobbers.remove(register(place));
            inst = inst.with(Operand::reg_fixed_def(word, register(place)));
        }
        self.push(Inst { clobbers: Some(Box::new(clobbers)), ..inst });
        if let Some(result) = result {
            self.parts[result] = self.value_of_words(&words, func.ty(result));
        }
        Some(())
    }
}
