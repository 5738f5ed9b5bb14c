//! Image formats, and the header that tells a kernel how to read one.

use lanewise_base::Result;
use lanewise_kir::{ImageHeader, Type, float_bits};

use crate::Buffer;

/// OpenCL's number for a channel order, and the position of red, green, blue and alpha.
const ORDERS: [(u32, [i32; 4]); 9] = [
    (0x10b0, [0, -1, -1, -1]), // R
    (0x10b1, [-1, -1, -1, 0]), // A
    (0x10b2, [0, 1, -1, -1]),  // RG
    (0x10b3, [0, -1, -1, 1]),  // RA
    (0x10b5, [0, 1, 2, 3]),    // RGBA
    (0x10b6, [2, 1, 0, 3]),    // BGRA
    (0x10b7, [1, 2, 3, 0]),    // ARGB
    (0x10b8, [0, 0, 0, 0]),    // INTENSITY
    (0x10b9, [0, 0, 0, -1]),   // LUMINANCE
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Normalized,
    Integer,
    Float,
}

/// OpenCL's number for a channel type, its bits, whether it is a signed integer, and what it means.
const CHANNELS: [(u32, u32, bool, Encoding); 12] = [
    (0x10d0, 8, true, Encoding::Normalized),
    (0x10d1, 16, true, Encoding::Normalized),
    (0x10d2, 8, false, Encoding::Normalized),
    (0x10d3, 16, false, Encoding::Normalized),
    (0x10d7, 8, true, Encoding::Integer),
    (0x10d8, 16, true, Encoding::Integer),
    (0x10d9, 32, true, Encoding::Integer),
    (0x10da, 8, false, Encoding::Integer),
    (0x10db, 16, false, Encoding::Integer),
    (0x10dc, 32, false, Encoding::Integer),
    (0x10dd, 16, false, Encoding::Float),
    (0x10de, 32, false, Encoding::Float),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ImageFormat {
    pub order: u32,
    pub channel: u32,
    positions: [i32; 4],
    bits: u32,
    is_signed: bool,
    encoding: Encoding,
}

impl ImageFormat {
    /// Every pair that OpenCL allows, apart from the packed ones.
    pub fn all() -> impl Iterator<Item = ImageFormat> {
        let pairs = ORDERS.into_iter().flat_map(|(order, positions)| {
            CHANNELS.map(|(channel, bits, is_signed, encoding)| ImageFormat {
                order,
                channel,
                positions,
                bits,
                is_signed,
                encoding,
            })
        });
        pairs.filter(|format| match format.positions {
            [0, 0, ..] => format.encoding != Encoding::Integer,
            [1 | 2, ..] => format.bits == 8,
            _ => true,
        })
    }

    /// R, RG or RGBA. Integers that are read or written as floats count as normalised.
    pub fn plain(channels: u32, bits: u32, is_float: bool, is_signed: bool) -> Option<ImageFormat> {
        let encoding = if is_float { Encoding::Float } else { Encoding::Integer };
        let positions = [0, 1, 2, 3].map(|position| if position < channels as i32 { position } else { -1 });
        let wanted = (positions, bits, is_signed, encoding);
        ImageFormat::all()
            .find(|format| (format.positions, format.bits, format.is_signed, format.encoding) == wanted)
            .filter(|_| channels <= 4)
    }

    pub fn pixel_bytes(self) -> usize {
        (self.positions.into_iter().max().unwrap_or(0) + 1) as usize * self.bits as usize / 8
    }

    fn greatest(self) -> i64 {
        (1 << (self.bits - u32::from(self.is_signed))) - 1
    }

    /// A colour of four `float`s, `int`s or `uint`s, whichever the format takes, as a pixel.
    pub fn encode(self, color: [u32; 4]) -> Vec<u8> {
        crate::in_default_float_mode(|| self.round_to_pixel(color))
    }

    fn round_to_pixel(self, color: [u32; 4]) -> Vec<u8> {
        let bytes = self.bits as usize / 8;
        let least = if self.is_signed { -self.greatest() - 1 } else { 0 };
        let mut pixel = vec![0; self.pixel_bytes()];
        for (position, word) in self.positions.into_iter().zip(color).rev().filter(|&(position, _)| position >= 0) {
            let real = f32::from_bits(word);
            let value = match self.encoding {
                Encoding::Float => float_bits(if self.bits == 16 { Type::F16 } else { Type::F32 }, real.into()) as i64,
                Encoding::Normalized => (real * self.greatest() as f32).round_ties_even() as i64,
                Encoding::Integer if self.is_signed => (word as i32).into(),
                Encoding::Integer => word.into(),
            };
            pixel[position as usize * bytes..][..bytes]
                .copy_from_slice(&value.clamp(least, self.greatest()).to_le_bytes()[..bytes]);
        }
        pixel
    }
}

#[derive(Clone, Copy)]
pub struct ImageLayout {
    pub format: ImageFormat,
    /// The layers of an array are the axis after the image's own.
    pub size: [usize; 3],
    /// Bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

impl ImageLayout {
    /// Kernels find a pixel with 32-bit arithmetic.
    pub const MAX_BYTES: u64 = (1 << 31) - 2 * ImageHeader::BYTES as u64;

    /// A blank image: the buffer that a kernel takes, and the part of it that holds the pixels.
    pub fn allocate(&self) -> Result<(Buffer, Buffer)> {
        let format = self.format;
        let bytes = self.pitches[1] * self.size[2];
        let mut header = [0i32; ImageHeader::BYTES / 4];
        let mut set =
            |field: ImageHeader, values: &[i32]| header[field as usize..][..values.len()].copy_from_slice(values);
        set(ImageHeader::Size, &self.size.map(|size| size as i32));
        set(ImageHeader::Pitch, &[format.pixel_bytes(), self.pitches[0], self.pitches[1]].map(|pitch| pitch as i32));
        set(ImageHeader::Order, &[format.order as i32]);
        set(ImageHeader::ChannelType, &[format.channel as i32]);
        set(ImageHeader::Offset, &format.positions.map(|position| (position * format.bits as i32 / 8).max(-1)));
        set(ImageHeader::ChannelBits, &[format.bits as i32]);
        set(ImageHeader::IsSigned, &[format.is_signed.into()]);
        set(ImageHeader::Unit, &[if format.encoding == Encoding::Float { 0 } else { format.greatest() as i32 }]);
        // Kernels read whole words.
        let whole = Buffer::zeroed(ImageHeader::BYTES + bytes.next_multiple_of(4))?;
        whole.write(header.map(i32::to_le_bytes).as_flattened());
        let pixels = whole.slice(ImageHeader::BYTES, bytes).expect("it was allocated above");
        Ok((whole, pixels))
    }
}
