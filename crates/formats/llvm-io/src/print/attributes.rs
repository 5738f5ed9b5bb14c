//! Attributes and attribute groups.

use smallvec::SmallVec;

use super::*;
use crate::tables::attributes as table;

fn sorted(set: &AttributeSet) -> SmallVec<[&Attribute; 8]> {
    let mut attributes: SmallVec<[&Attribute; 8]> = set.0.iter().collect();
    attributes.sort_by_key(|attribute| match attribute {
        Attribute::String(key, _) => (u8::MAX, key.as_bytes()),
        _ => (table::by_name(attribute.name()).map_or(0, |(_, row)| row.rank), &[][..]),
    });
    attributes
}

/// The names from `table` that cover `bits`, widest first.
fn names(table: &[(&'static str, u64)], mut bits: u64) -> Vec<&'static str> {
    let covers = |&&(_, mask): &&(&str, u64)| {
        let covered = mask != 0 && bits & mask == mask;
        bits &= if covered { !mask } else { u64::MAX };
        covered
    };
    table.iter().filter(covers).map(|(name, _)| *name).collect()
}

impl Printer<'_> {
    /// Each attribute behind a space.
    pub(super) fn attribute_set(&mut self, set: &AttributeSet, in_group: bool) -> &mut Self {
        if !set.is_empty() {
            sorted(set).into_iter().for_each(|attribute| _ = self.put(" ").attribute(attribute, in_group));
        }
        self
    }

    /// Each attribute before a space.
    pub(super) fn result_attributes(&mut self, set: &AttributeSet) -> &mut Self {
        sorted(set).into_iter().for_each(|attribute| _ = self.attribute(attribute, false).put(" "));
        self
    }

    pub(super) fn function_attributes_comment(&mut self, set: &AttributeSet) {
        let keywords = set.0.iter().filter(|attribute| !matches!(attribute, Attribute::String(..)));
        let keywords = AttributeSet(keywords.cloned().collect());
        if !keywords.is_empty() {
            self.put("; Function Attrs:").attribute_set(&keywords, false).put("\n");
        }
    }

    fn attribute(&mut self, attribute: &Attribute, in_group: bool) -> &mut Self {
        match *attribute {
            Attribute::Flag(name) | Attribute::Int(name @ "uwtable", 2) => self.put(name),
            Attribute::Type(name, _) if self.dialect == Dialect::V7 => self.put(name),
            Attribute::Type(name, ty) => self.put(name).put("(").ty(ty).put(")"),
            Attribute::Int(name @ ("align" | "alignstack"), bytes) if in_group => self.put(name).put("=").number(bytes),
            Attribute::Int("align", bytes) => self.put("align ").number(bytes),
            Attribute::Int(name, bits) => self.put(name).put("(").attribute_value(name, bits).put(")"),
            Attribute::Range(low, high) => {
                let bound = |printer: &mut Self, bound: Const| match printer.module.constants.ty(bound) {
                    Type::I1 => _ = printer.put(if printer.module.constants.is_zero(bound) { "0" } else { "-1" }),
                    _ => _ = printer.constant(bound),
                };
                let ty = self.module.constants.ty(low);
                self.put("range(").ty(ty).put(" ").separated([low, high], bound).put(")")
            }
            Attribute::Initializes(ref ranges) => {
                let range = |printer: &mut Self, &(low, high): &(i64, i64)| {
                    printer.put("(").signed(low).put(", ").signed(high).put(")");
                };
                self.put("initializes(").separated(ranges, range).put(")")
            }
            Attribute::String(ref key, ref value) if value.is_empty() => self.quoted(key.as_bytes()),
            Attribute::String(ref key, ref value) => self.quoted(key.as_bytes()).put("=").quoted(value.as_bytes()),
        }
    }

    fn attribute_value(&mut self, name: &str, bits: u64) -> &mut Self {
        match name {
            "uwtable" => self.put("sync"),
            "allocsize" if bits as u32 == u32::MAX => self.number(bits >> 32),
            "allocsize" | "vscale_range" => self.number(bits >> 32).put(",").number(bits as u32),
            "allockind" => self.quoted(names(&table::ALLOCATION_KINDS, bits).join(",").as_bytes()),
            "nofpclass" => self.put(&names(&table::FLOAT_CLASSES, bits).join(" ")),
            "memory" => {
                let access = |location: usize| table::MEMORY_ACCESSES[(bits >> (2 * location) & 3) as usize];
                let other = access(3);
                let special = table::MEMORY_LOCATIONS.iter().enumerate().filter(|(index, _)| access(*index) != other);
                let mut parts: Vec<_> =
                    special.map(|(index, location)| format!("{location}: {}", access(index))).collect();
                if other != "none" || parts.is_empty() {
                    parts.insert(0, other.to_owned());
                }
                self.put(&parts.join(", "))
            }
            "captures" => {
                let text = |bits| if bits == 0 { "none".to_owned() } else { names(&table::CAPTURES, bits).join(", ") };
                match (bits >> 4 & 15, bits & 15) {
                    (other, result) if other == result => self.put(&text(other)),
                    (0, result) => self.put("ret: ").put(&text(result)),
                    (other, result) => self.put(&text(other)).put(", ret: ").put(&text(result)),
                }
            }
            _ => self.number(bits),
        }
    }

    /// The number of the group that holds the list's function attributes, if it has any.
    pub(super) fn group(&mut self, id: AttributesId) -> Option<u32> {
        let set = &self.module.attributes[id].function;
        if self.group_of_list[id].is_none() && !set.is_empty() {
            let start = self.out.len();
            let text = self.attribute_set(set, true).out.split_off(start);
            self.group_of_list[id] = Some(*self.group_by_text.entry(text).or_insert_with_key(|text| {
                self.groups.push(text.clone());
                self.groups.len() as u32 - 1
            }));
        }
        self.group_of_list[id]
    }

    pub(super) fn group_reference(&mut self, id: AttributesId) -> &mut Self {
        match self.group(id) {
            Some(number) => self.put(" #").number(number),
            None => self,
        }
    }
}
