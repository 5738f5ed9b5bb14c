//! The bodies of functions.

use lanewise_llvm_io::Dominators;
use lanewise_spirv::Walk;
use lanewise_spirv::grammar::Kind;
use smallvec::SmallVec;

use super::*;

type Words = SmallVec<[u32; 8]>;

pub(super) struct Body<'w, 'a> {
    pub w: &'w mut Writer<'a>,
    pub id: GlobalId,
    pub function: &'a Function,
    /// Debug records may name instructions that have been removed.
    pub is_placed: SecondaryMap<Inst, bool>,
    parameters: Vec<u32>,
    results: SecondaryMap<Inst, u32>,
    labels: SecondaryMap<Block, u32>,
    /// By header.
    loops: SecondaryMap<Block, Option<Loop>>,
}

/// What `OpLoopMerge` says.
#[derive(Clone)]
struct Loop {
    merge: Block,
    latch: Block,
    control: Vec<u32>,
}

/// The layout if each block follows its dominators in it, as SPIR-V demands; else an order in which they do.
fn block_order(function: &Function) -> Vec<Block> {
    let (reached, mut position) = (function.reverse_postorder(), SecondaryMap::new());
    function.layout.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    let (mut is_entered, mut is_reached) = (SecondaryMap::new(), SecondaryMap::new());
    reached.iter().for_each(|&block| is_reached[block] = true);
    // It is enough that some reached predecessor that comes earlier enters each block.
    let is_ordered = function.layout.iter().filter(|&&block| is_reached[block]).all(|&block| {
        function.successors(block).for_each(|next| is_entered[next] |= next != block);
        position[block] == 0 || is_entered[block]
    });
    let unreached = function.layout.iter().copied().filter(|&block| !is_reached[block]);
    if is_ordered { function.layout.clone() } else { reached.iter().copied().chain(unreached).collect() }
}

