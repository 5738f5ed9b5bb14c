//! The top level: targets, variables, aliases, comdats and the headers of functions.

use super::*;
use crate::tables::attributes::{FUNCTION, PARAMETER, RESULT};
use crate::tables::{CODE_MODELS, SANITIZERS};

/// The keywords that any global may start with.
#[derive(Default)]
struct Prefix {
    linkage: Option<Linkage>,
    visibility: Visibility,
    dll_storage: DllStorage,
    thread_local: ThreadLocal,
    unnamed_address: UnnamedAddress,
    dso_local: bool,
    /// The linkage was one of those that 3.5 removed.
    obsolete: bool,
}

pub(super) struct Header<'a> {
    prefix: Prefix,
    convention: CallingConvention,
    name: Token<'a>,
    pub signature: Type,
    attributes: AttributeList,
    parameters: Vec<(Type, Option<Token<'a>>)>,
}

impl<'a> Parser<'a> {
    pub(super) fn module(&mut self) -> Result<()> {
        loop {
            match (self.token.kind, self.token.text) {
                (Kind::End, _) => return self.finish(),
                (Kind::Local, _) => self.type_definition()?,
                (Kind::Global, _) => {
                    let name = self.advance();
                    self.expect(b'=')?;
                    self.variable_or_alias(name)?;
                }
                (Kind::Comdat, _) => self.comdat_definition()?,
                (Kind::MetadataName, _) => self.named_metadata()?,
                (Kind::MetadataNumber, _) => self.metadata_definition()?,
                (Kind::Word, "define" | "declare") => self.function()?,
                (Kind::Word, "attributes") => self.attribute_group()?,
                (Kind::Word, "target") => self.target()?,
                (Kind::Word, "source_filename") => {
                    self.advance();
                    self.expect(b'=')?;
                    self.module.source_filename = self.string()?;
                }
                (Kind::Word, "module") => {
                    self.advance();
                    self.expect_word("asm")?;
                    let line = self.string()?;
                    self.assembly.extend_from_slice(line.as_bytes());
                    if self.assembly.last().is_some_and(|&last| last != b'\n') {
                        self.assembly.push(b'\n');
                    }
                }
                // These say nothing about the program: dependent libraries, use-list order and ThinLTO summaries.
                (Kind::Word, "deplibs") => self.skip_group(b'[', b']')?,
                (Kind::Word, "uselistorder" | "uselistorder_bb") => self.skip_use_list_order()?,
                (Kind::Punct(b'^'), _) => {
                    (0..4).for_each(|_| _ = self.advance());
                    if !self.take_if(self.token.kind == Kind::Integer) {
                        self.skip_group(b'(', b')')?;
                    }
                }
                // Up to 3.5 a variable needed no name.
                (Kind::Word, word)
                    if matches!(
                        word,
                        "global" | "constant" | "hidden" | "protected" | "dllexport" | "dllimport" | "thread_local"
                    ) || Linkage::from_keyword(word).is_some() =>
                {
                    self.variable_or_alias(Token { kind: Kind::Global, text: "", quoted: true, ..self.token })?;
                }
                _ => return self.expected("a definition or declaration"),
            }
        }
    }

    pub(super) fn skip_use_list_order(&mut self) -> Result<()> {
        while !(self.at(b'{') && self.peek().kind == Kind::Integer) && self.token.kind != Kind::End {
            self.advance();
        }
        self.skip_group(b'{', b'}')
    }

