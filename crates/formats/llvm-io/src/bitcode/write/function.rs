//! The bodies of functions.

use super::constants::flag_word;
use super::*;

struct Body<'w, 'a> {
    writer: &'w mut Writer<'a>,
    function: &'a Function,
    first_argument: u32,
    values: SecondaryMap<Inst, u32>,
    blocks: SecondaryMap<Block, u32>,
    local_metadata: SecondaryMap<LocalMd, Option<u32>>,
    /// The number that the next result gets.
    next: u32,
    record: Vec<u64>,
}

impl<'a> Writer<'a> {
    pub(super) fn function(&mut self, global: &Global, function: &'a Function) {
        let first_argument = self.constants.order.len() as u32;
        let next = first_argument + function.parameters.len() as u32;
        let mut values = SecondaryMap::new();
        let mut blocks = SecondaryMap::new();
        values.resize(function.insts.len());
        blocks.resize(function.blocks.len());
        let results = function.instructions().filter(|(_, instruction)| instruction.ty != Type::VOID);
        results.zip(next..).for_each(|((inst, _), number)| values[inst] = number);
        function.layout.iter().zip(0..).for_each(|(&block, number)| blocks[block] = number);
        self.sink.record(1, &[function.layout.len() as u64]); // DECLAREBLOCKS
        let local_metadata = SecondaryMap::new();
        let mut body =
            Body { writer: self, function, first_argument, values, blocks, local_metadata, next, record: Vec::new() };
        body.local_metadata();
        body.instructions();
        body.names();
        body.attachments(global);
    }
}

impl Body<'_, '_> {
    fn number(&mut self, value: Value) -> u32 {
        match value {
            Value::Inst(inst) => self.values[inst],
            Value::Argument(index) => self.first_argument + index,
            Value::Const(constant) => self.writer.constant(constant) as u32,
            Value::Block(block) => self.blocks[block],
            Value::Metadata(node) => self.writer.node(node) as u32,
            Value::LocalMetadata(local) => self.local_metadata[local].unwrap_or(0),
        }
    }

    fn word(&mut self, word: impl Into<u64>) -> &mut Self {
        self.record.push(word.into());
        self
    }

    fn ty(&mut self, ty: Type) -> &mut Self {
        let number = self.writer.ty(ty);
        self.word(number)
    }

    fn type_of(&mut self, value: Value) -> &mut Self {
        self.ty(self.writer.module.type_of(self.function, value))
    }

    fn absolute(&mut self, value: Value) -> &mut Self {
        let number = self.number(value);
        self.word(number)
    }

    /// A value by its distance back, or a block by its number.
    fn plain(&mut self, value: Value) -> &mut Self {
        let number = self.number(value);
        self.word(if matches!(value, Value::Block(_)) { number } else { self.next.wrapping_sub(number) })
    }

    /// A value, and its type if it comes later.
    fn typed(&mut self, value: Value) -> &mut Self {
        let number = self.number(value);
        self.word(self.next.wrapping_sub(number));
        if number >= self.next { self.type_of(value) } else { self }
    }

    fn all(&mut self, values: &[Value], each: fn(&mut Self, Value) -> &mut Self) -> &mut Self {
        values.iter().fold(self, |body, &value| each(body, value))
    }

    fn flags(&mut self, instruction: &Instruction) -> &mut Self {
        match flag_word(&instruction.op, instruction.flags) {
            0 => self,
            word => self.word(word),
        }
    }

    fn ordering(&mut self, access: &Access) -> &mut Self {
        self.word(access.ordering as u8).word(access.scope.0)
    }

    fn emit(&mut self, code: u32) {
        self.writer.sink.record(code, &self.record);
        self.record.clear();
    }

    fn local_metadata(&mut self) {
        let function = self.function;
        if function.local_metadata.is_empty() {
            return;
        }
        let start = self.writer.sink.open(block::METADATA);
        let mut numbers = self.writer.nodes.order.len() as u32..;
        for operand in function.instructions().flat_map(|(_, instruction)| &instruction.operands) {
            let &Value::LocalMetadata(local) = operand else { continue };
            let LocalMetadata { is_list, values } = &function.local_metadata[local];
            values.iter().for_each(|&value| self.type_of(value).absolute(value).emit(2));
            if *is_list {
                self.record.extend(numbers.by_ref().take(values.len()).map(u64::from));
                self.emit(46);
            }
            self.local_metadata[local] = numbers.next();
        }
        self.writer.sink.close(start);
    }

