//! What a declaration begins with: its storage class, its type and the qualifiers of that.

use lanewise_llvm::{Image, OpenClType};

use super::Parser;
use super::attributes::Attributes;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Keyword, Symbol, Token, TokenKind};
use crate::tree::Traits;
use crate::types::{Kind, Qualifiers, RecordKind, Scalar, Space, Ty};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    Unstated,
    Typedef,
    Extern,
    Static,
}

#[derive(Clone, Copy)]
pub struct Specifiers {
    pub ty: Ty,
    /// The typedef that it names, and the type of that.
    pub alias: Option<(Symbol, Ty)>,
    pub class: StorageClass,
    pub attributes: Attributes,
    /// With `__auto_type`, `ty` has only the qualifiers.
    pub is_inferred: bool,
    pub at: Position,
}

/// The words of a type, as they have been met.
#[derive(Default)]
struct Words {
    /// From `char`, `int`, a struct, a typedef and their kin.
    base: Option<Ty>,
    sign: Option<Keyword>,
    shorts: u32,
    longs: u32,
    /// In SPIR-V's numbers.
    access: Option<u32>,
}

impl Words {
    fn name_a_type(&self) -> bool {
        self.base.is_some() || self.sign.is_some() || self.shorts + self.longs > 0
    }
}

fn plain_type(keyword: Keyword) -> Option<Ty> {
    Some(Ty::of(match keyword {
        Keyword::Void => return Some(Ty::VOID),
        Keyword::Bool => Scalar::Bool,
        Keyword::Char => Scalar::Char,
        Keyword::Int => Scalar::Int,
        Keyword::Int128 => Scalar::Int128,
        Keyword::Half => Scalar::Half,
        Keyword::Float => Scalar::Float,
        Keyword::Double => Scalar::Double,
        _ => return None,
    }))
}

fn space_of(keyword: Keyword) -> Option<Space> {
    Some(match keyword {
        Keyword::Private => Space::Private,
        Keyword::Global => Space::Global,
        Keyword::Constant => Space::Constant,
        Keyword::Local => Space::Local,
        Keyword::Generic => Space::Generic,
        _ => return None,
    })
}

