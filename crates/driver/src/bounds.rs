//! Guards every memory access with a check against the object that its pointer came from.
//!
//! Needs inlined calls. A pointer whose object is not known must lie inside some object of its address space. A read
//! that fails gives zero and a write that fails vanishes; with [`Bounds::Report`], the work-item also remembers its first
//! fault and, when it ends, offers it to the fault buffer.

use lanewise_base::{Diagnostic, Span};
use lanewise_kir::{
    self as kir, Align, AtomicOp, Block, Builder, Cfg, Flags, Function, Heat, InstData, IntCond, Interface,
};
use lanewise_kir::{Op, Ordering, Param, Query, Scope, SecondaryMap, Space, Terminator, Type, Value, ValueDef, Values};
use lanewise_opt as opt;
use rustc_hash::FxHashMap;

use crate::{Bounds, Kernel};

/// Slots of 8 bytes: one more than the index of a [`Site`], the offset, the object's size and the global id.
pub const FAULT_BUFFER_BYTES: usize = 48;

/// An access that may fail.
#[derive(Clone, Debug)]
pub struct Site {
    span: Span,
    is_write: bool,
    bytes: u64,
    /// What a message calls the object, if it is known.
    object: Option<String>,
}

impl Kernel {
    /// The fault that a launch left in its fault buffer.
    pub fn fault(&self, buffer: &[u8]) -> Option<Diagnostic> {
        let slots: Vec<u64> = buffer.as_chunks().0.iter().map(|&slot| u64::from_le_bytes(slot)).collect();
        let &[number, offset, size, x, y, z] = &slots[..] else { return None };
        let Site { span, is_write, bytes, object } = self.sites.get((number as usize).checked_sub(1)?)?;
        let what = match object {
            Some(object) => format!("at offset {} is out of bounds: {object} has {size} bytes", offset as i64),
            None => "is out of bounds: it is in no buffer or variable".into(),
        };
        let (kernel, access) = (&self.interface.name, if *is_write { "write" } else { "read" });
        let message = format!("in `{kernel}`, work-item ({x}, {y}, {z}): a {access} of {bytes} bytes {what}");
        Some(Diagnostic::invalid(message).at(self.module.place(*span)))
    }
}

#[derive(Clone)]
struct Object {
    /// A parameter, or the operation that gives its address.
    base: Result<Value, Op>,
    ty: Type,
    size: Value,
    name: String,
}

struct Checker {
    objects: Vec<Object>,
    object_at: FxHashMap<Result<Value, Op>, usize>,
    /// Each pointer's root and its distance from it, as far as they have been needed.
    offsets: FxHashMap<Value, (Value, Value)>,
    sites: Vec<Site>,
    /// The work-item's record of its fault: three `i64`s of private memory.
    record: Option<Value>,
    /// Where a work-item goes that must not run on with a made-up value, and the values that it could loop on.
    exit: Option<(Block, SecondaryMap<Value, bool>)>,
}

const WORD: Type = Type::I64;

pub fn add_checks(func: &mut Function, module: &kir::Module, interface: &mut Interface, mode: Bounds) -> Vec<Site> {
    // These promise that nothing overflows, which is what is in doubt.
    let promises = Flags::INBOUNDS | Flags::NSW | Flags::NUW | Flags::INDEX;
    func.insts.values_mut().for_each(|data| data.flags = data.flags.without(promises));
    opt::prepare(func);
    opt::resolve_pointers(func, None);

    let objects = objects(func, module, interface);
    let object_at = objects.iter().enumerate().map(|(index, object)| (object.base, index)).collect();
    let mut checker =
        Checker { objects, object_at, offsets: FxHashMap::default(), sites: Vec::new(), record: None, exit: None };
    let exit = (mode == Bounds::Report).then(|| checker.prepare_reports(func));
    opt::rewrite(func, |b, data| checker.guard(b, data));
    if let Some((exit, record)) = exit.zip(checker.record) {
        let is_narrow = checker.objects.iter().any(|object| object.ty == Type::ptr32(Space::Global));
        let buffer = func.add_param(
            Function::ENTRY,
            if is_narrow { Type::ptr32(Space::Global) } else { Type::ptr64(Space::Global) },
        );
        interface.params.push(Param::FaultBuffer);
        publish(&mut Builder::new(func, exit), record, buffer);
    }
    opt::run_pass("bounds", func, |_| true);
    checker.sites
}

