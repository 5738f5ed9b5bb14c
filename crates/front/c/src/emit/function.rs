//! One function as it is built: its blocks, its slots, its entry and its exit.

use cranelift_entity::SecondaryMap;
use lanewise_llvm::{self as llvm, Align, Attribute, Block, Builder, Instruction, Md, MdKind, Op, Value};
use rustc_hash::FxHashMap;

use super::lines::Scope;
use super::places::Address;
use super::types::Passing;
use super::{Emitter, Form};
use crate::sources::Position;
use crate::tree::{FunctionId, LabelId, Program, Traits, VariableId};
use crate::types::{Qualifiers, Ty};

pub struct Body<'e, 'a> {
    pub(super) e: &'e mut Emitter<'a>,
    pub program: &'a Program,
    pub function: llvm::Function,
    /// `None` where no code is reached.
    pub block: Option<Block>,
    pub slots: FxHashMap<VariableId, Address>,
    pub labels: SecondaryMap<LabelId, Option<Block>>,
    pub break_to: Option<Block>,
    pub continue_to: Option<Block>,
    pub exit: Block,
    /// Where the result goes.
    pub result: Option<Address>,
    /// The old value and the operand of the innermost update.
    pub update: Option<(Value, Value)>,
    pub name: &'a str,
    /// Of the instructions that are made next.
    pub at: Position,
    /// Whether any branch leads to a block.
    is_reached: SecondaryMap<Block, bool>,
    allocas: Vec<llvm::Inst>,
    scope: Scope,
    last_location: Option<(u32, Md)>,
}

impl<'a> Emitter<'a> {
    pub(super) fn define_function(&mut self, id: FunctionId, form: Form) {
        let source = &self.program.functions[id];
        let global = self.functions[&(id, form)];
        let name = self.unit.name(source.name);
        let scope = self.function_scope(name, source.at);
        self.module[global].attachments.set(MdKind::DBG, scope.node);
        if source.traits.contains(Traits::KERNEL) && self.is_opencl() && form == Form::Named {
            self.describe_kernel(global, source);
        }
        let mut function = self.module[global].as_function().expect("it was declared").clone();
        let entry = function.append_block("entry");
        let mut body = Body {
            program: self.program,
            e: self,
            exit: function.blocks.push(Default::default()),
            function,
            block: Some(entry),
            slots: FxHashMap::default(),
            labels: SecondaryMap::new(),
            break_to: None,
            continue_to: None,
            result: None,
            update: None,
            name,
            at: source.at,
            is_reached: SecondaryMap::new(),
            allocas: Vec::new(),
            scope,
            last_location: None,
        };
        let result = body.program.types.signature(source.ty).expect("it is a function").result;
        body.take_parameters(id, result);
        body.statement(source.body.as_ref().expect("only definitions are jobs"));
        body.leave(result);
        let mut function = body.function;
        function.blocks[entry].insts.splice(0..0, body.allocas);
        function.make_names_unique();
        *self.module[global].as_function_mut().expect("it was declared") = function;
    }
}

impl Body<'_, '_> {
    fn take_parameters(&mut self, id: FunctionId, result: Ty) {
        let given =
            |ty: Ty, index: u32| Address { pointer: Value::Argument(index), align: self.program.types.align(ty) };
        let has_hidden = matches!(self.e.passing(result), Passing::Memory);
        let hidden = has_hidden.then(|| given(result, 0));
        self.result = hidden.or_else(|| (!result.is_void()).then(|| self.temporary(result)));
        for (parameter, index) in self.program.functions[id].parameters.iter().zip(u32::from(has_hidden)..) {
            let variable = &self.program.variables[parameter.variable];
            self.function.parameters[index as usize].name = self.e.unit.name(variable.name).into();
            let passed = match self.e.passing(variable.ty) {
                Passing::Memory => {
                    let align = self.program.types.align(variable.ty.unqualified());
                    self.slots.insert(parameter.variable, Address { pointer: Value::Argument(index), align });
                    continue;
                }
                Passing::Unwrapped(inner) => inner,
                Passing::Value => variable.ty,
            };
            let slot = self.slot(parameter.variable);
            self.store(Value::Argument(index), slot, passed);
            if variable.ty.qualifiers.contains(Qualifiers::RESTRICT)
                && self.program.types.pointee(variable.ty).is_some()
            {
                let add = |list: &mut llvm::AttributeList| {
                    list.parameter_mut(index as usize).insert(Attribute::Flag("noalias"))
                };
                self.function.attributes = self.e.module.attributes.changed(self.function.attributes, add);
            }
        }
    }

