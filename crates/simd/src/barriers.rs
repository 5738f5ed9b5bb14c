//! Cuts a kernel at its barriers. A piece is all the code from the start, or from one barrier, up to the next ones.
//!
//! A value that lives across a barrier is computed again if that is cheap, carried in a register if the whole group
//! shares it, and otherwise saved for each work-item. If a barrier stands where work-items may have parted, as after
//! an early return, each work-item also saves which barrier it waits at.

use std::collections::BTreeMap;

use lanewise_base::Result;
use lanewise_kir::{
    Align, Block, Builder, Cfg, Function, InstData, IntCond, Op, Query, SecondaryMap, Space, Terminator, Type, Value,
    ValueDef, Values,
};
use lanewise_opt::{Guessing, Node, Shape, Shapes, blocks_of, last_block, repair_ssa, simplify, structurize};
use rustc_hash::FxHashMap;

use crate::Target;
use crate::piece::lane_source;
use crate::place::{GANG, LANE, Layout, element, intrinsic, item_number};

/// In instructions.
const MAX_RECOMPUTED: u32 = 16;

/// Piece 0 starts the kernel. With barriers, each piece takes the carried values after the kernel's parameters, and
/// returns the next piece's number, or 0 at the end, and then the carried values.
pub struct Pieces {
    pub functions: Vec<Function>,
    /// The pieces that each may lead to.
    pub successors: Vec<Vec<u64>>,
    pub carried: Vec<Type>,
    /// If work-items may have parted, the parameter that points to where the next piece's number is left in place of
    /// being returned.
    pub next_in_memory: Option<usize>,
}

#[derive(Clone, Copy)]
enum Keep {
    Recompute,
    Carry(usize),
    /// With a step, one work-item's value gives its gang's.
    Save {
        base: Value,
        step: Option<i64>,
    },
}

struct Cutter {
    func: Function,
    /// Each barrier's block, and the block that follows it.
    barriers: Vec<(Block, Block)>,
    live: Vec<Vec<Value>>,
    home: SecondaryMap<Value, Block>,
    keep: BTreeMap<Value, Keep>,
    carried: Vec<Type>,
    /// Where each work-item's state, and the group's next piece, are kept.
    state: Option<[Value; 2]>,
}

pub fn cut(func: Function, layout: &mut Layout, target: Target) -> Result<Pieces> {
    if layout.row_pitch.is_none() {
        return Ok(Pieces {
            functions: vec![func],
            successors: vec![vec![0]],
            carried: Vec::new(),
            next_in_memory: None,
        });
    }
    let code = structurize(&func)?;
    let differs = |op| matches!(op, Op::Query(Query::GlobalId | Query::LocalId, _) | Op::Intrinsic(..));
    let in_group = Shapes::of_every_lane(&code, None, |data| differs(data.op).then_some(Shape::Varying));
    let guessing = Guessing { lanes: 4 * u32::from(target.lanes), restarts: false };
    let in_row = Shapes::of_every_lane(&code, Some(guessing), |data| lane_source(&code.func, data));
    let may_part = has_divergent_barrier(&code.func, &code.body, &in_group);

    let mut func = code.func;
    let barriers = split_blocks(&mut func);
    let cfg = Cfg::new(&func);
    let (live, home) = live_after(&func, &cfg, &barriers);
    let cost = recomputation_costs(&func, &cfg);
    let mut cutter = Cutter { func, barriers, live, home, keep: BTreeMap::new(), carried: Vec::new(), state: None };
    let (pointer, items) = (Type::ptr64(Space::Private), layout.items);
    for value in cutter.live.concat() {
        let ty = cutter.func.ty(value);
        let keep = if cutter.keep.contains_key(&value) {
            continue;
        } else if cost[value] <= MAX_RECOMPUTED {
            Keep::Recompute
        } else if !may_part && in_group.is_uniform(value) {
            cutter.carried.push(ty);
            Keep::Carry(cutter.carried.len() - 1)
        } else {
            let base =
                layout.add_scratch(&mut cutter.func, pointer, items, saved_type(ty).bytes().into(), Align::of(8))?;
            let shape = in_row.of(value);
            Keep::Save { base, step: shape.step().filter(|_| !may_part && !shape.is_guess()) }
        };
        cutter.keep.insert(value, keep);
    }
    if may_part {
        let mut add = |count| layout.add_scratch(&mut cutter.func, pointer, count, 4, Align::of(4));
        cutter.state = Some([add(items)?, add(1)?]);
    }
    let (functions, successors) = (0..=cutter.barriers.len()).map(|number| cutter.piece(number)).unzip();
    Ok(Pieces {
        functions,
        successors,
        carried: cutter.carried,
        next_in_memory: may_part.then(|| layout.bindings.len() - 1),
    })
}

