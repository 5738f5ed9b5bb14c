//! A kernel's `byref` struct, which the kernel reads through a pointer to constant memory.
//!
//! Lowering stores its fields in a private variable, and casts that one's address to such a pointer. No such cast
//! exists on an AMD GPU, where the struct already lies in constant memory: among the kernel's arguments. So the pointer
//! leads there. Accesses at constant offsets go to the variable, which the optimiser then turns back into the fields.

use lanewise_kir::{Builder, Cfg, Effects, Flags, Function, InstData, Op, Space, Type, Value, Values};
use lanewise_opt::{rewrite, split_offset};
use rustc_hash::FxHashMap;

use crate::intrinsics::intrinsic;
use crate::{Abi, Entry};

/// The private variable whose address this instruction casts to constant memory.
fn cast_variable(func: &Function, data: &InstData) -> Option<Value> {
    let is_cast = data.op == Op::SpaceCast && func.ty(data.result()).space() == Some(Space::Constant);
    data.args.first().copied().filter(|&from| is_cast && func.ty(from).space() == Some(Space::Private))
}

/// The variable and the offset in it, if this is an access at a constant place of such a struct.
fn accessed_field(func: &Function, data: &InstData) -> Option<(Value, i64)> {
    let address = *data.args.first().filter(|_| matches!(data.op, Op::Load(_) | Op::Store(_)))?;
    let (base, offset) = split_offset(func, address);
    Some((cast_variable(func, func.producer(base)?)?, offset))
}

/// Where among the arguments the struct of each variable starts.
fn struct_offsets(func: &Function, entry: &Entry, abi: Abi) -> FxHashMap<Value, u32> {
    let starts = entry.parameters.iter().zip(entry.argument_offsets(abi).0);
    let starts = starts.flat_map(|(parameter, start)| parameter.parts.iter().map(move |_| start));
    let start_of: FxHashMap<Value, u32> = func.params().iter().copied().zip(starts).collect();
    let stored_field = |data: &InstData| Some((accessed_field(func, data)?.0, *start_of.get(data.args.get(1)?)?));
    func.insts_in(&Cfg::new(func).order).filter_map(stored_field).collect()
}

fn access_variable(b: &mut Builder, data: &InstData) -> Option<Values> {
    let (variable, offset) = accessed_field(b.func, data)?;
    let mut args = data.args.clone();
    args[0] = b.ptr_add_const(variable, offset);
    let results: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
    Some(b.emit(data.op, data.flags.without(Flags::INVARIANT), &args, &results))
}

/// For a kernel whose calls are inlined, and whose parameters are still those that `entry` describes.
pub fn point_at_arguments(func: &mut Function, entry: &Entry, abi: Abi) -> bool {
    if !func.insts.values().any(|data| cast_variable(func, data).is_some()) {
        return false;
    }
    let offsets = struct_offsets(func, entry, abi);
    rewrite(func, access_variable);
    rewrite(func, |b, data| {
        // Only an empty struct has no field to tell its place, and nothing reads it.
        let offset = offsets.get(&cast_variable(b.func, data)?).copied().unwrap_or(0);
        let arguments = intrinsic(b, "amdgcn.kernarg.segment.ptr", Effects::None, &[], &[Type::ptr64(Space::Constant)]);
        let address = b.ptr_add_const(arguments[0], offset.into());
        Some(Values::from_slice(&[b.cast(Op::SpaceCast, address, b.ty(data.result()))]))
    })
}