    fn target(&mut self) -> Result<()> {
        self.advance();
        let is_triple = self.eat_word("triple");
        if !is_triple {
            self.expect_word("datalayout")?;
        }
        self.expect(b'=')?;
        let origin = self.token.origin;
        if is_triple {
            self.module.triple = self.string()?;
        } else {
            self.module.data_layout = self.string()?;
            self.layout = self.module.layout().map_err(|error| error.at(origin.place()))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        // From LLVM 18 an intrinsic needs no declaration.
        let mut undeclared: Vec<_> = self.globals.values_mut().filter(|symbol| symbol.pending.is_some()).collect();
        undeclared.sort_by_key(|symbol| symbol.handle);
        for symbol in undeclared {
            let global = &self.module[symbol.handle];
            if let Some(signature) = self.module.types.signature(global.value_type)
                && global.name.starts_with("llvm.")
            {
                let parameters = signature.parameters.iter().map(|&ty| Parameter { ty, name: Text::default() });
                let function = Function { parameters: parameters.collect(), ..Function::default() };
                self.module[symbol.handle].kind = GlobalKind::Function(Box::new(function));
                self.defined_globals.push(symbol.handle);
                symbol.pending = None;
            }
        }
        refuse_undefined(&self.types, "type '%")?;
        refuse_undefined(&self.globals, "value '@")?;
        refuse_undefined(&self.comdats, "comdat '$")?;
        refuse_undefined(&self.nodes, "metadata '!")?;
        if let Some((_, blocks)) = self.awaited_blocks.iter().min_by_key(|(id, _)| **id) {
            refuse_undefined(blocks, "label '%")?;
        }
        self.module.order = std::mem::take(&mut self.defined_globals);
        self.module.assembly = self.assembly.as_slice().into();
        self.resolve_attribute_groups();
        crate::limits::check_types(&self.module).map_err(|(ty, error)| {
            let origin = self.type_origins.iter().find(|(known, _)| *known == ty);
            error.at(origin.map(|(_, origin)| origin.place()).unwrap_or_default())
        })
    }

    fn comdat(&mut self, key: Key<'a>, origin: Origin) -> &mut Symbol<ComdatId> {
        self.comdats.entry(key).or_insert_with_key(|key| Symbol {
            handle: self.module.comdats.push(Comdat { name: key.name().into(), kind: ComdatKind::Any }),
            pending: Some(origin),
        })
    }

    fn comdat_definition(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        let kind = |word: &str| ComdatKind::from_keyword(if word == "noduplicates" { "nodeduplicate" } else { word });
        let kind = self.need_keyword("a kind of comdat", kind)?;
        let symbol = self.comdat(Key::Name(name.bytes()), name.origin);
        if symbol.pending.take().is_none() {
            return fail(name.origin, "redefinition of a comdat");
        }
        let id = symbol.handle;
        self.module.comdats[id].kind = kind;
        Ok(())
    }

    fn prefix(&mut self, mut prefix: Prefix) -> Result<Prefix> {
        loop {
            let word = self.word();
            if let Some(linkage) = Linkage::from_keyword(word) {
                if prefix.linkage.replace(linkage).is_some() {
                    return fail(self.token.origin, "there is a linkage already");
                }
            } else if let Some(visibility) = Visibility::from_keyword(word) {
                prefix.visibility = visibility;
            } else if let Some(storage @ (DllStorage::Import | DllStorage::Export)) = DllStorage::from_keyword(word) {
                prefix.dll_storage = storage;
            } else if word.ends_with("unnamed_addr") {
                prefix.unnamed_address = self.need_keyword("'unnamed_addr'", UnnamedAddress::from_keyword)?;
                continue;
            } else if self.eat_word("thread_local") {
                let model = |parser: &mut Self| parser.need_keyword("a thread-local model", ThreadLocal::from_keyword);
                prefix.thread_local =
                    if self.at(b'(') { self.parenthesized(model)? } else { ThreadLocal::GeneralDynamic };
                continue;
            } else {
                match word {
                    "dso_local" | "dso_preemptable" => prefix.dso_local = word == "dso_local",
                    "linker_private" | "linker_private_weak" | "linker_private_weak_def_auto" => {
                        prefix.linkage = Some(Linkage::Private);
                        prefix.obsolete = true;
                    }
                    "linkonce_odr_auto_hide" => prefix.linkage = Some(Linkage::LinkOnceOdr),
                    _ => return Ok(prefix),
                }
            }
            self.advance();
        }
    }

    fn define_global(&mut self, mut name: Token<'a>, prefix: Prefix, value_type: Type, space: u32) -> Result<GlobalId> {
        let key = if name.text.is_empty() { Key::Number(self.next_global) } else { name.key() };
        if let Key::Number(number) = key {
            if number < self.next_global {
                return fail(name.origin, format!("this global's number must be {} or more", self.next_global));
            }
            self.next_global = number.saturating_add(1);
        }
        let symbol = self.globals.entry(key).or_insert_with_key(|key| Symbol {
            handle: self.module.add_global(key.name(), value_type, space, GlobalKind::Variable(Variable::default())),
            pending: Some(name.origin),
        });
        let Some(first_use) = symbol.pending.take() else {
            return fail(name.origin, format!("redefinition of '@{}'", name.key()));
        };
        let id = symbol.handle;
        let origin = std::mem::replace(&mut name.origin, first_use);
        let pointer = self.module.pointer_to(value_type, space);
        self.check_type(name, pointer, self.module.constants.ty(self.module[id].address))?;
        self.defined_globals.push(id);
        let global = &mut self.module[id];
        global.value_type = value_type;
        global.origin = origin;
        global.linkage = prefix.linkage.unwrap_or_default();
        global.visibility = if prefix.obsolete { Visibility::Default } else { prefix.visibility };
        global.dll_storage = prefix.dll_storage;
        global.thread_local = prefix.thread_local;
        global.unnamed_address = prefix.unnamed_address;
        global.dso_local = prefix.dso_local;
        Ok(id)
    }

    fn variable_or_alias(&mut self, name: Token<'a>) -> Result<()> {
        let prefix = self.prefix(Prefix::default())?;
        if matches!(self.word(), "alias" | "ifunc") {
            return self.alias(name, prefix);
        }
        let space = self.address_space()?.unwrap_or(0);
        let prefix = self.prefix(prefix)?;
        let externally_initialized = self.eat_word("externally_initialized");
        let is_constant = self.eat_word("constant");
        if !is_constant {
            self.expect_word("global")?;
        }
        let value_type = self.value_type()?;
        let is_declaration = match prefix.linkage {
            Some(linkage) => matches!(linkage, Linkage::External | Linkage::ExternWeak),
            None => prefix.dll_storage == DllStorage::Import,
        };
        let id = self.define_global(name, prefix, value_type, space)?;
        let initializer = if is_declaration { None } else { Some(self.constant(value_type)?) };
        let mut variable = Variable { initializer, is_constant, externally_initialized, ..Variable::default() };
        while self.eat(b',') {
            if let Some(bit) = self.keyword(|word| SANITIZERS.iter().position(|known| *known == word)) {
                variable.sanitizers |= 1 << bit;
            } else if self.eat_word("code_model") {
                let model = CODE_MODELS.iter().position(|known| *known == self.token.text);
                variable.code_model = model.map_or_else(|| self.expected("a code model"), |model| Ok(model as u8))?;
                self.advance();
            } else if !self.global_property(id, name)? {
                return self.expected("a property of a variable");
            }
        }
        let function = self.attribute_set(FUNCTION, Type::VOID)?;
        variable.attributes = self.module.attributes.intern(AttributeList { function, ..AttributeList::default() });
        self.module[id].kind = GlobalKind::Variable(variable);
        Ok(())
    }

    /// Reads one of the properties that variables and functions share, if there is one.
    fn global_property(&mut self, id: GlobalId, name: Token<'a>) -> Result<bool> {
        let origin = self.token.origin;
        if self.token.kind == Kind::MetadataName {
            let attachment = self.attachment()?;
            self.module[id].attachments.0.push(attachment);
        } else if self.eat_word("section") {
            self.module[id].section = self.string()?;
        } else if self.eat_word("partition") {
            self.module[id].partition = self.string()?;
        } else if self.eat_word("align") {
            self.module[id].align = self.alignment()?;
        } else if self.eat_word("comdat") {
            let explicit = |parser: &mut Self| parser.take(Kind::Comdat, "a comdat");
            let key = match self.token.kind {
                Kind::Punct(b'(') => Key::Name(self.parenthesized(explicit)?.bytes()),
                Kind::Comdat if self.peek().kind != Kind::Punct(b'=') => Key::Name(self.advance().bytes()),
                _ if self.module[id].name.is_empty() => return fail(origin, "a comdat needs a name"),
                _ => name.key(),
            };
            self.module[id].comdat = Some(self.comdat(key, origin).handle);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn alias(&mut self, name: Token<'a>, prefix: Prefix) -> Result<()> {
        let wrap = if self.advance().text == "alias" { GlobalKind::Alias } else { GlobalKind::IFunc };
        // Up to 3.5 the linkage follows `alias`, and up to 3.7 the value's type is left out.
        let prefix = self.prefix(prefix)?;
        let at_expression =
            |parser: &Self| matches!(parser.word(), "bitcast" | "getelementptr" | "addrspacecast" | "inttoptr");
        let origin = self.token.origin;
        let mut value_type = None;
        let target = if at_expression(self) {
            self.expression()?
        } else {
            let first = self.value_type()?;
            value_type = self.eat(b',').then_some(first);
            match value_type {
                None => self.constant(first)?,
                Some(_) if at_expression(self) => self.expression()?,
                Some(_) => self.typed_constant()?,
            }
        };
        let pointer = self.module.constants.ty(target);
        let Some(space) = self.module.types.address_space(pointer) else { return fail(origin, "expected a pointer") };
        let value_type = value_type.map_or_else(|| self.pointee(pointer, origin), Ok)?;
        let id = self.define_global(name, prefix, value_type, space)?;
        self.module[id].kind = wrap(target);
        while self.eat(b',') {
            if !self.global_property(id, name)? {
                return self.expected("'partition'");
            }
        }
        Ok(())
    }

    /// From the linkage to the end of the parameters.
    pub(super) fn function_header(&mut self) -> Result<Header<'a>> {
        let prefix = self.prefix(Prefix::default())?;
        let convention = self.convention()?;
        let mut attributes = AttributeList { result: self.attribute_set(RESULT, Type::VOID)?, ..Default::default() };
        let result = self.ty()?;
        let name = self.take(Kind::Global, "the function's name")?;
        self.expect(b'(')?;
        let mut parameters = Vec::new();
        let mut variadic = false;
        self.list(b')', |parser| {
            if variadic {
                return parser.expected("')'");
            }
            variadic = parser.take_if(parser.token.kind == Kind::Ellipsis);
            if !variadic {
                let ty = parser.value_type()?;
                attributes.parameters.push(parser.attribute_set(PARAMETER, ty)?);
                parameters.push((ty, (parser.token.kind == Kind::Local).then(|| parser.advance())));
            }
            Ok(())
        })?;
        let signature = Signature { result, parameters: parameters.iter().map(|(ty, _)| *ty).collect(), variadic };
        let signature = self.module.types.intern(TypeKind::Function(signature));
        Ok(Header { prefix, convention, name, signature, attributes, parameters })
    }

    fn function(&mut self) -> Result<()> {
        let is_definition = self.advance().text == "define";
        let mut attachments = Vec::new();
        while !is_definition && self.token.kind == Kind::MetadataName {
            attachments.push(self.attachment()?);
        }
        let Header { mut prefix, convention, name, signature, mut attributes, parameters } = self.function_header()?;
        prefix.unnamed_address = self.keyword(UnnamedAddress::from_keyword).unwrap_or_default();
        let space = self.address_space()?.unwrap_or(self.layout.program_space);
        let id = self.define_global(name, prefix, signature, space)?;
        self.module[id].attachments.0 = attachments;
        attributes.function = self.attribute_set(FUNCTION, Type::VOID)?;
        self.function =
            Function { convention, attributes: self.module.attributes.intern(attributes), ..Function::default() };
        loop {
            if self.eat_word("gc") {
                self.function.collector = self.string()?;
            } else if self.eat_word("prefix") {
                self.function.prefix = Some(self.typed_constant()?);
            } else if self.eat_word("prologue") {
                self.function.prologue = Some(self.typed_constant()?);
            } else if self.eat_word("personality") {
                self.function.personality = Some(self.typed_constant()?);
            } else if (self.token.kind == Kind::MetadataName && !is_definition) || !self.global_property(id, name)? {
                break;
            }
        }
        self.locals = Symbols::default();
        self.next_local = 0;
        for (index, (ty, name)) in (0..).zip(parameters) {
            let key = self.local_key(name)?;
            self.function.parameters.push(Parameter { ty, name: key.name().into() });
            if self.locals.insert(key, Symbol { handle: Value::Argument(index), pending: None }).is_some() {
                return fail(name.map_or(self.token.origin, |name| name.origin), "two parameters have this name");
            }
        }
        if is_definition {
            self.body(id)?;
        }
        self.module[id].kind = GlobalKind::Function(Box::new(std::mem::take(&mut self.function)));
        Ok(())
    }
}
