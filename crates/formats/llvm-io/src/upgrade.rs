//! Turns the forms of old releases into those of the model. Both readers use it.

use lanewise_llvm::*;

use crate::tables::debug::{self, Schema};

/// Up to 3.3, `bitcast` could change the address space.
pub fn bitcast_between_spaces(module: &Module, function: &Function, op: &mut Op, operands: &[Value], to: Type) {
    let space = |ty| module.types.address_space(module.types.scalar(ty));
    if *op == Op::Cast(CastOp::Bitcast)
        && module.typed_pointers
        && space(module.type_of(function, operands[0])).zip(space(to)).is_some_and(|(from, to)| from != to)
    {
        *op = Op::Cast(CastOp::AddrSpaceCast);
    }
}

/// The ordering on failure of a `cmpxchg` that names only one.
pub fn failure_ordering(success: Ordering) -> Ordering {
    match success {
        Ordering::Release => Ordering::Monotonic,
        Ordering::AcqRel => Ordering::Acquire,
        other => other,
    }
}

/// The number of arguments of `llvm.dbg.KIND`, for the kinds that have a record.
pub fn debug_record_arity(kind: &str) -> Option<usize> {
    crate::tables::lookup(&[("value", 3), ("declare", 3), ("declare_value", 3), ("assign", 6), ("label", 1)], kind)
}

/// Before LLVM 4, a fragment was a final `DW_OP_bit_piece`.
pub fn text_expression(mut elements: Vec<u64>) -> Vec<u64> {
    let mut at = 0;
    while let Some(&operation) = elements.get(at) {
        if operation == 0x9d && at + 3 == elements.len() {
            elements[at] = 0x1000;
        }
        at += 1 + debug::operand_count(operation);
    }
    elements
}

const SUBPROGRAM_DEFINITION: u64 = 8;

/// Replaces the old fields that concern the node alone, and puts it in normal form.
pub fn debug_node(schema: &Schema, mut node: DebugNode) -> Metadata {
    let int = |node: &mut DebugNode, name| if let Field::Int(value) = node.take(name)? { Some(value) } else { None };
    match node.kind {
        "DILocation" => {
            let number = |name| node.int(name).unwrap_or(0);
            if let Some(scope) = node.md("scope") {
                return Metadata::Location(Location {
                    distinct: node.distinct,
                    implicit_code: number("isImplicitCode") != 0,
                    atom_group: number("atomGroup"),
                    atom_rank: number("atomRank") as u8,
                    ..Location::new(number("line") as u32, number("column") as u32, scope, node.md("inlinedAt"))
                });
            }
        }
        "DISubprogram" => {
            const MAIN: u64 = 1 << 21;
            let old = [("virtuality", 0, 0), ("isLocal", 2, 0), ("isDefinition", 3, 1), ("isOptimized", 4, 0)];
            let old = old.map(|(name, shift, default)| int(&mut node, name).unwrap_or(default) << shift);
            let flags = node.int("flags").unwrap_or(0);
            let own = node.int("spFlags").unwrap_or(old.iter().sum()) | (flags & MAIN) >> 13;
            node.set("flags", Field::Int(flags & !MAIN));
            node.set("spFlags", Field::Int(own));
            node.distinct |= own & SUBPROGRAM_DEFINITION != 0;
            if let Some(variables) = node.take("variables") {
                node.set("retainedNodes", variables);
            }
        }
        "DICompileUnit" => {
            node.distinct = true;
            if let Some(gnu) = int(&mut node, "gnuPubnames") {
                node.set("nameTableKind", Field::Int(gnu));
            }
        }
        "DIFile" if node.md("checksum").is_none() || node.int("checksumkind").unwrap_or(0) == 0 => {
            node.fields.retain(|(name, _)| !name.starts_with("checksum"));
        }
        "DILocalVariable" => drop(node.take("tag")),
        "DINamespace" => node.fields.retain(|(name, _)| !matches!(*name, "file" | "line")),
        "DIModule" => node.fields.retain(|(name, _)| !name.ends_with("sysroot")),
        _ => {}
    }
    schema.normalize(&mut node);
    Metadata::Debug(node)
}

/// The node without the fields that its kind lacks, and with the rest in order.
pub fn normal_debug_node(mut node: DebugNode) -> Metadata {
    let Some(schema) = debug::by_kind(node.kind) else { return Metadata::Debug(node) };
    schema.normalize(&mut node);
    debug_node(schema, node)
}

/// The upgrades that need the whole module.
pub fn module(module: &mut Module) {
    for id in module.order.clone() {
        let Some(attributes) = module[id].as_function().map(|function| function.attributes) else { continue };
        // A function's alignment may be written among its attributes.
        if let Some(bytes) = module.attributes[attributes].function.int("align") {
            module[id].align = Align::from_bytes(bytes);
            module.edit(id, |module, function| {
                function.attributes = module.attributes.changed(attributes, |list| drop(list.function.remove("align")));
            });
        }
    }
    constructor_lists(module);
    if has_tuples_as_debug_info(module) {
        strip_debug_info(module);
    }
    debug_links(module);
    debug_value_offsets(module);
    if module.typed_pointers {
        indirect_assembly_operands(module);
    }
}

