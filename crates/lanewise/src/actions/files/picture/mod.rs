//! Pictures, through the `image` crate. A pixel is grey, grey and alpha, RGB or RGBA.

mod read;
mod write;

pub use read::read;
pub use write::{check_fits, encode};

const FORMATS: &str = "the formats are PNG, JPEG, TIFF, WebP, BMP, GIF and Netpbm";

/// Pictures that the `image` crate has no name for.
const OTHER_SUFFIXES: [&str; 16] =
    ["dib", "dng", "heic", "heif", "j2k", "jp2", "jpe", "jxl", "pcx", "pfm", "psd", "ras", "sgi", "svg", "xbm", "xpm"];

/// Whether or not its format is supported.
pub fn is_suffix(suffix: &str) -> bool {
    image::ImageFormat::from_extension(suffix).is_some() || OTHER_SUFFIXES.contains(&suffix)
}
