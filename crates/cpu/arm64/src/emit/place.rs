//! Fills in the registers and addresses that allocation has settled.

use lanewise_kir::Effects;
use lanewise_machine::{Convention, Flow, Place};
use regalloc2::{Allocation, OperandConstraint, OperandKind, RegClass};

use super::frame::Frame;
use super::word::{Access, FLAGS, Link, MEMORY, Resources, SPILL_SLOTS, Word, add_constant, resource};
use crate::inst::{Address, Base, GENERAL, Inst, Reference, Step};
use crate::isa::opcodes::*;
use crate::isa::{At, Offset, Size, Unit};
use crate::registers::{CHAIN, FRAME, SCRATCH, STACK};

/// The saved `x29` and `x30` lie between `x29` and the arguments on the stack.
const RECORD_BYTES: i64 = 16;

pub struct Placer<'a> {
    pub frame: &'a Frame,
    pub words: Vec<Word>,
}

fn number_of(place: Allocation) -> u8 {
    place.as_reg().expect("every operand is in a register").hw_enc() as u8
}

/// With its registers, but not its reference.
fn word_of(inst: &Inst, step: &Step, places: &[Allocation]) -> Word {
    let mut word = Word::new(step.opcode, 0, 0);
    let is_another_steps =
        |index: usize| inst.steps.len() > 1 && !step.registers.iter().any(|&(_, own)| usize::from(own) == index);
    let is_base = |index: usize| matches!(step.reference, Reference::Memory(address, _) if address.base == Base::Register(index as u8));
    for (index, operand) in
        inst.operands.iter().enumerate().filter(|&(index, _)| !is_another_steps(index) && !is_base(index))
    {
        let register = resource(operand.class(), number_of(places[index]));
        let is_result = operand.kind() == OperandKind::Def;
        word.writes |= if is_result { register } else { 0 };
        // A later step may read what an earlier one gave.
        let is_read = !is_result || inst.steps.len() > 1 || matches!(operand.constraint(), OperandConstraint::Reuse(_));
        word.reads |= if is_read { register } else { 0 };
    }
    for &(at, index) in &step.registers {
        word.opcode = word.opcode.register(at, number_of(places[usize::from(index)]));
    }
    match (step.opcode.form.unit, inst.effects) {
        (Unit::Compare | Unit::FloatCompare, _) => word.writes |= FLAGS,
        (Unit::Choice, _) => word.reads |= FLAGS,
        (_, Effects::Reads) => word.reads |= MEMORY,
        (_, Effects::Writes) => word.writes |= MEMORY,
        (_, Effects::None) => {}
    }
    word
}

impl Placer<'_> {
    pub fn inst(&mut self, inst: &Inst, places: &[Allocation]) {
        let start = self.words.len();
        for step in &inst.steps {
            let word = word_of(inst, step, places);
            match step.reference {
                Reference::None => self.words.push(word),
                Reference::Memory(address, size) => {
                    self.access(word, address.map(|index| number_of(places[usize::from(index)])), size)
                }
                Reference::Symbol(symbol) => self.symbolic(Word { link: Link::Symbol(symbol), ..word }),
            }
        }
        let has_control = inst.steps.iter().any(|step| step.opcode.form.unit == Unit::Control);
        if has_control && matches!(inst.flow, Flow::Next) {
            for word in &mut self.words[start..] {
                *word = Word { link: word.link, ..Word::pinned(word.addressed().expect("it was made to fit")) };
            }
        }
    }

    /// An inner function's frame follows its caller's.
    fn symbolic(&mut self, word: Word) {
        let moves_frame = word.opcode.is(BL) && self.frame.convention != Convention::Platform && self.frame.bytes > 0;
        let moved = |bytes| if moves_frame { add_constant(FRAME, FRAME, bytes) } else { Vec::new() };
        self.words.extend([moved(self.frame.bytes), vec![word], moved(-self.frame.bytes)].concat());
    }

    fn access(&mut self, mut word: Word, address: Address<u8>, size: Size) {
        let (mut base, offset) = match address.base {
            Base::Register(number) => (number, address.offset),
            Base::Frame => (FRAME, address.offset),
            Base::Received => (CHAIN, RECORD_BYTES + address.offset),
            Base::Passed => (STACK, address.offset),
            Base::Pool => {
                // It may turn out too far away for one instruction.
                let scratch: Resources = SCRATCH.iter().map(|&number| resource(GENERAL, number)).sum();
                return self.words.push(Word {
                    link: Link::Pool(address.offset),
                    writes: word.writes | scratch,
                    ..word
                });
            }
        };
        if word.opcode.is(ADD_IMMEDIATE) {
            return self.words.extend(add_constant(word.opcode.number_at(At::D), base, offset));
        }
        if let Some(index) = address.index {
            let opcode = word.opcode.register(At::N, base).indexed(index.register, index.extend, index.shift);
            return self.words.push(Word { opcode, reads: word.reads | resource(GENERAL, base), ..word });
        }
        let mut offset = Offset::Plain(offset);
        if let Offset::Plain(far) = offset
            && word.opcode.offset(size, offset).is_none()
        {
            self.words.extend(add_constant(SCRATCH[0], base, far));
            base = SCRATCH[0];
            offset = Offset::Plain(0);
        }
        let moves_its_base = (word.reads | word.writes) & resource(GENERAL, base) != 0;
        word.reads |= resource(GENERAL, base);
        word.access = Some(Access { base, size, offset });
        if moves_its_base {
            word = Word { opcode: word.addressed().expect("it was made to fit"), access: None, ..word };
        }
        self.words.push(word);
    }

    pub fn copy(&mut self, class: RegClass, from: Place, to: Place) {
        let ([load, store], size) =
            if class == GENERAL { ([LDR, STR], Size::D) } else { ([LDR_VECTOR, STR_VECTOR], Size::Q) };
        let (word, offset) = match (from, to) {
            (Place::Register(from), Place::Register(to)) => {
                let opcode = if class == GENERAL { MOV.sized(size) } else { VORR.register(At::N, from) };
                let opcode = opcode.register(At::D, to).register(At::M, from);
                return self.words.push(Word::new(opcode, resource(class, from), resource(class, to)));
            }
            (Place::Frame(offset), Place::Register(to)) => {
                (Word::new(load.sized(size).register(At::D, to), SPILL_SLOTS, resource(class, to)), offset)
            }
            (Place::Register(from), Place::Frame(offset)) => {
                (Word::new(store.sized(size).register(At::D, from), resource(class, from), SPILL_SLOTS), offset)
            }
            (Place::Frame(_), Place::Frame(_)) => unreachable!("no move is between slots"),
        };
        self.access(word, Address::of(Base::Frame, offset.into()), size);
    }
}
