//! The lines that begin with `#`, and the groups that conditions leave out.

use lanewise_base::Diagnostic;

use super::Preprocessor;
use super::include::Search;
use crate::literal;
use crate::messages::{Outcome, nearest, suggesting};
use crate::sources::Position;
use crate::token::{Token, TokenKind};
use crate::types::Scalar;

/// An `#if` whose `#endif` is yet to come.
pub struct Condition {
    pub at: Position,
    was_taken: bool,
    has_else: bool,
}

const DIRECTIVES: [&str; 13] = [
    "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "line", "error", "warning",
    "pragma",
];

impl Preprocessor<'_> {
    /// Obeys the line after a `#`. Returns the token of a pragma that the parser must see.
    pub(super) fn directive(&mut self) -> Option<Token> {
        let name = self.next_on_line()?;
        if self.is_named(name, "pragma") {
            let line = self.rest_of_line();
            return self.pragma(&line, name.at);
        }
        _ = self.obey(name);
        None
    }

    fn obey(&mut self, name: Token) -> Outcome<()> {
        match self.names.bytes(name.text) {
            b"include" => return self.include(name.at, Search::FromStart),
            b"include_next" => return self.include(name.at, Search::Onward),
            b"import" => return self.include(name.at, Search::Unread),
            _ => {}
        }
        let line = self.rest_of_line();
        match self.names.bytes(name.text) {
            b"define" => self.define(&line, name.at),
            b"undef" => self.macro_name(&line, name.at).map(|name| self.set_macro(name, None)),
            b"if" | b"ifdef" | b"ifndef" => {
                let was_taken = self.holds(name, &line);
                self.conditions.push(Condition { at: name.at, was_taken, has_else: false });
                if was_taken { Ok(()) } else { self.skip_groups() }
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" => {
                self.takes_alternative(name, &line)?;
                self.skip_groups()
            }
            b"endif" => self.open_condition(name).map(drop).map(|()| _ = self.conditions.pop()),
            b"line" => {
                let line = self.expanded(&line);
                self.renumber(&line, name.at)
            }
            _ if name.kind == TokenKind::Number => self.renumber(&[&[name], &line[..]].concat(), name.at),
            b"error" => Err(self.messages.error(name.at, format!("#error {}", self.text_of(&line)))),
            b"warning" => {
                self.messages.warn(name.at, format!("#warning {}", self.text_of(&line)));
                Ok(())
            }
            b"ident" | b"sccs" => Ok(()),
            b"embed" => Err(self.messages.report(name.at, Diagnostic::unsupported("`#embed`"))),
            _ => {
                let word = self.text_of(&[name]);
                let error = Diagnostic::invalid(format!("there is no directive `#{word}`"));
                Err(self.messages.report(name.at, suggesting(error, nearest(&word, DIRECTIVES.into_iter()))))
            }
        }
    }

    /// Evaluates the line of an `#if`, an `#ifdef` or one of their kin. One with an error does not hold.
    fn holds(&mut self, name: Token, line: &[Token]) -> bool {
        let directive = self.names.bytes(name.text);
        if !directive.ends_with(b"def") {
            return self.evaluate(line, name.at).is_ok_and(|value| value != 0);
        }
        let wanted = !directive.ends_with(b"ndef");
        self.macro_name(line, name.at).is_ok_and(|name| self.macro_named(name).is_some() == wanted)
    }

    fn open_condition(&mut self, name: Token) -> Outcome<&mut Condition> {
        let outer = self.files.last().map_or(0, |file| file.outer_conditions);
        match self.conditions[outer..].last_mut() {
            Some(condition) => Ok(condition),
            None => Err(self.messages.error(name.at, format!("`#{}` has no `#if`", self.names.text(name.text)))),
        }
    }

    /// Whether the group of an `#else` or an `#elif` is the one to read.
    fn takes_alternative(&mut self, name: Token, line: &[Token]) -> Outcome<bool> {
        let is_else = self.is_named(name, "else");
        let condition = self.open_condition(name)?;
        let was_taken = condition.was_taken;
        if std::mem::replace(&mut condition.has_else, is_else) {
            self.messages.error(name.at, format!("`#{}` follows `#else`", self.names.text(name.text)));
        }
        let is_taken = !was_taken && (is_else || self.holds(name, line));
        self.open_condition(name)?.was_taken |= is_taken;
        Ok(is_taken)
    }

    /// Skips to a group that is taken, or to the end of the innermost condition.
    fn skip_groups(&mut self) -> Outcome<()> {
        let mut depth = 0u32;
        while self.files.last_mut().is_some_and(|file| file.lexer.skip_to_directive()) {
            let Some(name) = self.next_on_line() else { continue };
            match self.names.bytes(name.text) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                b"endif" => return self.obey(name),
                b"elif" | b"elifdef" | b"elifndef" | b"else" if depth == 0 => {
                    let line = self.rest_of_line();
                    if self.takes_alternative(name, &line)? {
                        break;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `line` is a number, and perhaps the name of a file.
    fn renumber(&mut self, line: &[Token], at: Position) -> Outcome<()> {
        let number = line.first().and_then(|number| self.names.text(number.text).parse::<i32>().ok());
        let number = number.ok_or_else(|| self.messages.error(at, "expected the number of a line"))?;
        let mut name = None;
        if let Some(string) = line.get(1).filter(|string| string.kind == TokenKind::String) {
            let mut units = Vec::new();
            literal::elements(self.names.bytes(string.text), Scalar::Char, &mut units)
                .map_err(|fault| self.messages.error(string.at, fault))?;
            let bytes: Vec<u8> = units.into_iter().map(|unit| unit as u8).collect();
            name = Some(String::from_utf8_lossy(&bytes).replace(char::is_control, " "));
        }
        let end_of_line = self.files.last().map_or(at, |file| file.lexer.position());
        self.sources.renumber(end_of_line.offset, number as u32, name.as_deref());
        Ok(())
    }
}
