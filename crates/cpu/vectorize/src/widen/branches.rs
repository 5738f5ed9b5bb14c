//! A uniform `if` stays a branch. A divergent one runs both arms under masks, and blends their values.

use lanewise_kir::{Block, Edge, Flags, Op, Terminator, Value, Values};
use lanewise_opt::{Node, Shape, first_block, last_block};

use super::Widener;

/// An arm that costs more is skipped when no lane takes it.
const MAX_UNGUARDED_COST: usize = 16;
const VECTOR_ACCESS_COST: usize = 6;
const DIVISION_COST: usize = 12;

/// A branch around an arm that no lane takes. It is written once the arm's values are known.
struct Skip {
    any_lane: Value,
    from: Block,
    arm: Block,
}

impl Widener<'_, '_> {
    /// `before` ends in the branch, and `after` is where the arms meet.
    pub(super) fn emit_if(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) {
        match self.shapes.passing_arm(before) {
            Some(side) => self.passed_check(before, side, &arms[side], after),
            None if self.shapes.is_divergent(before) => self.divergent_if(before, arms, after),
            None => self.uniform_if(before, arms, after),
        }
    }

    fn passed_check(&mut self, before: Block, side: usize, arm: &[Node], after: Block) {
        self.require_side(before, side);
        self.sequence(arm);
        let passed = self.pass_all(self.edge_from(last_block(arm), 0));
        self.receive_all(after, &mut passed.into_iter());
    }

    fn uniform_if(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) {
        let condition = self.uniform_condition(before);
        let starts = [(); 2].map(|()| self.b.func.add_block());
        self.b.branch(condition, starts[0], starts[1]);
        let mut join = None;
        for (arm, start) in arms.iter().zip(starts) {
            self.b.block = start;
            self.sequence(arm);
            let passed = self.pass_all(self.edge_from(last_block(arm), 0));
            let (block, _) = join.get_or_insert_with(|| self.block_for(&passed));
            self.b.jump(*block, &passed);
        }
        let (block, passed) = join.expect("there are two arms");
        self.b.block = block;
        self.receive_all(after, &mut passed.into_iter());
    }

    fn divergent_if(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) {
        let outer_mask = self.gang.mask.clone();
        let taken = self.chunks(self.condition_of(before));
        let not_taken = taken.iter().map(|&chunk| self.b.not(chunk)).collect();
        let takers = [taken, not_taken];
        // An empty arm goes first, so that the blend is skipped along with the other one.
        let second_is_empty = matches!(arms[1][..], [Node::Block(only)] if self.source.blocks[only].insts.is_empty());
        let order = if second_is_empty { [1, 0] } else { [0, 1] };
        let mut results = Vec::new();
        for side in order {
            self.gang.mask = self.both(&outer_mask, &takers[side]);
            self.masked_arm(&arms[side], &takers[side], &mut results);
        }
        self.gang.mask = outer_mask;
        self.receive_all(after, &mut results.into_iter().flatten());
    }

    /// Runs an arm under the gang's mask. `results` has the values of each parameter of the join, or nothing before the
    /// first arm; `takers` get the arm's own.
    fn masked_arm(&mut self, arm: &[Node], takers: &Values, results: &mut Vec<Values>) {
        let skip = (!self.may_run_idle(arm)).then(|| self.begin_skip());
        self.sequence(arm);
        let edge = self.edge_from(last_block(arm), 0);
        let params = &self.source.blocks[edge.block].params;
        let passed: Vec<Values> = params.iter().zip(&edge.args).map(|(&param, &arg)| self.pass(param, arg)).collect();
        if results.is_empty() {
            let mut unset = |&value: &Value| self.b.func.undef(self.b.ty(value));
            *results = passed.iter().map(|values| values.iter().map(&mut unset).collect()).collect();
        }
        let if_skipped: Values = results.iter().flatten().copied().collect();
        for (index, new) in passed.into_iter().enumerate() {
            if self.shapes.of(params[index]) == Shape::Varying {
                results[index] = self.select(takers, self.source.ty(params[index]), &new, &results[index]);
            } else if !self.source.is_undef(edge.args[index]) {
                results[index] = new;
            }
        }
        if let Some(skip) = skip {
            self.b.func.blocks[skip.arm].heat = self.source.blocks[first_block(arm)].heat;
            self.end_skip(skip, &if_skipped, results);
        }
    }

    fn begin_skip(&mut self) -> Skip {
        let any_lane = self.any_lane(&self.gang.mask.clone());
        let skip = Skip { any_lane, from: self.b.block, arm: self.b.func.add_block() };
        self.b.block = skip.arm;
        skip
    }

    fn end_skip(&mut self, skip: Skip, if_skipped: &[Value], results: &mut [Values]) {
        let (join, merged) = self.block_for(if_skipped);
        self.b.jump(join, &results.iter().flatten().copied().collect::<Values>());
        let edges = [skip.arm.into(), Edge::new(join, if_skipped)];
        self.b.func.blocks[skip.from].terminator = Terminator::Branch(skip.any_lane, edges);
        self.b.block = join;
        for (result, value) in results.iter_mut().flatten().zip(merged) {
            *result = value;
        }
    }

    /// Whether an arm is cheap, and harmless with no lane on.
    fn may_run_idle(&self, arm: &[Node]) -> bool {
        let [Node::Block(block)] = arm else { return false };
        let is_stepping = |pointer| self.shapes.of(pointer).step().is_some_and(|step| step != 0);
        let costs = self.source.insts_in(std::slice::from_ref(block)).map(|data| match data.op {
            Op::Load(_) | Op::Store(_) if is_stepping(data.args[0]) => VECTOR_ACCESS_COST,
            Op::FDiv | Op::Sqrt | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => DIVISION_COST,
            op if op.is_pure() => 1,
            _ => MAX_UNGUARDED_COST + 1,
        });
        let limit = if self.source.blocks[*block].is_cold() { 0 } else { MAX_UNGUARDED_COST };
        costs.sum::<usize>() <= limit
    }

    /// The lanes that are on in both masks.
    pub(super) fn both(&mut self, first: &Values, second: &Values) -> Values {
        self.lanewise(Op::And, Flags::NONE, &[first, second], self.b.ty(first[0]))
    }
}
