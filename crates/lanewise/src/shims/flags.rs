//! Command lines as LLVM's tools take them: one dash or two, and a value after `=` or in the next word.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use lanewise_base::{Diagnostic, Result};
use lanewise_input::Input;

use super::Shim;

/// What may follow a flag's name in [`Shim::flags`].
const MARKS: [char; 2] = ['=', '?'];

fn truth(value: &OsStr) -> Option<bool> {
    match value.to_str()?.to_ascii_lowercase().as_str() {
        "" | "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}

pub struct Flags {
    tool: &'static str,
    /// In order. A switch has a value only if one was joined to it.
    given: Vec<(&'static str, Option<OsString>)>,
    input: Option<PathBuf>,
}

impl Flags {
    pub fn parse(shim: &Shim, arguments: &[OsString]) -> Result<Flags> {
        let mut flags = Flags { tool: shim.name, given: Vec::new(), input: None };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("-").filter(|flag| !flag.is_empty()) else {
                if flags.input.replace(word.into()).is_some() {
                    return Err(Diagnostic::invalid(format!("{} takes one input file", shim.name)));
                }
                continue;
            };
            let flag = flag.strip_prefix("-").unwrap_or(flag);
            let (name, mut value) = flag.split_once("=").map_or((flag, None), |(name, value)| (name, Some(value)));
            let mut known = shim.flags.split_whitespace().chain(["help", "h", "version"]);
            let Some(known) = known.find(|known| known.trim_end_matches(MARKS) == name) else {
                let what = format!("the flag `{}` of {}", word.display(), shim.name);
                return Err(Diagnostic::unsupported(what).help("-help lists the flags that Lanewise implements"));
            };
            if known.ends_with('=') && value.is_none() {
                let missing = || Diagnostic::invalid(format!("the flag `{}` needs a value", word.display()));
                value = Some(words.next().ok_or_else(missing)?);
            }
            if !known.ends_with(MARKS) && value.is_some_and(|value| truth(value).is_none()) {
                return Err(Diagnostic::invalid(format!("in `{}`, the value must be true or false", word.display())));
            }
            flags.given.push((known.trim_end_matches(MARKS), value.map(OsStr::to_owned)));
        }
        Ok(flags)
    }

    /// The last setting of a switch, which `=false` or `=0` turns off.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let (_, value) = self.given.iter().rfind(|(known, _)| *known == name)?;
        Some(value.as_deref().and_then(truth).unwrap_or(true))
    }

    pub fn has(&self, name: &str) -> bool {
        self.switch(name).unwrap_or(false)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.given.iter().filter(move |(known, _)| *known == name).filter_map(|(_, value)| value.as_deref())
    }

    /// The last value of a flag. Bytes that are not UTF-8 make it empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        Some(self.values(name).last()?.to_str().unwrap_or_default())
    }

    /// Whether the last of `-O0` to `-O3` and `-O=N` asks for optimisation, as having none does.
    pub fn optimizes(&self) -> Result<bool> {
        let mut optimizes = true;
        for (name, value) in &self.given {
            optimizes = match (*name, value.as_deref().and_then(OsStr::to_str)) {
                ("O0", _) | ("O", Some("0")) => false,
                ("O1" | "O2" | "O3", _) | ("O", Some("1" | "2" | "3")) => true,
                ("O", _) => return Err(Diagnostic::invalid("-O takes 0, 1, 2 or 3")),
                _ => optimizes,
            };
        }
        Ok(optimizes)
    }

    /// For a flag that only tunes the original tool.
    pub fn warn_of_no_effect(&self, flag: &str) {
        crate::report::warn(&format!("{}: warning: -{flag} has no effect in Lanewise\n", self.tool));
    }

    /// Standard input unless a file is named.
    pub fn input(&self) -> Result<Input> {
        crate::report::read_input(self.input.as_deref().unwrap_or(Path::new("-")))
    }

    /// `-o`; else standard output for standard input; else what `default` makes of the input's name.
    pub fn output(&self, default: impl FnOnce(&Path) -> PathBuf) -> PathBuf {
        match (self.values("o").last(), self.input.as_deref().filter(|path| *path != Path::new("-"))) {
            (Some(named), _) => named.into(),
            (None, Some(input)) => default(input),
            (None, None) => "-".into(),
        }
    }
}
