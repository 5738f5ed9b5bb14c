//! Inline assembly that an old release reads in another form.

use lanewise_base::Result;
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

use super::downgrade::lacks;
use crate::Dialect::{self, V7};

/// The modifiers that choose the width of an x86 register, with that width.
const WIDTHS: [(&str, u32); 7] = [("b", 8), ("w", 16), ("k", 32), ("q", 64), ("x", 128), ("t", 256), ("g", 512)];

fn assembly_of(module: &Module, call: &Instruction) -> Option<InlineAsm> {
    match &module.constants[call.operands.first()?.as_const()?] {
        Constant::InlineAsm(assembly) => Some((**assembly).clone()),
        _ => None,
    }
}

/// Makes `call` call `assembly`, with its signature.
fn set_assembly(module: &mut Module, call: &mut Instruction, assembly: InlineAsm) {
    let signature = assembly.signature;
    let pointer = module.pointer_to(signature, 0);
    call.operands[0] = module.constants.intern(pointer, Constant::InlineAsm(Box::new(assembly))).into();
    if let Some((call, types)) = call.op.as_call_mut().zip(module.types.signature(signature)) {
        call.signature = signature;
        call.argument_count = types.parameters.len() as u32;
    }
}

/// Up to LLVM 14 the labels of `asm goto` were arguments, and its results were defined only where it falls through.
pub fn branching_assembly(builder: &mut Builder, owner: GlobalId, inst: Inst, dialect: Dialect) -> Result<Rewrite> {
    let module = &mut *builder.module;
    let branch = &mut builder.function[inst];
    let assembly = assembly_of(module, branch).filter(|_| dialect > V7).ok_or_else(|| lacks("`callbr`", dialect))?;
    if module.typed_pointers && !assembly.constraints.as_str().contains("!i") {
        return Ok(Rewrite::Keep);
    }
    let signature = module.types.signature(assembly.signature).cloned();
    let Some(mut signature) = signature.filter(|_| branch.ty == Type::VOID) else {
        return Err(lacks("a `callbr` with results", dialect));
    };
    let address = module.pointer_to(Type::I8, 0);
    let labels = branch.successors().skip(1).map(|block| Constant::BlockAddress(owner, block));
    let labels: Vec<Value> = labels.map(|label| module.constants.intern(address, label).into()).collect();
    signature.parameters.extend(labels.iter().map(|_| address));
    branch.operands.insert_from_slice(1 + branch.arguments().len(), &labels);
    let signature = module.types.intern(TypeKind::Function(signature));
    let constraints = assembly.constraints.as_str().replace("!i", "i").into();
    set_assembly(module, branch, InlineAsm { signature, constraints, ..assembly });
    Ok(Rewrite::Keep)
}

/// In Intel's syntax, LLVM 7 takes only `$N`, and prints the register that is as wide as the operand. So an operand
/// gets the width that its modifier asks for.
pub fn assembly_for_7(builder: &mut Builder, inst: Inst, layout: &DataLayout) -> Result<Rewrite> {
    let call = &builder.function[inst];
    let Some(assembly) = assembly_of(builder.module, call) else { return Ok(Rewrite::Keep) };
    if assembly.unwinds {
        return Err(lacks("inline assembly that unwinds", V7));
    }
    if !assembly.intel_dialect || !assembly.text.as_str().replace("${:", "").contains("${") {
        return Ok(Rewrite::Keep);
    }
    let call = call.clone();
    let value = without_modifiers(assembly.text.as_str())
        .filter(|_| matches!(call.op, Op::Call(_)))
        .and_then(|(text, widths)| resized_call(builder, call, InlineAsm { text, ..assembly }, &widths, layout));
    value.map(Rewrite::Replace).ok_or_else(|| lacks("these modifiers in assembly of Intel's syntax", V7))
}

/// The text with plain operands, and for each operand the width that all its uses ask for, if they ask for one.
fn without_modifiers(mut text: &str) -> Option<(Text, FxHashMap<usize, Option<u32>>)> {
    let mut plain = String::new();
    let mut widths = FxHashMap::default();
    while let Some((before, after)) = text.split_once('$') {
        let digits = after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len());
        let (operand, rest) = match after.strip_prefix('{').filter(|inner| !inner.starts_with(':')) {
            Some(inner) => inner.split_once('}')?,
            None if digits == 0 => after.split_at_checked(1)?,
            None => after.split_at(digits),
        };
        let (number, modifier) = operand.split_once(':').unwrap_or((operand, ""));
        if let Ok(index) = number.parse() {
            let width = if modifier.is_empty() { None } else { Some(crate::tables::lookup(&WIDTHS, modifier)?) };
            widths.insert(index, width).is_none_or(|earlier| earlier == width).then_some(())?;
        }
        plain.extend([before, "$", number]);
        text = rest;
    }
    Some(((plain + text).into(), widths))
}

fn resized_call(
    builder: &mut Builder,
    mut call: Instruction,
    assembly: InlineAsm,
    widths: &FxHashMap<usize, Option<u32>>,
    layout: &DataLayout,
) -> Option<Value> {
    let wanted_result = call.ty;
    let outputs = match builder.module.types.as_struct(call.ty) {
        Some(body) => body.fields.clone(),
        None => Vec::from_iter((call.ty != Type::VOID).then_some(call.ty)),
    };
    let mut results = Vec::new();
    let mut parameters = Vec::new();
    for (index, constraint) in assembly.constraints.as_str().split(',').filter(|own| !own.starts_with('~')).enumerate()
    {
        let is_output = constraint.starts_with('=') && !constraint.contains('*');
        let argument = call.arguments().get(parameters.len()).copied();
        let own = if is_output { *outputs.get(results.len())? } else { builder.type_of(argument?) };
        // An input that shares an output's register has that output's number as its constraint.
        let tied = constraint.parse::<usize>().ok();
        let width = [Some(index), tied].into_iter().find_map(|index| *widths.get(&index?)?);
        let types = &mut builder.module.types;
        let is_lone_float = matches!(own, Type::FLOAT | Type::DOUBLE);
        let printed = if is_lone_float && !constraint.contains('r') { 128 } else { layout.bits(types, own) };
        let ty = match width.filter(|&width| u64::from(width) != printed) {
            Some(width) => types.int_bits(own).filter(|&bits| bits < width && width <= 64).map(|_| types.int(width))?,
            None => own,
        };
        if is_output {
            results.push(ty);
        } else {
            parameters.push(ty);
            call.operands[parameters.len()] = builder.cast(CastOp::ZExt, argument?, ty);
        }
    }
    let types = &mut builder.module.types;
    call.ty = match results[..] {
        _ if results == outputs => call.ty,
        [only] => only,
        _ => types.tuple(results, false),
    };
    let signature = types.function(call.ty, parameters);
    set_assembly(builder.module, &mut call, InlineAsm { signature, ..assembly });
    let value = builder.push(Instruction { name: Text::default(), ..call });
    if builder.type_of(value) == wanted_result || outputs.len() == 1 {
        return Some(builder.cast(CastOp::Trunc, value, wanted_result));
    }
    let narrow = |(index, &ty): (u32, &Type)| {
        let wide = builder.op(Op::ExtractValue([index].into()), &[value]);
        builder.cast(CastOp::Trunc, wide, ty)
    };
    let members: Vec<Value> = (0..).zip(&outputs).map(narrow).collect();
    Some(builder.aggregate_of(wanted_result, &members))
}
