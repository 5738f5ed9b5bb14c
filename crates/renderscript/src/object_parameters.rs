//! 32-bit ARM passes any object as `[1 x i32]`. Only the library functions that it reaches tell which kind it is.

use std::collections::{HashMap, HashSet};

use lanewise_builtins::{Type, demangle};
use lanewise_llvm::{GlobalId, Module, Op, Value};

use crate::TypeKind;
use crate::debug_types::special_struct;

/// Follows a parameter through copies, through variables and into the script's own functions.
pub fn kind_of(module: &Module, function: GlobalId, parameter: u32) -> Option<TypeKind> {
    let mut users = HashMap::<_, Vec<_>>::new();
    // A variable is the same in every function.
    let key = |owner: GlobalId, value: Value| match value.as_const().and_then(|x| module.global_behind(x)) {
        Some(variable) => (variable, None),
        None => (owner, Some(value)),
    };
    for (owner, body) in module.functions() {
        for (id, inst) in body.instructions() {
            for (index, &operand) in inst.operands.iter().enumerate() {
                users.entry(key(owner, operand)).or_default().push((owner, id, inst, index));
            }
        }
    }
    let (mut pending, mut seen) = (vec![key(function, Value::Argument(parameter))], HashSet::new());
    while let Some(held) = pending.pop() {
        for &(owner, id, inst, index) in users.get(&held).filter(|_| seen.insert(held)).into_iter().flatten() {
            match inst.op {
                Op::Store(_) if index == 0 => pending.push(key(owner, inst.operands[1])),
                Op::Load(_) | Op::Cast(_) | Op::Phi | Op::Select | Op::ExtractValue(_) | Op::InsertValue(_) => {
                    pending.push(key(owner, Value::Inst(id)));
                }
                _ => {}
            }
            let Some((callee, argument)) = module.callee(inst).zip(index.checked_sub(1)) else { continue };
            if !module[callee].is_declaration() {
                pending.push(key(callee, Value::Argument(argument as u32)));
            } else if let Some(signature) = demangle(module[callee].name.as_str())
                && let Some(Type::Named(name)) = signature.params.get(argument)
                && let Some(object @ TypeKind::Object(_)) = special_struct(name)
            {
                return Some(object);
            }
        }
    }
    None
}
