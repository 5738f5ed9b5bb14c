//! Chooses how many registers each value takes in a full gang.
//!
//! More registers hide latency and share the scalar work, until they no longer fit.

use lanewise_kir::{Function, InstData, Op, SecondaryMap, Value};
use lanewise_opt::{Node, Shape, Shapes, Structured, first_block, last_block};

use crate::Target;

/// In instructions after widening: beyond it, the instruction cache and compile time lose more than is won.
const MAX_CODE: usize = 2400;
/// For constants and values in passing.
const SPARE_REGISTERS: u32 = 2;

struct Demand<'a> {
    func: &'a Function,
    shapes: &'a Shapes,
    target: Target,
    time: usize,
    /// When each value is made and last used.
    ranges: SecondaryMap<Value, (usize, usize)>,
    in_divergent_loop: bool,
    /// Lanes would wait for each other with nothing to gain.
    is_serial: bool,
}

pub fn registers_per_value(code: &Structured, shapes: &Shapes, target: Target, row_length: Option<u32>) -> usize {
    let func = &code.func;
    let ranges = SecondaryMap::new();
    let mut demand = Demand { func, shapes, target, time: 1, ranges, in_divergent_loop: false, is_serial: false };
    demand.walk(&code.body);
    let mut changes = vec![0i32; demand.time + 1];
    for (value, &(made, used)) in demand.ranges.iter().filter(|(_, range)| (1..range.1).contains(&range.0)) {
        changes[made] += demand.weight(value);
        changes[used] -= demand.weight(value);
    }
    let live = changes.iter().scan(0, |live, change| {
        *live += change;
        Some(*live as u32)
    });
    let peak = live.max().unwrap_or(0);
    let fits = |&count: &usize| {
        let gang = count as u32 * u32::from(target.lanes);
        peak * count as u32 + SPARE_REGISTERS <= target.registers
            && demand.time * count <= MAX_CODE
            && row_length.is_none_or(|length| length.is_multiple_of(gang) || length >= 4 * gang)
    };
    [4, 2].into_iter().find(fits).filter(|_| !demand.is_serial).unwrap_or(1)
}

impl Demand<'_> {
    fn weight(&self, value: Value) -> i32 {
        let ty = self.func.ty(value);
        let is_free = self.shapes.of(value) != Shape::Varying || (ty.is_bool() && self.target.mask_registers);
        if is_free { 0 } else { ty.bytes().div_ceil(4) as i32 }
    }

    fn note(&mut self, used: impl Iterator<Item = Value>, made: impl Iterator<Item = Value>) {
        used.for_each(|value| self.ranges[value].1 = self.time);
        made.for_each(|value| self.ranges[value] = (self.time, self.time));
        self.time += 1;
    }

    fn goes_lane_by_lane(&self, data: &InstData) -> bool {
        let is_scattered = data.op.is_access() && self.shapes.of(data.args[0]) == Shape::Varying;
        matches!(data.op, Op::Atomic(..)) || (is_scattered && (data.op.has_effects() || self.in_divergent_loop))
    }

    fn walk(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Block(block) => {
                    let data = &self.func.blocks[*block];
                    self.note([].into_iter(), data.params.iter().copied());
                    for inst in self.func.insts_in(&[*block]) {
                        self.note(inst.args.iter().copied(), inst.results());
                        self.is_serial |= self.goes_lane_by_lane(inst);
                    }
                    self.note(data.terminator.uses(), [].into_iter());
                }
                Node::If(arms) => {
                    let func = self.func;
                    arms.iter().filter(|arm| !func.blocks[first_block(arm)].is_cold()).for_each(|arm| self.walk(arm));
                }
                Node::Loop(body) => {
                    let start = self.time;
                    let outer = self.in_divergent_loop;
                    self.in_divergent_loop |= self.shapes.is_divergent(last_block(body));
                    self.walk(body);
                    self.in_divergent_loop = outer;
                    for value in lanewise_opt::blocks_of(body).into_iter().flat_map(|block| self.func.uses_in(block)) {
                        if self.ranges[value].0 < start {
                            self.ranges[value].1 = self.time;
                        }
                    }
                }
            }
        }
    }
}
