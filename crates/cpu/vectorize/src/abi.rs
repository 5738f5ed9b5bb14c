//! How vectorised code is called: `fn(launch: *const u64, range: *const u64, scratch: *mut u8)`.
//!
//! - `launch` is what [`launch_words`] makes.
//! - `range` is six words: the first x, y and z to run, then the ones after the last. They count from 0, in groups or
//!   in work-items, and the box is not empty.
//! - `scratch` is the calling thread's own, aligned to [`SCRATCH_ALIGN`].

use lanewise_kir::{Grid, Query};

pub const SCRATCH_ALIGN: u64 = 4096;

const QUERIES: [Query; 5] =
    [Query::GlobalSize, Query::LocalSize, Query::NumGroups, Query::GlobalOffset, Query::WorkDim];

/// Where the arguments begin.
pub const FIRST_ARGUMENT: usize = 3 * QUERIES.len();

pub(crate) fn word_of(query: Query, dimension: u8) -> Option<usize> {
    QUERIES.iter().position(|&known| known == query).map(|index| 3 * index + usize::from(dimension))
}

/// `args` has each parameter's bits; for a local pointer, that is its offset in the scratch memory. `globals` has the
/// address of each of the module's globals; those of local ones are not read.
pub fn launch_words(grid: &Grid, args: &[u64], globals: &[u64]) -> Vec<u64> {
    let sizes = QUERIES.iter().flat_map(|&query| (0..3).map(move |d| grid.query(query, d, [0; 3], [0; 3])));
    sizes.chain(args.iter().chain(globals).copied()).collect()
}