    fn instructions(&mut self) {
        let mut last_location = None;
        for (_, instruction) in self.function.instructions() {
            self.instruction(instruction);
            self.next += u32::from(instruction.ty != Type::VOID);
            let Some(location) = instruction.location.and_then(|node| self.writer.module.metadata.as_location(node))
            else {
                continue;
            };
            if std::mem::replace(&mut last_location, instruction.location) == instruction.location {
                self.emit(33); // DEBUG_LOC_AGAIN
            } else {
                let scope = self.writer.node_or_null(Some(location.scope));
                self.word(location.line).word(location.column).word(scope);
                self.writer.location_tail(location, &mut self.record);
                self.emit(35);
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { op, ty, flags, operands, .. } = instruction;
        let volatile = flags.has(Flags::VOLATILE);
        let is_old = self.writer.dialect == Dialect::V7;
        match op {
            Op::Ret => self.all(operands, Self::typed).emit(10),
            Op::Br if operands.len() == 1 => self.plain(operands[0]).emit(11),
            Op::Br => self.all(&operands[1..], Self::plain).plain(operands[0]).emit(11),
            Op::Switch => self.type_of(operands[0]).plain(operands[0]).all(&operands[1..], Self::absolute).emit(12),
            Op::IndirectBr => self.type_of(operands[0]).all(operands, Self::plain).emit(31),
            Op::Unreachable => self.emit(15),
            Op::FNeg => self.typed(operands[0]).word(0u8).flags(instruction).emit(56),
            Op::Freeze => self.typed(operands[0]).emit(58),
            Op::Binary(code) => {
                self.typed(operands[0]).plain(operands[1]).word(*code as u8 & 15).flags(instruction).emit(2)
            }
            Op::Cast(code) => self.typed(operands[0]).ty(*ty).word(*code as u8).flags(instruction).emit(3),
            Op::ICmp(code) => self.typed(operands[0]).plain(operands[1]).word(*code as u8).flags(instruction).emit(28),
            Op::FCmp(code) => self.typed(operands[0]).plain(operands[1]).word(*code as u8).flags(instruction).emit(28),
            Op::Select => self.typed(operands[1]).plain(operands[2]).typed(operands[0]).flags(instruction).emit(29),
            Op::Phi => {
                self.ty(*ty);
                for pair in operands.chunks(2) {
                    let distance = i64::from(self.next) - i64::from(self.number(pair[0]));
                    self.word(encode_signed(distance)).plain(pair[1]);
                }
                self.flags(instruction).emit(16);
            }
            Op::Alloca { allocated, align } => {
                let marks =
                    u64::from(flags.has(Flags::INALLOCA)) << 5 | 1 << 6 | u64::from(flags.has(Flags::SWIFTERROR)) << 7;
                let align = u64::from(align.0 & 31) | u64::from(align.0 >> 5) << 8;
                self.ty(*allocated).type_of(operands[0]).absolute(operands[0]).word(marks | align);
                // The result's type must be in the table for LLVM 14.
                self.writer.ty(*ty);
                let space = self.writer.module.types.address_space(*ty);
                self.record.extend(space.filter(|&space| space != self.writer.layout.alloca_space).map(u64::from));
                self.emit(19);
            }
            Op::Load(access) | Op::Store(access) => {
                let (plain, atomic) = if matches!(op, Op::Load(_)) { (20, 41) } else { (44, 45) };
                if plain == 20 {
                    self.typed(operands[0]).ty(*ty)
                } else {
                    self.typed(operands[1]).typed(operands[0])
                };
                self.word(access.align.0).word(volatile);
                if access.ordering == Ordering::NotAtomic {
                    self.emit(plain)
                } else {
                    self.ordering(access).emit(atomic)
                }
            }
            Op::GetElementPtr { source, .. } => {
                self.word(flag_word(op, *flags)).ty(*source).all(operands, Self::typed).emit(43)
            }
            Op::Fence(ordering, scope) => self.word(*ordering as u8).word(scope.0).emit(36),
            Op::CmpXchg { access, failure } => {
                self.all(&operands[..2], Self::typed).plain(operands[2]).word(volatile).ordering(access);
                self.word(*failure as u8).word(flags.has(Flags::WEAK));
                self.record.extend((access.align != Align::NONE).then_some(u64::from(access.align.0)));
                self.emit(46);
            }
            Op::AtomicRmw(code, access) => {
                self.typed(operands[0]).all(&operands[1..], if is_old { Self::plain } else { Self::typed });
                self.word(*code as u8).word(volatile).ordering(access);
                self.record.extend((access.align != Align::NONE).then_some(u64::from(access.align.0)));
                self.emit(if is_old { 38 } else { 59 });
            }
            Op::ExtractElement => self.all(operands, Self::typed).emit(6),
            Op::InsertElement => self.typed(operands[0]).plain(operands[1]).typed(operands[2]).emit(7),
            Op::ShuffleVector => self.typed(operands[0]).plain(operands[1]).typed(operands[2]).emit(8),
            Op::ExtractValue(indices) | Op::InsertValue(indices) => {
                self.all(operands, Self::typed).record.extend(indices.iter().map(|&index| u64::from(index)));
                self.emit(25 + operands.len() as u32);
            }
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => self.call(instruction, call),
            Op::VaArg => self.type_of(operands[0]).plain(operands[0]).ty(*ty).emit(23),
            Op::Resume => self.typed(operands[0]).emit(39),
            Op::LandingPad => {
                self.ty(*ty).word(flags.has(Flags::CLEANUP)).word(operands.len() as u64);
                for &clause in operands {
                    let module = self.writer.module;
                    let is_filter =
                        matches!(module.types[module.type_of(self.function, clause)], TypeKind::Array { .. });
                    self.word(is_filter).typed(clause);
                }
                self.emit(47);
            }
            Op::CleanupRet => self.all(operands, Self::plain).emit(48),
            Op::CatchRet => self.all(operands, Self::plain).emit(49),
            Op::CatchPad | Op::CleanupPad => {
                self.plain(operands[0]).word(operands.len() as u64 - 1).all(&operands[1..], Self::typed);
                self.emit(if *op == Op::CatchPad { 50 } else { 51 });
            }
            Op::CatchSwitch { has_unwind } => {
                let handlers = operands.len() as u64 - 1 - u64::from(*has_unwind);
                self.plain(operands[0]).word(handlers).all(&operands[1..], Self::plain).emit(52);
            }
        }
    }

    fn call(&mut self, instruction: &Instruction, call: &Call) {
        let bundled: usize = call.bundles.iter().map(|(_, count)| *count as usize).sum();
        let rest = &instruction.operands[1 + call.argument_count as usize..];
        let (targets, mut bundled) = rest.split_at(rest.len() - bundled);
        for (tag, count) in &call.bundles {
            let number = self.writer.bundle_tags.iter().position(|known| *known == tag).unwrap_or(0);
            self.word(number as u64)
                .all(bundled.split_off(..*count as usize).unwrap_or_default(), Self::typed)
                .emit(55);
        }
        let attributes = self.writer.attribute_list(call.attributes);
        let convention = u64::from(call.convention.0);
        self.word(attributes);
        let code = match instruction.op {
            Op::Invoke(_) => {
                self.word(convention | 1 << 13).all(targets, Self::plain);
                13
            }
            Op::CallBr(_) => {
                self.word(convention << 1 | 1 << 15).plain(targets[0]).word(targets.len() as u64 - 1);
                self.all(&targets[1..], Self::plain);
                57
            }
            _ => {
                let tail = [0, 1, 1 | 1 << 14, 1 << 16][call.tail as usize];
                self.word(convention << 1 | tail | 1 << 15 | u64::from(instruction.flags != Flags::NONE) << 17);
                self.flags(instruction);
                34
            }
        };
        let fixed =
            self.writer.module.types.signature(call.signature).map_or(0, |signature| signature.parameters.len());
        let (fixed, extra) = instruction.arguments().split_at(fixed);
        self.ty(call.signature)
            .typed(instruction.operands[0])
            .all(fixed, Self::plain)
            .all(extra, Self::typed)
            .emit(code);
    }

    fn names(&mut self) {
        let function = self.function;
        let parameters =
            (0..).zip(&function.parameters).map(|(index, parameter)| (Value::Argument(index), &parameter.name));
        let blocks = function.layout.iter().map(|&block| (block.into(), &function.blocks[block].name));
        let results = function.instructions().map(|(inst, instruction)| (inst.into(), &instruction.name));
        let start = self.writer.sink.open(block::SYMBOLS);
        self.writer.sink.define_bytes(1);
        for (value, name) in parameters.chain(blocks).chain(results).filter(|(_, name)| !name.is_empty()) {
            let number = self.number(value).into();
            self.writer.sink.bytes_record(
                if matches!(value, Value::Block(_)) { 2 } else { 1 },
                &[number],
                name.as_bytes(),
            );
        }
        self.writer.sink.close(start);
    }

    fn attachments(&mut self, global: &Global) {
        let own = (0..).zip(self.function.instructions()).map(|(index, (_, inst))| (Some(index), &inst.attachments));
        self.writer.block(block::ATTACHMENTS, |writer| {
            for (index, attachments) in
                [(None, &global.attachments)].into_iter().chain(own).filter(|(_, list)| !list.0.is_empty())
            {
                writer.sink.record(11, &writer.attachments(index, attachments));
            }
        });
    }
}
