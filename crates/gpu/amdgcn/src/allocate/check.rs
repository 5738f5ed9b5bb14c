//! Checks an allocation without the allocator's liveness: on every path, each use finds its own value in its register.

use std::collections::BTreeSet;

use super::Allocation;
use crate::mir::{Arg, Block, Code, File, Role, Units, survives_calls};

/// Pairs of a register and a unit whose value it holds.
type Contents = BTreeSet<(usize, usize)>;

struct Checker<'a> {
    allocation: &'a Allocation,
    units: Units,
    holders: &'a [Arg],
    file: File,
}

impl Checker<'_> {
    fn pairs(&self, args: &[Arg]) -> Vec<(usize, usize)> {
        let regs = args.iter().filter(|arg| !self.holders.contains(arg)).filter_map(|arg| arg.reg());
        let of_file = regs.filter(|reg| reg.file == self.file);
        of_file.flat_map(|reg| self.allocation.operand(Arg::Reg(reg)).registers().zip(self.units.of(reg))).collect()
    }

    fn run(&self, block: &Block, contents: &mut Contents) {
        for node in &block.nodes {
            let uses = self.pairs(&node.src);
            let defs = self.pairs(&node.dst);
            let lost = uses.iter().find(|pair| !contents.contains(pair));
            assert!(lost.is_none(), "machine verifier: a register does not hold its value at {node:?}");
            if node.role == Role::Call {
                contents.retain(|&(register, _)| survives_calls(register as u16));
            }
            for (register, unit) in defs {
                let in_place = node.role == Role::Copy && uses.first().is_some_and(|&(from, _)| from == register);
                while let Some(&old) = contents.range((register, 0)..(register + 1, 0)).next().filter(|_| !in_place) {
                    contents.remove(&old);
                }
                contents.insert((register, unit));
            }
        }
    }
}

pub fn check(code: &Code, allocation: &Allocation, holders: &[Arg]) {
    for file in [File::Scalar, File::Vector] {
        let checker = Checker { allocation, units: Units::new(code), holders, file };
        // A predecessor that has not been visited constrains nothing yet, so the sets only shrink.
        let mut exits: Vec<Option<Contents>> = vec![None; code.blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, block) in code.blocks.iter().enumerate() {
                let incoming =
                    block.predecessors[file as usize].iter().filter_map(|&from| exits[from as usize].clone());
                let mut contents = incoming.reduce(|a, b| &a & &b).unwrap_or_default();
                checker.run(block, &mut contents);
                changed |= exits[index].as_ref() != Some(&contents);
                exits[index] = Some(contents);
            }
        }
    }
}
