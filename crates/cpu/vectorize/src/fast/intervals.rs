//! Proves a check for all rounds of the loops around it, or for all data, from the least and the greatest that its index
//! can be. The probe computes those two, and requires that nothing wraps on the way.

use lanewise_kir::{Builder, InstData, IntCond, Op, SecondaryMap, Type, Value};
use lanewise_opt::Room;

use super::probe::{Certainty, Early, Path};
use super::span::Span;
use crate::induction::{Counter, Inductions, Wanted};
use crate::ranges::{Range, Sign};

/// How far back an index is followed.
const MAX_DEPTH: u32 = 24;
/// Every interval is within this many bits and a sign, so that no sum or product of its ends overflows.
const MAGNITUDE: u32 = 44;
/// Likewise for the two factors of a product.
const FACTOR_MAGNITUDE: u32 = 31;

/// The bits of a step. Steeper ends are made flat.
const STEEPEST: u32 = 25;

/// `first + step * lane`, where `first` is an `i64` of the probe.
#[derive(Clone, Copy)]
struct End {
    first: Value,
    step: i64,
}

/// Some number between the ends has the value's bits as its lowest.
#[derive(Clone, Copy)]
struct Interval {
    low: End,
    high: End,
    /// At most the bits of its ends, without the sign.
    magnitude: u32,
}

/// Which ends of an interval say more than the value's type does.
#[derive(Clone, Copy, Default)]
struct Known {
    low: bool,
    high: bool,
    /// An end comes from a clamp or a mask of some data, whose true values may keep far from it.
    from_data: bool,
}

impl Known {
    const BOTH: Known = Known { low: true, high: true, from_data: false };
    const OF_DATA: Known = Known { from_data: true, ..Known::BOTH };

    fn is_whole(self) -> bool {
        self.low && self.high
    }

    fn and(self, other: Known) -> Known {
        let is_whole = self.is_whole() && other.is_whole();
        Known { low: is_whole, high: is_whole, from_data: self.from_data || other.from_data }
    }
}

pub struct Intervals<'a, 'f> {
    b: &'a mut Builder<'f>,
    early: &'a Early<'a>,
    span: &'a mut Span,
    inductions: &'a Inductions,
    /// An `i64`: the last lane of the span is at most this.
    last_lane: Option<Value>,
    known: SecondaryMap<Value, Option<Known>>,
    made: SecondaryMap<Value, Option<Interval>>,
    /// Under this condition requirements count.
    taken: Value,
}

impl<'a, 'f> Intervals<'a, 'f> {
    pub fn new(b: &'a mut Builder<'f>, early: &'a Early, inductions: &'a Inductions, span: &'a mut Span) -> Self {
        let taken = b.bool(true);
        let (known, made) = Default::default();
        Intervals { b, early, span, inductions, last_lane: None, known, made, taken }
    }

    /// Ends the span where a test would end its loop in another round, if it is likely to allow gangs of `lanes`. So it
    /// is with work-items that stride through an array together, and with those that each have a row of one length.
    pub fn align_exit(&mut self, counter: &Counter, lanes: u32) -> bool {
        let Early { func, shapes, .. } = self.early;
        let Counter { induction, limit, .. } = *counter;
        let step_of = |end: Value| shapes.of(end).step().filter(|_| self.early.has(end));
        let Some((step, limit_step)) = step_of(induction.first).zip(step_of(limit)) else { return false };
        let pace = step.wrapping_sub(limit_step);
        let is_long = |stride: i64| pace.checked_mul(lanes.into()).is_some_and(|reach| stride >= reach);
        let suits = step != 0 && pace >= 0 && func.as_signed(induction.step).is_none_or(is_long);
        let is_linear = shapes.of(induction.param).step() == Some(step) && counter.relation != IntCond::Ne;
        let Some((1, gap)) = self.direction(counter).filter(|_| suits && is_linear) else { return false };
        let Some(path) = self.early.paths[induction.param]
            .filter(|_| self.known_of_counter(counter, MAX_DEPTH).is_some_and(Known::is_whole))
        else {
            return false;
        };
        self.taken = path.taken;
        self.of_counter(counter);
        if pace > 0 {
            let [first, limit, stride] =
                [induction.first, limit, induction.step].map(|value| self.interval(value).low.first);
            let tested = if counter.tests_next { self.b.add(first, stride) } else { first };
            let greatest = self.b.sub_const(limit, gap as u64);
            let distance = self.b.sub(greatest, tested);
            let size = self.b.op(Op::URem, &[distance, stride]);
            let goes_on = self.b.icmp_const(IntCond::Sge, distance, 0);
            let taken = self.b.and(goes_on, path.taken);
            self.span.add_room(self.b, Room { size, pace: pace as u64 }, taken);
        }
        true
    }

