//! The `vulkan` device.

mod arena;
mod batch;
mod dispatch;
mod fma;
mod gpu;
mod pipeline;
mod queue;
mod resident;
mod staging;
mod texture;
pub(crate) mod transfer;

use std::sync::{Arc, Mutex, PoisonError};

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::Abilities;
use lanewise_kernel::Kernel;
use lanewise_kir::{Grid, Op, Param};
use lanewise_vulkan::{EntryPoint, Features, ImageUse, LoopWatch, Place, Shader, WORK_DIM_SPEC_ID};

use crate::{Binding, Buffer, Device, DeviceInfo, Executable};
pub use dispatch::{Bound, Dispatch};
pub use gpu::Gpu;
pub use pipeline::{Pipeline, Region, Sets, Slot};
pub use queue::Checkpoint;
pub(crate) use resident::Resident;

/// More rarely helps, and many devices allow no more.
const PREFERRED_GROUP_SIZE: u64 = 128;
/// Each group size and each length of a local argument needs a pipeline of its own.
const MAX_PIPELINES: usize = 64;

pub struct Vulkan {
    info: DeviceInfo,
    gpu: Arc<Gpu>,
    /// The most that its kernels may use.
    features: Features,
}

impl Vulkan {
    /// With all that the GPU has, but its images: they filter less exactly, and have fewer formats.
    pub fn new() -> Result<Vulkan> {
        let gpu = Gpu::open()?;
        let features = gpu.features() - Features::IMAGES;
        Ok(Vulkan::on(gpu, features))
    }

    /// With these features and no others.
    pub fn using(features: Features) -> Result<Vulkan> {
        let gpu = Gpu::open()?;
        let mut lacking = features - gpu.features();
        lacking.set(Features::FMA, features.contains(Features::FMA) && !fma::is_fused(&gpu));
        match lacking.names().first() {
            Some(name) => Err(Diagnostic::unsupported(format!("the feature `{name}`, which {} lacks", gpu.name()))),
            None => Ok(Vulkan::on(gpu, features)),
        }
    }

    fn on(gpu: Arc<Gpu>, features: Features) -> Vulkan {
        let limits = &gpu.properties.limits;
        let info = DeviceInfo {
            name: "vulkan".into(),
            description: format!("Lanewise on Vulkan ({})", gpu.name()),
            is_gpu: true,
            has_denormals: false,
            compute_units: 1,
            max_group_size: limits
                .max_compute_work_group_invocations
                .min(limits.max_compute_work_group_size[0])
                .min(1024) as usize,
            group_multiple: 32,
            subgroup_width: lanewise_driver::VULKAN_SUBGROUP_WIDTH,
            shares_addresses: false,
            local_memory: limits.max_compute_shared_memory_size.into(),
            memory: gpu.memory_bytes(),
            max_buffer: limits.max_storage_buffer_range.into(),
        };
        Vulkan { info, gpu, features }
    }
}

impl Device for Vulkan {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn abilities(&self) -> Abilities {
        Abilities::Images(self.features.image_access())
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        // The test is a launch, so it waits for a kernel that may gain by it.
        let may_fuse = kernel.function().insts.values().any(|data| matches!(data.op, Op::Fma | Op::Math(_)));
        let mut features = self.features;
        features.set(Features::FMA, features.contains(Features::FMA) && may_fuse && fma::is_fused(&self.gpu));
        Ok(Box::new(Loaded::new(&self.gpu, kernel, features)?))
    }

    fn gpu(&self) -> Option<&Arc<Gpu>> {
        Some(&self.gpu)
    }
}

/// Each specialisation constant's id, size and bits.
type Constants = Vec<(u32, u32, u64)>;

/// What tells the pipelines of one shader apart.
#[derive(PartialEq, Eq)]
struct Variant {
    constants: Constants,
    sets: Sets,
}

pub struct Loaded {
    gpu: Arc<Gpu>,
    shader: Shader,
    params: Vec<Param>,
    pipelines: Mutex<Vec<(Variant, Arc<Pipeline>)>>,
}

impl Loaded {
    pub fn new(gpu: &Arc<Gpu>, kernel: &Kernel, features: Features) -> Result<Loaded> {
        let kernels = std::slice::from_ref(kernel);
        let compile = || lanewise_driver::compile_kernels_for_vulkan(kernels, features, gpu.driver());
        let shader = crate::on_large_stack(compile)?;
        gpu.require_all(&shader)?;
        Ok(Loaded { gpu: gpu.clone(), shader, params: kernel.interface.params.clone(), pipelines: Mutex::default() })
    }

