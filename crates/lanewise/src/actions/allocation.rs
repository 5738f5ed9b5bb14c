//! A buffer with an element type and a size in one to three dimensions.

use std::fmt;
use std::io::{self, Read, Write};

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_kir::Type;
use lanewise_runtime::Buffer;

use super::numbers;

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

    /// From an array's axes, the outermost first. Those beyond three count as depth.
    pub fn of_axes(axes: &[u64]) -> Result<Size> {
        match *axes {
            [] => Size::new(&[1]),
            [ref outer @ .., height, width] if !outer.is_empty() => Size::new(&[width, height, outer.iter().product()]),
            _ => Size::new(&axes.iter().rev().copied().collect::<Vec<_>>()),
        }
    }

    /// The same cells in no more than so many dimensions. A short first axis is a picture's channels, and joins its rows.
    pub fn folded(self, dimensions: usize) -> Size {
        let [width, height, depth] = self.axes;
        match dimensions {
            _ if dimensions >= self.dimensions => self,
            1 => Size { dimensions, axes: [self.count(), 1, 1] },
            _ if width <= 4 && depth > 1 => Size { dimensions, axes: [width * height, depth, 1] },
            _ => Size { dimensions, axes: [width, height * depth, 1] },
        }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub components: u32,
    /// How many scalars it takes the room of.
    room: u32,
}

impl Element {
    pub const BYTE: Element = Element::new(Scalar::UChar, 1);
    pub const PIXEL: Element = Element::new(Scalar::UChar, 4);

    /// Three components take the room of four.
    pub const fn new(scalar: Scalar, components: u32) -> Element {
        Element { scalar, components, room: components.next_power_of_two() }
    }

    /// Scalars that belong together, as a pointer to scalars sees them.
    pub fn unpadded(scalar: Scalar, components: u32) -> Element {
        Element { scalar, components, room: components }
    }

    pub fn parse(name: &str) -> Option<Element> {
        let (scalar, components) =
            Scalar::with_components(name.trim()).filter(|&(scalar, _)| scalar != Scalar::Bool)?;
        Some(Element::new(scalar, components))
    }

    pub fn scalar_bytes(self) -> usize {
        self.scalar.bits() as usize / 8
    }

    pub fn bytes(self) -> usize {
        self.scalar_bytes() * self.room as usize
    }

    pub fn is_padded(self) -> bool {
        self.room != self.components
    }

    /// The shape of an array with these axes of elements, the outermost first.
    pub fn shape_of(self, cells: &[u64]) -> Vec<u64> {
        cells.iter().copied().chain((self.components > 1).then_some(self.components.into())).collect()
    }

    /// The axes of elements in an array of this shape, if its last axis holds whole ones.
    pub fn cells_in(self, shape: &[u64]) -> Option<Vec<u64>> {
        let components = u64::from(self.components);
        match *shape {
            // A grey picture is often kept as an array with one channel.
            [height, width, 1] if components == 1 => Some(vec![height, width]),
            _ if components == 1 => Some(shape.into()),
            [ref outer @ .., last] if last == components => Some(outer.into()),
            [ref outer @ .., last] if last % components == 0 => Some([outer, &[last / components]].concat()),
            _ => None,
        }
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

/// What an allocation keeps of the file that it comes from, so that it is written alike.
#[derive(Clone, Default)]
pub struct Form {
    /// That of an array of all its numbers, the outermost axis first.
    pub shape: Option<Vec<u64>>,
    /// The type of a picture's samples.
    pub depth: Option<Scalar>,
}

/// An allocation without its data.
#[derive(Clone)]
pub struct Outline {
    pub element: Element,
    pub size: Size,
    pub form: Form,
}

impl Outline {
    pub fn of_size(size: Size) -> Outline {
        Outline { element: Element::BYTE, size, form: Form::default() }
    }

    /// For the same cells with another element.
    pub fn form_for(&self, element: Element) -> Form {
        let reshaped = |shape: &Vec<u64>| match element.components == self.element.components {
            true => Some(shape.clone()),
            false => Some(element.shape_of(&self.element.cells_in(shape)?)),
        };
        Form { shape: self.form.shape.as_ref().and_then(reshaped), depth: self.form.depth }
    }

    pub fn zeroed(&self, element: Element) -> Result<Allocation> {
        Ok(Allocation { form: self.form_for(element), ..Allocation::zeroed(element, self.size)? })
    }
}

/// Clones share the data.
#[derive(Clone)]
pub struct Allocation {
    pub element: Element,
    pub size: Size,
    pub buffer: Buffer,
    pub form: Form,
}

impl Allocation {
    pub fn new(element: Element, size: Size, buffer: Buffer) -> Allocation {
        Allocation { element, size, buffer, form: Form::default() }
    }

    pub fn outline(&self) -> Outline {
        Outline { element: self.element, size: self.size, form: self.form.clone() }
    }

    /// As an array.
    pub fn shape(&self) -> Vec<u64> {
        let cells: Vec<u64> = self.size.axes[..self.size.dimensions].iter().rev().copied().collect();
        self.form.shape.clone().unwrap_or_else(|| self.element.shape_of(&cells))
    }

    pub fn zeroed(element: Element, size: Size) -> Result<Allocation> {
        let bytes =
            size.count().checked_mul(element.bytes() as u64).filter(|&bytes| bytes <= lanewise_system::memory_bytes());
        let too_large = || Diagnostic::limit(format!("{} elements of `{element}` do not fit in memory", size.count()));
        Ok(Allocation::new(element, size, Buffer::zeroed(bytes.ok_or_else(too_large)? as usize)?))
    }

    /// Reads all of `data`, which has no padding after three components.
    pub fn read(element: Element, size: Size, mut data: impl Read) -> Result<Allocation> {
        let allocation = Allocation::zeroed(element, size)?;
        let stride = element.bytes();
        let used = element.packed_bytes();
        let filled = allocation.buffer.with_bytes(|bytes| match element.is_padded() {
            true => bytes.chunks_mut(stride).try_for_each(|one| data.read_exact(&mut one[..used])),
            false => data.read_exact(bytes),
        });
        let amount = match filled.and_then(|()| data.read(&mut [0])) {
            Ok(0) => return Ok(allocation),
            Ok(_) => "more",
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => "less",
            Err(error) => return Err(Diagnostic::environment(error.to_string())),
        };
        let count = size.count();
        let needed = size.count() * used as u64;
        Err(Diagnostic::invalid(format!(
            "{count} elements of `{element}` need {needed} bytes of data, and there is {amount}"
        )))
    }

    /// Writes the data without the padding after three components.
    pub fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let stride = self.element.bytes();
        let used = self.element.packed_bytes();
        self.buffer.with_bytes(|bytes| match self.element.is_padded() {
            true => bytes.chunks(stride).try_for_each(|one| to.write_all(&one[..used])),
            false => to.write_all(bytes),
        })
    }

    pub fn packed(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("writing to memory succeeds");
        bytes
    }

    /// Every component: its bits, and its value as nearly as a double holds it.
    pub fn numbers(&self) -> Vec<(u64, f64)> {
        let number = |bits| (bits, numbers::value(self.element.scalar, bits));
        self.packed().chunks(self.element.scalar_bytes()).map(numbers::bits_in).map(number).collect()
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