/// From LLVM 14, an operand that inline assembly reaches through a pointer must name its type.
fn indirect_assembly_operands(module: &mut Module) {
    if !module.constants.handles().any(|constant| matches!(module.constants[constant], Constant::InlineAsm(_))) {
        return;
    }
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            for inst in function.insts.keys() {
                let callee = function[inst].operands.first().and_then(|callee| callee.as_const());
                let Some(Constant::InlineAsm(assembly)) = callee.map(|callee| &module.constants[callee]) else {
                    continue;
                };
                let is_indirect = |part: &str| part.trim_start_matches('=').starts_with('*');
                let passed = assembly
                    .constraints
                    .as_str()
                    .split(',')
                    .filter(|part| is_indirect(part) || !part.starts_with(['=', '~', '!']));
                let pointee = |argument: &Value| module.types.pointee(module.type_of(function, *argument));
                let types: Vec<_> = passed
                    .zip(function[inst].arguments())
                    .map(|(part, argument)| pointee(argument).filter(|_| is_indirect(part)))
                    .collect();
                let Some(call) = function[inst].op.as_call_mut() else { continue };
                call.attributes = module.attributes.changed(call.attributes, |list| {
                    for (index, ty) in types.into_iter().enumerate() {
                        if let Some(ty) = ty.filter(|_| !list.parameter(index).has("elementtype")) {
                            list.parameter_mut(index).insert(Attribute::Type("elementtype", ty));
                        }
                    }
                });
            }
        });
    }
}

/// Before LLVM 9, the entries of `llvm.global_ctors` could lack their third field.
fn constructor_lists(module: &mut Module) {
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        let Some(id) = module.find(name) else { continue };
        let Some(old) = module[id].as_variable().and_then(|variable| variable.initializer) else { continue };
        let TypeKind::Array { element, count: count @ ..0x10000 } = module.types[module[id].value_type] else {
            continue;
        };
        let Some(&[priority, function]) = module.types.as_struct(element).map(|body| &body.fields[..]) else {
            continue;
        };
        let data = module.pointer_to(Type::I8, 0);
        let entry_type = module.types.tuple(vec![priority, function, data], false);
        let entry = |index| {
            let pair = module.constant_element(old, index)?;
            let fields = vec![module.constant_element(pair, 0)?, module.constant_element(pair, 1)?, module.zero(data)];
            Some(module.aggregate(entry_type, fields))
        };
        let Some(entries) = (0..count).map(entry).collect() else { continue };
        let ty = module.types.array(entry_type, count);
        let initializer = module.aggregate(ty, entries);
        let pointer = module.pointer_to(ty, module[id].address_space);
        let address = module.constants.intern(pointer, Constant::Global(id));
        let global = &mut module[id];
        global.value_type = ty;
        global.address = address;
        global.kind = GlobalKind::Variable(Variable { initializer: Some(initializer), ..Variable::default() });
    }
}

/// Up to 3.6, debug information was made of plain tuples. Later releases drop it, and so do we.
fn has_tuples_as_debug_info(module: &Module) -> bool {
    let is_tuple = |node: Md| matches!(module.metadata[node], Metadata::Tuple { .. });
    let old_declare = module.find("llvm.dbg.declare").and_then(|id| module[id].as_function());
    module.metadata.named("llvm.dbg.cu").iter().any(|&unit| is_tuple(unit))
        || old_declare.is_some_and(|function| function.parameters.len() == 2)
        || module.functions().flat_map(|(_, function)| function.insts.values()).any(|instruction| {
            let in_tuple = |node| module.metadata.as_location(node).is_none_or(|location| is_tuple(location.scope));
            instruction.location.is_some_and(in_tuple)
        }) && module.metadata.handles().all(|node| module.metadata.as_debug(node).is_none())
}

pub fn strip_debug_info(module: &mut Module) {
    module.metadata.named.retain(|(name, _)| !name.starts_with("llvm.dbg."));
    for id in module.order.clone() {
        module[id].attachments.0.retain(|(kind, _)| *kind != MdKind::DBG);
        module.edit(id, |module, function| {
            let is_debug =
                |inst: &Instruction| module.callee_name(inst).is_some_and(|name| name.starts_with("llvm.dbg."));
            function.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| !is_debug(&function.insts[inst])));
            function.insts.values_mut().for_each(|instruction| instruction.location = None);
        });
    }
    module.retain_globals(|_, global| !(global.name.starts_with("llvm.dbg.") && global.as_function().is_some()));
}

