//! Work-item queries, and copies that a whole group makes.

use lanewise_builtins as builtins;
use lanewise_kir::{Align, Flags, Op, Query, Type};
use lanewise_library::{Num, Site};

use super::{Args, scalars};
use crate::Call;

pub fn query(site: Site<'_>, query: Query, dimension: u8, ty: Type) -> Num<'_> {
    site.make(|b| b.pure(Op::Query(query, dimension), Flags::NONE, &[], ty))
}

pub fn linear<'a>(id: impl Fn(u8) -> Num<'a>, size: impl Fn(u8) -> Num<'a>) -> Num<'a> {
    (id(2) * size(1) + id(1)) * size(0) + id(0)
}

/// An `i32`. `size` is `LocalSize` or `EnqueuedLocalSize`.
pub fn items_in_group(site: Site<'_>, size: Query) -> Num<'_> {
    let along = |dimension| query(site, size, dimension, Type::I32);
    along(0) * along(1) * along(2)
}

pub fn lower<'a>(site: Site<'a>, call: &Call, pointer_bits: u32, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let args = scalars(args)?;
    match (call.name, &args[..]) {
        ("wait_group_events", _) => Some(site.nums(&site.with(|b| b.emit(Op::Barrier, Flags::NONE, &[], &[])))),
        ("prefetch", _) => Some(Vec::new()),
        ("async_work_group_copy", &[to, from, count, event]) => {
            group_copy(call, pointer_bits, [to, from, count, site.i32(1)]).map(|()| vec![event])
        }
        ("async_work_group_strided_copy", &[to, from, count, stride, event]) => {
            group_copy(call, pointer_bits, [to, from, count, stride]).map(|()| vec![event])
        }
        (name, _) => {
            let ty = call.results.first().copied().filter(|&ty| ty == Type::I32 || ty == Type::I64)?;
            let of = |kind| move |dimension| query(site, kind, dimension, ty);
            Some(vec![match (name.strip_prefix("get_")?, &args[..]) {
                ("work_dim", []) => of(Query::WorkDim)(0),
                ("local_linear_id", []) => linear(of(Query::LocalId), of(Query::LocalSize)),
                ("global_linear_id", []) => {
                    linear(|axis| of(Query::GlobalId)(axis) - of(Query::GlobalOffset)(axis), of(Query::GlobalSize))
                }
                (name, &[dimension]) if dimension.ty().is_int() => {
                    use Query::*;
                    let is_size = |kind| matches!(kind, GlobalSize | LocalSize | EnqueuedLocalSize | NumGroups);
                    let has_axes =
                        |&kind: &Query| is_size(kind) || matches!(kind, GlobalId | LocalId | GroupId | GlobalOffset);
                    let kind = Query::from_name(name).filter(has_axes)?;
                    match dimension.as_const() {
                        Some(axis @ 0..3) => of(kind)(axis as u8),
                        _ => (0..3).fold(site.constant(ty, is_size(kind).into()), |otherwise, axis| {
                            otherwise.unless(dimension.eq(i32::from(axis)), of(kind)(axis))
                        }),
                    }
                }
                _ => return None,
            }])
        }
    }
}

/// The work-items take turns with the elements. `wait_group_events` is the barrier that ends the copy.
fn group_copy(call: &Call, pointer_bits: u32, [to, from, count, stride]: [Num; 4]) -> Option<()> {
    let builtins::Type::Pointer(target) = call.signature.as_ref()?.params.first()? else { return None };
    let components =
        if let builtins::Type::Vector(_, count @ ..=16) = target.pointee { count.next_power_of_two() } else { 1 };
    let element = Type::int(target.pointee.scalar()?.bits().max(8))?;
    (to.ty().is_ptr() && from.ty().is_ptr() && count.ty().is_int() && stride.ty().is_int()).then_some(())?;
    let site = to.site;
    let ty = if pointer_bits == 32 { Type::I32 } else { Type::I64 };
    let bytes = components * element.bytes();
    let of = |kind| move |dimension| query(site, kind, dimension, ty);
    let first = linear(of(Query::LocalId), of(Query::LocalSize));
    let size = of(Query::LocalSize);
    let count = count.resize(ty, false);
    let stride = stride.resize(ty, false);
    // The stride applies to the side that is not local.
    let address = |pointer, index| {
        let is_local = Num::ty(pointer).space() == Some(lanewise_kir::Space::Local);
        Num::offset(pointer, if is_local { index } else { stride * index } * bytes).value
    };
    first.ult(count).guard(|| {
        site.repeat([first], |[index]| {
            let source = address(from, index);
            let target = address(to, index);
            let align = Align::of(element.bytes().into());
            site.with(|b| {
                let values = b.load_many(element, components as usize, source, align, Flags::NONE);
                b.store_many(target, &values, align, Flags::NONE);
            });
            let next = index + size(0) * size(1) * size(2);
            (next.ult(count), [next])
        });
    });
    Some(())
}
