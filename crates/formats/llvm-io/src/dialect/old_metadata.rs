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
        let is_variable_size = node.md("size").or(node.md("offset")).is_some();
        if debug::by_kind(node.kind).is_some_and(|schema| schema.since > dialect as u8)
            || is_variable_size
            || node.get("sourceLanguageName").is_some()
        {
            return Err(
                lacks(format_args!("this form of `!{}`", node.kind), dialect).help("strip the debug information")
            );
        }
        let mut older = node.clone();
        older_numbers(&mut older, dialect);
        older_lists(module, &mut older);
        if module.metadata.as_debug(handle) != Some(&older) {
            module.metadata.replace(handle, crate::normal_debug_node(older));
        }
    }
    // The merging rule `Min` is from LLVM 15. `Max` is the nearest before it.
    for flag in module.metadata.named("llvm.module.flags").to_vec() {
        if module.metadata_int(flag, 0) == Some(8) {
            let mut elements = module.metadata.elements(flag).to_vec();
            let max = module.int(Type::I32, 7);
            elements[0] = Some(module.metadata.value(max));
            module.metadata.replace(flag, Metadata::Tuple { distinct: false, elements });
        }
    }
    for id in module.order.clone() {
        let mut attachments = std::mem::take(&mut module[id].attachments);
        let is_prototype = module[id].as_function().is_some_and(Function::is_declaration);
        attachments.0.retain(|&(_, node)| !(is_nameless_variable(module, node) || (is_prototype && dialect == V7)));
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
fn older_lists(module: &mut Module, node: &mut DebugNode) {
    let is_local = |module: &Module, element: Md| {
        module.metadata.as_debug(element).is_some_and(|own| matches!(own.kind, "DILocalVariable" | "DILabel"))
    };
    let is_named = |module: &Module, element: Md| !is_nameless_variable(module, element);
    let (name, keeps): (_, fn(&Module, Md) -> bool) = match node.kind {
        "DISubprogram" => ("retainedNodes", is_local),
        "DICompileUnit" => ("globals", is_named),
        _ => return,
    };
    let Some(list) = node.md(name) else { return };
    let elements = module.metadata.elements(list);
    let kept: Vec<Md> = elements.iter().flatten().copied().filter(|&element| keeps(module, element)).collect();
    if kept.len() != elements.len() {
        node.set(name, Field::Md(module.metadata.tuple(kept)));
    }
}

/// Clang describes string literals so.
fn is_nameless_variable(module: &Module, node: Md) -> bool {
    let variable = module.metadata.as_debug(node).and_then(|pair| module.metadata.as_debug(pair.md("var")?));
    variable.is_some_and(|variable| variable.md("name").is_none())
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
