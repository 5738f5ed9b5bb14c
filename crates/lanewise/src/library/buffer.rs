//! Global memory.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use lanewise_base::Diagnostic;
use lanewise_runtime as runtime;

use super::element::Layout;
use super::invalid;
use crate::{Element, Error, Number, Result};

/// As many whole elements as the memory holds. Fails if they were on a device that has been lost.
pub fn read_all<T: Element>(memory: &runtime::Buffer) -> Result<Vec<T>> {
    let mut elements = vec![T::zeroed(); memory.len() / Layout::of::<T>().bytes];
    read_into(memory, 0, &mut elements).map(|()| elements)
}

/// The room for `elements` from the element `start` on.
fn part<T: Element>(memory: &runtime::Buffer, start: usize, elements: &[T]) -> Result<runtime::Buffer> {
    let each = Layout::of::<T>().bytes;
    let outside =
        || invalid(format!("{} elements from {start} on do not fit in {}", elements.len(), memory.len() / each));
    start.checked_mul(each).and_then(|offset| memory.slice(offset, size_of_val(elements))).ok_or_else(outside)
}

fn read_into<T: Element>(memory: &runtime::Buffer, start: usize, elements: &mut [T]) -> Result<()> {
    let part = part(memory, start, elements)?;
    part.fetch().map_err(Error)?;
    part.read(bytemuck::cast_slice_mut(elements));
    Ok(())
}

pub fn write_at<T: Element>(memory: &runtime::Buffer, start: usize, elements: &[T]) -> Result<()> {
    part(memory, start, elements).map(|part| part.write(bytemuck::cast_slice(elements)))
}

/// Bytes of global memory, for any device. Any pointer parameter takes it; a [`TypedBuffer`] is checked.
///
/// Launches write it through a shared reference, as they would a [`Cell`], so it is not `Sync`.
pub struct Buffer(pub(crate) runtime::Buffer, PhantomData<Cell<u8>>);

impl Buffer {
    /// Fails if there is not so much memory.
    pub fn zeroed(bytes: usize) -> Result<Buffer> {
        Ok(Buffer(runtime::Buffer::zeroed(bytes).map_err(Error)?, PhantomData))
    }

    /// A copy of the numbers.
    pub fn from_slice<T: Number>(numbers: &[T]) -> Result<Buffer> {
        TypedBuffer::from_slice(numbers).map(Buffer::from)
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// As many whole numbers as the buffer holds. Fails if they were on a device that has been lost.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        read_all(&self.0)
    }

    /// Replaces the numbers from the index `start` on. Fails if they do not fit.
    pub fn write<T: Number>(&self, start: usize, numbers: &[T]) -> Result<()> {
        write_at(&self.0, start, numbers)
    }
}

impl<T: Element> From<TypedBuffer<T>> for Buffer {
    fn from(typed: TypedBuffer<T>) -> Buffer {
        typed.0
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("size", &self.size()).finish()
    }
}

/// An array in global memory, for any device. A launch refuses it for a pointer to other numbers.
///
/// Launches write it through a shared reference, as they would a [`Cell`], so it is not `Sync`.
#[derive(Debug)]
pub struct TypedBuffer<T>(Buffer, PhantomData<T>);

impl<T: Element> TypedBuffer<T> {
    /// Of `len` elements. Fails if there is not so much memory.
    pub fn zeroed(len: usize) -> Result<Self> {
        let too_many = || Error(Diagnostic::limit(format!("{len} elements are more than memory holds")));
        let bytes = len.checked_mul(Layout::of::<T>().bytes).ok_or_else(too_many)?;
        Ok(TypedBuffer(Buffer::zeroed(bytes)?, PhantomData))
    }

    /// A copy of the elements.
    pub fn from_slice(elements: &[T]) -> Result<Self> {
        let buffer = Self::zeroed(elements.len())?;
        buffer.write(0, elements).map(|()| buffer)
    }

    /// In elements.
    pub fn len(&self) -> usize {
        self.0.size() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Fails if the elements were on a device that has been lost.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        read_all(&self.0.0)
    }

    /// Fills `elements` with those from the index `start` on. Fails if there are too few.
    pub fn read(&self, start: usize, elements: &mut [T]) -> Result<()> {
        read_into(&self.0.0, start, elements)
    }

    /// Replaces the elements from the index `start` on. Fails if they do not fit.
    pub fn write(&self, start: usize, elements: &[T]) -> Result<()> {
        write_at(&self.0.0, start, elements)
    }

    /// Sets every element.
    pub fn fill(&self, element: T) {
        self.0.0.fill(bytemuck::bytes_of(&element));
    }

    /// Lends out the elements to be read or changed in place. On the CPU nothing is copied.
    pub fn with_slice<R>(&mut self, job: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        self.0.0.fetch().map_err(Error)?;
        Ok(self.0.0.with_bytes(|bytes| job(bytemuck::cast_slice_mut(bytes))))
    }

    /// For a pointer to another type.
    pub fn as_bytes(&self) -> &Buffer {
        &self.0
    }
}
