//! What the syntax of text demands of metadata, which bitcode and SPIR-V can fail to give.

use lanewise_llvm::*;

use super::{Outcome, require};
use crate::tables::debug::{self, Form};

pub fn check_metadata(module: &Module) -> Outcome {
    let table = &module.metadata;
    let mut named = table.named.iter().flat_map(|(_, nodes)| nodes);
    require(named.all(|&node| table[node].is_node()), "named metadata must hold nodes")?;
    require(table.named.iter().all(|(name, _)| !name.is_empty()), "named metadata needs a name")?;
    require(table.kinds().values().all(|name| !name.is_empty()), "a kind of attachment needs a name")?;
    table.handles().filter_map(|handle| table.as_debug(handle)).try_for_each(|node| check_fields(table, node))
}

pub fn check_attached(module: &Module, location: Option<Md>, attachments: &Attachments) -> Outcome {
    let mut attached = attachments.0.iter().map(|attachment| attachment.1).chain(location);
    require(attached.all(|node| module.metadata[node].is_node()), "only a metadata node can be attached")
}

fn check_fields(table: &MetadataTable, node: &DebugNode) -> Outcome {
    for spec in debug::by_kind(node.kind).map_or(&[][..], |schema| schema.fields) {
        let problem = match (node.md(spec.name), spec.form) {
            (None, _) if spec.non_null => "is missing",
            (Some(value), Form::Str) if table.as_str(value).is_none() => "must be a string",
            _ => continue,
        };
        return Err(format!("the field '{}' of a !{} {problem}", spec.name, node.kind));
    }
    Ok(())
}
