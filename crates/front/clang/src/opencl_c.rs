//! OpenCL C to LLVM text, through clang's front end and the cache.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use lanewise_base::{Diagnostic, Result};

use crate::depfile::prerequisites;
use crate::{Clang, Job, LENIENCE, SourceOptions, as_operand, joined};

/// The language extensions that every device has.
pub const EXTENSIONS: [&str; 10] = [
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_3d_image_writes",
];

/// What OpenCL C 3.0 calls the same abilities.
const FEATURES: [&str; 4] = ["__opencl_c_fp64", "__opencl_c_int64", "__opencl_c_images", "__opencl_c_3d_image_writes"];

/// `-O1` makes clang emit the bodies of `inline` functions. The other flags keep out of the output what we would only
/// skip, lifetime markers above all: their clean-up blocks tangle every `break` and `return`.
const FLAGS: &str = "-cc1 -x cl -emit-llvm -o - -O1 -disable-llvm-passes -disable-llvm-verifier -disable-free \
                     -disable-lifetime-markers -relaxed-aliasing -debug-info-kind=line-tables-only \
                     -finclude-default-header -fdeclare-opencl-builtins -cl-kernel-arg-info -ffp-contract=on \
                     -fgnuc-version=4.2.1 -ferror-limit 19 -Wno-unknown-warning-option \
                     -fdebug-compilation-dir=. -D__OPENCL_VERSION__=120";

const RULE: &str = ";lanewise-headers:";

#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A file and what it holds. Its folder is searched for headers first.
    File(&'a Path, &'a [u8]),
    /// Text, which messages call `<stdin>`, and the headers that `clCompileProgram` was given, with their names.
    Text(&'a [u8], &'a [(String, Vec<u8>)]),
}

/// Returns LLVM text. Clang's warnings and errors go to `log`.
pub fn parse_opencl_c(source: Source, options: &SourceOptions, log: &mut String) -> Result<Vec<u8>> {
    let mut output = module_and_rule(source, options, log)?;
    output.truncate(start_of_rule(&output));
    Ok(output)
}

/// The end, if there is no rule.
fn start_of_rule(output: &[u8]) -> usize {
    output.windows(RULE.len()).rposition(|part| part == RULE.as_bytes()).unwrap_or(output.len())
}

fn rule_in(output: &[u8]) -> Option<&[u8]> {
    output[start_of_rule(output)..].strip_prefix(RULE.as_bytes())
}

fn module_and_rule(source: Source, options: &SourceOptions, log: &mut String) -> Result<Vec<u8>> {
    let clang = Clang::find()?;
    let mut args = arguments(options);
    let (text, home) = match source {
        Source::File(path, text) => {
            args.push(as_operand(path));
            (text, path.parent().unwrap_or(Path::new("")))
        }
        Source::Text(text, headers) => {
            args.push("-".into());
            if !headers.is_empty() {
                let folder = write_headers(headers)?;
                args.insert(1, joined("-I", folder.path()));
                return clang.run(&args, text, log);
            }
            (text, Path::new(""))
        }
    };
    let run = |log: &mut String| {
        // The list of headers follows the module, as a make rule whose target is an LLVM comment.
        let listing = ["-sys-header-deps", "-MT", RULE.trim_end_matches(':'), "-dependency-file", "-"];
        let args = [&args[..], &listing.map(OsString::from)].concat();
        match source {
            Source::File(..) => clang.run(&args, &[], log),
            Source::Text(..) => clang.run(&args, text, log),
        }
    };
    let files_read = |output: &[u8]| Some(prerequisites(str::from_utf8(rule_in(output)?).ok()?));
    let job = Job { clang, args: &args, source: text, searched: &options.searched_folders(home) };
    job.cached(log, run, files_read)
}

/// The headers that a file includes, without clang's own.
pub fn headers_of_opencl_c(source: Source, options: &SourceOptions) -> Result<Vec<PathBuf>> {
    let output = module_and_rule(source, options, &mut String::new())?;
    let mut files = prerequisites(&String::from_utf8_lossy(rule_in(&output).unwrap_or_default()));
    files.retain(|file| !file.ends_with("opencl-c-base.h") && !file.ends_with("opencl-c.h"));
    Ok(files.split_off(files.len().min(1)))
}

fn arguments(options: &SourceOptions) -> Vec<OsString> {
    let mut args: Vec<OsString> = FLAGS.split_whitespace().map(Into::into).collect();
    args.extend(["-triple".into(), options.triple.as_str().into()]);
    if !options.clang_flags.iter().any(|flag| flag.starts_with("-cl-std=")) {
        args.push("-cl-std=CL1.2".into());
    }
    if !options.clang_flags.iter().any(|flag| flag == "-Werror") {
        args.extend(LENIENCE.map(Into::into));
    }
    args.push(format!("-cl-ext=-all,+{},+{}", EXTENSIONS.join(",+"), FEATURES.join(",+")).into());
    args.extend(options.clang_flags.iter().map(Into::into));
    args.extend(options.preprocessor_arguments());
    args
}

fn temporary_file_error(error: std::io::Error) -> Diagnostic {
    Diagnostic::environment(format!("cannot write a temporary file: {error}"))
}

fn write_headers(headers: &[(String, Vec<u8>)]) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir().map_err(temporary_file_error)?;
    // Backwards, since the first of two headers with one name counts.
    for (name, text) in headers.iter().rev() {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(Diagnostic::invalid(format!("the header name `{name}` is absolute or has `..` in it")));
        }
        let path = folder.path().join(name);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(temporary_file_error)?;
        std::fs::write(path, text).map_err(temporary_file_error)?;
    }
    Ok(folder)
}
