//! Removes what the rewriting has left without a use: the casts and addresses that only led to built-in variables or to
//! blocks' functions, the casts that were looked through, and the declarations that have been replaced.

use super::*;

fn has_effect(instruction: &Instruction) -> bool {
    !matches!(instruction.op, Op::Cast(_) | Op::GetElementPtr { .. })
}

/// The casts and addresses that were looked through, or that lead to a function or a built-in variable.
fn candidates(module: &Module, function: &Function, operations: &Operations) -> SecondaryMap<Inst, bool> {
    let is_replaced = |id: GlobalId| module[id].as_function().is_some() || variable_name(&module[id]).is_some();
    let mut is_candidate = SecondaryMap::new();
    is_candidate.resize(function.insts.len());
    for (inst, instruction) in function.instructions().filter(|(_, instruction)| !has_effect(instruction)) {
        is_candidate[inst] = match instruction.operands[0] {
            source if operations.bypassed.contains(&(source, instruction.ty)) => true,
            Value::Inst(source) => is_candidate[source],
            source => source.as_const().and_then(|source| module.global_behind(source)).is_some_and(is_replaced),
        };
    }
    is_candidate
}

pub fn remove_leftovers(module: &mut Module, operations: &Operations, options: &Options) {
    let mut used: SecondaryMap<GlobalId, bool> = SecondaryMap::new();
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            let mut is_left_over = candidates(module, function, operations);
            // Backwards, so that an instruction that stays keeps those that it uses.
            for &inst in function.layout.iter().rev().flat_map(|&block| function.blocks[block].insts.iter().rev()) {
                if is_left_over[inst] {
                    continue;
                }
                for operand in &function[inst].operands {
                    if let Some(source) = operand.as_inst() {
                        is_left_over[source] = false;
                    }
                    if let Some(global) = operand.as_const().and_then(|source| module.global_behind(source)) {
                        used[global] = true;
                    }
                }
            }
            for block in function.blocks.values_mut() {
                block.insts.retain(|&inst| !is_left_over[inst]);
            }
        });
    }
    let is_variadic = |&id: &GlobalId| module.types.signature(module[id].value_type).is_some_and(|own| own.variadic);
    let variadic: Vec<GlobalId> = module.order.iter().copied().filter(is_variadic).collect();
    let is_builtin = |id, global: &Global| {
        global.name.starts_with("llvm.")
            || (global.name.starts_with("__spirv_")
                && (!options.has(Quirk::KeepsBuiltinVariables) || variable_name(global).is_none()))
            || operations.signatures.contains_key(&id)
            || global.name.starts_with("_Z")
            || global.name.starts_with("__translate_sampler")
            || variadic.contains(&id)
    };
    module.retain_globals(|id, global| used[id] || !(global.is_declaration() && is_builtin(id, global)));
}
