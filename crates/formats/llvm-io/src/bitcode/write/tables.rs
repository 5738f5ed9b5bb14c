//! The tables of types and attributes.

use rustc_hash::FxHashMap;

use super::*;
use crate::bitcode::FUNCTION_INDEX;
use crate::tables::attributes as table;

impl Writer<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> u64 {
        self.types.numbers[ty].unwrap_or_else(|| self.new_type(ty)).into()
    }

    /// Parts come first, but a pointer may precede the named struct that it points to: that is how cycles are cut.
    fn new_type(&mut self, ty: Type) -> u32 {
        let types = &self.module.types;
        match types.pointee(ty) {
            Some(pointee) => self.pointee(pointee),
            None => types[ty].children().for_each(|child| _ = self.ty(child)),
        }
        self.types.number(ty)
    }

    fn pointee(&mut self, ty: Type) {
        let types = &self.module.types;
        if types.struct_name(ty).is_some() {
            self.awaited_structs.push(ty);
        } else if self.types.numbers[ty].is_none() {
            types[ty].children().for_each(|child| self.pointee(child));
            self.types.number(ty);
        }
    }

    pub(super) fn type_table(&mut self) {
        while let Some(ty) = self.awaited_structs.pop() {
            self.ty(ty);
        }
        let start = self.sink.open(block::TYPES);
        self.sink.record(1, &[self.types.order.len() as u64]);
        for ty in self.types.order.clone() {
            let kind = &self.module.types[ty];
            let parts: Vec<u64> = kind.children().map(|child| self.ty(child)).collect();
            let (code, head, tail): (_, &[u64], Vec<u64>) = match kind {
                TypeKind::Void => (2, &[], vec![]),
                TypeKind::Label => (5, &[], vec![]),
                TypeKind::Metadata => (16, &[], vec![]),
                TypeKind::X86Mmx => (17, &[], vec![]),
                TypeKind::Token => (22, &[], vec![]),
                TypeKind::X86Amx => (24, &[], vec![]),
                TypeKind::Float(kind) => (*kind as u32, &[], vec![]),
                TypeKind::Int(bits) => (7, &[], vec![(*bits).into()]),
                TypeKind::Pointer { space, pointee } => {
                    (if pointee.is_some() { 8 } else { 25 }, &[], vec![(*space).into()])
                }
                TypeKind::Array { count, .. } => (11, &[*count], vec![]),
                TypeKind::Vector { count, scalable, .. } => (12, &[(*count).into()], vec![1; usize::from(*scalable)]),
                TypeKind::Function(signature) => (21, &[signature.variadic.into()], vec![]),
                TypeKind::Struct(body) => {
                    body.name.iter().for_each(|name| self.sink.text_record(19, &[], name.as_bytes()));
                    let named = if body.opaque { 6 } else { 20 };
                    (if body.name.is_some() { named } else { 18 }, &[body.packed.into()], vec![])
                }
                TypeKind::Target { name, integers, .. } => {
                    self.sink.text_record(19, &[], name.as_bytes());
                    (26, &[parts.len() as u64], integers.iter().map(|&integer| integer.into()).collect())
                }
            };
            self.sink.record(code, &[head, &parts, &tail].concat());
        }
        self.sink.close(start);
    }

    /// Counts from 1; 0 is the empty list.
    pub(super) fn attribute_list(&mut self, id: AttributesId) -> u64 {
        if id == AttributesId::default() { 0 } else { u64::from(self.attributes.number(id)) + 1 }
    }

    pub(super) fn attribute_tables(&mut self) {
        let module = self.module;
        let mut groups = FxHashMap::default();
        let mut lists = Vec::new();
        let start = self.sink.open(block::ATTRIBUTE_GROUPS);
        for id in self.attributes.order.clone() {
            let sets = [FUNCTION_INDEX].into_iter().chain(0..).zip(module.attributes[id].sets());
            let group = |(index, set): (u64, &'_ AttributeSet)| {
                let fresh = groups.len() as u64 + 1;
                *groups.entry((index, set.clone())).or_insert_with(|| {
                    let mut record = vec![fresh, index];
                    set.0.iter().for_each(|attribute| self.attribute(attribute, &mut record));
                    self.sink.record(3, &record);
                    fresh
                })
            };
            lists.push(sets.filter(|(_, set)| !set.is_empty()).map(group).collect::<Vec<u64>>());
        }
        self.sink.close(start);
        self.block(block::ATTRIBUTE_LISTS, |writer| lists.iter().for_each(|list| writer.sink.record(2, list)));
    }

    fn attribute(&mut self, attribute: &Attribute, record: &mut Vec<u64>) {
        let code = table::by_name(attribute.name()).map_or(0, |(code, _)| code);
        match attribute {
            Attribute::String(key, value) => {
                record.push(if value.is_empty() { 3 } else { 4 });
                for text in [Some(key), (!value.is_empty()).then_some(value)].into_iter().flatten() {
                    record.extend(text.as_bytes().iter().map(|&byte| u64::from(byte)).chain([0]));
                }
            }
            Attribute::Flag(_) | Attribute::Int("uwtable", 2) => record.extend([0, code]),
            Attribute::Type(..) if self.dialect == Dialect::V7 => record.extend([0, code]),
            Attribute::Type(_, ty) => record.extend([6, code, self.ty(*ty)]),
            Attribute::Int("memory", bits) => record.extend([1, code, 1 << 56 | bits]),
            Attribute::Int(_, value) => record.extend([1, code, *value]),
            Attribute::Range(low, high) => {
                let bits = self.module.types.int_bits(self.module.constants.ty(*low)).unwrap_or(64);
                let [low, high] = [low, high].map(|bound| self.integer_words(*bound));
                record.extend([7, code, bits.into()]);
                record.extend((bits > 64).then_some((high.len() as u64) << 32 | low.len() as u64));
                record.extend(low.into_iter().chain(high));
            }
            Attribute::Initializes(ranges) => {
                record.extend([8, code, ranges.len() as u64, 64]);
                record.extend(ranges.iter().flat_map(|&(low, high)| [low, high].map(encode_signed)));
            }
        }
    }
}
