//! Reaching objects: `*`, `&`, subscripts and members.

use lanewise_base::Diagnostic;
use smallvec::SmallVec;

use crate::messages::{Outcome, nearest, suggesting};
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::{Expr, ExprId, ExprKind};
use crate::types::{Kind, Length, Space, Ty};

impl Parser<'_> {
    pub fn dereference(&mut self, pointer: ExprId, at: Position) -> Outcome<ExprId> {
        let pointer = self.value(pointer)?;
        match self.program.types.pointee(self.ty(pointer)) {
            Some(pointee) => Ok(self.make(ExprKind::Dereference(pointer), pointee, at)),
            None => Err(self.error(at, format!("a `{}` is not a pointer", self.spell_type_of(pointer)))),
        }
    }

    pub(super) fn address_of(&mut self, place: ExprId, at: Position) -> Outcome<ExprId> {
        let Expr { kind, ty, is_place, .. } = self.program[place];
        let fault = match kind {
            ExprKind::Function(_) if self.language.is_opencl() => "OpenCL C has no pointers to functions",
            ExprKind::Swizzle(..) | ExprKind::Lane(..) => "a component of a vector has no address",
            _ if self.program.bit_field(place).is_some() => "a bit-field has no address",
            _ if is_place || matches!(kind, ExprKind::Function(_)) => {
                let pointer = self.program.types.pointer(if is_place { ty } else { ty.in_space(Space::Private) });
                return Ok(self.make(ExprKind::Address(place), pointer, at));
            }
            _ => "this is a value, which has no address",
        };
        Err(self.error(at, fault))
    }

    pub fn subscript(&mut self, mut base: ExprId, mut index: ExprId, at: Position) -> Outcome<ExprId> {
        if self.program.types.integer(self.ty(base)).is_some() && self.program.types.integer(self.ty(index)).is_none() {
            std::mem::swap(&mut base, &mut index);
        }
        let start = self.program[base].at;
        let kind = self.program.types.kind(self.ty(base));
        if !matches!(kind, Kind::Vector(..) | Kind::Array(..) | Kind::Pointer(_)) {
            return Err(self.error(at, format!("a `{}` has no elements", self.spell_type_of(base))));
        }
        let index = self.value(index)?;
        if self.program.types.integer(self.ty(index)).is_none() {
            return Err(
                self.error(self.program[index].at, format!("a `{}` cannot be an index", self.spell_type_of(index)))
            );
        }
        if let Kind::Vector(..) = kind {
            return self.lane(base, index, start);
        }
        self.warn_of_bounds(base, index);
        let pointer = self.value(base)?;
        let address = self.offset(pointer, index, start)?;
        self.dereference(address, start)
    }

    /// The index after the last is left alone, since its address may be taken.
    fn warn_of_bounds(&mut self, array: ExprId, index: ExprId) {
        let at = self.program[index].at;
        if let (ExprKind::Variable(_), Kind::Array(_, Length::Fixed(count))) =
            (self.program[array].kind, self.program.types.kind(self.ty(array)))
            && let Some(index) = self.program.number(index).filter(|&index| index > count.into())
            && at.expansion == 0
            && self.program[array].at.expansion == 0
            && self.input.sources.starts_with_digit(at)
        {
            self.warn(at, format!("the index {index} is beyond this array of {count}"));
        }
    }

    /// The fields that lead to a member, through any structs and unions without names.
    pub fn field_path(&mut self, ty: Ty, name: Symbol, at: Position) -> Outcome<SmallVec<[u32; 2]>> {
        let types = &self.program.types;
        let mut path = SmallVec::new();
        let mut inner = types.record(ty);
        while let Some((record, &index)) = inner.and_then(|record| Some((record, record.by_name.get(&name)?))) {
            path.push(index);
            let field = record.fields[index as usize];
            if field.name == name {
                return Ok(path);
            }
            inner = types.record(field.ty);
        }
        let error = Diagnostic::invalid(format!("a `{}` has no member `{}`", self.spell(ty), self.name(name)));
        let error = match types.record(ty) {
            Some(record) if record.size.is_none() => error.help("it is declared, but not defined"),
            Some(record) => {
                suggesting(error, nearest(self.name(name), record.by_name.keys().map(|&known| self.name(known))))
            }
            None if types.pointee(ty).is_some() => error.help("use `->` on a pointer"),
            None => error,
        };
        Err(self.report(at, error))
    }

    pub fn member_of(&mut self, mut whole: ExprId, name: Symbol, at: Position) -> Outcome<ExprId> {
        if self.program.types.vector(self.ty(whole)).is_some() {
            return self.swizzle(whole, name, at);
        }
        for index in self.field_path(self.ty(whole), name, at)? {
            let (ty, _) = self.program.part(self.ty(whole), index.into());
            whole = self.make(ExprKind::Member(whole, index), ty, at);
        }
        Ok(whole)
    }
}
