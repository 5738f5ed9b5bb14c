//! The reference executor: runs `kir` as it stands after any pass, with any number of lanes.
//! Internal to Lanewise: no stable interface.
//!
//! Groups run one after another, and so do a group's work-items, from one barrier to the next. Every access is checked.
#![forbid(unsafe_code)]

mod check;
mod item;
mod memory;

use lanewise_base::Result;
use lanewise_kir::{FuncId, Grid, Module};

pub use check::check;
use item::{Item, Program};
pub use memory::Memory;

/// Runs a kernel on every work-item of `grid`. `args` are its parameters' bits.
pub fn run(module: &Module, kernel: FuncId, grid: &Grid, args: &[u64], memory: &mut Memory) -> Result<()> {
    let program = Program::new(module, memory)?;
    for group in ids(grid.groups()) {
        let mut waiting = Vec::new();
        for local in ids(grid.local_size) {
            waiting.extend(Item::new(&program, kernel, args, grid, group, local).run_to_barrier(memory)?);
        }
        while !waiting.is_empty() {
            for item in std::mem::take(&mut waiting) {
                waiting.extend(item.run_to_barrier(memory)?);
            }
        }
    }
    Ok(())
}

/// Calls a function once, as the only work-item, and returns its results' bits.
pub fn call(module: &Module, function: FuncId, args: &[u64], memory: &mut Memory) -> Result<Vec<u64>> {
    let program = Program::new(module, memory)?;
    let grid = Grid::linear(1, 1);
    Item::new(&program, function, args, &grid, [0; 3], [0; 3]).run_to_end(memory)
}

fn ids([x, y, z]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}
