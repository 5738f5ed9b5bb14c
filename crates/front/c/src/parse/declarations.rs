//! Whole declarations, and the definitions of functions.

use super::Parser;
use super::attributes::Attributes;
use super::declarators::{Declarator, Role};
use super::specifiers::{Specifiers, StorageClass};
use crate::check::{Body, Entity};
use crate::messages::Outcome;
use crate::token::{Keyword, Symbol, TokenKind};
use crate::tree::{Initializer, Statement, StatementKind, Storage};

impl Parser<'_> {
    pub(super) fn outer_declaration(&mut self) -> Outcome<()> {
        match self.token.kind {
            TokenKind::Semicolon | TokenKind::End => _ = self.advance(),
            TokenKind::Keyword(Keyword::Asm) => return Err(self.unsupported(self.token.at, "inline assembly")),
            _ => self.declaration(Attributes::default(), &mut Vec::new())?,
        }
        Ok(())
    }

    pub(super) fn static_assertion(&mut self) -> Outcome<()> {
        let at = self.advance().at;
        self.parenthesized(|this| {
            let holds = this.integer_constant()? != 0;
            let mut message = String::from("this static assertion fails");
            if this.eat(TokenKind::Comma) {
                let (_, units) = this.string_elements()?;
                let bytes: Vec<u8> = units.into_iter().map(|unit| unit as u8).collect();
                message = format!("{message}: {}", String::from_utf8_lossy(&bytes));
            }
            if !holds {
                this.error(at, message);
            }
            Ok(())
        })?;
        self.expect_semicolon()
    }

    /// What must run where it stands goes to `out`.
    pub(super) fn declaration(&mut self, attributes: Attributes, out: &mut Vec<Statement>) -> Outcome<()> {
        if self.is(TokenKind::Keyword(Keyword::StaticAssert)) {
            return self.static_assertion();
        }
        let specifiers = self.specifiers(attributes)?;
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers, Role::Declaration)?;
            if !self.lengths.is_empty() && self.body.is_none() {
                return Err(self.error(declarator.at, "outside a function, the length of an array must be constant"));
            }
            if !self.lengths.is_empty() {
                self.enter_region();
                out.append(&mut self.lengths);
            }
            if specifiers.class == StorageClass::Typedef {
                self.declare_typedef(&declarator)?;
            } else if !self.program.types.is_function(declarator.ty) {
                self.variable(&specifiers, declarator, out)?;
            } else if self.is(TokenKind::LeftBrace) {
                return self.function_definition(specifiers.class, declarator);
            } else {
                self.declare_function(specifiers.class, &declarator)?;
            }
            if !self.eat(TokenKind::Comma) {
                return self.expect_semicolon();
            }
        }
    }

    fn variable(
        &mut self,
        specifiers: &Specifiers,
        mut declarator: Declarator,
        out: &mut Vec<Statement>,
    ) -> Outcome<()> {
        let mut inferred = None;
        if specifiers.is_inferred {
            if declarator.ty.id != specifiers.ty.id {
                return Err(self.unsupported(declarator.at, "`__auto_type` with `*` or `[]`"));
            }
            self.expect(TokenKind::Assign)?;
            let value = self.assignment().and_then(|value| self.value(value))?;
            declarator.ty = self.program[value].ty.within(declarator.ty);
            inferred = Some(Initializer::Value(value));
        }
        let id = self.declare_variable(specifiers.class, &declarator).inspect_err(|_| {
            if self.scopes.own(declarator.name).is_none() {
                self.scopes.bind(declarator.name, Entity::Broken);
            }
        })?;
        if let Some(initializer) = inferred {
            self.set_initializer(id, declarator.ty, initializer, declarator.at)?;
        } else if self.eat(TokenKind::Assign) {
            let mut ty = self.program.variables[id].ty;
            let initializer = self.initializer(&mut ty)?;
            self.set_initializer(id, ty, initializer, declarator.at)?;
        } else if specifiers.class != StorageClass::Extern {
            self.leave_uninitialized(id, declarator.at)?;
        }
        if self.program.variables[id].storage == Storage::Automatic {
            out.push(Statement { kind: StatementKind::Declare(id), at: declarator.at, has_labels: false });
        }
        Ok(())
    }

    fn function_definition(&mut self, class: StorageClass, mut declarator: Declarator) -> Outcome<()> {
        let at = declarator.at;
        if self.body.is_some() {
            return Err(self.error(at, "a function cannot be defined in another; is a `}` missing before this?"));
        }
        // In a definition, `()` means that there are no parameters.
        declarator.parameters.iter_mut().for_each(|parameters| parameters.is_stated = true);
        let id = self.declare_function(class, &declarator)?;
        let parameters =
            declarator.parameters.ok_or_else(|| self.error(at, "a definition must list its parameters"))?;
        self.begin_definition(id, &parameters.list, at)?;
        self.body = Some(Body::new(id));
        let mut statements = parameters.lengths;
        let outcome = self.scoped(|this| {
            for parameter in &parameters.list {
                let name = this.program.variables[parameter.variable].name;
                if name != Symbol::EMPTY {
                    this.scopes.bind(name, Entity::Variable(parameter.variable));
                }
            }
            this.braced_statements(&mut statements)
        });
        let body = self.body.take().expect("functions do not nest");
        if outcome.is_ok() {
            let block = Statement { kind: StatementKind::Block(statements), at, has_labels: false };
            self.end_definition(body, block, self.previous.at);
        }
        outcome
    }
}
