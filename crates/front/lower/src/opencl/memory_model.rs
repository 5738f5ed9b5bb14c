//! OpenCL C's `memory_order` and `memory_scope`, fences, and what can be asked of a generic pointer.

use lanewise_kir::{Flags, Op, Ordering, Scope, Space, Type};
use lanewise_library::{Num, Site};

use super::subgroup::Subgroup;
use super::{Args, scalars};
use crate::Call;

const LOCAL_MEM_FENCE: i32 = 1;
const GLOBAL_MEM_FENCE: i32 = 2;

/// One that is left out, or known only at run time, is the strongest.
pub fn ordering(order: Option<&Num>) -> Ordering {
    match order.and_then(|order| order.as_const()) {
        Some(0) => Ordering::Relaxed,
        Some(2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

/// One that is left out is the device's. A sub-group's is widened to its work-group.
pub fn scope(scope: Option<&Num>) -> Scope {
    match scope.map(|scope| scope.as_const()) {
        Some(Some(0 | 1 | 4)) => Scope::Group,
        Some(Some(2)) | None => Scope::Device,
        Some(_) => Scope::System,
    }
}

pub fn fence<'a>(site: Site<'a>, ordering: Ordering, scope: Scope) -> Vec<Num<'a>> {
    if ordering != Ordering::Relaxed {
        site.with(|b| b.inst(Op::Fence(ordering, scope), Flags::NONE, &[], &[]));
    }
    Vec::new()
}

fn is_in(pointer: Num, space: Space) -> Num {
    match pointer.ty().space() {
        Some(Space::Generic) => {
            pointer.site.make(|b| b.pure(Op::InSpace(space), Flags::NONE, &[pointer.value], Type::I1))
        }
        own => pointer.site.constant(Type::I1, (own == Some(space)).into()),
    }
}

pub fn lower<'a>(site: Site<'a>, call: &Call, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let args = scalars(args)?;
    Some(match (call.name, &args[..]) {
        ("barrier" | "work_group_barrier" | "sub_group_barrier", _) => {
            // A barrier orders the accesses within its own group. A wider scope takes a fence on each side.
            let wider = args.get(1).map(|given| scope(Some(given))).filter(|&scope| scope > Scope::Group);
            if let Some(scope) = wider {
                fence(site, Ordering::Release, scope);
            }
            match call.name {
                "sub_group_barrier" => Subgroup(site).barrier(),
                _ => _ = site.with(|b| b.inst(Op::Barrier, Flags::NONE, &[], &[])),
            }
            wider.map_or(Vec::new(), |scope| fence(site, Ordering::Acquire, scope))
        }
        ("mem_fence", _) => fence(site, Ordering::AcqRel, Scope::Device),
        ("read_mem_fence", _) => fence(site, Ordering::Acquire, Scope::Device),
        ("write_mem_fence", _) => fence(site, Ordering::Release, Scope::Device),
        ("__to_global" | "__to_local" | "__to_private", &[pointer]) if pointer.ty().is_ptr() => {
            let ty = call.results.first().copied().filter(|ty| ty.is_ptr())?;
            let space = Space::from_name(call.name.trim_start_matches("__to_"))?;
            vec![is_in(pointer, space).select(pointer.cast(Op::SpaceCast, ty), site.constant(ty, 0))]
        }
        ("get_fence", &[pointer]) if pointer.ty().is_ptr() => {
            vec![is_in(pointer, Space::Local).select(site.i32(LOCAL_MEM_FENCE), GLOBAL_MEM_FENCE)]
        }
        _ => return None,
    })
}
