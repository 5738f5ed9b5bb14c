//! The description of each entry: its convention, and where its parameters lie.

use lanewise_amdgcn::{Convention, Entry, Parameter};
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{self as kir, ArgumentKind, Interface, Param, Space};
use lanewise_llvm::{self as llvm, CallingConvention, GlobalId, Module};
use lanewise_lower::TypeShapes;

use crate::attributes::{attribute, stage};

const FAST: CallingConvention = CallingConvention(8);
const COLD: CallingConvention = CallingConvention(9);
/// What the attributes of a function in the target's own code promise.
pub fn apply_attributes(module: &Module, function: &llvm::Function, entry: &mut Entry) {
    let sizes = attribute(module, function, "amdgpu-flat-work-group-size");
    let largest = sizes.and_then(|sizes| sizes.rsplit(',').next()?.parse::<u32>().ok());
    entry.largest_group = largest.map_or(entry.largest_group, |largest| largest.clamp(1, entry.largest_group));
    entry.needs_whole_groups = attribute(module, function, "uniform-work-group-size").is_some_and(|x| x != "false");
    let services =
        ["hostcall-ptr", "multigrid-sync-arg", "heap-ptr", "default-queue", "completion-action", "queue-ptr"];
    let is_denied = |name: &&str| attribute(module, function, &format!("amdgpu-no-{name}")).is_some();
    entry.denied_inputs = services.into_iter().filter(is_denied).map(str::to_owned).collect();
}

/// The parameters that no source has, such as the print buffer, follow the others.
pub fn kernel_entry(interface: &Interface, func: &kir::Function) -> Entry {
    let of_argument = |argument: &kir::Argument| {
        // A local pointer is 32 bits on the GPU, whatever the source's layout says.
        let (size, align) =
            if argument.kind == ArgumentKind::Local { (4, 4) } else { (argument.size as u32, argument.align as u32) };
        Parameter { name: argument.name.clone(), size, align, ..Parameter::default() }
    };
    let mut parameters: Vec<Parameter> = interface.arguments.iter().map(of_argument).collect();
    for (&param, &value) in interface.params.iter().zip(func.params()) {
        let ty = func.ty(value);
        match param {
            Param::Field { argument, offset } => parameters[argument].parts.push(offset as u32),
            Param::Pointer { argument } => {
                parameters[argument].parts.push(0);
                parameters[argument].points_to = ty.space().filter(|&space| space != Space::Region);
            }
            _ => parameters.push(Parameter {
                size: ty.bytes(),
                align: ty.bytes(),
                parts: vec![0],
                points_to: ty.space(),
                ..Parameter::default()
            }),
        }
    }
    let mut entry = Entry::new(interface.function, Convention::Kernel, parameters);
    entry.required_group = interface.required_group;
    if let Some(sizes) = interface.required_group {
        entry.largest_group = sizes.into_iter().fold(1, u32::saturating_mul).clamp(1, entry.largest_group);
    }
    entry
}

/// For a shader, or a function that can be called.
pub fn function_entry(module: &Module, shapes: &TypeShapes, id: GlobalId, function: kir::FuncId) -> Result<Entry> {
    let source = module[id].as_function().expect("entries are functions");
    let known = [CallingConvention::C, CallingConvention::SPIR_FUNC, FAST, COLD].contains(&source.convention);
    if !known && stage(module, source).is_none() {
        let what = format!("the calling convention of `{}`", module[id].name);
        return Err(Diagnostic::unsupported(what).at(module[id].origin.place()));
    }
    let attributes = &module.attributes[source.attributes];
    let describe = |ty: llvm::Type, own: &llvm::AttributeSet| {
        let pointee = own.ty("byval").or(module.types.pointee(ty).filter(|_| own.has("byval")));
        let (size, align) = pointee.map_or((0, 0), |pointee| shapes.size_and_alignment(pointee));
        Ok(Parameter {
            size: size.min(u32::MAX.into()) as u32,
            align: own.int("align").unwrap_or(align).min(4096) as u32,
            parts: vec![0; shapes.part_count(ty)?],
            by_reference: pointee.is_some(),
            in_sgprs: own.has("inreg"),
            is_vector: module.types.lanes(ty).is_some(),
            signed: own.has("signext"),
            ..Parameter::default()
        })
    };
    let parameters = source
        .parameters
        .iter()
        .enumerate()
        .map(|(index, parameter)| describe(parameter.ty, attributes.parameter(index)));
    let convention = stage(module, source).map_or(Convention::Callable, Convention::Shader);
    let mut entry = Entry::new(function, convention, parameters.collect::<Result<_>>()?);
    let signature = module.types.signature(module[id].value_type).expect("a function has a signature");
    entry.result = describe(signature.result, &attributes.result)?;
    entry.kept_pixel_inputs =
        attribute(module, source, "InitialPSInputAddr").and_then(|text| text.parse().ok()).unwrap_or(0);
    Ok(entry)
}
