//! `lanewise android`

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use lanewise_android::{DEFAULT_PACKAGE, Package, Survey};
use lanewise_base::{Diagnostic, Result};
use lanewise_c::depfile;

use super::android_folder::Folder;
use super::source::SourceOptions;
use crate::{output, report};

const EXAMPLES: &str = "Examples:
  lanewise android app/src/main -o app/build/lanewise
  lanewise android blur/src -o blur/build/lanewise --package com.example.blur.rs";

/// Turn an app's RenderScript into native libraries and Java classes, with no NDK
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Android {
    /// Where to look for scripts, and for Java and Kotlin that use what is not supported
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// The folder that gets `java` and `jniLibs`
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// The package of the run time's classes, which also names the library. Each module of an app needs its own
    #[arg(long, value_name = "NAME", default_value = DEFAULT_PACKAGE)]
    package: String,
    /// Also write a rule for Make or Ninja that lists the scripts and their headers
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    source: SourceOptions,
}

fn show_progress(done: usize, all: usize) {
    if std::io::stderr().is_terminal() {
        let text = if done == all { String::new() } else { format!("compiled {done} of {all} scripts and intrinsics") };
        _ = write!(std::io::stderr(), "\r\x1b[K{text}");
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Android {
    pub fn run(self) -> Result<()> {
        let package: Package = self.package.parse()?;
        let options = self.source.build_options()?;
        let Survey { scripts, classes, gaps, old_imports } = lanewise_android::survey(&self.folders)?;
        let sources = scripts.iter().filter(|_| self.depfile.is_some()).map(|script| script.sources(&options.source));
        let sources = sources.collect::<Result<Vec<_>>>()?.concat();
        sources.iter().chain(&classes).for_each(|source| output::spare(source));
        let count = scripts.len();
        let built = lanewise_android::build(scripts, &package, &options, &show_progress).map_err(|errors| {
            errors.iter().for_each(report::show);
            Diagnostic::invalid(format!("nothing was written, because of {}", counted(errors.len(), "error")))
        })?;
        report::warn(&built.warnings);

        let folder = Folder { root: &self.output, files: &built.files, runtime: &package };
        let mut files = folder.stage()?;
        if let Some((path, library)) = self.depfile.as_ref().zip(built.files.keys().last()) {
            let rule = depfile(&self.output.join(library), &sources)?;
            files.add(path, |file| file.write_all(&rule))?;
        }
        files.finish()?;
        let kept = folder.remove_stale_classes();

        let mut summary: String =
            gaps.iter().chain(&built.gaps).map(|gap| format!("{}: {}\n", gap.place, gap.text)).collect();
        summary.extend(
            kept.iter().map(|path| format!("{}: kept, since it was edited; no script gives it\n", path.display())),
        );
        summary += &format!("wrote {} and the intrinsics to {}\n", counted(count, "script"), self.output.display());
        if !old_imports.is_empty() {
            summary += &format!("change the imports of RenderScript to `{package}` in:\n");
            summary.extend(old_imports.iter().map(|path| format!("  {}\n", path.display())));
        }
        output::write(Path::new("-"), summary.as_bytes())
    }
}
