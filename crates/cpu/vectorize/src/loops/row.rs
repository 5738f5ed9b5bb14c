//! Runs one piece along one row: by gangs, or one work-item at a time.
//!
//! The loop along a row holds the piece in up to two forms. The fast one runs full gangs of several registers with no
//! mask, through a span for which a probe has vouched. The general one runs one register's worth, where the row ends,
//! where the probe finds no span, or where the fast form has given up.

use lanewise_kir::{Block, Builder, Edge, Flags, Heat, IntCond, Op, Query, Terminator, Type, Value, Values};
use lanewise_opt::{Shapes, Structured, blocks_of, uses_subgroups, waiting_loops};
use smallvec::smallvec;

use super::{Loops, Prepared, for_each, unset_results};
use crate::fast::{self, Place, Span};
use crate::piece::{Form, general_form, shapes_of};
use crate::widen::{Gang, Ids, Packing, SpanStart, widen};
use crate::{Remark, cost, single, width};

/// The most registers that a value takes in a gang.
pub const MAX_CHUNKS: u32 = 4;
/// In instructions. A larger piece is far past the instruction cache, and a second copy would only double its compile time.
const MAX_FAST_PIECE: usize = 20_000;

/// One row of work-items. All values are `i64`.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// What is added to the position to give a global id.
    pub origin: [Value; 3],
    pub group: [Value; 3],
    /// The position of the row's first work-item.
    pub start: [Value; 3],
    pub end: Value,
}

/// The loop along a row.
struct Walk<'a> {
    row: Row,
    args: &'a [Value],
    /// It takes a position, and runs the general form there.
    general: Block,
    /// It takes the results of the last gang.
    done: Block,
}

impl Walk<'_> {
    /// Goes on at `next` in `block`, unless the row ends there.
    fn advance(&self, b: &mut Builder, block: Block, next: Value, results: &[Value]) {
        let more = b.icmp(IntCond::Ult, next, self.row.end);
        b.branch(more, Edge::new(block, &[next]), Edge::new(self.done, results));
    }
}

/// What the fast form leaves to the general one.
struct Rest {
    is_empty: bool,
    /// It may start at a position that is no multiple of a register's lanes.
    starts_anywhere: bool,
    /// Where the row goes on after a register's worth.
    next: Block,
}

