//! Structs, unions and enums.

use super::Parser;
use super::attributes::Attributes;
use super::declarators::Role;
use super::specifiers::{Specifiers, StorageClass};
use crate::check::Entity;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Keyword, Symbol, TokenKind};
use crate::tree::Bits;
use crate::types::{Enum, Kind, Length, Packing, Record, RecordKind, Scalar, Space, StatedField, Ty};

impl Parser<'_> {
    /// Reads the tag after `struct`, `union` or `enum`, and finds its type or makes one. `None` stands for an enum.
    fn tagged_type(&mut self, kind: Option<RecordKind>, attributes: &mut Attributes) -> Outcome<Ty> {
        self.attributes(attributes)?;
        let at = self.token.at;
        let is_named = self.is(TokenKind::Identifier);
        let tag = if is_named { self.advance().text } else { Symbol::EMPTY };
        let declares = self.is(TokenKind::LeftBrace) || (is_named && self.is(TokenKind::Semicolon));
        if !is_named && !declares && !self.is(TokenKind::Colon) {
            return Err(self.expected("a name or `{`"));
        }
        let types = &mut self.program.types;
        if let Some(known) = if declares { self.scopes.own_tag(tag) } else { self.scopes.tag(tag) } {
            if types.record(known).map(|record| record.kind) != kind {
                return Err(self.error(at, format!("this name is already the tag of `{}`", self.spell(known))));
            }
            return Ok(known);
        }
        let kind = match kind {
            Some(kind) => Kind::Record(types.records.push(Record::new(kind, tag))),
            None => Kind::Enum(types.enums.push(Enum { name: tag, scalar: Scalar::UInt, is_defined: false })),
        };
        let ty = types.intern(kind);
        if is_named {
            self.scopes.bind_tag(tag, ty);
        }
        Ok(ty)
    }

    pub(super) fn record(&mut self, kind: RecordKind) -> Outcome<Ty> {
        let at = self.previous.at;
        let mut attributes = Attributes::default();
        let ty = self.tagged_type(Some(kind), &mut attributes)?;
        let greatest_align = self.greatest_align;
        let (Kind::Record(id), true) = (self.program.types.kind(ty), self.eat(TokenKind::LeftBrace)) else {
            return Ok(ty);
        };
        let mut members = Vec::new();
        while !self.is(TokenKind::RightBrace) && !self.is(TokenKind::End) {
            self.recovering(|this| this.member_declaration(&mut members));
        }
        self.expect(TokenKind::RightBrace)?;
        self.attributes(&mut attributes)?;
        if self.program.types.size(ty).is_some() {
            return Err(self.error(at, format!("`{}` is defined twice", self.spell(ty))));
        }
        let is_flexible = |member: &&StatedField| self.program.types.size(member.ty).is_none();
        if let Some(early) = members.iter().rev().skip(1).find(is_flexible).filter(|_| kind == RecordKind::Struct) {
            self.error(early.at, "only the last member can be an array without a length");
        }
        let packing = Packing { is_packed: attributes.is_packed, align: attributes.align, greatest_align };
        if let Err(second) = self.program.types.define_record(id, &members, packing) {
            self.error(second.at, "two members have this name");
        }
        self.check_extent(ty, at).map(|()| ty)
    }

    fn member_declaration(&mut self, members: &mut Vec<StatedField>) -> Outcome<()> {
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        if self.is(TokenKind::Keyword(Keyword::StaticAssert)) {
            return self.static_assertion();
        }
        let specifiers = self.specifiers(Attributes::default())?;
        if specifiers.class != StorageClass::Unstated || specifiers.is_inferred {
            return Err(self.error(specifiers.at, "a member cannot have a storage class"));
        }
        if self.eat(TokenKind::Semicolon) {
            let record = self.program.types.record(specifiers.ty);
            if record.is_some_and(|record| record.tag == Symbol::EMPTY) && specifiers.alias.is_none() {
                let Specifiers { ty, at, attributes, .. } = specifiers;
                members.push(StatedField {
                    name: Symbol::EMPTY,
                    ty,
                    width: None,
                    packing: packing_of(&attributes),
                    at,
                });
            }
            return Ok(());
        }
        loop {
            members.push(self.member(&specifiers)?);
            if !self.eat(TokenKind::Comma) {
                break;
            }
        }
        if self.is(TokenKind::RightBrace) {
            self.warn(self.token.at, "the last member lacks its `;`");
            return Ok(());
        }
        self.expect_semicolon()
    }

    fn member(&mut self, specifiers: &Specifiers) -> Outcome<StatedField> {
        let role = if self.is(TokenKind::Colon) { Role::TypeName } else { Role::Declaration };
        let mut declarator = self.declarator(specifiers, role)?;
        let super::Declarator { name, at, ty, .. } = declarator;
        let width = if self.eat(TokenKind::Colon) { Some(self.width(name, ty, at)?) } else { None };
        self.attributes(&mut declarator.attributes)?;
        let types = &self.program.types;
        let is_flexible = matches!(types.kind(ty), Kind::Array(_, Length::Unknown));
        if types.has_variable_size(ty) || (types.size(ty).is_none() && !is_flexible) {
            return Err(self.error(at, format!("a member cannot be a `{}`, which has no fixed size", self.spell(ty))));
        }
        if matches!(types.kind(ty), Kind::Handle(_)) || ty.space != Space::Unstated {
            return Err(self.error(at, "a member cannot be an image, a sampler or an event, or have an address space"));
        }
        Ok(StatedField { name, ty, width, packing: packing_of(&declarator.attributes), at })
    }

    fn width(&mut self, name: Symbol, ty: Ty, at: Position) -> Outcome<u32> {
        let width = self.integer_constant()?;
        let most = match self.program.types.integer(ty) {
            Some(Scalar::Bool) => 1,
            Some(scalar) => scalar.bits(),
            None => return Err(self.error(at, "a bit-field must be an integer")),
        };
        let least = u32::from(name != Symbol::EMPTY);
        let width = u32::try_from(width).ok().filter(|width| (least..=most).contains(width));
        width.ok_or_else(|| self.error(at, format!("this bit-field must have {least} to {most} bits")))
    }

    pub(super) fn enumeration(&mut self) -> Outcome<Ty> {
        let at = self.previous.at;
        let mut attributes = Attributes::default();
        let ty = self.tagged_type(None, &mut attributes)?;
        let Kind::Enum(id) = self.program.types.kind(ty) else { unreachable!("the tag is an enum's") };
        let stated = self.stated_enum_type()?;
        if !self.eat(TokenKind::LeftBrace) {
            return Ok(ty);
        }
        let values = self.enumerators(stated)?;
        self.expect(TokenKind::RightBrace)?;
        self.attributes(&mut attributes)?;
        let candidates = match values.iter().any(|&(_, value)| value < 0) {
            true => [Scalar::SChar, Scalar::Short, Scalar::Int, Scalar::Long],
            false => [Scalar::UChar, Scalar::UShort, Scalar::UInt, Scalar::ULong],
        };
        let holds_all = |scalar: &Scalar| values.iter().all(|&(_, value)| holds(*scalar, value));
        let smallest = candidates.into_iter().skip(if attributes.is_packed { 0 } else { 2 }).find(holds_all);
        let scalar =
            stated.or(smallest).ok_or_else(|| self.error(at, "no integer holds all the values of this enum"))?;
        for &(name, value) in values.iter().filter(|&&(_, value)| !holds(Scalar::Int, value)) {
            self.scopes.bind(name, Entity::Constant(scalar, Bits::new(scalar.wrap(value as u128))));
        }
        let enumeration = &mut self.program.types.enums[id];
        if std::mem::replace(&mut enumeration.is_defined, true) {
            return Err(self.error(at, format!("`{}` is defined twice", self.spell(ty))));
        }
        enumeration.scalar = scalar;
        Ok(ty)
    }

    /// As in `enum E : uchar {`.
    fn stated_enum_type(&mut self) -> Outcome<Option<Scalar>> {
        let next = self.peek(1);
        if !self.is(TokenKind::Colon) || !self.begins_type(next) {
            return Ok(None);
        }
        self.advance();
        let ty = self.type_name()?;
        self.program.types.integer(ty).map(Some).ok_or_else(|| self.error(next.at, "an enum's type must be an integer"))
    }

    fn enumerators(&mut self, stated: Option<Scalar>) -> Outcome<Vec<(Symbol, i128)>> {
        let mut values = Vec::new();
        let mut value = 0i128;
        let mut scalar = Scalar::Int;
        loop {
            let name = self.expect(TokenKind::Identifier)?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(TokenKind::Assign) {
                let expression = self.conditional()?;
                value = self.integer_value(expression)? as i128;
                scalar = self.program.types.integer(self.program[expression].ty).unwrap_or(Scalar::Long);
            }
            let choices = [stated.unwrap_or(Scalar::Int), scalar, Scalar::Long, Scalar::ULong];
            let choices = &choices[..if stated.is_some() { 1 } else { choices.len() }];
            let fitting = choices.iter().find(|&&choice| holds(choice, value));
            scalar = *fitting.ok_or_else(|| self.error(name.at, "this value does not fit its enum"))?;
            self.declare(name.text, Entity::Constant(scalar, Bits::new(value as u128)), name.at)?;
            values.push((name.text, value));
            value = value.wrapping_add(1);
            if !self.eat(TokenKind::Comma) || self.is(TokenKind::RightBrace) {
                return Ok(values);
            }
        }
    }
}

fn holds(scalar: Scalar, value: i128) -> bool {
    scalar.wrap(value as u128) as i128 == value && (scalar.is_signed() || value >= 0)
}

fn packing_of(attributes: &Attributes) -> Packing {
    Packing { is_packed: attributes.is_packed, align: attributes.align, greatest_align: None }
}
