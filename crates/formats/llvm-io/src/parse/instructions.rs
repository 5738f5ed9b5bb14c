//! The bodies of functions.

use super::*;
use crate::tables::attributes::{FUNCTION, PARAMETER, RESULT};

/// What a call names before its arguments, and so its type, are known.
enum Callee<'a> {
    Token(Token<'a>),
    Constant(Token<'a>, Const),
    Assembly(InlineAsm),
}

impl<'a> Parser<'a> {
    /// The key under which a local with this name, or with none, is defined.
    pub(super) fn local_key(&mut self, name: Option<Token<'a>>) -> Result<Key<'a>> {
        let name = name.filter(|name| !name.text.is_empty());
        let key = name.map_or(Key::Number(self.next_local), |name| name.key());
        if let Key::Number(number) = key {
            if number < self.next_local {
                let origin = name.map_or(self.token.origin, |name| name.origin);
                return fail(origin, format!("this value's number must be {} or more", self.next_local));
            }
            self.next_local = number.saturating_add(1);
        }
        Ok(key)
    }

    pub(super) fn body(&mut self, id: GlobalId) -> Result<()> {
        self.expect(b'{')?;
        self.current = Some(id);
        for (key, awaited) in self.awaited_blocks.remove(&id).unwrap_or_default() {
            self.function.blocks.push(BlockData::default());
            self.locals.entry(key).or_insert(Symbol { handle: awaited.handle.into(), pending: awaited.pending });
        }
        loop {
            self.block()?;
            while self.word() == "uselistorder" {
                self.skip_use_list_order()?;
            }
            if self.eat(b'}') {
                break;
            }
        }
        self.current = None;
        refuse_undefined(&self.locals, "value '%")
    }

    fn block(&mut self) -> Result<()> {
        let origin = self.token.origin;
        let label = (self.token.kind == Kind::Label).then(|| self.advance());
        let key = self.local_key(label)?;
        let name = key.name().into();
        let fresh = || Symbol { handle: self.function.blocks.push(BlockData::default()).into(), pending: Some(origin) };
        let symbol = self.locals.entry(key).or_insert_with(fresh);
        let (Some(_), Value::Block(block)) = (symbol.pending.take(), symbol.handle) else {
            return fail(origin, "this label's name is taken");
        };
        self.function.blocks[block].name = name;
        self.function.layout.push(block);
        while !self.statement(block)? {}
        Ok(())
    }

    /// Reads an instruction with its name and attachments, and says whether it ends the block.
    fn statement(&mut self, block: Block) -> Result<bool> {
        let origin = self.token.origin;
        let name = (self.token.kind == Kind::Local).then(|| self.advance());
        if name.is_some() {
            self.expect(b'=')?;
        }
        let mut instruction = self.instruction(block)?;
        instruction.origin = origin;
        while self.eat(b',') {
            match self.attachment()? {
                (MdKind::DBG, node) => instruction.location = Some(node),
                (kind, node) => instruction.attachments.set(kind, node),
            }
        }
        let is_terminator = instruction.op.is_terminator();
        if instruction.ty == Type::VOID {
            if name.is_some() {
                return fail(origin, "an instruction without a result cannot have a name");
            }
            self.function.append(block, instruction);
            return Ok(is_terminator);
        }
        let key = self.local_key(name)?;
        instruction.name = key.name().into();
        let defined = Symbol { handle: self.function.insts.next_key().into(), pending: None };
        let symbol = self.locals.entry(key).or_insert(defined);
        match (symbol.pending.take(), symbol.handle) {
            (None, handle) if handle == defined.handle => drop(self.function.append(block, instruction)),
            (None, _) => return fail(origin, "another value has this name"),
            (Some(first_use), earlier) => {
                let token = Token { origin: first_use, ..name.unwrap_or(self.token) };
                self.check_type(token, instruction.ty, self.type_of(earlier))?;
                let Value::Inst(inst) = earlier else { return fail(origin, "an instruction cannot give a label") };
                self.function[inst] = instruction;
                self.function.blocks[block].insts.push(inst);
            }
        }
        Ok(is_terminator)
    }

    fn label(&mut self) -> Result<Value> {
        self.expect_word("label")?;
        self.value(Type::LABEL)
    }

    fn then_value(&mut self) -> Result<Value> {
        self.expect(b',')?;
        self.typed_value()
    }

    fn bracketed(&mut self, item: impl FnMut(&mut Self) -> Result<Value>) -> Result<Vec<Value>> {
        self.expect(b'[')?;
        self.list(b']', item)
    }

    fn instruction(&mut self, block: Block) -> Result<Instruction> {
        let word = self.word();
        if let Some((mut op, flags)) = self.shared_operation(word)? {
            let (operands, ty) = self.shared_operands(&mut op, false)?;
            crate::upgrade::bitcast_between_spaces(&self.module, &self.function, &mut op, &operands, ty);
            return Ok(Instruction { operands, flags, ..Instruction::new(op, ty, []) });
        }
        match word {
            "load" | "store" | "volatile" | "alloca" | "fence" | "cmpxchg" | "atomicrmw" => return self.memory(block),
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => return self.call(),
            "" if self.token.kind == Kind::Hash => return self.debug_record(),
            _ => {}
        }
        let start = (self.lexer.clone(), self.advance());
        let void = |op, operands: &[Value]| Instruction::new(op, Type::VOID, operands.iter().copied());
        Ok(match word {
            "ret" => match self.ty()? {
                Type::VOID => void(Op::Ret, &[]),
                ty => void(Op::Ret, &[self.value(ty)?]),
            },
            "br" => match self.typed_value()? {
                target @ Value::Block(_) => void(Op::Br, &[target]),
                condition => void(Op::Br, &[condition, self.then_value()?, self.then_value()?]),
            },
            "switch" => {
                let mut operands = vec![self.typed_value()?, self.then_value()?];
                self.expect(b'[')?;
                while !self.eat(b']') {
                    operands.extend([self.typed_value()?, self.then_value()?]);
                }
                void(Op::Switch, &operands)
            }
            "indirectbr" => {
                let address = self.typed_value()?;
                self.expect(b',')?;
                void(Op::IndirectBr, &[vec![address], self.bracketed(Self::label)?].concat())
            }
            "unreachable" => void(Op::Unreachable, &[]),
            "phi" => {
                let flags = self.flags();
                let ty = self.value_type()?;
                let mut phi = Instruction::new(Op::Phi, ty, []).with_flags(flags);
                while (phi.operands.is_empty() || self.eat_operand_comma()) && self.eat(b'[') {
                    phi.operands.push(self.value(ty)?);
                    self.expect(b',')?;
                    phi.operands.push(self.value(Type::LABEL)?);
                    self.expect(b']')?;
                }
                phi
            }
            "freeze" => {
                let value = self.typed_value()?;
                Instruction::new(Op::Freeze, self.type_of(value), [value])
            }
            "va_arg" => {
                let list = self.typed_value()?;
                self.expect(b',')?;
                Instruction::new(Op::VaArg, self.value_type()?, [list])
            }
            "resume" => void(Op::Resume, &[self.typed_value()?]),
            "landingpad" => self.landing_pad()?,
            "catchswitch" | "catchpad" | "cleanuppad" | "catchret" | "cleanupret" => self.funclet(word)?,
            "unwind" => {
                let error = Diagnostic::unsupported("the `unwind` instruction, which LLVM 3.1 removed");
                return Err(error.at(start.1.origin.place()));
            }
            _ => {
                (self.lexer, self.token) = start;
                return self.expected("an instruction");
            }
        })
    }

    fn landing_pad(&mut self) -> Result<Instruction> {
        let mut pad = Instruction::new(Op::LandingPad, self.value_type()?, []);
        if self.eat_word("personality") {
            self.function.personality = Some(self.typed_constant()?);
        }
        pad.flags = Flags::CLEANUP.when(self.eat_word("cleanup"));
        while matches!(self.word(), "catch" | "filter") {
            let kind = self.advance();
            let clause = self.typed_constant()?;
            let is_array = matches!(self.module.types[self.module.constants.ty(clause)], TypeKind::Array { .. });
            if is_array != (kind.text == "filter") {
                return fail(kind.origin, format!("this '{}' clause has an invalid type", kind.text));
            }
            pad.operands.push(clause.into());
        }
        Ok(pad)
    }

    fn funclet(&mut self, word: &str) -> Result<Instruction> {
        self.expect_word(if word.ends_with("ret") { "from" } else { "within" })?;
        let mut operands = vec![self.value(Type::TOKEN)?];
        let unwind = |parser: &mut Self| {
            parser.expect_word("unwind")?;
            if parser.eat_word("to") { parser.expect_word("caller").map(|()| None) } else { parser.label().map(Some) }
        };
        let (op, ty) = match word {
            "catchswitch" => {
                operands.extend(self.bracketed(Self::label)?);
                let target = unwind(self)?;
                operands.extend(target);
                (Op::CatchSwitch { has_unwind: target.is_some() }, Type::TOKEN)
            }
            "catchret" => {
                self.expect_word("to")?;
                operands.push(self.label()?);
                (Op::CatchRet, Type::VOID)
            }
            "cleanupret" => {
                operands.extend(unwind(self)?);
                (Op::CleanupRet, Type::VOID)
            }
            _ => {
                operands.extend(self.bracketed(Self::typed_value)?);
                (if word == "catchpad" { Op::CatchPad } else { Op::CleanupPad }, Type::TOKEN)
            }
        };
        Ok(Instruction::new(op, ty, operands))
    }

    /// The scope and the ordering of an atomic operation.
    fn ordering(&mut self) -> Result<Access> {
        let origin = self.token.origin;
        let mut scope = if self.eat_word("singlethread") { SyncScope::SINGLE_THREAD } else { SyncScope::SYSTEM };
        if self.eat_word("syncscope") {
            let name = self.parenthesized(Self::string)?;
            scope = self.module.sync_scope(name.as_bytes()).map_or_else(|| fail(origin, "too many scopes"), Ok)?;
        }
        Ok(Access { align: Align::NONE, scope, ordering: self.need_keyword("an ordering", Ordering::from_keyword)? })
    }

    fn trailing_alignment(&mut self) -> Result<Align> {
        if !self.eat_operand_comma() {
            return Ok(Align::NONE);
        }
        self.expect_word("align")?;
        self.alignment()
    }

    fn access(&mut self, atomic: bool) -> Result<Access> {
        let access = if atomic { self.ordering()? } else { Access::plain(Align::NONE) };
        Ok(Access { align: self.trailing_alignment()?, ..access })
    }

    fn memory(&mut self, block: Block) -> Result<Instruction> {
        let mut flags = Flags::VOLATILE.when(self.eat_word("volatile"));
        let opcode = self.advance();
        let atomic = self.eat_word("atomic");
        let modifiers = [
            ("weak", Flags::WEAK),
            ("volatile", Flags::VOLATILE),
            ("inalloca", Flags::INALLOCA),
            ("swifterror", Flags::SWIFTERROR),
        ];
        while let Some(flag) = self.keyword(|word| crate::tables::lookup(&modifiers, word)) {
            flags |= flag;
        }
        let instruction = match opcode.text {
            "load" => {
                let origin = self.token.origin;
                let first = self.value_type()?;
                // Up to 3.6 there is only the pointer's type.
                let (ty, pointer) = match self.eat(b',') {
                    true => (first, self.typed_value()?),
                    false => {
                        self.module.has_implicit_types = true;
                        (self.pointee(first, origin)?, self.value(first)?)
                    }
                };
                Instruction::new(Op::Load(self.access(atomic)?), ty, [pointer])
            }
            "store" => {
                let operands = [self.typed_value()?, self.then_value()?];
                Instruction::new(Op::Store(self.access(atomic)?), Type::VOID, operands)
            }
            "alloca" => {
                let allocated = self.value_type()?;
                let mut count = None;
                let mut align = Align::NONE;
                let mut space = 0;
                while self.eat_operand_comma() {
                    if self.eat_word("align") {
                        align = self.alignment()?;
                    } else if let Some(named) = self.address_space()? {
                        space = named;
                    } else if count.replace(self.typed_value()?).is_some() {
                        return self.expected("'align' or 'addrspace'");
                    }
                }
                let count = count.unwrap_or_else(|| self.module.int(Type::I32, 1).into());
                Instruction::new(Op::Alloca { allocated, align }, self.module.pointer_to(allocated, space), [count])
            }
            "fence" => {
                let access = self.ordering()?;
                Instruction::new(Op::Fence(access.ordering, access.scope), Type::VOID, [])
            }
            "atomicrmw" => {
                let operation = self.need_keyword("an atomic operation", RmwOp::from_keyword)?;
                let operands = [self.typed_value()?, self.then_value()?];
                Instruction::new(Op::AtomicRmw(operation, self.access(true)?), self.type_of(operands[1]), operands)
            }
            "cmpxchg" => {
                let operands = [self.typed_value()?, self.then_value()?, self.then_value()?];
                let mut access = self.ordering()?;
                let value_type = self.type_of(operands[1]);
                let failure = self.keyword(Ordering::from_keyword);
                access.align = self.trailing_alignment()?;
                let op = Op::CmpXchg {
                    access,
                    failure: failure.unwrap_or(crate::upgrade::failure_ordering(access.ordering)),
                };
                let pair = Instruction::new(op, self.module.types.tuple(vec![value_type, Type::I1], false), operands);
                if failure.is_none() {
                    // Up to 3.4 there is one ordering, and the result is the old value alone.
                    let pair =
                        self.function.append(block, Instruction { origin: opcode.origin, ..pair.with_flags(flags) });
                    return Ok(Instruction::new(Op::ExtractValue([0].into()), value_type, [pair.into()]));
                }
                pair
            }
            _ => return fail(opcode.origin, "expected 'load' or 'store'"),
        };
        Ok(instruction.with_flags(flags))
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        let token = self.token;
        if self.eat_word("asm") {
            let [side_effects, align_stack, intel_dialect, unwinds] =
                ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
            let text = self.string()?;
            self.expect(b',')?;
            let signature = Type::VOID;
            let constraints = self.string()?;
            let assembly =
                InlineAsm { signature, text, constraints, side_effects, align_stack, intel_dialect, unwinds };
            return Ok(Callee::Assembly(assembly));
        }
        Ok(match (token.kind, token.text) {
            (Kind::Local | Kind::Global, _) | (Kind::Word, "null" | "undef" | "poison" | "zeroinitializer") => {
                Callee::Token(self.advance())
            }
            (Kind::Word, "dso_local_equivalent" | "no_cfi") => {
                let known = self.globals.get(&self.peek().key()).map(|symbol| self.module[symbol.handle].address);
                Callee::Constant(
                    token,
                    self.constant(known.map_or(Type::PTR, |known| self.module.constants.ty(known)))?,
                )
            }
            _ => Callee::Constant(token, self.expression()?),
        })
    }

    fn call(&mut self) -> Result<Instruction> {
        let tail = self.keyword(TailKind::from_keyword).unwrap_or_default();
        let opcode = self.word();
        if !self.take_if(tail == TailKind::None) {
            self.expect_word("call")?;
        }
        let flags = self.flags();
        let convention = self.convention()?;
        let mut attributes = AttributeList { result: self.attribute_set(RESULT, Type::VOID)?, ..Default::default() };
        let space = self.address_space()?.unwrap_or(self.layout.program_space);
        let written = self.ty()?;
        let callee = self.callee()?;
        let mut operands = Operands::from_slice(&[Value::Argument(0)]);
        let mut forwards = false;
        self.expect(b'(')?;
        let origin = self.token.origin;
        self.list(b')', |parser| {
            forwards = parser.take_if(parser.token.kind == Kind::Ellipsis);
            if !forwards {
                let ty = parser.value_type()?;
                let set = parser.attribute_set(PARAMETER, ty)?;
                if !set.is_empty() {
                    *attributes.parameter_mut(operands.len() - 1) = set;
                }
                operands.push(parser.value(ty)?);
            }
            Ok(())
        })?;
        let caller = self.current.and_then(|id| self.module.types.signature(self.module[id].value_type));
        if forwards != (tail == TailKind::MustTail && caller.is_some_and(|caller| caller.variadic)) {
            return fail(origin, "'...' ends the arguments of a musttail call in a variadic function, and no others");
        }
        let argument_count = operands.len() as u32 - 1;
        let signature = self.call_signature(written, &callee, &operands[1..]);
        let pointer = self.module.pointer_to(signature, space);
        operands[0] = match callee {
            Callee::Token(token) if token.kind == Kind::Local => self.local(token, pointer)?,
            Callee::Token(token) => {
                if token.kind == Kind::Global {
                    self.global(token, signature, space);
                }
                self.simple_constant(token, pointer)?.into()
            }
            Callee::Constant(token, constant) => {
                self.check_type(token, self.module.constants.ty(constant), pointer).map(|()| constant.into())?
            }
            Callee::Assembly(assembly) => {
                let assembly = Constant::InlineAsm(Box::new(InlineAsm { signature, ..assembly }));
                let pointer = self.module.pointer_to(signature, 0);
                self.module.constants.intern(pointer, assembly).into()
            }
        };
        attributes.function = self.attribute_set(FUNCTION, Type::VOID)?;
        let mut bundles = Vec::new();
        let mut bundled = Vec::new();
        if self.eat(b'[') {
            bundles = self.list(b']', |parser| {
                let tag = parser.string()?;
                parser.expect(b'(')?;
                let values = parser.list(b')', Self::typed_value)?;
                bundled.extend(&values);
                Ok((tag, values.len() as u32))
            })?;
        }
        let attributes = self.module.attributes.intern(attributes);
        let call = Box::new(Call { signature, attributes, convention, tail, argument_count, bundles });
        let op = if opcode == "invoke" || opcode == "callbr" {
            self.expect_word("to")?;
            operands.push(self.label()?);
            if opcode == "invoke" {
                self.expect_word("unwind")?;
                operands.push(self.label()?);
                Op::Invoke(call)
            } else {
                operands.extend(self.bracketed(Self::label)?);
                Op::CallBr(call)
            }
        } else {
            Op::Call(call)
        };
        operands.extend(bundled);
        let result = self.module.types.signature(signature).map_or(Type::VOID, |signature| signature.result);
        Ok(Instruction { operands, flags, ..Instruction::new(op, result, []) })
    }

    /// The type in a call is the function's or its result's. Up to 3.6 it could be the callee's, a pointer.
    fn call_signature(&mut self, written: Type, callee: &Callee<'a>, arguments: &[Value]) -> Type {
        if self.module.types.signature(written).is_some() {
            return written;
        }
        if let Some(function) =
            self.module.types.pointee(written).filter(|&ty| self.module.types.signature(ty).is_some())
        {
            let callee_type = match callee {
                Callee::Token(token) if token.kind == Kind::Local => {
                    self.locals.get(&token.key()).map(|symbol| self.type_of(symbol.handle))
                }
                Callee::Token(token) => {
                    self.globals.get(&token.key()).map(|symbol| self.type_of(self.module[symbol.handle].address.into()))
                }
                Callee::Constant(_, constant) => Some(self.module.constants.ty(*constant)),
                Callee::Assembly(_) => None,
            };
            if callee_type.map_or(self.calls_name_pointers, |ty| ty == written) {
                return function;
            }
            self.guessed_call |= callee_type.is_none();
        }
        let parameters = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        self.module.types.function(written, parameters)
    }

    /// `#dbg_value(...)` and its kin, as the call of an intrinsic.
    fn debug_record(&mut self) -> Result<Instruction> {
        let token = self.advance();
        let kind = token.text.strip_prefix("dbg_").unwrap_or("");
        self.expect(b'(')?;
        let mut arguments = self.list(b')', Self::metadata_operand)?;
        let location = arguments.pop().and_then(Value::as_metadata);
        if crate::upgrade::debug_record_arity(kind) != Some(arguments.len()) {
            return fail(token.origin, "invalid debug record");
        }
        let signature = self.module.types.function(Type::VOID, vec![Type::METADATA; arguments.len()]);
        let key = Key::Name(format!("llvm.dbg.{kind}").into_bytes().into());
        let symbol = self.globals.entry(key).or_insert_with_key(|key| Symbol {
            handle: self.module.add_function(key.name(), signature),
            pending: Some(token.origin),
        });
        Ok(Instruction { location, ..self.module.call(symbol.handle, &arguments) })
    }
}
