//! Initialisers, with designators and with braces left out (C11 6.7.9).

use std::collections::BTreeMap;

use lanewise_base::Diagnostic;
use smallvec::{SmallVec, smallvec};

use super::Parser;
use crate::limits;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Symbol, TokenKind};
use crate::tree::{ExprId, ExprKind, Initializer};
use crate::types::{Kind, Length, RecordKind, Ty};

/// An aggregate that is being filled, and the part of it that is next.
#[derive(Clone, Copy)]
struct Level {
    ty: Ty,
    index: u64,
    /// The last index of `[first ... last]`. Otherwise `index`.
    last: u64,
}

/// From the aggregate that has the braces, down through those whose braces were left out.
type Path = SmallVec<[Level; 4]>;

impl Level {
    fn at_start(ty: Ty) -> Level {
        Level { ty, index: 0, last: 0 }
    }
}

impl Initializer {
    fn count(&self) -> u64 {
        match self {
            Initializer::Value(_) => 1,
            Initializer::Parts(parts) => 1 + parts.values().map(Initializer::count).sum::<u64>(),
        }
    }
}

impl Parser<'_> {
    /// An array without a length gets one.
    pub(super) fn initializer(&mut self, ty: &mut Ty) -> Outcome<Initializer> {
        let at = self.token.at;
        let types = &self.program.types;
        let is_open = matches!(types.kind(*ty), Kind::Array(_, Length::Unknown));
        if types.has_variable_size(*ty) || (types.size(*ty).is_none() && !is_open) {
            return Err(self.error(at, format!("a `{}` has no fixed size, and cannot be initialised", self.spell(*ty))));
        }
        let initializer = match self.is(TokenKind::LeftBrace) {
            true => self.braced(*ty)?,
            false => self.assignment().and_then(|value| self.single(*ty, value))?,
        };
        if let (Kind::Array(element, Length::Unknown), Initializer::Parts(parts)) =
            (self.program.types.kind(*ty), &initializer)
        {
            let count = parts.last_key_value().map_or(0, |(last, _)| last + 1);
            ty.id = self.program.types.array(element, Length::Fixed(count)).id;
            self.check_extent(*ty, at)?;
        }
        Ok(initializer)
    }

    fn is_string_for(&self, ty: Ty, value: ExprId) -> bool {
        let types = &self.program.types;
        let bits = |array| types.element(array).and_then(|element| types.integer(element)).map(|scalar| scalar.bits());
        matches!(self.program[value].kind, ExprKind::String(_)) && bits(ty) == bits(self.program[value].ty)
    }

    /// One expression for a whole object.
    fn single(&mut self, ty: Ty, value: ExprId) -> Outcome<Initializer> {
        let at = self.program[value].at;
        let Kind::Array(element, length) = self.program.types.kind(ty) else {
            return self.converted(value, ty).map(Initializer::Value);
        };
        let (ExprKind::String(id), true) = (self.program[value].kind, self.is_string_for(ty, value)) else {
            return Err(self.error(at, "an array takes its first value from a list in braces"));
        };
        let units = self.program.strings[id].1.clone();
        let room = if let Length::Fixed(count) = length { count as usize } else { units.len() };
        if room + 1 < units.len() {
            self.warn(at, "this string is longer than its array");
        }
        self.count_initial_values(units.len() as u64, at)?;
        let mut unit = |&unit: &u32| Initializer::Value(self.integer(unit.into(), element.unqualified(), at));
        Ok(Initializer::Parts((0..).zip(units.iter().take(room).map(&mut unit)).collect()))
    }

    fn count_initial_values(&mut self, count: u64, at: Position) -> Outcome<()> {
        self.initial_values = self.initial_values.saturating_add(count);
        if self.initial_values > limits::INITIAL_VALUES {
            let error = Diagnostic::limit(format!("the initialisers have over {} values", limits::INITIAL_VALUES));
            return Err(self.report(at, error));
        }
        Ok(())
    }

    fn braced(&mut self, ty: Ty) -> Outcome<Initializer> {
        let at = self.advance().at;
        let initializer = self.nested(|this| match this.program.types.kind(ty) {
            Kind::Array(..) | Kind::Record(_) => this.aggregate_list(ty),
            Kind::Vector(..) => this.vector_list(ty, at),
            _ => this.scalar_list(ty, at),
        })?;
        self.expect(TokenKind::RightBrace).map(|_| initializer)
    }

    /// Takes the comma after an entry, and tells whether another follows.
    fn has_next_entry(&mut self) -> bool {
        self.eat(TokenKind::Comma) && !self.is(TokenKind::RightBrace)
    }

    /// As in clang, a value too many ends the list: even designators after it have no effect.
    fn skip_excess(&mut self) {
        self.warn(self.token.at, "this value has no place to go, so the rest of the list is ignored");
        let inside = self.open.braces;
        while !(self.is(TokenKind::End) || self.is(TokenKind::RightBrace) && self.open.braces == inside) {
            self.advance();
        }
    }

    fn scalar_list(&mut self, ty: Ty, at: Position) -> Outcome<Initializer> {
        if self.is(TokenKind::RightBrace) {
            let zero = self.integer(0, Ty::INT, at);
            return self.single(ty, zero);
        }
        let initializer = self.initializer(&mut { ty })?;
        if self.has_next_entry() {
            self.skip_excess();
        }
        Ok(initializer)
    }

    fn vector_list(&mut self, ty: Ty, at: Position) -> Outcome<Initializer> {
        let mut parts = Vec::new();
        while !self.is(TokenKind::RightBrace) && (parts.is_empty() || self.has_next_entry()) {
            let lane = self.program.types.lane(ty).map_or(Ty::INT, Ty::of);
            parts.push(match self.is(TokenKind::LeftBrace) {
                true => match self.braced(lane)? {
                    Initializer::Value(value) => value,
                    Initializer::Parts(_) => unreachable!("a number has no parts"),
                },
                false => self.assignment()?,
            });
        }
        self.vector_from_list(ty, &parts, at).map(Initializer::Value)
    }

    /// How many parts an aggregate has. Only the outermost array may grow.
    fn capacity(&self, path: &[Level]) -> u64 {
        match self.program.types.kind(path[path.len() - 1].ty) {
            Kind::Array(_, Length::Fixed(count)) => count,
            Kind::Array(..) if path.len() == 1 => limits::OBJECT_BYTES,
            Kind::Record(id) => self.program.types.records[id].fields.len() as u64,
            _ => 0,
        }
    }

    fn is_union(&self, ty: Ty) -> bool {
        self.program.types.record(ty).is_some_and(|record| record.kind == RecordKind::Union)
    }

    fn target(&self, path: &[Level]) -> Ty {
        let level = path[path.len() - 1];
        self.program.types.element(level.ty).unwrap_or_else(|| self.program.part(level.ty, level.index).0)
    }

    /// Moves to the next part, and out of any aggregates that are full. False if there is none.
    fn step(&self, path: &mut Path) -> bool {
        path.iter_mut().for_each(|level| level.index = level.last);
        loop {
            let capacity = self.capacity(path);
            let depth = path.len();
            let level = &mut path[depth - 1];
            level.index = if self.is_union(level.ty) { capacity } else { level.index + 1 };
            level.last = level.index;
            if level.index < capacity || depth == 1 {
                return level.index < capacity;
            }
            path.pop();
        }
    }

    fn aggregate_list(&mut self, ty: Ty) -> Outcome<Initializer> {
        let mut whole = Initializer::Parts(BTreeMap::new());
        let mut path: Path = smallvec![Level::at_start(ty)];
        let mut has_room = self.capacity(&path) > 0;
        let mut is_first = true;
        while !self.is(TokenKind::RightBrace) && (is_first || self.has_next_entry()) {
            let at = self.token.at;
            let is_designated = self.designators(&mut path)?;
            let may_be_whole = std::mem::take(&mut is_first) && !is_designated;
            if !is_designated && !has_room {
                self.skip_excess();
                break;
            }
            let part = if self.is(TokenKind::LeftBrace) {
                self.braced_part(&path)?
            } else {
                let value = self.assignment()?;
                if may_be_whole && self.is_string_for(ty, value) {
                    whole = self.single(ty, value)?;
                    has_room = false;
                    continue;
                }
                self.unbraced_part(&mut path, value)?
            };
            self.store(&mut whole, &path, part, at)?;
            has_room = self.step(&mut path);
        }
        Ok(whole)
    }

    fn fixed_target(&mut self, path: &[Level], at: Position) -> Outcome<Ty> {
        let ty = self.target(path);
        match self.program.types.size(ty) {
            Some(_) => Ok(ty),
            None => Err(self.unsupported(at, "a first value for a member that is an array without a length")),
        }
    }

    fn braced_part(&mut self, path: &[Level]) -> Outcome<Initializer> {
        let ty = self.fixed_target(path, self.token.at)?;
        self.braced(ty)
    }

    /// Goes down to the first part that `value` can be the whole of.
    fn unbraced_part(&mut self, path: &mut Path, value: ExprId) -> Outcome<Initializer> {
        let at = self.program[value].at;
        loop {
            let ty = self.fixed_target(path, at)?;
            let is_same_record = self.program.types.record(ty).is_some() && ty.id == self.program[value].ty.id;
            if !self.program.types.is_aggregate(ty) || is_same_record || self.is_string_for(ty, value) {
                return self.single(ty, value);
            }
            path.push(Level::at_start(ty));
            if self.capacity(path) == 0 {
                return Err(self.error(at, format!("`{}` is empty, so it takes `{{}}`", self.spell(ty))));
            }
        }
    }

    /// Reads any designators and their `=`, and sets `path` by them.
    fn designators(&mut self, path: &mut Path) -> Outcome<bool> {
        let is_old_form = self.is(TokenKind::Identifier) && self.peek(1).kind == TokenKind::Colon;
        if !is_old_form && !self.is(TokenKind::Dot) && !self.is(TokenKind::LeftBracket) {
            return Ok(false);
        }
        let mut ty = path[0].ty;
        path.clear();
        if is_old_form {
            let name = self.advance();
            self.advance();
            return self.designate_member(path, ty, name.text, name.at).map(|()| true);
        }
        loop {
            if self.eat(TokenKind::Dot) {
                let name = self.expect(TokenKind::Identifier)?;
                self.designate_member(path, ty, name.text, name.at)?;
            } else if self.is(TokenKind::LeftBracket) {
                self.designate_elements(path, ty)?;
            } else {
                self.eat(TokenKind::Assign);
                return Ok(true);
            }
            ty = self.target(path);
        }
    }

    fn designate_member(&mut self, path: &mut Path, mut ty: Ty, name: Symbol, at: Position) -> Outcome<()> {
        for index in self.field_path(ty, name, at)? {
            path.push(Level { ty, index: index.into(), last: index.into() });
            ty = self.target(path);
        }
        Ok(())
    }

    fn designate_elements(&mut self, path: &mut Path, ty: Ty) -> Outcome<()> {
        let at = self.advance().at;
        let index = self.integer_constant()?;
        let last = if self.eat(TokenKind::Ellipsis) { self.integer_constant()? } else { index };
        self.expect(TokenKind::RightBracket)?;
        path.push(Level { ty, index: index as u64, last: last as u64 });
        if self.program.types.element(ty).is_none() || index > last || last >= self.capacity(path).into() {
            return Err(self.error(at, format!("`{}` has no such element", self.spell(ty))));
        }
        Ok(())
    }

    fn store(&mut self, whole: &mut Initializer, path: &[Level], part: Initializer, at: Position) -> Outcome<()> {
        let Some((level, below)) = path.split_first() else {
            *whole = part;
            return self.count_initial_values(1, at);
        };
        let Initializer::Parts(parts) = whole else {
            return Err(self.unsupported(at, "a designator that changes part of a struct which was given whole"));
        };
        if self.is_union(level.ty) {
            parts.retain(|&index, _| index == level.index);
        }
        if level.index < level.last {
            // It would be evaluated once for each element.
            if self.program.data_of(&part).is_err() && !self.is_variable_read(&part) {
                return Err(self.unsupported(at, "a range of elements whose value is neither constant nor a variable"));
            }
            self.count_initial_values((level.last - level.index).saturating_mul(part.count()), at)?;
        }
        let empty = || Initializer::Parts(BTreeMap::new());
        for index in level.index..level.last {
            self.store(parts.entry(index).or_insert_with(empty), below, part.clone(), at)?;
        }
        self.store(parts.entry(level.last).or_insert_with(empty), below, part, at)
    }

    fn is_variable_read(&self, part: &Initializer) -> bool {
        let &Initializer::Value(mut value) = part else { return false };
        while let ExprKind::Convert(inner) | ExprKind::Splat(inner) | ExprKind::Load(inner) = self.program[value].kind {
            value = inner;
        }
        matches!(self.program[value].kind, ExprKind::Variable(_))
    }
}
