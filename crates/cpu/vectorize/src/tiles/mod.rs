//! Takes out local memory that only passes on what is in global memory, as a filter's tile does. A processor's cache does
//! that job, and the kernel loses its barrier and mostly its groups, so that its rows are as long as the launch's.
//!
//! Fang et al. (2014) solve for the writer of each cell by algebra. Here the group's size is known, so the kernel is run
//! for one group to find the writers, whatever divisions and loops have dealt the cells out.

mod rebuild;
mod terms;
mod trace;

use lanewise_kir::{Builder, Cfg, Flags, Function, InstData, Op, Space, Terminator, Value, Values};
use lanewise_opt::{Node, Shape, Shapes, Structured, blocks_of, rewrite, simplify, structurize};
use rustc_hash::FxHashMap;

use crate::Target;
use crate::grouping::is_far;
use crate::piece::{Form, shapes_of};
use rebuild::{Rebuild, Writer};
use trace::{Cells, Trace, is_local_access};

/// The work-items times the instructions of a kernel that is traced.
const MAX_WORK: usize = 1 << 20;
const MAX_READS: usize = 128;

/// A component of a write, for one work-item.
#[derive(Clone, Copy)]
struct Cell {
    write: usize,
    component: usize,
    item: usize,
}

/// By the array and the offset in it.
type Contents = FxHashMap<(u64, u64), Cell>;

/// The kernel knows the `size` of its groups, and is optimised.
pub fn bypass(func: &mut Function, size: [u32; 3], target: Target) -> bool {
    without_tiles(func, size, target).map(|new| *func = new).is_some()
}

fn without_tiles(func: &Function, size: [u32; 3], target: Target) -> Option<Function> {
    let code = has_one_barrier(func, size).then(|| structurize(func).ok())??;
    let trace = only_fills_then_reads(&code).then(|| Trace::of(&code, size))??;
    let contents = contents(&trace)?;
    let reads: FxHashMap<Value, &Cells> = trace.reads.iter().map(|(load, cells)| (*load, cells)).collect();
    if reads.len() != trace.reads.len() || reads.len() > MAX_READS {
        return None;
    }
    let mut new = code.func.clone();
    let ended = trace.filling_loops.iter().map(|&latch| (latch, false));
    for (block, takes_first) in trace.decided.iter().copied().chain(ended) {
        let edge = new.blocks[block].terminator.edges()[usize::from(!takes_first)].clone();
        new.blocks[block].terminator = Terminator::Jump(edge);
    }
    let mut is_whole = true;
    rewrite(&mut new, |b, data| match data.op {
        Op::Barrier => Some(Values::new()),
        _ if !is_local_access(b.func, data) || !is_whole => None,
        Op::Store(_) => Some(Values::new()),
        _ => {
            let values = reads.get(&data.result()).and_then(|cells| read(b, data, cells, &trace, &contents));
            is_whole = values.is_some();
            values
        }
    });
    if !is_whole {
        return None;
    }
    simplify(&mut new);
    pays(&code, &structurize(&new).ok()?, target).then_some(new)
}

fn has_one_barrier(func: &Function, size: [u32; 3]) -> bool {
    let order = Cfg::new(func).order;
    let work = func.insts_in(&order).count() * size.iter().product::<u32>() as usize;
    func.insts_in(&order).filter(|data| data.op == Op::Barrier).count() == 1 && work <= MAX_WORK
}

/// Whether the barrier stands between all stores to local memory and all loads from it, and orders nothing else.
fn only_fills_then_reads(code: &Structured) -> bool {
    let func = &code.func;
    let has_barrier =
        |node: &Node| matches!(node, Node::Block(block) if func.insts_in(&[*block]).any(|x| x.op == Op::Barrier));
    let order = blocks_of(&code.body);
    let mut is_before = true;
    let fits = |data: &InstData| {
        let mut others = data.args.iter().skip(usize::from(data.op.is_access() || data.op == Op::PtrAdd));
        let leaks = others.any(|&arg| func.ty(arg).space() == Some(Space::Local));
        let is_steady = data.op.is_pure() || (data.flags.has(Flags::INVARIANT) && !data.must_run());
        is_before &= data.op != Op::Barrier;
        match data.op {
            _ if leaks || data.op.concerns_subgroups() || matches!(data.op, Op::Call(_)) => false,
            Op::Store(_) if is_local_access(func, data) => is_before,
            Op::Load(_) if is_local_access(func, data) => !is_before,
            _ => !is_local_access(func, data) && (is_steady || !is_before),
        }
    };
    code.body.iter().any(has_barrier) && func.insts_in(&order).all(fits)
}