    /// Makes the span keep to a check, if that can be done.
    pub fn require(&mut self, wanted: Wanted, path: Path) -> bool {
        let Some(data) = self.early.func.producer(wanted.condition) else { return false };
        let (Op::Icmp(relation), &[x, y]) = (data.op, &data.args[..]) else { return false };
        let (lesser, greater, gap) = match if wanted.is_true { relation } else { relation.negated() } {
            IntCond::Ult | IntCond::Slt => (x, y, 1),
            IntCond::Ule | IntCond::Sle => (x, y, 0),
            IntCond::Ugt | IntCond::Sgt => (y, x, 1),
            IntCond::Uge | IntCond::Sge => (y, x, 0),
            IntCond::Eq | IntCond::Ne => return false,
        };
        let known = self.known(lesser, MAX_DEPTH).and(self.known(greater, MAX_DEPTH));
        // The kernel's own test of the data would make the check hold where the interval does not.
        if !known.is_whole() || (known.from_data && path.certainty == Certainty::Unknown) {
            return false;
        }
        self.taken = path.taken;
        let [lesser, greater] = [lesser, greater].map(|value| self.number(value, Sign::of(data.op)));
        let least = self.moved(lesser.high, gap);
        self.require_order(least, greater.low);
        true
    }

    fn known(&mut self, value: Value, depth: u32) -> Known {
        if let Some(known) = self.known[value] {
            return known;
        }
        let func = self.early.func;
        let is_reached = self.early.paths[value].is_some();
        let known = match func.producer(value) {
            _ if !func.ty(value).is_int() || func.ty(value).is_bool() || depth == 0 => Known::default(),
            _ if self.early.has(value) => {
                let is_moderate = |number: i64| number.unsigned_abs() >> MAGNITUDE == 0;
                let step = self.early.shapes.of(value).step().unwrap_or(i64::MAX);
                let fits = step.unsigned_abs() >> 24 == 0 && func.as_signed(value).is_none_or(is_moderate);
                if fits { Known::BOTH } else { Known::default() }
            }
            Some(data) if is_reached => self.known_of_result(data, depth - 1),
            None if is_reached => self.known_of_induction(value, depth - 1).unwrap_or_default(),
            _ => Known::default(),
        };
        *self.known[value].insert(known)
    }

    fn known_of_result(&mut self, data: &InstData, depth: u32) -> Known {
        let func = self.early.func;
        let bits = func.ty(data.result()).bits();
        let constant = data.args.get(1).and_then(|&arg| func.as_signed(arg));
        let mut arg = |index: usize| self.known(data.args[index], depth);
        let is_small = |number: i64| number.unsigned_abs() >> 16 == 0;
        match (data.op, constant) {
            (Op::Add | Op::Sub | Op::Mul, _) => arg(0).and(arg(1)),
            (Op::Shl | Op::LShr | Op::AShr, Some(0..24)) | (Op::UDiv, Some(1..)) => arg(0).and(Known::BOTH),
            (Op::Zext | Op::Sext | Op::Trunc, _) => arg(0).and(Known::BOTH),
            (Op::And, Some(mask @ 0..)) if is_small(mask) => Known::OF_DATA,
            (Op::And, Some(mask)) if is_small(mask) => arg(0).and(Known::BOTH),
            (Op::SMin | Op::SMax | Op::UMin, _) if bits <= 32 => {
                let [x, y] = [arg(0), arg(1)];
                let from_data = x.from_data || y.from_data || !x.is_whole() || !y.is_whole();
                match data.op {
                    Op::SMax => Known { low: x.low || y.low, high: x.high && y.high, from_data },
                    Op::SMin => Known { low: x.low && y.low, high: x.high || y.high, from_data },
                    _ => Known { low: true, high: x.is_whole() || y.is_whole(), from_data },
                }
            }
            _ => Known::default(),
        }
    }