/// Up to 3.9, units listed their subprograms, and debug nodes named their function or variable. Now it is the reverse.
fn debug_links(module: &mut Module) {
    fn change<T>(module: &mut Module, handle: Md, edit: impl FnOnce(&mut DebugNode) -> T) -> Option<T> {
        let mut node = module.metadata.as_debug(handle)?.clone();
        let result = edit(&mut node);
        debug::by_kind(node.kind)?.normalize(&mut node);
        module.metadata.replace(handle, Metadata::Debug(node));
        Some(result)
    }
    let take = |module: &mut Module, handle: Md, name: &str| {
        let old = module.metadata.as_debug(handle)?.md(name)?;
        change(module, handle, |node| node.take(name)).map(|_| old)
    };
    let pair = |module: &mut Module, variable: Md, expression: Option<Md>| {
        let expression = expression.unwrap_or_else(|| module.metadata.intern(Metadata::Expression(Vec::new())));
        let fields = vec![("var", Field::Md(variable)), ("expr", Field::Md(expression))];
        module.metadata.intern(Metadata::Debug(DebugNode {
            kind: "DIGlobalVariableExpression",
            distinct: false,
            fields,
        }))
    };
    let mut pairs = rustc_hash::FxHashMap::default();
    for handle in module.metadata.handles() {
        let global = |module: &Module, link: Md| module.global_behind(module.metadata.as_const(link)?);
        match module.metadata.as_debug(handle).map(|node| node.kind) {
            Some("DICompileUnit") => {
                let Some(list) = take(module, handle, "subprograms") else { continue };
                for subprogram in module.metadata.elements(list).to_vec().into_iter().flatten() {
                    change(module, subprogram, |node| node.set("unit", Field::Md(handle)));
                }
            }
            Some("DISubprogram") => {
                let owner = take(module, handle, "function").and_then(|link| global(module, link));
                if let Some(id) = owner.filter(|&id| !module[id].is_declaration()) {
                    module[id].attachments.set(MdKind::DBG, handle);
                }
            }
            Some("DIGlobalVariable") => {
                let link = take(module, handle, "variable");
                let mut expression = take(module, handle, "expr");
                if let Some(value) = link.and_then(|link| module.constants.as_int(module.metadata.as_const(link)?)) {
                    expression = Some(module.metadata.intern(Metadata::Expression(vec![0x10, value, 0x9f])));
                }
                if link.is_some() || expression.is_some() {
                    let both = *pairs.entry(handle).or_insert(pair(module, handle, expression));
                    if let Some(id) = link.and_then(|link| global(module, link)) {
                        module[id].attachments.0.push((MdKind::DBG, both));
                    }
                }
            }
            Some("DIGlobalVariableExpression")
                if module.metadata.as_debug(handle).is_some_and(|node| node.md("expr").is_none()) =>
            {
                let empty = module.metadata.intern(Metadata::Expression(Vec::new()));
                change(module, handle, |node| node.set("expr", Field::Md(empty)));
            }
            _ => {}
        }
    }
    let mut wrap = |module: &mut Module, node: Md| match module.metadata.as_debug(node) {
        Some(DebugNode { kind: "DIGlobalVariable", .. }) => {
            *pairs.entry(node).or_insert_with(|| pair(module, node, None))
        }
        _ => node,
    };
    for unit in module.metadata.named("llvm.dbg.cu").to_vec() {
        let Some(list) = module.metadata.as_debug(unit).and_then(|unit| unit.md("globals")) else { continue };
        let old = module.metadata.elements(list).to_vec();
        let elements: Vec<_> = old.iter().map(|node| node.map(|node| wrap(module, node))).collect();
        if elements != old {
            module.metadata.replace(list, Metadata::Tuple { distinct: false, elements });
        }
    }
    for id in module.order.clone() {
        let mut attachments = std::mem::take(&mut module[id].attachments);
        attachments
            .0
            .iter_mut()
            .filter(|(kind, _)| *kind == MdKind::DBG)
            .for_each(|(_, node)| *node = wrap(module, *node));
        module[id].attachments = attachments;
    }
}

/// Up to LLVM 5, `llvm.dbg.value` had an offset as its second argument. Only 0 has a meaning today.
fn debug_value_offsets(module: &mut Module) {
    let has_offset = |&id: &GlobalId| module[id].as_function().is_some_and(|function| function.parameters.len() == 4);
    let Some(old) = module.find("llvm.dbg.value").filter(has_offset) else { return };
    module.retain_globals(|id, _| id != old);
    let signature = module.types.function(Type::VOID, vec![Type::METADATA; 3]);
    let new = module.add_function("llvm.dbg.value", signature);
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            for block in function.blocks.values_mut() {
                block.insts.retain(|&inst| {
                    let call = &mut function.insts[inst];
                    let (Some(true), &[value, offset, variable, expression]) =
                        (module.callee(call).map(|callee| callee == old), call.arguments())
                    else {
                        return true;
                    };
                    *call = module.call(new, &[value, variable, expression]).placed_like(call);
                    module.as_int(offset) == Some(0)
                });
            }
        });
    }
}
