//! Rewrites a module so that a given release of LLVM can hold it.

use lanewise_llvm::*;

/// A subprogram's `spFlags` and a unit's `nameTableKind` as the fields that LLVM 7 has for them.
pub(crate) fn debug_node_for_7(node: &DebugNode) -> DebugNode {
    let mut node = node.clone();
    if node.kind == "DISubprogram" {
        let flags = node.int("spFlags").unwrap_or(0);
        for (name, bit) in [("isLocal", 2), ("isDefinition", 3), ("isOptimized", 4)] {
            node.set(name, Field::Int(flags >> bit & 1));
        }
        if flags & 3 != 0 {
            node.set("virtuality", Field::Int(flags & 3));
        }
        node.set("flags", Field::Int(node.int("flags").unwrap_or(0) | (flags & 0x100) << 13));
    } else if node.int("nameTableKind") == Some(1) {
        node.set("gnuPubnames", Field::Int(1));
    }
    node
}
