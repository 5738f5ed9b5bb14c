//! `rs2spirv`, and the script that RSoV's tests drive it with.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::compile_script_for_rsov;
use lanewise_input::{Input, read_ir};

use super::{Flags, Shim};
use crate::output;

pub const SHIM: Shim = Shim { name: "rs2spirv", flags: "o=", main: translate };
pub const TEST_DRIVER: Shim = Shim { name: "rs2spirv_lit_driver.sh", flags: "", main: translate_and_show };

fn compile(input: &Input) -> Result<Vec<u8>> {
    let shader = read_ir(&input.bytes).and_then(|module| compile_script_for_rsov(&module, &input.name()));
    Ok(shader.map_err(|error| error.in_file(&input.name()))?.bytes())
}

fn translate(flags: &Flags) -> Result<()> {
    output::write(&flags.output(|path| path.with_extension("spv")), &compile(&flags.input()?)?)
}

/// Like the original, it leaves the module in `driver_out`, has `spirv-val` judge it and prints `spirv-dis`'s text.
fn translate_and_show(flags: &Flags) -> Result<()> {
    let (input, folder) = (flags.input()?, Path::new("driver_out"));
    let (bytes, path) =
        (compile(&input)?, folder.join(input.path.file_name().unwrap_or_default()).with_extension("spv"));
    std::fs::create_dir_all(folder)
        .map_err(|error| Diagnostic::environment(format!("cannot make `driver_out`: {error}")))?;
    output::write(&path, &bytes)?;
    run("spirv-val", &["--target-env", "vulkan1.1", "--scalar-block-layout"], &path)?;
    run("spirv-dis", &["--no-color"], &path)
}

fn run(tool: &str, flags: &[&str], module: &Path) -> Result<()> {
    match Command::new(tool).args(flags.iter().map(OsStr::new)).arg(module).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Diagnostic::environment(format!("{tool} failed: {status}"))),
        Err(error) => Err(Diagnostic::environment(format!("cannot run {tool}: {error}")).help("install spirv-tools")),
    }
}
