//! The tables of a language's predefined macros and built-in functions. Both are text, and a row is expanded only when
//! a source names something in it.
//!
//! A row of macros is `LEVELS NAME BODY`, where all after `LEVELS` is as in a `#define`. `LEVELS` is the first version
//! or API level that has the row, or `FIRST-LAST`.
//!
//! A row of functions is `LEVELS | TYPES | WIDTHS | NAMES | SIGNATURES`. It stands for each of its types at each of its
//! widths, where the width `G` is 16. In names and signatures:
//!
//! | Mark | Stands for |
//! |---|---|
//! | `@`, `#`, `$` | the type; the width, or nothing for 1; both |
//! | `u$`, `s$`, `w$` | the unsigned and the signed integers of that size; integers twice as wide |
//! | `r$` | the result of a comparison |
//! | `?` | each number type |
//! | `a/b` | each of the two |
//! | `any`, `readable` | each address space that can be written; each that can be read |
//! | `uint{3}` | one to three such parameters |
//! | `%` in a name | the type's suffix for images, such as `ui` |
//! | `~` in a name | a rounding mode, or none |

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::types::Scalar;

pub const NUMBERS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "double", "float", "half"];
const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

struct Row {
    levels: RangeInclusive<u32>,
    types: &'static str,
    widths: &'static str,
    signatures: &'static str,
}

#[derive(Default)]
pub struct Table {
    macros: FxHashMap<&'static str, (RangeInclusive<u32>, &'static str)>,
    rows: Vec<Row>,
    rows_by_name: FxHashMap<&'static str, Vec<usize>>,
    /// The names that have a mark in them, each with its row.
    patterns: Vec<(&'static str, usize)>,
}

/// One type at one width of a row.
#[derive(Clone, Copy)]
pub struct Instance {
    pub element: &'static str,
    pub lanes: u32,
    /// With `; ` between them.
    pub signatures: &'static str,
}

fn levels(text: &str) -> RangeInclusive<u32> {
    let mut ends = text.split('-').map(|end| end.parse().expect("a level is a number"));
    ends.next().unwrap_or(0)..=ends.next().unwrap_or(u32::MAX)
}

fn rows(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter(|row| !row.is_empty() && !row.starts_with('#'))
}

fn types_in(set: &'static str) -> Vec<&'static str> {
    let members: &[&str] = match set {
        "number" => &NUMBERS,
        "integer" => &NUMBERS[..8],
        "small" => &NUMBERS[..6],
        "floating" => &NUMBERS[8..],
        _ => return vec![set],
    };
    members.to_vec()
}

impl Row {
    fn instances(&self) -> impl Iterator<Item = Instance> {
        let at_each_width = move |element| {
            let lanes = self.widths.chars().map(|width| width.to_digit(17).expect("a width is a digit"));
            lanes.map(move |lanes| Instance { element, lanes, signatures: self.signatures })
        };
        self.types.split(' ').flat_map(types_in).flat_map(at_each_width)
    }
}

impl Instance {
    /// Replaces the marks in a name or in a type's name.
    pub fn fill(&self, pattern: &str) -> String {
        let width = if self.lanes == 1 { String::new() } else { self.lanes.to_string() };
        let mut text = String::new();
        for letter in pattern.chars() {
            match letter {
                '$' => text.extend([self.element, &width]),
                '@' => text += self.element,
                '#' => text += &width,
                '%' => text += &self.element[..if self.element == "uint" { 2 } else { 1 }],
                _ => text.push(letter),
            }
        }
        text
    }

    /// The lanes of `u$` and its kin.
    pub fn derived(&self, word: &str, own: Scalar) -> Option<Scalar> {
        let signed = Scalar::signed_of(own.bits());
        let wide = Scalar::signed_of(2 * own.bits());
        Some(match word {
            "u$" => signed.to_unsigned(),
            "r$" if self.lanes == 1 => Scalar::Int,
            "s$" | "r$" => signed,
            "w$" if own.is_signed() => wide,
            "w$" => wide.to_unsigned(),
            _ => return None,
        })
    }
}

impl Table {
    pub fn new(macros: &'static str, functions: &'static str) -> Table {
        let mut table = Table::default();
        for row in rows(include_str!("c_macros.txt")).chain(rows(macros)) {
            let (range, line) = row.split_once(' ').expect("a macro has levels");
            table.macros.insert(line.split([' ', '(']).next().unwrap_or(line), (levels(range), line));
        }
        for row in rows(functions) {
            let mut columns = row.split(" | ");
            let [range, types, widths, names, signatures] =
                [(); 5].map(|()| columns.next().expect("a row has five columns"));
            for name in names.split(' ') {
                match name.contains(['$', '@', '#', '%', '~']) {
                    true => table.patterns.push((name, table.rows.len())),
                    false => table.rows_by_name.entry(name).or_default().push(table.rows.len()),
                }
            }
            table.rows.push(Row { levels: levels(range), types, widths, signatures });
        }
        table
    }

    pub(crate) fn macro_line(&self, name: &str, level: u32) -> Option<&'static str> {
        self.macros.get(name).filter(|(levels, _)| levels.contains(&level)).map(|&(_, line)| line)
    }

    pub(crate) fn instances(&self, name: &str, level: u32) -> Vec<Instance> {
        let row_at_level = |index: usize| Some(&self.rows[index]).filter(|row| row.levels.contains(&level));
        let plain = self.rows_by_name.get(name).into_iter().flatten();
        let mut found: Vec<Instance> =
            plain.filter_map(|&index| row_at_level(index)).flat_map(Row::instances).collect();
        for &(pattern, index) in &self.patterns {
            let prefix = pattern.split(['$', '@', '#', '%', '~']).next().unwrap_or("");
            let Some(row) = row_at_level(index).filter(|_| name.starts_with(prefix)) else { continue };
            let suffixes = if pattern.ends_with('~') { &ROUNDINGS[..] } else { &ROUNDINGS[..1] };
            let fits = |instance: &Instance| {
                let stem = instance.fill(pattern.trim_end_matches('~'));
                name.strip_prefix(&stem).is_some_and(|suffix| suffixes.contains(&suffix))
            };
            found.extend(row.instances().filter(fits));
        }
        found
    }

    /// Whether a level other than this one has the name.
    pub(crate) fn is_of_another_level(&self, name: &str, level: u32) -> bool {
        let rows = self.rows_by_name.get(name).into_iter().flatten().map(|&index| &self.rows[index].levels);
        rows.chain(self.macros.get(name).map(|(levels, _)| levels)).any(|levels| !levels.contains(&level))
    }

    /// Of all levels, and without rounding modes.
    pub(crate) fn names(&self) -> Vec<String> {
        let filled = self.patterns.iter().flat_map(|&(pattern, index)| {
            self.rows[index].instances().map(move |instance| instance.fill(pattern.trim_end_matches('~')))
        });
        self.macros.keys().chain(self.rows_by_name.keys()).map(|&name| name.to_owned()).chain(filled).collect()
    }
}
