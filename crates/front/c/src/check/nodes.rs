//! Making nodes of the tree, and the nodes of literals.

use lanewise_base::Diagnostic;

use crate::literal::{self, Integer, Number};
use crate::messages::Outcome;
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::{Symbol, Token};
use crate::tree::*;
use crate::types::{Kind, Length, Scalar, Space, Ty};
use crate::{constant, limits};

impl Parser<'_> {
    fn height_of_operands(&self, kind: ExprKind) -> u16 {
        use ExprKind::*;
        let tallest = |operands: &[ExprId]| operands.iter().map(|&id| self.program[id].height).max().unwrap_or(0);
        match kind {
            Number(_) | Variable(_) | String(_) | Function(_) | OldValue | Operand(_) => 0,
            Literal(_) | Block(..) => self.tallest,
            Dereference(a) | Member(a, _) | Swizzle(a, _) | Load(a) | Address(a) => tallest(&[a]),
            Convert(a) | Reinterpret(a) | Splat(a) | Unary(_, a) => tallest(&[a]),
            Binary(_, a, b) | Contractible(_, a, b) | Compare(_, a, b) | Logical(_, a, b) => tallest(&[a, b]),
            Lane(a, b) | Offset(a, b) | Assign(a, b) | Sequence(a, b) => tallest(&[a, b]),
            Conditional(a, b, c) | Update { place: a, operand: b, result: c, .. } => tallest(&[a, b, c]),
            Vector(list) | Intrinsic(_, list) => tallest(&self.program[list]),
            Call(callee, list) => tallest(&self.program[list]).max(tallest(&[callee])),
        }
    }

    pub(super) fn make(&mut self, mut kind: ExprKind, ty: Ty, at: Position) -> ExprId {
        let mut height = 1 + self.height_of_operands(kind);
        if height > limits::EXPRESSION_HEIGHT {
            let message =
                format!("this expression has over {} operations, one upon another", limits::EXPRESSION_HEIGHT);
            self.report(at, Diagnostic::limit(message));
            kind = ExprKind::OldValue;
            height = 1;
        }
        self.tallest = self.tallest.max(height);
        let is_place = match kind {
            ExprKind::Variable(_) | ExprKind::Literal(_) | ExprKind::String(_) | ExprKind::Dereference(_) => true,
            ExprKind::Member(whole, _) | ExprKind::Swizzle(whole, _) | ExprKind::Lane(whole, _) => {
                self.program[whole].is_place
            }
            _ => false,
        };
        let ty = if is_place { ty } else { ty.unqualified() };
        self.program.expressions.push(Expr { kind, ty, at, height, is_place, is_parenthesized: false })
    }

    pub(super) fn list(&mut self, operands: &[ExprId]) -> List {
        let start = self.program.operands.len() as u32;
        self.program.operands.extend(operands);
        List { start, count: operands.len() as u32 }
    }

    pub(super) fn number(&mut self, bits: u128, ty: Ty, at: Position) -> ExprId {
        self.make(ExprKind::Number(Bits::new(bits)), ty, at)
    }

    /// `value`, extended by its sign, as a number of the type `ty`.
    pub fn integer(&mut self, value: u128, ty: Ty, at: Position) -> ExprId {
        let scalar = self.program.types.scalar(ty).unwrap_or(Scalar::ULong);
        self.number(constant::fold::convert(Scalar::Int128, scalar, value), ty, at)
    }

    pub fn number_literal(&mut self, token: Token) -> Outcome<ExprId> {
        let is_single = self.options.single_precision_constants && self.language.is_opencl();
        let number = literal::number(self.name(token.text), if is_single { Scalar::Float } else { Scalar::Double });
        let (scalar, bits) = match number.map_err(|fault| self.error(token.at, fault))? {
            Number::Float(scalar, bits) => (scalar, bits),
            Number::Integer(integer) => {
                let scalar = self.type_of_literal(&integer);
                (scalar.ok_or_else(|| self.error(token.at, "this number is too large for any integer"))?, integer.value)
            }
        };
        if scalar.is_float() && bits == constant::float::infinity(scalar) {
            self.warn(token.at, format!("this number is too large for `{}`", scalar.name()));
        }
        Ok(self.number(bits, Ty::of(scalar), token.at))
    }

    /// C11 6.4.4.1. A decimal number that fits no signed type is unsigned.
    fn type_of_literal(&self, integer: &Integer) -> Option<Scalar> {
        let fits = |scalar: &Scalar| integer.value <= scalar.max_value();
        let signed = [Scalar::Int, Scalar::Long, self.long_long()].into_iter().skip(integer.longs);
        let candidates = signed.flat_map(|scalar| [scalar, scalar.to_unsigned()]);
        let is_allowed = |scalar: &Scalar| match scalar.is_signed() {
            true => !integer.is_unsigned,
            false => integer.is_unsigned || !integer.is_decimal,
        };
        candidates.filter(is_allowed).find(fits).or(Some(Scalar::ULongLong).filter(fits))
    }

    pub fn string(&mut self, element: Scalar, mut units: Vec<u32>, at: Position) -> ExprId {
        units.push(0);
        let space = if self.language.is_opencl() { Space::Constant } else { Space::Private };
        let ty = self.program.types.array(Ty::of(element).in_space(space), Length::Fixed(units.len() as u64));
        let id = self.program.strings.push((element, units.into()));
        self.make(ExprKind::String(id), ty, at)
    }

    pub fn block_expression(&mut self, statements: Vec<Statement>, value: Option<ExprId>, at: Position) -> ExprId {
        let block = self.program.blocks.push(statements);
        self.make(ExprKind::Block(block, value), value.map_or(Ty::VOID, |value| self.ty(value)), at)
    }

    /// A compound literal.
    pub fn literal(&mut self, ty: Ty, initializer: Initializer, at: Position) -> Outcome<ExprId> {
        let (storage, space) = match (self.body.is_some(), self.language.is_opencl()) {
            (true, _) if !matches!(ty.space, Space::Unstated | Space::Private) => {
                return Err(self.error(at, "a compound literal in a function is in private memory"));
            }
            (true, _) => (Storage::Automatic, Space::Private),
            (false, true) => (Storage::Internal, Space::Constant),
            (false, false) => (Storage::Internal, Space::Private),
        };
        let ty = ty.in_space(if ty.space == Space::Unstated { space } else { ty.space });
        let id = self.program.variables.push(Variable::new(Symbol::EMPTY, ty, at, storage));
        self.set_initializer(id, ty, initializer, at)?;
        Ok(self.make(ExprKind::Literal(id), ty, at))
    }

    /// Returns a variable without a name, and the assignment of `value` to it.
    pub(super) fn temporary(&mut self, value: ExprId) -> (VariableId, ExprId) {
        let Expr { ty, at, .. } = self.program[value];
        let variable = Variable::new(Symbol::EMPTY, ty.in_space(Space::Private), at, Storage::Automatic);
        let id = self.program.variables.push(variable);
        let place = self.variable_place(id, at);
        (id, self.make(ExprKind::Assign(place, value), ty, at))
    }

    pub(super) fn variable_place(&mut self, id: VariableId, at: Position) -> ExprId {
        self.make(ExprKind::Variable(id), self.program.variables[id].ty, at)
    }

    pub(super) fn variable_value(&mut self, id: VariableId, at: Position) -> ExprId {
        let place = self.variable_place(id, at);
        self.make(ExprKind::Load(place), self.ty(place), at)
    }

    /// The value of an expression that must be a constant integer, extended by its sign.
    pub fn integer_value(&mut self, expression: ExprId) -> Outcome<u128> {
        let value = self.value(expression)?;
        let bits = self.program.types.integer(self.ty(value)).and_then(|_| self.program.evaluate_number(value));
        bits.ok_or_else(|| self.error(self.program[expression].at, "expected a constant integer"))
    }

    pub fn array_length(&mut self, length: ExprId) -> Outcome<Length> {
        let at = self.program[length].at;
        let length = self.value(length)?;
        if self.program.types.integer(self.ty(length)).is_none() {
            return Err(self.error(at, format!("the length of an array cannot be a `{}`", self.spell_type_of(length))));
        }
        match self.program.evaluate_number(length) {
            Some(count) if (count as i128) < 0 => Err(self.error(at, "the length of this array is negative")),
            Some(count) => Ok(Length::Fixed(count.try_into().unwrap_or(u64::MAX))),
            None if self.language.is_opencl() => {
                Err(self.error(at, "in OpenCL C, the length of an array must be constant"))
            }
            None => {
                let length = self.convert(length, Ty::ULONG);
                let (variable, assignment) = self.temporary(length);
                self.lengths.push(Statement { kind: StatementKind::Expression(assignment), at, has_labels: false });
                Ok(Length::Variable(variable))
            }
        }
    }

    /// How many of its fixed part a type holds, as a `ulong`.
    pub(super) fn count_of_fixed_parts(&mut self, ty: Ty, at: Position) -> Outcome<ExprId> {
        let (Kind::Array(element, length), true) =
            (self.program.types.kind(ty), self.program.types.has_variable_size(ty))
        else {
            return Ok(self.integer(1, Ty::ULONG, at));
        };
        let own = match length {
            Length::Fixed(count) => self.integer(count.into(), Ty::ULONG, at),
            Length::Variable(variable) => self.variable_value(variable, at),
            Length::Unknown => return Err(self.error(at, "this array has no length")),
        };
        if !self.program.types.has_variable_size(element) {
            return Ok(own);
        }
        let inner = self.count_of_fixed_parts(element, at)?;
        self.binary(BinaryOp::Multiply, own, inner, at)
    }

    /// As in GNU C, `void` has one byte.
    pub fn size_of(&mut self, ty: Ty, at: Position) -> Outcome<ExprId> {
        let types = &self.program.types;
        let Some(size) = types.size(types.fixed_part(ty)).or(ty.is_void().then_some(1)) else {
            return Err(self.error(at, format!("the size of `{}` is not known", self.spell(ty))));
        };
        let size = self.integer(size.into(), Ty::ULONG, at);
        let count = self.count_of_fixed_parts(ty, at)?;
        self.binary(BinaryOp::Multiply, count, size, at)
    }
}
