//! Checks a launch against its kernel, which takes the sizes of its own cells on trust.

use lanewise_base::{Diagnostic, Result};
use lanewise_renderscript::abi::{Call, Field};
use lanewise_renderscript::{DataType, MAX_INPUTS};

use super::Objects;

/// What a kernel or a reduction runs on. Handles that it does not take only give the size.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    pub inputs: Vec<u32>,
    /// 0 if there is none.
    pub output: u32,
    /// The first cell, and those after the last. An end of 0 is that of the allocations.
    pub start: [u32; 3],
    pub end: [u32; 3],
    /// An offset and a handle.
    pub user_data: [u32; 2],
}

/// What a kernel or a reduction takes.
pub struct Needs<'a> {
    pub name: &'a str,
    pub inputs: &'a [DataType],
    pub output: Option<&'a DataType>,
    /// Its accesses are checked, so it can do without an allocation.
    pub is_old_style: bool,
}

fn spelled(dims: [u32; 3]) -> String {
    dims.iter().filter(|&&size| size > 0).map(u32::to_string).collect::<Vec<_>>().join("x")
}

impl Cells {
    /// The launch that an invokable has put in its call block.
    pub(super) fn requested(call: &[u32]) -> Cells {
        let three = |word: Call| std::array::from_fn(|axis| call[word as usize + axis]);
        Cells {
            inputs: call[Call::Inputs as usize..][..MAX_INPUTS].to_vec(),
            output: call[Call::Output as usize],
            start: three(Call::Start),
            end: three(Call::End),
            user_data: [0, 1].map(|half| call[Call::UserData as usize + half]),
        }
    }

    /// Fills in the call block, and gives the number of cells along each axis.
    pub(super) fn check(&self, needs: &Needs, objects: &Objects, call: &mut [u32]) -> Result<[u64; 3]> {
        let name = needs.name;
        let input = |index| self.inputs.get(index).copied().unwrap_or(0);
        let allocation =
            |handle| objects.get(handle).map(|object| object.descriptor).filter(|found| found[Field::Rows] > 0);
        let given = || self.inputs.iter().chain([&self.output]).filter_map(|&handle| allocation(handle));
        let dims = given().next().map_or(self.end, |first| first.dims());
        if dims[0] == 0 {
            return Err(Diagnostic::invalid(format!("`{name}` is launched with no allocation and no size")));
        }
        if let Some(other) = given().find(|other| other.dims().map(|size| size.max(1)) != dims.map(|size| size.max(1)))
        {
            let first = spelled(dims);
            let other = spelled(other.dims());
            return Err(Diagnostic::invalid(format!(
                "`{name}` is launched with allocations of {first} and of {other} cells"
            )));
        }
        let inputs = needs.inputs.iter().enumerate().map(|(index, ty)| (ty, input(index), "input"));
        for (ty, handle, role) in inputs.chain(needs.output.map(|ty| (ty, self.output, "output"))) {
            let fault = match allocation(handle).map(|found| found[Field::ElementBytes]) {
                None if !needs.is_old_style => "is missing".into(),
                Some(bytes) if ty.bytes != 0 && bytes != ty.bytes => format!("has elements of {bytes} bytes"),
                _ => continue,
            };
            return Err(Diagnostic::invalid(format!("`{name}` takes an {role} of `{ty}`, which {fault}")));
        }
        (0..MAX_INPUTS).for_each(|index| call[Call::Inputs as usize + index] = input(index));
        call[Call::Output as usize] = self.output;
        call[Call::UserData as usize..][..2].copy_from_slice(&self.user_data);
        Ok([0, 1, 2].map(|axis| {
            let size = dims[axis].max(1);
            let (start, end) =
                if self.end[axis] == 0 { (0, size) } else { (self.start[axis].min(size), self.end[axis].min(size)) };
            [(Call::Start, start), (Call::End, end), (Call::Dims, dims[axis])]
                .into_iter()
                .for_each(|(word, value)| call[word as usize + axis] = value);
            end.saturating_sub(start).into()
        }))
    }
}
