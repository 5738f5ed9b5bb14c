//! Entries on disk that spare a later process the work of compiling.
//!
//! An entry is written whole and then renamed, so processes need no lock. It starts with a hash of its key and its
//! contents, so a damaged or misplaced one is a miss, which the caller then replaces. Every failure is a miss too.

mod key;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use lanewise_base::Trace;
use lanewise_system::{self as system, PrivateFolder};

pub use key::Key;

/// Each of the 16 folders is kept within these, so that a store looks at few files.
const FOLDER_LIMITS: Limits = Limits { bytes: 32 << 20, files: 256 };

#[derive(Clone, Copy)]
struct Limits {
    bytes: u64,
    files: usize,
}

pub struct Cache {
    root: PathBuf,
    build: &'static [u8],
    limits: Limits,
}

static OF_USER: LazyLock<Option<Cache>> = LazyLock::new(|| {
    let folder = match std::env::var_os("LANEWISE_CACHE").filter(|value| !value.is_empty()) {
        _ if Trace::get().needs_passes() || system::has_borrowed_rights() => return None,
        Some(value) if value == "off" => return None,
        // The host may change its working folder.
        Some(value) => std::path::absolute(value).ok()?,
        None => system::cache_home()?.join("lanewise"),
    };
    Some(Cache { root: folder.join("code"), build: system::build_id()?, limits: FOLDER_LIMITS })
});

impl Cache {
    pub fn of_user() -> Option<&'static Cache> {
        OF_USER.as_ref()
    }

    /// No other build of Lanewise makes this key.
    pub fn key(&self, what: impl Hash) -> Key {
        Key::of((self.build, what))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let (folder, name) = self.place(key);
        let mut file = PrivateFolder::open(&folder).ok()?.open_file(&name).ok()?;
        let mut seal = [0; Key::BYTES];
        let mut contents = Vec::new();
        file.read_exact(&mut seal).ok()?;
        (&file).take(self.limits.bytes).read_to_end(&mut contents).ok()?;
        _ = file.set_modified(SystemTime::now());
        (seal == key.seal(&contents)).then_some(contents)
    }

    pub fn put(&self, key: Key, contents: &[u8]) {
        if (Key::BYTES + contents.len()) as u64 <= self.limits.bytes.min(system::largest_file()) {
            _ = self.write(key, contents);
        }
    }

    fn place(&self, key: Key) -> (PathBuf, String) {
        let name = key.to_string();
        (self.root.join(&name[..1]), name)
    }

    fn write(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        let (folder, name) = self.place(key);
        let folder = PrivateFolder::create(&folder)?;
        let draft = format!("{name}.{:x}", RandomState::new().hash_one(std::process::id()));
        let written = folder.create_file(&draft)?.write_all(&[&key.seal(contents), contents].concat());
        written.and_then(|()| folder.rename(&draft, &name)).inspect_err(|_| _ = folder.remove(&draft))?;
        self.trim(&folder)
    }

    /// Removes what was used longest ago, which in time includes the drafts of writers that were killed.
    fn trim(&self, folder: &PrivateFolder) -> io::Result<()> {
        let mut files = folder.list()?;
        files.retain(|file| file.name.split('.').next().is_some_and(Key::is_spelled_by));
        files.sort_by_key(|file| Reverse(file.last_use));
        let mut bytes = 0;
        for (newer, file) in files.iter().enumerate() {
            bytes += file.bytes;
            if bytes > self.limits.bytes || newer >= self.limits.files {
                // Another process may have been quicker.
                _ = folder.remove(&file.name);
            }
        }
        Ok(())
    }
}
