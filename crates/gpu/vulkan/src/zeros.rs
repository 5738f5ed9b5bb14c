//! Keeps constant zeros out of lavapipe's sight.
//!
//! Whatever the float controls say, its code generator takes `x * 0` and `0 / x` for 0, `x + 0` for `x`, and `x / 0` for
//! anything. Its own unrolling and folding make such zeros too, so every operand that might become one is hidden.

use lanewise_kir::{Builder, Function, InstData, Op, Space, Value, Values};
use lanewise_opt::rewrite;
use spirv::BuiltIn;

use crate::body::Unit;
use crate::options::is_fast_math;
use crate::primitive::Primitive;

fn is_guarded(data: &InstData) -> bool {
    matches!(data.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMulAdd) && !is_fast_math(data)
}

fn may_fold_to_zero(func: &Function, unit: &Unit, value: Value) -> bool {
    if let Some(bits) = func.as_const(value) {
        // The driver makes `x + 0` of `x - -0`.
        return bits & !func.ty(value).sign_bit() == 0;
    }
    let source = func.made_by(value, Op::Bitcast).map_or(value, |[bits]| bits);
    func.producer(source).is_none_or(|data| match unit.primitives.of(func, data) {
        Some(Primitive::Load(object, _)) => !matches!(unit.objects.all[object].space, Space::Global | Space::Local),
        Some(Primitive::Read(_)) => false,
        _ => !is_guarded(data),
    })
}

fn hidden(b: &mut Builder, unit: &mut Unit, value: Value) -> Value {
    let ty = b.ty(value);
    let groups = unit.primitives.builtin(b, BuiltIn::NumWorkgroups)[0];
    let zero = b.lshr_const(groups, 31);
    let zero = b.resize(zero, ty.as_int(), false);
    let bits = b.bitcast(value, ty.as_int());
    let same = b.xor(bits, zero);
    b.bitcast(same, ty)
}

/// Nothing may simplify the function afterwards.
pub fn hide_zeros(func: &mut Function, unit: &mut Unit) -> bool {
    rewrite(func, |b, data| {
        if !is_guarded(data) {
            return None;
        }
        let mut guard = |&arg: &Value| if may_fold_to_zero(b.func, unit, arg) { hidden(b, unit, arg) } else { arg };
        let args: Values = data.args.iter().map(&mut guard).collect();
        Some(Values::from_slice(&[b.op_with(data.op, data.flags, &args)]))
    })
}
