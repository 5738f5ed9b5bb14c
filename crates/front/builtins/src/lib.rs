//! Names of built-in functions: Itanium mangling both ways, and the families of OpenCL names that carry
//! parameters, such as `convert_uchar4_sat_rte`. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod demangle;
mod mangle;
mod names;
mod types;

pub use demangle::{base_name, demangle};
pub use mangle::mangle;
pub use names::{Builtin, Conversion, Rounding, VectorAccess};
pub use types::{Pointer, Scalar, Signature, Type};

#[cfg(test)]
mod tests;
