//! A RenderScript module as the Vulkan back end takes it: variables laid out in one block, each allocation as a
//! parameter, and what each of a kernel's parameters means.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{self as kir, Align, Builder, Effects, Flags, Function, Op, Query, Space, Type, Value, Values};
use lanewise_llvm::{self as llvm, DataLayout, TypeKind};
use lanewise_lower::{Call, Library, Options, Root, lower};
use lanewise_opt::{inline_calls, remove_dead_code, rewrite, split_offset};
use lanewise_renderscript::{Exports, Kernel, KernelSignature as Signature};
use lanewise_vulkan::{ALLOCATION_SIZE, Cell, CellType, Member, Script, ScriptKernel, ScriptParam, Shader};

use crate::optimize;

pub fn compile_script_for_vulkan(module: &llvm::Module, file: &str, one_cell_groups: bool) -> Result<Shader> {
    let (exports, layout) = (Exports::read(module)?, module.layout()?);
    let defined =
        |kernel: &Kernel| Some((kernel.clone(), module.find(&kernel.name).filter(|&id| !module[id].is_declaration())?));
    let kernels: Vec<(Kernel, llvm::GlobalId)> =
        exports.kernels.iter().filter(|x| x.signature.0 != 0).filter_map(defined).collect();
    if kernels.is_empty() {
        return Err(Diagnostic::invalid("the script has no kernel, and a Vulkan module needs an entry point"));
    }
    let is_variable = |(_, global): &(_, &llvm::Global)| {
        global.as_variable().is_some_and(|x| !x.is_constant) && !global.name.as_str().starts_with("llvm.")
    };
    let variables: Vec<(llvm::GlobalId, &llvm::Global)> = module.globals().filter(is_variable).collect();
    let roots = kernels
        .iter()
        .map(|&(_, id)| Root::Function(0, id))
        .chain(variables.iter().map(|&(id, _)| Root::Variable(0, id)));
    let library =
        Allocations { pointer: if layout.pointer_bits(0) == 32 { Type::ptr32 } else { Type::ptr64 }(Space::Generic) };
    let lowered =
        lower(&[module], &roots.collect::<Vec<_>>(), &Options { library: Some(&library), file, ..Options::default() })?;

    let (members, allocations, exported_offsets, kernels_done) = Default::default();
    let mut script = Script {
        module: lowered.module,
        members,
        variable_bytes: 0,
        exported_offsets,
        allocations,
        kernels: kernels_done,
    };
    let mut handles = Vec::new();
    for (_, variable) in variables {
        let (global, _) = script
            .module
            .globals
            .iter()
            .find(|(_, x)| x.name == variable.name.as_str())
            .ok_or_else(|| Diagnostic::unsupported("a script variable without a name"))?;
        let ty = variable.value_type;
        if module.types.is_pointer(ty)
            || module.types.struct_name(ty).is_some_and(|name| name.starts_with("struct.rs_allocation"))
        {
            script.allocations.push(variable.name.to_string());
            handles.push(global);
            continue;
        }
        let offset = u64::from(script.variable_bytes).next_multiple_of(layout.align(&module.types, ty));
        let end = u32::try_from(offset.saturating_add(layout.size(&module.types, ty)));
        script.variable_bytes = end.map_err(|_| Diagnostic::limit("the script's variables take over 4 GiB"))?;
        script.members.push(Member { global, offset: offset as u32, ty: cell_type(module, ty) });
    }
    let offset_of = |name: &str| {
        script.members.iter().find(|x| script.module.globals[x.global].name == name).map_or(-1, |x| x.offset.into())
    };
    script.exported_offsets = exports.variables.iter().map(|(name, _)| offset_of(name)).collect();

    for ((kernel, id), &function) in kernels.iter().zip(&lowered.functions) {
        let located = |error: Diagnostic| error.at(script.module.place(script.module.functions[function].span));
        let (params, returns) = describe(module, &layout, kernel, *id).map_err(located)?;
        let mut func = inline_calls(&script.module, function)?;
        func.is_kernel = true;
        rewrite(&mut func, address_in_own_space);
        optimize(&mut func, &script.module, true);
        bind_allocations(&mut func, &script.module, &handles, library.pointer)?;
        script.kernels.push(ScriptKernel { func, params, returns });
    }
    // The back end takes any other variable as a constant, and no code reads these any more.
    handles.iter().for_each(|&handle| script.module.globals[handle].read_only = true);
    lanewise_vulkan::compile_script(&script, one_cell_groups)
}

