//! Guards every memory access with a check against the object that its pointer came from.
//!
//! Needs inlined calls. A pointer whose object is not known must lie inside some object of its address space. A read
//! that fails gives zero and a write that fails vanishes; with [`Bounds::Report`], the work-item also remembers its first
//! fault and, when it ends, offers it to the fault buffer.

use std::str::FromStr;

use lanewise_base::{Diagnostic, Result, Span};
use lanewise_kir::{
    self as kir, Align, AtomicOp, Block, Builder, Cfg, Flags, Function, Heat, InstData, IntCond, Interface,
};
use lanewise_kir::{Op, Ordering, Param, Query, Scope, SecondaryMap, Space, Terminator, Type, Value, ValueDef, Values};
use lanewise_opt as opt;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Kernel;

/// What compiled code does on an access outside its buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bounds {
    /// Nothing is checked.
    #[default]
    Off,
    /// Reads give zero and writes vanish.
    Zero,
    /// The launch fails and names the access.
    Report,
}

impl FromStr for Bounds {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Bounds> {
        match text {
            "off" => Ok(Bounds::Off),
            "zero" => Ok(Bounds::Zero),
            "report" => Ok(Bounds::Report),
            _ => Err(Diagnostic::invalid(format!("`{text}` is no bounds mode")).help("use off, zero or report")),
        }
    }
}

/// Slots of 8 bytes: one more than the number of the access, the offset, the object's size and the global id.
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
    /// Adds the checks, and the parameters that they need: each buffer's size, and for reports the fault buffer.
    pub fn check_bounds(&mut self, mode: Bounds) {
        if mode == Bounds::Off {
            return;
        }
        let id = self.interface.function;
        let mut func = std::mem::take(&mut self.module.functions[id]);
        self.sites = add_checks(&mut func, &self.module, &mut self.interface, mode);
        self.module.functions[id] = func;
    }

    /// The fault that a launch left in its fault buffer.
    pub fn fault(&self, buffer: &[u8]) -> Option<Diagnostic> {
        let slots: Vec<u64> = buffer.as_chunks().0.iter().map(|&slot| u64::from_le_bytes(slot)).collect();
        let &[number, offset, size, x, y, z] = &slots[..] else { return None };
        let Site { span, is_write, bytes, object } = self.sites.get((number as usize).checked_sub(1)?)?;
        let what = match object {
            Some(object) => format!("at offset {} is out of bounds: {object} has {size} bytes", offset as i64),
            None => "is out of bounds: it is in no buffer or variable".into(),
        };
        let kernel = &self.interface.name;
        let access = if *is_write { "write" } else { "read" };
        let message = format!("in `{kernel}`, work-item ({x}, {y}, {z}): a {access} of {bytes} bytes {what}");
        Some(Diagnostic::invalid(message).at(self.module.place(*span)))
    }
}

/// Where an object's address comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Param(Value),
    /// The operation that gives the address of a global or a slot.
    Variable(Op),
}

impl Base {
    fn of_root(func: &Function, root: Value) -> Base {
        match func.def(root) {
            ValueDef::Result(inst) => Base::Variable(func.insts[inst].op),
            _ => Base::Param(root),
        }
    }
}

/// A buffer or a variable.
#[derive(Clone)]
struct Object {
    base: Base,
    ty: Type,
    size: Value,
    name: String,
}

struct Checker {
    objects: Vec<Object>,
    object_at: FxHashMap<Base, usize>,
    /// Each pointer's root and its distance from it, as far as they have been needed.
    offsets: FxHashMap<Value, (Value, Value)>,
    sites: Vec<Site>,
    /// The work-item's record of its fault: three `i64`s of private memory.
    record: Option<Value>,
    early_exit: Option<EarlyExit>,
}

/// A work-item must not run on with a made-up value that it could loop on.
struct EarlyExit {
    block: Block,
    /// The values that some branch depends on.
    steers: SecondaryMap<Value, bool>,
}

const WORD: Type = Type::I64;

fn add_checks(func: &mut Function, module: &kir::Module, interface: &mut Interface, mode: Bounds) -> Vec<Site> {
    // These promise that nothing overflows, which is what is in doubt.
    let promises = Flags::INBOUNDS | Flags::NSW | Flags::NUW | Flags::INDEX;
    func.insts.values_mut().for_each(|data| data.flags = data.flags.without(promises));
    opt::prepare(func);
    opt::resolve_pointers(func, None);

    let objects = objects(func, module, interface);
    let object_at = objects.iter().enumerate().map(|(index, object)| (object.base, index)).collect();
    let mut checker = Checker {
        objects,
        object_at,
        offsets: FxHashMap::default(),
        sites: Vec::new(),
        record: None,
        early_exit: None,
    };
    let exit = (mode == Bounds::Report).then(|| checker.prepare_reports(func));
    opt::rewrite(func, |b, data| checker.guard(b, data));
    if let Some((exit, record)) = exit.zip(checker.record) {
        let is_narrow = checker.objects.iter().any(|object| object.ty == Type::ptr32(Space::Global));
        let ty = if is_narrow { Type::ptr32(Space::Global) } else { Type::ptr64(Space::Global) };
        let buffer = func.add_param(Function::ENTRY, ty);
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
        objects.push(Object { base: Base::Param(value), ty, size, name });
    }
    let addresses = func
        .insts_in(&Cfg::new(func).order)
        .filter(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)))
        .map(|data| (data.op, func.ty(data.result())))
        .collect::<Vec<_>>();
    let relocations = module.globals.values().flat_map(|global| &global.relocations);
    let pointed_to = relocations.map(|pointer| (Op::GlobalAddr(pointer.target), pointer.ty));
    let mut seen = FxHashSet::default();
    for (op, ty) in addresses.into_iter().chain(pointed_to) {
        let (size, name) = match op {
            _ if !seen.insert(op) => continue,
            Op::GlobalAddr(id) => (module.globals[id].size, format!("`{}`", module.globals[id].name)),
            Op::SlotAddr(slot) => (func.slots[slot].size, "a private variable".into()),
            _ => continue,
        };
        objects.push(Object { base: Base::Variable(op), ty, size: func.constant(ty.as_int(), size), name });
    }
    objects
}

