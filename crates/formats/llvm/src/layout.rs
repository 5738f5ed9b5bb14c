//! Sizes, alignments and offsets, from a `target datalayout` string.

use std::cell::RefCell;
use std::rc::Rc;

use lanewise_base::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use crate::{Type, TypeKind, Types};

/// Alignments in bytes, for a size in bits.
#[derive(Clone, Copy, Debug)]
struct Rule {
    bits: u32,
    abi: u64,
    preferred: u64,
}

#[derive(Clone, Copy, Debug)]
struct PointerRule {
    space: u32,
    rule: Rule,
    index_bits: u32,
}

/// In bytes. `size` includes the padding at the end.
#[derive(Clone, Debug, Default)]
pub struct StructLayout {
    pub size: u64,
    pub align: u64,
    pub offsets: Vec<u64>,
}

/// Serves one module, whose structs it remembers. Sizes saturate at `u64::MAX`; types without a size have size 0.
#[derive(Clone, Debug)]
pub struct DataLayout {
    pub big_endian: bool,
    pub alloca_space: u32,
    pub program_space: u32,
    pub globals_space: u32,
    integers: Vec<Rule>,
    floats: Vec<Rule>,
    vectors: Vec<Rule>,
    aggregates: Rule,
    pointers: Vec<PointerRule>,
    structs: RefCell<FxHashMap<Type, Rc<StructLayout>>>,
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        let natural = |bits: u32| Rule { bits, abi: bits.div_ceil(8).into(), preferred: bits.div_ceil(8).into() };
        DataLayout {
            big_endian: false,
            alloca_space: 0,
            program_space: 0,
            globals_space: 0,
            integers: vec![natural(1), natural(8), natural(16), natural(32), Rule { bits: 64, abi: 4, preferred: 8 }],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
            aggregates: Rule { bits: 0, abi: 1, preferred: 8 },
            pointers: vec![PointerRule { space: 0, rule: natural(64), index_bits: 64 }],
            structs: RefCell::default(),
        }
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<DataLayout> {
        let mut layout = DataLayout::default();
        for part in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(part).ok_or_else(|| Diagnostic::invalid(format!("`{part}` is not valid in a data layout")))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let rest = if letter == "p" { rest.trim_start_matches(['u', 'e']) } else { rest };
        let number = |text: &str| text.parse::<u32>().ok().filter(|&value| value < 1 << 24);
        let (head, tail) = rest.split_once(':').unwrap_or((rest, ""));
        let head = if head.is_empty() { Some(0) } else { number(head) };
        let tail = || tail.split(':').map(number).collect::<Option<Vec<u32>>>();
        let rule = |bits: u32, aligns: &[u32]| {
            let bytes = |bits: u32| (bits == 0 || (bits >= 8 && bits.is_power_of_two())).then_some((bits / 8).max(1));
            let abi = bytes(*aligns.first()?)?;
            let preferred = aligns.get(1).map_or(Some(abi), |&bits| bytes(bits))?;
            (preferred >= abi).then_some(Rule { bits, abi: abi.into(), preferred: preferred.into() })
        };
        match letter {
            "e" | "E" if rest.is_empty() => self.big_endian = letter == "E",
            "A" => self.alloca_space = number(rest)?,
            "P" => self.program_space = number(rest)?,
            "G" => self.globals_space = number(rest)?,
            "a" => self.aggregates = rule(0, &tail()?)?,
            "p" => {
                let space = head?;
                let numbers = tail()?;
                let bits = numbers.first().copied().filter(|&bits| bits != 0)?;
                let index_bits = numbers.get(3).copied().unwrap_or(bits);
                self.pointers.retain(|old| old.space != space);
                self.pointers.push(PointerRule { space, rule: rule(bits, &numbers[1..])?, index_bits });
            }
            "i" | "f" | "v" => {
                let new = rule(head?, &tail()?)?;
                let rules = match letter {
                    "i" => &mut self.integers,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                rules.retain(|old| old.bits != new.bits);
                rules.insert(rules.partition_point(|old| old.bits < new.bits), new);
            }
            "S" => drop(number(rest)?),
            "m" | "n" | "s" | "F" => {}
            _ => return None,
        }
        Some(())
    }

    fn pointer(&self, space: u32) -> &PointerRule {
        let find = |space| self.pointers.iter().find(|pointer| pointer.space == space);
        find(space).or_else(|| find(0)).expect("address space 0 always has a rule")
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).rule.bits
    }

