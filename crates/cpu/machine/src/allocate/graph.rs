//! A program as allocation sees it, whatever its instructions are.

use regalloc2::{Block, Function, Inst, InstRange, Operand, PRegSet, RegClass, VReg};

use super::SPILL_UNIT;
use crate::{BlockData, Flow, Instruction, Program};

/// How many rounds a loop is taken to run, and how much more seldom a cold block.
const ROUNDS: f32 = 8.0;
const COLDNESS: f32 = 256.0;
/// Keeps weights finite.
const MAX_WEIGHED_DEPTH: u32 = 16;

pub struct InstView<'a> {
    pub operands: &'a [Operand],
    pub clobbers: PRegSet,
    pub flow: &'a Flow,
}

pub struct Graph<'a> {
    pub blocks: &'a [BlockData],
    pub insts: Vec<InstView<'a>>,
    pub register_count: usize,
    vector_bytes: usize,
    /// For a loop's header, all the loop's blocks. Empty for any other block.
    pub loops: Vec<Vec<usize>>,
    /// How many loops each block is in.
    pub depths: Vec<u32>,
    /// The header of the innermost one.
    pub headers: Vec<Option<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new<I: Instruction>(program: &'a Program<I>) -> Graph<'a> {
        let view = |inst: &'a I| InstView { operands: inst.operands(), clobbers: inst.clobbers(), flow: inst.flow() };
        let count = program.blocks.len();
        let mut graph = Graph {
            blocks: &program.blocks,
            insts: program.insts.iter().map(view).collect(),
            register_count: program.register_count,
            vector_bytes: program.vector_bytes,
            loops: vec![Vec::new(); count],
            depths: vec![0; count],
            headers: vec![None; count],
        };
        (0..count).for_each(|header| graph.find_loop(header));
        graph
    }

    /// Outer loops come first, so the last header that a block gets is the innermost.
    fn find_loop(&mut self, header: usize) {
        let later = |block: usize| {
            self.blocks[block].predecessors.iter().map(|from| from.index()).filter(|&from| from >= header)
        };
        let mut work: Vec<usize> = later(header).collect();
        while let Some(block) = work.pop() {
            if self.headers[block].replace(header) != Some(header) {
                self.depths[block] += 1;
                self.loops[header].push(block);
                work.extend(later(block));
            }
        }
    }

    /// About how often a block runs.
    pub fn weight(&self, block: usize) -> f32 {
        ROUNDS.powi(self.depths[block].min(MAX_WEIGHED_DEPTH) as i32)
            / if self.blocks[block].cold { COLDNESS } else { 1.0 }
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.blocks[block].successors.iter().map(|to| to.index())
    }

    /// Each parameter of the block that `block` jumps to, with its argument.
    pub fn passed(&self, block: usize) -> impl Iterator<Item = (VReg, VReg)> {
        let data = &self.blocks[block];
        let (params, args) = match self.insts[data.insts.end - 1].flow {
            Flow::Jump(args) => (&self.blocks[data.successors[0].index()].params[..], &args[..]),
            _ => Default::default(),
        };
        params.iter().copied().zip(args.iter().copied())
    }

    /// About how often a value is live at the start of a block.
    pub fn crossings(&self) -> usize {
        let mut last_seen = vec![None; self.register_count];
        let mut crossings = 0;
        for (index, block) in self.blocks.iter().enumerate() {
            let operands = self.insts[block.insts.clone()].iter().flat_map(|inst| inst.operands);
            for register in block.params.iter().copied().chain(operands.map(|operand| operand.vreg())) {
                crossings += last_seen[register.vreg()].replace(index).map_or(0, |last| index - last);
            }
        }
        crossings
    }
}

impl Function for Graph<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.insts[inst.index()].flow, Flow::Return)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.insts[inst.index()].flow, Flow::Jump(_) | Flow::Branch(_))
    }

    fn branch_blockparams(&self, _: Block, inst: Inst, _: usize) -> &[VReg] {
        match self.insts[inst.index()].flow {
            Flow::Jump(args) => args,
            _ => &[],
        }
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.insts[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Vector { self.vector_bytes / SPILL_UNIT } else { 1 }
    }
}
