//! Gives opaque pointers their pointees.
//!
//! Kernels' metadata and the mangled names of built-ins state some, among them those that stand for images and the
//! like. `make_typed` infers the others.

use super::*;

/// The LLVM type for a type in a mangled name, where it says enough.
fn stated_type(module: &mut Module, ty: &builtins::Type) -> Option<Type> {
    let scalar = |module: &mut Module, scalar: Scalar| match scalar {
        Scalar::Half => Type::HALF,
        Scalar::Float => Type::FLOAT,
        Scalar::Double => Type::DOUBLE,
        _ => module.types.int(scalar.bits().max(8)),
    };
    match ty {
        builtins::Type::Scalar(own) => Some(scalar(module, *own)),
        builtins::Type::Vector(own, lanes) => {
            let lane = scalar(module, *own);
            Some(module.types.vector(lane, *lanes))
        }
        builtins::Type::Atomic(inner) => stated_type(module, inner),
        _ => Some(opencl_type(ty)?.as_target(&mut module.types)),
    }
}

fn opencl_type(ty: &builtins::Type) -> Option<OpenClType> {
    match ty {
        builtins::Type::Named(name) => OpenClType::of_opencl(
            &name
                .strip_prefix("ocl_")?
                .trim_end_matches("_t")
                .replace("clkevent", "clk_event")
                .replace("reserveid", "reserve_id"),
        ),
        builtins::Type::Pointer(pointer) => match &pointer.pointee {
            builtins::Type::Named(name) => {
                OpenClType::of_struct(&format!("spirv.{}", name.strip_prefix("__spirv_")?.replacen('_', ".", 1)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The struct that stands for `ty`, for modules that have plain pointers in its place.
fn opaque_struct(module: &mut Module, ty: OpenClType) -> Option<Type> {
    let pointer = ty.as_pointer(&mut module.types);
    module.types.pointee(pointer)
}

/// The handles among a built-in's parameters and result that its mangled name does not tell.
fn unmangled_handles(symbol: &str) -> Vec<(u32, OpenClType)> {
    use lanewise_llvm_io::RESULT;
    let result = match builtins::base_name(symbol) {
        "__translate_sampler_initializer" => OpenClType::Sampler,
        "async_work_group_copy" | "async_work_group_strided_copy" | "__spirv_GroupAsyncCopy" => OpenClType::Event,
        "create_user_event" | "__spirv_CreateUserEvent" => OpenClType::DeviceEvent,
        "get_default_queue" | "__spirv_GetDefaultQueue" => OpenClType::Queue,
        "__spirv_SampledImage" => {
            let name = symbol.split_once("ocl_").map(|(_, rest)| rest.split(char::is_uppercase).next().unwrap_or(rest));
            let image = name.and_then(|name| OpenClType::of_opencl(name.split("11ocl_").next()?));
            let Some(OpenClType::Image(image)) = image else { return Vec::new() };
            return vec![
                (0, OpenClType::Image(image)),
                (1, OpenClType::Sampler),
                (RESULT, OpenClType::SampledImage(image)),
            ];
        }
        _ => return Vec::new(),
    };
    vec![(RESULT, result)]
}

/// The struct whose address stands for an `OpConstantPipeStorage`. It holds the operands.
pub const PIPE_STORAGE: &str = "spirv.ConstantPipeStorage";

/// The variable that describes the pipe storage which `constant` stands for.
pub fn pipe_storage(module: &Module, constant: Const) -> Option<GlobalId> {
    module.global_behind(constant).filter(|&id| module.types.struct_name(module[id].value_type) == Some(PIPE_STORAGE))
}

/// A member of a struct that some initializer fills with a pipe storage has that type. Says whether there is any.
fn type_pipe_storage(module: &mut Module) -> bool {
    if module.types.find_struct(PIPE_STORAGE).is_none() {
        return false;
    }
    let storage = OpenClType::PipeStorage.as_pointer(&mut module.types);
    for constant in module.constants.handles() {
        let ty = module.constants.ty(constant);
        let Some(mut body) = module.types.as_struct(ty).filter(|body| body.name.is_some()).cloned() else { continue };
        for (field, &member) in body.fields.iter_mut().zip(module.constants[constant].operands()) {
            *field = pipe_storage(module, member).map_or(*field, |_| storage);
        }
        module.types.define_struct(ty, body.fields, body.packed);
    }
    true
}

/// Untyped pointers will do unless some of them stand for images or the like.
pub fn type_pointers(module: &mut Module, options: &Options) -> Result<()> {
    let mut stated = Vec::new();
    for id in module.order.clone() {
        let count = module[id].as_function().map_or(0, |function| function.parameters.len());
        let described = module.metadata.attached(&module[id].attachments, "kernel_arg_base_type");
        let accesses = module.metadata.attached(&module[id].attachments, "kernel_arg_access_qual");
        for index in 0..described.map_or(0, |_| count) {
            let text = |list: Option<Md>| list.and_then(|list| module.metadata_str(list, index)).unwrap_or("");
            let access =
                crate::table::right(&[("write_only", "_wo"), ("read_write", "_rw")], text(accesses)).unwrap_or("");
            let opencl =
                text(described).strip_suffix("_t").and_then(|name| OpenClType::of_opencl(&format!("{name}{access}")));
            stated.extend(
                opencl.and_then(|opencl| opaque_struct(module, opencl)).map(|pointee| (id, index as u32, pointee)),
            );
        }
        for (index, opencl) in unmangled_handles(module[id].name.as_str()) {
            stated.extend(opaque_struct(module, opencl).map(|pointee| (id, index, pointee)));
        }
        let Some(signature) = builtins::demangle(module[id].name.as_str()) else { continue };
        // A result that is returned through a pointer is not in the name.
        let Some(first) = count.checked_sub(signature.params.len()).filter(|&extra| extra <= 1) else { continue };
        for (index, parameter) in (first as u32..).zip(&signature.params) {
            if let Some(opencl) = opencl_type(parameter) {
                stated.extend(opaque_struct(module, opencl).map(|pointee| (id, index, pointee)));
            } else if let builtins::Type::Pointer(pointer) = parameter {
                stated.extend(stated_type(module, &pointer.pointee).map(|pointee| (id, index, pointee)));
            }
        }
    }
    let stands_for_object = |&(id, index, pointee): &(GlobalId, u32, Type)| {
        let parameter = module[id].as_function().and_then(|function| function.parameters.get(index as usize));
        module.types.struct_name(pointee).is_some()
            && parameter.is_some_and(|parameter| module.types.is_pointer(parameter.ty))
    };
    let has_objects = stated.iter().any(stands_for_object) | type_pipe_storage(module);
    if options.allows(UNTYPED_POINTERS) && !options.has(Quirk::IgnoresNewerExtensions) && !has_objects {
        return Ok(());
    }
    lanewise_llvm_io::make_typed(module, &stated, true)
}
