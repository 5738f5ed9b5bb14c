//! Intrinsics on integers of any width, and on vectors of them.

use crate::BinaryOp::{self, *};
use crate::IntPredicate::{self, *};
use crate::{Builder, CastOp, Const, Op, Type, Value};

/// Bit by bit, a wider integer would take too many instructions.
const MAX_BITS: u32 = 1024;

/// The first letter of `sadd`, `umin` and their kin.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Signed,
    Unsigned,
}

impl Builder<'_> {
    pub(super) fn lane_width(&self, ty: Type) -> Option<u32> {
        self.module.types.int_bits(self.module.types.scalar(ty))
    }

    /// Integers of `bits` bits, in as many lanes as `shape` has.
    pub(super) fn integers_like(&mut self, shape: Type, bits: u32) -> Type {
        let lane = self.module.types.int(bits);
        self.module.types.shaped_like(shape, lane)
    }

    /// The constant of type `ty` that has the bits for which `is_set` holds.
    pub(super) fn bit_pattern(&mut self, ty: Type, is_set: impl Fn(u32) -> bool) -> Const {
        let mut words = vec![0u64; self.lane_width(ty).unwrap_or(1).div_ceil(64) as usize];
        for bit in (0..words.len() as u32 * 64).filter(|&bit| is_set(bit)) {
            words[bit as usize / 64] |= 1 << (bit % 64);
        }
        let lane = self.module.types.scalar(ty);
        let lane = self.module.constants.int_from_words(&self.module.types, lane, &words, false);
        self.module.splat(ty, lane)
    }

    /// The least and the greatest integer of `bits` bits, as values of `ty`.
    fn limits(&mut self, ty: Type, bits: u32, sign: Sign) -> [Value; 2] {
        let magnitude = bits - u32::from(sign == Sign::Signed);
        let least = self.bit_pattern(ty, |bit| sign == Sign::Signed && bit >= magnitude);
        [least.into(), self.bit_pattern(ty, |bit| bit < magnitude).into()]
    }

    pub(super) fn integer_intrinsic(&mut self, family: &str, result: Type, arguments: &[Value]) -> Option<Value> {
        let &first = arguments.first()?;
        let ty = self.type_of(first);
        if family == "ptrmask" {
            return self.masked_pointer(first, *arguments.get(1)?);
        }
        let bits = self.lane_width(ty).filter(|&bits| bits <= MAX_BITS)?;
        let is_uniform = self.are_all(ty, arguments);
        Some(match (family, arguments) {
            ("abs", [_, _]) => self.negated_like(first, first),
            ("ctpop", [_]) => self.population(first, bits),
            ("ctlz", [_, _]) => self.leading_zeros(first, bits),
            ("cttz", [_, _]) => {
                let below = self.binary_with(Sub, first, 1);
                let clear = self.binary_with(Xor, first, -1);
                let trailing = self.binary(And, below, clear);
                self.simple_intrinsic("ctpop", &[trailing])
            }
            ("bswap", [_]) => self.reversed(first, bits, 8),
            ("bitreverse", [_]) => self.reversed(first, bits, 1),
            ("fshl", &[high, low, amount]) if is_uniform => self.funnel(Shl, [high, low], amount),
            ("fshr", &[high, low, amount]) if is_uniform => self.funnel(LShr, [low, high], amount),
            ("clmul", &[_, second]) if is_uniform => self.carryless_product(first, second, bits),
            (_, &[_, second, ref scale @ ..]) if self.type_of(second) == ty => {
                let (sign, operation) = match family.split_at_checked(1)? {
                    ("s", operation) => (Sign::Signed, operation),
                    ("u", operation) => (Sign::Unsigned, operation),
                    _ => return None,
                };
                match scale {
                    [] => self.signed_or_unsigned(operation, sign, result, first, second)?,
                    [scale] => self.fixed_point(operation, sign, [first, second], self.module.as_int(*scale)?)?,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// `value`, negated where `model` is negative.
    pub(super) fn negated_like(&mut self, value: Value, model: Value) -> Value {
        let zero = self.int(self.type_of(value), 0);
        let is_negative = self.compare_with(Slt, model, 0);
        let negated = self.binary(Sub, zero, value);
        self.select(is_negative, negated, value)
    }

    fn is_less(&mut self, sign: Sign, left: Value, right: Value) -> Value {
        self.compare(if sign == Sign::Signed { Slt } else { Ult }, left, right)
    }

    fn signed_or_unsigned(&mut self, operation: &str, sign: Sign, result: Type, a: Value, b: Value) -> Option<Value> {
        Some(match operation.split_once('.').unwrap_or((operation, "")) {
            ("min", "") => self.least(sign, a, b),
            ("max", "") => self.greatest(sign, a, b),
            ("cmp", "") => {
                let [above, below] = [(b, a), (a, b)].map(|(low, high)| {
                    let holds = self.is_less(sign, low, high);
                    self.resize(holds, result, false)
                });
                self.binary(Sub, above, below)
            }
            (name, "with.overflow") => {
                let parts = self.checked(BinaryOp::from_keyword(name)?, sign, a, b)?;
                self.aggregate_of(result, &parts)
            }
            (name, "sat") => self.saturating(BinaryOp::from_keyword(name)?, sign, a, b)?,
            _ => return None,
        })
    }

    fn least(&mut self, sign: Sign, left: Value, right: Value) -> Value {
        let is_left = self.is_less(sign, left, right);
        self.select(is_left, left, right)
    }

    fn greatest(&mut self, sign: Sign, left: Value, right: Value) -> Value {
        let is_left = self.compare(if sign == Sign::Signed { Sgt } else { Ugt }, left, right);
        self.select(is_left, left, right)
    }

    /// The wrapped result, and whether it differs from the exact one.
    fn checked(&mut self, operation: BinaryOp, sign: Sign, left: Value, right: Value) -> Option<[Value; 2]> {
        let value = self.binary(operation, left, right);
        let overflows = match (operation, sign) {
            (Add, Sign::Unsigned) => self.compare(Ult, value, left),
            (Sub, Sign::Unsigned) => self.compare(Ult, left, right),
            (Add | Sub, Sign::Signed) => {
                let changed = self.binary(Xor, value, left);
                let differs = self.binary(Xor, if operation == Add { value } else { left }, right);
                let both = self.binary(And, changed, differs);
                self.compare_with(Slt, both, 0)
            }
            (Mul, _) => {
                let [left, right, wrapped] = [left, right, value].map(|narrow| self.doubled(narrow, sign));
                let exact = self.binary(Mul, left, right);
                self.compare(Ne, exact, wrapped)
            }
            (Shl, _) => {
                let undone = self.binary(if sign == Sign::Signed { AShr } else { LShr }, value, right);
                self.compare(Ne, undone, left)
            }
            _ => return None,
        };
        Some([value, overflows])
    }

    /// With twice as many bits.
    fn doubled(&mut self, value: Value, sign: Sign) -> Value {
        let ty = self.type_of(value);
        let wide = self.integers_like(ty, 2 * self.lane_width(ty).unwrap_or(1));
        self.resize(value, wide, sign == Sign::Signed)
    }

    fn saturating(&mut self, operation: BinaryOp, sign: Sign, left: Value, right: Value) -> Option<Value> {
        let ty = self.type_of(left);
        let [least, greatest] = self.limits(ty, self.lane_width(ty)?, sign);
        let [value, overflows] = self.checked(operation, sign, left, right).filter(|_| operation != Mul)?;
        let limit = match (sign, operation) {
            (Sign::Unsigned, Sub) => least,
            (Sign::Unsigned, _) => greatest,
            // What overflows has the sign of its left operand.
            (Sign::Signed, _) => {
                let is_negative = self.compare_with(Slt, left, 0);
                self.select(is_negative, least, greatest)
            }
        };
        Some(self.select(overflows, limit, value))
    }

    /// Rounds downwards, as LLVM's code generators do.
    fn fixed_point(&mut self, operation: &str, sign: Sign, operands: [Value; 2], scale: u64) -> Option<Value> {
        let ty = self.type_of(operands[0]);
        let (name, saturation) = operation.split_once(".fix")?;
        let [left, right] = operands.map(|narrow| self.doubled(narrow, sign));
        let mut exact = match (name, sign) {
            ("mul", _) => {
                let product = self.binary(Mul, left, right);
                self.binary_with(if sign == Sign::Signed { AShr } else { LShr }, product, scale as i64)
            }
            ("div", _) => {
                let dividend = self.binary_with(Shl, left, scale as i64);
                if sign == Sign::Signed {
                    self.floor_quotient(dividend, right)
                } else {
                    self.binary(UDiv, dividend, right)
                }
            }
            _ => return None,
        };
        if saturation == ".sat" {
            let [least, greatest] = self.limits(self.type_of(exact), self.lane_width(ty)?, sign);
            exact = self.greatest(sign, exact, least);
            exact = self.least(sign, exact, greatest);
        }
        Some(self.resize(exact, ty, false))
    }

    fn floor_quotient(&mut self, dividend: Value, divisor: Value) -> Value {
        let quotient = self.binary(SDiv, dividend, divisor);
        let remainder = self.binary(SRem, dividend, divisor);
        let signs = self.binary(Xor, dividend, divisor);
        let is_negative = self.compare_with(Slt, signs, 0);
        let is_inexact = self.compare_with(Ne, remainder, 0);
        let rounded_up = self.binary(And, is_negative, is_inexact);
        let excess = self.resize(rounded_up, self.type_of(quotient), false);
        self.binary(Sub, quotient, excess)
    }

    /// A division or a remainder, by a loop that finds one bit in each round. `None` for any other operation.
    pub fn long_division(&mut self, operation: BinaryOp, dividend: Value, divisor: Value) -> Option<Value> {
        let ty = self.type_of(dividend);
        let Some(bits) = self.module.types.int_bits(ty) else {
            return self
                .lane_by_lane(ty, &[dividend, divisor], |b, lanes| b.long_division(operation, lanes[0], lanes[1]));
        };
        let (unsigned, signs) = match operation {
            UDiv => return Some(self.quotient_and_remainder(dividend, divisor, bits)[0]),
            URem => return Some(self.quotient_and_remainder(dividend, divisor, bits)[1]),
            SDiv => (UDiv, self.binary(Xor, dividend, divisor)),
            SRem => (URem, dividend),
            _ => return None,
        };
        let [dividend, divisor] = [dividend, divisor].map(|value| self.negated_like(value, value));
        let magnitude = self.long_division(unsigned, dividend, divisor)?;
        Some(self.negated_like(magnitude, signs))
    }

    /// The bits of the dividend move up into the remainder, and those of the quotient follow them in.
    fn quotient_and_remainder(&mut self, dividend: Value, divisor: Value, bits: u32) -> [Value; 2] {
        let ty = self.type_of(dividend);
        let start = [dividend, self.int(ty, 0), self.int(Type::I32, bits.into())];
        let [quotient, remainder, _] = self.repeat(start, |b, [quotient, remainder, rounds]| {
            let overflows = b.compare_with(Slt, remainder, 0);
            let incoming = b.binary_with(LShr, quotient, i64::from(bits) - 1);
            let doubled = b.binary(Add, remainder, remainder);
            let remainder = b.binary(Or, doubled, incoming);
            let reaches = b.compare(Uge, remainder, divisor);
            let fits = b.binary(Or, overflows, reaches);
            let reduced = b.binary(Sub, remainder, divisor);
            let doubled = b.binary(Add, quotient, quotient);
            let bit = b.resize(fits, ty, false);
            let rounds = b.binary_with(Sub, rounds, 1);
            ([b.binary(Or, doubled, bit), b.select(fits, reduced, remainder), rounds], b.compare_with(Ne, rounds, 0))
        });
        [quotient, remainder]
    }

    /// `near` is shifted by `amount` with `toward`, which is `shl` or `lshr`, and `far` fills the gap.
    pub fn funnel(&mut self, toward: BinaryOp, [near, far]: [Value; 2], amount: Value) -> Value {
        let bits = self.lane_width(self.type_of(near)).unwrap_or(1);
        let away = if toward == Shl { LShr } else { Shl };
        if bits == 1 {
            return near;
        }
        let amount = match bits > 64 && bits.is_power_of_two() {
            // So wide a division is a loop.
            true => self.binary_with(And, amount, i64::from(bits) - 1),
            false => self.binary_with(URem, amount, bits.into()),
        };
        let top = self.int(self.type_of(near), i64::from(bits) - 1);
        let rest = self.binary(Sub, top, amount);
        let near = self.binary(toward, near, amount);
        // Shifting by 1 first keeps each amount below the width.
        let far = self.binary_with(away, far, 1);
        let far = self.binary(away, far, rest);
        self.binary(Or, near, far)
    }

    /// The groups of `unit` bits in the opposite order.
    fn reversed(&mut self, value: Value, bits: u32, unit: u32) -> Value {
        let ty = self.type_of(value);
        let places = (0..bits / unit).map(|index| (index * unit, bits - unit - index * unit));
        let shift = |(from, to): (u32, u32)| {
            (self.binary_with(if to > from { Shl } else { LShr }, value, to.abs_diff(from).into()), to)
        };
        let moved: Vec<(Value, u32)> = places.map(shift).collect();
        let isolate = |(part, to): (Value, u32)| {
            if to == 0 || to == bits - unit {
                return part;
            }
            let mask = self.bit_pattern(ty, |bit| (to..to + unit).contains(&bit));
            self.binary(And, part, mask.into())
        };
        let parts: Vec<Value> = moved.into_iter().map(isolate).collect();
        parts.into_iter().reduce(|all, part| self.binary(Or, all, part)).unwrap_or(value)
    }

    /// Sums neighbouring fields, whose width doubles in each step.
    fn population(&mut self, mut value: Value, bits: u32) -> Value {
        for width in doublings(bits) {
            let even = self.bit_pattern(self.type_of(value), |bit| (bit / width).is_multiple_of(2)).into();
            let low = self.binary(And, value, even);
            let high = self.binary_with(LShr, value, width.into());
            let high = self.binary(And, high, even);
            value = self.binary(Add, low, high);
        }
        value
    }

    fn leading_zeros(&mut self, mut value: Value, bits: u32) -> Value {
        for distance in doublings(bits) {
            let lower = self.binary_with(LShr, value, distance.into());
            value = self.binary(Or, value, lower);
        }
        let leading = self.binary_with(Xor, value, -1);
        self.simple_intrinsic("ctpop", &[leading])
    }

    fn carryless_product(&mut self, left: Value, right: Value, bits: u32) -> Value {
        let ty = self.type_of(left);
        (0..bits).fold(self.int(ty, 0), |sum, place| {
            let bit = self.bit_pattern(ty, |bit| bit == place);
            let factor = self.binary(And, right, bit.into());
            let term = self.binary(Mul, left, factor);
            self.binary(Xor, sum, term)
        })
    }

    /// Steps from the pointer, which so keeps its provenance.
    fn masked_pointer(&mut self, pointer: Value, mask: Value) -> Option<Value> {
        let ty = self.type_of(pointer);
        self.module.types.address_space(self.module.types.scalar(ty))?;
        let address = self.cast(CastOp::PtrToInt, pointer, self.type_of(mask));
        let kept = self.binary(And, address, mask);
        let distance = self.binary(Sub, kept, address);
        let bytes = if self.module.types.is_pointer(ty) { self.pointing_to(pointer, Type::I8) } else { pointer };
        let moved = self.op(Op::gep(Type::I8), &[bytes, distance]);
        Some(self.cast(CastOp::Bitcast, moved, ty))
    }

    /// `value`, or the nearer limit if it lies outside them.
    pub fn clamped(&mut self, value: Value, low: i64, high: i64) -> Value {
        [(Slt, low), (Sgt, high)].into_iter().fold(value, |value, (beyond, limit): (IntPredicate, i64)| {
            let limit = self.int(self.type_of(value), limit);
            let is_outside = self.compare(beyond, value, limit);
            self.select(is_outside, limit, value)
        })
    }
}

/// 1, 2, 4 and so on, below `limit`.
fn doublings(limit: u32) -> impl Iterator<Item = u32> {
    (0..32).map(|power| 1 << power).take_while(move |&width| width < limit)
}
