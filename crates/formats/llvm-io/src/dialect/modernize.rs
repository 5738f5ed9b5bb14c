//! Takes out what old releases tolerated and the verifier of LLVM 22 refuses. None of it has a meaning there.

use cranelift_entity::SecondaryMap;
use lanewise_llvm::*;

const FOR_POINTERS: [&str; 12] = [
    "align",
    "noalias",
    "nocapture",
    "nonnull",
    "dereferenceable",
    "dereferenceable_or_null",
    "readnone",
    "readonly",
    "writeonly",
    "nest",
    "byval",
    "sret",
];

pub fn modernize(module: &mut Module) {
    if module.flag("Debug Info Version").and_then(|version| module.constants.as_int(module.metadata.as_const(version)?))
        != Some(3)
    {
        drop_unversioned_debug_info(module);
    }
    let nonnull = module.metadata.kind("nonnull");
    let empty = module.metadata.tuple([]);
    let tbaa = module.metadata.kind("tbaa");
    let mut fitted = rustc_hash::FxHashMap::default();
    for id in module.order.clone() {
        let is_unfit = |node: Md| {
            module[id].as_function().is_some_and(|own| !own.is_declaration()) && !module.metadata[node].is_distinct()
        };
        if module[id].attachments.get(MdKind::DBG).is_some_and(is_unfit) {
            module[id].attachments.0.retain(|(kind, _)| *kind != MdKind::DBG);
        }
        let global = &mut module[id];
        let is_imported = global.is_declaration() || global.linkage == Linkage::AvailableExternally;
        match global.dll_storage {
            DllStorage::Import if !is_imported => global.dll_storage = DllStorage::None,
            DllStorage::Import | DllStorage::Export if global.visibility == Visibility::Hidden => {
                global.visibility = Visibility::Default
            }
            _ => {}
        }
        let signature = module[id].value_type;
        module.edit(id, |module, function| {
            function.attributes = fitting_attributes(module, function.attributes, signature, function.convention);
            if module.typed_pointers {
                function.insts.keys().for_each(|inst| name_accessed_type(module, function, inst));
            }
            for instruction in function.insts.values_mut() {
                // A tag of the oldest form needs a parent.
                let is_orphan =
                    |tag: Md| module.metadata_str(tag, 0).is_some() && module.metadata.element(tag, 1).is_none();
                instruction.attachments.0.retain(|&(kind, node)| kind != tbaa || !is_orphan(node));
                instruction
                    .attachments
                    .0
                    .iter_mut()
                    .filter(|(kind, _)| *kind == nonnull)
                    .for_each(|(_, node)| *node = empty);
                if let Some(call) = instruction.op.as_call_mut() {
                    let fit = |&(id, signature, convention): &_| fitting_attributes(module, id, signature, convention);
                    call.attributes =
                        *fitted.entry((call.attributes, call.signature, call.convention)).or_insert_with_key(fit);
                }
            }
        });
    }
}

/// These intrinsics took a type from a pointer, and now take it from `elementtype`.
fn name_accessed_type(module: &mut Module, function: &mut Function, inst: Inst) {
    const FAMILIES: [&str; 10] = [
        "aarch64.ldxr.",
        "aarch64.ldaxr.",
        "aarch64.stxr.",
        "aarch64.stlxr.",
        "arm.ldrex.",
        "arm.ldaex.",
        "arm.strex.",
        "arm.stlex.",
        "preserve.array.",
        "preserve.struct.",
    ];
    let name = module.callee_name(&function[inst]).and_then(|name| name.strip_prefix("llvm."));
    let arguments = name
        .filter(|name| FAMILIES.iter().any(|family| name.starts_with(family)))
        .map_or(&[][..], |_| function[inst].arguments());
    let pointee = arguments
        .iter()
        .enumerate()
        .find_map(|(index, &value)| Some((index, module.types.pointee(module.type_of(function, value))?)));
    if let Some(((index, ty), call)) = pointee.zip(function[inst].op.as_call_mut()) {
        call.attributes = module
            .attributes
            .changed(call.attributes, |list| list.parameter_mut(index).insert(Attribute::Type("elementtype", ty)));
    }
}

fn fitting_attributes(
    module: &mut Module,
    id: AttributesId,
    signature: Type,
    convention: CallingConvention,
) -> AttributesId {
    let types = &module.types;
    let mut list = module.attributes[id].clone();
    // AMD's old shaders said `byval` where they meant a scalar register, and its kernels where they now say `byref`.
    let is_amd_entry = matches!(convention.0, 87..=91 | 93 | 95 | 96);
    for (set, ty) in list.sets_mut().skip(1).zip(types[signature].children()) {
        if let Some(held) = set.ty("byval").filter(|_| is_amd_entry) {
            set.remove("byval");
            set.insert(if convention == CallingConvention::AMDGPU_KERNEL {
                Attribute::Type("byref", held)
            } else {
                Attribute::Flag("inreg")
            });
        }
        let lane = types.scalar(ty);
        let unfit: &[&str] = if types.is_pointer(lane) { &[] } else { &FOR_POINTERS };
        let extensions: &[&str] = if types.int_bits(lane).is_some() { &[] } else { &["zeroext", "signext"] };
        unfit.iter().chain(extensions).for_each(|name| _ = set.remove(name));
    }
    if list == module.attributes[id] { id } else { module.attributes.intern(list) }
}

/// LLVM ignores debug information that lacks the module flag with its version, yet verifies what other metadata reaches.
fn drop_unversioned_debug_info(module: &mut Module) {
    let table = &module.metadata;
    let mut pending: Vec<Md> =
        table.handles().filter(|&node| matches!(table[node], Metadata::Debug(_) | Metadata::Location(_))).collect();
    if pending.is_empty() {
        return;
    }
    let (mut parents, mut is_dropped): (SecondaryMap<Md, Vec<Md>>, SecondaryMap<Md, bool>) = Default::default();
    table.handles().for_each(|node| table[node].for_each_child(|child| parents[child].push(node)));
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_dropped[node], true) {
            pending.extend(&parents[node]);
        }
    }
    crate::strip_debug_info(module);
    module.metadata.named.iter_mut().for_each(|(_, nodes)| nodes.retain(|&node| !is_dropped[node]));
    for id in module.order.clone() {
        module[id].attachments.0.retain(|(_, node)| !is_dropped[*node]);
        module.edit(id, |_, function| {
            function.insts.values_mut().for_each(|own| own.attachments.0.retain(|(_, node)| !is_dropped[*node]))
        });
    }
}
