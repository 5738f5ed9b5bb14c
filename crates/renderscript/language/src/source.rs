//! A script's source to an LLVM module with the SDK's export metadata. Clang runs twice: to preprocess, then to parse.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Kind, Result, Trace, decode_text};
use lanewise_clang::{Clang, Job, LENIENCE, SourceOptions, as_operand, joined};
use lanewise_llvm::Module;

use crate::{Dialect, Exports, SOURCE_TRIPLE, prelude};

const COMMON_FLAGS: &str = "-cc1 -o - -std=gnu99 -ffreestanding -fno-builtin -fnative-half-type -fgnuc-version=4.2.1 \
                            -disable-free -ferror-limit 19 -Wno-unknown-warning-option";
/// Full debug information gives the types of what is exported. Reductions name functions that nothing calls. The SDK's
/// compiler cleared local objects.
const PARSER_FLAGS: &str = "-x cpp-output - -emit-llvm -O1 -disable-llvm-passes -disable-llvm-verifier \
                            -disable-lifetime-markers -relaxed-aliasing -debug-info-kind=limited -femit-all-decls \
                            -fdebug-compilation-dir=. -flax-vector-conversions=none -ffp-contract=off -fwrapv \
                            -ftrivial-auto-var-init=zero -Werror=implicit-function-declaration -fno-caret-diagnostics";
/// Where the SDK's headers seem to be. No such folder is read.
const HEADER_FOLDER: &str = "/<RenderScript>";

fn arguments(clang: &Clang, more: &str) -> Vec<OsString> {
    let half =
        if clang.version() < 16 { "-fallow-half-arguments-and-returns" } else { "-fnative-half-arguments-and-returns" };
    COMMON_FLAGS
        .split_whitespace()
        .chain([half, "-triple", SOURCE_TRIPLE])
        .chain(more.split_whitespace())
        .map(Into::into)
        .collect()
}

/// `searched` is where clang looks for headers.
fn run_cached(args: &[OsString], text: &[u8], searched: &[&Path], log: &mut String) -> Result<Vec<u8>> {
    let clang = Clang::find()?;
    let run = |log: &mut String| clang.run(args, text, log).map_err(name_unsupported);
    Job { clang, args, source: text, searched }.cached(log, run, |output| Some(included(output)))
}

/// Clang calls a part of the API that the prelude lacks undeclared.
fn name_unsupported(error: Diagnostic) -> Diagnostic {
    let name = error.message().split('\'').nth(1).unwrap_or_default();
    let (more, help) = match name {
        "rsAllocationIoSend" | "rsAllocationIoReceive" => ("", "call `ioSend` or `ioReceive` from Java"),
        "rsGetDt" => ("", "keep the last `rsUptimeNanos()` in a variable, and subtract it"),
        _ if prelude::is_graphics(name) => (
            ", which belongs to RenderScript's graphics API",
            "nothing of rs_graphics.rsh is supported; draw with OpenGL ES or Vulkan",
        ),
        _ => return error,
    };
    Diagnostic::unsupported(format!("`{name}`{more}")).at(error.place().clone()).help(help)
}

/// The files that preprocessed text enters, by its lines `# 1 "NAME" 1`.
fn included(text: &[u8]) -> Vec<PathBuf> {
    let name = |line: &[u8]| {
        let mut rest = line.strip_prefix(b"# 1 \"")?.strip_suffix(b"\" 1")?;
        let mut name = Vec::new();
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', a @ b'0'..=b'3', b, c, ..] => ((a & 3) << 6 | (b & 7) << 3 | c & 7, 4),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', other, ..] => (other, 2),
                _ => (rest[0], 1),
            };
            name.push(byte);
            rest = &rest[length..];
        }
        Some(PathBuf::from(OsString::from_vec(name))).filter(|path| path.is_file())
    };
    let mut files: Vec<PathBuf> = text.split(|&byte| byte == b'\n').filter_map(name).collect();
    files.sort();
    files.dedup();
    files
}

fn stated_level(options: &SourceOptions) -> Option<u32> {
    options.defines.iter().rev().find_map(|define| define.strip_prefix("RS_VERSION=")?.parse().ok())
}

