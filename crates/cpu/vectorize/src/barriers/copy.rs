//! Copies one piece into a function of its own, which restores what it needs and saves what later pieces need.
//!
//! In a loop, a use may meet a value that the piece has made or one from before its barrier. Only the repair of SSA
//! form tells which, so until then nothing that uses a copied value may fold.

use lanewise_kir::{Align, Block, Builder, Flags, Function, IntCond, Op, Terminator, Type, Value, Values};
use lanewise_opt::{repair_ssa, simplify};
use rustc_hash::FxHashMap;

use super::{END, Keep, Piece, Plan, Successor, Waiting, saved_type};
use crate::place::{element, gang_id, item_number, lane_id};

struct Copying<'a> {
    plan: &'a Plan,
    b: Builder<'a>,
    number: u64,
    /// The block that restores values and then leads to the kernel's code.
    prologue: Block,
    blocks: FxHashMap<Block, Block>,
    /// The copies of the values that the piece defines.
    made: FxHashMap<Value, Value>,
    /// What the kernel's other values hold when the piece starts.
    restored: FxHashMap<Value, Value>,
    /// What stands for a made value until it is made.
    repairs: FxHashMap<Value, Value>,
    /// The index among the results of each value that is carried on.
    result_indices: FxHashMap<Value, usize>,
}

pub(super) fn piece(plan: &Plan, number: usize) -> Piece {
    let source = &plan.func;
    let start = number.checked_sub(1).map_or(Function::ENTRY, |barrier| plan.barriers[barrier].resume);
    let order = blocks_from(plan, start);
    let mut func = source.hollow_copy();
    let mut copying = Copying::new(plan, &mut func, number as u64);
    let successors = copying.declare_results(&order);
    if let Some(waiting) = plan.waiting.filter(|_| number != 0) {
        copying.skip_unless_waiting(waiting);
    }
    for &block in &order {
        copying.copy_definitions(block);
    }
    for &block in &order {
        copying.copy_uses(block);
    }
    copying.b.block = copying.prologue;
    copying.b.jump(copying.blocks[&start], &[]);
    let repairs: Vec<_> = copying.repairs.into_iter().collect();
    repair_ssa(&mut func, &repairs);
    simplify(&mut func);
    Piece { func, successors }
}

/// The blocks that `start` reaches without passing a barrier.
fn blocks_from(plan: &Plan, start: Block) -> Vec<Block> {
    let mut seen = rustc_hash::FxHashSet::from_iter([start]);
    let mut blocks = vec![start];
    let mut work = vec![start];
    while let Some(block) = work.pop() {
        if plan.next_piece.contains_key(&block) {
            continue;
        }
        for edge in plan.func.blocks[block].terminator.edges().iter().filter(|edge| seen.insert(edge.block)) {
            blocks.push(edge.block);
            work.push(edge.block);
        }
    }
    // Values then keep their order, which later passes take as a hint of what changes least.
    blocks[1..].sort_unstable();
    blocks
}

/// The piece that comes after `block`, if the piece ends there.
fn next_after(plan: &Plan, block: Block) -> Option<u64> {
    let returns = matches!(plan.func.blocks[block].terminator, Terminator::Return(_));
    plan.next_piece.get(&block).copied().or(returns.then_some(END))
}

impl<'a> Copying<'a> {
    fn new(plan: &'a Plan, func: &'a mut Function, number: u64) -> Self {
        let mut restored: FxHashMap<_, _> = plan.func.params().iter().copied().zip(func.params().to_vec()).collect();
        for value in plan.carried_to(number) {
            restored.insert(value, func.add_param(Function::ENTRY, plan.func.ty(value)));
        }
        Copying {
            plan,
            b: Builder::new(func, Function::ENTRY),
            number,
            prologue: Function::ENTRY,
            blocks: FxHashMap::default(),
            made: FxHashMap::default(),
            restored,
            repairs: FxHashMap::default(),
            result_indices: FxHashMap::default(),
        }
    }

    fn declare_results(&mut self, blocks: &[Block]) -> Vec<Successor> {
        let plan = self.plan;
        let mut numbers: Vec<u64> = blocks.iter().filter_map(|&block| next_after(plan, block)).collect();
        numbers.extend(plan.waiting.map(|_| END));
        numbers.sort_unstable();
        numbers.dedup();
        let types = &mut self.b.func.result_types;
        *types = vec![Type::I32];
        let mut index_of = |value| {
            *self.result_indices.entry(value).or_insert_with(|| {
                types.push(plan.func.ty(value));
                types.len() - 1
            })
        };
        let successor = |number| Successor { number, carried: plan.carried_to(number).map(&mut index_of).collect() };
        numbers.into_iter().map(successor).collect()
    }

    fn skip_unless_waiting(&mut self, waiting: Waiting) {
        let item = item_number(&mut self.b);
        let address = self.saved_address(waiting.offset, Type::I32, item);
        let awaited = self.b.load(Type::I32, address, Align::of(4));
        let waits = self.b.icmp_const(IntCond::Eq, awaited, self.number);
        let skip = self.b.func.add_block();
        self.prologue = self.b.func.add_block();
        self.b.branch(waits, self.prologue, skip);
        self.b.block = skip;
        let end = self.b.constant(Type::I32, END);
        self.b.ret(&[end]);
    }

