//! Gives the primitives of RenderScript's library their meaning in RSoV's interface. An allocation's handle is one more
//! than its number, its data is a parameter, and its descriptor follows from its sizes.
//!
//! Needs inlined calls and promoted slots, and leaves no primitive. Each handle must plainly be that of a variable, or a
//! choice among those; anything else is an error.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Builder, Cfg, Effects, Flags, Function, InstData, IntCond, Op, Query, Type, Value, Values};
use lanewise_library::{Num, build};
use lanewise_opt::{rewrite, simplify, split_offset};
use lanewise_renderscript::abi::{Call, Field};
use lanewise_rs_entries::choices;
use lanewise_rs_library::{CALL_HANDLE, Primitive};
use lanewise_vulkan::ALLOCATION_SIZE;

use crate::{Held, Holder, RsovScript};

/// A YUV allocation is taken to be NV21.
fn field_of(handle: Num, field: u64) -> Option<Num> {
    let size = |column: i32| {
        let args = [(handle - 1).max(0).value, handle.like(column).value];
        handle.site.make(|b| {
            let op = b.func.intrinsic(ALLOCATION_SIZE, Effects::None);
            b.pure(op, Flags::NONE, &args, Type::I32)
        })
    };
    let row = || size(0) * size(1);
    let rows = || size(2).umax(1) * size(3).umax(1);
    let fields: [(Field, &dyn Fn() -> _); 12] = [
        (Field::ElementBytes, &|| size(0)),
        (Field::DimX, &|| size(1)),
        (Field::DimY, &|| size(2)),
        (Field::DimZ, &|| size(3)),
        (Field::RowBytes, &row),
        (Field::Rows, &rows),
        (Field::SliceRows, &|| handle.like(0)),
        (Field::Bytes, &|| row() * rows()),
        (Field::PlaneV, &|| row() * rows()),
        (Field::PlaneU, &|| row() * rows() + 1),
        (Field::ChromaRowBytes, &|| (size(1) + 1) & !1),
        (Field::ChromaStep, &|| handle.like(2)),
    ];
    fields.iter().find(|known| known.0 as u64 == field).map(|known| known.1().unless(handle.eq(0), 0))
}

/// What a load from the call block gives: the launch's size, or a seed that is always the same.
fn launch_fact(b: &mut Builder, load: &InstData) -> Option<Value> {
    let address =
        b.func.producer(load.args[0]).filter(|data| Primitive::of(b.func, data) == Some(Primitive::Inside))?;
    let offset =
        b.func.as_const(address.args[1]).filter(|_| b.func.as_signed(address.args[0]) == Some(CALL_HANDLE.into()))?;
    match (0..3).find(|axis| offset as usize == Call::Dims.offset() + 4 * usize::from(*axis)) {
        Some(axis) => Some(b.pure(Op::Query(Query::GlobalSize, axis), Flags::NONE, &[], Type::I32)),
        None => (offset as usize == Call::Seed.offset()).then(|| b.i32(0)),
    }
}

/// The index of the holder whose address this is.
pub fn holder_at(func: &Function, holders: &[Holder], address: Value) -> Option<usize> {
    let op = func.producer(address)?.op;
    holders.iter().position(|holder| op == Op::GlobalAddr(holder.global))
}

/// Replaces what is loaded from holders and from the call block. `params` has each holder's data.
fn replace_loads(func: &mut Function, script: &RsovScript, params: &[Value]) {
    let holders = &script.variables.holders;
    rewrite(func, |b, data| {
        let address = *data.args.first().filter(|_| matches!(data.op, Op::Load(_)))?;
        let (base, offset) = split_offset(b.func, address);
        let Some(index) = holder_at(b.func, holders, base) else {
            return launch_fact(b, data).map(|value| Values::from_slice(&[value]));
        };
        let ty = b.ty(data.result());
        let first = match holders[index].holds {
            Held::BoundPointer if ty.bits() != script.manner.pointer.bits() => return None,
            Held::BoundPointer => b.bitcast(params[index], ty),
            Held::Allocation => b.constant(ty, if offset == 0 { index as u64 + 1 } else { 0 }),
        };
        let zero = b.constant(ty, 0);
        Some((0..data.results().len()).map(|part| if part == 0 { first } else { zero }).collect())
    });
}

/// The data of the allocation whose handle is one of `candidates`. `None` if it can only be null.
fn data_of(b: &mut Builder, handle: Value, candidates: &[u64], params: &[Value]) -> Option<Value> {
    let mut candidates = candidates.iter().copied().filter(|&candidate| candidate > 0);
    let mut data = params[candidates.next()? as usize - 1];
    for candidate in candidates {
        let is_it = b.icmp_const(IntCond::Eq, handle, candidate);
        data = b.select(is_it, params[candidate as usize - 1], data);
    }
    Some(data)
}

fn replace_primitives(func: &mut Function, script: &RsovScript, params: &[Value]) -> Result<()> {
    let handles = choices(func, |data| Primitive::of(func, data).map(|_| data.args[0]));
    let mut refusal = None;
    rewrite(func, |b, data| {
        let mut refuse = |what: &str| {
            let error = Diagnostic::unsupported(format!("in a Vulkan module, {what}"));
            refusal.get_or_insert(error.at(script.module.place(data.span)));
            None
        };
        let primitive = Primitive::of(b.func, data)?;
        let handle = data.args[0];
        let as_handle = |&leaf: &Value| b.func.as_const(leaf).filter(|&number| number <= params.len() as u64);
        let candidates: Option<Vec<u64>> = handles.get(&handle).and_then(|all| all.iter().map(as_handle).collect());
        let Some(candidates) = candidates else {
            return refuse("messages, clocks, and allocations that are not plainly those of variables");
        };
        let value = match primitive {
            Primitive::Field => {
                let field = b.func.as_const(data.args[1])?;
                build(b, |site| field_of(site.num(handle), field).map(|value| value.value))
            }
            Primitive::Inside | Primitive::Pointer => {
                data_of(b, handle, &candidates, params).map(|base| b.ptr_add(base, data.args[1]))
            }
            _ => None,
        };
        match value {
            Some(value) => Some(Values::from_slice(&[value])),
            None => refuse("questions about an object other than its size"),
        }
    });
    refusal.map_or(Ok(()), Err)
}

/// Adds a parameter for the data of each allocation and bound pointer among the script's variables.
pub fn bind_allocations(func: &mut Function, script: &RsovScript) -> Result<()> {
    let add_param = |_| func.add_param(Function::ENTRY, script.manner.pointer);
    let params: Vec<Value> = script.variables.holders.iter().map(add_param).collect();
    replace_loads(func, script, &params);
    simplify(func);
    replace_primitives(func, script, &params)
}

/// For bound code without dead instructions: such variables have no memory in the module.
pub fn refuse_changed_allocations(func: &Function, script: &RsovScript) -> Result<()> {
    let is_holder = |&arg: &Value| holder_at(func, &script.variables.holders, arg).is_some();
    let order = Cfg::new(func).order;
    let Some(user) = func.insts_in(&order).find(|data| data.args.iter().any(is_holder)) else { return Ok(()) };
    let what = "in a Vulkan module, an allocation that a kernel changes, or reaches by its variable's address";
    Err(Diagnostic::unsupported(what).at(script.module.place(user.span)))
}
