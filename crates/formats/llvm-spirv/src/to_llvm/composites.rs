//! Builds composites and takes them apart. SPIR-V has one instruction for all; LLVM has others for vectors.

use super::*;

impl Reader<'_> {
    pub(super) fn member(&mut self, whole: Value, indices: &[u32]) -> Value {
        let (&last, path) = indices.split_last().unwrap_or((&0, &[]));
        let ty = self.type_of(whole);
        match self.module.types.member(ty, path).and_then(|inner| self.module.types.lanes(inner)) {
            Some(_) => {
                let vector = if path.is_empty() { whole } else { self.b().op(Op::ExtractValue(path.into()), &[whole]) };
                self.b().lane(vector, last)
            }
            None => self.b().op(Op::ExtractValue(indices.into()), &[whole]),
        }
    }

    pub(super) fn with_member(&mut self, whole: Value, indices: &[u32], value: Value) -> Value {
        let (&last, path) = indices.split_last().unwrap_or((&0, &[]));
        match self.module.types.member(self.type_of(whole), path).and_then(|inner| self.module.types.lanes(inner)) {
            Some(_) if path.is_empty() => self.b().with_lane(whole, last, value),
            Some(_) => {
                let vector = self.member(whole, path);
                let changed = self.b().with_lane(vector, last, value);
                self.b().op(Op::InsertValue(path.into()), &[whole, changed])
            }
            None => self.b().op(Op::InsertValue(indices.into()), &[whole, value]),
        }
    }

    pub(super) fn members(&mut self, whole: Value) -> Vec<Value> {
        let count = self.module.types.element_count(self.type_of(whole)).unwrap_or(0).min(1 << 12);
        (0..count as u32).map(|index| self.member(whole, &[index])).collect()
    }

    /// `OpCompositeConstruct`. A vector may be made of vectors.
    pub(super) fn composite(&mut self, ty: Type, ids: &[u32]) -> Result<Value> {
        let is_vector = self.module.types.lanes(ty).is_some();
        let mut parts = Vec::new();
        for part in self.values(ids)? {
            if is_vector && self.module.types.lanes(self.type_of(part)).is_some() {
                parts.extend(self.members(part));
            } else {
                parts.push(part);
            }
        }
        let is_array = matches!(self.module.types[ty], TypeKind::Array { .. });
        if is_array && self.has(Quirk::BuildsArraysInMemory) && parts.iter().any(|part| part.as_const().is_none()) {
            return Ok(self.construct_in_memory(ty, &parts));
        }
        Ok(self.construct(ty, &parts))
    }

    pub(super) fn construct(&mut self, ty: Type, parts: &[Value]) -> Value {
        let constants: Option<Vec<Const>> = parts.iter().map(|part| part.as_const()).collect();
        match constants.filter(|constants| lanewise_llvm_io::elements_fit(&self.module, ty, constants)) {
            Some(constants) => self.module.aggregate(ty, constants).into(),
            None => (0..)
                .zip(parts)
                .fold(self.module.poison(ty).into(), |whole, (index, &part)| self.with_member(whole, &[index], part)),
        }
    }

    fn construct_in_memory(&mut self, ty: Type, parts: &[Value]) -> Value {
        let place = self.temporary(ty, "");
        let zero = self.word(0);
        for (index, &part) in (0..).zip(parts) {
            let index = self.word(index);
            let address = self.b().gep(ty, place, &[zero, index]);
            self.b().flag(address, Flags::INBOUNDS);
            self.b().store(part, address, Align::NONE);
        }
        self.b().load(ty, place, Align::NONE)
    }

    pub(super) fn shuffle(&mut self, vectors: [Value; 2], picks: &[u32]) -> Result<Value> {
        let [Some(first), Some(second)] = vectors.map(|vector| self.module.types.lanes(self.type_of(vector))) else {
            return invalid("expected vectors");
        };
        let longest = first.max(second);
        let [left, right] = [(vectors[0], first), (vectors[1], second)].map(|(vector, lanes)| match lanes == longest {
            true => vector,
            false => {
                let unused = self.module.poison(self.type_of(vector)).into();
                self.b().shuffle(
                    vector,
                    unused,
                    &(0..longest).map(|lane| (lane < lanes).then_some(lane)).collect::<Vec<_>>(),
                )
            }
        });
        let picks: Vec<_> = picks
            .iter()
            .map(|&pick| (pick < first + second).then(|| if pick < first { pick } else { pick - first + longest }))
            .collect();
        if picks.is_empty() { invalid("a shuffle needs components") } else { Ok(self.b().shuffle(left, right, &picks)) }
    }
}
