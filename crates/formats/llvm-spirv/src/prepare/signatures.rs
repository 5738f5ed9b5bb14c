//! Passes the parameters and results whose types SPIR-V lacks in private memory, which `legalize` can then access.
//!
//! A kernel keeps its parameters, as the host sees them.

use super::legalize::has_odd_parts;
use super::*;

/// Gives a function other parameters or another result. Its calls must follow.
pub fn retype_function(module: &mut Module, id: GlobalId, signature: Type) {
    let pointer = module.pointer_to(signature, module[id].address_space);
    module[id].address = module.constants.intern(pointer, Constant::Global(id));
    module[id].value_type = signature;
}

pub fn pass_odd_types_in_memory(module: &mut Module) -> Result<()> {
    let mut changed: SecondaryMap<GlobalId, Option<Signature>> = SecondaryMap::new();
    for (id, function) in module.functions() {
        let global = &module[id];
        let is_builtin =
            global.is_declaration() && ["llvm.", "_Z", "__"].iter().any(|start| global.name.starts_with(start));
        let is_odd = module.types[global.value_type].children().any(|ty| has_odd_parts(&module.types, ty));
        if is_odd && !is_builtin && function.convention != CallingConvention::SPIR_KERNEL {
            changed[id] = module.types.signature(global.value_type).filter(|own| !own.variadic).cloned();
        }
    }
    if changed.values().all(Option::is_none) {
        return Ok(());
    }
    for (id, old) in changed.iter() {
        old.as_ref().map_or(Ok(()), |old| take_from_memory(module, id, old))?;
    }
    module.rewrite(|b, inst| {
        let call = &b.function[inst];
        let is_changed = |&callee: &GlobalId| {
            let signature = call.op.named_type().and_then(|ty| b.module.types.signature(ty));
            changed[callee].is_some() && changed[callee].as_ref() == signature
        };
        let Some(callee) = b.module.callee(call).filter(is_changed) else { return Ok(Rewrite::Keep) };
        let call = call.clone();
        let give = |&argument: &Value| {
            let ty = b.type_of(argument);
            if !has_odd_parts(&b.module.types, ty) {
                return argument;
            }
            let place = b.alloca(ty, Align::NONE);
            b.store(argument, place, Align::NONE);
            place
        };
        let mut arguments: Vec<Value> = call.arguments().iter().map(give).collect();
        let place = has_odd_parts(&b.module.types, call.ty).then(|| b.alloca(call.ty, Align::NONE));
        arguments.extend(place);
        let result = b.call(callee, &arguments);
        Ok(match place {
            Some(place) => Rewrite::Replace(b.load(call.ty, place, Align::NONE)),
            None if call.ty == Type::VOID => Rewrite::Remove,
            None => Rewrite::Replace(result),
        })
    })
}

/// A result's place is a further parameter.
fn take_from_memory(module: &mut Module, id: GlobalId, old: &Signature) -> Result<()> {
    let returns_in_memory = has_odd_parts(&module.types, old.result);
    let parameters = module.edit(id, |module, function| {
        if returns_in_memory {
            function.parameters.push(Parameter { ty: old.result, name: Text::default() });
        }
        let mut loads = FxHashMap::default();
        for index in 0..function.parameters.len() {
            let ty = function.parameters[index].ty;
            if has_odd_parts(&module.types, ty) {
                function.parameters[index].ty = module.pointer_to(ty, space::PRIVATE);
                let load = Instruction::new(Op::Load(Access::plain(Align::NONE)), ty, []);
                loads.extend(
                    (index < old.parameters.len()).then(|| (Value::Argument(index as u32), function.insts.push(load))),
                );
            }
        }
        function.map_operands(|value| loads.get(&value).map_or(value, |&load| load.into()));
        for (pointer, load) in loads.into_iter().filter(|_| !function.layout.is_empty()) {
            function.insts[load].operands.push(pointer);
            function.blocks[function.layout[0]].insts.insert(0, load);
        }
        // It now reads and writes memory, and its attributes were for other types.
        function.attributes = module.attributes.changed(function.attributes, |list| {
            list.result = AttributeSet::default();
            list.parameters.iter_mut().for_each(|set| set.0.retain(|own| !own.name().ends_with("ext")));
            list.function.0.retain(|own| !matches!(own.name(), "memory" | "readnone" | "readonly"));
        });
        function.parameters.iter().map(|parameter| parameter.ty).collect()
    });
    let signature = module.types.function(if returns_in_memory { Type::VOID } else { old.result }, parameters);
    retype_function(module, id, signature);
    module.rewrite_function(id, &mut |b, inst| {
        if returns_in_memory && b.function[inst].op == Op::Ret {
            let result = b.function[inst].operands.remove(0);
            b.store(result, Value::Argument(old.parameters.len() as u32), Align::NONE);
        }
        Ok(Rewrite::Keep)
    })
}
