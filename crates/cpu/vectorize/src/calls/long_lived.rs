//! Keeps in memory the values that outlive many calls.
//!
//! A call destroys every register, so they would be there anyway. But the register allocator finds that out one call at
//! a time, and looks at all the remaining uses each time.

use lanewise_kir::{Align, Builder, Cfg, Flags, Function, Op, SecondaryMap, Slot, Value};

use super::{SCRATCH, load, store};

const MANY_CALLS: u32 = 16;

/// Each with a new slot.
fn long_lived(func: &mut Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Slot>> {
    let mut calls = 0;
    let mut calls_before = func.value_map::<Option<u32>>();
    let mut found = Vec::new();
    for &block in &cfg.order {
        func.blocks[block].params.iter().for_each(|&param| calls_before[param] = Some(calls));
        for data in func.insts_in(&[block]) {
            found.extend(
                data.args.iter().filter(|&&arg| calls_before[arg].is_some_and(|then| calls - then >= MANY_CALLS)),
            );
            calls += u32::from(matches!(data.op, Op::Call(_)));
            // What has no arguments is made again where it is used.
            data.results().for_each(|result| calls_before[result] = Some(calls).filter(|_| !data.args.is_empty()));
        }
    }
    let mut slots = SecondaryMap::<Value, Option<Slot>>::new();
    for value in found {
        let ty = func.ty(value);
        if slots[value].is_none() && ty.bits() >= 32 {
            slots[value] = Some(func.add_slot(u64::from(ty.bytes()) * u64::from(ty.lanes), Align::of(64)));
        }
    }
    slots
}

fn address(b: &mut Builder, slot: Slot) -> Value {
    b.pure(Op::SlotAddr(slot), Flags::NONE, &[], SCRATCH)
}

/// Stores each where it is made, and loads it for each use. Numbering then merges the loads between two calls.
pub fn move_to_memory(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let slots = long_lived(func, &cfg);
    if slots.values().all(Option::is_none) {
        return false;
    }
    let save = |b: &mut Builder, value: Value| {
        if let Some(slot) = slots[value] {
            let address = address(b, slot);
            store(b, address, 0, value);
        }
    };
    let fetch = |b: &mut Builder, value: Value| {
        let Some(slot) = slots[value] else { return value };
        let address = address(b, slot);
        load(b, address, 0, b.ty(value))
    };
    for &block in &cfg.order {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let b = &mut Builder::new(func, block);
        b.func.blocks[block].params.clone().into_iter().for_each(|param| save(b, param));
        for inst in insts {
            let data = b.func.insts[inst].clone();
            b.func.insts[inst].args = data.args.iter().map(|&arg| fetch(b, arg)).collect();
            b.func.blocks[block].insts.push(inst);
            data.results().for_each(|result| save(b, result));
        }
        terminator.map_uses(|value| fetch(b, value));
        b.terminate(terminator);
    }
    true
}
