//! One work-item's state and steps.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    AtomicOp, Block, Cfg, Dominators, EntityRef, FuncId, Function, Grid, Inst, InstData, Loops, Module, Op, PrimaryMap,
    Query, SecondaryMap, Slot, Terminator, Type, Value, eval, eval_atomic, eval_packed,
};
use smallvec::SmallVec;

use crate::Memory;
use crate::check::{Access, Races};

/// What all work-items share.
pub struct Program<'a> {
    module: &'a Module,
    layouts: PrimaryMap<FuncId, Layout>,
    private_bytes: usize,
}

/// Slots are static, as there is no recursion.
#[derive(Default)]
struct Layout {
    /// Where each value's first lane is among the registers.
    starts: Vec<u32>,
    /// The registers at the start: the constants.
    initial: Vec<u64>,
    slots: SecondaryMap<Slot, Option<u64>>,
    /// With sub-groups, each block's place in the order of the code.
    positions: SecondaryMap<Block, u32>,
    /// The last blocks of the loops that hold an operation of sub-groups.
    ends_round: SecondaryMap<Block, bool>,
}

impl Layout {
    fn find_meetings(&mut self, func: &Function) {
        let is_collective = |op| matches!(op, Op::Collective(..));
        if !func.has_op(is_collective) {
            return;
        }
        let cfg = Cfg::new(func);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        for &block in &cfg.order {
            self.positions[block] = cfg.position(block);
            if func.insts_in(&[block]).any(|data| is_collective(data.op)) {
                let latches = loops.around(block).flat_map(|id| &loops.all[id].latches);
                latches.for_each(|&latch| self.ends_round[latch] = true);
            }
        }
    }
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, memory: &mut Memory) -> Result<Self> {
        let mut layouts = PrimaryMap::new();
        let mut private_bytes = 0;
        let mut global_bits = SecondaryMap::with_default(64);
        for func in module.functions.values() {
            let mut layout = Layout::default();
            layout.find_meetings(func);
            for value in func.values() {
                layout.starts.push(layout.initial.len() as u32);
                layout.initial.extend((0..func.ty(value).lanes).map(|_| func.as_const(value).unwrap_or(0)));
            }
            for data in func.blocks.values().flat_map(|block| &block.insts).map(|&inst| &func.insts[inst]) {
                let bits = || func.ty(data.result()).bits();
                match data.op {
                    Op::SlotAddr(slot) if layout.slots[slot].is_none() => {
                        let name = format!("a private variable of `{}`", func.name);
                        let size = func.slots[slot].size;
                        layout.slots[slot] = Some(memory.add_private(&name, private_bytes, size, bits())?);
                        private_bytes += size;
                    }
                    Op::GlobalAddr(id) => global_bits[id] = bits(),
                    _ => {}
                }
            }
            layouts.push(layout);
        }
        let relocations = module.globals.values().flat_map(|global| &global.relocations);
        relocations
            .for_each(|pointer| global_bits[pointer.target] = global_bits[pointer.target].min(pointer.ty.bits()));
        let unbound: Vec<_> = module.globals.iter().filter(|&(id, _)| memory.globals[id].is_none()).collect();
        for &(id, global) in &unbound {
            memory.globals[id] = Some(memory.add_zeros(&format!("`{}`", global.name), global.size, global_bits[id])?);
        }
        for (id, global) in unbound {
            let mut data = global.data.clone();
            data.resize(global.size as usize, 0);
            for pointer in &global.relocations {
                let address = memory.globals[pointer.target].unwrap_or(0).wrapping_add_signed(pointer.addend);
                let size = pointer.ty.bytes() as usize;
                data[pointer.offset as usize..][..size].copy_from_slice(&address.to_le_bytes()[..size]);
            }
            let address = memory.globals[id].expect("it was made above");
            memory.bytes(&mut [], address, global.size).map_err(Diagnostic::invalid)?.copy_from_slice(&data);
        }
        Ok(Program { module, layouts, private_bytes: private_bytes as usize })
    }
}

struct Frame<'a> {
    func: &'a Function,
    layout: &'a Layout,
    registers: Vec<u64>,
    block: Block,
    next: usize,
}

