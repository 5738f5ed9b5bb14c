//! Reads LLVM text of any era. Each construct is recognised in all its spellings, so a file may mix eras.
//!
//! The parser checks what it needs to build the model; the rules about types are the verifier's.

mod attributes;
mod floats;
mod globals;
mod instructions;
pub(crate) mod lexer;
mod metadata;
mod types;
mod values;

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

use crate::MAX_NESTING;
use lexer::{Key, Kind, Lexer, Token};

/// Something that may be used before it is defined.
#[derive(Clone, Copy)]
struct Symbol<T> {
    handle: T,
    /// The first use, until the definition is seen.
    pending: Option<Origin>,
}

type Symbols<'a, T> = FxHashMap<Key<'a>, Symbol<T>>;

fn refuse_undefined<T>(symbols: &Symbols<T>, what: &str) -> Result<()> {
    let pending = symbols.iter().filter_map(|(key, symbol)| Some((symbol.pending?, key)));
    match pending.min_by_key(|(origin, _)| (origin.line, origin.column)) {
        Some((origin, key)) => fail(origin, format!("use of undefined {what}{key}'")),
        None => Ok(()),
    }
}

fn fail<T>(origin: Origin, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::invalid(message).at(origin.place()))
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    depth: u32,
    module: Module,
    layout: DataLayout,
    /// Set on meeting `ptr` while pointers are typed.
    needs_opaque: bool,
    /// How to read `call T (...)* @f` while `@f` is unknown: as up to 3.6, or as returning a pointer.
    calls_name_pointers: bool,
    /// Set when such a call was taken to return a pointer.
    guessed_call: bool,
    types: Symbols<'a, Type>,
    type_origins: Vec<(Type, Origin)>,
    globals: Symbols<'a, GlobalId>,
    /// In order of definition.
    defined_globals: Vec<GlobalId>,
    next_global: u64,
    assembly: Vec<u8>,
    comdats: Symbols<'a, ComdatId>,
    nodes: Symbols<'a, Md>,
    attribute_groups: FxHashMap<u64, AttributeSet>,
    /// The blocks that `blockaddress` named in functions that are yet to come. Their handles count from 0.
    awaited_blocks: FxHashMap<GlobalId, Symbols<'a, Block>>,
    /// The function whose body is being read.
    current: Option<GlobalId>,
    function: Function,
    locals: Symbols<'a, Value>,
    next_local: u64,
}

/// Whether the first pointer type in the text is a typed one. With none, whether the syntax is older than 3.6.
fn starts_typed(source: &str) -> bool {
    let mut lexer = Lexer::new(source);
    let has_star = source.contains('*');
    let mut after_equals = false;
    if !has_star && !source.contains("metadata !{") {
        return false;
    }
    loop {
        let token = lexer.next();
        match (token.kind, token.text) {
            (Kind::Punct(b'*'), _) => return true,
            (Kind::Word, "metadata") if after_equals => return true,
            (Kind::Word, "ptr") | (Kind::End, _) => return false,
            _ => after_equals = token.kind == Kind::Punct(b'='),
        }
    }
}

