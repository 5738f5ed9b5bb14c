//! Machine instructions on virtual registers, in blocks.

use std::ops::Range;

use regalloc2::{Block, Operand, PRegSet, VReg};

use crate::{Convention, Pool};

#[derive(Clone, Debug, Default)]
pub enum Flow {
    #[default]
    Next,
    Jump(Vec<VReg>),
    /// To the first successor on this condition code. Flipping its lowest bit negates it.
    Branch(u8),
    Return,
}

pub trait Instruction {
    /// One that does nothing but go on in this way.
    fn of_flow(flow: Flow) -> Self;

    fn flow(&self) -> &Flow;

    fn operands(&self) -> &[Operand];

    /// The registers that it destroys, apart from its results.
    fn clobbers(&self) -> PRegSet;

    /// Whether it may be dropped from a group that is kept, if none of its own results is used.
    fn only_defines(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Range<usize>,
    pub params: Vec<VReg>,
    pub successors: Vec<Block>,
    pub predecessors: Vec<Block>,
    pub cold: bool,
}

/// Blocks are in reverse postorder, and no edge that passes values or is critical leaves a branch.
pub struct Program<I> {
    pub convention: Convention,
    /// The size of a register of the class `Vector`.
    pub vector_bytes: usize,
    pub insts: Vec<I>,
    pub blocks: Vec<BlockData>,
    pub register_count: usize,
    pub param_count: usize,
    pub pool: Pool,
    /// What the slots take of the frame.
    pub slot_bytes: u64,
    /// What the slots need, at least [`crate::FRAME_ALIGN`]. Only a frame on the stack can have more.
    pub slot_align: u64,
    /// The most that one call passes on the stack.
    pub stack_argument_bytes: u32,
}
