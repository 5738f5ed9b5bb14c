//! The unary and binary operators, assignments and `?:`.

use lanewise_base::Diagnostic;

use crate::constant::fold;
use crate::messages::{Failed, Outcome};
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::TokenKind;
use crate::tree::*;
use crate::types::{Kind, Qualifiers, Scalar, Ty};

impl Parser<'_> {
    fn unfit_operand(&mut self, operand: ExprId, at: Position) -> Failed {
        self.error(at, format!("this operator does not take a `{}`", self.spell_type_of(operand)))
    }

    pub(super) fn unfit_operands(&self, [left, right]: [ExprId; 2]) -> Diagnostic {
        let [left, right] = [left, right].map(|operand| self.spell_type_of(operand));
        Diagnostic::invalid(format!("this operator does not take a `{left}` and a `{right}`"))
    }

    pub fn prefix(&mut self, operator: TokenKind, operand: ExprId, at: Position) -> Outcome<ExprId> {
        match operator {
            TokenKind::Star => return self.dereference(operand, at),
            TokenKind::Ampersand => return self.address_of(operand, at),
            TokenKind::Increment | TokenKind::Decrement => return self.step_by_one(operator, operand, Yields::New, at),
            TokenKind::Bang => return self.negation(operand, at),
            TokenKind::Keyword(_) => return Ok(operand),
            _ => {}
        }
        let value = self.value(operand)?;
        let value = self.promote(value);
        match (operator, self.program.types.lane(self.ty(value))) {
            (TokenKind::Plus, Some(_)) => Ok(value),
            (TokenKind::Minus, Some(_)) => Ok(self.unary(UnaryOp::Negate, value, at)),
            (TokenKind::Tilde, Some(lane)) if lane.is_integer() => Ok(self.unary(UnaryOp::Complement, value, at)),
            _ => Err(self.unfit_operand(value, at)),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, value: ExprId, at: Position) -> ExprId {
        let ty = self.ty(value);
        match self.program.number(value).zip(self.program.types.scalar(ty)) {
            Some((bits, scalar)) => self.number(fold::unary(op, scalar, bits), ty, at),
            None => self.make(ExprKind::Unary(op, value), ty, at),
        }
    }

    fn negation(&mut self, operand: ExprId, at: Position) -> Outcome<ExprId> {
        let value = self.value(operand)?;
        if self.program.types.vector(self.ty(value)).is_some() {
            return self.compare_with_zero(Comparison::Equal, value, at);
        }
        let truth = self.condition(value)?;
        let no = self.integer(0, Ty::BOOL, at);
        Ok(self.comparison_of(Comparison::Equal, [truth, no], at))
    }

    fn compare_with_zero(&mut self, comparison: Comparison, vector: ExprId, at: Position) -> Outcome<ExprId> {
        let zero = self.integer(0, Ty::of(Scalar::Char), at);
        self.compare(comparison, vector, zero, at)
    }

    pub fn infix(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Position) -> Outcome<ExprId> {
        match (BinaryOp::of(operator), Comparison::of(operator)) {
            (Some(op), _) => self.binary(op, left, right, at),
            (_, Some(comparison)) => self.compare(comparison, left, right, at),
            _ if operator == TokenKind::AndAnd => self.logical(LogicalOp::And, left, right, at),
            _ => self.logical(LogicalOp::Or, left, right, at),
        }
    }

    /// The usual arithmetic conversions, of numbers and of vectors.
    fn unify(&mut self, operands: [ExprId; 2], at: Position) -> Outcome<[ExprId; 2]> {
        match operands.map(|operand| self.promoted_type(operand)) {
            [Some(left), Some(right)] => Ok(operands.map(|operand| self.convert(operand, Ty::of(left.common(right))))),
            _ => self.unify_vectors(operands, at),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, at: Position) -> Outcome<ExprId> {
        let operands = [self.value(left)?, self.value(right)?];
        let types = &self.program.types;
        let [left, right] = match operands.map(|operand| types.lane(self.program[operand].ty)) {
            [Some(left), Some(right)] if op.takes_floats() || (left.is_integer() && right.is_integer()) => {
                match op.is_shift() {
                    true => self.shift_operands(operands, at)?,
                    false => self.unify(operands, at)?,
                }
            }
            _ => return self.pointer_arithmetic(op, operands, at),
        };
        let ty = self.ty(left);
        let lane = self.program.types.lane(ty).unwrap_or(Scalar::Int);
        let divisor = self.program.number(right).filter(|_| matches!(op, BinaryOp::Divide | BinaryOp::Remainder));
        // In a macro, it may lie in an arm that another constant rules out.
        if lane.is_integer()
            && divisor == Some(0)
            && self.input.sources.starts_with_digit(self.program[right].at)
            && self.program[right].at.expansion == 0
        {
            self.warn(at, "this divides by zero");
        }
        let numbers = self.program.number(left).zip(self.program.number(right));
        Ok(match numbers.and_then(|(left, right)| fold::binary(op, lane, [left, right])) {
            Some(bits) => self.number(bits, ty, at),
            None if lane.is_float() && self.may_contract && matches!(op, BinaryOp::Add | BinaryOp::Subtract) => {
                self.make(ExprKind::Contractible(op, left, right), ty, at)
            }
            None => self.make(ExprKind::Binary(op, left, right), ty, at),
        })
    }

    fn shift_operands(&mut self, operands @ [value, count]: [ExprId; 2], at: Position) -> Outcome<[ExprId; 2]> {
        let value = self.promote(value);
        let ty = self.ty(value);
        let lanes = |operand| self.program.types.vector(self.ty(operand)).map(|(_, lanes)| lanes);
        match (lanes(value), lanes(count)) {
            (Some(_), None) => Ok([value, self.splat(count, ty)]),
            (left, right) if left == right => Ok([value, self.convert(count, ty)]),
            (None, Some(_)) if !self.language.is_opencl() => Ok([self.splat(value, self.ty(count)), count]),
            _ => Err(self.report(at, self.unfit_operands(operands))),
        }
    }

    fn pointer_arithmetic(
        &mut self,
        op: BinaryOp,
        operands @ [left, right]: [ExprId; 2],
        at: Position,
    ) -> Outcome<ExprId> {
        let types = &self.program.types;
        let is_integer = |operand: ExprId| types.integer(self.program[operand].ty).is_some();
        match (op, operands.map(|operand| types.pointee(self.program[operand].ty))) {
            (BinaryOp::Add, [Some(_), None]) if is_integer(right) => self.offset(left, right, at),
            (BinaryOp::Add, [None, Some(_)]) if is_integer(left) => self.offset(right, left, at),
            (BinaryOp::Subtract, [Some(_), None]) if is_integer(right) => {
                let count = self.convert(right, Ty::LONG);
                let back = self.unary(UnaryOp::Negate, count, at);
                self.offset(left, back, at)
            }
            (BinaryOp::Subtract, [Some(first), Some(second)]) if types.are_compatible(first, second) => {
                let size = self.size_of(first, at)?;
                let size = self.convert(size, Ty::LONG);
                let [left, right] = self.unify_pointers(operands, at)?.map(|pointer| self.convert(pointer, Ty::LONG));
                let bytes = self.binary(BinaryOp::Subtract, left, right, at)?;
                self.binary(BinaryOp::Divide, bytes, size, at)
            }
            _ => Err(self.report(at, self.unfit_operands(operands))),
        }
    }

    pub(super) fn offset(&mut self, pointer: ExprId, index: ExprId, at: Position) -> Outcome<ExprId> {
        let types = &self.program.types;
        let pointee = types.pointee(self.ty(pointer)).expect("the caller has a pointer");
        if types.size(types.fixed_part(pointee)).is_none() && !pointee.is_void() {
            return Err(self.error(at, format!("the size of `{}` is not known", self.spell(pointee))));
        }
        let is_scaled = types.has_variable_size(pointee);
        let mut index = self.convert(index, Ty::LONG);
        if is_scaled {
            let count = self.count_of_fixed_parts(pointee, at)?;
            let product = self.binary(BinaryOp::Multiply, index, count, at)?;
            index = self.convert(product, Ty::LONG);
        }
        Ok(self.make(ExprKind::Offset(pointer, index), self.ty(pointer), at))
    }

    /// Gives one type to two values of which at least one is a pointer.
    fn unify_pointers(&mut self, operands @ [left, right]: [ExprId; 2], at: Position) -> Outcome<[ExprId; 2]> {
        let types = &self.program.types;
        let is_integer = |operand: ExprId| types.integer(self.program[operand].ty).is_some();
        let ty = match operands.map(|operand| types.pointee(self.program[operand].ty)) {
            [Some(_), _] if self.is_null(right) => self.ty(left),
            [_, Some(_)] if self.is_null(left) => self.ty(right),
            [Some(first), Some(second)] if first.space.contains(second.space) || second.space.contains(first.space) => {
                let space = if first.space.contains(second.space) { first.space } else { second.space };
                let pointee = if types.are_compatible(first, second) { first } else { Ty::VOID };
                self.program.types.pointer(pointee.with(first.qualifiers | second.qualifiers).in_space(space))
            }
            [Some(_), None] | [None, Some(_)] if is_integer(left) || is_integer(right) => {
                let ty = self.ty(if is_integer(left) { right } else { left });
                self.warn(at, "one side is a pointer, and the other an integer");
                ty
            }
            _ => return Err(self.report(at, self.unfit_operands(operands))),
        };
        Ok(operands.map(|operand| self.convert(operand, ty)))
    }

    fn has_pointer(&self, operands: [ExprId; 2]) -> bool {
        operands.iter().any(|&operand| self.program.types.pointee(self.ty(operand)).is_some())
    }

    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        left: ExprId,
        right: ExprId,
        at: Position,
    ) -> Outcome<ExprId> {
        let operands = [self.value(left)?, self.value(right)?];
        let operands =
            if self.has_pointer(operands) { self.unify_pointers(operands, at)? } else { self.unify(operands, at)? };
        Ok(self.comparison_of(comparison, operands, at))
    }

    /// The operands have one type.
    fn comparison_of(&mut self, comparison: Comparison, [left, right]: [ExprId; 2], at: Position) -> ExprId {
        let ty = self.ty(left);
        if let Some((scalar, lanes)) = self.program.types.vector(ty) {
            let masks = self.program.types.number(Scalar::signed_of(scalar.bits()), lanes);
            return self.make(ExprKind::Compare(comparison, left, right), masks, at);
        }
        let scalar = self.program.types.scalar(ty).unwrap_or(Scalar::ULong);
        let truth = match self.program.number(left).zip(self.program.number(right)) {
            Some((left, right)) => self.number(fold::compare(comparison, scalar, [left, right]).into(), Ty::BOOL, at),
            None => self.make(ExprKind::Compare(comparison, left, right), Ty::BOOL, at),
        };
        self.convert(truth, Ty::INT)
    }

    fn logical(&mut self, op: LogicalOp, left: ExprId, right: ExprId, at: Position) -> Outcome<ExprId> {
        let operands = [self.value(left)?, self.value(right)?];
        if operands.iter().any(|&operand| self.program.types.vector(self.ty(operand)).is_some()) {
            let [left, right] = self.unify_vectors(operands, at)?;
            let left = self.compare_with_zero(Comparison::NotEqual, left, at)?;
            let right = self.compare_with_zero(Comparison::NotEqual, right, at)?;
            return self.binary(if op == LogicalOp::And { BinaryOp::And } else { BinaryOp::Or }, left, right, at);
        }
        let left = self.condition(operands[0])?;
        let right = self.condition(operands[1])?;
        let truth = match self.program.truth(left) {
            Some(holds) if holds == (op == LogicalOp::Or) => left,
            Some(_) => right,
            None => self.make(ExprKind::Logical(op, left, right), Ty::BOOL, at),
        };
        let result = self.convert(truth, Ty::INT);
        self.program.expressions[result].at = at;
        Ok(result)
    }

    pub fn choose(&mut self, condition: ExprId, [first, second]: [ExprId; 2], at: Position) -> Outcome<ExprId> {
        let condition = self.value(condition)?;
        let arms = [self.value(first)?, self.value(second)?];
        if self.program.types.vector(self.ty(condition)).is_some() {
            return self.choose_lanes(condition, arms, at);
        }
        let condition = self.condition(condition)?;
        let [first, second] = match arms.map(|arm| self.ty(arm)) {
            [first, second] if first.is_void() || second.is_void() => arms.map(|arm| self.convert(arm, Ty::VOID)),
            [first, second] if first.id == second.id && self.program.types.scalar(first).is_none() => arms,
            _ if self.has_pointer(arms) => self.unify_pointers(arms, at)?,
            _ => self.unify(arms, at)?,
        };
        Ok(match self.program.truth(condition).map(|holds| if holds { first } else { second }) {
            Some(chosen) if self.program.number(chosen).is_some() => chosen,
            _ => self.make(ExprKind::Conditional(condition, first, second), self.ty(first), at),
        })
    }

    /// GNU's `value ?: otherwise`.
    pub fn or_else(&mut self, value: ExprId, otherwise: ExprId, at: Position) -> Outcome<ExprId> {
        let value = self.value(value)?;
        if self.program.number(value).is_some() || self.ty(value).is_void() {
            return self.choose(value, [value, otherwise], at);
        }
        let (variable, assignment) = self.temporary(value);
        let kept = self.variable_value(variable, at);
        self.choose(assignment, [kept, otherwise], at)
    }

    pub fn sequence(&mut self, first: ExprId, second: ExprId, at: Position) -> Outcome<ExprId> {
        let first = if self.program[first].is_place { self.discarded(first) } else { first };
        let second = self.value(second)?;
        Ok(self.make(ExprKind::Sequence(first, second), self.ty(second), at))
    }

    fn check_assignable(&mut self, place: ExprId, at: Position) -> Outcome<()> {
        self.allow_writing_components(place);
        let Expr { ty, is_place, .. } = self.program[place];
        let types = &self.program.types;
        let fault = match types.kind(ty) {
            _ if !is_place => "it is a value, not a variable",
            Kind::Array(..) => "it is an array",
            _ if types.size(ty).is_none() => "it has no size",
            _ if ty.is_const() => "it is `const`",
            _ if ty.is_read_only() => "it is in `constant` memory",
            Kind::Record(id) if types.records[id].has_const_member => "it has a `const` member",
            Kind::Atomic(_) => "it is atomic, and changes through the `atomic_` functions",
            _ if self.repeats_lanes(place) => "it names a component twice",
            _ => return Ok(()),
        };
        Err(self.error(at, format!("this `{}` cannot be assigned to: {fault}", self.spell(ty))))
    }

    /// The SDK's compiler let a script write to a component of a `const` vector, and apps rely on that.
    fn allow_writing_components(&mut self, place: ExprId) {
        if let ExprKind::Swizzle(vector, _) = self.program[place].kind
            && let ExprKind::Variable(id) = self.program[vector].kind
            && !self.language.is_opencl()
        {
            self.program.variables[id].ty.qualifiers -= Qualifiers::CONST;
            self.program.expressions[place].ty.qualifiers -= Qualifiers::CONST;
        }
    }

    pub fn assign(&mut self, place: ExprId, value: ExprId, at: Position) -> Outcome<ExprId> {
        self.check_assignable(place, at)?;
        let value = self.converted(value, self.ty(place))?;
        Ok(self.make(ExprKind::Assign(place, value), self.ty(place), at))
    }

    pub fn update(
        &mut self,
        op: BinaryOp,
        place: ExprId,
        operand: ExprId,
        yields: Yields,
        at: Position,
    ) -> Outcome<ExprId> {
        self.check_assignable(place, at)?;
        let ty = self.ty(place);
        let operand = self.value(operand)?;
        let mut old = self.make(ExprKind::OldValue, ty, at);
        if let Some(scalar) = self.promoted_type(place).filter(|_| self.program.bit_field(place).is_some()) {
            old = self.convert(old, Ty::of(scalar));
        }
        let stand_in = match self.program.number(operand) {
            Some(_) => operand,
            None => self.make(ExprKind::Operand(operand), self.ty(operand), at),
        };
        let result = self.binary(op, old, stand_in, at)?;
        let result = self.converted(result, ty)?;
        Ok(self.make(ExprKind::Update { place, operand, result, yields }, ty, at))
    }

    /// `++` or `--`.
    pub fn step_by_one(&mut self, operator: TokenKind, place: ExprId, yields: Yields, at: Position) -> Outcome<ExprId> {
        let op = if operator == TokenKind::Increment { BinaryOp::Add } else { BinaryOp::Subtract };
        let one = self.integer(1, Ty::of(Scalar::Char), at);
        self.update(op, place, one, yields, at)
    }
}
