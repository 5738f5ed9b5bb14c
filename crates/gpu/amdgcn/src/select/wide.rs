//! 64-bit integers, as two registers.

use lanewise_gcn_isa::{Feature, Inst, Op::*};
use lanewise_kir::{InstData, Op, Value};

use super::operands::Source;
use super::words::{Shift, ZERO};
use super::{Selector, Val};
use crate::hardware::Hardware;
use crate::mir::{Arg, File};

/// A 64-bit value that is a 32-bit one, extended in one way or in both.
#[derive(Clone, Copy)]
pub(super) struct Narrow {
    pub word: Arg,
    pub signed: bool,
    pub unsigned: bool,
}

impl Selector<'_> {
    pub(super) fn add_wide(&mut self, a: Val, b: Val, subtracts: bool) -> Val {
        let combine = |this: &mut Self, a, b| if subtracts { this.sub(a, b) } else { this.add(a, b) };
        if b.lo == ZERO || a.lo == ZERO && !subtracts {
            return Val::pair(combine(self, a.lo, b.lo), combine(self, a.hi, b.hi));
        }
        if !a.is_vector() && !b.is_vector() {
            let (low, high) = if subtracts { (s_sub_u32, s_subb_u32) } else { (s_add_u32, s_addc_u32) };
            let [low, high] =
                [(low, a.lo, b.lo), (high, a.hi, b.hi)].map(|(op, a, b)| self.scalar_node(op, &[a.into(), b.into()]));
            return Val::pair(self.emit(low), self.emit(high));
        }
        // Where this exists, the carry of the two instructions would need wait states.
        if self.has(v_lshl_add_u64) && !subtracts {
            return Val::of(self.valu(v_lshl_add_u64, [a.into(), ZERO.into(), Source::from(b)]));
        }
        let (low, high) = if subtracts { (v_sub_co_u32, v_subb_co_u32) } else { (v_add_co_u32, v_addc_co_u32) };
        let low = self.vector_node(Inst::new(low), &[a.lo.into(), b.lo.into()]);
        let high = self.vector_node(Inst::new(high), &[a.hi, b.hi, low.dst[1]].map(Source::from));
        Val::pair(self.emit(low), self.emit(high))
    }

    pub(super) fn narrow(&self, value: Value) -> Option<Narrow> {
        let is_extension = self.func.made_by::<1>(value, Op::Sext).is_some()
            || self.func.made_with_const(value, Op::AShr).is_some_and(|(_, count)| (32..64).contains(&count))
            || self.func.as_signed(value).is_some_and(|constant| i32::try_from(constant).is_ok());
        let maximum =
            if self.val(value).hi == ZERO { self.maximum(value).min(u32::MAX.into()) } else { self.maximum(value) };
        let narrow =
            Narrow { word: self.val(value).lo, signed: is_extension || maximum < 1 << 31, unsigned: maximum < 1 << 32 };
        (narrow.signed || narrow.unsigned).then_some(narrow)
    }

    /// Two 32-bit factors whose full product is `value`, and whether they are signed.
    fn widening_product(&self, value: Value) -> Option<(Arg, Arg, bool)> {
        let data = self.func.producer(value).filter(|data| matches!(data.op, Op::Mul | Op::Shl | Op::AShr))?;
        let count = self.func.as_const(data.args[1]);
        let power =
            |count: u64| (count < 31).then(|| Narrow { word: Arg::Const(1 << count), signed: true, unsigned: true });
        let (a, b) = match data.op {
            Op::Mul => (self.narrow(data.args[0])?, self.narrow(data.args[1])?),
            Op::Shl => (self.narrow(data.args[0])?, power(count?)?),
            // A sign extension and a left shift, as LLVM likes to write them.
            _ => {
                let shifted = self.val(data.args[0]);
                (
                    Narrow { word: shifted.hi, signed: shifted.lo == ZERO, unsigned: false },
                    power(32u64.checked_sub(count?)?)?,
                )
            }
        };
        let unsigned = a.unsigned && b.unsigned;
        (unsigned || a.signed && b.signed).then_some((a.word, b.word, !unsigned))
    }

    /// `addend + value`, in one instruction if `value` is a widening product.
    pub(super) fn add_product(&mut self, addend: Val, value: Value) -> Val {
        let is_cheap = |b: Arg| b.constant().is_some_and(|bits| self.is_inline(bits)) || self.use_counts[value] == 1;
        let whole = self.narrow(value).map(|narrow| (narrow.word, Arg::Const(1), !narrow.unsigned));
        let fits =
            |&(a, b, _): &(Arg, Arg, bool)| (a.is_vector() || b.is_vector()) && is_cheap(b) && self.has(v_mad_u64_u32);
        // A plain extension is worth it only where the high half would need a shift or a move.
        let moves_high_half = !addend.hi.is_vector() && !self.isa.has(Feature::DoubleConstantBus);
        let saves = |&(_, _, signed): &(Arg, Arg, bool)| signed || moves_high_half;
        match self.widening_product(value).or(whole.filter(saves)).filter(fits) {
            Some((a, b, signed)) => {
                Val::of(self.valu(
                    if signed { v_mad_i64_i32 } else { v_mad_u64_u32 },
                    [a.into(), b.into(), Source::from(addend)],
                ))
            }
            None => match self.func.made_with_const(value, Op::Shl) {
                Some((index, count @ ..=4)) if self.has(v_lshl_add_u64) && self.val(index).is_vector() => {
                    let count = Arg::Const(count as u32);
                    Val::of(self.valu(v_lshl_add_u64, [self.val(index).into(), count.into(), Source::from(addend)]))
                }
                _ => self.add_wide(addend, self.val(value), false),
            },
        }
    }

    fn multiply_wide(&mut self, data: &InstData, fits_low_half: bool) -> Val {
        let a = self.val(data.args[0]);
        let b = self.val(data.args[1]);
        let exact = self.widening_product(data.result());
        let (x, y, signed) = exact.unwrap_or((a.lo, b.lo, false));
        let lo = self.mul(x, y);
        if fits_low_half {
            return Val::pair(lo, ZERO);
        }
        let mut product = match (x.is_vector() || y.is_vector()) && self.has(v_mad_u64_u32) {
            true => Val::of(self.valu(if signed { v_mad_i64_i32 } else { v_mad_u64_u32 }, [x, y, ZERO])),
            false => Val::pair(lo, self.mul_high(x, y, signed)),
        };
        for (x, y) in [(a.lo, b.hi), (a.hi, b.lo)].into_iter().filter(|_| exact.is_none()) {
            let cross = self.mul(x, y);
            product.hi = self.add(product.hi, cross);
        }
        product
    }

    fn shift_wide(&mut self, kind: Shift, a: Val, count: Arg, fits_low_half: bool) -> Val {
        let sign = |this: &mut Self| if kind == Shift::Arithmetic { this.field(a.hi, 31, 1, true) } else { ZERO };
        match (count.constant().map(|count| count & 63), kind) {
            (Some(0), _) => a,
            (Some(count @ 32..), Shift::Left) => Val::pair(ZERO, self.shift(kind, a.lo, Arg::Const(count - 32))),
            (Some(count @ 32..), _) => Val::pair(self.shift(kind, a.hi, Arg::Const(count - 32)), sign(self)),
            (Some(_), Shift::Left) if fits_low_half => Val::pair(self.shift(kind, a.lo, count), ZERO),
            (Some(count), Shift::Left) if a.hi == ZERO => Val::pair(
                self.shift(kind, a.lo, Arg::Const(count)),
                self.shift(Shift::Logical, a.lo, Arg::Const(32 - count)),
            ),
            (Some(_), Shift::Logical | Shift::Arithmetic) if a.hi == ZERO => {
                Val::pair(self.shift(Shift::Logical, a.lo, count), ZERO)
            }
            _ => {
                let value = Source::from(a);
                // The first of an aligned pair is never the last VGPR.
                let is_at_risk = count.is_vector() && self.isa.has(Hardware::ShiftCountInLastVgpr);
                let count = if is_at_risk { self.tuple(File::Vector, &[count, Arg::Undef]).part(0) } else { count };
                let amount = Source::from(count);
                Val::of(match (a.is_vector() || count.is_vector(), self.isa.has(Feature::ReversedLongShifts)) {
                    (false, _) => self.salu([s_lshl_b64, s_lshr_b64, s_ashr_i64][kind as usize], [value, amount]),
                    (true, false) => self.valu([v_lshl_b64, v_lshr_b64, v_ashr_i64][kind as usize], [value, amount]),
                    (true, true) => {
                        self.valu([v_lshlrev_b64, v_lshrrev_b64, v_ashrrev_i64][kind as usize], [amount, value])
                    }
                })
            }
        }
    }

    pub(super) fn wide(&mut self, data: &InstData) -> Option<Val> {
        let x = data.args[0];
        let y = *data.args.last()?;
        let a = self.val(x);
        let b = self.val(y);
        let fits_low_half = self.maximum(data.result()) < 1 << 32;
        let mut halves = |op: fn(&mut Self, Arg, Arg) -> Arg| Val::pair(op(self, a.lo, b.lo), op(self, a.hi, b.hi));
        Some(match data.op {
            Op::And => halves(Self::and),
            Op::Or => halves(Self::or),
            Op::Xor => halves(Self::xor),
            Op::Add if fits_low_half => Val::pair(self.add(a.lo, b.lo), ZERO),
            Op::Add if self.widening_product(y).is_some() => self.add_product(a, y),
            Op::Add if self.widening_product(x).is_some() => self.add_product(b, x),
            Op::Add | Op::Sub => self.add_wide(a, b, data.op == Op::Sub),
            Op::Mul => self.multiply_wide(data, fits_low_half),
            Op::Shl => self.shift_wide(Shift::Left, a, b.lo, fits_low_half),
            Op::LShr => self.shift_wide(Shift::Logical, a, b.lo, fits_low_half),
            Op::AShr => self.shift_wide(Shift::Arithmetic, a, b.lo, fits_low_half),
            Op::Clz | Op::Ctz => {
                let (near, far) = if data.op == Op::Clz { (a.hi, a.lo) } else { (a.lo, a.hi) };
                let [near, far] = [near, far].map(|half| self.count_zeros(data.op, half));
                let far = self.or(far, Arg::Const(32));
                let least = self.alu(s_min_u32, v_min_u32, near, far);
                Val::pair(self.alu(s_min_u32, v_min_u32, least, Arg::Const(64)), ZERO)
            }
            Op::Popcount => {
                let low = self.count_ones(a.lo, ZERO);
                Val::pair(self.count_ones(a.hi, low), ZERO)
            }
            Op::BitReverse => {
                Val::pair(self.unary(s_brev_b32, v_bfrev_b32, a.hi), self.unary(s_brev_b32, v_bfrev_b32, a.lo))
            }
            Op::ByteSwap => Val::pair(self.swap_bytes(a.hi), self.swap_bytes(a.lo)),
            _ => return None,
        })
    }
}
