//! Decodes a picture upright, at its own depth and with its own channels.

use std::io::{Cursor, Read};

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_runtime::Buffer;

use super::FORMATS;
use crate::actions::contents::Contents;
use crate::actions::files::{RAW_ADVICE, invalid};
use crate::actions::numbers::Numbers;

/// Enough to tell the format.
const SIGNATURE_BYTES: u64 = 16;
/// Where a BMP says how many bits a pixel has.
const BMP_BITS_OFFSET: usize = 28;

pub fn read(name: &str, file: &mut dyn Read) -> Result<Contents> {
    let mut bytes = Vec::new();
    file.take(SIGNATURE_BYTES).read_to_end(&mut bytes).map_err(invalid)?;
    let unknown = || invalid("this is neither a picture nor an .npy file").help(format!("{FORMATS}; {RAW_ADVICE}"));
    let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled).ok_or_else(unknown)?;
    file.read_to_end(&mut bytes).map_err(invalid)?;

    let picture = decode(&bytes, format).map_err(invalid)?;
    if format == ImageFormat::Jpeg && !reaches_its_end(&bytes) {
        return Err(invalid("the JPEG is cut short"));
    }
    if has_several_frames(&bytes, format).map_err(invalid)? {
        return Err(Diagnostic::unsupported("a picture with several frames").help("save each to a file of its own"));
    }
    let color = picture.color();
    let scalar = match color.bytes_per_pixel() / color.channel_count() {
        1 => Scalar::UChar,
        2 => Scalar::UShort,
        _ => Scalar::Float,
    };
    let numbers = Numbers { scalar, buffer: Buffer::from_bytes(picture.as_bytes())? };
    let own = u32::from(color.channel_count());
    // These formats have no other way to say grey, or opaque, than by what their palettes hold.
    let has_palette = format == ImageFormat::Gif
        || format == ImageFormat::Bmp && bytes.get(BMP_BITS_OFFSET).is_some_and(|&bits| bits <= 8);
    let channels = [1, 3].into_iter().find(|&fewer| has_palette && numbers.fits_channels(own, fewer)).unwrap_or(own);
    Contents::picture(name, numbers.with_channels(own, channels)?, [picture.width(), picture.height()], channels)
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    // It is copied on its way to the kernel.
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(lanewise_system::memory_bytes() / 4);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// The decoder makes up what a JPEG lacks. The segments before the first scan are skipped, since one may hold a thumbnail.
fn reaches_its_end(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    let mut rest = &jpeg[2..];
    while let [0xff, marker @ 0xc0..=0xfe, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).any(|pair| pair == END_OF_IMAGE)
}

fn has_several_frames(bytes: &[u8], format: ImageFormat) -> ImageResult<bool> {
    let file = Cursor::new(bytes);
    Ok(match format {
        ImageFormat::Png => PngDecoder::new(file)?.is_apng()?,
        ImageFormat::WebP => WebPDecoder::new(file)?.has_animation(),
        ImageFormat::Gif => GifDecoder::new(file)?.into_frames().nth(1).is_some(),
        ImageFormat::Tiff => has_second_page(file).unwrap_or(false),
        _ => false,
    })
}

/// One that is marked as a smaller copy does not count.
fn has_second_page(file: Cursor<&[u8]>) -> tiff::TiffResult<bool> {
    let mut decoder = tiff::decoder::Decoder::new(file)?;
    decoder.next_image()?;
    Ok(decoder.find_tag_unsigned::<u32>(tiff::tags::Tag::NewSubfileType)?.is_none_or(|kind| kind & 1 == 0))
}
