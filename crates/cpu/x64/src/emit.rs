//! The bytes of an allocated function: its entry, its blocks and then its constants.

use lanewise_kir::FuncId;
use lanewise_machine::{Allocated, CODE_ALIGN, Code, Convention, Flow, Item, Place, Relocation, Symbol};
use regalloc2::{Allocation, RegClass};

use crate::Isa;
use crate::encode::Encoder;
use crate::inst::{ARGUMENT_REGISTERS, Address, Base, CALLEE_SAVED, FRAME, GPR, Inst, MASK, RSP, Rm, Step, VECTOR};
use crate::opcodes::*;

const LOOP_ALIGN: usize = 32;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const CALL: u8 = 0xe8;
const RET: u8 = 0xc3;
const BREAKPOINT: u8 = 0xcc;
/// A stack grows by this much at a time, so that its guard page is not stepped over.
const PAGE_BYTES: i32 = 4096;
/// The saved registers and the return address.
const PUSHED_BYTES: i32 = 8 * (CALLEE_SAVED.len() as i32 + 1);
const R_X86_64_PLT32: u32 = 4;
const R_X86_64_GOTPCREL: u32 = 9;

struct Emitter<'a> {
    allocated: &'a Allocated<Inst>,
    encoder: Encoder,
    starts: Vec<Option<usize>>,
    /// Where each forward jump ends, and its target.
    jumps: Vec<(usize, usize)>,
    calls: Vec<(usize, FuncId)>,
}

pub fn emit(allocated: &Allocated<Inst>, isa: Isa) -> Code {
    let encoder = Encoder { isa, bytes: Vec::new(), pool_uses: Vec::new(), got_uses: Vec::new(), received_at: 0 };
    let starts = vec![None; allocated.program.blocks.len()];
    let mut emitter = Emitter { allocated, encoder, starts, jumps: Vec::new(), calls: Vec::new() };
    emitter.enter();
    for (block, exit) in allocated.layout() {
        emitter.block(block);
        exit.branch.into_iter().for_each(|(code, target)| emitter.jump(Some(code), target));
        exit.jump.into_iter().for_each(|target| emitter.jump(None, target));
    }
    emitter.finish()
}

