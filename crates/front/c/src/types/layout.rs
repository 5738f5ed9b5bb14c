//! Sizes, alignments, and where the members of a struct lie. The rules are those of the Itanium ABI, as on SPIR.

use lanewise_llvm::Align;
use rustc_hash::FxHashMap;

use super::{Kind, Length, RecordId, Ty, Types};
use crate::sources::Position;
use crate::token::Symbol;

const POINTER_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Struct,
    Union,
}

/// The bits of a bit-field, counted from the lowest of the byte at its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitRange {
    pub start: u32,
    pub width: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Empty for a struct or union whose members count as the outer one's.
    pub name: Symbol,
    pub ty: Ty,
    pub offset: u64,
    pub bits: Option<BitRange>,
}

/// What attributes and pragmas say of a struct or of a member.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub is_packed: bool,
    pub align: Align,
    /// From `#pragma pack`.
    pub greatest_align: Option<u64>,
}

/// A member as it is declared.
pub struct StatedField {
    pub name: Symbol,
    pub ty: Ty,
    pub width: Option<u32>,
    pub packing: Packing,
    pub at: Position,
}

pub struct Record {
    pub kind: RecordKind,
    pub tag: Symbol,
    /// The first typedef's name.
    pub alias: Symbol,
    /// Without the bit-fields that have no name.
    pub fields: Vec<Field>,
    /// For each name, the field that it is or that holds it.
    pub by_name: FxHashMap<Symbol, u32>,
    /// `None` until it is defined.
    pub size: Option<u64>,
    pub align: u64,
    pub has_const_member: bool,
    pub(super) depth: u32,
}

impl BitRange {
    /// How many bytes it touches.
    pub fn bytes(self) -> u32 {
        (self.start + self.width).div_ceil(8)
    }
}

impl Record {
    pub(crate) fn new(kind: RecordKind, tag: Symbol) -> Record {
        Record {
            kind,
            tag,
            alias: Symbol::EMPTY,
            fields: Vec::new(),
            by_name: FxHashMap::default(),
            size: None,
            align: 1,
            has_const_member: false,
            depth: 0,
        }
    }

    pub fn name(&self) -> Symbol {
        if self.tag == Symbol::EMPTY { self.alias } else { self.tag }
    }
}

impl Types {
    /// `None` for a type that is incomplete or has no constant size. A vast size saturates.
    pub fn size(&self, ty: Ty) -> Option<u64> {
        match self.kind(ty) {
            Kind::Void | Kind::Function(_) => None,
            Kind::Scalar(scalar) | Kind::Atomic(scalar) => Some(scalar.bytes()),
            Kind::Vector(scalar, lanes) => Some(scalar.bytes() * u64::from(lanes.next_power_of_two())),
            Kind::Pointer(_) | Kind::Handle(_) => Some(POINTER_BYTES),
            Kind::Array(element, Length::Fixed(count)) => Some(self.size(element)?.saturating_mul(count)),
            Kind::Array(..) => None,
            Kind::Record(id) => self.records[id].size,
            Kind::Enum(id) => Some(self.enums[id].scalar.bytes()),
        }
    }

    pub fn align(&self, ty: Ty) -> u64 {
        ty.align.bytes().unwrap_or_else(|| match self.kind(ty) {
            Kind::Array(element, _) => self.align(element),
            Kind::Record(id) => self.records[id].align,
            _ => self.size(ty).unwrap_or(1),
        })
    }

    /// Returns the alignment that the member gives its struct, and its first bit, which is not before `free`.
    fn place_field(&self, field: &StatedField, outer: Packing, free: u128) -> (u64, u128) {
        let natural = self.align(field.ty);
        let stated = field.packing.align.bytes();
        let is_packed = field.packing.is_packed || outer.is_packed;
        let capped = |align: u64| align.min(outer.greatest_align.unwrap_or(u64::MAX));
        let align = capped(if is_packed { 1 } else { natural }.max(stated.unwrap_or(1)));
        let rounded = |bytes: u64| free.next_multiple_of(8 * u128::from(bytes));
        let Some(width) = field.width else { return (align, rounded(align)) };
        if width == 0 {
            return (1, rounded(natural.max(stated.unwrap_or(1))));
        }
        let unit = 8 * u128::from(self.size(field.ty).unwrap_or(0));
        let straddles = free % (8 * u128::from(align)) + u128::from(width) > unit;
        let start = match stated {
            _ if straddles && !is_packed && outer.greatest_align.is_none() => rounded(align),
            Some(stated) if capped(stated) == stated => rounded(stated),
            _ => free,
        };
        // Under the pragma, a packed bit-field still aligns its struct.
        let given = if outer.greatest_align.is_some() { capped(natural.max(stated.unwrap_or(1))) } else { align };
        (if field.name == Symbol::EMPTY { 1 } else { given }, start)
    }

    /// Lays the members out. Fails with the first member whose name is taken.
    pub(crate) fn define_record<'a>(
        &mut self,
        id: RecordId,
        members: &'a [StatedField],
        packing: Packing,
    ) -> Result<(), &'a StatedField> {
        let mut record =
            Record { alias: self.records[id].alias, ..Record::new(self.records[id].kind, self.records[id].tag) };
        record.align = packing.align.bytes().unwrap_or(1);
        let mut end = 0;
        let mut outcome = Ok(());
        for member in members {
            let (align, start) =
                self.place_field(member, packing, if record.kind == RecordKind::Union { 0 } else { end });
            let bits = member.width.map_or(8 * u128::from(self.size(member.ty).unwrap_or(0)), u128::from);
            end = end.max(start + bits);
            record.align = record.align.max(align);
            if member.name == Symbol::EMPTY && member.width.is_some() {
                continue;
            }
            let inner = self.record(member.ty);
            let names: Vec<Symbol> = match inner.filter(|_| member.name == Symbol::EMPTY) {
                Some(inner) => inner.by_name.keys().copied().collect(),
                None => vec![member.name],
            };
            for name in names {
                if record.by_name.insert(name, record.fields.len() as u32).is_some() {
                    outcome = outcome.and(Err(member));
                }
            }
            record.has_const_member |= member.ty.is_const() || inner.is_some_and(|inner| inner.has_const_member);
            record.depth = record.depth.max(1 + self.depth(member.ty));
            let bits = member.width.map(|width| BitRange { start: (start % 8) as u32, width });
            record.fields.push(Field { name: member.name, ty: member.ty, offset: (start / 8) as u64, bits });
        }
        record.size = Some(end.div_ceil(8).next_multiple_of(record.align.into()).try_into().unwrap_or(u64::MAX));
        self.records[id] = record;
        outcome
    }
}