    /// Leaves the instructions with the source's arguments.
    fn copy_definitions(&mut self, block: Block) {
        let source = &self.plan.func;
        let func = &mut *self.b.func;
        let copy = func.add_block();
        self.blocks.insert(block, copy);
        func.blocks[copy].heat = source.blocks[block].heat;
        for &param in source.blocks[block].params.iter().filter(|_| block != Function::ENTRY) {
            self.made.insert(param, func.add_param(copy, source.ty(param)));
        }
        for &inst in &source.blocks[block].insts {
            let data = &source.insts[inst];
            let new = func.add_inst(data.op, data.flags, &data.args, &source.result_types_of(inst), data.span);
            func.blocks[copy].insts.push(new);
            self.made.extend(data.results().zip(func.insts[new].results()));
        }
    }

    fn copy_uses(&mut self, block: Block) {
        let copy = self.blocks[&block];
        for inst in self.b.func.blocks[copy].insts.clone() {
            let args = std::mem::take(&mut self.b.func.insts[inst].args);
            self.b.func.insts[inst].args = args.into_iter().map(|arg| self.value(arg)).collect();
        }
        if let Some(next) = next_after(self.plan, block) {
            return self.leave(copy, next);
        }
        let mut terminator = self.plan.func.blocks[block].terminator.clone();
        terminator.map_uses(|value| self.value(value));
        for edge in terminator.edges_mut() {
            edge.block = self.blocks[&edge.block];
        }
        self.b.func.blocks[copy].terminator = terminator;
    }

    /// What stands for a value of the source.
    fn value(&mut self, value: Value) -> Value {
        let Some(&made) = self.made.get(&value) else { return self.restore(value) };
        let comes_in = self.plan.live_into(self.number).binary_search(&value).is_ok();
        if comes_in && !self.repairs.contains_key(&made) {
            // The repair needs a definition of its own for each value.
            let restored = self.restore(value);
            let inst = self.b.func.add_inst(Op::Bitcast, Flags::NONE, &[restored], &[self.b.ty(made)], self.b.span);
            self.b.func.blocks[self.prologue].insts.push(inst);
            self.repairs.insert(made, self.b.func.insts[inst].result());
        }
        made
    }

    /// What a value of the source holds when the piece starts.
    fn restore(&mut self, value: Value) -> Value {
        let source = &self.plan.func;
        if let Some(known) = self.restored.get(&value).copied().or_else(|| self.b.func.import_constant(source, value)) {
            return known;
        }
        self.b.block = self.prologue;
        let restored = match self.plan.keep(value) {
            Keep::Save { offset, step } => self.load(offset, source.ty(value), step),
            _ => self.recompute(value),
        };
        self.restored.insert(value, restored);
        restored
    }

    fn recompute(&mut self, value: Value) -> Value {
        let source = &self.plan.func;
        let is_at_hand = self.restored.contains_key(&value);
        let Some(data) = source.producer(value).filter(|_| !is_at_hand) else { return self.restore(value) };
        let args: Values = data.args.iter().map(|&arg| self.recompute(arg)).collect();
        self.b.pure(data.op, data.flags, &args, source.ty(value))
    }

    fn saved_address(&mut self, offset: u64, ty: Type, index: Value) -> Value {
        let place = element(&mut self.b, self.restored[&self.plan.saved], index, ty.bytes().into());
        self.b.ptr_add_const(place, offset as i64)
    }

    fn load(&mut self, offset: u64, ty: Type, step: Option<i64>) -> Value {
        let stored = saved_type(ty);
        let index = if step.is_some() { gang_id(&mut self.b) } else { item_number(&mut self.b) };
        let address = self.saved_address(offset, stored, index);
        let saved = self.b.load(stored, address, Align::of(stored.bytes().into()));
        let first = self.b.cast(Op::Trunc, saved, ty);
        step.filter(|&step| step != 0).map_or(first, |step| add_lane_steps(&mut self.b, first, step))
    }

    fn save(&mut self, offset: u64, value: Value) {
        let stored = saved_type(self.b.ty(value));
        let item = item_number(&mut self.b);
        let address = self.saved_address(offset, stored, item);
        let widen = if stored == self.b.ty(value) { Op::Bitcast } else { Op::Zext };
        let widened = self.b.inst(widen, Flags::NONE, &[value], &[stored]);
        self.b.store(address, self.b.func.insts[widened].result(), Align::of(stored.bytes().into()));
    }

    /// Ends `block` with what piece `next` needs.
    fn leave(&mut self, block: Block, next: u64) {
        let plan = self.plan;
        let types = self.b.func.result_types.clone();
        let mut results: Values = types.into_iter().map(|ty| self.b.func.undef(ty)).collect();
        results[0] = self.b.constant(Type::I32, next);
        for &value in plan.live_into(next) {
            match plan.keep(value) {
                Keep::Carry => results[self.result_indices[&value]] = self.value(value),
                // Any other is still in its array.
                Keep::Save { offset, .. } if self.made.contains_key(&value) => {
                    let value = self.value(value);
                    self.b.block = block;
                    self.save(offset, value);
                }
                _ => {}
            }
        }
        self.b.block = block;
        if let Some(Waiting { offset, next_piece }) = plan.waiting {
            self.save(offset, results[0]);
            if next != END {
                self.b.store(self.restored[&next_piece], results[0], Align::of(4));
            }
            results[0] = self.b.constant(Type::I32, END);
        }
        self.b.ret(&results);
    }
}

/// The work-item's own value, from that of its gang's first.
fn add_lane_steps(b: &mut Builder, first: Value, step: i64) -> Value {
    let ty = b.ty(first);
    let lane = lane_id(b);
    let lane = match ty.bits() {
        64 => b.pure(Op::Sext, Flags::INDEX, &[lane], Type::I64),
        _ => b.cast(Op::Trunc, lane, ty),
    };
    let distance = b.mul_const(lane, step as u64);
    if ty.is_ptr() { b.ptr_add(first, distance) } else { b.add(first, distance) }
}
