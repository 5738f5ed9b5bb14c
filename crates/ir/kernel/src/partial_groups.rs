//! Runs a range whose size is no multiple of its groups', as up to eight boxes that each have groups of one size.

use lanewise_kir::{ArgumentKind, Flags, Grid, Op, Param, Query, Type, Values};
use lanewise_opt as opt;

use crate::Kernel;

/// What a box's own grid would answer wrongly. For `GroupId`, the argument is the id of the box's first group.
const TOLD: [Query; 5] =
    [Query::GroupId, Query::GlobalSize, Query::NumGroups, Query::GlobalOffset, Query::EnqueuedLocalSize];

pub struct Part {
    pub grid: Grid,
    /// The parameters that [`Kernel::for_parts`] adds.
    pub params: Vec<u64>,
}

/// The local size of `whole` need not divide its global size.
pub fn parts_of(whole: &Grid) -> Vec<Part> {
    let Grid { global_size, local_size, offset, .. } = *whole;
    let part = |corner: usize| {
        let mut grid = *whole;
        let mut first_group = [0; 3];
        for d in 0..3 {
            let rest = global_size[d] % local_size[d];
            grid.global_size[d] -= rest;
            if corner >> d & 1 == 1 {
                first_group[d] = global_size[d] / local_size[d];
                grid.offset[d] += grid.global_size[d];
                grid.global_size[d] = rest;
                grid.local_size[d] = rest;
            }
        }
        let groups = [0, 1, 2].map(|d| global_size[d].div_ceil(local_size[d]));
        let words = [first_group, global_size, groups, offset, local_size];
        Part { grid, params: words.concat() }
    };
    (0..8).map(part).filter(|part| !part.grid.global_size.contains(&0)).collect()
}

impl Kernel {
    /// A copy that takes [`Part::params`] as a last argument.
    pub fn for_parts(&self) -> Kernel {
        let mut kernel = self.clone();
        kernel.interface.required_group = None;
        let words = 3 * TOLD.len() as u64;
        let argument = kernel.add_argument("(range)", ArgumentKind::Value, 8 * words);
        let told: Values =
            (0..words).map(|word| kernel.add_param(Param::Field { argument, offset: 8 * word }, Type::I64)).collect();
        kernel.changed(|func, _| {
            opt::rewrite(func, |b, data| {
                let Op::Query(query, d) = data.op else { return None };
                let ty = b.ty(data.result());
                let word = 3 * TOLD.iter().position(|&known| known == query)? + usize::from(d);
                let mut answer = b.resize(told[word], ty, false);
                if query == Query::GroupId {
                    let within = b.pure(data.op, Flags::NONE, &[], ty);
                    answer = b.add(answer, within);
                }
                Some(Values::from_slice(&[answer]))
            });
        })
    }
}
