//! The preprocessor: files and macros in, tokens out, one at a time.
//!
//! It reports its errors and goes on, so that asking for a token cannot fail. Predefined macros come from the
//! language's table when their names are first met.

mod condition;
mod define;
mod directives;
mod dynamic;
mod expand;
mod include;
mod pragma;

use std::path::PathBuf;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub use pragma::{Pragma, Unroll};

use self::define::{Macro, Slot};
use self::directives::Condition;
use self::include::{Headers, OpenFile};
use crate::messages::Messages;
use crate::options::Warnings;
use crate::sources::{BUILT_IN, Position, Sources};
use crate::token::{Marks, Names, Symbol, Token, TokenKind};
use crate::{Language, Source, SourceOptions};

pub struct Preprocessor<'a> {
    pub names: Names,
    pub sources: Sources,
    pub messages: Messages,
    pub pragmas: Vec<Pragma>,
    language: &'a Language,
    options: &'a SourceOptions,
    headers: Headers<'a>,
    /// The innermost is the last.
    files: Vec<OpenFile>,
    conditions: Vec<Condition>,
    macros: SecondaryMap<Symbol, Slot>,
    /// Whether a macro's expansion is being read, in which its name means nothing.
    is_expanding: SecondaryMap<Symbol, bool>,
    /// Tokens that come before the file's next one. The first is the last.
    pending: Vec<Token>,
    saved_macros: FxHashMap<Symbol, Vec<Option<Rc<Macro>>>>,
    saved_warnings: Vec<Warnings>,
    counter: u32,
    nesting: u32,
    tokens_made: usize,
    /// What `tokens_made` was when the outermost macro began.
    tokens_before_macro: usize,
    end: Position,
}

impl<'a> Preprocessor<'a> {
    pub fn new(source: &Source<'a>, language: &'a Language, options: &'a SourceOptions) -> Preprocessor<'a> {
        let mut preprocessor = Preprocessor {
            names: Names::new(language),
            sources: Sources::default(),
            messages: Messages::new(options.warnings),
            pragmas: Vec::new(),
            language,
            options,
            headers: Headers::new(source.headers),
            files: Vec::new(),
            conditions: Vec::new(),
            macros: SecondaryMap::new(),
            is_expanding: SecondaryMap::new(),
            pending: Vec::new(),
            saved_macros: FxHashMap::default(),
            saved_warnings: Vec::new(),
            counter: 0,
            nesting: 0,
            tokens_made: 0,
            tokens_before_macro: 0,
            end: Position::default(),
        };
        preprocessor.open_source(source);
        options.defines.iter().filter(|define| !define.is_empty()).for_each(|text| preprocessor.define_option(text));
        preprocessor
    }

    /// The tokens of the front end's own text, which is not preprocessed.
    pub fn built_in_tokens(&mut self, text: &str) -> Vec<Token> {
        self.tokens_of(BUILT_IN, text.as_bytes())
    }

    fn tokens_of(&mut self, name: &str, text: &[u8]) -> Vec<Token> {
        let file = self.sources.add(name, text, self.language.dialect, None);
        let mut lexer = self.lexer(file);
        std::iter::from_fn(|| lexer.next(&mut self.names)).collect()
    }

    /// The files that were included, in order.
    pub fn take_headers(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.headers.paths_read)
    }

    /// The next token of the files, after any directives.
    fn read_from_file(&mut self) -> Token {
        while let Some(file) = self.files.last_mut().filter(|_| !self.messages.is_stopped()) {
            match file.lexer.next(&mut self.names) {
                Some(token) if token.kind == TokenKind::Hash && token.marks.contains(Marks::STARTS_LINE) => {
                    if let Some(pragma) = self.directive() {
                        return pragma;
                    }
                }
                Some(token) => return token,
                None => self.close_file(),
            }
        }
        self.end_token()
    }

    fn end_token(&self) -> Token {
        Token::new(TokenKind::End, Symbol::EMPTY, self.end)
    }

    fn next_on_line(&mut self) -> Option<Token> {
        self.files.last_mut()?.lexer.next_on_line(&mut self.names)
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| self.next_on_line()).collect()
    }

    fn text_of(&self, tokens: &[Token]) -> String {
        String::from_utf8_lossy(&crate::token::spell(tokens, &self.names)).into_owned()
    }

    fn is_named(&self, token: Token, name: &str) -> bool {
        token.kind == TokenKind::Identifier && self.names.bytes(token.text) == name.as_bytes()
    }
}