/// A script has one address space, so a variable's address needs no cast.
fn address_in_own_space(b: &mut Builder, data: &kir::InstData) -> Option<Values> {
    let op = b.func.producer(*data.args.first().filter(|_| data.op == Op::SpaceCast)?)?.op;
    matches!(op, Op::GlobalAddr(_) | Op::SlotAddr(_)).then(|| b.emit(op, Flags::NONE, &[], &[b.ty(data.result())]))
}

fn cell_type(module: &llvm::Module, ty: llvm::Type) -> Option<CellType> {
    let scalar = match module.types[module.types.scalar(ty)] {
        TypeKind::Int(bits @ 8..) => Type::int(bits)?,
        TypeKind::Float(kind) => [Type::F16, Type::F32, Type::F64].into_iter().find(|ty| ty.bits() == kind.bits())?,
        _ => return None,
    };
    Some(CellType { scalar, count: module.types.lanes(ty).unwrap_or(1) }).filter(|cell| cell.count <= 4)
}

fn describe(
    module: &llvm::Module,
    layout: &DataLayout,
    kernel: &Kernel,
    id: llvm::GlobalId,
) -> Result<(Vec<ScriptParam>, Option<CellType>)> {
    let unsupported = || Diagnostic::unsupported(format!("the type of a cell of `{}` on Vulkan", kernel.name));
    let (signature, function) =
        (module.types.signature(module[id].value_type).ok_or_else(unsupported)?, kernel.signature);
    let cell = |ty: llvm::Type| match module.types.pointee(ty) {
        Some(pointee) => u32::try_from(layout.size(&module.types, pointee)).ok().map(Cell::Pointer),
        None => cell_type(module, ty).map(Cell::Value),
    };
    let returns = (signature.result != llvm::Type::VOID)
        .then(|| cell_type(module, signature.result).ok_or_else(unsupported))
        .transpose()?;
    // A struct that is returned comes first, and an old-style kernel's output after its inputs.
    let mut kinds = vec![Signature::INPUT; kernel.input_count(module)];
    if function.has(Signature::OUTPUT) && returns.is_none() {
        kinds.insert(if function.has(Signature::BY_VALUE) { 0 } else { kinds.len() }, Signature::OUTPUT);
    }
    kinds.extend(
        function.has(Signature::USER_DATA).then_some(Signature::USER_DATA).into_iter().chain(function.specials()),
    );
    let param = |(&kind, &ty): (&u32, &llvm::Type)| match (kind, cell(ty)) {
        (Signature::INPUT, cell) => cell.map(ScriptParam::Input),
        (Signature::OUTPUT, Some(Cell::Pointer(size))) => Some(ScriptParam::Output(size)),
        (Signature::USER_DATA, _) if module.types.is_pointer(ty) => Some(ScriptParam::UserData),
        (Signature::CONTEXT, _) if module.types.is_pointer(ty) => Some(ScriptParam::Context),
        _ => {
            let axis = [Signature::X, Signature::Y, Signature::Z].iter().position(|&axis| axis == kind)?;
            (module.types.int_bits(ty) == Some(32)).then_some(ScriptParam::Coordinate(axis as u8))
        }
    };
    let params: Option<Vec<ScriptParam>> = kinds.iter().zip(&signature.parameters).map(param).collect();
    let fits =
        kinds.len() == signature.parameters.len() && kernel.input_count(module) <= lanewise_renderscript::MAX_INPUTS;
    Ok((params.filter(|_| fits).ok_or_else(unsupported)?, returns))
}

