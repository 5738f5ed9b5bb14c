//! Declarators: the pointers, arrays and parameters around a name.

use lanewise_base::Diagnostic;
use smallvec::SmallVec;

use super::Parser;
use super::attributes::Attributes;
use super::specifiers::{Specifiers, StorageClass};
use crate::check::Entity;
use crate::limits;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Keyword, Symbol, TokenKind};
use crate::tree::{ExprId, Parameter, Statement, Storage, Variable};
use crate::types::{Kind, Length, Qualifiers, Signature, Space, Ty};

pub struct Declarator {
    /// Empty if it has none.
    pub name: Symbol,
    pub at: Position,
    pub ty: Ty,
    /// With those of the specifiers.
    pub attributes: Attributes,
    /// If it declares a function by listing them.
    pub parameters: Option<Box<Parameters>>,
}

#[derive(Default)]
pub struct Parameters {
    pub list: Vec<Parameter>,
    pub is_variadic: bool,
    /// False for `()`.
    pub is_stated: bool,
    /// What works out the lengths of their variable arrays.
    pub lengths: Vec<Statement>,
}

enum Step {
    /// Only the qualifiers and the space of the type count.
    Pointer(Ty),
    Array(Option<ExprId>, Qualifiers),
    Function(Box<Parameters>),
}

