//! `llvm.is.fpclass`.

use crate::BinaryOp::*;
use crate::IntPredicate::*;
use crate::{Builder, Value};

impl Builder<'_> {
    /// Tests the bits: each class is a range of magnitudes. `None` for `ppc_fp128`.
    pub fn float_class(&mut self, value: Value, classes: u64) -> Option<Value> {
        let format = self.format_of(value)?;
        let pattern = self.float_bits(value, format);
        let integers = self.type_of(pattern);
        let largest = format.sign() - 1;
        let all_but_sign = self.wide_int(integers, largest);
        let magnitude = self.binary(And, pattern, all_but_sign);
        let is_negative = self.compare_with(Slt, pattern, 0);
        let normal = format.least_normal();
        let infinity = format.infinity();
        let quiet = infinity | 1 << (format.fraction - 1 - u32::from(format.has_leading_one));
        // The bits for a negative and a positive member, and the range.
        let ranges = [
            (0, 0, infinity + 1, quiet - 1),
            (1, 1, quiet, largest),
            (2, 9, infinity, infinity),
            (3, 8, normal, infinity - 1),
            (4, 7, 1, normal - 1),
            (5, 6, 0, 0),
        ];
        let truths = self.type_of(is_negative);
        let mut result = self.int(truths, 0);
        for (negative, positive, low, high) in ranges.into_iter().filter(|(a, b, ..)| classes & (1 << a | 1 << b) != 0)
        {
            let [start, length] = [low, high - low].map(|number| self.wide_int(integers, number));
            let above = self.binary(Sub, magnitude, start);
            let inside = self.compare(Ule, above, length);
            let [negative, positive] = [negative, positive].map(|bit| self.int(truths, (classes >> bit & 1) as i64));
            let wanted = self.select(is_negative, negative, positive);
            let member = self.binary(And, inside, wanted);
            result = self.binary(Or, result, member);
        }
        Some(result)
    }
}
