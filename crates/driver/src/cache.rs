//! Clang's output, kept on disk. An entry is one file that appears by a rename, so processes need no lock.
//!
//! An entry is a checksum and then fields, each with its length: the whole key, the log, the output, and a path and
//! a fingerprint for every file that could change the result. Whatever does not match is a miss and is overwritten.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lanewise_base::decode_text;

use crate::Clang;

const FORMAT: &[u8] = b"lanewise clang cache 3";
/// The key picks one of this many files, which bounds the cache without any bookkeeping.
const SLOTS: u64 = 1 << 13;
/// File times come from a clock that can lag the one we read by a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// Where clang looks unasked. It seeks its own header for OpenCL C in the working folder first.
const IMPLIED_FOLDERS: [&str; 3] = ["", "/usr/local/include", "/usr/include"];

pub struct Entry {
    pub output: Vec<u8>,
    pub log: String,
}

pub struct Cache {
    file: PathBuf,
    key: Vec<u8>,
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

fn push_field(bytes: &mut Vec<u8>, field: &[u8]) {
    bytes.extend((field.len() as u64).to_le_bytes());
    bytes.extend(field);
}

fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (field, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    *bytes = rest;
    Some(field)
}

/// Changes when the file is written or replaced; empty if there is no such file.
fn fingerprint(path: &Path) -> Vec<u8> {
    let Ok(file) = path.metadata() else { return Vec::new() };
    [file.len() as i64, file.dev() as i64, file.ino() as i64, file.ctime(), file.ctime_nsec()]
        .map(i64::to_le_bytes)
        .concat()
}

/// Whether the file, or the link to it, may have been written after `time`. Some file systems count whole seconds.
fn may_have_changed_since(path: &Path, time: SystemTime) -> bool {
    let latest = |file: std::fs::Metadata| UNIX_EPOCH + Duration::from_secs(file.ctime().max(0) as u64 + 1);
    [path.metadata(), path.symlink_metadata()].into_iter().flatten().any(|file| latest(file) + CLOCK_TICK > time)
}

/// Text whose meaning depends on more than the files that clang lists.
fn is_volatile(text: &[u8]) -> bool {
    let text = decode_text(text);
    let text = String::from_utf8_lossy(&text);
    ["__TIME", "__DATE__", "__has_include", "__has_embed", "#embed"].iter().any(|word| text.contains(word))
}

fn folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    match variable("LANEWISE_CACHE") {
        Some(value) => (value != Path::new("off")).then_some(value),
        None => {
            Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("lanewise/clang"))
        }
    }
}

impl Cache {
    /// `None` if the cache is off or cannot answer for this source.
    pub fn open(clang: &Clang, args: &[OsString], source: &[u8]) -> Option<Cache> {
        let mut key = Vec::new();
        for field in [FORMAT, clang.path().as_os_str().as_encoded_bytes(), &fingerprint(clang.path())] {
            push_field(&mut key, field);
        }
        push_field(&mut key, &clang.version().to_le_bytes());
        push_field(&mut key, std::env::current_dir().ok()?.as_os_str().as_encoded_bytes());
        args.iter().for_each(|arg| push_field(&mut key, arg.as_encoded_bytes()));
        push_field(&mut key, source);
        (!is_volatile(&key)).then_some(Cache { file: folder()?.join(format!("{:04x}", hash(&key) % SLOTS)), key })
    }

    pub fn get(&self) -> Option<Entry> {
        let bytes = std::fs::read(&self.file).ok()?;
        let (checksum, mut rest) = bytes.split_first_chunk()?;
        if u64::from_le_bytes(*checksum) != hash(rest) || take_field(&mut rest)? != self.key {
            return None;
        }
        let (log, output) = (take_field(&mut rest)?, take_field(&mut rest)?);
        while !rest.is_empty() {
            let path = Path::new(str::from_utf8(take_field(&mut rest)?).ok()?);
            (take_field(&mut rest)? == fingerprint(path)).then_some(())?;
        }
        Some(Entry { output: output.to_vec(), log: String::from_utf8(log.to_vec()).ok()? })
    }

    /// `read` is what clang read after the time `began`, and `searched` where it looked for headers.
    /// A cache that cannot be written only costs time, so failures pass in silence.
    pub fn put(&self, entry: &Entry, read: &[PathBuf], searched: &[&Path], began: SystemTime) -> Option<()> {
        let mut bytes = Vec::new();
        for field in [&self.key, entry.log.as_bytes(), &entry.output] {
            push_field(&mut bytes, field);
        }
        for path in read {
            (!is_volatile(&std::fs::read(path).ok()?)).then_some(())?;
        }
        for path in watched(read, searched) {
            push_field(&mut bytes, path.to_str()?.as_bytes());
            push_field(&mut bytes, &fingerprint(&path));
            // The fingerprint must be of what clang saw, not of a header that came while it ran.
            (!may_have_changed_since(&path, began)).then_some(())?;
        }
        let folder = self.file.parent()?;
        std::fs::create_dir_all(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&hash(&bytes).to_le_bytes()).and_then(|()| file.write_all(&bytes)).ok()?;
        file.persist(&self.file).ok().map(drop)
    }
}

/// The files that were read, and every place where a new header would hide one of them.
fn watched(read: &[PathBuf], searched: &[&Path]) -> BTreeSet<PathBuf> {
    let beside = read.iter().filter_map(|path| path.parent());
    let folders: BTreeSet<&Path> =
        searched.iter().copied().chain(IMPLIED_FOLDERS.map(Path::new)).chain(beside).collect();
    // Clang does not say how `#include` spelt a name, so it may be any tail of the path.
    let mut names = BTreeSet::new();
    for path in read {
        names.extend(path.ancestors().skip(1).filter_map(|folder| path.strip_prefix(folder).ok()));
    }
    let places = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    places.chain(read.iter().cloned()).collect()
}
