//! The bodies of functions: their blocks, values and names.
//!
//! Instructions are read in the module's order. A value that is used before its instruction gets a stand-in, which is
//! replaced at the function's end.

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
        let variable = self.b().at_entry(|b| b.alloca(ty, align));
        self.fresh_name(variable, name)
    }

    /// Names a value that SPIR-V has no id for, without taking a name from one that it has.
    pub(super) fn fresh_name(&mut self, value: Value, wanted: impl Into<Text>) -> Value {
        let wanted = wanted.into();
        let mut name = wanted.clone();
        if !name.is_empty() {
            let mut taken = self.taken_names.take().unwrap_or_else(|| self.names_in_body());
            while !taken.insert(name.clone()) {
                self.name_count += 1;
                name = wanted.with_suffix(self.name_count);
            }
            self.taken_names = Some(taken);
        }
        self.b().name(value, name)
    }

    fn names_in_body(&self) -> rustc_hash::FxHashSet<Text> {
        let instructions = &self.binary.instructions;
        let from_start = &instructions[instructions.partition_point(|own| own.offset < self.body.start)..];
        from_start.iter().take_while(|own| self.body.contains(&own.offset)).map(|own| self.name(own.result)).collect()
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
                let ty = self.ty(instruction.result_type)?;
                let bits = self.word(mode << 1 | normalized | filter.wrapping_add(1) << 4);
                Ok(self.declared_call("__translate_sampler_initializer".into(), ty, &[bits], &[]))
            }
            (Spv::ConstantComposite, &[lane])
                if self.definition(instruction.result_type)?.opcode == Spv::TypeCooperativeMatrixKHR =>
            {
                let ty = self.ty(instruction.result_type)?;
                let lane = self.constant(lane)?;
                let symbol = format!("__spirv_ConstantComposite_R{}", self.mangled_matrix(ty));
                Ok(self.declared_call(symbol, ty, &[lane.into()], &[]))
            }
            _ => match self.meaning(id)? {
                Meaning::Value(value) => Ok(value),
                Meaning::Loaded(name) => self.ty(instruction.result_type).map(|ty| self.variable_value(name, None, ty)),
                Meaning::Sampled(..) => self.friendly(&instruction),
                Meaning::Builtin(..) => Err(self.builtin_address_needed()),
                _ => invalid(format_args!("the id {id} is not a value")),
            },
        }
    }

    pub(super) fn values(&mut self, ids: &[u32]) -> Result<Operands> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// Reading starts again, with the built-in variables as globals.
    pub(super) fn builtin_address_needed(&mut self) -> Diagnostic {
        self.needs_builtin_addresses = true;
        Diagnostic::unsupported("this use of a built-in variable's address")
    }

    pub(super) fn label(&mut self, id: u32) -> Result<Value> {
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
        let labels = body.iter().filter(|own| own.opcode == Spv::Label).count();
        self.function.insts.reserve_exact(body.len() - labels);
        self.function.blocks.reserve_exact(labels);
        let mut arguments = (0..self.function.parameters.len() as u32).map(Value::Argument);
        for instruction in body {
            self.meanings[instruction.result as usize] = match instruction.opcode {
                Spv::FunctionParameter => arguments.next().map_or(Meaning::Open, Meaning::Value),
                Spv::Label => Meaning::Value(self.function.append_block(self.name(instruction.result)).into()),
                _ => Meaning::Unknown,
            };
        }
        self.debug_enter(id, header.result)?;
        self.taken_names = None;
        self.name_count = 0;
        let mut is_inside = false;
        let mut merges = Vec::new();
        for instruction in body {
            self.origin = Origin::word(instruction.offset);
            match instruction.opcode {
                Spv::FunctionParameter | Spv::Nop | Spv::SelectionMerge => {}
                Spv::AliasDomainDeclINTEL | Spv::AliasScopeDeclINTEL | Spv::AliasScopeListDeclINTEL => {}
                _ if self.debug_position(instruction)? => {}
                Spv::Label => {
                    self.block = self.label(instruction.result)?.as_block().unwrap_or(self.block);
                    is_inside = true;
                    self.debug_start_block();
                }
                _ if !is_inside => return invalid("an instruction stands outside any block"),
                Spv::LoopMerge => merges.push((self.block, instruction)),
                _ => self.statement(instruction)?,
            }
        }
        self.finish_function(&merges)?;
        // Ids of this function mean nothing in the next.
        for instruction in body {
            self.meanings[instruction.result as usize] = Meaning::Open;
        }
        self.location = None;
        self.body = 0..0;
        self.module[id].kind = GlobalKind::Function(Box::new(std::mem::take(&mut self.function)));
        Ok(())
    }

    fn statement(&mut self, instruction: &Words) -> Result<()> {
        let first_new = self.function.insts.next_key();
        let Some(value) = self.operation(instruction)?.filter(|_| instruction.result != 0) else { return Ok(()) };
        let id = instruction.result;
        let stated = self.ty(instruction.result_type)?;
        let made = self.type_of(value);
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
            self.apply_flags(inst, id);
            for (name, decoration, _) in aliasing::ALIAS_LISTS {
                let list = self.decorated(id, decoration).find_map(|words| words.first().copied());
                list.map_or(Ok(()), |list| self.attach_alias_list(inst, name, list))?;
            }
        }
        Ok(())
    }

    /// Turns the decorations of `id` into the flags that `inst` can have.
    fn apply_flags(&mut self, inst: Inst, id: u32) {
        let made = self.function[inst].ty;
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
        let mut repeats: FxHashMap<(Block, Block), usize> = FxHashMap::default();
        let mut predecessors: SecondaryMap<Block, smallvec::SmallVec<[Block; 4]>> = SecondaryMap::new();
        predecessors.resize(function.blocks.len());
        for &from in &function.layout {
            for to in function.successors(from) {
                if predecessors[to].last() == Some(&from) {
                    *repeats.entry((from, to)).or_default() += 1;
                }
                predecessors[to].push(from);
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for (block, data) in &function.blocks {
            for &inst in &data.insts {
                if function.insts[inst].op != Op::Phi {
                    continue;
                }
                seen.clear();
                let pairs = function.insts[inst].pairs().filter(|pair| seen.insert(*pair));
                let repeated = pairs.flat_map(|(value, from)| {
                    std::iter::repeat_n([value, from.into()], 1 + repeats.get(&(from, block)).copied().unwrap_or(0))
                });
                function.insts[inst].operands = repeated.flatten().collect();
            }
        }
        for &(header, merge) in merges {
            let latches = predecessors[header].iter().copied().filter(|&from| from >= header);
            let marked: Vec<Block> = if self.has(Quirk::LoopHintsOnHeader) { vec![header] } else { latches.collect() };
            for block in marked {
                self.loop_hints(block, &merge.operands[2..]);
            }
        }
        self.function.make_names_unique();
        Ok(())
    }

    fn loop_hints(&mut self, latch: Block, mut words: &[u32]) {
        let mask = words.split_off_first().copied().unwrap_or(0);
        let node = self.module.metadata.reserve();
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
        if let Some(branch) = self.function.blocks[latch].insts.last().copied() {
            self.function[branch].attachments.set(kind, node);
        }
    }
}
