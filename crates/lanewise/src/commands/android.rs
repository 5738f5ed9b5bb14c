//! `lanewise android`

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use lanewise_android::{Gap, Naming, Output, Plan, Survey};
use lanewise_base::{Diagnostic, Result};
use lanewise_c::depfile;

use super::android_folder::Folder;
use super::android_migrate;
use super::source::SourceOptions;
use crate::{output, report};

const EXAMPLES: &str = "Examples:
  lanewise android app/src/main -o app/build/lanewise
  lanewise android app/src/main app/libs/blur.aar -o app/build/lanewise
  lanewise android --migrate app/src
  lanewise android blur/src -o blur/build/lanewise --package com.example.blur.rs";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// The code and the libraries
    All,
    /// `java`, `jniLibs` and `keep-rules.pro`
    Code,
    /// `libs`: a copy of each AAR and JAR that uses RenderScript, for the app to use in its place
    Libraries,
    /// Nothing. Prints what the app's Java and Kotlin decide of the code
    Plan,
}

/// Turn an app's RenderScript into native libraries and Java classes, with no NDK
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Android {
    /// The app's folders, with its scripts, Java and Kotlin, and its AARs and JARs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder that gets `java`, `jniLibs`, `libs` and `keep-rules.pro`
    #[arg(short, long, value_name = "FOLDER", required_unless_present_any = ["migrate", "emit"])]
    #[arg(required_if_eq_any = [("emit", "all"), ("emit", "code"), ("emit", "libraries")])]
    output: Option<PathBuf>,
    /// Change the imports in the Java and Kotlin files, show each change, and do nothing else
    #[arg(long, conflicts_with_all = ["output", "emit", "depfile"])]
    migrate: bool,
    /// One package for the run time, in place of all of Android's. It also names the library
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// What to write [default: all]
    #[arg(long, value_name = "PART")]
    emit: Option<Emit>,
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

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn lines_of(gaps: &[Gap]) -> String {
    gaps.iter().map(|gap| format!("{}: {}\n", gap.place, gap.text)).collect()
}

fn migration_advice(survey: &Survey, naming: &Naming) -> String {
    let files: String = survey.unmigrated(naming).map(|path| format!("  {}\n", path.display())).collect();
    let option = if let Naming::Own(package) = naming { format!(" --package {package}") } else { String::new() };
    if files.is_empty() {
        files
    } else {
        format!("change the imports with `lanewise android --migrate{option}` in:\n{files}")
    }
}

impl Android {
    pub fn run(self) -> Result<()> {
        let naming = self.package.as_deref().map(str::parse).transpose()?.map_or(Naming::DropIn, Naming::Own);
        if self.migrate {
            return android_migrate::run(&self.paths, &naming);
        }
        let survey = lanewise_android::survey(&self.paths)?;
        let said = match &self.output {
            Some(root) if self.emit != Some(Emit::Plan) => self.write(root, survey, &naming)?,
            _ => Plan::new(&survey, &naming).to_string(),
        };
        output::write(Path::new("-"), said.as_bytes())
    }

    /// Gives what is to be said of it.
    fn write(&self, root: &Path, survey: Survey, naming: &Naming) -> Result<String> {
        let plan = Plan::new(&survey, naming);
        let options = self.source.build_options()?;
        let listed = survey.scripts.iter().filter(|_| self.depfile.is_some());
        let mut sources = listed.map(|script| script.sources(&options.source)).collect::<Result<Vec<_>>>()?.concat();
        sources.extend(survey.archive_paths().map(Path::to_owned));
        sources.iter().chain(survey.classes.iter().map(|class| &class.path)).for_each(|source| output::spare(source));
        let mut said = lines_of(&survey.gaps);
        let advice = migration_advice(&survey, naming);

        let has_code = self.emit != Some(Emit::Libraries);
        let has_libraries = self.emit != Some(Emit::Code);
        let libraries = has_libraries.then(|| lanewise_android::rewrite_libraries(&survey, naming)).transpose()?;
        let libraries = libraries.unwrap_or_default();
        let code = has_code.then(|| lanewise_android::build(survey, &plan, &options, &show_progress)).transpose();
        let code = code.map_err(|errors| {
            errors.iter().for_each(report::show);
            Diagnostic::invalid(format!("nothing was written, because of {}", counted(errors.len(), "error")))
        })?;
        let Output { mut files, gaps, warnings, script_count } = code.unwrap_or_default();
        report::warn(&warnings);
        said += &lines_of(&gaps);
        said.extend(
            libraries.keys().map(|path| format!("use {} in place of the original\n", root.join(path).display())),
        );
        files.extend(libraries);

        let folder = Folder { root, files: &files, runtimes: &plan.runtimes };
        let mut batch = folder.stage()?;
        if let Some(path) = &self.depfile {
            let rule = depfile(&root.join(plan.library_path()), &sources)?;
            batch.add(path, |file| file.write_all(&rule))?;
        }
        batch.finish()?;
        let parts = [("java", has_code), ("jniLibs", has_code), ("libs", has_libraries)];
        for (part, _) in parts.into_iter().filter(|&(_, was_written)| was_written) {
            let kept = folder.remove_stale_files(part).into_iter();
            said.extend(
                kept.map(|path| format!("{}: kept, since it was edited; no script gives it\n", path.display())),
            );
        }
        if has_code {
            said += &format!(
                "wrote {} and the intrinsics to {}\n{advice}",
                counted(script_count, "script"),
                root.display()
            );
        }
        Ok(said)
    }
}
