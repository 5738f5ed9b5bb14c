//! Changes a module's kind of pointers.
//!
//! Towards typed pointers, each pointer value gets the pointee that its uses suggest, or else `i8`, and a `bitcast`
//! goes wherever a use wants another. Pointers in memory and in aggregates point to `i8`, except in a function's own
//! variables.

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

/// Stands for the result among the indices of parameters.
pub const RESULT: u32 = u32::MAX;

/// Enough for a hint to cross a few unoptimised calls, and few enough to keep the time linear.
const MAX_ROUNDS: u32 = 12;

type TypeMap = SecondaryMap<Type, Option<Type>>;

/// The counterpart of every type. Named structs keep their handles and get new fields.
fn map_types(module: &mut Module, mut change: impl FnMut(&mut Types, TypeKind) -> Type) -> TypeMap {
    let mut map = TypeMap::new();
    let mut named = Vec::new();
    for (ty, mut kind) in module.types.iter().map(|(ty, kind)| (ty, kind.clone())).collect::<Vec<_>>() {
        map[ty] = Some(match kind {
            TypeKind::Struct(body) if body.name.is_some() => {
                named.extend((!body.opaque).then_some((ty, body)));
                ty
            }
            _ => {
                kind.map_children(|child| map[child].unwrap_or(child));
                change(&mut module.types, kind)
            }
        });
    }
    for (ty, body) in named {
        module.types.define_struct(
            ty,
            body.fields.iter().map(|&field| map[field].unwrap_or(field)).collect(),
            body.packed,
        );
    }
    map
}

/// `constant` with the type `to`, which differs from its own by pointees at most.
fn cast_constant(module: &mut Module, mut constant: Const, to: Type) -> Const {
    if let Constant::Expr { op: Op::Cast(CastOp::Bitcast), operands, .. } = &module.constants[constant]
        && module.types.is_pointer(to)
    {
        constant = operands[0];
    }
    match module.constants[constant].clone() {
        _ if module.constants.ty(constant) == to => constant,
        plain @ (Constant::Zero | Constant::Undef | Constant::Poison) => module.constants.intern(to, plain),
        Constant::InlineAsm(mut assembly) => {
            let pointee = module.types.pointee(to).filter(|&ty| module.types.signature(ty).is_some());
            assembly.signature = pointee.unwrap_or(assembly.signature);
            module.constants.intern(to, Constant::InlineAsm(assembly))
        }
        _ => module.expression(Op::Cast(CastOp::Bitcast), Flags::NONE, to, &[constant]),
    }
}

/// Applies `map` everywhere but to the types that globals hold. Every constant gets the counterpart of its old type.
fn apply(module: &mut Module, map: &TypeMap) {
    let new = |ty: Type| map[ty].unwrap_or(ty);
    let old_constants = module.constants.handles();
    for id in module.order.clone() {
        let pointer = module.pointer_to(module[id].value_type, module[id].address_space);
        module[id].address = module.constants.intern(pointer, Constant::Global(id));
    }
    let mut constants: SecondaryMap<Const, Option<Const>> = SecondaryMap::new();
    for old in old_constants {
        let ty = new(module.constants.ty(old));
        let mut constant = module.constants[old].clone();
        constant.operands_mut().iter_mut().for_each(|part| *part = constants[*part].unwrap_or(*part));
        let natural = match &mut constant {
            Constant::Global(id) => module[*id].address,
            Constant::Expr { op: Op::Cast(CastOp::Bitcast), operands, .. } if module.types.is_pointer(ty) => {
                operands[0]
            }
            Constant::Expr { op: op @ Op::GetElementPtr { .. }, operands, flags } => {
                let source = op.named_type().unwrap_or(Type::I8);
                op.named_type_mut().into_iter().for_each(|own| *own = new(source));
                let base = pointing_like(module, module.constants.ty(operands[0]), new(source));
                operands[0] = cast_constant(module, operands[0], base);
                let values: Operands = operands.iter().map(|&operand| operand.into()).collect();
                let own = module.result_type(&Function::default(), op, &values).unwrap_or(ty);
                module.expression(op.clone(), *flags, own, operands)
            }
            Constant::InlineAsm(assembly) => {
                assembly.signature = new(assembly.signature);
                module.constants.intern(ty, constant)
            }
            _ => module.constants.intern(ty, constant),
        };
        constants[old] = Some(cast_constant(module, natural, ty));
    }
    let new_constant = |constant: Const| constants[constant].unwrap_or(constant);
    for handle in module.metadata.handles() {
        if let Some(constant) = module.metadata.as_const(handle).map(new_constant) {
            let constant = module
                .global_behind(constant)
                .filter(|_| module.typed_pointers)
                .map_or(constant, |id| module[id].address);
            module.metadata.replace(handle, Metadata::Value(constant));
        }
    }
    module.attributes.change_all(|list| {
        for attribute in list.sets_mut().flat_map(|set| &mut set.0) {
            if let Attribute::Type(_, ty) = attribute {
                *ty = new(*ty);
            }
        }
    });
    for id in module.order.clone() {
        module[id].constants_mut().for_each(|constant| *constant = new_constant(*constant));
        module.edit(id, |_, function| {
            function.parameters.iter_mut().for_each(|parameter| parameter.ty = new(parameter.ty));
            function.map_operands(|value| value.as_const().map_or(value, |constant| new_constant(constant).into()));
            for instruction in function.insts.values_mut() {
                instruction.ty = new(instruction.ty);
                instruction.op.named_type_mut().into_iter().for_each(|ty| *ty = new(*ty));
            }
        });
    }
}

