//! Addresses that rise in stairs, as where two pixels share their colour or a picture is enlarged: `row[x / 2]`.

use lanewise_kir::{Flags, Function, IntCond, Op, Type, Value, Values};
use lanewise_opt::{Shape, Shapes};

use super::Widener;

const MAX_DEPTH: u32 = 10;
const MAX_PERIOD: u64 = 16;
/// In bytes, for a lane or a stair.
const MAX_RISE: u64 = 64;

/// Lane `i` is `step * i + rise * ((phase + i) / period)` beyond the first lane.
#[derive(Clone, Copy)]
pub struct Stairs {
    step: i64,
    rise: i64,
    stair: Option<Stair>,
}

/// The index that is divided. It must be `phase` beyond a multiple of `period` in the first lane.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stair {
    index: Value,
    period: u64,
    phase: u64,
}

impl Stairs {
    pub fn of(func: &Function, shapes: &Shapes, pointer: Value) -> Option<Stairs> {
        let is_gentle = |x: &Stairs| x.stair.is_some() && x.step.unsigned_abs().max(x.rise.unsigned_abs()) <= MAX_RISE;
        Stairs::find(func, shapes, pointer, MAX_DEPTH).filter(is_gentle)
    }

    fn find(func: &Function, shapes: &Shapes, value: Value, depth: u32) -> Option<Stairs> {
        if let Shape::Linear { step, guess } = shapes.of(value) {
            return (!guess).then_some(Stairs { step, rise: 0, stair: None });
        }
        let data = func.producer(value).filter(|_| depth > 0 && func.ty(value).bits() >= 32)?;
        let arg = |index: usize| Stairs::find(func, shapes, data.args[index], depth - 1);
        let constant = data.args.get(1).and_then(|&arg| func.as_signed(arg));
        let stair = |period: i64, step: i64, rise: i64| {
            let period = u64::try_from(period).ok().filter(|&x| x.is_power_of_two() && x <= MAX_PERIOD)?;
            let index = Some(data.args[0]).filter(|&index| shapes.of(index) == Shape::CONSECUTIVE)?;
            // What a constant is added to is likely to start each gang at a multiple.
            let phase = func.made_with_const(index, Op::Add).map_or(0, |(_, added)| added % period);
            Some(Stairs { step, rise, stair: Some(Stair { index, period, phase }) })
        };
        match (data.op, constant) {
            (Op::Add | Op::PtrAdd, _) => arg(0)?.plus(arg(1)?),
            (Op::Sub, _) => arg(0)?.plus(arg(1)?.times(-1)?),
            (Op::Mul, Some(factor)) => arg(0)?.times(factor),
            (Op::Shl, Some(count @ 0..16)) => arg(0)?.times(1 << count),
            (Op::Sext, _) if data.flags.has(Flags::INDEX) => arg(0),
            (Op::Trunc, _) => arg(0),
            (Op::LShr | Op::AShr, Some(count @ 0..16)) => stair(1 << count, 0, 1),
            (Op::SDiv, Some(period)) => stair(period, 0, 1),
            (Op::SRem, Some(period)) => stair(period, 1, -period),
            (Op::And, Some(mask @ -0xffff..0)) => stair(-mask, 0, -mask),
            (Op::And, Some(mask @ 0..0xffff)) => stair(mask + 1, 1, -mask - 1),
            _ => None,
        }
    }

    fn plus(self, other: Stairs) -> Option<Stairs> {
        let stair = self.stair.or(other.stair);
        let step = self.step.checked_add(other.step)?;
        (other.stair.is_none() || other.stair == stair).then_some(Stairs {
            step,
            rise: self.rise.checked_add(other.rise)?,
            stair,
        })
    }

    fn times(self, factor: i64) -> Option<Stairs> {
        Some(Stairs { step: self.step.checked_mul(factor)?, rise: self.rise.checked_mul(factor)?, ..self })
    }

    pub fn offsets(&self, lanes: i64) -> Vec<i64> {
        let Stair { period, phase, .. } = self.stair.expect("an address has a stair");
        (0..lanes).map(|lane| self.step * lane + self.rise * ((phase as i64 + lane) / period as i64)).collect()
    }
}

impl Widener<'_, '_> {
    /// Whether the stairs are where they are thought to be, and their index is neither negative nor about to wrap.
    pub(super) fn test_stairs(&mut self, stairs: &Stairs) -> Value {
        let Stair { index, period, phase } = stairs.stair.expect("an address has a stair");
        let first = self.first(index);
        let ty: Type = self.b.ty(first);
        let telling = self.b.and_const(first, ty.sign_bit() | ty.sign_bit() >> 1 | (period - 1));
        self.b.icmp_const(IntCond::Eq, telling, phase)
    }

    /// The first lane of a value that has stairs.
    pub(super) fn first_of_stairs(&mut self, value: Value) -> Value {
        let Some(data) = self.source.producer(value).filter(|_| self.shapes.of(value) == Shape::Varying) else {
            return self.first(value);
        };
        let args: Values = data.args.iter().map(|&arg| self.first_of_stairs(arg)).collect();
        self.b.pure(data.op, Flags::NONE, &args, self.source.ty(value))
    }
}