    fn entry(&self) -> &EntryPoint {
        &self.shader.entry_points[0]
    }

    fn pipeline(&self, constants: Constants, arguments: Vec<Slot>) -> Result<Arc<Pipeline>> {
        let literals: Vec<Slot> = self.shader.literal_samplers.iter().copied().map(Slot::Sampler).collect();
        let sets = if literals.is_empty() { vec![arguments] } else { vec![literals, arguments] };
        let variant = Variant { constants, sets };
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, pipeline)) = pipelines.iter().find(|known| known.0 == variant) {
            return Ok(pipeline.clone());
        }
        let name = &self.entry().name;
        let pipeline =
            Pipeline::with_sets(&self.gpu, &self.shader.words, name, &variant.constants, variant.sets.clone());
        let pipeline = Arc::new(pipeline?);
        if pipelines.len() == MAX_PIPELINES {
            pipelines.remove(0);
        }
        pipelines.push((variant, pipeline.clone()));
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
        let mut slots = Vec::new();
        let mut buffers = Vec::new();
        let mut addressed = Vec::new();
        for ((&place, param), role) in entry.params.iter().zip(params).zip(&self.params) {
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
                    slots.push(Slot::Buffer);
                    let is_report = matches!(role, Param::PrintBuffer | Param::FaultBuffer);
                    buffers.push(if is_report {
                        Bound::private(buffer, is_written)
                    } else {
                        Bound::new(buffer, is_written)
                    });
                }
                (Place::Image { usage, shape, .. }, Binding::Buffer(buffer)) => {
                    slots.push(Slot::Image(usage, shape));
                    buffers.push(Bound::new(buffer.clone(), usage == ImageUse::Storage));
                }
                (Place::Sampler { .. }, &Binding::Bits(bits)) => slots.push(Slot::Sampler(bits as u32)),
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
            slots.push(Slot::Buffer);
            buffers.push(Bound::private(Buffer::from_bytes(&values)?, false));
            values = vec![0; entry.push_constant_bytes as usize];
        }
        if entry.watches_loops {
            slots.push(Slot::Buffer);
            buffers.push(Bound::loop_watch()?);
        }
        let regions = self.regions(grid, &values)?;
        Ok(Dispatch { pipeline: self.pipeline(constants, slots)?, buffers, regions })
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

    fn start(&self, grid: &Grid, params: &[Binding]) -> Result<Option<Running>> {
        let dispatch = self.dispatch(grid, params)?;
        let watch = dispatch.loop_watch(self.entry()).map(|watch| (watch.clone(), self.entry().name.clone()));
        Ok(Some(Running { end: dispatch.start()?, watches: Vec::from_iter(watch) }))
    }
}

/// A launch that has been recorded.
pub struct Running {
    end: Checkpoint,
    /// The loop watch of each part, and the kernel's name.
    watches: Vec<(Buffer, String)>,
}

impl Running {
    /// Both as one. Launches end in the order of their starts.
    pub(crate) fn followed_by(self, later: Running) -> Running {
        Running { end: later.end, watches: [self.watches, later.watches].concat() }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.end.is_reached()
    }

    pub(crate) fn wait(self) -> Result<()> {
        self.end.wait()?;
        self.watches.iter().try_for_each(|(watch, name)| check_loops(watch, name))
    }
}

impl Bound {
    pub(crate) fn loop_watch() -> Result<Bound> {
        Ok(Bound::private(Buffer::from_bytes(&LoopWatch::INITIAL_BYTES)?, true))
    }
}

impl Dispatch {
    /// If `entry` has one, it is the last buffer.
    fn loop_watch(&self, entry: &EntryPoint) -> Option<&Buffer> {
        self.buffers.last().filter(|_| entry.watches_loops).map(|watch| &watch.buffer)
    }

    /// After a run of `entry`. Messages call it `name`.
    pub(crate) fn check_loops(&self, entry: &EntryPoint, name: &str) -> Result<()> {
        self.loop_watch(entry).map_or(Ok(()), |watch| check_loops(watch, name))
    }
}

fn check_loops(watch: &Buffer, name: &str) -> Result<()> {
    if LoopWatch::saw_a_cut(&watch.to_vec()) {
        let fault = format!("lavapipe cut the loops of `{name}` short: together they may run about 65,000 rounds");
        return Err(Diagnostic::limit(fault).help("use the `cpu` device, or give each work-item less to do"));
    }
    Ok(())
}
