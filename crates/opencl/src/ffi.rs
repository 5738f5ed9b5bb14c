//! The rim between C and safe code. Values of these pointer types come only from a caller of the OpenCL API, whose
//! contract says that each is null or valid for the length that the call states.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lanewise_runtime::{Buffer, Visit};
use opencl_sys::*;

/// The error is one of OpenCL's codes.
pub type Result<T> = std::result::Result<T, cl_int>;

pub fn require(condition: bool, error: cl_int) -> Result<()> {
    if condition { Ok(()) } else { Err(error) }
}

/// A panic has been reported as an error by the time its lock is taken again, so poison means nothing here.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No panic may cross into the host.
pub fn caught<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or(Err(CL_OUT_OF_RESOURCES))
}

/// The body of an entry point that returns its status.
pub fn status(job: impl FnOnce() -> Result<()>) -> cl_int {
    caught(job).err().unwrap_or(CL_SUCCESS)
}

/// The body of an entry point that returns a pointer and stores its status.
pub fn created<T: Default>(code: Out<cl_int>, job: impl FnOnce() -> Result<T>) -> T {
    let result = caught(job);
    code.set(*result.as_ref().err().unwrap_or(&CL_SUCCESS));
    result.unwrap_or_default()
}

/// An array that the caller passes in.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = In(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn at(&self, index: usize) -> Option<T> {
        // SAFETY: see the module's header.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() })
    }

    pub fn get(&self) -> Option<T> {
        self.at(0)
    }

    /// Empty if the pointer is null.
    pub fn first(&self, count: usize) -> Vec<T> {
        (0..count).map_while(|index| self.at(index)).collect()
    }

    /// A list that is either null and empty, or neither.
    pub fn list(&self, count: cl_uint, error: cl_int) -> Result<Vec<T>> {
        require(self.is_null() == (count == 0), error)?;
        Ok(self.first(count as usize))
    }

    /// Pairs of a name and a value with their closing zero, as a query gives them back. Empty if the pointer is null.
    pub fn properties(&self, repeated: cl_int) -> Result<Vec<T>>
    where
        T: Default + PartialEq,
    {
        let mut list: Vec<T> = Vec::new();
        while let Some(name) = self.at(list.len()).filter(|name| *name != T::default()) {
            require(!list.iter().step_by(2).any(|known| *known == name), repeated)?;
            list.extend([name, self.at(list.len() + 1).unwrap_or_default()]);
        }
        list.extend((!self.is_null()).then(T::default));
        Ok(list)
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl In<u8> {
    /// The bytes before the terminating zero; empty if the pointer is null.
    pub fn c_bytes(&self) -> &[u8] {
        // SAFETY: see the module's header.
        if self.is_null() { &[] } else { unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.c_bytes()).into_owned()
    }
}

/// The names and values in what [`In::properties`] gave.
pub fn pairs<T: Copy>(properties: &[T]) -> impl Iterator<Item = [T; 2]> {
    properties.as_chunks().0.iter().copied()
}

/// A place for results. Null means that the caller does not want them.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const NULL: Self = Out(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set_at(&self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: see the module's header.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
    }

    pub fn set(&self, value: T) {
        self.set_at(0, value);
    }

    pub fn as_input<U>(&self) -> In<U> {
        In(self.0.cast())
    }

    pub fn set_all(&self, values: impl IntoIterator<Item = T>) {
        values.into_iter().enumerate().for_each(|(index, value)| self.set_at(index, value));
    }
}

/// The host's memory, or a value of the host's that we only hand back.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct HostPointer(*mut c_void);

// SAFETY: OpenCL lets a driver use host memory and call callbacks from any thread.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl HostPointer {
    pub fn of(visit: &Visit) -> HostPointer {
        HostPointer(visit.as_ptr().cast())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn buffer(self, size: usize) -> Result<Buffer> {
        require(!self.is_null(), CL_INVALID_VALUE)?;
        // SAFETY: the host keeps the memory until the command or the memory object that it was given for is done.
        Ok(unsafe { Buffer::borrowed(self.0.cast(), size) })
    }
}

/// The answer to a `clGet...Info` query.
pub struct Info(pub Vec<u8>);

/// Numbers, as a query returns them.
pub trait Number: Copy {
    fn append_to(self, bytes: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Number for $ty {
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_ne_bytes());
            }
        }
    )*};
}
numbers!(i32, u32, u64, usize, isize);

impl Info {
    pub fn of(value: impl Number) -> Info {
        Info::list([value])
    }

    pub fn list(values: impl IntoIterator<Item: Number>) -> Info {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|value| value.append_to(&mut bytes));
        Info(bytes)
    }

    pub fn flag(value: bool) -> Info {
        Info::of(cl_bool::from(value))
    }

    /// A list of `cl_name_version`.
    pub fn versioned<'a>(names: impl IntoIterator<Item = (&'a str, u32)>) -> Info {
        let entry = |(name, version): (&str, u32)| {
            let mut bytes = [&version.to_ne_bytes(), name.as_bytes()].concat();
            bytes.resize(size_of::<cl_name_version>(), 0);
            bytes
        };
        Info(names.into_iter().flat_map(entry).collect())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Info {
        Info([text.as_ref(), &[0]].concat())
    }
}

/// The body of a `clGet...Info` entry point.
pub fn answer(room: usize, value: Out<u8>, size: Out<usize>, query: impl FnOnce() -> Result<Info>) -> cl_int {
    status(|| {
        let Info(bytes) = query()?;
        require(value.is_null() || room >= bytes.len(), CL_INVALID_VALUE)?;
        size.set(bytes.len());
        value.set_all(bytes);
        Ok(())
    })
}
