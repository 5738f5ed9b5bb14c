//! One walk down the dominator tree that folds, numbers values, reuses loaded and stored values, decides branches
//! and finds parameters that always get the same value. It keeps every block's parameter list.

use lanewise_kir::{
    Block, Builder, Cfg, Dominators, Flags, Function, Inst, Op, SecondaryMap, Terminator, Type, Value, ValueDef, Values,
};
use rustc_hash::FxHashMap;

use crate::{Access, Substitution, may_alias};

/// How many accesses are remembered along a chain of blocks.
const REMEMBERED: usize = 32;

type Memory = Vec<(Access, Values)>;

struct Walk<'a> {
    b: Builder<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    substitution: Substitution,
    /// The blocks that the walk has finished and found reachable.
    reached: SecondaryMap<Block, bool>,
    defined_in: SecondaryMap<Value, Option<Block>>,
    /// A condition's value in the blocks that one block dominates.
    facts: SecondaryMap<Value, Option<(Block, bool)>>,
    invariant_loads: FxHashMap<(Value, Type, usize), (Inst, Block)>,
    memory_on_entry: FxHashMap<Block, Memory>,
}

/// Says whether another walk may find more, because a branch was decided.
pub fn number_values(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let defined_in = func.value_map();
    let mut walk = Walk {
        b: Builder::with_dominators(func, &dominators),
        cfg: &cfg,
        dominators: &dominators,
        substitution: Substitution::default(),
        reached: SecondaryMap::new(),
        defined_in,
        facts: SecondaryMap::new(),
        invariant_loads: FxHashMap::default(),
        memory_on_entry: FxHashMap::default(),
    };
    let mut decided = false;
    for &block in &dominators.preorder {
        if walk.enter(block) {
            decided |= walk.visit(block);
        }
    }
    let is_same_round = |&header: &Block| {
        let params = &walk.b.func.blocks[header].params;
        let back = cfg.predecessors(header).iter().any(|&from| cfg.position(from) >= cfg.position(header));
        let is_new = |&i: &usize| walk.substitution.get(params[i]) == params[i];
        back && walk.reached[header]
            && (0..params.len()).filter(is_new).any(|i| walk.only_incoming(header, i).is_some())
    };
    decided || cfg.order.iter().any(is_same_round)
}

