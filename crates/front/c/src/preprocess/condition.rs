//! The expressions of `#if`. Their integers have 64 bits.

use super::Preprocessor;
use crate::constant::fold;
use crate::literal::{self, Number};
use crate::messages::{Failed, Outcome};
use crate::sources::Position;
use crate::token::{Keyword, Token, TokenKind};
use crate::tree::{BinaryOp, Comparison};
use crate::types::Scalar;

#[derive(Clone, Copy)]
struct Value {
    bits: u128,
    /// `Long` or `ULong`.
    scalar: Scalar,
}

impl Value {
    fn truth(holds: bool) -> Value {
        Value { bits: holds.into(), scalar: Scalar::Long }
    }

    fn common_type(self, other: Value) -> Scalar {
        if self.scalar == other.scalar { self.scalar } else { Scalar::ULong }
    }
}

/// In the arm of `&&`, `||` or `?:` that is not taken, a division by zero is no error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Taken,
    Skipped,
}

impl Arm {
    fn only_if(self, is_taken: bool) -> Arm {
        if is_taken { self } else { Arm::Skipped }
    }
}

struct Evaluator<'p, 'a> {
    input: &'p mut Preprocessor<'a>,
    rest: &'p [Token],
    /// Of the token that was taken last.
    at: Position,
}

impl Preprocessor<'_> {
    pub(super) fn evaluate(&mut self, line: &[Token], at: Position) -> Outcome<u128> {
        self.read_only_from(line);
        let mut tokens = Vec::new();
        loop {
            match self.next() {
                token if token.kind == TokenKind::End => break,
                token if self.is_named(token, "defined") => tokens.push(self.defined(token)),
                token => tokens.push(token),
            }
        }
        let mut evaluator = Evaluator { input: self, rest: &tokens, at };
        let value = evaluator.sequence(Arm::Taken)?;
        match evaluator.rest.first() {
            Some(extra) => {
                Err(evaluator.input.messages.error(extra.at, "expected an operator, or the end of the condition"))
            }
            None => Ok(value.bits),
        }
    }

    /// Reads the operand of `defined`, and gives the answer as a number.
    fn defined(&mut self, operator: Token) -> Token {
        let is_parenthesized = self.take_left_paren();
        let name = self.take_unexpanded(TokenKind::Identifier);
        if name.is_none() || (is_parenthesized && self.take_unexpanded(TokenKind::RightParen).is_none()) {
            self.messages.error(operator.at, "`defined` takes the name of one macro");
        }
        let is_defined = name.is_some_and(|name| self.macro_named(name.text).is_some());
        Token::new(TokenKind::Number, self.names.intern(if is_defined { b"1" } else { b"0" }), operator.at)
    }

    fn take_unexpanded(&mut self, kind: TokenKind) -> Option<Token> {
        let token = self.next_unexpanded();
        self.pending.extend((token.kind != kind).then_some(token));
        (token.kind == kind).then_some(token)
    }
}

impl Evaluator<'_, '_> {
    fn take(&mut self) -> Option<Token> {
        let token = *self.rest.split_off_first()?;
        self.at = token.at;
        Some(token)
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        self.rest.first().is_some_and(|next| next.kind == kind) && self.take().is_some()
    }

    fn error(&mut self, message: impl Into<String>) -> Failed {
        self.input.messages.error(self.at, message)
    }

    fn nested(&mut self, step: impl FnOnce(&mut Evaluator) -> Outcome<Value>) -> Outcome<Value> {
        let Evaluator { input, rest, at } = self;
        input.nested(*at, |input| {
            let mut inner = Evaluator { input, rest, at: *at };
            let value = step(&mut inner);
            *at = inner.at;
            let left = inner.rest.len();
            *rest = &rest[rest.len() - left..];
            value
        })
    }

    fn sequence(&mut self, arm: Arm) -> Outcome<Value> {
        let mut value = self.conditional(arm)?;
        while self.eat(TokenKind::Comma) {
            value = self.conditional(arm)?;
        }
        Ok(value)
    }

