//! Finds the pointers and indices that walk through a loop with barriers, all work-items at one pace. Each becomes its
//! first value plus a distance that the group shares. It is then computed again after each barrier, where it would have
//! been saved for each work-item and have lost its shape. Keeps the graph.

use lanewise_kir::{Block, Builder, Function, SecondaryMap, Value};
use lanewise_opt::{Node, Shapes, Structured, Substitution, blocks_of, first_block, last_block};

use super::MAX_RECOMPUTED;
use crate::induction::{Induction, Inductions};

struct Walker {
    induction: Induction,
    /// The blocks before the loop, at its head and at its end.
    blocks: [Block; 3],
}

/// `costs` are those of computing each value from parameters and ids.
pub fn share_distances(code: &mut Structured, in_group: &Shapes, costs: &SecondaryMap<Value, u32>) -> bool {
    let inductions = Inductions::new(code);
    let gains = |induction: &&Induction| {
        !in_group.is_uniform(induction.first)
            && in_group.is_uniform(induction.step)
            && code.func.ty(induction.step).bits() == code.func.ty(induction.first).bits()
            && costs[induction.first] < MAX_RECOMPUTED
    };
    let mut walkers = Vec::new();
    let mut sequences = vec![&code.body];
    while let Some(nodes) = sequences.pop() {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::If(arms) => sequences.extend(arms),
                Node::Loop(body) if super::placement::has_barrier(&code.func, &blocks_of(body)) => {
                    let blocks = [last_block(&nodes[..index]), first_block(body), last_block(body)];
                    let own = inductions.of_loop(blocks[1]).into_iter().flat_map(|facts| &facts.inductions);
                    walkers.extend(own.filter(gains).map(|&induction| Walker { induction, blocks }));
                    sequences.push(body);
                }
                _ => {}
            }
        }
    }
    let mut replaced = Substitution::default();
    for walker in &walkers {
        replaced.set(walker.induction.param, add_distance(&mut code.func, walker));
    }
    replaced.apply(&mut code.func, &blocks_of(&code.body));
    !walkers.is_empty()
}

/// Gives what stands for the walker.
fn add_distance(func: &mut Function, walker: &Walker) -> Value {
    let Induction { first, step, .. } = walker.induction;
    let [before, header, latch] = walker.blocks;
    let ty = func.ty(step);
    let distance = func.add_param(header, ty);
    let zero = func.constant(ty, 0);
    func.blocks[before].terminator.edges_mut()[0].args.push(zero);
    let next = Builder::new(func, latch).add(distance, step);
    func.blocks[latch].terminator.edges_mut()[0].args.push(next);

    let rest = std::mem::take(&mut func.blocks[header].insts);
    let b = &mut Builder::new(func, header);
    let value = if b.ty(first).is_ptr() { b.ptr_add(first, distance) } else { b.add(first, distance) };
    func.blocks[header].insts.extend(rest);
    value
}
