//! The first round: a struct or an array that holds an odd type becomes its members.

use super::*;

/// The members of `ty` at any depth that are not split further: the indices of each, and its type.
pub(super) fn leaves(types: &Types, ty: Type) -> Vec<(Vec<u32>, Type)> {
    if !Round::Aggregates.splits(types, ty) {
        return vec![(Vec::new(), ty)];
    }
    let below = |index: u32| {
        let member = types.element(ty, index.into()).map_or(Vec::new(), |member| leaves(types, member));
        member.into_iter().map(move |(indices, leaf)| ([vec![index], indices].concat(), leaf))
    };
    (0..types.element_count(ty).unwrap_or(0) as u32).flat_map(below).collect()
}

/// How many leaves it has, without making them.
pub(super) fn leaf_count(types: &Types, ty: Type) -> u64 {
    match &types[ty] {
        _ if !Round::Aggregates.splits(types, ty) => 1,
        TypeKind::Array { element, count } => leaf_count(types, *element).max(1).saturating_mul(*count),
        kind => kind.children().map(|member| leaf_count(types, member)).fold(0, u64::saturating_add),
    }
}

impl Splitter<'_, '_, '_> {
    pub(super) fn split_aggregate(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Vec<Value>> {
        let whole = if let Op::Load(_) = op { ty } else { self.r.b.type_of(*operands.first()?) };
        let leaves = leaves(self.r.types(), whole);
        Some(match op {
            Op::ExtractValue(path) => {
                let parts = leaves.iter().zip(self.parts(operands[0])?);
                let pick = |((indices, _), part): (&(Vec<u32>, Type), Value)| match path.strip_prefix(&indices[..]) {
                    Some(rest @ [_, ..]) => Some(self.r.b.op(Op::ExtractValue(rest.into()), &[part])),
                    _ => indices.starts_with(path).then_some(part),
                };
                parts.filter_map(pick).collect()
            }
            Op::InsertValue(path) => {
                let mut new = self.parts(operands[1])?.into_iter();
                let parts = leaves.iter().zip(self.parts(operands[0])?);
                let put = |((indices, _), part): (&(Vec<u32>, Type), Value)| match path.strip_prefix(&indices[..]) {
                    Some(rest @ [_, ..]) => Some(self.r.b.op(Op::InsertValue(rest.into()), &[part, operands[1]])),
                    _ if indices.starts_with(path) => new.next(),
                    _ => Some(part),
                };
                parts.map(put).collect::<Option<_>>()?
            }
            Op::Select => {
                let [first, second] = [self.parts(operands[1])?, self.parts(operands[2])?];
                self.choose(operands[0], first, second)
            }
            Op::Load(access) => {
                let load = |(indices, leaf): &(Vec<u32>, Type)| {
                    self.load_at(operands[0], self.offset(whole, indices), *leaf, access.align)
                };
                leaves.iter().map(load).collect()
            }
            Op::Store(access) => {
                for ((indices, _), part) in leaves.iter().zip(self.parts(operands[0])?) {
                    self.store_at(operands[1], self.offset(whole, indices), part, access.align);
                }
                Vec::new()
            }
            _ => return None,
        })
    }

    fn offset(&self, mut ty: Type, indices: &[u32]) -> u64 {
        let step = |&index: &u32| {
            let offset = self.r.layout.offset(self.r.types(), ty, index.into());
            ty = self.r.types().element(ty, index.into()).unwrap_or(ty);
            offset
        };
        indices.iter().map(step).sum()
    }
}
