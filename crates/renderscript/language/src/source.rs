//! A script's source to an LLVM module with the SDK's export metadata.

use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Kind, Log, Result};
use lanewise_c::{Source, SourceOptions, Unit};
use lanewise_llvm::Module;

use crate::api::{API_LEVELS, language};
use crate::classify::{Classified, classify};
use crate::pragmas::key_and_value;

/// A script's text, and the path that messages call it by. The file need not exist.
#[derive(Clone, Copy)]
pub struct SourceFile<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

fn stated_level(options: &SourceOptions) -> Option<u32> {
    options.defines.iter().rev().find_map(|define| define.strip_prefix("RS_VERSION=")?.parse().ok())
}

impl<'a> SourceFile<'a> {
    fn source(self) -> Source<'a> {
        Source::file(self.path, self.bytes)
    }

    /// The files that the script includes.
    pub fn headers(self, options: &SourceOptions) -> Result<Vec<PathBuf>> {
        Ok(self.source().survey(&language(API_LEVELS[0]), options)?.headers)
    }

    /// Rust's files have the same suffix, and would get a page of errors.
    fn require_script<'p>(self, mut pragmas: impl Iterator<Item = &'p String>) -> Result<()> {
        match pragmas.any(|pragma| matches!(key_and_value(pragma).0.as_str(), "version" | "java_package_name")) {
            true => Ok(()),
            false => Err(Diagnostic::invalid("this is not RenderScript: it has no `#pragma version(1)`")
                .in_file(&self.path.display().to_string())),
        }
    }

    /// At the newest API level that accepts it. If none does, the error is the newest's.
    fn parse_at_some_level(self, options: &SourceOptions) -> Result<Unit> {
        let levels = stated_level(options).map_or(API_LEVELS.to_vec(), |level| vec![level]);
        let parse = |&level: &u32| self.source().parse(&language(level), options);
        parse(&levels[0]).or_else(|error| {
            if error.kind() == Kind::Limit {
                return Err(error);
            }
            if let Ok(survey) = self.source().survey(&language(levels[0]), options) {
                self.require_script(survey.pragmas.iter())?;
            }
            levels[1..].iter().find_map(|level| parse(level).ok()).ok_or(error)
        })
    }

    /// Warnings go to `log`.
    pub fn parse(self, options: &SourceOptions, log: &mut Log) -> Result<Module> {
        let unit = self.parse_at_some_level(options)?;
        self.require_script(unit.program.pragmas.iter().map(|(text, _)| text))?;
        log.append(&unit.log);
        let Classified { mut exports, declared, needed } = classify(&unit)?;
        // Filterscript is always relaxed.
        if self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fs")) {
            exports.pragmas.push(("rs_fp_relaxed".into(), String::new()));
        }
        let mut module = unit.module(&needed)?;
        exports.write(&mut module);
        declared.write(&mut module);
        Ok(module)
    }
}
