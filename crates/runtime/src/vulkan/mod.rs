//! The `vulkan` device.

mod arena;
mod dispatch;
mod gpu;
mod pipeline;
mod queue;
mod resident;

use std::sync::{Arc, Mutex, PoisonError};

use lanewise_base::{Diagnostic, Result};
use lanewise_kernel::Kernel;
use lanewise_kir::Grid;
use lanewise_vulkan::{EntryPoint, LoopWatch, Place, Shader, WORK_DIM_SPEC_ID};

use crate::{Binding, Buffer, Device, DeviceInfo, Executable};
pub use dispatch::{Bound, Dispatch};
pub use gpu::Gpu;
pub use pipeline::{Pipeline, Region};
pub(crate) use resident::Resident;

/// More rarely helps, and many devices allow no more.
const PREFERRED_GROUP_SIZE: u64 = 128;
/// Each group size and each length of a local argument needs a pipeline of its own.
const MAX_PIPELINES: usize = 64;

pub struct Vulkan {
    info: DeviceInfo,
    gpu: Arc<Gpu>,
}

impl Vulkan {
    pub fn new() -> Result<Vulkan> {
        let gpu = Gpu::open()?;
        let limits = &gpu.properties.limits;
        let info = DeviceInfo {
            name: "vulkan".into(),
            description: format!("Lanewise on Vulkan ({})", gpu.name()),
            is_gpu: true,
            has_denormals: false,
            compute_units: 1,
            max_group_size: limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0])
                as usize,
            group_multiple: 32,
            local_memory: limits.max_compute_shared_memory_size.into(),
            memory: gpu.memory_bytes(),
            max_buffer: limits.max_storage_buffer_range.into(),
        };
        Ok(Vulkan { info, gpu })
    }
}

impl Device for Vulkan {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Loaded::new(&self.gpu, kernel)?))
    }

    fn gpu(&self) -> Option<&Arc<Gpu>> {
        Some(&self.gpu)
    }
}

/// Each specialisation constant's id, size and bits.
type Constants = Vec<(u32, u32, u64)>;

pub struct Loaded {
    gpu: Arc<Gpu>,
    shader: Shader,
    pipelines: Mutex<Vec<(Constants, Arc<Pipeline>)>>,
}

impl Loaded {
    pub fn new(gpu: &Arc<Gpu>, kernel: &Kernel) -> Result<Loaded> {
        let compile = || lanewise_driver::compile_kernels_for_vulkan(std::slice::from_ref(kernel), gpu.driver());
        let shader = crate::on_large_stack(compile)?;
        gpu.require_all(&shader)?;
        Ok(Loaded { gpu: gpu.clone(), shader, pipelines: Mutex::default() })
    }

    fn entry(&self) -> &EntryPoint {
        &self.shader.entry_points[0]
    }

