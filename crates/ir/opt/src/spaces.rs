//! Turns generic accesses into those of the memory that they are sure to reach, and answers what is asked of such pointers.
//!
//! The other passes can then tell the memories and the buffers apart, and an AMD GPU is spared its slow flat
//! instructions. A generic pointer has a known memory if all that it can come from, through additions, selects and block
//! parameters, are casts from that memory. Each such pointer gets a twin in its memory; the generic one stays for its
//! other uses, or as dead code.

use lanewise_kir::{Block, Builder, Cfg, Function, InstData, Op, SecondaryMap, Space, Type, Value, Values};
use smallvec::smallvec;

use crate::{replace_params, rewrite};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    /// Undefined, or not reached yet.
    #[default]
    Any,
    /// The type of the pointer that it was cast from.
    Only(Type),
    Unknown,
}

impl Origin {
    fn join(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::Any, either) | (either, Origin::Any) => either,
            _ if self == other => self,
            _ => Origin::Unknown,
        }
    }
}

fn is_generic(func: &Function, value: Value) -> bool {
    func.ty(value).space() == Some(Space::Generic)
}

struct Origins(SecondaryMap<Value, Origin>);

impl Origins {
    fn new(func: &Function, cfg: &Cfg) -> Origins {
        let mut origins = Origins(SecondaryMap::new());
        func.params().iter().for_each(|&param| origins.0[param] = Origin::Unknown);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for data in func.insts_in(&[block]) {
                    for result in data.results().filter(|&result| is_generic(func, result)) {
                        changed |= origins.widen(result, origins.of_result(func, data));
                    }
                }
                for edge in func.blocks[block].terminator.edges() {
                    let passed = func.blocks[edge.block].params.iter().zip(&edge.args);
                    for (&param, &arg) in passed.filter(|&(&param, _)| is_generic(func, param)) {
                        changed |= origins.widen(param, origins.of(func, arg));
                    }
                }
            }
        }
        origins
    }

    fn of(&self, func: &Function, pointer: Value) -> Origin {
        if func.as_const(pointer).is_some() { Origin::Unknown } else { self.0[pointer] }
    }

    fn of_result(&self, func: &Function, data: &InstData) -> Origin {
        match data.op {
            Op::SpaceCast if !is_generic(func, data.args[0]) => Origin::Only(func.ty(data.args[0])),
            Op::PtrAdd => self.of(func, data.args[0]),
            Op::Select => self.of(func, data.args[1]).join(self.of(func, data.args[2])),
            _ => Origin::Unknown,
        }
    }

    fn widen(&mut self, pointer: Value, origin: Origin) -> bool {
        let joined = self.0[pointer].join(origin);
        std::mem::replace(&mut self.0[pointer], joined) != joined
    }

    fn known(&self, pointer: Value) -> Option<Type> {
        if let Origin::Only(ty) = self.0[pointer] { Some(ty) } else { None }
    }
}

/// The arguments that are addresses of accesses.
fn address_count(op: Op) -> usize {
    match op {
        Op::MemCopy(_) | Op::MemMove(_) => 2,
        Op::MemSet(_) => 1,
        _ => op.is_access().into(),
    }
}

/// A kernel's generic parameters point to global memory, since the host has no other.
pub fn make_parameters_global(func: &mut Function) -> bool {
    let mut replaced = Vec::new();
    replace_params(func, |b, index, param| {
        (b.ty(param) == Type::ptr64(Space::Generic)).then_some(())?;
        let global = b.func.add_param(Function::ENTRY, Type::ptr64(Space::Global));
        replaced.push(index);
        Some(b.cast(Op::SpaceCast, global, b.ty(param)))
    });
    for &index in replaced.iter().rev() {
        func.blocks[Function::ENTRY].params.swap_remove(index);
        func.param_attributes.pop();
    }
    !replaced.is_empty()
}

pub fn infer_spaces(func: &mut Function) -> bool {
    if !func.values().any(|value| is_generic(func, value)) {
        return false;
    }
    let cfg = Cfg::new(func);
    let origins = Origins::new(func, &cfg);
    let gains = |data: &InstData| match data.op {
        Op::InSpace(_) => origins.known(data.args[0]).is_some(),
        Op::SpaceCast => origins.known(data.args[0]) == Some(func.ty(data.result())),
        op => data.args[..address_count(op)].iter().any(|&x| origins.known(x).is_some()),
    };
    if !func.insts_in(&cfg.order).any(gains) {
        return false;
    }
    let mut twins = SecondaryMap::<Value, Option<Value>>::new();
    // The index and the twin's type of each parameter that has one.
    let mut doubled = SecondaryMap::<Block, Vec<(usize, Type)>>::new();
    for &block in &cfg.order[1..] {
        for (index, param) in func.blocks[block].params.clone().into_iter().enumerate() {
            if let Some(ty) = origins.known(param) {
                twins[param] = Some(func.add_param(block, ty));
                doubled[block].push((index, ty));
            }
        }
    }
    let mut b = Builder::new(func, Function::ENTRY);
    let twin_of = |b: &mut Builder, twins: &SecondaryMap<Value, Option<Value>>, pointer: Value, ty: Type| {
        twins[pointer].unwrap_or_else(|| b.func.undef(ty))
    };
    for &block in &cfg.order {
        b.block = block;
        for inst in std::mem::take(&mut b.func.blocks[block].insts) {
            b.func.blocks[block].insts.push(inst);
            let data = b.func.insts[inst].clone();
            for (index, &address) in data.args[..address_count(data.op)].iter().enumerate() {
                b.func.insts[inst].args[index] = twins[address].unwrap_or(address);
            }
            let Some(ty) = data.results().next().and_then(|result| origins.known(result)) else { continue };
            b.span = data.span;
            twins[data.result()] = Some(match data.op {
                Op::PtrAdd => {
                    let base = twin_of(&mut b, &twins, data.args[0], ty);
                    let offset = b.resize(data.args[1], ty.as_int(), true);
                    b.op_with(Op::PtrAdd, data.flags, &[base, offset])
                }
                Op::Select => {
                    let [x, y] = [1, 2].map(|index| twin_of(&mut b, &twins, data.args[index], ty));
                    b.select(data.args[0], x, y)
                }
                _ => data.args[0],
            });
        }
        let mut terminator = std::mem::take(&mut b.func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let twin = |&(index, ty): &(usize, Type)| twin_of(&mut b, &twins, edge.args[index], ty);
            let added: Values = doubled[edge.block].iter().map(twin).collect();
            edge.args.extend(added);
        }
        b.terminate(terminator);
    }
    rewrite(func, |b, data| {
        let twin = twins[*data.args.first()?]?;
        match data.op {
            Op::InSpace(space) => Some(smallvec![b.bool(b.ty(twin).space() == Some(space))]),
            Op::SpaceCast if b.ty(twin) == b.ty(data.result()) => Some(smallvec![twin]),
            _ => None,
        }
    });
    true
}
