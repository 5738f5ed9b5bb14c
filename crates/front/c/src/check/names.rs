//! Looking names up, and what is said of those that are not found.

use lanewise_base::Diagnostic;

use super::Entity;
use crate::messages::{Failed, Outcome, nearest, suggesting};
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::{Symbol, Token};
use crate::tree::{ExprId, ExprKind};
use crate::types::Ty;

/// The keywords that a misspelt name may have been meant as.
const KEYWORDS: &str = "break const constant continue else enum extern false global inline kernel local private restrict \
    return signed sizeof static struct switch true typedef union unsigned void volatile while";

impl Parser<'_> {
    #[inline]
    pub fn typedef_named(&mut self, name: Symbol) -> Option<Ty> {
        match self.scopes.get(name) {
            Some(Entity::Typedef(ty)) => Some(ty),
            Some(_) => None,
            None => self.built_in_type(name),
        }
    }

    pub fn is_known_name(&mut self, name: Symbol) -> bool {
        self.scopes.get(name).is_some()
            || self.built_in_type(name).is_some()
            || !self.built_in_signatures(name).is_empty()
            || super::is_intrinsic(self.name(name))
    }

    /// Gives a name its meaning in the innermost scope, where it must have none.
    pub fn declare(&mut self, name: Symbol, entity: Entity, at: Position) -> Outcome<()> {
        let message = || format!("`{}` is declared twice", self.name(name));
        let earlier = match self.scopes.own(name) {
            None => {
                self.scopes.bind(name, entity);
                return Ok(());
            }
            Some(Entity::Variable(id)) => self.program.variables[id].at,
            Some(Entity::Functions) => self.program.functions[self.scopes.functions[&name][0]].at,
            Some(_) => return Err(self.error(at, message())),
        };
        let message = message();
        Err(self.input.messages.conflict(at, message, earlier))
    }

    /// A name that is not being called.
    pub fn reference(&mut self, name: Symbol, at: Position) -> Outcome<ExprId> {
        match self.scopes.get(name) {
            Some(Entity::Variable(id)) => Ok(self.variable_place(id, at)),
            Some(Entity::Constant(scalar, bits)) => Ok(self.number(bits.get(), Ty::of(scalar), at)),
            Some(Entity::Functions) if self.scopes.functions[&name].len() == 1 => {
                let id = self.scopes.functions[&name][0];
                Ok(self.make(ExprKind::Function(id), self.program.functions[id].ty, at))
            }
            Some(Entity::Broken) => Err(Failed),
            _ if self.is_known_name(name) => Err(self.error(at, format!("`{}` can only be called", self.name(name)))),
            _ => Err(self.undeclared(name, at)),
        }
    }

    pub(super) fn undeclared(&mut self, name: Symbol, at: Position) -> Failed {
        let message = format!("`{}` is not declared", self.name(name));
        self.not_found(name, at, message, |entity| !matches!(entity, Entity::Broken))
    }

    pub fn unknown_type(&mut self, name: Token) -> Failed {
        if matches!(self.scopes.get(name.text), Some(Entity::Broken)) {
            return Failed;
        }
        let mut message = format!("there is no type `{}`", self.name(name.text));
        if let Some(tagged) = self.scopes.tag(name.text) {
            message += &format!(", only `{}`", self.spell(tagged));
        }
        self.not_found(name.text, name.at, message, |entity| matches!(entity, Entity::Typedef(_)))
    }

    /// `is_candidate` picks the declarations that may be suggested.
    fn not_found(&mut self, name: Symbol, at: Position, message: String, is_candidate: fn(Entity) -> bool) -> Failed {
        let text = self.name(name);
        let error = (self.language.refusal)(text).unwrap_or_else(|| {
            let error = Diagnostic::invalid(message);
            if self.language.is_opencl() && self.language.table.is_of_another_level(text, self.language.level) {
                return error.help("it belongs to another version of OpenCL C, which `-cl-std` chooses");
            }
            let symbols = self.input.names.all().filter(|&symbol| self.scopes.get(symbol).is_some_and(is_candidate));
            let built_in = self.built_in_names(is_candidate(Entity::Functions));
            let known = built_in.iter().map(String::as_str).chain(KEYWORDS.split_whitespace());
            suggesting(error, nearest(text, symbols.map(|symbol| self.name(symbol))).or_else(|| nearest(text, known)))
        });
        if self.scopes.get(name).is_none() {
            self.scopes.bind(name, Entity::Broken);
        }
        self.report(at, error)
    }
}