impl Loops<'_> {
    /// Gives the piece's results.
    pub(super) fn piece(&mut self, b: &mut Builder, prepared: &Prepared, row: Row, carried: &[Value]) -> Values {
        let Prepared { code, own_loops } = prepared;
        if own_loops.is_empty() {
            return self.row(b, code, row, carried);
        }
        self.remarks
            .push(Remark { span: code.func.span, text: "one work-item at a time: lanes are rounds of its loop" });
        let args = [&self.params[..], carried].concat();
        let unset = unset_results(b, code);
        for_each(b, row.start[0], row.end, &unset, |b, x| {
            let ids = self.ids(b, row, x);
            single::emit_with(b, code, &ids, &args, |b, copier, block, passed| {
                if let Some(own) = own_loops.iter().find(|own| own.before == block) {
                    *passed = self.own_loop(b, own, copier, &ids, passed);
                }
            })
        })
    }

    /// With lanes that are its work-items, if they pay.
    pub(super) fn row(&mut self, b: &mut Builder, piece: &Structured, row: Row, carried: &[Value]) -> Values {
        let args = [&self.params[..], carried].concat();
        let lanes = self.target.lanes.into();
        let code = general_form(piece, &shapes_of(piece, lanes, Form::General), self.target);
        let shapes = shapes_of(&code, lanes, Form::General);
        let Some(text) = self.why_alone(&code, &shapes) else {
            return self.by_gangs(b, piece, (&code, &shapes), row, &args);
        };
        self.remarks.push(Remark { span: code.func.span, text });
        let unset = unset_results(b, &code);
        for_each(b, row.start[0], row.end, &unset, |b, x| {
            let ids = self.ids(b, row, x);
            single::emit(b, &code, &ids, &args)
        })
    }

    /// Known only if the kernel runs by groups.
    fn row_length(&self) -> Option<u32> {
        self.layout.local_size.map(|size| size[0])
    }

    fn why_alone(&self, code: &Structured, shapes: &Shapes) -> Option<&'static str> {
        if uses_subgroups(&code.func) {
            return None;
        }
        if !waiting_loops(code).is_empty() {
            return Some("one work-item at a time: a loop may wait for another work-item");
        }
        let cost = cost::of_work_item(code, shapes, self.target);
        let loses = self.row_length() == Some(1) || cost.alone < cost.in_gang;
        loses.then_some("one work-item at a time: the row has only one, or gathers would take most of a gang's time")
    }

    /// Whether every row is a whole number of gangs of this size.
    fn fills(&self, b: &Builder, row: Row, size: u32) -> bool {
        self.has_whole_gangs || b.func.as_const(row.end).is_some_and(|end| end.is_multiple_of(size.into()))
    }

    fn by_gangs(
        &mut self,
        b: &mut Builder,
        piece: &Structured,
        (code, shapes): (&Structured, &Shapes),
        row: Row,
        args: &[Value],
    ) -> Values {
        let target = self.target;
        let lanes = u32::from(target.lanes);
        let (general, position) = b.new_block(&[Type::I64]);
        let (done, results) = b.new_block(&code.func.result_types);
        let walk = Walk { row, args, general, done };
        let longest = b.func.as_const(row.end).or(self.row_length().map(u64::from));
        let has_fast_form = longest.is_none_or(|end| end >= lanes.into()) && code.func.insts.len() <= MAX_FAST_PIECE;
        let rest = if has_fast_form {
            b.func.blocks[general].heat = Heat::Cold;
            self.fast_form(b, piece, &walk, longest)
        } else {
            b.jump(general, &[row.start[0]]);
            Rest { is_empty: false, starts_anywhere: false, next: general }
        };

        if !rest.is_empty {
            b.block = general;
            let x = position[0];
            let ids = self.ids(b, row, x);
            let left = b.sub(row.end, x);
            let all_lanes = b.constant(Type::I1.with_lanes(target.lanes), 1);
            let is_full = self.fills(b, row, lanes) && !rest.starts_anywhere;
            let mask = if is_full { all_lanes } else { first_lanes(b, left, target.lanes) };
            let gang =
                Gang { target, ids: &ids, mask: smallvec![mask], restart: None, packing: Packing::Never, span: None };
            let widened = widen(b, code, shapes, gang, args);
            let is_only_gang = longest.is_some_and(|end| end <= lanes.into());
            let next = if is_only_gang { row.end } else { b.add_const(x, lanes.into()) };
            walk.advance(b, rest.next, next, &widened.results);
            self.widest_gang = self.widest_gang.max(lanes);
            if !has_fast_form {
                self.remarks.extend(widened.remarks);
            }
        }
        b.block = done;
        results
    }

    /// No row is longer than `longest`.
    fn fast_form(&mut self, b: &mut Builder, piece: &Structured, walk: &Walk, longest: Option<u64>) -> Rest {
        let Loops { target, assumed, launch, .. } = *self;
        let row = walk.row;
        let lanes = u32::from(target.lanes);
        let most = longest.map_or(u32::MAX, |end| 1 << end.ilog2()).min(MAX_CHUNKS * lanes);
        // A short row is one span or none, so that all that depends on the position is known.
        let is_short = b.func.as_const(row.end) == Some(most.into());
        let (head, position) = b.new_block(&[Type::I64]);
        let x = if is_short { row.start[0] } else { position[0] };
        b.jump(head, &[row.start[0]]);
        b.block = head;
        let left = b.sub(row.end, x);
        let start_ids = self.ids(b, row, x);
        let mut span = Span::of_at_most(b, left);
        let place = Place { ids: &start_ids, args: walk.args, launch, lanes: most };
        let form = fast::derive(b, piece, place, &mut span, target, assumed);

        let chunks = match self.layout.single_register {
            true => 1,
            false => {
                width::registers_per_value(&form, &shapes_of(&form.code, lanes, Form::Fast), target, self.row_length())
            }
        };
        let size = (lanes * chunks as u32).min(most);
        let fail = leave_to(b, walk.general, x);
        let never_fails = !span.is_limited() && self.fills(b, row, size);
        // The probe comes before any test, so that what it loads can leave the loops over rows.
        let probe_end = b.block;
        b.block = b.func.add_block();
        let tests = b.block;
        let length = span.enter(b, size, fail);

        let start = b.block;
        let (gangs, first_offset) = b.new_block(&[Type::I64]);
        let (body, offset) = b.new_block(&[Type::I64]);
        let zero = b.i64(0);
        let offset = if is_short && size == most { zero } else { offset[0] };
        b.jump(gangs, &[zero]);
        b.block = gangs;
        b.jump(body, &first_offset);
        b.block = body;
        let gang_x = b.add(x, offset);
        let ids = self.ids(b, row, gang_x);
        let all_lanes = b.constant(Type::I1.with_lanes(target.lanes), 1);
        let gang = Gang {
            target,
            ids: &ids,
            mask: smallvec![all_lanes; (size / lanes) as usize],
            restart: Some(leave_to(b, walk.general, gang_x)),
            packing: form.packing,
            span: Some(SpanStart { ids: &start_ids, block: start, offset }),
        };
        let args = [walk.args, &form.more_args].concat();
        let widened = widen(b, &form.code, &shapes_of(&form.code, size, Form::Fast), gang, &args);
        let next = b.add_const(offset, size.into());
        let more = b.icmp(IntCond::Ult, next, length.in_gangs);
        let end = b.func.add_block();
        b.branch(more, Edge::new(body, &[next]), end);
        b.block = end;
        let overlaps = !never_fails && !is_short && may_run_twice(piece);
        if overlaps {
            let has_rest = b.icmp(IntCond::Ult, next, length.all);
            let last_gang = b.sub_const(length.all, size.into());
            let finished = b.func.add_block();
            b.branch(has_rest, Edge::new(gangs, &[last_gang]), finished);
            b.block = finished;
        }
        let next = b.add(x, if overlaps { length.all } else { length.in_gangs });
        walk.advance(b, head, next, &widened.results);

        let is_empty = never_fails && !widened.restarts;
        b.block = probe_end;
        let has_gang = if is_empty { b.bool(true) } else { b.icmp_const(IntCond::Uge, left, size.into()) };
        b.branch(has_gang, tests, fail);
        self.widest_gang = self.widest_gang.max(size);
        self.remarks.extend(widened.remarks);
        Rest { is_empty, starts_anywhere: overlaps, next: if is_short { walk.general } else { head } }
    }

    /// Of the work-item at `x` in the row.
    fn ids(&self, b: &mut Builder, row: Row, x: Value) -> Ids {
        let position = [x, row.start[1], row.start[2]];
        let mut answers = self.constants.clone();
        for (d, index) in (0..3).zip(0..) {
            answers.push(((Query::GlobalId, d), b.add(row.origin[index], position[index])));
            answers.push(((Query::LocalId, d), position[index]));
            answers.push(((Query::GroupId, d), row.group[index]));
        }
        if let Some(size) = self.layout.local_size {
            let linear = linear_id(b, position, size[0].into(), size[1].into());
            answers.push(((Query::SubgroupId, 0), b.op_const(Op::UDiv, linear, self.target.lanes.into())));
            answers.push(((Query::SubgroupLane, 0), b.i64(0)));
        }
        let gang = self.number_in_group(b, position);
        Ids { answers, gang: b.cast(Op::Trunc, gang, Type::I32) }
    }

    /// Without barriers, every gang uses the same private memory, and so has number 0.
    fn number_in_group(&self, b: &mut Builder, position: [Value; 3]) -> Value {
        let Some((row_pitch, size)) = self.layout.row_pitch.zip(self.layout.local_size) else { return b.i64(0) };
        linear_id(b, position, row_pitch, size[1].into())
    }
}

