//! What a kernel learns of its launch: ids from intrinsics, and sizes from the hidden arguments and the dispatch packet.

use lanewise_amdgcn::{CodeObjectVersion, Target};
use lanewise_kir::{Builder, Flags, Function, InstData, IntCond, Op, Query, Type, Value, Values};
use lanewise_opt::{root_of, split_offset};

use super::name_of;

/// Numbers of one kind that follow each other in a table.
#[derive(Clone, Copy)]
struct Run {
    offset: i64,
    ty: Type,
    count: u8,
    /// None for zeros.
    query: Option<Query>,
}

const fn run(offset: i64, ty: Type, count: u8, query: Query) -> Run {
    Run { offset, ty, count, query: Some(query) }
}

const HIDDEN: &[Run] = &[
    run(0, Type::I32, 3, Query::NumGroups),
    run(12, Type::I16, 3, Query::LocalSize),
    // The sizes of the last groups, if they were not whole.
    Run { offset: 18, ty: Type::I16, count: 3, query: None },
    run(40, Type::I64, 3, Query::GlobalOffset),
    run(64, Type::I16, 1, Query::WorkDim),
];
const HIDDEN_VERSION_4: &[Run] = &[run(0, Type::I64, 3, Query::GlobalOffset)];
const PACKET: &[Run] = &[
    run(2, Type::I16, 1, Query::WorkDim),
    run(4, Type::I16, 3, Query::LocalSize),
    Run { offset: 10, ty: Type::I16, count: 1, query: None },
    run(12, Type::I32, 3, Query::GlobalSize),
];

fn query(b: &mut Builder, query: Query, axis: u8) -> Value {
    b.pure(Op::Query(query, axis), Flags::NONE, &[], Type::I32)
}

impl Run {
    fn field(self, b: &mut Builder, axis: u8) -> Value {
        let ty = if self.ty == Type::I64 { Type::I64 } else { Type::I32 };
        let whole = match self.query {
            Some(query) => b.pure(Op::Query(query, axis), Flags::NONE, &[], ty),
            None => b.constant(ty, 0),
        };
        b.resize(whole, Type::I64, false)
    }
}

/// The `ty` at `offset`, if the table knows all its bytes.
fn read(b: &mut Builder, table: &[Run], offset: i64, ty: Type) -> Option<Value> {
    let end = offset.checked_add(ty.bytes().into())?;
    let mut bits = b.i64(0);
    let mut known_bytes = 0;
    for (run, axis) in table.iter().flat_map(|run| (0..run.count).map(move |axis| (run, axis))) {
        let start = run.offset + i64::from(axis) * i64::from(run.ty.bytes());
        let shared = end.min(start + i64::from(run.ty.bytes())).saturating_sub(offset.max(start));
        if shared > 0 {
            let field = run.field(b, axis);
            let shift = if start < offset { Op::LShr } else { Op::Shl };
            let moved = b.op_const(shift, field, 8 * start.abs_diff(offset));
            bits = b.or(bits, moved);
            known_bytes += shared;
        }
    }
    (known_bytes == ty.bytes().into() && ty.is_int()).then(|| b.resize(bits, ty, false))
}

/// `offset` is a constant, or a choice between such: libraries choose between a size and a remainder.
fn read_chosen(b: &mut Builder, table: &[Run], offset: Value, extra: i64, ty: Type) -> Option<Value> {
    let constant = |b: &mut Builder, offset| read(b, table, b.func.as_signed(offset)?.checked_add(extra)?, ty);
    match b.func.made_by(offset, Op::Select) {
        Some([condition, x, y]) => {
            let x = constant(b, x)?;
            let y = constant(b, y)?;
            Some(b.select(condition, x, y))
        }
        None => constant(b, offset),
    }
}

pub fn load(b: &mut Builder, data: &InstData, target: &Target) -> Option<Values> {
    let root = root_of(b.func, data.args[0]);
    let table = match name_of(b.func, b.func.producer(root)?)?.as_str() {
        "implicitarg.ptr" if target.version == CodeObjectVersion::V4 => HIDDEN_VERSION_4,
        "implicitarg.ptr" => HIDDEN,
        "dispatch.ptr" => PACKET,
        _ => return None,
    };
    let (base, start) = split_offset(b.func, data.args[0]);
    let offset = match b.func.made_by(base, Op::PtrAdd) {
        Some([inner, offset]) => (inner == root).then_some(offset)?,
        None => b.i64(0),
    };
    let ty = b.ty(data.results().next()?);
    let extras = (0..data.results().len() as i64).map(|index| start.wrapping_add(index * i64::from(ty.bytes())));
    extras.map(|extra| read_chosen(b, table, offset, extra, ty)).collect()
}

/// The work-item's number within its group, along which waves are cut.
fn item_number(b: &mut Builder) -> Value {
    let mut number = b.i32(0);
    for axis in (0..3).rev() {
        let [size, id] = [Query::LocalSize, Query::LocalId].map(|kind| query(b, kind, axis));
        let before = b.mul(number, size);
        number = b.add(before, id);
    }
    number
}

/// The id along x of the wave's first work-item.
fn first_id(b: &mut Builder, lanes: u32) -> Value {
    let number = item_number(b);
    let first = b.and_const(number, (!(lanes - 1)).into());
    let size = query(b, Query::LocalSize, 0);
    let is_in_first_row = b.icmp(IntCond::Ult, first, size);
    let in_later_row = b.op(Op::URem, &[first, size]);
    b.select(is_in_first_row, first, in_later_row)
}

pub fn identifier(b: &mut Builder, name: &str, data: &InstData, target: &Target) -> Option<Value> {
    let lanes = target.isa.lanes();
    let axis = ["x", "y", "z"].iter().position(|&axis| name.rsplit('.').next() == Some(axis)).map(|axis| axis as u8);
    let is_id = |b: &Builder, value| b.func.producer(value).is_some_and(|x| x.op == Op::Query(Query::LocalId, 0));
    Some(match (name, &data.args[..]) {
        _ if name.starts_with("workitem.id.") => query(b, Query::LocalId, axis?),
        _ if name.starts_with("workgroup.id.") => query(b, Query::GroupId, axis?),
        ("wavefrontsize", []) => b.i32(lanes as i32),
        ("wave.id", []) => {
            let number = item_number(b);
            b.lshr_const(number, lanes.ilog2().into())
        }
        // Before the first branch every lane is on, so the first one is known.
        ("readfirstlane", &[id]) if is_id(b, id) && b.block == Function::ENTRY => first_id(b, lanes),
        _ => return None,
    })
}
