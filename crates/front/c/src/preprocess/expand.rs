//! The expansion of macros (C11 6.10.3). An expansion goes on the stack of pending tokens, and is read again from there.

use std::ops::Range;

use cranelift_entity::EntityRef;
use lanewise_base::Diagnostic;
use smallvec::SmallVec;

use super::Preprocessor;
use super::define::{Definition, Macro};
use crate::lex::first_token;
use crate::limits;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Marks, Symbol, Token, TokenKind, spell};

#[derive(Default)]
pub(super) struct Arguments {
    /// Each as it was written, and after those the expansions that have been needed.
    pub tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 8]>,
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

/// The result of a substitution, as it grows.
#[derive(Default)]
struct Replacement {
    tokens: Vec<Token>,
    /// `##` follows the last operand.
    awaits_operand: bool,
    /// The last operand had no tokens.
    left_is_empty: bool,
}

impl Preprocessor<'_> {
    /// The next token, with macros expanded.
    pub fn next(&mut self) -> Token {
        loop {
            let mut token = self.next_unexpanded();
            if token.kind != TokenKind::Identifier || token.marks.contains(Marks::FINAL) {
                return token;
            }
            let Some(meaning) = self.macro_named(token.text) else { return token };
            if self.is_expanding[token.text] {
                token.marks |= Marks::FINAL;
                return token;
            }
            if self.pending.is_empty() {
                self.tokens_before_macro = self.tokens_made;
            }
            _ = match &*meaning {
                Macro::Dynamic(dynamic) => self.expand_dynamic(*dynamic, token),
                Macro::Written(definition) if definition.parameter_count.is_none() => {
                    self.substitute(token, definition, Arguments::default())
                }
                Macro::Written(definition) if self.take_left_paren() => self.call(token, definition),
                Macro::Written(_) => return token,
            };
        }
    }

    #[inline]
    pub(super) fn next_unexpanded(&mut self) -> Token {
        loop {
            match self.pending.pop() {
                Some(token) if token.kind == TokenKind::EndOfMacro => self.is_expanding[token.text] = false,
                Some(token) => return token,
                None => return self.read_from_file(),
            }
        }
    }

    pub(super) fn take_left_paren(&mut self) -> bool {
        let next = self.next_unexpanded();
        if next.kind != TokenKind::LeftParen {
            self.pending.push(next);
        }
        next.kind == TokenKind::LeftParen
    }

    /// Makes `tokens` the next ones, followed by an end.
    pub(super) fn read_only_from(&mut self, tokens: &[Token]) {
        self.pending.push(self.end_token());
        self.pending.extend(tokens.iter().rev());
    }

    /// Expands `tokens` on their own.
    pub(super) fn expanded(&mut self, tokens: &[Token]) -> Vec<Token> {
        self.read_only_from(tokens);
        std::iter::from_fn(|| Some(self.next()).filter(|token| token.kind != TokenKind::End)).collect()
    }

    fn exceed(&mut self, at: Position, message: String) -> Outcome<()> {
        self.pending.clear();
        Err(self.messages.report(at, Diagnostic::limit(message)))
    }

    fn count_tokens(&mut self, count: usize, at: Position) -> Outcome<()> {
        self.tokens_made += count;
        if self.tokens_made - self.tokens_before_macro > limits::TOKENS_OF_ONE_MACRO {
            return self.exceed(at, format!("this macro expands to over {} tokens", limits::TOKENS_OF_ONE_MACRO));
        }
        if self.tokens_made > limits::TOKENS_OF_ALL_MACROS {
            return self.exceed(at, format!("the macros expand to over {} tokens", limits::TOKENS_OF_ALL_MACROS));
        }
        Ok(())
    }

    /// Runs a step that may recurse into the expansion of further macros.
    pub(super) fn nested<T>(&mut self, at: Position, step: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.nesting == limits::NESTING {
            self.exceed(at, format!("this is nested over {} deep", limits::NESTING))?;
        }
        self.nesting += 1;
        let outcome = step(self);
        self.nesting -= 1;
        outcome
    }

    /// Reads up to the closing parenthesis. After `splits` commas, the rest is one argument.
    pub(super) fn arguments(&mut self, name: Token, splits: usize) -> Outcome<Arguments> {
        let mut arguments = Arguments::default();
        let mut start = 0;
        let mut depth = 0u32;
        loop {
            let mut token = self.next_unexpanded();
            let end = arguments.tokens.len();
            match token.kind {
                TokenKind::End => {
                    self.pending.push(token);
                    let message = format!("the arguments of `{}` lack their `)`", self.names.text(name.text));
                    return Err(self.messages.error(name.at, message));
                }
                TokenKind::RightParen if depth == 0 => {
                    arguments.written.push(start..end);
                    return self.count_tokens(end, name.at).map(|()| arguments);
                }
                TokenKind::Comma if depth == 0 && arguments.written.len() < splits => {
                    arguments.written.push(start..end);
                    start = end;
                    continue;
                }
                TokenKind::LeftParen => depth += 1,
                TokenKind::RightParen => depth -= 1,
                TokenKind::Identifier if self.is_expanding[token.text] => token.marks |= Marks::FINAL,
                _ => {}
            }
            arguments.tokens.push(token);
        }
    }

    fn call(&mut self, name: Token, definition: &Definition) -> Outcome<()> {
        let wanted = definition.parameter_count.unwrap_or(0);
        let mut arguments = self.arguments(name, if definition.is_variadic { wanted - 1 } else { usize::MAX })?;
        let given = arguments.written.len();
        if definition.is_variadic && given + 1 == wanted {
            arguments.written.push(0..0);
        } else if given != wanted && !(wanted == 0 && given == 1 && arguments.tokens.is_empty()) {
            let message = format!("the macro `{}` takes {wanted} arguments, not {given}", self.names.text(name.text));
            return Err(self.messages.error(name.at, message));
        }
        arguments.expanded.resize(wanted, None);
        self.nested(name.at, |this| this.substitute(name, definition, arguments))
    }

    fn expanded_argument(&mut self, arguments: &mut Arguments, index: usize) -> Range<usize> {
        if let Some(known) = &arguments.expanded[index] {
            return known.clone();
        }
        let mut range = arguments.written[index].clone();
        let is_macro = |token: &Token| token.kind == TokenKind::Identifier && self.macro_named(token.text).is_some();
        if arguments.tokens[range.clone()].iter().any(is_macro) {
            let expansion = self.expanded(&arguments.tokens[range]);
            range = arguments.tokens.len()..arguments.tokens.len() + expansion.len();
            arguments.tokens.extend(expansion);
        }
        arguments.expanded[index] = Some(range.clone());
        range
    }

    fn substitute(&mut self, name: Token, definition: &Definition, mut arguments: Arguments) -> Outcome<()> {
        let expansion = self.sources.add_expansion(name.text, name.at);
        let variadic = definition.parameter_count.filter(|_| definition.is_variadic).map(|count| count - 1);
        let mut result = Replacement { tokens: Vec::with_capacity(2 * definition.body.len()), ..Default::default() };
        let mut index = 0;
        while let Some(&(mut token)) = definition.body.get(index) {
            index += 1;
            token.at.expansion = expansion;
            let is_operand = result.awaits_operand || token.marks.contains(Marks::PASTES);
            match token.kind {
                TokenKind::Parameter if is_operand => {
                    let written = &arguments.tokens[arguments.written[token.text.index()].clone()];
                    if variadic == Some(token.text.index()) {
                        result.settle_comma(written);
                    }
                    self.append(&mut result, written, token)?;
                }
                TokenKind::Parameter => {
                    let range = self.expanded_argument(&mut arguments, token.text.index());
                    self.append(&mut result, &arguments.tokens[range], token)?;
                }
                TokenKind::Stringized => {
                    let written = &arguments.tokens[arguments.written[token.text.index()].clone()];
                    let string = self.stringize(written, token.at)?;
                    self.append(&mut result, &[string], token)?;
                }
                TokenKind::OptionalStart => {
                    if variadic.is_none_or(|last| self.expanded_argument(&mut arguments, last).is_empty()) {
                        index = token.text.index();
                        self.append(&mut result, &[], token)?;
                    }
                }
                TokenKind::OptionalEnd => result.awaits_operand = token.marks.contains(Marks::PASTES),
                _ => self.append(&mut result, &[token], token)?,
            }
        }
        self.count_tokens(1, name.at)?;
        if self.messages.is_stopped() {
            return Ok(());
        }
        if let Some(first) = result.tokens.first_mut() {
            first.marks.set(Marks::AFTER_SPACE, name.marks.contains(Marks::AFTER_SPACE));
        }
        self.is_expanding[name.text] = true;
        self.pending.push(Token::new(TokenKind::EndOfMacro, name.text, name.at));
        self.pending.extend(result.tokens.iter().rev());
        Ok(())
    }

    /// Adds the tokens that stand for `original`, a token of the body.
    #[inline]
    fn append(&mut self, result: &mut Replacement, tokens: &[Token], original: Token) -> Outcome<()> {
        self.count_tokens(tokens.len(), original.at)?;
        if let Some((&(mut first), rest)) = tokens.split_first() {
            first.marks = (first.marks & Marks::FINAL) | (original.marks & Marks::AFTER_SPACE);
            if result.awaits_operand
                && !result.left_is_empty
                && let Some(left) = result.tokens.pop()
            {
                first = self.paste(left, first, original.at)?;
            }
            result.tokens.push(first);
            result.tokens.extend(rest);
        }
        result.left_is_empty = tokens.is_empty() && (result.left_is_empty || !result.awaits_operand);
        result.awaits_operand = original.marks.contains(Marks::PASTES);
        Ok(())
    }

    fn paste(&mut self, left: Token, right: Token, at: Position) -> Outcome<Token> {
        let text = [left.spelling(&self.names), right.spelling(&self.names)].concat();
        self.count_tokens(text.len(), at)?;
        let (kind, length) = first_token(&text);
        if length != text.len() {
            let message = format!("`##` makes `{}`, which is not one token", String::from_utf8_lossy(&text));
            return Err(self.messages.error(at, message));
        }
        let text = if kind.spelling().is_some() { Symbol::EMPTY } else { self.names.intern(&text) };
        Ok(Token { kind, marks: left.marks & Marks::AFTER_SPACE, text, at })
    }

    fn stringize(&mut self, tokens: &[Token], at: Position) -> Outcome<Token> {
        let length = tokens.iter().map(|token| token.spelling(&self.names).len()).sum();
        self.count_tokens(length, at)?;
        let mut text = Vec::new();
        for token in tokens {
            if token.marks.contains(Marks::AFTER_SPACE) && !text.is_empty() {
                text.push(b' ');
            }
            match token.kind {
                TokenKind::String | TokenKind::Character => text.extend(escaped(token.spelling(&self.names))),
                _ => text.extend(spell(&[*token], &self.names)),
            }
        }
        let string = [b"\"", &text[..], b"\""].concat();
        if first_token(&string) != (TokenKind::String, string.len()) {
            return Err(self.messages.error(at, "`#` does not make a valid string of this argument"));
        }
        Ok(Token::new(TokenKind::String, self.names.intern(&string), at))
    }
}

impl Replacement {
    /// In GNU's `, ## __VA_ARGS__` nothing is pasted, and the comma goes if no argument follows it.
    fn settle_comma(&mut self, arguments: &[Token]) {
        let follows_comma = self.tokens.last().is_some_and(|last| last.kind == TokenKind::Comma);
        if self.awaits_operand && !self.left_is_empty && follows_comma {
            self.tokens.truncate(self.tokens.len() - usize::from(arguments.is_empty()));
            self.awaits_operand = false;
        }
    }
}

/// As it must be written between the quotes of a string.
pub(super) fn escaped(text: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            b'"' | b'\\' => result.extend([b'\\', byte]),
            b'\n' => result.extend(b"\\n"),
            _ => result.push(byte),
        }
    }
    result
}
