//! The decorations of a module, each once.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::enumerants::Spv;

#[derive(Default)]
pub struct Decorations {
    /// Each target with its decoration's number and operands.
    in_order: Vec<(u32, Vec<u32>)>,
    seen: FxHashSet<(u32, Vec<u32>)>,
}

pub type Instructions = Vec<(Spv, Vec<u32>)>;

fn decorate(target: u32, decoration: &[u32]) -> (Spv, Vec<u32>) {
    (Spv::Decorate, [&[target], decoration].concat())
}

impl Decorations {
    pub fn add(&mut self, target: u32, decoration: Vec<u32>) {
        if self.seen.insert((target, decoration.clone())) {
            self.in_order.push((target, decoration));
        }
    }

    pub fn one_by_one(self) -> Instructions {
        self.in_order.iter().map(|(target, decoration)| decorate(*target, decoration)).collect()
    }

    /// Sorted, with a group for each that several targets share.
    pub fn grouped(self, mut new_id: impl FnMut() -> u32) -> Instructions {
        const MOST_TARGETS: usize = 0xffff - 2;
        let mut by_decoration: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for (target, decoration) in self.in_order {
            by_decoration.entry((decoration[0], decoration.len(), decoration)).or_default().push(target);
        }
        let mut groups = Vec::new();
        let mut single = Vec::new();
        let mut uses = Vec::new();
        for ((.., decoration), targets) in by_decoration {
            if let [target] = targets[..] {
                single.push(decorate(target, &decoration));
                continue;
            }
            let group = new_id();
            groups.extend([decorate(group, &decoration), (Spv::DecorationGroup, vec![group])]);
            uses.extend(targets.chunks(MOST_TARGETS).map(|targets| (Spv::GroupDecorate, [&[group], targets].concat())));
        }
        [groups, single, uses].concat()
    }
}
