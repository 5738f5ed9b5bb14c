//! Replaces a `Math` operation with the code that computes it.

use lanewise_kir::{Builder, Flags, InstData, MathFn, Op, Values};

/// A rule for `opt::rewrite`.
pub fn expand(b: &mut Builder, data: &InstData) -> Option<Values> {
    (data.op == Op::Math(MathFn::Rsqrt)).then_some(())?;
    let (one, root) = (b.float(b.ty(data.args[0]), 1.0), b.op(Op::Sqrt, &data.args));
    Some(Values::from_slice(&[b.op_with(Op::FDiv, Flags::NONE, &[one, root])]))
}
