//! Random programs with far more values than registers, which `regalloc2`'s checker judges.

use fastrand::Rng;
use regalloc2::{Block, Operand, PReg, PRegSet, RegClass, VReg};

use super::file::CLASSES;
use super::graph::Graph;
use super::{Registers, allocate_by_next_use, check, register_set};
use crate::{BlockData, Convention, FRAME_ALIGN, Flow, Instruction, Pool, Program};

const REGISTERS: u8 = 4;
const MAX_DEPTH: u32 = 2;
/// Older values die, and leave their slots to others.
const RECENT_VALUES: usize = 10;

#[derive(Default)]
struct Inst {
    operands: Vec<Operand>,
    clobbers: PRegSet,
    flow: Flow,
}

impl Instruction for Inst {
    fn of_flow(flow: Flow) -> Inst {
        Inst { flow, ..Inst::default() }
    }

    fn flow(&self) -> &Flow {
        &self.flow
    }

    fn operands(&self) -> &[Operand] {
        &self.operands
    }

    fn clobbers(&self) -> PRegSet {
        self.clobbers
    }
}

struct Maker {
    random: Rng,
    program: Program<Inst>,
    /// The values that the current block may use.
    visible: Vec<VReg>,
}

impl Maker {
    fn program(seed: u64) -> Program<Inst> {
        let program = Program {
            convention: Convention::Kernel,
            vector_bytes: 16,
            insts: Vec::new(),
            blocks: Vec::new(),
            register_count: 0,
            param_count: 0,
            pool: Pool::default(),
            slot_bytes: 0,
            slot_align: FRAME_ALIGN,
            stack_argument_bytes: 0,
        };
        let mut maker = Maker { random: Rng::with_seed(seed), program, visible: Vec::new() };
        maker.begin(&[], &[]);
        let operands = CLASSES.map(|class| Operand::reg_def(maker.fresh(class))).into();
        maker.program.insts.push(Inst { operands, ..Inst::default() });
        (0..3).for_each(|_| maker.region(MAX_DEPTH));
        maker.end(Flow::Return);
        maker.program
    }

    fn class(&mut self) -> RegClass {
        CLASSES[self.random.usize(..CLASSES.len())]
    }

    fn fresh(&mut self, class: RegClass) -> VReg {
        let value = VReg::new(self.program.register_count, class);
        self.program.register_count += 1;
        self.visible.push(value);
        value
    }

    fn pick(&mut self, class: RegClass) -> VReg {
        let of_class = self.visible.iter().rev().copied().filter(|value| value.class() == class);
        self.random.choice(Vec::from_iter(of_class.take(RECENT_VALUES))).unwrap()
    }

    fn link(&mut self, from: usize, to: usize) {
        self.program.blocks[from].successors.push(Block::new(to));
        self.program.blocks[to].predecessors.push(Block::new(from));
    }

    fn begin(&mut self, predecessors: &[usize], classes: &[RegClass]) -> usize {
        let params = classes.iter().map(|&class| self.fresh(class)).collect();
        let start = self.program.insts.len();
        let cold = self.random.u8(..8) == 0;
        self.program.blocks.push(BlockData { insts: start..start, params, cold, ..BlockData::default() });
        let block = self.program.blocks.len() - 1;
        predecessors.iter().for_each(|&from| self.link(from, block));
        block
    }

    fn end(&mut self, flow: Flow) -> usize {
        self.program.insts.push(Inst::of_flow(flow));
        let block = self.program.blocks.len() - 1;
        self.program.blocks[block].insts.end = self.program.insts.len();
        block
    }

    fn jump(&mut self, classes: &[RegClass]) -> usize {
        let args = classes.iter().map(|&class| self.pick(class)).collect();
        self.end(Flow::Jump(args))
    }

    fn instruction(&mut self) {
        let [class, other] = [self.class(), self.class()];
        let [first, second] = [self.pick(class), self.pick(other)];
        let result = self.fresh(class);
        let fixed = PReg::new(0, class);
        let (first, result) = match self.random.u8(..6) {
            0 => (Operand::reg_use(first), Operand::reg_reuse_def(result, 0)),
            1 => (Operand::reg_use(first), Operand::reg_def_at_start(result)),
            2 => (Operand::reg_fixed_use(first, fixed), Operand::reg_fixed_def(result, fixed)),
            _ => (Operand::reg_use(first), Operand::reg_def(result)),
        };
        let second = if self.random.bool() { Operand::any_use(second) } else { Operand::reg_use(second) };
        self.program.insts.push(Inst { operands: vec![first, second, result], ..Inst::default() });
    }

    fn call(&mut self) {
        let clobbers = register_set(self.class(), 0..REGISTERS - 1);
        self.program.insts.push(Inst { clobbers, ..Inst::default() });
    }

    fn region(&mut self, depth: u32) {
        let classes: Vec<RegClass> = (0..self.random.u8(..20)).map(|_| self.class()).collect();
        match self.random.u8(..4) {
            0 => self.call(),
            1 if depth > 0 => self.choice(&classes, depth - 1),
            2 if depth > 0 => self.repetition(&classes, depth - 1),
            _ => {}
        }
        (0..self.random.u8(..16)).for_each(|_| self.instruction());
    }

    fn choice(&mut self, classes: &[RegClass], depth: u32) {
        let fork = self.end(Flow::Branch(0));
        let outer = self.visible.len();
        let arms = [(); 2].map(|()| {
            self.begin(&[fork], &[]);
            self.region(depth);
            let last = self.jump(classes);
            self.visible.truncate(outer);
            last
        });
        self.begin(&arms, classes);
    }

    fn repetition(&mut self, classes: &[RegClass], depth: u32) {
        let before = self.jump(classes);
        let header = self.begin(&[before], classes);
        self.region(depth);
        let test = self.end(Flow::Branch(0));
        self.begin(&[test], &[]);
        let latch = self.jump(classes);
        self.link(latch, header);
        self.begin(&[test], &[]);
    }
}

#[test]
fn every_operand_finds_its_value() {
    let preferred = CLASSES.map(|class| register_set(class, 0..REGISTERS));
    let registers = Registers { preferred, others: [PRegSet::empty(); 3] };
    for seed in 0..1000 {
        let program = Maker::program(seed);
        let graph = Graph::new(&program);
        let verdict = check(&graph, &registers, &allocate_by_next_use(&graph, &registers));
        assert!(verdict.is_ok(), "seed {seed}: {verdict:?}");
    }
}
