//! Runs one piece along one row: by gangs, or one work-item at a time.
//!
//! The loop over gangs holds the piece in up to two forms. The fast one runs a full gang of several registers with no
//! mask. The general one runs one register's worth, where the row ends or where the fast form has given up.

use lanewise_kir::{Block, Builder, Edge, Heat, IntCond, Op, Query, Type, Value, Values};
use lanewise_opt::{Shapes, Structured, uses_subgroups, waiting_loops};
use smallvec::smallvec;

use super::{Loops, for_each, unset_results};
use crate::piece::{Form, shapes_of};
use crate::widen::{Gang, Ids, widen};
use crate::{Remark, cost, single, width};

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
struct Walk {
    head: Block,
    /// The position of the gang's first work-item.
    x: Value,
    end: Value,
    /// It takes the results of the last gang.
    done: Block,
}

impl Walk {
    /// Goes on after `count` work-items.
    fn advance(&self, b: &mut Builder, count: u32, results: &[Value]) {
        let next = b.add_const(self.x, count.into());
        let is_only_gang = b.func.as_const(self.end).is_some_and(|end| end <= count.into());
        let more = if is_only_gang { b.bool(false) } else { b.icmp(IntCond::Ult, next, self.end) };
        b.branch(more, Edge::new(self.head, &[next]), Edge::new(self.done, results));
    }
}

impl Loops<'_> {
    /// Gives the piece's results.
    pub(super) fn row(&mut self, b: &mut Builder, code: &Structured, row: Row, carried: &[Value]) -> Values {
        let args = [&self.params[..], carried].concat();
        let general_shapes = shapes_of(code, self.target.lanes.into(), Form::General);
        let Some(text) = self.why_alone(code, &general_shapes) else {
            return self.by_gangs(b, code, &general_shapes, row, &args);
        };
        self.remarks.push(Remark { span: code.func.span, text });
        let unset = unset_results(b, code);
        for_each(b, row.start[0], row.end, &unset, |b, x| {
            let ids = self.ids(b, row, x);
            single::emit(b, code, &ids, &args)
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

    /// How many registers each varying value takes in the fast form.
    fn chunk_count(&self, code: &Structured) -> usize {
        if self.layout.single_register {
            return 1;
        }
        let shapes = shapes_of(code, self.target.lanes.into(), Form::Fast);
        width::registers_per_value(code, &shapes, self.target, self.row_length())
    }

    fn by_gangs(
        &mut self,
        b: &mut Builder,
        code: &Structured,
        general_shapes: &Shapes,
        row: Row,
        args: &[Value],
    ) -> Values {
        let target = self.target;
        let lanes = u32::from(target.lanes);
        let chunks = self.chunk_count(code);
        let gang_size = lanes * chunks as u32;
        let known_end = b.func.as_const(row.end);
        let fills = |size: u32| self.has_whole_gangs || known_end.is_some_and(|end| end.is_multiple_of(size.into()));
        let fills_gangs = fills(gang_size);
        let fills_registers = fills(lanes);
        let longest = known_end.or(self.row_length().map(u64::from));
        let has_fast_form =
            longest.is_none_or(|end| end >= gang_size.into()) && code.func.insts.len() <= MAX_FAST_PIECE;

        let (head, position) = b.new_block(&[Type::I64]);
        let general = b.func.add_block();
        let (done, results) = b.new_block(&code.func.result_types);
        let walk = Walk { head, x: position[0], end: row.end, done };
        b.jump(head, &[row.start[0]]);
        b.block = head;
        let ids = self.ids(b, row, walk.x);
        let left = b.sub(row.end, walk.x);
        let all_lanes = b.constant(Type::I1.with_lanes(target.lanes), 1);

        let mut needs_general = !has_fast_form || !fills_gangs;
        if has_fast_form {
            let fast = b.func.add_block();
            b.func.blocks[general].heat = Heat::Cold;
            b.block = fast;
            let gang = Gang { target, ids: &ids, mask: smallvec![all_lanes; chunks], restart: Some(general) };
            let widened = widen(b, code, &shapes_of(code, gang_size, Form::Fast), gang, args);
            walk.advance(b, gang_size, &widened.results);
            needs_general |= widened.restarts;

            b.block = head;
            let always_fits = !needs_general || (fills_registers && chunks == 1);
            let fits = if always_fits { b.bool(true) } else { b.icmp_const(IntCond::Uge, left, gang_size.into()) };
            b.branch(fits, fast, general);
            self.widest_gang = self.widest_gang.max(gang_size);
            self.remarks.extend(widened.remarks);
        } else {
            b.jump(general, &[]);
        }

        if needs_general {
            b.block = general;
            let mask = if fills_registers { all_lanes } else { first_lanes(b, left, target.lanes) };
            let gang = Gang { target, ids: &ids, mask: smallvec![mask], restart: None };
            let widened = widen(b, code, general_shapes, gang, args);
            walk.advance(b, lanes, &widened.results);
            self.widest_gang = self.widest_gang.max(lanes);
            if !has_fast_form {
                self.remarks.extend(widened.remarks);
            }
        }
        b.block = done;
        results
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
