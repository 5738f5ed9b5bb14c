//! Keeps `i128` arguments where today's x86-64 code expects them.
//!
//! One that finds no two free registers lies on the stack, whole and aligned to 16 bytes. Before LLVM 18 it was split
//! between the last register and the stack, and aligned to 8. A `byval` argument is laid out in today's way by every
//! release, so such an `i128` becomes one. Needs opaque pointers.

use lanewise_base::Result;
use lanewise_llvm::*;

use super::old_targets::Processor;

const ARGUMENT_REGISTERS: u64 = 6;

/// 16 bytes.
const ALIGN: Align = Align(5);

/// How many general registers a value takes.
fn registers(types: &Types, ty: Type) -> u64 {
    match &types[ty] {
        TypeKind::Int(bits) => bits.div_ceil(64).into(),
        TypeKind::Pointer { .. } => 1,
        TypeKind::Array { element, count } => registers(types, *element).saturating_mul(*count),
        TypeKind::Struct(body) => body.fields.iter().map(|&field| registers(types, field)).fold(0, u64::saturating_add),
        _ => 0,
    }
}

/// The indices of the arguments that are an `i128` on the stack.
fn on_stack(module: &Module, types: impl Iterator<Item = Type>, attributes: AttributesId) -> Vec<usize> {
    let mut free = ARGUMENT_REGISTERS;
    let mut indices = Vec::new();
    for (index, ty) in types.enumerate() {
        if module.types.int_bits(ty) == Some(128) && free < 2 {
            indices.push(index);
        } else if !module.attributes[attributes].parameter(index).has("byval") {
            free = free.saturating_sub(registers(&module.types, ty));
        }
    }
    indices
}

/// Makes pointers of these parameters.
fn pass_by_value(module: &mut Module, indices: &[usize], signature: &mut Type, attributes: &mut AttributesId) {
    let wide = module.types.int(128);
    let Some(mut changed) = module.types.signature(*signature).cloned() else { return };
    for &index in indices {
        changed.parameters.get_mut(index).into_iter().for_each(|parameter| *parameter = Type::PTR);
        let set = AttributeSet(vec![Attribute::Type("byval", wide), Attribute::Int("align", 16)]);
        *attributes = module.attributes.changed(*attributes, |list| *list.parameter_mut(index) = set);
    }
    *signature = module.types.intern(TypeKind::Function(changed));
}

pub fn keep_wide_arguments(module: &mut Module) -> Result<()> {
    let is_system_v = Processor::of(module) == Processor::X86_64 && !module.triple.as_str().contains("windows");
    let has_wide = module.types.iter().any(|(_, kind)| *kind == TypeKind::Int(128));
    if !is_system_v || !has_wide || !module.data_layout.as_str().contains("i128:128") {
        return Ok(());
    }
    for id in module.order.clone() {
        if module[id].as_function().is_none() || module[id].name.starts_with("llvm.") {
            continue;
        }
        let mut signature = module[id].value_type;
        module.edit(id, |module, function| take_from_memory(module, function, &mut signature));
        module[id].value_type = signature;
        module.rewrite_function(id, &mut |builder, inst| {
            give_in_memory(builder, inst);
            Ok(Rewrite::Keep)
        })?;
    }
    Ok(())
}

fn take_from_memory(module: &mut Module, function: &mut Function, signature: &mut Type) {
    let indices = on_stack(module, function.parameters.iter().map(|parameter| parameter.ty), function.attributes);
    pass_by_value(module, &indices, signature, &mut function.attributes);
    for index in indices {
        let wide = std::mem::replace(&mut function.parameters[index].ty, Type::PTR);
        let Some(&entry) = function.layout.first() else { continue };
        let pointer = Value::Argument(index as u32);
        let load = function.insts.push(Instruction::new(Op::Load(Access::plain(ALIGN)), wide, []));
        function.map_operands(|value| if value == pointer { load.into() } else { value });
        function[load].operands.push(pointer);
        function.blocks[entry].insts.insert(0, load);
    }
}

fn give_in_memory(builder: &mut Builder, inst: Inst) {
    let instruction = &builder.function[inst];
    let Some(call) = instruction.op.as_call() else { return };
    let callee = instruction.operands[0].as_const().map(|callee| &builder.module.constants[callee]);
    if matches!(callee, Some(Constant::InlineAsm(_)))
        || builder.module.callee_name(instruction).is_some_and(|name| name.starts_with("llvm."))
    {
        return;
    }
    let types = instruction.arguments().iter().map(|&argument| builder.type_of(argument));
    let indices = on_stack(builder.module, types, call.attributes);
    for &index in &indices {
        let value = builder.function[inst].operands[1 + index];
        let place = builder.at_entry(|builder| builder.alloca(builder.type_of(value), ALIGN));
        builder.store(value, place, ALIGN);
        builder.function[inst].operands[1 + index] = place;
    }
    if let Some(call) = builder.function[inst].op.as_call_mut().filter(|_| !indices.is_empty()) {
        pass_by_value(builder.module, &indices, &mut call.signature, &mut call.attributes);
        call.tail = TailKind::None;
    }
}
