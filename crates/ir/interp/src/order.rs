//! Which accesses happen before which.
//!
//! A work-item's run is cut into stretches, which are numbered from 1 as they start. Barriers order them, and so does an
//! atomic operation that acquires what another has released. Those links are only recorded, and followed when two
//! accesses would otherwise race.

use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
struct Stretch {
    id: [u64; 3],
    /// The work-item's linear id.
    item: usize,
    /// The first stretch of its group, and the first since the group's last barrier.
    group_start: u32,
    round_start: u32,
    /// The same work-item's last one in this round.
    previous: Option<u32>,
    /// The index of the latest release that it starts by acquiring.
    acquired: Option<usize>,
}

struct Release {
    stretch: u32,
    /// The one before it at the same address. Whoever acquires this gets that too.
    earlier: Option<usize>,
}

#[derive(Default)]
pub struct Order {
    stretches: Vec<Stretch>,
    group_start: u32,
    round_start: u32,
    latest_of_item: HashMap<usize, u32>,
    /// For two work-items of this group, the first stretch since they last met at a sub-group's barrier.
    met: HashMap<[usize; 2], u32>,
    releases: Vec<Release>,
    latest_release_at: HashMap<u64, usize>,
}

impl Order {
    pub fn now(&self) -> u32 {
        self.stretches.len() as u32
    }

    fn get(&self, stretch: u32) -> Stretch {
        self.stretches[stretch as usize - 1]
    }

    pub fn work_item_of(&self, stretch: u32) -> [u64; 3] {
        self.get(stretch).id
    }

    pub fn is_in_this_group(&self, stretch: u32) -> bool {
        stretch >= self.group_start
    }

    pub fn start_group(&mut self) {
        self.group_start = self.now() + 1;
    }

    /// At a group's start, and after each of its barriers.
    pub fn start_round(&mut self) {
        self.round_start = self.now() + 1;
        self.latest_of_item.clear();
    }

    pub fn resume(&mut self, item: usize, id: [u64; 3]) {
        let Order { group_start, round_start, .. } = *self;
        let previous = self.latest_of_item.insert(item, self.now() + 1);
        self.stretches.push(Stretch { id, item, group_start, round_start, previous, acquired: None });
    }

    fn cut(&mut self, acquired: Option<usize>) {
        let Stretch { item, id, .. } = self.get(self.now());
        self.resume(item, id);
        self.stretches.last_mut().expect("one was just added").acquired = acquired;
    }

    /// These work-items meet at a sub-group's barrier.
    pub fn meet(&mut self, items: &[usize]) {
        let next = self.now() + 1;
        self.met.extend(items.iter().flat_map(|&a| items.iter().map(move |&b| ([a, b], next))));
    }

    pub fn acquire(&mut self, address: u64) {
        let latest = self.latest_release_at.get(&address).copied();
        // A loop that waits acquires the same again and again.
        if latest.is_some() && latest != self.get(self.now()).acquired {
            self.cut(latest);
        }
    }

    pub fn release(&mut self, address: u64) {
        let earlier = self.latest_release_at.insert(address, self.releases.len());
        self.releases.push(Release { stretch: self.now(), earlier });
        self.cut(None);
    }

    /// Whether program order or a barrier puts `earlier` before `later`.
    fn is_plainly_before(&self, earlier: u32, later: u32) -> bool {
        let later = self.get(later);
        earlier >= later.group_start && (earlier < later.round_start || self.get(earlier).item == later.item)
    }

    /// Whether a barrier, or being the same work-item's, puts it before now.
    pub fn is_plainly_past(&self, stretch: u32) -> bool {
        let pair = || [stretch, self.now()].map(|one| self.get(one).item);
        self.is_plainly_before(stretch, self.now())
            || self.is_in_this_group(stretch) && self.met.get(&pair()).is_some_and(|&since| stretch < since)
    }

    /// Whether a chain of releases and acquisitions puts it before now.
    pub fn was_acquired(&self, stretch: u32) -> bool {
        let mut pending = vec![self.now()];
        let mut seen = HashSet::new();
        let mut seen_releases = HashSet::new();
        let mut seen_rounds = HashSet::new();
        while let Some(later) = pending.pop().filter(|_| !self.releases.is_empty()) {
            if later < stretch || !seen.insert(later) {
                continue;
            }
            if self.is_plainly_before(stretch, later) {
                return true;
            }
            let Stretch { group_start, round_start, previous, acquired, .. } = self.get(later);
            if seen_rounds.insert(round_start) {
                pending.extend(group_start.max(stretch)..round_start);
            }
            pending.extend(previous);
            let releases = std::iter::successors(acquired, |&index| self.releases[index].earlier);
            let fresh = releases.take_while(|&index| seen_releases.insert(index));
            pending.extend(fresh.map(|index| self.releases[index].stretch).take_while(|&other| other >= stretch));
        }
        false
    }
}
