//! The `lanewise` command. Called by the name of a tool that it replaces, it acts as that tool.

mod actions;
mod commands;
mod output;
mod report;
mod shims;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

/// It asks for huge pages. Without them, page faults take a third of the time of a translation.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let work = move || {
        let outcome = match arguments.first().and_then(|name| shims::find(name)) {
            Some(shim) => shim.run(&arguments[1..]),
            None => commands::Cli::parse_from(arguments).run(),
        };
        outcome.unwrap_or_else(|error| {
            report::show(&error);
            ExitCode::FAILURE
        })
    };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).expect("a thread can be started");
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
