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
    let (nonnull, empty) = (module.metadata.kind("nonnull"), module.metadata.tuple([]));
    for id in module.order.clone() {
        let signature = module[id].value_type;
        module.edit(id, |module, function| {
            function.attributes = fitting_attributes(module, function.attributes, signature, function.convention);
            for instruction in function.insts.values_mut() {
                instruction
                    .attachments
                    .0
                    .iter_mut()
                    .filter(|(kind, _)| *kind == nonnull)
                    .for_each(|(_, node)| *node = empty);
                if let Some(call) = instruction.op.as_call_mut() {
                    call.attributes = fitting_attributes(module, call.attributes, call.signature, call.convention);
                }
            }
        });
    }
}

fn fitting_attributes(
    module: &mut Module,
    id: AttributesId,
    signature: Type,
    convention: CallingConvention,
) -> AttributesId {
    let (types, mut list) = (&module.types, module.attributes[id].clone());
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
