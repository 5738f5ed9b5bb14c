//! Fixes what depends on its place in the code: addresses relative to the program counter, and branches. A branch that
//! cannot reach hops along islands of `s_branch`, which needs no register.

use std::collections::BTreeMap;

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Inst, Isa, Op, Operand};

use crate::hardware::Hardware;
use crate::hazards::{awaited, wait_for_alu};
use crate::mir::{Line, Part, Reference};

/// In dwords. A branch reaches 32,767; the difference is room for the islands themselves.
const LONGEST_HOP: usize = 24_000;
const ISLAND_SPACING: usize = 8_000;
/// See [`Hardware::BadBranchDistance`].
const BAD_DISTANCE: usize = 63;

pub struct Listing {
    pub lines: Vec<Line>,
    /// The line that each label stands before. A branch's [`Reference::Block`] indexes this.
    pub labels: Vec<usize>,
}

impl Listing {
    /// The dword at which each line starts, and the end.
    pub fn offsets(&self, isa: Isa) -> Vec<usize> {
        let ends = self.lines.iter().scan(0, |end, line| {
            *end += line.inst.dwords(isa);
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect()
    }

    fn add_islands(&mut self, offsets: &[usize]) {
        let mut sites: Vec<usize> = Vec::new();
        for index in 0..self.lines.len() {
            let due = offsets[index] >= sites.last().map_or(0, |&site| offsets[site]) + ISLAND_SPACING;
            let reads_counter = |earlier: &Line| earlier.inst.op == Op::s_getpc_b64;
            let is_inside_address = || self.lines[..index].iter().rev().take(LONGEST_ADDRESS).any(reads_counter);
            sites.extend((due && !is_inside_address()).then_some(index));
        }
        // From a site and a final label to the hop's own label and the next one.
        let mut hops: BTreeMap<(usize, usize), (usize, usize)> = BTreeMap::new();
        let old_labels = self.labels.clone();
        for index in 0..self.lines.len() {
            let Some(label) = self.lines[index].target() else { continue };
            let goal = offsets[old_labels[label]];
            let mut from = offsets[index];
            let mut previous = None;
            while from.abs_diff(goal) > LONGEST_HOP {
                let site = match goal > from {
                    true => sites[sites.partition_point(|&site| offsets[site] <= from + LONGEST_HOP) - 1],
                    false => sites[sites.partition_point(|&site| offsets[site] < from - LONGEST_HOP)],
                };
                let fresh = (old_labels.len() + hops.len(), label);
                let hop = hops.entry((site, label)).or_insert(fresh).0;
                match previous.replace(site) {
                    Some(previous) => _ = hops.entry((previous, label)).and_modify(|(_, next)| *next = hop),
                    None => self.lines[index].reference = Reference::Block(hop as u32),
                }
                from = offsets[site];
            }
        }
        self.labels.resize(old_labels.len() + hops.len(), 0);
        let mut moved = Vec::with_capacity(self.lines.len() + 1);
        for (index, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            let mut island = hops.range((index, 0)..(index + 1, 0)).peekable();
            if island.peek().is_some() {
                self.lines.push(Line::branch(Op::s_branch, self.labels.len()));
                for (_, &(own, next)) in island {
                    self.labels[own] = self.lines.len();
                    self.lines.push(Line::branch(Op::s_branch, next));
                }
                self.labels.push(self.lines.len());
            }
            moved.push(self.lines.len());
            self.lines.push(line);
        }
        moved.push(self.lines.len());
        self.labels.iter_mut().zip(old_labels).for_each(|(label, old)| *label = moved[old]);
    }

    /// Puts an `s_nop` after each branch of the bad distance. Says whether there was one, since that moves the others.
    fn lengthen_bad_branches(&mut self, offsets: &[usize]) -> bool {
        let mut moved = Vec::with_capacity(self.lines.len() + 1);
        for (index, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            moved.push(self.lines.len());
            self.lines.push(line);
            if line.target().is_some_and(|label| offsets[self.labels[label]] == offsets[index + 1] + BAD_DISTANCE) {
                self.lines.push(Inst::new(Op::s_nop).into());
            }
        }
        moved.push(self.lines.len());
        self.labels.iter_mut().for_each(|label| *label = moved[*label]);
        self.lines.len() >= offsets.len()
    }
}

/// The most instructions that follow the `s_getpc_b64` of an address.
pub const LONGEST_ADDRESS: usize = 5;

/// Reads the program counter, and adds the symbol's distance to each half.
pub fn address_sequence(get_counter: Inst, symbol: u32, isa: Isa) -> Vec<Line> {
    let update = |op, half, source: Operand| {
        let register = Operand::new(get_counter.dst[0].code + half, 1);
        let mut inst = Inst::new(op);
        inst.dst[0] = register;
        inst.src[..2].copy_from_slice(&[register, source]);
        inst
    };
    let mut lines = vec![Line::from(get_counter)];
    if isa.has(Hardware::ShortProgramCounter) {
        // The hazards have been placed already, so these wait whether or not they must.
        let wait = wait_for_alu(awaited::SCALAR_RESULTS);
        lines.extend([wait, update(Op::s_sext_i32_i16, 1, Operand::NONE), wait].map(Line::from));
    }
    // Each of those is one dword, and a literal is the second dword of its addition.
    let first_literal = 4 * lines.len() as u8;
    let literal = Operand::new(Operand::LITERAL, 1);
    let additions = [
        (update(Op::s_add_u32, 0, literal), Part::RelativeLow(first_literal)),
        (update(Op::s_addc_u32, 1, literal), Part::RelativeHigh(first_literal + 8)),
    ];
    lines.extend(additions.map(|(inst, part)| Line { inst, reference: Reference::Symbol(symbol, part) }));
    lines
}

pub fn resolve(blocks: Vec<Vec<Line>>, isa: Isa) -> Result<Listing> {
    let mut listing = Listing { lines: Vec::with_capacity(blocks.iter().map(Vec::len).sum()), labels: Vec::new() };
    for block in blocks {
        listing.labels.push(listing.lines.len());
        for line in block {
            match line.reference {
                Reference::Address(symbol) => listing.lines.extend(address_sequence(line.inst, symbol, isa)),
                _ => listing.lines.push(line),
            }
        }
    }
    let mut offsets = listing.offsets(isa);
    if offsets[listing.lines.len()] > i16::MAX as usize {
        listing.add_islands(&offsets);
        offsets = listing.offsets(isa);
    }
    while isa.has(Hardware::BadBranchDistance) && listing.lengthen_bad_branches(&offsets) {
        offsets = listing.offsets(isa);
    }
    for (index, line) in listing.lines.iter_mut().enumerate() {
        if let Some(label) = line.target() {
            let distance = i16::try_from(offsets[listing.labels[label]] as i64 - offsets[index + 1] as i64);
            line.inst.imm = distance.map_err(|_| Diagnostic::limit("too many long branches cross one point"))?.into();
        }
    }
    Ok(listing)
}
