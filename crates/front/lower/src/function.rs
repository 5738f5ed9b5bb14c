//! One function: its blocks, phis, terminators and operands.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{self as kir, Block, Builder, Edge, Flags, Function, Interface, Op, SecondaryMap, Space};
use lanewise_kir::{Terminator, Value, Values};
use lanewise_llvm::{self as llvm, Const, Constant, Instruction};
use rustc_hash::FxHashMap;

use crate::instruction::Operation;
use crate::program::{Output, Program, Symbol};
use crate::shape::{Part, Unit};

const MAX_CONSTANT_DEPTH: u32 = 200;

pub struct Lowering<'a, 'm> {
    pub b: Builder<'a>,
    pub program: &'a Program<'m>,
    pub out: &'a mut Output,
    pub symbol: Symbol,
    pub unit: &'a Unit<'m>,
    pub module: &'m llvm::Module,
    pub source: &'m llvm::Function,
    pub arguments: Vec<Values>,
    pub print_buffer: Option<Value>,
    results: SecondaryMap<llvm::Inst, Values>,
    blocks: SecondaryMap<llvm::Block, Option<Block>>,
    /// What each edge gives to the phis of its target.
    incoming: FxHashMap<(llvm::Block, llvm::Block), Vec<llvm::Value>>,
    /// Constants are computed once, in the block that leads to the body.
    prologue: Block,
    constants: FxHashMap<Const, Values>,
    constant_depth: u32,
}

/// With an interface to fill in, the function becomes a kernel.
pub fn lower_function(
    program: &Program,
    out: &mut Output,
    symbol: Symbol,
    interface: Option<&mut Interface>,
) -> Result<Function> {
    let unit = &program.units[symbol.0];
    let global = program.global(symbol);
    let source =
        global.as_function().ok_or_else(|| Diagnostic::invalid(format!("`{}` is no function", global.name)))?;
    let mut func = Function::new(global.name.to_string(), &[], &[]);
    func.span = program.span_of_global(out, symbol);
    func.is_kernel = interface.is_some();
    func.external = source.is_declaration();
    // clang gives every function both at `-O0`, whatever the source says.
    let attributes = &unit.module.attributes[source.attributes].function;
    func.no_inline = attributes.has("noinline") && !attributes.has("optnone");
    let mut lowering = Lowering {
        b: Builder::new(&mut func, Function::ENTRY),
        program,
        out,
        symbol,
        unit,
        module: unit.module,
        source,
        arguments: Vec::new(),
        print_buffer: None,
        results: SecondaryMap::with_capacity(source.insts.len()),
        blocks: SecondaryMap::new(),
        incoming: FxHashMap::default(),
        prologue: Function::ENTRY,
        constants: FxHashMap::default(),
        constant_depth: 0,
    };
    lowering.b.span = lowering.b.func.span;
    let outcome = lowering.run(interface);
    outcome.map_err(|error| error.at(program.place(lowering.out, lowering.b.span)))?;
    Ok(func)
}