    fn known_of_induction(&mut self, value: Value, depth: u32) -> Option<Known> {
        let (induction, _) = self.inductions.of_value(self.early.func, value)?;
        let counter = self.counter_for(value, depth)?;
        let known = self.known_of_counter(&counter, depth)?.and(self.known(induction.first, depth));
        self.is_shared(induction.step).then(|| known.and(self.known(induction.step, depth)))
    }

    /// The counter that bounds an induction variable: the variable itself, if it is one.
    fn counter_for(&mut self, value: Value, depth: u32) -> Option<Counter> {
        let (_, facts) = self.inductions.of_value(self.early.func, value)?;
        let usable =
            facts.counters.iter().filter(|counter| self.known_of_counter(counter, depth).is_some_and(Known::is_whole));
        usable.min_by_key(|counter| counter.induction.param != value).copied()
    }

    fn is_shared(&self, value: Value) -> bool {
        self.early.has(value) && self.early.shapes.of(value).step() == Some(0)
    }

    fn known_of_counter(&mut self, counter: &Counter, depth: u32) -> Option<Known> {
        self.direction(counter).filter(|_| self.is_shared(counter.induction.step))?;
        let parts = [counter.induction.first, counter.induction.step, counter.limit];
        Some(parts.into_iter().fold(Known::BOTH, |all, part| all.and(self.known(part, depth))))
    }

    /// 1 for a counter that rises to its limit and -1 for one that falls, and how far it stays from the limit.
    fn direction(&self, counter: &Counter) -> Option<(i64, i64)> {
        let step = self.early.func.as_signed(counter.induction.step);
        match (counter.relation, step) {
            (IntCond::Slt | IntCond::Ult, None | Some(1..)) | (IntCond::Ne, Some(1)) => Some((1, 1)),
            (IntCond::Sle | IntCond::Ule, None | Some(1..)) => Some((1, 0)),
            (IntCond::Sgt | IntCond::Ugt, Some(..0)) | (IntCond::Ne, Some(-1)) => Some((-1, 1)),
            (IntCond::Sge | IntCond::Uge, Some(..0)) => Some((-1, 0)),
            _ => None,
        }
    }

    fn fixed(&mut self, number: i64) -> End {
        End { first: self.b.i64(number), step: 0 }
    }

    fn constant(&mut self, range: Range) -> Interval {
        let magnitude = 64 - (range.low.unsigned_abs() | range.high.unsigned_abs()).leading_zeros();
        Interval { low: self.fixed(range.low), high: self.fixed(range.high), magnitude }
    }

    fn moved(&mut self, end: End, distance: i64) -> End {
        End { first: self.b.add_const(end.first, distance as u64), ..end }
    }

    fn combine(&mut self, op: Op, x: End, y: End) -> End {
        let step = if op == Op::Add { x.step + y.step } else { x.step - y.step };
        End { first: self.b.op(op, &[x.first, y.first]), step }
    }

    /// In all lanes of the span.
    fn require_order(&mut self, lesser: End, greater: End) {
        let holds = self.b.icmp(IntCond::Sle, lesser.first, greater.first);
        self.span.add_test(self.b, holds, self.taken);
        if lesser.step > greater.step {
            let room = Room { size: self.b.sub(greater.first, lesser.first), pace: lesser.step.abs_diff(greater.step) };
            self.span.add_room(self.b, room, self.taken);
        }
    }