/// The pointer, or vector of pointers, `like` with another pointee.
fn pointing_like(module: &mut Module, like: Type, pointee: Type) -> Type {
    let Some(space) = module.types.address_space(module.types.scalar(like)) else { return like };
    let pointer = module.pointer_to(pointee, space);
    module.types.shaped_like(like, pointer)
}

pub fn make_opaque(module: &mut Module) {
    module.typed_pointers = false;
    let map = map_types(module, |types, kind| match kind {
        TypeKind::Pointer { space, .. } => types.pointer(None, space),
        TypeKind::X86Mmx => types.vector(Type::I64, 1),
        _ => types.intern(kind),
    });
    for id in module.order.clone() {
        module[id].value_type = map[module[id].value_type].unwrap_or(module[id].value_type);
    }
    apply(module, &map);
}

/// The pointee that each value seems to have, as a type of the opaque module.
#[derive(Default)]
struct Hints {
    values: FxHashMap<(GlobalId, Value), Type>,
    /// For an `alloca` that holds a pointer, that pointer's pointee.
    slots: FxHashMap<(GlobalId, Value), Type>,
}

impl Hints {
    fn suggest(&mut self, key: (GlobalId, Value), pointee: Option<Type>) {
        if let Some(pointee) = pointee {
            self.values.entry(key).or_insert(pointee);
        }
    }

    fn known(&self, module: &Module, function: &Function, (id, value): (GlobalId, Value)) -> Option<Type> {
        match (value, value.as_inst().map(|inst| &function[inst])) {
            (_, Some(Instruction { op: Op::Alloca { allocated, .. }, .. })) => Some(*allocated),
            (_, Some(Instruction { op: Op::GetElementPtr { source, .. }, operands, .. })) => {
                module.indexed_type(*source, &operands[1..])
            }
            (Value::Const(constant), _) => module.global_behind(constant).map(|global| module[global].value_type),
            _ => self.values.get(&(id, value)).copied(),
        }
    }

    fn gather(module: &Module, stated: &[(GlobalId, u32, Type)]) -> Hints {
        let mut hints = Hints::default();
        stated.iter().for_each(|&(id, index, pointee)| hints.suggest((id, Value::Argument(index)), Some(pointee)));
        for (id, function) in module.functions() {
            for (index, set) in (0..).zip(&module.attributes[function.attributes].parameters) {
                hints.suggest((id, Value::Argument(index)), stated_pointee(set));
            }
            for (_, Instruction { op, operands, ty, .. }) in function.instructions() {
                match op {
                    Op::Load(_) => hints.suggest((id, operands[0]), Some(*ty)),
                    Op::Store(_) => hints.suggest((id, operands[1]), Some(module.type_of(function, operands[0]))),
                    Op::AtomicRmw(..) | Op::CmpXchg { .. } => {
                        hints.suggest((id, operands[0]), Some(module.type_of(function, operands[1])))
                    }
                    Op::GetElementPtr { source, .. } => hints.suggest((id, operands[0]), Some(*source)),
                    _ => {}
                }
            }
        }
        // A hint moves one step in each round: through a variable, a call, or a choice between pointers.
        for _ in 0..MAX_ROUNDS {
            let known = hints.values.len() + hints.slots.len();
            module.functions().for_each(|(id, function)| hints.spread(module, id, function));
            if hints.values.len() + hints.slots.len() == known {
                break;
            }
        }
        hints
    }