impl<'m> Lowering<'_, 'm> {
    fn run(&mut self, interface: Option<&mut Interface>) -> Result<()> {
        match interface {
            Some(interface) => self.kernel_parameters(interface)?,
            None => self.parameters()?,
        }
        if let Some(ty) = self.program.print_buffer(self.symbol)? {
            self.print_buffer = Some(self.b.func.add_param(Function::ENTRY, ty));
        }
        let order = self.source.reverse_postorder();
        for &block in &order {
            self.declare_block(block)?;
        }
        for &block in &order {
            self.b.block = self.block(block);
            for &inst in &self.source.blocks[block].insts {
                let instruction = &self.source[inst];
                self.locate(instruction);
                if instruction.op.is_terminator() {
                    self.terminator(block, instruction)?;
                } else if instruction.op != llvm::Op::Phi {
                    self.results[inst] = self.instruction(instruction)?;
                }
            }
        }
        if let Some(&first) = order.first() {
            self.b.func.blocks[self.prologue].terminator = Terminator::Jump(self.block(first).into());
        }
        Ok(())
    }

    fn locate(&mut self, instruction: &Instruction) {
        let span = self.program.span(self.out, self.symbol.0, instruction.location, instruction.origin);
        // In a function with debug information, an instruction without any belongs to the line before it.
        if instruction.location.is_some() && span.file != 0 || self.b.func.span.file == 0 {
            self.b.span = span;
        }
    }

    fn parameters(&mut self) -> Result<()> {
        let signature = self.module.types.signature(self.module[self.symbol.1].value_type);
        self.b.func.result_types = self.unit.types(signature.map_or(llvm::Type::VOID, |found| found.result))?;
        for (index, parameter) in self.source.parameters.iter().enumerate() {
            let types = self.unit.types(parameter.ty)?;
            let mut values: Values = types.into_iter().map(|ty| self.b.func.add_param(Function::ENTRY, ty)).collect();
            if let Some((ty, align)) = self.passed_by_value(index).filter(|_| !self.source.is_declaration()) {
                let size = self.unit.size(ty);
                let copy = self.new_slot(size, align.max(self.unit.align(ty)), parameter.ty)?;
                let bytes = self.b.i32(size as i32);
                self.b.inst(Op::MemCopy(kir::Align::of(align)), Flags::NONE, &[copy, values[0], bytes], &[]);
                values[0] = copy;
            }
            self.arguments.push(values);
        }
        Ok(())
    }

    /// The type and alignment of what a `byval` parameter points to.
    pub fn passed_by_value(&self, index: usize) -> Option<(llvm::Type, u64)> {
        let attributes = self.module.attributes[self.source.attributes].parameter(index);
        let own = self.source.parameters[index].ty;
        let by_reference = attributes.ty("byref").filter(|_| self.b.func.is_kernel);
        let older = self.module.types.pointee(own).filter(|_| attributes.has("byval"));
        let ty = attributes.ty("byval").or(by_reference).or(older).filter(|_| self.module.types.is_pointer(own))?;
        Some((ty, attributes.int("align").unwrap_or_else(|| self.unit.align(ty))))
    }

    fn block(&self, block: llvm::Block) -> Block {
        self.blocks[block].expect("every reachable block is declared")
    }

    fn declare_block(&mut self, block: llvm::Block) -> Result<()> {
        let new = self.b.func.add_block();
        let source = self.source;
        self.blocks[block] = Some(new);
        let phis = source.blocks[block].insts.iter().take_while(|&&inst| source[inst].op == llvm::Op::Phi);
        for (position, &phi) in phis.enumerate() {
            self.locate(&source[phi]);
            let parts = self.unit.parts(source[phi].ty)?;
            self.results[phi] = parts.iter().map(|part| self.b.func.add_param(new, part.ty)).collect();
            for (value, from) in source[phi].pairs() {
                // A block is listed once for each of its edges.
                let values = self.incoming.entry((from, block)).or_default();
                values.extend((values.len() == position).then_some(value));
            }
        }
        Ok(())
    }

    fn edge(&mut self, from: llvm::Block, to: llvm::Value) -> Result<Edge> {
        let to = to.as_block().expect("the verifier checks targets");
        let mut edge = Edge::from(self.block(to));
        for value in self.incoming.get(&(from, to)).cloned().unwrap_or_default() {
            edge.args.extend(self.get(value)?);
        }
        Ok(edge)
    }

    fn terminator(&mut self, block: llvm::Block, instruction: &Instruction) -> Result<()> {
        let terminator = match (&instruction.op, &instruction.operands[..]) {
            (llvm::Op::Ret, &[value]) if !self.b.func.is_kernel => Terminator::Return(self.get(value)?),
            (llvm::Op::Ret, _) => Terminator::Return(Values::new()),
            (llvm::Op::Unreachable, _) => Terminator::Unreachable,
            (llvm::Op::Br, &[to]) => Terminator::Jump(self.edge(block, to)?),
            (llvm::Op::Br, &[condition, then, otherwise]) => {
                Terminator::Branch(self.get(condition)?[0], [self.edge(block, then)?, self.edge(block, otherwise)?])
            }
            (llvm::Op::Switch, &[value, default, ..]) => {
                let &[value] = &self.get(value)?[..] else {
                    return Err(Diagnostic::unsupported("a switch on more than 64 bits"));
                };
                let mut cases = Vec::new();
                for (number, to) in instruction.pairs() {
                    cases.push((self.module.as_int(number).unwrap_or_default(), self.edge(block, to.into())?));
                }
                let default = self.edge(block, default)?;
                self.b.switch(value, &mut cases, &default);
                return Ok(());
            }
            (op, _) => return Err(Diagnostic::unsupported(format!("the instruction `{}`", op.keyword()))),
        };
        self.b.terminate(terminator);
        Ok(())
    }

    pub fn type_of(&self, value: llvm::Value) -> llvm::Type {
        self.module.type_of(self.source, value)
    }

    /// An operand's parts.
    pub fn get(&mut self, value: llvm::Value) -> Result<Values> {
        match value {
            llvm::Value::Inst(inst) => Ok(self.results[inst].clone()),
            llvm::Value::Argument(index) => Ok(self.arguments[index as usize].clone()),
            llvm::Value::Const(constant) => self.constant(constant),
            _ => Ok(Values::new()),
        }
    }

    fn constant(&mut self, constant: Const) -> Result<Values> {
        if let Some(known) = self.constants.get(&constant) {
            return Ok(known.clone());
        }
        if self.constant_depth == MAX_CONSTANT_DEPTH {
            return Err(Diagnostic::limit("a constant is nested too deeply"));
        }
        let outermost = self.constant_depth == 0;
        let user = outermost.then(|| std::mem::replace(&mut self.b.block, self.prologue));
        self.constant_depth += 1;
        let values = self.evaluate(constant)?;
        self.constant_depth -= 1;
        if let Some(user) = user {
            self.prologue = std::mem::replace(&mut self.b.block, user);
        }
        Ok(self.constants.entry(constant).or_insert(values).clone())
    }

    fn evaluate(&mut self, constant: Const) -> Result<Values> {
        let ty = self.module.constants.ty(constant);
        let parts = self.unit.parts(ty)?;
        let mut from_words = |word: &dyn Fn(usize) -> u64| {
            Ok(parts.iter().enumerate().map(|(index, part)| self.b.constant(part.ty, word(index))).collect())
        };
        match &self.module.constants[constant] {
            Constant::Zero => from_words(&|_| 0),
            Constant::Int(value) => from_words(&|_| *value),
            Constant::Float(bits) => from_words(&|_| *bits as u64),
            Constant::WideInt(words) => from_words(&|index| words.get(index).copied().unwrap_or(0)),
            Constant::Bytes(bytes) => from_words(&|index| bytes[index].into()),
            Constant::Undef | Constant::Poison => Ok(parts.iter().map(|&part| self.any_value(part)).collect()),
            Constant::Aggregate(elements) => {
                let mut values = Values::new();
                for &element in elements {
                    values.extend(self.constant(element)?);
                }
                Ok(values)
            }
            &Constant::Global(id) => {
                if let Some(number) = self.program.function_number(id) {
                    return from_words(&|_| number);
                }
                let global = self.program.variable(self.out, (self.symbol.0, id))?;
                let own = self.unit.pointer(self.module[id].address_space, self.out.module.globals[global].space)?;
                let address = self.b.pure(Op::GlobalAddr(global), Flags::NONE, &[], own);
                Ok(Values::from_slice(&[self.b.cast(Op::SpaceCast, address, parts[0].ty)]))
            }
            Constant::Expr { op, flags, operands } => {
                let operands: Vec<llvm::Value> = operands.iter().map(|&operand| operand.into()).collect();
                self.operation(Operation { op, flags: *flags, ty, operands: &operands, is_inexact: false })
            }
            Constant::InlineAsm(_) => Err(Diagnostic::unsupported("inline assembly")),
            _ => Err(Diagnostic::unsupported("the address of a block or a function")),
        }
    }

    pub fn any_value(&mut self, part: Part) -> Value {
        if part.is_whole() { self.b.func.undef(part.ty) } else { self.b.constant(part.ty, 0) }
    }

    /// Private memory, and its address as a value of the LLVM type `pointer`.
    pub fn new_slot(&mut self, size: u64, align: u64, pointer: llvm::Type) -> Result<Value> {
        let slot = self.b.func.add_slot(size, crate::data::checked_storage("a private variable", size, align)?);
        let own = self.unit.pointer(self.unit.layout.alloca_space, Space::Private)?;
        let address = self.b.pure(Op::SlotAddr(slot), Flags::NONE, &[], own);
        Ok(self.b.cast(Op::SpaceCast, address, self.unit.parts(pointer)?[0].ty))
    }
}
