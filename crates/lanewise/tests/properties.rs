//! What must hold for any bytes at all. `mutations.rs` and the targets in `fuzz/` both check these.
//!
//! Each function says whether the input was accepted, and panics if a property fails.

use std::path::Path;

use lanewise_base::Result;
use lanewise_c::{Source, SourceOptions, compile_opencl_c};
use lanewise_gcn_sim::{Argument, CodeObject, Launch, Region};
use lanewise_llvm::Module;
use lanewise_llvm_io::{Dialect, Form, read, write};
use lanewise_llvm_spirv::{DebugFormat, Environment, Options, Style, to_llvm, to_spirv};
use lanewise_renderscript::SourceFile;
use lanewise_spirv::{disassemble, from_bytes, from_translator_text, to_translator_text};

/// How many values of `choice` differ in what they do with a module.
pub const CHOICES: usize = 8;

#[track_caller]
fn accepted<T>(what: &str, outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| panic!("{what} is refused: {error}"))
}

/// What is written can be read, and one more trip changes nothing.
fn comes_back(mut module: Module, form: Form, dialect: Option<Dialect>) {
    let Ok(written) = write(&mut module, form, dialect) else { return };
    let trip = |bytes: &[u8]| {
        let mut module = accepted("our own output", read(bytes));
        accepted("writing it again", write(&mut module, form, None))
    };
    let second = trip(&written);
    let third = trip(&second);
    assert!(second == third, "a trip changes the module:\n{}\n{}", second.escape_ascii(), third.escape_ascii());
}

fn translates(mut module: Module, options: &Options) {
    if let Ok(words) = to_spirv(&mut module, options) {
        accepted("our own SPIR-V", disassemble(&words));
        _ = to_llvm(&words, options);
    }
}

/// OpenCL C or a script. An error names its place, and a module is valid.
pub fn c_source(text: &[u8], choice: usize) -> bool {
    let mut options = SourceOptions::default();
    options.standard = [120, 200, 300][choice % 3];
    let path = Path::new("source");
    let module = match text.windows(15).any(|words| words == b"#pragma version") {
        true => SourceFile { path, bytes: text }.parse(&options, &mut Default::default()),
        false => compile_opencl_c(&Source::file(path, text), &options, &mut Default::default()),
    };
    match module {
        Ok(module) => accepted("our own module", lanewise_llvm_io::check(&module)),
        Err(error) => {
            assert!(error.place().is_known(), "{error}");
            return false;
        }
    }
    true
}

/// LLVM text or bitcode.
pub fn llvm(bytes: &[u8], choice: usize) -> bool {
    let Ok(module) = read(bytes) else { return false };
    let every_extension = vec![("all".to_owned(), true)];
    match choice % CHOICES {
        0 => comes_back(module, Form::Text, None),
        1 => comes_back(module, Form::Bitcode, None),
        2 => comes_back(module, Form::Bitcode, Some(Dialect::V7)),
        3 => comes_back(module, Form::Text, Some(Dialect::V14)),
        4 => comes_back(module, Form::Bitcode, Some(Dialect::V22)),
        5 => translates(module, &Options::for_drivers()),
        6 => translates(module, &Options::default()),
        _ => translates(
            module,
            &Options { extensions: every_extension, debug_format: DebugFormat::Shader200, ..Options::default() },
        ),
    }
    true
}

fn spirv_words(words: &[u32], choice: usize) -> bool {
    let environment = [Environment::OpenCl12, Environment::OpenCl20, Environment::Friendly].get(choice % 4).copied();
    let options = Options { environment, style: environment.is_none().then_some(Style::Native), ..Options::default() };
    match to_llvm(words, &options) {
        Ok(module) if choice % CHOICES < 4 => comes_back(module, Form::Bitcode, None),
        Ok(module) => translates(module, &options),
        Err(error) => {
            assert!(error.place().is_known(), "no place: {error}");
            return false;
        }
    }
    true
}

pub fn spirv(bytes: &[u8], choice: usize) -> bool {
    let Ok(words) = from_bytes(bytes) else { return false };
    assert_eq!(disassemble(&words).is_ok(), to_translator_text(&words).is_ok());
    spirv_words(&words, choice)
}

/// The Khronos translator's text form.
pub fn spirv_text(bytes: &[u8], choice: usize) -> bool {
    from_translator_text(bytes).is_ok_and(|words| spirv_words(&words, choice))
}

/// Loads an AMD code object, and runs its first kernel briefly with one buffer for every pointer.
pub fn code_object(bytes: &[u8]) -> bool {
    const ADDRESS: u64 = 1 << 20;
    let Ok(mut code) = CodeObject::load(bytes) else { return false };
    let Some(kernel) = code.kernels.first().cloned() else { return false };
    let argument = |kind: &str| match kind {
        "global_buffer" => Some(Argument::Bytes(ADDRESS.to_le_bytes().into())),
        "dynamic_shared_pointer" => Some(Argument::Local(1024)),
        _ => (!kind.starts_with("hidden_")).then(|| Argument::Bytes(vec![4, 0, 0, 0])),
    };
    let launch = Launch {
        kernel: &kernel.name,
        arguments: &kernel.parameters.iter().filter_map(|parameter| argument(&parameter.kind)).collect::<Vec<_>>(),
        dimensions: 1,
        global_size: [4, 1, 1],
        group_size: [4, 1, 1],
        global_offset: [0; 3],
        instruction_limit: 1000,
    };
    code.run(&launch, &mut [Region { address: ADDRESS, bytes: &mut [0; 4096], writable: true }]).is_ok()
}
