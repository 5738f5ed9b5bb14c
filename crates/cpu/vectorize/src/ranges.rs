//! The numbers that each integer of up to 32 bits can be, found in one walk. What goes round a loop can be anything.

use lanewise_kir::{Function, InstData, KnownBits, Op, SecondaryMap, Type, Value, float_value};
use lanewise_opt::{Node, Structured, first_block, last_block};

/// How far back the clamps of a float are looked for.
const FLOAT_DEPTH: u32 = 4;

/// Some number from `low` to `high` has the value's bits as its lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub const BOTH: [Sign; 2] = [Sign::Unsigned, Sign::Signed];

    pub fn of(op: Op) -> Sign {
        match op {
            Op::Icmp(relation) if relation.is_signed() => Sign::Signed,
            Op::Sext | Op::SToF | Op::AShr | Op::SMin | Op::SMax | Op::Abs | Op::SDiv | Op::SRem => Sign::Signed,
            _ => Sign::Unsigned,
        }
    }

    pub fn pick<T>(self, unsigned: T, signed: T) -> T {
        if self == Sign::Signed { signed } else { unsigned }
    }
}

impl Range {
    /// All numbers of up to 32 bits.
    pub fn all(bits: u32, sign: Sign) -> Range {
        let low = sign.pick(0, -(1 << (bits - 1)));
        Range { low, high: low + (1 << bits) - 1 }
    }

    pub fn fits(self, bits: u32, sign: Sign) -> bool {
        let all = Range::all(bits, sign);
        all.low <= self.low && self.high <= all.high
    }

    fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// For an operation that is monotonic in each operand.
    fn corners(self, other: Range, apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Range> {
        let corners = [self.low, self.high].into_iter().flat_map(|x| [(x, other.low), (x, other.high)]);
        let mut points = corners.map(|(x, y)| apply(x, y).map(|point| Range { low: point, high: point }));
        let first = points.next()?;
        points.fold(first, |all, point| Some(all?.union(point?)))
    }
}

pub struct Ranges(SecondaryMap<Value, Option<Range>>);

impl Ranges {
    pub fn new(code: &Structured) -> Ranges {
        let mut ranges = Ranges(code.func.value_map());
        ranges.walk(&code.func, &code.body);
        ranges
    }

    /// Of an integer of up to 32 bits, read with this sign.
    pub fn of(&self, func: &Function, value: Value, sign: Sign) -> Range {
        let bits = func.ty(value).bits();
        let constant = sign.pick(func.as_const(value).map(|bits| bits as i64), func.as_signed(value));
        let known = constant.map(|number| Range { low: number, high: number }).or(self.0[value]);
        known.filter(|range| range.fits(bits, sign)).unwrap_or(Range::all(bits, sign))
    }

    /// The shorter of its two readings.
    fn shortest(&self, func: &Function, value: Value) -> Range {
        let [unsigned, signed] = Sign::BOTH.map(|sign| self.of(func, value, sign));
        if unsigned.high - unsigned.low < signed.high - signed.low { unsigned } else { signed }
    }