/// Whether a second run of a work-item changes nothing. The last few of a span can then be in a gang that overlaps the
/// one before it.
fn may_run_twice(piece: &Structured) -> bool {
    piece.func.insts_in(&blocks_of(&piece.body)).all(|data| match data.op {
        _ if data.flags.has(Flags::REPORT) => true,
        _ if data.flags.has(Flags::VOLATILE) => false,
        Op::Load(_) => data.flags.has(Flags::INVARIANT),
        // Memory of a gang's own is placed by whole registers.
        Op::GangId | Op::LaneId => false,
        op => (op.is_pure() && !op.concerns_subgroups()) || matches!(op, Op::Store(_)),
    })
}

/// A cold block that goes to `general` at position `x`.
fn leave_to(b: &mut Builder, general: Block, x: Value) -> Block {
    let block = b.func.add_block();
    b.func.blocks[block].heat = Heat::Cold;
    b.func.blocks[block].terminator = Terminator::Jump(Edge::new(general, &[x]));
    block
}

fn linear_id(b: &mut Builder, [x, y, z]: [Value; 3], row_pitch: u64, rows_in_plane: u64) -> Value {
    let planes = b.mul_const(z, row_pitch * rows_in_plane);
    let number = b.add(x, planes);
    let rows = b.mul_const(y, row_pitch);
    b.add(number, rows)
}

/// A mask in which the first `count` lanes are on.
fn first_lanes(b: &mut Builder, count: Value, lanes: u8) -> Value {
    let count = b.op_const(Op::UMin, count, lanes.into());
    let count = b.cast(Op::Trunc, count, Type::I32);
    let numbers = b.lanes(Type::I32.with_lanes(lanes), |lane| lane);
    let counts = b.splat(count, lanes);
    b.icmp(IntCond::Slt, numbers, counts)
}
