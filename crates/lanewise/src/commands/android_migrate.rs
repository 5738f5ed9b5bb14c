//! `lanewise android --migrate`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use lanewise_android::{ChangedLine, Naming, classes_in, migrate};
use lanewise_base::Result;

use super::android::counted;
use crate::output::{self, Batch};

/// No file changes unless all can.
pub fn run(folders: &[PathBuf], naming: &Naming) -> Result<()> {
    let mut batch = Batch::default();
    let mut shown = String::new();
    let mut file_count = 0;
    let mut line_count = 0;
    for class in classes_in(folders)? {
        let Some(migration) = migrate(&class.bytes, naming) else { continue };
        batch.add(&class.path, |file| file.write_all(&migration.bytes))?;
        for ChangedLine { number, before, after } in &migration.lines {
            _ = writeln!(shown, "{}:{number}\n- {before}\n+ {after}", class.name());
        }
        file_count += 1;
        line_count += migration.lines.len();
    }
    batch.finish()?;
    _ = writeln!(shown, "changed {} in {}", counted(line_count, "line"), counted(file_count, "file"));
    output::write(Path::new("-"), shown.as_bytes())
}
