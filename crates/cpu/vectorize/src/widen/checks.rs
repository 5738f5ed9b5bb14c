//! Checks that nearly always pass, such as those of bounds. The fast form only tests them, and leaves a gang that fails
//! one to the general form.

use lanewise_kir::{Flags, IntCond, Op, Value, Values};
use lanewise_opt::Shape;

use super::Widener;

impl Widener<'_, '_> {
    /// Gives up the gang unless `condition` is `wanted` in every lane that is on.
    pub(super) fn require(&mut self, condition: Value, wanted: bool) {
        let restart = self.gang.restart.expect("only a gang that can restart passes checks");
        let mut pending = vec![condition];
        while let Some(part) = pending.pop() {
            let halves = self.source.made_by::<2>(part, if wanted { Op::And } else { Op::Or });
            if let Some(halves) = halves.filter(|_| part == condition || self.use_counts[part] == 1) {
                pending.extend(halves);
                continue;
            }
            let tests = self.tests(part, wanted);
            self.leave_unless(&tests, restart);
        }
        self.restarts = true;
    }

    /// Scalars that are all true only if the condition is as wanted.
    fn tests(&mut self, condition: Value, wanted: bool) -> Values {
        if self.shapes.of(condition).step() != Some(0) {
            let (chunks, mask) = (self.chunks(condition), self.gang.mask.clone());
            let fails: Values = chunks.into_iter().map(|x| if wanted { self.b.not(x) } else { x }).collect();
            let fails = self.lanewise(Op::And, Flags::NONE, &[&mask, &fails], self.b.ty(mask[0]));
            let any = self.any_lane(&fails);
            return Values::from_slice(&[self.b.not(any)]);
        }
        self.tests_of_range(condition, wanted).unwrap_or_else(|| {
            let (mut tests, first) = (self.values[condition].guards.clone(), self.first(condition));
            tests.push(if wanted { first } else { self.b.not(first) });
            tests
        })
    }

    /// One comparison shows that the lanes of a rising index neither wrap nor reach a limit.
    fn tests_of_range(&mut self, condition: Value, wanted: bool) -> Option<Values> {
        let data = self.source.producer(condition)?;
        let (Op::Icmp(relation), &[x, y]) = (data.op, &data.args[..]) else { return None };
        let (index, limit) = match if wanted { relation } else { relation.negated() } {
            IntCond::Ult => (x, y),
            IntCond::Ugt => (y, x),
            _ => return None,
        };
        let Shape::Linear { step: step @ 1.., .. } = self.shapes.of(index) else { return None };
        let (low, end) = (self.first(index), self.first(limit));
        let room = self.b.op_const(Op::USubSat, end, (step * (self.width() - 1)) as u64);
        let mut tests: Values = [index, limit].iter().flat_map(|&value| self.values[value].guards.clone()).collect();
        tests.push(self.b.icmp(IntCond::Ult, low, room));
        Some(tests)
    }
}
