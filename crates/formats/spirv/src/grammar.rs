//! Opcodes, enumerations and extended instructions, with their operands and what they require.
//!
//! `scripts/spirv_grammar.py` makes `grammar.txt` from Khronos's machine-readable grammar. A table is read on first use.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Kind {
    ResultType,
    Result,
    Id,
    Number,
    String,
    /// A number as wide as the result's type.
    Constant,
    ExtendedInstruction,
    Opcode,
    /// A `switch`'s number, then an id.
    Case,
    IdAndNumber,
    Enum(&'static Table),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    One,
    Optional,
    Any,
}

/// An opcode, an enumerant or an extended instruction.
pub struct Entry {
    pub number: u32,
    /// An opcode's has no `Op`.
    pub name: &'static str,
    /// The minor version, operands, capabilities, extensions and other names.
    rest: &'static str,
    operands: OnceLock<Vec<(Kind, Count)>>,
    shape: OnceLock<Shape>,
}

/// What each instruction that is read or written is checked against.
#[derive(Clone, Copy)]
struct Shape {
    least_words: usize,
    has_type: bool,
    has_result: bool,
}

/// A typed opcode or enumerant, which leads to its row of the grammar.
pub trait Enumerant: Copy {
    fn entry(self) -> &'static Entry;

    fn name(self) -> &'static str {
        self.entry().name
    }
}

impl Enumerant for spirv::Op {
    #[inline]
    fn entry(self) -> &'static Entry {
        opcodes().get(self as u32).expect("the grammar has every opcode")
    }
}

macro_rules! enumerants {
    ($($kind:ident),*) => {$(
        impl Enumerant for spirv::$kind {
            fn entry(self) -> &'static Entry {
                static TABLE: LazyLock<&Table> = LazyLock::new(|| table(stringify!($kind)));
                TABLE.get(self as u32).expect("the grammar has every enumerant")
            }
        }
    )*};
}

enumerants!(BuiltIn, Capability, Decoration);

impl Entry {
    fn list(&self, index: usize) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.rest.split(' ').nth(index).unwrap_or("").split(',').filter(|item| !item.is_empty())
    }

    /// The first minor version of SPIR-V that has it without an extension.
    pub fn minor_version(&self) -> Option<u32> {
        Some(u32::from(self.rest.as_bytes()[0] - b'0')).filter(|&minor| minor != 9)
    }

    /// How many words must follow the opcode's.
    #[inline]
    pub fn least_words(&self) -> usize {
        self.shape().least_words
    }

    #[inline]
    fn shape(&self) -> Shape {
        *self.shape.get_or_init(|| {
            let operands = self.operands();
            let has_type = matches!(operands.first(), Some((Kind::ResultType, _)));
            Shape {
                least_words: operands.iter().filter(|(_, count)| *count == Count::One).count(),
                has_type,
                has_result: matches!(operands.get(usize::from(has_type)), Some((Kind::Result, _))),
            }
        })
    }

    #[inline]
    pub fn operands(&self) -> &[(Kind, Count)] {
        let operand = |text: &str| {
            let count = match text.as_bytes().last() {
                Some(b'?') => Count::Optional,
                Some(b'*') => Count::Any,
                _ => Count::One,
            };
            let kind = match text.trim_end_matches(['?', '*']) {
                "t" => Kind::ResultType,
                "r" => Kind::Result,
                "i" => Kind::Id,
                "n" => Kind::Number,
                "s" => Kind::String,
                "c" => Kind::Constant,
                "x" => Kind::ExtendedInstruction,
                "o" => Kind::Opcode,
                "p" => Kind::Case,
                "q" => Kind::IdAndNumber,
                name => Kind::Enum(table(name)),
            };
            (kind, count)
        };
        self.operands.get_or_init(|| self.list(1).map(operand).collect())
    }

    /// Any one of them enables it. For a capability, those that it implies.
    pub fn capabilities(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.list(2)
    }

    /// Any one of them provides it.
    pub fn extensions(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.list(3)
    }

    #[inline]
    pub fn has_type(&self) -> bool {
        self.shape().has_type
    }

    #[inline]
    pub fn has_result(&self) -> bool {
        self.shape().has_result
    }
}

pub struct Table {
    pub name: &'static str,
    pub is_mask: bool,
    text: &'static str,
    entries: OnceLock<Vec<Entry>>,
    by_name: OnceLock<FxHashMap<&'static str, usize>>,
    /// For each small number, the index of the first entry that is not below it.
    by_number: OnceLock<Vec<u16>>,
}

static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let table = |section: &'static str| {
        let (name, text) = section.split_once(']')?;
        let is_mask = text.starts_with('|');
        Some(Table {
            name,
            is_mask,
            text,
            entries: OnceLock::new(),
            by_name: OnceLock::new(),
            by_number: OnceLock::new(),
        })
    };
    include_str!("grammar.txt").split('[').filter_map(table).collect()
});

/// An enumeration, or a set of extended instructions by the name under which it is imported.
pub fn find_table(name: &str) -> Option<&'static Table> {
    TABLES.iter().find(|table| table.name == name)
}

/// A table that is known to exist, such as `Capability`.
pub fn table(name: &str) -> &'static Table {
    find_table(name).expect("the grammar has this table")
}

#[inline]
pub fn opcodes() -> &'static Table {
    &TABLES[0]
}

impl Table {
    #[inline]
    pub fn entries(&self) -> &[Entry] {
        self.entries.get_or_init(|| {
            let entry = |line: &'static str| {
                let mut parts = line.splitn(3, ' ');
                Some(Entry {
                    number: parts.next()?.parse().ok()?,
                    name: parts.next()?,
                    rest: parts.next()?,
                    operands: OnceLock::new(),
                    shape: OnceLock::new(),
                })
            };
            let mut entries: Vec<Entry> = self.text.lines().filter_map(entry).collect();
            entries.sort_by_key(|entry| entry.number);
            entries
        })
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<&Entry> {
        const SMALL: u32 = 512;
        let entries = self.entries();
        let search = |number: u32| entries.partition_point(|entry| entry.number < number);
        let known = self.by_number.get_or_init(|| (0..SMALL).map(|number| search(number) as u16).collect());
        let index = known.get(number as usize).map_or_else(|| search(number), |&index| index.into());
        entries.get(index).filter(|entry| entry.number == number)
    }

    pub fn named(&self, name: &str) -> Option<&Entry> {
        let entries = self.entries();
        let index =
            self.by_name.get_or_init(|| entries.iter().enumerate().map(|(index, entry)| (entry.name, index)).collect());
        let is_alias =
            |entry: &&Entry| entry.list(4).any(|alias| alias == name || alias.strip_prefix("Op") == Some(name));
        index.get(name).map(|&index| &entries[index]).or_else(|| entries.iter().find(is_alias))
    }

    /// The entries that a value names: itself, or each bit of a mask.
    pub fn parts(&self, value: u32) -> impl Iterator<Item = Option<&Entry>> {
        let bits = std::iter::successors(Some(value), |rest| {
            Some(rest & rest.wrapping_sub(1)).filter(|&rest| self.is_mask && rest != 0)
        });
        bits.map(|rest| self.get(if self.is_mask { rest & rest.wrapping_neg() } else { rest }))
    }
}
