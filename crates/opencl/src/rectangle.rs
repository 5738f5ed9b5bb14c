//! A box of bytes inside a buffer: rows in slices. Every transfer is a copy between two of them.

use lanewise_runtime::Buffer;
use opencl_sys::*;

use crate::ffi::{HostPointer, Result, require};

/// Bytes in a row, rows in a slice, and slices.
pub type Region = [usize; 3];

pub struct Rectangle {
    /// From the first byte to the last.
    pub span: Buffer,
    region: Region,
    pitches: [usize; 2],
}

/// Checks the pitches of rows and slices; zero asks for no gaps.
pub fn pitches(region: Region, [row, slice]: [usize; 2]) -> Result<[usize; 2]> {
    require(!region.contains(&0), CL_INVALID_VALUE)?;
    let row = if row == 0 { region[0] } else { row };
    let least = row.checked_mul(region[1]).ok_or(CL_INVALID_VALUE)?;
    let slice = if slice == 0 { least } else { slice };
    require(row >= region[0] && slice >= least, CL_INVALID_VALUE).map(|()| [row, slice])
}

fn offset([x, y, z]: [usize; 3], [row, slice]: [usize; 2]) -> Option<usize> {
    x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
}

/// Where the box starts, and its length with the gaps.
fn extent(origin: [usize; 3], region: Region, pitches: [usize; 2]) -> Option<(usize, usize)> {
    Some((offset(origin, pitches)?, offset([region[0], region[1] - 1, region[2] - 1], pitches)?))
}

impl Rectangle {
    pub fn new(buffer: &Buffer, origin: [usize; 3], region: Region, given: [usize; 2]) -> Result<Rectangle> {
        let pitches = pitches(region, given)?;
        let span = extent(origin, region, pitches).and_then(|(start, length)| buffer.slice(start, length));
        Ok(Rectangle { span: span.ok_or(CL_INVALID_VALUE)?, region, pitches })
    }

    pub fn in_host(host: HostPointer, origin: [usize; 3], region: Region, given: [usize; 2]) -> Result<Rectangle> {
        let end = extent(origin, region, pitches(region, given)?).and_then(|(start, length)| start.checked_add(length));
        Rectangle::new(&host.buffer(end.ok_or(CL_INVALID_VALUE)?)?, origin, region, given)
    }

    /// One without gaps takes one command of a device, not one for each row.
    fn is_dense(&self) -> bool {
        self.span.len() == self.region.iter().product::<usize>()
    }

    /// In rising order of address.
    fn rows(&self) -> impl Iterator<Item = Buffer> {
        let [width, height, depth] = self.region;
        let starts = (0..depth).flat_map(move |z| (0..height).map(move |y| y * self.pitches[0] + z * self.pitches[1]));
        starts.filter_map(move |start| self.span.slice(start, width))
    }

    pub fn overlaps(&self, other: &Rectangle) -> bool {
        if !self.span.overlaps(&other.span) {
            return false;
        }
        let mut theirs = other.rows().peekable();
        self.rows().any(|row| {
            while theirs.next_if(|their| their.address() + their.len() <= row.address()).is_some() {}
            theirs.peek().is_some_and(|their| their.overlaps(&row))
        })
    }

    pub fn try_copy_from(&self, source: &Rectangle) -> lanewise_base::Result<()> {
        if self.is_dense() && source.is_dense() {
            return self.span.try_copy_from(&source.span);
        }
        self.rows().zip(source.rows()).try_for_each(|(to, from)| to.try_copy_from(&from))
    }

    pub fn fill(&self, pattern: &[u8]) {
        if self.is_dense() { self.span.fill(pattern) } else { self.rows().for_each(|row| row.fill(pattern)) }
    }
}
