//! An LLVM module as the AMD back end takes it: which functions are entries, and of what kind, by the rules of the
//! module's era and of the runtime that will launch it. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod attributes;
mod entries;
mod era;
mod plain;
mod recursion;
mod runtime;

use lanewise_amdgcn::{Abi, Entry, Target};
use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_kir::{self as kir, Space};
use lanewise_llvm::{self as llvm, GlobalId, Linkage, Module};
use lanewise_lower::{Lowered, Numbering, Options, RocmPrinting, Root, TypeShapes};
use rustc_hash::{FxHashMap, FxHashSet};

use attributes::stage;
pub use attributes::{has_shaders, processor_in_triple, stated_processor, take_wave_size};
pub use entries::kernel_entry;
use era::Era;
pub use plain::{give_plain_meaning, refuse_what_is_not_plain};

/// All that a module exports, lowered.
pub struct AmdModule {
    pub module: kir::Module,
    /// The functions to compile, and then those that other objects define.
    pub entries: Vec<Entry>,
    pub kernels: Vec<kir::Interface>,
    /// With the version of code objects that the module expects.
    pub target: Target,
    pub exported_variables: FxHashSet<String>,
    /// The metadata's entry for each call of `printf`.
    pub print_formats: Vec<String>,
}

/// Whether the module's kernels use what only AMD's GPUs have.
pub fn uses_amd_intrinsics(module: &Module) -> bool {
    module.functions().any(|(id, _)| module[id].name.as_str().starts_with("llvm.amdgcn."))
}

/// The target that a module was written for, as far as it says.
pub fn own_target(module: &Module) -> Result<Target> {
    let mut target = Target::new(stated_processor(module).as_deref().unwrap_or("gfx900"), Abi::Hsa)?;
    take_wave_size(module, &mut target)?;
    target.version = runtime::code_object_version(module)?.unwrap_or(target.version);
    Ok(target)
}

/// The kernels of such a module, for a device that is no AMD GPU. Their intrinsics are still there.
pub fn lower_kernels(module: &Module, file: &str, target: &Target) -> Result<Lowered> {
    let era = Era::of(module, target);
    let numbering = era.numbering(module);
    let data_layout = era.data_layout(numbering);
    let options = Options {
        numbering: Some(numbering),
        data_layout: data_layout.as_deref(),
        keeps_unknown: true,
        has_function_pointers: true,
        file,
        ..Options::default()
    };
    Trace::get().timed("lower", || lanewise_lower::lower_kernels(&[module], &options))
}

/// Whether no function's address can come from another object, or go to one in a call.
fn is_closed(module: &Module, roots: &[Root]) -> bool {
    let is_imported = |(id, function): (GlobalId, &llvm::Function)| {
        function.is_declaration() && !module[id].name.as_str().starts_with("llvm.")
    };
    !module.functions().any(is_imported) && !roots.iter().any(|root| matches!(root, Root::Function(..)))
}

/// `file` is what messages call the module.
pub fn lower_module(mut module: Module, file: &str, mut target: Target) -> Result<AmdModule> {
    era::modernize_shaders(&mut module);
    let module = &module;
    let era = Era::of(module, &target);
    if target.abi == Abi::Hsa
        && era != Era::Foreign
        && let Some(version) = runtime::code_object_version(module)?
    {
        target.set_version(version)?;
    }
    let numbering = era.numbering(module);
    let data_layout = era.data_layout(numbering);
    let stated_formats = runtime::stated_formats(module);
    let printing = RocmPrinting {
        buffer_offset: target.version.print_buffer_offset(),
        first_format: runtime::first_free_number(&stated_formats),
    };
    let roots = roots(module, era, numbering);
    let options = Options {
        numbering: Some(numbering),
        data_layout: data_layout.as_deref(),
        keeps_unknown: era != Era::Foreign,
        has_function_pointers: era != Era::Foreign && is_closed(module, &roots),
        rocm_printing: Some(printing),
        library: Some(&runtime::RuntimeLibrary(target.abi)),
        file,
        ..Options::default()
    };

    if era == Era::Foreign && roots.is_empty() && !module.triple.as_str().starts_with("spir") {
        return Err(Diagnostic::invalid(format!("this module is for `{}` and has no kernel", module.triple)));
    }
    let mut lowered = Trace::get().timed("lower", || lanewise_lower::lower(&[module], &roots, &options))?;
    name_the_unnamed(&mut lowered.module);
    let recursive = if era == Era::Foreign { Vec::new() } else { recursion::break_cycles(&mut lowered.module) };
    let entries = describe_entries(module, &TypeShapes::new(module, &options)?, &roots, &recursive, &lowered)?;

    let names = lowered.module.globals.values().map(|global| &global.name);
    let exported = names.filter(|name| module.find(name).is_some_and(|id| is_exported(&module[id], era)));
    let exported_variables = exported.cloned().collect();
    let print_formats = [stated_formats, lowered.rocm_formats].concat();
    Ok(AmdModule {
        module: lowered.module,
        entries,
        kernels: lowered.kernels,
        target,
        exported_variables,
        print_formats,
    })
}