    fn leave(&mut self, result: Ty) {
        if self.is_reached[self.exit] {
            self.enter(self.exit);
        }
        if self.block.is_none() {
            return;
        }
        let value = match (self.e.passing(result), self.result) {
            (Passing::Value, Some(slot)) => Some(self.load(slot, result)),
            (Passing::Unwrapped(inner), Some(slot)) => Some(self.load(slot, inner)),
            _ => None,
        };
        self.terminate(Op::Ret, value.as_slice());
    }

    /// Code that follows a jump within one expression goes into a block that nothing reaches.
    pub fn b(&mut self) -> Builder<'_> {
        let block = *self.block.get_or_insert_with(|| self.function.append_block(""));
        let offset = self.e.unit.sources.root(self.at);
        let location = match self.last_location {
            Some((known, location)) if known == offset => location,
            _ => self.e.location(&self.scope, offset),
        };
        self.last_location = Some((offset, location));
        Builder { location: Some(location), ..Builder::new(&mut self.e.module, &mut self.function, block) }
    }

    /// It takes its place in the layout when it is entered.
    pub fn new_block(&mut self) -> Block {
        self.function.blocks.push(Default::default())
    }

    /// Goes on in `block`, which the present block falls into.
    pub fn enter(&mut self, block: Block) {
        self.jump(block);
        self.function.layout.push(block);
        self.block = Some(block);
    }

    /// As [`Self::enter`], but code stays unreached if nothing leads to the block.
    pub fn enter_if_reached(&mut self, block: Block) {
        if self.block.is_some() || self.is_reached[block] {
            self.enter(block);
        }
    }

    pub fn terminate(&mut self, op: Op, operands: &[Value]) -> Value {
        operands.iter().filter_map(|operand| operand.as_block()).for_each(|target| self.is_reached[target] = true);
        let instruction = self.b().typed(op, llvm::Type::VOID, operands);
        self.block = None;
        instruction
    }

    pub fn jump(&mut self, target: Block) -> Option<Value> {
        self.block.map(|_| self.terminate(Op::Br, &[target.into()]))
    }

    fn alloca(&mut self, ty: Ty, align: u64, name: &str) -> Address {
        let op = Op::Alloca { allocated: self.e.memory_type(ty), align: Align::from_bytes(align) };
        let one = self.e.module.int(llvm::Type::I32, 1);
        let inst = self.function.insts.push(Instruction::new(op, llvm::Type::PTR, [one.into()]).named(name));
        self.allocas.push(inst);
        Address { pointer: inst.into(), align }
    }

    pub fn temporary(&mut self, ty: Ty) -> Address {
        self.alloca(ty, self.program.types.align(ty.unqualified()), "")
    }

    /// Of an automatic variable.
    pub fn slot(&mut self, id: VariableId) -> Address {
        if let Some(&known) = self.slots.get(&id) {
            return known;
        }
        let variable = &self.program.variables[id];
        let name = self.e.unit.name(variable.name);
        let slot = match self.function.parameters.iter().any(|parameter| parameter.name == name) && !name.is_empty() {
            true => self.alloca(variable.ty, self.e.variable_align(variable), &format!("{name}.addr")),
            false => self.alloca(variable.ty, self.e.variable_align(variable), name),
        };
        self.slots.insert(id, slot);
        slot
    }
}
