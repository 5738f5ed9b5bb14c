//! Attributes and attribute groups.

use super::*;
use crate::tables::attributes::{self as table, Shape};
use crate::tables::{CONVENTIONS, lookup};

/// Stands for `#N` in a set until the groups, which come last, have been read.
const GROUP: &str = "#";

impl Parser<'_> {
    pub(super) fn convention(&mut self) -> Result<CallingConvention> {
        if self.eat_word("cc") {
            return self.number().map(CallingConvention);
        }
        let known = |word: &str| lookup(CONVENTIONS, word).or_else(|| word.strip_prefix("cc")?.parse().ok());
        Ok(CallingConvention(self.keyword(known).unwrap_or(0)))
    }

    /// The attributes at `place`. Those of a parameter need its type, which old `byval` and `sret` leave unsaid.
    pub(super) fn attribute_set(&mut self, place: u8, ty: Type) -> Result<AttributeSet> {
        let mut set = AttributeSet::default();
        loop {
            let token = self.token;
            match token.kind {
                Kind::String => {
                    let key = self.string()?;
                    let value = if self.eat(b'=') { self.string()? } else { Text::default() };
                    set.insert(Attribute::String(key, value));
                }
                Kind::Hash if place == table::FUNCTION && !token.text.starts_with("dbg") => {
                    let Ok(group) = token.text.parse() else { return self.expected("the number of a group") };
                    set.0.push(Attribute::Int(GROUP, group));
                    self.advance();
                }
                Kind::Word => {
                    let name = if token.text == "address_safety" { "sanitize_address" } else { token.text };
                    let Some((_, row)) = table::by_name(name) else { return Ok(set) };
                    if row.places & place == 0 && name != "align" {
                        return fail(token.origin, format!("the attribute '{name}' cannot stand here"));
                    }
                    self.advance();
                    set.insert(self.attribute(row, ty)?);
                }
                _ => return Ok(set),
            }
        }
    }

    fn attribute(&mut self, row: &table::Row, ty: Type) -> Result<Attribute> {
        let name = row.name;
        Ok(match row.shape {
            Shape::Flag => Attribute::Flag(name),
            Shape::Type => match self.module.types.pointee(ty) {
                Some(pointee) if !self.at(b'(') => Attribute::Type(name, pointee),
                _ => Attribute::Type(name, self.parenthesized(Self::value_type)?),
            },
            Shape::Range => self.parenthesized(|parser| {
                let ty = parser.ty()?;
                let bound = |parser: &mut Self| {
                    let token = parser.take(Kind::Integer, "an integer")?;
                    parser.simple_constant(token, ty)
                };
                let low = bound(parser)?;
                parser.expect(b',')?;
                Ok(Attribute::Range(low, bound(parser)?))
            })?,
            Shape::Ranges => {
                self.expect(b'(')?;
                Attribute::Initializes(self.list(b')', Self::number_pair)?)
            }
            Shape::Int if name == "uwtable" && !self.at(b'(') => Attribute::Int(name, 2),
            Shape::Int if name.starts_with("align") && !self.at(b'(') => {
                self.eat(b'=');
                Attribute::Int(name, self.alignment()?.bytes().unwrap_or(1))
            }
            Shape::Int => Attribute::Int(name, self.parenthesized(|parser| parser.attribute_value(name))?),
        })
    }

    fn attribute_value(&mut self, name: &str) -> Result<u64> {
        let mut bits = 0;
        match name {
            "align" | "alignstack" => bits = self.alignment()?.bytes().unwrap_or(1),
            "uwtable" => {
                bits = self.need_keyword("'sync' or 'async'", |word| lookup(&[("sync", 1), ("async", 2)], word))?
            }
            "allocsize" | "vscale_range" => {
                let first: u32 = self.number()?;
                let absent = if name == "allocsize" { u32::MAX } else { first };
                let second = if self.eat(b',') { self.number()? } else { absent };
                bits = u64::from(first) << 32 | u64::from(second);
            }
            "allockind" => {
                let token = self.take(Kind::String, "a kind of allocation")?;
                for word in token.text.split(',') {
                    let Some(kind) = lookup(&table::ALLOCATION_KINDS, word) else {
                        return fail(token.origin, "unknown kind of allocation");
                    };
                    bits |= kind;
                }
            }
            "nofpclass" if self.token.kind == Kind::Word => {
                while !self.at(b')') {
                    bits |= self.need_keyword("a class of numbers", |word| lookup(&table::FLOAT_CLASSES, word))?;
                }
            }
            "memory" => loop {
                let location = self.attribute_label(&table::MEMORY_LOCATIONS);
                let access = |word: &str| table::MEMORY_ACCESSES.iter().position(|known| *known == word);
                let access = self.need_keyword("a kind of memory access", access)? as u64;
                bits =
                    location.map_or(access * table::EVERY_LOCATION, |at| bits & !(3 << (2 * at)) | access << (2 * at));
                if !self.eat(b',') {
                    break;
                }
            },
            "captures" => {
                let mut ways = 0x11;
                loop {
                    if self.attribute_label(&["ret"]).is_some() {
                        ways = 0x01;
                        bits &= 0xf0;
                    }
                    bits |= ways * self.need_keyword("what is captured", |word| lookup(&table::CAPTURES, word))?;
                    if !self.eat(b',') {
                        break;
                    }
                }
            }
            _ => bits = self.number()?,
        }
        Ok(bits)
    }

    /// Takes `name:` for one of `names`, and gives its index.
    fn attribute_label(&mut self, names: &[&str]) -> Option<usize> {
        let index = names.iter().position(|name| !name.is_empty() && *name == self.token.text)?;
        if self.advance().kind != Kind::Label {
            self.eat(b':');
        }
        Some(index)
    }

    pub(super) fn alignment(&mut self) -> Result<Align> {
        let origin = self.token.origin;
        match self.number::<u64>()? {
            bytes if bytes > 1 << 32 => fail(origin, "an alignment can be 2^32 at most"),
            bytes if bytes.is_power_of_two() || bytes == 0 => Ok(Align::from_bytes(bytes)),
            _ => fail(origin, "an alignment must be a power of two"),
        }
    }

    /// `attributes #N = { ... }`
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        self.advance();
        let number = self.take(Kind::Hash, "'#'")?;
        let Ok(group) = number.text.parse() else { return fail(number.origin, "expected the number of a group") };
        self.expect(b'=')?;
        self.expect(b'{')?;
        let set = self.attribute_set(table::FUNCTION, Type::VOID)?;
        if set.has(GROUP) {
            return fail(number.origin, "an attribute group cannot hold another");
        }
        let known = self.attribute_groups.entry(group).or_default();
        set.0.into_iter().for_each(|attribute| known.insert(attribute));
        self.expect(b'}')
    }

    /// A group that is never defined is empty, as in LLVM.
    pub(super) fn resolve_attribute_groups(&mut self) {
        self.module.attributes.change_all(|list| {
            while let Some(Attribute::Int(_, group)) = list.function.remove(GROUP) {
                let members = self.attribute_groups.get(&group).into_iter().flat_map(|set| &set.0);
                members.for_each(|attribute| list.function.insert(attribute.clone()));
            }
        });
    }
}
