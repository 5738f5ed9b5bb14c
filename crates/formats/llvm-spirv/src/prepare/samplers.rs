//! Gives the type of samplers to the integers that stand for them in SPIR 1.2.
//!
//! An integer is a sampler if a built-in function or a kernel's metadata says so, or if it flows into one: through a
//! parameter, a variable, a `phi` or a `select`. Constants become literal samplers where they are used.

use rustc_hash::FxHashSet;

use super::signatures::retype_function;
use super::*;

/// The parameters that are `i32` and said to be samplers.
fn stated(module: &Module) -> Vec<(GlobalId, Value)> {
    let mut found = Vec::new();
    for (id, function) in module.functions() {
        let global = &module[id];
        let names = module.metadata.attached(&global.attachments, "kernel_arg_base_type");
        let is_builtin = global.is_declaration() && global.name.as_str().contains("sampler");
        let mangled = is_builtin.then(|| builtins::demangle(global.name.as_str())).flatten();
        for (index, _) in function.parameters.iter().enumerate().filter(|(_, own)| own.ty == Type::I32) {
            let parameter = mangled.as_ref().and_then(|signature| signature.params.get(index));
            if matches!(parameter, Some(builtins::Type::Named(name)) if name == "ocl_sampler")
                || names.and_then(|names| module.metadata_str(names, index)) == Some("sampler_t")
            {
                found.push((id, Value::Argument(index as u32)));
            }
        }
    }
    found
}

/// The values between which a sampler moves unchanged. A variable stands for what it holds.
fn links(module: &Module) -> FxHashMap<(GlobalId, Value), Vec<(GlobalId, Value)>> {
    let mut links: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, function) in module.functions() {
        let mut link = |own: Value, other: (GlobalId, Value)| {
            if module.type_of(function, own) == Type::I32 && own.as_const().is_none() && other.1.as_const().is_none() {
                links.entry((id, own)).or_default().push(other);
                links.entry(other).or_default().push((id, own));
            }
        };
        let is_variable =
            |value: Value| value.as_inst().is_some_and(|inst| matches!(function[inst].op, Op::Alloca { .. }));
        for (inst, instruction @ Instruction { op, operands, .. }) in function.instructions() {
            match op {
                Op::Load(_) if is_variable(operands[0]) => link(inst.into(), (id, operands[0])),
                Op::Store(_) if is_variable(operands[1]) => link(operands[0], (id, operands[1])),
                Op::Phi | Op::Select => operands.iter().for_each(|&operand| link(operand, (id, inst.into()))),
                _ => {
                    let Some(callee) = module.callee(instruction) else { continue };
                    for (index, &argument) in (0..).zip(instruction.arguments()) {
                        link(argument, (callee, Value::Argument(index)));
                    }
                }
            }
        }
    }
    links
}

/// The bits of a literal sampler, or of one that is loaded from a constant.
fn literal_bits(module: &Module, function: &Function, value: Value) -> Option<u64> {
    module.as_int(value).or_else(|| {
        let load = Some(&function[value.as_inst()?]).filter(|load| matches!(load.op, Op::Load(_)))?;
        let global = module.global_behind(load.operands[0].as_const()?)?;
        module.constants.as_int(module[global].as_variable()?.initializer?)
    })
}

pub fn type_samplers(module: &mut Module) -> Result<()> {
    let mut pending = stated(module);
    if pending.is_empty() {
        return Ok(());
    }
    let links = links(module);
    let mut samplers = FxHashSet::default();
    while let Some(next) = pending.pop() {
        if samplers.insert(next) {
            pending.extend(links.get(&next).into_iter().flatten());
        }
    }
    let sampler = OpenClType::Sampler.as_target(&mut module.types);
    for &(id, value) in &samplers {
        retype(module, id, value, sampler);
    }
    let signature = module.types.function(sampler, vec![Type::I32]);
    let initializer = module.add_function("__translate_sampler_initializer", signature);
    for id in module.order.clone() {
        module.rewrite_function(id, &mut |b, inst| {
            let callee = b.module.callee(&b.function[inst]);
            for index in 0..b.function[inst].operands.len() {
                let Instruction { op, operands, .. } = &b.function[inst];
                let receiver = match (op, callee) {
                    (Op::Store(_), _) => (id, operands[1]),
                    (_, Some(callee)) if index > 0 => (callee, Value::Argument(index as u32 - 1)),
                    _ => (id, inst.into()),
                };
                let is_integer = b.type_of(operands[index]) == Type::I32 && !matches!(op, Op::Alloca { .. });
                let bits = literal_bits(b.module, b.function, operands[index]);
                if let Some(bits) = bits.filter(|_| is_integer && samplers.contains(&receiver)) {
                    let bits = b.int(Type::I32, bits as i64);
                    b.function[inst].operands[index] = b.at_entry(|b| b.call(initializer, &[bits]));
                }
            }
            if let Some((callee, call)) = callee.zip(b.function[inst].op.as_call_mut())
                && b.module.types[b.module[callee].value_type].children().any(|ty| ty == sampler)
            {
                call.signature = b.module[callee].value_type;
                b.function[inst].operands[0] = b.module[callee].address.into();
            }
            Ok(Rewrite::Keep)
        })?;
    }
    Ok(())
}

fn retype(module: &mut Module, id: GlobalId, value: Value, sampler: Type) {
    if let Value::Argument(index) = value
        && let Some(mut signature) = module.types.signature(module[id].value_type).cloned()
        && let Some(parameter) = signature.parameters.get_mut(index as usize)
    {
        *parameter = sampler;
        let signature = module.types.intern(TypeKind::Function(signature));
        retype_function(module, id, signature);
        module.edit(id, |_, function| function.parameters[index as usize].ty = sampler);
    } else if let Value::Inst(inst) = value {
        module.edit(id, |module, function| {
            let is_literal = literal_bits(module, function, value).is_some();
            let Instruction { op, ty, .. } = &mut function[inst];
            match op {
                Op::Alloca { allocated, .. } => {
                    *allocated = sampler;
                    *ty = module.pointer_to(sampler, space::PRIVATE);
                }
                Op::Load(_) | Op::Phi | Op::Select if !is_literal => *ty = sampler,
                _ => {}
            }
        });
    }
}
