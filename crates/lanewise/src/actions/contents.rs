//! What a picture or an array holds, and how it becomes the allocation that a parameter wants.

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;

use super::allocation::{Allocation, Element, Form, Size};
use super::numbers::{Conversion, Numbers};

/// What takes a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Nothing does: it is only written again.
    Itself,
    /// Its type is not known.
    Anything,
    /// Its type is not known, but each work-item takes so many bytes in a row.
    Bytes(u64),
    Image,
    /// A script's cells.
    Cells(Element),
    /// A pointer to vectors.
    Vectors(Element),
    /// A pointer to scalars, of which each work-item takes `step` in a row, if that is known.
    Scalars {
        scalar: Scalar,
        step: Option<u32>,
    },
}

pub struct Contents {
    file: String,
    numbers: Numbers,
    /// The outermost axis first. A picture's is its height and width, and its channels if it has several.
    shape: Vec<u64>,
    /// Those of a picture's pixels.
    channels: Option<u32>,
}

/// A kernel may take four bytes as one of these.
pub fn is_word(element: Element) -> bool {
    matches!(element, Element { scalar: Scalar::UInt | Scalar::Int, components: 1, .. })
}

impl Contents {
    pub fn array(file: &str, numbers: Numbers, shape: &[u64]) -> Contents {
        Contents { file: file.into(), numbers, shape: shape.into(), channels: None }
    }

    pub fn picture(file: &str, numbers: Numbers, [width, height]: [u32; 2], channels: u32) -> Result<Contents> {
        if numbers.count() == 0 {
            return Err(Diagnostic::invalid("the picture is empty"));
        }
        let shape = [height, width].into_iter().chain((channels > 1).then_some(channels)).map(u64::from).collect();
        Ok(Contents { file: file.into(), numbers, shape, channels: Some(channels) })
    }

    /// The length of the last axis, if it may be the components of vectors.
    fn components(&self) -> Option<u32> {
        let last = match self.shape[..] {
            [.., _, last @ 2..=4] => Some(last as u32),
            _ => None,
        };
        self.channels.or(last)
    }

    fn is_of_bytes(&self) -> bool {
        self.numbers.scalar == Scalar::UChar
    }

    /// A step of one of its own numbers, or of one of its own cells, tells what an unknown type is.
    fn clarified(&self, wanted: Wanted) -> Wanted {
        let scalar = self.numbers.scalar;
        let is_step = |&step: &u32| wanted == Wanted::Bytes(u64::from(step * scalar.bits() / 8));
        // For a picture, four bytes are a pixel of RGBA.
        let is_pixel = self.channels.is_some() && wanted == Wanted::Bytes(4);
        let step = [1, self.own_channels()].into_iter().find(is_step).filter(|_| !is_pixel);
        step.map_or(wanted, |step| Wanted::Scalars { scalar, step: Some(step) })
    }

    /// The elements in which it reaches what wants it.
    fn element_for(&self, wanted: Wanted) -> Element {
        let own = Element::new(self.numbers.scalar, self.components().unwrap_or(1));
        let is_picture = self.channels.is_some();
        let has_pixels = self.is_of_bytes() && (is_picture || self.shape.len() == 3 && own.components == 4);
        match wanted {
            Wanted::Scalars { scalar, .. } if has_pixels && is_word(Element::new(scalar, 1)) => Element::PIXEL,
            Wanted::Scalars { scalar, step } => {
                let components = step.filter(|&step| step == own.components || is_picture && step == 4);
                Element::unpadded(scalar, components.unwrap_or(1))
            }
            Wanted::Cells(element) if has_pixels && own.components > 1 && is_word(element) => Element::PIXEL,
            Wanted::Cells(element) | Wanted::Vectors(element) => element,
            Wanted::Anything | Wanted::Bytes(_) if is_picture => Element::PIXEL,
            Wanted::Image if is_picture => Element::new(own.scalar, 4),
            Wanted::Anything | Wanted::Bytes(_) | Wanted::Itself => own,
            Wanted::Image => {
                // No image has 64 bits in a channel.
                let scalar = match own.scalar {
                    Scalar::Double => Scalar::Float,
                    Scalar::Long => Scalar::Int,
                    Scalar::ULong => Scalar::UInt,
                    scalar => scalar,
                };
                let is_flat = self.shape.len() == 2 && own.components == 3;
                Element::new(scalar, if is_flat { 1 } else { own.components.next_power_of_two() })
            }
        }
    }

