//! Looks through an app's folders for scripts, and for what its Java and Kotlin use that the run time lacks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Place, Result};
use lanewise_input::Input;

use crate::{Gap, seal};

const OLD_PACKAGES: [&str; 3] = ["android.renderscript", "android.support.v8.renderscript", "androidx.renderscript"];

/// Names of Android's API between spaces, and what is to be said of them.
const MISSING: [(&str, &str); 8] = [
    ("ScriptIntrinsicBLAS", "there is no BLAS"),
    (
        "RenderScriptGL RSSurfaceView RSTextureView ProgramFragment ProgramVertex ProgramRaster ProgramStore FileA3D",
        "there is no graphics API",
    ),
    ("AllocationAdapter", "use launch options or a copy of a range"),
    ("FieldPacker setFromFieldPacker copyToFieldPacker", "use the `ScriptField_` class or `getByteBuffer`"),
    ("generateMipmaps", "only the first level exists"),
    ("setFaces createCubemapFromBitmap createCubemapFromCubeFaces", "there are no cube maps"),
    ("getGlobal", "a group cannot read a script's variables"),
    ("setupDiskCache contextDump forceCompat", "nothing is compiled on the phone, so drop the call"),
];

#[derive(Default)]
pub struct Survey {
    pub scripts: Vec<Input>,
    /// The app's own Java and Kotlin files.
    pub classes: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
    /// The Java and Kotlin files that still name one of Android's packages.
    pub old_imports: Vec<PathBuf>,
}

/// A path may also be one file. Hidden folders and those named `build` are left out.
pub fn survey(paths: &[PathBuf]) -> Result<Survey> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    let mut found = Survey::default();
    paths.iter().try_for_each(|path| walk(path, &mut seen, &mut files))?;
    let has_extension =
        |path: &Path, known: &[&str]| path.extension().is_some_and(|own| known.iter().any(|x| own == *x));
    for path in files.iter().filter(|path| has_extension(path, &["rs", "rscript", "fs", "java", "kt"])) {
        let input = Input::read(path)?;
        let text = String::from_utf8_lossy(&lanewise_base::decode_text(&input.bytes)).into_owned();
        if seal::is_generated(&input.bytes) {
            continue;
        }
        if !input.is_script_source() {
            found.read_class(path, &text);
        } else if text
            .split('#')
            .skip(1)
            .any(|rest| ["pragma", "include", "import"].iter().any(|word| rest.trim_start().starts_with(word)))
        {
            found.scripts.push(input);
        } else {
            found.note(path, Place::default(), "skipped: it has no `#pragma`, so it is not a script".into());
        }
    }
    for path in files.iter().filter(|path| has_extension(path, &["bc"])) {
        let is_its_source = |input: &Input| {
            input.path.file_stem().zip(path.file_stem()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        if !found.scripts.iter().any(is_its_source) {
            found.note(path, Place::default(), "bitcode does not say enough for a class: its source is needed".into());
        }
    }
    Ok(found)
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

/// As a whole name: `com.google.android.renderscript` is another library.
fn names_package(text: &str, package: &str) -> bool {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(package).any(|(at, _)| {
        !text[..at].ends_with(|letter| is_in_word(letter) || letter == '.')
            && !text[at + package.len()..].starts_with(is_in_word)
    })
}

impl Survey {
    fn note(&mut self, path: &Path, place: Place, text: String) {
        self.gaps.push(Gap { place: Place { file: Some(path.display().to_string()), ..place }, text });
    }

    /// Goes by names alone, and tells of each once for a file.
    fn read_class(&mut self, path: &Path, text: &str) {
        self.classes.push(path.to_owned());
        if !(text.contains("renderscript") || text.contains("RenderScript")) {
            return;
        }
        self.old_imports.extend(OLD_PACKAGES.iter().any(|old| names_package(text, old)).then(|| path.to_owned()));
        let mut told = BTreeSet::new();
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with(['*', '/'])) {
            for word in line.split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
                let advice =
                    MISSING.iter().find(|(names, _)| names.split(' ').any(|name| name == word)).map(|own| own.1);
                if let Some(advice) = advice.filter(|_| told.insert(word)) {
                    let column = line.find(word).unwrap_or(0) as u32 + 1;
                    self.note(path, Place::text(number, column), format!("`{word}` is not supported: {advice}"));
                }
            }
        }
    }
}
