//! Checks that nearly always pass, such as those of bounds. The fast form only tests them, and leaves a gang that fails
//! one to the general form.

use lanewise_kir::{Block, IntCond, Op, Value, Values};
use lanewise_opt::Shape;
use smallvec::smallvec;

use super::Widener;

/// What a condition must be in every lane that is on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    True,
    False,
}

impl Widener<'_, '_> {
    /// Gives up the gang unless every lane that is on takes this side of the branch that ends `block`.
    pub(super) fn require_side(&mut self, block: Block, side: usize) {
        let restart = self.gang.restart.expect("only a gang that can restart passes checks");
        let condition = self.condition_of(block);
        let (wanted, needs_both) = if side == 0 { (Wanted::True, Op::And) } else { (Wanted::False, Op::Or) };
        let mut pending = vec![condition];
        while let Some(part) = pending.pop() {
            let is_only_for_this = part == condition || self.use_counts[part] == 1;
            if let Some(halves) = self.source.made_by::<2>(part, needs_both).filter(|_| is_only_for_this) {
                pending.extend(halves);
                continue;
            }
            let tests = self.tests(part, wanted);
            self.leave_unless(&tests, restart);
        }
        self.restarts = true;
    }

    /// Scalars that are all true only if the condition is as wanted.
    fn tests(&mut self, condition: Value, wanted: Wanted) -> Values {
        if self.shapes.of(condition).step() != Some(0) {
            return smallvec![self.test_of_lanes(condition, wanted)];
        }
        if let Some(tests) = self.tests_of_range(condition, wanted) {
            return tests;
        }
        let mut tests = self.values[condition].guards.clone();
        let first = self.first(condition);
        tests.push(if wanted == Wanted::True { first } else { self.b.not(first) });
        tests
    }

    fn test_of_lanes(&mut self, condition: Value, wanted: Wanted) -> Value {
        let mut fails = self.chunks(condition);
        if wanted == Wanted::True {
            fails = fails.into_iter().map(|chunk| self.b.not(chunk)).collect();
        }
        let fails = self.both(&self.gang.mask.clone(), &fails);
        let any_fails = self.any_lane(&fails);
        self.b.not(any_fails)
    }

    /// One comparison shows that the lanes of a rising index neither wrap nor reach a limit.
    fn tests_of_range(&mut self, condition: Value, wanted: Wanted) -> Option<Values> {
        let data = self.source.producer(condition)?;
        let (Op::Icmp(relation), &[x, y]) = (data.op, &data.args[..]) else { return None };
        let relation = if wanted == Wanted::True { relation } else { relation.negated() };
        let (index, limit) = match relation {
            IntCond::Ult => (x, y),
            IntCond::Ugt => (y, x),
            _ => return None,
        };
        let Shape::Linear { step: step @ 1.., .. } = self.shapes.of(index) else { return None };
        let low = self.first(index);
        let end = self.first(limit);
        let room = self.b.op_const(Op::USubSat, end, (step * (self.width() - 1)) as u64);
        let mut tests: Values = [index, limit].iter().flat_map(|&value| self.values[value].guards.clone()).collect();
        tests.push(self.b.icmp(IntCond::Ult, low, room));
        Some(tests)
    }
}
