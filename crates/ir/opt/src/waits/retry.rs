//! Tells a loop that retries a compare-and-swap from one that waits.
//!
//! The first goes round again only if another work-item has changed the value since this one saw it. So some lane
//! leaves in every round, and lanes may run it in step. A lock expects a fixed value instead.

use lanewise_kir::{AtomicOp, Block, Cfg, FloatCond, Function, IntCond, Op, Value, ValueDef};

use crate::{Node, blocks_of, first_block, last_block};

/// How far a value is followed back.
const MAX_DEPTH: u32 = 8;

struct Retry<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    header: Block,
    latch: Block,
    blocks: Vec<Block>,
}

pub fn only_retries(func: &Function, cfg: &Cfg, body: &[Node]) -> bool {
    let retry = Retry { func, cfg, header: first_block(body), latch: last_block(body), blocks: blocks_of(body) };
    retry.implies_lost_race(func.blocks[retry.latch].terminator.operands()[0], MAX_DEPTH)
}

impl Retry<'_> {
    /// What is passed to a parameter of a block after a construct, without `undef`.
    fn joined(&self, value: Value) -> Option<Vec<Value>> {
        let ValueDef::Param(block) = self.func.def(value) else { return None };
        let from = self.cfg.predecessors(block);
        if block == Function::ENTRY || from.iter().any(|&from| self.cfg.position(from) >= self.cfg.position(block)) {
            return None;
        }
        let passed = from.iter().filter_map(|&from| self.passed(from, block, value));
        Some(passed.filter(|&arg| !self.func.is_undef(arg)).collect())
    }

    fn passed(&self, from: Block, to: Block, param: Value) -> Option<Value> {
        let index = self.func.blocks[to].params.iter().position(|&known| known == param)?;
        let edge = self.func.blocks[from].terminator.edges().iter().find(|edge| edge.block == to)?;
        Some(edge.args[index])
    }

    /// The value that has the same bits and is no mere copy.
    fn origin(&self, value: Value) -> Value {
        let copied = |&value: &Value| match (self.func.made_by(value, Op::Bitcast), self.joined(value).as_deref()) {
            (Some([source]), _) | (_, Some(&[source])) => Some(source),
            _ => None,
        };
        std::iter::successors(Some(value), copied).last().unwrap_or(value)
    }

    fn implies_lost_race(&self, condition: Value, depth: u32) -> bool {
        if depth == 0 || self.func.is_literal(condition) {
            return self.func.as_const(condition) == Some(0);
        }
        let implies = |&part: &Value| self.implies_lost_race(part, depth - 1);
        let Some(data) = self.func.producer(condition) else {
            return self.joined(condition).is_some_and(|args| args.iter().all(implies));
        };
        match (data.op, &data.args[..]) {
            (Op::And, halves) => halves.iter().any(implies),
            (Op::Or, choices) | (Op::Select, [_, choices @ ..]) => choices.iter().all(implies),
            (Op::Icmp(IntCond::Ne) | Op::Fcmp(FloatCond::Une), &[x, y]) => self.is_race(x, y) || self.is_race(y, x),
            _ => false,
        }
    }

    /// Whether `found` comes from a compare-and-swap of `expected`, which is the value last seen at that address.
    fn is_race(&self, found: Value, expected: Value) -> bool {
        let Some(swap) = self.func.producer(self.origin(found)) else { return false };
        let expected = self.origin(expected);
        if !matches!(swap.op, Op::Atomic(AtomicOp::CompareSwap, ..)) || self.origin(swap.args[1]) != expected {
            return false;
        }
        let from_last_round = self.passed(self.latch, self.header, expected).map(|arg| self.origin(arg));
        let seen = from_last_round.unwrap_or(expected);
        let mut reads =
            self.func.insts_in(&self.blocks).filter(|data| data.op.is_access() && data.args[0] == swap.args[0]);
        reads.any(|read| read.results().next() == Some(seen))
    }
}
