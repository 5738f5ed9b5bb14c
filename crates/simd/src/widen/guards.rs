//! The first lane of a linear value, and the scalar tests that show a guess to be right for a whole gang.

use lanewise_kir::{Block, Builder, Flags, InstData, IntCond, Op, Value, Values};

use super::{Wide, Widener};

/// More than this are folded into one.
const MAX_GUARDS: usize = 12;

/// The lowest and highest lanes of a linear value, if it does not wrap.
struct Span {
    low: Value,
    high: Value,
    length: u64,
}

impl Span {
    fn does_not_wrap(&self, b: &mut Builder, signed: bool) -> Value {
        let max = b.ty(self.low).mask() >> u32::from(signed);
        b.icmp_const(if signed { IntCond::Sle } else { IntCond::Ule }, self.low, max - self.length)
    }

    /// All lanes lie between two multiples of `2^bits`.
    fn within_period(&self, b: &mut Builder, bits: u64) -> Value {
        let position = b.and_const(self.low, (1 << bits) - 1);
        b.icmp_const(IntCond::Ult, position, (1 << bits) - self.length)
    }
}

impl Widener<'_, '_> {
    pub(super) fn linear(&mut self, data: &InstData) -> Wide {
        let firsts: Values = data.args.iter().map(|&arg| self.first(arg)).collect();
        let mut guards: Values = data.args.iter().flat_map(|&arg| self.values[arg].guards.clone()).collect();
        let ty = self.source.ty(data.result());
        let stepping = data.args.iter().position(|&arg| self.shapes.of(arg).step() != Some(0));
        let first = match (data.op, stepping) {
            (Op::SMin | Op::SMax | Op::UMin | Op::UMax, Some(index)) => firsts[index],
            (Op::Or, Some(_)) => self.b.op(Op::Add, &firsts),
            (op, Some(_)) => self.b.pure(op, Flags::NONE, &firsts, ty),
            (op, None) => self.b.pure(op, data.flags, &firsts, ty),
        };
        if let Some(index) = stepping.filter(|_| self.shapes.of(data.result()).is_guess()) {
            guards.extend(self.own_guards(data, &firsts, index));
        }
        guards.retain(|guard| self.b.func.as_const(*guard) != Some(1));
        guards.sort_unstable();
        guards.dedup();
        if guards.len() > MAX_GUARDS {
            guards = Values::from_slice(&[self.all_of(&guards)]);
        }
        Wide { first: Some(first), guards, chunks: Values::new() }
    }

    /// What must hold for the operation to keep argument `index` linear, or to make it uniform.
    fn own_guards(&mut self, data: &InstData, firsts: &[Value], index: usize) -> Vec<Value> {
        let reach = self.shapes.of(data.args[index]).step().unwrap_or(0).wrapping_mul(self.width() - 1);
        let (b, first, other) = (&mut *self.b, firsts[index], firsts[firsts.len() - 1 - index]);
        if b.ty(first).is_ptr() {
            return Vec::new();
        }
        let last = b.add_const(first, reach as u64);
        let (low, high) = if reach < 0 { (last, first) } else { (first, last) };
        let span = Span { low, high, length: reach.unsigned_abs() };
        match data.op {
            Op::Sext if !data.flags.has(Flags::INDEX) => vec![span.does_not_wrap(b, true)],
            Op::Zext => vec![span.does_not_wrap(b, false)],
            Op::SMin => vec![span.does_not_wrap(b, true), b.icmp(IntCond::Sle, span.high, other)],
            Op::SMax => vec![span.does_not_wrap(b, true), b.icmp(IntCond::Sge, low, other)],
            Op::UMin => vec![span.does_not_wrap(b, false), b.icmp(IntCond::Ule, span.high, other)],
            Op::UMax => vec![span.does_not_wrap(b, false), b.icmp(IntCond::Uge, low, other)],
            Op::Icmp(relation) if relation.is_equality() => {
                let distance = b.sub(other, low);
                vec![b.icmp_const(IntCond::Ugt, distance, span.length)]
            }
            Op::Icmp(relation) => {
                let relation = if index == 0 { relation } else { relation.swapped() };
                // The lanes disagree only if the limit lies among them.
                let is_strict_below = matches!(relation, IntCond::Slt | IntCond::Ult | IntCond::Sge | IntCond::Uge);
                let distance = b.sub(other, low);
                let distance = b.sub_const(distance, is_strict_below.into());
                vec![span.does_not_wrap(b, relation.is_signed()), b.icmp_const(IntCond::Uge, distance, span.length)]
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => {
                let signed = matches!(data.op, Op::SDiv | Op::SRem);
                let position = b.op(if signed { Op::SRem } else { Op::URem }, &[low, other]);
                let room = b.sub(other, position);
                let has_room = b.icmp_const(if signed { IntCond::Sgt } else { IntCond::Ugt }, room, span.length);
                let max = b.ty(low).mask() >> u32::from(signed);
                vec![
                    b.icmp_const(IntCond::Ule, low, max - span.length),
                    b.icmp_const(IntCond::Ule, other, max),
                    has_room,
                ]
            }
            Op::LShr | Op::AShr => Vec::from_iter(b.func.as_const(other).map(|bits| span.within_period(b, bits))),
            Op::And | Op::Xor if !b.func.is_literal(other) => {
                // The lanes differ only in bits that the operation leaves as they are.
                let changed = if data.op == Op::And { b.not(other) } else { other };
                let (negated, differing) = (b.neg(changed), b.xor(low, span.high));
                let lowest_changed = b.and(changed, negated);
                vec![b.icmp(IntCond::Ult, differing, lowest_changed)]
            }
            Op::And => {
                Vec::from_iter(b.func.as_const(other).map(|mask| span.within_period(b, mask.trailing_ones().into())))
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn all_of(&mut self, guards: &[Value]) -> Value {
        guards.iter().fold(self.b.bool(true), |all, &guard| self.b.and(all, guard))
    }

    /// Goes on where the guess about `value` is right, and to `otherwise` where it is not.
    pub(super) fn test_guess(&mut self, value: Value, otherwise: Block) {
        self.leave_unless(&self.values[value].guards.clone(), otherwise);
    }

    /// Goes on where every guard is true, and to `otherwise` at the first that is not.
    pub(super) fn leave_unless(&mut self, guards: &[Value], otherwise: Block) {
        for &guard in guards {
            let next = self.b.func.add_block();
            self.b.branch(guard, next, otherwise);
            self.b.block = next;
        }
    }

    /// Gives up the gang unless the guess about `value` is right. Says whether the guess can now be relied on.
    pub(super) fn rely_on(&mut self, value: Value) -> bool {
        if self.values[value].guards.is_empty() {
            return true;
        }
        let Some(restart) = self.gang.restart else { return false };
        self.test_guess(value, restart);
        self.restarts = true;
        true
    }
}
