//! Rewrites a module so that a given release of LLVM can hold it.

mod downgrade;
mod expressions;
mod fold;
mod modernize;
mod old_assembly;
mod old_calls;
mod old_forms;
mod old_instructions;
mod old_intrinsics;
mod old_layout;
mod old_metadata;
mod old_targets;
mod pointers;

use lanewise_base::Result;
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

use crate::Dialect;
pub use downgrade::check_alloca_spaces;
pub use expressions::{expand_expressions, expand_expressions_in_functions};
pub use fold::fold;
pub use pointers::{RESULT, make_opaque, make_typed};

/// What is only a hint to optimisers is dropped if `dialect` lacks it. What has a meaning is rewritten or refused.
pub fn convert(module: &mut Module, dialect: Dialect) -> Result<()> {
    if dialect == Dialect::V22 {
        modernize::modernize(module);
        let is_removed = |op: &Op| !expressions::is_constant_in_22(op);
        // Nothing has been built, so what was valid still is.
        if !module.typed_pointers && !expressions::has_expression(module, is_removed) {
            return Ok(());
        }
        if module.typed_pointers {
            pointers::make_opaque(module);
        }
        expand_expressions(module, is_removed)?;
    } else {
        downgrade::downgrade(module, dialect)?;
    }
    crate::verify(module)
}

/// Lets `replace` give each operand a new value. Its builder inserts in front of the user; for a `phi`, at the end of
/// the predecessor.
fn rewrite_operands(
    module: &mut Module,
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder, Inst, usize) -> Option<Value>,
) {
    for block in function.layout.clone() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = Builder::new(module, function, block);
        for inst in insts {
            let instruction = &builder.function[inst];
            builder.origin = instruction.origin;
            builder.location = instruction.location;
            for index in 0..if instruction.op == Op::Phi { 0 } else { instruction.operands.len() } {
                if let Some(value) = replace(&mut builder, inst, index) {
                    builder.function[inst].operands[index] = value;
                }
            }
            builder.function.blocks[block].insts.push(inst);
        }
    }
    let phis: Vec<Inst> = function.instructions().filter(|(_, phi)| phi.op == Op::Phi).map(|(inst, _)| inst).collect();
    for phi in phis {
        // A predecessor that is named twice must give the same value.
        let mut made = FxHashMap::default();
        for (pair, (_, from)) in function[phi].pairs().enumerate().collect::<Vec<_>>() {
            let terminator = function.blocks[from].insts.pop();
            let value =
                *made.entry(from).or_insert_with(|| replace(&mut Builder::new(module, function, from), phi, 2 * pair));
            function[phi].operands[2 * pair] = value.unwrap_or(function[phi].operands[2 * pair]);
            function.blocks[from].insts.extend(terminator);
        }
    }
}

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
