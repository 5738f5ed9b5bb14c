//! The Rust types that kernels can share.

use bytemuck::Pod;
use lanewise_builtins::Scalar;

/// What a buffer, an image or an allocation holds, or an argument is.
///
/// A [`Number`] is the scalar of its size, and an array of them a vector: `[u8; 4]` is `uchar4`. A vector of three takes
/// the room of four, so a `float3` is `[f32; 4]`. A `half` is its bits, as `u16`.
///
/// A struct of yours needs the kernel's layout, [`Pod`], and an empty `impl Element`.
pub trait Element: Pod {
    /// OpenCL C's name for the numbers in it, if they are all alike.
    #[doc(hidden)]
    const SCALAR: Option<&'static str> = None;
}

impl<T: Element, const N: usize> Element for [T; N] {
    const SCALAR: Option<&'static str> = T::SCALAR;
}

mod sealed {
    pub trait Sealed {}
}

/// The integers of 8 to 64 bits, `f32` and `f64`.
pub trait Number: Element + sealed::Sealed {}

macro_rules! numbers {
    ($($ty:ty: $name:literal),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Number for $ty {}
        impl Element for $ty {
            const SCALAR: Option<&'static str> = Some($name);
        }
    )*};
}
numbers!(i8: "char", u8: "uchar", i16: "short", u16: "ushort", i32: "int", u32: "uint", i64: "long", u64: "ulong");
numbers!(f32: "float", f64: "double");

/// What is known of an [`Element`] at run time.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub scalar: Option<Scalar>,
    pub bytes: usize,
}

impl Layout {
    pub fn of<T: Element>() -> Layout {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= lanewise_runtime::BUFFER_ALIGNMENT) };
        Layout { scalar: T::SCALAR.and_then(Scalar::from_name), bytes: size_of::<T>() }
    }

    /// The scalar and their count, if it is a scalar or a vector of at most four.
    pub fn channels(self) -> Option<(Scalar, u32)> {
        let scalar = self.scalar?;
        let count = 8 * self.bytes / scalar.bits() as usize;
        [1, 2, 4].contains(&count).then_some((scalar, count as u32))
    }

    /// Its own scalar, if `wanted` would read that as nonsense. Signs do not count, since IR has none.
    pub fn clash_with(self, wanted: Scalar) -> Option<Scalar> {
        let meaning = |scalar: Scalar| (scalar.bits().max(8), scalar.is_float() && scalar != Scalar::Half);
        self.scalar.filter(|&own| meaning(own) != meaning(wanted))
    }
}