/// `finish` upgrades and verifies the module.
pub fn parse(source: &str, finish: impl Fn(&mut Module) -> Result<()>) -> Result<Module> {
    let attempt = |typed: bool, calls_name_pointers: bool| {
        let mut parser = Parser::new(source, typed, calls_name_pointers);
        let outcome = parser.module().and_then(|()| finish(&mut parser.module));
        (outcome.map(|()| parser.module), parser.needs_opaque, parser.guessed_call)
    };
    let typed = starts_typed(source);
    let mut error = match attempt(typed, false) {
        (_, true, _) => return attempt(false, false).0,
        (Err(_), _, true) => match attempt(true, true).0 {
            Err(error) => error,
            module => return module,
        },
        (Err(error), ..) => error,
        (module, ..) => return module,
    };
    // From LLVM 16, `T*` is another spelling of `ptr`, and pointees need not agree.
    if typed && error.kind() == lanewise_base::Kind::Invalid {
        match attempt(false, false).0 {
            Err(limit) if limit.kind() == lanewise_base::Kind::Limit => error = limit,
            Err(_) => {}
            module => return module,
        }
    }
    Err(error)
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, typed_pointers: bool, calls_name_pointers: bool) -> Parser<'a> {
        let mut lexer = Lexer::new(source);
        let mut module = Module::default();
        module.typed_pointers = typed_pointers;
        Parser {
            token: lexer.next(),
            lexer,
            depth: 0,
            module,
            layout: DataLayout::default(),
            needs_opaque: false,
            calls_name_pointers,
            guessed_call: false,
            types: Symbols::default(),
            type_origins: Vec::new(),
            globals: Symbols::default(),
            defined_globals: Vec::new(),
            next_global: 0,
            assembly: Vec::new(),
            comdats: Symbols::default(),
            nodes: Symbols::default(),
            attribute_groups: FxHashMap::default(),
            awaited_blocks: FxHashMap::default(),
            current: None,
            function: Function::default(),
            locals: Symbols::default(),
            next_local: 0,
        }
    }

    fn advance(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    fn peek(&self) -> Token<'a> {
        self.lexer.clone().next()
    }

    /// The current keyword, or the empty string.
    fn word(&self) -> &'a str {
        if self.token.kind == Kind::Word { self.token.text } else { "" }
    }

    fn at(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    fn take_if(&mut self, condition: bool) -> bool {
        if condition {
            self.advance();
        }
        condition
    }

    fn eat(&mut self, punct: u8) -> bool {
        self.take_if(self.at(punct))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.take_if(self.word() == word)
    }

    /// Takes the current keyword if `meaning` knows it.
    fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = (self.token.kind == Kind::Word).then(|| meaning(self.token.text))??;
        self.advance();
        Some(found)
    }

    fn need_keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.keyword(meaning).map_or_else(|| self.expected(what), Ok)
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Result<T> {
        let token = self.token;
        let message = match (token.kind, token.text.chars().next()) {
            (Kind::Bad, Some('"')) => "this string has no end".to_owned(),
            (Kind::Bad, Some(character)) => format!("unexpected character U+{:04X}", u32::from(character)),
            (Kind::End, _) => format!("expected {what}, but the file ends"),
            _ => format!("expected {what}"),
        };
        fail(token.origin, message)
    }

    fn expect(&mut self, punct: u8) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { self.expected(&format!("'{}'", punct as char)) }
    }

    fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("'{word}'")) }
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { self.expected(what) }
    }

    fn string(&mut self) -> Result<Text> {
        Ok(Text::from(&*self.take(Kind::String, "a string")?.bytes()))
    }

    fn number<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let token = self.take(Kind::Integer, "an integer")?;
        let value = match token.text.strip_prefix("u0x") {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => token.text.parse(),
        };
        let value = value.ok().and_then(|value| T::try_from(value).ok());
        value.map_or_else(|| fail(token.origin, "this number is out of range"), Ok)
    }

    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let result = inner(self)?;
        self.expect(b')')?;
        Ok(result)
    }

    /// Items between commas, up to and including `close`.
    fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                return self.expected(&format!("',' or '{}'", close as char));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(crate::too_deep().at(self.token.origin.place()));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Skips to the end of the next group in these brackets.
    fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let mut depth = 0;
        loop {
            match self.token.kind {
                Kind::End | Kind::Bad => return self.expected(&format!("'{}'", close as char)),
                Kind::Punct(punct) => depth += i32::from(punct == open) - i32::from(punct == close),
                _ => {}
            }
            if self.advance().kind == Kind::Punct(close) && depth <= 0 {
                return Ok(());
            }
        }
    }

    fn type_name(&self, ty: Type) -> String {
        crate::type_name(&self.module, ty)
    }
}