fn has_divergent_barrier(func: &Function, nodes: &[Node], shapes: &Shapes) -> bool {
    let within = |nodes: &[Node], branch: Block| match shapes.is_divergent(branch) {
        true => func.insts_in(&blocks_of(nodes)).any(|data| data.op == Op::Barrier),
        false => has_divergent_barrier(func, nodes, shapes),
    };
    nodes.iter().enumerate().any(|(index, node)| match node {
        Node::Block(_) => false,
        Node::If(arms) => arms.iter().any(|arm| within(arm, last_block(&nodes[..index]))),
        Node::Loop(body) => within(body, last_block(body)),
    })
}

/// Replaces each barrier by the end of a block and the start of another.
fn split_blocks(func: &mut Function) -> Vec<(Block, Block)> {
    let mut barriers = Vec::new();
    for mut block in Cfg::new(func).order {
        while let Some(at) = func.blocks[block].insts.iter().position(|&inst| func.insts[inst].op == Op::Barrier) {
            let after = func.add_block();
            func.blocks[after].insts = func.blocks[block].insts.drain(at..).skip(1).collect();
            let onward = Terminator::Jump(after.into());
            func.blocks[after].terminator = std::mem::replace(&mut func.blocks[block].terminator, onward);
            barriers.push((std::mem::replace(&mut block, after), after));
        }
    }
    barriers
}

/// The values that live across each barrier, and each value's block.
fn live_after(
    func: &Function,
    cfg: &Cfg,
    barriers: &[(Block, Block)],
) -> (Vec<Vec<Value>>, SecondaryMap<Value, Block>) {
    let (mut home, mut uses) = (SecondaryMap::with_default(Function::ENTRY), Vec::new());
    for &block in &cfg.order {
        let results = func.insts_in(&[block]).flat_map(InstData::results).collect::<Vec<_>>();
        func.blocks[block].params.iter().chain(&results).for_each(|&value| home[value] = block);
        let is_always_there = |value| func.is_literal(value) || func.def(value) == ValueDef::Param(Function::ENTRY);
        uses.extend(func.uses_in(block).filter(|&x| !is_always_there(x) && home[x] != block).map(|x| (x, block)));
    }
    uses.sort_unstable();
    let number: FxHashMap<Block, usize> = barriers.iter().zip(0..).map(|(&(_, after), index)| (after, index)).collect();
    let (mut live, mut seen) = (vec![Vec::new(); barriers.len()], SecondaryMap::<Block, Option<Value>>::new());
    for (value, block) in uses {
        let mut work = vec![block];
        while let Some(block) = work.pop() {
            if block != home[value] && seen[block].replace(value) != Some(value) {
                number.get(&block).inspect(|&&index| live[index].push(value));
                work.extend(cfg.predecessors(block));
            }
        }
    }
    (live, home)
}