impl Frame<'_> {
    fn lane(&self, value: Value, lane: usize) -> u64 {
        self.registers[self.layout.starts[value.index()] as usize + lane]
    }

    fn set(&mut self, value: Value, lane: usize, bits: u64) {
        self.registers[self.layout.starts[value.index()] as usize + lane] = bits & self.func.ty(value).mask();
    }

    /// Every lane of every value.
    fn read_all(&self, values: &[Value]) -> SmallVec<[u64; 16]> {
        values.iter().flat_map(|&x| (0..self.func.ty(x).lanes.into()).map(move |lane| self.lane(x, lane))).collect()
    }

    fn write_all(&mut self, values: impl Iterator<Item = Value>, bits: &[u64]) {
        let func = self.func;
        let places = values.flat_map(|value| (0..func.ty(value).lanes.into()).map(move |lane| (value, lane)));
        places.zip(bits).for_each(|((value, lane), &bits)| self.set(value, lane, bits));
    }
}

pub struct Item<'a> {
    program: &'a Program<'a>,
    grid: &'a Grid,
    group: [u64; 3],
    local: [u64; 3],
    /// Held only from its first step to its end.
    private: Vec<u8>,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    results: Vec<u64>,
}

/// Why a work-item does not go on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// It waits for its sub-group: at an operation, or at the end of a loop's round.
    Meeting {
        place: (u32, usize),
        operation: Option<Inst>,
    },
    Barrier,
    End,
}

type Step<T> = std::result::Result<T, String>;

impl<'a> Item<'a> {
    pub fn new(
        program: &'a Program,
        id: FuncId,
        args: &[u64],
        grid: &'a Grid,
        group: [u64; 3],
        local: [u64; 3],
    ) -> Self {
        let frame = Self::frame(program, id, args);
        Item { program, grid, group, local, private: Vec::new(), frame, callers: Vec::new(), results: Vec::new() }
    }

    fn frame(program: &'a Program, id: FuncId, args: &[u64]) -> Frame<'a> {
        let func = &program.module.functions[id];
        let layout = &program.layouts[id];
        let mut frame = Frame { func, layout, registers: layout.initial.clone(), block: Function::ENTRY, next: 0 };
        frame.write_all(func.params().iter().copied(), args);
        frame
    }

    pub fn global_id(&self) -> [u64; 3] {
        [0, 1, 2].map(|d| self.grid.query(Query::GlobalId, d, self.group, self.local))
    }

    /// The instruction at which the item has stopped.
    pub fn last_inst(&self) -> Inst {
        self.frame.func.blocks[self.frame.block].insts[self.frame.next - 1]
    }

    fn last_data(&self) -> &'a InstData {
        &self.frame.func.insts[self.last_inst()]
    }

    /// With the type of its first operand.
    pub fn last_op(&self) -> (Op, Type) {
        let data = self.last_data();
        (data.op, data.args.first().map_or(Type::I1, |&first| self.frame.func.ty(first)))
    }

    pub fn last_operand(&self, index: usize) -> u64 {
        self.frame.lane(self.last_data().args[index], 0)
    }

    pub fn set_last_result(&mut self, bits: u64) {
        self.frame.set(self.last_data().result(), 0, bits);
    }

    /// Gives the function's results.
    pub fn run_to_end(mut self, memory: &mut Memory) -> Result<Vec<u64>> {
        while self.run(memory, None)? != Stop::End {}
        Ok(self.results)
    }

