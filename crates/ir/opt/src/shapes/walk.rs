//! Walks structured code until no shape changes. A shape only ever moves from `Any` towards `Varying`.

use lanewise_kir::{Block, Collective, Function, InstData, Op, Space, Terminator, Value};

use super::{Shape, Shapes};
use crate::{Node, Structured, blocks_of, first_block, last_block};

/// The shape of a value that is `undef` in the lanes that took one side of a divergent branch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Skipped {
    /// That of the other side.
    Suits,
    Varies,
}

pub(super) struct Walk<'a> {
    func: &'a Function,
    shapes: Shapes,
    source: &'a dyn Fn(&InstData) -> Option<Shape>,
    skipped: Skipped,
    /// The gang can restart, and has had no effect so far.
    is_before_effects: bool,
    loop_depth: u32,
    /// A loop's parameter changed, so what was found from it is stale.
    changed: bool,
}

impl Walk<'_> {
    pub(super) fn complete(
        shapes: Shapes,
        code: &Structured,
        source: &dyn Fn(&InstData) -> Option<Shape>,
        skipped: Skipped,
    ) -> Shapes {
        let restarts = shapes.guessing.is_some_and(|guessing| guessing.restarts);
        let func = &code.func;
        let mut walk = Walk { func, shapes, source, skipped, is_before_effects: false, loop_depth: 0, changed: true };
        while std::mem::take(&mut walk.changed) {
            walk.is_before_effects = restarts;
            walk.sequence(&code.body);
        }
        walk.shapes
    }

    /// Says whether the value's shape changed.
    fn join(&mut self, value: Value, shape: Shape) -> bool {
        let old = self.shapes.of(value);
        self.shapes.of_value[value] = old.join(shape);
        self.shapes.of(value) != old
    }

    /// Joins the arguments on one of `from`'s edges into its target's parameters.
    fn flow(&mut self, from: Block, edge: usize) -> bool {
        let edge = &self.func.blocks[from].terminator.edges()[edge];
        let mut changed = false;
        for (&param, &arg) in self.func.blocks[edge.block].params.iter().zip(&edge.args) {
            changed |= self.join(param, self.shapes.of(arg));
        }
        changed
    }

    fn may_restart(&self) -> bool {
        self.is_before_effects && self.loop_depth == 0
    }

    /// Whether all lanes of a gang that goes on from here hold the same value.
    fn agrees(&self, value: Value) -> bool {
        let shape = self.shapes.of(value);
        shape.is_uniform() || (self.may_restart() && shape.step() == Some(0))
    }

    fn sequence(&mut self, nodes: &[Node]) {
        for (index, node) in nodes.iter().enumerate() {
            let before = || last_block(&nodes[..index]);
            let after = || first_block(&nodes[index + 1..]);
            match node {
                Node::Block(block) => self.block(*block),
                Node::If(arms) => self.branch(before(), arms, after()),
                Node::Loop(body) => self.repeat(before(), body, after()),
            }
        }
    }

    /// A failure that does nothing is as cheap under a mask, and may be common if it depends on data.
    fn passing_arm(&self, before: Block, arms: &[Vec<Node>; 2]) -> Option<usize> {
        let func = self.func;
        let side = crate::passing_side(func, arms)?;
        let does_nothing = matches!(arms[1 - side][..], [Node::Block(only)] if func.blocks[only].insts.is_empty());
        let is_varying = func.blocks[before].terminator.operands().iter().any(|&x| self.shapes.of(x) == Shape::Varying);
        (self.is_before_effects && !(does_nothing && is_varying)).then_some(side)
    }

    fn branch(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) {
        self.shapes.passing_arms[before] = self.passing_arm(before, arms);
        if let Some(side) = self.shapes.passing_arms[before] {
            self.sequence(&arms[side]);
            self.flow(last_block(&arms[side]), 0);
            return;
        }
        for arm in arms {
            self.sequence(arm);
            self.flow(last_block(arm), 0);
        }
        if !self.shapes.divergent[before] {
            return;
        }
        let func = self.func;
        let [first, second] = arms.each_ref().map(|arm| &func.blocks[last_block(arm)].terminator.edges()[0].args);
        for (&param, (&x, &y)) in func.blocks[after].params.iter().zip(first.iter().zip(second)) {
            let is_skipped = func.is_undef(x) || func.is_undef(y);
            if x != y && !(is_skipped && self.skipped == Skipped::Suits) {
                self.join(param, Shape::Varying);
            }
        }
    }

    fn repeat(&mut self, before: Block, body: &[Node], after: Block) {
        let func = self.func;
        let latch = last_block(body);
        // An effect at the end of one round comes before the start of the next.
        self.is_before_effects = self.is_before_effects && !func.insts_in(&blocks_of(body)).any(InstData::must_run);
        self.flow(before, 0);
        self.loop_depth += 1;
        self.sequence(body);
        self.loop_depth -= 1;
        self.changed |= self.flow(latch, 0);
        self.flow(latch, 1);
        if self.shapes.divergent[latch] {
            for &param in &func.blocks[after].params {
                self.join(param, Shape::Varying);
            }
        }
    }

    fn block(&mut self, block: Block) {
        let mut restart_positions = 0;
        for data in self.func.insts_in(&[block]) {
            restart_positions += usize::from(self.may_restart());
            let shape = (self.source)(data).unwrap_or_else(|| self.transfer(data));
            for result in data.results() {
                self.join(result, shape);
            }
            self.is_before_effects &= !data.must_run();
        }
        self.shapes.restart_positions[block] = restart_positions + usize::from(self.may_restart());
        if let Terminator::Branch(condition, _) = self.func.blocks[block].terminator {
            self.shapes.divergent[block] |= !self.agrees(condition);
        }
    }

    fn transfer(&self, data: &InstData) -> Shape {
        let is_uniform = match data.op {
            Op::Collective(Collective::Ballot, width) => self.shapes.guessing.is_some_and(|x| x.lanes == width.into()),
            Op::Atomic(..) | Op::Call(_) | Op::Collective(..) => false,
            Op::Load(_) => self.agrees(data.args[0]) && self.is_shared_memory(data.args[0]),
            _ => data.args.iter().all(|&arg| self.shapes.is_uniform(arg)),
        };
        if is_uniform {
            return Shape::UNIFORM;
        }
        let Some(rule) = self.shapes.rule(self.func, data) else { return Shape::Varying };
        let inherits_guess = data.args.iter().any(|&arg| self.shapes.of(arg).is_guess());
        Shape::Linear { step: rule.step(), guess: rule.is_guess() || inherits_guess }
    }

    /// Whether one address means one place in all lanes.
    fn is_shared_memory(&self, pointer: Value) -> bool {
        // The vectoriser, which alone guesses, has given each lane's private memory its own address.
        self.shapes.guessing.is_some()
            || !matches!(self.func.ty(pointer).space(), Some(Space::Private | Space::Generic))
    }
}
