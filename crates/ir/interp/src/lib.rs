//! The reference executor: runs `kir` as it stands after any pass, with any number of lanes.
//! Internal to Lanewise: no stable interface.
//!
//! Groups run one after another, and so do a group's work-items, from one barrier to the next. Every access is checked.
//! A kernel with sub-groups must have them settled, its calls inlined and its code structured.
#![forbid(unsafe_code)]

mod check;
mod group;
mod item;
mod memory;
mod order;

use lanewise_base::Result;
use lanewise_kir::{FuncId, Grid, Module};

pub use check::check;
use group::Group;
use item::{Item, Program};
pub use memory::Memory;

/// Runs a kernel on every work-item of `grid`. `args` are its parameters' bits.
pub fn run(module: &Module, kernel: FuncId, grid: &Grid, args: &[u64], memory: &mut Memory) -> Result<()> {
    let program = Program::new(module, memory)?;
    for id in ids(grid.groups()) {
        let mut group = Group::new(&program, kernel, args, grid, id);
        while !group.has_ended() {
            group.round(memory, None)?;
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
