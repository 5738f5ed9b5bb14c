//! Cuts a launch into boxes and hands them to threads.
//!
//! Each thread starts on its own share, the same one in every launch, so that its cache still holds the data. Then it
//! helps with the others' shares.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

const TILES_PER_THREAD: u64 = 32;

/// On a cache line of its own.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

impl Share {
    /// Looks before it writes, since every thread tries every share at the end of a launch.
    fn claim(&self) -> Option<u64> {
        let has_more = self.next.load(Relaxed) < self.end;
        has_more.then(|| self.next.fetch_add(1, Relaxed)).filter(|&number| number < self.end)
    }
}

pub struct Tiles {
    size: [u64; 3],
    tile: [u64; 3],
    counts: [u64; 3],
    shares: Vec<Share>,
    /// Some thread has found every share empty, so the others need not look.
    are_all_claimed: AtomicBool,
}

impl Tiles {
    /// A row runs along `row_axis`. It is cut only at multiples of `granule`, and only if there are too few rows.
    pub fn new(size: [u64; 3], row_axis: usize, granule: u64, threads: usize) -> Tiles {
        let mut tile = [0; 3];
        let mut counts = [0; 3];
        let threads = threads as u64;
        let mut wanted = if threads == 1 { 1 } else { TILES_PER_THREAD * threads };
        let mut innermost_first = [0, 1, 2];
        innermost_first.swap(0, row_axis);
        for axis in innermost_first.into_iter().rev() {
            tile[axis] = size[axis].div_ceil(wanted).next_multiple_of(if axis == row_axis { granule } else { 1 });
            counts[axis] = size[axis].div_ceil(tile[axis]);
            wanted = (wanted / counts[axis]).max(1);
        }
        let count: u64 = counts.iter().product();
        let threads = threads.min(count);
        let boundary = |thread: u64| (count * thread).div_ceil(threads);
        let shares = (0..threads).map(|thread| Share { next: boundary(thread).into(), end: boundary(thread + 1) });
        Tiles { size, tile, counts, shares: shares.collect(), are_all_claimed: false.into() }
    }

    /// How many threads might still get a box.
    pub fn wanted_threads(&self) -> usize {
        if self.are_all_claimed.load(Relaxed) { 0 } else { self.shares.len() }
    }

    /// The boxes that `thread` gets: each one's first corner, then its end.
    pub fn claim(&self, thread: usize) -> impl Iterator<Item = [u64; 6]> {
        let mut shares = self.shares.iter().cycle().skip(thread).take(self.shares.len()).peekable();
        let numbers = std::iter::from_fn(move || {
            while let Some(share) = shares.peek() {
                if let Some(number) = share.claim() {
                    return Some(number);
                }
                shares.next().filter(|_| !self.are_all_claimed.load(Relaxed))?;
            }
            self.are_all_claimed.store(true, Relaxed);
            None
        });
        numbers.map(|mut number| {
            let mut range = [0; 6];
            for axis in 0..3 {
                range[axis] = number % self.counts[axis] * self.tile[axis];
                range[3 + axis] = self.size[axis].min(range[axis] + self.tile[axis]);
                number /= self.counts[axis];
            }
            range
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Tiles;

    #[test]
    fn any_threads_claim_every_item_exactly_once() {
        for (size, granule, threads) in
            [([1, 1, 1], 16, 2), ([1001, 1, 1], 64, 3), ([37, 9, 5], 8, 4), ([5, 300, 2], 1, 2), ([9, 5000, 1], 8, 64)]
        {
            for present in [1..2, 0..threads] {
                let tiles = &Tiles::new(size, 0, granule, threads);
                let ranges: Vec<[u64; 6]> = std::thread::scope(|scope| {
                    let claims = present.map(|thread| scope.spawn(move || Vec::from_iter(tiles.claim(thread))));
                    Vec::from_iter(claims).into_iter().flat_map(|claim| claim.join().unwrap()).collect()
                });
                let mut seen = vec![0; (size[0] * size[1] * size[2]) as usize];
                for [x0, y0, z0, x1, y1, z1] in ranges {
                    assert_eq!(x0 % granule, 0);
                    for (z, y) in (z0..z1).flat_map(|z| (y0..y1).map(move |y| (z, y))) {
                        (x0..x1).for_each(|x| seen[((z * size[1] + y) * size[0] + x) as usize] += 1);
                    }
                }
                assert!(seen.iter().all(|&times| times == 1), "{size:?}");
                assert_eq!(tiles.wanted_threads(), 0);
            }
        }
    }
}
