//! Integer operations of up to 32 bits, comparisons and selects.

use lanewise_base::Result;
use lanewise_gcn_isa::{Flags as Modifiers, Inst, Op as Machine, Op::*};
use lanewise_kir::{InstData, IntCond, KnownBits, Op, Type, Value};

use super::words::{ONES, Shift, ZERO};
use super::{Selector, Val};
use crate::mir::{Arg, Node};

fn vector_comparison(condition: IntCond, wide: bool) -> Machine {
    use IntCond::*;
    let row = match condition {
        Slt | Ult => 1,
        Eq => 2,
        Sle | Ule => 3,
        Sgt | Ugt => 4,
        Ne => 5,
        Sge | Uge => 6,
    };
    [[v_cmp_f_u32, v_cmp_f_i32], [v_cmp_f_u64, v_cmp_f_i64]][usize::from(wide)][usize::from(condition.is_signed())]
        .plus(row)
}

impl Selector<'_> {
    pub(super) fn maximum(&self, value: Value) -> u64 {
        KnownBits::of(self.func, value).max(self.func.ty(value))
    }

    fn fits_24_bits(&self, value: Value) -> bool {
        self.func.ty(value).bits() < 32 || self.maximum(value) < 1 << 24
    }

    fn fits_signed_24_bits(&self, value: Value) -> bool {
        let producer = self.func.producer(value).map(|data| (data.op, &data.args[..]));
        match (self.func.as_signed(value), producer) {
            (Some(constant), _) => (-1 << 23..1 << 23).contains(&constant),
            (_, Some((Op::Sext, &[narrow]))) => self.func.ty(narrow).bits() <= 24,
            (_, Some((Op::AShr, &[_, count]))) => self.func.as_const(count).is_some_and(|count| count >= 8),
            _ => self.maximum(value) < 1 << 23,
        }
    }

    /// The full-rate multiplication and multiply-add that can take these factors.
    fn short_multiply(&self, a: Value, b: Value) -> Option<(Machine, Machine)> {
        if self.fits_24_bits(a) && self.fits_24_bits(b) {
            return Some((v_mul_u32_u24, v_mad_u32_u24));
        }
        (self.fits_signed_24_bits(a) && self.fits_signed_24_bits(b)).then_some((v_mul_i32_i24, v_mad_i32_i24))
    }

    pub(super) fn integer(&mut self, data: &InstData) -> Result<Val> {
        let ty = self.func.ty(data.result());
        let first = data.args[0];
        let val = match data.op {
            Op::Icmp(condition) => Some(self.compare(condition, first, data.args[1]).into()),
            Op::Zext | Op::Sext => {
                let negative = data.op == Op::Sext && self.maximum(first) >= self.func.ty(first).sign_bit();
                let lo = self.extended(first, negative);
                Some(match ty.bits() {
                    64 => Val::pair(lo, if negative { self.field(lo, 31, 1, true) } else { ZERO }),
                    _ => Val { clean: !negative, ..lo.into() },
                })
            }
            Op::Trunc => Some(self.truncate(first, ty)),
            _ if ty.is_bool() => self.logic(data).map(Val::from),
            _ if ty.bits() == 64 => self.wide(data),
            _ => {
                self.fused(data).map(|lo| Val { fused: true, ..lo.into() }).or_else(|| self.single(data).map(Val::from))
            }
        };
        val.ok_or_else(|| self.cannot_select(data))
    }

    fn truncate(&mut self, value: Value, to: Type) -> Val {
        if to.is_bool() {
            let word = self.word(value);
            let bit = self.and(word, Arg::Const(1));
            return self.valu(v_cmp_ne_u32, [ZERO, bit]).into();
        }
        let val = self.val(value);
        let width = self.func.ty(value).bits();
        // An element of a wider value stays where it is until someone needs it moved.
        if let Some((whole, count)) = self.func.made_with_const(value, Op::LShr)
            && to.bits() < 32
            && count.is_multiple_of(to.bits().into())
            && count < width.into()
        {
            let whole = self.val(whole);
            return Val {
                shift: whole.shift + count as u8 % 32,
                ..Val::from(if count < 32 { whole.lo } else { whole.hi })
            };
        }
        let clean = (val.clean || width >= 32) && self.maximum(value) & 0xffff_ffff <= to.mask();
        Val { hi: Arg::None, clean, ..val }
    }

    fn negation(&self, condition: Value) -> Option<Value> {
        self.func.made_with_const(condition, Op::Xor).filter(|&(_, bit)| bit == 1).map(|(inner, _)| inner)
    }

    fn logic(&mut self, data: &InstData) -> Option<Arg> {
        let op = match data.op {
            Op::And | Op::Mul | Op::UMin | Op::SMax => s_and_b32,
            Op::Or | Op::UMax | Op::SMin => s_or_b32,
            Op::Xor | Op::Add | Op::Sub => s_xor_b32,
            _ => return None,
        };
        let a = data.args[0];
        let b = data.args[1];
        for (plain, other) in [(a, b), (b, a)].into_iter().filter(|_| op != s_xor_b32) {
            if let Some(negated) = self.negation(other) {
                let op = if op == s_and_b32 { s_andn2_b32 } else { s_orn2_b32 };
                return Some(self.masks(op, self.val(plain).lo, self.val(negated).lo));
            }
        }
        Some(self.masks(op, self.val(a).lo, self.val(b).lo))
    }

    fn comparison_operands(&mut self, condition: IntCond, a: Value, b: Value) -> [Val; 2] {
        let signed = condition.is_signed();
        if self.func.ty(a).bits() < 64 {
            return [a, b].map(|value| self.extended(value, signed).into());
        }
        let x = self.val(a);
        let y = self.val(b);
        match (self.narrow(a), self.narrow(b)) {
            (Some(x), Some(y)) if x.signed && y.signed || x.unsigned && y.unsigned && !signed => {
                [x.word.into(), y.word.into()]
            }
            _ if y == Val::constant(0) && matches!(condition, IntCond::Slt | IntCond::Sge) => {
                [x.hi.into(), ZERO.into()]
            }
            _ => [x, y],
        }
    }

    fn scalar_comparison(&mut self, condition: IntCond, a: Value, b: Value) -> Option<Node> {
        use IntCond::*;
        if self.val(a).is_vector() || self.val(b).is_vector() {
            return None;
        }
        let [x, y] = self.comparison_operands(condition, a, b);
        let row = match condition {
            Eq => 0,
            Ne => 1,
            Sgt | Ugt => 2,
            Sge | Uge => 3,
            Slt | Ult => 4,
            Sle | Ule => 5,
        };
        let op = match x.hi {
            _ if x.is_vector() || y.is_vector() => return None,
            Arg::None => s_cmp_eq_i32.plus(2 * row + usize::from(!condition.is_signed())),
            _ if condition.is_equality() && self.has(s_cmp_eq_u64) => s_cmp_eq_u64.plus(row),
            _ => return None,
        };
        Some(self.scalar_node(op, &[x.into(), y.into()]))
    }

    fn compare(&mut self, condition: IntCond, a: Value, b: Value) -> Arg {
        if let Some(test) = self.scalar_comparison(condition, a, b) {
            return self.mask_of_scc(test);
        }
        let operands = self.comparison_operands(condition, a, b);
        self.valu(vector_comparison(condition, operands[0].hi != Arg::None), operands)
    }

    pub(super) fn mask_of_scc(&mut self, test: Node) -> Arg {
        let select = self.scalar_node(self.mask_op(s_cselect_b32), &[ONES.into(), ZERO.into()]);
        self.push(test);
        self.emit(select)
    }

    /// The instruction that sets SCC to a uniform condition.
    pub(super) fn scc_test(&mut self, condition: Value) -> Node {
        let negation = self.negation(condition);
        let comparison = self.func.producer(negation.unwrap_or(condition)).and_then(|data| match data.op {
            Op::Icmp(test) => self.scalar_comparison(
                if negation.is_some() { test.negated() } else { test },
                data.args[0],
                data.args[1],
            ),
            _ => None,
        });
        comparison.unwrap_or_else(|| {
            let (op, mask) = self.conjunct(condition);
            self.scalar_node(self.mask_op(op), &[self.exec().into(), mask.into()])
        })
    }

    /// The operation and second operand that keep the lanes of a mask in which `condition` holds.
    pub(super) fn conjunct(&self, condition: Value) -> (Machine, Arg) {
        self.negation(condition).map_or((s_and_b32, self.val(condition).lo), |inner| (s_andn2_b32, self.val(inner).lo))
    }

    pub(super) fn opposite_mask(&mut self, condition: Value) -> Arg {
        match self.func.producer(condition).map(|data| (data.op, &data.args[..])) {
            Some((Op::Icmp(test), &[a, b])) => self.compare(test.negated(), a, b),
            Some((Op::Fcmp(test), &[a, b])) => self.compare_floats(test.negated(), a, b),
            _ => self
                .negation(condition)
                .map(|x| self.val(x).lo)
                .unwrap_or_else(|| self.masks(s_xor_b32, self.val(condition).lo, ONES)),
        }
    }

    pub(super) fn choose(&mut self, condition: Value, a: Val, b: Val) -> Val {
        if let Some(inner) = self.negation(condition) {
            return self.choose(inner, b, a);
        }
        let is_scalar = !a.is_vector() && !b.is_vector() && self.shapes.is_uniform(condition);
        let mask = self.val(condition).lo;
        let [lo, hi] = [(a.lo, b.lo), (a.hi, b.hi)].map(|(a, b)| match mask.constant() {
            _ if a == b => a,
            Some(bits) => [b, a][usize::from(bits != 0)],
            None if is_scalar => {
                let select = self.scalar_node(s_cselect_b32, &[a.into(), b.into()]);
                let test = self.scc_test(condition);
                self.push(test);
                self.emit(select)
            }
            None => self.valu(v_cndmask_b32, [b, a, mask]),
        });
        Val::pair(lo, hi)
    }

    pub(super) fn select_value(&mut self, data: &InstData) -> Val {
        let [condition, a, b] = [0, 1, 2].map(|index| data.args[index]);
        if self.func.ty(a).is_bool() {
            return self.blend_masks(self.val(condition).lo, self.val(a).lo, self.val(b).lo).into();
        }
        let modified = |value| self.func.producer(value).is_some_and(|data| matches!(data.op, Op::FNeg | Op::FAbs));
        if self.func.ty(a) == Type::F32 && (modified(a) || modified(b)) && !self.shapes.is_uniform(data.result()) {
            let sources = [self.float_source(b), self.float_source(a), self.val(condition).lo.into()];
            return self.valu(v_cndmask_b32, sources).into();
        }
        let clean = self.val(a).clean && self.val(b).clean;
        let x = self.whole(a);
        let y = self.whole(b);
        Val { clean, ..self.choose(condition, x, y) }
    }

    /// One three-operand instruction for an operation and the one that feeds it.
    fn fused(&mut self, data: &InstData) -> Option<Arg> {
        let &[x, y] = &data.args[..] else { return None };
        let on_vector_unit = self.val(x).is_vector() || self.val(y).is_vector();
        for (inner, other) in [(x, y), (y, x)].into_iter().take(1 + usize::from(data.op.commutes())) {
            let Some((first, &[a, b])) = self.absorbable(inner).map(|inner| (inner.op, &inner.args[..])) else {
                continue;
            };
            let constants = [b, other].map(|value| self.func.as_signed(value));
            let op = match (data.op, first, constants) {
                (Op::Add, Op::Shl, [Some(count @ 1..=4), _]) if !on_vector_unit && self.has(s_lshl1_add_u32) => {
                    let sources = [self.word(a), self.word(other)];
                    return Some(self.salu(s_lshl1_add_u32.plus(count as usize - 1), sources));
                }
                (Op::And, Op::LShr, [Some(offset @ 1..32), Some(mask @ 1..)])
                    if (mask as u64 + 1).is_power_of_two() =>
                {
                    let width = mask.count_ones().min(self.func.ty(a).bits().checked_sub(offset as u32)?);
                    let word = self.word(a);
                    return (width > 0).then(|| self.field(word, offset as u32, width, false));
                }
                (Op::AShr | Op::LShr, Op::Shl, [Some(up @ 0..32), Some(down @ 0..32)])
                    if down >= up && self.func.ty(a).bits() == 32 =>
                {
                    return Some(self.field(self.val(a).lo, (down - up) as u32, 32 - down as u32, data.op == Op::AShr));
                }
                _ if !self.val(inner).is_vector() => continue,
                (Op::Add, Op::Mul, _) => match self.short_multiply(a, b) {
                    Some((_, multiply_add)) => multiply_add,
                    None => continue,
                },
                (Op::Add, Op::Shl, _) => v_lshl_add_u32,
                (Op::Add, Op::Add, _) => v_add3_u32,
                (Op::Add, Op::Xor, _) => v_xad_u32,
                (Op::Shl, Op::Add, _) => v_add_lshl_u32,
                (Op::Or, Op::Shl, _) => v_lshl_or_b32,
                (Op::Or, Op::And, _) => v_and_or_b32,
                (Op::Or, Op::Or, _) => v_or3_b32,
                (Op::Xor, Op::Xor, _) => v_xor3_b32,
                (Op::SMin, Op::SMin, _) => v_min3_i32,
                (Op::SMax, Op::SMax, _) => v_max3_i32,
                (Op::UMin, Op::UMin, _) => v_min3_u32,
                (Op::UMax, Op::UMax, _) => v_max3_u32,
                (Op::SMin, Op::SMax, [Some(low), Some(high)]) | (Op::SMax, Op::SMin, [Some(high), Some(low)])
                    if low <= high =>
                {
                    v_med3_i32
                }
                (Op::SMin, Op::SMax, _) => v_maxmin_i32,
                (Op::SMax, Op::SMin, _) => v_minmax_i32,
                _ => continue,
            };
            // Nothing is gained if an operand needs a move.
            let needs_bus = |value: &&Value| {
                self.val(**value).lo.constant().map_or(!self.val(**value).is_vector(), |x| !self.is_inline(x))
            };
            if self.has(op) && [a, b, other].iter().filter(needs_bus).count() <= op.constant_bus(self.isa) {
                let sources = [a, b, other].map(|value| self.word(value));
                return Some(self.valu(op, sources));
            }
        }
        None
    }

    fn single(&mut self, data: &InstData) -> Option<Arg> {
        let x = data.args[0];
        let y = *data.args.last()?;
        let a = self.word(x);
        let b = self.word(y);
        let on_vector_unit = a.is_vector() || b.is_vector();
        Some(match data.op {
            Op::Add => self.add(a, b),
            Op::Sub => self.sub(a, b),
            Op::Mul => match self.short_multiply(x, y).filter(|_| on_vector_unit) {
                Some((multiply, _)) => self.valu(multiply, [a, b]),
                None => self.mul(a, b),
            },
            Op::SMulHi | Op::UMulHi => self.mul_high(a, b, data.op == Op::SMulHi),
            Op::And => self.and(a, b),
            Op::Or => self.or(a, b),
            Op::Xor => self.xor(a, b),
            Op::Shl => self.shift(Shift::Left, a, b),
            Op::LShr | Op::AShr => {
                let signed = data.op == Op::AShr;
                let width = self.func.ty(x).bits();
                if let Some(count) = b.constant().filter(|&count| count < width) {
                    return Some(self.field(
                        self.val(x).lo,
                        u32::from(self.val(x).shift) + count,
                        width - count,
                        signed,
                    ));
                }
                let value = self.extended(x, signed);
                self.shift(if signed { Shift::Arithmetic } else { Shift::Logical }, value, b)
            }
            Op::Rotl => {
                let back = self.sub(ZERO, b);
                let back = back.constant().map_or(back, |count| Arg::Const(count & 31));
                if on_vector_unit {
                    return Some(self.valu(v_alignbit_b32, [a, a, back]));
                }
                let high = self.shift(Shift::Left, a, b);
                let low = self.shift(Shift::Logical, a, back);
                self.or(high, low)
            }
            Op::SMin => self.alu(s_min_i32, v_min_i32, a, b),
            Op::SMax => self.alu(s_max_i32, v_max_i32, a, b),
            Op::UMin => self.alu(s_min_u32, v_min_u32, a, b),
            Op::UMax => self.alu(s_max_u32, v_max_u32, a, b),
            Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => {
                let ops = [
                    (Op::UAddSat, v_add_u32),
                    (Op::USubSat, v_sub_u32),
                    (Op::SAddSat, v_add_i32),
                    (Op::SSubSat, v_sub_i32),
                ];
                let op = ops.into_iter().find(|&(op, _)| op == data.op)?.1;
                let node = self.vector_node(Inst { flags: Modifiers::CLAMP, ..Inst::new(op) }, &[a.into(), b.into()]);
                self.emit(node)
            }
            Op::Abs if on_vector_unit => {
                let negated = self.sub(ZERO, a);
                self.valu(v_max_i32, [a, negated])
            }
            Op::Abs => self.salu(s_abs_i32, [a]),
            Op::Clz | Op::Ctz => {
                let count = self.count_zeros(data.op, a);
                self.alu(s_min_u32, v_min_u32, count, Arg::Const(32))
            }
            Op::Popcount => self.count_ones(a, ZERO),
            Op::BitReverse => self.unary(s_brev_b32, v_bfrev_b32, a),
            Op::ByteSwap => self.swap_bytes(a),
            _ => return None,
        })
    }

    /// All ones for zero.
    pub(super) fn count_zeros(&mut self, op: Op, a: Arg) -> Arg {
        if op == Op::Clz {
            self.unary(s_flbit_i32_b32, v_ffbh_u32, a)
        } else {
            self.unary(s_ff1_i32_b32, v_ffbl_b32, a)
        }
    }

    pub(super) fn count_ones(&mut self, a: Arg, addend: Arg) -> Arg {
        if a.is_vector() {
            return self.valu(v_bcnt_u32_b32, [a, addend]);
        }
        let count = self.salu(s_bcnt1_i32_b32, [a]);
        self.add(count, addend)
    }

    pub(super) fn swap_bytes(&mut self, a: Arg) -> Arg {
        if self.has(v_perm_b32) {
            return self.valu(v_perm_b32, [ZERO, a, Arg::Const(0x0001_0203)]);
        }
        let [even, odd] = [24, 8].map(|count| self.valu(v_alignbit_b32, [a, a, Arg::Const(count)]));
        self.valu(v_bfi_b32, [Arg::Const(0x00ff_00ff), even, odd])
    }
}
