//! The words of an allocated function: its entry, its blocks and then its constants.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{FuncId, GlobalId};
use lanewise_machine::{Allocated, Code, Convention, Flow, Item, Place, Relocation, Symbol};
use regalloc2::{Allocation, RegClass};

use crate::VECTOR_BYTES;
use crate::inst::{Arg, FRAME, GENERAL, Inst, PC, Prelude, SCRATCH, SP, VECTOR, physical};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, PC_AHEAD, Shift};

/// A branch reaches this far.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// A stack grows by this much at a time, so that its guard page is not stepped over.
const PAGE_BYTES: i32 = 4096;
/// `q4` to `q7`.
const SAVED_VECTORS: u64 = 0xf0;
const R_ARM_CALL: u32 = 28;
const R_ARM_GOT_PREL: u32 = 96;

struct Emitter<'a> {
    allocated: &'a Allocated<Inst>,
    words: Vec<u32>,
    starts: Vec<usize>,
    /// Each jump's word, and its target.
    jumps: Vec<(usize, Opcode, usize)>,
    /// Where each address of a constant is made, and its offset in the pool.
    pool_uses: Vec<(usize, i32)>,
    relocations: Vec<Relocation>,
    saves_vectors: bool,
}

pub fn emit(allocated: &Allocated<Inst>) -> Result<Code> {
    let is_inner = allocated.program.convention == Convention::Inner;
    let mut emitter = Emitter {
        allocated,
        words: Vec::new(),
        starts: vec![0; allocated.program.blocks.len()],
        jumps: Vec::new(),
        pool_uses: Vec::new(),
        relocations: Vec::new(),
        saves_vectors: !is_inner && allocated.used_registers(VECTOR) & SAVED_VECTORS != 0,
    };
    emitter.enter();
    for (block, exit) in allocated.layout() {
        emitter.block(block);
        exit.branch.into_iter().for_each(|(code, target)| emitter.jump(B.when(code), target));
        exit.jump.into_iter().for_each(|target| emitter.jump(B, target));
    }
    emitter.finish()
}

/// The words of an instruction whose registers are all physical.
fn words_of(inst: &Inst) -> impl Iterator<Item = u32> {
    inst.steps.iter().map(|step| step.opcode.bits)
}

/// Leaves in [`SCRATCH`] the address this far from the first of its three words.
fn near_address(distance: i64) -> Inst {
    let scratch = physical(SCRATCH);
    let from_pc = (distance - 8 - PC_AHEAD) as u32;
    let number = Inst::new(MOVW.half_word(from_pc), &[scratch]).then(MOVT.half_word(from_pc >> 16), &[scratch]);
    number.then(ADD, &[scratch, physical(PC), scratch])
}

