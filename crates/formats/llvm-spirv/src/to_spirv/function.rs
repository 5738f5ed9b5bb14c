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
    /// For a loop's header: the merge block, the continue target and the control's words.
    loops: SecondaryMap<Block, Option<(Block, Block, Vec<u32>)>>,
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
        self.out.emit(Section::Functions, "Function", &header, &[]);
        for (index, (parameter, &result)) in function.parameters.iter().zip(&parameters).enumerate() {
            let ty = self.sized_parameter(id, index).unwrap_or_else(|| self.ty(parameter.ty));
            self.out.emit(Section::Functions, "FunctionParameter", &[ty, result], &[]);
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
        self.out.emit(Section::Functions, "FunctionEnd", &[], &[]);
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
            self.emit("Label", &[self.labels[block]]);
            self.start_block();
            // All variables stand at the start of the function.
            if index == 0 {
                let casts: Vec<_> = function
                    .instructions()
                    .filter(|(_, own)| is_variable(own))
                    .map(|(inst, own)| (own, self.variable(inst, own)))
                    .collect();
                for (instruction, cast) in casts {
                    cast.into_iter().for_each(|cast| self.emit("Bitcast", &cast));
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

    pub(super) fn emit(&mut self, name: &'static str, words: &[u32]) {
        self.w.out.emit(Section::Functions, name, words, &[]);
    }

    fn bitcast(&mut self, value: u32, ty: u32) -> u32 {
        let result = self.w.out.id();
        self.emit("Bitcast", &[ty, result, value]);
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
        let (name, module) = (self.operation(call)?.name, self.w.module);
        if !name.starts_with("Constant") && !name.starts_with("SpecConstant") {
            return None;
        }
        let (ty, arguments) = (self.w.ty(call.ty), call.arguments());
        let (name, operands) = match (name, arguments) {
            ("SpecConstant", &[_, Value::Const(default)]) => match module.constants[default] {
                Constant::Int(value) if call.ty == Type::I1 => {
                    (if value == 0 { "SpecConstantFalse" } else { "SpecConstantTrue" }, Words::new())
                }
                _ => {
                    let bits = if let Constant::Float(bits) = module.constants[default] {
                        bits as u64
                    } else {
                        module.constants.as_int(default)?
                    };
                    (
                        name,
                        [bits as u32, (bits >> 32) as u32]
                            [..1 + usize::from(self.w.layout.bits(&module.types, call.ty) > 32)]
                            .into(),
                    )
                }
            },
            _ => (name, self.by_grammar(Family::Core.entry(name)?, arguments)),
        };
        if name.starts_with("Constant") && (name != "ConstantSampler" || !self.w.has(Quirk::RepeatsSamplers)) {
            return Some(self.w.out.unique(Section::Globals, name, ty, &operands));
        }
        let is_integer = name == "SpecConstant" && module.types.int_bits(call.ty).is_some();
        let id = self.w.out.id();
        self.w.out.emit(
            if is_integer { Section::IntegerConstants } else { Section::Globals },
            name,
            &[ty, id],
            &operands,
        );
        if !matches!(name, "SpecConstantComposite" | "ConstantSampler") {
            self.w.out.decorate(id, "SpecId", &[module.as_int(*arguments.first()?)? as u32]);
        }
        Some(id)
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
        if !self.w.has(Quirk::AllocatesInAnySpace) && self.w.module.types.address_space(instruction.ty) != Some(0) {
            self.w.out.fail(Diagnostic::unsupported("an `alloca` outside the private address space in SPIR-V"));
        }
        if count == 1 {
            self.w.variable(Section::Functions, [ty, result, 7], allocated, None);
            self.w.alignment(result, align);
            return None;
        }
        let (array, id) = (self.w.array_type(allocated, count), self.w.out.id());
        let pointer = self.w.simple_type("TypePointer", &[7, array]);
        self.emit("Variable", &[pointer, id, 7]);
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
            let mut parts: Vec<(u32, Option<u32>)> = Vec::new();
            for &hint in module.metadata.elements(hints).iter().flatten() {
                let bit = module.metadata_str(hint, 0).and_then(|name| table::right(&table::LOOP_HINTS, name));
                let entry = bit.and_then(|bit| grammar::table("LoopControl").get(bit));
                let partial = grammar::table("LoopControl").get(0x100).filter(|entry| self.w.out.offers(entry));
                if let (Some("llvm.loop.unroll.full"), Some(partial), true) =
                    (module.metadata_str(hint, 0), partial, self.w.has(Quirk::FullUnrollHasCount))
                {
                    self.w.out.require(partial);
                    parts.push((partial.number, Some(1)));
                }
                match (entry, module.metadata_int(hint, 1)) {
                    (Some(entry), Some(1)) if entry.number == 0x100 => parts.push((2, None)),
                    (Some(entry), _)
                        if entry.number == 0x100
                            && (self.w.has(Quirk::DropsUnrollCounts) || !self.w.out.offers(entry)) =>
                    {
                        parts.push((1, None))
                    }
                    (Some(entry), value) if self.w.out.offers(entry) => {
                        self.w.out.require(entry);
                        parts.push((
                            entry.number,
                            value.filter(|_| !entry.operands().is_empty()).map(|value| value as u32),
                        ));
                    }
                    _ => {}
                }
            }
            if parts.is_empty() {
                continue;
            }
            parts.sort_unstable();
            let dominators = dominators.get_or_insert_with(|| Dominators::new(function));
            let Some(header) = branch.successors().find(|&next| dominators.dominates(next, latch)) else { continue };
            let leaves = |&next: &Block| next != header && !dominators.dominates(next, latch);
            let can_merge = function.blocks[header].insts.last().is_some_and(|&last| function[last].op == Op::Br);
            if let Some(merge) =
                branch.successors().chain(function.successors(header)).find(leaves).filter(|_| can_merge)
            {
                let control = [parts.iter().fold(0, |all, (bit, _)| all | bit)]
                    .into_iter()
                    .chain(parts.iter().filter_map(|(_, value)| *value));
                self.loops[header] = Some((merge, latch, control.collect()));
            }
        }
    }

    fn memory_operands(&self, instruction: &Instruction, access: &Access, held: Type, words: &mut Words) {
        let module = self.w.module;
        let align = access
            .align
            .bytes()
            .or_else(|| (!self.w.has(Quirk::OmitsNaturalAlignment)).then(|| self.w.layout.align(&module.types, held)));
        let is_streamed = !instruction.attachments.0.is_empty()
            && module.metadata.attached(&instruction.attachments, "nontemporal").is_some();
        let mask = u32::from(instruction.flags.has(Flags::VOLATILE))
            | u32::from(align.is_some()) << 1
            | u32::from(is_streamed) << 2;
        words.extend((mask != 0).then_some(mask).into_iter().chain(align.map(|bytes| bytes.min(1 << 31) as u32)));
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
        let (name, order, mut literals): (_, &[usize], Words) = match op {
            Op::Ret if operands.is_empty() => ("Return", &[], Words::new()),
            Op::Ret => ("ReturnValue", &[0], Words::new()),
            Op::Br if operands.len() == 1 || operands[1] == operands[2] => {
                ("Branch", &[operands.len() - 1], Words::new())
            }
            Op::Br => ("BranchConditional", &[0, 1, 2], Words::new()),
            Op::Unreachable => ("Unreachable", &[], Words::new()),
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
                ("Switch", &[0, 1], cases)
            }
            Op::Phi => {
                let mut seen = rustc_hash::FxHashSet::default();
                let pairs = instruction.pairs().filter(|(_, from)| seen.insert(*from));
                ("Phi", &[], pairs.flat_map(|(value, from)| [self.value(value), self.labels[from]]).collect())
            }
            Op::Load(_) => ("Load", &[0], Words::new()),
            Op::Store(_) => ("Store", &[1, 0], Words::new()),
            Op::ExtractValue(indices) => ("CompositeExtract", &[0], indices[..].into()),
            Op::InsertValue(indices) => ("CompositeInsert", &[1, 0], indices[..].into()),
            Op::ExtractElement => match known_lane(operands.last()) {
                Some(lane) => ("CompositeExtract", &[0], Words::from_slice(&[lane])),
                None => ("VectorExtractDynamic", &[0, 1], Words::new()),
            },
            Op::InsertElement => match known_lane(operands.last()) {
                Some(lane) => ("CompositeInsert", &[1, 0], Words::from_slice(&[lane])),
                None => ("VectorInsertDynamic", &[0, 1, 2], Words::new()),
            },
            Op::ShuffleVector => {
                self.w.ty(*ty);
                let picks = operands[2]
                    .as_const()
                    .filter(|_| self.w.out.problem.is_none())
                    .map(|mask| module.shuffle_mask(mask));
                ("VectorShuffle", &[0, 1], picks.into_iter().flatten().map(|pick| pick.unwrap_or(u32::MAX)).collect())
            }
            Op::GetElementPtr { .. } if operands.len() == 1 => ("CopyObject", &[0], Words::new()),
            _ => {
                let Some(name) = self.w.opcode(op, *flags, first, *ty) else {
                    return self.w.out.fail(untranslatable(op.keyword()));
                };
                let source = op.named_type().filter(|_| !module.typed_pointers).map(|source| self.w.step_type(source));
                (name, &[], source.into_iter().chain(operands.iter().map(|&value| self.value(value))).collect())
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
                if let Some((merge, latch, control)) = self.loops[block].take() {
                    self.emit("LoopMerge", &[&[self.labels[merge], self.labels[latch]], &control[..]].concat());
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
        self.result(name, inst, instruction, *ty != Type::VOID, &words);
    }

    fn result(
        &mut self,
        name: &'static str,
        inst: Inst,
        instruction: &Instruction,
        has_result: bool,
        operands: &[u32],
    ) {
        if !has_result {
            return self.emit(name, operands);
        }
        let (ty, id) = (self.w.ty(instruction.ty), self.value(inst.into()));
        self.w.out.emit(Section::Functions, name, &[ty, id], operands);
        self.w.out.name(id, instruction.name.as_bytes());
        if !instruction.attachments.0.is_empty() {
            self.w
                .stated_decorations(id, self.w.module.metadata.attached(&instruction.attachments, "spirv.Decorations"));
        }
        if !self.w.has(Quirk::OmitsFloat16)
            && self.w.module.types.scalar(instruction.ty) == Type::HALF
            && name != "ExtInst"
        {
            self.w.out.capability("Float16");
        }
        if instruction.flags == Flags::NONE || self.w.has(Quirk::DropsInstructionFlags) {
            return;
        }
        for (flag, decoration) in [(Flags::NSW, "NoSignedWrap"), (Flags::NUW, "NoUnsignedWrap")] {
            let is_offered =
                || grammar::table("Decoration").named(decoration).is_some_and(|entry| self.w.out.offers(entry));
            if instruction.flags.has(flag) && matches!(instruction.op, Op::Binary(_)) && is_offered() {
                self.w.out.decorate(id, decoration, &[]);
            }
        }
        let is_arithmetic = matches!(instruction.op, Op::Binary(_));
        let mask: u32 =
            table::FAST_MATH.iter().filter(|(flag, _)| instruction.flags.has(*flag)).map(|(_, bit)| bit).sum();
        // Until version 1.6 only arithmetic can have the decoration.
        let is_later = matches!(name, "FNegate" | "ExtInst") || matches!(instruction.op, Op::FCmp(_));
        if mask != 0
            && (is_arithmetic
                || (is_later && self.w.options.minor_limit() >= 6 && self.w.has(Quirk::FastMathBeyondArithmetic)))
        {
            self.w.out.version(if is_arithmetic { 0 } else { 6 });
            self.w.out.decorate(id, "FPFastMathMode", &[if mask & 16 != 0 { 16 } else { mask }]);
        }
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
    fn operand_capabilities(&mut self, name: &str, call: &Instruction) {
        let (types, arguments) = (&self.w.module.types, call.arguments());
        let (first, last) = (
            arguments.first().map_or(Type::VOID, |&value| self.type_of(value)),
            arguments.last().map_or(Type::VOID, |&value| self.type_of(value)),
        );
        let bits = self.w.layout.bits(types, call.ty);
        let capability = match name {
            "AtomicFAddEXT" | "AtomicFMinEXT" | "AtomicFMaxEXT" if matches!(bits, 16 | 32 | 64) => {
                if bits == 16 && name == "AtomicFAddEXT" {
                    self.w.out.implied_extension("SPV_EXT_shader_atomic_float_add");
                }
                format!("AtomicFloat{bits}{}EXT", if name == "AtomicFAddEXT" { "Add" } else { "MinMax" })
            }
            _ if name.starts_with("Atomic") && (call.ty == Type::I64 || last == Type::I64) => "Int64Atomics".to_owned(),
            "Dot" if types.float_kind(call.ty) == Some(FloatKind::BFloat) => "BFloat16DotProductKHR".to_owned(),
            _ if name.contains("Dot") && name != "Dot" => {
                let input = if types.lanes(first).is_none() {
                    "4x8BitPacked"
                } else if (types.lanes(first), types.scalar(first)) == (Some(4), Type::I8) {
                    "4x8Bit"
                } else {
                    "All"
                };
                format!("DotProductInput{input}")
            }
            "ImageWrite" | "ImageRead" if arguments.len() > 4 => "ImageMipmap".to_owned(),
            "GroupNonUniformBroadcast" if arguments.last().is_some_and(|lane| lane.as_const().is_none()) => {
                return self.w.out.version(if self.w.has(Quirk::BroadcastsAnyLaneEarly) {
                    3
                } else {
                    self.w.options.minor_limit().min(5)
                });
            }
            "CopyMemorySized" if arguments.len() > 5 => return self.w.out.version(4),
            "printf" if types.address_space(first) != Some(2) => {
                return self.w.out.extension("SPV_EXT_relaxed_printf_string_address_space");
            }
            _ => return,
        };
        self.w.out.capability(&capability);
    }

    fn call(&mut self, inst: Inst, call: &Instruction) {
        let module = self.w.module;
        let Some(callee) = module.callee(call).filter(|&id| call.op.named_type() == Some(module[id].value_type)) else {
            return self.w.out.fail(crate::options::requires_extension("SPV_INTEL_function_pointers", ""));
        };
        if module[callee].name.starts_with("llvm.dbg.") {
            return self.debug_call(module[callee].name.as_str(), call);
        }
        let Some(operation) = self.operation(call) else {
            self.w.declare(callee);
            self.w.facts[self.id].callees.push(callee);
            let mut operands = Words::from_slice(&[self.w.global(callee)]);
            for (index, &argument) in call.arguments().iter().enumerate() {
                let value = self.value(argument);
                operands.push(self.w.sized_parameter(callee, index).map_or(value, |ty| self.bitcast(value, ty)));
            }
            self.locate(call);
            return self.result("FunctionCall", inst, call, true, &operands);
        };
        let entry = operation.family.entry(operation.name).expect("operations come from the grammar");
        if operation.family == Family::Variable {
            let (variable, is_input) = self.w.builtin_variable(operation, call.ty);
            self.w.facts[self.id].variables.push((variable, is_input));
            self.locate(call);
            return self.result(
                "Load",
                inst,
                call,
                true,
                &[variable, 2, self.w.layout.align(&module.types, call.ty) as u32],
            );
        }
        if entry.name.starts_with("Constant") || entry.name.starts_with("SpecConstant") {
            self.value(inst.into());
            return;
        }
        self.operand_capabilities(entry.name, call);
        if entry.name.starts_with("SubgroupAvc") {
            entry.capabilities().for_each(|name| self.w.out.capability(name));
        }
        let mut operands = match (entry.name, call.arguments()) {
            ("CooperativeMatrixLengthKHR", &[matrix]) => Words::from_slice(&[self.w.ty(self.type_of(matrix))]),
            (_, arguments) => self.by_grammar(entry, arguments),
        };
        self.locate(call);
        if let ("AccessChain" | "UntypedAccessChainKHR", false, [matrix, ..]) =
            (entry.name, module.typed_pointers, call.arguments())
        {
            let held = matrix.as_inst().and_then(|inst| self.function[inst].op.named_type()).unwrap_or(Type::I8);
            operands.insert(0, self.w.ty(held));
            return self.result("UntypedAccessChainKHR", inst, call, true, &operands);
        }
        if operation.family == Family::Extended {
            operands.insert_from_slice(0, &[self.w.standard, entry.number]);
            return self.result("ExtInst", inst, call, true, &operands);
        }
        if entry.has_result() != entry.has_type() || (!entry.has_result() && call.ty != Type::VOID) {
            return self.w.out.fail(untranslatable(format_args!("Op{} as a call", entry.name)));
        }
        self.result(entry.name, inst, call, entry.has_result(), &operands);
        if operation.saturates {
            self.w.out.decorate(self.results[inst], "SaturatedConversion", &[]);
        }
        operation
            .rounding
            .into_iter()
            .for_each(|mode| self.w.out.decorate(self.results[inst], "FPRoundingMode", &[mode]));
    }
}
