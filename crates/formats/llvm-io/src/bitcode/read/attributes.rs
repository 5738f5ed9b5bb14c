//! Attribute groups and lists.

use super::*;
use crate::bitcode::{FUNCTION_INDEX, decode_signed};
use crate::tables::attributes::{self as table, Shape};

/// The bits of the mask that held all attributes up to 3.2. `-` marks the bits of the two alignments.
const OLD_MASK: &str = "zeroext signext noreturn inreg sret nounwind noalias byval nest readnone readonly noinline \
    alwaysinline optsize ssp sspreq - - - - - nocapture noredzone noimplicitfloat naked inlinehint - - - returns_twice \
    uwtable nonlazybind sanitize_address minsize noduplicate sspstrong sanitize_thread sanitize_memory nobuiltin \
    returned cold";

/// An attribute that was written without a value. A missing type is filled in where the list is used.
fn bare(row: &table::Row) -> Option<Attribute> {
    match row.shape {
        Shape::Flag => Some(Attribute::Flag(row.name)),
        Shape::Type => Some(Attribute::Type(row.name, Type::VOID)),
        _ => (row.name == "uwtable").then_some(Attribute::Int(row.name, 2)),
    }
}

/// Up to LLVM 20 there were three locations, and `errno` was part of the last.
fn memory(word: u64) -> u64 {
    if word >> 56 == 0 { word & 0xf | ((word >> 4 & 3) * (table::EVERY_LOCATION & !0xf)) } else { word & 0xfff }
}

impl Reader<'_> {
    pub(super) fn attribute_group(&mut self, record: &[u64]) -> Option<()> {
        let words = &mut Words(record);
        let id = words.next()?;
        let index = words.next()?;
        let mut set = AttributeSet::default();
        let string = |words: &mut Words| {
            let length = words.0.iter().position(|&word| word == 0)?;
            Some(text(&words.0.split_off(..=length)?[..length]))
        };
        while let Some(kind) = words.next() {
            if kind == 3 || kind == 4 {
                set.insert(Attribute::String(string(words)?, if kind == 4 { string(words)? } else { Text::default() }));
                continue;
            }
            let code = words.next()?;
            let Some(row) = table::by_code(code) else {
                return self.refuse(Diagnostic::unsupported(format!("attribute number {code}")));
            };
            set.insert(match (kind, row.shape) {
                (0 | 5, _) => bare(row)?,
                (1, Shape::Int) if row.name == "memory" => Attribute::Int(row.name, memory(words.next()?)),
                (1, Shape::Int) => {
                    let is_valid =
                        |value: &u64| !row.name.starts_with("align") || (value.is_power_of_two() && *value <= 1 << 32);
                    Attribute::Int(row.name, words.next().filter(is_valid)?)
                }
                (6, Shape::Type) => Attribute::Type(row.name, self.ty(words.next()?)?),
                (7, Shape::Range) => {
                    let bits = words.next().filter(|bits| (1..1 << 24).contains(bits))?;
                    let ty = self.module.types.int(bits as u32);
                    let counts = if bits > 64 { words.next()? } else { 1 << 32 | 1 };
                    let mut bound = |count: u64| Some(self.integer(ty, words.0.split_off(..count as usize)?));
                    Attribute::Range(bound(counts & 0xffff_ffff)?, bound(counts >> 32)?)
                }
                (8, Shape::Ranges) => {
                    let count = words.next()?;
                    let _bits = words.next()?;
                    let range = |_| Some((decode_signed(words.next()?), decode_signed(words.next()?)));
                    Attribute::Initializes((0..count).map(range).collect::<Option<_>>()?)
                }
                _ => return None,
            });
        }
        self.attribute_groups.insert(id, (index, set));
        Some(())
    }

    pub(super) fn attribute_list(&mut self, code: u32, record: &[u64]) -> Option<()> {
        let old_group = |pair: &[u64]| {
            let mask = pair[1] & 0xffff | (pair[1] >> 32 & 0xf_ffff) << 21;
            let names = OLD_MASK.split(' ').enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
            let mut set = AttributeSet(names.filter_map(|(_, name)| bare(table::by_name(name)?.1)).collect());
            set.0.extend(
                Some(pair[1] >> 16 & 0xffff)
                    .filter(|bytes| bytes.is_power_of_two())
                    .map(|bytes| Attribute::Int("align", bytes)),
            );
            set.0.extend((mask >> 26 & 7).checked_sub(1).map(|log| Attribute::Int("alignstack", 1 << log)));
            Some((pair[0], set))
        };
        let groups: Option<Vec<_>> = match code {
            1 => record.chunks_exact(2).map(old_group).collect(),
            _ => record.iter().map(|id| self.attribute_groups.get(id).cloned()).collect(),
        };
        let mut list = AttributeList::default();
        for (index, set) in groups? {
            let target = match index {
                FUNCTION_INDEX => &mut list.function,
                0 => &mut list.result,
                1..=0xffff => list.parameter_mut(index as usize - 1),
                _ => return None,
            };
            set.0.into_iter().for_each(|attribute| target.insert(attribute));
        }
        self.attribute_lists.push(self.module.attributes.intern(list));
        Some(())
    }

    /// The list with this number, with the types that old `byval`, `sret` and `inalloca` left unsaid.
    pub(super) fn typed_attributes(
        &mut self,
        number: u64,
        type_at: impl Fn(&Self, usize) -> Option<Type>,
    ) -> Option<AttributesId> {
        let id = Self::optional(&self.attribute_lists, number)?.unwrap_or_default();
        let is_untyped = |attribute: &Attribute| matches!(attribute, Attribute::Type(_, Type::VOID));
        if !self.module.typed_pointers
            || !self.module.attributes[id].parameters.iter().flat_map(|set| &set.0).any(is_untyped)
        {
            return Some(id);
        }
        let mut list = self.module.attributes[id].clone();
        for (index, set) in list.parameters.iter_mut().enumerate() {
            for attribute in &mut set.0 {
                if let Attribute::Type(_, ty @ Type::VOID) = attribute {
                    *ty = self.module.types.pointee(type_at(self, index)?)?;
                }
            }
        }
        Some(self.module.attributes.intern(list))
    }
}