/// `None` unless the cells are all of one size and their last writes are certain.
fn contents(trace: &Trace) -> Option<Contents> {
    let mut contents = Contents::default();
    let mut sizes = FxHashMap::default();
    let all_cells = trace.writes.iter().map(|write| &write.cells).chain(trace.reads.iter().map(|read| &read.1));
    for cells in all_cells {
        let is_aligned = (0..trace.items()).all(|item| cells.offsets.at(item).is_multiple_of(cells.size));
        (is_aligned && *sizes.entry(cells.array).or_insert(cells.size) == cells.size).then_some(())?;
    }
    for (index, write) in trace.writes.iter().enumerate() {
        for item in (0..trace.items()).filter(|&item| write.cells.mask.at(item) == 1) {
            for component in 0..write.values.len() {
                let old = contents.insert(write.cells.key(item, component), Cell { write: index, component, item });
                // Where two work-items write one cell, the one that surely does so must be known.
                if old.is_some_and(|old| write.is_partial || (old.item != item && trace.writes[old.write].is_partial)) {
                    return None;
                }
            }
        }
    }
    Some(contents)
}

impl Cells {
    fn key(&self, item: usize, component: usize) -> (u64, u64) {
        (self.array, self.offsets.at(item).wrapping_add(component as u64 * self.size))
    }
}

/// What stands for the results of a load.
fn read(b: &mut Builder, data: &InstData, cells: &Cells, trace: &Trace, contents: &Contents) -> Option<Values> {
    let mut made = FxHashMap::default();
    let mut last_writers = Vec::new();
    let mut values = Values::new();
    for (component, result) in data.results().enumerate() {
        let mut twins = Vec::new();
        let mut writer_of = |reader: usize| {
            let cell = contents.get(&cells.key(reader, component))?;
            let term = trace.writes[cell.write].values[cell.component];
            let store = twins.iter().position(|&twin| twin == term).unwrap_or(twins.len());
            twins.extend((store == twins.len()).then_some(term));
            Some(Writer { store, item: cell.item })
        };
        let writer_if_on = |reader| if cells.mask.at(reader) == 1 { writer_of(reader).map(Some) } else { Some(None) };
        let writers: Vec<Option<Writer>> = (0..trace.items()).map(writer_if_on).collect::<Option<_>>()?;
        if writers != last_writers {
            made.clear();
        }
        let mut rebuild = Rebuild { b, terms: &trace.terms, size: trace.size, writers: &writers, made, visits: 0 };
        let value = rebuild.value(twins)?;
        made = rebuild.made;
        values.push(b.bitcast(value, b.ty(result)));
        last_writers = writers;
    }
    Some(values)
}

/// Not if a tile turned columns into rows, or kept the results of long work for several readers.
fn pays(old: &Structured, new: &Structured, target: Target) -> bool {
    let [old_shapes, new_shapes] = [old, new].map(|code| shapes_of(code, target.lanes.into(), Form::Fast));
    let work = |code: &Structured, shapes: &Shapes| {
        let is_varying = |data: &&InstData| data.results().any(|result| shapes.of(result) == Shape::Varying);
        code.func
            .insts_in(&blocks_of(&code.body))
            .filter(|data| !matches!(data.op, Op::Zext | Op::Sext | Op::Trunc))
            .filter(is_varying)
            .count()
    };
    let gathers = |data: &InstData| matches!(data.op, Op::Load(_)) && is_far(&new.func, &new_shapes, data);
    !new.func.insts_in(&blocks_of(&new.body)).any(gathers) && work(new, &new_shapes) <= 2 * work(old, &old_shapes)
}