/// From the name outward.
type Steps = SmallVec<[Step; 4]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Declaration,
    Parameter,
    /// In a cast, or after `sizeof`.
    TypeName,
}

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Outcome<Ty> {
        let specifiers = self.specifiers(Attributes::default())?;
        if specifiers.class != StorageClass::Unstated || specifiers.is_inferred {
            return Err(self.error(specifiers.at, "expected the name of a type, without a storage class"));
        }
        Ok(self.declarator(&specifiers, Role::TypeName)?.ty)
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers, role: Role) -> Outcome<Declarator> {
        let Specifiers { ty, attributes, .. } = *specifiers;
        let mut declarator = Declarator { name: Symbol::EMPTY, at: self.token.at, ty, attributes, parameters: None };
        let mut steps = Steps::new();
        self.steps(&mut declarator, &mut steps, role)?;
        if self.is(TokenKind::Keyword(Keyword::Asm)) {
            return Err(self.unsupported(self.token.at, "a name given with `asm`"));
        }
        let at = declarator.at;
        let mut ty = self.apply_to_type(ty, &mut declarator.attributes, at)?;
        for (index, step) in steps.into_iter().enumerate().rev() {
            ty = match step {
                Step::Pointer(qualified) => self.pointer_to(ty, at)?.within(qualified),
                Step::Array(_, qualifiers) if index == 0 && role == Role::Parameter => {
                    self.pointer_to(ty, at)?.with(qualifiers)
                }
                Step::Array(length, _) => self.array_of(ty, length, at)?,
                Step::Function(parameters) => {
                    let function = self.function_of(ty, &parameters, at)?;
                    declarator.parameters = (index == 0).then_some(parameters);
                    function
                }
            };
            self.check_extent(ty, at)?;
        }
        Ok(Declarator { ty, ..declarator })
    }

    pub(super) fn check_extent(&mut self, ty: Ty, at: Position) -> Outcome<()> {
        let excess = match &self.program.types {
            types if types.depth(ty) > limits::TYPE_DEPTH => format!("is nested over {} deep", limits::TYPE_DEPTH),
            types if types.size(ty) > Some(limits::OBJECT_BYTES) => format!("has over {} bytes", limits::OBJECT_BYTES),
            _ => return Ok(()),
        };
        Err(self.report(at, Diagnostic::limit(format!("this type {excess}"))))
    }

    fn steps(&mut self, declarator: &mut Declarator, steps: &mut Steps, role: Role) -> Outcome<()> {
        let mut pointers = SmallVec::<[Ty; 4]>::new();
        self.attributes(&mut declarator.attributes)?;
        while self.eat(TokenKind::Star) {
            let mut qualified = Ty::VOID;
            while self.qualifier(&mut qualified)? || self.is_at_attribute() {
                self.attributes(&mut declarator.attributes)?;
            }
            pointers.push(qualified);
        }
        if self.is(TokenKind::Identifier) && role != Role::TypeName {
            declarator.at = self.token.at;
            declarator.name = self.advance().text;
        } else if self.is(TokenKind::LeftParen) && (role == Role::Declaration || !self.opens_parameters()) {
            self.parenthesized(|this| this.steps(declarator, steps, role))?;
        } else if role == Role::Declaration || self.is(TokenKind::Caret) {
            return Err(self.expected("a name"));
        }
        loop {
            self.attributes(&mut declarator.attributes)?;
            match self.token.kind {
                TokenKind::LeftBracket => steps.push(self.nested(Self::array_step)?),
                TokenKind::LeftParen => steps.push(Step::Function(self.parenthesized(Self::parameters)?)),
                _ => break,
            }
        }
        steps.extend(pointers.into_iter().rev().map(Step::Pointer));
        Ok(())
    }

    /// Where no name is needed, `(` begins either a declarator or parameters.
    fn opens_parameters(&mut self) -> bool {
        let next = self.peek(1);
        next.kind == TokenKind::RightParen
            || (next.kind != TokenKind::Keyword(Keyword::Attribute) && self.begins_type(next))
    }

    fn array_step(&mut self) -> Outcome<Step> {
        self.advance();
        let mut qualified = Ty::VOID;
        while self.qualifier(&mut qualified)? || self.eat_keyword(Keyword::Static) {}
        if self.is(TokenKind::Star) && self.peek(1).kind == TokenKind::RightBracket {
            self.advance();
        }
        let length = if self.is(TokenKind::RightBracket) { None } else { Some(self.assignment()?) };
        self.expect(TokenKind::RightBracket)?;
        Ok(Step::Array(length, qualified.qualifiers))
    }

    fn parameters(&mut self) -> Outcome<Box<Parameters>> {
        let mut parameters = Box::new(Parameters { is_stated: !self.is(TokenKind::RightParen), ..Default::default() });
        let outer_lengths = std::mem::take(&mut self.lengths);
        self.scoped(|this| {
            while parameters.is_stated && !parameters.is_variadic {
                match this.eat(TokenKind::Ellipsis) {
                    true => parameters.is_variadic = true,
                    false => parameters.list.push(this.parameter()?),
                }
                if parameters.is_variadic || !this.eat(TokenKind::Comma) {
                    break;
                }
            }
            Ok(())
        })?;
        parameters.lengths = std::mem::replace(&mut self.lengths, outer_lengths);
        let variables = parameters.list.iter().map(|parameter| &self.program.variables[parameter.variable]);
        match variables.into_iter().find(|variable| variable.ty.is_void()) {
            Some(only) if parameters.list.len() == 1 && only.name == Symbol::EMPTY => parameters.list.clear(),
            Some(void) => return Err(self.error(void.at, "a parameter cannot be `void`")),
            None => {}
        }
        Ok(parameters)
    }

    fn parameter(&mut self) -> Outcome<Parameter> {
        if self.is(TokenKind::Identifier) && !self.begins_type(self.token) {
            return Err(self.unknown_type(self.token));
        }
        let specifiers = self.specifiers(Attributes::default())?;
        let Declarator { name, at, mut ty, .. } = self.declarator(&specifiers, Role::Parameter)?;
        match self.program.types.kind(ty) {
            Kind::Array(element, _) => ty = self.pointer_to(element.within(ty), at)?,
            Kind::Function(_) => ty = self.pointer_to(ty, at)?,
            _ if !matches!(ty.space, Space::Unstated | Space::Private) => {
                return Err(
                    self.error(at, format!("a parameter cannot be `{}`; what it points to can", ty.space.name()))
                );
            }
            _ => {}
        }
        let variable =
            self.program.variables.push(Variable::new(name, ty.in_space(Space::Private), at, Storage::Automatic));
        if name != Symbol::EMPTY {
            self.declare(name, Entity::Variable(variable), at)?;
        }
        Ok(Parameter { variable, alias: specifiers.alias })
    }

    fn pointer_to(&mut self, pointee: Ty, at: Position) -> Outcome<Ty> {
        if self.language.is_opencl() && self.program.types.is_function(pointee) {
            return Err(self.error(at, "OpenCL C has no pointers to functions"));
        }
        let space = if pointee.space == Space::Unstated { self.default_space() } else { pointee.space };
        Ok(self.program.types.pointer(pointee.in_space(space)))
    }

    fn array_of(&mut self, element: Ty, length: Option<ExprId>, at: Position) -> Outcome<Ty> {
        let types = &self.program.types;
        match types.size(types.fixed_part(element)) {
            None => {
                return Err(
                    self.error(at, format!("there are no arrays of `{}`, which has no size", self.spell(element)))
                );
            }
            Some(size) if !size.is_multiple_of(types.align(element)) => {
                return Err(self.error(at, "the size of this array's elements is no multiple of their alignment"));
            }
            Some(_) => {}
        }
        let length = length.map_or(Ok(Length::Unknown), |length| self.array_length(length))?;
        Ok(self.program.types.array(element, length))
    }

    fn function_of(&mut self, result: Ty, parameters: &Parameters, at: Position) -> Outcome<Ty> {
        if matches!(self.program.types.kind(result), Kind::Array(..) | Kind::Function(_)) {
            return Err(self.error(at, "a function cannot return an array or a function"));
        }
        let types = parameters.list.iter().map(|parameter| self.program.variables[parameter.variable].ty.unqualified());
        let signature = Signature {
            result: result.unqualified(),
            parameters: types.collect(),
            is_variadic: parameters.is_variadic,
        };
        Ok(self.program.types.function(signature))
    }
}