    /// Fails if it cannot arrive whole.
    pub fn allocation(&self, wanted: Wanted) -> Result<Allocation> {
        let wanted = self.clarified(wanted);
        let element = self.element_for(wanted);
        let allocation = match (self.channels, wanted) {
            (Some(_), Wanted::Scalars { .. }) if element.components == 1 => self.regrouped(element, Conversion::Levels),
            (Some(_), _) => self.pixels(element, Conversion::Levels),
            (None, Wanted::Image) if element.components == 4 && self.components() == Some(3) => {
                self.with_alpha(element)
            }
            // Longer rows could be cut into vectors, but the script would then see another width.
            (None, Wanted::Cells(_))
                if element.components > 1 && self.components().is_none() && self.shape.len() > 1 =>
            {
                Err(self.not_of_vectors())
            }
            (None, _) => self.regrouped(element, Conversion::Values),
        };
        allocation.map_err(|error| self.misfit(element, error))
    }

    /// For `TYPE:SIZE:FILE`. A picture may lose depth, and bytes may be taken as any type.
    pub fn stated(&self, element: Element, size: Option<Size>) -> Result<Allocation> {
        let conversion = if self.channels.is_some() { Conversion::RoundedLevels } else { Conversion::Values };
        let count = self.numbers.count() as u64;
        let pixels = self.channels.map(|channels| count / u64::from(channels));
        let fills = |unit: usize, amount: u64| size.is_some_and(|x| x.count().checked_mul(unit as u64) == Some(amount));
        let allocation = match pixels {
            Some(pixels) if size.is_none() || fills(1, pixels) => {
                let is_packed = self.is_of_bytes() && is_word(element);
                let cells = self.pixels(if is_packed { Element::PIXEL } else { element }, conversion);
                cells.map(|cells| Allocation { element, ..cells })
            }
            _ if self.is_of_bytes() && fills(element.packed_bytes(), count) => self.as_raw(&self.numbers, element),
            Some(pixels) if self.is_of_bytes() && fills(element.packed_bytes(), 4 * pixels) => {
                self.pixels(Element::PIXEL, conversion).and_then(|rgba| self.as_raw(&Numbers::of(&rgba)?, element))
            }
            _ if size.is_none() => self.regrouped(element, conversion),
            _ if fills(element.components as usize, count) => {
                self.converted(element.scalar, conversion).and_then(|new| self.as_raw(&new, element))
            }
            _ => Err(Diagnostic::invalid(format!("its {count} numbers do not fill the size that is stated"))),
        };
        let own = allocation.map_err(|error| self.misfit(element, error))?;
        Ok(match size.filter(|&size| size != own.size) {
            Some(size) => Allocation { size, form: Form { shape: None, ..own.form }, ..own },
            None => own,
        })
    }

    fn misfit(&self, element: Element, error: Diagnostic) -> Diagnostic {
        let own = Element::new(self.numbers.scalar, self.channels.unwrap_or(1));
        let what = if self.channels.is_some() { "picture" } else { "array" };
        let message = format!("this {what} of `{own}` cannot become `{element}`: {}", error.message());
        let located = Diagnostic::new(error.kind(), message).in_file(&self.file);
        match error.advice() {
            Some(advice) => located.help(advice),
            None => located,
        }
    }

    fn not_of_vectors(&self) -> Diagnostic {
        Diagnostic::invalid(format!("its shape is {:?}, and the components lie along the last axis", self.shape))
    }

