//! Library functions, conversions and images, as Rust that builds `kir`. One implementation serves every device.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

pub mod accuracy;
pub mod convert;
pub mod exact;
mod expand;
mod exponential;
pub mod image;
pub mod image_unit;
mod logarithm;
mod num;
mod remainder;
mod special;
mod table;
mod tables;
mod trigonometry;

pub use expand::expand;
pub use num::{Num, Operand, Site, build};
