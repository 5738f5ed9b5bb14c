//! The actions of `lanewise run` and `lanewise check`, and the allocations that they work on.

mod allocation;
mod arguments;
mod contents;
mod files;
mod given;
mod numbers;
mod options;
pub mod renderscript;
mod session;

pub use allocation::Allocation;
pub use files::write;
pub use options::Actions;
pub use session::{Outcome, execute};
