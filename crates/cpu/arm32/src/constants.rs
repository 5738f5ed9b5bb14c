//! Moves the vector constants that cost a loop most to just before it.

use lanewise_kir::{Block, Cfg, Dominators, Function, Loops, SecondaryMap};
use lanewise_machine::{Flow, Program};
use regalloc2::{Operand, VReg};
use rustc_hash::FxHashMap;

use crate::inst::{Inst, Prelude};

/// Half of the registers. The allocator spills what does not fit, and a reload costs less than most constants.
const MAX_PER_LOOP: usize = 8;

/// The same for instructions that give the same.
type Key = (Prelude, Vec<u32>);

fn key_of(inst: &Inst) -> Key {
    (inst.prelude, inst.steps.iter().map(|step| step.opcode.bits).collect())
}

/// The constants that save the most instructions.
fn best_of<'a>(insts: impl Iterator<Item = &'a Inst>) -> Vec<Key> {
    let mut savings = FxHashMap::<Key, usize>::default();
    for inst in insts.filter(|inst| inst.is_constant) {
        *savings.entry(key_of(inst)).or_default() +=
            inst.steps.len() + if inst.prelude == Prelude::None { 0 } else { 3 };
    }
    let mut ranked: Vec<(Key, usize)> = savings.into_iter().collect();
    ranked.sort_by_key(|&(_, saving)| std::cmp::Reverse(saving));
    ranked.into_iter().take(MAX_PER_LOOP).map(|(key, _)| key).collect()
}

/// `numbers` has the program's block for each of the function's.
pub fn hoist(program: &mut Program<Inst>, func: &Function, numbers: &SecondaryMap<Block, usize>) {
    let cfg = Cfg::new(func);
    let mut rest = std::mem::take(&mut program.insts).into_iter();
    let mut blocks: Vec<Vec<Inst>> =
        program.blocks.iter().map(|block| rest.by_ref().take(block.insts.len()).collect()).collect();
    let mut twins = FxHashMap::<VReg, VReg>::default();
    for data in Loops::new(&cfg, &Dominators::new(&cfg)).all.values() {
        let hot =
            || data.own_blocks.iter().filter(|&&block| !func.blocks[block].is_cold()).map(|&block| numbers[block]);
        // The one way in has a block of its own, which is in no other innermost loop.
        let header = numbers[data.header];
        let ways_in = program.blocks[header].predecessors.iter().map(|from| from.index());
        let [before] = ways_in.filter(|&from| from < header).collect::<Vec<_>>()[..] else { continue };
        let chosen = if data.has_inner { Vec::new() } else { best_of(hot().flat_map(|block| &blocks[block])) };
        let mut moved = FxHashMap::<Key, Inst>::default();
        for block in hot() {
            for inst in blocks[block].extract_if(.., |inst| inst.is_constant && chosen.contains(&key_of(inst))) {
                let own = inst.operands[0].vreg();
                twins.insert(own, moved.entry(key_of(&inst)).or_insert(inst).operands[0].vreg());
            }
        }
        let end = blocks[before].len() - 1;
        blocks[before].splice(end..end, moved.into_values());
    }
    for (block, insts) in program.blocks.iter_mut().zip(blocks) {
        block.insts = program.insts.len()..program.insts.len() + insts.len();
        program.insts.extend(insts);
    }
    program.insts.iter_mut().for_each(|inst| rename(inst, &twins));
}

fn rename(inst: &mut Inst, twins: &FxHashMap<VReg, VReg>) {
    let renamed = |register: VReg| twins.get(&register).copied().unwrap_or(register);
    for operand in &mut inst.operands {
        *operand = Operand::new(renamed(operand.vreg()), operand.constraint(), operand.kind(), operand.pos());
    }
    if let Flow::Jump(args) = &mut inst.flow {
        args.iter_mut().for_each(|arg| *arg = renamed(*arg));
    }
}
