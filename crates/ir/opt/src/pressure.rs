//! Orders the instructions of a block that needs more vector registers than there are. Keeps the graph.
//!
//! It goes on with whatever uses a vector at hand and needs the fewest new ones, and loads a vector only when its first
//! use is due. So a product of matrices takes one row after another, however its sums were written.

use lanewise_kir::{Block, Cfg, Flags, Function, Inst, InstData, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::use_counts;

/// In instructions. A longer block is left as it is.
const MAX_BLOCK: usize = 4000;
/// How many instructions are weighed for one place, and how much of what each needs is counted.
const MAX_CANDIDATES: usize = 48;
const MAX_NEEDED: usize = 12;

pub fn order_for_registers(func: &mut Function, registers: u32) -> bool {
    let order = Cfg::new(func).order;
    let is_long = |block: &&Block| (2 * registers as usize..MAX_BLOCK).contains(&func.blocks[**block].insts.len());
    let blocks: Vec<Block> =
        order.iter().filter(is_long).copied().filter(|&block| !func.blocks[block].is_cold()).collect();
    if blocks.is_empty() {
        return false;
    }
    let uses = use_counts(func, &order);
    let mut changed = false;
    for block in blocks {
        let insts = &func.blocks[block].insts;
        let excess = excess_of(func, insts, &uses, registers);
        if excess == 0 {
            continue;
        }
        let ordered = Order::new(func, insts, &uses).run();
        if 4 * excess_of(func, &ordered, &uses, registers) < 3 * excess {
            func.blocks[block].insts = ordered;
            changed = true;
        }
    }
    changed
}

/// A constant is an operand in memory.
fn takes_register(func: &Function, value: Value) -> bool {
    let is_constant =
        func.is_literal(value) || func.producer(value).is_some_and(|data| matches!(data.op, Op::Lanes(_)));
    func.ty(value).is_wide() && !is_constant
}

/// The vectors beyond the registers, summed over all instructions. What comes from outside and lives on is not counted:
/// it can stay in memory.
fn excess_of(func: &Function, insts: &[Inst], uses: &SecondaryMap<Value, u32>, registers: u32) -> u64 {
    let mut uses_left = FxHashMap::<Value, u32>::default();
    for &arg in insts.iter().flat_map(|&inst| &func.insts[inst].args).filter(|&&arg| takes_register(func, arg)) {
        *uses_left.entry(arg).or_default() += 1;
    }
    uses_left.retain(|&value, &mut count| count == uses[value] && func.producer(value).is_none());
    let mut excess = 0;
    for data in insts.iter().map(|&inst| &func.insts[inst]) {
        for arg in &data.args {
            if uses_left.get_mut(arg).is_some_and(|left| {
                *left -= 1;
                *left == 0
            }) {
                uses_left.remove(arg);
            }
        }
        uses_left.extend(data.results().filter(|&x| takes_register(func, x) && uses[x] > 0).map(|x| (x, uses[x])));
        excess += (uses_left.len() as u64).saturating_sub(registers.into());
    }
    excess
}

/// Instructions go by their first positions.
struct Order<'a> {
    func: &'a Function,
    insts: &'a [Inst],
    /// What must come before each instruction.
    needs: Vec<SmallVec<[usize; 4]>>,
    users: FxHashMap<Value, SmallVec<[usize; 4]>>,
    uses_left: FxHashMap<Value, u32>,
    /// The vectors that have been made here, and that something here will still use.
    at_hand: Vec<Value>,
    is_placed: Vec<bool>,
    placed: Vec<Inst>,
}

impl<'a> Order<'a> {
    fn new(func: &'a Function, insts: &'a [Inst], uses: &SecondaryMap<Value, u32>) -> Self {
        let mut made_at = FxHashMap::<Value, usize>::default();
        let (mut needs, mut users, mut uses_left): (Vec<SmallVec<_>>, FxHashMap<_, SmallVec<_>>, FxHashMap<_, _>) =
            Default::default();
        let mut last_effect = None;
        let mut loads_since = Vec::new();
        for (position, data) in insts.iter().map(|&inst| &func.insts[inst]).enumerate() {
            let mut own: SmallVec<[usize; 4]> = data.args.iter().filter_map(|arg| made_at.get(arg).copied()).collect();
            if data.must_run() {
                own.extend(last_effect.replace(position).into_iter().chain(loads_since.drain(..)));
            } else if !data.op.is_pure() && !data.flags.has(Flags::INVARIANT) {
                own.extend(last_effect);
                loads_since.push(position);
            }
            own.sort_unstable();
            needs.push(own);
            for &arg in data.args.iter().filter(|&&arg| takes_register(func, arg)) {
                users.entry(arg).or_default().push(position);
                uses_left.insert(arg, uses[arg]);
            }
            made_at.extend(data.results().map(|result| (result, position)));
        }
        let is_placed = vec![false; insts.len()];
        Order { func, insts, needs, users, uses_left, at_hand: Vec::new(), is_placed, placed: Vec::new() }
    }

    fn data(&self, position: usize) -> &'a InstData {
        &self.func.insts[self.insts[position]]
    }

    fn run(mut self) -> Vec<Inst> {
        for first_left in 0..self.insts.len() {
            while !self.is_placed[first_left] {
                let next = self.cheapest().unwrap_or(first_left);
                self.place(next);
            }
        }
        self.placed
    }

    fn cheapest(&mut self) -> Option<usize> {
        let Order { users, is_placed, at_hand, .. } = self;
        at_hand.retain(|value| users.get(value).is_some_and(|users| users.iter().any(|&user| !is_placed[user])));
        let users = self.at_hand.iter().rev().flat_map(|value| &self.users[value]);
        let candidates = users.copied().filter(|&user| !self.is_placed[user]).take(MAX_CANDIDATES);
        candidates.min_by_key(|&position| (self.cost(position), position))
    }

    /// About how many more vectors are live after an instruction and all that it needs.
    fn cost(&self, position: usize) -> i32 {
        let mut needed: SmallVec<[usize; MAX_NEEDED]> = SmallVec::from_slice(&[position]);
        let mut cost = 0;
        let mut next = 0;
        while let Some(&own) = needed.get(next) {
            let data = self.data(own);
            let is_last_use = |arg: &&Value| {
                self.uses_left.get(*arg) == Some(&1)
                    && !needed.iter().any(|&x| self.data(x).results().any(|result| result == **arg))
            };
            cost += data.results().filter(|&result| takes_register(self.func, result)).count() as i32;
            cost -= data.args.iter().filter(is_last_use).count().min(1 + usize::from(next == 0)) as i32;
            for &need in self.needs[own].iter().filter(|&&need| !self.is_placed[need]) {
                if needed.len() == MAX_NEEDED {
                    return i32::MAX;
                }
                needed.extend((!needed.contains(&need)).then_some(need));
            }
            next += 1;
        }
        cost
    }

    /// With all that it needs.
    fn place(&mut self, position: usize) {
        let mut pending = vec![position];
        while let Some(&top) = pending.last() {
            if let Some(&need) = self.needs[top].iter().find(|&&need| !self.is_placed[need]) {
                pending.push(need);
                continue;
            }
            pending.pop();
            self.is_placed[top] = true;
            self.placed.push(self.insts[top]);
            let data = self.data(top);
            data.args.iter().for_each(|arg| self.uses_left.get_mut(arg).into_iter().for_each(|left| *left -= 1));
            self.at_hand.extend(data.results().filter(|&result| takes_register(self.func, result)));
        }
    }
}
