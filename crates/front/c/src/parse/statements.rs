//! Statements.

use super::Parser;
use super::attributes::Attributes;
use crate::check::Entity;
use crate::messages::Outcome;
use crate::preprocess::Unroll;
use crate::sources::Position;
use crate::token::{Keyword, Token, TokenKind};
use crate::tree::{ExprId, Loop, Statement, StatementKind, Switch};

impl Parser<'_> {
    /// Reads `{ ... }`, in the present scope.
    pub(super) fn braced_statements(&mut self, out: &mut Vec<Statement>) -> Outcome<()> {
        let may_contract = self.may_contract;
        let region = self.body().region;
        let opening = self.expect(TokenKind::LeftBrace)?;
        while !self.is(TokenKind::RightBrace) && !self.is(TokenKind::End) {
            self.recovering(|this| this.block_item(out));
        }
        self.may_contract = may_contract;
        self.body().region = region;
        if self.eat(TokenKind::RightBrace) { Ok(()) } else { Err(self.error(opening.at, "this `{` is not closed")) }
    }

    /// Adds a statement or a declaration, after any labels that it has.
    fn block_item(&mut self, out: &mut Vec<Statement>) -> Outcome<()> {
        let mut attributes = Attributes::default();
        loop {
            self.attributes(&mut attributes)?;
            let Token { kind, at, .. } = self.token;
            let label = match kind {
                TokenKind::Keyword(Keyword::Case) => self.case_label()?,
                TokenKind::Keyword(Keyword::Default) => {
                    self.advance();
                    self.add_default(at)?
                }
                TokenKind::Identifier if self.peek(1).kind == TokenKind::Colon => {
                    let name = self.advance().text;
                    self.define_label(name, at)?
                }
                TokenKind::Keyword(Keyword::Extension) => {
                    self.advance();
                    continue;
                }
                TokenKind::RightBrace => return Ok(()),
                _ => break,
            };
            self.expect(TokenKind::Colon)?;
            out.push(Statement { kind: StatementKind::Label(label), at, has_labels: true });
        }
        attributes.unroll = attributes.unroll.or(self.unroll.take());
        if self.begins_declaration() {
            return self.declaration(attributes, out);
        }
        let at = self.token.at;
        let labels = self.body().open_labels;
        let kind = self.unlabelled(attributes.unroll)?;
        out.extend(kind.map(|kind| Statement { kind, at, has_labels: self.body().open_labels != labels }));
        Ok(())
    }

    fn begins_declaration(&mut self) -> bool {
        let Token { kind, .. } = self.token;
        match kind {
            TokenKind::Keyword(Keyword::StaticAssert) => true,
            // Two names in a row are a declaration with a type that is misspelt.
            TokenKind::Identifier if self.peek(1).kind == TokenKind::Identifier => {
                !matches!(self.scopes.get(self.token.text), Some(Entity::Variable(_)))
            }
            _ => self.begins_type(self.token),
        }
    }

    fn case_label(&mut self) -> Outcome<crate::tree::LabelId> {
        let at = self.advance().at;
        let first = self.integer_constant()?;
        let last = if self.eat(TokenKind::Ellipsis) { self.integer_constant()? } else { first };
        self.add_case(first, last, at)
    }

    /// Gathers what `read` adds, in a scope of its own.
    fn group(&mut self, read: impl FnOnce(&mut Self, &mut Vec<Statement>) -> Outcome<()>) -> Outcome<Vec<Statement>> {
        let mut statements = Vec::new();
        let region = self.body().region;
        let outcome = self.nested(|this| this.scoped(|this| read(this, &mut statements)));
        self.body().region = region;
        outcome.map(|()| statements)
    }

    /// What an `if`, a loop or a `switch` governs.
    fn governed(&mut self) -> Outcome<Statement> {
        let at = self.token.at;
        let statements = match self.token.kind {
            TokenKind::RightBrace => return Err(self.expected("a statement")),
            TokenKind::LeftBrace => self.group(Self::braced_statements)?,
            _ => self.group(Self::block_item)?,
        };
        let has_labels = statements.iter().any(|statement| statement.has_labels);
        Ok(Statement { kind: StatementKind::Block(statements), at, has_labels })
    }

    /// `None` if it does nothing.
    fn unlabelled(&mut self, unroll: Option<Unroll>) -> Outcome<Option<StatementKind>> {
        let at = self.token.at;
        let kind = match self.token.kind {
            TokenKind::LeftBrace => return Ok(Some(StatementKind::Block(self.group(Self::braced_statements)?))),
            TokenKind::Keyword(Keyword::If) => return self.if_statement().map(Some),
            TokenKind::Keyword(Keyword::Switch) => return self.switch_statement().map(Some),
            TokenKind::Keyword(Keyword::While) => return self.while_loop(unroll).map(Some),
            TokenKind::Keyword(Keyword::For) => {
                return Ok(Some(StatementKind::Block(self.group(|this, out| this.for_loop(unroll, out))?)));
            }
            TokenKind::Keyword(Keyword::Do) => Some(self.do_loop(unroll)?),
            TokenKind::Keyword(Keyword::Break | Keyword::Continue | Keyword::Goto | Keyword::Return) => {
                Some(self.jump(at)?)
            }
            TokenKind::Keyword(Keyword::Asm) => self.assembly()?,
            TokenKind::Keyword(Keyword::LocalLabel) => self.local_labels().map(|()| None)?,
            TokenKind::Semicolon => None,
            _ => {
                let expression = self.expression()?;
                Some(StatementKind::Expression(self.discarded(expression)))
            }
        };
        self.expect_semicolon().map(|()| kind)
    }

    fn tested_expression(&mut self) -> Outcome<ExprId> {
        let condition = self.expression()?;
        self.warn_of_assignment(condition);
        self.condition(condition)
    }

    /// A chain of `else if` is one statement, however long it is.
    fn if_statement(&mut self) -> Outcome<StatementKind> {
        let mut arms = Vec::new();
        while self.eat_keyword(Keyword::If) {
            let condition = self.parenthesized(Self::tested_expression)?;
            let is_empty = self.is(TokenKind::Semicolon) && self.token.marks.is_empty();
            if is_empty && self.token.at.expansion == 0 && self.peek(1).kind == TokenKind::LeftBrace {
                self.warn(self.token.at, "this `;` ends the `if`, so the block after it always runs");
            }
            arms.push((Some(condition), self.governed()?));
            if !self.eat_keyword(Keyword::Else) {
                return Ok(StatementKind::If(arms));
            }
        }
        arms.push((None, self.governed()?));
        Ok(StatementKind::If(arms))
    }

    fn switch_statement(&mut self) -> Outcome<StatementKind> {
        self.advance();
        let value = self.parenthesized(Self::expression)?;
        let value = self.begin_switch(value)?;
        let body = self.governed();
        let (cases, default) = self.end_switch();
        Ok(StatementKind::Switch(Box::new(Switch { value, cases, default, body: body? })))
    }

    fn loop_body(&mut self) -> Outcome<Statement> {
        self.body().loops += 1;
        let body = self.governed();
        self.body().loops -= 1;
        body
    }

    fn while_loop(&mut self, unroll: Option<Unroll>) -> Outcome<StatementKind> {
        self.advance();
        let condition = Some(self.parenthesized(Self::tested_expression)?);
        let body = self.loop_body()?;
        Ok(StatementKind::Loop(Box::new(Loop { condition, step: None, body, tests_first: true, unroll })))
    }

    fn do_loop(&mut self, unroll: Option<Unroll>) -> Outcome<StatementKind> {
        self.advance();
        let body = self.loop_body()?;
        if !self.eat_keyword(Keyword::While) {
            return Err(self.expected("`while`"));
        }
        let condition = Some(self.parenthesized(Self::tested_expression)?);
        Ok(StatementKind::Loop(Box::new(Loop { condition, step: None, body, tests_first: false, unroll })))
    }

    fn for_loop(&mut self, unroll: Option<Unroll>, out: &mut Vec<Statement>) -> Outcome<()> {
        let at = self.advance().at;
        self.expect(TokenKind::LeftParen)?;
        if self.begins_declaration() {
            self.declaration(Attributes::default(), out)?;
        } else {
            let start = self.optional_effect(TokenKind::Semicolon)?;
            out.extend(start.map(|start| Statement { kind: StatementKind::Expression(start), at, has_labels: false }));
        }
        let condition = if self.is(TokenKind::Semicolon) { None } else { Some(self.tested_expression()?) };
        self.expect(TokenKind::Semicolon)?;
        let step = self.optional_effect(TokenKind::RightParen)?;
        let body = self.loop_body()?;
        let has_labels = body.has_labels;
        let kind = StatementKind::Loop(Box::new(Loop { condition, step, body, tests_first: true, unroll }));
        out.push(Statement { kind, at, has_labels });
        Ok(())
    }

    /// An expression whose value is not used, if there is one, and then `end`.
    fn optional_effect(&mut self, end: TokenKind) -> Outcome<Option<ExprId>> {
        let expression = if self.is(end) { None } else { Some(self.expression()?) };
        let effect = expression.map(|expression| self.discarded(expression));
        self.expect(end).map(|_| effect)
    }

    fn jump(&mut self, at: Position) -> Outcome<StatementKind> {
        let is_in_loop = self.body().loops > 0;
        match self.advance().kind {
            TokenKind::Keyword(Keyword::Break) if is_in_loop || self.body().is_in_switch() => Ok(StatementKind::Break),
            TokenKind::Keyword(Keyword::Break) => Err(self.error(at, "this `break` is in no loop or `switch`")),
            TokenKind::Keyword(Keyword::Continue) if is_in_loop => Ok(StatementKind::Continue),
            TokenKind::Keyword(Keyword::Continue) => Err(self.error(at, "this `continue` is in no loop")),
            TokenKind::Keyword(Keyword::Goto) if self.is(TokenKind::Star) => {
                Err(self.unsupported(at, "a computed `goto`"))
            }
            TokenKind::Keyword(Keyword::Goto) => {
                let name = self.expect(TokenKind::Identifier)?;
                Ok(StatementKind::Goto(self.use_label(name.text, name.at)))
            }
            _ => {
                let value = if self.is(TokenKind::Semicolon) { None } else { Some(self.expression()?) };
                self.returned(value, at).map(StatementKind::Return)
            }
        }
    }

    fn local_labels(&mut self) -> Outcome<()> {
        self.advance();
        loop {
            let name = self.expect(TokenKind::Identifier)?;
            self.declare_local_label(name.text);
            if !self.eat(TokenKind::Comma) {
                return Ok(());
            }
        }
    }

    /// Assembly without instructions and without results only holds an optimiser back, and is left out.
    fn assembly(&mut self) -> Outcome<Option<StatementKind>> {
        self.advance();
        while matches!(self.token.kind, TokenKind::Keyword(Keyword::Volatile | Keyword::Inline | Keyword::Goto)) {
            self.advance();
        }
        let outside = self.open.parentheses;
        self.expect(TokenKind::LeftParen)?;
        let mut has_effect = !self.string_elements()?.1.is_empty();
        while self.open.parentheses > outside && !self.is(TokenKind::End) {
            let token = self.advance();
            has_effect |= match token.kind {
                TokenKind::String => token.spelling(&self.input.names).contains(&b'='),
                kind => !matches!(
                    kind,
                    TokenKind::Identifier
                        | TokenKind::Colon
                        | TokenKind::Comma
                        | TokenKind::LeftParen
                        | TokenKind::RightParen
                ),
            };
        }
        Ok(has_effect.then_some(StatementKind::Unsupported("inline assembly")))
    }
}
