//! A row of numbers, and the changes of type and of channels that lose nothing.

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_kir::{float_bits, float_value};
use lanewise_runtime::Buffer;

use super::allocation::{Allocation, Element, Size, kir_type};

/// How numbers change their type. Floats round to the nearest, and integers of one size keep their bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    /// Each keeps its value.
    Values,
    /// Between types that have a [`white`], each keeps its brightness.
    Levels,
    /// The same, to the nearest level.
    RoundedLevels,
}

/// Clones share the data.
#[derive(Clone)]
pub struct Numbers {
    pub scalar: Scalar,
    pub buffer: Buffer,
}

/// The brightest level of a picture in this type.
fn white(scalar: Scalar) -> Option<f64> {
    match scalar {
        Scalar::UChar => Some(u8::MAX.into()),
        Scalar::UShort => Some(u16::MAX.into()),
        _ => scalar.is_float().then_some(1.0),
    }
}

/// Whether the last of a pixel's channels is alpha.
pub fn has_alpha(channels: u32) -> bool {
    matches!(channels, 2 | 4)
}

pub fn bits_in(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn integer(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { kir_type(scalar).signed(bits).into() } else { bits.into() }
}

/// As nearly as a double holds it.
pub fn value(scalar: Scalar, bits: u64) -> f64 {
    if scalar.is_float() { float_value(kir_type(scalar), bits) } else { integer(scalar, bits) as f64 }
}

fn integer_bits(scalar: Scalar, value: i128) -> Option<u64> {
    let bits = value as u64 & u64::MAX >> (64 - scalar.bits());
    (integer(scalar, bits) == value).then_some(bits)
}

/// The nearest number to `bits` times `scale`, if that is in range.
fn nearest(bits: u64, from: Scalar, to: Scalar, scale: f64) -> Option<u64> {
    let scaled = value(from, bits) * scale;
    if to.is_float() {
        return Some(float_bits(kir_type(to), scaled)).filter(|&new| value(to, new).is_finite() == scaled.is_finite());
    }
    match () {
        _ if !from.is_float() && scale == 1.0 => integer_bits(to, integer(from, bits)),
        _ if scaled.is_nan() => None,
        _ => integer_bits(to, scaled.round_ties_even() as i128),
    }
}

impl Numbers {
    fn zeroed(scalar: Scalar, count: usize) -> Result<Numbers> {
        Ok(Numbers { scalar, buffer: Allocation::zeroed(Element::new(scalar, 1), Size::new(&[count as u64])?)?.buffer })
    }

    pub fn of(allocation: &Allocation) -> Result<Numbers> {
        let Allocation { element, buffer, .. } = allocation;
        let buffer = if element.is_padded() { Buffer::from_bytes(&allocation.packed())? } else { buffer.clone() };
        Ok(Numbers { scalar: element.scalar, buffer })
    }

    fn width(&self) -> usize {
        self.scalar.bits() as usize / 8
    }

    pub fn count(&self) -> usize {
        self.buffer.len() / self.width()
    }

    /// Fails at the first number that `to` cannot hold.
    pub fn converted(&self, to: Scalar, conversion: Conversion) -> Result<Numbers> {
        let from = self.scalar;
        if from.bits() == to.bits() && from.is_float() == to.is_float() {
            return Ok(Numbers { scalar: to, ..self.clone() });
        }
        let whites = white(from).zip(white(to)).filter(|_| conversion != Conversion::Values);
        let scale = whites.map_or(1.0, |(from, to)| to / from);
        let may_round = conversion == Conversion::RoundedLevels || from.is_float() && to.is_float();
        let convert = |bits| {
            nearest(bits, from, to, scale).filter(|&new| may_round || nearest(new, to, from, 1.0 / scale) == Some(bits))
        };
        let new = Numbers::zeroed(to, self.count())?;
        let old_width = self.width();
        let new_width = new.width();
        self.buffer.with_bytes(|old| {
            new.buffer.with_bytes(|room| {
                for (index, (old, room)) in old.chunks(old_width).zip(room.chunks_mut(new_width)).enumerate() {
                    let bits = bits_in(old);
                    let converted = convert(bits).ok_or_else(|| {
                        let shown = if from.is_float() {
                            format!("{:?}", value(from, bits))
                        } else {
                            integer(from, bits).to_string()
                        };
                        Diagnostic::invalid(format!("number {index} is {shown}, which `{}` cannot hold", to.name()))
                    })?;
                    room.copy_from_slice(&converted.to_le_bytes()[..new_width]);
                }
                Ok(())
            })
        })?;
        Ok(new)
    }

    /// The bytes of an opaque pixel's alpha.
    fn opaque(&self) -> Vec<u8> {
        let bits = match self.scalar {
            scalar if scalar.is_float() => float_bits(kir_type(scalar), 1.0),
            scalar => u64::MAX >> (64 - scalar.bits() + u32::from(scalar.is_signed())),
        };
        bits.to_le_bytes()[..self.width()].to_vec()
    }

    /// What pixels of `from` channels would lose with `to`.
    fn loss(&self, from: u32, to: u32) -> Option<&'static str> {
        let width = self.width();
        let opaque = self.opaque();
        let any = |test: &dyn Fn(&[u8]) -> bool| self.buffer.with_bytes(|x| x.chunks(from as usize * width).any(test));
        if from >= 3 && to < 3 && any(&|pixel| pixel[..2 * width] != pixel[width..3 * width]) {
            return Some("it is not grey");
        }
        (has_alpha(from) && !has_alpha(to) && any(&|pixel| !pixel.ends_with(&opaque))).then_some("it is not opaque")
    }

    pub fn fits_channels(&self, from: u32, to: u32) -> bool {
        self.loss(from, to).is_none()
    }

    /// Whether, in cells of four, all but the first `kept` hold nothing: they are zero, or a copy of the first, or an
    /// alpha that is the same everywhere.
    pub fn is_blank_after(&self, kept: u32) -> bool {
        let width = self.width();
        self.buffer.with_bytes(|bytes| {
            let channel =
                |index: usize| bytes.chunks(4 * width).map(move |cell| bits_in(&cell[index * width..][..width]));
            (kept as usize..4).all(|index| {
                let blank = if index == 3 { channel(3).next() } else { Some(0) };
                channel(index).all(|bits| Some(bits) == blank) || kept == 1 && channel(index).eq(channel(0))
            })
        })
    }

    /// Between grey (1), grey and alpha (2), RGB (3) and RGBA (4). Fails if anything would be lost.
    pub fn with_channels(&self, from: u32, to: u32) -> Result<Numbers> {
        if from == to {
            return Ok(self.clone());
        }
        if let Some(loss) = self.loss(from, to) {
            return Err(Diagnostic::invalid(loss));
        }
        let source_of = |channel: u32| match has_alpha(to) && channel == to - 1 {
            true => has_alpha(from).then_some(from - 1),
            false => Some(if from >= 3 { channel } else { 0 }),
        };
        self.picked(from, &(0..to).map(source_of).collect::<Vec<_>>())
    }

    /// For each cell of `from` numbers, those that `sources` names. `None` is an opaque alpha.
    pub fn picked(&self, from: u32, sources: &[Option<u32>]) -> Result<Numbers> {
        let width = self.width();
        let opaque = self.opaque();
        let new = Numbers::zeroed(self.scalar, self.count() / from as usize * sources.len())?;
        self.buffer.with_bytes(|old| {
            new.buffer.with_bytes(|room| {
                for (old, room) in old.chunks(from as usize * width).zip(room.chunks_mut(sources.len() * width)) {
                    for (room, source) in room.chunks_mut(width).zip(sources) {
                        room.copy_from_slice(
                            source.map_or(&opaque[..], |index| &old[index as usize * width..][..width]),
                        );
                    }
                }
            });
        });
        Ok(new)
    }
}
