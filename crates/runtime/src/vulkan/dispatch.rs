//! Pipelines, and running one over buffers of the host.

use std::ffi::CString;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use ash::vk;
use lanewise_base::{Diagnostic, Result};

use super::arena::Arena;
use super::gpu::{Gpu, Queue, failed};
use crate::Buffer;

const PUSH_CONSTANT_BYTES: u32 = 128;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
/// The largest alignment that a device may ask of a binding.
const BINDING_ALIGN: u64 = 256;

/// For a shader whose set 0 has storage buffers from binding 0 up.
pub struct Pipeline {
    gpu: Arc<Gpu>,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    module: vk::ShaderModule,
    handle: vk::Pipeline,
}

impl Pipeline {
    /// Each constant is an id, a size and the bits.
    pub fn new(
        gpu: &Arc<Gpu>,
        words: &[u32],
        entry: &str,
        constants: &[(u32, u32, u64)],
        bindings: usize,
    ) -> Result<Pipeline> {
        let (device, most) = (&gpu.device, gpu.properties.limits.max_per_stage_descriptor_storage_buffers);
        if bindings > most as usize {
            return Err(Diagnostic::limit(format!(
                "the kernel takes {bindings} buffers, and {} allows {most}",
                gpu.name()
            )));
        }
        let name = CString::new(entry).map_err(|_| Diagnostic::unsupported("a zero byte in a kernel's name"))?;
        let stripped = (!gpu.has_non_semantic_info).then(|| lanewise_vulkan::without_reflection(words));
        let (set_layout, layout, pool, set, module, handle) = Default::default();
        let mut pipeline = Pipeline { gpu: gpu.clone(), set_layout, layout, pool, set, module, handle };
        let binding = |number| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(STORAGE)
                .descriptor_count(1)
                .stage_flags(STAGE)
        };
        let all: Vec<_> = (0..bindings as u32).map(binding).collect();
        let pushed = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: PUSH_CONSTANT_BYTES }];
        let sizes = [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: bindings.max(1) as u32 }];
        let entry = |(&(constant_id, size, _), offset): (&(u32, u32, u64), u32)| vk::SpecializationMapEntry {
            constant_id,
            offset,
            size: size as usize,
        };
        let entries: Vec<_> = constants.iter().zip((0..).step_by(8)).map(entry).collect();
        let data: Vec<u8> = constants.iter().flat_map(|constant| constant.2.to_le_bytes()).collect();
        let specialisation = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        // SAFETY: the handles are this pipeline's own, and the structures outlive the calls.
        unsafe {
            pipeline.set_layout = device
                .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&all), None)
                .map_err(failed)?;
            let sets = [pipeline.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&pushed);
            pipeline.layout = device.create_pipeline_layout(&info, None).map_err(failed)?;
            pipeline.pool = device
                .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)
                .map_err(failed)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pipeline.pool).set_layouts(&sets);
            pipeline.set = device.allocate_descriptor_sets(&info).map_err(failed)?[0];
            let info = vk::ShaderModuleCreateInfo::default().code(stripped.as_deref().unwrap_or(words));
            pipeline.module = device.create_shader_module(&info, None).map_err(failed)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(STAGE)
                .module(pipeline.module)
                .name(&name)
                .specialization_info(&specialisation);
            let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout)];
            pipeline.handle = device
                .create_compute_pipelines(vk::PipelineCache::null(), &info, None)
                .map_err(|error| failed(error.1))?[0];
        }
        Ok(pipeline)
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: a running launch would hold this pipeline, and null handles are ignored.
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_shader_module(self.module, None);
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

pub struct Bound {
    pub buffer: Buffer,
    pub is_written: bool,
}

pub struct Region {
    pub groups: [u32; 3],
    pub pushed: Vec<u8>,
}

pub struct Dispatch {
    pub pipeline: Arc<Pipeline>,
    /// One for each binding.
    pub buffers: Vec<Bound>,
    pub regions: Vec<Region>,
}

impl Dispatch {
    /// Each binding's offset and range in the arena, and the arena's size. Buffers that overlap do so there too.
    fn lay_out(&self) -> Result<(Vec<(u64, u64)>, u64)> {
        let limits = &self.pipeline.gpu.properties.limits;
        let mut order: Vec<usize> = (0..self.buffers.len()).collect();
        order.sort_by_key(|&index| self.buffers[index].buffer.as_ptr());
        // Of the run of overlapping buffers: what is added to a host's address to give an offset, and where it ends.
        let (mut places, mut shift, mut end, mut host_end) = (vec![(0, 0); order.len()], 0u64, 0u64, 0);
        for index in order {
            let (start, size) =
                (self.buffers[index].buffer.as_ptr().addr() as u64, self.buffers[index].buffer.len() as u64);
            if start >= host_end {
                shift = end.next_multiple_of(BINDING_ALIGN).wrapping_sub(start);
            }
            let (offset, range) = (start.wrapping_add(shift), size.next_multiple_of(8).max(8));
            if range > limits.max_storage_buffer_range.into() {
                let most = limits.max_storage_buffer_range;
                return Err(Diagnostic::limit(format!(
                    "a buffer has {size} bytes, and this Vulkan device binds at most {most}"
                )));
            }
            if !offset.is_multiple_of(limits.min_storage_buffer_offset_alignment) {
                return Err(Diagnostic::unsupported(
                    "buffers that overlap at a distance that this Vulkan device cannot bind",
                ));
            }
            (places[index], end, host_end) = ((offset, range), end.max(offset + range), host_end.max(start + size));
        }
        Ok((places, end.max(BINDING_ALIGN)))
    }

