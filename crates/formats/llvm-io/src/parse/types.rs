//! Types and their definitions.

use super::*;

const MAX_INT_BITS: u32 = (1 << 24) - 1;

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let mut ty = self.base_type()?;
        for _ in 0..MAX_NESTING {
            let origin = self.token.origin;
            if self.at(b'*') || self.word() == "addrspace" {
                let space = self.address_space()?.unwrap_or(0);
                self.expect(b'*')?;
                if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) {
                    return fail(origin, format!("there are no pointers to {}", self.type_name(ty)));
                }
                ty = self.module.pointer_to(ty, space);
            } else if self.eat(b'(') {
                ty = self.nested(|parser| parser.function_type(ty))?;
            } else {
                return Ok(ty);
            }
        }
        Err(crate::too_deep().at(self.token.origin.place()))
    }

    /// A type that something can have.
    pub(super) fn value_type(&mut self) -> Result<Type> {
        let origin = self.token.origin;
        match self.ty()? {
            Type::VOID => fail(origin, "only a function's result can be void"),
            ty => Ok(ty),
        }
    }

    fn element_type(&mut self) -> Result<Type> {
        let origin = self.token.origin;
        let ty = self.nested(Self::ty)?;
        if crate::verify::is_element(&self.module.types, ty) { Ok(ty) } else { fail(origin, "invalid element type") }
    }

    fn function_type(&mut self, result: Type) -> Result<Type> {
        let mut signature = Signature { result, parameters: Vec::new(), variadic: false };
        self.list(b')', |parser| {
            if signature.variadic {
                return parser.expected("')'");
            }
            signature.variadic = parser.take_if(parser.token.kind == Kind::Ellipsis);
            if !signature.variadic {
                signature.parameters.push(parser.value_type()?);
            }
            Ok(())
        })?;
        Ok(self.module.types.intern(TypeKind::Function(signature)))
    }

    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.parenthesized(|parser| {
            let origin = parser.token.origin;
            let space = match parser.token.kind {
                Kind::String => match parser.advance().text {
                    "A" => parser.layout.alloca_space,
                    "G" => parser.layout.globals_space,
                    "P" => parser.layout.program_space,
                    _ => u32::MAX,
                },
                _ => parser.number()?,
            };
            if space < 1 << 24 { Ok(Some(space)) } else { fail(origin, "invalid address space") }
        })
    }

    fn base_type(&mut self) -> Result<Type> {
        let token = self.token;
        let kind = match token.kind {
            Kind::Word => return self.keyword_type(),
            Kind::Local => {
                self.advance();
                let symbol = self.types.entry(token.key()).or_insert_with_key(|key| Symbol {
                    handle: self.module.types.declare_struct(key.name().into()),
                    pending: Some(token.origin),
                });
                return Ok(symbol.handle);
            }
            Kind::Punct(b'{' | b'<') if self.at_struct() => {
                let (fields, packed) = self.struct_body()?;
                return Ok(self.module.types.tuple(fields, packed));
            }
            Kind::Punct(b'[') => {
                self.advance();
                let count = self.number()?;
                self.expect_word("x")?;
                let element = self.element_type()?;
                self.expect(b']')?;
                TypeKind::Array { element, count }
            }
            Kind::Punct(b'<') => {
                self.advance();
                let scalable = self.eat_word("vscale") && self.expect_word("x").map(|()| true)?;
                let count = self.number()?;
                self.expect_word("x")?;
                let element = self.element_type()?;
                self.expect(b'>')?;
                if count == 0 || !crate::verify::is_lane(&self.module.types, element) {
                    return fail(token.origin, "invalid vector type");
                }
                TypeKind::Vector { element, count, scalable }
            }
            _ => return self.expected("a type"),
        };
        Ok(self.module.types.intern(kind))
    }

    fn keyword_type(&mut self) -> Result<Type> {
        let token = self.token;
        let ty = match token.text {
            "i32" => Type::I32,
            "i64" => Type::I64,
            "i1" => Type::I1,
            "i8" => Type::I8,
            "float" => Type::FLOAT,
            "void" => Type::VOID,
            "label" => Type::LABEL,
            "metadata" => Type::METADATA,
            "token" => Type::TOKEN,
            "x86_mmx" => self.module.types.intern(TypeKind::X86Mmx),
            "x86_amx" => self.module.types.intern(TypeKind::X86Amx),
            "ptr" => {
                if self.module.typed_pointers {
                    self.needs_opaque = true;
                    return self.expected("a typed pointer");
                }
                self.advance();
                let space = self.address_space()?;
                if self.at(b'*') {
                    return fail(self.token.origin, "'ptr*' is not a type: write 'ptr'");
                }
                return Ok(space.map_or(Type::PTR, |space| self.module.types.pointer(None, space)));
            }
            "target" => return self.target_type(),
            word => match (FloatKind::from_keyword(word), word.strip_prefix('i').map(str::parse::<u64>)) {
                (Some(kind), _) => self.module.types.intern(TypeKind::Float(kind)),
                (_, Some(Ok(bits))) if (1..=MAX_INT_BITS.into()).contains(&bits) => self.module.types.int(bits as u32),
                (_, Some(Ok(_))) => return fail(token.origin, "this integer type's width is out of range"),
                _ => return self.expected("a type"),
            },
        };
        self.advance();
        Ok(ty)
    }

    fn target_type(&mut self) -> Result<Type> {
        self.advance();
        self.expect(b'(')?;
        let name = self.string()?;
        let mut types = Vec::new();
        let mut integers = Vec::new();
        while self.eat(b',') {
            if self.token.kind == Kind::Integer || !integers.is_empty() {
                integers.push(self.number()?);
            } else {
                types.push(self.nested(Self::ty)?);
            }
        }
        self.expect(b')')?;
        Ok(self.module.types.intern(TypeKind::Target { name, types, integers }))
    }

    pub(super) fn at_struct(&self) -> bool {
        self.at(b'{') || (self.at(b'<') && self.peek().kind == Kind::Punct(b'{'))
    }

    fn struct_body(&mut self) -> Result<(Vec<Type>, bool)> {
        let packed = self.eat(b'<');
        self.expect(b'{')?;
        let fields = self.list(b'}', Self::element_type)?;
        if packed {
            self.expect(b'>')?;
        }
        Ok((fields, packed))
    }

    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect(b'=')?;
        self.expect_word("type")?;
        let key = name.key();
        let earlier = self.types.get(&key).copied();
        if earlier.is_some_and(|symbol| symbol.pending.is_none()) {
            return fail(name.origin, format!("redefinition of type '%{key}'"));
        }
        if !self.at_struct() && self.word() != "opaque" {
            let handle = self.ty()?;
            return match self.types.insert(key, Symbol { handle, pending: None }) {
                Some(_) => fail(name.origin, "only a struct type can be used before its definition"),
                None => Ok(()),
            };
        }
        let handle =
            earlier.map_or_else(|| self.module.types.declare_struct(key.name().into()), |symbol| symbol.handle);
        self.types.insert(key, Symbol { handle, pending: None });
        self.type_origins.push((handle, name.origin));
        if !self.eat_word("opaque") {
            let (fields, packed) = self.struct_body()?;
            self.module.types.define_struct(handle, fields, packed);
        }
        Ok(())
    }
}
