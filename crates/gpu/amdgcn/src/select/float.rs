//! Float operations and conversions. Negation and absolute value become modifiers of their users.

use lanewise_base::Result;
use lanewise_gcn_isa::{Flags as Modifiers, Inst, Op as Machine, Op::*};
use lanewise_kir::{Flags, FloatCond, InstData, Op, Type, Value, float_value};

use super::operands::Source;
use super::{Selector, Val};
use crate::mir::Arg;

fn by_width(ty: Type, [half, single, double]: [Machine; 3]) -> Machine {
    match ty.bits() {
        16 => half,
        32 => single,
        _ => double,
    }
}

fn comparison(condition: FloatCond, ty: Type) -> Machine {
    // Our conditions have a bit each for equal, greater, less and unordered; the machine's for less, equal, greater.
    let bits = condition as usize + 1;
    by_width(ty, [v_cmp_f_f16, v_cmp_f_f32, v_cmp_f_f64]).plus(bits & 8 | (bits & 3) << 1 | bits >> 2 & 1)
}

impl Selector<'_> {
    pub(super) fn float_source(&mut self, mut value: Value) -> Source {
        let mut neg = false;
        let mut abs = false;
        while let Some(data) = self.func.producer(value).filter(|data| matches!(data.op, Op::FNeg | Op::FAbs)) {
            neg ^= data.op == Op::FNeg && !abs;
            abs |= data.op == Op::FAbs;
            value = data.args[0];
        }
        Source { neg, abs, ..self.whole(value).into() }
    }

    fn float_op(&mut self, op: Machine, args: &[Value]) -> Val {
        let sources: smallvec::SmallVec<[Source; 3]> = args.iter().map(|&arg| self.float_source(arg)).collect();
        let node = self.vector_node(Inst::new(op), &sources);
        Val::of(self.emit(node))
    }

    pub(super) fn compare_floats(&mut self, condition: FloatCond, a: Value, b: Value) -> Arg {
        let sources = [a, b].map(|value| self.float_source(value));
        self.valu(comparison(condition, self.func.ty(a)), sources)
    }

    fn sum(&mut self, data: &InstData, ty: Type) -> Val {
        let subtracts = data.op == Op::FSub;
        let terms = [(data.args[0], false), (data.args[1], subtracts)];
        let signed = |source: Source, negated: bool| if negated { source.negated() } else { source };
        for [(product, negated), (addend, addend_negated)] in [terms, [terms[1], terms[0]]] {
            let contracts = |inner: &&InstData| inner.op == Op::FMul && (inner.flags & data.flags).has(Flags::CONTRACT);
            if let Some(inner) = self.absorbable(product).filter(contracts).filter(|_| self.job.target.has_fast_fma(ty))
            {
                let [a, b, c] = [inner.args[0], inner.args[1], addend].map(|value| self.float_source(value));
                let sources = [signed(a, negated), b, signed(c, addend_negated)];
                return Val::of(self.valu(by_width(ty, [v_fma_f16, v_fma_f32, v_fma_f64]), sources));
            }
        }
        let [a, b] = terms.map(|(value, _)| self.float_source(value));
        Val::of(match (subtracts, ty) {
            (true, Type::F64) => self.valu(v_add_f64, [a, b.negated()]),
            (true, _) => self.valu(if ty == Type::F16 { v_sub_f16 } else { v_sub_f32 }, [a, b]),
            (false, _) => self.valu(by_width(ty, [v_add_f16, v_add_f32, v_add_f64]), [a, b]),
        })
    }

    fn extremum(&mut self, data: &InstData, ty: Type) -> Val {
        let is_min = data.op == Op::FMin;
        let x = data.args[0];
        let y = data.args[1];
        for (inner, other) in [(x, y), (y, x)].into_iter().filter(|_| ty == Type::F32) {
            let Some((first, &[a, b])) = self.absorbable(inner).map(|inner| (inner.op, &inner.args[..])) else {
                continue;
            };
            let bounds = [b, other].map(|value| self.func.as_const(value).map(|bits| float_value(ty, bits)));
            let val = match (first, bounds) {
                (Op::FMax, [Some(0.0), Some(1.0)]) if is_min => {
                    let source = self.float_source(a);
                    let node = self.vector_node(Inst { flags: Modifiers::CLAMP, ..Inst::new(v_max_f32) }, &[source; 2]);
                    self.emit(node).into()
                }
                // The median of a NaN and the two bounds is the lower bound, as here.
                (Op::FMax, [Some(low), Some(high)]) if is_min && low <= high => {
                    self.float_op(v_med3_f32, &[a, b, other])
                }
                _ if first == data.op => self.float_op(if is_min { v_min3_f32 } else { v_max3_f32 }, &[a, b, other]),
                _ => continue,
            };
            return Val { fused: true, ..val };
        }
        let ops = if is_min { [v_min_f16, v_min_f32, v_min_f64] } else { [v_max_f16, v_max_f32, v_max_f64] };
        self.float_op(by_width(ty, ops), &data.args)
    }

    /// Changes the word that holds the sign, which `change` gets with the sign's mask.
    fn with_sign(&mut self, value: Value, change: impl FnOnce(&mut Self, Arg, u32) -> Arg) -> Val {
        let val = self.whole(value);
        let ty = self.func.ty(value);
        match ty {
            Type::F64 => Val::pair(val.lo, change(self, val.hi, 1 << 31)),
            _ => change(self, val.lo, ty.sign_bit() as u32).into(),
        }
    }

    /// The register and the number of the byte that `value` is, if it is one unsigned byte.
    fn as_byte(&self, value: Value) -> Option<(Arg, usize)> {
        if let Some([byte]) = self.func.made_by(value, Op::Zext).filter(|&[byte]| self.func.ty(byte) == Type::I8) {
            return Some((self.val(byte).lo, usize::from(self.val(byte).shift / 8)));
        }
        let masked = self.func.made_with_const(value, Op::And).filter(|&(_, mask)| mask == 255).map(|(inner, _)| inner);
        let shifted = self.func.made_with_const(masked.unwrap_or(value), Op::LShr);
        match shifted.filter(|&(_, count)| count == 24 || masked.is_some() && matches!(count, 8 | 16)) {
            Some((whole, count)) => Some((self.val(whole).lo, count as usize / 8)),
            None => Some((self.val(masked?).lo, 0)),
        }
    }

    pub(super) fn float(&mut self, data: &InstData) -> Result<Val> {
        let x = data.args[0];
        let args = &data.args[..];
        let from = self.func.ty(x);
        let ty = self.func.ty(data.result());
        let op = match (data.op, from, ty) {
            (Op::FAdd | Op::FSub, ..) => return Ok(self.sum(data, ty)),
            (Op::FMin | Op::FMax, ..) => return Ok(self.extremum(data, ty)),
            (Op::FNeg, ..) => return Ok(self.with_sign(x, |this, word, sign| this.xor(word, Arg::Const(sign)))),
            (Op::FAbs, ..) => return Ok(self.with_sign(x, |this, word, sign| this.and(word, Arg::Const(sign - 1)))),
            (Op::CopySign, ..) => {
                let other = self.whole(args[1]);
                let other = if ty == Type::F64 { other.hi } else { other.lo };
                return Ok(
                    self.with_sign(x, |this, word, sign| this.valu(v_bfi_b32, [Arg::Const(sign - 1), word, other]))
                );
            }
            (Op::Fcmp(condition), ..) => return Ok(self.compare_floats(condition, x, args[1]).into()),
            (Op::SToF | Op::UToF, Type::I32, Type::F32) => match self.as_byte(x) {
                Some((word, index)) => return Ok(self.valu(v_cvt_f32_ubyte0.plus(index), [word]).into()),
                None => [v_cvt_f32_u32, v_cvt_f32_i32][usize::from(data.op == Op::SToF)],
            },
            // The hardware saturates, and gives 0 for a NaN.
            (Op::FToS | Op::FToSSat | Op::FToU | Op::FToUSat, Type::F32 | Type::F64, Type::I32) => {
                let signed = matches!(data.op, Op::FToS | Op::FToSSat);
                let ops = if signed { [v_cvt_i32_f32, v_cvt_i32_f64] } else { [v_cvt_u32_f32, v_cvt_u32_f64] };
                let integer = self.float_op(ops[usize::from(from == Type::F64)], args).lo;
                // A uniform integer is likely to feed scalar work, such as an address or a loop count.
                return Ok(if self.shapes.is_uniform(x) { self.sgpr(integer) } else { integer }.into());
            }
            (Op::FMul, ..) => by_width(ty, [v_mul_f16, v_mul_f32, v_mul_f64]),
            (Op::Fma | Op::FMulAdd, ..) => by_width(ty, [v_fma_f16, v_fma_f32, v_fma_f64]),
            (Op::Floor, ..) => by_width(ty, [v_floor_f16, v_floor_f32, v_floor_f64]),
            (Op::Ceil, ..) => by_width(ty, [v_ceil_f16, v_ceil_f32, v_ceil_f64]),
            (Op::FTrunc, ..) => by_width(ty, [v_trunc_f16, v_trunc_f32, v_trunc_f64]),
            (Op::Rint, ..) => by_width(ty, [v_rndne_f16, v_rndne_f32, v_rndne_f64]),
            (Op::RcpEstimate, ..) => by_width(ty, [v_rcp_f16, v_rcp_f32, v_rcp_f64]),
            (Op::RsqrtEstimate, ..) => by_width(ty, [v_rsq_f16, v_rsq_f32, v_rsq_f64]),
            (Op::FConvert, Type::F32, Type::F16) => v_cvt_f16_f32,
            (Op::FConvert, Type::F16, Type::F32) => v_cvt_f32_f16,
            (Op::FConvert, Type::F32, Type::F64) => v_cvt_f64_f32,
            (Op::FConvert, Type::F64, Type::F32) => v_cvt_f32_f64,
            (Op::SToF, Type::I32, Type::F64) => v_cvt_f64_i32,
            (Op::UToF, Type::I32, Type::F64) => v_cvt_f64_u32,
            _ => return Err(self.cannot_select(data)),
        };
        Ok(self.float_op(op, args))
    }
}