    fn require_within(&mut self, interval: Interval, range: Range) -> Interval {
        let bounds = self.constant(range);
        let reach = 1i64 << interval.magnitude;
        if range.low > -reach {
            self.require_order(bounds.low, interval.low);
        }
        if range.high < reach - 1 {
            self.require_order(interval.high, bounds.high);
        }
        Interval { magnitude: interval.magnitude.min(bounds.magnitude), ..interval }
    }

    fn require_magnitude(&mut self, interval: Interval, magnitude: u32) -> Interval {
        let most = (1 << magnitude) - 1;
        if interval.magnitude <= magnitude {
            interval
        } else {
            self.require_within(interval, Range { low: -most, high: most })
        }
    }

    /// The same for all lanes. `pick` is `SMin` for a low end and `SMax` for a high one.
    fn flat(&mut self, end: End, pick: Op) -> End {
        let is_at_last_lane = if pick == Op::SMax { end.step > 0 } else { end.step < 0 };
        if !is_at_last_lane {
            return End { step: 0, ..end };
        }
        let last_lane = *self.last_lane.get_or_insert_with(|| self.span.followers(self.b));
        let distance = self.b.mul_const(last_lane, end.step as u64);
        End { first: self.b.add(end.first, distance), step: 0 }
    }

    fn flattened(&mut self, interval: Interval) -> Interval {
        let is_flat = interval.low.step == 0 && interval.high.step == 0;
        // The span may since have become shorter than `last_lane` says.
        let magnitude = if is_flat { interval.magnitude } else { interval.magnitude.max(40) + 1 };
        Interval { low: self.flat(interval.low, Op::SMin), high: self.flat(interval.high, Op::SMax), magnitude }
    }

    /// The lesser or the greater of two ends that are both low, or both high, as `side` says.
    fn extreme(&mut self, op: Op, ends: [End; 2], side: Op) -> End {
        let [x, y] = if ends[0].step == ends[1].step { ends } else { ends.map(|end| self.flat(end, side)) };
        End { first: self.b.op(op, &[x.first, y.first]), step: x.step }
    }

    /// An interval of the very number that the value is when it is read with this sign.
    fn number(&mut self, value: Value, sign: Sign) -> Interval {
        let bits = self.early.func.ty(value).bits();
        let known = self.known[value].unwrap_or_default();
        let is_one_sided = known.low != known.high;
        let is_signed_clamp = || self.early.func.producer(value).is_some_and(|data| data.op != Op::UMin);
        if !(known.is_whole() || is_one_sided && sign == Sign::Signed && is_signed_clamp()) {
            return self.constant(Range::all(bits, sign));
        }
        let interval = self.interval(value);
        match bits {
            64 => self.require_within(interval, Range { low: sign.pick(0, -1 << 60), high: 1 << 60 }),
            _ => self.require_within(interval, Range::all(bits, sign)),
        }
    }

    fn interval(&mut self, value: Value) -> Interval {
        if let Some(interval) = self.made[value] {
            return interval;
        }
        let func = self.early.func;
        // What is required of a value serves all its uses, so it counts wherever the value is made.
        let always = self.b.bool(true);
        let own = self.early.paths[value].filter(|_| !self.early.has(value)).map_or(always, |path| path.taken);
        let outer = std::mem::replace(&mut self.taken, own);
        let interval = match (self.early.first(self.b, value), func.producer(value)) {
            (Some(first), _) => self.of_early(value, first),
            (None, Some(data)) => self.of_result(data),
            (None, None) => self.of_induction(value),
        };
        let is_steep = interval.low.step.unsigned_abs().max(interval.high.step.unsigned_abs()) >> STEEPEST != 0;
        let interval = if is_steep { self.flattened(interval) } else { interval };
        let interval = self.require_magnitude(interval, MAGNITUDE);
        self.taken = outer;
        *self.made[value].insert(interval)
    }

