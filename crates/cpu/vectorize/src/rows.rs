//! Emits the loops around the pieces: over groups, over each piece's rows, and along a row by gangs.

use lanewise_base::Result;
use lanewise_kir::{
    Align, Block, Builder, Edge, Flags, Function, Heat, IntCond, Op, Query, Space, Type, Value, Values,
};
use lanewise_opt::{Structured, waiting_loops};
use smallvec::smallvec;

use crate::barriers::{END, Piece, Pieces, Successor};
use crate::piece::{self, Bound};
use crate::place::{Binding, Layout};
use crate::widen::{Gang, Ids, widen};
use crate::{Assumptions, Remark, Target, Vectorized, abi, axis, cost, single, width};

/// In instructions. A larger piece is far past the instruction cache, and a second copy would only double its compile time.
const MAX_FAST_PIECE: usize = 20_000;

struct Rows<'a> {
    layout: &'a Layout,
    target: Target,
    /// The answers that hold for the whole launch.
    constants: Vec<((Query, u8), Value)>,
    params: Values,
    gang: u32,
    remarks: Vec<Remark>,
}

/// One row of work-items. All values are `i64`.
#[derive(Clone, Copy)]
struct Row {
    /// What is added to the position to give a global id.
    origin: [Value; 3],
    group: [Value; 3],
    /// The position of the row's first work-item.
    start: [Value; 3],
    end: Value,
}

pub fn emit(
    kernel: &Function,
    pieces: Pieces,
    layout: &Layout,
    lane_axis: u8,
    target: Target,
    assumed: &Assumptions,
) -> Result<Vectorized> {
    let prepare = |piece: &Piece| piece::prepare(&piece.func, target, assumed.small_objects);
    let codes: Vec<Structured> = pieces.all.iter().map(prepare).collect::<Result<_>>()?;
    let (constant, private) = (Type::ptr64(Space::Constant), Type::ptr64(Space::Private));
    let mut func = Function::new(&kernel.name, &[constant, constant, private], &[]);
    let [launch, range, scratch] = func.params().try_into().expect("it has three parameters");
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let mut rows = Rows { layout, target, constants: Vec::new(), params: Values::new(), gang: 1, remarks: Vec::new() };
    let outer = |d: u8| axis::swapped(d, lane_axis);
    for (&query, d) in Query::ALL.iter().flat_map(|query| [0, 1, 2].map(|d| (query, d))) {
        rows.constants.extend(
            abi::word_of(query, if query == Query::WorkDim { d } else { outer(d) })
                .map(|word| ((query, d), load_word(b, launch, word, Type::I64))),
        );
    }
    for (&binding, &param) in layout.bindings.iter().zip(codes[0].func.params()) {
        let ty = codes[0].func.ty(param);
        let offset = match binding {
            Binding::Word(word) => {
                rows.params.push(load_word(b, launch, word, ty));
                continue;
            }
            Binding::ScratchAtWord(word) => load_word(b, launch, word, Type::I64),
            Binding::Scratch(offset) => b.i64(offset as i64),
        };
        let base = b.bitcast(scratch, ty);
        rows.params.push(b.ptr_add(base, offset));
    }
    let [first, end] = [0, 3].map(|at| [0, 1, 2].map(|d| load_word(b, range, at + usize::from(outer(d)), Type::I64)));
    let offset = [0, 1, 2]
        .map(|d| load_word(b, launch, abi::word_of(Query::GlobalOffset, outer(d)).expect("it is there"), Type::I64));
    for_each(b, first[2], end[2], &[], |b, z, _| {
        for_each(b, first[1], end[1], &[], |b, y, _| match layout.local_size {
            None => {
                let row = Row { origin: offset, group: [b.i64(0); 3], start: [first[0], y, z], end: end[0] };
                rows.row(b, &codes[0], row, &[], None)
            }
            Some(size) => for_each(b, first[0], end[0], &[], |b, x, _| {
                rows.group(b, &pieces, &codes, [x, y, z], offset, size);
                Values::new()
            }),
        })
    });
    b.ret(&[]);
    let (by_group, scratch_bytes) = (layout.local_size.is_some(), layout.scratch_bytes);
    Ok(Vectorized { func, by_group, lane_axis, scratch_bytes, gang: rows.gang, remarks: rows.remarks })
}

fn load_word(b: &mut Builder, words: Value, index: usize, ty: Type) -> Value {
    let address = b.ptr_add_const(words, 8 * index as i64);
    let value = b.load_many(if ty.is_bool() { Type::I8 } else { ty }, 1, address, Align::of(8), Flags::INVARIANT)[0];
    b.cast(Op::Trunc, value, ty)
}

