//! The parser: recursive descent over the preprocessor's tokens. It calls on `check` to build each node.
//!
//! An error is reported where it is found, and unwinds to the enclosing statement, member or declaration. That is
//! skipped, and parsing goes on.

mod attributes;
mod builtin_forms;
mod declarations;
mod declarators;
mod expressions;
mod initializers;
mod records;
mod specifiers;
mod statements;

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use lanewise_base::Diagnostic;

pub use attributes::is_known_attribute;
pub use declarators::Declarator;
pub use specifiers::StorageClass;

use crate::check::{Body, Entity, Library, Scopes};
use crate::messages::{Failed, Outcome};
use crate::preprocess::{Pragma, Preprocessor, Unroll};
use crate::sources::Position;
use crate::token::{Keyword, Marks, Symbol, Token, TokenKind};
use crate::tree::{Program, Statement};
use crate::{Language, Source, SourceOptions, limits};

pub struct Parser<'a> {
    pub input: Preprocessor<'a>,
    pub language: &'a Language,
    pub options: &'a SourceOptions,
    pub program: Program,
    pub scopes: Scopes,
    pub library: Library,
    /// Of the function that is being parsed.
    pub body: Option<Body>,
    /// Statements that work out the lengths of the variable arrays in the present declaration.
    pub lengths: Vec<Statement>,
    /// The greatest height of an expression since the innermost statement expression or compound literal began.
    pub tallest: u16,
    pub may_contract: bool,
    token: Token,
    previous: Token,
    ahead: VecDeque<Token>,
    open: OpenBrackets,
    nesting: u32,
    initial_values: u64,
    /// What a pragma asks of the next statement.
    unroll: Option<Unroll>,
    greatest_align: Option<u64>,
    saved_aligns: Vec<Option<u64>>,
}

/// Among the tokens that have been taken.
#[derive(Clone, Copy, Default)]
struct OpenBrackets {
    braces: i64,
    parentheses: i64,
}

pub fn parse<'a>(
    source: &Source<'a>,
    language: &'a Language,
    options: &'a SourceOptions,
) -> (Program, Preprocessor<'a>) {
    let end = Token::new(TokenKind::End, Symbol::EMPTY, Position::default());
    let mut parser = Parser {
        input: Preprocessor::new(source, language, options),
        language,
        options,
        program: Program::default(),
        scopes: Scopes::default(),
        library: Library::default(),
        body: None,
        lengths: Vec::new(),
        tallest: 0,
        may_contract: language.is_opencl(),
        token: end,
        previous: end,
        ahead: VecDeque::new(),
        open: OpenBrackets::default(),
        nesting: 0,
        initial_values: 0,
        unroll: None,
        greatest_align: None,
        saved_aligns: Vec::new(),
    };
    if !language.prelude.is_empty() {
        parser.ahead = parser.input.built_in_tokens(language.prelude).into_iter().chain([end]).collect();
        parser.file();
        parser.remember_prelude();
    }
    parser.scopes.open();
    parser.file();
    (parser.program, parser.input)
}

