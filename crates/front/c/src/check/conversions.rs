//! Conversions: of places to values, as by assignment, and by casts.

use lanewise_base::Diagnostic;
use lanewise_llvm::OpenClType;

use crate::constant::{Data, float, fold};
use crate::messages::{Failed, Outcome};
use crate::parse::Parser;
use crate::sources::Position;
use crate::tree::{Expr, ExprId, ExprKind, UnaryOp, Yields};
use crate::types::{Kind, Scalar, Space, Ty};

impl Parser<'_> {
    /// Loads a place, and makes a pointer of an array or a function.
    pub fn value(&mut self, id: ExprId) -> Outcome<ExprId> {
        let Expr { kind, ty, at, is_place, .. } = self.program[id];
        match self.program.types.kind(ty) {
            Kind::Array(element, _) => {
                let space = if is_place { ty.space } else { Space::Private };
                let pointer = self.program.types.pointer(element.within(ty).in_space(space));
                Ok(self.make(ExprKind::Address(id), pointer, at))
            }
            Kind::Function(_) => self.address_of(id, at),
            _ if !is_place => Ok(id),
            Kind::Record(_) if self.program.types.size(ty).is_none() => {
                Err(self.error(at, format!("`{}` is declared, but not defined", self.spell(ty))))
            }
            _ => {
                let ExprKind::Variable(variable) = kind else { return Ok(self.make(ExprKind::Load(id), ty, at)) };
                let variable = &self.program.variables[variable];
                let is_fixed = ty.is_read_only() && !ty.is_volatile() && !variable.is_weak;
                match variable.data {
                    Some(Data::Number(bits)) if is_fixed => Ok(self.number(bits, ty, at)),
                    _ => Ok(self.make(ExprKind::Load(id), ty, at)),
                }
            }
        }
    }

    /// An expression whose value is not used.
    pub fn discarded(&mut self, id: ExprId) -> ExprId {
        let Expr { kind, ty, at, is_place, is_parenthesized, .. } = self.program[id];
        if let ExprKind::Convert(inner) = kind
            && matches!(self.program[inner].kind, ExprKind::Compare(crate::tree::Comparison::Equal, ..))
            && self.program[inner].at == at
            && ty.id == Ty::INT.id
            && !is_parenthesized
            && at.expansion == 0
            && self.body.as_ref().is_some_and(|body| body.is_outside_expressions())
        {
            self.warn(at, "the result of this `==` is not used; was `=` meant?");
        }
        let must_load = is_place && ty.is_volatile() && self.program.types.size(ty).is_some();
        if must_load && self.program.types.element(ty).is_none() { self.make(ExprKind::Load(id), ty, at) } else { id }
    }

    /// For folding, a pointer is its address.
    fn as_number_type(&self, ty: Ty) -> Option<Scalar> {
        match self.program.types.kind(ty) {
            Kind::Pointer(_) | Kind::Handle(_) => Some(Scalar::ULong),
            Kind::Atomic(scalar) => Some(scalar),
            _ => self.program.types.scalar(ty),
        }
    }

    /// Converts a value, which the caller knows can be.
    pub(super) fn convert(&mut self, value: ExprId, to: Ty) -> ExprId {
        let Expr { kind, ty, at, .. } = self.program[value];
        match (kind, self.as_number_type(ty).zip(self.as_number_type(to))) {
            _ if ty.id == to.id => value,
            (ExprKind::Number(bits), Some((from, scalar))) => {
                self.number(fold::convert(from, scalar, bits.get()), to, at)
            }
            (ExprKind::Convert(truth), _) if to.id == Ty::BOOL.id && self.ty(truth).id == to.id => truth,
            _ => self.make(ExprKind::Convert(value), to, at),
        }
    }

    /// The type that the integer promotions give a value. That of a bit-field goes by its width.
    pub(super) fn promoted_type(&self, value: ExprId) -> Option<Scalar> {
        let scalar = self.program.types.scalar(self.ty(value))?;
        let mut source = value;
        while let ExprKind::Operand(inner) | ExprKind::Sequence(_, inner) = self.program[source].kind {
            source = inner;
        }
        if let ExprKind::Load(place)
        | ExprKind::Assign(place, _)
        | ExprKind::Update { place, yields: Yields::New, .. } = self.program[source].kind
        {
            source = place;
        }
        Some(match self.program.bit_field(source).map(|bits| bits.width) {
            Some(..32) => Scalar::Int,
            Some(32) if scalar.is_signed() => Scalar::Int,
            Some(32) => Scalar::UInt,
            _ => scalar.promoted(),
        })
    }

    /// Any value but a small integer stays as it is.
    pub(super) fn promote(&mut self, value: ExprId) -> ExprId {
        self.promoted_type(value).map_or(value, |scalar| self.convert(value, Ty::of(scalar)))
    }

    /// Whether a value is not zero, as a `bool`.
    pub fn condition(&mut self, id: ExprId) -> Outcome<ExprId> {
        let value = self.value(id)?;
        match self.program.types.kind(self.ty(value)) {
            Kind::Scalar(_) | Kind::Enum(_) | Kind::Pointer(_) => Ok(self.convert(value, Ty::BOOL)),
            kind => {
                let error = Diagnostic::invalid(format!("a `{}` cannot be a condition", self.spell_type_of(value)));
                let is_vector = matches!(kind, Kind::Vector(..)) && self.language.is_opencl();
                Err(self.report(self.program[id].at, if is_vector { error.help("use `any` or `all`") } else { error }))
            }
        }
    }

    pub fn warn_of_assignment(&mut self, condition: ExprId) {
        let Expr { kind, at, is_parenthesized, .. } = self.program[condition];
        if matches!(kind, ExprKind::Assign(..)) && !is_parenthesized {
            self.warn(at, "this condition assigns; write `==` to compare, or put it in parentheses");
        }
    }

    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let types = &self.program.types;
        let ty = self.ty(value);
        self.program.number(value) == Some(0)
            && (types.integer(ty).is_some() || types.pointee(ty).is_some_and(Ty::is_void))
    }

    fn mismatch(&mut self, value: ExprId, to: Ty, at: Position) -> Failed {
        let types = &self.program.types;
        let from = self.ty(value);
        let error = Diagnostic::invalid(format!("a `{}` cannot become a `{}`", self.spell(from), self.spell(to)));
        let error = match (types.kind(from), types.kind(to)) {
            (Kind::Vector(_, have), Kind::Vector(_, want)) if have == want => {
                error.help(format!("use `convert_{}`", self.spell(to)))
            }
            (Kind::Pointer(_), Kind::Pointer(_)) => error.help("a pointer cannot change its address space"),
            _ => error,
        };
        self.report(at, error)
    }

    /// Converts as an assignment does.
    pub fn converted(&mut self, id: ExprId, to: Ty) -> Outcome<ExprId> {
        let at = self.program[id].at;
        let value = self.value(id)?;
        let from = self.ty(value);
        let types = &self.program.types;
        let is_integer = types.integer(from).is_some();
        match (types.kind(from), types.kind(to)) {
            (Kind::Void, _) => return Err(self.error(at, "this has no value")),
            _ if from.id == to.id => return Ok(value),
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Scalar(_) | Kind::Enum(_) | Kind::Atomic(_)) => {
                self.warn_of_change(value, to)
            }
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Vector(..)) => return Ok(self.cast_to_vector(value, to)),
            (_, Kind::Pointer(_) | Kind::Handle(OpenClType::Event)) if self.is_null(value) => {}
            (_, Kind::Handle(OpenClType::Sampler)) if is_integer && self.program.number(value).is_some() => {}
            (Kind::Pointer(_), Kind::Scalar(Scalar::Bool)) => {}
            (Kind::Pointer(source), Kind::Pointer(target)) if target.space.contains(source.space) => {
                let is_untyped = source.is_void() || target.is_void();
                if !is_untyped && !types.are_compatible(source, target) {
                    self.warn(at, format!("a `{}` is used as a `{}`", self.spell(from), self.spell(to)));
                } else if !target.qualifiers.contains(source.qualifiers) {
                    self.warn(at, format!("a `{}` loses a qualifier as a `{}`", self.spell(from), self.spell(to)));
                }
            }
            // Other drivers only warn of these, and real kernels rely on that.
            (Kind::Pointer(_), _) | (_, Kind::Pointer(_)) if is_integer || types.integer(to).is_some() => {
                self.warn(at, format!("a `{}` is used as a `{}`, without a cast", self.spell(from), self.spell(to)));
            }
            _ => return Err(self.mismatch(value, to, at)),
        }
        Ok(self.convert(value, to))
    }

    /// Of a constant that loses its fraction or its high bits.
    fn warn_of_change(&mut self, value: ExprId, to: Ty) {
        let Expr { ty, at, .. } = self.program[value];
        let types = &self.program.types;
        let (Some(bits), Some(from), Some(scalar)) = (self.program.number(value), types.scalar(ty), types.integer(to))
        else {
            return;
        };
        let is_written = self.input.sources.starts_with_digit(at);
        let old = match from.is_float() {
            true if float::to_f64(from, bits).fract() != 0.0 => format!("{}", float::to_f64(from, bits) as f32),
            false if (bits as i128) >> scalar.bits().min(127) > 0 => bits.to_string(),
            _ => return,
        };
        if scalar != Scalar::Bool && is_written && at.expansion == 0 {
            self.warn(
                at,
                format!("{old} becomes {} as a `{}`", fold::convert(from, scalar, bits) as i128, scalar.name()),
            );
        }
    }

    /// A number in every lane.
    pub(super) fn splat(&mut self, value: ExprId, to: Ty) -> ExprId {
        let lane = self.convert(value, self.program.types.lane(to).map_or(to, Ty::of));
        self.make(ExprKind::Splat(lane), to, self.program[value].at)
    }

    /// As a vector, `true` has all bits set.
    fn cast_to_vector(&mut self, mut value: ExprId, to: Ty) -> ExprId {
        if self.ty(value).id == Ty::BOOL.id {
            let one = self.convert(value, Ty::INT);
            value = self.unary(UnaryOp::Negate, one, self.program[value].at);
        }
        self.splat(value, to)
    }

    pub fn cast(&mut self, id: ExprId, to: Ty, at: Position) -> Outcome<ExprId> {
        if to.is_void() {
            let effect = if self.program[id].is_place { self.discarded(id) } else { id };
            return Ok(self.make(ExprKind::Convert(effect), Ty::VOID, at));
        }
        let value = self.value(id)?;
        let from = self.ty(value);
        let types = &self.program.types;
        let has_integer = types.integer(from).or(types.integer(to)).is_some();
        let is_same_size = types.size(from) == types.size(to);
        let result = match (types.kind(from), types.kind(to)) {
            // A cast ends the promotion of a bit-field by its width.
            (Kind::Scalar(_), _) if from.id == to.id && self.program.number(value).is_none() => {
                self.make(ExprKind::Convert(value), to, at)
            }
            _ if from.id == to.id => value,
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Scalar(_) | Kind::Enum(_)) => self.convert(value, to),
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Vector(..)) => self.cast_to_vector(value, to),
            (Kind::Vector(..), Kind::Vector(..)) if is_same_size && !self.language.is_opencl() => {
                self.reinterpret(value, to, at)?
            }
            (Kind::Vector(..), Kind::Scalar(_)) if is_same_size && has_integer => self.reinterpret(value, to, at)?,
            (Kind::Pointer(source), Kind::Pointer(target))
                if source.space.contains(target.space)
                    || target.space.contains(source.space)
                    || self.is_null(value) =>
            {
                self.convert(value, to)
            }
            (Kind::Pointer(_), _) | (_, Kind::Pointer(_)) if has_integer => self.convert(value, to),
            (_, Kind::Handle(_)) => self.converted(value, to)?,
            (_, Kind::Record(_)) => return Err(self.unsupported(at, format!("a cast to `{}`", self.spell(to)))),
            _ => return Err(self.mismatch(value, to, at)),
        };
        let expression = &mut self.program.expressions[result];
        expression.at = at;
        Ok(result)
    }
}
