//! Lays a group out so that each of its sub-groups lies in one register.

use lanewise_kir::{Builder, Flags, Function, Op, Query, Type, Value};
use lanewise_opt::rewrite;
use smallvec::smallvec;

use crate::Target;

/// Sub-groups run on from one row to the next, and registers do not. So unless rows fill their registers, the whole
/// group becomes one row. The kernel knows its `size` already. Gives the size that it now runs with.
pub fn join_rows(func: &mut Function, size: [u32; 3], target: Target) -> [u32; 3] {
    let items = size.iter().product();
    if size[0] == items || size[0].is_multiple_of(target.lanes.into()) {
        return size;
    }
    rewrite(func, |b, data| {
        let Op::Query(query @ (Query::LocalId | Query::GlobalId), d) = data.op else { return None };
        let ty = b.ty(data.result());
        let place = ask(b, Query::LocalId, 0, Type::I32);
        let length = size[usize::from(d)].into();
        let outer = b.op_const(Op::UDiv, place, size[..d.into()].iter().product::<u32>().into());
        let id = b.op_const(Op::URem, outer, length);
        let id = b.resize(id, ty, false);
        if query == Query::LocalId {
            return Some(smallvec![id]);
        }
        let group = ask(b, Query::GroupId, d, ty);
        let offset = ask(b, Query::GlobalOffset, d, ty);
        let before = b.mul_const(group, length);
        let origin = b.add(before, offset);
        Some(smallvec![b.add(origin, id)])
    });
    [items, 1, 1]
}

fn ask(b: &mut Builder, query: Query, dimension: u8, ty: Type) -> Value {
    b.pure(Op::Query(query, dimension), Flags::NONE, &[], ty)
}
