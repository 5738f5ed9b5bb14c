//! Images and samplers.

use std::cell::Cell;
use std::marker::PhantomData;

use lanewise_base::Diagnostic;
use lanewise_runtime::{self as runtime, ImageFormat, ImageLayout};

use super::buffer::{read_all, write_at};
use super::element::Layout;
use super::{invalid, padded};
use crate::{Element, Error, Result};

/// Pixels for a parameter such as `image2d_t`, row by row.
///
/// A pixel is one, two or four of `f32` or of an integer of up to 32 bits: R, RG or RGBA. A kernel that reads or writes
/// integers of 8 or 16 bits as floats finds them scaled to 1.
///
/// ```
/// use lanewise::{Addressing, Device, Filter, Image, Program, Sampler, arguments};
///
/// let source = "kernel void widen(write_only image2d_t to, read_only image2d_t from, sampler_t sampler) {
///     int2 at = (int2)(get_global_id(0), get_global_id(1));
///     write_imagef(to, at, read_imagef(from, sampler, (float2)(0.5f + 0.5f * at.x, 0.5f)));
/// }";
/// let widen = Program::from_source(&Device::open_default()?, source, "")?.kernel("widen")?;
/// let from = Image::from_slice([2, 1], &[0u8, 200])?;
/// let to = Image::<u8>::zeroed([3, 1])?;
/// let sampler = Sampler { filter: Filter::Linear, addressing: Addressing::ClampToEdge, normalized: false };
/// widen.launch([3, 1], arguments![&to, &from, sampler])?;
/// assert_eq!(to.to_vec()?, [0, 100, 200]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Debug)]
pub struct Image<T> {
    /// With the header that a kernel reads.
    pub(crate) whole: runtime::Buffer,
    pixels: runtime::Buffer,
    size: [usize; 3],
    _written_by_launches: PhantomData<Cell<T>>,
}

impl<T: Element> Image<T> {
    /// `size` has one to three numbers. The layers of an array of images are the last.
    pub fn zeroed<const N: usize>(size: [usize; N]) -> Result<Self> {
        let size = padded(&size, 1)?;
        let format = Layout::of::<T>().channels().and_then(|(scalar, channels)| {
            ImageFormat::plain(channels, scalar.bits(), scalar.is_float(), scalar.is_signed())
        });
        let format = format.ok_or_else(|| invalid(format!("`{}` is no pixel", std::any::type_name::<T>())))?;
        let bytes = size.into_iter().fold(size_of::<T>(), usize::saturating_mul);
        if bytes == 0 {
            return Err(invalid("an image has at least one pixel"));
        }
        if bytes as u64 > ImageLayout::MAX_BYTES {
            return Err(Error(Diagnostic::limit("an image must be under 2 GiB")));
        }
        let row = size[0] * size_of::<T>();
        let (whole, pixels) = ImageLayout { format, size, pitches: [row, row * size[1]] }.allocate().map_err(Error)?;
        Ok(Image { whole, pixels, size, _written_by_launches: PhantomData })
    }

    /// A copy of the pixels, which must be as many as `size` says.
    pub fn from_slice<const N: usize>(size: [usize; N], pixels: &[T]) -> Result<Self> {
        let image = Self::zeroed(size)?;
        image.write(pixels).map(|()| image)
    }

    /// With 1 for the dimensions that it lacks.
    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    /// Fails if the pixels were on a device that has been lost.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        read_all(&self.pixels)
    }

    /// Replaces all pixels.
    pub fn write(&self, pixels: &[T]) -> Result<()> {
        let count: usize = self.size.iter().product();
        if pixels.len() != count {
            return Err(invalid(format!("the image has {count} pixels, not {}", pixels.len())));
        }
        write_at(&self.pixels, 0, pixels)
    }
}

/// For a `sampler_t` parameter, or a script's `rs_sampler`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    /// What a position between pixels gives.
    pub filter: Filter,
    /// What a position outside gives.
    pub addressing: Addressing,
    /// Positions run from 0 to 1, not in pixels. In a script they always do.
    pub normalized: bool,
}

/// What a [`Sampler`] gives between pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// The nearest one.
    #[default]
    Nearest,
    /// A mix of those around.
    Linear,
}

/// What a [`Sampler`] gives outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// The pixel at the edge.
    #[default]
    ClampToEdge,
    /// The border's colour. Scripts lack it.
    Clamp,
    /// The image again. It needs normalised positions.
    Repeat,
    /// The image again, mirrored each time. It needs normalised positions.
    MirroredRepeat,
}

impl Sampler {
    /// The value of the same literal in OpenCL C.
    pub(crate) fn bits(self) -> Result<u32> {
        if !self.normalized && matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
            return Err(invalid("a sampler that repeats must be normalised"));
        }
        Ok(u32::from(self.normalized) | (self.addressing as u32 + 1) << 1 | 16 << self.filter as u32)
    }

    pub(crate) fn for_script(self) -> Result<runtime::script::Descriptor> {
        // The numbers of `rs_sampler_value`.
        let wrap = match self.addressing {
            Addressing::Repeat => 3,
            Addressing::ClampToEdge => 4,
            Addressing::MirroredRepeat => 6,
            Addressing::Clamp => return Err(invalid("a script's sampler has no border")),
        };
        Ok(runtime::script::Descriptor::of_sampler(self.filter as u32, wrap))
    }
}
