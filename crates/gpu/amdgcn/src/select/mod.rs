//! Instruction selection, in one walk over structured `kir`.
//!
//! An operation runs on the scalar unit if that has an instruction for it and all its operands are there. Every value
//! is selected where it stands; a user that can do better looks through it, and [`crate::prune`] drops what is left.
//! A 64-bit value is two separate registers until an instruction needs the pair. An `i1` is a lane mask whose bits
//! for inactive lanes mean nothing.

mod address;
mod buffers;
mod caches;
mod calls;
mod clocks;
mod control;
mod float;
mod images;
mod integer;
mod intrinsics;
mod lanes;
mod matrices;
mod memory;
mod operands;
mod pairs;
mod prologue;
mod wide;
mod words;

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Inst, Isa, Op as Machine};
use lanewise_kir::{Cfg, Function, GlobalId, InstData, Module, Op, Query, SecondaryMap, Slot, Space, Value, ValueDef};
use lanewise_opt::{Shape, Shapes, Structured, use_counts};
pub use prologue::{Input, Interface};
use rustc_hash::FxHashMap;

use self::operands::Cache;
use crate::mir::{Arg, Block, Code, Node, Role};
use crate::{Convention, Entry, Target};

/// Where a `kir` value is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Val {
    lo: Arg,
    hi: Arg,
    /// A narrow value lies this many bits up in `lo`.
    shift: u8,
    /// The bits above a narrow value are zero.
    clean: bool,
    /// Its instruction has absorbed another, so absorbing it in turn would save nothing.
    fused: bool,
}

impl From<Arg> for Val {
    fn from(arg: Arg) -> Val {
        Val { lo: arg, ..Val::default() }
    }
}

impl Val {
    fn pair(lo: Arg, hi: Arg) -> Val {
        Val { lo, hi, ..Val::default() }
    }

    /// One register, or the two halves of a pair.
    fn of(arg: Arg) -> Val {
        if arg.dwords() == 2 { Val::pair(arg.part(0), arg.part(1)) } else { arg.into() }
    }

    fn constant(bits: u64) -> Val {
        Val::pair(Arg::Const(bits as u32), Arg::Const((bits >> 32) as u32))
    }

    fn is_vector(self) -> bool {
        self.lo.is_vector() || self.hi.is_vector()
    }

    fn parts(self) -> impl Iterator<Item = Arg> {
        self.lo.parts().chain(self.hi.parts())
    }
}

pub struct Job<'a> {
    pub module: &'a Module,
    pub entries: &'a [Entry],
    pub entry: &'a Entry,
    pub target: &'a Target,
    pub structured: &'a Structured,
}

struct Selector<'a> {
    job: &'a Job<'a>,
    func: &'a Function,
    isa: Isa,
    shapes: Shapes,
    use_counts: SecondaryMap<Value, u32>,
    values: SecondaryMap<Value, Val>,
    /// The loop depth at which each value was selected.
    depths: SecondaryMap<Value, u32>,
    code: Code,
    current: usize,
    loop_depth: u32,
    cache: Cache,
    interface: Interface,
    inputs: FxHashMap<Input, Arg>,
    /// The SGPR that holds each dword of the kernel's arguments.
    kernel_arguments: FxHashMap<u32, Arg>,
    slots: SecondaryMap<Slot, Option<u32>>,
    lds: FxHashMap<GlobalId, u32>,
    nullable: Vec<Space>,
    /// The lanes of a pixel shader that are neither killed nor helpers, if that can differ from EXEC.
    live_lanes: Option<Arg>,
    whole_quads: bool,
    /// The function writes global memory somewhere.
    writes_memory: bool,
    /// A load here may see such a write.
    memory_changed: bool,
    /// No memory instruction has followed the last full wait in this block.
    settled: bool,
    uses_lds: bool,
    uses_flat_scratch: bool,
}

