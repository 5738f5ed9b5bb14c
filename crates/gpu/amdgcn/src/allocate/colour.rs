//! Coalesces temporaries into groups, and gives each group the lowest registers that are free wherever it lives.

use lanewise_gcn_isa::{Isa, Operand};

use super::liveness::{Liveness, Ranges};
use crate::mir::{Code, File, Reg, Units, must_be_restored, survives_calls};

pub struct Colouring<'a> {
    code: &'a Code,
    units: &'a Units,
    file: File,
    isa: Isa,
    /// After coalescing, a group's ranges are those of its root's units.
    live: Liveness,
    /// The temporary that each one lies within, and at which register; itself for a root.
    parents: Vec<(u32, u8)>,
    /// Pairs of registers that had better be the same.
    affinities: Vec<(Reg, Reg)>,
}

pub struct Rules {
    /// The operand codes to choose from.
    pub registers: std::ops::Range<u16>,
    pub reserved: Vec<u16>,
    /// Once spilling has begun, this many registers stay free for reloads, and the busiest groups go first.
    pub headroom: Option<u16>,
}

impl<'a> Colouring<'a> {
    pub fn new(code: &'a Code, units: &'a Units, file: File, isa: Isa, live: Liveness) -> Colouring<'a> {
        let parents = (0..code.temps.len() as u32).map(|temp| (temp, 0)).collect();
        Colouring { code, units, file, isa, live, parents, affinities: Vec::new() }
    }

    fn root(&mut self, temp: u32) -> (usize, u8) {
        let mut root = temp;
        let mut offset = 0;
        while self.parents[root as usize].0 != root {
            (root, offset) = (self.parents[root as usize].0, offset + self.parents[root as usize].1);
        }
        let mut at = temp;
        let mut rest = offset;
        while at != root {
            let (parent, step) = std::mem::replace(&mut self.parents[at as usize], (root, rest));
            at = parent;
            rest -= step;
        }
        (root as usize, offset)
    }

    fn locate(&mut self, reg: Reg) -> (usize, u8) {
        let (root, offset) = self.root(reg.temp);
        (root, offset + reg.offset)
    }

    /// Puts the narrower group inside the wider one, if that makes `a` and `b` the same register and harms nothing.
    fn merge(&mut self, a: Reg, b: Reg) -> bool {
        let mut both = [self.locate(a), self.locate(b)];
        both.sort_by_key(|&(root, _)| {
            (self.code.temps[root].dwords, self.live.ranges[self.units.of_temp(root).start].0.len())
        });
        let [(inner, inner_offset), (outer, outer_offset)] = both;
        let small = self.code.temps[inner];
        let large = self.code.temps[outer];
        let Some(offset) = outer_offset.checked_sub(inner_offset) else { return false };
        let fits = offset + small.dwords <= large.dwords && offset % self.file.alignment(self.isa, small.dwords) == 0;
        let free = small.pinned.or(large.pinned).is_none() && small.spillable && large.spillable;
        let pairs = self.units.of_temp(inner).zip(self.units.of_temp(outer).skip(offset.into()));
        if inner == outer
            || !fits
            || !free
            || pairs.clone().any(|(x, y)| self.live.ranges[x].conflicts(&self.live.ranges[y]))
        {
            return false;
        }
        for (from, to) in pairs {
            let moved = std::mem::take(&mut self.live.ranges[from]);
            self.live.ranges[to].absorb(&moved);
        }
        self.live.weights[outer] += self.live.weights[inner];
        self.parents[inner] = (outer as u32, offset);
        true
    }

    /// Copies in deeper loops have first claim.
    pub fn coalesce(&mut self) {
        let mut copies = std::mem::take(&mut self.live.copies);
        copies.sort_by_key(|&(depth, ..)| std::cmp::Reverse(depth));
        for (_, to, from) in copies {
            if !self.merge(to, from) {
                self.affinities.push((to, from));
            }
        }
        self.affinities.append(&mut self.live.accumulations);
    }

    /// The first operand code of each temporary, or the temporaries that found no place.
    pub fn assign(&mut self, rules: &Rules, codes: &mut [u16]) -> Result<(), Vec<u32>> {
        const NONE: u16 = u16::MAX;
        let temps = &self.code.temps;
        let file = self.file;
        let mut hints = Vec::new();
        for (a, b) in std::mem::take(&mut self.affinities) {
            let [(a, a_offset), (b, b_offset)] = [a, b].map(|reg| self.locate(reg));
            let shift = i16::from(b_offset) - i16::from(a_offset);
            hints.extend([(a, b, shift), (b, a, -shift)]);
        }
        hints.sort_by_key(|hint| hint.0);

        let related =
            |root| hints[hints.partition_point(|hint| hint.0 < root)..].iter().take_while(move |hint| hint.0 == root);
        let slots = |root: usize| &self.live.ranges[self.units.of_temp(root)];
        let mut order = Vec::new();
        for root in (0..temps.len()).filter(|&temp| temps[temp].file == file && self.parents[temp].0 == temp as u32) {
            let spans = || slots(root).iter().filter_map(|slot| Some((slot.0.first()?.start, slot.0.last()?.end)));
            let (Some(start), Some(end)) = (spans().map(|x| x.0).min(), spans().map(|x| x.1).max()) else { continue };
            let temp = temps[root];
            let (class, rank) = match rules.headroom {
                _ if temp.pinned.is_some() => (0, start),
                _ if !temp.spillable => (1, start),
                Some(_) => (2, ((end - start) as f32 / self.live.weights[root]).to_bits()),
                None if related(root).any(|hint| temps[hint.1].pinned.is_some()) => (2, 0),
                // Short masks first: there is only one VCC.
                None if temp.prefers_vcc => (2, end - start),
                None => (3 + u8::from(temp.dwords == 1), start),
            };
            order.push((class, rank, root));
        }
        // Most are in order already, and the stable sort makes use of such runs.
        order.sort();

        let first = rules.registers.start;
        let mut occupied = vec![Ranges::default(); if self.file == File::Scalar { 108 } else { 256 }];
        if !self.live.calls.0.is_empty() {
            let overwritten = occupied.iter_mut().zip(first..).filter(|&(_, code)| !survives_calls(code));
            overwritten.for_each(|(ranges, _)| *ranges = self.live.calls.clone());
        }
        let mut chosen = vec![NONE; temps.len()];
        let mut failed = false;
        for (_, _, root) in order {
            let temp = temps[root];
            let slots = slots(root);
            let dwords = u16::from(temp.dwords);
            let step = u16::from(self.file.alignment(self.isa, temp.dwords));
            let end = rules.registers.end - rules.headroom.filter(|_| temp.spillable).unwrap_or(0);
            let is_vcc =
                |code| code == Operand::VCC && temp.dwords == self.isa.mask_dwords() && self.file == File::Scalar;
            let fits = |&code: &u16| {
                (is_vcc(code) || code >= first && code + dwords <= end && code % step == 0)
                    && !slots
                        .iter()
                        .zip(&occupied[usize::from(code - first)..])
                        .any(|(slot, taken)| slot.conflicts(taken))
                    && !rules.reserved.iter().any(|reserved| (code..code + dwords).contains(reserved))
            };
            let hinted = related(root)
                .filter(|hint| chosen[hint.1] != NONE)
                .filter_map(|hint| chosen[hint.1].checked_add_signed(hint.2));
            let all = || (first..end).step_by(step.into());
            // A callable function pays for each register that it must restore.
            let cheap = all().filter(|&code| self.code.is_callable && !(code..code + dwords).any(must_be_restored));
            let mut candidates =
                hinted.take(4).chain(temp.prefers_vcc.then_some(Operand::VCC)).chain(cheap).chain(all());
            match temp.pinned.or_else(|| candidates.find(fits)) {
                Some(code) => {
                    chosen[root] = code;
                    slots
                        .iter()
                        .zip(&mut occupied[usize::from(code - first)..])
                        .for_each(|(slot, taken)| taken.absorb(slot));
                }
                None => failed = true,
            }
        }

        let mut homeless = Vec::new();
        for temp in (0..temps.len()).filter(|&temp| temps[temp].file == file) {
            let (root, offset) = self.root(temp as u32);
            if chosen[root] != NONE {
                codes[temp] = chosen[root] + u16::from(offset);
            } else if self.live.weights[temp] > 0.0 {
                homeless.push(temp as u32);
            }
        }
        if failed { Err(homeless) } else { Ok(()) }
    }
}
