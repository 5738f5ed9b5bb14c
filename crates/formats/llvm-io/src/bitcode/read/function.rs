//! The bodies of functions.

use super::constants::{binary, comparison, flags};
use super::*;
use crate::bitcode::decode_signed;

/// The first word of a `switch` with ranges, which 3.2 and 3.3 wrote.
const RANGED_SWITCH: u64 = 0x4b5;

#[derive(Default)]
struct Progress {
    /// The index of the block that is being filled.
    block: usize,
    /// The instructions that have records, in order, each with its block.
    insts: Vec<(Inst, Block)>,
    location: Option<Md>,
    bundles: Vec<(Text, u32)>,
    bundled: Vec<Value>,
}

impl Reader<'_> {
    pub(super) fn function_block(&mut self, mut scope: Scope) -> Option<()> {
        let id = self.bodies.pop_front()?;
        self.function = std::mem::take(self.module[id].as_function_mut()?);
        let values = self.values.len();
        let metadata = self.metadata.len();
        self.values.extend((0..self.function.parameters.len() as u32).map(Value::Argument));
        let mut progress = Progress::default();
        let mut record = Vec::new();
        loop {
            match self.cursor.next(&mut scope, &mut record)? {
                Entry::End => break,
                Entry::Record(code) => self.function_record(id, &mut progress, code, &record)?,
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => self.constants(inner)?,
                    block::METADATA => self.metadata_block(inner)?,
                    block::SYMBOLS => self.symbols(inner)?,
                    block::ATTACHMENTS => self.records(inner, |reader, _, record| {
                        let (inst, pairs) = record.split_at(record.len() % 2);
                        let mut attachments = reader.attachments(pairs)?;
                        match inst.first() {
                            Some(&index) => {
                                attachments.retain(|(kind, _)| *kind != MdKind::DBG);
                                reader.function[progress.insts.get(index as usize)?.0].attachments.0 = attachments;
                            }
                            None => reader.module[id].attachments.0 = attachments,
                        }
                        Some(())
                    })?,
                    _ => self.cursor.skip(inner),
                },
            }
        }
        let is_whole = progress.block == self.function.layout.len() && progress.block > 0;
        (is_whole && self.awaited_values.is_empty() && self.awaited_metadata.is_empty()).then_some(())?;
        // Memory that the next function can use again saves page faults, and so does some room for a pass to add to.
        self.function.insts.shrink_to_fit();
        self.function.insts.reserve_exact(self.function.insts.len() / 6);
        self.function.blocks.shrink_to_fit();
        self.values.truncate(values);
        self.metadata.truncate(metadata);
        *self.module[id].as_function_mut()? = std::mem::take(&mut self.function);
        Some(())
    }

    fn function_record(&mut self, id: GlobalId, progress: &mut Progress, code: u32, record: &[u64]) -> Option<()> {
        let words = &mut Words(record);
        match code {
            // DECLAREBLOCKS
            1 => (0..words.next().filter(|&count| count <= self.cursor.bits_left() as u64 / 8)?)
                .for_each(|_| _ = self.function.append_block("")),
            // DEBUG_LOC_AGAIN, DEBUG_LOC
            33 | 35 => {
                if code == 35 {
                    let line = words.next()?;
                    let column = words.next()?;
                    let scope = self.node_or_null(words.next()?)?;
                    let location = scope.and_then(|scope| self.location(line, column, scope, words.0));
                    progress.location =
                        location.map(|location| self.module.metadata.intern(Metadata::Location(location)));
                }
                self.function[progress.insts.last()?.0].location = progress.location;
            }
            // OPERAND_BUNDLE
            55 => {
                let tag = self.bundle_tags.get(words.next()? as usize)?.clone();
                let before = progress.bundled.len();
                while !words.0.is_empty() {
                    progress.bundled.push(self.typed_operand(words)?);
                }
                progress.bundles.push((tag, (progress.bundled.len() - before) as u32));
            }
            60 => {} // BLOCKADDR_USERS
            61..=66 => {
                // A debug record stands in front of the instruction that was read last.
                let call = self.debug_record(code, words)?;
                let call = self.function.insts.push(call);
                let insts = &mut self.function.blocks[progress.insts.last()?.1].insts;
                insts.insert(insts.len() - 1, call);
            }
            _ => {
                let block = *self.function.layout.get(progress.block)?;
                let mut instruction = self.instruction(id, block, code, words)?;
                if let Some(call) = instruction.op.as_call_mut().filter(|_| !progress.bundles.is_empty()) {
                    call.bundles = std::mem::take(&mut progress.bundles);
                    instruction.operands.extend(progress.bundled.drain(..));
                }
                progress.block += usize::from(instruction.op.is_terminator());
                let has_result = instruction.ty != Type::VOID;
                let awaited = has_result && !self.awaited_values.is_empty();
                let inst = match awaited.then(|| self.awaited_values.remove(&(self.values.len() as u32))).flatten() {
                    Some(inst) => (std::mem::replace(&mut self.function[inst], instruction).ty
                        == self.function[inst].ty)
                        .then_some(inst)?,
                    None => self.function.insts.push(instruction),
                };
                self.function.blocks[block].insts.push(inst);
                progress.insts.push((inst, block));
                self.values.extend(has_result.then_some(Value::Inst(inst)));
            }
        }
        Some(())
    }

    /// A value that comes later needs its type.
    pub(super) fn value_by_number(&mut self, number: u32, ty: Option<Type>) -> Option<Value> {
        if ty == Some(Type::METADATA) {
            return self.metadata_operand(number.into());
        }
        if let Some(&value) = self.values.get(number as usize) {
            return Some(value);
        }
        let ty = ty.filter(|_| !self.function.is_declaration())?;
        let placeholder = || self.function.insts.push(Instruction::new(Op::Unreachable, ty, []));
        Some(Value::Inst(*self.awaited_values.entry(number).or_insert_with(placeholder)))
    }

    /// From module version 1, operands count back from the next value.
    fn absolute(&self, word: u64) -> u32 {
        if self.version == 0 { word as u32 } else { (self.values.len() as u32).wrapping_sub(word as u32) }
    }

    fn operand(&mut self, words: &mut Words, ty: Type) -> Option<Value> {
        if ty == Type::LABEL {
            return self.label(words);
        }
        self.value_by_number(self.absolute(words.next()?), Some(ty))
    }

    /// An operand that is followed by its type if it comes later.
    fn typed_operand(&mut self, words: &mut Words) -> Option<Value> {
        let number = self.absolute(words.next()?);
        match self.values.get(number as usize) {
            Some(&value) => Some(value),
            None => self.value_by_number(number, Some(self.ty(words.next()?)?)),
        }
    }

    fn typed_operands(&mut self, words: &mut Words, operands: &mut Operands) -> Option<()> {
        while !words.0.is_empty() {
            operands.push(self.typed_operand(words)?);
        }
        Some(())
    }

    fn label(&self, words: &mut Words) -> Option<Value> {
        self.function.layout.get(words.next()? as usize).map(|&block| block.into())
    }

    fn labels(&self, words: &mut Words, count: u64, operands: &mut Operands) -> Option<()> {
        (0..count).try_for_each(|_| self.label(words).map(|label| operands.push(label)))
    }

    fn type_of(&self, value: Value) -> Type {
        self.module.type_of(&self.function, value)
    }

    fn instruction(&mut self, id: GlobalId, block: Block, code: u32, words: &mut Words) -> Option<Instruction> {
        let mut operands = Operands::new();
        let mut ty = None;
        let mut flag_word = None;
        // These start with a value, whose type is `first`.
        if matches!(code, 2 | 3 | 5..=9 | 26..=29 | 39 | 56 | 58) {
            operands.push(self.typed_operand(words)?);
        }
        let first = operands.first().map_or(Type::VOID, |&value| self.type_of(value));
        if matches!(code, 2 | 5 | 8 | 9 | 28 | 29) {
            operands.push(self.operand(words, first)?);
        }
        let op = match code {
            2 => binary(&self.module.types, words.next()?, first)?,
            3 => {
                let to = *ty.insert(self.ty(words.next()?)?);
                let mut op = Op::Cast(CastOp::from_code(words.next()?)?);
                crate::upgrade::bitcast_between_spaces(&self.module, &self.function, &mut op, &operands, to);
                op
            }
            4 | 30 | 43 => {
                flag_word = Some(if code == 43 { words.next()? } else { (code == 30).into() });
                let source = if code == 43 { Some(self.ty(words.next()?)?) } else { None };
                self.typed_operands(words, &mut operands)?;
                let types = &self.module.types;
                Op::gep(source.or_else(|| types.pointee(types.scalar(self.type_of(*operands.first()?))))?)
            }
            5 | 29 => {
                operands.insert(0, if code == 5 { self.operand(words, Type::I1)? } else { self.typed_operand(words)? });
                Op::Select
            }
            6..=8 => {
                if code == 7 {
                    operands.push(self.operand(words, self.module.types.scalar(first))?);
                }
                // Up to 3.4 the index was an `i32`, and its type was never written.
                operands.push(if words.0.len() == 1 {
                    self.operand(words, Type::I32)?
                } else {
                    self.typed_operand(words)?
                });
                [Op::ExtractElement, Op::InsertElement, Op::ShuffleVector][code as usize - 6].clone()
            }
            9 | 28 => comparison(words.next()?)?,
            26 | 27 => {
                if code == 27 {
                    operands.push(self.typed_operand(words)?);
                }
                let indices = std::mem::take(&mut words.0).iter().map(|&index| index as u32).collect();
                if code == 26 { Op::ExtractValue(indices) } else { Op::InsertValue(indices) }
            }
            56 => words.next().filter(|&operation| operation == 0).map(|_| Op::FNeg)?,
            58 => Op::Freeze,
            16 => {
                let ty = *ty.insert(self.ty(words.next()?)?);
                while words.0.len() >= 2 {
                    let word = words.next()?;
                    let number = self.absolute(if self.version == 0 { word } else { decode_signed(word) as u64 });
                    operands.extend([self.value_by_number(number, Some(ty))?, self.label(words)?]);
                }
                Op::Phi
            }
            23 => {
                let list = self.ty(words.next()?)?;
                operands.push(self.operand(words, list)?);
                ty = Some(self.ty(words.next()?)?);
                Op::VaArg
            }
            13 | 34 | 57 => return self.call(code, words),
            19 | 20 | 24 | 36..=38 | 41 | 42 | 44..=46 | 59 => return self.memory(block, code, words),
            _ => return self.control(id, code, words, operands),
        };
        let ty = ty.or_else(|| self.module.result_type(&self.function, &op, &operands))?;
        let flags = flags(&self.module.types, &op, ty, flag_word.unwrap_or_else(|| words.or_zero()));
        Some(Instruction { operands, flags, ..Instruction::new(op, ty, []) })
    }

    fn control(&mut self, id: GlobalId, code: u32, words: &mut Words, mut operands: Operands) -> Option<Instruction> {
        let mut ty = Type::VOID;
        let mut flags = Flags::NONE;
        if matches!(code, 48..=52) {
            operands.push(self.operand(words, Type::TOKEN)?);
        }
        let op = match code {
            10 => {
                if !words.0.is_empty() {
                    operands.push(self.typed_operand(words)?);
                }
                Op::Ret
            }
            11 => {
                operands.push(self.label(words)?);
                if !words.0.is_empty() {
                    operands.push(self.label(words)?);
                    operands.insert(0, self.operand(words, Type::I1)?);
                }
                Op::Br
            }
            12 => {
                let is_ranged = words.0.first()? >> 16 == RANGED_SWITCH && words.next().is_some();
                let ty = self.ty(words.next()?)?;
                operands.extend([self.operand(words, ty)?, self.label(words)?]);
                if is_ranged {
                    self.ranged_cases(ty, words, &mut operands)?;
                }
                while let Some(number) = words.next() {
                    operands.extend([*self.values.get(number as usize)?, self.label(words)?]);
                }
                Op::Switch
            }
            15 => Op::Unreachable,
            31 => {
                let ty = self.ty(words.next()?)?;
                operands.push(self.operand(words, ty)?);
                self.labels(words, words.0.len() as u64, &mut operands)?;
                Op::IndirectBr
            }
            39 => Op::Resume,
            40 | 47 => {
                ty = self.ty(words.next()?)?;
                if code == 40 {
                    self.function.personality = Some(self.typed_operand(words)?.as_const()?);
                }
                flags = Flags::CLEANUP.when(words.next()? != 0);
                for _ in 0..words.next()? {
                    operands.push(words.next().and_then(|_kind| self.typed_operand(words))?);
                }
                Op::LandingPad
            }
            48 if words.0.is_empty() => Op::CleanupRet,
            48 | 49 => {
                operands.push(self.label(words)?);
                if code == 48 { Op::CleanupRet } else { Op::CatchRet }
            }
            50 | 51 => {
                ty = Type::TOKEN;
                words.next().and_then(|_count| self.typed_operands(words, &mut operands))?;
                if code == 50 { Op::CatchPad } else { Op::CleanupPad }
            }
            52 => {
                ty = Type::TOKEN;
                let has_unwind = words.next()? < words.0.len() as u64;
                self.labels(words, words.0.len() as u64, &mut operands)?;
                Op::CatchSwitch { has_unwind }
            }
            _ => {
                let what = format!("the instruction with code {code} in @{}", self.module[id].name);
                return self.refuse(Diagnostic::unsupported(what));
            }
        };
        Some(Instruction { operands, flags, ..Instruction::new(op, ty, []) })
    }

    /// The ranges were never used for more than single values.
    fn ranged_cases(&mut self, ty: Type, words: &mut Words, operands: &mut Operands) -> Option<()> {
        let bits = self.module.types.int_bits(ty)?;
        for _ in 0..words.next()? {
            let mut values = Vec::new();
            for _ in 0..words.next()? {
                words.next().filter(|&is_single| is_single == 1)?;
                let length = if bits > 64 { words.next()? as usize } else { 1 };
                values.push(self.integer(ty, words.0.split_off(..length)?));
            }
            let target = self.label(words)?;
            operands.extend(values.into_iter().flat_map(|value| [value.into(), target]));
        }
        Some(())
    }

    fn ordering(&self, words: &mut Words) -> Option<Access> {
        let ordering = Ordering::from_code(words.next()?)?;
        let scope = words.next()?;
        // Before LLVM 5 there were only two scopes, and no table of them.
        let scope = self.sync_scopes.get(scope as usize).copied().unwrap_or(SyncScope(scope.min(1) as u8));
        Some(Access { align: Align::NONE, ordering, scope })
    }

    fn memory(&mut self, block: Block, code: u32, words: &mut Words) -> Option<Instruction> {
        if code == 36 {
            let access = self.ordering(words)?;
            return Some(Instruction::new(Op::Fence(access.ordering, access.scope), Type::VOID, []));
        }
        if code == 19 {
            let (ty, _, count, bits) = (self.ty(words.next()?)?, words.next()?, words.next()?, words.next()?);
            let allocated = if bits & 64 != 0 { ty } else { self.module.types.pointee(ty)? };
            let count = self.values.get(count as usize).copied()?;
            let space = words.next().map_or(self.layout.alloca_space, |space| space as u32 & 0xff_ffff);
            let op = Op::Alloca { allocated, align: align(bits & 31 | (bits >> 8 & 7) << 5)? };
            let flags = Flags::INALLOCA.when(bits & 32 != 0) | Flags::SWIFTERROR.when(bits & 128 != 0);
            return Some(Instruction::new(op, self.module.pointer_to(allocated, space), [count]).with_flags(flags));
        }
        let pointer = self.typed_operand(words)?;
        let pointee = self.module.types.pointee(self.type_of(pointer));
        let is_atomic = matches!(code, 41 | 42 | 45);
        let plain_access = |reader: &Self, words: &mut Words| {
            let align = align(words.next()?)?;
            let flags = Flags::VOLATILE.when(words.next()? != 0);
            Some((if is_atomic { Access { align, ..reader.ordering(words)? } } else { Access::plain(align) }, flags))
        };
        if code == 20 || code == 41 {
            let has_type = words.0.len() == if is_atomic { 5 } else { 3 };
            let ty = if has_type { self.ty(words.next()?)? } else { pointee? };
            let (access, flags) = plain_access(self, words)?;
            return Some(Instruction::new(Op::Load(access), ty, [pointer]).with_flags(flags));
        }
        let value = if code >= 44 { self.typed_operand(words)? } else { self.operand(words, pointee?)? };
        let ty = self.type_of(value);
        if code == 38 || code == 59 {
            let operation = RmwOp::from_code(words.next()?)?;
            let flags = Flags::VOLATILE.when(words.next()? != 0);
            let access = self.ordering(words)?;
            let op = Op::AtomicRmw(operation, Access { align: align(words.or_zero())?, ..access });
            return Some(Instruction::new(op, ty, [pointer, value]).with_flags(flags));
        }
        if code == 37 || code == 46 {
            let new = self.operand(words, ty)?;
            let flags = Flags::VOLATILE.when(words.next()? != 0);
            let access = self.ordering(words)?;
            let failure =
                words.next().map_or(Some(crate::upgrade::failure_ordering(access.ordering)), Ordering::from_code)?;
            let weak = words.next();
            let op = Op::CmpXchg { access: Access { align: align(words.or_zero())?, ..access }, failure };
            let pair = Instruction::new(op, self.module.types.tuple(vec![ty, Type::I1], false), [pointer, value, new]);
            let pair = pair.with_flags(flags | Flags::WEAK.when(weak > Some(0)));
            // Up to 3.4 the result is the old value alone.
            return Some(match weak {
                Some(_) => pair,
                None => Instruction::new(Op::ExtractValue([0].into()), ty, [self.function.append(block, pair).into()]),
            });
        }
        let (access, flags) = plain_access(self, words)?;
        Some(Instruction::new(Op::Store(access), Type::VOID, [value, pointer]).with_flags(flags))
    }

    fn call(&mut self, code: u32, words: &mut Words) -> Option<Instruction> {
        let attributes = words.next()?;
        let bits = words.next()?;
        let has = |bit: u32| bits >> bit & 1 == 1;
        let mut targets = Operands::new();
        let mut flag_word = 0;
        match code {
            13 => self.labels(words, 2, &mut targets)?,
            57 => {
                targets.push(self.label(words)?);
                words.next().and_then(|count| self.labels(words, count, &mut targets))?;
            }
            _ if has(17) => flag_word = words.next()?,
            _ => {}
        }
        let signature = if has(if code == 13 { 13 } else { 15 }) { Some(self.ty(words.next()?)?) } else { None };
        let callee = self.typed_operand(words)?;
        let signature = signature.or(self.module.types.pointee(self.type_of(callee)))?;
        let mut operands = Operands::from_slice(&[callee]);
        while let Some(&ty) = self.module.types.signature(signature)?.parameters.get(operands.len() - 1) {
            operands.push(self.operand(words, ty)?);
        }
        self.typed_operands(words, &mut operands)?;
        let tail = [(14, TailKind::MustTail), (16, TailKind::NoTail), (0, TailKind::Tail)];
        let call = Box::new(Call {
            signature,
            attributes: self
                .typed_attributes(attributes, |reader, index| Some(reader.type_of(*operands.get(index + 1)?)))?,
            convention: CallingConvention((if code == 13 { bits } else { bits >> 1 }) as u16 & 0x3ff),
            tail: tail.into_iter().find(|(bit, _)| code == 34 && has(*bit)).map_or(TailKind::None, |(_, kind)| kind),
            argument_count: operands.len() as u32 - 1,
            bundles: Vec::new(),
        });
        operands.extend(targets);
        let op = match code {
            13 => Op::Invoke(call),
            57 => Op::CallBr(call),
            _ => Op::Call(call),
        };
        let ty = self.module.types.signature(signature)?.result;
        Some(Instruction {
            operands,
            flags: flags(&self.module.types, &op, ty, flag_word),
            ..Instruction::new(op, ty, [])
        })
    }

    fn debug_record(&mut self, code: u32, words: &mut Words) -> Option<Instruction> {
        let location = self.node(words.next()?)?;
        let (kind, order): (_, &[usize]) = match code {
            61 | 64 => ("value", &[2, 0, 1]),
            62 => ("declare", &[2, 0, 1]),
            63 => ("assign", &[2, 0, 1, 3, 5, 4]),
            65 => ("label", &[0]),
            _ => ("declare_value", &[2, 0, 1]),
        };
        let argument = |&index: &usize| match (code, index) {
            (64, 2) => self.typed_operand(&mut Words(words.0.get(2..)?)).and_then(|value| self.wrap(value)),
            _ => self.metadata_operand(*words.0.get(index)?),
        };
        let arguments: Operands = order.iter().map(argument).collect::<Option<_>>()?;
        let name = self.module.intrinsic_name(&format!("dbg.{kind}"), &[]);
        let callee = self.module.find(&name).unwrap_or_else(|| {
            let signature = self.module.types.function(Type::VOID, vec![Type::METADATA; arguments.len()]);
            self.module.add_function(name, signature)
        });
        Some(Instruction { location: Some(location), ..self.module.call(callee, &arguments) })
    }
}
