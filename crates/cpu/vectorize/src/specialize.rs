//! Writes into a kernel what holds of all the launches that its code will serve.

use lanewise_kir::{Cfg, Flags, Function, IntCond, Interval, Op, Query, Space, Type, Value, eval};
use lanewise_opt::{Roots, rewrite};
use smallvec::smallvec;

/// No two pointer parameters reach the same memory.
pub fn mark_distinct_buffers(func: &mut Function) {
    for attributes in &mut func.param_attributes {
        attributes.no_alias = true;
    }
}

pub fn fix_local_size(func: &mut Function, size: [u32; 3]) {
    rewrite(func, |b, data| {
        let known = match data.op {
            Op::Query(Query::LocalSize, d) => size[usize::from(d)],
            Op::Query(Query::LocalId, d) if size[usize::from(d)] == 1 => 0,
            _ => return None,
        };
        Some(smallvec![b.constant(b.ty(data.result()), known.into())])
    });
}

/// Settles the comparisons that come out the same for every local id, such as the checks of a tile's indices.
pub fn decide_by_local_ids(func: &mut Function, size: [u32; 3]) -> bool {
    let known = |op: Op| match op {
        Op::Query(Query::LocalId, d) => Some(Interval::up_to(u64::from(size[usize::from(d)]) - 1)),
        _ => None,
    };
    rewrite(func, |b, data| {
        let (Op::Icmp(relation), &[x, y]) = (data.op, &data.args[..]) else { return None };
        let ty = b.ty(x);
        let limit = b.func.as_const(y).filter(|_| ty.is_int() && !matches!(relation, IntCond::Eq | IntCond::Ne))?;
        let Interval { least, greatest } = Interval::given(b.func, x, &known);
        let answer = |end: i128| eval(data.op, Type::I1, &[(ty, end as u64), (ty, limit)]);
        let shared = answer(least).filter(|&first| least >= 0 && Some(first) == answer(greatest))?;
        Some(smallvec![b.constant(Type::I1, shared)])
    })
}

/// Marks the stores to the buffers that the kernel never reads, so that they may go past the cache.
pub fn mark_streamed_stores(func: &mut Function) {
    let cfg = Cfg::new(func);
    let roots = Roots::new(func, &cfg);
    let reads = func.insts_in(&cfg.order).filter(|data| data.op.is_access() && !matches!(data.op, Op::Store(_)));
    // What never changes, such as an image's header, is not what is stored.
    let reads = reads.filter(|data| !data.flags.has(Flags::INVARIANT));
    let read: Vec<Value> = reads.map(|data| roots.of(data.args[0])).collect();
    let is_output = |param: &Value| func.ty(*param).space() == Some(Space::Global) && !read.contains(param);
    let outputs: Vec<Value> = func.params().iter().copied().filter(is_output).collect();
    for data in func.insts.values_mut().filter(|data| matches!(data.op, Op::Store(_))) {
        data.flags |= Flags::NON_TEMPORAL.when(outputs.contains(&roots.of(data.args[0])));
    }
}
