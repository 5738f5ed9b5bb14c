//! A uniform loop stays as it is. A divergent one runs until no lane is left in it, and keeps for each lane the values
//! with which that lane left.

use lanewise_kir::{Block, Edge, Op, Value, Values};
use lanewise_opt::{Node, Shape, first_block, last_block};

use super::Widener;

/// A value that leaves a divergent loop.
struct Leaving {
    value: Value,
    /// The varying parameter of the header that the value goes round to, if there is one. It can also hold what the
    /// lanes that have left took with them. Otherwise that needs parameters of its own.
    holder: Option<Value>,
}

impl Widener<'_, '_> {
    /// `before` jumps to the loop.
    pub(super) fn emit_loop(&mut self, before: Block, body: &[Node]) {
        let outer = self.header.replace(first_block(body));
        let results = match self.shapes.is_divergent(last_block(body)) {
            true => self.divergent_loop(before, body),
            false => self.uniform_loop(before, body),
        };
        self.header = outer;
        self.receive_all(self.edge_from(last_block(body), 1).block, &mut results.into_iter());
    }

    /// Jumps to a new header that takes `first`. Gives it, the block after the loop, and the header's parameters beyond
    /// those that stand for the source's.
    fn enter_loop(&mut self, body: &[Node], first: &[Value]) -> ([Block; 2], impl Iterator<Item = Value> + use<>) {
        let (head, params) = self.block_for(first);
        let done = self.b.func.add_block();
        self.b.jump(head, first);
        self.b.block = head;
        let mut params = params.into_iter();
        self.receive_all(first_block(body), &mut params);
        ([head, done], params)
    }

    fn uniform_loop(&mut self, before: Block, body: &[Node]) -> Values {
        let latch = last_block(body);
        let first = self.pass_all(self.edge_from(before, 0));
        let ([head, done], _) = self.enter_loop(body, &first);
        self.sequence(body);
        let again = self.uniform_condition(latch);
        let next = self.pass_all(self.edge_from(latch, 0));
        let results = self.pass_all(self.edge_from(latch, 1));
        self.b.branch(again, Edge::new(head, &next), done);
        self.b.block = done;
        results
    }

    fn leaving(&self, latch: Block) -> Vec<Leaving> {
        let back = self.edge_from(latch, 0);
        let params = &self.source.blocks[back.block].params;
        let leaving = |&value: &Value| {
            let holds = |&(&param, &arg): &(&Value, &Value)| arg == value && self.shapes.of(param) == Shape::Varying;
            Leaving { value, holder: params.iter().zip(&back.args).find(holds).map(|(&param, _)| param) }
        };
        self.edge_from(latch, 1).args.iter().map(leaving).collect()
    }

    /// The header takes the source's parameters, the mask, and then each leaving value that has no holder.
    fn divergent_loop(&mut self, before: Block, body: &[Node]) -> Values {
        let latch = last_block(body);
        let count = self.chunk_count();
        let outer_mask = self.gang.mask.clone();
        let leaving = self.leaving(latch);

        let mut first = self.pass_all(self.edge_from(before, 0));
        first.extend_from_slice(&outer_mask);
        for one in leaving.iter().filter(|one| one.holder.is_none()) {
            first.extend(self.travelling_types(one.value).map(|ty| self.b.func.undef(ty)));
        }
        let ([head, done], mut own_params) = self.enter_loop(body, &first);
        let mask: Values = own_params.by_ref().take(count).collect();
        self.gang.mask = mask.clone();
        self.sequence(body);

        let (all_may_stay, stays) = self.split_condition(latch);
        let staying = self.both(&mask, &stays);
        let mut results = Values::new();
        let mut held = Vec::new();
        let mut unheld = Values::new();
        for one in &leaving {
            let old = match one.holder {
                Some(param) => self.travelling(param),
                None => own_params.by_ref().take(self.travelling_types(one.value).len()).collect(),
            };
            let new = self.travelling(one.value);
            let blended = self.select(&mask, self.source.ty(one.value), &new, &old);
            results.extend_from_slice(&blended);
            match one.holder {
                Some(param) => held.push((param, blended)),
                None => unheld.extend(blended),
            }
        }

        let back = self.edge_from(latch, 0);
        let mut next = Values::new();
        for (&param, &arg) in self.source.blocks[back.block].params.iter().zip(&back.args) {
            match held.iter().find(|(holder, _)| *holder == param) {
                Some((_, blended)) => next.extend_from_slice(blended),
                None => next.extend(self.pass(param, arg)),
            }
        }
        next.extend_from_slice(&staying);
        next.extend(unheld);

        let any_stays = self.any_lane(&staying);
        let test_lanes = self.b.func.add_block();
        self.b.branch(all_may_stay, test_lanes, done);
        self.b.block = test_lanes;
        self.b.branch(any_stays, Edge::new(head, &next), done);
        self.b.block = done;
        self.gang.mask = outer_mask;
        results
    }

    /// The part of the latch's test that all lanes share, such as a limit on the rounds, which needs no mask; and the
    /// chunks of the rest.
    fn split_condition(&mut self, latch: Block) -> (Value, Values) {
        let condition = self.condition_of(latch);
        let mut halves = self.source.made_by(condition, Op::And).into_iter().flat_map(|[x, y]| [(x, y), (y, x)]);
        match halves.find(|&(shared, _)| self.shapes.is_uniform(shared)) {
            Some((shared, own)) => (self.first(shared), self.chunks(own)),
            None => (self.b.bool(true), self.chunks(condition)),
        }
    }
}
