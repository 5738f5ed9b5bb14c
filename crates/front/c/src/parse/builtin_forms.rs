//! The expressions that have a type among their operands, or that do not evaluate all of those.

use super::Parser;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Keyword, Token, TokenKind};
use crate::tree::{BinaryOp, ExprId, ExprKind};
use crate::types::{Qualifiers, Ty};

impl Parser<'_> {
    /// What follows `sizeof`, `_Alignof` or `vec_step`.
    pub(super) fn measure(&mut self, keyword: Keyword, at: Position) -> Outcome<ExprId> {
        self.with_lengths(|this| {
            let operand = if this.opens_type_name() {
                let ty = this.parenthesized(Self::type_name)?;
                if !this.is(TokenKind::LeftBrace) {
                    return this.measure_type(keyword, ty, at);
                }
                this.compound_literal(ty, at)?
            } else {
                this.unary_expression()?
            };
            if this.program.bit_field(operand).is_some() {
                return Err(this.error(at, "a bit-field has no size or alignment of its own"));
            }
            match this.program[operand].kind {
                ExprKind::Variable(_) | ExprKind::Member(..) if keyword == Keyword::Alignof => {
                    Ok(this.integer(this.stated_align(operand).into(), Ty::ULONG, at))
                }
                _ => this.measure_type(keyword, this.program[operand].ty, at),
            }
        })
    }

    fn stated_align(&self, object: ExprId) -> u64 {
        let natural = self.program.types.align(self.program[object].ty);
        match self.program[object].kind {
            ExprKind::Variable(id) => natural.max(self.program.variables[id].align.bytes().unwrap_or(1)),
            ExprKind::Member(whole, index) => {
                let outer = self.program[whole].ty;
                let offset = self.program.part(outer, index.into()).1;
                natural.min(1 << (offset | self.program.types.align(outer)).trailing_zeros())
            }
            _ => natural,
        }
    }

    fn measure_type(&mut self, keyword: Keyword, ty: Ty, at: Position) -> Outcome<ExprId> {
        let types = &self.program.types;
        match keyword {
            Keyword::Sizeof => self.size_of(ty, at),
            Keyword::Alignof => Ok(self.integer(types.align(ty).into(), Ty::ULONG, at)),
            _ if types.lane(ty).is_none() && !ty.is_void() => {
                Err(self.error(at, "`vec_step` takes a number or a vector"))
            }
            _ => {
                Ok(self.integer(types.vector(ty).map_or(1, |(_, lanes)| lanes.next_power_of_two()).into(), Ty::INT, at))
            }
        }
    }

    pub(super) fn generic_selection(&mut self) -> Outcome<ExprId> {
        let at = self.token.at;
        let controlling = self.assignment().and_then(|controlling| self.value(controlling))?;
        let wanted = self.program[controlling].ty;
        let mut chosen = None;
        let mut default = None;
        while self.eat(TokenKind::Comma) {
            let case_at = self.token.at;
            let ty = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(TokenKind::Colon)?;
            let result = self.assignment()?;
            let slot = match ty {
                None => &mut default,
                Some(ty) if ty.qualifiers == Qualifiers::empty() && self.program.types.are_compatible(ty, wanted) => {
                    &mut chosen
                }
                Some(_) => continue,
            };
            if slot.replace(result).is_some() {
                return Err(self.error(case_at, "an earlier case has this type"));
            }
        }
        chosen.or(default).ok_or_else(|| self.error(at, format!("no case is for `{}`", self.spell(wanted))))
    }

    fn after_comma<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.expect(TokenKind::Comma)?;
        read(self)
    }

    /// `None` if `name`, which a `(` follows, is no such form.
    pub(super) fn builtin_form(&mut self, name: Token) -> Option<Outcome<ExprId>> {
        let read: fn(&mut Self, Position) -> Outcome<ExprId> = match self.name(name.text).strip_prefix("__builtin_")? {
            "astype" => |this, at| {
                let value = this.assignment()?;
                let ty = this.after_comma(Self::type_name)?;
                this.reinterpret(value, ty, at)
            },
            "bit_cast" => |this, at| {
                let ty = this.type_name()?;
                let value = this.after_comma(Self::assignment)?;
                this.reinterpret(value, ty, at)
            },
            "convertvector" => |this, at| {
                let value = this.assignment()?;
                let ty = this.after_comma(Self::type_name)?;
                this.convert_vector(value, ty, at)
            },
            "types_compatible_p" => |this, at| {
                let first = this.type_name()?;
                let second = this.after_comma(Self::type_name)?;
                Ok(this.integer(this.program.types.are_compatible(first, second).into(), Ty::INT, at))
            },
            "choose_expr" => |this, _| {
                let holds = this.integer_constant()? != 0;
                let first = this.after_comma(Self::assignment)?;
                let second = this.after_comma(Self::assignment)?;
                Ok(if holds { first } else { second })
            },
            "offsetof" => Self::offset_of,
            _ => return None,
        };
        Some(self.parenthesized(|this| read(this, name.at)))
    }

    fn offset_of(&mut self, at: Position) -> Outcome<ExprId> {
        let mut ty = self.type_name()?;
        let mut offset = self.integer(0, Ty::ULONG, at);
        self.expect(TokenKind::Comma)?;
        loop {
            let name = self.expect(TokenKind::Identifier)?;
            for index in self.field_path(ty, name.text, name.at)? {
                let (member, bytes) = self.program.part(ty, index.into());
                let bytes = self.integer(bytes.into(), Ty::ULONG, at);
                offset = self.binary(BinaryOp::Add, offset, bytes, at)?;
                ty = member;
            }
            while self.eat(TokenKind::LeftBracket) {
                let index = self.nested(Self::expression)?;
                self.expect(TokenKind::RightBracket)?;
                ty = self.program.types.element(ty).ok_or_else(|| self.error(name.at, "this member is no array"))?;
                let size = self.size_of(ty, at)?;
                let bytes = self.binary(BinaryOp::Multiply, size, index, at)?;
                offset = self.binary(BinaryOp::Add, offset, bytes, at)?;
            }
            if !self.eat(TokenKind::Dot) {
                return Ok(offset);
            }
        }
    }
}