    fn pipeline(&self, constants: Constants, bindings: usize) -> Result<Arc<Pipeline>> {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, pipeline)) = pipelines.iter().find(|known| known.0 == constants) {
            return Ok(pipeline.clone());
        }
        let pipeline =
            Arc::new(Pipeline::new(&self.gpu, &self.shader.words, &self.entry().name, &constants, bindings)?);
        if pipelines.len() == MAX_PIPELINES {
            pipelines.remove(0);
        }
        pipelines.push((constants, pipeline.clone()));
        Ok(pipeline)
    }

    /// The parts of the launch, each within the device's limit on groups, with their push constants.
    fn regions(&self, grid: &Grid, pushed: &[u8]) -> Result<Vec<Region>> {
        let limits = &self.gpu.properties.limits;
        if (0..3).any(|d| grid.offset[d].saturating_add(grid.global_size[d]) > u32::MAX.into()) {
            return Err(Diagnostic::limit("on Vulkan, global ids must fit in 32 bits"));
        }
        if (0..3).any(|d| grid.local_size[d] > limits.max_compute_work_group_size[d].into()) {
            return Err(Diagnostic::limit(format!(
                "this device's groups are at most {:?}",
                limits.max_compute_work_group_size
            )));
        }
        let (groups, most) = (grid.groups(), limits.max_compute_work_group_count.map(u64::from));
        let starts = |d: usize| (0..groups[d]).step_by(most[d] as usize);
        let firsts = starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
        let region = |first: [u64; 3]| {
            let mut pushed = pushed.to_vec();
            for &(value, offset) in &self.shader.launch_values {
                let numbers = value.of(grid, first).map(|number| (number as u32).to_le_bytes());
                pushed[offset as usize..][..12].copy_from_slice(numbers.as_flattened());
            }
            Region { groups: [0, 1, 2].map(|d| most[d].min(groups[d] - first[d]) as u32), pushed }
        };
        Ok(firsts.map(region).collect())
    }

    pub fn dispatch(&self, grid: &Grid, params: &[Binding]) -> Result<Dispatch> {
        let entry = self.entry();
        let mut values = vec![0; entry.value_buffer.map_or(entry.push_constant_bytes, |(_, size)| size) as usize];
        let mut constants: Constants = (0..3).zip(grid.local_size).map(|(id, size)| (id, 4, size)).collect();
        constants.push((WORK_DIM_SPEC_ID, 4, grid.dimensions.into()));
        let (mut buffers, mut addressed) = (Vec::new(), Vec::new());
        for (&place, param) in entry.params.iter().zip(params) {
            match (place, param) {
                (Place::Value { offset, size }, Binding::Bits(bits)) => {
                    values[offset as usize..][..size as usize].copy_from_slice(&bits.to_le_bytes()[..size as usize]);
                }
                (Place::Local { spec_id, element_size }, &Binding::Local(size)) => {
                    constants.push((spec_id, 4, size.div_ceil(element_size.into()).max(1)));
                }
                (Place::Buffer { is_written, address, .. }, _) => {
                    let buffer = if let Binding::Buffer(buffer) = param { buffer.clone() } else { Buffer::zeroed(0)? };
                    addressed
                        .extend(address.map(|address| (address, buffer.clone(), matches!(param, Binding::Buffer(_)))));
                    buffers.push(Bound { buffer, is_written });
                }
                _ => unreachable!("a parameter's place and its value are of one kind"),
            }
        }
        // Where the kernel looks at addresses, null is zero and buffers that overlap lie as they do on the host.
        for ((id, size, _), buffer, exists) in &addressed {
            let lowest =
                addressed.iter().filter(|other| other.1.overlaps(buffer)).min_by_key(|other| other.1.address());
            let address =
                lowest.map_or(0, |((.., start), other, _)| start + (buffer.address() - other.address()) as u64);
            constants.push((*id, *size, if *exists { address } else { 0 }));
        }
        if entry.value_buffer.is_some() {
            buffers.push(Bound { buffer: Buffer::from_bytes(&values)?, is_written: false });
            values = vec![0; entry.push_constant_bytes as usize];
        }
        if entry.watches_loops {
            buffers.push(Bound { buffer: Buffer::from_bytes(&LoopWatch::INITIAL_BYTES)?, is_written: true });
        }
        let regions = self.regions(grid, &values)?;
        Ok(Dispatch { pipeline: self.pipeline(constants, buffers.len())?, buffers, regions })
    }
}

impl Executable for Loaded {
    /// As long in x as the size allows, since neighbours in x tend to be neighbours in memory.
    fn choose_group(&self, global_size: [u64; 3]) -> [u64; 3] {
        let (mut room, most) = (PREFERRED_GROUP_SIZE, self.gpu.properties.limits.max_compute_work_group_size);
        [0, 1, 2].map(|d| {
            let fits = |size: &u64| global_size[d].is_multiple_of(*size);
            let size = (1..=room.min(most[d].into())).rev().find(fits).unwrap_or(1);
            room /= size;
            size
        })
    }

    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        let dispatch = self.dispatch(grid, params)?;
        dispatch.run()?;
        dispatch.check_loops(self.entry(), &self.entry().name)
    }
}

impl Dispatch {
    /// After a run of `entry`, whose loop watch, if it has one, is the last buffer. Messages call it `name`.
    pub(crate) fn check_loops(&self, entry: &EntryPoint, name: &str) -> Result<()> {
        let watch = self.buffers.last().filter(|_| entry.watches_loops);
        if watch.is_some_and(|watch| LoopWatch::saw_a_cut(&watch.buffer.to_vec())) {
            let fault = format!("lavapipe cut the loops of `{name}` short: together they may run about 65,000 rounds");
            return Err(Diagnostic::limit(fault).help("use the `cpu` device, or give each work-item less to do"));
        }
        Ok(())
    }
}
