//! Metadata as LLVM 14 or 7 has it. One node that an old verifier dislikes makes it drop all debug information.

use lanewise_base::Result;
use lanewise_llvm::*;

use super::downgrade::lacks;
use crate::Dialect::{self, V7};
use crate::tables::{debug, dwarf};

/// Tags of a `!DIDerivedType`, and what stood for them before.
const OLDER_TAGS: [(&str, &str); 2] =
    [("DW_TAG_variable", "DW_TAG_member"), ("DW_TAG_template_alias", "DW_TAG_typedef")];
/// `DW_LANG_BLISS`, the last of DWARF 5.
const LAST_LANGUAGE: u64 = 0x25;

/// SHA-1.
const LAST_CHECKSUM_IN_7: u64 = 2;

/// -1.
const UNKNOWN_COUNT: u64 = u64::MAX;

/// False only for a `!DIExpression` with an operation that came later.
pub fn is_known_expression(node: &Metadata, dialect: Dialect) -> bool {
    let Metadata::Expression(elements) = node else { return true };
    // `DW_OP_LLVM_fragment` and `DW_OP_LLVM_arg`.
    let last = if dialect == V7 { 0x1000 } else { 0x1005 };
    let mut at = 0;
    while let Some(&operation) = elements.get(at) {
        // Both lack the comparisons, and 7 lacks `DW_OP_deref_size`.
        if operation > last || matches!(operation, 0x29..=0x2e) || (dialect == V7 && operation == 0x94) {
            return false;
        }
        at += 1 + debug::operand_count(operation);
    }
    true
}

pub fn downgrade_metadata(module: &mut Module, dialect: Dialect) -> Result<()> {
    for handle in module.metadata.handles() {
        let Some(node) = module.metadata.as_debug(handle).filter(|node| node.kind != "DIAssignID") else { continue };
        let mut older = node.clone();
        older_type(&mut older, dialect);
        if is_later(older.kind, dialect) || older.get("sourceLanguageName").is_some() {
            return Err(
                lacks(format_args!("this form of `!{}`", node.kind), dialect).help("strip the debug information")
            );
        }
        older_numbers(&mut older, dialect);
        older_lists(module, &mut older, dialect);
        older_operands(module, &mut older, dialect);
        if dialect == V7 {
            drop_discriminant_values(module, &older);
        }
        if module.metadata.as_debug(handle) != Some(&older) {
            module.metadata.replace(handle, crate::normal_debug_node(older));
        }
    }
    older_flags(module, dialect);
    for id in module.order.clone() {
        let mut attachments = std::mem::take(&mut module[id].attachments);
        let is_prototype = module[id].as_function().is_some_and(Function::is_declaration);
        attachments
            .0
            .retain(|&(_, node)| !(is_lost_variable(module, node, dialect) || (is_prototype && dialect == V7)));
        module[id].attachments = attachments;
        module.edit(id, |module, function| {
            for instruction in function.insts.values_mut() {
                let ty = instruction.ty;
                let older = |&(kind, node): &(MdKind, Md)| Some((kind, older_attachment(module, kind, node, ty)?));
                instruction.attachments.0 = instruction.attachments.0.iter().filter_map(older).collect();
            }
        });
    }
    Ok(())
}

fn older_numbers(node: &mut DebugNode, dialect: Dialect) {
    for (name, field) in &mut node.fields {
        let Field::Int(number) = field else { continue };
        match (node.kind, *name) {
            ("DIDerivedType", "tag") => {
                let older = OLDER_TAGS.iter().find(|(newer, _)| dwarf::TAGS.value(newer) == Some(*number));
                *number = older.and_then(|(_, older)| dwarf::TAGS.value(older)).unwrap_or(*number);
            }
            (_, "language") if (LAST_LANGUAGE + 1..0x8000).contains(number) => {
                let is_c = dwarf::LANGUAGES.name(*number) == Some("C17");
                let nearest = if is_c { "DW_LANG_C11" } else { "DW_LANG_C_plus_plus_14" };
                *number = dwarf::LANGUAGES.value(nearest).unwrap_or(*number);
            }
            (_, "nameTableKind") if *number > 2 => *number = 0,
            // From `DIFlagNonTrivial`, whose bit meant the opposite in 7, and from `DIFlagNameIsSimplified`.
            (_, "flags") => *number &= if dialect == V7 { (1 << 26) - 1 } else { (1 << 30) - 1 },
            _ => {}
        }
    }
}

/// A function once retained only its variables and labels, and every global variable had a name.
fn older_lists(module: &mut Module, node: &mut DebugNode, dialect: Dialect) {
    let is_local = |module: &Module, element: Md| {
        module
            .metadata
            .as_debug(element)
            .is_some_and(|own| own.kind == "DILocalVariable" || (own.kind == "DILabel" && dialect > V7))
    };
    let name = match node.kind {
        "DISubprogram" => "retainedNodes",
        "DICompileUnit" => "globals",
        _ => return,
    };
    let keeps = |module: &Module, element: Md| match name {
        "globals" => !is_lost_variable(module, element, dialect),
        _ => is_local(module, element),
    };
    let Some(list) = node.md(name) else { return };
    let elements = module.metadata.elements(list);
    let kept: Vec<Md> = elements.iter().flatten().copied().filter(|&element| keeps(module, element)).collect();
    if kept.len() != elements.len() {
        node.set(name, Field::Md(module.metadata.tuple(kept)));
    }
}

