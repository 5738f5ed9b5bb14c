//! Runs the pieces of one group. Each runs for all rows of the group, and then says which comes next.

use lanewise_kir::{Align, Block, Builder, Edge, Op, Type, Value, Values};
use lanewise_opt::Structured;

use super::{Loops, Prepared, Row, for_each, unset_results};
use crate::barriers::{END, Pieces, Successor};
use crate::piece::{self, Bound};

/// All values are `i64`.
pub(super) struct Group {
    pub id: [Value; 3],
    /// That of the launch.
    pub offset: [Value; 3],
    pub size: [u32; 3],
}

/// Where a piece begins.
struct Start {
    block: Block,
    carried: Values,
}

impl Loops<'_> {
    /// `codes` are the pieces, made ready for widening.
    pub(super) fn group(&mut self, b: &mut Builder, pieces: &Pieces, codes: &[Prepared], group: Group) {
        let origin = [0, 1, 2].map(|d| {
            let before = b.mul_const(group.id[d], group.size[d].into());
            b.add(before, group.offset[d])
        });
        let zero = b.i64(0);
        let ends = group.size.map(|length| b.i64(length.into()));
        let starts: Vec<Start> = codes.iter().map(|prepared| self.new_start(b, &prepared.code)).collect();
        let done = b.func.add_block();
        b.jump(starts[0].block, &[]);

        let next_cell = pieces.next_in_memory.map(|index| self.params[index]);
        for ((prepared, start), piece) in codes.iter().zip(&starts).zip(&pieces.all) {
            let code = &prepared.code;
            b.block = start.block;
            let end_of_kernel = b.constant(Type::I32, END);
            if let Some(cell) = next_cell {
                b.store(cell, end_of_kernel, Align::of(4));
            }
            let row_end = match piece::idle_from(code) {
                Some(bound) => self.row_end(b, code, &bound, &start.carried, group.size[0]),
                None => ends[0],
            };
            let unset = unset_results(b, code);
            let results = for_each(b, zero, ends[2], &unset, |b, z| {
                for_each(b, zero, ends[1], &unset, |b, y| {
                    let row = Row { origin, group: group.id, start: [zero, y, z], end: row_end };
                    self.piece(b, prepared, row, &start.carried)
                })
            });

            let next = match next_cell {
                Some(cell) => b.load(Type::I32, cell, Align::of(4)),
                None => results.first().copied().unwrap_or(end_of_kernel),
            };
            let case = |successor: &Successor| {
                let block = if successor.number == END { done } else { starts[successor.number as usize].block };
                let args = successor.carried.iter().map(|&index| results[index]).collect();
                (successor.number, Edge { block, args })
            };
            let mut cases: Vec<(u64, Edge)> = piece.successors.iter().map(case).collect();
            let default = cases.pop().map_or(done.into(), |(_, edge)| edge);
            b.switch(next, &mut cases, &default);
        }
        b.block = done;
    }

    fn new_start(&self, b: &mut Builder, code: &Structured) -> Start {
        let carried_params = &code.func.params()[self.params.len()..];
        let types: Vec<Type> = carried_params.iter().map(|&param| code.func.ty(param)).collect();
        let (block, carried) = b.new_block(&types);
        Start { block, carried }
    }

    /// Where a row's idle work-items begin. At least one runs, to say what comes next.
    fn row_end(&self, b: &mut Builder, code: &Structured, bound: &Bound, carried: &[Value], length: u32) -> Value {
        let limit = match code.func.params().iter().position(|&param| param == bound.limit) {
            Some(index) => self.params.iter().chain(carried).nth(index).copied(),
            None => b.func.import_constant(&code.func, bound.limit),
        };
        let limit = b.cast(Op::Zext, limit.expect("a bound is a parameter or a constant"), Type::I64);
        let within = b.op_const(Op::UMin, limit, u64::from(length) - u64::from(bound.inclusive));
        let end = b.add_const(within, bound.inclusive.into());
        b.op_const(Op::UMax, end, 1)
    }
}
