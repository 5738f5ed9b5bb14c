//! Operands: names, literals and constant expressions.

use cranelift_entity::EntityRef;

use super::*;
use crate::{number, tables, verify};

impl<'a> Parser<'a> {
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    pub(super) fn typed_constant(&mut self) -> Result<Const> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.module.type_of(&self.function, value)
    }

    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if ty == Type::METADATA {
            self.metadata_operand()
        } else if self.token.kind == Kind::Local {
            let token = self.advance();
            self.local(token, ty)
        } else {
            self.constant(ty).map(Value::Const)
        }
    }

    pub(super) fn local(&mut self, token: Token<'a>, ty: Type) -> Result<Value> {
        if self.current.is_none() {
            return fail(token.origin, "a local value cannot be used outside a function");
        }
        let function = &mut self.function;
        let symbol = self.locals.entry(token.key()).or_insert_with(|| {
            let handle = match ty {
                Type::LABEL => function.blocks.push(BlockData::default()).into(),
                _ => function.insts.push(Instruction::new(Op::Unreachable, ty, [])).into(),
            };
            Symbol { handle, pending: Some(token.origin) }
        });
        let value = symbol.handle;
        self.check_type(token, self.type_of(value), ty).map(|()| value)
    }

    pub(super) fn check_type(&self, token: Token, found: Type, expected: Type) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        let what = match token.kind {
            Kind::Local => format!("'%{}'", token.key()),
            Kind::Global => format!("'@{}'", token.key()),
            _ => "this value".to_owned(),
        };
        let found = self.type_name(found);
        let expected = self.type_name(expected);
        fail(token.origin, format!("{what} has type '{found}', but '{expected}' is expected"))
    }

    /// The global with this name. If it is new, it holds `value_type` until its definition is seen.
    pub(super) fn global(&mut self, token: Token<'a>, value_type: Type, space: u32) -> GlobalId {
        let symbol = self.globals.entry(token.key()).or_insert_with_key(|key| Symbol {
            handle: self.module.add_global(key.name(), value_type, space, GlobalKind::Variable(Variable::default())),
            pending: Some(token.origin),
        });
        symbol.handle
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Const> {
        let token = self.token;
        let constant = match (token.kind, token.text) {
            (Kind::Global | Kind::Integer | Kind::Float, _)
            | (Kind::Word, "true" | "false" | "null" | "none" | "zeroinitializer" | "undef" | "poison") => {
                self.advance();
                return self.simple_constant(token, ty);
            }
            (Kind::Punct(b'[' | b'{' | b'<'), _) => return self.nested(|parser| parser.aggregate(ty)),
            (Kind::Word, "c") => {
                self.advance();
                let bytes = self.take(Kind::String, "a string")?.bytes();
                let ty = self.module.types.array(Type::I8, bytes.len() as u64);
                let all_zero = bytes.iter().all(|&byte| byte == 0);
                self.module.constants.intern(ty, if all_zero { Constant::Zero } else { Constant::Bytes(bytes.into()) })
            }
            (Kind::Word, "splat") => {
                self.advance();
                let lane = self.nested(|parser| parser.parenthesized(Self::typed_constant))?;
                match self.module.types.lanes(ty) {
                    None => return fail(token.origin, "a splat must have a vector type"),
                    Some(lanes) if lanes > 1 << 20 => {
                        return Err(Diagnostic::limit("a splat has too many lanes").at(token.origin.place()));
                    }
                    _ => self.check_type(token, self.module.constants.ty(lane), self.module.types.scalar(ty))?,
                }
                self.module.splat(ty, lane)
            }
            (Kind::Word, "dso_local_equivalent" | "no_cfi") => {
                self.advance();
                let name = self.take(Kind::Global, "a global")?;
                let wrap = if token.text == "no_cfi" { Constant::NoCfi } else { Constant::DsoLocalEquivalent };
                let global = self.simple_constant(name, ty)?;
                self.module.constants.intern(ty, wrap(global))
            }
            (Kind::Word, "blockaddress") => self.block_address(ty)?,
            _ => self.nested(Self::expression)?,
        };
        self.check_type(token, self.module.constants.ty(constant), ty).map(|()| constant)
    }

    /// A constant of one token.
    pub(super) fn simple_constant(&mut self, token: Token<'a>, ty: Type) -> Result<Const> {
        let constant = match (token.kind, token.text, &self.module.types[ty]) {
            (Kind::Global, _, &TypeKind::Pointer { space, pointee }) => {
                let id = self.global(token, pointee.unwrap_or(Type::I8), space);
                let address = self.module[id].address;
                return self.check_type(token, self.module.constants.ty(address), ty).map(|()| address);
            }
            (Kind::Integer, _, TypeKind::Int(_)) => Some(self.integer(token, ty)?),
            (Kind::Float, text, &TypeKind::Float(kind)) => {
                let bits = float_bits(text, kind).or_else(|| super::floats::newer_float_bits(text, kind));
                bits.map(|bits| self.module.constants.intern(ty, Constant::Float(bits)))
            }
            (_, _, TypeKind::Label | TypeKind::Metadata | TypeKind::Function(_)) => None,
            (Kind::Word, word @ ("true" | "false"), TypeKind::Int(1)) => {
                Some(self.module.int(ty, (word == "true").into()))
            }
            (Kind::Word, "null", TypeKind::Pointer { .. })
            | (Kind::Word, "none", TypeKind::Token)
            | (Kind::Word, "zeroinitializer", _) => Some(self.module.zero(ty)),
            (Kind::Word, "undef", _) => Some(self.module.undef(ty)),
            (Kind::Word, "poison", _) => Some(self.module.poison(ty)),
            _ => None,
        };
        constant.map_or_else(|| fail(token.origin, format!("this is not a value of type '{}'", self.type_name(ty))), Ok)
    }

    pub(super) fn integer(&mut self, token: Token, ty: Type) -> Result<Const> {
        let module = &mut self.module;
        if let Ok(small) = token.text.parse::<i64>() {
            return Ok(module.constants.int_from_words(&module.types, ty, &[small as u64], small < 0));
        }
        if token.text.len() > number::MAX_DIGITS {
            let message = format!("an integer has more than {} digits", number::MAX_DIGITS);
            return Err(Diagnostic::limit(message).at(token.origin.place()));
        }
        let mut negative = token.text.starts_with('-');
        let words = match token.text.split_once("0x") {
            Some((_, digits)) => number::parse_words(digits, 16),
            None => number::parse_words(token.text.trim_start_matches(['-', '+']), 10),
        };
        let Some(mut words) = words else { return fail(token.origin, "invalid integer") };
        if negative {
            number::negate(&mut words);
        } else if let Some(top) = words.iter().rposition(|&word| word != 0).filter(|_| token.text.starts_with('s')) {
            // The highest bit that is set is the sign.
            words[top] |= u64::MAX << words[top].ilog2();
            words.truncate(top + 1);
            negative = true;
        }
        Ok(module.constants.int_from_words(&module.types, ty, &words, negative))
    }

    fn aggregate(&mut self, ty: Type) -> Result<Const> {
        let origin = self.token.origin;
        let (close, packed) = match self.token.kind {
            _ if self.at_struct() => (b'}', self.eat(b'<')),
            Kind::Punct(b'[') => (b']', false),
            _ => (b'>', false),
        };
        self.advance();
        let elements = self.list(close, Self::typed_constant)?;
        if packed {
            self.expect(b'>')?;
        }
        let types = &self.module.types;
        let right_brackets = match &types[ty] {
            TypeKind::Array { .. } => close == b']',
            TypeKind::Vector { scalable, .. } => close == b'>' && !scalable,
            TypeKind::Struct(body) => close == b'}' && body.packed == packed,
            _ => false,
        };
        if !right_brackets || !verify::elements_fit(&self.module, ty, &elements) {
            return fail(origin, format!("these elements do not make a '{}'", self.type_name(ty)));
        }
        Ok(if elements.is_empty() && close == b']' {
            self.module.undef(ty)
        } else {
            self.module.aggregate(ty, elements)
        })
    }

    fn block_address(&mut self, ty: Type) -> Result<Const> {
        self.advance();
        self.expect(b'(')?;
        let name = self.take(Kind::Global, "a function")?;
        self.expect(b',')?;
        let label = self.take(Kind::Local, "a label")?;
        self.expect(b')')?;
        // The function's own type is unknown until its definition, so it is only named here.
        let known = self.globals.get(&name.key()).copied().filter(|symbol| symbol.pending.is_none());
        let (id, block) = match known.map(|symbol| symbol.handle) {
            Some(id) if self.current == Some(id) => (id, self.local(label, Type::LABEL)?.as_block()),
            Some(id) => {
                let blocks = self.module[id].as_function().into_iter().flat_map(|function| &function.blocks);
                let wanted = label.bytes();
                (id, blocks.into_iter().find(|(_, data)| data.name.as_bytes() == &*wanted).map(|(block, _)| block))
            }
            None => {
                let id = self.awaited_function(name, ty)?;
                let blocks = self.awaited_blocks.entry(id).or_default();
                let fresh = Symbol { handle: Block::new(blocks.len()), pending: Some(label.origin) };
                (id, Some(blocks.entry(label.key()).or_insert(fresh).handle))
            }
        };
        let Some(block) = block else { return fail(label.origin, "the function has no such block") };
        Ok(self.module.constants.intern(ty, Constant::BlockAddress(id, block)))
    }

    /// A function that `blockaddress` names ahead of its definition. With typed pointers its header is looked up.
    fn awaited_function(&mut self, name: Token<'a>, address: Type) -> Result<GlobalId> {
        let space = self.module.types.address_space(address).unwrap_or(0);
        if !self.module.typed_pointers || self.globals.contains_key(&name.key()) {
            return Ok(self.global(name, Type::I8, space));
        }
        let resume = (self.lexer.clone(), self.token);
        while self.token.kind != Kind::End {
            if self.advance().text != "define" {
                continue;
            }
            let mut ahead = self.lexer.clone();
            let defined = std::iter::once(self.token).chain(std::iter::repeat_with(|| ahead.next()));
            let mut defined = defined.filter(|token| matches!(token.kind, Kind::Global | Kind::End));
            if defined.next().is_some_and(|token| token.key() == name.key()) {
                let signature = self.nested(Self::function_header)?.signature;
                (self.lexer, self.token) = resume;
                return Ok(self.global(name, signature, space));
            }
        }
        fail(name.origin, "this function is not defined")
    }

    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        while let Some(flag) = self.keyword(|word| tables::lookup(&tables::FLAGS, word)) {
            flags |= flag;
        }
        flags.without(Flags::NUSW.when(flags.has(Flags::INBOUNDS)))
    }

    /// The operations that are spelled alike as instructions and as constants, up to their operands.
    pub(super) fn shared_operation(&mut self, word: &str) -> Result<Option<(Op, Flags)>> {
        let mut op = match word {
            "getelementptr" => Op::gep(Type::VOID),
            "icmp" => Op::ICmp(IntPredicate::Eq),
            "fcmp" => Op::FCmp(FloatPredicate::False),
            "select" => Op::Select,
            "fneg" => Op::FNeg,
            "extractelement" => Op::ExtractElement,
            "insertelement" => Op::InsertElement,
            "shufflevector" => Op::ShuffleVector,
            "extractvalue" => Op::ExtractValue(Box::default()),
            "insertvalue" => Op::InsertValue(Box::default()),
            _ => {
                match BinaryOp::from_keyword(word).map(Op::Binary).or_else(|| CastOp::from_keyword(word).map(Op::Cast))
                {
                    Some(op) => op,
                    None => return Ok(None),
                }
            }
        };
        self.advance();
        let flags = self.flags();
        match &mut op {
            Op::ICmp(predicate) => *predicate = self.need_keyword("a predicate", IntPredicate::from_keyword)?,
            Op::FCmp(predicate) => *predicate = self.need_keyword("a predicate", FloatPredicate::from_keyword)?,
            _ => {}
        }
        Ok(Some((op, flags)))
    }

    /// Takes a comma unless attachments follow it.
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        self.take_if(self.at(b',') && self.peek().kind != Kind::MetadataName)
    }

    /// Reads the operands of a shared operation, completes `op`, and gives the type of the result.
    pub(super) fn shared_operands(&mut self, op: &mut Op, is_constant: bool) -> Result<(Operands, Type)> {
        let origin = self.token.origin;
        let value = |parser: &mut Self, ty| match is_constant {
            true => parser.constant(ty).map(Value::Const),
            false => parser.value(ty),
        };
        let typed = |parser: &mut Self| parser.value_type().and_then(|ty| value(parser, ty));
        let mut first = self.value_type()?;
        if let Op::GetElementPtr { source, .. } = op {
            // Up to 3.6 there is only the pointer's type.
            if self.eat(b',') {
                *source = std::mem::replace(&mut first, self.value_type()?);
            } else {
                self.module.has_implicit_types = true;
                *source = self.pointee(self.module.types.scalar(first), origin)?;
            }
        }
        let mut operands = Operands::new();
        operands.push(value(self, first)?);
        let more = match op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) if !is_constant => {
                self.expect(b',')?;
                operands.push(self.value(first)?);
                0
            }
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::ExtractElement | Op::InsertValue(_) => 1,
            Op::Select | Op::InsertElement | Op::ShuffleVector => 2,
            _ => 0,
        };
        for _ in 0..more {
            self.expect(b',')?;
            operands.push(typed(self)?);
        }
        match op {
            Op::Cast(_) => {
                self.expect_word("to")?;
                return Ok((operands, self.value_type()?));
            }
            Op::GetElementPtr { .. } => {
                while self.eat_operand_comma() {
                    // Before 19 `inrange` marked an index. It is only a hint, and LLVM drops it too.
                    self.take_if(is_constant && self.word() == "inrange");
                    operands.push(typed(self)?);
                }
            }
            Op::ExtractValue(indices) | Op::InsertValue(indices) => {
                let mut list = Vec::new();
                while self.eat_operand_comma() {
                    list.push(self.number()?);
                }
                *indices = list.into();
            }
            _ => {}
        }
        match self.module.result_type(&self.function, op, &operands) {
            Some(ty) => Ok((operands, ty)),
            None => fail(origin, format!("invalid operands for {}", op.keyword())),
        }
    }

    pub(super) fn pointee(&self, pointer: Type, origin: Origin) -> Result<Type> {
        let message = "expected a type and a comma, or a typed pointer";
        self.module.types.pointee(pointer).map_or_else(|| fail(origin, message), Ok)
    }

    pub(super) fn expression(&mut self) -> Result<Const> {
        let origin = self.token.origin;
        let Some((mut op, flags)) = self.shared_operation(self.word())? else { return self.expected("a value") };
        if let Op::GetElementPtr { in_range, .. } = &mut op
            && self.eat_word("inrange")
        {
            *in_range = Some(Box::new(self.number_pair()?));
        }
        let (operands, ty) = self.parenthesized(|parser| parser.shared_operands(&mut op, true))?;
        crate::upgrade::bitcast_between_spaces(&self.module, &self.function, &mut op, &operands, ty);
        if let Err(problem) = verify::check_operation(&self.module, &self.function, &op, flags, ty, &operands) {
            return fail(origin, problem);
        }
        let operands: Vec<Const> = operands.iter().filter_map(|operand| operand.as_const()).collect();
        Ok(self.module.expression(op, flags, ty, &operands))
    }

    /// `(a, b)`
    pub(super) fn number_pair(&mut self) -> Result<(i64, i64)> {
        self.parenthesized(|parser| {
            let first = parser.number()?;
            parser.expect(b',')?;
            Ok((first, parser.number()?))
        })
    }
}

fn float_bits(text: &str, kind: FloatKind) -> Option<u128> {
    let Some(hex) = text.strip_prefix("0x") else {
        return number::narrow(kind, text.parse::<f64>().ok()?.to_bits()).map(u128::from);
    };
    let word = |digits: &str| if digits.is_empty() { Some(0) } else { u64::from_str_radix(digits, 16).ok() };
    let (letter, digits) = hex.split_at_checked(1)?;
    match (letter, kind) {
        ("H", FloatKind::Half) | ("R", FloatKind::BFloat) => u16::from_str_radix(digits, 16).ok().map(u128::from),
        ("K", FloatKind::X86Fp80) => {
            let (high, low) = digits.split_at(digits.len().min(4));
            Some(u128::from(word(high)?) << 64 | u128::from(word(low)?))
        }
        ("L", FloatKind::Fp128) | ("M", FloatKind::PpcFp128) => {
            let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
            Some(u128::from(word(high)?) << 64 | u128::from(word(low)?))
        }
        _ => number::narrow(kind, word(hex)?).map(u128::from),
    }
}