fn is_exported(global: &llvm::Global, era: Era) -> bool {
    let is_optional = matches!(
        global.linkage,
        Linkage::AvailableExternally | Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Appending
    );
    let is_visible = !global.is_declaration() && !global.linkage.is_local() && !global.name.is_empty();
    era != Era::Foreign && is_visible && !is_optional
}

/// The kernels and all that is exported, in the module's order.
fn roots(module: &Module, era: Era, numbering: Numbering) -> Vec<Root> {
    let kernels: FxHashSet<GlobalId> = lanewise_lower::kernels_of(module).into_iter().collect();
    let root = |(id, global): (GlobalId, &llvm::Global)| {
        if kernels.contains(&id) {
            return Some(Root::Kernel(0, id));
        }
        if !is_exported(global, era) {
            return None;
        }
        let Some(function) = global.as_function() else {
            let in_memory = matches!(numbering.space(global.address_space), Some(Space::Global | Space::Constant));
            return (global.as_variable().is_some() && in_memory).then_some(Root::Variable(0, id));
        };
        let returns_nothing = module.types.signature(global.value_type).is_some_and(|x| x.result == llvm::Type::VOID);
        let is_old_kernel = era == Era::BeforeCalls && returns_nothing && stage(module, function).is_none();
        Some(if is_old_kernel { Root::Kernel(0, id) } else { Root::Function(0, id) })
    };
    module.globals().filter_map(root).collect()
}

/// Every symbol of a code object needs a name.
fn name_the_unnamed(module: &mut kir::Module) {
    for (id, global) in module.globals.iter_mut().filter(|(_, global)| global.name.is_empty()) {
        global.name = format!("__unnamed_{id}");
    }
    for (id, func) in module.functions.iter_mut().filter(|(_, func)| func.name.is_empty() && !func.external) {
        func.name = format!("__unnamed_{id}");
    }
}

fn describe_entries(
    module: &Module,
    shapes: &TypeShapes,
    roots: &[Root],
    recursive: &[kir::FuncId],
    lowered: &Lowered,
) -> Result<Vec<Entry>> {
    let interfaces: FxHashMap<_, _> = lowered.kernels.iter().map(|interface| (interface.function, interface)).collect();
    let defined = roots.iter().filter_map(|&root| match root {
        Root::Kernel(_, id) | Root::Function(_, id) => Some(id),
        Root::Variable(..) => None,
    });
    let defined = defined.zip(lowered.functions.iter().copied());
    let is_internal = |function| recursive.contains(&function) && !lowered.functions.contains(&function);
    let others = lowered.module.functions.iter().filter(|&(function, func)| func.external || is_internal(function));
    let others = others.filter_map(|(function, func)| Some((module.find(&func.name)?, function)));

    let describe = |(id, function): (GlobalId, kir::FuncId)| {
        let mut entry = match interfaces.get(&function) {
            Some(interface) => {
                let mut entry = kernel_entry(interface, &lowered.module.functions[function]);
                runtime::mark_resources(&mut entry, interface);
                entry
            }
            None => entries::function_entry(module, shapes, id, function)?,
        };
        if let Some(source) = module[id].as_function() {
            entries::apply_attributes(module, source, &mut entry);
        }
        entry.is_called_within = recursive.contains(&function);
        if is_internal(function) {
            entry.linkage = lanewise_amdgcn::Linkage::Internal;
        } else if matches!(module[id].linkage, Linkage::Weak | Linkage::WeakOdr) {
            entry.linkage = lanewise_amdgcn::Linkage::Weak;
        }
        Ok(entry)
    };
    defined.chain(others).map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    use lanewise_amdgcn::{CodeObjectVersion, Convention};

    fn lower(text: &str) -> Result<AmdModule> {
        lower_module(lanewise_llvm_io::read(text.as_bytes())?, "test.ll", Target::new("gfx900", Abi::Hsa)?)
    }

    #[test]
    fn a_plain_function_was_once_a_kernel() {
        let function = "define void @f() { ret void }\n";
        assert!(matches!(lower(function).unwrap().entries[0].convention, Convention::Callable));
        let old = format!("{function}declare i32 @llvm.r600.read.tidig.x()");
        assert!(matches!(lower(&old).unwrap().entries[0].convention, Convention::Kernel));
    }

    #[test]
    fn a_module_for_another_target_exports_only_its_kernels() {
        let rest = "@v = addrspace(1) global i32 0\ndefine void @f() { ret void }\n";
        assert!(lower(rest).unwrap().exported_variables.contains("v"));
        let foreign = lower(&format!("{rest}define spir_kernel void @k() {{ ret void }}")).unwrap();
        assert_eq!(foreign.entries.len(), 1);
        assert!(foreign.exported_variables.is_empty());
        assert!(lower(&format!("target triple = \"x86_64\"\n{rest}")).is_err());
    }

    #[test]
    fn a_flag_chooses_the_version_of_code_objects() {
        let flagged = |number| {
            lower(&format!(
                "!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {number}}}"
            ))
        };
        assert!(matches!(flagged(400).unwrap().target.version, CodeObjectVersion::V4));
        assert!(flagged(300).is_err());
    }
}