impl<'a> Writer<'a> {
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
        let (function, order) = (self.function, block_order(self.function));
        for &block in &order {
            self.labels[block] = self.w.out.id();
            self.w.out.name(self.labels[block], function.blocks[block].name.as_bytes());
        }
        self.find_loops();
        function.instructions().for_each(|(inst, _)| self.is_placed[inst] = true);
        let is_variable = |instruction: &Instruction| matches!(instruction.op, Op::Alloca { .. });
        for (index, block) in order.into_iter().enumerate() {
            self.emit(Spv::Label, &[self.labels[block]]);
            self.start_block();
            // All variables stand at the start of the function.
            if index == 0 {
                let casts: Vec<_> = function
                    .instructions()
                    .filter(|(_, own)| is_variable(own))
                    .map(|(inst, own)| (own, self.variable(inst, own)))
                    .collect();
                for (instruction, cast) in casts {
                    cast.into_iter().for_each(|cast| self.emit(Spv::Bitcast, &cast));
                    self.w.check(instruction.origin)?;
                }
                for (index, parameter) in function.parameters.iter().enumerate() {
                    if self.w.sized_parameter(self.id, index).is_some() {
                        let ty = self.w.ty(parameter.ty);
                        self.parameters[index] = self.bitcast(self.parameters[index], ty);
                    }
                }
                self.start_function();
            }
            for &inst in function.blocks[block].insts.iter().filter(|&&inst| !is_variable(&function[inst])) {
                self.instruction(block, inst, &function[inst]);
                self.w.check(function[inst].origin)?;
            }
        }
        Ok(())
    }

    pub(super) fn emit(&mut self, opcode: Spv, words: &[u32]) {
        self.w.out.emit(Section::Functions, opcode, words, &[]);
    }

    fn bitcast(&mut self, value: u32, ty: u32) -> u32 {
        let result = self.w.out.id();
        self.emit(Spv::Bitcast, &[ty, result, value]);
        result
    }

    fn type_of(&self, value: Value) -> Type {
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

    fn operation(&self, call: &Instruction) -> Option<Operation> {
        self.w.operations.by_function[self.w.module.callee(call)?]
    }

    /// A call that stands for a constant of the module.
    fn constant_call(&mut self, call: &Instruction) -> Option<u32> {
        let module = self.w.module;
        let opcode =
            self.operation(call)?.opcode().filter(|opcode| opcode.is_plain_constant() || opcode.is_spec_constant())?;
        let ty = self.w.ty(call.ty);
        let arguments = call.arguments();
        let (opcode, operands) = match (opcode, arguments) {
            (Spv::SpecConstant, &[_, Value::Const(default)]) => self.specialization_default(call.ty, default)?,
            _ => (opcode, self.by_grammar(opcode.entry(), arguments)),
        };
        let is_repeated = opcode == Spv::ConstantSampler && self.w.has(Quirk::RepeatsSamplers);
        if opcode.is_plain_constant() && !is_repeated {
            return Some(self.w.out.unique(Section::Globals, opcode, ty, &operands));
        }
        let is_integer = opcode == Spv::SpecConstant && module.types.int_bits(call.ty).is_some();
        let section = if is_integer { Section::IntegerConstants } else { Section::Globals };
        let id = self.w.out.id();
        self.w.out.emit(section, opcode, &[ty, id], &operands);
        if !matches!(opcode, Spv::SpecConstantComposite | Spv::ConstantSampler) {
            self.w.out.decorate(id, Decoration::SpecId, &[module.as_int(*arguments.first()?)? as u32]);
        }
        Some(id)
    }

    /// The opcode and the operands of a scalar specialisation constant.
    fn specialization_default(&self, ty: Type, default: Const) -> Option<(Spv, Words)> {
        let module = self.w.module;
        let bits = match module.constants[default] {
            Constant::Int(0) if ty == Type::I1 => return Some((Spv::SpecConstantFalse, Words::new())),
            Constant::Int(_) if ty == Type::I1 => return Some((Spv::SpecConstantTrue, Words::new())),
            Constant::Float(bits) => bits as u64,
            _ => module.constants.as_int(default)?,
        };
        let mut words = Words::from_slice(&[bits as u32]);
        if self.w.layout.bits(&module.types, ty) > 32 {
            words.push((bits >> 32) as u32);
        }
        Some((Spv::SpecConstant, words))
    }

    /// Gives the operands of a cast that must follow, if the variable is an array that stands for its first element.
    fn variable(&mut self, inst: Inst, instruction: &Instruction) -> Option<[u32; 3]> {
        let &Op::Alloca { allocated, align } = &instruction.op else { return None };
        let Some(count) = self.w.module.as_int(instruction.operands[0]) else {
            self.w.out.refuse(crate::options::requires_extension("SPV_INTEL_variable_length_array", ""));
            return None;
        };
        let (ty, result) = (self.w.ty(instruction.ty), self.value(inst.into()));
        self.w.out.name(result, instruction.name.as_bytes());
        if !self.w.has(Quirk::AllocatesInAnySpace)
            && self.w.module.types.address_space(instruction.ty) != Some(space::PRIVATE)
        {
            self.w.out.fail(Diagnostic::unsupported("an `alloca` outside the private address space in SPIR-V"));
        }
        let class = StorageClass::Function as u32;
        if count == 1 {
            self.w.variable(Section::Functions, [ty, result, class], allocated, None);
            self.w.alignment(result, align);
            return None;
        }
        let (array, id) = (self.w.array_type(allocated, count), self.w.out.id());
        let pointer = self.w.simple_type(Spv::TypePointer, &[class, array]);
        self.emit(Spv::Variable, &[pointer, id, class]);
        self.w.alignment(id, align);
        Some([ty, result, id])
    }

    /// Finds the loops that have hints, and whose exit is plain to see.
    fn find_loops(&mut self) {
        let (module, function) = (self.w.module, self.function);
        let mut dominators = None;
        for &latch in &function.layout {
            let Some(branch) = function.blocks[latch].insts.last().map(|&last| &function[last]) else { continue };
            let Some(hints) = module.metadata.attached(&branch.attachments, "llvm.loop") else { continue };
            let Some(control) = self.loop_control(hints) else { continue };
            let dominators = dominators.get_or_insert_with(|| Dominators::new(function));
            let Some(header) = branch.successors().find(|&next| dominators.dominates(next, latch)) else { continue };
            let leaves = |&next: &Block| next != header && !dominators.dominates(next, latch);
            let can_merge = function.blocks[header].insts.last().is_some_and(|&last| function[last].op == Op::Br);
            if let Some(merge) =
                branch.successors().chain(function.successors(header)).find(leaves).filter(|_| can_merge)
            {
                self.loops[header] = Some(Loop { merge, latch, control });
            }
        }
    }

    /// The mask of `LoopControl` and its operands, if any of the hints can be said.
    fn loop_control(&mut self, hints: Md) -> Option<Vec<u32>> {
        let module = self.w.module;
        let row =
            |control: LoopControl| grammar::table("LoopControl").get(control.bits()).expect("the grammar has this bit");
        let mut parts: Vec<(u32, Option<u32>)> = Vec::new();
        for &hint in module.metadata.elements(hints).iter().flatten() {
            let Some(name) = module.metadata_str(hint, 0) else { continue };
            let Some(control) = table::right(&table::LOOP_HINTS, name) else { continue };
            let partial = row(LoopControl::PARTIAL_COUNT);
            if name == "llvm.loop.unroll.full" && self.w.has(Quirk::FullUnrollHasCount) && self.w.out.offers(partial) {
                self.w.out.require(partial);
                parts.push((partial.number, Some(1)));
            }
            let entry = row(control);
            let value = module.metadata_int(hint, 1);
            let is_count = control == LoopControl::PARTIAL_COUNT;
            let is_offered = self.w.out.offers(entry);
            if is_count && value == Some(1) {
                parts.push((LoopControl::DONT_UNROLL.bits(), None));
            } else if is_count && (self.w.has(Quirk::DropsUnrollCounts) || !is_offered) {
                parts.push((LoopControl::UNROLL.bits(), None));
            } else if is_offered {
                self.w.out.require(entry);
                let operand = value.filter(|_| !entry.operands().is_empty());
                parts.push((entry.number, operand.map(|value| value as u32)));
            }
        }
        parts.sort_unstable();
        let mask = parts.iter().map(|&(bit, _)| bit).reduce(|all, bit| all | bit)?;
        Some([mask].into_iter().chain(parts.iter().filter_map(|&(_, operand)| operand)).collect())
    }

    fn memory_operands(&self, instruction: &Instruction, access: &Access, held: Type, words: &mut Words) {
        let module = self.w.module;
        let align = access
            .align
            .bytes()
            .or_else(|| (!self.w.has(Quirk::OmitsNaturalAlignment)).then(|| self.w.layout.align(&module.types, held)));
        let is_streamed = !instruction.attachments.0.is_empty()
            && module.metadata.attached(&instruction.attachments, "nontemporal").is_some();
        let mut mask = MemoryAccess::NONE;
        mask.set(MemoryAccess::VOLATILE, instruction.flags.has(Flags::VOLATILE));
        mask.set(MemoryAccess::ALIGNED, align.is_some());
        mask.set(MemoryAccess::NONTEMPORAL, is_streamed);
        if !mask.is_empty() {
            words.push(mask.bits());
        }
        words.extend(align.map(|bytes| bytes.min(1 << 31) as u32));
    }

    fn instruction(&mut self, block: Block, inst: Inst, instruction: &Instruction) {
        let (module, Instruction { op, ty, flags, operands, .. }) = (self.w.module, instruction);
        if let Op::Call(_) = op {
            return self.call(inst, instruction);
        }
        let first = operands.first().map_or(Type::VOID, |&value| self.type_of(value));
        let known_lane = |index: Option<&Value>| {
            module
                .as_int(*index?)
                .filter(|&lane| Some(lane) < module.types.element_count(first))
                .map(|lane| lane as u32)
        };
        let (opcode, order, mut literals): (_, &[usize], Words) = match op {
            Op::Ret if operands.is_empty() => (Spv::Return, &[], Words::new()),
            Op::Ret => (Spv::ReturnValue, &[0], Words::new()),
            Op::Br if operands.len() == 1 || operands[1] == operands[2] => {
                (Spv::Branch, &[operands.len() - 1], Words::new())
            }
            Op::Br => (Spv::BranchConditional, &[0, 1, 2], Words::new()),
            Op::Unreachable => (Spv::Unreachable, &[], Words::new()),
            Op::Switch => {
                let mut cases = Words::new();
                for (value, target) in instruction.pairs() {
                    let value = module.as_int(value).unwrap_or(0);
                    cases.extend(
                        [value as u32]
                            .into_iter()
                            .chain((first == Type::I64).then_some((value >> 32) as u32))
                            .chain([self.labels[target]]),
                    );
                }
                (Spv::Switch, &[0, 1], cases)
            }
            Op::Phi => {
                let mut seen = rustc_hash::FxHashSet::default();
                let pairs = instruction.pairs().filter(|(_, from)| seen.insert(*from));
                (Spv::Phi, &[], pairs.flat_map(|(value, from)| [self.value(value), self.labels[from]]).collect())
            }
            Op::Load(_) => (Spv::Load, &[0], Words::new()),
            Op::Store(_) => (Spv::Store, &[1, 0], Words::new()),
            Op::ExtractValue(indices) => (Spv::CompositeExtract, &[0], indices[..].into()),
            Op::InsertValue(indices) => (Spv::CompositeInsert, &[1, 0], indices[..].into()),
            Op::ExtractElement => match known_lane(operands.last()) {
                Some(lane) => (Spv::CompositeExtract, &[0], Words::from_slice(&[lane])),
                None => (Spv::VectorExtractDynamic, &[0, 1], Words::new()),
            },
            Op::InsertElement => match known_lane(operands.last()) {
                Some(lane) => (Spv::CompositeInsert, &[1, 0], Words::from_slice(&[lane])),
                None => (Spv::VectorInsertDynamic, &[0, 1, 2], Words::new()),
            },
            Op::ShuffleVector => {
                self.w.ty(*ty);
                let picks = operands[2]
                    .as_const()
                    .filter(|_| self.w.out.problem.is_none())
                    .map(|mask| module.shuffle_mask(mask));
                (
                    Spv::VectorShuffle,
                    &[0, 1],
                    picks.into_iter().flatten().map(|pick| pick.unwrap_or(u32::MAX)).collect(),
                )
            }
            Op::GetElementPtr { .. } if operands.len() == 1 => (Spv::CopyObject, &[0], Words::new()),
            _ => {
                let Some(opcode) = self.w.opcode(op, *flags, first, *ty) else {
                    return self.w.out.fail(untranslatable(op.keyword()));
                };
                let source = op.named_type().filter(|_| !module.typed_pointers).map(|source| self.w.step_type(source));
                (opcode, &[], source.into_iter().chain(operands.iter().map(|&value| self.value(value))).collect())
            }
        };
        let mut words: Words = order.iter().map(|&index| self.value(operands[index])).collect();
        if op != &Op::Phi {
            self.locate(instruction);
        }
        match op {
            Op::Load(access) => self.memory_operands(instruction, access, *ty, &mut literals),
            Op::Store(access) => self.memory_operands(instruction, access, first, &mut literals),
            Op::Br => {
                if let Some(Loop { merge, latch, control }) = self.loops[block].take() {
                    self.emit(Spv::LoopMerge, &[&[self.labels[merge], self.labels[latch]], &control[..]].concat());
                }
            }
            Op::Cast(_) => {
                if let Some(between) = self.w.type_before_cast(op, first, *ty) {
                    literals[0] = self.bitcast(literals[0], between);
                }
            }
            Op::Binary(BinaryOp::FAdd | BinaryOp::FSub) if !flags.has(Flags::CONTRACT) => {
                let is_product = |value: &Value| {
                    value.as_inst().is_some_and(|inst| self.function[inst].op == Op::Binary(BinaryOp::FMul))
                };
                self.w.facts[self.id].forbids_contraction |=
                    !self.w.has(Quirk::ContractsUnlessProductIsAdded) || operands.iter().any(is_product);
            }
            _ => {}
        }
        words.extend(literals);
        if *ty == Type::VOID {
            self.emit(opcode, &words);
        } else {
            self.result(opcode, inst, instruction, &words);
        }
    }

    /// Writes an instruction that has a result, with its name and decorations.
    fn result(&mut self, opcode: Spv, inst: Inst, instruction: &Instruction, operands: &[u32]) {
        let (ty, id) = (self.w.ty(instruction.ty), self.value(inst.into()));
        self.w.out.emit(Section::Functions, opcode, &[ty, id], operands);
        self.w.out.name(id, instruction.name.as_bytes());
        if !instruction.attachments.0.is_empty() {
            self.w
                .stated_decorations(id, self.w.module.metadata.attached(&instruction.attachments, "spirv.Decorations"));
        }
        if !self.w.has(Quirk::OmitsFloat16)
            && self.w.module.types.scalar(instruction.ty) == Type::HALF
            && opcode != Spv::ExtInst
        {
            self.w.out.capability(Capability::Float16);
        }
        if instruction.flags != Flags::NONE && !self.w.has(Quirk::DropsInstructionFlags) {
            self.flag_decorations(id, opcode, instruction);
        }
    }

    fn flag_decorations(&mut self, id: u32, opcode: Spv, instruction: &Instruction) {
        let is_arithmetic = matches!(instruction.op, Op::Binary(_));
        for (flag, decoration) in [(Flags::NSW, Decoration::NoSignedWrap), (Flags::NUW, Decoration::NoUnsignedWrap)] {
            if instruction.flags.has(flag) && is_arithmetic && self.w.out.offers(decoration.entry()) {
                self.w.out.decorate(id, decoration, &[]);
            }
        }
        let set = table::FAST_MATH.into_iter().filter(|&(flag, _)| instruction.flags.has(flag));
        let mode: FPFastMathMode = set.map(|(_, bit)| bit).collect();
        if mode.is_empty() {
            return;
        }
        // Until version 1.6 only arithmetic can have the decoration.
        if !is_arithmetic {
            let can_have_it = matches!(opcode, Spv::FNegate | Spv::ExtInst) || matches!(instruction.op, Op::FCmp(_));
            if !can_have_it || self.w.options.minor_limit() < 6 || !self.w.has(Quirk::FastMathBeyondArithmetic) {
                return;
            }
            self.w.out.version(6);
        }
        let mode = if mode.contains(FPFastMathMode::FAST) { FPFastMathMode::FAST } else { mode };
        self.w.out.decorate(id, Decoration::FPFastMathMode, &[mode.bits()]);
    }

    /// Arguments as ids or as literals, as the grammar has them.
    fn by_grammar(&mut self, entry: &grammar::Entry, arguments: &[Value]) -> Words {
        let (mut walk, module) = (Walk::new(entry, true), self.w.module);
        let operand = |&value: &Value| {
            let kind = walk.next_kind();
            let function = value
                .as_const()
                .and_then(|constant| module.global_behind(constant))
                .filter(|&id| module[id].as_function().is_some());
            match (kind, module.as_int(value)) {
                (Kind::Id, _) => match function.filter(|_| entry.name.contains("Kernel")) {
                    Some(block) => self.w.global(block),
                    None => self.value(value),
                },
                (_, Some(number)) => {
                    walk.saw(kind, number as u32, || None);
                    if let Kind::Enum(table) = kind {
                        table.parts(number as u32).flatten().for_each(|part| self.w.out.require(part));
                    }
                    number as u32
                }
                _ => self.w.out.refuse(untranslatable(format_args!("an operand of {} must be a constant", entry.name))),
            }
        };
        arguments.iter().map(operand).collect()
    }

    /// The capabilities that depend on an instruction's operands.
    fn operand_capabilities(&mut self, opcode: Spv, call: &Instruction) {
        let (types, arguments) = (&self.w.module.types, call.arguments());
        let (first, last) = (
            arguments.first().map_or(Type::VOID, |&value| self.type_of(value)),
            arguments.last().map_or(Type::VOID, |&value| self.type_of(value)),
        );
        let bits = self.w.layout.bits(types, call.ty);
        let capability = match (opcode, bits) {
            (Spv::AtomicFAddEXT, 16) => {
                self.w.out.implied_extension("SPV_EXT_shader_atomic_float_add");
                Capability::AtomicFloat16AddEXT
            }
            (Spv::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
            (Spv::AtomicFAddEXT, 64) => Capability::AtomicFloat64AddEXT,
            (Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT, 16) => Capability::AtomicFloat16MinMaxEXT,
            (Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
            (Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT, 64) => Capability::AtomicFloat64MinMaxEXT,
            _ if opcode.is_atomic() && (call.ty == Type::I64 || last == Type::I64) => Capability::Int64Atomics,
            (Spv::Dot, _) if types.float_kind(call.ty) == Some(FloatKind::BFloat) => Capability::BFloat16DotProductKHR,
            (Spv::SDot | Spv::UDot | Spv::SUDot | Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat, _) => {
                match (types.lanes(first), types.scalar(first)) {
                    (None, _) => Capability::DotProductInput4x8BitPacked,
                    (Some(4), Type::I8) => Capability::DotProductInput4x8Bit,
                    _ => Capability::DotProductInputAll,
                }
            }
            (Spv::ImageWrite | Spv::ImageRead, _) if arguments.len() > 4 => Capability::ImageMipmap,
            (Spv::GroupNonUniformBroadcast, _) if arguments.last().is_some_and(|lane| lane.as_const().is_none()) => {
                let minor =
                    if self.w.has(Quirk::BroadcastsAnyLaneEarly) { 3 } else { self.w.options.minor_limit().min(5) };
                return self.w.out.version(minor);
            }
            (Spv::CopyMemorySized, _) if arguments.len() > 5 => return self.w.out.version(4),
            _ => return,
        };
        self.w.out.capability(capability);
    }

    fn call(&mut self, inst: Inst, call: &Instruction) {
        let module = self.w.module;
        let Some(callee) = module.callee(call).filter(|&id| call.op.named_type() == Some(module[id].value_type)) else {
            return self.w.out.fail(crate::options::requires_extension("SPV_INTEL_function_pointers", ""));
        };
        if module[callee].name.starts_with("llvm.dbg.") {
            return self.debug_call(module[callee].name.as_str(), call);
        }
        match self.operation(call) {
            None => self.function_call(inst, call, callee),
            Some(operation) => match operation.family {
                Family::Core => self.core_call(inst, call, operation),
                Family::Extended => self.extended_call(inst, call, operation.entry()),
                Family::Variable => self.variable_load(inst, call, operation.entry()),
            },
        }
    }

    fn function_call(&mut self, inst: Inst, call: &Instruction, callee: GlobalId) {
        self.w.declare(callee);
        self.w.facts[self.id].callees.push(callee);
        let mut operands = Words::from_slice(&[self.w.global(callee)]);
        for (index, &argument) in call.arguments().iter().enumerate() {
            let value = self.value(argument);
            operands.push(self.w.sized_parameter(callee, index).map_or(value, |ty| self.bitcast(value, ty)));
        }
        self.locate(call);
        self.result(Spv::FunctionCall, inst, call, &operands);
    }

    fn variable_load(&mut self, inst: Inst, call: &Instruction, builtin: &'static grammar::Entry) {
        let (variable, is_input) = self.w.builtin_variable(builtin, call.ty);
        self.w.facts[self.id].variables.push((variable, is_input));
        self.locate(call);
        let align = self.w.layout.align(&self.w.module.types, call.ty) as u32;
        self.result(Spv::Load, inst, call, &[variable, MemoryAccess::ALIGNED.bits(), align]);
    }

    /// An instruction of `OpenCL.std`.
    fn extended_call(&mut self, inst: Inst, call: &Instruction, entry: &grammar::Entry) {
        if entry.name == "printf" {
            let format = call.arguments().first().map_or(Type::VOID, |&value| self.type_of(value));
            if self.w.module.types.address_space(format) != Some(space::CONSTANT) {
                self.w.out.extension("SPV_EXT_relaxed_printf_string_address_space");
            }
        }
        let mut operands = self.by_grammar(entry, call.arguments());
        self.locate(call);
        operands.insert_from_slice(0, &[self.w.standard, entry.number]);
        self.result(Spv::ExtInst, inst, call, &operands);
    }

    fn core_call(&mut self, inst: Inst, call: &Instruction, operation: Operation) {
        let entry = operation.entry();
        let refusal = || untranslatable(format_args!("Op{} as a call", entry.name));
        let Some(opcode) = operation.opcode() else {
            // So new an instruction needs an extension, whose name is the better message.
            self.w.out.require(entry);
            return self.w.out.fail(refusal());
        };
        if opcode.is_plain_constant() || opcode.is_spec_constant() {
            self.value(inst.into());
            return;
        }
        self.operand_capabilities(opcode, call);
        if entry.name.starts_with("SubgroupAvc") {
            entry.capabilities().for_each(|name| self.w.out.capability_named(name));
        }
        let mut operands = match (opcode, call.arguments()) {
            (Spv::CooperativeMatrixLengthKHR, &[matrix]) => Words::from_slice(&[self.w.ty(self.type_of(matrix))]),
            (_, arguments) => self.by_grammar(entry, arguments),
        };
        self.locate(call);
        if matches!(opcode, Spv::AccessChain | Spv::UntypedAccessChainKHR)
            && !self.w.module.typed_pointers
            && let [matrix, ..] = call.arguments()
        {
            let held = matrix.as_inst().and_then(|inst| self.function[inst].op.named_type()).unwrap_or(Type::I8);
            operands.insert(0, self.w.ty(held));
            return self.result(Spv::UntypedAccessChainKHR, inst, call, &operands);
        }
        if entry.has_result() != entry.has_type() || (!entry.has_result() && call.ty != Type::VOID) {
            return self.w.out.fail(refusal());
        }
        if entry.has_result() {
            self.result(opcode, inst, call, &operands);
        } else {
            self.emit(opcode, &operands);
        }
        if operation.saturates {
            self.w.out.decorate(self.results[inst], Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = operation.rounding {
            self.w.out.decorate(self.results[inst], Decoration::FPRoundingMode, &[mode]);
        }
    }
}
