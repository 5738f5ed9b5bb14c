//! What each of a kernel's parameters means.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{FuncId, Type};
use lanewise_llvm::{self as llvm, DataLayout, TypeKind};
use lanewise_renderscript::{ForEach, Kernel, KernelSignature as Signature, MAX_INPUTS};
use lanewise_vulkan::{Cell, CellType, ScriptParam};

/// A kernel that is lowered, and no more.
pub struct LoweredKernel {
    pub function: FuncId,
    pub params: Vec<ScriptParam>,
    pub returns: Option<CellType>,
    /// It takes pointers to its cells, as `root` does.
    pub is_old_style: bool,
}

/// `None` for anything but a scalar, or a vector of up to four.
pub fn cell_type(module: &llvm::Module, ty: llvm::Type) -> Option<CellType> {
    let scalar = match module.types[module.types.scalar(ty)] {
        TypeKind::Int(bits @ 8..) => Type::int(bits)?,
        TypeKind::Float(kind) => [Type::F16, Type::F32, Type::F64].into_iter().find(|ty| ty.bits() == kind.bits())?,
        _ => return None,
    };
    Some(CellType { scalar, count: module.types.lanes(ty).unwrap_or(1) }).filter(|cell| cell.count <= 4)
}

/// The flag of [`Signature`] that each parameter stands for.
fn parameter_kinds(module: &llvm::Module, kernel: &Kernel, result: llvm::Type) -> Vec<u32> {
    let flags = kernel.signature;
    let mut kinds = vec![Signature::INPUT; kernel.input_count(module)];
    // A struct that is returned comes first, and an old-style kernel's output after its inputs.
    if flags.has(Signature::OUTPUT) && result == llvm::Type::VOID {
        let position = if flags.has(Signature::BY_VALUE) { 0 } else { kinds.len() };
        kinds.insert(position, Signature::OUTPUT);
    }
    if flags.has(Signature::USER_DATA) {
        kinds.push(Signature::USER_DATA);
    }
    kinds.extend(flags.specials());
    kinds
}

/// The kernel is `id` in the module, and was lowered to `function`.
pub fn describe(
    module: &llvm::Module,
    layout: &DataLayout,
    kernel: &Kernel,
    id: llvm::GlobalId,
    function: FuncId,
    reflected: Option<&ForEach>,
) -> Result<LoweredKernel> {
    let unsupported = || Diagnostic::unsupported(format!("the type of a cell of `{}` on Vulkan", kernel.name));
    let signature = module.types.signature(module[id].value_type).ok_or_else(unsupported)?;
    let mut inputs = reflected.into_iter().flat_map(|kernel| &kernel.inputs);
    let mut cell = |kind: u32, ty: llvm::Type| {
        let declared = if kind == Signature::INPUT { inputs.next() } else { reflected.and_then(|x| x.output.as_ref()) };
        match module.types.pointee(ty) {
            Some(pointee) => u32::try_from(layout.size(&module.types, pointee)).ok().map(Cell::Pointer),
            None if module.types.is_pointer(ty) => declared.filter(|ty| ty.bytes > 0).map(|ty| Cell::Pointer(ty.bytes)),
            None => cell_type(module, ty).map(Cell::Value),
        }
    };
    let returns = match signature.result {
        llvm::Type::VOID => None,
        result => Some(cell_type(module, result).ok_or_else(unsupported)?),
    };
    let kinds = parameter_kinds(module, kernel, signature.result);
    let param = |(&kind, &ty): (&u32, &llvm::Type)| match (kind, cell(kind, ty)) {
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
    let fits = kinds.len() == signature.parameters.len() && kernel.input_count(module) <= MAX_INPUTS;
    let params = params.filter(|_| fits).ok_or_else(unsupported)?;
    let is_old_style = !kernel.signature.has(Signature::BY_VALUE);
    Ok(LoweredKernel { function, params, returns, is_old_style })
}
