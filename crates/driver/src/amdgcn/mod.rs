//! From an LLVM module, or a lowered kernel, to AMD GPU code: which functions are entries, and of what kind.

mod runtime;

pub use lanewise_amdgcn::{Abi, Effect, Program, Syntax, Target};
use lanewise_amdgcn::{Convention, Entry, Parameter, Stage};
use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_kir::{self as kir, ArgumentKind, Interface, Param, Space};
use lanewise_llvm::{self as llvm, Attribute, CallingConvention, GlobalId, Linkage, Module};
use lanewise_lower::{Numbering, Options, RocmPrinting, Root, TypeShapes};
use rustc_hash::FxHashMap;

use crate::Kernel;

const FAST: CallingConvention = CallingConvention(8);
const COLD: CallingConvention = CallingConvention(9);
const VECTORS: &str =
    "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64";
const OLD_POINTERS: &str = "e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-p5:32:32";
const NEW_POINTERS: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-A5";

fn attribute<'a>(module: &'a Module, function: &llvm::Function, key: &str) -> Option<&'a str> {
    module.attributes[function.attributes].function.string(key)
}

fn stage(module: &Module, function: &llvm::Function) -> Option<Stage> {
    Some(match (function.convention, attribute(module, function, "ShaderType")) {
        (CallingConvention::AMDGPU_PS, _) | (CallingConvention::C, Some("0")) => Stage::Pixel,
        (CallingConvention::AMDGPU_VS, _) | (CallingConvention::C, Some("1")) => Stage::Vertex,
        (CallingConvention::AMDGPU_GS, _) | (CallingConvention::C, Some("2")) => Stage::Geometry,
        (CallingConvention::AMDGPU_CS, _) => Stage::Compute,
        (CallingConvention::AMDGPU_HS, _) => Stage::Hull,
        (CallingConvention::AMDGPU_LS, _) => Stage::Local,
        (CallingConvention::AMDGPU_ES, _) => Stage::Export,
        _ => return None,
    })
}

pub fn has_shaders(module: &Module) -> bool {
    module.functions().any(|(_, function)| stage(module, function).is_some())
}

/// The target's own syntax may say what the module does not.
fn is_from_before_calls(module: &Module, target: &Target) -> bool {
    let is_marked = |(_, function): (_, &llvm::Function)| function.convention.0 >= CallingConvention::AMDGPU_VS.0;
    lanewise_lower::predates_amd_calls(module) || target.syntax == Syntax::Llvm36 && !module.functions().any(is_marked)
}

/// Takes the wave size that the module's functions were written for.
pub fn take_wave_size(module: &Module, target: &mut Target) -> Result<()> {
    for (id, function) in module.functions().filter(|(_, function)| !function.is_declaration()) {
        let features = attribute(module, function, "target-features").unwrap_or_default().split(',');
        for feature in features.filter(|&feature| matches!(feature, "+wavefrontsize32" | "+wavefrontsize64")) {
            target.set_feature(feature).map_err(|error| error.at(module[id].origin.place()))?;
        }
    }
    Ok(())
}

