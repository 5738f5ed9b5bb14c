//! Rebuilds any graph as nested `if`s and bottom-tested loops, with flags and no copied code.
//!
//! The result has the form of Bahmann et al. (2015), but is built in one walk of the dominator tree, as in Ramsey
//! (2022). A block with one way in goes inside the arm that leads to it. Any other follows its dominator's `if`, or
//! the loop that it is the exit of, under a test of its flag unless every path so far leads to it.
//!
//! A run of early exits would nest one level for each. So past [`FLAT_FROM`] levels, blocks follow one another, each
//! under its own flag, and only loops go deeper.

use std::collections::BTreeMap;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Block, Builder, Cfg, Dominators, Edge, EntityRef, Function, Heat, Loop, Loops, SecondaryMap, Terminator, Type,
    Value, Values,
};
use rustc_hash::FxHashMap;

use crate::reducible::{is_reducible, make_reducible};
use crate::{Copier, remove_dead_code, run_pass, use_counts};

/// Walks of the tree recurse, so callers need a stack of some kilobytes for each level.
pub const MAX_NESTING: usize = 10_000;
/// Ordinary code stays above this, and some Vulkan drivers go wrong from 80 levels on.
const FLAT_FROM: usize = 40;

/// A sequence of nodes begins and ends with a block, and every second node is one.
#[derive(Clone, Debug)]
pub enum Node {
    Block(Block),
    /// The block before branches, without arguments, to the first block of each arm. The last block of each jumps to
    /// the block after. Where one of them passes `undef`, the parameter has the shape of the other's value.
    If([Vec<Node>; 2]),
    /// The block before jumps to the first block. The last branches back to it, or else to the block after, whose
    /// parameters are the only way for a value to leave the loop.
    Loop(Vec<Node>),
}

/// The last block of `body` holds the only `return`. Passes that change the graph void `body`.
pub struct Structured {
    pub func: Function,
    pub body: Vec<Node>,
}

pub fn first_block(nodes: &[Node]) -> Block {
    as_block(nodes.first())
}

pub fn last_block(nodes: &[Node]) -> Block {
    as_block(nodes.last())
}

/// The blocks of a sequence, in order.
pub fn blocks_of(nodes: &[Node]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut stack = nodes.iter().rev().collect::<Vec<_>>();
    while let Some(node) = stack.pop() {
        match node {
            Node::Block(block) => blocks.push(*block),
            Node::If(arms) => stack.extend(arms.iter().flatten().rev()),
            Node::Loop(body) => stack.extend(body.iter().rev()),
        }
    }
    blocks
}

/// The bodies of a sequence's loops at every depth, the last first.
pub fn loops_of(nodes: &[Node]) -> impl Iterator<Item = &[Node]> {
    let mut pending: Vec<&Node> = nodes.iter().collect();
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Node::Block(_) => {}
                Node::If(arms) => pending.extend(arms.iter().flatten()),
                Node::Loop(body) => {
                    pending.extend(body);
                    return Some(&body[..]);
                }
            }
        }
    })
}

/// The arm that is taken unless a check fails.
pub fn passing_side(func: &Function, arms: &[Vec<Node>; 2]) -> Option<usize> {
    arms.iter().position(|arm| func.blocks[first_block(arm)].heat == Heat::FailedCheck).map(|failure| 1 - failure)
}

fn as_block(node: Option<&Node>) -> Block {
    let Some(&Node::Block(block)) = node else { panic!("a sequence begins and ends with a block") };
    block
}

/// Fails only where loops nest past [`MAX_NESTING`].
pub fn structurize(source: &Function) -> Result<Structured> {
    let cfg = Cfg::new(source);
    let dominators = Dominators::new(&cfg);
    if !is_reducible(&cfg, &dominators) {
        let mut source = source.clone();
        make_reducible(&mut source);
        return structurize(&source);
    }
    let mut func = source.hollow_copy();
    let params = Values::from_slice(func.params());
    let mut walk = Walk {
        b: Builder::new(&mut func, Function::ENTRY),
        copier: Copier::new(source),
        plan: Plan::new(&cfg, &dominators),
        uses_left: use_counts(source, &cfg.order),
        defined: Vec::new(),
        depth: 0,
    };
    let mut body = vec![Node::Block(Function::ENTRY)];
    let start = Pending::edge(&mut walk.b, Some(Function::ENTRY), params);
    let mut pending = walk.followers(start, vec![Function::ENTRY], &mut body)?;
    let results = pending.take_args(&mut walk.b, None, &source.result_types);
    walk.b.ret(&results);
    run_pass("structurize", &mut func, |func| {
        remove_dead_code(func);
        true
    });
    Ok(Structured { func, body })
}

