//! Masked loads, stores and gathers, for targets whose accesses take no mask or are slow with one.

use std::ops::Range;

use lanewise_kir::{Align, Builder, Edge, Flags, Function, Heat, InstData, IntCond, Op, Type, Value, Values};
use smallvec::smallvec;

use crate::lanes::{array, element};
use crate::{MaskedAccesses, Table};

/// Past this many plain stores, a slow masked one is better.
const MAX_PLAIN_STORES: usize = 3;

/// How many lanes are on, if they are a constant power of two and the first ones. A short move does that.
pub fn short_prefix(func: &Function, mask: Value) -> Option<usize> {
    match runs_of(func, mask)?[..] {
        [Range { start: 0, end }] => Some(end),
        _ => None,
    }
}

/// The lanes that are on in a constant mask, in runs whose lengths are powers of two.
fn runs_of(func: &Function, mask: Value) -> Option<Vec<Range<usize>>> {
    let Op::Lanes(table) = func.producer(mask)?.op else { return None };
    let lanes = &func.tables[table];
    let mut runs = Vec::new();
    let mut start = 0;
    while start < lanes.len() {
        let on = lanes[start..].iter().take_while(|&&lane| lane != 0).count();
        let length = on.checked_ilog2().map(|log| 1 << log);
        runs.extend(length.map(|length| start..start + length));
        start += length.unwrap_or(1);
    }
    Some(runs)
}

pub fn unmask(b: &mut Builder, data: &InstData, table: &Table) -> Option<Values> {
    let ty = match data.op {
        Op::LoadLanes | Op::Gather(_) => b.ty(data.result()),
        Op::StoreLanes => b.ty(data.args[1]),
        _ => return None,
    };
    let mask = *data.args.last()?;
    let is_short = !matches!(data.op, Op::Gather(_)) && ty.bits() == 32 && short_prefix(b.func, mask).is_some();
    if table.masked_accesses == MaskedAccesses::Native || b.func.as_const(mask) == Some(1) || is_short {
        return None;
    }
    let is_missing = table.masked_accesses == MaskedAccesses::Missing;
    match (data.op, runs_of(b.func, mask).filter(|_| ty.bits() == 32)) {
        (Op::StoreLanes, Some(runs)) if is_missing || runs.len() <= MAX_PLAIN_STORES => {
            runs.into_iter().for_each(|run| store_run(b, data, run));
            Some(Values::new())
        }
        _ if !is_missing => None,
        (Op::LoadLanes, Some(runs)) => {
            let zeros = b.constant(ty, 0);
            Some(smallvec![runs.into_iter().fold(zeros, |begun, run| load_run(b, data, begun, run))])
        }
        _ => Some(whole_or_each(b, data, ty, mask)),
    }
}

fn first_lanes(b: &mut Builder, ty: Type, count: usize) -> Value {
    b.lanes(ty.with_scalar(Type::I1), |lane| (lane < count as u64).into())
}

fn shuffle(b: &mut Builder, sources: [Value; 2], pick: impl Fn(usize) -> usize) -> Value {
    let ty = b.ty(sources[0]);
    let table = b.func.table((0..ty.lanes.into()).map(|lane| pick(lane) as u64).collect());
    b.pure(Op::Shuffle(table), Flags::NONE, &sources, ty)
}

fn store_run(b: &mut Builder, data: &InstData, run: Range<usize>) {
    let value = data.args[1];
    let lanes = usize::from(b.ty(value).lanes);
    let address = b.ptr_add_const(data.args[0], 4 * run.start as i64);
    let lowered = shuffle(b, [value; 2], |lane| (lane + run.start) % lanes);
    let mask = first_lanes(b, b.ty(value), run.len());
    b.inst(Op::StoreLanes, Flags::NONE, &[address, lowered, mask], &[]);
}

