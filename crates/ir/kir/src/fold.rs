//! Algebraic rules, applied by the builder. Operands come with any constant last.
//!
//! A rule gives an existing value or builds a simpler one, and never looks at who else uses an operand.

use smallvec::SmallVec;

use crate::{Builder, Flags, IntCond, KnownBits, Op, Signature, Type, Value, eval, float_bits, float_value};

const MAX_DEPTH: u32 = 24;

impl Builder<'_> {
    pub(crate) fn fold(&mut self, op: Op, flags: Flags, args: &[Value], ty: Type) -> Option<Value> {
        if let (Signature::Cast, &[x]) = (op.signature(), args)
            && self.ty(x) == ty
        {
            return Some(x);
        }
        if let Some(bits) = self.constant_result(op, args, ty) {
            return Some(self.constant(ty, bits));
        }
        if self.fold_depth == MAX_DEPTH {
            return None;
        }
        self.fold_depth += 1;
        let value = match (op, op.signature(), args) {
            (_, Signature::Int(2), &[a, b]) => match self.func.as_const(b) {
                Some(c) => self.fold_with_const(op, flags, a, c, ty),
                None => self.fold_integers(op, a, b, ty),
            },
            (_, Signature::Float(_), _) => self.fold_float(op, flags, args, ty),
            (_, Signature::Cast, &[x]) => self.fold_cast(op, x, ty),
            (Op::ByteSwap, _, &[x]) => (ty.bits() <= 8).then_some(x),
            (Op::Abs, _, &[x]) => self.is_non_negative(x).then_some(x),
            (Op::Icmp(condition), _, &[a, b]) => self.fold_icmp(condition, a, b, ty),
            (Op::Select, _, &[c, a, b]) => self.fold_select(c, a, b, ty),
            (Op::PtrAdd, _, &[pointer, offset]) => self.fold_ptr_add(flags, pointer, offset),
            (Op::Splat | Op::Shuffle(_), ..) if args.iter().all(|&x| self.func.is_undef(x)) => {
                Some(self.func.undef(ty))
            }
            (Op::AnyLane, _, &[mask]) => self.func.made_by(mask, Op::Splat).map(|[x]| x),
            _ => None,
        };
        self.fold_depth -= 1;
        value
    }

    fn constant_result(&self, op: Op, args: &[Value], ty: Type) -> Option<u64> {
        let known = args.iter().map(|&x| Some((self.ty(x), self.func.as_const(x)?)));
        let known: SmallVec<[_; 3]> = known.collect::<Option<_>>()?;
        match (op, &known[..]) {
            (Op::Splat | Op::AnyLane, &[(_, bits)]) => Some(bits),
            (Op::MaskBits, &[(mask, bit)]) => Some((bit << mask.lanes) - bit),
            (Op::Shuffle(_), [a, b]) if a == b => Some(a.1),
            (Op::Lanes(table), _) => {
                let lanes = &self.func.tables[table];
                lanes.iter().all(|&lane| lane == lanes[0]).then_some(lanes[0])
            }
            _ if op.eval_may_differ() => None,
            _ => eval(op, ty, &known),
        }
    }

    fn is_non_negative(&self, value: Value) -> bool {
        KnownBits::of(self.func, value).is_non_negative(self.ty(value))
    }

    fn fold_integers(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<Value> {
        match op {
            Op::And | Op::Or | Op::SMin | Op::SMax | Op::UMin | Op::UMax if a == b => Some(a),
            Op::Sub | Op::Xor if a == b => Some(self.constant(ty, 0)),
            Op::Shl | Op::LShr | Op::AShr if self.func.as_const(a) == Some(0) => Some(a),
            Op::Sub => match self.func.made_by(a, Op::Add)? {
                [x, y] | [y, x] if y == b => Some(x),
                _ => None,
            },
            // C's `|` and `&` on comparisons.
            Op::And | Op::Or | Op::Xor if let Some(conditions) = self.as_conditions(a, b) => {
                let condition = self.op(op, &conditions);
                Some(self.cast(Op::Zext, condition, ty))
            }
            // Packed vectors have no rotation.
            Op::Or if ty.is_wide() && ty.bits() < 32 => None,
            Op::Or if !self.func.lowered => self.as_rotation(a, b, ty).or_else(|| self.as_rotation(b, a, ty)),
            _ => None,
        }
    }

    fn as_conditions(&self, a: Value, b: Value) -> Option<[Value; 2]> {
        let condition = |value| self.func.made_by(value, Op::Zext).map(|[x]| x).filter(|&x| self.ty(x).is_bool());
        Some([condition(a)?, condition(b)?])
    }

    fn as_rotation(&mut self, left: Value, right: Value, ty: Type) -> Option<Value> {
        let (x, up) = self.func.made_with_const(left, Op::Shl)?;
        let (y, down) = self.func.made_with_const(right, Op::LShr)?;
        (x == y && up.checked_add(down) == Some(ty.bits().into())).then(|| self.op_const(Op::Rotl, x, up))
    }

    fn fold_with_const(&mut self, op: Op, flags: Flags, x: Value, c: u64, ty: Type) -> Option<Value> {
        let all = ty.mask();
        let power = c.is_power_of_two().then(|| u64::from(c.trailing_zeros()));
        match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::UMax if c == 0 => {
                return Some(x);
            }
            Op::Rotl if c.is_multiple_of(ty.bits().into()) => return Some(x),
            Op::Mul | Op::And | Op::UMin | Op::UMulHi | Op::SMulHi if c == 0 => return Some(self.constant(ty, 0)),
            Op::Or if c == all => return Some(self.constant(ty, all)),
            Op::Mul | Op::UDiv | Op::SDiv if c == 1 => return Some(x),
            Op::Shl | Op::LShr | Op::AShr if c >= ty.bits().into() => return Some(self.constant(ty, 0)),
            Op::Sub => {
                let negated = self.constant(ty, c.wrapping_neg());
                return Some(self.op_with(Op::Add, (flags & Flags::NSW).when(c != ty.sign_bit()), &[x, negated]));
            }
            Op::Mul if c == all => return Some(self.neg(x)),
            Op::Mul if power.is_some() => {
                let count = self.constant(ty, power?);
                return Some(self.op_with(Op::Shl, flags.when(c != ty.sign_bit()), &[x, count]));
            }
            Op::UDiv if power.is_some() => return Some(self.lshr_const(x, power?)),
            Op::URem if power.is_some() => return Some(self.and_const(x, c - 1)),
            Op::SDiv | Op::SRem | Op::AShr if !self.func.lowered && c < ty.sign_bit() && self.is_non_negative(x) => {
                let unsigned = match op {
                    Op::SDiv => Op::UDiv,
                    Op::SRem => Op::URem,
                    _ => Op::LShr,
                };
                return Some(self.op_const(unsigned, x, c));
            }
            _ => {}
        }
        if let Some((y, inner)) = self.func.made_with_const(x, op) {
            match op {
                Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                    return Some(self.op_const(op, y, eval(op, ty, &[(ty, inner), (ty, c)])?));
                }
                Op::Shl | Op::LShr => return Some(self.op_const(op, y, inner + c)),
                _ => {}
            }
        }
        match op {
            Op::Xor if ty.is_bool() => {
                let data = self.func.producer(x)?;
                let negated = match data.op {
                    Op::Icmp(condition) => Op::Icmp(condition.negated()),
                    Op::Fcmp(condition) => Op::Fcmp(condition.negated()),
                    _ => return None,
                };
                let args = data.args.clone();
                Some(self.op(negated, &args))
            }
            Op::And => self.fold_mask(x, c, ty),
            Op::LShr => self.fold_shift_down(x, c, ty),
            Op::AShr => {
                // The shifts that LLVM writes for `sext(trunc x)`.
                let (y, _) = self.func.made_with_const(x, Op::Shl).filter(|&(_, up)| up == c && c == 32)?;
                let low = self.cast(Op::Trunc, y, Type::I32);
                Some(self.cast(Op::Sext, low, ty))
            }
            Op::UMin => (KnownBits::of(self.func, x).max(ty) <= c).then_some(x),
            Op::SMin => (c < ty.sign_bit() && KnownBits::of(self.func, x).max(ty) <= c).then_some(x),
            Op::SMax => (ty.signed(c) <= 0 && self.is_non_negative(x)).then_some(x),
            _ => None,
        }
    }

    fn fold_mask(&mut self, x: Value, mask: u64, ty: Type) -> Option<Value> {
        let possible = KnownBits::of(self.func, x).max(ty);
        if possible & !mask == 0 {
            return Some(x);
        }
        if possible & mask == 0 {
            return Some(self.constant(ty, 0));
        }
        let kept = self.only_part_with(x, mask)?;
        Some(self.and_const(kept, mask))
    }

    /// If `x` is an `or` of which one side has none of `bits`, the other side.
    fn only_part_with(&self, x: Value, bits: u64) -> Option<Value> {
        let [a, b] = self.func.made_by(x, Op::Or)?;
        let lacks = |side| KnownBits::of(self.func, side).max(self.ty(x)) & bits == 0;
        if lacks(b) { Some(a) } else { lacks(a).then_some(b) }
    }

    fn fold_shift_down(&mut self, x: Value, count: u64, ty: Type) -> Option<Value> {
        if let Some((y, up)) = self.func.made_with_const(x, Op::Shl) {
            let moved = if up >= count { self.shl_const(y, up - count) } else { self.lshr_const(y, count - up) };
            return Some(self.and_const(moved, ty.mask() >> count));
        }
        if KnownBits::of(self.func, x).max(ty) >> count == 0 {
            return Some(self.constant(ty, 0));
        }
        let kept = self.only_part_with(x, u64::MAX << count)?;
        Some(self.lshr_const(kept, count))
    }

    fn fold_float(&mut self, op: Op, flags: Flags, args: &[Value], ty: Type) -> Option<Value> {
        let number = |index: usize| Some(float_value(ty, self.func.as_const(*args.get(index)?)?));
        let is_neutral = |zero: f64| zero == 0.0 && (zero.is_sign_negative() || flags.has(Flags::NO_SIGNED_ZERO));
        let x = args[0];
        let second = number(1);
        let third = number(2);
        match op {
            Op::FNeg => self.func.made_by(x, Op::FNeg).map(|[y]| y),
            Op::FAbs => self.func.made_by(x, Op::FNeg).map(|[y]| self.op(Op::FAbs, &[y])),
            Op::FMul | Op::FDiv if second == Some(1.0) => Some(x),
            Op::FAdd if second.is_some_and(is_neutral) => Some(x),
            Op::FSub if second.is_some_and(|zero| is_neutral(-zero)) => Some(x),
            Op::FSub if number(0).is_some_and(is_neutral) => Some(self.op(Op::FNeg, &[args[1]])),
            Op::FAdd => match self.func.made_by(args[1], Op::FNeg) {
                Some([y]) => Some(self.op_with(Op::FSub, flags, &[x, y])),
                None => self.fuse(flags, x, args[1]).or_else(|| self.fuse(flags, args[1], x)),
            },
            Op::FDiv => {
                let divisor = second.filter(|divisor| divisor.is_normal())?;
                let inverse = float_value(ty, float_bits(ty, 1.0 / divisor));
                let exact = divisor.to_bits() << 12 == 0 && inverse * divisor == 1.0;
                // A device may flush a denormal factor to zero.
                let is_normal = if ty.bits() == 32 { (inverse as f32).is_normal() } else { inverse.is_normal() };
                (is_normal && (exact || flags.has(Flags::RECIPROCAL))).then(|| {
                    let inverse = self.float(ty, inverse);
                    self.op_with(Op::FMul, flags, &[x, inverse])
                })
            }
            Op::Fma | Op::FMulAdd if second == Some(1.0) => Some(self.op_with(Op::FAdd, flags, &[x, args[2]])),
            Op::Fma | Op::FMulAdd if third.is_some_and(is_neutral) => Some(self.op_with(Op::FMul, flags, &args[..2])),
            _ => None,
        }
    }

    fn fuse(&mut self, flags: Flags, product: Value, addend: Value) -> Option<Value> {
        let [a, b] = self.func.made_by(product, Op::FMul)?;
        let flags = flags & self.func.producer(product)?.flags;
        (flags.has(Flags::CONTRACT) && !self.func.lowered).then(|| self.op_with(Op::FMulAdd, flags, &[a, b, addend]))
    }

    fn fold_cast(&mut self, op: Op, x: Value, ty: Type) -> Option<Value> {
        if self.func.is_undef(x) {
            return Some(if matches!(op, Op::Trunc | Op::Bitcast) {
                self.func.undef(ty)
            } else {
                self.constant(ty, 0)
            })
            .filter(|_| op != Op::SpaceCast);
        }
        let data = self.func.producer(x)?;
        let inner = data.op;
        let from = self.ty(x);
        if let (Op::Trunc, Op::Query(..), Type::I32) = (op, inner, ty) {
            return Some(self.pure(inner, Flags::NONE, &[], ty));
        }
        let y = *data.args.first()?;
        match (op, inner) {
            (Op::Zext | Op::Sext, Op::Zext) => Some(self.cast(Op::Zext, y, ty)),
            (Op::Sext, Op::Sext) | (Op::Trunc, Op::Trunc) | (Op::Bitcast, Op::Bitcast) => Some(self.cast(op, y, ty)),
            (Op::Trunc, Op::Zext | Op::Sext) => Some(self.resize(y, ty, inner == Op::Sext)),
            (Op::Trunc, Op::Shl) if ty.is_wide() => {
                let extension = self.func.producer(y).filter(|data| matches!(data.op, Op::Zext | Op::Sext))?;
                let narrow = Some(extension.args[0]).filter(|&narrow| self.ty(narrow) == ty && ty.bits() == 32)?;
                Some(self.shl_const(narrow, self.func.as_const(data.args[1])?))
            }
            (Op::Trunc, Op::Or) => self.only_part_with(x, ty.mask()).map(|kept| self.cast(Op::Trunc, kept, ty)),
            (Op::Zext, Op::Trunc) if self.ty(y) == ty && from.bits() < 32 => Some(self.and_const(y, from.mask())),
            (Op::Zext | Op::Sext, Op::Trunc) if self.ty(y) == ty => {
                let limit = if op == Op::Sext { from.mask() >> 1 } else { from.mask() };
                (KnownBits::of(self.func, y).max(ty) <= limit).then_some(y)
            }
            (Op::SpaceCast, Op::SpaceCast) | (Op::FConvert, Op::FConvert) => {
                (self.ty(y) == ty && from.bits() >= ty.bits()).then_some(y)
            }
            (Op::UToF, _) if from.bits() >= 32 && self.is_non_negative(x) => Some(self.cast(Op::SToF, x, ty)),
            _ => None,
        }
    }

    fn fold_icmp(&mut self, condition: IntCond, a: Value, b: Value, ty: Type) -> Option<Value> {
        let from = self.ty(a);
        let at = |x, y| eval(Op::Icmp(condition), Type::I1, &[(from, x), (from, y)]);
        if a == b {
            return Some(self.constant(ty, at(0, 0)?));
        }
        let c = self.func.as_const(b)?;
        if from.is_bool() {
            return Some(match (at(0, c)?, at(1, c)?) {
                (0, 1) => a,
                (1, 0) => self.not(a),
                (same, _) => self.constant(ty, same),
            });
        }
        // A value that is one of two constants.
        let choice = self.func.producer(a).and_then(|data| match (data.op, &data.args[..]) {
            (Op::Zext, &[x]) if self.ty(x).is_bool() => Some((x, 1, 0)),
            (Op::Sext, &[x]) if self.ty(x).is_bool() => Some((x, from.mask(), 0)),
            (Op::Select, &[x, yes, no]) => Some((x, self.func.as_const(yes)?, self.func.as_const(no)?)),
            _ => None,
        });
        if let Some((x, yes, no)) = choice {
            let [yes, no] = [at(yes, c)?, at(no, c)?].map(|bit| self.constant(ty, bit));
            return Some(self.select(x, yes, no));
        }
        let known = KnownBits::of(self.func, a);
        let low = known.ones;
        let high = known.max(from);
        let decided = match condition.is_equality() {
            true => c & known.zeros != 0 || !c & known.ones != 0,
            false => (!condition.is_signed() || known.is_non_negative(from)) && at(low, c) == at(high, c),
        };
        if decided {
            return Some(self.constant(ty, at(low, c)?));
        }
        match condition {
            IntCond::Ugt if c == 0 => Some(self.icmp(IntCond::Ne, a, b)),
            _ => None,
        }
    }

    fn fold_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let Some(bit) = self.func.as_const(condition) {
            return Some(if bit != 0 { a } else { b });
        }
        if a == b || self.func.is_undef(b) {
            return Some(a);
        }
        if self.func.is_undef(a) {
            return Some(b);
        }
        if let Some((positive, _)) = self.func.made_with_const(condition, Op::Xor) {
            return Some(self.select(positive, b, a));
        }
        match (self.func.as_const(a), self.func.as_const(b)) {
            (Some(1), Some(0)) if ty.is_int() => return Some(self.cast(Op::Zext, condition, ty)),
            (Some(1), _) if ty.is_bool() => return Some(self.or(condition, b)),
            (_, Some(0)) if ty.is_bool() => return Some(self.and(condition, a)),
            (Some(0), _) | (_, Some(1)) if ty.is_bool() => {
                let negated = self.not(condition);
                return Some(if self.func.as_const(a) == Some(0) { self.and(negated, b) } else { self.or(negated, a) });
            }
            _ => {}
        }
        let data = self.func.producer(condition).filter(|_| !self.func.lowered)?;
        let relation = match (data.op, &data.args[..]) {
            (Op::Icmp(relation), &[x, y]) if ty.is_int() && [x, y] == [a, b] => relation,
            (Op::Icmp(relation), &[x, y]) if ty.is_int() && [x, y] == [b, a] => relation.swapped(),
            _ => return None,
        };
        let op = match relation {
            IntCond::Eq => return Some(b),
            IntCond::Ne => return Some(a),
            IntCond::Slt | IntCond::Sle => Op::SMin,
            IntCond::Sgt | IntCond::Sge => Op::SMax,
            IntCond::Ult | IntCond::Ule => Op::UMin,
            IntCond::Ugt | IntCond::Uge => Op::UMax,
        };
        Some(self.op(op, &[a, b]))
    }

    /// Constant offsets move outwards, where accesses can absorb them and neighbours share a base.
    fn fold_ptr_add(&mut self, flags: Flags, pointer: Value, offset: Value) -> Option<Value> {
        let inner = self.func.made_with_const(pointer, Op::PtrAdd);
        match (self.func.as_const(offset), inner) {
            (Some(0), _) => Some(pointer),
            (Some(c), Some((base, inner))) => {
                let flags = flags & self.func.producer(pointer)?.flags;
                let total = self.constant(self.ty(offset), c.wrapping_add(inner));
                Some(self.op_with(Op::PtrAdd, flags, &[base, total]))
            }
            (None, Some((base, inner))) => {
                let moved = self.op(Op::PtrAdd, &[base, offset]);
                Some(self.ptr_add_const(moved, inner as i64))
            }
            _ => None,
        }
    }
}