    fn walk(&mut self, func: &Function, nodes: &[Node]) {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => {
                    for data in func.insts_in(&[*block]).filter(|data| data.op.is_pure()) {
                        let ty = func.ty(data.result());
                        let is_useful = |range: &Range| range.high.checked_sub(range.low).is_some_and(|x| x >> 32 == 0);
                        self.0[data.result()] =
                            is_short(ty).then(|| self.transfer(func, data)).flatten().filter(is_useful);
                    }
                }
                Node::If(arms) => {
                    arms.iter().for_each(|arm| self.walk(func, arm));
                    let passed = arms.each_ref().map(|arm| &func.blocks[last_block(arm)].terminator.edges()[0].args);
                    let params = func.blocks[first_block(&nodes[index + 1..])].params.iter().enumerate();
                    for (place, &param) in params.filter(|&(_, &param)| is_short(func.ty(param))) {
                        let [first, second] = passed.map(|args| self.shortest(func, args[place]));
                        self.0[param] = Some(first.union(second));
                    }
                }
                Node::Loop(body) => self.walk(func, body),
            }
        }
    }

    fn transfer(&self, func: &Function, data: &InstData) -> Option<Range> {
        let ty = func.ty(data.result());
        let sign = Sign::of(data.op);
        let arg = |index: usize| self.of(func, data.args[index], sign);
        let any = |index: usize| self.shortest(func, data.args[index]);
        let count = || func.as_const(data.args[1]).filter(|&count| count < ty.bits().into());
        let up_to = |high| Range { low: 0, high };
        match data.op {
            Op::FToS | Op::FToU => float_range(func, data.args[0], FLOAT_DEPTH).to_integers(),
            Op::FToSSat | Op::FToUSat => {
                let sign = if data.op == Op::FToSSat { Sign::Signed } else { Sign::Unsigned };
                float_range(func, data.args[0], FLOAT_DEPTH).to_integers().filter(|range| range.fits(ty.bits(), sign))
            }
            Op::Lanes(table) => {
                let numbers = func.tables[table].iter().map(|&bits| ty.signed(bits));
                numbers.map(|number| Range { low: number, high: number }).reduce(Range::union)
            }
            _ if !data.args.iter().all(|&arg| is_short(func.ty(arg))) || data.args.is_empty() => {
                Some(up_to(KnownBits::of(func, data.result()).max(ty) as i64))
            }
            Op::Zext | Op::Sext => Some(arg(0)),
            Op::Trunc | Op::Splat => Some(any(0)),
            Op::Select => Some(any(1).union(any(2))),
            Op::Shuffle(_) => Some(any(0).union(any(1))),
            Op::Add => any(0).corners(any(1), i64::checked_add),
            Op::Sub => match distance(func, data) {
                Some((pair, sign)) => {
                    let both = self.of(func, pair[0], sign).union(self.of(func, pair[1], sign));
                    Some(up_to(both.high - both.low))
                }
                None => any(0).corners(any(1), i64::checked_sub),
            },
            Op::Mul if data.args[0] == data.args[1] => any(0).corners(any(0), i64::checked_mul).map(|x| up_to(x.high)),
            Op::Mul => any(0).corners(any(1), i64::checked_mul),
            Op::Shl => any(0).corners(up_to(0), |x, _| x.checked_mul(1 << count()?)),
            Op::LShr | Op::AShr => arg(0).corners(up_to(0), |x, _| Some(x >> count()?)),
            Op::UDiv | Op::SDiv if arg(1).low > 0 => arg(0).corners(arg(1), i64::checked_div),
            Op::URem | Op::SRem if arg(0).low >= 0 && arg(1).low > 0 => Some(up_to(arg(1).high - 1)),
            Op::UMulHi => arg(0).corners(arg(1), |x, y| Some(x.checked_mul(y)? >> ty.bits())),
            Op::UMin | Op::SMin => arg(0).corners(arg(1), |x, y| Some(x.min(y))),
            Op::UMax | Op::SMax => arg(0).corners(arg(1), |x, y| Some(x.max(y))),
            Op::Abs => Some(up_to(arg(0).high.max(-arg(0).low))),
            Op::And => Some(up_to(arg(0).high.min(arg(1).high))),
            Op::Or | Op::Xor => Some(up_to(((arg(0).high | arg(1).high) as u64 + 1).next_power_of_two() as i64 - 1)),
            Op::Clz | Op::Ctz | Op::Popcount => Some(up_to(ty.bits().into())),
            _ => None,
        }
    }
}

/// The two values, if the instruction takes the lesser from the greater, as `abs_diff` is written.
fn distance(func: &Function, data: &InstData) -> Option<([Value; 2], Sign)> {
    Sign::BOTH.into_iter().find_map(|sign| {
        let pair = func.made_by(data.args[0], sign.pick(Op::UMax, Op::SMax))?;
        (func.made_by(data.args[1], sign.pick(Op::UMin, Op::SMin)) == Some(pair)).then_some((pair, sign))
    })
}

pub fn is_short(ty: Type) -> bool {
    ty.is_int() && ty.bits() <= 32
}

/// A float with a finite bound is no NaN.
struct FloatRange {
    low: f64,
    high: f64,
}

impl FloatRange {
    fn to_integers(&self) -> Option<Range> {
        let is_moderate = self.low > -1e9 && self.high < 1e9;
        is_moderate.then_some(Range { low: self.low as i64, high: self.high as i64 })
    }
}

fn float_range(func: &Function, value: Value, depth: u32) -> FloatRange {
    let any = FloatRange { low: f64::NEG_INFINITY, high: f64::INFINITY };
    let Some(data) = func.producer(value).filter(|data| depth > 0 && !data.args.is_empty()) else { return any };
    let constant = data.args.get(1).and_then(|&arg| func.as_const(arg)).map(|bits| float_value(func.ty(value), bits));
    let inner = || float_range(func, data.args[0], depth - 1);
    match (data.op, constant.filter(|number| number.is_finite())) {
        (Op::FMin, Some(bound)) => FloatRange { low: inner().low.min(bound), high: inner().high.min(bound) },
        (Op::FMax, Some(bound)) => FloatRange { low: inner().low.max(bound), high: inner().high.max(bound) },
        (Op::Rint | Op::Floor | Op::Ceil | Op::FTrunc, _) => {
            FloatRange { low: inner().low.floor(), high: inner().high.ceil() }
        }
        _ => any,
    }
}
