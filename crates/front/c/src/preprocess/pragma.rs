//! Pragmas. The preprocessor obeys its own, and hands the others to the parser as tokens.

use cranelift_entity::EntityRef;
use lanewise_base::Diagnostic;

use super::Preprocessor;
use crate::Dialect;
use crate::library::EXTENSIONS;
use crate::messages::Outcome;
use crate::options::Warnings;
use crate::sources::Position;
use crate::token::{Symbol, Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Never,
    Freely,
    By(u32),
}

impl Unroll {
    pub fn by(count: u128) -> Unroll {
        match u32::try_from(count) {
            Ok(1) => Unroll::Never,
            Ok(count @ 2..0x8000_0000) => Unroll::By(count),
            _ => Unroll::Freely,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Pragma {
    Unroll(Unroll),
    /// Whether a product and a sum may become one operation. `None` asks for the language's default.
    Contract(Option<bool>),
    /// `#pragma pack`. The alignment is the greatest that a member gets.
    Pack(Option<u64>),
    PushPack(Option<u64>),
    PopPack,
    /// One that the language may know, with its text.
    Other(String),
}

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, name: Token) -> Outcome<()> {
        let operand = self.operand(name)?;
        let [string @ Token { kind: TokenKind::String, .. }] = self.expanded(&operand)[..] else {
            return Err(self.messages.error(name.at, "`_Pragma` takes one string"));
        };
        let quoted = self.text_of(&[string]);
        let inner = &quoted[quoted.find('"').map_or(0, |opening| opening + 1)..quoted.len() - 1];
        let unescaped: Vec<String> = inner.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect();
        let mut lexer = crate::lex::Lexer::new([unescaped.join("\\").as_bytes(), b"\n"].concat().into(), 0);
        let tokens = std::iter::from_fn(|| lexer.next(&mut self.names));
        let line: Vec<Token> = tokens.map(|token| Token { at: name.at, ..token }).collect();
        let token = self.pragma(&line, name.at);
        self.pending.extend(token);
        Ok(())
    }

    pub(super) fn pragma(&mut self, line: &[Token], at: Position) -> Option<Token> {
        let words: Vec<String> = line.iter().map(|&token| self.text_of(&[token])).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let pragma = match words[..] {
            ["unroll"] | ["clang", "loop", "unroll", "(", "enable" | "full", ..] => Pragma::Unroll(Unroll::Freely),
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ..] => Pragma::Unroll(Unroll::Never),
            ["unroll", ..] => Pragma::Unroll(self.unroll_count(&line[1..], at)),
            ["OPENCL" | "STDC", "FP_CONTRACT", state] => Pragma::Contract(match state {
                "ON" | "on" => Some(true),
                "OFF" | "off" => Some(false),
                _ => None,
            }),
            ["clang", "fp", "contract", "(", state, ..] => Pragma::Contract(Some(state != "off")),
            ["pack", "(", .., ")"] => self.pack(&line[2..line.len() - 1], at)?,
            _ if self.obeys(&words, line, at) => return None,
            _ => Pragma::Other(self.text_of(line)),
        };
        self.pragmas.push(pragma);
        Some(Token::new(TokenKind::Pragma, Symbol::new(self.pragmas.len() - 1), at))
    }

    /// False if the pragma is not the preprocessor's.
    fn obeys(&mut self, words: &[&str], line: &[Token], at: Position) -> bool {
        match *words {
            ["once"] => self.mark_read_once(),
            [action @ ("push_macro" | "pop_macro"), "(", quoted, ")"] => {
                let name = self.names.intern(quoted.trim_matches('"').as_bytes());
                if action == "push_macro" {
                    let meaning = self.macro_named(name);
                    self.saved_macros.entry(name).or_default().push(meaning);
                } else if let Some(meaning) = self.saved_macros.get_mut(&name).and_then(Vec::pop) {
                    self.set_macro(name, meaning);
                }
            }
            ["OPENCL", "EXTENSION", name, ":", "enable"] if self.language.dialect == Dialect::OpenCl => {
                if name.starts_with("cl_") && !EXTENSIONS.contains(&name) && self.messages.warnings == Warnings::Shown {
                    self.messages.warn(line[2].at, format!("the extension `{name}` is not supported"));
                }
            }
            ["GCC", "error", ..] => _ = self.messages.error(at, self.text_of(&line[2..])),
            ["GCC", "warning", ..] => self.messages.warn(at, self.text_of(&line[2..])),
            ["GCC" | "clang", "diagnostic", "push"] => self.saved_warnings.push(self.messages.warnings),
            ["GCC" | "clang", "diagnostic", "pop"] => {
                self.messages.warnings = self.saved_warnings.pop().unwrap_or(self.options.warnings);
            }
            // Our warnings have no names, so all of them are hidden.
            ["GCC" | "clang", "diagnostic", "ignored", ..] => self.messages.warnings = Warnings::Hidden,
            ["weak" | "redefine_extname" | "scalar_storage_order", ..] | ["options", "align", ..] => {
                self.messages.report(at, Diagnostic::unsupported(format!("`#pragma {}`", words[0])));
            }
            _ => return false,
        }
        true
    }

    /// A count that only the parser could work out leaves the choice to the optimiser.
    fn unroll_count(&mut self, count: &[Token], at: Position) -> Unroll {
        let count = self.expanded(count);
        if count.is_empty()
            || count.iter().any(|token| !matches!(token.kind, TokenKind::Number) && token.kind.spelling().is_none())
        {
            return Unroll::Freely;
        }
        self.evaluate(&count, at).map_or(Unroll::Freely, Unroll::by)
    }

    fn pack(&mut self, operands: &[Token], at: Position) -> Option<Pragma> {
        let operands = self.expanded(operands);
        let number = operands.iter().find(|token| token.kind == TokenKind::Number);
        let bytes = match number.map(|number| self.names.text(number.text).parse::<u64>()) {
            None | Some(Ok(0)) => None,
            Some(Ok(bytes @ (1 | 2 | 4 | 8 | 16))) => Some(bytes),
            Some(_) => {
                self.messages.error(at, "`#pragma pack` takes 1, 2, 4, 8 or 16");
                return None;
            }
        };
        Some(match operands.first() {
            Some(&action) if self.is_named(action, "push") => Pragma::PushPack(bytes),
            Some(&action) if self.is_named(action, "pop") => Pragma::PopPack,
            _ => Pragma::Pack(bytes),
        })
    }
}
