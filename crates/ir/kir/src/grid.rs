//! The work-items of one launch.

use crate::Query;

/// Unused dimensions have size 1 and offset 0. Each local size divides its global size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub dimensions: u32,
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub offset: [u64; 3],
}

impl Grid {
    pub fn linear(global_size: u64, local_size: u64) -> Grid {
        Grid { dimensions: 1, global_size: [global_size, 1, 1], local_size: [local_size, 1, 1], offset: [0; 3] }
    }

    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|d| self.global_size[d] / self.local_size[d])
    }

    /// The answer for the work-item with id `local` in group `group`. A grid knows nothing of sub-groups.
    pub fn query(&self, query: Query, dimension: u8, group: [u64; 3], local: [u64; 3]) -> u64 {
        let d = usize::from(dimension);
        match query {
            Query::GlobalId => self.offset[d].wrapping_add(group[d] * self.local_size[d] + local[d]),
            Query::LocalId => local[d],
            Query::GroupId => group[d],
            Query::GlobalSize => self.global_size[d],
            Query::LocalSize | Query::EnqueuedLocalSize => self.local_size[d],
            Query::NumGroups => self.groups()[d],
            Query::GlobalOffset => self.offset[d],
            Query::WorkDim => self.dimensions.into(),
            Query::SubgroupId | Query::SubgroupLane | Query::SubgroupWidth => unreachable!("{query:?} was not settled"),
        }
    }
}
