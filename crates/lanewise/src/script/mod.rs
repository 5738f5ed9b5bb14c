//! The actions of `lanewise run` and `lanewise check`, and the allocations that they work on.

mod actions;
mod allocation;
mod arguments;
mod contents;
mod files;
mod given;
mod numbers;
pub mod renderscript;
mod session;

pub use actions::Script;
pub use allocation::Allocation;
pub use files::write;
pub use session::{Outcome, execute};
