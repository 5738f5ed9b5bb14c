//! The memory of scripts.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanewise_base::Diagnostic;
use lanewise_renderscript::abi::MAX_ALLOCATION_BYTES;
use lanewise_runtime as runtime;

use super::buffer::{read_all, write_at};
use super::element::Layout;
use super::{invalid, padded};
use crate::{Element, Error, Result};

/// Cells for [`Script`](crate::Script)s, row by row. Clones share them, and so may any scripts and threads.
#[derive(Clone, Debug)]
pub struct Allocation<T>(pub(crate) Arc<Cells>, PhantomData<T>);

#[derive(Debug)]
pub struct Cells {
    pub memory: runtime::Buffer,
    pub layout: Layout,
    /// With 0 for the dimensions that it lacks.
    pub size: [u32; 3],
    pub in_use: Arc<InUse>,
}

/// Whoever touches an allocation's memory holds this lock.
#[derive(Debug, Default)]
pub struct InUse(Mutex<()>);

impl InUse {
    pub fn lock(&self) -> MutexGuard<'_, ()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Element> Allocation<T> {
    /// `size` has one to three numbers, and the cells take at most 1 GiB.
    pub fn zeroed<const N: usize>(size: [usize; N]) -> Result<Self> {
        let layout = Layout::of::<T>();
        let bytes = size.into_iter().fold(layout.bytes, usize::saturating_mul);
        if bytes == 0 {
            return Err(invalid("an allocation has at least one cell"));
        }
        if bytes > MAX_ALLOCATION_BYTES as usize {
            return Err(Error(Diagnostic::limit("an allocation is over the limit of 1 GiB")));
        }
        let size = padded(&size, 0)?.map(|length| length as u32);
        let memory = runtime::Buffer::zeroed(bytes).map_err(Error)?;
        Ok(Allocation(Arc::new(Cells { memory, layout, size, in_use: Arc::default() }), PhantomData))
    }

    /// A copy of the cells, which must be as many as `size` says.
    pub fn from_slice<const N: usize>(size: [usize; N], cells: &[T]) -> Result<Self> {
        let allocation = Self::zeroed(size)?;
        allocation.write(cells).map(|()| allocation)
    }

    /// With 1 for the dimensions that it lacks.
    pub fn size(&self) -> [usize; 3] {
        self.0.size.map(|length| length.max(1) as usize)
    }

    /// Fails if the cells were on a device that has been lost.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let _in_use = self.0.in_use.lock();
        read_all(&self.0.memory)
    }

    /// Replaces all cells.
    pub fn write(&self, cells: &[T]) -> Result<()> {
        let count: usize = self.size().iter().product();
        if cells.len() != count {
            return Err(invalid(format!("the allocation has {count} cells, not {}", cells.len())));
        }
        let _in_use = self.0.in_use.lock();
        write_at(&self.0.memory, 0, cells)
    }
}