    fn spread(&mut self, module: &Module, id: GlobalId, function: &Function) {
        let is_pointer = |value| module.types.is_pointer(module.type_of(function, value));
        for (inst, instruction @ Instruction { op, operands, .. }) in function.instructions() {
            let (value, slot) = match op {
                Op::Ret if operands.first().is_some_and(|&value| is_pointer(value)) => {
                    self.suggest((id, Value::Argument(RESULT)), self.known(module, function, (id, operands[0])));
                    continue;
                }
                Op::Load(_) => (inst.into(), operands[0]),
                Op::Store(_) => (operands[0], operands[1]),
                Op::Phi | Op::Select | Op::Freeze | Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast)
                    if is_pointer(inst.into()) =>
                {
                    for &operand in operands.iter().filter(|&&operand| is_pointer(operand)) {
                        self.suggest((id, inst.into()), self.known(module, function, (id, operand)));
                        self.suggest((id, operand), self.known(module, function, (id, inst.into())));
                    }
                    continue;
                }
                _ => {
                    let Some(callee) =
                        module.callee(instruction).filter(|&callee| !module[callee].name.starts_with("llvm."))
                    else {
                        continue;
                    };
                    if let Some(&pointee) = self.values.get(&(callee, Value::Argument(RESULT))) {
                        self.values.insert((id, inst.into()), pointee);
                    }
                    for (index, &argument) in
                        (0..).zip(instruction.arguments()).filter(|(_, argument)| is_pointer(**argument))
                    {
                        let parameter = (callee, Value::Argument(index));
                        self.suggest((id, argument), self.values.get(&parameter).copied());
                        self.suggest(parameter, self.known(module, function, (id, argument)));
                    }
                    continue;
                }
            };
            let is_variable = slot.as_inst().is_some_and(|slot| matches!(function[slot].op, Op::Alloca { .. }));
            if is_pointer(value) && is_variable && value != slot {
                self.suggest((id, value), self.slots.get(&(id, slot)).copied());
                if let Some(pointee) = self.known(module, function, (id, value)) {
                    self.slots.entry((id, slot)).or_insert(pointee);
                }
            }
        }
    }
}

