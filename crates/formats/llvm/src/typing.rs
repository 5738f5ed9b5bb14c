//! The types of results that follow from their operands.

use crate::{Function, Module, Op, Type, TypeKind, Value};

impl Module {
    /// For arithmetic, comparisons, `select`, `getelementptr` and the operations on vectors and aggregates.
    /// `None` for other operations, and where the operands give no type. It does not check them further.
    pub fn result_type(&mut self, function: &Function, op: &Op, operands: &[Value]) -> Option<Type> {
        let type_at = |module: &Module, index: usize| Some(module.type_of(function, *operands.get(index)?));
        let first = type_at(self, 0)?;
        match op {
            Op::Binary(_) | Op::FNeg | Op::Freeze | Op::InsertElement | Op::InsertValue(_) => Some(first),
            Op::ICmp(_) | Op::FCmp(_) => Some(self.types.shaped_like(first, Type::I1)),
            Op::Select => type_at(self, 1),
            Op::ExtractElement => self.types.lanes(first).map(|_| self.types.scalar(first)),
            Op::ShuffleVector => Some(self.types.shaped_like(type_at(self, 2)?, self.types.scalar(first))),
            Op::ExtractValue(indices) => self.types.member(first, indices),
            Op::GetElementPtr { source, .. } => {
                let space = self.types.address_space(self.types.scalar(first))?;
                let reached = self.indexed_type(*source, &operands[1..])?;
                let pointer =
                    if self.typed_pointers { self.pointer_to(reached, space) } else { self.types.scalar(first) };
                let types = operands.iter().map(|&operand| self.type_of(function, operand));
                let vector = types.into_iter().find(|&ty| self.types.lanes(ty).is_some());
                Some(vector.map_or(pointer, |shape| self.types.shaped_like(shape, pointer)))
            }
            _ => None,
        }
    }

    /// What `getelementptr` reaches from `source` with these indices, of which the first steps over whole values.
    pub fn indexed_type(&self, source: Type, indices: &[Value]) -> Option<Type> {
        indices.iter().skip(1).try_fold(source, |ty, index| match self.types[ty] {
            TypeKind::Struct(_) => {
                let index =
                    index.as_const().filter(|&index| self.types.scalar(self.constants.ty(index)) == Type::I32)?;
                self.types.element(ty, self.constants.as_splat_int(index)?)
            }
            _ => self.types.element(ty, 0),
        })
    }
}
