//! What the front end says and writes. What the code then computes is tested by the files in `tests/run`.

mod limits;
mod messages;
mod module;
mod preprocessor;

use lanewise_base::Result;
use lanewise_c::{Source, SourceOptions, compile_opencl_c};
use lanewise_llvm::Module;

const STACK_BYTES: usize = 256 << 20;

/// Returns the module and the warnings.
fn compile_source(source: Source, flags: &str) -> Result<(Module, String)> {
    let mut options = SourceOptions::default();
    for flag in flags.split_whitespace() {
        match flag.split_at(2) {
            ("-D", define) => options.defines.push(define.into()),
            ("-I", folder) => options.include_folders.push(folder.into()),
            _ => assert!(options.take_flag(flag), "{flag}"),
        }
    }
    let work = || {
        let mut log = lanewise_base::Log::default();
        compile_opencl_c(&source, &options, &mut log).map(|module| (module, log.text))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn compile(text: &str, flags: &str) -> Result<(Module, String)> {
    compile_source(Source::text(text.as_bytes()), flags)
}

#[track_caller]
fn accepts(text: &str, flags: &str) {
    match compile(text, flags) {
        Ok((_, warnings)) => assert_eq!(warnings, ""),
        Err(error) => panic!("{error}"),
    }
}

/// All that is said of a source with an error.
#[track_caller]
fn refusal(text: &str, flags: &str) -> String {
    compile(text, flags).err().unwrap_or_else(|| panic!("accepted: {text:.300}")).to_string()
}