/// `stated` gives the pointees of parameters that are known from elsewhere. OpenCL's `target` types become pointers
/// unless `keeps_targets`.
pub fn make_typed(module: &mut Module, stated: &[(GlobalId, u32, Type)], keeps_targets: bool) -> Result<()> {
    let hints = Hints::gather(module, stated);
    module.typed_pointers = true;
    let mut refused = None;
    let map = map_types(module, |types, kind| match &kind {
        TypeKind::Pointer { space, pointee } => types.pointer(pointee.or(Some(Type::I8)), *space),
        TypeKind::Target { name, .. } if !keeps_targets => match OpenClType::of_target(&kind) {
            Some(opencl) => opencl.as_pointer(types),
            None => {
                refused = Some(Diagnostic::unsupported(format!("the type `target(\"{name}\")` before LLVM 16")));
                Type::I8
            }
        },
        _ => types.intern(kind),
    });
    refused.map_or(Ok(()), Err)?;
    let new = |ty: Type| map[ty].unwrap_or(ty);
    let hinted = |module: &mut Module, hint: Option<&Type>, ty: Type| match hint {
        Some(&pointee) if module.types.pointee(ty) == Some(Type::I8) => pointing_like(module, ty, new(pointee)),
        _ => ty,
    };
    let mut old_signatures = SecondaryMap::new();
    for id in module.order.clone() {
        let mut ty = new(module[id].value_type);
        old_signatures[id] = Some(ty);
        if let Some(mut signature) = module.types.signature(ty).filter(|_| module[id].as_function().is_some()).cloned()
        {
            for (index, parameter) in (0..).zip(&mut signature.parameters) {
                *parameter = hinted(module, hints.values.get(&(id, Value::Argument(index))), *parameter);
            }
            signature.result = hinted(module, hints.values.get(&(id, Value::Argument(RESULT))), signature.result);
            ty = module.types.intern(TypeKind::Function(signature));
        }
        module[id].value_type = ty;
    }
    apply(module, &map);
    for id in module.order.clone() {
        let address = module.constants.ty(module[id].address);
        match module[id].kind {
            GlobalKind::Alias(target) => module[id].kind = GlobalKind::Alias(cast_constant(module, target, address)),
            GlobalKind::IFunc(resolver) => {
                let signature = module.types.function(address, Vec::new());
                let wanted = pointing_like(module, module.constants.ty(resolver), signature);
                module[id].kind = GlobalKind::IFunc(cast_constant(module, resolver, wanted));
            }
            _ => {}
        }
        let Some(signature) = module.types.signature(module[id].value_type).cloned() else { continue };
        module.edit(id, |module, function| {
            function.parameters.iter_mut().zip(&signature.parameters).for_each(|(parameter, &ty)| parameter.ty = ty);
            for inst in function.insts.keys() {
                let key = (id, inst.into());
                let old = function[inst].ty;
                let callee = module.callee(&function[inst]);
                function[inst].ty = match &mut function[inst].op {
                    Op::Alloca { allocated, .. } => {
                        *allocated = hinted(module, hints.slots.get(&key), *allocated);
                        pointing_like(module, old, *allocated)
                    }
                    Op::GetElementPtr { .. } => {
                        module.result_type(function, &function[inst].op, &function[inst].operands).unwrap_or(old)
                    }
                    Op::Load(_) => {
                        let slot = hints.slots.get(&(id, function[inst].operands[0]));
                        hinted(module, slot.or(hints.values.get(&key)), old)
                    }
                    Op::Phi | Op::Select | Op::Freeze | Op::Cast(_) => hinted(module, hints.values.get(&key), old),
                    op => {
                        if let Some((call, callee)) = op.as_call_mut().zip(callee)
                            && old_signatures[callee] == Some(call.signature)
                        {
                            call.signature = module[callee].value_type;
                        }
                        op.as_call_mut().into_iter().for_each(|call| state_pointees(module, call));
                        op.as_call()
                            .and_then(|call| module.types.signature(call.signature))
                            .map_or(old, |signature| signature.result)
                    }
                };
            }
            split_edges_for_casts(function);
            insert_casts(module, function, signature.result);
        });
    }
    type_constructor_lists(module);
    Ok(())
}

/// The type that `byval`, `sret` or their kin give to what an argument points to.
fn stated_pointee(set: &AttributeSet) -> Option<Type> {
    set.0.iter().find_map(|attribute| if let Attribute::Type(_, ty) = attribute { Some(*ty) } else { None })
}

/// Makes the signature of a call agree with its attributes.
fn state_pointees(module: &mut Module, call: &mut Call) {
    let Some(mut signature) = module.types.signature(call.signature).cloned() else { return };
    for (index, parameter) in signature.parameters.iter_mut().enumerate() {
        if let Some(pointee) = stated_pointee(module.attributes[call.attributes].parameter(index)) {
            *parameter = pointing_like(module, *parameter, pointee);
        }
    }
    call.signature = module.types.intern(TypeKind::Function(signature));
}

/// The result of an `invoke` exists only on its edge. A `phi` that needs it cast gets a block on that edge.
fn split_edges_for_casts(function: &mut Function) {
    for from in function.layout.clone() {
        let Some(&invoke) = function.blocks[from].insts.last() else { continue };
        let Op::Invoke(call) = &function[invoke].op else { continue };
        let slot = 1 + call.argument_count as usize;
        let Some(to) = function[invoke].operands[slot].as_block() else { continue };
        let phis: Vec<Inst> =
            function.blocks[to].insts.iter().copied().take_while(|&inst| function[inst].op == Op::Phi).collect();
        let needs_cast = |&phi: &Inst| {
            function[phi].ty != function[invoke].ty && function[phi].pairs().any(|pair| pair == (invoke.into(), from))
        };
        if !phis.iter().any(needs_cast) {
            continue;
        }
        let edge = function.append_block("");
        let branch = Instruction::new(Op::Br, Type::VOID, [to.into()]).placed_like(&function[invoke]);
        function.append(edge, branch);
        function[invoke].operands[slot] = edge.into();
        for phi in phis {
            let sources = function[phi].operands.iter_mut().filter(|operand| **operand == from.into());
            sources.for_each(|operand| *operand = edge.into());
        }
    }
}

