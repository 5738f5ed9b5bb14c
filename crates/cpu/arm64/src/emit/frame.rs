//! What a function does on its way in and out.

use lanewise_machine::{Allocated, Convention};
use regalloc2::RegClass;

use super::word::{Word, add_constant};
use crate::inst::{GENERAL, Inst, VECTOR};
use crate::isa::opcodes::*;
use crate::isa::{At, Offset, Opcode, Size, logical_immediate};
use crate::registers::{CALLEE_SAVED, CALLEE_SAVED_VECTORS, CHAIN, FRAME, LINK, STACK, ZERO};

const PAIR_BYTES: i64 = 16;
/// The stack grows by no more than this between two accesses, so that it cannot step over its guard.
const PROBE_BYTES: i64 = 4096;

pub struct Frame {
    pub convention: Convention,
    pub bytes: i64,
    align: i64,
    /// The number of the register in which a kernel gets its frame.
    given_in: u8,
    stack_argument_bytes: i64,
    /// What it pushes after `x29` and `x30`.
    saved: Vec<(RegClass, [u8; 2])>,
}

fn of_pair(opcode: Opcode, [first, second]: [u8; 2], offset: Offset) -> Word {
    let opcode = opcode.sized(Size::D).register(At::D, first).register(At::A, second).register(At::N, STACK);
    Word::pinned(opcode.offset(Size::D, offset).expect("a pair steps this far"))
}

fn push((class, pair): (RegClass, [u8; 2])) -> Word {
    of_pair(if class == GENERAL { STP } else { STP_VECTOR }, pair, Offset::StepBefore(-PAIR_BYTES))
}

fn pop((class, pair): (RegClass, [u8; 2])) -> Word {
    of_pair(if class == GENERAL { LDP } else { LDP_VECTOR }, pair, Offset::StepAfter(PAIR_BYTES))
}

impl Frame {
    pub fn of(allocated: &Allocated<Inst>) -> Frame {
        let program = &allocated.program;
        let mut saved = Vec::new();
        if program.convention != Convention::Inner {
            let general = allocated.used_registers(GENERAL) | 1 << FRAME;
            let classes = [
                (GENERAL, CALLEE_SAVED.start..FRAME + 1, general),
                (VECTOR, CALLEE_SAVED_VECTORS, allocated.used_registers(VECTOR)),
            ];
            for (class, numbers, used) in classes {
                saved.extend(
                    numbers.step_by(2).filter(|first| used >> first & 3 != 0).map(|first| (class, [first, first + 1])),
                );
            }
        }
        Frame {
            convention: program.convention,
            bytes: allocated.frame_bytes() as i64,
            align: program.slot_align as i64,
            given_in: program.param_count as u8,
            stack_argument_bytes: i64::from(program.stack_argument_bytes.next_multiple_of(PAIR_BYTES as u32)),
            saved,
        }
    }

    /// What it takes of the stack below the saved registers. The stack is aligned less than a frame is.
    fn stack_bytes(&self) -> i64 {
        let has_own_frame = self.convention == Convention::Platform && self.bytes > 0;
        self.stack_argument_bytes + if has_own_frame { self.bytes + self.align } else { 0 }
    }

    pub fn prologue(&self) -> Vec<Word> {
        let mut words = vec![push((GENERAL, [CHAIN, LINK]))];
        words.extend(add_constant(CHAIN, STACK, 0));
        words.extend(self.saved.iter().copied().map(push));
        for _ in 0..self.stack_bytes() / PROBE_BYTES {
            words.extend(add_constant(STACK, STACK, -PROBE_BYTES));
            words.push(Word::pinned(STR.sized(Size::D).register(At::D, ZERO).register(At::N, STACK)));
        }
        if self.stack_bytes() % PROBE_BYTES > 0 {
            words.extend(add_constant(STACK, STACK, -(self.stack_bytes() % PROBE_BYTES)));
        }
        match self.convention {
            Convention::Kernel => words.extend(add_constant(FRAME, self.given_in, 0)),
            Convention::Platform if self.bytes > 0 => {
                words.extend(add_constant(FRAME, STACK, self.stack_argument_bytes + self.align));
                let mask = logical_immediate(-self.align as u64, Size::D).expect("it is a run of ones");
                words.push(Word::pinned(
                    AND_IMMEDIATE.sized(Size::D).with(mask).register(At::D, FRAME).register(At::N, FRAME),
                ));
            }
            Convention::Platform | Convention::Inner => {}
        }
        words
    }

    pub fn epilogue(&self) -> Vec<Word> {
        let mut words = Vec::new();
        if self.stack_bytes() > 0 {
            words.extend(add_constant(STACK, CHAIN, -PAIR_BYTES * self.saved.len() as i64));
        }
        words.extend(self.saved.iter().rev().copied().chain([(GENERAL, [CHAIN, LINK])]).map(pop));
        words.push(Word::pinned(RET));
        words
    }
}