/// A loop from `first` up to `end`, which is greater. Gives what the last round gave.
fn for_each(
    b: &mut Builder,
    first: Value,
    end: Value,
    state: &[Value],
    body: impl FnOnce(&mut Builder, Value, &[Value]) -> Values,
) -> Values {
    let values = b.do_while(&[&[first], state].concat(), |b, current| {
        let (mut state, next) = (body(b, current[0], &current[1..]), b.add_const(current[0], 1));
        state.insert(0, next);
        let is_single = b.func.as_const(end) == Some(1);
        (if is_single { b.bool(false) } else { b.icmp(IntCond::Ult, next, end) }, state)
    });
    Values::from_slice(&values[1..])
}

impl Rows<'_> {
    /// Runs the pieces of one group, each leading to the next.
    fn group(
        &mut self,
        b: &mut Builder,
        pieces: &Pieces,
        codes: &[Structured],
        group: [Value; 3],
        offset: [Value; 3],
        size: [u32; 3],
    ) {
        let origin = [0, 1, 2].map(|d| {
            let before = b.mul_const(group[d], size[d].into());
            b.add(before, offset[d])
        });
        let (zero, ends) = (b.i64(0), size.map(|length| b.i64(length.into())));
        let start_of = |code: &Structured| {
            let carried = &code.func.params()[self.params.len()..];
            b.new_block(&carried.iter().map(|&param| code.func.ty(param)).collect::<Vec<_>>())
        };
        let starts: Vec<(Block, Values)> = codes.iter().map(start_of).collect();
        let done = b.func.add_block();
        b.jump(starts[0].0, &[]);
        for ((code, (block, carried)), piece) in codes.iter().zip(&starts).zip(&pieces.all) {
            b.block = *block;
            let next_cell = pieces.next_in_memory.map(|index| self.params[index]);
            let none = b.i32(0);
            next_cell.inspect(|&cell| b.store(cell, none, Align::of(4)));
            let bound = piece::idle_from(code).map(|bound| self.row_end(b, code, &bound, carried, size[0]));
            let unset: Values = code.func.result_types.iter().map(|&ty| b.func.undef(ty)).collect();
            let results = for_each(b, zero, ends[2], &unset, |b, z, _| {
                for_each(b, zero, ends[1], &unset, |b, y, _| {
                    let row = Row { origin, group, start: [zero, y, z], end: bound.unwrap_or(ends[0]) };
                    self.row(b, code, row, carried, Some(size[0]))
                })
            });
            let case = |next: &Successor| {
                let block = if next.number == END { done } else { starts[next.number as usize].0 };
                (next.number, Edge { block, args: next.carried.iter().map(|&index| results[index]).collect() })
            };
            let mut cases: Vec<(u64, Edge)> = piece.successors.iter().map(case).collect();
            let default = cases.pop().map_or(done.into(), |last| last.1);
            let next = next_cell.map(|cell| b.load(Type::I32, cell, Align::of(4))).or(results.first().copied());
            b.switch(next.unwrap_or(none), &mut cases, &default);
        }
        b.block = done;
    }

    /// At least one work-item runs, to say what comes next.
    fn row_end(&self, b: &mut Builder, code: &Structured, bound: &Bound, carried: &[Value], length: u32) -> Value {
        let passed =
            code.func.params().iter().zip(self.params.iter().chain(carried)).find(|pair| *pair.0 == bound.limit);
        let limit = passed.map(|pair| *pair.1).or_else(|| b.func.import_constant(&code.func, bound.limit));
        let limit = b.cast(Op::Zext, limit.expect("a parameter or a constant"), Type::I64);
        let within = b.op_const(Op::UMin, limit, u64::from(length) - u64::from(bound.inclusive));
        let end = b.add_const(within, bound.inclusive.into());
        b.op_const(Op::UMax, end, 1)
    }

    fn ids(&self, b: &mut Builder, row: Row, x: Value) -> Ids {
        let (position, mut answers) = ([x, row.start[1], row.start[2]], self.constants.clone());
        for (d, index) in (0..3).zip(0..) {
            let global = b.add(row.origin[index], position[index]);
            let ids =
                [(Query::GlobalId, global), (Query::LocalId, position[index]), (Query::GroupId, row.group[index])];
            answers.extend(ids.map(|(query, value)| ((query, d), value)));
        }
        let gang = match self.layout.row_pitch.zip(self.layout.local_size) {
            Some((pitch, size)) => {
                [(2, pitch * u64::from(size[1])), (1, pitch)].into_iter().fold(x, |sum, (d, step)| {
                    let term = b.mul_const(position[d], step);
                    b.add(sum, term)
                })
            }
            None => b.i64(0),
        };
        Ids { answers, gang: b.cast(Op::Trunc, gang, Type::I32) }
    }

    /// Runs one piece along one row, and gives its results.
    fn row(&mut self, b: &mut Builder, code: &Structured, row: Row, carried: &[Value], length: Option<u32>) -> Values {
        let (lanes, args) = (u32::from(self.target.lanes), [&self.params[..], carried].concat());
        let general_shapes = piece::shapes_of(code, lanes, false);
        let cost = cost::of_work_item(code, &general_shapes, self.target);
        let why_alone = if !waiting_loops(code).is_empty() {
            Some("one work-item at a time: a loop may wait for another work-item")
        } else if length == Some(1) || cost.alone < cost.in_gang {
            Some("one work-item at a time: the row has only one, or gathers would take most of a gang's time")
        } else {
            None
        };
        if let Some(text) = why_alone {
            self.remarks.push(Remark { span: code.func.span, text });
            let unset: Values = code.func.result_types.iter().map(|&ty| b.func.undef(ty)).collect();
            return for_each(b, row.start[0], row.end, &unset, |b, x, _| {
                let ids = self.ids(b, row, x);
                single::emit(b, code, &ids, &args)
            });
        }
        let chunks = match self.layout.single_register {
            true => 1,
            false => width::registers_per_value(code, &piece::shapes_of(code, lanes, true), self.target, length),
        };
        let width = lanes * chunks as u32;
        let fills = |count: u32| b.func.as_const(row.end).is_some_and(|end| end.is_multiple_of(count.into()));
        let (fills_gangs, fills_registers) = (fills(width), fills(lanes));
        let has_fast_form = b.func.as_const(row.end).or(length.map(u64::from)).is_none_or(|end| end >= width.into())
            && code.func.insts.len() <= MAX_FAST_PIECE;

        let ((head, x), general) = (b.new_block(&[Type::I64]), b.func.add_block());
        let ((done, results), x) = (b.new_block(&code.func.result_types), x[0]);
        let advance = |b: &mut Builder, count: u32, results: &[Value]| {
            let next = b.add_const(x, count.into());
            let is_last = b.func.as_const(row.end).is_some_and(|end| end <= count.into());
            let more = if is_last { b.bool(false) } else { b.icmp(IntCond::Ult, next, row.end) };
            b.branch(more, Edge::new(head, &[next]), Edge::new(done, results));
        };
        b.jump(head, &[row.start[0]]);
        b.block = head;
        let (ids, left) = (self.ids(b, row, x), b.sub(row.end, x));
        let all = b.constant(Type::I1.with_lanes(self.target.lanes), 1);
        let mut needs_general = !has_fast_form || !fills_gangs;
        if has_fast_form {
            let (fast, shapes) = (b.func.add_block(), piece::shapes_of(code, width, true));
            b.block = fast;
            b.func.blocks[general].heat = Heat::Cold;
            let gang = Gang { target: self.target, ids: &ids, mask: smallvec![all; chunks], restart: Some(general) };
            let widened = widen(b, code, &shapes, gang, &args);
            advance(b, width, &widened.results);
            needs_general |= widened.restarts;
            b.block = head;
            let always_fits = !needs_general || (fills_registers && chunks == 1);
            let fits = if always_fits { b.bool(true) } else { b.icmp_const(IntCond::Uge, left, width.into()) };
            b.branch(fits, fast, general);
            self.gang = self.gang.max(width);
            self.remarks.extend(widened.remarks);
        } else {
            b.jump(general, &[]);
        }
        if needs_general {
            b.block = general;
            let mask = if fills_registers { all } else { first_lanes(b, left, self.target.lanes) };
            let gang = Gang { target: self.target, ids: &ids, mask: smallvec![mask], restart: None };
            let widened = widen(b, code, &general_shapes, gang, &args);
            advance(b, lanes, &widened.results);
            self.gang = self.gang.max(lanes);
            self.remarks.extend(widened.remarks.into_iter().filter(|_| !has_fast_form));
        }
        b.block = done;
        results
    }
}

fn first_lanes(b: &mut Builder, count: Value, lanes: u8) -> Value {
    let count = b.op_const(Op::UMin, count, lanes.into());
    let count = b.cast(Op::Trunc, count, Type::I32);
    let (numbers, counts) = (b.lanes(Type::I32.with_lanes(lanes), |lane| lane), b.splat(count, lanes));
    b.icmp(IntCond::Slt, numbers, counts)
}
