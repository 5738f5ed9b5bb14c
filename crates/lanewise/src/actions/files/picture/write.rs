//! Encodes an allocation as a picture. Only JPEG and GIF may lose anything, and those only colour.

use std::io::Cursor;

use image::codecs::pnm::PnmEncoder;
use image::codecs::{bmp::BmpEncoder, gif::GifEncoder, jpeg::JpegEncoder, png, tiff::TiffEncoder, webp::WebPEncoder};
use image::{ExtendedColorType as Color, ImageEncoder, ImageResult};
use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;

use super::FORMATS;
use crate::actions::allocation::Allocation;
use crate::actions::files::invalid;
use crate::actions::numbers::{Conversion, Numbers, has_alpha};

const JPEG_QUALITY: u8 = 95;
/// The `gif` crate's advice, from 1 to 30.
const GIF_SPEED: i32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Png,
    Jpeg,
    Tiff,
    WebP,
    Bmp,
    Gif,
    /// Grey.
    Pgm,
    /// RGB.
    Ppm,
    /// Either of those two.
    Pnm,
    Pam,
}

impl Format {
    fn of(suffix: &str) -> Result<Format> {
        Ok(match suffix {
            "png" | "apng" => Format::Png,
            "jpg" | "jpeg" | "jpe" | "jfif" => Format::Jpeg,
            "tif" | "tiff" => Format::Tiff,
            "webp" => Format::WebP,
            "bmp" | "dib" => Format::Bmp,
            "gif" => Format::Gif,
            "pgm" => Format::Pgm,
            "ppm" => Format::Ppm,
            "pnm" => Format::Pnm,
            "pam" => Format::Pam,
            _ => return Err(Diagnostic::unsupported(format!("writing a .{suffix} picture")).help(FORMATS)),
        })
    }

    /// What it stores of pixels with these channels.
    fn channels(self, own: u32) -> u32 {
        match (self, own) {
            (Format::Pgm, _) | (Format::Jpeg | Format::Pnm, 2) => 1,
            (Format::Ppm, _) | (Format::Jpeg | Format::Pnm, 4) | (Format::Gif, 1) => 3,
            (Format::Tiff | Format::Bmp | Format::Gif, 2) => 4,
            _ => own,
        }
    }

    fn has_16_bits(self) -> bool {
        !matches!(self, Format::Jpeg | Format::WebP | Format::Bmp | Format::Gif)
    }
}

#[derive(Clone, Copy)]
struct Layout {
    width: u32,
    height: u32,
    channels: u32,
}

fn layout_of(allocation: &Allocation) -> Result<Layout> {
    let Allocation { element, size, form, .. } = allocation;
    let axes = match form.shape.as_deref() {
        Some(&[height, width, channels @ ..=4]) => Some([width, height, channels]),
        _ => (size.axes[2] == 1 && element.components <= 4)
            .then(|| [size.axes[0], size.axes[1], element.components.into()]),
    };
    let [width, height, channels] = axes.filter(|axes| axes.iter().all(|&axis| axis < 1 << 31)).ok_or_else(|| {
        invalid(format!("a picture has two dimensions and up to four channels, and this is {size} of `{element}`"))
            .help("write an .npy file")
    })?;
    Ok(Layout { width: width as u32, height: height as u32, channels: channels as u32 })
}

pub fn check_fits(suffix: &str, allocation: &Allocation) -> Result<()> {
    Format::of(suffix).and(layout_of(allocation)).map(drop)
}

/// The type of the samples: the allocation's own if it is one of the two, else that of the picture which it was made from.
fn depth_of(allocation: &Allocation) -> Scalar {
    match (allocation.element.scalar, allocation.form.depth) {
        (Scalar::UChar | Scalar::Char, _) => Scalar::UChar,
        (Scalar::UShort, _) | (Scalar::Short, None) | (_, Some(Scalar::UShort | Scalar::Float)) => Scalar::UShort,
        _ => Scalar::UChar,
    }
}

pub fn encode(suffix: &str, allocation: &Allocation) -> Result<Vec<u8>> {
    let format = Format::of(suffix)?;
    let own = layout_of(allocation)?;
    let mut samples = Numbers::of(allocation)?
        .converted(depth_of(allocation), Conversion::RoundedLevels)
        .map_err(|x| x.help("in a picture, floats run from 0 to 1; clamp them in the kernel, or write an .npy file"))?;
    if !format.has_16_bits() {
        let conversion = if format == Format::Jpeg { Conversion::RoundedLevels } else { Conversion::Levels };
        let too_deep = |_| invalid(format!("a .{suffix} file cannot hold 16 bits")).help("write a .png or .tiff file");
        samples = samples.converted(Scalar::UChar, conversion).map_err(too_deep)?;
    }
    let channels = format.channels(own.channels);
    let is_translucent =
        |bytes: &mut [u8]| bytes.chunks(own.channels as usize).any(|x| matches!(x.last(), Some(1..=254)));
    if format == Format::Gif && has_alpha(own.channels) && samples.buffer.with_bytes(is_translucent) {
        return Err(invalid("a GIF cannot hold pixels that are partly transparent").help("write a .png file"));
    }
    let samples = samples.with_channels(own.channels, channels).map_err(|error| {
        invalid(format!("a .{suffix} file cannot hold this picture: {}", error.message())).help("write a .png file")
    })?;
    let layout = Layout { channels, ..own };
    samples.buffer.with_bytes(|bytes| compress(format, layout, samples.scalar, bytes)).map_err(invalid)
}

/// The `image` crate writes no PPM of 16 bits.
fn netpbm(Layout { width, height, channels }: Layout, depth: Scalar, samples: &[u8]) -> Vec<u8> {
    let signature = if channels == 1 { "P5" } else { "P6" };
    let header = format!("{signature}\n{width} {height}\n{}\n", (1 << depth.bits()) - 1);
    let big_endian = samples.chunks(depth.bits() as usize / 8).flat_map(|sample| sample.iter().rev().copied());
    header.bytes().chain(big_endian).collect()
}

fn compress(format: Format, layout: Layout, depth: Scalar, samples: &[u8]) -> ImageResult<Vec<u8>> {
    let Layout { width, height, channels } = layout;
    let colors = match depth {
        Scalar::UChar => [Color::L8, Color::La8, Color::Rgb8, Color::Rgba8],
        _ => [Color::L16, Color::La16, Color::Rgb16, Color::Rgba16],
    };
    let color = colors[channels as usize - 1];
    let mut bytes = Cursor::new(Vec::new());
    let file = &mut bytes;
    match format {
        Format::Png => png::PngEncoder::new_with_quality(file, png::CompressionType::Fast, png::FilterType::Adaptive)
            .write_image(samples, width, height, color),
        Format::Jpeg => JpegEncoder::new_with_quality(file, JPEG_QUALITY).write_image(samples, width, height, color),
        Format::Tiff => TiffEncoder::new(file).write_image(samples, width, height, color),
        Format::WebP => WebPEncoder::new_lossless(file).write_image(samples, width, height, color),
        Format::Bmp => BmpEncoder::new(file).write_image(samples, width, height, color),
        Format::Gif => GifEncoder::new_with_speed(file, GIF_SPEED).encode(samples, width, height, color),
        Format::Pam => PnmEncoder::new(file).write_image(samples, width, height, color),
        Format::Pgm | Format::Ppm | Format::Pnm => return Ok(netpbm(layout, depth, samples)),
    }?;
    Ok(bytes.into_inner())
}
