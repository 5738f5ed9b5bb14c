//! Pictures, `.npy` arrays and raw files.

mod npy;
mod picture;

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use lanewise_base::{Diagnostic, Result};

use super::allocation::{Allocation, Element, Size};
use super::contents::Contents;
use crate::output;

const RAW_ADVICE: &str = "give raw bytes as TYPE:SIZE:FILE, under a name such as `data.raw`";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Picture,
    Array,
    Raw,
}

/// In lower case.
fn suffix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('.').map_or(String::new(), |(_, suffix)| suffix.to_ascii_lowercase())
}

fn kind_by_name(path: &Path) -> Kind {
    match suffix(path).as_str() {
        "npy" | "npz" => Kind::Array,
        suffix if picture::is_suffix(suffix) => Kind::Picture,
        _ => Kind::Raw,
    }
}

/// Only signatures that raw data will not have by chance.
fn kind_by_start(start: &[u8]) -> Kind {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Kind::Picture,
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Kind::Array,
        _ => Kind::Raw,
    }
}

pub fn is_picture(path: &Path) -> bool {
    kind_by_name(path) == Kind::Picture
}

fn invalid(error: impl ToString) -> Diagnostic {
    Diagnostic::invalid(error.to_string())
}

/// A file that is being read.
pub struct Source {
    name: String,
    kind: Kind,
    reader: BufReader<File>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Source> {
        let unreadable = |error| Diagnostic::environment(format!("cannot read `{}`: {error}", path.display()));
        let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
        output::spare(path);
        let kind = match kind_by_start(reader.fill_buf().map_err(unreadable)?) {
            Kind::Raw => kind_by_name(path),
            kind => kind,
        };
        Ok(Source { name: path.display().to_string(), kind, reader })
    }

    /// Whether it says nothing of its own type and shape.
    pub fn is_raw(&self) -> bool {
        self.kind == Kind::Raw
    }

    pub fn contents(mut self) -> Result<Contents> {
        let contents = match self.kind {
            Kind::Array => npy::read(&self.name, &mut self.reader),
            Kind::Picture | Kind::Raw => picture::read(&self.name, &mut self.reader),
        };
        contents.map_err(|error| error.in_file(&self.name))
    }

    /// The file gives only the data.
    pub fn fill(self, element: Element, size: Size) -> Result<Allocation> {
        match self.kind {
            Kind::Raw => Allocation::read(element, size, self.reader).map_err(|error| error.in_file(&self.name)),
            Kind::Picture | Kind::Array => self.contents()?.stated(element, Some(size)),
        }
    }
}

/// Fails if the kind of file that `path` names cannot hold an allocation of this type and shape.
pub fn check_fits(path: &Path, allocation: &Allocation) -> Result<()> {
    let verdict = match (kind_by_name(path), suffix(path).as_str()) {
        (Kind::Picture, suffix) => picture::check_fits(suffix, allocation),
        (_, "npz") => Err(Diagnostic::unsupported("writing an archive of arrays").help("write an .npy file")),
        _ => Ok(()),
    };
    verdict.map_err(|error| error.in_file(&path.display().to_string()))
}

/// Writes the format that `path` names.
pub fn write(files: &mut output::Batch, path: &Path, allocation: &Allocation) -> Result<()> {
    let kind = kind_by_name(path);
    if kind == Kind::Picture {
        let bytes = picture::encode(&suffix(path), allocation).map_err(|x| x.in_file(&path.display().to_string()))?;
        return files.add(path, |file| file.write_all(&bytes));
    }
    files.add(path, |file| -> io::Result<()> {
        let mut file = BufWriter::new(file);
        if kind == Kind::Array {
            npy::write_header(allocation, &mut file)?;
        }
        allocation.write(&mut file)?;
        file.flush()
    })
}
