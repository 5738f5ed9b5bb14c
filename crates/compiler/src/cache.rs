//! Clang's output, kept on disk. An entry is one file that appears by a rename, so processes need no lock.
//!
//! An entry is a checksum and then fields, each with its length: the whole key, the log, the output, and a path and
//! a fingerprint for every file that could change the result. Whatever does not match is a miss and is overwritten.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Clang;

const FORMAT: &[u8] = b"lanewise clang cache 1";
/// The key picks one of this many files, which bounds the cache without any bookkeeping.
const SLOTS: u64 = 1 << 13;
/// File times come from a clock that can lag the one we read by a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);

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
    use std::os::unix::fs::MetadataExt;
    let Ok(file) = path.metadata() else { return Vec::new() };
    [file.len() as i64, file.ino() as i64, file.ctime(), file.ctime_nsec()].map(i64::to_le_bytes).concat()
}

/// Text whose meaning depends on more than the files that clang lists.
fn is_volatile(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    ["__TIME", "__DATE__", "__has_include"].iter().any(|word| text.contains(word))
}

/// These change only with clang.
pub fn is_clangs_header(path: &Path) -> bool {
    path.ends_with("opencl-c-base.h") || path.ends_with("opencl-c.h")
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
        let read: Vec<&Path> = read.iter().map(PathBuf::as_path).filter(|path| !is_clangs_header(path)).collect();
        for path in &read {
            let changed = std::os::unix::fs::MetadataExt::ctime(&path.metadata().ok()?);
            let maybe_since = UNIX_EPOCH + Duration::from_secs(changed as u64 + 1) + CLOCK_TICK > began;
            (!maybe_since && !is_volatile(&std::fs::read(path).ok()?)).then_some(())?;
        }
        for path in watched(&read, searched) {
            push_field(&mut bytes, path.to_str()?.as_bytes());
            push_field(&mut bytes, &fingerprint(&path));
        }
        let folder = self.file.parent()?;
        std::fs::create_dir_all(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&hash(&bytes).to_le_bytes()).and_then(|()| file.write_all(&bytes)).ok()?;
        file.persist(&self.file).ok().map(drop)
    }
}

/// The files that were read, and every place where a new header would hide one of them.
fn watched(read: &[&Path], searched: &[&Path]) -> BTreeSet<PathBuf> {
    let plain = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
    let beside = read.iter().filter_map(|path| path.parent());
    let folders: BTreeSet<PathBuf> = searched.iter().copied().chain(beside).map(plain).collect();
    let mut paths: BTreeSet<PathBuf> = read.iter().map(|path| plain(path)).collect();
    for path in paths.clone() {
        for name in folders.iter().filter_map(|folder| path.strip_prefix(folder).ok()) {
            paths.extend(folders.iter().map(|folder| folder.join(name)));
        }
    }
    paths
}