impl Emitter<'_> {
    fn finish(mut self) -> Result<Code> {
        let text_bytes = 4 * self.words.len();
        if text_bytes > MAX_TEXT_BYTES {
            return Err(Diagnostic::limit("a function needs over 32 MiB of code for ARMv7"));
        }
        for &(at, opcode, target) in &self.jumps {
            self.words[at] = opcode.reaching(4 * (self.starts[target] as i64 - at as i64)).bits;
        }
        let pool_start = text_bytes.next_multiple_of(VECTOR_BYTES);
        for &(at, offset) in &self.pool_uses {
            let address = near_address((pool_start - 4 * at) as i64 + i64::from(offset));
            self.words[at..].iter_mut().zip(words_of(&address)).for_each(|(word, bits)| *word = bits);
        }
        let mut bytes: Vec<u8> = self.words.into_iter().flat_map(u32::to_le_bytes).collect();
        bytes.resize(pool_start, 0);
        bytes.extend(self.allocated.program.pool.bytes());
        Ok(Code { relocations: self.relocations, ..self.allocated.code(bytes, text_bytes) })
    }

    fn put(&mut self, inst: Inst) {
        self.words.extend(words_of(&inst));
    }

    fn put_one(&mut self, opcode: Opcode, args: &[Arg]) {
        self.put(Inst::new(opcode, args));
    }

    fn add(&mut self, sum: u8, base: u8, offset: i32) {
        if offset != 0 || sum != base {
            self.put(Inst::default().adding(physical(sum), physical(base), offset));
        }
    }

    fn convention(&self) -> Convention {
        self.allocated.program.convention
    }

    /// What the function takes below the saved registers.
    fn stack_bytes(&self) -> i32 {
        let program = &self.allocated.program;
        let is_on_stack = self.convention() == Convention::Platform;
        let frame = if is_on_stack { self.allocated.frame_bytes() + program.slot_align } else { 0 };
        (frame + u64::from(program.stack_argument_bytes)).next_multiple_of(8) as i32
    }

    fn saved_bytes(&self) -> i32 {
        let general = if self.convention() == Convention::Inner { 2 } else { 10 };
        4 * general + 64 * i32::from(self.saves_vectors)
    }

    fn enter(&mut self) {
        let program = &self.allocated.program;
        self.put_one(if self.convention() == Convention::Inner { PUSH_LINK } else { PUSH_ALL }, &[]);
        if self.saves_vectors {
            self.put_one(VPUSH, &[]);
        }
        let size = self.stack_bytes();
        for _ in 0..size / PAGE_BYTES {
            self.add(SP, SP, -PAGE_BYTES);
            self.put(Inst::default().accessing(STR, &[physical(SCRATCH)], physical(SP), 0));
        }
        self.add(SP, SP, -(size % PAGE_BYTES));
        let frame = physical(FRAME);
        match self.convention() {
            Convention::Inner => {}
            Convention::Kernel => self.put_one(MOV, &[frame, physical(program.param_count as u8)]),
            Convention::Platform => {
                self.add(FRAME, SP, (u64::from(program.stack_argument_bytes) + program.slot_align - 4) as i32);
                for shift in [Shift::Right, Shift::Left] {
                    self.put_one(MOV.shifted(shift, program.slot_align.ilog2()), &[frame, frame]);
                }
            }
        }
    }

    fn leave(&mut self) {
        self.add(SP, SP, self.stack_bytes());
        if self.saves_vectors {
            self.put_one(VPOP, &[]);
        }
        self.put_one(if self.convention() == Convention::Inner { POP_LINK } else { POP_ALL }, &[]);
    }

    /// For the next word. The addend is in the word itself.
    fn relocate(&mut self, kind: u32, target: Symbol) {
        self.relocations.push(Relocation { offset: 4 * self.words.len() as u64, kind, target, addend: 0 });
    }

    fn call(&mut self, callee: FuncId) {
        let own_frame = if self.convention() == Convention::Platform { 0 } else { self.allocated.frame_bytes() as i32 };
        self.add(FRAME, FRAME, own_frame);
        self.relocate(R_ARM_CALL, Symbol::Function(callee));
        self.put_one(BL.reaching(0), &[]);
        self.add(FRAME, FRAME, -own_frame);
    }

    /// A word among the instructions says how far from itself the global's entry in the table of addresses is.
    fn load_address(&mut self, global: GlobalId) {
        let [scratch, pc] = [SCRATCH, PC].map(physical);
        self.put(Inst::default().accessing(LDR, &[scratch], pc, 4));
        self.put_one(LDR.indexed(0).expect("a word has this form"), &[scratch, pc, scratch]);
        self.put_one(B.reaching(8), &[]);
        self.relocate(R_ARM_GOT_PREL, Symbol::Global(global));
        self.words.push(0);
    }

    fn jump(&mut self, opcode: Opcode, target: usize) {
        self.jumps.push((self.words.len(), opcode, target));
        self.words.push(0);
    }

    fn block(&mut self, block: usize) {
        self.starts[block] = self.words.len();
        for item in self.allocated.items(block) {
            match item {
                Item::Move { class, from, to } => self.copy(class, from, to),
                Item::Inst(inst, places) => self.inst(inst, places),
            }
        }
    }

    fn inst(&mut self, inst: &Inst, places: &[Allocation]) {
        match inst.prelude {
            Prelude::None => {}
            Prelude::Pool(offset) => {
                self.pool_uses.push((self.words.len(), offset));
                self.put(near_address(0));
            }
            Prelude::Global(global) => self.load_address(global),
            Prelude::Received => self.add(SCRATCH, SP, self.stack_bytes() + self.saved_bytes()),
            Prelude::Call(callee) => self.call(callee),
        }
        for step in &inst.steps {
            let number =
                |operand: u8| places[usize::from(operand)].as_reg().expect("it is in a register").hw_enc() as u8;
            let filled = step
                .registers
                .iter()
                .fold(step.opcode, |opcode, &(field, operand, piece)| opcode.register(field, number(operand), piece));
            self.words.push(filled.bits);
        }
        if matches!(inst.flow, Flow::Return) {
            self.leave();
        }
    }

    fn copy(&mut self, class: RegClass, from: Place, to: Place) {
        let [copy, load, store] = if class == GENERAL { [MOV, LDR, STR] } else { [VORR, VLD1, VST1] };
        let access = |opcode, register, offset| {
            Inst::default().accessing(opcode, &[physical(register)], physical(FRAME), offset)
        };
        self.put(match (from, to) {
            (Place::Register(from), Place::Register(to)) => {
                let args = [to, from, from].map(physical);
                Inst::new(copy, if class == GENERAL { &args[..2] } else { &args })
            }
            (Place::Frame(offset), Place::Register(register)) => access(load, register, offset),
            (Place::Register(register), Place::Frame(offset)) => access(store, register, offset),
            _ => unreachable!("no move is between slots"),
        });
    }
}
