//! Intrinsics that move or combine the lanes of vectors.

use crate::{BinaryOp, Builder, IntPredicate, Op, Type, Value};

impl Builder<'_> {
    pub(super) fn lane_count(&self, vector: Value) -> Option<u32> {
        self.module.types.lanes(self.type_of(vector))
    }

    pub(super) fn lanes_of(&mut self, vector: Value) -> Option<Vec<Value>> {
        let count = self.lane_count(vector)?;
        let lane = |index: u32| match vector.as_const().and_then(|own| self.module.constant_element(own, index.into()))
        {
            Some(constant) => constant.into(),
            None => self.lane(vector, index),
        };
        Some((0..count).map(lane).collect())
    }

    pub(super) fn vector_of(&mut self, ty: Type, lanes: &[Value]) -> Value {
        (0..).zip(lanes).fold(self.module.undef(ty).into(), |whole, (index, &lane)| self.with_lane(whole, index, lane))
    }

    /// Gives `apply` each lane of the `arguments` in turn. A scalar among them stands for all its lanes.
    pub fn lane_by_lane(
        &mut self,
        result: Type,
        arguments: &[Value],
        mut apply: impl FnMut(&mut Self, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let count = self.module.types.lanes(result).filter(|&count| count <= super::MAX_LANES)?;
        let lane = |index: u32| {
            let pick = |&value: &Value| if self.lane_count(value).is_some() { self.lane(value, index) } else { value };
            let operands: Vec<Value> = arguments.iter().map(pick).collect();
            apply(self, &operands)
        };
        let lanes: Vec<Value> = (0..count).map(lane).collect::<Option<_>>()?;
        Some(self.vector_of(result, &lanes))
    }

    fn picked(&mut self, first: Value, second: Value, lanes: impl Iterator<Item = u32>) -> Value {
        self.shuffle(first, second, &lanes.map(Some).collect::<Vec<_>>())
    }

    /// 0, 1, 2 and so on.
    fn steps(&mut self, ty: Type) -> Option<Value> {
        let lane = self.module.types.scalar(ty);
        let lanes = (0..self.module.types.lanes(ty)?).map(|index| self.module.int(lane, index.into())).collect();
        Some(self.module.aggregate(ty, lanes).into())
    }

    pub(super) fn vector_intrinsic(&mut self, family: &str, result: Type, arguments: &[Value]) -> Option<Value> {
        let count = self.module.types.lanes(result);
        let number = |b: &Self, value: Value| i32::try_from(b.module.as_signed(value)?).ok();
        match (family.trim_start_matches("vector."), arguments) {
            ("stepvector", []) => self.steps(result),
            ("get.active.lane.mask", &[base, limit]) => {
                let ty = self.module.types.shaped_like(result, self.type_of(base));
                let is_inside = self.compare(IntPredicate::Ult, base, limit);
                let room = self.binary(BinaryOp::Sub, limit, base);
                let zero = self.int(self.type_of(base), 0);
                let room = self.select(is_inside, room, zero);
                let room = self.splat(ty, room);
                let steps = self.steps(ty)?;
                Some(self.compare(IntPredicate::Ult, steps, room))
            }
            ("reverse", &[vector]) => Some(self.picked(vector, vector, (0..count?).rev())),
            (name @ ("splice" | "splice.left" | "splice.right"), &[first, second, offset]) => {
                let offset = number(self, offset)?;
                let start = match name {
                    "splice.right" => count?.checked_add_signed(offset.checked_neg()?)?,
                    _ => u32::try_from(offset).ok().or(count?.checked_add_signed(offset))?,
                };
                Some(self.picked(first, second, start..start + count?))
            }
            ("extract", &[vector, start]) => {
                let start = u32::try_from(number(self, start)?).ok()?;
                Some(self.picked(vector, vector, start..start + count?))
            }
            ("insert", &[vector, part, start]) => {
                let start = u32::try_from(number(self, start)?).ok()?;
                let lanes = self.lanes_of(part)?;
                Some((start..).zip(lanes).fold(vector, |whole, (index, lane)| self.with_lane(whole, index, lane)))
            }
            ("compress", &[vector, mask, rest]) => self.compressed(vector, mask, rest),
            ("cttz.elts", &[mask, _]) => {
                let lanes = self.lanes_of(mask)?;
                let none = self.int(result, lanes.len() as i64);
                Some(lanes.into_iter().enumerate().rfold(none, |later, (index, lane)| {
                    let is_set = self.compare_with(IntPredicate::Ne, lane, 0);
                    let here = self.int(result, index as i64);
                    self.select(is_set, here, later)
                }))
            }
            ("extract.last.active", &[vector, mask, default]) => {
                let pairs = self.lanes_of(mask)?.into_iter().zip(self.lanes_of(vector)?);
                Some(pairs.fold(default, |earlier, (is_active, lane)| self.select(is_active, lane, earlier)))
            }
            (name, &[sum, vector]) if name.starts_with("partial.reduce.") => {
                let operation = BinaryOp::from_keyword(name.rsplit('.').next()?)?;
                let count = count?;
                Some((0..self.lane_count(vector)? / count).fold(sum, |sum, part| {
                    let term = self.picked(vector, vector, part * count..(part + 1) * count);
                    self.binary(operation, sum, term)
                }))
            }
            (name, [_, _, ..]) if name.starts_with("interleave") => {
                let parts: Vec<Vec<Value>> =
                    arguments.iter().map(|&part| self.lanes_of(part)).collect::<Option<_>>()?;
                let lane = |index: usize| parts[index % parts.len()].get(index / parts.len()).copied();
                let lanes: Vec<Value> = (0..count? as usize).map(lane).collect::<Option<_>>()?;
                Some(self.vector_of(result, &lanes))
            }
            (name, &[vector]) if name.starts_with("deinterleave") => {
                let factor = self.module.types.as_struct(result)?.fields.len();
                let all = self.lane_count(vector).filter(|&all| all as usize >= factor)?;
                let part = |start: u32| self.picked(vector, vector, (start..all).step_by(factor));
                let parts: Vec<Value> = (0..factor as u32).map(part).collect();
                Some(self.aggregate_of(result, &parts))
            }
            (name, &[ref start @ .., vector]) => {
                let operation = name.strip_prefix("reduce.")?;
                let mut lanes = start.iter().copied().chain(self.lanes_of(vector)?);
                let first = lanes.next()?;
                lanes.try_fold(first, |sum, lane| self.combined(operation, sum, lane))
            }
            _ => None,
        }
    }

    /// One step of a reduction.
    fn combined(&mut self, operation: &str, left: Value, right: Value) -> Option<Value> {
        let family = match operation {
            "smax" | "smin" | "umax" | "umin" => operation,
            "fmax" => "maxnum",
            "fmin" => "minnum",
            "fmaximum" | "fminimum" => &operation[1..],
            _ => return Some(self.binary(BinaryOp::from_keyword(operation)?, left, right)),
        };
        Some(self.simple_intrinsic(family, &[left, right]))
    }

    /// The active lanes of `vector`, and after them what `rest` has in those places.
    fn compressed(&mut self, vector: Value, mask: Value, mut rest: Value) -> Option<Value> {
        let mut place = self.int(Type::I32, 0);
        for (is_active, lane) in self.lanes_of(mask)?.into_iter().zip(self.lanes_of(vector)?) {
            let with_lane = self.op(Op::InsertElement, &[rest, lane, place]);
            rest = self.select(is_active, with_lane, rest);
            let step = self.resize(is_active, Type::I32, false);
            place = self.binary(BinaryOp::Add, place, step);
        }
        Some(rest)
    }
}
