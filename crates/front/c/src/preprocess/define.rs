//! The definitions of macros.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::dynamic::Dynamic;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Marks, Symbol, Token, TokenKind};

pub enum Macro {
    Written(Definition),
    Dynamic(Dynamic),
}

pub struct Definition {
    /// `None` if its name takes no parentheses. `...` counts as one.
    pub parameter_count: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<Token>,
}

#[derive(Clone, Default)]
pub enum Slot {
    /// The language's table has not been asked yet.
    #[default]
    Unseen,
    Undefined,
    Defined(Rc<Macro>),
}

#[derive(Default)]
struct Parameters {
    indices: FxHashMap<Symbol, usize>,
    is_variadic: bool,
}

impl Definition {
    fn is_same_as(&self, other: &Definition) -> bool {
        let essence = |token: &Token| (token.kind, token.text, token.marks & Marks::PASTES);
        self.parameter_count == other.parameter_count
            && self.body.iter().map(essence).eq(other.body.iter().map(essence))
    }
}

impl Preprocessor<'_> {
    #[inline]
    pub(super) fn macro_named(&mut self, name: Symbol) -> Option<Rc<Macro>> {
        match &self.macros[name] {
            Slot::Undefined => None,
            Slot::Defined(known) => Some(known.clone()),
            Slot::Unseen => {
                let predefined = self.predefined(name).map(Rc::new);
                self.set_macro(name, predefined.clone());
                predefined
            }
        }
    }

    pub(super) fn set_macro(&mut self, name: Symbol, meaning: Option<Rc<Macro>>) {
        self.macros[name] = meaning.map_or(Slot::Undefined, Slot::Defined);
    }

    fn predefined(&mut self, name: Symbol) -> Option<Macro> {
        let name = self.names.text(name);
        if let Some(dynamic) = Dynamic::named(name) {
            return Some(Macro::Dynamic(dynamic));
        }
        let line = self.language.macro_line(name, self.options)?;
        let tokens = self.built_in_tokens(&line);
        self.definition(&tokens[1..], tokens[0].at).ok().map(Macro::Written)
    }

    /// `NAME` or `NAME=VALUE`, of which only the first line counts.
    pub(super) fn define_option(&mut self, option: &str) {
        let (name, value) = option.split_once('=').unwrap_or((option, "1"));
        let line = format!("{name} {value}");
        let tokens = self.tokens_of("<command line>", line.lines().next().unwrap_or("").as_bytes());
        _ = self.define(&tokens, tokens.first().map_or(self.end, |first| first.at));
    }

    /// `line` is what follows `#define`.
    pub(super) fn define(&mut self, line: &[Token], at: Position) -> Outcome<()> {
        let name = self.macro_name(line, at)?;
        let definition = self.definition(&line[1..], at)?;
        // Kernels define `M_PI` and the like for drivers that lack them, which is no mistake.
        let is_users = |old: &Definition| {
            old.body.first().is_none_or(|first| !self.sources.file_at(first.at.offset).is_built_in())
        };
        if let Slot::Defined(old) = &self.macros[name]
            && let Macro::Written(old) = &**old
            && is_users(old)
            && !old.is_same_as(&definition)
        {
            let message = format!("the macro `{}` is defined again, differently", self.names.text(name));
            self.messages.warn(line[0].at, message);
        }
        self.set_macro(name, Some(Rc::new(Macro::Written(definition))));
        Ok(())
    }

    pub(super) fn macro_name(&mut self, line: &[Token], at: Position) -> Outcome<Symbol> {
        match line.first() {
            Some(&name) if name.kind == TokenKind::Identifier && !self.is_named(name, "defined") => Ok(name.text),
            other => Err(self.messages.error(other.map_or(at, |token| token.at), "expected the name of a macro")),
        }
    }

    /// `rest` is what follows the name.
    fn definition(&mut self, mut rest: &[Token], at: Position) -> Outcome<Definition> {
        let opens = |token: &Token| token.kind == TokenKind::LeftParen && !token.marks.contains(Marks::AFTER_SPACE);
        let parameters = match rest.first().is_some_and(opens) {
            true => Some(self.parameters(&mut rest, at)?),
            false => None,
        };
        Ok(Definition {
            body: self.body(rest, parameters.as_ref())?,
            parameter_count: parameters.as_ref().map(|parameters| parameters.indices.len()),
            is_variadic: parameters.is_some_and(|parameters| parameters.is_variadic),
        })
    }

    fn parameters(&mut self, rest: &mut &[Token], at: Position) -> Outcome<Parameters> {
        let Some(end) = rest.iter().position(|token| token.kind == TokenKind::RightParen) else {
            return Err(self.messages.error(at, "the parameters of this macro lack their `)`"));
        };
        let list = &rest[1..end];
        *rest = &rest[end + 1..];
        let mut parameters = Parameters::default();
        for words in list.split(|token| token.kind == TokenKind::Comma).filter(|_| !list.is_empty()) {
            let at = words.first().map_or(at, |first| first.at);
            let kinds: Vec<TokenKind> = words.iter().map(|word| word.kind).collect();
            let name = match kinds[..] {
                _ if parameters.is_variadic => return Err(self.messages.error(at, "`...` must come last")),
                [TokenKind::Identifier] | [TokenKind::Identifier, TokenKind::Ellipsis] => words[0].text,
                [TokenKind::Ellipsis] => self.names.intern(b"__VA_ARGS__"),
                _ => return Err(self.messages.error(at, "expected the name of a parameter")),
            };
            parameters.is_variadic = kinds.contains(&TokenKind::Ellipsis);
            if parameters.indices.insert(name, parameters.indices.len()).is_some() {
                return Err(self.messages.error(at, format!("two parameters are named `{}`", self.names.text(name))));
            }
        }
        Ok(parameters)
    }

    /// Numbers the parameters, and makes `#`, `##` and `__VA_OPT__` plain for the expansion.
    fn body(&mut self, tokens: &[Token], parameters: Option<&Parameters>) -> Outcome<Vec<Token>> {
        let index_of = |token: &Token| {
            let index = parameters?.indices.get(&token.text).filter(|_| token.kind == TokenKind::Identifier)?;
            Some(Symbol::new(*index))
        };
        let is_variadic = parameters.is_some_and(|parameters| parameters.is_variadic);
        let mut body: Vec<Token> = Vec::with_capacity(tokens.len());
        // For each open parenthesis, the place of its `__VA_OPT__`, if it has one.
        let mut open: Vec<Option<usize>> = Vec::new();
        let mut rest = tokens.iter().peekable();
        while let Some(&(mut token)) = rest.next() {
            token.marks &= Marks::AFTER_SPACE;
            match token.kind {
                TokenKind::HashHash => {
                    match body.last_mut().filter(|_| rest.peek().is_some()) {
                        Some(left) => left.marks |= Marks::PASTES,
                        None => return Err(self.messages.error(token.at, "`##` needs a token on each side")),
                    }
                    continue;
                }
                TokenKind::Hash if parameters.is_some() => {
                    let index = rest.next().and_then(index_of);
                    token.text = index.ok_or_else(|| self.messages.error(token.at, "a parameter must follow `#`"))?;
                    token.kind = TokenKind::Stringized;
                }
                TokenKind::Identifier if is_variadic && self.is_named(token, "__VA_OPT__") => {
                    if rest.next().is_none_or(|next| next.kind != TokenKind::LeftParen) {
                        return Err(self.messages.error(token.at, "`(` must follow `__VA_OPT__`"));
                    }
                    open.push(Some(body.len()));
                    token.kind = TokenKind::OptionalStart;
                }
                TokenKind::LeftParen => open.push(None),
                TokenKind::RightParen => {
                    if let Some(start) = open.pop().flatten() {
                        body[start].text = Symbol::new(body.len());
                        token.kind = TokenKind::OptionalEnd;
                    }
                }
                _ => {
                    if let Some(index) = index_of(&token) {
                        token.kind = TokenKind::Parameter;
                        token.text = index;
                    }
                }
            }
            body.push(token);
        }
        match open.into_iter().flatten().next() {
            Some(start) => Err(self.messages.error(body[start].at, "this `__VA_OPT__` lacks its `)`")),
            None => Ok(body),
        }
    }
}