/// Where each block of the source goes.
struct Plan {
    loops: Loops,
    forward_edges: SecondaryMap<Block, usize>,
    /// Those with one way in, from the same loop.
    is_inline: SecondaryMap<Block, bool>,
    dominates_others: SecondaryMap<Block, bool>,
    after_branch: SecondaryMap<Block, Vec<Block>>,
    after_loop: SecondaryMap<Loop, Vec<Block>>,
}

impl Plan {
    fn new(cfg: &Cfg, dominators: &Dominators) -> Plan {
        let mut plan = Plan {
            loops: Loops::new(cfg, dominators),
            forward_edges: SecondaryMap::new(),
            is_inline: SecondaryMap::new(),
            dominates_others: SecondaryMap::new(),
            after_branch: SecondaryMap::new(),
            after_loop: SecondaryMap::new(),
        };
        plan.forward_edges[Function::ENTRY] = 1;
        // Last first, as the lists are used as stacks.
        for &block in cfg.order[1..].iter().rev() {
            let forward = cfg.predecessors(block).iter().filter(|&&from| cfg.position(from) < cfg.position(block));
            plan.forward_edges[block] = forward.count();
            let parent = dominators.parent(block).expect("only the entry has no dominator");
            plan.dominates_others[parent] = true;
            match plan.loops.around(parent).take_while(|&id| !plan.loops.contains(id, block)).last() {
                Some(left) => plan.after_loop[left].push(block),
                None if plan.forward_edges[block] > 1 => plan.after_branch[parent].push(block),
                None => plan.is_inline[block] = true,
            }
        }
        plan
    }
}

/// A block of the source, or `None` for the return; and the index of an argument, or `None` for the flag.
type Variable = (Option<Block>, Option<usize>);

/// The edges that were taken but whose targets are still to come. An absent flag is false; an absent argument is any.
#[derive(Default)]
struct Pending {
    edges: usize,
    values: BTreeMap<Variable, Value>,
}

impl Pending {
    fn edge(b: &mut Builder, target: Option<Block>, args: Values) -> Pending {
        let args = args.into_iter().enumerate().map(|(index, value)| ((target, Some(index)), value));
        Pending { edges: 1, values: args.chain([((target, None), b.bool(true))]).collect() }
    }

    fn take_flag(&mut self, b: &mut Builder, target: Block) -> Value {
        self.values.remove(&(Some(target), None)).unwrap_or_else(|| b.bool(false))
    }

    fn take_args(&mut self, b: &mut Builder, target: Option<Block>, types: &[Type]) -> Values {
        let take = |(index, &ty)| self.values.remove(&(target, Some(index))).unwrap_or_else(|| b.func.undef(ty));
        types.iter().enumerate().map(take).collect()
    }
}

/// One side of a branch: its edge, and that edge's target if it goes inside the arm.
#[derive(Default)]
struct Arm {
    pending: Pending,
    first: Option<Block>,
}

struct Walk<'a> {
    b: Builder<'a>,
    copier: Copier<'a>,
    plan: Plan,
    uses_left: SecondaryMap<Value, u32>,
    /// The source's values, in the order of their copying. Those of a closed construct stay only while they have uses.
    defined: Vec<Value>,
    depth: usize,
}

/// Adds parameters to the block after a construct, for the values that come out of it.
struct Join {
    block: Block,
    /// Values with lower numbers were defined before the construct.
    first_inner: usize,
    args: [Values; 2],
    params: FxHashMap<[Value; 2], Value>,
}

impl Join {
    fn is_inner(&self, func: &Function, value: Value) -> bool {
        value.index() >= self.first_inner && !func.is_literal(value)
    }

    fn merge(&mut self, func: &mut Function, values: [Option<Value>; 2]) -> Value {
        let any = values[0].or(values[1]).expect("one side has a value");
        if !self.is_inner(func, any) && values.iter().flatten().all(|&value| value == any) {
            return any;
        }
        let values = values.map(|value| value.unwrap_or_else(|| func.undef(func.ty(any))));
        *self.params.entry(values).or_insert_with(|| {
            self.args.iter_mut().zip(values).for_each(|(args, value)| args.push(value));
            func.add_param(self.block, func.ty(any))
        })
    }
}