/// How many instructions make each value from parameters and ids alone.
fn recomputation_costs(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, u32> {
    let mut costs = SecondaryMap::with_default(u32::MAX);
    func.params().iter().for_each(|&param| costs[param] = 0);
    for data in func.insts_in(&cfg.order).filter(|data| data.op.is_pure()) {
        let args = data.args.iter().filter(|&&arg| !func.is_literal(arg));
        costs[data.result()] = args.fold(1, |sum: u32, &arg| sum.saturating_add(costs[arg]));
    }
    costs
}

fn saved_type(ty: Type) -> Type {
    if ty.is_int() && ty.bits() < 32 { Type::I32 } else { ty }
}

fn saved_address(b: &mut Builder, base: Value, ty: Type, index: Value) -> (Value, Align) {
    let size = saved_type(ty).bytes().into();
    (element(b, base, index, size), Align::of(size))
}

fn recompute(b: &mut Builder, value: Value) -> Value {
    let Some(data) = b.func.producer(value).cloned() else { return value };
    let args: Values = data.args.iter().map(|&arg| recompute(b, arg)).collect();
    b.pure(data.op, data.flags, &args, b.ty(value))
}

impl Cutter {
    /// The piece, and the numbers that it may give as the next.
    fn piece(&self, number: usize) -> (Function, Vec<u64>) {
        let mut func = self.func.clone();
        let carried: Values = self.carried.iter().map(|&ty| func.add_param(Function::ENTRY, ty)).collect();
        func.result_types = [&[Type::I32], &self.carried[..]].concat();
        self.barriers.iter().for_each(|&(before, _)| func.blocks[before].terminator = Terminator::Unreachable);
        let (mut b, mut copies) = (Builder::new(&mut func, Function::ENTRY), Vec::new());
        if let Some(barrier) = number.checked_sub(1) {
            b.func.blocks[Function::ENTRY].insts.clear();
            if let Some([states, _]) = self.state {
                self.skip_unless_waiting(&mut b, states, number);
            }
            copies.extend(self.live[barrier].iter().map(|&value| (value, self.restore(&mut b, value, &carried))));
            b.jump(self.barriers[barrier].1, &[]);
        }
        let (cfg, mut successors) = (Cfg::new(b.func), Vec::new());
        let is_remade =
            |value: Value| cfg.is_reachable(self.home[value]) && (number == 0 || self.home[value] != Function::ENTRY);
        let ends = self.barriers.iter().zip(1..).map(|(&(before, _), next)| (before, next));
        let ends = ends.filter(|&(before, _)| number == 0 || before != Function::ENTRY);
        let returns = self.func.blocks.iter().filter(|(_, data)| matches!(data.terminator, Terminator::Return(_)));
        let returns = returns.map(|(block, _)| (block, 0));
        for (block, next) in ends.chain(returns).filter(|&(block, _)| cfg.is_reachable(block)) {
            b.block = block;
            let mut results: Values = [b.constant(Type::I32, next)].into_iter().chain(carried.clone()).collect();
            for &value in next.checked_sub(1).map_or(&[][..], |barrier| &self.live[barrier as usize]) {
                match self.keep[&value] {
                    Keep::Carry(index) => results[1 + index] = value,
                    Keep::Save { base, .. } if is_remade(value) => save(&mut b, base, value),
                    _ => {}
                }
            }
            if let Some([states, next_piece]) = self.state {
                save(&mut b, states, results[0]);
                if next != 0 {
                    b.store(next_piece, results[0], Align::of(4));
                }
                results[0] = b.i32(0);
            }
            b.ret(&results);
            successors.push(next);
        }
        successors.extend(self.state.map(|_| 0));
        successors.sort_unstable();
        successors.dedup();
        repair_ssa(&mut func, &copies);
        simplify(&mut func);
        (func, successors)
    }

    fn skip_unless_waiting(&self, b: &mut Builder, states: Value, number: usize) {
        let item = item_number(b);
        let (address, align) = saved_address(b, states, Type::I32, item);
        let state = b.load(Type::I32, address, align);
        let (waits, [resume, skip]) =
            (b.icmp_const(IntCond::Eq, state, number as u64), [(); 2].map(|()| b.func.add_block()));
        b.branch(waits, resume, skip);
        b.func.blocks[skip].terminator = Terminator::Return([b.i32(0)].into_iter().collect());
        b.block = resume;
    }

    fn restore(&self, b: &mut Builder, value: Value, carried: &[Value]) -> Value {
        let ty = b.ty(value);
        let restored = match self.keep[&value] {
            Keep::Recompute => recompute(b, value),
            Keep::Carry(index) => carried[index],
            Keep::Save { base, step } => {
                let index = if step.is_some() { intrinsic(b, GANG) } else { item_number(b) };
                let (address, align) = saved_address(b, base, ty, index);
                let saved = b.load(saved_type(ty), address, align);
                let first = b.cast(Op::Trunc, saved, ty);
                step.filter(|&step| step != 0).map_or(first, |step| add_lane_steps(b, first, step))
            }
        };
        // SSA repair needs a definition of its own for each value.
        let inst = b.inst(Op::Bitcast, Default::default(), &[restored], &[ty]);
        b.func.insts[inst].result()
    }
}

fn add_lane_steps(b: &mut Builder, first: Value, step: i64) -> Value {
    let (ty, lane) = (b.ty(first), intrinsic(b, LANE));
    let lane = match ty.bits() {
        64 => b.pure(Op::Sext, lanewise_kir::Flags::INDEX, &[lane], Type::I64),
        _ => b.cast(Op::Trunc, lane, ty),
    };
    let distance = b.mul_const(lane, step as u64);
    if ty.is_ptr() { b.ptr_add(first, distance) } else { b.add(first, distance) }
}

fn save(b: &mut Builder, base: Value, value: Value) {
    let (ty, item) = (b.ty(value), item_number(b));
    let (address, align) = saved_address(b, base, ty, item);
    let saved = b.cast(Op::Zext, value, saved_type(ty));
    b.store(address, saved, align);
}