/// What the attributes of a function in the target's own code promise.
fn apply_attributes(module: &Module, function: &llvm::Function, entry: &mut Entry) {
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
fn kernel_entry(interface: &Interface, func: &kir::Function) -> Entry {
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

fn function_entry(module: &Module, shapes: &TypeShapes, id: GlobalId, function: kir::FuncId) -> Result<Entry> {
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
    entry.result = describe(
        module.types.signature(module[id].value_type).expect("a function has a signature").result,
        &attributes.result,
    )?;
    entry.kept_pixel_inputs =
        attribute(module, source, "InitialPSInputAddr").and_then(|text| text.parse().ok()).unwrap_or(0);
    Ok(entry)
}

/// On a shader's parameter, `byval` was once the way to ask for SGPRs.
fn modernize_shaders(module: &mut Module) {
    let shaders: Vec<GlobalId> =
        module.functions().filter(|(_, function)| stage(module, function).is_some()).map(|(id, _)| id).collect();
    for id in shaders {
        module.edit(id, |module, function| {
            function.attributes = module.attributes.changed(function.attributes, |list| {
                for set in &mut list.parameters {
                    set.remove("byval").into_iter().for_each(|_| set.insert(Attribute::Flag("inreg")));
                }
            });
        });
    }
}

fn is_for_another_target(module: &Module) -> bool {
    match module.triple.as_str().split('-').next().unwrap_or_default() {
        "" => module.functions().any(|(_, function)| function.convention == CallingConvention::SPIR_KERNEL),
        architecture => !matches!(architecture, "amdgcn" | "r600"),
    }
}

/// Compiles every function that the module exports. One written for another target, such as OpenCL C or SPIR-V, keeps
/// its own layout and exports only its kernels.
pub fn compile_module(mut module: Module, file: &str, target: &Target) -> Result<Program> {
    modernize_shaders(&mut module);
    let (module, is_foreign) = (&module, is_for_another_target(&module));
    let is_old = !is_foreign && is_from_before_calls(module, target);
    let numbering = if is_foreign {
        Numbering::of(module)
    } else {
        Numbering::proven_for_amd(module).unwrap_or(if is_old { Numbering::OldAmd } else { Numbering::Amd })
    };
    let mut target = *target;
    if target.abi == Abi::Hsa && !is_foreign {
        target.version = runtime::code_object_version(module)?;
    }
    let stated_formats = runtime::stated_formats(module);
    let printing = RocmPrinting {
        buffer_offset: target.version.print_buffer_offset(),
        first_format: runtime::first_free_number(&stated_formats),
    };
    let layout = format!("{}-{VECTORS}", if numbering == Numbering::OldAmd { OLD_POINTERS } else { NEW_POINTERS });
    let data_layout = (!is_foreign).then_some(layout.as_str());
    let options = Options {
        numbering: Some(numbering),
        data_layout,
        keeps_unknown: !is_foreign,
        rocm_printing: Some(printing),
        library: Some(&runtime::Refusals(target.abi)),
        file,
        ..Options::default()
    };

    let is_exported = |global: &llvm::Global| {
        let is_optional = matches!(
            global.linkage,
            Linkage::AvailableExternally | Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Appending
        );
        !is_foreign && !global.is_declaration() && !global.linkage.is_local() && !is_optional && !global.name.is_empty()
    };
    let kernels: rustc_hash::FxHashSet<GlobalId> = lanewise_lower::kernels_of(module).into_iter().collect();
    let (mut roots, mut functions) = (Vec::new(), Vec::new());
    for (id, global) in module.globals() {
        let Some(function) = global.as_function() else {
            let in_memory = matches!(numbering.space(global.address_space), Some(Space::Global | Space::Constant));
            roots.extend(
                (global.as_variable().is_some() && is_exported(global) && in_memory).then_some(Root::Variable(0, id)),
            );
            continue;
        };
        let returns_nothing = module.types.signature(global.value_type).is_some_and(|x| x.result == llvm::Type::VOID);
        let is_old_kernel = is_old && is_exported(global) && returns_nothing && stage(module, function).is_none();
        if kernels.contains(&id) || is_old_kernel || is_exported(global) {
            roots.push(if kernels.contains(&id) || is_old_kernel {
                Root::Kernel(0, id)
            } else {
                Root::Function(0, id)
            });
            functions.push(id);
        }
    }
    if is_foreign && functions.is_empty() && !module.triple.as_str().starts_with("spir") {
        return Err(Diagnostic::invalid(format!("this module is for `{}` and has no kernel", module.triple)));
    }
    let mut lowered = Trace::get().timed("lower", || lanewise_lower::lower(&[module], &roots, &options))?;
    for (id, global) in lowered.module.globals.iter_mut().filter(|(_, global)| global.name.is_empty()) {
        global.name = format!("__unnamed_{id}");
    }

    for (id, func) in lowered.module.functions.iter_mut().filter(|(_, func)| func.name.is_empty() && !func.external) {
        func.name = format!("__unnamed_{id}");
    }

    let shapes = TypeShapes::new(module, &options)?;
    let interfaces: FxHashMap<_, _> = lowered.kernels.iter().map(|interface| (interface.function, interface)).collect();
    let externals = lowered.module.functions.iter().filter(|(_, func)| func.external);
    let externals = externals.filter_map(|(function, func)| Some((module.find(&func.name)?, function)));
    let mut entries = Vec::new();
    for (id, function) in functions.into_iter().zip(lowered.functions.iter().copied()).chain(externals) {
        let mut entry = match interfaces.get(&function) {
            Some(interface) => kernel_entry(interface, &lowered.module.functions[function]),
            None => function_entry(module, &shapes, id, function)?,
        };
        if let Some(interface) = interfaces.get(&function) {
            runtime::mark_resources(&mut entry, interface);
        }
        if let Some(source) = module[id].as_function() {
            apply_attributes(module, source, &mut entry);
        }
        entry.weak = matches!(module[id].linkage, Linkage::Weak | Linkage::WeakOdr);
        entries.push(entry);
    }
    let mut program = lanewise_amdgcn::compile(&lowered.module, &entries, &target, |name| {
        module.find(name).is_some_and(|id| is_exported(&module[id]))
    })?;
    program.print_formats = [stated_formats, lowered.rocm_formats].concat();
    Ok(program)
}

/// For the simulator, which passes print buffers and images as Lanewise's other devices do. Also gives the entry, whose
/// parameters say where each of the function's own goes.
pub fn compile_kernel(kernel: &Kernel, target: &Target) -> Result<(Program, Entry)> {
    let entries = [kernel_entry(&kernel.interface, kernel.function())];
    let mut module = kernel.module.clone();
    // Linked programs may have private variables of one name.
    module.globals.iter_mut().for_each(|(id, global)| global.name = format!("{}.{id}", global.name));
    let program =
        lanewise_amdgcn::compile(&module, &entries, &Target { optimize: kernel.optimize, ..*target }, |_| false)?;
    let [entry] = entries;
    Ok((program, entry))
}
