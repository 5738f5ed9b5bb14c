//! Gives an inlined part of a script the arithmetic of a phone, and its random numbers.
//!
//! Needs inlined calls. Leaves no `Primitive::Random`, no `Primitive::Fault` unless faults are reported, and no
//! `Primitive::Suspend` in a part that runs in parallel.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Align, Builder, Cfg, Flags, Function, InstData, Module, Op, Query, Type, Value, Values};
use lanewise_library::{Num, build};
use lanewise_opt::{plain_atomic, rewrite};
use lanewise_renderscript::abi::{Call, Request};
use lanewise_rs_library::{Machine, Primitive};

/// How a part runs.
#[derive(Clone, Copy)]
pub struct Manner {
    /// The type of the script's pointers.
    pub pointer: Type,
    /// It runs for many cells at once, and so cannot wait for the host.
    pub is_parallel: bool,
    pub is_relaxed: bool,
    pub reports_faults: bool,
}

/// Chris Wellons's `lowbias32`, which is in the public domain.
fn scramble(x: Num) -> Num {
    let x = (x ^ (x >> 16)) * 0x7feb_352du32;
    let x = (x ^ (x >> 15)) * 0x846c_a68bu32;
    x ^ (x >> 16)
}

/// A counter of the work-item's own, which starts at a place that depends on the call and on the cell.
fn start_random_numbers(func: &mut Function, manner: Manner) -> Value {
    let body = std::mem::take(&mut func.blocks[Function::ENTRY].insts);
    let slot = func.add_slot(4, Align::of(4));
    let counter = build(&mut Builder::new(func, Function::ENTRY), |site| {
        let id = |axis| site.make(|b| b.pure(Op::Query(Query::GlobalId, axis), Flags::NONE, &[], Type::I32));
        let seed = scramble(Machine { site, pointer: manner.pointer }.read(Call::Seed, 0));
        let counter = site.make(|b| b.pure(Op::SlotAddr(slot), Flags::NONE, &[], manner.pointer));
        let axes = (0..3).rev().filter(|_| manner.is_parallel);
        counter.store(axes.fold(seed, |seed, axis| scramble(seed + id(axis))));
        counter.value
    });
    func.blocks[Function::ENTRY].insts.extend(body);
    counter
}

/// C leaves a float that does not fit undefined. Scripts grew up on ARM, which saturates to at least 32 bits.
fn as_on_arm(b: &mut Builder, data: &InstData) -> Value {
    let ty = b.ty(data.result());
    let op = if data.op == Op::FToS { Op::FToSSat } else { Op::FToUSat };
    let whole = b.cast(op, data.args[0], if ty.bits() < 32 { Type::I32 } else { ty });
    b.resize(whole, ty, false)
}

pub fn prepare(func: &mut Function, module: &Module, manner: Manner) -> Result<()> {
    for data in func.insts.values_mut() {
        // These promise that nothing overflows, which is what the bounds checks doubt.
        data.flags = data.flags.without(Flags::INBOUNDS | Flags::NSW | Flags::NUW | Flags::INDEX);
        data.flags |= Flags::CONTRACT.when(manner.is_relaxed && matches!(data.op, Op::FAdd | Op::FSub | Op::FMul));
        data.flags |= Flags::RELAXED.when(manner.is_relaxed && data.op.may_flush_denormals());
    }
    let is_random =
        func.insts_in(&Cfg::new(func).order).any(|data| Primitive::of(func, data) == Some(Primitive::Random));
    let counter = is_random.then(|| start_random_numbers(func, manner));
    let mut refusal = Ok(());
    rewrite(func, |b, data| {
        let value = match (data.op, Primitive::of(b.func, data)) {
            (Op::Atomic(op, ..), _) if !manner.is_parallel && data.results().len() == 1 => {
                plain_atomic(b, op, &data.args, b.ty(data.result()))
            }
            (Op::FToS | Op::FToU, _) if !data.flags.has(Flags::NO_NAN) => as_on_arm(b, data),
            // A script has one address space, so a variable's address needs no cast.
            (Op::SpaceCast, _) => {
                let op = b.func.producer(data.args[0])?.op;
                if !matches!(op, Op::GlobalAddr(_) | Op::SlotAddr(_)) {
                    return None;
                }
                b.pure(op, Flags::NONE, &[], b.ty(data.result()))
            }
            (_, Some(Primitive::Random)) => build(b, |site| {
                let next = site.num(counter?).load(Type::I32, Flags::NONE) + 0x9e37_79b9u32;
                site.num(counter?).store(next);
                Some(scramble(next).value)
            })?,
            (_, Some(Primitive::Fault)) if !manner.reports_faults => return Some(Values::new()),
            (_, Some(Primitive::Suspend)) if manner.is_parallel => {
                if b.func.as_const(data.args[0]) != Some(Request::Pause as u64) {
                    let name = &b.func.name;
                    let error =
                        Diagnostic::invalid(format!("the kernel `{name}` cannot launch a kernel or make an object"));
                    refusal = Err(error.at(module.place(data.span)).help("do that in an invokable function"));
                }
                return Some(Values::new());
            }
            _ => return None,
        };
        Some(Values::from_slice(&[value]))
    });
    refusal
}
