//! The bodies of functions, and the instructions that LLVM has too.

use BinaryOp::*;
use cranelift_entity::SecondaryMap;

use super::*;

/// `None` for an instruction without a result, or one whose meaning has been recorded otherwise.
pub type Outcome = Result<Option<Value>>;

impl Reader<'_> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.module.type_of(&self.function, value)
    }

    pub(super) fn word(&mut self, value: u32) -> Value {
        self.module.int(Type::I32, value.into()).into()
    }

    /// Opaque pointers need no cast.
    pub(super) fn pointing_to(&mut self, pointer: Value, pointee: Type) -> Value {
        if self.has(Quirk::TypedPointers) { self.b().pointing_to(pointer, pointee) } else { pointer }
    }

    /// A variable at the start of the function.
    pub(super) fn temporary(&mut self, ty: Type, name: &str) -> Value {
        let align = Align::from_bytes(self.module.types.int_bits(ty).map_or(0, |bits| u64::from(bits) / 8));
        let variable = self.b().alloca(ty, align);
        let (entry, block) = (self.function.layout[0], self.block);
        let inst = self.function.blocks[block].insts.pop();
        self.function.blocks[entry].insts.splice(0..0, inst);
        self.fresh_name(variable, name)
    }

    /// Names a value that SPIR-V has no id for, without taking a name from one that it has.
    pub(super) fn fresh_name(&mut self, value: Value, wanted: impl Into<Text>) -> Value {
        let wanted = wanted.into();
        let mut name = wanted.clone();
        while !name.is_empty() && !self.taken_names.insert(name.clone()) {
            self.name_count += 1;
            name = wanted.with_suffix(self.name_count);
        }
        self.b().name(value, name)
    }

    pub(super) fn value(&mut self, id: u32) -> Result<Value> {
        if let Some(&Meaning::Value(value)) = self.meanings.get(id as usize) {
            return Ok(value);
        }
        let instruction = self.definition(id)?;
        if self.body.contains(&instruction.offset)
            && matches!(self.meanings[id as usize], Meaning::Unknown)
            && self.depth == 0
        {
            let ty = self.ty(instruction.result_type)?;
            let stand_in = || self.function.insts.push(Instruction::new(Op::Unreachable, ty, []));
            return Ok(Value::Inst(*self.awaited.entry(id).or_insert_with(stand_in)));
        }
        match (instruction.opcode, instruction.operands) {
            (Spv::ConstantSampler, &[mode, normalized, filter, ..]) => {
                let (ty, bits) = (
                    self.ty(instruction.result_type)?,
                    self.word(mode << 1 | normalized | filter.wrapping_add(1) << 4),
                );
                Ok(self.declared_call("__translate_sampler_initializer".into(), ty, &[bits], &[]))
            }
            (Spv::ConstantComposite, &[lane])
                if self.definition(instruction.result_type)?.opcode == Spv::TypeCooperativeMatrixKHR =>
            {
                let (ty, lane) = (self.ty(instruction.result_type)?, self.constant(lane)?);
                let symbol = format!("__spirv_ConstantComposite_R{}", self.mangled_matrix(ty));
                Ok(self.declared_call(symbol, ty, &[lane.into()], &[]))
            }
            _ => match self.meaning(id)? {
                Meaning::Value(value) => Ok(value),
                Meaning::Loaded(name) => self.ty(instruction.result_type).map(|ty| self.variable_value(name, None, ty)),
                Meaning::Sampled(..) | Meaning::Builtin(..) => {
                    Err(Diagnostic::unsupported("this use of a sampled image or of a built-in variable's address"))
                }
                _ => invalid(format_args!("the id {id} is not a value")),
            },
        }
    }

    pub(super) fn values(&mut self, ids: &[u32]) -> Result<Operands> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn label(&mut self, id: u32) -> Result<Value> {
        if let Some(&Meaning::Value(label @ Value::Block(_))) = self.meanings.get(id as usize) {
            Ok(label)
        } else {
            invalid("expected a label of this function")
        }
    }

    pub(super) fn function_body(&mut self, header: &Words, body: &[Words]) -> Result<()> {
        let Some(id) = self.constant(header.result).map(|address| self.module.global_behind(address))? else {
            return Ok(());
        };
        let is_intrinsic =
            |name: &&str| ["bswap_", "fshl_", "fshr_", "bitreverse_"].iter().any(|family| name.starts_with(family));
        if let Some(name) = self.module[id].name.as_str().strip_prefix("spirv.llvm_").filter(is_intrinsic) {
            self.module.rename(id, format!("llvm.{}", name.replace('_', ".")).into());
            self.module[id].linkage = Linkage::External;
            self.module.edit(id, |_, function| (function.convention, function.attributes) = Default::default());
            return Ok(());
        }
        self.function = self.module[id].as_function().cloned().unwrap_or_default();
        self.body = header.offset + 1..body.last().map_or(0, |last| last.offset + 1);
        self.function.insts.reserve(body.len());
        let mut arguments = (0..self.function.parameters.len() as u32).map(Value::Argument);
        for instruction in body {
            self.meanings[instruction.result as usize] = match instruction.opcode {
                Spv::FunctionParameter => arguments.next().map_or(Meaning::Open, Meaning::Value),
                Spv::Label => Meaning::Value(self.function.append_block(self.name(instruction.result)).into()),
                _ => Meaning::Unknown,
            };
        }
        self.debug_enter(id, header.result)?;
        (self.taken_names, self.name_count) =
            (body.iter().map(|own| self.name(own.result)).filter(|name| !name.is_empty()).collect(), 0);
        let (mut is_inside, mut merges) = (false, Vec::new());
        for instruction in body {
            self.origin = Origin::word(instruction.offset);
            match instruction.opcode {
                Spv::FunctionParameter | Spv::Nop | Spv::SelectionMerge => {}
                _ if self.debug_position(instruction)? => {}
                Spv::Label => {
                    (self.block, is_inside) = (self.label(instruction.result)?.as_block().unwrap_or(self.block), true);
                    self.debug_start_block();
                }
                _ if !is_inside => return invalid("an instruction stands outside any block"),
                Spv::LoopMerge => merges.push((self.block, instruction)),
                _ => self.statement(instruction)?,
            }
        }
        self.finish_function(&merges)?;
        // Ids of this function mean nothing in the next.
        body.iter().for_each(|instruction| self.meanings[instruction.result as usize] = Meaning::Open);
        (self.location, self.body) = (None, 0..0);
        self.module[id].kind = GlobalKind::Function(Box::new(std::mem::take(&mut self.function)));
        Ok(())
    }

    fn statement(&mut self, instruction: &Words) -> Result<()> {
        let first_new = self.function.insts.next_key();
        let Some(value) = self.operation(instruction)?.filter(|_| instruction.result != 0) else { return Ok(()) };
        let (id, stated, made) = (instruction.result, self.ty(instruction.result_type)?, self.type_of(value));
        let types = &self.module.types;
        if stated != made
            && (self.has(Quirk::TypedPointers)
                || types.address_space(stated).is_none_or(|space| Some(space) != types.address_space(made)))
        {
            return invalid(format_args!("the operands of Op{} do not give its type", instruction.entry.name));
        }
        self.meanings[id as usize] = Meaning::Value(value);
        let Some(inst) = value.as_inst().filter(|&inst| inst >= first_new) else { return Ok(()) };
        if !self.names[id as usize].is_empty() {
            self.function[inst].name = self.name(id);
        }
        if self.decorations.contains_key(&id) {
            let mask = self
                .decorated(id, Decoration::FPFastMathMode)
                .filter_map(|words| words.first())
                .fold(0, |all, mask| all | mask);
            let mask = FPFastMathMode::from_bits_retain(mask);
            let later =
                [(Flags::CONTRACT, FPFastMathMode::ALLOW_CONTRACT), (Flags::REASSOC, FPFastMathMode::ALLOW_REASSOC)];
            let bits = table::FAST_MATH.into_iter().chain(later);
            let fast = bits.fold(Flags::NONE, |all, (flag, bit)| all | flag.when(mask.contains(bit)));
            let wraps = Flags::NSW.when(self.is_decorated(id, Decoration::NoSignedWrap))
                | Flags::NUW.when(self.is_decorated(id, Decoration::NoUnsignedWrap));
            let own = &mut self.function[inst];
            own.flags |= match own.op {
                Op::Binary(Add | Sub | Mul | Shl) => wraps,
                Op::FCmp(_) => fast,
                Op::Binary(_) | Op::FNeg | Op::Call(_) | Op::Select | Op::Phi => {
                    fast.when(self.module.types.float_kind(self.module.types.scalar(made)).is_some())
                }
                _ => Flags::NONE,
            };
        }
        Ok(())
    }

    fn finish_function(&mut self, merges: &[(Block, &Words)]) -> Result<()> {
        let mut found = FxHashMap::default();
        for (id, stand_in) in std::mem::take(&mut self.awaited) {
            let Meaning::Value(value) = self.meanings[id as usize] else {
                return invalid("a value is used but not defined");
            };
            found.insert(stand_in, value);
        }
        if !found.is_empty() {
            self.function
                .map_operands(|value| value.as_inst().and_then(|inst| found.get(&inst).copied()).unwrap_or(value));
        }
        let function = &mut self.function;
        if function.blocks.values().any(|block| block.insts.is_empty()) {
            return invalid("a block is empty");
        }
        // SPIR-V names a predecessor once, and LLVM once for each of its edges.
        let mut edges: FxHashMap<(Block, Block), usize> = FxHashMap::default();
        let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &from in &function.layout {
            for to in function.successors(from) {
                *edges.entry((from, to)).or_default() += 1;
                predecessors[to].push(from);
            }
        }
        for (block, data) in &function.blocks {
            for &inst in data.insts.iter().filter(|&&inst| function.insts[inst].op == Op::Phi).collect::<Vec<_>>() {
                let mut seen = rustc_hash::FxHashSet::default();
                let pairs = function.insts[inst].pairs().filter(|pair| seen.insert(*pair));
                let repeated = pairs.flat_map(|(value, from)| {
                    std::iter::repeat_n([value, from.into()], edges.get(&(from, block)).copied().unwrap_or(1))
                });
                function.insts[inst].operands = repeated.flatten().collect();
            }
        }
        for &(header, merge) in merges {
            let latches = predecessors[header].iter().copied().filter(|&from| from >= header);
            let marked: Vec<Block> = if self.has(Quirk::LoopHintsOnHeader) { vec![header] } else { latches.collect() };
            marked.into_iter().for_each(|block| self.loop_hints(block, &merge.operands[2..]));
        }
        self.function.make_names_unique();
        Ok(())
    }

    fn loop_hints(&mut self, latch: Block, mut words: &[u32]) {
        let (mask, node) = (words.split_off_first().copied().unwrap_or(0), self.module.metadata.reserve());
        let mut elements = vec![Some(node)];
        let is_full = if self.has(Quirk::UnrollMeansFull) {
            mask == LoopControl::UNROLL.bits()
        } else {
            mask == (LoopControl::UNROLL | LoopControl::PARTIAL_COUNT).bits() && words == [1]
        };
        if is_full {
            let name = self.module.metadata.string("llvm.loop.unroll.full");
            elements.push(Some(self.module.metadata.tuple([name])));
        }
        for entry in grammar::table("LoopControl").parts(mask).flatten().filter(|_| !is_full) {
            let value = words.split_off(..entry.operands().len()).and_then(|values| values.first().copied());
            if let Some(name) = table::left(&table::LOOP_HINTS, LoopControl::from_bits_retain(entry.number)) {
                let parts =
                    [Some(self.module.metadata.string(name)), value.map(|value| self.number_node(Type::I32, value))];
                elements.push(Some(self.module.metadata.tuple(parts.into_iter().flatten())));
            }
        }
        self.module.metadata.replace(node, Metadata::Tuple { distinct: true, elements });
        let kind = self.module.metadata.kind("llvm.loop");
        self.function.blocks[latch]
            .insts
            .last()
            .copied()
            .into_iter()
            .for_each(|branch| self.function[branch].attachments.set(kind, node));
    }

    /// LLVM's instruction for one that takes two values as they are.
    fn binary_operation(&self, opcode: Spv) -> Option<Op> {
        match opcode {
            Spv::LogicalAnd => Some(Op::Binary(And)),
            Spv::LogicalOr => Some(Op::Binary(Or)),
            Spv::LogicalEqual | Spv::LogicalNotEqual => table::left(&table::TRUTH_PREDICATES, opcode).map(Op::ICmp),
            Spv::PtrEqual | Spv::PtrNotEqual => table::left(&table::POINTER_PREDICATES, opcode).map(Op::ICmp),
            Spv::Ordered | Spv::Unordered | Spv::LessOrGreater if self.has(Quirk::CallsOrderingTests) => None,
            _ => table::left(&table::BINARY, opcode)
                .map(Op::Binary)
                .or_else(|| table::left(&table::INT_PREDICATES, opcode).map(Op::ICmp))
                .or_else(|| table::left(&table::FLOAT_PREDICATES, opcode).map(Op::FCmp)),
        }
    }

    pub(super) fn operation(&mut self, instruction: &Words) -> Outcome {
        let (opcode, ids) = (instruction.opcode, instruction.operands);
        let ty = if instruction.result_type == 0 { Type::VOID } else { self.ty(instruction.result_type)? };
        let is_plain = !matches!(self.module.types[ty], TypeKind::Target { .. });
        if is_plain
            && let &[left, right] = ids
            && let Some(op) = self.binary_operation(opcode)
        {
            let (left, mut right) = (self.value(left)?, self.value(right)?);
            if matches!(op, Op::Binary(Shl | LShr | AShr)) && self.type_of(right) != ty {
                right = match self.module.as_int(right).filter(|_| self.module.types.int_bits(ty).is_some()) {
                    Some(amount) => self.module.int(ty, amount as i64).into(),
                    None => self.b().resize(right, ty, false),
                };
            }
            let operands = [left, right].map(|value| {
                if matches!(opcode, Spv::PtrEqual | Spv::PtrNotEqual) {
                    self.b().cast(CastOp::PtrToInt, value, Type::I64)
                } else {
                    value
                }
            });
            if let (Op::Binary(_), [Value::Const(left), Value::Const(right)], true) =
                (&op, operands, self.has(Quirk::FoldsConstants))
                && operands.iter().all(|&operand| self.type_of(operand) == ty)
                && let Some(folded) = lanewise_llvm_io::fold(&mut self.module, &op, ty, &[left, right])
            {
                return Ok(Some(folded.into()));
            }
            return Ok(Some(self.b().op(op, &operands)));
        }
        match self.control(opcode, ids, ty)? {
            None => self.memory(instruction, ty),
            done => Ok(done),
        }
    }

    fn control(&mut self, opcode: Spv, ids: &[u32], ty: Type) -> Outcome {
        let (op, operands) = match (opcode, ids) {
            (Spv::Return, _) => (Op::Ret, Operands::new()),
            (Spv::ReturnValue, [_]) => (Op::Ret, self.values(ids)?),
            (Spv::Unreachable, _) => (Op::Unreachable, Operands::new()),
            (Spv::Branch, &[target]) => (Op::Br, Operands::from_slice(&[self.label(target)?])),
            (Spv::BranchConditional, &[condition, first, second, ..]) => {
                (Op::Br, [self.value(condition)?, self.label(first)?, self.label(second)?].into())
            }
            (Spv::Switch, [selector, default, cases @ ..]) => {
                let mut operands = Operands::from_slice(&[self.value(*selector)?, self.label(*default)?]);
                let ty = self.type_of(operands[0]);
                let Some(bits) = self.module.types.int_bits(ty) else { return invalid("a switch needs an integer") };
                for case in cases.chunks_exact(1 + bits.div_ceil(32) as usize) {
                    let value = if bits > 32 { u64::from(case[1]) << 32 } else { 0 } | u64::from(case[0]);
                    operands.extend([self.module.int(ty, value as i64).into(), self.label(case[case.len() - 1])?]);
                }
                (Op::Switch, operands)
            }
            (Spv::Phi, _) => {
                let mut operands = Operands::new();
                for pair in ids.chunks_exact(2) {
                    // A value that takes an instruction to make is made in the predecessor.
                    let (label, here) = (self.label(pair[1])?, self.block);
                    self.block = if self.definition(pair[0])?.opcode == Spv::ConstantSampler {
                        self.function.layout[0]
                    } else {
                        here
                    };
                    let terminator =
                        if self.block == here { None } else { self.function.blocks[self.block].insts.pop() };
                    operands.extend([self.value(pair[0])?, label]);
                    self.function.blocks[self.block].insts.extend(terminator);
                    self.block = here;
                }
                (Op::Phi, operands)
            }
            (Spv::FunctionCall, [callee, arguments @ ..]) => {
                let callee = self.constant(*callee).map(|address| self.module.global_behind(address))?;
                let Some(callee) = callee.filter(|&id| self.module[id].as_function().is_some()) else {
                    return invalid("a call needs a function");
                };
                let arguments = self.values(arguments)?;
                return Ok(Some(self.call(callee, &arguments)));
            }
            _ => return Ok(None),
        };
        Ok(Some(self.b().typed(op, ty, &operands)))
    }

    /// The call repeats the function's attributes.
    pub(super) fn call(&mut self, callee: GlobalId, arguments: &[Value]) -> Value {
        let mut call = self.module.call(callee, arguments);
        let is_helper = self.module[callee].name.starts_with("spirv.llvm_")
            && !self.module[callee].name.starts_with("spirv.llvm_mem");
        if let Some((call, function)) = call.op.as_call_mut().zip(self.module[callee].as_function()) {
            (call.convention, call.attributes) =
                if is_helper { Default::default() } else { (function.convention, function.attributes) };
        }
        let location = self.location.or(self.debug.fallback);
        Builder { location, ..self.b() }.push(call)
    }

    /// An intrinsic that is overloaded on the types of the arguments in `overloads`.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        overloads: std::ops::Range<usize>,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let plain = |reader: &mut Self, value: Value| match reader.module.types.address_space(reader.type_of(value)) {
            Some(space) if !reader.has(Quirk::TypedPointers) => reader.module.types.pointer(None, space),
            _ => reader.type_of(value),
        };
        let types: Vec<Type> = arguments.iter().map(|&value| plain(self, value)).collect();
        let (name, signature) =
            (self.module.intrinsic_name(name, &types[overloads]), self.module.types.function(result, types));
        let callee = *self
            .declared
            .entry((name, signature))
            .or_insert_with_key(|(name, _)| self.module.add_function(name.as_str(), signature));
        self.b().call(callee, arguments)
    }
}
