//! Passes what a kernel takes beyond its source's arguments: the program's variables, and its place in a range whose last
//! groups are short. A device sees ordinary arguments.

use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_kernel::{Kernel, Part, Variables, parts_of};
use lanewise_kir::{Cfg, Grid, Op};
use lanewise_opt::{Roots, infer_spaces};

use crate::vulkan::Running;
use crate::{Binding, Buffer, Device, Executable};

/// The variables of one program, which live as long as it does.
pub struct ProgramVariables {
    layout: Variables,
    buffer: Buffer,
}

impl ProgramVariables {
    /// `None` if the kernels have none.
    pub fn new(kernels: &[Kernel], device: &dyn Device) -> Result<Option<ProgramVariables>> {
        let layout = Variables::of(kernels);
        if layout.members.is_empty() {
            return Ok(None);
        }
        let buffer = Buffer::aligned(layout.size.max(1) as usize, layout.align as usize)?;
        let from = |offset: u64| buffer.slice(offset as usize, buffer.len() - offset as usize).expect("it lies inside");
        for (offset, global) in &layout.members {
            from(*offset).write(&global.data);
        }
        for &(offset, target) in &layout.pointers {
            require_host_addresses(device)?;
            let address = (buffer.as_ptr().expose_provenance() as u64).wrapping_add(target);
            from(offset).write(&address.to_le_bytes());
        }
        Ok(Some(ProgramVariables { layout, buffer }))
    }

    pub fn size(&self) -> usize {
        self.buffer.len()
    }
}

/// Elsewhere an address holds for one launch only.
fn require_host_addresses(device: &dyn Device) -> Result<()> {
    let error = || Diagnostic::unsupported("on this device, a program's variable that holds a pointer");
    device.info().shares_addresses.then_some(()).ok_or_else(|| error().help("keep an index, or use the device `cpu`"))
}

/// Whether the kernel reads a pointer from what that parameter points to.
fn reads_pointer_from(kernel: &Kernel, param: usize) -> bool {
    let mut func = kernel.function().clone();
    lanewise_opt::prepare(&mut func);
    infer_spaces(&mut func);
    let cfg = Cfg::new(&func);
    let roots = Roots::new(&func, &cfg);
    let mut loads = func.insts_in(&cfg.order).filter(|data| matches!(data.op, Op::Load(_)));
    loads.any(|data| func.ty(data.result()).is_ptr() && roots.of(data.args[0]) == func.params()[param])
}

fn with_bindings(params: &[Binding], place: usize, added: impl IntoIterator<Item = Binding>) -> Vec<Binding> {
    let mut all = params.to_vec();
    all.splice(place..place, added);
    all
}

struct WithVariables {
    inner: Arc<dyn Executable>,
    place: usize,
    buffer: Buffer,
}

impl WithVariables {
    fn all_params(&self, params: &[Binding]) -> Vec<Binding> {
        with_bindings(params, self.place, [Binding::Buffer(self.buffer.clone())])
    }
}

impl Executable for WithVariables {
    fn choose_group(&self, global_size: [u64; 3]) -> [u64; 3] {
        self.inner.choose_group(global_size)
    }

    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.inner.launch(grid, &self.all_params(params))
    }

    fn start(&self, grid: &Grid, params: &[Binding]) -> Result<Option<Running>> {
        self.inner.start(grid, &self.all_params(params))
    }
}

struct InParts {
    inner: Arc<dyn Executable>,
    place: usize,
}

impl InParts {
    fn parts(&self, grid: &Grid, params: &[Binding]) -> impl Iterator<Item = (Grid, Vec<Binding>)> {
        let bind =
            |part: Part| (part.grid, with_bindings(params, self.place, part.params.into_iter().map(Binding::Bits)));
        parts_of(grid).into_iter().map(bind)
    }
}

impl Executable for InParts {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.parts(grid, params).try_for_each(|(grid, params)| self.inner.launch(&grid, &params))
    }

    fn start(&self, grid: &Grid, params: &[Binding]) -> Result<Option<Running>> {
        let started = self.parts(grid, params).map(|(grid, params)| self.inner.start(&grid, &params));
        Ok(started.collect::<Result<Vec<_>>>()?.into_iter().flatten().reduce(Running::followed_by))
    }
}

pub type Load = fn(&dyn Device, &Kernel, Option<&ProgramVariables>) -> Result<Arc<dyn Executable>>;

/// The result takes the parameters of `kernel`.
pub fn load(device: &dyn Device, kernel: &Kernel, variables: Option<&ProgramVariables>) -> Result<Arc<dyn Executable>> {
    let Some((variables, user)) = variables.and_then(|own| Some((own, own.layout.pass_to(kernel)?))) else {
        return device.load(kernel).map(Arc::from);
    };
    let place = kernel.argument_param_count();
    if !device.info().shares_addresses && reads_pointer_from(&user, place) {
        require_host_addresses(device)?;
    }
    Ok(Arc::new(WithVariables { inner: device.load(&user)?.into(), place, buffer: variables.buffer.clone() }))
}

/// Like [`load`], for grids whose local size does not divide their global size.
pub fn load_for_short_groups(
    device: &dyn Device,
    kernel: &Kernel,
    variables: Option<&ProgramVariables>,
) -> Result<Arc<dyn Executable>> {
    Ok(Arc::new(InParts { inner: load(device, &kernel.for_parts(), variables)?, place: kernel.argument_param_count() }))
}
