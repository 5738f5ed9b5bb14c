//! Parses and checks OpenCL C, and writes nothing: what `clang -fsyntax-only` does. `bench/parse_speed.py` times it.
//!
//! `parse FILE [-DNAME=VALUE] [-IFOLDER] [-cl-std=CL2.0] ...`

use std::path::Path;
use std::process::ExitCode;

use lanewise_c::{Language, Source, SourceOptions};

const STACK_BYTES: usize = 256 << 20;

fn parse(arguments: &[String]) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (file, flags) = arguments.split_first().ok_or("name a file")?;
    let mut options = SourceOptions::default();
    for flag in flags {
        match flag.split_at_checked(2) {
            Some(("-D", define)) => options.defines.push(define.into()),
            Some(("-I", folder)) => options.include_folders.push(folder.into()),
            _ if options.take_flag(flag) => {}
            _ => return Err(format!("unknown option `{flag}`").into()),
        }
    }
    let unit = Source::file(Path::new(file), &std::fs::read(file)?).parse(&Language::opencl(&options), &options)?;
    eprint!("{}", unit.log.text);
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || parse(&arguments));
    match worker.expect("a thread can be started").join().expect("the parser does not panic") {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
