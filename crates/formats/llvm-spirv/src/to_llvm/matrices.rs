//! Products of vectors and matrices, as arithmetic on columns.

use BinaryOp::*;

use super::*;

impl Reader<'_> {
    /// `scalar` in every lane of `ty`.
    fn spread(&mut self, ty: Type, scalar: Value) -> Value {
        let empty =
            if self.has(Quirk::SplatsFromUndef) { self.module.undef(ty) } else { self.module.poison(ty) }.into();
        let zero = self.module.int(if self.has(Quirk::SplatsFromUndef) { Type::I32 } else { Type::I64 }, 0).into();
        let first = self.b().op(Op::InsertElement, &[empty, scalar, zero]);
        self.fresh_name(first, ".splatinsert");
        let picks = vec![Some(0); self.module.types.lanes(ty).unwrap_or(1) as usize];
        self.b().shuffle(first, empty, &picks)
    }

    pub(super) fn scaled(&mut self, vector: Value, scalar: Value, spread_name: &str) -> Value {
        let factor = self.spread(self.type_of(vector), scalar);
        self.fresh_name(factor, spread_name);
        let product = self.b().binary(FMul, vector, factor);
        self.fresh_name(product, "scale")
    }

    /// The sum of the vectors that `term` gives, each times its component of `weights`.
    fn weighted_sum(&mut self, ty: Type, weights: Value, mut term: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let lanes = self.module.types.lanes(self.type_of(weights)).unwrap_or(0).min(16);
        (0..lanes).fold(self.module.zero(ty).into(), |sum, index| {
            let weight = self.b().lane(weights, index);
            let factor = self.spread(ty, weight);
            self.fresh_name(factor, ".splat");
            let vector = term(self, index);
            let product = self.b().binary(FMul, factor, vector);
            self.b().binary(FAdd, sum, product)
        })
    }

    /// A matrix is an array of its columns.
    pub(super) fn matrix_times_vector(&mut self, matrix: Value, vector: Value, ty: Type) -> Value {
        self.weighted_sum(ty, vector, |reader, column| reader.member(matrix, &[column]))
    }

    pub(super) fn vector_times_matrix(&mut self, vector: Value, matrix: Value, ty: Type) -> Value {
        let columns = self.module.types.lanes(ty).unwrap_or(0).min(16);
        self.weighted_sum(ty, vector, |reader, row| {
            (0..columns).fold(reader.module.poison(ty).into(), |whole, column| {
                let element = reader.member(matrix, &[column, row]);
                reader.b().with_lane(whole, column, element)
            })
        })
    }

    pub(super) fn matrix_times_matrix(&mut self, left: Value, right: Value, ty: Type) -> Value {
        let part = self.module.types.element(ty, 0).unwrap_or(ty);
        let columns = self.module.types.element_count(ty).unwrap_or(0).min(16) as u32;
        (0..columns).fold(self.module.poison(ty).into(), |whole, index| {
            let column = self.member(right, &[index]);
            let product = self.matrix_times_vector(left, column, part);
            self.with_member(whole, &[index], product)
        })
    }

    pub(super) fn matrix_operation(&mut self, opcode: Spv, ty: Type, first: Value, second: Value) -> Value {
        let part = self.module.types.element(ty, 0).unwrap_or(ty);
        let outer =
            self.members(if matches!(opcode, Spv::MatrixTimesScalar | Spv::Transpose) { first } else { second });
        if opcode == Spv::Transpose {
            let columns: Vec<Vec<Value>> = outer.into_iter().map(|column| self.members(column)).collect();
            let row = |index: usize| {
                self.construct(
                    part,
                    &columns.iter().filter_map(|column| column.get(index).copied()).collect::<Vec<_>>(),
                )
            };
            let rows: Vec<Value> = (0..columns.first().map_or(0, Vec::len)).map(row).collect();
            return self.construct(ty, &rows);
        }
        let compute = |member: Value| match opcode {
            Spv::MatrixTimesScalar => self.scaled(member, second, ".splat"),
            _ => self.scaled(first, member, ".splat"),
        };
        let parts: Vec<Value> = outer.into_iter().map(compute).collect();
        self.construct(ty, &parts)
    }
}
