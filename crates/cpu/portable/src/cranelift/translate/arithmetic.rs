//! Pure operations that give each lane from the same lane of their arguments.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, types};
use lanewise_kir::{Flags, FloatCond, InstData, IntCond, Op, Signature, Value, float_value};
use smallvec::smallvec;

use super::{Parts, Translator, part_count, part_type};

impl Translator<'_> {
    pub(super) fn pure(&mut self, data: &InstData) -> Option<Parts> {
        let ty = self.func.ty(data.result());
        let first = *data.args.first()?;
        match data.op {
            Op::Splat | Op::Shuffle(_) | Op::Permute | Op::MaskBits | Op::AnyLane => {
                return Some(self.across_lanes(data, ty));
            }
            Op::Select => return Some(self.choose(data, ty)),
            op if op.signature() == Signature::Cast => return self.convert(op, first, ty),
            _ => {}
        }
        let mut args: Vec<Parts> = data.args.iter().map(|&arg| self.get(arg)).collect();
        let is_long = part_count(self.func.ty(first)) == 2;
        let is_lane_by_lane = match data.op {
            _ if !ty.is_wide() => false,
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => true,
            Op::SMulHi | Op::UMulHi => is_long,
            Op::Shl | Op::LShr | Op::AShr => {
                let count = self.shared_count(data.args[1]);
                count.inspect(|&count| args[1] = smallvec![count; 2]).is_none()
            }
            _ => false,
        };
        if is_lane_by_lane {
            return self.lane_by_lane(&args, ty, |this, args| this.arithmetic(data, args));
        }
        let one = |part: usize| self.arithmetic(data, &args.iter().map(|arg| arg[part]).collect::<Vec<_>>());
        let parts: Parts = (0..args[0].len()).map(one).collect::<Option<_>>()?;
        Some(match data.op {
            Op::Icmp(_) | Op::Fcmp(_) if is_long => smallvec![self.low_words(&parts)],
            Op::Add | Op::Sub | Op::Mul if ty.is_wide() && ty.bits() < 32 => {
                smallvec![self.keep_low_bits(parts[0], ty)]
            }
            _ => parts,
        })
    }

    /// The count of a shift, if it is the same in all lanes.
    fn shared_count(&mut self, count: Value) -> Option<ir::Value> {
        match self.func.as_const(count) {
            Some(bits) => Some(self.constant(types::I32, bits)),
            None => self.func.made_by(count, Op::Splat).map(|[scalar]| self.one(scalar)),
        }
    }

    /// On scalars, or on one register of each argument.
    fn arithmetic(&mut self, data: &InstData, args: &[ir::Value]) -> Option<ir::Value> {
        let x = args[0];
        let y = args[1.min(args.len() - 1)];
        let z = *args.last()?;
        let is_vector = self.type_of(x).is_vector();
        Some(match data.op {
            Op::Add | Op::PtrAdd => self.ins().iadd(x, y),
            Op::Sub => self.ins().isub(x, y),
            Op::Mul => self.ins().imul(x, y),
            Op::SMulHi | Op::UMulHi if is_vector => self.multiply_high(x, y, data.op == Op::SMulHi),
            Op::SMulHi => self.ins().smulhi(x, y),
            Op::UMulHi => self.ins().umulhi(x, y),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(data.op, x, y),
            Op::And => self.ins().band(x, y),
            Op::Or => self.ins().bor(x, y),
            Op::Xor => self.ins().bxor(x, y),
            Op::Shl => self.ins().ishl(x, y),
            Op::LShr => self.ins().ushr(x, y),
            Op::AShr => self.ins().sshr(x, y),
            Op::Rotl => self.ins().rotl(x, y),
            Op::SMin => self.ins().smin(x, y),
            Op::SMax => self.ins().smax(x, y),
            Op::UMin => self.ins().umin(x, y),
            Op::UMax => self.ins().umax(x, y),
            Op::SAddSat => self.ins().sadd_sat(x, y),
            Op::UAddSat => self.ins().uadd_sat(x, y),
            Op::SSubSat => self.ins().ssub_sat(x, y),
            Op::USubSat => self.ins().usub_sat(x, y),
            Op::Abs => self.ins().iabs(x),
            Op::Clz => self.ins().clz(x),
            Op::Ctz => self.ins().ctz(x),
            Op::Popcount => self.ins().popcnt(x),
            Op::ByteSwap => self.ins().bswap(x),
            Op::BitReverse => self.ins().bitrev(x),
            Op::FAdd => self.ins().fadd(x, y),
            Op::FSub => self.ins().fsub(x, y),
            Op::FMul => self.ins().fmul(x, y),
            Op::FDiv => self.ins().fdiv(x, y),
            Op::FMin | Op::FMax => self.extreme(data, x, y),
            Op::Fma | Op::FMulAdd => self.ins().fma(x, y, z),
            Op::FNeg => self.ins().fneg(x),
            Op::FAbs => self.ins().fabs(x),
            Op::Sqrt => self.ins().sqrt(x),
            Op::Floor => self.ins().floor(x),
            Op::Ceil => self.ins().ceil(x),
            Op::FTrunc => self.ins().trunc(x),
            Op::Rint => self.ins().nearest(x),
            Op::Icmp(condition) => self.ins().icmp(integer_condition(condition), x, y),
            Op::Fcmp(condition) => self.compare_floats(condition, x, y),
            _ => return None,
        })
    }

    fn multiply_high(&mut self, x: ir::Value, y: ir::Value, is_signed: bool) -> ir::Value {
        let [low, high] = [0, 1].map(|half| {
            let [x, y] = [x, y].map(|factor| self.widen_half(factor, half, is_signed));
            self.ins().imul(x, y)
        });
        self.shuffle_words(low, high, [1, 3, 5, 7], types::I32X4)
    }

    /// The instruction traps on 0, and on -1 with the most negative number, so it gets 1 for both.
    fn divide(&mut self, op: Op, x: ir::Value, y: ir::Value) -> ir::Value {
        let signed = i64::from(matches!(op, Op::SDiv | Op::SRem));
        let raised = self.ins().iadd_imm_s(y, signed);
        let one = self.constant(self.type_of(y), 1);
        let traps = self.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, raised, signed);
        let divisor = self.ins().select(traps, one, y);
        match op {
            Op::UDiv => self.ins().udiv(x, divisor),
            Op::URem => self.ins().urem(x, divisor),
            Op::SRem => self.ins().srem(x, divisor),
            _ => {
                let quotient = self.ins().sdiv(x, divisor);
                let negated = self.ins().ineg(x);
                self.ins().select(traps, negated, quotient)
            }
        }
    }

    /// Cranelift's own minimum and maximum let a NaN win.
    fn extreme(&mut self, data: &InstData, x: ir::Value, y: ir::Value) -> ir::Value {
        let (less, more) = if data.op == Op::FMin { (x, y) } else { (y, x) };
        let x_wins = self.ins().fcmp(FloatCC::LessThan, less, more);
        let chosen = self.blend(x_wins, x, y);
        let ty = self.func.ty(data.result());
        let is_number = self.func.as_const(data.args[1]).is_some_and(|bits| !float_value(ty, bits).is_nan());
        if is_number || data.flags.has(Flags::NO_NAN) {
            return chosen;
        }
        let is_number = self.ins().fcmp(FloatCC::Equal, y, y);
        self.blend(is_number, chosen, x)
    }

    /// Uses only the conditions that NEON has.
    fn compare_floats(&mut self, condition: FloatCond, x: ir::Value, y: ir::Value) -> ir::Value {
        let either = |this: &mut Self, pair: [(FloatCC, ir::Value, ir::Value); 2]| {
            let [first, second] = pair.map(|(condition, x, y)| this.ins().fcmp(condition, x, y));
            this.ins().bor(first, second)
        };
        match condition {
            FloatCond::Oeq => self.ins().fcmp(FloatCC::Equal, x, y),
            FloatCond::Une => self.ins().fcmp(FloatCC::NotEqual, x, y),
            FloatCond::Ogt => self.ins().fcmp(FloatCC::GreaterThan, x, y),
            FloatCond::Oge => self.ins().fcmp(FloatCC::GreaterThanOrEqual, x, y),
            FloatCond::Olt => self.ins().fcmp(FloatCC::LessThan, x, y),
            FloatCond::Ole => self.ins().fcmp(FloatCC::LessThanOrEqual, x, y),
            FloatCond::One => either(self, [(FloatCC::LessThan, x, y), (FloatCC::LessThan, y, x)]),
            FloatCond::Uno => either(self, [(FloatCC::NotEqual, x, x), (FloatCC::NotEqual, y, y)]),
            _ => {
                let opposite = self.compare_floats(condition.negated(), x, y);
                match self.type_of(opposite).is_vector() {
                    true => self.ins().bnot(opposite),
                    false => self.ins().bxor_imm_u(opposite, 1),
                }
            }
        }
    }

    /// `condition` is a scalar, or a mask with the lanes of `x` and `y`.
    fn blend(&mut self, condition: ir::Value, x: ir::Value, y: ir::Value) -> ir::Value {
        if !self.type_of(condition).is_vector() {
            return self.ins().select(condition, x, y);
        }
        let mask = self.reinterpret(condition, self.type_of(x));
        self.ins().bitselect(mask, x, y)
    }

    fn choose(&mut self, data: &InstData, ty: lanewise_kir::Type) -> Parts {
        let condition = self.one(data.args[0]);
        let x = self.get(data.args[1]);
        let y = self.get(data.args[2]);
        let conditions = match self.func.ty(data.args[0]).is_wide() {
            true => self.mask_for(condition, ty),
            false => smallvec![condition; 2],
        };
        debug_assert_eq!(self.type_of(x[0]), part_type(ty));
        (0..part_count(ty)).map(|part| self.blend(conditions[part], x[part], y[part])).collect()
    }
}

fn integer_condition(condition: IntCond) -> IntCC {
    match condition {
        IntCond::Eq => IntCC::Equal,
        IntCond::Ne => IntCC::NotEqual,
        IntCond::Slt => IntCC::SignedLessThan,
        IntCond::Sle => IntCC::SignedLessThanOrEqual,
        IntCond::Sgt => IntCC::SignedGreaterThan,
        IntCond::Sge => IntCC::SignedGreaterThanOrEqual,
        IntCond::Ult => IntCC::UnsignedLessThan,
        IntCond::Ule => IntCC::UnsignedLessThanOrEqual,
        IntCond::Ugt => IntCC::UnsignedGreaterThan,
        IntCond::Uge => IntCC::UnsignedGreaterThanOrEqual,
    }
}
