//! `llvm.is.fpclass` as plain instructions, for SPIR-V and for old releases.

use crate::BinaryOp::*;
use crate::IntPredicate::*;
use crate::{Builder, CastOp, FloatKind, Type, Value};

impl Builder<'_> {
    /// Tests the bits: each class is a range of magnitudes. `None` for floats of more than 64 bits.
    pub fn float_class(&mut self, value: Value, classes: u64) -> Option<Value> {
        let ty = self.type_of(value);
        let types = &mut self.module.types;
        let kind = types.float_kind(types.scalar(ty))?;
        let fraction = match kind {
            FloatKind::BFloat => 7,
            FloatKind::Half => 10,
            FloatKind::Float => 23,
            FloatKind::Double => 52,
            _ => return None,
        };
        let bits = kind.bits();
        let lane = types.int(bits);
        let integers = types.shaped_like(ty, lane);
        let truths = types.shaped_like(ty, Type::I1);
        let pattern = self.cast(CastOp::Bitcast, value, integers);
        let largest = i64::MAX >> (64 - bits);
        let magnitude = self.binary_with(And, pattern, largest);
        let is_negative = self.compare_with(Slt, pattern, 0);
        let normal = 1 << fraction;
        let infinity = largest >> fraction << fraction;
        let quiet = infinity | normal >> 1;
        // The bits for a negative and a positive member, and the range.
        let ranges = [
            (0, 0, infinity + 1, quiet - 1),
            (1, 1, quiet, largest),
            (2, 9, infinity, infinity),
            (3, 8, normal, infinity - 1),
            (4, 7, 1, normal - 1),
            (5, 6, 0, 0),
        ];
        let mut result = self.int(truths, 0);
        for (negative, positive, low, high) in ranges.into_iter().filter(|(a, b, ..)| classes & (1 << a | 1 << b) != 0)
        {
            let above = self.binary_with(Sub, magnitude, low);
            let inside = self.compare_with(Ule, above, high - low);
            let [negative, positive] = [negative, positive].map(|bit| self.int(truths, (classes >> bit & 1) as i64));
            let wanted = self.select(is_negative, negative, positive);
            let member = self.binary(And, inside, wanted);
            result = self.binary(Or, result, member);
        }
        Some(result)
    }
}