impl Parser<'_> {
    fn file(&mut self) {
        self.advance();
        while !self.is(TokenKind::End) {
            if self.is(TokenKind::RightBrace) {
                self.error(self.token.at, "this `}` closes nothing");
                self.advance();
            }
            self.recovering(|this| this.outer_declaration());
        }
    }

    fn as_keyword(&self, token: Token) -> Token {
        match token.kind {
            TokenKind::Identifier => self
                .input
                .names
                .keyword(token.text)
                .map_or(token, |keyword| Token { kind: TokenKind::Keyword(keyword), ..token }),
            _ => token,
        }
    }

    /// Returns the token that was the present one.
    fn advance(&mut self) -> Token {
        self.previous = self.token;
        match self.token.kind {
            TokenKind::LeftBrace => self.open.braces += 1,
            TokenKind::RightBrace => self.open.braces -= 1,
            TokenKind::LeftParen => self.open.parentheses += 1,
            TokenKind::RightParen => self.open.parentheses -= 1,
            _ => {}
        }
        loop {
            let token = self.ahead.pop_front().unwrap_or_else(|| self.input.next());
            self.token = self.as_keyword(token);
            match token.kind {
                _ if self.input.messages.is_stopped() => self.token.kind = TokenKind::End,
                TokenKind::Pragma => {
                    self.obey(token);
                    continue;
                }
                _ => {}
            }
            return self.previous;
        }
    }

    /// The token `distance` after the present one.
    fn peek(&mut self, mut distance: usize) -> Token {
        for index in 0.. {
            if index == self.ahead.len() {
                let token = self.input.next();
                self.ahead.push_back(token);
            }
            distance -= usize::from(self.ahead[index].kind != TokenKind::Pragma);
            if distance == 0 {
                return self.as_keyword(self.ahead[index]);
            }
        }
        unreachable!("the tokens do not end")
    }

    fn obey(&mut self, pragma: Token) {
        match self.input.pragmas[pragma.text.index()].clone() {
            Pragma::Unroll(unroll) => self.unroll = Some(unroll),
            Pragma::Contract(state) => self.may_contract = state.unwrap_or(self.language.is_opencl()),
            Pragma::Pack(align) => self.greatest_align = align,
            Pragma::PushPack(align) => {
                self.saved_aligns.push(self.greatest_align);
                self.greatest_align = align.or(self.greatest_align);
            }
            Pragma::PopPack => self.greatest_align = self.saved_aligns.pop().unwrap_or(self.greatest_align),
            Pragma::Other(text) => self.program.pragmas.push((text, pragma.at)),
        }
    }

    fn is(&self, kind: TokenKind) -> bool {
        self.token.kind == kind
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let is_there = self.is(kind);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(TokenKind::Keyword(keyword))
    }

    fn expect(&mut self, kind: TokenKind) -> Outcome<Token> {
        match self.is(kind) {
            true => Ok(self.advance()),
            false => Err(self.expected(&kind.spelling().map_or("a name".into(), |spelling| format!("`{spelling}`")))),
        }
    }

    /// A `;` that is missing at the end of a line is reported there, and does not spoil the next line.
    fn expect_semicolon(&mut self) -> Outcome<()> {
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        if !self.token.marks.contains(Marks::STARTS_LINE) && !self.is(TokenKind::RightBrace) {
            return Err(self.expected("`;`"));
        }
        let mut at = self.previous.at;
        if at.expansion == 0 {
            at.offset += self.previous.spelling(&self.input.names).len() as u32;
        }
        self.error(at, "expected `;`");
        Ok(())
    }

    fn expected(&mut self, wanted: &str) -> Failed {
        let found = String::from_utf8_lossy(self.token.spelling(&self.input.names));
        let error = match self.token.kind {
            TokenKind::End => Diagnostic::invalid(format!("expected {wanted}, but the source ends")),
            TokenKind::Stray if found.contains(['"', '\'']) => Diagnostic::invalid("this quote is not closed"),
            TokenKind::Stray => {
                Diagnostic::invalid(format!("the character `{}` means nothing in C", found.escape_debug()))
            }
            TokenKind::Keyword(Keyword::Unsupported) if found == "pipe" => Diagnostic::unsupported("pipes"),
            TokenKind::Keyword(Keyword::Unsupported) => Diagnostic::unsupported(format!("`{found}`")),
            TokenKind::Caret if self.language.is_opencl() => Diagnostic::unsupported("blocks"),
            TokenKind::Keyword(_) => Diagnostic::invalid(format!("expected {wanted}, not the keyword `{found}`")),
            _ => Diagnostic::invalid(format!("expected {wanted}, not `{found:.40}`")),
        };
        self.report(self.token.at, error)
    }

    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.expect(TokenKind::LeftParen)?;
        let result = self.nested(inner)?;
        self.expect(TokenKind::RightParen).map(|_| result)
    }

    /// Every cycle of the parser's calls goes through here.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.nesting == limits::NESTING {
            let error = Diagnostic::limit(format!("this is nested over {} deep", limits::NESTING));
            return Err(self.report(self.token.at, error));
        }
        self.nesting += 1;
        let outcome = inner(self);
        self.nesting -= 1;
        outcome
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.open();
        let result = inner(self);
        self.scopes.close();
        result
    }

    /// Skips from an opening parenthesis or bracket to after its partner.
    fn skip_brackets(&mut self) -> Outcome<()> {
        let mut depth = 0;
        loop {
            match self.token.kind {
                TokenKind::LeftParen | TokenKind::LeftBracket => depth += 1,
                TokenKind::RightParen | TokenKind::RightBracket => depth -= 1,
                TokenKind::End => return Err(self.expected("`)`")),
                _ => {}
            }
            self.advance();
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    /// Parses one statement, member or declaration. After an error, it skips what is left of that.
    fn recovering(&mut self, item: impl FnOnce(&mut Self) -> Outcome<()>) {
        let outer = self.open;
        if item(self).is_ok() {
            return;
        }
        self.lengths.clear();
        while !(self.is(TokenKind::End) || self.is(TokenKind::RightBrace) && self.open.braces <= outer.braces) {
            let may_declare = matches!(
                self.previous.kind,
                TokenKind::Identifier | TokenKind::Keyword(_) | TokenKind::Star | TokenKind::Comma
            );
            let skipped = self.advance();
            // Each use of a name whose declaration is skipped would be one more error.
            if may_declare && skipped.kind == TokenKind::Identifier && !self.is_known_name(skipped.text) {
                self.scopes.bind(skipped.text, Entity::Broken);
            }
            let is_outside = self.open.braces <= outer.braces && self.open.parentheses <= outer.parentheses;
            let goes_on =
                matches!(self.token.kind, TokenKind::Keyword(Keyword::Else) | TokenKind::Semicolon | TokenKind::Comma);
            if is_outside && matches!(skipped.kind, TokenKind::Semicolon | TokenKind::RightBrace) && !goes_on {
                break;
            }
        }
        self.open.parentheses = outer.parentheses;
    }
}
