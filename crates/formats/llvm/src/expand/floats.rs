//! Intrinsics on floating-point numbers that need no library.

use crate::BinaryOp::{self, *};
use crate::FloatPredicate::{self, *};
use crate::{Builder, CastOp, Constant, FloatKind, IntPredicate, Op, Type, Value};

/// A binary format: a sign, an exponent and a fraction, in that order from the top.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub bits: u32,
    /// The bits below the exponent. Only `x86_fp80` has the leading 1 among them.
    pub fraction: u32,
    pub has_leading_one: bool,
}

impl Format {
    pub fn of(kind: FloatKind) -> Option<Format> {
        let fraction = match kind {
            FloatKind::BFloat => 7,
            FloatKind::Half => 10,
            FloatKind::Float => 23,
            FloatKind::Double => 52,
            FloatKind::X86Fp80 => 64,
            FloatKind::Fp128 => 112,
            FloatKind::PpcFp128 => return None,
        };
        Some(Format { bits: kind.bits(), fraction, has_leading_one: kind == FloatKind::X86Fp80 })
    }

    /// Also the greatest exponent.
    fn bias(self) -> i64 {
        (1 << (self.bits - self.fraction - 2)) - 1
    }

    /// The bits of 2 to the power of `exponent`, which is not subnormal. Infinity if that is too large.
    pub fn power_of_two(self, exponent: i64) -> u128 {
        let field = (exponent.min(self.bias() + 1) + self.bias()) as u128;
        field << self.fraction | u128::from(self.has_leading_one) << (self.fraction - 1)
    }

    pub fn least_normal(self) -> u128 {
        self.power_of_two(1 - self.bias())
    }

    pub fn infinity(self) -> u128 {
        self.power_of_two(i64::MAX)
    }

    pub fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }
}