fn load_run(b: &mut Builder, data: &InstData, begun: Value, run: Range<usize>) -> Value {
    let ty = b.ty(begun);
    let address = b.ptr_add_const(data.args[0], 4 * run.start as i64);
    let mask = first_lanes(b, ty, run.len());
    let loaded = b.emit(Op::LoadLanes, data.flags, &[address, mask], &[ty])[0];
    if run.start == 0 {
        return loaded;
    }
    shuffle(
        b,
        [begun, loaded],
        |lane| if run.contains(&lane) { usize::from(ty.lanes) + lane - run.start } else { lane },
    )
}

/// The plain access if all lanes are on, and else a loop over those that are.
fn whole_or_each(b: &mut Builder, data: &InstData, ty: Type, mask: Value) -> Values {
    let types: Vec<Type> = data.results().map(|_| ty).collect();
    let bits = b.pure(Op::MaskBits, Flags::NONE, &[mask], Type::I32);
    let is_full = b.icmp_const(IntCond::Eq, bits, (1 << ty.lanes) - 1);
    let heat = b.func.blocks[b.block].heat;
    let whole = b.func.add_block();
    let (join, results) = b.new_block(&types);
    let each = b.func.add_block();
    b.branch(is_full, whole, each);

    b.block = whole;
    let mut args = data.args.clone();
    args.pop();
    args.push(b.constant(b.ty(mask), 1));
    let values = b.emit(data.op, data.flags, &args, &types);
    b.jump(join, &values);

    b.block = each;
    let values = access_each(b, data, ty, bits);
    b.jump(join, &values);
    b.func.blocks.iter_mut().filter(|(block, _)| *block >= whole).for_each(|(block, made)| {
        made.heat = if block < each { heat } else { Heat::Cold };
    });
    b.block = join;
    results
}

/// The vector goes through memory. `bits` has one for each lane that is on.
fn access_each(b: &mut Builder, data: &InstData, ty: Type, bits: Value) -> Values {
    let all_lanes = b.constant(ty.with_scalar(Type::I1), 1);
    let in_memory = |b: &mut Builder, value| {
        let copy = array(b, ty.lanes);
        b.inst(Op::StoreLanes, Flags::NONE, &[copy, value, all_lanes], &[]);
        copy
    };
    let first = if data.op == Op::StoreLanes { data.args[1] } else { b.constant(ty, 0) };
    let copy = in_memory(b, first);
    let indices = matches!(data.op, Op::Gather(_)).then(|| in_memory(b, data.args[1]));
    let (header, carried) = b.new_block(&[Type::I32]);
    let done = b.func.add_block();
    let go_on = |b: &mut Builder, left| {
        let has_more = b.icmp_const(IntCond::Ne, left, 0);
        b.branch(has_more, Edge::new(header, &[left]), done);
    };
    go_on(b, bits);

    b.block = header;
    let lane = b.op(Op::Ctz, &carried);
    let lane = b.cast(Op::Zext, lane, Type::I64);
    let near = element(b, copy, lane, ty);
    let far = match (data.op, indices) {
        (Op::Gather(scale), Some(indices)) => {
            let index_type = b.ty(data.args[1]).lane();
            let index = element(b, indices, lane, index_type);
            let index = b.load(index_type, index, Align::of(4));
            let index = b.resize(index, Type::I64, true);
            let offset = b.mul_const(index, scale.into());
            b.ptr_add(data.args[0], offset)
        }
        _ => element(b, data.args[0], lane, ty),
    };
    let (from, to) = if data.op == Op::StoreLanes { (near, far) } else { (far, near) };
    let value = b.load(ty.lane().as_int(), from, Align::of(1));
    b.store(to, value, Align::of(1));
    let before = b.sub_const(carried[0], 1);
    let left = b.and(carried[0], before);
    go_on(b, left);

    b.block = done;
    data.results().map(|_| b.emit(Op::LoadLanes, Flags::NONE, &[copy, all_lanes], &[ty])[0]).collect()
}
