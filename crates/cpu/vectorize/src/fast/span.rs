//! Collects what must hold of a span of work-items, and finds how long the span can be.

use lanewise_kir::{Block, Builder, Function, IntCond, Op, Type, Value, ValueDef, Values};
use lanewise_opt::{Limits, Room};

/// In work-items. An index into a small object does not wrap within so few.
pub const MAX_SPAN: u64 = 4096;

/// Numbers of work-items, as `i64`.
pub struct Length {
    pub all: Value,
    pub in_gangs: Value,
}

/// What must hold if some arm of the piece is taken.
struct Demands {
    taken: Value,
    tests: Vec<Value>,
    /// The least of each type and pace.
    rooms: Vec<Room>,
}

pub struct Span {
    demands: Vec<Demands>,
    /// An `i64`: how many work-items may follow the first, as far as rooms have been taken into account.
    followers: Value,
    is_limited: bool,
}

impl Span {
    /// `left` is an `i64` above zero.
    pub fn of_at_most(b: &mut Builder, left: Value) -> Span {
        let most = b.op_const(Op::UMin, left, MAX_SPAN);
        Span { demands: Vec::new(), followers: b.sub_const(most, 1), is_limited: false }
    }

    /// The limits count only if `taken` is true.
    pub fn add(&mut self, b: &mut Builder, limits: Limits, taken: Value) {
        for test in limits.tests {
            self.add_test(b, test, taken);
        }
        for room in limits.rooms {
            self.add_room(b, room, taken);
        }
    }

    /// The walk of the piece is still in the same arm, or in one near it.
    fn demands_if(&mut self, taken: Value) -> &mut Demands {
        const NEAR: usize = 8;
        self.is_limited = true;
        let known = (0..self.demands.len()).rev().take(NEAR).find(|&index| self.demands[index].taken == taken);
        let index = known.unwrap_or_else(|| {
            self.demands.push(Demands { taken, tests: Vec::new(), rooms: Vec::new() });
            self.demands.len() - 1
        });
        &mut self.demands[index]
    }

    pub fn add_test(&mut self, b: &mut Builder, test: Value, taken: Value) {
        if b.func.as_const(test) != Some(1) && b.func.as_const(taken) != Some(0) {
            self.demands_if(taken).tests.push(test);
        }
    }

    pub fn add_room(&mut self, b: &mut Builder, room: Room, taken: Value) {
        // A short row is only tested, which takes fewer instructions than finding a length.
        if let Some(followers) = b.func.as_const(self.followers).filter(|&count| count < crate::WIDEST_GANG) {
            let lasts = b.icmp_const(IntCond::Uge, room.size, room.pace * followers);
            return self.add_test(b, lasts, taken);
        }
        if b.func.as_const(room.size).is_some_and(|size| size / room.pace >= MAX_SPAN) {
            return;
        }
        let rooms = &mut self.demands_if(taken).rooms;
        match rooms.iter_mut().find(|known| known.pace == room.pace && b.ty(known.size) == b.ty(room.size)) {
            Some(known) => known.size = b.op(Op::UMin, &[known.size, room.size]),
            None => rooms.push(room),
        }
    }

    /// Whether more than the row's end and [`MAX_SPAN`] may end the span.
    pub fn is_limited(&self) -> bool {
        self.is_limited
    }

    /// An `i64`: at most this many work-items follow the first.
    pub fn followers(&mut self, b: &mut Builder) -> Value {
        for Demands { taken, rooms, .. } in &mut self.demands {
            let least = rooms.drain(..).fold(self.followers, |least, Room { size, pace }| {
                let size = b.resize(size, Type::I64, false);
                let lanes = b.op_const(Op::UDiv, size, pace);
                b.op(Op::UMin, &[least, lanes])
            });
            self.followers = b.select(*taken, least, self.followers);
        }
        self.followers
    }

    /// Goes to `otherwise` unless the span has a whole gang, which the row has.
    pub fn enter(mut self, b: &mut Builder, gang: u32, otherwise: Block) -> Length {
        let followers = self.followers(b);
        let all = b.add_const(followers, 1);
        let length = Length { all, in_gangs: b.and_const(all, !u64::from(gang - 1)) };
        let has_gang = b.icmp_const(IntCond::Uge, all, gang.into());
        for Demands { taken, tests, .. } in self.demands.iter().filter(|demands| !demands.tests.is_empty()) {
            b.if_then(*taken, &[], |b| {
                leave_unless_all(b, tests, otherwise);
                Values::new()
            });
        }
        if self.is_limited {
            leave_unless_all(b, &[has_gang], otherwise);
        }
        length
    }
}

/// What does not change in the innermost loop around becomes one value, which is then hoisted.
fn leave_unless_all(b: &mut Builder, tests: &[Value], otherwise: Block) {
    let mut levels: Vec<(Block, Value)> = tests.iter().map(|&test| (newest_input(b, test), test)).collect();
    levels.sort_unstable();
    levels.dedup();
    let innermost = levels.last().map(|level| level.0);
    let (outer, inner) = levels.split_at(levels.partition_point(|level| Some(level.0) != innermost));
    let all_outer = outer.iter().fold(b.bool(true), |all, level| b.and(all, level.1));
    for test in std::iter::once(all_outer).chain(inner.iter().map(|level| level.1)) {
        if b.func.as_const(test) != Some(1) {
            let next = b.func.add_block();
            b.branch(test, next, otherwise);
            b.block = next;
        }
    }
}

/// The newest block of whose parameters `value` is made, as far as a short search shows. Inner loops have newer blocks.
fn newest_input(b: &Builder, value: Value) -> Block {
    const MAX_VISITS: usize = 64;
    let mut newest = Function::ENTRY;
    let mut pending = vec![value];
    for _ in 0..MAX_VISITS {
        let Some(value) = pending.pop() else { break };
        match b.func.def(value) {
            ValueDef::Param(block) => newest = newest.max(block),
            _ => pending.extend(b.func.producer(value).into_iter().flat_map(|data| &data.args)),
        }
    }
    newest
}
