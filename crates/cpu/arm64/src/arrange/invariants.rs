//! Takes out of a loop what selection put there though it never changes: constants, and scalars spread over lanes.

use lanewise_kir::Effects;
use regalloc2::{RegClass, VReg};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::factors::{factors_only, packed_count};
use super::{Blocks, Nest, pressure};
use crate::inst::{GENERAL, Inst, Reference, VECTOR};
use crate::registers::{GENERAL_COUNT, VECTOR_COUNT};

/// The allocator needs some room to move values about.
const SPARE_REGISTERS: usize = 1;

/// Registers whose instructions were dropped, each with the one that holds the same.
#[derive(Default)]
pub(super) struct Twins(FxHashMap<VReg, VReg>);

impl Twins {
    pub(super) fn rename(&self, inst: &mut Inst) {
        inst.rename_inputs(|input| self.0.get(&input).copied().unwrap_or(input));
    }
}

/// The same for instructions that give the same.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    steps: SmallVec<[(u32, Reference); 1]>,
    inputs: SmallVec<[VReg; 2]>,
}

fn key_of(inst: &Inst) -> Key {
    Key {
        steps: inst.steps.iter().map(|step| (step.opcode.bits, step.reference)).collect(),
        inputs: inst.inputs().collect(),
    }
}

/// How many more registers of a class the loop can keep.
fn room(blocks: &Blocks, nest: &Nest, class: RegClass, factors: &FxHashSet<VReg>) -> usize {
    let is_kept = |register: VReg| blocks.is_from_outside(register, nest);
    let inputs = blocks.hot_insts(nest).flat_map(Inst::inputs);
    let kept: FxHashSet<VReg> =
        inputs.filter(|&input| input.class() == class && is_kept(input) && !factors.contains(&input)).collect();
    let peak =
        |&block: &usize| pressure::peak(blocks, blocks.insts[block].iter(), class, |register| !is_kept(register));
    let count = if class == VECTOR { VECTOR_COUNT.saturating_sub(packed_count(factors.len())) } else { GENERAL_COUNT };
    count.saturating_sub(SPARE_REGISTERS + kept.len() + nest.hot.iter().map(peak).max().unwrap_or(0))
}

/// Moves each instruction that `is_wanted` and that reads only what comes from outside.
fn move_out(blocks: &mut Blocks, nest: &Nest, twins: &mut Twins, is_wanted: impl Fn(&Inst) -> bool) {
    let mut moved = FxHashMap::<Key, VReg>::default();
    for &block in &nest.hot {
        for mut inst in std::mem::take(&mut blocks.insts[block]) {
            twins.rename(&mut inst);
            let is_invariant =
                inst.effects == Effects::None && inst.inputs().all(|input| blocks.is_from_outside(input, nest));
            let Some(result) = inst.results().next().filter(|_| is_invariant && is_wanted(&inst)) else {
                blocks.insts[block].push(inst);
                continue;
            };
            let first = *moved.entry(key_of(&inst)).or_insert(result);
            if first == result {
                blocks.append(nest.before, inst);
            } else {
                twins.0.insert(result, first);
            }
        }
    }
}

pub(super) fn hoist(blocks: &mut Blocks, nest: &Nest, twins: &mut Twins) {
    // Factors share registers, so they always go.
    let factors = factors_only(blocks, nest);
    move_out(blocks, nest, twins, |inst| {
        !pressure::is_constant(inst) || inst.results().all(|result| factors.contains(&result))
    });

    let mut factors = factors_only(blocks, nest);
    factors.retain(|&factor| blocks.is_from_outside(factor, nest));
    let mut chosen = FxHashSet::default();
    for class in [GENERAL, VECTOR] {
        let is_candidate =
            |inst: &&Inst| pressure::is_constant(inst) && inst.results().all(|result| result.class() == class);
        let mut savings = FxHashMap::<Key, usize>::default();
        blocks
            .hot_insts(nest)
            .filter(is_candidate)
            .for_each(|inst| *savings.entry(key_of(inst)).or_default() += inst.steps.len());
        let mut best: Vec<(Key, usize)> = savings.into_iter().collect();
        best.sort_by_key(|&(_, saving)| std::cmp::Reverse(saving));
        chosen.extend(best.into_iter().take(room(blocks, nest, class, &factors)).map(|(key, _)| key));
    }
    move_out(blocks, nest, twins, |inst| !pressure::is_constant(inst) || chosen.contains(&key_of(inst)));
}