/// Adds a parameter for the size of each argument.
fn objects(func: &mut Function, module: &kir::Module, interface: &mut Interface) -> Vec<Object> {
    let mut objects = Vec::new();
    for (param, value) in interface.params.clone().into_iter().zip(func.params().to_vec()) {
        let ty = func.ty(value);
        let (size, name) = match param {
            Param::Pointer { argument } => {
                interface.params.push(Param::Size { argument });
                (func.add_param(Function::ENTRY, ty.as_int()), format!("`{}`", interface.arguments[argument].name))
            }
            Param::PrintBuffer => {
                (func.constant(ty.as_int(), kir::PRINT_BUFFER_BYTES as u64), "the print buffer".into())
            }
            _ => continue,
        };
        objects.push(Object { base: Ok(value), ty, size, name });
    }
    let addresses = func
        .insts_in(&Cfg::new(func).order)
        .filter(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)))
        .map(|data| (data.op, func.ty(data.result())))
        .collect::<Vec<_>>();
    let relocations = module.globals.values().flat_map(|global| &global.relocations);
    let mut seen = rustc_hash::FxHashSet::default();
    for (op, ty) in addresses.into_iter().chain(relocations.map(|pointer| (Op::GlobalAddr(pointer.target), pointer.ty)))
    {
        let (size, name) = match op {
            _ if !seen.insert(op) => continue,
            Op::GlobalAddr(id) => (module.globals[id].size, format!("`{}`", module.globals[id].name)),
            Op::SlotAddr(slot) => (func.slots[slot].size, "a private variable".into()),
            _ => continue,
        };
        objects.push(Object { base: Err(op), ty, size: func.constant(ty.as_int(), size), name });
    }
    objects
}

/// The values that some branch depends on.
fn steering_values(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let (mut incoming, mut pending) = (SecondaryMap::<Value, Values>::new(), Vec::new());
    for terminator in cfg.order.iter().map(|&block| &func.blocks[block].terminator) {
        pending.extend(terminator.operands());
        for edge in terminator.edges() {
            func.blocks[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
    }
    let mut steers = SecondaryMap::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut steers[value], true) {
            pending.extend(func.producer(value).map_or(&incoming[value], |data| &data.args));
        }
    }
    steers
}

fn publish(b: &mut Builder, record: Value, buffer: Value) {
    let (align, zero) = (Align::of(8), b.i32(0));
    let mut slots = b.load_many(WORD, 3, record, align, Flags::NONE);
    let number = b.resize(slots.remove(0), Type::I32, false);
    let has_failed = b.icmp(IntCond::Ne, number, zero);
    b.if_then(has_failed, &[], |b| {
        b.func.blocks[b.block].heat = Heat::Cold;
        let claim = Op::Atomic(AtomicOp::CompareSwap, Ordering::Relaxed, Scope::Device);
        let earlier = b.emit(claim, Flags::NONE, &[buffer, zero, number], &[Type::I32])[0];
        let is_first = b.icmp(IntCond::Eq, earlier, zero);
        b.if_then(is_first, &[], |b| {
            b.func.blocks[b.block].heat = Heat::Cold;
            slots.extend((0..3).map(|axis| b.pure(Op::Query(Query::GlobalId, axis), Flags::NONE, &[], WORD)));
            let rest = b.ptr_add_const(buffer, 8);
            b.store_many(rest, &slots, align, Flags::NONE);
            Values::new()
        })
    });
    b.ret(&[]);
}

