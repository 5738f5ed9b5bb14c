//! Java's packages and names. Nothing from a script reaches a class except through here.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use lanewise_base::{Diagnostic, Result};

/// The first line of every class.
pub const BANNER: &str =
    "// Written by `lanewise android`, which will not replace this file once it has been edited.\n";

const KEYWORDS: &str = "_ abstract assert boolean break byte case catch char class const continue default do double else \
    enum extends false final finally float for goto if implements import instanceof int interface long native new null \
    package private protected public return short static strictfp super switch synchronized this throw throws transient \
    true try void volatile while";

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split_whitespace().any(|keyword| keyword == name)
}

/// For use after a prefix. Any other character than those of plain C becomes `$`, its number and `$`.
pub fn suffix(name: &str) -> String {
    name.chars()
        .map(|letter| if is_plain(letter) { letter.into() } else { format!("${:x}$", u32::from(letter)) })
        .collect()
}

/// A keyword gets a `$` after it.
pub fn identifier(name: &str) -> String {
    suffix(name) + if is_keyword(name) { "$" } else { "" }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package(String);

impl FromStr for Package {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Package> {
        let starts_well = |part: &str| part.chars().next().is_some_and(|first| !first.is_ascii_digit());
        match text.split('.').all(|part| starts_well(part) && part.chars().all(is_plain) && !is_keyword(part)) {
            true => Ok(Package(text.to_owned())),
            false => Err(Diagnostic::invalid(format!("{text:?} is not the name of a Java package"))),
        }
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Package {
    pub(crate) fn jni_name(&self, class: &str, method: &str) -> String {
        format!("Java_{}_{class}_{method}", self.0.replace('_', "_1").replace('.', "_"))
    }

    /// That of a class's file, within the output folder.
    pub fn path_of(&self, class: &str) -> PathBuf {
        format!("java/{}/{class}.java", self.0.replace('.', "/")).into()
    }

    /// The path and the contents of a class's file.
    pub(crate) fn file(&self, class: &str, body: &str) -> (PathBuf, Vec<u8>) {
        (self.path_of(class), format!("{BANNER}package {self};\n\n{body}").into_bytes())
    }

    /// The lines that import those of `classes` which `body` names. They win over the app's own classes.
    pub(crate) fn imports(&self, classes: &[String], body: &str) -> String {
        let words: std::collections::BTreeSet<&str> = body.split(|letter| !is_plain(letter)).collect();
        let named = classes.iter().filter(|class| words.contains(class.as_str()));
        named.map(|class| format!("import {self}.{class};\n")).chain(["\n".into()]).collect()
    }
}
