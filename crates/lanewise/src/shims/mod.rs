//! Stand-ins for other projects' tools, with their flags, default output names and exit statuses.

mod bcc;
mod bcinfo;
mod flags;
mod llc;
mod llvm;
mod rs2spirv;
mod spirv;
mod spirv_constants;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm_io::Dialect;

use flags::Flags;

pub struct Shim {
    pub name: &'static str,
    /// The flags that it takes, between spaces. A final `=` marks one that needs a value, and `?` one that may
    /// have any.
    flags: &'static str,
    main: fn(&Flags) -> Result<()>,
}

pub static SHIMS: &[Shim] = &[
    llc::SHIM,
    llvm::AS,
    llvm::DIS,
    llvm::OPT,
    llvm::RS_AS,
    bcc::SHIM,
    bcinfo::SHIM,
    spirv::SHIM,
    rs2spirv::SHIM,
    rs2spirv::TEST_DRIVER,
];

/// The shim that a program of this name is. A release may follow, as in `llvm-as-14`.
pub fn find(program: &OsStr) -> Option<&'static Shim> {
    let name = lanewise_system::command_name(Path::new(program))?;
    let name =
        name.rsplit_once('-').filter(|(_, release)| release.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
    SHIMS.iter().find(|shim| shim.name == name)
}

impl Shim {
    pub fn run(&self, arguments: &[OsString]) -> Result<ExitCode> {
        let flags = Flags::parse(self, arguments)?;
        let version = format!("{} (Lanewise {})\n", self.name, env!("CARGO_PKG_VERSION"));
        if flags.has("version") {
            crate::output::write(Path::new("-"), version.as_bytes())?;
        } else if flags.has("help") || flags.has("h") {
            let list = self
                .flags
                .split_whitespace()
                .map(|flag| format!("  -{}\n", flag.replace('=', " VALUE").replace('?', "[=VALUE]")));
            let help = format!("{version}Usage: {} [FLAG...] [FILE]\n{}", self.name, list.collect::<String>());
            crate::output::write(Path::new("-"), help.as_bytes())?;
        } else {
            (self.main)(&flags)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The release of LLVM that `LANEWISE_LLVM` asks the shims to write for.
fn wanted_dialect() -> Result<Option<Dialect>> {
    let Some(text) = std::env::var_os("LANEWISE_LLVM").filter(|text| !text.is_empty()) else { return Ok(None) };
    let release = text.to_str().and_then(|text| text.parse().ok());
    Dialect::for_release(release.ok_or_else(|| Diagnostic::invalid("LANEWISE_LLVM must be a number, such as 14"))?)
        .map(Some)
}

/// A tool handles one module and ends, so freeing it is wasted time.
fn until_exit(module: lanewise_llvm::Module) -> &'static mut lanewise_llvm::Module {
    Box::leak(Box::new(module))
}