    fn conditional(&mut self, arm: Arm) -> Outcome<Value> {
        let condition = self.binary(0, arm)?;
        if !self.eat(TokenKind::Question) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let first = self.nested(|this| this.sequence(arm.only_if(holds)))?;
        if !self.eat(TokenKind::Colon) {
            return Err(self.error("this `?` lacks its `:`"));
        }
        let second = self.nested(|this| this.conditional(arm.only_if(!holds)))?;
        let scalar = first.common_type(second);
        Ok(Value { bits: scalar.wrap(if holds { first.bits } else { second.bits }), scalar })
    }

    /// Takes the operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8, arm: Arm) -> Outcome<Value> {
        let mut left = self.unary(arm)?;
        while let Some(&operator) = self.rest.first()
            && let Some(precedence) = operator.kind.precedence().filter(|&precedence| precedence > floor)
        {
            self.take();
            let is_needed = match operator.kind {
                TokenKind::AndAnd => left.bits != 0,
                TokenKind::OrOr => left.bits == 0,
                _ => true,
            };
            let right = self.binary(precedence, arm.only_if(is_needed))?;
            left = match apply(operator.kind, left, right) {
                Some(value) => value,
                None if arm == Arm::Skipped => left,
                None => return Err(self.input.messages.error(operator.at, "this condition divides by zero")),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, arm: Arm) -> Outcome<Value> {
        let token = self.take().ok_or_else(|| self.error("expected a value after this"))?;
        let text = self.input.names.bytes(token.text);
        match token.kind {
            TokenKind::Identifier => Ok(Value::truth(self.input.names.keyword(token.text) == Some(Keyword::True))),
            TokenKind::Number => match literal::number(self.input.names.text(token.text), Scalar::Double) {
                Ok(Number::Integer(integer)) if integer.value <= u64::MAX.into() => {
                    let is_unsigned = integer.is_unsigned || integer.value > i64::MAX as u128;
                    Ok(Value { bits: integer.value, scalar: if is_unsigned { Scalar::ULong } else { Scalar::Long } })
                }
                Ok(_) => Err(self.error("a condition takes only integers of up to 64 bits")),
                Err(fault) => Err(self.error(fault)),
            },
            TokenKind::Character => {
                let (_, value) = literal::character(text).map_err(|fault| self.error(fault))?;
                Ok(Value { bits: value as u128, scalar: Scalar::Long })
            }
            TokenKind::LeftParen => {
                let value = self.nested(|this| this.sequence(arm))?;
                if self.eat(TokenKind::RightParen) { Ok(value) } else { Err(self.error("expected `)` after this")) }
            }
            TokenKind::Plus | TokenKind::Minus | TokenKind::Tilde | TokenKind::Bang => {
                let Value { bits, scalar } = self.nested(|this| this.unary(arm))?;
                Ok(match token.kind {
                    TokenKind::Plus => Value { bits, scalar },
                    TokenKind::Minus => Value { bits: scalar.wrap(bits.wrapping_neg()), scalar },
                    TokenKind::Tilde => Value { bits: scalar.wrap(!bits), scalar },
                    _ => Value::truth(bits == 0),
                })
            }
            _ => Err(self.error("expected a value")),
        }
    }
}

/// `None` for a division by zero.
fn apply(operator: TokenKind, left: Value, right: Value) -> Option<Value> {
    let op = BinaryOp::of(operator);
    let scalar = if op.is_some_and(BinaryOp::is_shift) { left.scalar } else { left.common_type(right) };
    let operands = [left.bits, right.bits].map(|bits| scalar.wrap(bits));
    match (op, Comparison::of(operator)) {
        (Some(op), _) => Some(Value { bits: fold::binary(op, scalar, operands)?, scalar }),
        (_, Some(comparison)) => Some(Value::truth(fold::compare(comparison, scalar, operands))),
        _ if operator == TokenKind::AndAnd => Some(Value::truth(left.bits != 0 && right.bits != 0)),
        _ => Some(Value::truth(left.bits != 0 || right.bits != 0)),
    }
}
