//! Chooses how many registers each value takes in a full gang.
//!
//! More registers hide latency and share the scalar work, until they no longer fit.

use lanewise_kir::{Function, InstData, Op, SecondaryMap, Value};
use lanewise_opt::{Node, Shape, Shapes, first_block, last_block};

use crate::Target;
use crate::fast::Fast;
use crate::widen::{Packing, is_packable};

/// In instructions after widening: beyond it, the instruction cache and compile time lose more than is won.
const MAX_CODE: usize = 2400;
/// For constants and values in passing.
const SPARE_REGISTERS: u32 = 2;
/// AVX-512 has seven registers for masks, and a divergent loop needs about three for each that it carries.
const MAX_MASKS_ROUND_A_LOOP: usize = 2;
/// What a gang should move at once where it strides through an array: processors fetch cache lines in pairs.
const BYTES_OF_A_STRIDE: usize = 128;

struct Demand<'a> {
    func: &'a Function,
    shapes: &'a Shapes,
    target: Target,
    packing: Packing,
    time: usize,
    /// The code for one chunk, in quarters of an instruction.
    size: usize,
    /// The most that one loop carries, by [`Demand::weight`].
    carried: u32,
    /// How many chunks fill the registers of the narrowest values, and the cache lines of a stride.
    chunks_to_fill: usize,
    /// When each value is made and last used.
    ranges: SecondaryMap<Value, (usize, usize)>,
    /// When each block has its parameters.
    block_starts: Vec<usize>,
    in_divergent_loop: bool,
    has_divergent_loop: bool,
    /// The loop's counter differs from lane to lane by a constant.
    in_striding_loop: bool,
    /// Lanes would wait for each other with nothing to gain.
    is_serial: bool,
}

pub fn registers_per_value(form: &Fast, shapes: &Shapes, target: Target, row_length: Option<u32>) -> usize {
    let Fast { code, packing, .. } = form;
    let packing = *packing;
    let func = &code.func;
    let ranges = SecondaryMap::new();
    let mut demand = Demand {
        func,
        shapes,
        target,
        packing,
        time: 1,
        size: 0,
        ranges,
        carried: 0,
        chunks_to_fill: 1,
        block_starts: Vec::new(),
        in_divergent_loop: false,
        has_divergent_loop: false,
        in_striding_loop: false,
        is_serial: false,
    };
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
    let live: Vec<u32> = live.collect();
    let peak = live.iter().copied().max().unwrap_or(0);
    let between_blocks = demand.block_starts.iter().map(|&time| live[time]).max().unwrap_or(0);
    let fits = |&count: &usize| {
        let gang = count as u32 * u32::from(target.lanes);
        // Chunks of 32 bits can take turns within a block, so only what goes round loops limits a gang that fills.
        let is_for_filling = count <= demand.chunks_to_fill;
        let registers = if is_for_filling { demand.carried } else { peak };
        // A short loop's counting and addresses take as long as its work, so there half the registers may hold sums.
        let shares_a_loop = demand.carried > 0 && !demand.has_divergent_loop && packing == Packing::Throughout;
        let holds = |quarters: u32, room: u32| (quarters * count as u32).div_ceil(4) <= room;
        (holds(registers, target.registers - SPARE_REGISTERS)
            || (shares_a_loop
                && holds(demand.carried, target.registers / 2)
                && holds(between_blocks, target.registers)))
            && !(target.mask_registers && demand.has_divergent_loop && count > MAX_MASKS_ROUND_A_LOOP)
            && demand.size * count <= 4 * MAX_CODE
            && row_length.is_none_or(|length| length.is_multiple_of(gang) || length >= 4 * gang)
    };
    [4, 2].into_iter().find(fits).filter(|_| !demand.is_serial).unwrap_or(1)
}

impl Demand<'_> {
    /// In quarters of a register, for one chunk.
    fn weight(&self, value: Value) -> i32 {
        let ty = self.func.ty(value);
        let is_free = self.shapes.of(value) != Shape::Varying || (ty.is_bool() && self.target.mask_registers);
        let is_packed = self.packing == Packing::Throughout && is_packable(ty);
        let bytes = if is_packed { ty.bytes() } else { ty.bytes().max(4) };
        if is_free { 0 } else { (bytes * u32::from(ty.lanes)) as i32 }
    }

    fn note_access(&mut self, data: &InstData) {
        let Some(step @ 1..=16) = self.shapes.of(data.args[0]).step().map(i64::unsigned_abs) else { return };
        let value = if data.op.reads_memory() { data.result() } else { data.args[1] };
        let ty = self.func.ty(value);
        if self.packing != Packing::Never && is_packable(ty) {
            self.chunks_to_fill = self.chunks_to_fill.max(32 >> ty.total_bits().trailing_zeros().min(5));
        }
        if self.in_striding_loop {
            let bytes = step as usize * usize::from(self.target.lanes);
            self.chunks_to_fill = self.chunks_to_fill.max(BYTES_OF_A_STRIDE / bytes);
        }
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
                    self.block_starts.push(self.time);
                    self.note([].into_iter(), data.params.iter().copied());
                    for inst in self.func.insts_in(&[*block]) {
                        self.note(inst.args.iter().copied(), inst.results());
                        self.is_serial |= self.goes_lane_by_lane(inst);
                        self.size +=
                            inst.results().map(|result| self.weight(result)).max().unwrap_or(4).max(1) as usize;
                        if matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::LoadLanes | Op::StoreLanes) {
                            self.note_access(inst);
                        }
                    }
                    self.note(data.terminator.uses(), [].into_iter());
                }
                Node::If(arms) => {
                    let func = self.func;
                    arms.iter().filter(|arm| !func.blocks[first_block(arm)].is_cold()).for_each(|arm| self.walk(arm));
                }
                Node::Loop(body) => {
                    let start = self.time;
                    let carried = self.func.blocks[first_block(body)].params.iter().map(|&param| self.weight(param));
                    self.carried = self.carried.max(carried.sum::<i32>() as u32);
                    let outer = (self.in_divergent_loop, self.in_striding_loop);
                    let strides = |&param: &Value| self.shapes.of(param).step().is_some_and(|step| step > 0);
                    self.in_striding_loop = self.func.blocks[first_block(body)].params.iter().any(strides);
                    self.in_divergent_loop |= self.shapes.is_divergent(last_block(body));
                    self.has_divergent_loop |= self.in_divergent_loop;
                    self.walk(body);
                    (self.in_divergent_loop, self.in_striding_loop) = outer;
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
