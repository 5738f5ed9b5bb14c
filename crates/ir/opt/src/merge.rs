//! Merges loads, and stores, of neighbouring values of one type within a block.
//!
//! A merged load stands where its first part stood, and a merged store where its last part stood.

use lanewise_kir::{Align, Builder, Cfg, Function, Inst, Op, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::alias::roots_may_alias;
use crate::promote::components;
use crate::{Access, Substitution, may_alias};

/// How many groups are open at once, and how many parts one takes.
const MAX_GROUPS: usize = 16;
const MAX_PARTS: usize = 64;

#[derive(Clone, Copy)]
struct Part {
    position: usize,
    inst: Inst,
    access: Access,
    align: Align,
}

struct Group {
    /// The base, the type, and whether these are stores.
    key: (Value, Type, bool),
    parts: Vec<Part>,
    /// The stores that a later load would move above, those that move down past its first part included.
    passed: Vec<Access>,
}

/// `max_bytes` gives the longest run that is worth making from a pointer with this alignment, of values of this type.
pub fn merge_accesses(func: &mut Function, max_bytes: impl Fn(&Function, Value, Align, Type) -> u64) -> bool {
    let order = Cfg::new(func).order;
    let mut substitution = Substitution::default();
    let mut changed = false;
    for &block in &order {
        let mut runs: Vec<Vec<Part>> = Vec::new();
        for Group { key: (base, ty, _), mut parts, .. } in groups(func, &func.blocks[block].insts) {
            parts.sort_by_key(|part| part.access.offset);
            let first_run = runs.len();
            for part in parts {
                let continues = |run: &&mut Vec<Part>| {
                    let length: u64 = run.iter().map(|part| part.access.size).sum();
                    run[0].access.offset.checked_add_unsigned(length) == Some(part.access.offset)
                        && length + part.access.size <= max_bytes(func, base, run[0].align, ty)
                };
                match runs[first_run..].last_mut().filter(continues) {
                    Some(run) => run.push(part),
                    None => runs.push(vec![part]),
                }
            }
        }
        let mut fate = FxHashMap::<Inst, Option<&[Part]>>::default();
        for run in runs.iter().filter(|run| run.len() > 1) {
            let is_store = func.insts[run[0].inst].op.has_effects();
            let rank = |part: &&Part| if is_store { usize::MAX - part.position } else { part.position };
            fate.extend(run.iter().map(|part| (part.inst, None)));
            fate.extend(run.iter().min_by_key(rank).map(|part| (part.inst, Some(&run[..]))));
            changed = true;
        }
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func.blocks[block].insts) {
            match fate.get(&inst) {
                None => b.func.blocks[block].insts.push(inst),
                Some(None) => {}
                Some(Some(run)) => emit_run(&mut b, run, &mut substitution),
            }
        }
    }
    substitution.apply(func, &order);
    changed
}

fn emit_run(b: &mut Builder, run: &[Part], substitution: &mut Substitution) {
    let insts = || run.iter().map(|part| &b.func.insts[part.inst]);
    let first = &b.func.insts[run[0].inst];
    let flags = insts().fold(first.flags, |flags, data| flags & data.flags);
    let stored: Values = insts().flat_map(|data| data.args[1..].iter().copied()).collect();
    let loaded: Values = insts().flat_map(|data| data.results()).collect();
    b.span = first.span;
    let pointer = b.ptr_add_const(run[0].access.base, run[0].access.offset);
    match loaded.first() {
        None => b.store_many(pointer, &stored, run[0].align, flags),
        Some(&first) => {
            let values = b.load_many(b.ty(first), loaded.len(), pointer, run[0].align, flags);
            loaded.into_iter().zip(values).for_each(|(old, new)| substitution.set(old, new));
        }
    }
}

/// Sets of accesses that may move together, because nothing between them conflicts.
fn groups(func: &Function, insts: &[Inst]) -> Vec<Group> {
    let mut open = Vec::<Group>::new();
    let mut closed = Vec::new();
    for (position, &inst) in insts.iter().enumerate().filter(|&(_, &inst)| !func.insts[inst].op.is_pure()) {
        let data = &func.insts[inst];
        let (Some(access), Op::Load(align) | Op::Store(align)) = (Access::of(func, data), data.op) else {
            closed.append(&mut open);
            continue;
        };
        let is_store = data.op.has_effects();
        let key = (access.base, components(func, data).0, is_store);
        let meets = |other: &Access| may_alias(func, other, &access);
        let conflicts = |group: &mut Group| match group.key.2 {
            false => group.passed.len() > MAX_PARTS || (group.key == key && group.passed.iter().any(meets)),
            true => group.parts.iter().map(|part| &part.access).any(meets),
        };
        closed.extend(open.extract_if(.., |group| group.parts.len() == MAX_PARTS || conflicts(group)));
        let part = Part { position, inst, access, align };
        match open.iter_mut().find(|group| group.key == key) {
            Some(group) => group.parts.push(part),
            None => open.push(Group { key, parts: vec![part], passed: Vec::new() }),
        }
        if is_store {
            note_stores(func, &mut open, key);
        }
        closed.extend((open.len() > MAX_GROUPS).then(|| open.remove(0)));
    }
    closed.append(&mut open);
    closed
}

/// The group of stores with this key has a new last part, so all its parts may now stand below every open load.
fn note_stores(func: &Function, open: &mut [Group], key: (Value, Type, bool)) {
    let stores = open.iter().filter(|group| group.key == key).flat_map(|group| &group.parts);
    let stores: Vec<Access> = stores.map(|part| part.access).collect();
    let is_endangered =
        |group: &&mut Group| !group.key.2 && roots_may_alias(func, group.parts[0].access.root, stores[0].root);
    for group in open.iter_mut().filter(is_endangered) {
        for store in &stores {
            if !group.passed.contains(store) {
                group.passed.push(*store);
            }
        }
    }
}
