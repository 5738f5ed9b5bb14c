//! The bodies of functions: the order of their blocks, their variables, and the ids of their values.
//!
//! A value gets its id at its first mention, which a `phi` may make before the definition.

use smallvec::SmallVec;

use super::*;

pub(super) type Words = SmallVec<[u32; 8]>;

pub(super) struct Body<'w, 'a> {
    pub w: &'w mut Writer<'a>,
    pub id: GlobalId,
    pub function: &'a Function,
    /// Debug records may name instructions that have been removed.
    pub is_placed: SecondaryMap<Inst, bool>,
    parameters: Vec<u32>,
    pub results: SecondaryMap<Inst, u32>,
    pub labels: SecondaryMap<Block, u32>,
    /// By header.
    pub loops: SecondaryMap<Block, Option<Loop>>,
}

/// What `OpLoopMerge` says.
#[derive(Clone)]
pub(super) struct Loop {
    pub merge: Block,
    pub latch: Block,
    pub control: Vec<u32>,
}

/// The layout if each block follows its dominators in it, as SPIR-V demands; else an order in which they do.
fn block_order(function: &Function) -> Vec<Block> {
    let reached = function.reverse_postorder();

    let mut is_entered = SecondaryMap::new();
    let mut is_reached = SecondaryMap::new();
    is_entered.resize(function.blocks.len());
    is_reached.resize(function.blocks.len());
    for &block in &reached {
        is_reached[block] = true;
    }
    // It is enough that some reached predecessor that comes earlier enters each block.
    let is_ordered = function.layout.iter().filter(|&&block| is_reached[block]).all(|&block| {
        for next in function.successors(block) {
            is_entered[next] |= next != block;
        }
        block == function.layout[0] || is_entered[block]
    });
    let unreached = function.layout.iter().copied().filter(|&block| !is_reached[block]);
    if is_ordered { function.layout.clone() } else { reached.iter().copied().chain(unreached).collect() }
}

impl<'a> Writer<'a> {
    /// Whether it is an `alloca` whose size is known before the kernel runs.
    #[inline]
    fn is_variable(&self, function: &Function, instruction: &Instruction) -> bool {
        let is_specialized = |call: Inst| {
            let operation = self.module.callee(&function[call]).and_then(|callee| self.operations.by_function[callee]);
            operation.and_then(Operation::opcode) == Some(Spv::SpecConstant)
        };
        matches!(instruction.op, Op::Alloca { .. })
            && (self.module.as_int(instruction.operands[0]).is_some()
                || instruction.operands[0].as_inst().is_some_and(is_specialized))
    }

    pub(super) fn function(&mut self, id: GlobalId, function: &'a Function) -> Result<()> {
        let parameters = self.facts[id].parameters.clone().expect("the function has been declared");
        let signature = self.module[id].value_type;
        let result = self.module.types.signature(signature).map_or(Type::VOID, |signature| signature.result);
        let header = [self.ty(result), self.global(id), self.function_control(function), self.function_type(id)];
        self.out.emit(Section::Functions, Spv::Function, &header, &[]);
        for (index, (parameter, &result)) in function.parameters.iter().zip(&parameters).enumerate() {
            let ty = self.sized_parameter(id, index).unwrap_or_else(|| self.ty(parameter.ty));
            self.out.emit(Section::Functions, Spv::FunctionParameter, &[ty, result], &[]);
        }
        let mut body = Body {
            w: self,
            id,
            function,
            is_placed: SecondaryMap::new(),
            parameters,
            results: SecondaryMap::new(),
            labels: SecondaryMap::new(),
            loops: SecondaryMap::new(),
        };
        body.blocks()?;
        self.out.emit(Section::Functions, Spv::FunctionEnd, &[], &[]);
        Ok(())
    }
}

