//! A RenderScript module as the Vulkan back end takes it: variables laid out in one block, each allocation as a
//! parameter, and what each of a kernel's parameters means.

mod bind;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Builder, Space, Type, Values};
use lanewise_llvm::{self as llvm, DataLayout, TypeKind};
use lanewise_lower::{Call, Library, Options, Root, lower};
use lanewise_opt::inline_calls;
use lanewise_renderscript::{Exports, ForEach, Kernel, KernelSignature as Signature, Reflection};
use lanewise_vulkan::{Cell, CellType, Member, Script, ScriptInterface, ScriptKernel, ScriptParam, Shader};

use crate::BuildOptions;
use crate::script::{Manner, prepare};

pub fn compile_script_for_vulkan(
    module: &llvm::Module,
    file: &str,
    interface: ScriptInterface,
    build: &BuildOptions,
) -> Result<Shader> {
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
    let pointer = if layout.pointer_bits(0) == 32 { Type::ptr32 } else { Type::ptr64 }(Space::Generic);
    let manner = Manner { pointer, is_parallel: true, is_relaxed: exports.is_relaxed(), reports_faults: false };
    let options = Options { library: Some(&WithoutDebug), is_script: true, file, ..Options::default() };
    let lowered = lower(&[module], &roots.collect::<Vec<_>>(), &options)?;
    // Without typed pointers, only debug information has the sizes of cells that go by their address.
    let reflection = if module.typed_pointers { Reflection::default() } else { Reflection::read(module, &exports)? };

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
            handles.push(bind::Holder { global, is_pointer: module.types.is_pointer(ty) });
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
        let reflected = reflection.kernels.iter().find(|known| known.name == kernel.name);
        let (params, returns) = describe(module, &layout, kernel, *id, reflected).map_err(located)?;
        let mut func = inline_calls(&script.module, function)?;
        func.is_kernel = true;
        prepare(&mut func, &script.module, manner)?;
        bind::bind_allocations(&mut func, &script.module, &handles, pointer, build)?;
        script.kernels.push(ScriptKernel { func, params, returns });
    }
    // The back end takes any other variable as a constant, and no code reads these any more.
    handles.iter().for_each(|handle| script.module.globals[handle.global].read_only = true);
    lanewise_vulkan::compile_script(&script, interface)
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
    reflected: Option<&ForEach>,
) -> Result<(Vec<ScriptParam>, Option<CellType>)> {
    let unsupported = || Diagnostic::unsupported(format!("the type of a cell of `{}` on Vulkan", kernel.name));
    let (signature, function) =
        (module.types.signature(module[id].value_type).ok_or_else(unsupported)?, kernel.signature);
    let mut inputs = reflected.into_iter().flat_map(|kernel| &kernel.inputs);
    let mut cell = |kind: u32, ty: llvm::Type| {
        let declared = if kind == Signature::INPUT { inputs.next() } else { reflected.and_then(|x| x.output.as_ref()) };
        match module.types.pointee(ty) {
            Some(pointee) => u32::try_from(layout.size(&module.types, pointee)).ok().map(Cell::Pointer),
            None if module.types.is_pointer(ty) => declared.filter(|ty| ty.bytes > 0).map(|ty| Cell::Pointer(ty.bytes)),
            None => cell_type(module, ty).map(Cell::Value),
        }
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
    let fits =
        kinds.len() == signature.parameters.len() && kernel.input_count(module) <= lanewise_renderscript::MAX_INPUTS;
    Ok((params.filter(|_| fits).ok_or_else(unsupported)?, returns))
}

/// Debugging output has nowhere to go.
struct WithoutDebug;

impl Library for WithoutDebug {
    fn lower(&self, _: &mut Builder, call: &Call) -> Result<Option<Values>> {
        Ok((call.name == "rsDebug").then(Values::new))
    }
}