    /// Tells `races` of each access to shared memory.
    pub fn run(&mut self, memory: &mut Memory, mut races: Option<&mut Races>) -> Result<Stop> {
        if self.private.is_empty() {
            self.private = vec![0; self.program.private_bytes];
        }
        loop {
            let func = self.frame.func;
            let block = &func.blocks[self.frame.block];
            if let Some(&inst) = block.insts.get(self.frame.next) {
                let data = &func.insts[inst];
                self.frame.next += 1;
                match data.op {
                    Op::Barrier => return Ok(Stop::Barrier),
                    Op::Collective(..) => {
                        let place = (self.frame.layout.positions[self.frame.block], self.frame.next);
                        return Ok(Stop::Meeting { place, operation: Some(inst) });
                    }
                    _ => {}
                }
                let outcome = match races.as_deref_mut().filter(|_| data.op.is_access()) {
                    Some(races) => self.watched_step(data, memory, races),
                    None => self.step(data, memory),
                };
                outcome.map_err(|fault| self.error(fault).at(self.program.module.place(data.span)))?;
                continue;
            }
            if self.frame.layout.ends_round[self.frame.block] && self.frame.next == block.insts.len() {
                self.frame.next += 1;
                let place = (self.frame.layout.positions[self.frame.block], self.frame.next);
                return Ok(Stop::Meeting { place, operation: None });
            }
            let edge = match &block.terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => &edges[usize::from(self.frame.lane(*condition, 0) == 0)],
                Terminator::Unreachable => {
                    let error = self.error(format!("unreachable code in `{}` was reached", func.name));
                    return Err(error.at(self.program.module.place(func.span)));
                }
                Terminator::Return(values) => {
                    let results = self.frame.read_all(values);
                    let Some(caller) = self.callers.pop() else {
                        self.results = results.to_vec();
                        self.private = Vec::new();
                        self.frame.registers = Vec::new();
                        return Ok(Stop::End);
                    };
                    let call = caller.func.blocks[caller.block].insts[caller.next - 1];
                    self.frame = caller;
                    self.frame.write_all(self.frame.func.insts[call].results(), &results);
                    continue;
                }
            };
            let args = self.frame.read_all(&edge.args);
            self.frame.write_all(func.blocks[edge.block].params.iter().copied(), &args);
            self.frame.block = edge.block;
            self.frame.next = 0;
        }
    }

    fn error(&self, fault: String) -> Diagnostic {
        let [x, y, z] = self.global_id();
        let kernel = &self.callers.first().unwrap_or(&self.frame).func.name;
        Diagnostic::invalid(format!("in `{kernel}`, work-item ({x}, {y}, {z}): {fault}"))
    }

    fn read(&mut self, memory: &mut Memory, address: u64, ty: Type) -> Step<u64> {
        let bytes = memory.bytes(&mut self.private, address, ty.bytes().into()).map_err(|at| format!("a read {at}"))?;
        Ok(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn writable<'m>(&'m mut self, memory: &'m mut Memory, address: u64, size: u64) -> Step<&'m mut [u8]> {
        memory.bytes(&mut self.private, address, size).map_err(|at| format!("a write {at}"))
    }

    fn write(&mut self, memory: &mut Memory, address: u64, ty: Type, bits: u64) -> Step<()> {
        let size = ty.bytes();
        self.writable(memory, address, size.into())?.copy_from_slice(&bits.to_le_bytes()[..size as usize]);
        Ok(())
    }

    fn watched_step(&mut self, data: &InstData, memory: &mut Memory, races: &mut Races) -> Step<()> {
        let func = self.frame.func;
        let address = self.frame.lane(data.args[0], 0);
        let values: Vec<Value> =
            if data.results().len() > 0 { data.results().collect() } else { data.args[1..].into() };
        let size = values.iter().map(|&value| u64::from(func.ty(value).bytes())).sum();
        let before = memory.bytes(&mut self.private, address, size).map(|bytes| bytes.to_vec());
        self.step(data, memory)?;
        let Some(space) = func.ty(data.args[0]).space().filter(|_| !memory.is_private(address)) else { return Ok(()) };
        let after = memory.bytes(&mut self.private, address, size)?.to_vec();
        let access = Access { op: data.op, space, address, span: data.span, bytes: [&before?, &after] };
        races.record(access, self.program.module, |address| memory.describe(address))
    }

    fn step(&mut self, data: &InstData, memory: &mut Memory) -> Step<()> {
        let func = self.frame.func;
        let args = &data.args[..];
        let first = args.first().map_or(0, |&arg| self.frame.lane(arg, 0));
        let element = |ty: Type, index: usize| first.wrapping_add(u64::from(ty.bytes()) * index as u64);
        match data.op {
            Op::Fence(..) | Op::Prefetch => {}
            Op::Load(_) => {
                for (index, result) in data.results().enumerate() {
                    let bits = self.read(memory, element(func.ty(result), index), func.ty(result))?;
                    self.frame.set(result, 0, bits);
                }
            }
            Op::Store(_) => {
                for (index, &value) in args[1..].iter().enumerate() {
                    self.write(memory, element(func.ty(value), index), func.ty(value), self.frame.lane(value, 0))?;
                }
            }
            Op::StoreLanes => {
                let ty = func.ty(args[1]);
                for lane in 0..ty.lanes.into() {
                    if self.frame.lane(args[2], lane) != 0 {
                        self.write(memory, element(ty, lane), ty, self.frame.lane(args[1], lane))?;
                    }
                }
            }
            Op::LoadPlanes | Op::StorePlanes => self.move_planes(data, first, memory)?,
            op if op.is_packed_only() => {
                let lanes: Vec<Vec<u64>> = args.iter().map(|&arg| self.frame.read_all(&[arg]).to_vec()).collect();
                self.frame.write_all(data.results(), &eval_packed(func, data, &lanes).expect("each has a meaning"));
            }
            Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => match [1, 2].map(|i| self.frame.lane(args[i], 0)) {
                [_, 0] => {}
                [byte, size] if matches!(data.op, Op::MemSet(_)) => {
                    self.writable(memory, first, size)?.fill(byte as u8)
                }
                [source, size] => {
                    let bytes = memory.bytes(&mut self.private, source, size).map_err(|at| format!("a read {at}"))?;
                    let bytes = bytes.to_vec();
                    self.writable(memory, first, size)?.copy_from_slice(&bytes);
                }
            },
            Op::Atomic(op, ..) => {
                let ty = func.ty(data.results().next().unwrap_or_else(|| args[1]));
                let old = self.read(memory, first, ty)?;
                if op != AtomicOp::Load {
                    self.write(memory, first, ty, eval_atomic(op, ty, old, &self.frame.read_all(&args[1..])))?;
                }
                self.frame.write_all(data.results(), &[old]);
            }
            Op::Call(id) => {
                let callee = &self.program.module.functions[id];
                if callee.external || self.callers.len() >= self.program.layouts.len() {
                    let kind = if callee.external { "undefined" } else { "recursive" };
                    return Err(format!("a call of the {kind} function `{}`", callee.name));
                }
                let frame = Self::frame(self.program, id, &self.frame.read_all(args));
                self.callers.push(std::mem::replace(&mut self.frame, frame));
            }
            Op::Intrinsic(symbol, _) => return Err(format!("`{}` exists only on its target", func.symbols[symbol])),
            _ => {
                for lane in 0..func.ty(data.result()).lanes.into() {
                    let bits = self.lane_of_result(data, lane, memory)?;
                    self.frame.set(data.result(), lane, bits);
                }
            }
        }
        Ok(())
    }

    fn move_planes(&mut self, data: &InstData, address: u64, memory: &mut Memory) -> Step<()> {
        let planes: Vec<Value> = data.args[1..].iter().copied().chain(data.results()).collect();
        let ty = self.frame.func.ty(planes[0]);
        for (element, &plane) in planes.iter().cycle().take(planes.len() * usize::from(ty.lanes)).enumerate() {
            let address = address.wrapping_add(element as u64 * u64::from(ty.bytes()));
            let lane = element / planes.len();
            if data.op == Op::StorePlanes {
                self.write(memory, address, ty, self.frame.lane(plane, lane))?;
            } else {
                let bits = self.read(memory, address, ty)?;
                self.frame.set(plane, lane, bits);
            }
        }
        Ok(())
    }

    fn lane_of_result(&mut self, data: &InstData, lane: usize, memory: &mut Memory) -> Step<u64> {
        let func = self.frame.func;
        let frame = &self.frame;
        let ty = func.ty(data.result());
        let arg = |index: usize, lane| frame.lane(data.args[index], lane);
        Ok(match data.op {
            Op::Query(query, dimension) => self.grid.query(query, dimension, self.group, self.local),
            Op::SlotAddr(slot) => frame.layout.slots[slot].expect("each slot in use has an address"),
            Op::GlobalAddr(id) => memory.globals[id].expect("each global has an address"),
            Op::Splat => arg(0, 0),
            Op::Lanes(table) => func.tables[table][lane],
            Op::Shuffle(table) => frame.read_all(&data.args)[func.tables[table][lane] as usize],
            Op::Permute => arg(0, arg(1, lane) as usize % usize::from(ty.lanes)),
            Op::AnyLane => frame.read_all(&data.args).contains(&1).into(),
            Op::MaskBits => frame.read_all(&data.args).iter().rev().fold(0, |bits, bit| bits << 1 | bit),
            Op::LoadLanes | Op::Gather(_) if arg(data.args.len() - 1, lane) == 0 => 0,
            Op::LoadLanes => self.read(memory, arg(0, 0).wrapping_add(lane as u64 * u64::from(ty.bytes())), ty)?,
            Op::Gather(scale) => {
                let offset = func.ty(data.args[1]).signed(arg(1, lane)).wrapping_mul(scale.into());
                self.read(memory, arg(0, 0).wrapping_add_signed(offset), ty)?
            }
            op => {
                let args: SmallVec<[_; 3]> = data.args.iter().map(|&x| (func.ty(x), frame.lane(x, lane))).collect();
                eval(op, ty, &args).expect("the rest work lane by lane")
            }
        })
    }
}
