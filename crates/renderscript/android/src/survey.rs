//! Looks through an app's folders and libraries for its scripts, and for what its code needs of the run time.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Place, Result};
use lanewise_input::{Format, Input};

use crate::archive::{Archive, BITCODE_SUFFIX, Bitcode, refuse_clashes};
use crate::references::{Api, Naming, Needs};
use crate::{Gap, seal};

const SCRIPT_SUFFIXES: [&str; 3] = ["rs", "rscript", "fs"];
const CLASS_SUFFIXES: [&str; 2] = ["java", "kt"];
const ARCHIVE_SUFFIXES: [&str; 2] = ["aar", "jar"];
const BITCODE_SUFFIXES: [&str; 2] = ["bc", BITCODE_SUFFIX];

/// One of the app's own Java and Kotlin files.
pub struct Class {
    pub path: PathBuf,
    needs: Needs,
    uses_scripts: bool,
}

#[derive(Default)]
pub struct Survey {
    pub scripts: Vec<Input>,
    pub classes: Vec<Class>,
    pub gaps: Vec<Gap>,
    /// Those that use RenderScript, and that our run time can serve.
    pub(crate) archives: Vec<Archive>,
    /// The app's own resources of bitcode that have no source.
    pub(crate) bitcode: Vec<Bitcode>,
}

fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    path.extension().is_some_and(|own| suffixes.iter().any(|suffix| own == *suffix))
}

fn text_of(input: &Input) -> String {
    String::from_utf8_lossy(&lanewise_base::decode_text(&input.bytes)).into_owned()
}

/// The files in folders at any depth, except in hidden folders and those named `build`. A path may also be one file.
fn files_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    paths.iter().try_for_each(|path| walk(path, &mut seen, &mut files))?;
    Ok(files)
}