/// LLVM demands that these lists hold pointers to `void ()`.
fn type_constructor_lists(module: &mut Module) {
    for id in ["llvm.global_ctors", "llvm.global_dtors"].map(|name| module.find(name)).into_iter().flatten() {
        let Some((ty, list)) = typed_constructor_list(module, id) else { continue };
        let pointer = module.pointer_to(ty, module[id].address_space);
        module[id].address = module.constants.intern(pointer, Constant::Global(id));
        module[id].value_type = ty;
        module[id].constants_mut().for_each(|initializer| *initializer = list);
    }
}

fn typed_constructor_list(module: &mut Module, id: GlobalId) -> Option<(Type, Const)> {
    let old = module[id].as_variable()?.initializer?;
    let TypeKind::Array { element, count: count @ ..0x100_0000 } = module.types[module[id].value_type] else {
        return None;
    };
    let &[priority, function, data] = &module.types.as_struct(element)?.fields[..] else { return None };
    let signature = module.types.function(Type::VOID, Vec::new());
    let function = pointing_like(module, function, signature);
    let entry_type = module.types.tuple(vec![priority, function, data], false);
    let entry = |index| {
        let entry = module.constant_element(old, index)?;
        let mut fields: Vec<Const> = (0..3).map(|at| module.constant_element(entry, at)).collect::<Option<_>>()?;
        fields[1] = cast_constant(module, fields[1], function);
        Some(module.aggregate(entry_type, fields))
    };
    let entries = (0..count).map(entry).collect::<Option<_>>()?;
    let ty = module.types.array(entry_type, count);
    Some((ty, module.aggregate(ty, entries)))
}

/// The type that operand `index` must have, where that involves a pointee.
fn wanted_type(
    module: &mut Module,
    function: &Function,
    instruction: &Instruction,
    index: usize,
    result: Type,
) -> Option<Type> {
    let Instruction { op, operands, ty, .. } = instruction;
    let at = |module: &Module, index: usize| module.type_of(function, operands[index]);
    let own = at(module, index);
    module.types.address_space(module.types.scalar(own))?;
    let pointee = match (op, index) {
        (Op::Load(_) | Op::AtomicRmw(..), 0) => *ty,
        (Op::Store(_), _) => {
            let value = at(module, 0);
            let held = module.types.pointee(at(module, 1))?;
            let space = |ty| module.types.address_space(ty);
            let fits = space(value).is_some() && space(value) == space(held) && operands[0] != operands[1];
            let stored = if fits { held } else { value };
            if index == 0 {
                return Some(stored);
            }
            stored
        }
        (Op::CmpXchg { .. }, 0) => module.types.element(*ty, 0)?,
        (Op::CmpXchg { .. }, _) => return module.types.element(*ty, 0),
        (Op::GetElementPtr { source, .. }, 0) => *source,
        (Op::Ret, _) => return Some(result),
        (Op::Phi | Op::Select | Op::Freeze | Op::AtomicRmw(..), _) => return Some(*ty),
        (Op::ICmp(_), 1) => return Some(at(module, 0)),
        (Op::InsertValue(indices), 1) => return module.types.member(*ty, indices),
        (Op::InsertElement | Op::ExtractElement | Op::ShuffleVector, _) => {
            module.types.pointee(module.types.scalar(*ty))?
        }
        (_, 0) => op.as_call()?.signature,
        _ => {
            let call = op.as_call()?;
            match module.types.signature(call.signature)?.parameters.get(index - 1) {
                Some(&parameter) => return Some(parameter),
                None => stated_pointee(module.attributes[call.attributes].parameter(index - 1))?,
            }
        }
    };
    Some(pointing_like(module, own, pointee))
}

fn insert_casts(module: &mut Module, function: &mut Function, result: Type) {
    super::rewrite_operands(module, function, |builder, inst, index| {
        let instruction = &builder.function[inst];
        let value = instruction.operands[index];
        let wanted = wanted_type(builder.module, builder.function, instruction, index, result)?;
        Some(match value {
            Value::Const(constant) => cast_constant(builder.module, constant, wanted).into(),
            _ => builder.cast(CastOp::Bitcast, value, wanted),
        })
    });
}
