//! Reading, sampling and writing images (sections 8.2 and 8.3 of the OpenCL 1.2 specification).
//!
//! The format is known only at run time. The header turns it into shifts and offsets, in formulas that fold to the plain
//! code for one format if a device writes the header's words in as constants.

use std::array::from_fn;

use lanewise_kir::{Flags, ImageHeader, IntCond, Op, Type};

use crate::Num;
use crate::convert::saturate;

// The bits of a sampler.
pub const NORMALIZED: i32 = 1;
pub const ADDRESSING: i32 = 0xe;
pub const CLAMP_TO_BORDER: i32 = 4;
pub const REPEAT: i32 = 6;
pub const MIRRORED_REPEAT: i32 = 8;
pub const LINEAR: i32 = 0x20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texel {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub pointer: Num<'a>,
    /// 1 to 3, without the layer of an array.
    pub dimensions: usize,
    pub is_array: bool,
}

impl<'a> Image<'a> {
    pub fn field(self, field: ImageHeader, index: usize) -> Num<'a> {
        self.pointer.offset_by(4 * (field as usize + index) as i64).load(Type::I32, Flags::INVARIANT)
    }

    pub fn axes(self) -> usize {
        self.dimensions + usize::from(self.is_array)
    }

    /// The offset of the nearest pixel from the header, and whether the position is outside the image.
    fn locate(self, position: &[Num<'a>]) -> (Num<'a>, Num<'a>) {
        let site = self.pointer.site;
        let mut offset = site.i32(ImageHeader::BYTES as i32);
        let mut outside = site.constant(Type::I1, 0);
        for (axis, &index) in position.iter().enumerate().take(self.axes()) {
            let size = self.field(ImageHeader::Size, axis);
            offset = offset + index.clamp(0, size - 1) * self.field(ImageHeader::Pitch, axis);
            outside =
                if axis < self.dimensions { outside | index.binary(Op::Icmp(IntCond::Uge), size) } else { outside };
        }
        (offset, outside)
    }

    /// The address of the nearest value of type `ty` to byte `x` of row `y`, and whether that is the very place.
    pub fn locate_bytes(self, x: Num<'a>, y: Num<'a>, ty: Type) -> (Num<'a>, Num<'a>) {
        let row_bytes = self.field(ImageHeader::Size, 0) * self.field(ImageHeader::Pitch, 0);
        let within = x.min(row_bytes - ty.bytes()).max(0);
        let (row, is_outside) = self.locate(&[x.like(0), y]);
        (self.pointer.offset(row + within), within.eq(x) & !is_outside)
    }

    /// For each channel, the word of the pixel that holds it. A pixel of 1 or 2 bytes is a word by itself.
    fn words(self, pixel: Num<'a>) -> [Num<'a>; 4] {
        let address = self.pointer.offset(pixel);
        let pixel_bytes = self.field(ImageHeader::Pitch, 0);
        let load = |address: Num<'a>, ty| address.load(ty, Flags::NONE).resize(Type::I32, false);
        let [byte] = pixel_bytes.eq(1).then([pixel.like(0)], || [load(address, Type::I8)]);
        let [short] = pixel_bytes.eq(2).then([byte], || [load(address, Type::I16)]);
        pixel_bytes.ge(4).then([short; 4], || {
            from_fn(|channel| load(address.offset(self.field(ImageHeader::Offset, channel).max(0) & !3), Type::I32))
        })
    }

    fn fetch(self, position: &[Num<'a>], sampler: Num<'a>, texel: Texel) -> [Num<'a>; 4] {
        let (pixel, outside) = self.locate(position);
        let is_border = outside & (sampler & ADDRESSING).eq(CLAMP_TO_BORDER);
        let words = self.words(pixel);
        let bits = self.field(ImageHeader::ChannelBits, 0);
        let unit = self.field(ImageHeader::Unit, 0);
        let unused = bits.like(32) - bits;
        let is_signed = self.field(ImageHeader::IsSigned, 0).ne(0);
        from_fn(|channel| {
            let within = self.field(ImageHeader::Offset, channel);
            let word = words[channel].unless(is_border, 0);
            let below = (within & 3) * 8;
            let raw = is_signed.select((word << (unused - below)).sar(unused), word >> below & bits.like(-1) >> unused);
            if texel != Texel::Float {
                return raw.unless(within.lt(0), i32::from(channel == 3));
            }
            let half = raw.to(Type::I16).bitcast(Type::F16).to(Type::F32);
            let fraction = fraction_of(raw, unit);
            let scaled = fraction.unless(is_signed, fraction.max(-1.0));
            let value = scaled.unless(unit.eq(0), bits.eq(16).select(half, raw.bitcast(Type::F32)));
            value.unless(within.lt(0), f64::from(channel == 3))
        })
    }

    /// Coordinates are `i32` or `f32`; the result is `f32` or `i32`, as `texel` says.
    pub fn read(self, sampler: Num<'a>, coordinates: &[Num<'a>], texel: Texel) -> [Num<'a>; 4] {
        if !coordinates[0].ty().is_float() {
            return self.fetch(coordinates, sampler, texel);
        }
        let repeats = (sampler & ADDRESSING).eq(REPEAT);
        let mirrors = (sampler & ADDRESSING).eq(MIRRORED_REPEAT);
        let size = |axis| self.field(ImageHeader::Size, axis);
        let in_pixels = |axis: usize| {
            let s = coordinates[axis];
            let folded = s.unless(repeats, s - s.floor()).unless(mirrors, (s - (s * 0.5).rint() * 2.0).abs());
            s.unless((sampler & NORMALIZED).ne(0), folded * size(axis).to(Type::F32))
        };
        let pixels: Vec<Num> = (0..self.dimensions).map(in_pixels).collect();
        let index = |whole: Num<'a>, axis| {
            let index = whole.cast(Op::FToSSat, Type::I32);
            index.unless(repeats, index.unless(index.lt(0), index + size(axis)).unless(index.ge(size(axis)), 0))
        };
        let fetch = |whole: &dyn Fn(usize) -> Num<'a>| {
            let layer = self.is_array.then(|| coordinates[self.dimensions].rint().cast(Op::FToSSat, Type::I32));
            let position: Vec<Num> = (0..self.dimensions).map(|axis| index(whole(axis), axis)).chain(layer).collect();
            self.fetch(&position, sampler, texel)
        };
        let nearest = || fetch(&|axis| pixels[axis].floor());
        if texel != Texel::Float {
            return nearest();
        }
        let is_linear = (sampler & LINEAR).ne(0);
        let filtered = is_linear.then([pixels[0].like(0.0); 4], || {
            let low: Vec<Num> = pixels.iter().map(|&u| (u - 0.5).floor()).collect();
            (0..1 << self.dimensions).fold([low[0].like(0.0); 4], |sum, corner: u32| {
                let is_high = |axis: usize| corner >> axis & 1 == 1;
                let weight = (0..self.dimensions).fold(low[0].like(1.0), |weight, axis| {
                    let fraction = pixels[axis] - 0.5 - low[axis];
                    weight * if is_high(axis) { fraction } else { 1.0 - fraction }
                });
                let color = fetch(&|axis| if is_high(axis) { low[axis] + 1.0 } else { low[axis] });
                from_fn(|channel| color[channel].mad(weight, sum[channel]))
            })
        });
        (!is_linear).then(filtered, nearest)
    }

    /// A write outside the image vanishes.
    pub fn write(self, position: &[Num<'a>], color: [Num<'a>; 4], texel: Texel) {
        let (pixel, outside) = self.locate(position);
        let bits = self.field(ImageHeader::ChannelBits, 0);
        let unit = self.field(ImageHeader::Unit, 0);
        let is_signed = self.field(ImageHeader::IsSigned, 0).ne(0);
        let encode = |value: Num<'a>, ty: Type| match texel {
            Texel::Float if ty == Type::I32 => value.bits(),
            Texel::Float => {
                let scaled = (value * unit.to(Type::F32)).rint();
                let whole = is_signed.select(scaled.cast(Op::FToSSat, ty), scaled.cast(Op::FToUSat, ty));
                if ty == Type::I16 { whole.unless(unit.eq(0), value.to(Type::F16).bits()) } else { whole }
            }
            _ => saturate(value, texel == Texel::Signed, ty, texel == Texel::Signed),
        };
        let pixel_bytes = self.field(ImageHeader::Pitch, 0);
        let within = |channel| self.field(ImageHeader::Offset, channel);
        let address = self.pointer.offset(pixel);
        (!outside).checked(|| {
            // Red is the one that counts where channels share a place.
            let is_stored: [Num; 4] = from_fn(|channel| {
                within(channel).ge(0) & (within(channel).ne(within(0)) | outside.like(i32::from(channel == 0)))
            });
            bits.eq(8).guard(|| {
                let placed =
                    |channel| encode(color[channel], Type::I8).resize(Type::I32, false) << ((within(channel) & 3) * 8);
                let word =
                    (0..4).fold(pixel.like(0), |word, channel| word | is_stored[channel].select(placed(channel), 0));
                for ty in [Type::I8, Type::I16, Type::I32] {
                    pixel_bytes.eq(ty.bytes()).guard(|| address.store(word.resize(ty, false)));
                }
            });
            for ty in [Type::I16, Type::I32] {
                bits.eq(ty.bits()).guard(|| {
                    for channel in 0..4 {
                        is_stored[channel].guard(|| address.offset(within(channel)).store(encode(color[channel], ty)));
                    }
                });
            }
        });
    }
}

/// `raw / unit` without a division for each pixel. `unit + 1` is a power of two, so the second product is exact and
/// the result is the same whether or not the sum is fused.
fn fraction_of<'a>(raw: Num<'a>, unit: Num<'a>) -> Num<'a> {
    let whole = raw.to(Type::F32);
    let high = 1.0 / (unit + 1).to(Type::F32);
    whole.mad(high, whole * (high / unit.to(Type::F32)))
}
