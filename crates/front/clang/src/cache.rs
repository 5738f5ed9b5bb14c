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

use lanewise_base::{Result, decode_text};

use crate::Clang;

const FORMAT: &[u8] = b"lanewise clang cache 3";
/// The key picks one of this many files, which bounds the cache without any bookkeeping.
const SLOTS: u64 = 1 << 13;
/// File times come from a clock that can lag the one we read by a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// Where clang looks unasked. It seeks its own header for OpenCL C in the working folder first.
const IMPLIED_FOLDERS: [&str; 3] = ["", "/usr/local/include", "/usr/include"];

/// All that decides the output of a run of clang, apart from the files that it reads.
pub struct Job<'a> {
    pub clang: &'a Clang,
    pub args: &'a [OsString],
    pub source: &'a [u8],
    /// Where clang looks for headers.
    pub searched: &'a [&'a Path],
}

impl Job<'_> {
    /// Gives the output of an earlier run if that still holds, and else that of `run`. Either way, what clang said goes
    /// to `log`. `files_read` finds in an output the files that it came from; without them nothing is kept.
    pub fn cached(
        &self,
        log: &mut String,
        run: impl FnOnce(&mut String) -> Result<Vec<u8>>,
        files_read: impl FnOnce(&[u8]) -> Option<Vec<PathBuf>>,
    ) -> Result<Vec<u8>> {
        let Some(cache) = Cache::open(self.clang, self.args, self.source) else { return run(log) };
        if let Some(entry) = cache.get() {
            log.push_str(&entry.log);
            return Ok(entry.output);
        }
        let began = SystemTime::now();
        let log_start = log.len();
        let output = run(log)?;
        let entry = Entry { output, log: log[log_start..].to_owned() };
        if let Some(read) = files_read(&entry.output) {
            cache.put(&entry, &read, self.searched, began);
        }
        Ok(entry.output)
    }
}

struct Entry {
    output: Vec<u8>,
    log: String,
}

struct Cache {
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
    fn open(clang: &Clang, args: &[OsString], source: &[u8]) -> Option<Cache> {
        let mut key = Vec::new();
        for field in [FORMAT, clang.path().as_os_str().as_encoded_bytes(), &fingerprint(clang.path())] {
            push_field(&mut key, field);
        }
        push_field(&mut key, &clang.version().to_le_bytes());
        push_field(&mut key, std::env::current_dir().ok()?.as_os_str().as_encoded_bytes());
        args.iter().for_each(|arg| push_field(&mut key, arg.as_encoded_bytes()));
        push_field(&mut key, source);
        if is_volatile(&key) {
            return None;
        }
        let file = folder()?.join(format!("{:04x}", hash(&key) % SLOTS));
        Some(Cache { file, key })
    }

    fn get(&self) -> Option<Entry> {
        let bytes = std::fs::read(&self.file).ok()?;
        let (checksum, mut rest) = bytes.split_first_chunk()?;
        if u64::from_le_bytes(*checksum) != hash(rest) || take_field(&mut rest)? != self.key {
            return None;
        }
        let log = take_field(&mut rest)?;
        let output = take_field(&mut rest)?;
        while !rest.is_empty() {
            let path = Path::new(str::from_utf8(take_field(&mut rest)?).ok()?);
            if take_field(&mut rest)? != fingerprint(path) {
                return None;
            }
        }
        Some(Entry { output: output.to_vec(), log: String::from_utf8(log.to_vec()).ok()? })
    }

    /// `read` is what clang read after the time `began`, and `searched` where it looked for headers.
    /// A cache that cannot be written only costs time, so failures pass in silence.
    fn put(&self, entry: &Entry, read: &[PathBuf], searched: &[&Path], began: SystemTime) -> Option<()> {
        let mut bytes = Vec::new();
        for field in [&self.key, entry.log.as_bytes(), &entry.output] {
            push_field(&mut bytes, field);
        }
        for path in read {
            if is_volatile(&std::fs::read(path).ok()?) {
                return None;
            }
        }
        for path in watched(read, searched) {
            push_field(&mut bytes, path.to_str()?.as_bytes());
            push_field(&mut bytes, &fingerprint(&path));
            // The fingerprint must be of what clang saw, not of a header that came while it ran.
            if may_have_changed_since(&path, began) {
                return None;
            }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_holds_until_a_header_changes_or_is_hidden() {
        let folder = tempfile::tempdir().unwrap();
        let earlier_folder = folder.path().join("first");
        std::fs::create_dir(&earlier_folder).unwrap();
        let header = folder.path().join("a.h");
        std::fs::write(&header, "int a;").unwrap();
        let cache = Cache { file: folder.path().join("entry"), key: b"key".to_vec() };
        let entry = Entry { output: b"module".to_vec(), log: "warning".into() };
        let put = |began| cache.put(&entry, std::slice::from_ref(&header), &[&earlier_folder], began);
        let later = SystemTime::now() + Duration::from_secs(60);

        assert!(put(UNIX_EPOCH).is_none(), "the header came while clang ran");
        put(later).unwrap();
        assert_eq!(cache.get().unwrap().output, b"module");
        assert!(Cache { file: cache.file.clone(), key: b"other".to_vec() }.get().is_none());

        std::fs::write(&header, "long a;").unwrap();
        assert!(cache.get().is_none());

        put(later).unwrap();
        std::fs::write(earlier_folder.join("a.h"), "").unwrap();
        assert!(cache.get().is_none());
    }
}
