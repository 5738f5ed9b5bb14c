//! Runs the files under `tests/`, whose form `tests/README.md` gives. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod data;
mod devices;
mod directives;
mod emulated;
mod kernels;
mod passes;
mod run;
mod runner;
mod scripts;

pub use devices::{NamedDevice, devices};
pub use directives::TestFile;
pub use emulated::Emulated;
pub use passes::check_passes;
pub use run::Runs;
pub use runner::{Image, Runner};

/// A failure is its message.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
