//! Walks the structured code, and passes values along its edges.
//!
//! A parameter becomes, in this order: its first lane unless it is varying, one test if it is a guess, and its chunks
//! if it is a guess or varying.

use std::iter::{RepeatN, repeat_n};

use lanewise_kir::{Block, Edge, Op, Terminator, Type, Value, Values};
use lanewise_opt::{Node, Shape, first_block, last_block};

use super::{Wide, Widener};

fn has_chunks(shape: Shape) -> bool {
    shape.is_guess() || shape == Shape::Varying
}

impl<'a> Widener<'a, '_> {
    pub(super) fn sequence(&mut self, nodes: &[Node]) {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => self.block(*block),
                Node::If(arms) => self.emit_if(last_block(&nodes[..index]), arms, first_block(&nodes[index + 1..])),
                Node::Loop(body) => self.emit_loop(last_block(&nodes[..index]), body),
            }
        }
    }

    pub(super) fn edge_from(&self, block: Block, index: usize) -> &'a Edge {
        &self.source.blocks[block].terminator.edges()[index]
    }

    pub(super) fn condition_of(&self, block: Block) -> Value {
        let Terminator::Branch(condition, _) = self.source.blocks[block].terminator else {
            unreachable!("the block branches")
        };
        condition
    }

    /// The scalar that decides a branch which is not divergent.
    pub(super) fn uniform_condition(&mut self, block: Block) -> Value {
        let condition = self.condition_of(block);
        assert!(self.rely_on(condition), "a branch on a guess is uniform only where the gang can restart");
        self.first(condition)
    }

    /// A mask has 1, 2 or 4 chunks.
    pub(super) fn any_lane(&mut self, mask: &Values) -> Value {
        let pairs: Values = mask.chunks(2).map(|pair| self.b.or(pair[0], pair[pair.len() - 1])).collect();
        let all = self.b.or(pairs[0], pairs[pairs.len() - 1]);
        self.b.op(Op::AnyLane, &[all])
    }

    /// The values that stand for `arg` where it is passed to `param`.
    pub(super) fn pass(&mut self, param: Value, arg: Value) -> Values {
        let shape = self.shapes.of(param);
        let mut passed = Values::new();
        if shape != Shape::Varying {
            passed.push(self.first(arg));
        }
        if shape.is_guess() {
            passed.push(match self.source.is_undef(arg) {
                true => self.b.func.undef(Type::I1),
                false => self.all_of(&self.values[arg].guards.clone()),
            });
        }
        if has_chunks(shape) {
            passed.extend(self.travelling(arg));
        }
        passed
    }

    /// The vectors in which a value goes along an edge.
    pub(super) fn travelling(&mut self, value: Value) -> Values {
        if self.travels_packed(self.source.ty(value)) { self.packed(value) } else { self.chunks(value) }
    }

    /// Their types.
    pub(super) fn travelling_types(&self, value: Value) -> RepeatN<Type> {
        match self.source.ty(value) {
            ty if self.travels_packed(ty) => repeat_n(self.register_of(ty.bits()), self.register_count(ty, ty.bits())),
            ty => repeat_n(self.wide_type(value), self.chunks_of_type(ty)),
        }
    }

    pub(super) fn pass_all(&mut self, edge: &Edge) -> Values {
        let pairs = self.source.blocks[edge.block].params.iter().zip(&edge.args);
        pairs.flat_map(|(&param, &arg)| self.pass(param, arg)).collect()
    }

    /// Gives each of `block`'s parameters its share of the passed values.
    pub(super) fn receive_all(&mut self, block: Block, passed: &mut impl Iterator<Item = Value>) {
        for &param in &self.source.blocks[block].params {
            let shape = self.shapes.of(param);
            let first = if shape == Shape::Varying { None } else { passed.next() };
            let guards = passed.take(shape.is_guess().into()).collect();
            let vectors = passed.take(if has_chunks(shape) { self.travelling_types(param).len() } else { 0 }).collect();
            self.values[param] = Wide { first, guards, ..self.holding(vectors) };
        }
    }

    /// A new block with parameters like `values`.
    pub(super) fn block_for(&mut self, values: &[Value]) -> (Block, Values) {
        let types: Vec<Type> = values.iter().map(|&value| self.b.ty(value)).collect();
        self.b.new_block(&types)
    }
}