/// Makes what is read from each of `handles` a new parameter, and numbers the allocation in each question of size.
fn bind_allocations(func: &mut Function, module: &kir::Module, handles: &[kir::GlobalId], pointer: Type) -> Result<()> {
    let params: Vec<Value> = handles.iter().map(|_| func.add_param(Function::ENTRY, pointer)).collect();
    let handle_at = |func: &Function, base| {
        handles.iter().position(|&id| func.producer(base).is_some_and(|x| x.op == Op::GlobalAddr(id)))
    };
    rewrite(func, |b, data| {
        let (base, offset) = split_offset(b.func, *data.args.first().filter(|_| matches!(data.op, Op::Load(_)))?);
        let (param, ty) = (params[handle_at(b.func, base)?], b.ty(data.result()));
        let address = b.bitcast(param, pointer.as_int());
        let part = |index: i64| {
            let shifted = b.lshr_const(address, 8 * (offset + index * i64::from(ty.bytes())) as u64);
            let bits = b.resize(shifted, ty.as_int(), false);
            b.bitcast(bits, ty)
        };
        Some((0..data.results().len() as i64).map(part).collect())
    });
    optimize(func, module, true);
    let mut fault = None;
    rewrite(func, |b, data| {
        let is_size = matches!(data.op, Op::Intrinsic(symbol, _) if b.func.symbols[symbol] == ALLOCATION_SIZE);
        let number = params.iter().position(|&param| is_size && param == data.args[0]);
        if number.is_none() && (is_size || data.args.iter().any(|&arg| handle_at(b.func, arg).is_some())) {
            let what = "on Vulkan, an allocation that a kernel chooses or changes as it runs";
            fault.get_or_insert_with(|| Diagnostic::unsupported(what).at(module.place(data.span)));
        }
        let args = [b.i32(number? as i32), data.args[1]];
        Some(b.emit(data.op, Flags::NONE, &args, &[Type::I32]))
    });
    remove_dead_code(func);
    fault.map_or(Ok(()), Err)
}

/// The functions on allocations. A handle is the address of the data.
struct Allocations {
    pointer: Type,
}

impl Allocations {
    fn data(&self, b: &mut Builder, call: &Call) -> Option<Value> {
        let first = *call.args.first()?.first()?;
        // A struct that is too large for a register comes by its address.
        let is_indirect = b.ty(first).is_ptr() && call.args[0].len() == 1;
        let handle =
            if is_indirect { b.load(self.pointer, first, Align::of(self.pointer.bytes().into())) } else { first };
        (b.ty(handle).bits() == self.pointer.bits()).then(|| b.bitcast(handle, self.pointer))
    }

    fn size(b: &mut Builder, data: Value, field: i32) -> Value {
        let (op, field) = (b.func.intrinsic(ALLOCATION_SIZE, Effects::None), b.i32(field));
        b.pure(op, Flags::NONE, &[data, field], Type::I32)
    }

    fn element(&self, b: &mut Builder, call: &Call, position: &[Values], bytes: Option<u64>) -> Option<Value> {
        let data = self.data(b, call).filter(|_| (1..=3).contains(&position.len()))?;
        let mut index = b.i32(0);
        for (axis, coordinate) in position.iter().enumerate().rev() {
            let (coordinate, size) =
                (*coordinate.first().filter(|&&x| b.ty(x) == Type::I32)?, Self::size(b, data, 1 + axis as i32));
            let before = b.mul(index, size);
            index = b.add(before, coordinate);
        }
        let bytes = if let Some(bytes) = bytes { b.constant(Type::I32, bytes) } else { Self::size(b, data, 0) };
        let offset = b.mul(index, bytes);
        Some(b.ptr_add(data, offset))
    }

    fn call(&self, b: &mut Builder, call: &Call) -> Option<Values> {
        let bytes = |ty: Type, count: usize| u64::from(ty.bytes()) * count.next_power_of_two() as u64;
        let axis = |name: &str| ["X", "Y", "Z"].iter().position(|&axis| axis == name);
        let value = if let Some(axis) = call.name.strip_prefix("rsAllocationGetDim").and_then(axis) {
            let data = self.data(b, call)?;
            Self::size(b, data, 1 + axis as i32)
        } else if let Some(axis) = call.name.strip_prefix("rsGetDim").and_then(axis) {
            b.pure(Op::Query(Query::GlobalSize, axis as u8), Flags::NONE, &[], Type::I32)
        } else if call.name == "rsGetElementAt" {
            self.element(b, call, call.args.get(1..)?, None)?
        } else if call.name.starts_with("rsGetElementAt_") {
            let (ty, count) = (*call.results.first()?, call.results.len());
            let address = self.element(b, call, call.args.get(1..)?, Some(bytes(ty, count)))?;
            return Some(b.load_many(ty, count, address, Align::of(bytes(ty, count)), Flags::NONE));
        } else if call.name.starts_with("rsSetElementAt_") {
            let values = call.args.get(1)?;
            let size = bytes(b.ty(*values.first()?), values.len());
            let address = self.element(b, call, &call.args[2..], Some(size))?;
            b.store_many(address, values, Align::of(size), Flags::NONE);
            return Some(Values::new());
        } else {
            return None;
        };
        Some(Values::from_slice(&[value]))
    }
}

impl Library for Allocations {
    fn lower(&self, b: &mut Builder, call: &Call) -> Result<Option<Values>> {
        Ok(self.call(b, call))
    }
}
