//! The macros and operators whose value the preprocessor works out at each use.

use std::time::SystemTime;

use super::Preprocessor;
use super::expand::escaped;
use super::include::Search;
use crate::check::is_intrinsic;
use crate::messages::Outcome;
use crate::parse::is_known_attribute;
use crate::token::{Marks, Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dynamic {
    Line,
    File,
    FileName,
    Counter,
    IncludeLevel,
    Date,
    Time,
    Pragma,
    HasInclude(Search),
    HasBuiltin,
    HasAttribute,
    HasFeature,
    /// A question about something that does not exist here, such as a named warning.
    HasOther,
}

const FEATURES: [&str; 6] = [
    "attribute_ext_vector_type",
    "attribute_overloadable",
    "c_alignas",
    "c_alignof",
    "c_generic_selections",
    "c_static_assert",
];

const SECONDS_IN_DAY: u64 = 24 * 60 * 60;

impl Dynamic {
    pub fn named(name: &str) -> Option<Dynamic> {
        Some(match name {
            "__LINE__" => Dynamic::Line,
            "__FILE__" => Dynamic::File,
            "__FILE_NAME__" => Dynamic::FileName,
            "__COUNTER__" => Dynamic::Counter,
            "__INCLUDE_LEVEL__" => Dynamic::IncludeLevel,
            "__DATE__" => Dynamic::Date,
            "__TIME__" => Dynamic::Time,
            "_Pragma" => Dynamic::Pragma,
            "__has_include" => Dynamic::HasInclude(Search::FromStart),
            "__has_include_next" => Dynamic::HasInclude(Search::Onward),
            "__has_builtin" => Dynamic::HasBuiltin,
            "__has_attribute" => Dynamic::HasAttribute,
            "__has_feature" | "__has_extension" => Dynamic::HasFeature,
            "__has_warning" | "__has_c_attribute" | "__has_declspec_attribute" => Dynamic::HasOther,
            _ => return None,
        })
    }
}

fn seconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}

/// As in `Jan  1 1970`, in UTC.
fn date(seconds: u64) -> String {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let mut days = seconds / SECONDS_IN_DAY;
    for year in 1970u64.. {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let lengths = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        for (month, length) in MONTHS.into_iter().zip(lengths) {
            if days < length {
                return format!("{month} {:2} {year}", days + 1);
            }
            days -= length;
        }
    }
    unreachable!("the years do not end")
}

fn time(seconds: u64) -> String {
    format!("{:02}:{:02}:{:02}", seconds % SECONDS_IN_DAY / 3600, seconds / 60 % 60, seconds % 60)
}

impl Preprocessor<'_> {
    pub(super) fn expand_dynamic(&mut self, dynamic: Dynamic, name: Token) -> Outcome<()> {
        let number = |value: u32| (TokenKind::Number, value.to_string().into_bytes());
        let string = |text: &str| (TokenKind::String, [b"\"", &escaped(text.as_bytes())[..], b"\""].concat());
        let here = self.sources.locate(self.sources.root(name.at));
        let (kind, text) = match dynamic {
            Dynamic::Line => number(here.line),
            Dynamic::File => string(here.file),
            Dynamic::FileName => string(here.file.rsplit('/').next().unwrap_or("")),
            Dynamic::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Dynamic::IncludeLevel => number(self.files.len().saturating_sub(1) as u32),
            Dynamic::Date => string(&date(seconds_now())),
            Dynamic::Time => string(&time(seconds_now())),
            Dynamic::Pragma => return self.nested(name.at, |this| this.pragma_operator(name)),
            question => number(self.nested(name.at, |this| this.answer(question, name))?.into()),
        };
        let text = self.names.intern(&text);
        self.pending.push(Token { kind, marks: name.marks & Marks::AFTER_SPACE, text, at: name.at });
        Ok(())
    }

    /// What stands in the parentheses after `name`.
    pub(super) fn operand(&mut self, name: Token) -> Outcome<Vec<Token>> {
        if !self.take_left_paren() {
            return Err(self.messages.error(name.at, format!("`(` must follow `{}`", self.names.text(name.text))));
        }
        Ok(self.arguments(name, 0)?.tokens)
    }

    fn answer(&mut self, question: Dynamic, name: Token) -> Outcome<bool> {
        let operand = self.operand(name)?;
        let word = self.text_of(&operand);
        Ok(match question {
            Dynamic::HasInclude(search) => {
                let header = self.header_name(&operand, name.at)?;
                self.find_header(&header, search).is_some()
            }
            Dynamic::HasBuiltin => is_intrinsic(&word),
            Dynamic::HasAttribute => is_known_attribute(&word),
            Dynamic::HasFeature => FEATURES.contains(&word.trim_matches('_')),
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_count_leap_days() {
        assert_eq!(super::date(0), "Jan  1 1970");
        assert_eq!(super::date(951_868_799), "Feb 29 2000");
        assert_eq!(super::time(951_868_799), "23:59:59");
    }
}
