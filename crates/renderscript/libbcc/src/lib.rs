//! The interface of libbcc, Android's compiler of scripts: the `.expand` function that runs a kernel for a row, and the
//! object file that Android's own driver loads. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod convention;
mod expand;
mod info;
mod object;

pub use expand::expand_kernels;
pub use object::{DriverObject, DriverProcessor};