impl Builder<'_> {
    pub(super) fn format_of(&self, value: Value) -> Option<Format> {
        Format::of(self.module.types.float_kind(self.module.types.scalar(self.type_of(value)))?)
    }

    fn float(&mut self, ty: Type, bits: u128) -> Value {
        let lane = self.module.constants.intern(self.module.types.scalar(ty), Constant::Float(bits));
        self.module.splat(ty, lane).into()
    }

    pub(super) fn wide_int(&mut self, ty: Type, bits: u128) -> Value {
        self.bit_pattern(ty, |bit| bits.checked_shr(bit).is_some_and(|rest| rest & 1 != 0)).into()
    }

    pub(super) fn float_bits(&mut self, value: Value, format: Format) -> Value {
        let integers = self.integers_like(self.type_of(value), format.bits);
        self.cast(CastOp::Bitcast, value, integers)
    }

    pub(super) fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.op(Op::FCmp(predicate), &[left, right])
    }

    pub(super) fn float_intrinsic(&mut self, family: &str, result: Type, arguments: &[Value]) -> Option<Value> {
        let &first = arguments.first()?;
        let ty = self.type_of(first);
        let format = self.format_of(first)?;
        let is_uniform = self.are_all(ty, arguments);
        Some(match (family, arguments) {
            ("is.fpclass", &[_, classes]) => self.float_class(first, self.module.as_int(classes)?)?,
            ("maximum" | "minimum", &[_, second]) if is_uniform => self.extreme(family, first, second)?,
            ("maximumnum" | "minimumnum", &[_, second]) if is_uniform => {
                let [left, right] = [(first, second), (second, first)].map(|(own, other)| {
                    let is_nan = self.compare_floats(Uno, own, own);
                    self.select(is_nan, other, own)
                });
                self.simple_intrinsic(family.trim_end_matches("num"), &[left, right])
            }
            ("canonicalize", [_]) => {
                let one = self.float(ty, format.power_of_two(0));
                self.binary(FMul, first, one)
            }
            // Code that changes the rounding mode must use the constrained intrinsics.
            ("roundeven", [_]) => self.simple_intrinsic("nearbyint", arguments),
            ("lround" | "llround" | "lrint" | "llrint", [_]) => {
                let rounded = self.simple_intrinsic(family.trim_start_matches('l'), arguments);
                self.cast(CastOp::FpToSi, rounded, result)
            }
            ("fptosi.sat", [_]) => self.saturated(CastOp::FpToSi, first, format, result)?,
            ("fptoui.sat", [_]) => self.saturated(CastOp::FpToUi, first, format, result)?,
            ("sincos", [_]) => {
                let parts = ["sin", "cos"].map(|name| self.simple_intrinsic(name, arguments));
                self.aggregate_of(result, &parts)
            }
            ("modf", [_]) => {
                let parts = self.fraction_and_whole(first, format);
                self.aggregate_of(result, &parts)
            }
            ("frexp", [_]) => {
                let (fraction, exponent) = self.fraction_and_exponent(first, format);
                let exponent = self.resize(exponent, self.module.types.element(result, 1)?, true);
                self.aggregate_of(result, &[fraction, exponent])
            }
            ("ldexp", &[_, exponent]) => self.scaled(first, exponent, format)?,
            _ => return None,
        })
    }

    /// `maximum` or `minimum`, which pass NaNs on, and for which -0 is less than 0.
    pub fn extreme(&mut self, family: &str, left: Value, right: Value) -> Option<Value> {
        let format = self.format_of(left)?;
        let (beats, merge): (_, BinaryOp) = if family == "maximum" { (Ogt, And) } else { (Olt, Or) };
        let [left_bits, right_bits] = [left, right].map(|value| self.float_bits(value, format));
        let merged = self.binary(merge, left_bits, right_bits);
        let if_equal = self.cast(CastOp::Bitcast, merged, self.type_of(left));
        let is_left = self.compare_floats(beats, left, right);
        let if_different = self.select(is_left, left, right);
        let is_equal = self.compare_floats(Oeq, left, right);
        let if_ordered = self.select(is_equal, if_equal, if_different);
        let is_unordered = self.compare_floats(Uno, left, right);
        let quiet = self.binary(FAdd, left, right);
        Some(self.select(is_unordered, quiet, if_ordered))
    }

    fn saturated(&mut self, cast: CastOp, value: Value, format: Format, result: Type) -> Option<Value> {
        let ty = self.type_of(value);
        let is_signed = cast == CastOp::FpToSi;
        let magnitude = self.lane_width(result)? - u32::from(is_signed);
        let beyond = format.power_of_two(magnitude.into());
        let ends = [
            (Oge, beyond, self.bit_pattern(result, |bit| bit < magnitude)),
            (Ole, if is_signed { beyond | format.sign() } else { 0 }, self.bit_pattern(result, |bit| bit >= magnitude)),
            (Uno, 0, self.module.zero(result)),
        ];
        let converted = self.cast(cast, value, result);
        Some(ends.into_iter().fold(converted, |inside, (predicate, bound, limit)| {
            let bound = self.float(ty, bound);
            let is_outside = self.compare_floats(predicate, value, bound);
            self.select(is_outside, limit.into(), inside)
        }))
    }

    fn fraction_and_whole(&mut self, value: Value, format: Format) -> [Value; 2] {
        let ty = self.type_of(value);
        let whole = self.simple_intrinsic("trunc", &[value]);
        let magnitude = self.simple_intrinsic("fabs", &[value]);
        let infinity = self.float(ty, format.infinity());
        let is_infinite = self.compare_floats(Oeq, magnitude, infinity);
        let zero = self.float(ty, 0);
        let rest = self.binary(FSub, value, whole);
        let rest = self.select(is_infinite, zero, rest);
        [self.simple_intrinsic("copysign", &[rest, value]), whole]
    }

    /// As `frexp`, with an exponent of 32 bits. A zero, an infinity or a NaN stays, and has the exponent 0.
    fn fraction_and_exponent(&mut self, value: Value, format: Format) -> (Value, Value) {
        let ty = self.type_of(value);
        let words = self.integers_like(ty, 32);
        let magnitude = self.simple_intrinsic("fabs", &[value]);
        let least_normal = self.float(ty, format.least_normal());
        let is_subnormal = self.compare_floats(Olt, magnitude, least_normal);
        let boost = self.float(ty, format.power_of_two(format.fraction.into()));
        let boosted = self.binary(FMul, value, boost);
        let normal = self.select(is_subnormal, boosted, value);

        let bits = self.float_bits(normal, format);
        let integers = self.type_of(bits);
        let field = self.binary_with(LShr, bits, format.fraction.into());
        let field = self.resize(field, words, false);
        let field = self.binary_with(And, field, 2 * format.bias() + 1);
        let [plain, lowered] = [0, format.fraction].map(|boost| self.int(words, format.bias() - 1 + i64::from(boost)));
        let offset = self.select(is_subnormal, lowered, plain);
        let exponent = self.binary(Sub, field, offset);

        let kept = self.wide_int(integers, format.sign() | ((1 << format.fraction) - 1));
        let kept = self.binary(And, bits, kept);
        let half = self.wide_int(integers, format.power_of_two(-1));
        let fraction = self.binary(Or, kept, half);
        let fraction = self.cast(CastOp::Bitcast, fraction, ty);

        // The field is 0 for a zero, and all ones for the other two.
        let above_zero = self.binary_with(Sub, field, 1);
        let is_ordinary = self.compare_with(IntPredicate::Ult, above_zero, 2 * format.bias());
        let zero = self.int(words, 0);
        (self.select(is_ordinary, fraction, value), self.select(is_ordinary, exponent, zero))
    }

    /// Multiplies the fraction by two powers of 2. The first product is exact, so a subnormal result is rounded once.
    fn scaled(&mut self, value: Value, exponent: Value, format: Format) -> Option<Value> {
        const FAR_OUT_OF_RANGE: i64 = 1 << 20;
        let ty = self.type_of(value);
        let width = self.lane_width(self.type_of(exponent))?.max(32);
        let wide = self.integers_like(self.type_of(exponent), width);
        let exponent = self.resize(exponent, wide, true);
        let exponent = self.clamped(exponent, -FAR_OUT_OF_RANGE, FAR_OUT_OF_RANGE);
        let (fraction, own) = self.fraction_and_exponent(value, format);
        let exponent = self.resize(exponent, self.type_of(own), true);
        let total = self.binary(Add, own, exponent);
        let total = self.clamped(total, -format.bias() - i64::from(format.fraction) - 1, format.bias() + 2);
        let second = self.binary_with(AShr, total, 1);
        let first = self.binary(Sub, total, second);
        let integers = self.integers_like(ty, format.bits);
        let one = self.wide_int(integers, format.power_of_two(0));
        Some([first, second].into_iter().fold(fraction, |product, power| {
            let power = self.resize(power, integers, true);
            let power = self.binary_with(Shl, power, format.fraction.into());
            let factor = self.binary(Add, one, power);
            let factor = self.cast(CastOp::Bitcast, factor, ty);
            self.binary(FMul, product, factor)
        }))
    }

    /// A conversion between a float of up to 64 bits and an integer of more, by way of 64 bits of that integer. `None`
    /// for any other cast.
    pub fn wide_conversion(&mut self, cast: CastOp, value: Value, to: Type) -> Option<Value> {
        let is_narrow =
            |b: &Self, ty: Type| b.module.types.float_kind(b.module.types.scalar(ty)).map(FloatKind::bits) <= Some(64);
        if !is_narrow(self, to) || !is_narrow(self, self.type_of(value)) {
            return None;
        }
        Some(match cast {
            CastOp::UiToFp => self.float_of_wide(value, to)?,
            CastOp::FpToUi => self.wide_of_float(value, to)?,
            CastOp::SiToFp => {
                let magnitude = self.negated_like(value, value);
                let magnitude = self.float_of_wide(magnitude, to)?;
                let negated = self.op(Op::FNeg, &[magnitude]);
                let is_negative = self.compare_with(IntPredicate::Slt, value, 0);
                self.select(is_negative, negated, magnitude)
            }
            CastOp::FpToSi => {
                let magnitude = self.wide_of_float(value, to)?;
                let sign = self.float_bits(value, self.format_of(value)?);
                self.negated_like(magnitude, sign)
            }
            _ => return None,
        })
    }

    /// The lowest of the leading 64 bits tells whether any below them is set, so that they round as the whole would.
    fn float_of_wide(&mut self, value: Value, to: Type) -> Option<Value> {
        let ty = self.type_of(value);
        let [words, longs] = [32, 64].map(|bits| self.integers_like(ty, bits));
        let keeps_zero = self.int(Type::I1, 0);
        let high = self.binary_with(LShr, value, 64);
        let zeros = self.simple_intrinsic("ctlz", &[high, keeps_zero]);
        let width = self.int(ty, self.lane_width(ty)?.into());
        let excess = self.binary(Sub, width, zeros);
        let leading = self.binary(LShr, value, excess);
        let restored = self.binary(Shl, leading, excess);
        let is_inexact = self.compare(IntPredicate::Ne, restored, value);
        let [leading, sticky] = [leading, is_inexact].map(|part| self.resize(part, longs, false));
        let leading = self.binary(Or, leading, sticky);
        let rounded = self.cast(CastOp::UiToFp, leading, to);
        let excess = self.resize(excess, words, false);
        Some(self.intrinsic("ldexp", &[to, words], to, &[rounded, excess]))
    }

    /// The whole part of the magnitude.
    fn wide_of_float(&mut self, mut value: Value, to: Type) -> Option<Value> {
        if self.format_of(value)?.bits == 16 {
            let singles = self.module.types.shaped_like(to, Type::FLOAT);
            value = self.cast(CastOp::FpExt, value, singles);
        }
        let format = self.format_of(value)?;
        let longs = self.integers_like(to, 64);
        let magnitude = self.simple_intrinsic("fabs", &[value]);
        let (fraction, exponent) = self.fraction_and_exponent(magnitude, format);
        let range = self.float(self.type_of(value), format.power_of_two(64));
        let leading = self.binary(FMul, fraction, range);
        let [small, leading] = [magnitude, leading].map(|number| {
            let whole = self.cast(CastOp::FpToUi, number, longs);
            self.resize(whole, to, false)
        });
        let excess = self.binary_with(Sub, exponent, 64);
        let excess = self.resize(excess, to, false);
        let large = self.binary(Shl, leading, excess);
        let is_small = self.compare_floats(Olt, magnitude, range);
        Some(self.select(is_small, small, large))
    }
}