    /// Runs the kernel `times` times between the copies, and says how long those runs took.
    pub fn run(&self, times: u32) -> Result<Duration> {
        let (gpu, (places, size)) = (&self.pipeline.gpu, self.lay_out()?);
        let mut queue = gpu.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let arenas = match queue.arenas.take().filter(|arenas| arenas[0].size >= size) {
            Some(arenas) => arenas,
            None => [Arena::new(gpu, size, true)?, Arena::new(gpu, size, false)?],
        };
        let [host, device] = &arenas;
        let staged = |offset: u64, bound: &Bound| {
            host.mapped
                .as_ref()
                .and_then(|all| all.slice(offset as usize, bound.buffer.len()))
                .expect("it was laid out")
        };
        let bound = || self.buffers.iter().zip(places.iter().copied());
        bound().for_each(|(bound, (offset, _))| staged(offset, bound).copy_from(&bound.buffer));
        let written = bound().filter(|(bound, _)| bound.is_written).map(|(_, place)| place);
        let copy = |(offset, size)| vk::BufferCopy { src_offset: offset, dst_offset: offset, size };
        let infos: Vec<_> = places
            .iter()
            .map(|&(offset, range)| [vk::DescriptorBufferInfo { buffer: device.buffer, offset, range }])
            .collect();
        let write = |(info, binding)| {
            vk::WriteDescriptorSet::default()
                .dst_set(self.pipeline.set)
                .dst_binding(binding)
                .descriptor_type(STORAGE)
                .buffer_info(info)
        };
        let writes: Vec<_> = infos.iter().map(|info| &info[..]).zip(0..).map(write).collect();
        // SAFETY: the lock keeps the set, the pool and the arenas to this thread, and each submission is waited for.
        let took = unsafe {
            gpu.device.update_descriptor_sets(&writes, &[]);
            self.submit(&queue, |commands| {
                gpu.device.cmd_copy_buffer(commands, host.buffer, device.buffer, &[copy((0, size))])
            })?;
            let began = Instant::now();
            self.submit(&queue, |commands| (0..times).for_each(|_| self.record(commands)))?;
            let took = began.elapsed();
            self.submit(&queue, |commands| {
                for place in written {
                    gpu.device.cmd_copy_buffer(commands, device.buffer, host.buffer, &[copy(place)]);
                    self.barrier(commands);
                }
            })?;
            took
        };
        bound()
            .filter(|(bound, _)| bound.is_written)
            .for_each(|(bound, (offset, _))| bound.buffer.copy_from(&staged(offset, bound)));
        queue.arenas = Some(arenas);
        Ok(took)
    }

    /// # Safety
    /// `commands` is being recorded.
    unsafe fn record(&self, commands: vk::CommandBuffer) {
        let (pipeline, point) = (&self.pipeline, vk::PipelineBindPoint::COMPUTE);
        let device = &pipeline.gpu.device;
        // SAFETY: as the caller promises; the push constants and group counts are within the device's limits.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline.handle);
            device.cmd_bind_descriptor_sets(commands, point, pipeline.layout, 0, &[pipeline.set], &[]);
            for Region { groups: [x, y, z], pushed } in &self.regions {
                if !pushed.is_empty() {
                    device.cmd_push_constants(commands, pipeline.layout, STAGE, 0, pushed);
                }
                device.cmd_dispatch(commands, *x, *y, *z);
                self.barrier(commands);
            }
        }
    }

    /// Makes everything so far visible to everything later, the host included.
    ///
    /// # Safety
    /// `commands` is being recorded.
    unsafe fn barrier(&self, commands: vk::CommandBuffer) {
        let later = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
        let barrier =
            [vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(later)];
        let (all, device) = (vk::PipelineStageFlags::ALL_COMMANDS, &self.pipeline.gpu.device);
        // SAFETY: as the caller promises.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                all,
                all | vk::PipelineStageFlags::HOST,
                Default::default(),
                &barrier,
                &[],
                &[],
            )
        }
    }

    /// # Safety
    /// What `record` records must be valid.
    unsafe fn submit(&self, queue: &Queue, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let device = &self.pipeline.gpu.device;
        // SAFETY: the queue's lock is held, and the commands are freed only after they have run.
        unsafe {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(queue.commands).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info).map_err(failed)?;
            let outcome =
                device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default()).and_then(|()| {
                    record(commands[0]);
                    self.barrier(commands[0]);
                    device.end_command_buffer(commands[0])?;
                    device.queue_submit(
                        queue.handle,
                        &[vk::SubmitInfo::default().command_buffers(&commands)],
                        vk::Fence::null(),
                    )?;
                    device.queue_wait_idle(queue.handle)
                });
            device.free_command_buffers(queue.commands, &commands);
            outcome.map_err(failed)
        }
    }
}
