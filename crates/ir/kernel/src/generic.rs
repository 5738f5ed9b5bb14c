//! Finds out which memory a generic pointer points into. Needs inlined calls, and leaves no `in_space`.
//!
//! Mostly the pointer's origin tells. If not, it is compared with each private and local object, which works on every device.

use lanewise_kir::{ArgumentKind, Builder, Cfg, Flags, Function, IntCond, Interface, Module, Op, Param, Space, Type};
use lanewise_kir::{Value, Values};
use lanewise_opt as opt;

use crate::Kernel;

enum Address {
    Param(Value),
    /// The operation that gives it.
    Variable(Op),
}

struct Object {
    address: Address,
    ty: Type,
    size: Value,
}

fn asks(func: &Function) -> bool {
    func.has_op(|op| matches!(op, Op::InSpace(_)))
}

impl Kernel {
    pub fn answer_space_queries(&mut self) {
        if !asks(self.function()) {
            return;
        }
        let mut func = std::mem::take(&mut self.module.functions[self.interface.function]);
        opt::prepare(&mut func);
        // An answer may free a variable, which may hold the next pointer.
        while opt::infer_spaces(&mut func) {
            opt::simplify(&mut func);
            opt::prepare(&mut func);
        }
        if asks(&func) {
            let objects = objects(&mut func, &self.module, &mut self.interface);
            opt::rewrite(&mut func, |b, data| {
                let Op::InSpace(space) = data.op else { return None };
                Some(Values::from_slice(&[is_in(b, data.args[0], space, &objects)]))
            });
        }
        self.module.functions[self.interface.function] = func;
    }
}

/// The private and local ones. Adds a parameter for the size of each local argument.
fn objects(func: &mut Function, module: &Module, interface: &mut Interface) -> Vec<Object> {
    let mut objects = Vec::new();
    for (param, value) in interface.params.clone().into_iter().zip(func.params().to_vec()) {
        if let Param::Pointer { argument } = param
            && interface.arguments[argument].kind == ArgumentKind::Local
        {
            interface.params.push(Param::Size { argument });
            let size = func.add_param(Function::ENTRY, Type::I64);
            objects.push(Object { address: Address::Param(value), ty: func.ty(value), size });
        }
    }
    let order = Cfg::new(func).order;
    let variables = func.insts_in(&order).filter_map(|data| {
        let size = match data.op {
            Op::SlotAddr(slot) => func.slots[slot].size,
            Op::GlobalAddr(id) if module.globals[id].space == Space::Local => module.globals[id].size,
            _ => return None,
        };
        Some((data.op, func.ty(data.result()), size))
    });
    for (op, ty, size) in variables.collect::<Vec<_>>() {
        objects.push(Object { address: Address::Variable(op), ty, size: func.constant(Type::I64, size) });
    }
    objects
}

fn is_in(b: &mut Builder, pointer: Value, space: Space, objects: &[Object]) -> Value {
    let generic = b.ty(pointer);
    let address = b.bitcast(pointer, Type::I64);
    let rivals = objects.iter().filter(|object| space == Space::Global || object.ty.space() == Some(space));
    let is_in_one = rivals.fold(b.bool(false), |any, object| {
        let start = match object.address {
            Address::Param(param) => param,
            Address::Variable(op) => b.pure(op, Flags::NONE, &[], object.ty),
        };
        let start = b.cast(Op::SpaceCast, start, generic);
        let start = b.bitcast(start, Type::I64);
        let offset = b.sub(address, start);
        // A pointer may point just past its object.
        let inside = b.icmp(IntCond::Ule, offset, object.size);
        b.or(any, inside)
    });
    if space == Space::Global { b.not(is_in_one) } else { is_in_one }
}
