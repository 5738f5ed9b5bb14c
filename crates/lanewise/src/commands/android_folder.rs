//! The output folder of `lanewise android`, which may hold the user's files too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lanewise_android::{Author, Package, author, consents};
use lanewise_base::{Diagnostic, Result};

use crate::output::Batch;

/// How many files a message names.
const NAMED_FILES: usize = 5;

pub struct Folder<'a> {
    pub root: &'a Path,
    /// What this run writes, by paths within the folder.
    pub files: &'a BTreeMap<PathBuf, Vec<u8>>,
    pub runtimes: &'a [Package],
}

impl Folder<'_> {
    fn author_of(&self, path: &Path) -> Author {
        let whole = self.root.join(path);
        let bytes = whole.is_file().then(|| std::fs::read(whole).ok()).flatten();
        bytes.map_or(Author::Other, |bytes| author(path, &bytes))
    }

    fn may_write(&self, path: &Path) -> bool {
        // The libraries go with the class that loads them.
        let loader = |runtime: &Package| std::fs::read(self.root.join(runtime.path_of("Native")));
        self.root.join(path).symlink_metadata().is_err()
            || self.author_of(path) == Author::Lanewise
            || path.starts_with("jniLibs") && self.runtimes.iter().flat_map(loader).any(|class| consents(&class))
    }

    /// Fails if a file is in the way that is not Lanewise's to replace.
    pub fn stage(&self) -> Result<Batch> {
        let in_the_way: Vec<&PathBuf> = self.files.keys().filter(|path| !self.may_write(path)).collect();
        if !in_the_way.is_empty() {
            let names = in_the_way.iter().take(NAMED_FILES).map(|path| format!("`{}`", self.root.join(path).display()));
            let more = (in_the_way.len() > NAMED_FILES).then(|| format!("and {} more", in_the_way.len() - NAMED_FILES));
            let list = names.chain(more).collect::<Vec<_>>().join(", ");
            return Err(Diagnostic::invalid(format!(
                "nothing was written, so as to keep what is yours or was edited: {list}"
            ))
            .help("move or delete those files, or choose another -o or --package"));
        }
        let mut batch = Batch::default();
        for (path, bytes) in self.files.iter().map(|(path, bytes)| (self.root.join(path), bytes)) {
            let folder = path.parent().expect("each file is in a folder");
            let failure = |error| Diagnostic::environment(format!("cannot make `{}`: {error}", folder.display()));
            std::fs::create_dir_all(folder).map_err(failure)?;
            batch.add(&path, |file| file.write_all(bytes))?;
        }
        Ok(batch)
    }

    /// The class of a script that is gone would still compile, and then fail on the phone. `part` is a folder within.
    /// Gives the classes that stay because they were edited.
    pub fn remove_stale_files(&self, part: &str) -> Vec<PathBuf> {
        let mut edited = Vec::new();
        let mut folders = vec![PathBuf::from(part)];
        while let Some(folder) = folders.pop() {
            for entry in self.root.join(&folder).read_dir().into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => folders.push(path),
                    Ok(kind) if kind.is_file() && !self.files.contains_key(&path) => match self.author_of(&path) {
                        Author::Lanewise => _ = std::fs::remove_file(entry.path()),
                        Author::Editor => edited.push(entry.path()),
                        Author::Other => {}
                    },
                    _ => {}
                }
            }
        }
        edited.sort();
        edited
    }
}