    /// The width in which `getelementptr` computes.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    pub fn bits(&self, types: &Types, ty: Type) -> u64 {
        match types[ty] {
            TypeKind::Int(bits) => bits.into(),
            TypeKind::Float(kind) => kind.bits().into(),
            TypeKind::Pointer { space, .. } => self.pointer_bits(space).into(),
            TypeKind::Target { .. } | TypeKind::Label => self.pointer_bits(0).into(),
            TypeKind::Vector { element, count, .. } => self.bits(types, element) * u64::from(count),
            TypeKind::Array { element, count } => self.size(types, element).saturating_mul(count).saturating_mul(8),
            TypeKind::Struct(_) => self.struct_layout(types, ty).size.saturating_mul(8),
            TypeKind::X86Mmx => 64,
            TypeKind::X86Amx => 8192,
            TypeKind::Void | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_) => 0,
        }
    }

    /// The bytes that a store writes: 12 for `<3 x float>`.
    pub fn store_size(&self, types: &Types, ty: Type) -> u64 {
        match self.bits(types, ty) {
            u64::MAX => u64::MAX,
            bits => bits.div_ceil(8),
        }
    }

    /// The distance between elements of an array: 16 for `<3 x float>`.
    pub fn size(&self, types: &Types, ty: Type) -> u64 {
        match types[ty] {
            TypeKind::Array { element, count } => self.size(types, element).saturating_mul(count),
            _ => round_up(self.store_size(types, ty), self.align(types, ty)),
        }
    }

    /// The ABI's alignment, which a `load` or `store` without `align` has.
    pub fn align(&self, types: &Types, ty: Type) -> u64 {
        self.alignments(types, ty).0
    }

    /// The alignment of an `alloca` without `align`.
    pub fn preferred_align(&self, types: &Types, ty: Type) -> u64 {
        self.alignments(types, ty).1
    }

    fn alignments(&self, types: &Types, ty: Type) -> (u64, u64) {
        let both = |rule: &Rule| (rule.abi, rule.preferred);
        let exact = |rules: &[Rule]| {
            let bits = self.bits(types, ty);
            let natural = bits.div_ceil(8).next_power_of_two();
            rules.iter().find(|rule| u64::from(rule.bits) == bits).map_or((natural, natural), both)
        };
        match &types[ty] {
            TypeKind::Int(bits) => {
                self.integers.iter().find(|rule| rule.bits >= *bits).or(self.integers.last()).map_or((1, 1), both)
            }
            TypeKind::Float(_) => exact(&self.floats),
            TypeKind::Vector { .. } | TypeKind::X86Mmx => exact(&self.vectors),
            TypeKind::Pointer { space, .. } => both(&self.pointer(*space).rule),
            TypeKind::Target { .. } | TypeKind::Label => both(&self.pointer(0).rule),
            TypeKind::Array { element, .. } => self.alignments(types, *element),
            TypeKind::Struct(body) => {
                let own = self.struct_layout(types, ty).align;
                (if body.packed { 1 } else { own.max(self.aggregates.abi) }, own.max(self.aggregates.preferred))
            }
            TypeKind::X86Amx => (64, 64),
            TypeKind::Void | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_) => (1, 1),
        }
    }

    /// The struct must not contain itself, which the readers ensure.
    pub fn struct_layout(&self, types: &Types, ty: Type) -> Rc<StructLayout> {
        if let Some(known) = self.structs.borrow().get(&ty) {
            return known.clone();
        }
        let mut layout = StructLayout { align: 1, ..StructLayout::default() };
        if let Some(body) = types.as_struct(ty) {
            for &field in &body.fields {
                let align = if body.packed { 1 } else { self.align(types, field) };
                let offset = round_up(layout.size, align);
                layout.offsets.push(offset);
                layout.size = offset.saturating_add(self.size(types, field));
                layout.align = layout.align.max(align);
            }
        }
        layout.size = round_up(layout.size, layout.align);
        self.structs.borrow_mut().entry(ty).or_insert(Rc::new(layout)).clone()
    }

    /// The offset of a struct's field, or of an element of an array or vector.
    pub fn offset(&self, types: &Types, ty: Type, index: u64) -> u64 {
        match types[ty] {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => {
                self.size(types, element).wrapping_mul(index)
            }
            _ => self.struct_layout(types, ty).offsets.get(index as usize).copied().unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_follow_the_rules_of_the_layout_string() {
        let mut types = Types::default();
        let float3 = types.vector(Type::FLOAT, 3);
        let local = types.pointer(None, 3);
        let record = types.tuple(vec![Type::I8, Type::I64, local, float3, Type::I1], false);
        let offsets = |text| DataLayout::parse(text).unwrap().struct_layout(&types, record).offsets.clone();
        assert_eq!(offsets(""), [0, 4, 16, 32, 48]);
        assert_eq!(offsets("e-p3:32:32-i64:64-v96:32"), [0, 8, 16, 20, 32]);
        assert_eq!(DataLayout::default().size(&types, record), 64);
        assert_eq!(DataLayout::default().store_size(&types, float3), 12);
    }

    #[test]
    fn a_bad_part_is_named() {
        assert!(DataLayout::parse("e-i64:24").unwrap_err().message().contains("i64:24"));
    }
}
