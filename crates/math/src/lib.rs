//! Library functions, conversions and images, as Rust that builds `kir`. One implementation serves every device.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

pub mod convert;
pub mod exact;
mod expand;
pub mod image;
mod num;

pub use expand::expand;
pub use num::{Num, Operand, Site, build};
