//! An allocated program as its emitter reads it: hot blocks in order, and cold ones after them.

use regalloc2::{Allocation, Edit, Output, ProgPoint, RegClass};

use crate::allocate::SPILL_UNIT;
use crate::{Code, FRAME_ALIGN, Flow, Instruction, Program};

pub struct Allocated<I> {
    pub program: Program<I>,
    pub(crate) output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its number in its class.
    Register(u8),
    /// At this offset.
    Frame(i32),
}

pub enum Item<'a, I> {
    /// At least one side is a register.
    Move { class: RegClass, from: Place, to: Place },
    /// With a place for each operand.
    Inst(&'a I, &'a [Allocation]),
}

/// The jumps that end a block, in order. With neither, it returns or falls into the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exit {
    /// The condition code and the target.
    pub branch: Option<(u8, usize)>,
    pub jump: Option<usize>,
}

impl<I: Instruction> Allocated<I> {
    /// The blocks to emit, each with its jumps.
    pub fn layout(&self) -> Vec<(usize, Exit)> {
        let blocks = &self.program.blocks;
        let mut order: Vec<usize> = (0..blocks.len()).filter(|&block| self.landing(block) == block).collect();
        order.sort_by_key(|&block| block > 0 && blocks[block].cold);
        let with_exit =
            |(position, &block): (usize, &usize)| (block, self.exit(block, order.get(position + 1).copied()));
        order.iter().enumerate().map(with_exit).collect()
    }

    pub fn starts_hot_loop(&self, block: usize) -> bool {
        let data = &self.program.blocks[block];
        !data.cold && data.predecessors.iter().any(|from| from.index() >= block)
    }

    /// A block's instructions, with the moves between them.
    pub fn items(&self, block: usize) -> impl Iterator<Item = Item<'_, I>> {
        let insts = self.program.blocks[block].insts.clone();
        let mut edits =
            &self.output.edits[self.output.edits.partition_point(|(at, _)| at.inst().index() < insts.start)..];
        insts.flat_map(move |index| {
            let inst = regalloc2::Inst::new(index);
            let mut moves_up_to = |point: ProgPoint| {
                let own =
                    edits.split_off(..edits.iter().take_while(|(at, _)| *at <= point).count()).unwrap_or_default();
                own.iter().map(|&(_, Edit::Move { from, to })| {
                    let register = to.as_reg().or(from.as_reg()).expect("no move is between slots");
                    Item::Move { class: register.class(), from: self.place(from), to: self.place(to) }
                })
            };
            moves_up_to(ProgPoint::before(inst))
                .chain([Item::Inst(&self.program.insts[index], self.output.inst_allocs(inst))])
        })
    }

    pub fn place(&self, allocation: Allocation) -> Place {
        match allocation.as_stack() {
            Some(slot) => Place::Frame(self.program.slot_bytes as i32 + (slot.index() * SPILL_UNIT) as i32),
            None => Place::Register(allocation.as_reg().expect("it is in a register or a slot").hw_enc() as u8),
        }
    }

    /// A multiple of [`FRAME_ALIGN`].
    pub fn frame_bytes(&self) -> u64 {
        (self.program.slot_bytes + (self.output.num_spillslots * SPILL_UNIT) as u64).next_multiple_of(FRAME_ALIGN)
    }

    /// A bit for each register of the class that the code names or destroys.
    pub fn used_registers(&self, class: RegClass) -> u64 {
        let moved = self.output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let named = self.output.allocs.iter().chain(moved).filter_map(|place| place.as_reg());
        let used = named.chain(self.program.insts.iter().flat_map(I::clobbers));
        used.filter(|register| register.class() == class).fold(0, |set, register| set | 1 << register.hw_enc())
    }

    /// The result, with no relocations yet. The first `text_bytes` of `bytes` are the instructions.
    pub fn code(&self, bytes: Vec<u8>, text_bytes: usize) -> Code {
        let spills = self.output.edits.iter().filter(|(_, Edit::Move { to, .. })| to.is_stack()).count();
        Code {
            bytes,
            texts: std::iter::once(0..text_bytes).collect(),
            frame_bytes: self.frame_bytes(),
            vector_registers: self.used_registers(RegClass::Vector).count_ones(),
            spills: spills as u32,
            relocations: Vec::new(),
        }
    }

    /// Where a jump to `block` should go: past it, if it was made for an edge and needs no moves.
    fn landing(&self, block: usize) -> usize {
        let blocks = &self.program.blocks;
        let is_empty = || self.items(block).nth(1).is_none();
        match (&blocks[block].predecessors[..], &blocks[block].successors[..]) {
            ([from], [to]) if blocks[from.index()].successors.len() == 2 && is_empty() => to.index(),
            _ => block,
        }
    }

    fn exit(&self, block: usize, next: Option<usize>) -> Exit {
        let data = &self.program.blocks[block];
        let target = |index: usize| self.landing(data.successors[index].index());
        let unless_next = |target| Some(target).filter(|_| Some(target) != next);
        match *self.program.insts[data.insts.end - 1].flow() {
            Flow::Jump(_) => Exit { branch: None, jump: unless_next(target(0)) },
            Flow::Branch(code) if Some(target(0)) == next => Exit { branch: Some((code ^ 1, target(1))), jump: None },
            Flow::Branch(code) => Exit { branch: Some((code, target(0))), jump: unless_next(target(1)) },
            Flow::Return | Flow::Next => Exit::default(),
        }
    }
}
