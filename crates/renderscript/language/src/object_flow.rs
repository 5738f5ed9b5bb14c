//! What the library functions that an object reaches say about it, where its declaration does not.

use std::collections::{HashMap, HashSet};

use lanewise_builtins::{Signature, Type, demangle};
use lanewise_llvm::{GlobalId, Instruction, Module, Op, Value};

use crate::declared::special_struct;
use crate::{DataType, Scalar, TypeKind};

/// A variable, or a value of a function.
pub type Holder = (GlobalId, Option<Value>);

pub fn parameter(function: GlobalId, index: usize) -> Holder {
    (function, Some(Value::Argument(index as u32)))
}

struct Use<'a> {
    owner: GlobalId,
    result: Value,
    instruction: &'a Instruction,
    operand: usize,
}

pub struct Flow<'a> {
    module: &'a Module,
    /// For the address of a first member, that of its struct.
    wholes: HashMap<(GlobalId, Value), Value>,
    uses: HashMap<Holder, Vec<Use<'a>>>,
}

impl<'a> Flow<'a> {
    pub fn new(module: &'a Module) -> Flow<'a> {
        let mut flow = Flow { module, wholes: HashMap::new(), uses: HashMap::new() };
        for (owner, body) in module.functions() {
            for (id, instruction) in body.instructions() {
                if let (Op::GetElementPtr { .. }, [base, indices @ ..]) = (&instruction.op, &instruction.operands[..])
                    && indices.iter().all(|&index| module.as_int(index) == Some(0))
                {
                    let whole = flow.wholes.get(&(owner, *base)).unwrap_or(base);
                    flow.wholes.insert((owner, Value::Inst(id)), *whole);
                }
                for (operand, &value) in instruction.operands.iter().enumerate() {
                    let holder = flow.holder(owner, value);
                    flow.uses.entry(holder).or_default().push(Use {
                        owner,
                        result: Value::Inst(id),
                        instruction,
                        operand,
                    });
                }
            }
        }
        flow
    }

    /// A variable is the same in every function, and an object's only member is the object.
    fn holder(&self, owner: GlobalId, value: Value) -> Holder {
        let value = self.wholes.get(&(owner, value)).copied().unwrap_or(value);
        match value.as_const().and_then(|constant| self.module.global_behind(constant)) {
            Some(variable) => (variable, None),
            None => (owner, Some(value)),
        }
    }

    /// Follows a value through copies, through variables and into the script's own functions. Gives each library
    /// function that it reaches, and as which argument.
    fn library_calls(&self, start: Holder) -> Vec<(Signature, usize)> {
        let mut pending = vec![start];
        let mut seen = HashSet::new();
        let mut calls = Vec::new();
        while let Some(held) = pending.pop() {
            let uses = self.uses.get(&held).filter(|_| seen.insert(held)).into_iter().flatten();
            for &Use { owner, result, instruction, operand } in uses {
                let operands = &instruction.operands;
                match instruction.op {
                    Op::Store(_) if operand == 0 => pending.push(self.holder(owner, operands[1])),
                    Op::Load(_) | Op::Cast(_) | Op::Phi | Op::Select | Op::ExtractValue(_) | Op::InsertValue(_) => {
                        pending.push((owner, Some(result)));
                    }
                    _ => {}
                }
                let Some((callee, argument)) = self.module.callee(instruction).zip(operand.checked_sub(1)) else {
                    continue;
                };
                let symbol = self.module[callee].name.as_str();
                if !self.module[callee].is_declaration() {
                    pending.push(parameter(callee, argument));
                } else if symbol.starts_with("llvm.memcpy") && argument == 1 {
                    pending.push(self.holder(owner, operands[1]));
                } else {
                    calls.extend(demangle(symbol).map(|signature| (signature, argument)));
                }
            }
        }
        calls
    }

    /// 32-bit ARM passes any object as `[1 x i32]`.
    pub fn kind_of(&self, object: Holder) -> Option<TypeKind> {
        self.library_calls(object).iter().find_map(|(signature, argument)| match signature.params.get(*argument)? {
            Type::Named(name) => special_struct(name).filter(|kind| matches!(kind, TypeKind::Object(_))),
            _ => None,
        })
    }

    /// The type of an allocation's cells, if all its uses agree. `launched` is that of what `rsForEach` gets.
    pub fn cells_of(&self, allocation: Holder, launched: Option<&DataType>) -> Option<DataType> {
        let calls = self.library_calls(allocation);
        let names = || calls.iter().map(|(signature, _)| signature.name.as_str());
        let accesses =
            names().filter_map(|name| name.strip_prefix("rsGetElementAt").or(name.strip_prefix("rsSetElementAt")));
        let mut types: Vec<_> = accesses.map(|rest| Scalar::with_components(rest.strip_prefix('_')?)).collect();
        types.dedup();
        match types[..] {
            [Some((scalar, components))] => Some(DataType::number(scalar, components)),
            [] if names().any(|name| name.starts_with("rsForEach")) => launched.cloned(),
            _ => None,
        }
    }
}
