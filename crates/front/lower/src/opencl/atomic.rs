//! The atomic functions of OpenCL C 1.x, which are relaxed, and C11's.

use lanewise_kir::{AtomicOp, Flags, Op, Ordering, Scope, Space, Type};
use lanewise_library::{Num, Site};

use super::{Args, memory_model, scalars};
use crate::Call;

/// `args` follow the pointer.
fn synchronization(name: &str, args: &[Num]) -> (Ordering, Scope) {
    let after = |operands: usize| args.get(operands..).unwrap_or_default();
    let (orders, scope) = match name {
        "add" | "sub" | "xchg" | "inc" | "dec" | "cmpxchg" | "min" | "max" | "and" | "or" | "xor" | "init" => {
            return (Ordering::Relaxed, Scope::Device);
        }
        "compare_exchange_strong" | "compare_exchange_weak" => after(2).split_at(after(2).len().min(2)),
        "load" | "flag_test_and_set" | "flag_clear" => args.split_at(args.len().min(1)),
        _ => after(1).split_at(after(1).len().min(1)),
    };
    let stronger = |a: Ordering, b: Ordering| match (a.min(b), a.max(b)) {
        (Ordering::Acquire, Ordering::Release) => Ordering::AcqRel,
        (_, strongest) => strongest,
    };
    let ordering = orders.iter().map(|order| memory_model::ordering(Some(order))).reduce(stronger);
    (ordering.unwrap_or(Ordering::SeqCst), memory_model::scope(scope.first()))
}

/// `name` is what follows `atomic_` or `atom_`.
pub fn lower<'a>(site: Site<'a>, call: &Call, name: &str, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let args = scalars(args)?;
    if name == "work_item_fence" {
        return Some(memory_model::fence(site, memory_model::ordering(args.get(1)), memory_model::scope(args.get(2))));
    }
    let (&pointer, operands) = args.split_first().filter(|(pointer, _)| pointer.ty().is_ptr())?;
    let name = name.trim_end_matches("_explicit");
    let (ordering, scope) = synchronization(name, operands);
    let scope = if pointer.ty().space() == Some(Space::Local) { Scope::Group } else { scope };
    let atomic = |op: AtomicOp, ty: Type, operands: &[Num<'a>]| {
        (!ty.is_bool() && operands.iter().all(|operand| operand.ty() == ty)).then_some(())?;
        let args: Vec<_> = [pointer].iter().chain(operands).map(|arg| arg.value).collect();
        let results = if op == AtomicOp::Store { &[][..] } else { &[ty] };
        Some(site.nums(&site.with(|b| b.emit(Op::Atomic(op, ordering, scope), Flags::NONE, &args, results))))
    };
    let result = call.results.first().copied();
    match (name.trim_start_matches("fetch_"), operands) {
        ("inc" | "dec", []) => {
            let ty = result.filter(|ty| ty.is_int())?;
            atomic(if name == "inc" { AtomicOp::Add } else { AtomicOp::Sub }, ty, &[site.constant(ty, 1)])
        }
        ("load", _) => atomic(AtomicOp::Load, result?, &[]),
        ("store" | "init", &[value, ..]) => atomic(AtomicOp::Store, value.ty(), &[value]),
        ("xchg" | "exchange", &[value, ..]) => {
            Some(vec![atomic(AtomicOp::Swap, value.ty().as_int(), &[value.bits()])?[0].bitcast(value.ty())])
        }
        ("cmpxchg", &[expected, new]) if new.ty().is_int() => atomic(AtomicOp::CompareSwap, new.ty(), &[expected, new]),
        ("compare_exchange_strong" | "compare_exchange_weak", &[place, new, ..])
            if place.ty().is_ptr() && !new.ty().is_bool() =>
        {
            let expected = place.load(new.ty().as_int(), Flags::NONE);
            let old = atomic(AtomicOp::CompareSwap, expected.ty(), &[expected, new.bits()])?[0];
            old.ne(expected).guard(|| place.store(old));
            Some(vec![old.eq(expected)])
        }
        ("flag_test_and_set", _) => Some(vec![atomic(AtomicOp::Swap, Type::I32, &[site.i32(1)])?[0].ne(0)]),
        ("flag_clear", _) => atomic(AtomicOp::Store, Type::I32, &[site.i32(0)]),
        (name @ ("add" | "sub" | "min" | "max" | "and" | "or" | "xor"), &[value, ..]) if !value.ty().is_ptr() => {
            let prefix = match name {
                _ if value.ty().is_float() => "f",
                "min" | "max" if call.is_signed(0)? => "s",
                "min" | "max" => "u",
                _ => "",
            };
            atomic(AtomicOp::from_name(&format!("{prefix}{name}"))?, value.ty(), &[value])
        }
        _ => None,
    }
}