/// The values that some branch depends on.
fn steering_values(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut incoming = SecondaryMap::<Value, Values>::new();
    let mut pending = Vec::new();
    for terminator in cfg.order.iter().map(|&block| &func.blocks[block].terminator) {
        pending.extend(terminator.operands());
        for edge in terminator.edges() {
            func.blocks[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
    }
    // A callee may branch on any argument.
    pending.extend(func.insts_in(&cfg.order).filter(|data| matches!(data.op, Op::Call(_))).flat_map(|data| &data.args));
    let mut steers = SecondaryMap::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut steers[value], true) {
            pending.extend(func.producer(value).map_or(&incoming[value], |data| &data.args));
        }
    }
    steers
}

/// Ends the work-item. If it has a fault and is the first that has one, it fills the fault buffer.
fn publish(b: &mut Builder, record: Value, buffer: Value) {
    let align = Align::of(8);
    let zero = b.i32(0);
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

/// Writes a fault to the work-item's record, unless that has one already.
fn record_if_first(b: &mut Builder, record: Value, fault: [Value; 3]) {
    let old = b.load_many(WORD, 3, record, Align::of(8), Flags::NONE);
    let is_first = b.icmp_const(IntCond::Eq, old[0], 0);
    let kept: Values = fault.into_iter().zip(old).map(|(new, old)| b.select(is_first, new, old)).collect();
    b.store_many(record, &kept, Align::of(8), Flags::NONE);
}

impl Checker {
    /// Gives the function a record, and one block through which every work-item leaves.
    fn prepare_reports(&mut self, func: &mut Function) -> Block {
        let cfg = Cfg::new(func);
        let exit = func.add_block();
        let slot = func.add_slot(24, Align::of(8));
        // A work-item that left early would keep its group waiting at a barrier.
        let may_leave = !func.has_op(|op| matches!(op, Op::Barrier | Op::Collective(..)));
        self.early_exit = may_leave.then(|| EarlyExit { block: exit, steers: steering_values(func, &cfg) });
        for &block in &cfg.order {
            if let terminator @ Terminator::Return(_) = &mut func.blocks[block].terminator {
                *terminator = Terminator::Jump(exit.into());
            }
        }
        let body = std::mem::take(&mut func.blocks[Function::ENTRY].insts);
        let mut b = Builder::new(func, Function::ENTRY);
        let record = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
        let zero = b.i64(0);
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
            let base = match object.base {
                Base::Param(param) => param,
                Base::Variable(op) => b.pure(op, Flags::NONE, &[], object.ty),
            };
            let base = b.cast(Op::SpaceCast, base, ty);
            let [address, base] = [pointer, base].map(|pointer| b.bitcast(pointer, ty.as_int()));
            let offset = b.sub(address, base);
            let size = b.resize(object.size, ty.as_int(), false);
            let inside = Self::is_inside(b, offset, bytes, size);
            b.or(any, inside)
        })
    }

    /// Replaces an access by a branch around it, unless it is plainly inside its object.
    fn guard(&mut self, b: &mut Builder, data: &InstData) -> Option<Values> {
        if matches!(data.op, Op::PtrAdd | Op::SpaceCast) {
            self.track(b, data);
        }
        let pointer = *data.args.first().filter(|&&pointer| data.op.is_access() && Some(pointer) != self.record)?;
        let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
        let stored = data.args[1..].iter().map(|&value| b.ty(value).bytes());
        let loaded = types.iter().map(|ty| ty.bytes());
        let bytes: u32 = if types.is_empty() { stored.sum() } else { loaded.sum() };
        let bytes = u64::from(bytes);

        let (root, offset) = self.origin(b, pointer);
        let base = Base::of_root(b.func, root);
        let object = self.object_at.get(&base).map(|&index| self.objects[index].clone());
        let inside = match &object {
            Some(object) => Self::is_inside(b, offset, bytes, object.size),
            None => self.is_in_any_object(b, pointer, bytes),
        };
        if b.func.as_const(inside) == Some(1) {
            return None;
        }
        let zeros: Values = types.iter().map(|&ty| b.constant(ty, 0)).collect();
        let access = b.func.add_block();
        let failure = b.func.add_block();
        let (join, results) = b.new_block(&types);
        b.branch(inside, access, failure);

        b.block = failure;
        b.func.blocks[failure].heat = Heat::FailedCheck;
        if let Some(record) = self.record {
            let size = object.as_ref().map_or(offset, |object| object.size);
            let is_write = !matches!(data.op, Op::Load(_) | Op::Atomic(AtomicOp::Load, ..));
            self.sites.push(Site { span: data.span, is_write, bytes, object: object.map(|object| object.name) });
            let number = b.i64(self.sites.len() as i64);
            let offset = b.resize(offset, WORD, true);
            let size = b.resize(size, WORD, false);
            record_if_first(b, record, [number, offset, size]);
        }
        match &self.early_exit {
            Some(exit) if data.results().any(|result| exit.steers[result]) => b.jump(exit.block, &[]),
            _ => b.jump(join, &zeros),
        }

        b.block = access;
        let values = b.emit(data.op, data.flags, &data.args, &types);
        b.jump(join, &values);
        b.block = join;
        Some(results)
    }
}
