//! What is particular to vectors: their literals, their components, and how numbers mix with them.

use lanewise_base::Diagnostic;
use smallvec::SmallVec;

use crate::constant::Data;
use crate::messages::Outcome;
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::{ExprId, ExprKind, Picks};
use crate::types::{Scalar, Ty};

type Lanes = SmallVec<[u32; 16]>;

/// The lanes that a name such as `xy`, `s0F` or `hi` picks among `count`.
fn picked_lanes(name: &str, count: u32) -> Option<Lanes> {
    // A vector of three is halved as one of four.
    let half = count.div_ceil(2);
    let by_letters =
        |letters: &str| name.chars().map(|letter| Some(letters.find(letter)? as u32)).collect::<Option<Lanes>>();
    let lanes = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => digits.chars().map(|digit| digit.to_digit(16)).collect::<Option<Lanes>>()?,
            None => by_letters("xyzw").or_else(|| by_letters("rgba"))?,
        },
    };
    (matches!(lanes.len(), 1..=4 | 8 | 16) && lanes.iter().all(|&lane| lane < count)).then_some(lanes)
}

impl Parser<'_> {
    fn lane_count(&self, id: ExprId) -> u32 {
        self.program.types.vector(self.ty(id)).map_or(1, |(_, lanes)| lanes)
    }

    pub(super) fn swizzle(&mut self, vector: ExprId, name: Symbol, at: Position) -> Outcome<ExprId> {
        let ty = self.ty(vector);
        let count = self.lane_count(vector);
        let Some(mut lanes) = picked_lanes(self.name(name), count).filter(|_| count <= Picks::MAX_LANES) else {
            return Err(self.error(at, format!("a `{}` has no components `{}`", self.spell(ty), self.name(name))));
        };
        let mut source = vector;
        if let ExprKind::Swizzle(inner, picks) = self.program[vector].kind {
            if lanes.iter().all(|&lane| lane < count) {
                lanes.iter_mut().for_each(|lane| *lane = picks.get(*lane));
                source = inner;
            } else {
                source = self.value(vector)?;
            }
        }
        let scalar = self.program.types.lane(ty).expect("the caller has a vector");
        let picked = self.program.types.number(scalar, lanes.len() as u32).within(ty);
        Ok(self.make(ExprKind::Swizzle(source, Picks::new(&lanes)), picked, at))
    }

    /// `vector[index]`
    pub(super) fn lane(&mut self, mut vector: ExprId, index: ExprId, at: Position) -> Outcome<ExprId> {
        let ty = self.ty(vector);
        let lane = self.program.types.lane(ty).map_or(ty, Ty::of).within(ty);
        if let ExprKind::Swizzle(inner, picks) = self.program[vector].kind {
            match self.program.number(index).filter(|&index| index < self.lane_count(vector).into()) {
                Some(index) => {
                    return Ok(self.make(ExprKind::Swizzle(inner, Picks::new(&[picks.get(index as u32)])), lane, at));
                }
                None => vector = self.value(vector)?,
            }
        }
        let index = self.convert(index, Ty::INT);
        Ok(self.make(ExprKind::Lane(vector, index), lane, at))
    }

    pub(super) fn repeats_lanes(&self, place: ExprId) -> bool {
        let ExprKind::Swizzle(_, picks) = self.program[place].kind else { return false };
        (1..self.lane_count(place)).any(|index| (0..index).any(|earlier| picks.get(earlier) == picks.get(index)))
    }

    /// Gives one type to two vectors, or to a vector and a number (OpenCL C 6.4.6).
    pub(super) fn unify_vectors(&mut self, operands: [ExprId; 2], at: Position) -> Outcome<[ExprId; 2]> {
        let types = &self.program.types;
        let [first, second] = operands.map(|operand| self.program[operand].ty);
        let (vector, other) = if types.vector(first).is_some() { (first, second) } else { (second, first) };
        let advice = match (types.vector(vector), types.scalar(other)) {
            (Some(_), _) if vector.id == other.id => return Ok(operands),
            (Some((lane, _)), Some(scalar)) => {
                let loses_bits = self.language.is_opencl() && scalar.outranks(lane);
                if !loses_bits && (lane.is_float() || scalar.is_integer()) {
                    let mut widened =
                        |operand| if self.ty(operand).id == vector.id { operand } else { self.splat(operand, vector) };
                    return Ok(operands.map(&mut widened));
                }
                Some(format!("the number may not fit the vector's lanes; make it a `{}`", lane.name()))
            }
            (Some(_), None) if types.vector(other).is_some() => Some("two vectors must have one type".into()),
            _ => None,
        };
        let error = self.unfit_operands(operands);
        Err(self.report(at, advice.into_iter().fold(error, Diagnostic::help)))
    }

    /// `?:` with a vector as its condition.
    pub(super) fn choose_lanes(&mut self, condition: ExprId, arms: [ExprId; 2], at: Position) -> Outcome<ExprId> {
        let (mask, count) = self.program.types.vector(self.ty(condition)).expect("the caller has a vector");
        let [first, second] = match arms.map(|arm| self.program.types.scalar(self.ty(arm))) {
            [Some(first), Some(second)] => {
                let scalar = if first.max(second) < Scalar::Int { first.max(second) } else { first.common(second) };
                let ty = self.program.types.number(scalar, count);
                arms.map(|arm| self.splat(arm, ty))
            }
            _ => self.unify_vectors(arms, at)?,
        };
        let ty = self.ty(first);
        let fits =
            self.program.types.vector(ty).is_some_and(|(lane, lanes)| lanes == count && lane.bits() == mask.bits());
        if !fits || mask.is_float() {
            return Err(self.error(
                at,
                format!("a `{}` cannot choose lanes of a `{}`", self.spell_type_of(condition), self.spell(ty)),
            ));
        }
        Ok(self.make(ExprKind::Conditional(condition, first, second), ty, at))
    }

    /// Returns the vector of `parts`, and how many lanes those fill.
    fn join(&mut self, ty: Ty, parts: &[ExprId], at: Position) -> Outcome<(ExprId, u32)> {
        let lane = self.program.types.lane(ty).expect("the caller has a vector");
        let mut values = SmallVec::<[ExprId; 16]>::new();
        for &part in parts {
            let value = self.value(part)?;
            let is_own_vector = self.program.types.vector(self.ty(value)).is_some_and(|(own, _)| own == lane);
            values.push(if is_own_vector { value } else { self.converted(value, Ty::of(lane))? });
        }
        let filled = values.iter().map(|&value| self.lane_count(value)).sum();
        let list = self.list(&values);
        Ok((self.make(ExprKind::Vector(list), ty, at), filled))
    }

    fn miscount(&mut self, vector: ExprId, filled: u32) -> Outcome<ExprId> {
        let message = format!("a `{}` has {} lanes, not {filled}", self.spell_type_of(vector), self.lane_count(vector));
        Err(self.error(self.program[vector].at, message))
    }

    /// `(float4)(a, b)`
    pub fn vector_literal(&mut self, ty: Ty, parts: &[ExprId], at: Position) -> Outcome<ExprId> {
        if let &[only] = parts {
            // Unlike a cast, a literal has 1 for `true`.
            let value = self.value(only)?;
            return if self.ty(value).id == Ty::BOOL.id { Ok(self.splat(value, ty)) } else { self.cast(value, ty, at) };
        }
        let (vector, filled) = self.join(ty, parts, at)?;
        if filled == self.lane_count(vector) { Ok(vector) } else { self.miscount(vector, filled) }
    }

    /// `{a, b}`, in which lanes that are left out are zero.
    pub fn vector_from_list(&mut self, ty: Ty, mut parts: &[ExprId], at: Position) -> Outcome<ExprId> {
        let count = self.program.types.vector(ty).map_or(1, |(_, lanes)| lanes);
        if let Some(&excess) = parts.get(count as usize).filter(|_| !self.language.is_opencl()) {
            self.warn(self.program[excess].at, "this value has no place to go");
            parts = &parts[..count as usize];
        }
        let (vector, filled) = self.join(ty, parts, at)?;
        if filled <= count { Ok(vector) } else { self.miscount(vector, filled) }
    }

    /// `as_float` and its kin.
    pub fn reinterpret(&mut self, id: ExprId, to: Ty, at: Position) -> Outcome<ExprId> {
        let mut value = self.value(id)?;
        if self.program.types.pointee(self.ty(value)).is_some() {
            value = self.convert(value, Ty::ULONG);
        }
        let from = self.ty(value);
        let types = &self.program.types;
        let has_bits = |ty| types.lane(ty).is_some_and(|lane| lane != Scalar::Bool);
        if !has_bits(from) || !has_bits(to) || types.size(from) != types.size(to) {
            return Err(
                self.error(at, format!("the bits of a `{}` do not make a `{}`", self.spell(from), self.spell(to)))
            );
        }
        let result = self.make(ExprKind::Reinterpret(value), to, at);
        match self.program.number(value).and_then(|_| self.program.evaluate(result)) {
            Some(Data::Number(bits)) => Ok(self.number(bits, to, at)),
            _ => Ok(result),
        }
    }

    pub fn convert_vector(&mut self, id: ExprId, to: Ty, at: Position) -> Outcome<ExprId> {
        let value = self.value(id)?;
        match self.program.types.vector(to) {
            Some((_, lanes)) if lanes == self.lane_count(value) => Ok(self.convert(value, to)),
            _ => Err(self.error(at, "both must be vectors, with the same number of lanes")),
        }
    }
}
