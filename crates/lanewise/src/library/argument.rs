//! Arguments.

use std::marker::PhantomData;
use std::sync::Arc;

use lanewise_runtime as runtime;

use super::allocation::Cells;
use super::element::Layout;
use crate::{Allocation, Buffer, Element, Image, Number, Sampler, TypedBuffer};

/// A slice of [`Argument`]s, from values, samplers, and references to buffers, images and allocations.
#[macro_export]
macro_rules! arguments {
    ($($argument:expr),* $(,)?) => {
        &[$($crate::Argument::from($argument)),*]
    };
}

/// The value of one of the parameters of a kernel or an invokable. [`arguments!`] makes a list of them.
#[derive(Debug)]
pub struct Argument<'a>(pub(crate) Given, PhantomData<&'a Buffer>);

/// A layout is there if the launch is to check it.
#[derive(Debug)]
pub enum Given {
    Value(Vec<u8>, Option<Layout>),
    Buffer(runtime::Buffer, Option<Layout>),
    Image(runtime::Buffer),
    Sampler(Sampler),
    Local(usize),
    Allocation(Arc<Cells>),
}

impl<'a> Argument<'a> {
    fn new(given: Given) -> Self {
        Argument(given, PhantomData)
    }

    /// For a `global` or `constant` pointer to any type.
    pub fn buffer(buffer: &'a Buffer) -> Self {
        Argument::new(Given::Buffer(buffer.0.clone(), None))
    }

    /// A scalar, a vector's components (four for a vector of three), or a struct's bytes. Only their size is checked.
    pub fn value<T: Number>(numbers: &[T]) -> Self {
        Argument::new(Given::Value(bytemuck::cast_slice(numbers).to_vec(), None))
    }

    /// For a `local` pointer: so many bytes for each work-group.
    pub fn local(bytes: usize) -> Self {
        Argument::new(Given::Local(bytes))
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Argument::new(Given::Value(bytemuck::bytes_of(&value).to_vec(), Some(Layout::of::<T>())))
    }
}

impl<'a> From<&'a Buffer> for Argument<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Argument::buffer(buffer)
    }
}

impl<'a, T: Element> From<&'a TypedBuffer<T>> for Argument<'a> {
    fn from(buffer: &'a TypedBuffer<T>) -> Self {
        Argument::new(Given::Buffer(buffer.as_bytes().0.clone(), Some(Layout::of::<T>())))
    }
}

impl<'a, T: Element> From<&'a Image<T>> for Argument<'a> {
    fn from(image: &'a Image<T>) -> Self {
        Argument::new(Given::Image(image.whole.clone()))
    }
}

impl From<Sampler> for Argument<'_> {
    fn from(sampler: Sampler) -> Self {
        Argument::new(Given::Sampler(sampler))
    }
}

impl<T: Element> From<&Allocation<T>> for Argument<'_> {
    fn from(allocation: &Allocation<T>) -> Self {
        Argument::new(Given::Allocation(allocation.0.clone()))
    }
}
