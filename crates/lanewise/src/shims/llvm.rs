//! `llvm-as`, `llvm-dis`, `opt` and `llvm-rs-as`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result};
use lanewise_input::Input;
use lanewise_llvm::Module;
use lanewise_llvm_io::{Dialect, Form, Wrapper};

use super::{Flags, Shim, until_exit, wanted_dialect};
use crate::output;

pub const AS: Shim = Shim { name: "llvm-as", flags: "o= f disable-output", main: assemble };
pub const RS_AS: Shim = Shim { name: "llvm-rs-as", flags: "o= f disable-output target-api=", main: assemble_script };
pub const DIS: Shim = Shim { name: "llvm-dis", flags: "o= f disable-output", main: disassemble };
pub const OPT: Shim =
    Shim { name: "opt", flags: "o= f S disable-output load= kernelexp verify strip-debug passes= O0", main: optimize };

/// The first release whose RenderScript has every kind of kernel.
const DEFAULT_TARGET_API: u32 = 24;

fn read(input: &Input) -> Result<Module> {
    lanewise_llvm_io::read(&input.bytes).map_err(|error| error.in_file(&input.name()))
}

fn encode(input: &Input, module: Module, form: Form) -> Result<Vec<u8>> {
    let mut bytes = lanewise_llvm_io::write(until_exit(module), form, wanted_dialect()?)
        .map_err(|error| error.in_file(&input.name()))?;
    if form == Form::Text {
        bytes.splice(..0, format!("; ModuleID = '{}'\n", input.name().escape_debug()).into_bytes());
    }
    Ok(bytes)
}

/// `x.old` becomes `x.new`; any other name gets `.new` added.
fn renamed(path: &Path, old: &str, new: &str) -> PathBuf {
    if path.extension().is_some_and(|own| own == old) {
        path.with_extension(new)
    } else {
        path.with_added_extension(new)
    }
}

fn deliver(flags: &Flags, path: &Path, bytes: &[u8]) -> Result<()> {
    if flags.has("disable-output") {
        return Ok(());
    }
    if lanewise_llvm_io::is_bitcode(bytes)
        && path == Path::new("-")
        && !flags.has("f")
        && std::io::stdout().is_terminal()
    {
        return Err(Diagnostic::invalid("bitcode is not written to a terminal").help("name a file with -o, or add -f"));
    }
    output::write(path, bytes)
}

fn assemble(flags: &Flags) -> Result<()> {
    let input = flags.input()?;
    let bitcode = encode(&input, read(&input)?, Form::Bitcode)?;
    deliver(flags, &flags.output(|path| renamed(path, "ll", "bc")), &bitcode)
}

fn assemble_script(flags: &Flags) -> Result<()> {
    let target_api = flags.text("target-api").map_or(Ok(DEFAULT_TARGET_API), str::parse);
    let target_api = target_api.map_err(|_| Diagnostic::invalid("-target-api needs a number"))?;
    let input = flags.input()?;
    let mut module = read(&input)?;
    let dialect = wanted_dialect()?.unwrap_or(Dialect::of(&module));
    let bitcode = lanewise_llvm_io::write(&mut module, Form::Bitcode, Some(dialect))?;
    let wrapped = Wrapper { target_api, ..Wrapper::default() }.wrap(&bitcode);
    deliver(flags, &flags.output(|path| renamed(path, "ll", "bc")), &wrapped)
}

fn disassemble(flags: &Flags) -> Result<()> {
    let input = flags.input()?;
    if !lanewise_llvm_io::is_bitcode(&input.bytes) {
        return Err(Diagnostic::invalid("this is not LLVM bitcode").in_file(&input.name()));
    }
    let text = encode(&input, read(&input)?, Form::Text)?;
    deliver(flags, &flags.output(|path| renamed(path, "bc", "ll")), &text)
}

fn optimize(flags: &Flags) -> Result<()> {
    // libbcc's pass is built in, so the library need not exist.
    if let Some(plugin) =
        flags.values("load").find(|path| Path::new(path).file_name().is_none_or(|name| name != "libbcc.so"))
    {
        return Err(Diagnostic::unsupported(format!("the plug-in `{}`", plugin.display())));
    }
    let passes: Vec<&str> = flags.text("passes").into_iter().flat_map(|list| list.split(',')).collect();
    if let Some(pass) = passes.iter().find(|pass| !matches!(**pass, "verify" | "kernelexp" | "")) {
        return Err(Diagnostic::unsupported(format!("the pass `{pass}`")));
    }
    let input = flags.input()?;
    let mut module = read(&input)?;
    if flags.has("strip-debug") {
        lanewise_llvm_io::strip_debug_info(&mut module);
    }
    if flags.has("kernelexp") || passes.contains(&"kernelexp") {
        lanewise_libbcc::expand_kernels(&mut module).map_err(|error| error.in_file(&input.name()))?;
    }
    let bytes = encode(&input, module, if flags.has("S") { Form::Text } else { Form::Bitcode })?;
    deliver(flags, &flags.output(|_| "-".into()), &bytes)
}
