//! Checks an allocation without the allocator's liveness: on every path, each use finds its own value in its register.

use std::collections::BTreeSet;

use super::Allocation;
use crate::mir::{Arg, Block, Code, File, Role, Units, survives_calls};

/// Each set has pairs of a register and a unit.
#[derive(Clone, Default, PartialEq)]
struct Contents {
    /// The register holds the unit's value.
    held: BTreeSet<(usize, usize)>,
    /// The register holds a copy of the unit, and neither has changed since.
    copied: BTreeSet<(usize, usize)>,
}

fn units_in(pairs: &BTreeSet<(usize, usize)>, register: usize) -> Vec<usize> {
    pairs.range((register, 0)..(register + 1, 0)).map(|&(_, unit)| unit).collect()
}

impl Contents {
    fn common(self, other: Contents) -> Contents {
        Contents { held: &self.held & &other.held, copied: &self.copied & &other.copied }
    }

    /// `source` is the register and the unit of which it is a copy.
    fn define(&mut self, (register, unit): (usize, usize), source: Option<(usize, usize)>) {
        let originals = source.map_or(Vec::new(), |(from, own)| [units_in(&self.copied, from), vec![own]].concat());
        let is_in_place = source.is_some_and(|(from, _)| from == register);
        let is_repeated = originals.iter().any(|&original| self.copied.contains(&(register, original)));
        if !is_in_place && !is_repeated {
            for pairs in [&mut self.held, &mut self.copied] {
                units_in(pairs, register).into_iter().for_each(|old| _ = pairs.remove(&(register, old)));
            }
        }
        self.held.insert((register, unit));
        self.copied.extend(originals.into_iter().map(|original| (register, original)));
        self.copied.retain(|&(_, original)| original != unit);
    }
}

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
            let lost = uses.iter().find(|pair| !contents.held.contains(pair));
            assert!(lost.is_none(), "machine verifier: a register does not hold its value at {node:?}");
            if node.role == Role::Call {
                contents.held.retain(|&(register, _)| survives_calls(register as u16));
                contents.copied.retain(|&(register, _)| survives_calls(register as u16));
            }
            let source = uses.first().copied().filter(|_| node.role == Role::Copy);
            defs.into_iter().for_each(|def| contents.define(def, source));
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
                let mut contents = incoming.reduce(Contents::common).unwrap_or_default();
                checker.run(block, &mut contents);
                changed |= exits[index].as_ref() != Some(&contents);
                exits[index] = Some(contents);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_copy_keeps_the_first_only_while_their_source_is_unchanged() {
        let (source, first, second) = ((0, 10), (1, 11), (1, 12));
        for source_changes in [false, true] {
            let mut contents = Contents::default();
            contents.define(source, None);
            contents.define(first, Some(source));
            if source_changes {
                contents.define(source, None);
            }
            contents.define(second, Some(source));
            assert!(contents.held.contains(&second));
            assert_eq!(contents.held.contains(&first), !source_changes);
        }
    }
}
