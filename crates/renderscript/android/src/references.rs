//! Where source code and class files name RenderScript's packages, and what else they show of an app's needs.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::{DEFAULT_PACKAGE, Package};

/// A package in which an app may expect RenderScript's classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    /// Android has these classes itself, so an app cannot bring its own under their names.
    Platform,
    Lanewise,
    AndroidX,
    Support,
}

impl Api {
    pub const ALL: [Api; 4] = [Api::Platform, Api::Lanewise, Api::AndroidX, Api::Support];

    pub fn name(self) -> &'static str {
        match self {
            Api::Platform => "android.renderscript",
            Api::Lanewise => DEFAULT_PACKAGE,
            Api::AndroidX => "androidx.renderscript",
            Api::Support => "android.support.v8.renderscript",
        }
    }
}

/// Which package of ours serves each of Android's.
#[derive(Clone, Debug)]
pub enum Naming {
    /// The support libraries keep their names, and [`DEFAULT_PACKAGE`] takes the platform's place.
    DropIn,
    /// One package takes the place of them all.
    Own(Package),
}

impl Naming {
    pub fn package_for(&self, api: Api) -> Package {
        let name = match self {
            Naming::Own(package) => return package.clone(),
            Naming::DropIn if api == Api::Platform => DEFAULT_PACKAGE,
            Naming::DropIn => api.name(),
        };
        name.parse().expect("these are names of packages")
    }

    /// What `System.loadLibrary` takes.
    pub fn library(&self) -> String {
        self.package_for(Api::Lanewise).to_string().replace('.', "_")
    }

    /// Whether code that names this package must change. One that names ours is left to its own module's run time.
    pub fn moves(&self, api: Api) -> bool {
        api != Api::Lanewise && self.package_for(api).to_string() != api.name()
    }

    pub fn rename(&self, text: &[u8]) -> Vec<u8> {
        let mut renamed = Vec::new();
        let mut copied = 0;
        for found in references(text).into_iter().filter(|found| self.moves(found.api)) {
            let package = self.package_for(found.api).to_string();
            renamed.extend(&text[copied..found.package.start]);
            renamed.extend(package.bytes().map(|byte| if byte == b'.' { found.separator } else { byte }));
            copied = found.package.end;
        }
        renamed.extend(&text[copied..]);
        renamed
    }
}

pub struct Reference<'a> {
    pub api: Api,
    package: Range<usize>,
    /// A dot, or a slash in a class file.
    separator: u8,
    /// The outermost class, or nothing after `.*`.
    pub class: &'a [u8],
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Whether a qualified name begins after this text. In a descriptor, `L` comes before a class, and after other types.
fn ends_before_name(before: &[u8], separator: u8) -> bool {
    let before = match before.strip_suffix(b"L").filter(|_| separator == b'/') {
        Some(rest) => &rest[..rest.iter().rposition(|byte| !b"BCDFIJSZ".contains(byte)).map_or(0, |at| at + 1)],
        None => before,
    };
    before.last().is_none_or(|&last| !is_in_name(last) && last != separator)
}

fn reference_ending_at(text: &[u8], end: usize) -> Option<Reference<'_>> {
    let separator = *text.get(end).filter(|byte| b"./".contains(byte))?;
    let after = &text[end + 1..];
    // Anything else is a package within, which is the app's own.
    after.first().filter(|&&first| first.is_ascii_uppercase() || first == b'*' && separator == b'.')?;
    let class = &after[..after.iter().position(|&byte| !is_in_name(byte)).unwrap_or(after.len())];
    Api::ALL.into_iter().find_map(|api| {
        let name = api.name().replace('.', &char::from(separator).to_string());
        let before = text[..end].strip_suffix(name.as_bytes()).filter(|before| ends_before_name(before, separator))?;
        Some(Reference { api, package: before.len()..end, separator, class })
    })
}

/// Only whole names count: `com.google.android.renderscript` is another library.
pub fn references(text: &[u8]) -> Vec<Reference<'_>> {
    const LAST_PART: &[u8] = b"renderscript";
    let ends = memchr::memmem::find_iter(text, LAST_PART).map(|at| at + LAST_PART.len());
    ends.filter_map(|end| reference_ending_at(text, end)).collect()
}

fn has_word(text: &[u8], word: &str) -> bool {
    memchr::memmem::find_iter(text, word).any(|at| {
        let is_part = |byte: Option<&u8>| byte.copied().is_some_and(is_in_name);
        !is_part(text[..at].last()) && !is_part(text.get(at + word.len()))
    })
}

/// What an app's code asks of the run time. Each part of it costs room, and is left out otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub apis: BTreeSet<Api>,
    /// It may make a `DEBUG` context, for which each script is compiled a second time.
    pub has_debug_context: bool,
    /// It may send frames to a surface, which takes a second library.
    pub has_output_surface: bool,
}

impl Needs {
    /// Of one source file, or of one class's texts with a line for each.
    pub fn of(text: &[u8]) -> Needs {
        Needs {
            apis: references(text).iter().map(|found| found.api).collect(),
            has_debug_context: has_word(text, "ContextType") && has_word(text, "DEBUG"),
            // An allocation may come from another file, so the package need not be named here.
            has_output_surface: has_word(text, "ioSend") || has_word(text, "ioSendOutput"),
        }
    }

    pub fn add(&mut self, other: &Needs) {
        self.apis.extend(&other.apis);
        self.has_debug_context |= other.has_debug_context;
        self.has_output_surface |= other.has_output_surface;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(naming: &Naming, text: &str) -> String {
        String::from_utf8(naming.rename(text.as_bytes())).unwrap()
    }

    #[test]
    fn only_whole_names_of_androids_packages_change() {
        let changing = [
            "import @.*;",
            "f(@.Type.Builder,@.Element)",
            "%/Script$FieldID",
            "(IL%/Type;[L%/Type;ZL%/Type;)L%/Type;",
            "Ljava/util/List<+L%/Type;>;",
        ];
        for pattern in changing {
            let text = |package: &str| pattern.replace('@', package).replace('%', &package.replace('.', "/"));
            assert_eq!(renamed(&Naming::DropIn, &text("android.renderscript")), text(DEFAULT_PACKAGE));
            assert_eq!(renamed(&Naming::DropIn, &text("androidx.renderscript")), text("androidx.renderscript"));
            let own = Naming::Own("my.rs".parse().unwrap());
            assert_eq!(renamed(&own, &text("android.support.v8.renderscript")), text("my.rs"));
        }
        let staying = [
            "com.google.android.renderscript.Toolkit",
            "Lcom/google/android/renderscript/Toolkit;",
            "package android.renderscript.cts;",
            "myandroid.renderscript.Type",
            "Lmy/XMLandroid/renderscript/Type;",
            "https://developer.android.com/reference/android/renderscript/Type",
            "android.renderscript",
        ];
        staying.into_iter().for_each(|text| assert_eq!(renamed(&Naming::DropIn, text), text));
    }
}
