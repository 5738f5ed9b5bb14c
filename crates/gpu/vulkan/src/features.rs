//! What a device may have beyond Vulkan 1.1's least. Without a feature, a module does its work another way.

use std::str::FromStr;

use lanewise_base::{Diagnostic, Result};
use lanewise_library::image_unit::ImageAccess;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u8 {
        /// `shaderInt64`
        const INT64 = 1;
        /// `storageBuffer8BitAccess`
        const STORAGE8 = 1 << 1;
        /// `storageBuffer16BitAccess`
        const STORAGE16 = 1 << 2;
        /// `shaderInt8`, for arrays in local memory.
        const INT8 = 1 << 3;
        /// `shaderInt16`, likewise.
        const INT16 = 1 << 4;
        /// One binding may be declared several times, as an array of words and as arrays of vectors.
        const VECTORS = 1 << 5;
        /// The instruction `Fma` rounds once.
        const FMA = 1 << 6;
        /// Images and samplers are Vulkan's own. This one changes the bindings.
        const IMAGES = 1 << 7;
    }
}

impl Features {
    pub fn image_access(self) -> ImageAccess {
        if self.contains(Features::IMAGES) { ImageAccess::Hardware } else { ImageAccess::Arithmetic }
    }

    pub fn names(self) -> Vec<String> {
        self.iter_names().map(|(name, _)| name.to_lowercase()).collect()
    }
}

/// Names with `+` between them, or `none`.
impl FromStr for Features {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Features> {
        let names = Features::all().names();
        let feature = |name: &str| match names.iter().zip(Features::all().iter()).find(|known| known.0 == name) {
            Some((_, feature)) => Ok(feature),
            None if name == "none" => Ok(Features::empty()),
            None => Err(Diagnostic::unknown("Vulkan feature", name, names.iter().map(String::as_str).chain(["none"]))),
        };
        text.split('+').map(feature).collect()
    }
}
