//! Branches and loops. A uniform one stays a branch. A divergent `if` runs both arms under masks and blends, and a
//! divergent loop runs until no lane is left in it.

use lanewise_kir::{Block, Edge, Flags, Function, Op, Terminator, Type, Value, Values};
use lanewise_opt::{Node, Shape, first_block, last_block};

use super::{Wide, Widener};

/// An arm that costs more is skipped when no lane takes it.
const MAX_UNGUARDED_COST: usize = 16;

fn edge_from(func: &Function, block: Block, index: usize) -> &Edge {
    &func.blocks[block].terminator.edges()[index]
}

fn condition_of(func: &Function, block: Block) -> Value {
    let Terminator::Branch(condition, _) = func.blocks[block].terminator else { unreachable!("the block branches") };
    condition
}

impl Widener<'_, '_> {
    pub(super) fn sequence(&mut self, nodes: &[Node]) {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => self.block(*block),
                Node::If(arms) => match (last_block(&nodes[..index]), first_block(&nodes[index + 1..])) {
                    (before, after) if let Some(side) = self.shapes.passing_arm(before) => {
                        self.require(condition_of(self.source, before), side == 0);
                        self.sequence(&arms[side]);
                        let passed = self.pass_all(edge_from(self.source, last_block(&arms[side]), 0));
                        self.receive_all(after, &mut passed.into_iter());
                    }
                    (before, after) if self.shapes.is_divergent(before) => self.divergent_if(before, arms, after),
                    (before, after) => self.uniform_if(before, arms, after),
                },
                Node::Loop(body) => self.emit_loop(last_block(&nodes[..index]), body),
            }
        }
    }

    /// The values that stand for `arg` where it is passed to `param`.
    fn pass(&mut self, param: Value, arg: Value) -> Values {
        let shape = self.shapes.of(param);
        let mut passed = Values::new();
        if shape != Shape::Varying {
            passed.push(self.first(arg));
        }
        if shape.is_guess() {
            let guard = if self.source.is_undef(arg) {
                self.b.func.undef(Type::I1)
            } else {
                self.all_of(&self.values[arg].guards.clone())
            };
            passed.push(guard);
        }
        if shape.is_guess() || shape == Shape::Varying {
            passed.extend(self.chunks(arg));
        }
        passed
    }

    fn pass_all(&mut self, edge: &Edge) -> Values {
        let pairs = self.source.blocks[edge.block].params.iter().zip(&edge.args);
        pairs.flat_map(|(&param, &arg)| self.pass(param, arg)).collect()
    }

    /// Takes `param`'s share of passed values.
    fn receive(&mut self, param: Value, passed: &mut impl Iterator<Item = Value>) {
        let shape = self.shapes.of(param);
        let first = if shape == Shape::Varying { None } else { passed.next() };
        let guards = passed.take(shape.is_guess().into()).collect();
        let chunks = passed.take(if first.is_none() || shape.is_guess() { self.chunk_count() } else { 0 }).collect();
        self.values[param] = Wide { first, guards, chunks };
    }

    fn receive_all(&mut self, block: Block, passed: &mut impl Iterator<Item = Value>) {
        self.source.blocks[block].params.iter().for_each(|&param| self.receive(param, passed));
    }

    /// A new block with parameters like `values`.
    pub(super) fn block_for(&mut self, values: &[Value]) -> (Block, Values) {
        let types: Vec<Type> = values.iter().map(|&value| self.b.ty(value)).collect();
        self.b.new_block(&types)
    }

    fn uniform_condition(&mut self, block: Block) -> Value {
        let condition = condition_of(self.source, block);
        assert!(self.rely_on(condition), "a branch on a guess is uniform only where the gang can restart");
        self.first(condition)
    }

    fn uniform_if(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) {
        let (condition, starts) = (self.uniform_condition(before), [(); 2].map(|()| self.b.func.add_block()));
        self.b.branch(condition, starts[0], starts[1]);
        let mut join = None;
        for (arm, start) in arms.iter().zip(starts) {
            self.b.block = start;
            self.sequence(arm);
            let passed = self.pass_all(edge_from(self.source, last_block(arm), 0));
            let (block, _) = join.get_or_insert_with(|| self.block_for(&passed));
            self.b.jump(*block, &passed);
        }
        let (block, passed) = join.expect("there are two arms");
        self.b.block = block;
        self.receive_all(after, &mut passed.into_iter());
    }

    pub(super) fn any_lane(&mut self, mask: &Values) -> Value {
        let pairs: Values = mask.chunks(2).map(|pair| self.b.or(pair[0], pair[pair.len() - 1])).collect();
        let all = self.b.or(pairs[0], pairs[pairs.len() - 1]);
        self.b.op(Op::AnyLane, &[all])
    }

    /// Whether an arm is cheap, and harmless with no lane on.
    fn may_run_idle(&self, arm: &[Node]) -> bool {
        let [Node::Block(block)] = arm else { return false };
        let cost = self.source.insts_in(std::slice::from_ref(block)).map(|data| match data.op {
            Op::Load(_) | Op::Store(_) if self.shapes.of(data.args[0]).step().is_some_and(|step| step != 0) => 6,
            Op::FDiv | Op::Sqrt | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 12,
            op if op.is_pure() => 1,
            _ => MAX_UNGUARDED_COST + 1,
        });
        cost.sum::<usize>() <= if self.source.blocks[*block].is_cold() { 0 } else { MAX_UNGUARDED_COST }
    }

    fn divergent_if(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) {
        let (source, outer) = (self.source, self.gang.mask.clone());
        let taken = self.chunks(condition_of(source, before));
        let sides = [taken.clone(), taken.iter().map(|&chunk| self.b.not(chunk)).collect()];
        let params = &source.blocks[after].params;
        // An empty arm goes first, so that the blend is skipped along with the other one.
        let is_empty = matches!(arms[1][..], [Node::Block(only)] if source.blocks[only].insts.is_empty());
        let mut results: Vec<Values> = Vec::new();
        for side in if is_empty { [1, 0] } else { [0, 1] } {
            let (arm, args) = (&arms[side], &edge_from(source, last_block(&arms[side]), 0).args);
            self.gang.mask = self.lanewise(Op::And, Flags::NONE, &[&outer, &sides[side]], self.b.ty(outer[0]));
            let guard = (!self.may_run_idle(arm)).then(|| (self.any_lane(&self.gang.mask.clone()), self.b.block));
            let start = guard.map(|_| self.b.func.add_block());
            self.b.block = start.unwrap_or(self.b.block);
            self.sequence(arm);
            let passed: Vec<Values> = params.iter().zip(args).map(|(&param, &arg)| self.pass(param, arg)).collect();
            if results.is_empty() {
                let mut unset = |&value: &Value| self.b.func.undef(self.b.ty(value));
                results = passed.iter().map(|values| values.iter().map(&mut unset).collect()).collect();
            }
            let skipped: Values = results.iter().flatten().copied().collect();
            for (((result, new), &param), &arg) in results.iter_mut().zip(passed).zip(params).zip(args) {
                if self.shapes.of(param) == Shape::Varying {
                    *result = self.select(&sides[side], &new, result);
                } else if !source.is_undef(arg) {
                    *result = new;
                }
            }
            if let Some(((any, from), start)) = guard.zip(start) {
                let (join, merged) = self.block_for(&skipped);
                self.b.jump(join, &results.iter().flatten().copied().collect::<Values>());
                self.b.func.blocks[from].terminator =
                    Terminator::Branch(any, [start.into(), Edge::new(join, &skipped)]);
                self.b.func.blocks[start].heat = source.blocks[first_block(arm)].heat;
                self.b.block = join;
                results.iter_mut().flatten().zip(merged).for_each(|(result, value)| *result = value);
            }
        }
        self.gang.mask = outer;
        self.receive_all(after, &mut results.into_iter().flatten());
    }

    fn emit_loop(&mut self, before: Block, body: &[Node]) {
        let (source, header, latch) = (self.source, first_block(body), last_block(body));
        let (back, exit) = (edge_from(source, latch, 0), edge_from(source, latch, 1));
        let outer = self.gang.mask.clone();
        let (is_divergent, count) = (self.shapes.is_divergent(latch), self.chunk_count());
        // A varying value that goes round the loop can also hold the results of the lanes that have left.
        let holder = |value: &Value| {
            let mut carried = source.blocks[header].params.iter().zip(&back.args);
            carried.find(|&(&param, arg)| arg == value && self.shapes.of(param) == Shape::Varying).map(|pair| *pair.0)
        };
        let holders: Vec<Option<Value>> = exit.args.iter().map(holder).collect();
        let mut first = self.pass_all(edge_from(source, before, 0));
        if is_divergent {
            first.extend_from_slice(&outer);
            for (&value, _) in exit.args.iter().zip(&holders).filter(|pair| pair.1.is_none()) {
                first.extend(std::iter::repeat_n(self.b.func.undef(self.wide_type(value)), count));
            }
        }
        let ((head, current), done) = (self.block_for(&first), self.b.func.add_block());
        self.b.jump(head, &first);
        self.b.block = head;
        let mut current = current.into_iter();
        self.receive_all(header, &mut current);
        if is_divergent {
            self.gang.mask = current.by_ref().take(count).collect();
        }
        self.sequence(body);
        let (again, next, results) = if is_divergent {
            let (mask, mut kept, mut results) = (self.gang.mask.clone(), Values::new(), Values::new());
            // A test that all lanes share, such as a limit on the rounds, needs no mask.
            let condition = condition_of(source, latch);
            let mut halves = source.made_by(condition, Op::And).into_iter().flat_map(|[x, y]| [(x, y), (y, x)]);
            let (shared, own) = match halves.find(|&(shared, _)| self.shapes.is_uniform(shared)) {
                Some((shared, own)) => (self.first(shared), own),
                None => (self.b.bool(true), condition),
            };
            let stays = self.chunks(own);
            let staying = self.lanewise(Op::And, Flags::NONE, &[&mask, &stays], self.b.ty(mask[0]));
            let mut held = Vec::new();
            for (&value, &holder) in exit.args.iter().zip(&holders) {
                let old = holder.map_or_else(|| current.by_ref().take(count).collect(), |param| self.chunks(param));
                let new = self.chunks(value);
                let blended = self.select(&mask, &new, &old);
                results.extend_from_slice(&blended);
                match holder {
                    Some(param) => held.push((param, blended)),
                    None => kept.extend(blended),
                }
            }
            let mut next = Values::new();
            for (&param, &arg) in source.blocks[header].params.iter().zip(&back.args) {
                let blended = held.iter().find(|pair| pair.0 == param).map(|pair| pair.1.clone());
                next.extend(blended.unwrap_or_else(|| self.pass(param, arg)));
            }
            next.extend(staying.iter().copied().chain(kept));
            let (any, going_on) = (self.any_lane(&staying), self.b.func.add_block());
            self.b.branch(shared, going_on, done);
            self.b.block = going_on;
            (any, next, results)
        } else {
            (self.uniform_condition(latch), self.pass_all(back), self.pass_all(exit))
        };
        self.b.branch(again, Edge::new(head, &next), done);
        self.b.block = done;
        self.gang.mask = outer;
        self.receive_all(exit.block, &mut results.into_iter());
    }
}
