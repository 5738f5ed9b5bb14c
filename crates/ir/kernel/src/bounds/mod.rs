//! Guards every memory access with a check against the object that its pointer came from.
//!
//! Needs inlined calls. A pointer whose object is not known must lie inside some object of its address space. A read
//! that fails gives zero and a write that fails vanishes; with [`Bounds::Report`], the first fault to reach
//! the fault buffer stays there.

mod report;

use std::str::FromStr;

use lanewise_base::{Diagnostic, Result, Span};
use lanewise_kir::{self as kir, AtomicOp, Builder, Cfg, Flags, Function, Heat, InstData, IntCond, Interface};
use lanewise_kir::{Op, Param, Space, Type, Value, ValueDef, Values};
use lanewise_opt as opt;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Kernel;
use report::{Fault, Reporter};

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
    reporter: Option<Reporter>,
}

fn add_checks(func: &mut Function, module: &kir::Module, interface: &mut Interface, mode: Bounds) -> Vec<Site> {
    // These promise that nothing overflows, which is what is in doubt.
    let promises = Flags::INBOUNDS | Flags::NSW | Flags::NUW | Flags::INDEX;
    func.insts.values_mut().for_each(|data| data.flags = data.flags.without(promises));
    opt::prepare(func);
    opt::hoist_loads(func);
    opt::resolve_pointers(func, None);

    let objects = objects(func, module, interface);
    let object_at = objects.iter().enumerate().map(|(index, object)| (object.base, index)).collect();
    let reporter = (mode == Bounds::Report).then(|| Reporter::new(func));
    let mut checker = Checker { objects, object_at, offsets: FxHashMap::default(), sites: Vec::new(), reporter };
    opt::rewrite(func, |b, data| checker.guard(b, data));
    if let Some(reporter) = checker.reporter {
        let is_narrow = checker.objects.iter().any(|object| object.ty == Type::ptr32(Space::Global));
        let ty = if is_narrow { Type::ptr32(Space::Global) } else { Type::ptr64(Space::Global) };
        let buffer = func.add_param(Function::ENTRY, ty);
        interface.params.push(Param::FaultBuffer);
        reporter.offer_faults_to(func, buffer);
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

impl Checker {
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
        let pointer = *data.args.first().filter(|_| data.op.is_access())?;
        let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
        let stored = data.args[1..].iter().map(|&value| b.ty(value).bytes());
        let loaded = types.iter().map(|ty| ty.bytes());
        let bytes: u32 = if types.is_empty() { stored.sum() } else { loaded.sum() };
        let bytes = u64::from(bytes);

        let (root, offset) = self.origin(b, pointer);
        if self.reporter.as_ref().is_some_and(|reporter| reporter.record == root) {
            return None;
        }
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
        if let Some(reporter) = &self.reporter {
            let size = object.as_ref().map_or(offset, |object| object.size);
            let is_write = !matches!(data.op, Op::Load(_) | Op::Atomic(AtomicOp::Load, ..));
            self.sites.push(Site { span: data.span, is_write, bytes, object: object.map(|object| object.name) });
            let number = b.i32(self.sites.len() as i32);
            let offset = b.resize(offset, Type::I64, true);
            let size = b.resize(size, Type::I64, false);
            reporter.note(b, Fault { number, offset, size });
        }
        match self.reporter.as_ref().and_then(|reporter| reporter.exit_for(data.results())) {
            Some(exit) => b.jump(exit, &[]),
            None => b.jump(join, &zeros),
        }

        b.block = access;
        let values = b.emit(data.op, data.flags, &data.args, &types);
        b.jump(join, &values);
        b.block = join;
        Some(results)
    }
}