    fn converted(&self, to: Scalar, conversion: Conversion) -> Result<Numbers> {
        let numbers = &self.numbers;
        if conversion == Conversion::Values && numbers.scalar.is_float() && !to.is_float() {
            return Err(Diagnostic::invalid("floats are not made into integers").help("round them, and save integers"));
        }
        numbers.converted(to, conversion)
    }

    fn laid_out(&self, numbers: &Numbers, element: Element, size: Size, shape: Vec<u64>) -> Result<Allocation> {
        let buffer = match element.is_padded() {
            true => numbers.buffer.with_bytes(|bytes| Allocation::read(element, size, &*bytes))?.buffer,
            false => numbers.buffer.clone(),
        };
        // A picture that was rounded to bytes has no more depth than they have.
        let depth =
            self.channels.map(|_| if element.scalar == Scalar::UChar { Scalar::UChar } else { self.numbers.scalar });
        Ok(Allocation { element, size, buffer, form: Form { shape: Some(shape), depth } })
    }

    /// In one row.
    fn as_raw(&self, numbers: &Numbers, element: Element) -> Result<Allocation> {
        let cells = (numbers.buffer.len() / element.packed_bytes()) as u64;
        self.laid_out(numbers, element, Size::new(&[cells])?, element.shape_of(&[cells]))
    }

    /// An element for each pixel.
    fn pixels(&self, element: Element, conversion: Conversion) -> Result<Allocation> {
        if element.components > 4 {
            return self.regrouped(element, conversion);
        }
        let channels = self.channels.expect("it is a picture");
        let advice = || format!("to round it, write `{element}::{}`", self.file);
        let numbers = self.numbers.with_channels(channels, element.components)?;
        let numbers = numbers.converted(element.scalar, conversion).map_err(|error| error.help(advice()))?;
        let cells = &self.shape[..2];
        self.laid_out(&numbers, element, Size::of_axes(cells)?, element.shape_of(cells))
    }

    /// RGB for an image, which has no format of three channels.
    fn with_alpha(&self, element: Element) -> Result<Allocation> {
        let numbers = self.numbers.converted(element.scalar, Conversion::Values)?.with_channels(3, 4)?;
        let cells = &self.shape[..self.shape.len() - 1];
        self.laid_out(&numbers, element, Size::of_axes(cells)?, element.shape_of(cells))
    }

    /// The same numbers in the same order. Vectors lie along the last axis.
    fn regrouped(&self, element: Element, conversion: Conversion) -> Result<Allocation> {
        let word = Element::new(self.numbers.scalar, 1);
        if is_word(word) && element.components == 4 && element.bytes() == 4 && self.components() != Some(4) {
            return self.laid_out(&self.numbers, element, Size::of_axes(&self.shape)?, element.shape_of(&self.shape));
        }
        let cells = element.cells_in(&self.shape).ok_or_else(|| self.not_of_vectors())?;
        let numbers = self.converted(element.scalar, conversion)?;
        self.laid_out(&numbers, element, Size::of_axes(&cells)?, self.shape.clone())
    }

    /// An image's type does not say how many channels it has, so a kernel writes four. This leaves those that the file
    /// had, unless the others hold something.
    pub fn narrowed(&self, image: Allocation) -> Result<Allocation> {
        let channels = self.own_channels();
        let numbers = Numbers::of(&image)?;
        let fewer = match self.channels {
            Some(_) if numbers.fits_channels(4, channels) => numbers.with_channels(4, channels)?,
            None if numbers.is_blank_after(channels) => {
                numbers.picked(4, &(0..channels).map(Some).collect::<Vec<_>>())?
            }
            _ => return Ok(image),
        };
        let element = Element::unpadded(fewer.scalar, channels);
        Ok(Allocation { element, size: image.size, buffer: fewer.buffer, form: image.outline().form_for(element) })
    }

    /// How many channels a picture has, or how many components an array.
    pub fn own_channels(&self) -> u32 {
        self.components().unwrap_or(1)
    }
}
