//! Command lines as LLVM's tools take them: one dash or two, and a value after `=` or in the next word.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result};
use lanewise_compiler::Input;

use super::Shim;

pub struct Flags {
    /// In order. A switch has a value only if one was joined to it.
    given: Vec<(&'static str, Option<OsString>)>,
    input: Option<PathBuf>,
}

impl Flags {
    pub fn parse(shim: &Shim, arguments: &[OsString]) -> Result<Flags> {
        let mut flags = Flags { given: Vec::new(), input: None };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let (b"-", flag @ [_, ..]) = word.as_bytes().split_at(word.len().min(1)) else {
                if flags.input.replace(word.into()).is_some() {
                    return Err(Diagnostic::invalid(format!("{} takes one input file", shim.name)));
                }
                continue;
            };
            let mut parts = flag.strip_prefix(b"-").unwrap_or(flag).splitn(2, |&byte| byte == b'=');
            let (name, mut value) = (parts.next().unwrap_or_default(), parts.next().map(OsStr::from_bytes));
            let mut known = shim.flags.split_whitespace().chain(["help", "h", "version"]);
            let Some(known) = known.find(|known| known.trim_end_matches('=').as_bytes() == name) else {
                let what = format!("the flag `{}` of {}", word.display(), shim.name);
                return Err(Diagnostic::unsupported(what).help("-help lists the flags that Lanewise implements"));
            };
            if known.ends_with('=') && value.is_none() {
                let missing = || Diagnostic::invalid(format!("the flag `{}` needs a value", word.display()));
                value = Some(words.next().ok_or_else(missing)?);
            }
            flags.given.push((known.trim_end_matches('='), value.map(OsStr::to_owned)));
        }
        Ok(flags)
    }

    /// The last setting of a switch, which `=false` or `=0` turns off.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let (_, value) = self.given.iter().rfind(|(known, _)| *known == name)?;
        Some(value.as_ref().is_none_or(|value| value != "0" && !value.eq_ignore_ascii_case("false")))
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
