//! From an allocated program to bytes.

mod assemble;
mod combine;
mod frame;
mod place;
mod schedule;
mod word;

use lanewise_base::{Result, Trace};
use lanewise_machine::{Allocated, Code, Exit, Flow, Item};

use self::assemble::Assembler;
use self::frame::Frame;
use self::place::Placer;
use self::word::{Link, Word};
use crate::inst::Inst;
use crate::isa::opcodes::B;

pub fn emit(allocated: &Allocated<Inst>) -> Result<Code> {
    let frame = Frame::of(allocated);
    let mut assembler = Assembler::new(allocated.program.blocks.len());
    assembler.extend(frame.prologue());
    for (block, exit) in allocated.layout() {
        assembler.begin_block(block);
        assembler.extend(words_of_block(allocated, &frame, block, exit));
    }
    let (bytes, text_bytes, relocations) = assembler.finish(allocated.program.pool.bytes())?;
    Ok(Code { relocations, ..allocated.code(bytes, text_bytes) })
}

fn words_of_block(allocated: &Allocated<Inst>, frame: &Frame, block: usize, exit: Exit) -> Vec<Word> {
    let mut placer = Placer { frame, words: Vec::new() };
    let mut ending = Vec::new();
    for item in allocated.items(block) {
        let (inst, places) = match item {
            Item::Move { class, from, to } => {
                placer.copy(class, from, to);
                continue;
            }
            Item::Inst(inst, places) => (inst, places),
        };
        placer.inst(inst, places);
        match inst.flow {
            Flow::Branch(_) => {
                let branch = placer.words.pop().expect("a branch is the last step").opcode;
                ending.extend(exit.branch.map(|(code, target)| {
                    let opcode = if code == 0 { branch } else { branch.opposite_branch() };
                    Word { link: Link::Block(target), ..Word::pinned(opcode) }
                }));
            }
            Flow::Return => ending = frame.epilogue(),
            Flow::Next | Flow::Jump(_) => {}
        }
    }
    ending.extend(exit.jump.map(|target| Word { link: Link::Block(target), ..Word::pinned(B) }));

    let mut words = placer.words;
    combine::pair_accesses(&mut words);
    combine::step_bases(&mut words);
    if !allocated.program.blocks[block].cold && !Trace::get().skips("schedule") {
        words = schedule::schedule(&words);
    }
    [words, ending].concat()
}
