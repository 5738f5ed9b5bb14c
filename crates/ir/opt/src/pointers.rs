//! Ties pointers to the objects that they point into.

use lanewise_kir::{Block, Builder, Cfg, Function, Op, SecondaryMap, Type, Value, ValueDef, Values};
use smallvec::smallvec;

use crate::{Substitution, remove_dead_code, rewrite};

/// For each pointer, the one value that it was made from by additions, selects and block parameters. A select or a
/// parameter that chooses between several is its own root.
pub struct Roots(SecondaryMap<Value, Option<Value>>);

impl Roots {
    pub fn new(func: &Function, cfg: &Cfg) -> Roots {
        let mut roots = Roots(SecondaryMap::new());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for (index, &param) in func.blocks[block].params.iter().enumerate().filter(|x| func.ty(*x.1).is_ptr()) {
                    let edges = cfg.predecessors(block).iter().flat_map(|&from| func.blocks[from].terminator.edges());
                    let incoming = edges.filter(|edge| edge.block == block).map(|edge| edge.args[index]);
                    changed |= roots.merge(func, param, incoming);
                }
                for data in func.insts_in(&[block]) {
                    for result in data.results().filter(|&result| func.ty(result).is_ptr()) {
                        let sources = match data.op {
                            Op::PtrAdd => &data.args[..1],
                            Op::Select => &data.args[1..],
                            _ => &[],
                        };
                        changed |= roots.merge(func, result, sources.iter().copied());
                    }
                }
            }
        }
        roots
    }

    fn merge(&mut self, func: &Function, value: Value, sources: impl Iterator<Item = Value>) -> bool {
        let mut known = sources.filter_map(|x| if func.as_const(x).is_some() { Some(x) } else { self.0[x] });
        let is_choice = func.producer(value).is_none_or(|data| data.op == Op::Select);
        let root = match known.next() {
            _ if is_choice && self.0[value] == Some(value) => value,
            Some(first) if known.all(|other| other == first) => first,
            _ => value,
        };
        self.0[value].replace(root) != Some(root)
    }

    pub fn of(&self, pointer: Value) -> Value {
        self.0[pointer].unwrap_or(pointer)
    }
}

/// Rewrites each select and block parameter of pointers into one object as one of offsets from it, so that every
/// such pointer is its root plus additions. Offsets have type `offset_type`, or the pointer's width if that is `None`.
/// Only parameters of the function, slots and globals count as objects. Run [`crate::simplify`] afterwards.
pub fn resolve_pointers(func: &mut Function, offset_type: Option<Type>) -> bool {
    share_addresses(func);
    let cfg = Cfg::new(func);
    let roots = Roots::new(func, &cfg);
    let root_of = |func: &Function, pointer: Value| {
        let root = roots.of(pointer);
        let is_object = func.def(root) == ValueDef::Param(Function::ENTRY) || is_address(func, root);
        (func.ty(pointer).is_ptr() && is_object).then_some(root)
    };
    let mut offsets = SecondaryMap::<Value, Option<Value>>::new();
    let mut resolved = SecondaryMap::<Block, Vec<usize>>::new();
    let type_for = |func: &Function, pointer| offset_type.unwrap_or(func.ty(pointer).as_int());
    for &block in &cfg.order[1..] {
        for (index, param) in func.blocks[block].params.clone().into_iter().enumerate() {
            if root_of(func, param).is_some() {
                offsets[param] = Some(func.add_param(block, type_for(func, param)));
                resolved[block].push(index);
            }
        }
    }
    let mut b = Builder::new(func, Function::ENTRY);
    let mut substitution = Substitution::default();
    let offset_of = |b: &mut Builder, offsets: &SecondaryMap<Value, Option<Value>>, pointer: Value| {
        let ty = type_for(b.func, pointer);
        offsets[pointer].unwrap_or_else(|| if b.func.is_undef(pointer) { b.func.undef(ty) } else { b.constant(ty, 0) })
    };
    for &block in &cfg.order {
        b.block = block;
        let insts = std::mem::take(&mut b.func.blocks[block].insts);
        for &index in &resolved[block] {
            let param = b.func.blocks[block].params[index];
            substitution.set(param, b.ptr_add(roots.of(param), offsets[param].expect("it was added above")));
        }
        for inst in insts {
            b.func.blocks[block].insts.push(inst);
            let data = b.func.insts[inst].clone();
            let Some(root) = data.results().next().and_then(|result| root_of(b.func, result)) else { continue };
            b.span = data.span;
            if data.op == Op::PtrAdd {
                let base = offset_of(&mut b, &offsets, data.args[0]);
                let step = b.resize(data.args[1], b.ty(base), true);
                offsets[data.result()] = Some(b.add(base, step));
            } else if data.op == Op::Select {
                let [x, y] = [1, 2].map(|index| offset_of(&mut b, &offsets, data.args[index]));
                let offset = b.select(data.args[0], x, y);
                offsets[data.result()] = Some(offset);
                substitution.set(data.result(), b.ptr_add(root, offset));
            }
        }
        let mut terminator = std::mem::take(&mut b.func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let added: Values =
                resolved[edge.block].iter().map(|&i| offset_of(&mut b, &offsets, edge.args[i])).collect();
            edge.args.extend(added);
        }
        b.terminate(terminator);
    }
    substitution.apply(func, &cfg.order);
    remove_dead_code(func);
    true
}

fn is_address(func: &Function, value: Value) -> bool {
    func.producer(value).is_some_and(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)))
}

/// Leaves one address for each slot and global, at the start of the function.
fn share_addresses(func: &mut Function) {
    let mut shared = Vec::new();
    let mut known = rustc_hash::FxHashMap::default();
    rewrite(func, |b, data| {
        let ty = b.ty(data.results().next().filter(|&result| is_address(b.func, result))?);
        let inst = *known.entry((data.op, ty)).or_insert_with(|| {
            shared.push(b.func.add_inst(data.op, data.flags, &[], &[ty], data.span));
            shared[shared.len() - 1]
        });
        Some(smallvec![b.func.insts[inst].result()])
    });
    func.blocks[Function::ENTRY].insts.splice(0..0, shared);
}