impl Walk<'_> {
    /// The argument lists on the edges to `block` that can still be taken.
    fn incoming(&self, block: Block) -> impl Iterator<Item = &Values> {
        let is_back = move |from| self.cfg.position(from) >= self.cfg.position(block);
        let from = self.cfg.predecessors(block).iter().filter(move |&&from| self.reached[from] || is_back(from));
        let edges = from.flat_map(|&from| self.b.func.blocks[from].terminator.edges());
        edges.filter(move |edge| edge.block == block).map(|edge| &edge.args)
    }

    fn only_incoming(&self, block: Block, index: usize) -> Option<Value> {
        let func = &*self.b.func;
        let param = func.blocks[block].params[index];
        let mut others = self.incoming(block).map(|args| self.substitution.get(args[index])).filter(|&x| x != param);
        let mut only = others.next()?;
        let mut saw_undef = false;
        for value in others {
            match (func.is_undef(only), func.is_undef(value)) {
                _ if value == only => {}
                (true, _) => (only, saw_undef) = (value, true),
                (_, true) => saw_undef = true,
                _ => return None,
            }
        }
        let is_above = |home: Block| home != block && self.dominators.dominates(home, block);
        let home = if let ValueDef::Param(home) = func.def(only) { Some(home) } else { self.defined_in[only] };
        let from_one_edge = !saw_undef && self.cfg.predecessors(block).len() == 1;
        (func.is_literal(only) || from_one_edge || home.is_some_and(is_above)).then_some(only)
    }

    /// Says whether the block is still reachable.
    fn enter(&mut self, block: Block) -> bool {
        let leads_here = |from: Block| self.b.func.blocks[from].terminator.edges().iter().any(|x| x.block == block);
        let is_live = |&from: &Block| match self.cfg.position(from) >= self.cfg.position(block) {
            true => !self.dominators.dominates(block, from),
            false => self.reached[from] && leads_here(from),
        };
        if block != Function::ENTRY && !self.cfg.predecessors(block).iter().any(is_live) {
            // A cycle with several entries may still seem to lead from here into live blocks.
            self.b.func.blocks[block].terminator = Terminator::Unreachable;
            return false;
        }
        for index in 0..self.b.func.blocks[block].params.len() {
            if let Some(value) = self.only_incoming(block, index) {
                self.substitution.set(self.b.func.blocks[block].params[index], value);
            }
        }
        if let &[from] = self.cfg.predecessors(block)
            && let Terminator::Branch(condition, edges) = &self.b.func.blocks[from].terminator
        {
            self.facts[*condition] = Some((block, edges[0].block == block));
        }
        true
    }

    fn resolve(&mut self, value: Value) -> Value {
        let value = self.substitution.get(value);
        match self.facts[value] {
            Some((below, truth)) if self.dominators.dominates(below, self.b.block) => self.b.bool(truth),
            _ => value,
        }
    }

    fn visit(&mut self, block: Block) -> bool {
        self.b.block = block;
        let mut memory = self.memory_on_entry.remove(&block).unwrap_or_default();
        for inst in std::mem::take(&mut self.b.func.blocks[block].insts) {
            for index in 0..self.b.func.insts[inst].args.len() {
                self.b.func.insts[inst].args[index] = self.resolve(self.b.func.insts[inst].args[index]);
            }
            let data = &self.b.func.insts[inst];
            if data.op.is_pure() && data.results().len() == 1 {
                let old = data.result();
                self.substitution.set(old, self.b.reinsert(inst));
            } else if let Some(values) = self.reuse_memory(inst, &mut memory) {
                self.b.func.insts[inst].results().zip(values).for_each(|(old, new)| self.substitution.set(old, new));
            } else {
                self.b.func.blocks[block].insts.push(inst);
            }
        }
        for result in self.b.func.insts_in(&[block]).flat_map(|data| data.results()) {
            self.defined_in[result] = Some(block);
        }
        let mut terminator = std::mem::take(&mut self.b.func.blocks[block].terminator);
        terminator.map_uses(|value| self.resolve(value));
        let decided = self.decide(&mut terminator);
        for edge in terminator.edges().iter().filter(|edge| self.cfg.predecessors(edge.block).len() == 1) {
            self.memory_on_entry.insert(edge.block, memory.clone());
        }
        self.b.terminate(terminator);
        self.reached[block] = true;
        decided
    }

    fn decide(&mut self, terminator: &mut Terminator) -> bool {
        let Terminator::Branch(condition, edges) = terminator else { return false };
        if let Some((positive, _)) = self.b.func.made_with_const(*condition, Op::Xor) {
            *condition = positive;
            edges.swap(0, 1);
        }
        if !self.b.func.is_literal(*condition) {
            return false;
        }
        *terminator = Terminator::Jump(edges[usize::from(self.b.func.as_const(*condition) != Some(1))].clone());
        true
    }

    /// The results of a load, if they are at hand. Otherwise notes what the instruction does to memory.
    fn reuse_memory(&mut self, inst: Inst, memory: &mut Memory) -> Option<Values> {
        let func = &*self.b.func;
        let block = self.b.block;
        let data = &func.insts[inst];
        let Some(access) = Access::of(func, data) else {
            if data.must_run() {
                memory.clear();
            }
            return None;
        };
        let values: Values = match data.op {
            Op::Load(_) => data.results().collect(),
            op => {
                memory.retain(|(known, _)| !may_alias(func, known, &access));
                Values::from_slice(&data.args[1..]).into_iter().filter(|_| matches!(op, Op::Store(_))).collect()
            }
        };
        let ty = func.ty(*values.first()?);
        if data.op.reads_memory() {
            let key = (data.args[0], ty, values.len());
            match self.invariant_loads.get(&key) {
                Some(&(first, home)) if self.dominators.dominates(home, block) => {
                    return Some(func.insts[first].results().collect());
                }
                _ if data.flags.has(Flags::INVARIANT) => _ = self.invariant_loads.insert(key, (inst, block)),
                _ => {}
            }
            let part_of = |(known, held): &(Access, Values)| {
                let same_kind = known.base == access.base && func.ty(held[0]) == ty;
                let skip = usize::try_from(access.offset.checked_sub(known.offset)?).ok().filter(|_| same_kind)?;
                let first = skip.is_multiple_of(ty.bytes() as usize).then(|| skip / ty.bytes() as usize)?;
                held.get(first..first + values.len()).map(Values::from_slice)
            };
            if let Some(found) = memory.iter().find_map(part_of) {
                return Some(found);
            }
        }
        if memory.len() == REMEMBERED {
            memory.remove(0);
        }
        memory.push((access, values));
        None
    }
}
