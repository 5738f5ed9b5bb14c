//! Tidies the graph: skips empty blocks, joins chains, and turns small branches into selects.
//!
//! No edge is led past a loop's header. That could merge two loops, and work-items that met at a barrier in the
//! outer one would then reach it in different rounds.

use lanewise_kir::{Block, Builder, Cfg, Edge, Function, Heat, InstData, Op, SecondaryMap, Terminator, Value};

use crate::{Substitution, use_counts};

/// What the two arms of a branch may cost together and still run unconditionally.
const MAX_SPECULATED_COST: u32 = 12;

struct Tidy<'a> {
    func: &'a mut Function,
    in_edges: SecondaryMap<Block, u32>,
    substitution: Substitution,
}

/// Says whether anything changed that folding could profit from.
pub fn tidy_graph(func: &mut Function) -> bool {
    skip_empty_blocks(func);
    let cfg = Cfg::new(func);
    let mut tidy = Tidy { func, in_edges: SecondaryMap::new(), substitution: Substitution::default() };
    cfg.order.iter().for_each(|&block| tidy.in_edges[block] = cfg.predecessors(block).len() as u32);
    tidy.in_edges[Function::ENTRY] = 1;
    let mut changed = false;
    for &block in &cfg.order {
        while tidy.in_edges[block] > 0 && (tidy.flatten_branch(block) || tidy.join_successor(block)) {
            changed = true;
        }
    }
    tidy.substitution.apply(func, &cfg.order);
    changed
}

fn skip_empty_blocks(func: &mut Function) {
    let cfg = Cfg::new(func);
    let counts = use_counts(func, &cfg.order);
    let mut onward = SecondaryMap::<Block, Option<Edge>>::new();
    for &block in cfg.order.iter().rev() {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let data = &func.blocks[block];
        let uses_here = |param: &Value| terminator.uses().filter(|value| value == param).count() as u32;
        let passes_on = data.insts.is_empty() && data.params.iter().all(|param| counts[*param] == uses_here(param));
        for edge in terminator.edges_mut() {
            if let Some(next) = &onward[edge.block] {
                let params = &func.blocks[edge.block].params;
                let passed = |&value| params.iter().position(|&param| param == value).map_or(value, |i| edge.args[i]);
                *edge = Edge { block: next.block, args: next.args.iter().map(passed).collect() };
            }
        }
        let is_header = cfg.predecessors(block).iter().any(|&from| cfg.position(from) >= cfg.position(block));
        // An empty block still tells which way is rare. A back end keeps it where it needs a place for copies anyway.
        let has_copies = terminator.uses().next().is_some();
        let is_hint = data.is_cold() && (!func.lowered || has_copies) && cfg.predecessors(block).len() == 1;
        if let (Terminator::Jump(edge), true) = (&terminator, passes_on && !is_header && !is_hint) {
            onward[block] = Some(edge.clone());
        }
        func.blocks[block].terminator = terminator;
    }
}

fn speculation_cost(data: &InstData) -> u32 {
    match data.op {
        op if !op.is_pure() => MAX_SPECULATED_COST + 1,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::Sqrt | Op::Math(_) | Op::Intrinsic(..) => {
            MAX_SPECULATED_COST + 1
        }
        _ => 1,
    }
}

impl Tidy<'_> {
    /// Moves the code of `edge`'s target, which has no other way in, to the end of `block`. Returns its terminator.
    fn absorb(&mut self, block: Block, edge: &Edge) -> Terminator {
        let data = std::mem::take(&mut self.func.blocks[edge.block]);
        data.params.iter().zip(&edge.args).for_each(|(&param, &arg)| self.substitution.set(param, arg));
        self.func.blocks[block].insts.extend(data.insts);
        self.in_edges[edge.block] = 0;
        data.terminator
    }

    fn join_successor(&mut self, block: Block) -> bool {
        let Terminator::Jump(edge) = &self.func.blocks[block].terminator else { return false };
        if self.in_edges[edge.block] != 1 || edge.block == block {
            return false;
        }
        self.func.blocks[block].terminator = self.absorb(block, &edge.clone());
        true
    }

    /// Where an edge leads if its target is only an arm, and what that arm costs.
    fn arm(&self, edge: &Edge) -> Option<(Block, u32)> {
        let data = &self.func.blocks[edge.block];
        let Terminator::Jump(next) = &data.terminator else { return None };
        let limit = if data.is_cold() { 0 } else { MAX_SPECULATED_COST };
        let is_arm = self.in_edges[edge.block] == 1 && data.insts.len() as u32 <= limit;
        is_arm.then(|| (next.block, self.func.insts_in(&[edge.block]).map(speculation_cost).sum()))
    }

    fn flatten_branch(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = &self.func.blocks[block].terminator else { return false };
        let arms = [self.arm(&edges[0]), self.arm(&edges[1])];
        let [(join, first_cost), (other, second_cost)] = [0, 1].map(|i| arms[i].unwrap_or((edges[i].block, 0)));
        let cost = first_cost + second_cost;
        // The vectoriser has made real branches only where they pay.
        let is_wide = |&param: &Value| self.func.ty(param).is_wide();
        let is_free = cost == 0 && edges[0] == edges[1];
        // Fast code leaves a failed check out, which it could not do with a select.
        let fails = |edge: &Edge| self.func.blocks[edge.block].heat == Heat::FailedCheck;
        let is_check = edges.iter().any(fails) && !self.func.blocks[join].params.is_empty();
        if join != other
            || is_check
            || cost > MAX_SPECULATED_COST
            || (!is_free && self.func.blocks[join].params.iter().any(is_wide))
        {
            return false;
        }
        let condition = *condition;
        let mut edges = edges.clone();
        for (edge, _) in edges.iter_mut().zip(arms).filter(|(_, arm)| arm.is_some()) {
            *edge = self.absorb(block, edge).edges()[0].clone();
        }
        let mut b = Builder::new(self.func, block);
        let choose = |(&x, &y)| if x == y { x } else { b.select(condition, x, y) };
        let args = edges[0].args.iter().zip(&edges[1].args).map(choose).collect();
        b.terminate(Terminator::Jump(Edge { block: join, args }));
        self.in_edges[join] -= 1;
        true
    }
}
