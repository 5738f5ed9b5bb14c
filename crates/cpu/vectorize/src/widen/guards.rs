//! Gathers the tests of a guess along with its first lane, and makes them where the guess is relied on.

use lanewise_kir::{Block, InstData, Value, Values};
use lanewise_opt::FirstLane;

use super::{Wide, Widener};

/// More than this are folded into one.
const MAX_GUARDS: usize = 12;

impl Widener<'_, '_> {
    /// The result of a pure operation that is not varying, without its chunks.
    pub(super) fn linear(&mut self, data: &InstData) -> Wide {
        let rule = self.shapes.rule(self.source, data).expect("an operation with no rule is varying");
        let firsts: Values = data.args.iter().map(|&arg| self.first(arg)).collect();
        let FirstLane { value, limits } = rule.first_lane(self.b, &firsts);
        let mut guards = limits.tests_for(self.b, self.width() as u64);
        guards.extend(data.args.iter().flat_map(|&arg| self.values[arg].guards.clone()));
        guards.retain(|guard| self.b.func.as_const(*guard) != Some(1));
        guards.sort_unstable();
        guards.dedup();
        if guards.len() > MAX_GUARDS {
            guards = Values::from_slice(&[self.all_of(&guards)]);
        }
        Wide { first: Some(value), guards, ..Wide::default() }
    }

    pub(super) fn all_of(&mut self, guards: &[Value]) -> Value {
        guards.iter().fold(self.b.bool(true), |all, &guard| self.b.and(all, guard))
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
        self.rely_on_guards(&self.values[value].guards.clone())
    }

    pub(super) fn rely_on_guards(&mut self, guards: &[Value]) -> bool {
        if guards.is_empty() {
            return true;
        }
        let Some(restart) = self.gang.restart.filter(|_| self.may_restart) else { return false };
        self.leave_unless(guards, restart);
        self.restarts = true;
        true
    }
}