/// The arguments that make the SDK's headers empty and define its macros.
fn preprocessor_arguments(options: &SourceOptions) -> Result<Vec<OsString>> {
    let mut args = arguments(Clang::find()?, "-E -x c -nostdsysteminc -nobuiltininc -Wno-macro-redefined");
    args.extend(["-isystem", HEADER_FOLDER].map(Into::into));
    for header in prelude::EMPTY_HEADERS.split_whitespace() {
        args.extend(["-remap-file".into(), format!("{HEADER_FOLDER}/{header};/dev/null").into()]);
    }
    args.extend(prelude::macros().iter().map(|define| joined("-D", define)));
    args.push(format!("-DRS_VERSION={}", prelude::API_LEVELS[0]).into());
    args.extend(options.preprocessor_arguments());
    Ok(args)
}

/// Gives LLVM text, for the newest API level at which the script parses. If there is none, the error is the newest's.
fn parse_at_some_level(dialect: &Dialect, options: &SourceOptions, log: &mut String) -> Result<Vec<u8>> {
    let mut args = arguments(Clang::find()?, PARSER_FLAGS);
    args.extend(LENIENCE.map(Into::into));
    args.extend(options.clang_flags.iter().filter(|flag| !flag.starts_with("-cl-")).map(Into::into));
    let levels = stated_level(options).map_or(prelude::API_LEVELS.to_vec(), |level| vec![level]);
    let mut preludes: Vec<String> = levels.iter().map(|&level| prelude::prelude(level, &dialect.names)).collect();
    preludes.dedup();

    let mut first_failure = None;
    for prelude in preludes {
        let mut said = String::new();
        match run_cached(&args, &[prelude.as_bytes(), &dialect.text].concat(), &[], &mut said) {
            Ok(text) => {
                log.push_str(&said);
                return Ok(text);
            }
            Err(error) if error.kind() == Kind::Environment => return Err(error),
            Err(error) => _ = first_failure.get_or_insert((error, said)),
        }
    }
    let (error, said) = first_failure.expect("there is a level");
    log.push_str(&said);
    Err(error)
}

/// A script's text, and the path that messages call it by. The file need not exist.
#[derive(Clone, Copy)]
pub struct SourceFile<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

impl SourceFile<'_> {
    fn name(self) -> String {
        self.path.display().to_string()
    }

    fn preprocess(self, options: &SourceOptions, log: &mut String) -> Result<Vec<u8>> {
        let mut args = preprocessor_arguments(options)?;
        let home = self.path.parent().unwrap_or(Path::new(""));
        let searched = options.searched_folders(home);
        let is_on_disk = self.path.is_file() && std::fs::read(self.path).is_ok_and(|bytes| bytes == self.bytes);
        if is_on_disk {
            args.push(as_operand(self.path));
            return run_cached(&args, &decode_text(self.bytes), &searched, log);
        }
        args.extend(["-iquote".into(), Path::new(".").join(home).into(), "-".into()]);
        let name: String = self.name().bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let text = [format!("#line 1 \"{name}\"\n").into_bytes(), decode_text(self.bytes)].concat();
        run_cached(&args, &text, &searched, log)
    }

    /// The files that the script includes.
    pub fn headers(self, options: &SourceOptions) -> Result<Vec<PathBuf>> {
        self.preprocess(options, &mut String::new()).map(|text| included(&text))
    }

    /// Clang's warnings and errors go to `log`.
    pub fn parse(self, options: &SourceOptions, log: &mut String) -> Result<Module> {
        let name = self.name();
        let mut dialect = Dialect::read(&self.preprocess(options, log)?);
        if !dialect.pragmas.iter().any(|(key, _)| key == "version" || key == "java_package_name") {
            let error = Diagnostic::invalid("this is not RenderScript: it has no `#pragma version(1)`");
            return Err(error.in_file(&name));
        }
        // Filterscript is always relaxed.
        if self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fs")) {
            dialect.pragmas.push(("rs_fp_relaxed".into(), String::new()));
        }
        let text = parse_at_some_level(&dialect, options, log)?;
        let read = Trace::get().timed("read", || lanewise_llvm_io::read(&text));
        let mut module = read.map_err(|error| error.in_file(&format!("clang's output for {name}")))?;
        let exports = Exports::of_source(&dialect, &module).map_err(|error| error.in_file(&name))?;
        exports.write(&mut module);
        Ok(module)
    }
}
