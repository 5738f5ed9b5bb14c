//! The properties that the tests check on seeded inputs, for the fuzz targets.

#[path = "../crates/lanewise/tests/properties.rs"]
mod properties;

pub use properties::*;

/// A choice that depends on the input alone, so that a finding can be run again.
pub fn choice(bytes: &[u8]) -> usize {
    bytes.iter().map(|&byte| usize::from(byte)).sum()
}
