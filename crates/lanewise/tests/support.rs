//! Runs the command in a folder of its own.

use std::path::PathBuf;
use std::process::Command;

pub struct Folder(tempfile::TempDir);

pub struct Finished {
    pub status: Option<i32>,
    pub out: String,
    pub errors: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// A raw file as 32-bit integers.
    pub fn ints(&self, name: &str) -> Vec<i32> {
        self.read(name).as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).collect()
    }

    /// `words` are the arguments, between spaces, after any `NAME=VALUE` for the environment.
    pub fn lanewise(&self, words: &str) -> Finished {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanewise"));
        command.current_dir(self.0.path()).env_remove("LANEWISE_DEVICE");
        let mut words = words.split_whitespace().peekable();
        while let Some((name, value)) = words.next_if(|word| word.contains('=')).and_then(|word| word.split_once('=')) {
            command.env(name, value);
        }
        let done = command.args(words).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Finished { status: done.status.code(), out: text(&done.stdout), errors: text(&done.stderr) }
    }

    /// Runs another program, or a shim in `bin`, and returns its standard output.
    #[track_caller]
    pub fn tool(&self, words: &str) -> String {
        let (program, rest) = words.split_once(' ').unwrap_or((words, ""));
        let program = if program.contains('/') { self.path(program) } else { program.into() };
        let done = Command::new(program).args(rest.split_whitespace()).current_dir(self.0.path()).output().unwrap();
        assert!(done.status.success(), "{words}\n{}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8_lossy(&done.stdout).into_owned()
    }

    /// Copies in each benchmark kernel in turn, as `k.cl`.
    pub fn for_each_benchmark(&self, mut check: impl FnMut()) {
        let kernels = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../bench/kernels")).unwrap();
        let count = kernels
            .map(|entry| self.write("k.cl", std::fs::read(entry.unwrap().path()).unwrap()))
            .map(|()| check())
            .count();
        assert!(count > 10);
    }

    /// Returns the standard output.
    #[track_caller]
    pub fn succeeds(&self, words: &str) -> String {
        let done = self.lanewise(words);
        assert_eq!(done.status, Some(0), "{words}\n{}", done.errors);
        done.out
    }

    /// Status 1, a short message with all of `parts`, and no file named `out...`.
    #[track_caller]
    pub fn fails(&self, words: &str, parts: &[&str]) {
        let Finished { status, errors, .. } = self.lanewise(words);
        assert_eq!(status, Some(1), "{words}\n{errors}");
        assert!(parts.iter().all(|part| errors.contains(part)) && errors.len() < 800, "{words}\n{errors}");
        let mut names = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!names.any(|name| name.to_string_lossy().starts_with("out")), "{words} left a file");
    }
}