    fn of_early(&mut self, value: Value, first: Value) -> Interval {
        if let Some(number) = self.b.func.as_signed(first).filter(|_| self.early.func.is_literal(value)) {
            return self.constant(Range { low: number, high: number });
        }
        let step = self.early.shapes.of(value).step().expect("an early value is linear");
        let end = End { first: self.b.resize(first, Type::I64, true), step };
        let magnitude = match self.b.ty(first).bits() {
            64 => 62,
            bits if step == 0 => bits - 1,
            _ => 38,
        };
        Interval { low: end, high: end, magnitude }
    }

    fn of_result(&mut self, data: &InstData) -> Interval {
        let func = self.early.func;
        let sign = Sign::of(data.op);
        let constant = data.args.get(1).and_then(|&arg| func.as_signed(arg));
        match (data.op, constant) {
            (Op::Add | Op::Sub, _) => {
                let [x, y] = [0, 1].map(|index| self.interval(data.args[index]));
                self.sum(data.op, x, y)
            }
            (Op::Mul, _) => {
                let is_swapped = self.early.has(data.args[0]) && !self.early.has(data.args[1]);
                let [x, y] = [is_swapped, !is_swapped].map(|index| self.interval(data.args[usize::from(index)]));
                self.product(x, y)
            }
            (Op::Shl, Some(count)) => {
                let x = self.interval(data.args[0]);
                self.scaled(x, 1 << count)
            }
            (Op::LShr | Op::AShr | Op::UDiv, Some(amount)) => {
                let x = self.number(data.args[0], sign);
                let x = self.flattened(x);
                let op = if data.op == Op::UDiv { Op::SDiv } else { Op::AShr };
                let [low, high] =
                    [x.low, x.high].map(|end| End { first: self.b.op_const(op, end.first, amount as u64), step: 0 });
                Interval { low, high, ..x }
            }
            (Op::Zext | Op::Sext, _) => self.number(data.args[0], sign),
            (Op::Trunc, _) => self.interval(data.args[0]),
            (Op::And, Some(mask @ 0..)) => self.constant(Range { low: 0, high: mask }),
            (Op::And, Some(mask)) => {
                let x = self.interval(data.args[0]);
                let cleared = self.constant(Range { low: 0, high: !mask });
                self.sum(Op::Sub, x, cleared)
            }
            _ => {
                let op = if data.op == Op::SMax { Op::SMax } else { Op::SMin };
                let [x, y] = [0, 1].map(|index| self.number(data.args[index], sign));
                let low = self.extreme(op, [x.low, y.low], Op::SMin);
                Interval { low, high: self.extreme(op, [x.high, y.high], Op::SMax), magnitude: 41 }
            }
        }
    }

    fn sum(&mut self, op: Op, x: Interval, y: Interval) -> Interval {
        let [for_low, for_high] = if op == Op::Add { [y.low, y.high] } else { [y.high, y.low] };
        let low = self.combine(op, x.low, for_low);
        Interval { low, high: self.combine(op, x.high, for_high), magnitude: x.magnitude.max(y.magnitude) + 1 }
    }

    /// `factor` is below 2^24.
    fn scaled(&mut self, x: Interval, factor: i64) -> Interval {
        let factor_bits = 64 - factor.unsigned_abs().leading_zeros();
        let is_steep = [x.low, x.high].iter().any(|end| (end.step * factor).unsigned_abs() >> STEEPEST != 0);
        let x = if is_steep { self.flattened(x) } else { x };
        let x = self.require_magnitude(x, 60 - factor_bits);
        let [low, high] = [x.low, x.high]
            .map(|end| End { first: self.b.mul_const(end.first, factor as u64), step: end.step * factor });
        let magnitude = x.magnitude + factor_bits;
        if factor < 0 { Interval { low: high, high: low, magnitude } } else { Interval { low, high, magnitude } }
    }

