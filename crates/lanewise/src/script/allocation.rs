//! A buffer with an element type and a size in one to three dimensions.

use std::fmt;
use std::io::{self, Read, Write};
use std::path::Path;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_kir::{Type, float_value};
use lanewise_runtime::Buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub dimensions: usize,
    /// Width, height and depth; 1 where unused.
    pub axes: [u64; 3],
}

impl Size {
    pub fn new(given: &[u64]) -> Result<Size> {
        let is_countable = given.iter().try_fold(1u64, |all, &one| all.checked_mul(one)).is_some_and(|all| all > 0);
        if !(1..=3).contains(&given.len()) || !is_countable {
            return Err(Diagnostic::invalid("a size is W, WxH or WxHxD, and none of them is zero"));
        }
        Ok(Size { dimensions: given.len(), axes: [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)) })
    }

    pub fn parse(text: &str) -> Result<Size> {
        Size::new(&text.split(['x', 'X']).map(|number| number.trim().parse().unwrap_or(0)).collect::<Vec<_>>())
    }

    pub fn count(self) -> u64 {
        self.axes.iter().product()
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.axes[..self.dimensions].iter().map(u64::to_string).collect::<Vec<_>>().join("x"))
    }
}

/// `TYPE[:SIZE[:FILE]]`, or else the name of a file.
pub struct Description<'a> {
    text: &'a str,
    pub type_name: &'a str,
    size: &'a str,
    pub file: Option<&'a Path>,
}

impl Description<'_> {
    pub fn new(text: &str) -> Description<'_> {
        let mut parts = text.splitn(3, ':');
        let (type_name, size) = (parts.next().unwrap_or(""), parts.next().unwrap_or(""));
        Description { text, type_name, size, file: parts.next().map(Path::new) }
    }

    pub fn size(&self, default: Option<Size>) -> Result<Size> {
        let Description { text, type_name, .. } = self;
        match self.size {
            "" => {
                default.ok_or_else(|| Diagnostic::invalid(format!("`{text}` needs a size, as in `{type_name}:1024`")))
            }
            size => Size::parse(size).map_err(|error| Diagnostic::invalid(format!("`{text}`: {}", error.message()))),
        }
    }

    /// Of scalars or vectors.
    pub fn allocation(&self, default_size: Option<Size>) -> Result<Allocation> {
        match (Element::parse(self.type_name), self.file) {
            (None, _) => super::files::read(Path::new(self.text), None),
            (Some(element), None) => Allocation::zeroed(element, self.size(default_size)?),
            (Some(element), Some(file)) => super::files::read(file, Some((element, self.size(default_size)?))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub components: u32,
}

impl Element {
    pub const BYTE: Element = Element { scalar: Scalar::UChar, components: 1 };
    pub const PIXEL: Element = Element { scalar: Scalar::UChar, components: 4 };

    pub fn parse(name: &str) -> Option<Element> {
        let (scalar, components) =
            Scalar::with_components(name.trim()).filter(|&(scalar, _)| scalar != Scalar::Bool)?;
        Some(Element { scalar, components })
    }

    pub fn scalar_bytes(self) -> usize {
        self.scalar.bits() as usize / 8
    }

    /// Three components take the room of four.
    pub fn bytes(self) -> usize {
        self.scalar_bytes() * self.components.next_power_of_two() as usize
    }

    pub fn packed_bytes(self) -> usize {
        self.scalar_bytes() * self.components as usize
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        lanewise_builtins::Type::of(self.scalar, self.components).fmt(f)
    }
}

/// Clones share the data.
#[derive(Clone)]
pub struct Allocation {
    pub element: Element,
    pub size: Size,
    pub buffer: Buffer,
}

impl Allocation {
    pub fn zeroed(element: Element, size: Size) -> Result<Allocation> {
        let bytes = size
            .count()
            .checked_mul(element.bytes() as u64)
            .filter(|&bytes| bytes <= lanewise_runtime::host_memory_bytes());
        let too_large = || Diagnostic::limit(format!("{} elements of `{element}` do not fit in memory", size.count()));
        Ok(Allocation { element, size, buffer: Buffer::zeroed(bytes.ok_or_else(too_large)? as usize)? })
    }

    /// Reads all of `data`, which has no padding after three components.
    pub fn read(element: Element, size: Size, mut data: impl Read) -> Result<Allocation> {
        let (allocation, stride, used) = (Allocation::zeroed(element, size)?, element.bytes(), element.packed_bytes());
        let filled = allocation.buffer.with_bytes(|bytes| match element.components {
            3 => bytes.chunks_mut(stride).try_for_each(|one| data.read_exact(&mut one[..used])),
            _ => data.read_exact(bytes),
        });
        let amount = match filled.and_then(|()| data.read(&mut [0])) {
            Ok(0) => return Ok(allocation),
            Ok(_) => "more",
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => "less",
            Err(error) => return Err(Diagnostic::environment(error.to_string())),
        };
        let (count, needed) = (size.count(), size.count() * used as u64);
        Err(Diagnostic::invalid(format!(
            "{count} elements of `{element}` need {needed} bytes of data, and there is {amount}"
        )))
    }

    /// Writes the data without the padding after three components.
    pub fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let (stride, used) = (self.element.bytes(), self.element.packed_bytes());
        self.buffer.with_bytes(|bytes| match self.element.components {
            3 => bytes.chunks(stride).try_for_each(|one| to.write_all(&one[..used])),
            _ => to.write_all(bytes),
        })
    }

    pub fn packed(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("writing to memory succeeds");
        bytes
    }

    /// Every component: its bits, and its value as nearly as a double holds it.
    pub fn numbers(&self) -> Vec<(u64, f64)> {
        let scalar = self.element.scalar;
        let number = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let value = match scalar {
                _ if scalar.is_float() => float_value(kir_type(scalar), bits),
                _ if scalar.is_signed() => kir_type(scalar).signed(bits) as f64,
                _ => bits as f64,
            };
            (bits, value)
        };
        self.packed().chunks(self.element.scalar_bytes()).map(number).collect()
    }
}

pub fn kir_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Half => Type::F16,
        Scalar::Float => Type::F32,
        Scalar::Double => Type::F64,
        _ => Type::int(scalar.bits()).expect("every integer has a kir type"),
    }
}
