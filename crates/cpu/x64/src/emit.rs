//! Lays out the allocated program: hot blocks in order, cold ones after them, then the constants.

use regalloc2::{Allocation, Block, Edit, InstOrEdit, Output};

use crate::Code;
use crate::allocate::SPILL_UNIT;
use crate::encode::Encoder;
use crate::machine::{
    ARGUMENT_REGISTERS, Address, Base, CALLEE_SAVED, FRAME, Flow, GPR, MASK, Program, Rm, Step, VECTOR,
};
use crate::opcodes::{KMOV, KMOV_STORE, MOV, MOV_STORE, VMOVAPS, VMOVUPS_STORE};

const LOOP_ALIGN: usize = 32;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

struct Emitter<'a> {
    program: &'a Program,
    output: &'a Output,
    encoder: Encoder,
    starts: Vec<Option<usize>>,
    /// Where each forward jump ends, and its target.
    jumps: Vec<(usize, usize)>,
    spills: u32,
}

pub fn emit(program: &Program, output: &Output) -> Code {
    let encoder = Encoder { isa: program.isa, bytes: Vec::new(), pool_uses: Vec::new() };
    let starts = vec![None; program.blocks.len()];
    let mut emitter = Emitter { program, output, encoder, starts, jumps: Vec::new(), spills: 0 };
    CALLEE_SAVED.into_iter().for_each(|register| emitter.stack_op(0x50, register));
    let frame = Rm::Register(ARGUMENT_REGISTERS[program.param_count]);
    emitter.encoder.encode(&Step { reg: Some(FRAME), rm: Some(frame), ..Step::new(MOV.w(true)) });

    let mut order: Vec<usize> = (0..program.blocks.len()).filter(|&block| emitter.landing(block) == block).collect();
    order.sort_by_key(|&block| block > 0 && program.blocks[block].cold);
    for (position, &block) in order.iter().enumerate() {
        emitter.block(block, order.get(position + 1).copied());
    }
    let Emitter { encoder: Encoder { mut bytes, pool_uses, .. }, starts, jumps, spills, .. } = emitter;
    let text_bytes = bytes.len();
    bytes.resize(text_bytes.next_multiple_of(64), 0xcc);
    let jumps =
        jumps.into_iter().map(|(end, target)| (end - 4, starts[target].expect("it was emitted") as i32 - end as i32));
    let pool_start = bytes.len() as i32;
    for (at, added) in jumps.chain(pool_uses.into_iter().map(|at| (at, pool_start))) {
        let field: &mut [u8; 4] = bytes[at..].first_chunk_mut().expect("a displacement has four bytes");
        *field = (i32::from_le_bytes(*field) + added).to_le_bytes();
    }
    bytes.extend(&program.pool);
    let vectors = output.allocs.iter().filter_map(|place| place.as_reg()).filter(|register| register.class() == VECTOR);
    let vector_registers = vectors.fold(0u32, |set, register| set | 1 << register.hw_enc()).count_ones();
    let frame_bytes = program.slot_bytes + (output.num_spillslots * SPILL_UNIT) as u64;
    Code { bytes, text_bytes, frame_bytes, vector_registers, spills }
}

impl Emitter<'_> {
    fn stack_op(&mut self, opcode: u8, register: u8) {
        self.encoder.bytes.extend((register >= 8).then_some(0x41));
        self.encoder.bytes.push(opcode | register & 7);
    }

    /// Where a jump to `block` should go: past it, if it was made for an edge and needs no moves.
    fn landing(&self, block: usize) -> usize {
        let data = &self.program.blocks[block];
        let is_empty = || self.output.block_insts_and_edits(self.program, Block::new(block)).count() == 1;
        match (&data.predecessors[..], &data.successors[..]) {
            ([from], [to]) if self.program.blocks[from.index()].successors.len() == 2 && is_empty() => to.index(),
            _ => block,
        }
    }

    fn block(&mut self, block: usize, next: Option<usize>) {
        let data = &self.program.blocks[block];
        if !data.cold && data.predecessors.iter().any(|from| from.index() >= block) {
            self.align();
        }
        self.starts[block] = Some(self.encoder.bytes.len());
        for item in self.output.block_insts_and_edits(self.program, Block::new(block)) {
            let inst = match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.copy(from, to);
                    continue;
                }
                InstOrEdit::Inst(inst) => inst,
            };
            let places = self.output.inst_allocs(inst);
            let inst = &self.program.insts[inst.index()];
            inst.steps.iter().for_each(|step| self.step(step, places));
            let target = |index: usize| self.landing(data.successors[index].index());
            match inst.flow {
                Flow::Next => {}
                Flow::Jump(_) => self.jump(None, target(0), next),
                Flow::Branch(code) => {
                    let taken = target(0);
                    let other = target(1);
                    let (code, taken, other) =
                        if Some(taken) == next { (code ^ 1, other, taken) } else { (code, taken, other) };
                    self.jump(Some(code), taken, None);
                    self.jump(None, other, next);
                }
                Flow::Return => {
                    self.encoder.bytes.extend(VZEROUPPER);
                    CALLEE_SAVED.into_iter().rev().for_each(|register| self.stack_op(0x58, register));
                    self.encoder.bytes.push(0xc3);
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

    fn jump(&mut self, code: Option<u8>, target: usize, next: Option<usize>) {
        if Some(target) == next {
            return;
        }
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

    fn place(&self, place: Allocation) -> Rm<u8> {
        match place.as_stack() {
            Some(slot) => {
                Rm::Memory(Address::of(Base::Frame, self.program.slot_bytes as i32).plus(slot.index() * SPILL_UNIT))
            }
            None => Rm::Register(place.as_reg().expect("an operand is in a register or a slot").hw_enc() as u8),
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let register = to.as_reg().or(from.as_reg()).expect("no move is between slots");
        let [load, store] = match register.class() {
            GPR => [MOV.w(true), MOV_STORE.w(true)],
            MASK => [KMOV, KMOV_STORE],
            VECTOR => [VMOVAPS, VMOVUPS_STORE],
        };
        let (opcode, other) = if to.is_reg() { (load, from) } else { (store, to) };
        self.spills += u32::from(to.is_stack());
        self.encoder.encode(&Step {
            reg: Some(register.hw_enc() as u8),
            rm: Some(self.place(other)),
            ..Step::new(opcode)
        });
    }

    fn step(&mut self, step: &Step<u8>, places: &[Allocation]) {
        let number =
            |operand: u8| places[usize::from(operand)].as_reg().expect("it must be in a register").hw_enc() as u8;
        let rm = step.rm.map(|rm| match rm {
            Rm::Register(operand) => self.place(places[usize::from(operand)]),
            Rm::Memory(address) => Rm::Memory(address.map(number)),
            Rm::Broadcast(address, bytes) => Rm::Broadcast(address.map(number), bytes),
        });
        let [reg, vvvv, mask] = [step.reg, step.vvvv, step.mask].map(|field| field.map(number));
        self.encoder.encode(&Step { reg, vvvv, rm, mask, ..*step });
    }
}
