//! Guards the accesses whose object has a size that the shader knows: a variable, a constant, or an allocation that
//! `rsGetElementAt` has given a pointer into. A read that fails gives zero, and a write that fails vanishes.
//!
//! Needs promoted slots, no block copies, and allocations that are not bound yet. Accesses through bound pointers, user
//! data and the cells of old-style kernels stay as they are, since the interface does not say how large those are.

use lanewise_kir::{Builder, Function, Heat, InstData, IntCond, Module, Op, Type, Value, Values};
use lanewise_opt::{resolve_pointers, rewrite, simplify, split_offset};
use lanewise_renderscript::abi::Field;
use lanewise_rs_library::Primitive;
use lanewise_vulkan::narrow_offset;

pub fn guard_accesses(func: &mut Function, module: &Module) {
    let mut guarded = func.clone();
    resolve_pointers(&mut guarded, Some(Type::I32));
    simplify(&mut guarded);
    if rewrite(&mut guarded, |b, data| guard(b, module, data)) {
        simplify(&mut guarded);
        *func = guarded;
    }
}

fn accessed_bytes(func: &Function, access: &InstData) -> u64 {
    let loaded: u32 = access.results().map(|value| func.ty(value).bytes()).sum();
    let stored: u32 = access.args[1..].iter().map(|&value| func.ty(value).bytes()).sum();
    (if loaded > 0 { loaded } else { stored }).into()
}

/// Whether the access is at a constant place inside the `size` bytes at `start`.
pub fn is_plainly_inside(func: &Function, access: &InstData, start: Value, size: u64) -> bool {
    let (base, offset) = split_offset(func, access.args[0]);
    base == start && u64::try_from(offset).is_ok_and(|offset| offset + accessed_bytes(func, access) <= size)
}

/// The size of the slot or the global that starts at `address`.
pub fn variable_size(func: &Function, module: &Module, address: Value) -> Option<u64> {
    match func.producer(address)?.op {
        Op::SlotAddr(slot) => Some(func.slots[slot].size),
        Op::GlobalAddr(id) => Some(module.globals[id].size),
        _ => None,
    }
}

/// The value that a pointer was made from, and all that was added to it.
fn unwind(func: &Function, mut pointer: Value) -> (Value, Values) {
    let mut steps = Values::new();
    while let Some([base, step]) = func.made_by(pointer, Op::PtrAdd) {
        steps.push(step);
        pointer = base;
    }
    (pointer, steps)
}

/// Offsets have 32 bits, as in a script's entries.
fn add_steps(b: &mut Builder, start: Value, steps: &[Value]) -> Value {
    steps.iter().rev().fold(start, |offset, &step| {
        let step = narrow_offset(b, step);
        b.add(offset, step)
    })
}

/// Where an access goes, and what it must be checked against.
struct Place {
    address: Value,
    offset: Value,
    object_size: Value,
}

/// `None` if the access needs no check, or can have none.
fn place_to_check(b: &mut Builder, module: &Module, access: &InstData) -> Option<Place> {
    let (root, steps) = unwind(b.func, access.args[0]);
    if let Some(size) = variable_size(b.func, module, root) {
        if is_plainly_inside(b.func, access, root, size) {
            return None;
        }
        let zero = b.i32(0);
        let offset = add_steps(b, zero, &steps);
        return Some(Place { address: b.ptr_add(root, offset), offset, object_size: b.i32(size as i32) });
    }
    let pointer = b.func.producer(root).filter(|data| Primitive::of(b.func, data) == Some(Primitive::Pointer))?.clone();
    let handle = pointer.args[0];
    let offset = add_steps(b, pointer.args[1], &steps);
    let field = b.i32(Field::Bytes as i32);
    let object_size = Primitive::Field.emit(b, &[handle, field], Some(Type::I32))?;
    let address = Primitive::Inside.emit(b, &[handle, offset], Some(b.ty(root)))?;
    Some(Place { address, offset, object_size })
}

fn guard(b: &mut Builder, module: &Module, data: &InstData) -> Option<Values> {
    if !data.op.is_access() {
        return None;
    }
    let place = place_to_check(b, module, data)?;
    let limit = b.op_const(Op::USubSat, place.object_size, accessed_bytes(b.func, data) - 1);
    let is_inside = b.icmp(IntCond::Ult, place.offset, limit);
    let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
    let inside = b.func.add_block();
    let outside = b.func.add_block();
    let (join, results) = b.new_block(&types);
    b.branch(is_inside, inside, outside);

    b.block = outside;
    b.func.blocks[outside].heat = Heat::FailedCheck;
    let zeros: Values = types.iter().map(|&ty| b.constant(ty, 0)).collect();
    b.jump(join, &zeros);

    b.block = inside;
    let args = [&[place.address], &data.args[1..]].concat();
    let values = b.emit(data.op, data.flags, &args, &types);
    b.jump(join, &values);
    b.block = join;
    Some(results)
}
