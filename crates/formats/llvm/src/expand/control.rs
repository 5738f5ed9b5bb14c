//! Branches and loops in the middle of a block. Each leaves the builder in a new block, where the old one goes on.

use crate::{BinaryOp, Block, Builder, IntPredicate, Op, Type, Value};

impl Builder<'_> {
    /// Ends the current block with a branch to `target`, and gives the block that it has ended.
    fn jump(&mut self, target: Block) -> Block {
        self.op(Op::Br, &[target.into()]);
        std::mem::replace(&mut self.block, target)
    }

    /// Runs `body` only where `condition` holds. Gives its result, and the blocks that lead on with and without it.
    fn guarded<T>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> T) -> (T, [Block; 2]) {
        let skipping = self.block;
        let inside = self.function.append_block("");
        self.block = inside;
        let result = body(self);
        let after = self.function.append_block("");
        let running = self.jump(after);
        self.block = skipping;
        self.op(Op::Br, &[condition, inside.into(), after.into()]);
        self.block = after;
        (result, [running, skipping])
    }

    pub fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.guarded(condition, body);
    }

    /// What `body` gives if `condition` holds. Otherwise it does not run.
    pub fn if_else(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Value, otherwise: Value) -> Value {
        let (value, [running, skipping]) = self.guarded(condition, body);
        self.typed(Op::Phi, self.type_of(value), &[value, running.into(), otherwise, skipping.into()])
    }

    /// Runs `body` at least once. It takes the state, and gives the next one and whether to go on. Gives the last.
    pub fn repeat<const N: usize>(
        &mut self,
        start: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let header = self.function.append_block("");
        let before = self.jump(header);
        let state = start.map(|value| self.typed(Op::Phi, self.type_of(value), &[value, before.into()]));
        let (next, goes_on) = body(self, state);
        for (phi, value) in state.into_iter().filter_map(Value::as_inst).zip(next) {
            self.function[phi].operands.extend([value, self.block.into()]);
        }
        let after = self.function.append_block("");
        self.typed(Op::Br, Type::VOID, &[goes_on, header.into(), after.into()]);
        self.block = after;
        next
    }

    /// Runs `body` with each index below `count`, upwards.
    pub fn count_up(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let zero = self.int(self.type_of(count), 0);
        let has_rounds = self.compare(IntPredicate::Ne, count, zero);
        self.only_if(has_rounds, |b| {
            b.repeat([zero], |b, [index]| {
                body(b, index);
                let next = b.binary_with(BinaryOp::Add, index, 1);
                ([next], b.compare(IntPredicate::Ne, next, count))
            });
        });
    }
}
