//! `bfloat`: the top half of an `f32`. It is kept as an `i16`, computed with as an `f32`, and rounded after each step.
//!
//! An `f32` has more than twice the digits, so the two roundings of a sum, a product, a quotient or a root give what one
//! would. All else that is not exact gets there by rounding to odd.

use lanewise_kir::{Flags, Op, Type, Value, Values};
use lanewise_library::convert::{Rounding, float_to_float, int_to_float};
use lanewise_library::{Num, build};
use lanewise_llvm::{self as llvm, CastOp, FloatKind};

use crate::Call;
use crate::function::Lowering;
use crate::shape::Part;

const SINGLE: [Part; 1] = [Part { ty: Type::F32, bits: 32 }];

fn widened(x: Num) -> Num {
    (x.resize(Type::I32, false) << 16).bitcast(Type::F32)
}

fn top_half(bits: Num) -> Num {
    (bits >> 16).resize(Type::I16, false)
}

/// To the nearest, ties to even.
fn narrowed(x: Num) -> Num {
    let bits = x.bits();
    top_half((bits + 0x7fff + ((bits >> 16) & 1)).unless(x.is_nan(), bits | 0x40_0000))
}

/// The `f32` that rounds as the exact value does, from the two that lie around it.
fn odd_between<'a>(convert: impl Fn(Rounding) -> Num<'a>) -> Num<'a> {
    let below = convert(Rounding::Down);
    convert(Rounding::Up).unless((below.bits() & 1).ne(0), below)
}

fn narrowed_double(x: Num) -> Num {
    narrowed(odd_between(|rounding| float_to_float(x, Type::F32, rounding)))
}

/// The product is exact as a double, and the sum is rounded to odd by its own error.
fn fused<'a>([a, b, c]: [Num<'a>; 3]) -> Num<'a> {
    let [a, b, c] = [a, b, c].map(|x| widened(x).to(Type::F64));
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    let toward_error = (sum.bits() + 1).unless(error.has_sign() ^ sum.has_sign(), sum.bits() - 1);
    let moves = error.abs().gt(0.0) & (sum.bits() & 1).eq(0);
    narrowed_double(sum.unless(moves, toward_error.bitcast(Type::F64)))
}

impl Lowering<'_, '_> {
    /// Or a vector of them.
    pub fn is_bfloat(&self, ty: llvm::Type) -> bool {
        self.module.types.float_kind(self.module.types.scalar(ty)) == Some(FloatKind::BFloat)
    }

    pub fn widen_bfloat(&mut self, x: Value) -> Value {
        build(&mut self.b, |site| widened(site.num(x)).value)
    }

    pub fn narrow_to_bfloat(&mut self, x: Value) -> Value {
        build(&mut self.b, |site| narrowed(site.num(x)).value)
    }

    /// An operation whose operands are floats, or `bfloat`s if they are `i16`s.
    pub fn float_operation(&mut self, op: Op, flags: Flags, args: &[Value]) -> Value {
        if self.b.ty(args[0]).is_float() {
            return self.b.op_with(op, flags, args);
        }
        if op == Op::FNeg {
            return self.b.op_const(Op::Xor, args[0], 0x8000);
        }
        let args: Values = args.iter().map(|&arg| self.widen_bfloat(arg)).collect();
        let result = self.b.op_with(op, flags, &args);
        if matches!(op, Op::Fcmp(_)) { result } else { self.narrow_to_bfloat(result) }
    }

    pub fn cast_from_bfloat(&mut self, cast: CastOp, x: Value, to: &[Part]) -> Values {
        let single = self.widen_bfloat(x);
        self.cast(cast, &[single], &SINGLE, to)
    }

    /// None for an integer of more than 64 bits.
    pub fn cast_to_bfloat(&mut self, cast: CastOp, x: &[Value], from: &[Part]) -> Option<Value> {
        let is_signed = cast == CastOp::SiToFp;
        let &[part] = from else { return None };
        let x = match part.ty {
            Type::F32 | Type::F64 => x[0],
            _ if part.bits <= 24 => self.cast(cast, x, from, &SINGLE)[0],
            ty => self.index(x, from, ty, is_signed),
        };
        Some(build(&mut self.b, |site| {
            let x = site.num(x);
            match x.ty() {
                Type::F32 => narrowed(x).value,
                Type::F64 => narrowed_double(x).value,
                _ => narrowed(odd_between(|rounding| int_to_float(x, is_signed, Type::F32, rounding))).value,
            }
        }))
    }

    /// One lane of an intrinsic whose first operand is a `bfloat`.
    pub fn bfloat_intrinsic(&mut self, name: &str, call: &Call, to: &[Part], args: &[&[Value]]) -> Option<Values> {
        let takes_integer = matches!(name, "powi" | "ldexp" | "is.fpclass");
        let floats = if takes_integer { 1 } else { args.len() };
        args[..floats].iter().all(|arg| self.b.ty(arg[0]) == Type::I16).then_some(())?;
        if let ("fma", &[a, b, c]) = (name, args) {
            let sum = build(&mut self.b, |site| fused([a, b, c].map(|x| site.num(x[0]))).value);
            return Some(Values::from_slice(&[sum]));
        }
        let singles: Values = args[..floats].iter().map(|arg| self.widen_bfloat(arg[0])).collect();
        let args: Vec<&[Value]> = singles.chunks(1).chain(args[floats..].iter().copied()).collect();
        let results = self.lane_intrinsic(name, call, &SINGLE, to, &args)?;
        // These two must not quiet a NaN.
        let is_bitwise = matches!(name, "fabs" | "copysign");
        let back = |result: Value| match self.b.ty(result) {
            Type::F32 if is_bitwise => build(&mut self.b, |site| top_half(site.num(result).bits()).value),
            Type::F32 => self.narrow_to_bfloat(result),
            _ => result,
        };
        Some(results.into_iter().map(back).collect())
    }
}
