//! The actions of `lanewise run` and `lanewise check`, and the allocations that they work on.

mod actions;
mod allocation;
mod arguments;
mod files;
pub mod renderscript;
mod session;

pub use actions::Script;
pub use allocation::Allocation;
pub use files::encode;
pub use session::{Outcome, execute};
