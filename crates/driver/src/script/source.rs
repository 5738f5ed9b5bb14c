//! A script's source to an LLVM module with the SDK's export metadata. Clang runs twice: to preprocess, then to parse.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Kind, Result, decode_text};
use lanewise_llvm::Module;
use lanewise_renderscript::{Dialect, Exports, SOURCE_TRIPLE, prelude};

use crate::cache::{Cache, Entry};
use crate::opencl_c::{LENIENCE, as_operand, joined, preprocessor_arguments};
use crate::{BuildOptions, Clang, Input, read_ir};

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
    let cache = Cache::open(clang, args, text);
    if let Some(entry) = cache.as_ref().and_then(Cache::get) {
        log.push_str(&entry.log);
        return Ok(entry.output);
    }
    let (began, start) = (std::time::SystemTime::now(), log.len());
    let output = clang.run(args, text, log).map_err(name_unsupported)?;
    let entry = Entry { output, log: log[start..].to_owned() };
    cache.and_then(|cache| cache.put(&entry, &included(&entry.output), searched, began));
    Ok(entry.output)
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
        let (mut rest, mut name) = (line.strip_prefix(b"# 1 \"")?.strip_suffix(b"\" 1")?, Vec::new());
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

fn stated_level(options: &BuildOptions) -> Option<u32> {
    options.defines.iter().rev().find_map(|define| define.strip_prefix("RS_VERSION=")?.parse().ok())
}

fn preprocess(input: &Input, options: &BuildOptions, log: &mut String) -> Result<Vec<u8>> {
    let mut args = arguments(Clang::find()?, "-E -x c -nostdsysteminc -nobuiltininc -Wno-macro-redefined");
    args.extend(["-isystem", HEADER_FOLDER].map(Into::into));
    for header in prelude::EMPTY_HEADERS.split_whitespace() {
        args.extend(["-remap-file".into(), format!("{HEADER_FOLDER}/{header};/dev/null").into()]);
    }
    args.extend(prelude::macros().iter().map(|define| joined("-D", define)));
    args.push(format!("-DRS_VERSION={}", prelude::API_LEVELS[0]).into());
    args.extend(preprocessor_arguments(options));
    let home = input.path.parent().unwrap_or(Path::new(""));
    let searched: Vec<&Path> = options.include_folders.iter().map(PathBuf::as_path).chain([home]).collect();
    if input.path.is_file() && std::fs::read(&input.path).is_ok_and(|bytes| bytes == input.bytes) {
        args.push(as_operand(&input.path));
        return run_cached(&args, &decode_text(&input.bytes), &searched, log);
    }
    args.extend(["-iquote".into(), Path::new(".").join(home).into(), "-".into()]);
    let name: String = input.name().bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let text = [format!("#line 1 \"{name}\"\n").into_bytes(), decode_text(&input.bytes)].concat();
    run_cached(&args, &text, &searched, log)
}

pub fn headers(input: &Input, options: &BuildOptions) -> Result<Vec<PathBuf>> {
    preprocess(input, options, &mut String::new()).map(|text| included(&text))
}

/// Takes the newest API level at which the script parses. If there is none, the error is that of the newest.
pub fn parse(input: &Input, options: &BuildOptions, log: &mut String) -> Result<Module> {
    let mut dialect = Dialect::read(&preprocess(input, options, log)?);
    if !dialect.pragmas.iter().any(|(key, _)| key == "version" || key == "java_package_name") {
        return Err(
            Diagnostic::invalid("this is not RenderScript: it has no `#pragma version(1)`").in_file(&input.name())
        );
    }
    // Filterscript is always relaxed.
    dialect.pragmas.extend(input.has_extension(&["fs"]).then(|| ("rs_fp_relaxed".into(), String::new())));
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
                let mut module =
                    read_ir(&text).map_err(|x| x.in_file(&format!("clang's output for {}", input.name())))?;
                Exports::of_source(&dialect, &module).map_err(|x| x.in_file(&input.name()))?.write(&mut module);
                return Ok(module);
            }
            Err(error) if error.kind() == Kind::Environment => return Err(error),
            Err(error) => _ = first_failure.get_or_insert((error, said)),
        }
    }
    let (error, said) = first_failure.expect("there is a level");
    log.push_str(&said);
    Err(error)
}