/// `seen` has the real paths so far, so that links make neither twins nor loops.
fn walk(path: &Path, seen: &mut BTreeSet<PathBuf>, files: &mut Vec<PathBuf>) -> Result<()> {
    let failure = |error| Diagnostic::environment(format!("cannot read `{}`: {error}", path.display()));
    if !seen.insert(path.canonicalize().map_err(failure)?) {
        return Ok(());
    }
    if !path.is_dir() {
        files.extend(path.is_file().then(|| path.to_owned()));
        return Ok(());
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let names: BTreeSet<_> = entries.map_err(failure)?;
    let wanted = names.into_iter().filter(|name| name != "build" && !name.as_encoded_bytes().starts_with(b"."));
    wanted.map(|name| path.join(name)).filter(|inner| inner.exists()).try_for_each(|inner| walk(&inner, seen, files))
}

/// The app's own Java and Kotlin files.
pub fn classes_in(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let files = files_in(paths)?.into_iter().filter(|path| has_suffix(path, &CLASS_SUFFIXES));
    let inputs = files.map(|path| Input::read(&path)).collect::<Result<Vec<_>>>()?;
    Ok(inputs.into_iter().filter(|input| !seal::is_generated(&input.bytes)).collect())
}

pub fn survey(paths: &[PathBuf]) -> Result<Survey> {
    let known = [&SCRIPT_SUFFIXES[..], &CLASS_SUFFIXES, &ARCHIVE_SUFFIXES, &BITCODE_SUFFIXES].concat();
    if let Some(odd) = paths.iter().find(|path| path.is_file() && !has_suffix(path, &known)) {
        let error =
            Diagnostic::invalid("this is not a folder, a script, a source file of Java or Kotlin, an AAR or a JAR");
        return Err(error.in_file(&odd.display().to_string()));
    }
    let files = files_in(paths)?;
    let with_suffix = |suffixes: &'static [&str]| files.iter().filter(move |path| has_suffix(path, suffixes));
    let mut found = Survey::default();
    for path in with_suffix(&SCRIPT_SUFFIXES) {
        found.add_script(Input::read(path)?);
    }
    for path in with_suffix(&BITCODE_SUFFIXES) {
        found.add_bitcode(Input::read(path)?);
    }
    for path in with_suffix(&ARCHIVE_SUFFIXES) {
        found.add_archive(Input::read(path)?)?;
    }
    refuse_clashes(found.bitcode.iter().chain(found.archives.iter().flat_map(|archive| &archive.scripts)))?;
    for input in classes_in(paths)? {
        let text = text_of(&input);
        found.classes.push(Class {
            path: input.path,
            needs: Needs::of(text.as_bytes()),
            uses_scripts: text.contains("ScriptC_") || text.contains("ScriptField_"),
        });
    }
    Ok(found)
}

impl Survey {
    fn note(&mut self, input: &Input, text: impl Into<String>) {
        self.gaps.push(Gap { place: Place { file: Some(input.name()), ..Place::default() }, text: text.into() });
    }

    fn add_script(&mut self, input: Input) {
        let is_directive =
            |rest: &str| ["pragma", "include", "import"].iter().any(|x| rest.trim_start().starts_with(x));
        if input.is_script_source() && text_of(&input).split('#').skip(1).any(is_directive) {
            self.scripts.push(input);
        } else {
            self.note(&input, "skipped: it has no `#pragma`, so it is not a script");
        }
    }

    fn add_bitcode(&mut self, input: Input) {
        let stem = input.path.file_stem().unwrap_or_default();
        let has_source =
            self.scripts.iter().any(|x| x.path.file_stem().is_some_and(|own| own.eq_ignore_ascii_case(stem)));
        let folder = input.path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let is_resource = folder == "raw" || folder.starts_with("raw-");
        if is_resource && has_suffix(&input.path, &["bc"]) {
            let advice = if has_source { "delete it".to_owned() } else { format!("rename it to `.{BITCODE_SUFFIX}`") };
            self.note(&input, format!("Android runs an app with a `.bc` file in 32 bits: {advice}"));
        }
        if has_source {
            return;
        }
        if is_resource && Format::of(&input.bytes) == Format::Bitcode {
            let holder = format!("the resource `res/{folder}/{}.bc`", stem.display());
            self.bitcode.push(Bitcode { input, holder });
        } else {
            self.note(&input, "skipped: it is not bitcode in `res/raw`, so no class loads it");
        }
    }

    fn add_archive(&mut self, input: Input) -> Result<()> {
        // An earlier run's output may lie among the inputs.
        if seal::is_sealed(&input.bytes) {
            self.note(&input, "skipped: Lanewise wrote it, and needs the original");
            return Ok(());
        }
        let archive = Archive::read(input)?;
        if let Some(class) = archive.script_classes.first().filter(|_| archive.scripts.is_empty()) {
            self.note(&archive.input, format!("it has no bitcode, so `{class}` needs that from another path"));
        }
        match &archive.missing_class {
            Some(class) => {
                self.note(&archive.input, format!("left as it is: it uses `{class}`, which is not supported"))
            }
            None if archive.uses_renderscript() => self.archives.push(archive),
            None => {}
        }
        Ok(())
    }

    pub fn needs(&self) -> Needs {
        let of_classes = self.classes.iter().map(|class| &class.needs);
        let mut all = Needs::default();
        of_classes.chain(self.archives.iter().map(|archive| &archive.needs)).for_each(|needs| all.add(needs));
        all
    }

    /// Whose classes those of the app's own scripts extend: the package that most of their users name.
    pub fn api_of_scripts(&self) -> Api {
        let votes = |api: &Api| {
            let naming = self.classes.iter().filter(|class| class.needs.apis.contains(api));
            (naming.clone().filter(|class| class.uses_scripts).count(), naming.count(), *api == Api::Lanewise)
        };
        Api::ALL.into_iter().max_by_key(votes).expect("there are four")
    }

    /// The Java and Kotlin files that name a package which the run time cannot have.
    pub fn unmigrated<'a>(&'a self, naming: &'a Naming) -> impl Iterator<Item = &'a Path> {
        let must_change = |class: &&Class| class.needs.apis.iter().any(|&api| naming.moves(api));
        self.classes.iter().filter(must_change).map(|class| class.path.as_path())
    }

    pub fn archive_paths(&self) -> impl Iterator<Item = &Path> {
        self.archives.iter().map(|archive| archive.input.path.as_path())
    }
}