impl Body<'_, '_> {
    fn blocks(&mut self) -> Result<()> {
        let function = self.function;
        let order = block_order(self.function);
        self.labels.resize(function.blocks.len());
        for &block in &order {
            self.labels[block] = self.w.out.id();
            self.w.out.name(self.labels[block], function.blocks[block].name.as_bytes());
        }
        self.find_loops();
        self.is_placed.resize(function.insts.len());
        self.results.resize(function.insts.len());
        for (inst, _) in function.instructions() {
            self.is_placed[inst] = true;
        }
        for (index, block) in order.into_iter().enumerate() {
            self.emit(Spv::Label, &[self.labels[block]]);
            self.start_block();
            if index == 0 {
                self.prologue()?;
            }
            for &inst in &function.blocks[block].insts {
                if self.w.is_variable(function, &function[inst]) {
                    continue;
                }
                self.instruction(block, inst, &function[inst]);
                self.w.check(function[inst].origin)?;
            }
        }
        Ok(())
    }

    /// All variables stand at the start of the function. After them come the casts that they and the parameters need.
    fn prologue(&mut self) -> Result<()> {
        let function = self.function;
        let variables: Vec<_> = function.instructions().filter(|(_, own)| self.w.is_variable(function, own)).collect();
        let casts: Vec<_> = variables.into_iter().map(|(inst, own)| (own, self.variable(inst, own))).collect();
        for (instruction, cast) in casts {
            if let Some(cast) = cast {
                self.emit(Spv::Bitcast, &cast);
            }
            self.w.check(instruction.origin)?;
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            if self.w.sized_parameter(self.id, index).is_some() {
                let ty = self.w.ty(parameter.ty);
                self.parameters[index] = self.bitcast(self.parameters[index], ty);
            }
        }
        self.start_function();
        Ok(())
    }

    pub(super) fn emit(&mut self, opcode: Spv, words: &[u32]) {
        self.w.out.emit(Section::Functions, opcode, words, &[]);
    }

    pub(super) fn bitcast(&mut self, value: u32, ty: u32) -> u32 {
        let result = self.w.out.id();
        self.emit(Spv::Bitcast, &[ty, result, value]);
        result
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.w.module.type_of(self.function, value)
    }

    pub(super) fn value(&mut self, value: Value) -> u32 {
        let module = self.w.module;
        match value {
            Value::Inst(inst) => {
                if self.results[inst] == 0 {
                    self.results[inst] = self.constant_call(&self.function[inst]).unwrap_or_else(|| self.w.out.id());
                }
                self.results[inst]
            }
            Value::Argument(index) => self.parameters[index as usize],
            Value::Block(block) => self.labels[block],
            Value::Const(constant) => {
                if matches!(
                    module.constants[constant],
                    Constant::Global(_) | Constant::Expr { .. } | Constant::Aggregate(_)
                ) {
                    self.w.facts[self.id].constants.push(constant);
                }
                self.w.constant(constant)
            }
            Value::Metadata(_) | Value::LocalMetadata(_) => {
                self.w.out.refuse(untranslatable("metadata as an argument"))
            }
        }
    }

    /// Gives the operands of a cast that must follow, if the variable is an array that stands for its first element.
    fn variable(&mut self, inst: Inst, instruction: &Instruction) -> Option<[u32; 3]> {
        let &Op::Alloca { allocated, align } = &instruction.op else { return None };
        let count = self.w.module.as_int(instruction.operands[0]);
        let ty = self.w.ty(instruction.ty);
        let result = self.value(inst.into());
        self.w.out.name(result, instruction.name.as_bytes());
        if !self.w.has(Quirk::AllocatesInAnySpace)
            && self.w.module.types.address_space(instruction.ty) != Some(space::PRIVATE)
        {
            self.w.out.fail(Diagnostic::unsupported("an `alloca` outside the private address space in SPIR-V"));
        }
        let class = StorageClass::Function as u32;
        if count == Some(1) {
            self.w.variable(Section::Functions, [ty, result, class], allocated, None);
            self.w.alignment(result, align);
            return None;
        }
        let array = match count {
            Some(count) => self.w.array_type(allocated, count),
            None => {
                let operands = [self.w.ty(allocated), self.value(instruction.operands[0])];
                self.w.simple_type(Spv::TypeArray, &operands)
            }
        };
        let id = self.w.out.id();
        let pointer = self.w.simple_type(Spv::TypePointer, &[class, array]);
        self.emit(Spv::Variable, &[pointer, id, class]);
        self.w.alignment(id, align);
        Some([ty, result, id])
    }
}