/// With `needs_scratch`, the prologue sets scratch up even if the source has no use for it.
pub fn select(job: &Job, needs_scratch: bool) -> Result<(Code, Interface)> {
    let func = &job.structured.func;
    let blocks = Cfg::new(func).order;
    let reaches_lds = |data: &InstData| {
        data.op.is_access() && matches!(func.ty(data.args[0]).space(), Some(Space::Local | Space::Generic))
    };
    let mut selector = Selector {
        job,
        func,
        isa: job.target.isa,
        shapes: shapes(job),
        use_counts: use_counts(func, &blocks),
        values: SecondaryMap::with_capacity(func.value_count()),
        depths: SecondaryMap::with_capacity(func.value_count()),
        code: Code { is_callable: job.entry.convention == Convention::Callable, ..Code::default() },
        current: 0,
        loop_depth: 0,
        cache: Cache::default(),
        interface: Interface::default(),
        inputs: FxHashMap::default(),
        kernel_arguments: FxHashMap::default(),
        slots: SecondaryMap::new(),
        lds: FxHashMap::default(),
        nullable: address::nullable_segments(func, &blocks),
        live_lanes: None,
        whole_quads: false,
        writes_memory: func.insts_in(&blocks).any(|data| memory::writes_global(func, data)),
        memory_changed: job.entry.convention != Convention::Kernel,
        settled: false,
        uses_lds: func.insts_in(&blocks).any(reaches_lds),
        uses_flat_scratch: false,
    };
    selector.code.blocks.push(Block::default());
    selector.start_block(&[0], &[0]);
    if needs_scratch || selector.code.is_callable {
        selector.scratch_resource();
    }
    selector.allocate_lds(&blocks)?;
    let received = selector.receive_parameters(&blocks)?;
    selector.choose_pixel_modes(&blocks);
    selector.sequence(&job.structured.body)?;
    selector.prologue(&received)?;
    Ok((selector.code, selector.interface))
}

fn shapes(job: &Job) -> Shapes {
    let func = &job.structured.func;
    let entry = job.entry;
    let is_uniform = entry
        .parameters
        .iter()
        .flat_map(|x| x.parts.iter().map(|_| x.in_sgprs || entry.convention == Convention::Kernel));
    let varying: Vec<Value> =
        func.params().iter().zip(is_uniform).filter(|(_, uniform)| !uniform).map(|(&x, _)| x).collect();
    Shapes::new(job.structured, &varying, None, |data| match data.op {
        Op::Query(Query::LocalId, _) => Some(Shape::Varying),
        Op::Intrinsic(symbol, _) => intrinsics::shape(&func.symbols[symbol]),
        _ => None,
    })
}

impl<'a> Selector<'a> {
    fn has(&self, op: Machine) -> bool {
        self.job.target.processor.has_instruction(op)
    }

    fn lacking(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::unsupported(format!("{what} on {}", self.job.target.processor.names[0]))
    }

    fn push(&mut self, node: Node) {
        self.cache.clock += 1;
        self.code.blocks[self.current].nodes.push(node);
    }

    fn effect(&mut self, inst: Inst, dst: &[Arg], src: &[Arg]) {
        self.push(Node::new(Role::Effect, inst, dst, src));
    }

    fn val(&self, value: Value) -> Val {
        let ty = self.func.ty(value);
        let sized = |lo, hi| if ty.bits() == 64 { Val::pair(lo, hi) } else { Val { clean: true, ..lo.into() } };
        match self.func.def(value) {
            ValueDef::Const(bits) if ty.is_bool() => Arg::Const((bits as u32).wrapping_neg()).into(),
            ValueDef::Const(bits) => sized(Arg::Const(bits as u32), Arg::Const((bits >> 32) as u32)),
            ValueDef::Undef => Val { clean: false, ..sized(Arg::Undef, Arg::Undef) },
            _ => self.values[value],
        }
    }

    fn define(&mut self, value: Value, val: impl Into<Val>) {
        self.values[value] = val.into();
        self.depths[value] = self.loop_depth;
    }

    /// The instruction that makes `value`, if taking it into its only user here saves it.
    fn absorbable(&self, value: Value) -> Option<&'a InstData> {
        let saves = self.use_counts[value] == 1 && self.depths[value] == self.loop_depth && !self.values[value].fused;
        self.func.producer(value).filter(|_| saves)
    }

    fn instruction(&mut self, data: &'a InstData) -> Result<()> {
        let first = data.args.first().map(|&arg| self.func.ty(arg));
        let result = data.results().next().map(|result| self.func.ty(result));
        let val = match data.op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Fence(..) | Op::Barrier => return self.memory(data),
            Op::Prefetch => return Ok(()),
            Op::Call(callee) => return self.call(callee, data),
            Op::Intrinsic(symbol, _) => return self.intrinsic(&self.func.symbols[symbol], data),
            Op::Query(query, axis) => self.query(query, axis, data.result())?,
            Op::SlotAddr(_) | Op::GlobalAddr(_) | Op::PtrAdd | Op::SpaceCast => self.pointer(data)?,
            Op::Bitcast => self.val(data.args[0]),
            Op::Select => self.select_value(data),
            _ if [first, result].into_iter().flatten().any(|ty| ty.is_float()) => self.float(data)?,
            _ => self.integer(data)?,
        };
        self.define(data.result(), val);
        Ok(())
    }

    fn cannot_select(&self, data: &InstData) -> Diagnostic {
        let types: Vec<_> =
            data.args.iter().copied().chain(data.results()).map(|x| self.func.ty(x).to_string()).collect();
        self.lacking(format!("the operation {:?} ({})", data.op, types.join(", ")))
    }
}
