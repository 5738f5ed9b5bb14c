//! SPIR-V has no private variable outside a function, so each function that uses a private constant gets a copy.

use rustc_hash::FxHashSet;

use super::*;

/// The globals that are named inside other constants.
fn nested_globals(module: &Module) -> FxHashSet<Const> {
    let initializers = module.globals().filter_map(|(_, global)| global.as_variable()?.initializer);
    let instructions = module.functions().flat_map(|(_, function)| function.instructions());
    let operands = instructions.flat_map(|(_, instruction)| &instruction.operands).filter_map(|own| own.as_const());
    let parts = operands.flat_map(|constant| module.constants[constant].operands().iter().copied());
    let mut pending: Vec<Const> = initializers.chain(parts).collect();
    let mut seen = FxHashSet::default();
    while let Some(constant) = pending.pop() {
        if seen.insert(constant) {
            pending.extend(module.constants[constant].operands());
        }
    }
    seen
}

pub fn copy_into_functions(module: &mut Module, layout: &DataLayout) {
    let private_constant = |(id, global): (GlobalId, &Global)| {
        let variable =
            global.as_variable().filter(|variable| variable.is_constant && global.address_space == space::PRIVATE)?;
        Some((global.address, (id, variable.initializer.filter(|_| global.linkage.is_local())?)))
    };
    let mut constants: FxHashMap<Const, (GlobalId, Const)> = module.globals().filter_map(private_constant).collect();
    if constants.is_empty() {
        return;
    }
    let nested = nested_globals(module);
    constants.retain(|address, _| !nested.contains(address));
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            let operands = function.instructions().flat_map(|(_, instruction)| &instruction.operands);
            let used = operands.filter_map(|operand| constants.get(&operand.as_const()?).copied());
            let used: std::collections::BTreeMap<GlobalId, Const> = used.collect();
            let Some(&entry) = function.layout.first().filter(|_| !used.is_empty()) else { return };
            let is_variable = |&&inst: &&Inst| matches!(function[inst].op, Op::Alloca { .. });
            let variables = function.blocks[entry].insts.iter().take_while(is_variable).count();
            let rest = function.blocks[entry].insts.split_off(variables);
            let mut copies = FxHashMap::default();
            let builder = &mut Builder::new(module, function, entry);
            for (id, initializer) in used.into_iter().rev() {
                let Global { value_type, address, align, .. } = builder.module[id];
                let natural = Align::from_bytes(layout.align(&builder.module.types, value_type));
                let align = if align == Align::NONE { natural } else { align };
                let copy = builder.alloca(value_type, align);
                builder.store(initializer.into(), copy, Align(natural.0.min(align.0)));
                copies.insert(Value::Const(address), copy);
            }
            function.blocks[entry].insts.extend(rest);
            function.map_operands(|value| copies.get(&value).copied().unwrap_or(value));
        });
    }
    module.retain_globals(|_, global| !constants.contains_key(&global.address));
}
