//! Expressions, by the precedence of their operators.

use smallvec::SmallVec;

use super::Parser;
use crate::check::Entity;
use crate::literal;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Keyword, Token, TokenKind};
use crate::tree::{BinaryOp, ExprId, ExprKind, Statement, Yields};
use crate::types::{Scalar, Ty};

pub type Arguments = SmallVec<[ExprId; 8]>;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Outcome<ExprId> {
        let mut left = self.assignment()?;
        while self.is(TokenKind::Comma) {
            let at = self.advance().at;
            let right = self.assignment()?;
            left = self.sequence(left, right, at)?;
        }
        Ok(left)
    }

    /// The bits are extended by the sign.
    pub(super) fn integer_constant(&mut self) -> Outcome<u128> {
        let expression = self.conditional()?;
        self.integer_value(expression)
    }

    pub(super) fn assignment(&mut self) -> Outcome<ExprId> {
        let left = self.conditional()?;
        let Token { kind, at, .. } = self.token;
        // The binary operators have all been taken, so any that has an operation is an assignment.
        let op = BinaryOp::of(kind);
        if op.is_none() && kind != TokenKind::Assign {
            return Ok(left);
        }
        self.advance();
        let right = self.nested(Self::assignment)?;
        match op {
            Some(op) => self.update(op, left, right, Yields::New, at),
            None => self.assign(left, right, at),
        }
    }

    pub(super) fn conditional(&mut self) -> Outcome<ExprId> {
        // A chain of choices is read in a loop, and built from its end.
        let mut choices = SmallVec::<[(ExprId, Option<ExprId>, Position); 2]>::new();
        let mut last = self.operators(0)?;
        while self.is(TokenKind::Question) {
            let at = self.advance().at;
            let chosen = if self.is(TokenKind::Colon) { None } else { Some(self.nested(Self::expression)?) };
            self.expect(TokenKind::Colon)?;
            choices.push((last, chosen, at));
            last = self.operators(0)?;
        }
        choices.into_iter().try_rfold(last, |otherwise, (condition, chosen, at)| match chosen {
            Some(chosen) => self.choose(condition, [chosen, otherwise], at),
            None => self.or_else(condition, otherwise, at),
        })
    }

    /// Takes the binary operators that bind tighter than `floor`.
    fn operators(&mut self, floor: u8) -> Outcome<ExprId> {
        let mut left = self.unary_expression()?;
        while let Some(precedence) = self.token.kind.precedence().filter(|&precedence| precedence > floor) {
            let operator = self.advance();
            let right = self.operators(precedence)?;
            left = self.infix(operator.kind, left, right, operator.at)?;
        }
        Ok(left)
    }

    pub(super) fn opens_type_name(&mut self) -> bool {
        self.is(TokenKind::LeftParen) && {
            let next = self.peek(1);
            self.begins_type(next)
        }
    }

    /// With casts.
    pub(super) fn unary_expression(&mut self) -> Outcome<ExprId> {
        use TokenKind::*;
        let Token { kind, at, .. } = self.token;
        match kind {
            Plus
            | Minus
            | Tilde
            | Bang
            | Star
            | Ampersand
            | Increment
            | Decrement
            | Keyword(self::Keyword::Extension) => {
                self.advance();
                let operand = self.nested(Self::unary_expression)?;
                self.prefix(kind, operand, at)
            }
            Keyword(keyword @ (self::Keyword::Sizeof | self::Keyword::Alignof | self::Keyword::VecStep)) => {
                self.advance();
                self.nested(|this| this.measure(keyword, at))
            }
            AndAnd => Err(self.unsupported(at, "the address of a label")),
            LeftParen if self.opens_type_name() => self.with_lengths(Self::cast_expression),
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    /// Puts what works out the lengths of an expression's variable arrays in front of it.
    pub(super) fn with_lengths(&mut self, read: impl FnOnce(&mut Self) -> Outcome<ExprId>) -> Outcome<ExprId> {
        let outer = std::mem::take(&mut self.lengths);
        let expression = read(self);
        let lengths = std::mem::replace(&mut self.lengths, outer);
        if lengths.is_empty() {
            return expression;
        }
        let value = self.value(expression?)?;
        Ok(self.block_expression(lengths, Some(value), self.program[value].at))
    }

    fn cast_expression(&mut self) -> Outcome<ExprId> {
        let at = self.token.at;
        let ty = self.parenthesized(Self::type_name)?;
        if self.is(TokenKind::LeftBrace) {
            return self.compound_literal(ty, at);
        }
        let is_vector_literal = self.language.is_opencl()
            && self.program.types.vector(ty).is_some()
            && self.is(TokenKind::LeftParen)
            && !self.opens_type_name()
            && self.peek(1).kind != TokenKind::LeftBrace;
        if is_vector_literal {
            let parts = self.arguments()?;
            let literal = self.vector_literal(ty, &parts, at)?;
            return self.postfix(literal);
        }
        let operand = self.nested(Self::unary_expression)?;
        self.cast(operand, ty, at)
    }

    /// Measures what is read by its own heights, since the node that holds it has no operands to be taller than.
    fn enclosing(&mut self, read: impl FnOnce(&mut Self) -> Outcome<ExprId>) -> Outcome<ExprId> {
        let outer = std::mem::take(&mut self.tallest);
        let outcome = read(self);
        self.tallest = self.tallest.max(outer);
        outcome
    }

    /// With any postfix operators after it.
    pub(super) fn compound_literal(&mut self, mut ty: Ty, at: Position) -> Outcome<ExprId> {
        let literal = self.enclosing(|this| {
            let initializer = this.initializer(&mut ty)?;
            this.literal(ty, initializer, at)
        })?;
        self.postfix(literal)
    }

    pub(super) fn arguments(&mut self) -> Outcome<Arguments> {
        self.parenthesized(|this| {
            let mut arguments = Arguments::new();
            while if arguments.is_empty() { !this.is(TokenKind::RightParen) } else { this.eat(TokenKind::Comma) } {
                arguments.push(this.assignment()?);
            }
            Ok(arguments)
        })
    }

    fn postfix(&mut self, mut operand: ExprId) -> Outcome<ExprId> {
        loop {
            let Token { kind, at, .. } = self.token;
            operand = match kind {
                TokenKind::LeftBracket => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    self.expect(TokenKind::RightBracket)?;
                    self.subscript(operand, index, at)?
                }
                TokenKind::LeftParen => {
                    let arguments = self.arguments()?;
                    self.call(operand, &arguments, self.program[operand].at)?
                }
                TokenKind::Dot | TokenKind::Arrow => {
                    self.advance();
                    let name = self.expect(TokenKind::Identifier)?;
                    let whole = if kind == TokenKind::Arrow { self.dereference(operand, at)? } else { operand };
                    self.member_of(whole, name.text, name.at)?
                }
                TokenKind::Increment | TokenKind::Decrement => {
                    self.advance();
                    self.step_by_one(kind, operand, Yields::Old, at)?
                }
                _ => return Ok(operand),
            };
        }
    }

    fn primary(&mut self) -> Outcome<ExprId> {
        let token = self.token;
        match token.kind {
            TokenKind::Identifier if !self.begins_type(token) => {
                self.advance();
                self.name_or_call(token)
            }
            TokenKind::Number => {
                self.advance();
                self.number_literal(token)
            }
            TokenKind::Character => {
                self.advance();
                let character = literal::character(self.input.names.bytes(token.text));
                let (scalar, value) = character.map_err(|fault| self.error(token.at, fault))?;
                Ok(self.integer(value as u128, Ty::of(scalar), token.at))
            }
            TokenKind::String => {
                let (element, units) = self.string_elements()?;
                Ok(self.string(element, units, token.at))
            }
            TokenKind::Keyword(keyword @ (Keyword::True | Keyword::False)) => {
                self.advance();
                Ok(self.integer((keyword == Keyword::True).into(), Ty::BOOL, token.at))
            }
            TokenKind::Keyword(Keyword::FunctionName) => {
                self.advance();
                let name = self.body.as_ref().map_or("", |body| self.name(self.program.functions[body.function].name));
                Ok(self.string(Scalar::Char, name.bytes().map(u32::from).collect(), token.at))
            }
            TokenKind::Keyword(Keyword::GenericSelection) => {
                self.advance();
                self.parenthesized(Self::generic_selection)
            }
            TokenKind::LeftParen => self.parenthesized_expression(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn name_or_call(&mut self, name: Token) -> Outcome<ExprId> {
        if !self.is(TokenKind::LeftParen) || !matches!(self.scopes.get(name.text), None | Some(Entity::Functions)) {
            return self.reference(name.text, name.at);
        }
        if let Some(form) = self.builtin_form(name) {
            return form;
        }
        let arguments = self.arguments()?;
        self.call_by_name(name.text, &arguments, name.at)
    }

    fn parenthesized_expression(&mut self) -> Outcome<ExprId> {
        let first = self.peek(1);
        if first.kind == TokenKind::LeftBrace {
            return self.parenthesized(|this| this.enclosing(Self::statement_expression));
        }
        // In `(max)(a, b)` the arguments still choose the overload.
        if first.kind == TokenKind::Identifier && self.peek(2).kind == TokenKind::RightParen {
            self.parenthesized(|this| Ok(this.advance()))?;
            return self.name_or_call(first);
        }
        let inner = self.parenthesized(Self::expression)?;
        self.program.expressions[inner].is_parenthesized = true;
        Ok(inner)
    }

    fn statement_expression(&mut self) -> Outcome<ExprId> {
        let at = self.token.at;
        if self.body.is_none() {
            return Err(self.error(at, "statements can stand only in a function"));
        }
        let mut statements: Vec<Statement> = Vec::new();
        let outer_lengths = std::mem::take(&mut self.lengths);
        let outer_region = self.body().region;
        let outer_labels = self.body().open_labels;
        self.enter_region();
        let outcome = self.scoped(|this| this.braced_statements(&mut statements));
        self.lengths = outer_lengths;
        self.body().region = outer_region;
        // No jump leads into it.
        self.body().open_labels = outer_labels;
        outcome?;
        let last = statements.pop_if(|last| matches!(last.kind, crate::tree::StatementKind::Expression(_)));
        let value = match last.map(|last| last.kind) {
            Some(crate::tree::StatementKind::Expression(value)) => Some(self.value(value)?),
            _ => None,
        };
        match value {
            Some(value) if statements.is_empty() && matches!(self.program[value].kind, ExprKind::Number(_)) => {
                Ok(value)
            }
            _ => Ok(self.block_expression(statements, value, at)),
        }
    }

    /// Of strings that follow one another, without the closing zero.
    pub(super) fn string_elements(&mut self) -> Outcome<(Scalar, Vec<u32>)> {
        let mut tokens = Vec::new();
        while self.is(TokenKind::String) {
            tokens.push(self.advance());
        }
        let types = tokens.iter().map(|token| literal::element_type(self.input.names.bytes(token.text)));
        let Some(element) = types.max() else { return Err(self.expected("a string")) };
        let mut units = Vec::new();
        for token in tokens {
            let outcome = literal::elements(self.input.names.bytes(token.text), element, &mut units);
            outcome.map_err(|fault| self.error(token.at, fault))?;
        }
        Ok((element, units))
    }
}