impl Checker {
    /// Gives the function a record, and one block through which every work-item leaves.
    fn prepare_reports(&mut self, func: &mut Function) -> Block {
        let (cfg, exit, slot) = (Cfg::new(func), func.add_block(), func.add_slot(24, Align::of(8)));
        // A work-item that left early would keep its group waiting at a barrier.
        let may_leave = !func.insts_in(&cfg.order).any(|data| data.op == Op::Barrier);
        self.exit = may_leave.then(|| (exit, steering_values(func, &cfg)));
        for &block in &cfg.order {
            if let terminator @ Terminator::Return(_) = &mut func.blocks[block].terminator {
                *terminator = Terminator::Jump(exit.into());
            }
        }
        let body = std::mem::take(&mut func.blocks[Function::ENTRY].insts);
        let mut b = Builder::new(func, Function::ENTRY);
        let (record, zero) = (b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private)), b.i64(0));
        b.store_many(record, &[zero; 3], Align::of(8), Flags::NONE);
        func.blocks[Function::ENTRY].insts.extend(body);
        self.record = Some(record);
        exit
    }

    /// Notes each pointer's distance from its root as the pointer is made.
    fn track(&mut self, b: &mut Builder, data: &InstData) {
        let (root, offset) = self.origin(b, data.args[0]);
        let offset = match data.op {
            Op::PtrAdd => {
                let step = b.resize(data.args[1], b.ty(offset), true);
                b.add(offset, step)
            }
            _ => offset,
        };
        self.offsets.insert(data.result(), (root, offset));
    }

    fn origin(&self, b: &mut Builder, pointer: Value) -> (Value, Value) {
        self.offsets.get(&pointer).copied().unwrap_or_else(|| (pointer, b.constant(b.ty(pointer).as_int(), 0)))
    }

    fn is_inside(b: &mut Builder, offset: Value, bytes: u64, size: Value) -> Value {
        let limit = b.op_const(Op::USubSat, size, bytes - 1);
        b.icmp(IntCond::Ult, offset, limit)
    }

    fn is_in_any_object(&self, b: &mut Builder, pointer: Value, bytes: u64) -> Value {
        let ty = b.ty(pointer);
        let may_hold = |object: &&Object| object.ty == ty || ty.space() == Some(Space::Generic);
        self.objects.iter().filter(may_hold).fold(b.bool(false), |any, object| {
            let base = object.base.unwrap_or_else(|op| b.pure(op, Flags::NONE, &[], object.ty));
            let base = b.cast(Op::SpaceCast, base, ty);
            let [address, base] = [pointer, base].map(|pointer| b.bitcast(pointer, ty.as_int()));
            let (offset, size) = (b.sub(address, base), b.resize(object.size, ty.as_int(), false));
            let inside = Self::is_inside(b, offset, bytes, size);
            b.or(any, inside)
        })
    }

    fn guard(&mut self, b: &mut Builder, data: &InstData) -> Option<Values> {
        if matches!(data.op, Op::PtrAdd | Op::SpaceCast) {
            self.track(b, data);
        }
        let pointer = *data.args.first().filter(|&&pointer| data.op.is_access() && Some(pointer) != self.record)?;
        let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
        let stored = data.args[1..].iter().map(|&value| b.ty(value).bytes());
        let bytes =
            u64::from(if types.is_empty() { stored.sum::<u32>() } else { types.iter().map(|ty| ty.bytes()).sum() });

        let (root, offset) = self.origin(b, pointer);
        let base = match b.func.def(root) {
            ValueDef::Result(inst) => Err(b.func.insts[inst].op),
            _ => Ok(root),
        };
        let object = self.object_at.get(&base).map(|&index| self.objects[index].clone());
        let inside = match &object {
            Some(object) => Self::is_inside(b, offset, bytes, object.size),
            None => self.is_in_any_object(b, pointer, bytes),
        };
        if b.func.as_const(inside) == Some(1) {
            return None;
        }
        let zeros: Values = types.iter().map(|&ty| b.constant(ty, 0)).collect();
        let (access, failure, (join, results)) = (b.func.add_block(), b.func.add_block(), b.new_block(&types));
        b.branch(inside, access, failure);

        b.block = failure;
        b.func.blocks[failure].heat = Heat::FailedCheck;
        if let Some(record) = self.record {
            let size = object.as_ref().map_or(offset, |object| object.size);
            let is_write = !matches!(data.op, Op::Load(_) | Op::Atomic(AtomicOp::Load, ..));
            self.sites.push(Site { span: data.span, is_write, bytes, object: object.map(|object| object.name) });
            let new = [b.i64(self.sites.len() as i64), b.resize(offset, WORD, true), b.resize(size, WORD, false)];
            let old = b.load_many(WORD, 3, record, Align::of(8), Flags::NONE);
            let is_first = b.icmp_const(IntCond::Eq, old[0], 0);
            let kept: Values = new.into_iter().zip(old).map(|(new, old)| b.select(is_first, new, old)).collect();
            b.store_many(record, &kept, Align::of(8), Flags::NONE);
        }
        match &self.exit {
            Some((exit, steers)) if data.results().any(|result| steers[result]) => b.jump(*exit, &[]),
            _ => b.jump(join, &zeros),
        }

        b.block = access;
        let values = b.emit(data.op, data.flags, &data.args, &types);
        b.jump(join, &values);
        b.block = join;
        Some(results)
    }
}