impl Emitter<'_> {
    fn finish(self) -> Code {
        let Emitter { allocated, encoder: Encoder { mut bytes, pool_uses, got_uses, .. }, starts, jumps, calls } = self;
        let text_bytes = bytes.len();
        bytes.resize(text_bytes.next_multiple_of(CODE_ALIGN), BREAKPOINT);
        let distance =
            |(end, target): (usize, usize)| (end - 4, starts[target].expect("it was emitted") as i32 - end as i32);
        let pool_start = bytes.len() as i32;
        for (at, added) in jumps.into_iter().map(distance).chain(pool_uses.into_iter().map(|at| (at, pool_start))) {
            let field: &mut [u8; 4] = bytes[at..].first_chunk_mut().expect("a displacement has four bytes");
            *field = (i32::from_le_bytes(*field) + added).to_le_bytes();
        }
        bytes.extend(allocated.program.pool.bytes());
        let relocation = |at: usize, kind, target| Relocation { offset: at as u64, kind, target, addend: -4 };
        let calls = calls.into_iter().map(|(at, id)| relocation(at, R_X86_64_PLT32, Symbol::Function(id)));
        let globals = got_uses.into_iter().map(|(at, id)| relocation(at, R_X86_64_GOTPCREL, Symbol::Global(id)));
        Code { relocations: calls.chain(globals).collect(), ..allocated.code(bytes, text_bytes) }
    }

    /// What a function with its frame on the stack takes below the saved registers. It aligns the stack for calls.
    fn stack_bytes(&self) -> i32 {
        let program = &self.allocated.program;
        let needed = u64::from(program.stack_argument_bytes) + self.allocated.frame_bytes() + program.slot_align;
        needed.next_multiple_of(16) as i32 + PUSHED_BYTES % 16
    }

    fn enter(&mut self) {
        let program = &self.allocated.program;
        if program.convention == Convention::Inner {
            return;
        }
        CALLEE_SAVED.into_iter().for_each(|register| self.stack_op(PUSH, register));
        if program.convention == Convention::Kernel {
            return self.on_register(MOV.w(true), FRAME, Rm::Register(ARGUMENT_REGISTERS[program.param_count]));
        }
        let size = self.stack_bytes();
        for _ in 0..size / PAGE_BYTES {
            self.update(alu::SUB, RSP, PAGE_BYTES);
            self.on_register(TEST, 0, Rm::Memory(Address::of(Base::Passed, 0)));
        }
        self.update(alu::SUB, RSP, size % PAGE_BYTES);
        self.encoder.received_at = size + PUSHED_BYTES;
        let align = program.slot_align as i32;
        let unaligned = Address::of(Base::Passed, program.stack_argument_bytes as i32 + align - 1);
        self.on_register(LEA.w(true), FRAME, Rm::Memory(unaligned));
        self.update(alu::AND, FRAME, -align);
    }

    fn leave(&mut self) {
        let convention = self.allocated.program.convention;
        if convention == Convention::Platform {
            self.update(alu::ADD, RSP, self.stack_bytes());
        }
        if convention != Convention::Inner {
            if self.encoder.isa != Isa::Sse42 {
                self.encoder.bytes.extend(VZEROUPPER);
            }
            CALLEE_SAVED.into_iter().rev().for_each(|register| self.stack_op(POP, register));
        }
        self.encoder.bytes.push(RET);
    }

    fn call(&mut self, callee: FuncId) {
        let is_inner = self.allocated.program.convention != Convention::Platform;
        let own_frame = if is_inner { self.allocated.frame_bytes() as i32 } else { 0 };
        self.update(alu::ADD, FRAME, own_frame);
        self.encoder.bytes.push(CALL);
        self.calls.push((self.encoder.bytes.len(), callee));
        self.encoder.bytes.extend([0; 4]);
        self.update(alu::SUB, FRAME, own_frame);
    }

    fn stack_op(&mut self, opcode: u8, register: u8) {
        self.encoder.bytes.extend((register >= 8).then_some(0x41));
        self.encoder.bytes.push(opcode | register & 7);
    }

    fn on_register(&mut self, opcode: Opcode, register: u8, rm: Rm<u8>) {
        self.encoder.encode(&Step { reg: Some(register), rm: Some(rm), ..Step::new(opcode) });
    }

    fn update(&mut self, row: u8, register: u8, number: i32) {
        if number != 0 {
            let opcode = alu_immediate(row, number.into()).w(true);
            self.encoder.encode(&Step { rm: Some(Rm::Register(register)), ..Step::new(opcode) });
        }
    }

    fn block(&mut self, block: usize) {
        if self.allocated.starts_hot_loop(block) {
            self.align();
        }
        self.starts[block] = Some(self.encoder.bytes.len());
        for item in self.allocated.items(block) {
            match item {
                Item::Move { class, from, to } => self.copy(class, from, to),
                Item::Inst(inst, places) => {
                    inst.steps.iter().for_each(|step| self.step(step, places));
                    inst.call.iter().for_each(|call| self.call(call.0));
                    if matches!(inst.flow, Flow::Return) {
                        self.leave();
                    }
                }
            }
        }
    }

    fn align(&mut self) {
        let bytes = &mut self.encoder.bytes;
        while !bytes.len().is_multiple_of(LOOP_ALIGN) {
            match bytes.len().next_multiple_of(LOOP_ALIGN) - bytes.len() {
                8.. => bytes.extend([0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0]),
                4.. => bytes.extend([0x0f, 0x1f, 0x40, 0]),
                left => bytes.extend(&[0x66, 0x66, 0x90][3 - left..]),
            }
        }
    }

    fn jump(&mut self, code: Option<u8>, target: usize) {
        let bytes = &mut self.encoder.bytes;
        match self.starts[target].and_then(|start| i8::try_from(start as i64 - bytes.len() as i64 - 2).ok()) {
            Some(back) => bytes.extend([code.map_or(0xeb, |code| 0x70 | code), back as u8]),
            None => {
                bytes.extend(code.map(|_| 0x0f));
                bytes.extend([code.map_or(0xe9, |code| 0x80 | code), 0, 0, 0, 0]);
                self.jumps.push((bytes.len(), target));
            }
        }
    }

    fn copy(&mut self, class: RegClass, from: Place, to: Place) {
        let [load, store] = match class {
            GPR => [MOV.w(true), MOV_STORE.w(true)],
            // A mask of bytes has 64 bits.
            MASK => [KMOV.w(true), KMOV_STORE.w(true)],
            VECTOR => [VMOVAPS, VMOVUPS_STORE],
        };
        match (from, to) {
            (_, Place::Register(register)) => self.on_register(load, register, rm_of(from)),
            (Place::Register(register), _) => self.on_register(store, register, rm_of(to)),
            _ => unreachable!("no move is between slots"),
        }
    }

    fn step(&mut self, step: &Step<u8>, places: &[Allocation]) {
        let number =
            |operand: u8| places[usize::from(operand)].as_reg().expect("it must be in a register").hw_enc() as u8;
        let rm = step.rm.map(|rm| match rm {
            Rm::Register(operand) => rm_of(self.allocated.place(places[usize::from(operand)])),
            Rm::Memory(address) => Rm::Memory(address.map(number)),
            Rm::Broadcast(address, bytes) => Rm::Broadcast(address.map(number), bytes),
        });
        let [reg, vvvv, mask] = [step.reg, step.vvvv, step.mask].map(|field| field.map(number));
        self.encoder.encode(&Step { reg, vvvv, rm, mask, ..*step });
    }
}

fn rm_of(place: Place) -> Rm<u8> {
    match place {
        Place::Register(number) => Rm::Register(number),
        Place::Frame(offset) => Rm::Memory(Address::of(Base::Frame, offset)),
    }
}
