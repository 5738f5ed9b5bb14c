//! Kernels and their launches.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use lanewise_builtins::Scalar;
use lanewise_kir::{self as kir, ArgumentKind};
use lanewise_runtime as runtime;

use super::argument::Given;
use super::{invalid, padded};
use crate::{Argument, Error, Result};

/// The work-items of a launch, in one to three dimensions. A number or an array of sizes converts to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Range<const N: usize> {
    size: [usize; N],
    offset: [usize; N],
    group: Option<[usize; N]>,
}

impl<const N: usize> Range<N> {
    /// From the id 0 on, in work-groups that the kernel requires or the device chooses.
    pub fn new(size: [usize; N]) -> Self {
        Range { size, offset: [0; N], group: None }
    }

    /// Sets the size of work-groups.
    pub fn group(self, group: [usize; N]) -> Self {
        Range { group: Some(group), ..self }
    }

    /// Sets the first work-item's global id.
    pub fn offset(self, offset: [usize; N]) -> Self {
        Range { offset, ..self }
    }
}

impl From<usize> for Range<1> {
    fn from(size: usize) -> Self {
        Range::new([size])
    }
}

impl<const N: usize> From<[usize; N]> for Range<N> {
    fn from(size: [usize; N]) -> Self {
        Range::new(size)
    }
}

/// One of a kernel's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter<'a> {
    /// Its index, if IR does not name it.
    pub name: &'a str,
    /// As in the source, such as `float4*`. Empty if IR does not say.
    pub type_name: &'a str,
}

/// A kernel of a [`Program`](crate::Program). Clones are cheap, and threads may launch it at once.
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<runtime::Kernel>);

impl Kernel {
    /// As in the source.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// In order.
    pub fn parameters(&self) -> Vec<Parameter<'_>> {
        let declared = &self.0.interface().arguments;
        declared.iter().map(|each| Parameter { name: &each.name, type_name: &each.type_name }).collect()
    }

    /// Its `reqd_work_group_size`.
    pub fn required_group(&self) -> Option<[usize; 3]> {
        self.0.interface().required_group.map(|sizes| sizes.map(|size| size as usize))
    }

    /// Runs it to its end.
    ///
    /// What the kernel prints goes to standard output. If that is more than the 1 MiB buffer holds, the rest is lost and
    /// the launch is an error.
    pub fn launch<const N: usize>(&self, range: impl Into<Range<N>>, arguments: &[Argument]) -> Result<()> {
        let Range { size, offset, group } = range.into();
        self.run(&size, &offset, group.as_ref().map(<[usize; N]>::as_slice), arguments)
    }

    pub(crate) fn run(
        &self,
        size: &[usize],
        offset: &[usize],
        group: Option<&[usize]>,
        arguments: &[Argument],
    ) -> Result<()> {
        let range = range_of(size, offset, group)?;
        let declared = &self.0.interface().arguments;
        if declared.len() != arguments.len() {
            let counts = format!("`{}` takes {} arguments, not {}", self.name(), declared.len(), arguments.len());
            return Err(self.located(invalid(counts)));
        }
        let bound = declared.iter().zip(arguments).map(|(declared, given)| self.bind(declared, &given.0));
        let bound = bound.collect::<Result<Vec<_>>>().map_err(|error| self.located(error))?;
        let mut printed = Vec::new();
        let outcome = self.0.bind(&range, &bound).and_then(|launch| launch.run(&mut printed));
        // As with C's printf, output that cannot be written is no failure of the program.
        _ = std::io::stdout().write_all(&printed);
        outcome.map_err(Error)
    }

    fn located(&self, error: Error) -> Error {
        Error(self.0.located(error.0))
    }

    fn bind(&self, declared: &kir::Argument, given: &Given) -> Result<runtime::Argument> {
        let misfit =
            |what: &str| invalid(format!("the argument `{}` of `{}` must be {what}", declared.name, self.name()));
        if let Given::Value(_, Some(layout)) | Given::Buffer(_, Some(layout)) = given
            && let Some((wanted, _)) = Scalar::with_components(declared.base_type_name.trim_end_matches('*'))
            && let Some(own) = layout.clash_with(wanted)
        {
            return Err(misfit(&format!("of `{}`, not of `{}`", wanted.name(), own.name())));
        }
        Ok(match (declared.kind, given) {
            (ArgumentKind::Value | ArgumentKind::Sampler, Given::Value(bytes, _)) => {
                runtime::Argument::Bytes(bytes.clone())
            }
            (ArgumentKind::Sampler, Given::Sampler(sampler)) => {
                runtime::Argument::Bytes(sampler.bits()?.to_le_bytes().into())
            }
            (ArgumentKind::Global | ArgumentKind::Constant, Given::Buffer(memory, _))
            | (ArgumentKind::Image { .. }, Given::Image(memory)) => runtime::Argument::Buffer(Some(memory.clone())),
            (ArgumentKind::Local, &Given::Local(bytes)) => runtime::Argument::Local(bytes as u64),
            _ => return Err(misfit(&runtime::wanted_for(declared))),
        })
    }
}

fn range_of(size: &[usize], offset: &[usize], group: Option<&[usize]>) -> Result<runtime::Range> {
    if group.is_some_and(|group| group.len() != size.len()) {
        return Err(invalid("a launch's groups have as many dimensions as its size"));
    }
    let wide = |given: &[usize], filling| Ok(padded(given, filling)?.map(|number| number as u64));
    let range = runtime::Range {
        dimensions: size.len() as u32,
        size: wide(size, 1)?,
        offset: wide(offset, 0)?,
        group: group.map(|group| wide(group, 1)).transpose()?,
    };
    let has_count = range.size.into_iter().try_fold(1, u64::checked_mul).is_some();
    let has_ids = (0..3).all(|axis| range.size[axis].checked_add(range.offset[axis]).is_some());
    if has_count && has_ids { Ok(range) } else { Err(invalid("a launch's ids and their number must fit in 64 bits")) }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
