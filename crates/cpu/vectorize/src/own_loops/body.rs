//! Copies a loop's body into a function of its own, in which the global id is the number of the round.

use lanewise_kir::{Align, Block, Builder, Flags, Function, Op, Query, Space, Type, Value};
use lanewise_opt::{Copier, simplify};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Carried, Input};
use crate::place::{element, lane_id};

/// `blocks` are the loop's, in order.
pub fn extract(source: &Function, blocks: &[Block], carried: &[Carried]) -> (Function, Vec<Input>) {
    let own_type = |carried: &Carried| match carried {
        Carried::Induction(induction) => source.ty(induction.param),
        Carried::Reduction(_) => Type::ptr64(Space::Private),
    };
    let types: Vec<Type> = carried.iter().map(own_type).collect();
    let mut func = Function::new(&source.name, &types, &[]);
    func.span = source.span;
    let own_params = func.params().to_vec();
    let mut copier = Copier::new(source);
    let mut inputs = take_inputs(&mut func, &mut copier, blocks);

    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let mut cells = Vec::new();
    for ((carried, &own), &param) in carried.iter().zip(&own_params).zip(&source.blocks[blocks[0]].params) {
        let value = match carried {
            Carried::Induction(induction) => {
                let step = copier.value(b.func, induction.step);
                let round = b.pure(Op::Query(Query::GlobalId, 0), Flags::NONE, &[], Type::I64);
                after_rounds(b, own, step, round)
            }
            Carried::Reduction(reduction) => {
                let lane = lane_id(b);
                let cell = element(b, own, lane, reduction.ty.bytes().into());
                cells.push((cell, reduction.next));
                b.load(reduction.ty, cell, Align::of(4))
            }
        };
        copier.bind(param, value);
    }

    let mut copies = FxHashMap::from_iter([(blocks[0], Function::ENTRY)]);
    for &block in &blocks[1..] {
        let params = source.blocks[block].params.iter().copied();
        let (copy, new_params) = b.new_block(&copier.types(params.clone()));
        copier.bind_all(params, &new_params);
        b.func.blocks[copy].heat = source.blocks[block].heat;
        copies.insert(block, copy);
    }
    for (index, &block) in blocks.iter().enumerate() {
        b.block = copies[&block];
        for data in source.insts_in(&[block]) {
            if matches!(data.op, Op::Query(..) | Op::LaneId | Op::GangId) {
                let ty = source.ty(data.result());
                inputs.push(Input::Id(data.op, ty));
                copier.bind(data.result(), b.func.add_param(Function::ENTRY, ty));
            } else {
                copier.inst(b, data);
            }
        }
        if index + 1 < blocks.len() {
            let mut terminator = source.blocks[block].terminator.clone();
            terminator.map_uses(|value| copier.value(b.func, value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.block = copies[&edge.block]);
            b.terminate(terminator);
        }
    }
    for (cell, next) in cells {
        let next = copier.value(b.func, next);
        b.store(cell, next, Align::of(4));
    }
    b.ret(&[]);
    // A lane's partial sum may overflow where the whole one does not.
    func.insts.values_mut().for_each(|data| data.flags = data.flags.without(Flags::NSW | Flags::NUW));
    simplify(&mut func);
    (func, inputs)
}

/// `first + rounds * step`, where `rounds` is an `i64`.
pub fn after_rounds(b: &mut Builder, first: Value, step: Value, rounds: Value) -> Value {
    let rounds = b.cast(Op::Trunc, rounds, b.ty(step));
    let growth = b.mul(rounds, step);
    b.op(if b.ty(first).is_ptr() { Op::PtrAdd } else { Op::Add }, &[first, growth])
}

/// Gives the function a parameter for each value that the blocks use and do not make.
fn take_inputs(func: &mut Function, copier: &mut Copier, blocks: &[Block]) -> Vec<Input> {
    let source = copier.source;
    let params = blocks.iter().flat_map(|&block| source.blocks[block].params.iter().copied());
    let mut is_known: FxHashSet<Value> =
        params.chain(source.insts_in(blocks).flat_map(|data| data.results())).collect();
    let mut inputs = Vec::new();
    for value in blocks.iter().flat_map(|&block| source.uses_in(block)) {
        if !source.is_literal(value) && is_known.insert(value) {
            copier.bind(value, func.add_param(Function::ENTRY, source.ty(value)));
            inputs.push(Input::Value(value));
        }
    }
    inputs
}