impl Walk<'_> {
    fn param_types(&self, block: Block) -> smallvec::SmallVec<[Type; 8]> {
        self.copier.types(self.copier.source.blocks[block].params.iter().copied())
    }

    fn is_flat(&self) -> bool {
        self.depth >= FLAT_FROM
    }

    /// Emits the arm's first block and all that it dominates. In flat code, those are left in `outer_todo`.
    fn arm(&mut self, arm: Arm, outer_todo: &mut Vec<Block>, out: &mut Vec<Node>) -> Result<Pending> {
        let Arm { mut pending, first } = arm;
        let Some(first) = first else { return Ok(pending) };
        if self.depth > FLAT_FROM {
            return self.enter(first, &mut pending, outer_todo, out);
        }
        let mut todo = Vec::new();
        let pending = self.enter(first, &mut pending, &mut todo, out)?;
        self.followers(pending, todo, out)
    }

    fn followers(&mut self, mut pending: Pending, mut todo: Vec<Block>, out: &mut Vec<Node>) -> Result<Pending> {
        while let Some(next) = todo.pop() {
            let edges = self.plan.forward_edges[next];
            if pending.edges == edges {
                pending = self.enter(next, &mut pending, &mut todo, out)?;
                continue;
            }
            let flag = pending.take_flag(&mut self.b, next);
            let types = self.param_types(next);
            let args = pending.take_args(&mut self.b, Some(next), &types);
            pending.edges -= edges;
            let guarded = Arm { pending: Pending::edge(&mut self.b, Some(next), args), first: Some(next) };
            pending = self.branch(flag, [guarded, Arm::default()], pending, &mut todo, out)?;
        }
        Ok(pending)
    }

    /// Emits one block, or the loop that it heads, and adds to `todo` what must follow.
    fn enter(
        &mut self,
        block: Block,
        from: &mut Pending,
        todo: &mut Vec<Block>,
        out: &mut Vec<Node>,
    ) -> Result<Pending> {
        let types = self.param_types(block);
        let args = from.take_args(&mut self.b, Some(block), &types);
        let Some(id) = self.plan.loops.headed_by(block) else { return self.copy_block(block, &args, todo, out) };
        let mut join = self.open()?;
        let mark = self.defined.len();
        let (header, params) = self.b.new_block(&types);
        self.b.jump(header, &args);
        self.b.block = header;
        let mut body = vec![Node::Block(header)];
        let mut inner_todo = Vec::new();
        let pending = self.copy_block(block, &params, &mut inner_todo, &mut body)?;
        let mut pending = self.followers(pending, inner_todo, &mut body)?;
        let again = pending.take_flag(&mut self.b, block);
        let next = pending.take_args(&mut self.b, Some(block), &types);
        pending.edges -= self.plan.loops.all[id].latches.len();
        pending.values.values_mut().for_each(|value| *value = join.merge(self.b.func, [Some(*value), None]));
        self.pass_out(mark..self.defined.len(), 0, &mut join);
        self.b.branch(again, Edge::new(header, &next), Edge::new(join.block, &join.args[0]));
        self.close(Node::Loop(body), &join, mark, out);
        todo.extend(&self.plan.after_loop[id]);
        Ok(pending)
    }

    fn open(&mut self) -> Result<Join> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let name = &self.b.func.name;
            return Err(Diagnostic::limit(format!("control flow in `{name}` nests over {MAX_NESTING} deep")));
        }
        let (args, params) = Default::default();
        Ok(Join { block: self.b.func.add_block(), first_inner: self.b.func.value_count(), args, params })
    }

    fn close(&mut self, node: Node, join: &Join, mark: usize, out: &mut Vec<Node>) {
        let still_used: Vec<Value> = self.defined.drain(mark..).filter(|&value| self.uses_left[value] > 0).collect();
        self.defined.extend(still_used);
        out.extend([node, Node::Block(join.block)]);
        self.b.block = join.block;
        self.depth -= 1;
    }

    /// Passes the values that were defined on one side of a construct, and still have uses, through its join.
    fn pass_out(&mut self, defined: std::ops::Range<usize>, side: usize, join: &mut Join) {
        for &value in self.defined[defined].iter().filter(|&&value| self.uses_left[value] > 0) {
            let mut sides = [None; 2];
            sides[side] = self.copier.bound(value);
            self.copier.bind(value, join.merge(self.b.func, sides));
        }
    }

    fn copy_block(
        &mut self,
        block: Block,
        args: &[Value],
        todo: &mut Vec<Block>,
        out: &mut Vec<Node>,
    ) -> Result<Pending> {
        let source = self.copier.source;
        let data = &source.blocks[block];
        self.copier.bind_all(data.params.iter().copied(), args);
        self.defined.extend(&data.params);
        let heat = &mut self.b.func.blocks[self.b.block].heat;
        *heat = data.heat.max(*heat);
        for inst in source.insts_in(&[block]) {
            self.copier.inst(&mut self.b, inst);
            self.defined.extend(inst.results());
        }
        source.uses_in(block).for_each(|value| self.uses_left[value] -= 1);
        let operands = self.copier.values(self.b.func, data.terminator.operands());
        let mut take = |edge: &Edge| {
            let is_back = self.plan.loops.headed_by(edge.block).is_some_and(|id| self.plan.loops.contains(id, block));
            let args = self.copier.values(self.b.func, &edge.args);
            let inline = (self.plan.is_inline[edge.block] && !is_back).then_some(edge.block);
            Arm { pending: Pending::edge(&mut self.b, Some(edge.block), args), first: inline }
        };
        match &data.terminator {
            Terminator::Unreachable => Ok(Pending::default()),
            Terminator::Return(_) => Ok(Pending::edge(&mut self.b, None, operands)),
            Terminator::Jump(edge) => {
                let arm = take(edge);
                todo.extend(arm.first);
                Ok(arm.pending)
            }
            Terminator::Branch(_, edges) => {
                let mut arms = [take(&edges[0]), take(&edges[1])];
                todo.extend(&self.plan.after_branch[block]);
                if self.is_flat() {
                    let put_off = |arm: &mut Arm| arm.first.take_if(|first| self.plan.dominates_others[*first]);
                    todo.extend(arms.iter_mut().rev().filter_map(put_off));
                }
                self.branch(operands[0], arms, Pending::default(), todo, out)
            }
        }
    }

    /// Emits an `if`. `bypassing` holds the edges of the work-items that take the second arm only to skip the first.
    fn branch(
        &mut self,
        condition: Value,
        arms: [Arm; 2],
        mut bypassing: Pending,
        todo: &mut Vec<Block>,
        out: &mut Vec<Node>,
    ) -> Result<Pending> {
        if let [Arm { pending: first, first: None }, Arm { pending: second, first: None }] = arms {
            Self::combine(&mut self.b, [first, second], &mut bypassing, |b, values| match values {
                [Some(x), Some(y)] => b.select(condition, x, y),
                [x, y] => x.or(y).expect("one side has a value"),
            });
            return Ok(bypassing);
        }
        let mut join = self.open()?;
        let mut marks = vec![self.defined.len()];
        let starts = [self.b.func.add_block(), self.b.func.add_block()];
        self.b.branch(condition, starts[0], starts[1]);
        let mut bodies = starts.map(|start| vec![Node::Block(start)]);
        let mut taken = [(); 2].map(|()| Pending::default());
        for (side, arm) in arms.into_iter().enumerate() {
            self.b.block = starts[side];
            taken[side] = self.arm(arm, todo, &mut bodies[side])?;
            marks.push(self.defined.len());
        }
        self.b.block = join.block;
        Self::combine(&mut self.b, taken, &mut bypassing, |b, values| match values {
            [Some(x), Some(y)] if b.ty(x).is_bool() && !join.is_inner(b.func, x) && !join.is_inner(b.func, y) => {
                b.select(condition, x, y)
            }
            _ => join.merge(b.func, values),
        });
        (0..2).for_each(|side| self.pass_out(marks[side]..marks[side + 1], side, &mut join));
        for (body, args) in bodies.iter().zip(&join.args) {
            self.b.func.blocks[last_block(body)].terminator = Terminator::Jump(Edge::new(join.block, args));
        }
        self.close(Node::If(bodies), &join, marks[0], out);
        Ok(bypassing)
    }

    /// Adds two arms' edges to `all`, whose own values count as the second arm's.
    fn combine(
        b: &mut Builder,
        [first, mut second]: [Pending; 2],
        all: &mut Pending,
        mut merge: impl FnMut(&mut Builder, [Option<Value>; 2]) -> Value,
    ) {
        all.edges += first.edges + second.edges;
        let mut pairs = Vec::new();
        for (variable, value) in first.values {
            let other = second.values.remove(&variable).or_else(|| all.values.get(&variable).copied());
            pairs.push((variable, [Some(value), other]));
        }
        pairs.extend(second.values.into_iter().map(|(variable, value)| (variable, [None, Some(value)])));
        for (variable, values) in pairs {
            let absent = variable.1.is_none().then(|| b.bool(false));
            all.values.insert(variable, merge(b, values.map(|value| value.or(absent))));
        }
    }
}
