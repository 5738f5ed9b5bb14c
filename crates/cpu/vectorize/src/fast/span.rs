//! Collects what must hold of a span of work-items, and finds how long the span can be.

use lanewise_kir::{Block, Builder, Function, IntCond, Op, Type, Value, ValueDef};
use lanewise_opt::{Limits, Room};

/// In work-items. An index into a small object does not wrap within so few.
pub const MAX_SPAN: u64 = 4096;

pub struct Span {
    tests: Vec<Value>,
    /// The least of each type and pace.
    rooms: Vec<Room>,
    /// An `i64`: how many work-items may follow the first, as far as rooms have been taken into account.
    followers: Value,
    followers_in_row: Value,
}

impl Span {
    /// `left` is an `i64` above zero.
    pub fn of_at_most(b: &mut Builder, left: Value) -> Span {
        let most = b.op_const(Op::UMin, left, MAX_SPAN);
        let followers = b.sub_const(most, 1);
        Span { tests: Vec::new(), rooms: Vec::new(), followers, followers_in_row: followers }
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

    pub fn add_test(&mut self, b: &mut Builder, test: Value, taken: Value) {
        let skipped = b.not(taken);
        let test = b.or(skipped, test);
        if b.func.as_const(test) != Some(1) {
            self.tests.push(test);
        }
    }

    pub fn add_room(&mut self, b: &mut Builder, room: Room, taken: Value) {
        // A span of one gang is only tested, which takes fewer instructions than finding its length.
        if let Some(followers) = b.func.as_const(self.followers).filter(|&count| count < crate::WIDEST_GANG) {
            let lasts = b.icmp_const(IntCond::Uge, room.size, room.pace * followers);
            return self.add_test(b, lasts, taken);
        }
        let endless = b.constant(b.ty(room.size), u64::MAX);
        let size = b.select(taken, room.size, endless);
        match self.rooms.iter_mut().find(|known| known.pace == room.pace && b.ty(known.size) == b.ty(size)) {
            Some(known) => known.size = b.op(Op::UMin, &[known.size, size]),
            None => self.rooms.push(Room { size, ..room }),
        }
    }

    /// Whether only the row's end and [`MAX_SPAN`] end the span.
    pub fn is_unlimited(&self) -> bool {
        self.tests.is_empty() && self.rooms.is_empty() && self.followers == self.followers_in_row
    }

    /// An `i64`: at most this many work-items follow the first.
    pub fn followers(&mut self, b: &mut Builder) -> Value {
        for Room { size, pace } in self.rooms.drain(..) {
            let size = b.resize(size, Type::I64, false);
            let lanes = b.op_const(Op::UDiv, size, pace);
            self.followers = b.op(Op::UMin, &[self.followers, lanes]);
        }
        self.followers
    }

    /// Goes to `otherwise` unless the span has a whole gang, which the row has. Gives the work-items of its whole gangs, as an `i64`.
    pub fn enter(mut self, b: &mut Builder, gang: u32, otherwise: Block) -> Value {
        let is_limited = !self.is_unlimited();
        let followers = self.followers(b);
        let count = b.add_const(followers, 1);
        let whole = b.and_const(count, !u64::from(gang - 1));
        self.tests.extend(is_limited.then(|| b.icmp_const(IntCond::Uge, count, gang.into())));
        // What does not change in the innermost loop around becomes one value, which is then hoisted.
        let mut levels: Vec<(Block, Value)> = self.tests.iter().map(|&test| (newest_input(b, test), test)).collect();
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
        whole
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
