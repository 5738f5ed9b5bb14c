//! Finds the arguments that are the distance between neighbouring work-items' elements. Libraries pass them so that one
//! kernel serves every layout, and they are nearly always small. Written into the kernel, they turn gathers into loads.

use lanewise_kir::{Cfg, Function, Op, Query, Value, ValueDef};
use lanewise_opt::replace_params;

/// A larger one gains little from being known.
pub const MAX_STRIDE: u64 = 4;

/// The value of each parameter that is known, by its index. Zero for the others.
pub type Strides = [u8; 32];

/// A bit for each parameter that multiplies a sum with a work-item's first id.
pub fn stride_params(func: &Function) -> u32 {
    let order = Cfg::new(func).order;
    let mut has_id = func.value_map::<bool>();
    let mut found = 0;
    for &block in &order {
        for data in func.insts_in(&[block]).filter(|data| data.op.is_pure()) {
            let with_id = data.args.iter().position(|&arg| has_id[arg]);
            let param = with_id.filter(|_| data.op == Op::Mul).and_then(|side| param_index(func, data.args[1 - side]));
            found |= param.map_or(0, |index| 1 << index);
            has_id[data.result()] = match data.op {
                Op::Query(Query::GlobalId | Query::LocalId, 0) => true,
                Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Sext | Op::Zext | Op::Trunc => with_id.is_some(),
                _ => false,
            };
        }
        for edge in func.blocks[block].terminator.edges() {
            func.blocks[edge.block]
                .params
                .iter()
                .zip(&edge.args)
                .for_each(|(&param, &arg)| has_id[param] |= has_id[arg]);
        }
    }
    found
}

fn param_index(func: &Function, value: Value) -> Option<usize> {
    let extension = func.producer(value).filter(|data| matches!(data.op, Op::Sext | Op::Zext | Op::Trunc));
    let value = extension.map_or(value, |data| data.args[0]);
    let index = (func.def(value) == ValueDef::Param(Function::ENTRY))
        .then(|| func.params().iter().position(|&x| x == value))?;
    index.filter(|&index| index < size_of::<Strides>())
}

pub fn write_in(func: &mut Function, strides: &Strides) {
    if strides.iter().any(|&stride| stride != 0) {
        replace_params(func, |b, index, param| {
            let stride = strides.get(index).filter(|&&stride| stride != 0)?;
            Some(b.constant(b.ty(param), (*stride).into()))
        });
    }
}
