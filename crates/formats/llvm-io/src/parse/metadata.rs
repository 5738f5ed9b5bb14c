//! Metadata: tuples, debug nodes, attachments and operands.

use super::*;
use crate::tables::debug::{self, Form, Spec};
use crate::tables::dwarf;

impl<'a> Parser<'a> {
    fn node_symbol(&mut self, token: Token<'a>) -> &mut Symbol<Md> {
        let fresh = || Symbol { handle: self.module.metadata.reserve(), pending: Some(token.origin) };
        self.nodes.entry(token.key()).or_insert_with(fresh)
    }

    /// `!name = !{...}`
    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let name = self.advance().bytes();
        self.expect(b'=')?;
        self.expect(b'!')?;
        self.expect(b'{')?;
        let nodes = self.list(b'}', Self::node)?;
        self.module.metadata.named_mut(&*name).extend(nodes);
        Ok(())
    }

    /// `!3 = ...`
    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let number = self.advance();
        self.expect(b'=')?;
        self.eat_word("metadata");
        let distinct = self.eat_word("distinct");
        let node = self.node_body(distinct)?;
        let symbol = self.node_symbol(number);
        if symbol.pending.take().is_none() {
            return fail(number.origin, format!("redefinition of '!{}'", number.key()));
        }
        let handle = symbol.handle;
        self.module.metadata.replace(handle, node);
        Ok(())
    }

    pub(super) fn attachment(&mut self) -> Result<(MdKind, Md)> {
        let name = self.take(Kind::MetadataName, "a metadata attachment")?;
        Ok((self.module.metadata.kind(&*name.bytes()), self.node()?))
    }

    fn node(&mut self) -> Result<Md> {
        if self.token.kind == Kind::MetadataNumber {
            let token = self.advance();
            return Ok(self.node_symbol(token).handle);
        }
        let distinct = self.eat_word("distinct");
        let node = self.nested(|parser| parser.node_body(distinct))?;
        Ok(self.module.metadata.intern(node))
    }

    fn node_body(&mut self, distinct: bool) -> Result<Metadata> {
        if self.token.kind == Kind::MetadataName {
            return self.debug_node(distinct);
        }
        self.expect(b'!')?;
        Ok(Metadata::Tuple { distinct, elements: self.metadata_list()? })
    }

    fn metadata_list(&mut self) -> Result<Vec<Option<Md>>> {
        self.expect(b'{')?;
        self.list(b'}', Self::metadata_or_null)
    }

    fn metadata_or_null(&mut self) -> Result<Option<Md>> {
        if self.eat_word("null") { Ok(None) } else { self.metadata().map(Some) }
    }

    fn at_metadata(&self) -> bool {
        matches!(self.token.kind, Kind::Punct(b'!') | Kind::MetadataNumber | Kind::MetadataName)
            || self.word() == "distinct"
    }

    fn metadata(&mut self) -> Result<Md> {
        // Up to 3.5 metadata had a type.
        self.eat_word("metadata");
        if self.at(b'!') && self.peek().kind == Kind::String {
            self.advance();
            let text = self.string()?;
            Ok(self.module.metadata.string(text))
        } else if self.at_metadata() {
            self.node()
        } else {
            let ty = self.value_type()?;
            // Up to 3.5 a tuple could hold values of a function among others. Later releases drop them.
            if self.take_if(self.token.kind == Kind::Local && self.current.is_some()) {
                return Ok(self.module.metadata.tuple([]));
            }
            let constant = self.constant(ty)?;
            Ok(self.module.metadata.value(constant))
        }
    }

    /// What follows `metadata` in a list of arguments.
    pub(super) fn metadata_operand(&mut self) -> Result<Value> {
        let (is_list, values) = if self.token.kind == Kind::MetadataName && self.token.text == "DIArgList" {
            self.advance();
            self.expect(b'(')?;
            (true, self.nested(|parser| parser.list(b')', Self::typed_value))?)
        } else if !self.at_metadata() {
            match self.nested(Self::typed_value)? {
                Value::Const(constant) => return Ok(Value::Metadata(self.module.metadata.value(constant))),
                value => (false, vec![value]),
            }
        } else if let Some(value) = self.old_local_metadata()? {
            (false, vec![value])
        } else {
            return self.metadata().map(Value::Metadata);
        };
        if values.iter().any(|&value| self.type_of(value) == Type::METADATA) {
            return self.expected("a value inside this metadata");
        }
        Ok(Value::LocalMetadata(self.function.local_metadata.push(LocalMetadata { is_list, values })))
    }

    /// `!{i32 %x}`, as up to 3.5.
    fn old_local_metadata(&mut self) -> Result<Option<Value>> {
        let start = (self.lexer.clone(), self.token);
        if self.eat(b'!') && self.eat(b'{') && !self.at_metadata() && !self.at(b'}') && self.word() != "null" {
            let ty = self.ty()?;
            if self.token.kind == Kind::Local && ty != Type::METADATA && self.peek().kind == Kind::Punct(b'}') {
                let value = self.value(ty)?;
                return self.expect(b'}').map(|()| Some(value));
            }
        }
        (self.lexer, self.token) = start;
        Ok(None)
    }

    fn debug_node(&mut self, distinct: bool) -> Result<Metadata> {
        let name = self.advance();
        self.expect(b'(')?;
        // 3.6 and early 3.7 said `MD` for `DI`.
        let kind = name.text.strip_prefix("MD").map(|rest| format!("DI{rest}"));
        let kind = kind.as_deref().unwrap_or(name.text);
        if kind == "DIExpression" {
            let element = |parser: &mut Self| {
                let known = |word: &str| dwarf::OPERATIONS.value(word).or_else(|| dwarf::ENCODINGS.value(word));
                parser.keyword(known).map_or_else(|| parser.number(), Ok)
            };
            return Ok(Metadata::Expression(crate::upgrade::text_expression(self.list(b')', element)?)));
        }
        let Some(schema) = debug::by_kind(kind) else { return fail(name.origin, "unknown kind of metadata") };
        let mut node = DebugNode { kind: schema.kind, distinct, fields: Vec::new() };
        let mut seen = Vec::new();
        self.list(b')', |parser| {
            let label = parser.take(Kind::Label, "the name of a field")?;
            let Some(spec) = schema.spec(label.text).filter(|spec| !seen.contains(&spec.name)) else {
                return fail(label.origin, format!("unknown or repeated field '{:.100}'", label.text));
            };
            seen.push(spec.name);
            match parser.field(spec)? {
                Some(field) => node.fields.push((spec.name, field)),
                None if spec.non_null || (spec.name, kind) == ("name", "DIGlobalVariable") => {
                    return fail(label.origin, format!("'{}' cannot be null or empty", spec.name));
                }
                None => {}
            }
            Ok(())
        })?;
        for spec in schema.fields.iter().filter(|spec| !seen.contains(&spec.name)) {
            if spec.required {
                return fail(name.origin, format!("the field '{}' is missing", spec.name));
            } else if spec.default != 0 {
                node.fields.push((spec.name, Field::Int(spec.default)));
            }
        }
        if kind == "DICompileUnit" && !seen.contains(&"language") && !seen.contains(&"sourceLanguageName") {
            return fail(name.origin, "the field 'language' is missing");
        }
        Ok(crate::upgrade::debug_node(schema, node))
    }

    fn field(&mut self, spec: &Spec) -> Result<Option<Field>> {
        let token = self.token;
        let is_number = token.kind == Kind::Integer;
        let in_range = |parser: &mut Self, range: std::ops::RangeInclusive<i128>| match parser.number::<i128>()? {
            value if range.contains(&value) => Ok(value as u64),
            _ => fail(token.origin, format!("'{}' must be from {} to {}", spec.name, range.start(), range.end())),
        };
        Ok(Some(Field::Int(match spec.form {
            Form::Str => {
                let text = self.string()?;
                return Ok((spec.optional || !text.is_empty()).then(|| Field::Md(self.module.metadata.string(text))));
            }
            Form::List => return Ok(Some(Field::List(self.metadata_list()?))),
            Form::Bool => self.need_keyword("'true' or 'false'", |word| word.parse::<bool>().ok())?.into(),
            Form::Unsigned(most) => in_range(self, 0..=most.into())?,
            Form::Named(_, most) if is_number => in_range(self, 0..=most.into())?,
            Form::Named(names, _) => {
                self.need_keyword(&format!("a value for '{}'", spec.name), |word| names.value(word))?
            }
            Form::Signed(least) => in_range(self, least.into()..=i64::MAX.into())?,
            Form::Bound(least) if is_number => in_range(self, least.into()..=i64::MAX.into())?,
            Form::Size if is_number => self.number()?,
            Form::Wide if token.text.parse::<i64>().is_ok() => self.number::<i64>()? as u64,
            Form::Wide => {
                self.take(Kind::Integer, "an integer")?;
                let ty = self.module.types.int((token.text.len().min(1 << 16) as u32 * 4).next_multiple_of(128));
                let constant = self.integer(token, ty)?;
                return Ok(Some(Field::Md(self.module.metadata.value(constant))));
            }
            Form::FlagSet(names) => {
                let mut flags = 0;
                loop {
                    flags |= match self.token.kind {
                        Kind::Integer => self.number::<u32>()?.into(),
                        _ => self.need_keyword("a debug flag", |word| names.value(word))?,
                    };
                    if !self.eat(b'|') {
                        break flags;
                    }
                }
            }
            Form::Node | Form::Bound(_) | Form::Size => return Ok(self.metadata_or_null()?.map(Field::Md)),
        })))
    }
}