    /// Unless it is a constant, `y` is required not to be negative.
    fn product(&mut self, x: Interval, y: Interval) -> Interval {
        let is_point = y.low.first == y.high.first && y.low.step == 0 && y.high.step == 0;
        if let Some(factor) =
            self.b.func.as_signed(y.low.first).filter(|factor| is_point && factor.unsigned_abs() >> 24 == 0)
        {
            return self.scaled(x, factor);
        }
        let most = (1 << FACTOR_MAGNITUDE) - 1;
        let [x, y] = [x, y].map(|interval| self.flattened(interval));
        let x = self.require_within(x, Range { low: if is_point { -most } else { 0 }, high: most });
        let y = self.require_within(y, Range { low: 0, high: most });
        let [low, high] =
            [[x.low, y.low], [x.high, y.high]].map(|[x, y]| End { first: self.b.mul(x.first, y.first), step: 0 });
        Interval { low, high, magnitude: 2 * FACTOR_MAGNITUDE }
    }

    fn of_induction(&mut self, value: Value) -> Interval {
        let (induction, _) = self.inductions.of_value(self.early.func, value).expect("it is known");
        let counter = self.counter_for(value, MAX_DEPTH).expect("it is known");
        let (reached, last_round) = self.of_counter(&counter);
        let first = self.interval(induction.first);
        // A counter that takes long steps stops short of its limit, by an amount that only its rounds tell.
        let is_one_by_one = matches!(self.early.func.as_signed(induction.step), Some(1 | -1));
        let rounds_are_alike = self.early.has(induction.first) && reached.low.step == reached.high.step;
        if value == counter.induction.param && (is_one_by_one || !rounds_are_alike) {
            return reached;
        }
        let rounds = Interval { low: self.fixed(0), high: last_round, magnitude: MAGNITUDE + 2 };
        let step = self.interval(induction.step);
        let growth = self.product(rounds, step);
        let growth = self.require_magnitude(growth, MAGNITUDE);
        self.sum(Op::Add, first, growth)
    }

    /// The values that the counter takes, and at least the number of the last round.
    fn of_counter(&mut self, counter: &Counter) -> (Interval, End) {
        let (direction, gap) = self.direction(counter).expect("it is known");
        let sign = if counter.relation == IntCond::Ne { Sign::Signed } else { Sign::of(Op::Icmp(counter.relation)) };
        let own_sign = counter.widening.map_or(sign, Sign::of);
        // A falling counter is taken as the negative of one that rises.
        let first = self.number(counter.induction.first, own_sign);
        let limit = self.number(counter.limit, sign);
        let step = self.interval(counter.induction.step);
        let [first, limit, step] = [first, limit, step].map(|interval| self.scaled(interval, direction));
        let step = self.require_within(step, Range { low: 1, high: (1 << FACTOR_MAGNITUDE) - 1 });
        if counter.relation == IntCond::Ne {
            let tested = self.moved(first.high, counter.tests_next.into());
            self.require_order(tested, limit.low);
        }
        let mut greatest = self.moved(limit.high, -gap);
        if !counter.tests_next {
            greatest = self.combine(Op::Add, greatest, step.high);
        }
        let distance = self.combine(Op::Sub, greatest, first.low);
        let distance = self.flat(distance, Op::SMax);
        let distance = self.b.op_const(Op::SMax, distance.first, 0);
        let last_round = End { first: self.b.op(Op::UDiv, &[distance, step.low.first]), step: 0 };

        let high = self.extreme(Op::SMax, [greatest, first.high], Op::SMax);
        let reached = Interval { low: first.low, high, magnitude: MAGNITUDE + 3 };
        let tested = Interval { high: self.combine(Op::Add, high, step.high), magnitude: MAGNITUDE + 4, ..reached };
        let tested = self.scaled(tested, direction);
        let bits = self.early.func.ty(counter.induction.param).bits();
        let unwrapped = if bits == 64 {
            Range { low: own_sign.pick(0, -1 << 60), high: 1 << 60 }
        } else {
            Range::all(bits, own_sign)
        };
        // A widened counter is compared as the number that it is only if that is not negative, or both readings agree.
        let low = if own_sign == sign { unwrapped.low } else { 0 };
        self.require_within(tested, Range { low, ..unwrapped });
        (self.scaled(reached, direction), last_round)
    }
}