/// A global without a name, as clang describes string literals, or one whose place cannot be said.
fn is_lost_variable(module: &Module, node: Md, dialect: Dialect) -> bool {
    let table = &module.metadata;
    let Some(pair) = table.as_debug(node) else { return false };
    let Some(variable) = pair.md("var").and_then(|variable| table.as_debug(variable)) else { return false };
    variable.md("name").is_none() || pair.md("expr").is_some_and(|place| !is_known_expression(&table[place], dialect))
}

/// Drops or converts the fields whose values an old release could not hold.
fn older_operands(module: &Module, node: &mut DebugNode, dialect: Dialect) {
    let table = &module.metadata;
    let is_variable = |bound: Md| table.as_debug(bound).is_some_and(|own| own.kind.ends_with("Variable"));
    // Sizes and offsets were numbers.
    node.fields.retain(|(name, field)| !matches!((*name, field), ("size" | "offset", Field::Md(_))));
    match node.kind {
        _ if dialect > V7 => {}
        "DISubrange" => {
            node.fields.retain(|(name, field)| match field {
                &Field::Md(bound) => *name == "count" && is_variable(bound),
                _ => true,
            });
            if node.get("count").is_none() {
                node.set("count", Field::Int(UNKNOWN_COUNT));
            }
        }
        // The low 64 bits.
        "DIEnumerator" => {
            let wide = node.md("value").and_then(|value| table.as_const(value));
            if let Some(Constant::WideInt(words)) = wide.map(|constant| &module.constants[constant]) {
                node.set("value", Field::Int(words.first().copied().unwrap_or(0)));
            }
        }
        "DIFile" if node.int("checksumkind") > Some(LAST_CHECKSUM_IN_7) => {
            node.fields.retain(|(name, _)| !name.starts_with("checksum"));
        }
        _ => {}
    }
}

/// LLVM 7's bitcode reader loses the discriminant of a variant part, and its code generator then fails on a variant
/// that has a value for it.
fn drop_discriminant_values(module: &mut Module, node: &DebugNode) {
    if node.int("tag") != dwarf::TAGS.value("DW_TAG_variant_part") {
        return;
    }
    let variants = node.md("elements").map_or(Vec::new(), |list| module.metadata.elements(list).to_vec());
    for handle in variants.into_iter().flatten() {
        if let Some(mut variant) = module.metadata.as_debug(handle).cloned() {
            variant.take("extraData");
            module.metadata.replace(handle, Metadata::Debug(variant));
        }
    }
}

fn is_later(kind: &str, dialect: Dialect) -> bool {
    debug::by_kind(kind).is_some_and(|schema| schema.since > dialect as u8)
}

/// Describes a type of a later kind by its name and its size.
fn older_type(node: &mut DebugNode, dialect: Dialect) {
    let (kind, tag) = match node.kind {
        _ if !is_later(node.kind, dialect) => return,
        "DISubrangeType" => ("DIDerivedType", "DW_TAG_typedef"),
        "DIFixedPointType" => ("DIBasicType", "DW_TAG_base_type"),
        "DIStringType" => ("DIBasicType", "DW_TAG_unspecified_type"),
        _ => return,
    };
    node.kind = kind;
    node.set("tag", Field::Int(dwarf::TAGS.value(tag).unwrap_or(0)));
}

fn older_flags(module: &mut Module, dialect: Dialect) {
    for flag in module.metadata.named("llvm.module.flags").to_vec() {
        let mut elements = module.metadata.elements(flag).to_vec();
        // The merging rule `Min` is from LLVM 15. `Max` is the nearest before it.
        let rule = (module.metadata_int(flag, 0) == Some(8)).then_some((0, 7));
        // LLVM 7 wrote only a draft of DWARF 5.
        let is_draft = dialect == V7 && module.metadata_str(flag, 1) == Some("Dwarf Version");
        let version = (is_draft && module.metadata_int(flag, 2) > Some(4)).then_some((2, 4));
        for (index, number) in rule.into_iter().chain(version) {
            let number = module.int(Type::I32, number);
            elements[index] = Some(module.metadata.value(number));
            module.metadata.replace(flag, Metadata::Tuple { distinct: false, elements: elements.clone() });
        }
    }
}

/// `ty` is that of the instruction.
fn older_attachment(module: &mut Module, kind: MdKind, node: Md, ty: Type) -> Option<Md> {
    let table = &module.metadata;
    let elements = table.elements(node);
    let is_string = |element: &Option<Md>| element.is_some_and(|element| table.as_str(element).is_some());
    match table.kinds()[kind].as_str() {
        "DIAssignID" => None,
        "range" if module.types.lanes(ty).is_some() => None,
        "annotation" if !elements.iter().all(is_string) => None,
        "prof" if module.metadata_str(node, 0) == Some("unknown") => None,
        // Weights now say where they came from.
        "prof" if module.metadata_str(node, 1) == Some("expected") => {
            let rest: Vec<Md> = elements[..1].iter().chain(&elements[2..]).flatten().copied().collect();
            Some(module.metadata.tuple(rest))
        }
        _ => Some(node),
    }
}