impl Parser<'_> {
    /// Whether specifiers begin with this token.
    pub(super) fn begins_type(&mut self, token: Token) -> bool {
        use Keyword::*;
        match token.kind {
            TokenKind::Identifier => self.typedef_named(token.text).is_some(),
            TokenKind::Keyword(keyword) => {
                plain_type(keyword).is_some()
                    || space_of(keyword).is_some()
                    || matches!(keyword, Short | Long | Signed | Unsigned | Struct | Union | Enum | AutoType)
                    || matches!(keyword, Typeof | TypeofUnqualified | Const | Volatile | Restrict | Attribute | Alignas)
                    || matches!(keyword, Typedef | Extern | Static | Auto | Inline | Noreturn | Kernel)
                    || matches!(keyword, ReadOnly | WriteOnly | ReadWrite)
            }
            _ => false,
        }
    }

    /// Takes one qualifier or address space, if one is next, and adds it to `ty`.
    pub(super) fn qualifier(&mut self, ty: &mut Ty) -> Outcome<bool> {
        let TokenKind::Keyword(keyword) = self.token.kind else { return Ok(false) };
        match (keyword, space_of(keyword)) {
            (Keyword::Const, _) => ty.qualifiers |= Qualifiers::CONST,
            (Keyword::Volatile, _) => ty.qualifiers |= Qualifiers::VOLATILE,
            (Keyword::Restrict, _) => ty.qualifiers |= Qualifiers::RESTRICT,
            (_, Some(Space::Generic)) if !self.language.has_generic_space_and_global_variables() => {
                return Err(self.error(self.token.at, "the generic address space needs `-cl-std=CL2.0`"));
            }
            (_, Some(space)) => *ty = self.put_in_space(*ty, space, self.token.at)?,
            _ => return Ok(false),
        }
        self.advance();
        Ok(true)
    }

    fn put_in_space(&mut self, ty: Ty, space: Space, at: Position) -> Outcome<Ty> {
        match ty.space {
            _ if space == Space::Unstated => Ok(ty),
            own if own == space || own == Space::Unstated => Ok(ty.in_space(space)),
            own => Err(self.error(at, format!("this type is both `{}` and `{}`", own.name(), space.name()))),
        }
    }

    /// `attributes` are those that stood before.
    pub(super) fn specifiers(&mut self, attributes: Attributes) -> Outcome<Specifiers> {
        let at = self.token.at;
        let class = StorageClass::Unstated;
        let mut specifiers = Specifiers { ty: Ty::INT, alias: None, class, attributes, is_inferred: false, at };
        let mut words = Words::default();
        let mut is_empty = true;
        while self.qualifier(&mut specifiers.ty)? || self.specifier(&mut specifiers, &mut words)? {
            is_empty = false;
        }
        if !words.name_a_type() {
            let is_name = self.is(TokenKind::Identifier);
            if is_name && matches!(self.peek(1).kind, TokenKind::Identifier | TokenKind::Star | TokenKind::Keyword(_)) {
                return Err(self.unknown_type(self.token));
            }
            if !is_name || (is_empty && self.peek(1).kind != TokenKind::LeftParen) {
                return Err(self.expected(if is_empty { "a declaration" } else { "a type" }));
            }
            self.warn(self.token.at, "this declaration has no type, so it is `int`");
        }
        let ty = self.type_of_words(&words, at)?.with(specifiers.ty.qualifiers);
        let ty = self.put_in_space(ty, specifiers.ty.space, at)?;
        specifiers.ty = self.apply_to_type(ty, &mut specifiers.attributes, at)?;
        Ok(specifiers)
    }

    /// False if the next token is none.
    fn specifier(&mut self, specifiers: &mut Specifiers, words: &mut Words) -> Outcome<bool> {
        let token = self.token;
        if self.is_at_attribute() {
            return self.attributes(&mut specifiers.attributes).map(|()| true);
        }
        if (token.kind == TokenKind::Identifier && words.name_a_type()) || !self.begins_type(token) {
            return Ok(self.eat_keyword(Keyword::Extension));
        }
        self.advance();
        let base = match token.kind {
            TokenKind::Keyword(keyword) => self.keyword_specifier(keyword, specifiers, words)?,
            _ => {
                specifiers.alias = self.typedef_named(token.text).map(|ty| (token.text, ty));
                specifiers.alias.map(|(_, ty)| ty)
            }
        };
        if base.is_some() && std::mem::replace(&mut words.base, base).is_some() {
            return Err(self.error(token.at, "this declaration has two types; is a `;` missing before this?"));
        }
        Ok(true)
    }

    /// Returns the type that it names, if it names one.
    fn keyword_specifier(
        &mut self,
        keyword: Keyword,
        specifiers: &mut Specifiers,
        words: &mut Words,
    ) -> Outcome<Option<Ty>> {
        let at = self.previous.at;
        match keyword {
            Keyword::Struct => return self.nested(|this| this.record(RecordKind::Struct)).map(Some),
            Keyword::Union => return self.nested(|this| this.record(RecordKind::Union)).map(Some),
            Keyword::Enum => return self.nested(Self::enumeration).map(Some),
            Keyword::Typeof => return self.parenthesized(Self::type_of_operand).map(Some),
            Keyword::TypeofUnqualified => return Ok(Some(self.parenthesized(Self::type_of_operand)?.unqualified())),
            Keyword::AutoType => {
                specifiers.is_inferred = true;
                return Ok(Some(Ty::INT));
            }
            Keyword::Short => words.shorts += 1,
            Keyword::Long => words.longs += 1,
            Keyword::Signed | Keyword::Unsigned => {
                if words.sign.replace(keyword).is_some_and(|other| other != keyword) {
                    return Err(self.error(at, "this type is both `signed` and `unsigned`"));
                }
            }
            Keyword::ReadOnly => words.access = Some(0),
            Keyword::WriteOnly => words.access = Some(1),
            Keyword::ReadWrite => words.access = Some(2),
            Keyword::Typedef | Keyword::Extern | Keyword::Static => {
                let class = match keyword {
                    Keyword::Typedef => StorageClass::Typedef,
                    Keyword::Extern => StorageClass::Extern,
                    _ => StorageClass::Static,
                };
                if ![StorageClass::Unstated, class].contains(&std::mem::replace(&mut specifiers.class, class)) {
                    return Err(self.error(at, "this declaration has two storage classes"));
                }
            }
            Keyword::Inline => specifiers.attributes.traits |= Traits::INLINE,
            Keyword::Noreturn => specifiers.attributes.traits |= Traits::NO_RETURN,
            Keyword::Kernel => specifiers.attributes.traits |= Traits::KERNEL,
            Keyword::Alignas => {
                let bytes = self.parenthesized(|this| match this.begins_type(this.token) {
                    true => this.type_name().map(|ty| this.program.types.align(ty).into()),
                    false => this.integer_constant(),
                })?;
                self.raise_alignment(&mut specifiers.attributes, bytes.max(1), at)?;
            }
            _ => return Ok(plain_type(keyword)),
        }
        Ok(None)
    }

    /// Of a type's name, or of an expression that is not evaluated.
    fn type_of_operand(&mut self) -> Outcome<Ty> {
        if self.begins_type(self.token) {
            return self.type_name();
        }
        let operand = self.expression()?;
        let ty = self.program[operand].ty;
        Ok(if ty.space == Space::Private { ty.in_space(Space::Unstated) } else { ty })
    }

    fn type_of_words(&mut self, words: &Words, at: Position) -> Outcome<Ty> {
        let base = words.base.unwrap_or(Ty::INT);
        if let (Kind::Handle(OpenClType::Image(image)), Some(access)) = (self.program.types.kind(base), words.access) {
            return Ok(self
                .program
                .types
                .intern(Kind::Handle(OpenClType::Image(Image { access, ..image })))
                .within(base));
        }
        if words.access.is_some() {
            return Err(self.error(at, "only an image can be `read_only`, `write_only` or `read_write`"));
        }
        let signed = match (self.program.types.kind(base), words.shorts, words.longs) {
            (_, 0, 0) if words.sign.is_none() => return Ok(base),
            (Kind::Scalar(Scalar::Char), 0, 0) => Scalar::SChar,
            (Kind::Scalar(scalar @ (Scalar::Int | Scalar::Int128)), 0, 0) => scalar,
            (Kind::Scalar(Scalar::Int), 1, 0) => Scalar::Short,
            (Kind::Scalar(Scalar::Int), 0, 1) => Scalar::Long,
            (Kind::Scalar(Scalar::Int), 0, 2) => self.long_long(),
            (Kind::Scalar(Scalar::Double), 0, 1) => return Err(self.unsupported(at, "`long double`")),
            _ => return Err(self.error(at, "these words make no type")),
        };
        Ok(Ty::of(if words.sign == Some(Keyword::Unsigned) { signed.to_unsigned() } else { signed }))
    }
}
