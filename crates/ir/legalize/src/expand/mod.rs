//! Rewrites each operation that the table calls expanded as simpler ones, and every division by a constant.
//!
//! It repeats until nothing changes, so a rule may use operations that are expanded in turn. An operation without a
//! rule stays. From here on the folder knows that the function is lowered, and does not put the pieces together again.

mod bits;
mod by_constant;
mod float;
mod integer;
mod narrow;

use lanewise_kir::{Builder, Function, InstData, Value};
use smallvec::smallvec;

use crate::{Operation, Support, Table, apply};

pub fn expand(func: &mut Function, table: &Table) {
    func.lowered = true;
    while apply("expand", func, |b, data| Some(smallvec![simpler(b, data, table)?])) {}
}

fn simpler(b: &mut Builder, data: &InstData, table: &Table) -> Option<Value> {
    let operation = Operation::of(b.func, data)?;
    let Operation { op, from, to } = operation;
    if operation.is_integer_division()
        && let Some(divisor @ 2..) = b.func.as_const(data.args[1])
    {
        return Some(by_constant::divide(b, op, data.args[0], divisor));
    }
    if table.support(operation) != Support::Expanded {
        None
    } else if operation.has_half() {
        narrow::through_f32(b, data, operation)
    } else if from.is_float() || to.is_float() {
        float::expand(b, data, operation)
    } else if from.bits() < 32 {
        narrow::through_i32(b, data, operation)
    } else {
        integer::expand(b, op, &data.args)
    }
}
