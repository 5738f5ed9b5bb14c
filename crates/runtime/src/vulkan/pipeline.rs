//! A shader, specialised and compiled by the driver.

use std::ffi::CString;
use std::sync::Arc;

use ash::vk;
use lanewise_base::{Diagnostic, Result};

use super::gpu::{Gpu, failed};
use super::queue::Commands;

const PUSH_CONSTANT_BYTES: u32 = 128;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// For a shader whose set 0 has storage buffers from binding 0 up.
pub struct Pipeline {
    pub(super) gpu: Arc<Gpu>,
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
        let device = &gpu.device;
        let most = gpu.properties.limits.max_per_stage_descriptor_storage_buffers;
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

    /// Points the bindings at these ranges, and runs the regions one after another.
    ///
    /// # Safety
    /// The caller holds the queue, the ranges outlive the commands, and the regions are within the device's limits.
    pub(super) unsafe fn record(&self, commands: &Commands, ranges: &[vk::DescriptorBufferInfo], regions: &[Region]) {
        let device = commands.device;
        let point = vk::PipelineBindPoint::COMPUTE;
        let set = vk::WriteDescriptorSet::default().dst_set(self.set).descriptor_type(STORAGE);
        let write = |(range, binding)| set.dst_binding(binding).buffer_info(std::slice::from_ref(range));
        // SAFETY: as the caller promises.
        unsafe {
            device.update_descriptor_sets(&ranges.iter().zip(0..).map(write).collect::<Vec<_>>(), &[]);
            device.cmd_bind_pipeline(commands.handle, point, self.handle);
            device.cmd_bind_descriptor_sets(commands.handle, point, self.layout, 0, &[self.set], &[]);
            for Region { groups: [x, y, z], pushed } in regions {
                if !pushed.is_empty() {
                    device.cmd_push_constants(commands.handle, self.layout, STAGE, 0, pushed);
                }
                device.cmd_dispatch(commands.handle, *x, *y, *z);
                commands.barrier();
            }
        }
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

pub struct Region {
    pub groups: [u32; 3],
    pub pushed: Vec<u8>,
}
