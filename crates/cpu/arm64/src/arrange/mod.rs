//! Moves selected instructions about, so that hot loops run fewer and need fewer registers.

mod factors;
mod invariants;
mod order;
mod pressure;

use lanewise_kir::{Cfg, Dominators, Function, Loop, Loops, Op};
use lanewise_machine::Program;
use regalloc2::{RegClass, VReg};

use crate::inst::Inst;
use crate::select::BlockNumbers;

/// A program in which instructions can move.
struct Blocks {
    insts: Vec<Vec<Inst>>,
    /// The block that defines each register.
    homes: Vec<usize>,
    /// The registers that some other block than their own reads.
    is_shared: Vec<bool>,
}

/// A loop whose instructions are worth their while, with the loops inside it.
struct Nest {
    /// It runs before the loop, and has every value that the loop takes from outside.
    before: usize,
    /// In order.
    all: Vec<usize>,
    hot: Vec<usize>,
}

impl Blocks {
    fn take(program: &mut Program<Inst>) -> Blocks {
        let mut rest = std::mem::take(&mut program.insts).into_iter();
        let insts: Vec<Vec<Inst>> =
            program.blocks.iter().map(|block| rest.by_ref().take(block.insts.len()).collect()).collect();
        let mut homes = vec![0; program.register_count];
        let mut is_shared = vec![false; program.register_count];
        for (number, (block, own)) in program.blocks.iter().zip(&insts).enumerate() {
            let defined = block.params.iter().copied().chain(own.iter().flat_map(Inst::results));
            defined.for_each(|register| homes[register.vreg()] = number);
            own.iter()
                .flat_map(Inst::inputs)
                .for_each(|input| is_shared[input.vreg()] |= homes[input.vreg()] != number);
        }
        Blocks { insts, homes, is_shared }
    }

    fn give_back(self, program: &mut Program<Inst>) {
        program.register_count = self.homes.len();
        for (block, insts) in program.blocks.iter_mut().zip(self.insts) {
            block.insts = program.insts.len()..program.insts.len() + insts.len();
            program.insts.extend(insts);
        }
    }

    fn fresh(&mut self, class: RegClass) -> VReg {
        self.homes.push(0);
        self.is_shared.push(true);
        VReg::new(self.homes.len() - 1, class)
    }

    /// Just before the block's last instruction.
    fn append(&mut self, block: usize, inst: Inst) {
        inst.results().for_each(|result| self.homes[result.vreg()] = block);
        let insts = &mut self.insts[block];
        insts.insert(insts.len() - 1, inst);
    }

    fn is_from_outside(&self, register: VReg, nest: &Nest) -> bool {
        nest.all.binary_search(&self.homes[register.vreg()]).is_err()
    }

    fn hot_insts<'a>(&'a self, nest: &'a Nest) -> impl Iterator<Item = &'a Inst> {
        nest.hot.iter().flat_map(|&block| &self.insts[block])
    }
}

/// The outermost loops that do work of their own. Those around them only count rows.
fn nests(func: &Function, numbers: &BlockNumbers) -> Vec<Nest> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let is_vector_access =
        |op| matches!(op, Op::LoadLanes | Op::StoreLanes | Op::LoadPlanes | Op::StorePlanes | Op::Gather(_));
    let does_work = |id: Loop| {
        let hot = loops.all[id].own_blocks.iter().filter(|&&block| !func.blocks[block].is_cold());
        !loops.all[id].has_inner
            || func.insts_in(&hot.copied().collect::<Vec<_>>()).any(|data| is_vector_access(data.op))
    };
    let mut nests = Vec::new();
    let mut nest_of = lanewise_kir::SecondaryMap::<Loop, Option<usize>>::new();
    for (id, data) in loops.all.iter().rev() {
        nest_of[id] = data.parent.and_then(|parent| nest_of[parent]).or_else(|| {
            let before = numbers[dominators.parent(data.header)?];
            does_work(id).then(|| {
                nests.push(Nest { before, all: Vec::new(), hot: Vec::new() });
                nests.len() - 1
            })
        });
    }
    for &block in &cfg.order {
        if let Some(nest) = loops.innermost(block).and_then(|id| nest_of[id]) {
            nests[nest].all.push(numbers[block]);
            nests[nest].hot.extend((!func.blocks[block].is_cold()).then_some(numbers[block]));
        }
    }
    nests
}

pub fn arrange(program: &mut Program<Inst>, func: &Function, numbers: &BlockNumbers) {
    let mut blocks = Blocks::take(program);
    (0..blocks.insts.len()).for_each(|block| order::relieve(&mut blocks, block));
    let mut twins = invariants::Twins::default();
    for nest in nests(func, numbers) {
        invariants::hoist(&mut blocks, &nest, &mut twins);
        factors::pack(&mut blocks, &nest);
    }
    blocks.insts.iter_mut().flatten().for_each(|inst| twins.rename(inst));
    blocks.give_back(program);
}
