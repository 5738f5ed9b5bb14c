//! A shader, specialised and compiled by the driver.

use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};

use ash::prelude::VkResult;
use ash::vk;
use lanewise_base::{Diagnostic, Result};
use lanewise_library::image_unit::Shape;
use lanewise_vulkan::ImageUse;

use super::arena::Span;
use super::batch::Batch;
use super::gpu::{Gpu, failed};
use super::texture::{Texture, sampler_info};

const PUSH_CONSTANT_BYTES: u32 = 128;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// What one binding takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Buffer,
    /// One without a shape is never used, and stays unbound.
    Image(ImageUse, Option<Shape>),
    /// The bits of OpenCL C's literal. The sampler is part of the pipeline.
    Sampler(u32),
}

impl Slot {
    fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Slot::Buffer => vk::DescriptorType::STORAGE_BUFFER,
            Slot::Image(ImageUse::Sampled, _) => vk::DescriptorType::SAMPLED_IMAGE,
            Slot::Image(ImageUse::Storage, _) => vk::DescriptorType::STORAGE_IMAGE,
            Slot::Sampler(_) => vk::DescriptorType::SAMPLER,
        }
    }
}

/// The bindings of each descriptor set, from 0 up. Any set but the last has only samplers.
pub type Sets = Vec<Vec<Slot>>;

pub struct Pipeline {
    slots: Sets,
    compiled: Arc<Compiled>,
    /// One is free when no batch holds it.
    tables: Mutex<Vec<Arc<Table>>>,
    /// Last, since the others need its device when they are dropped.
    pub(super) gpu: Arc<Gpu>,
}

/// The driver's objects, which a batch may hold for longer than the pipeline lives.
struct Compiled {
    device: ash::Device,
    samplers: Vec<vk::Sampler>,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    module: vk::ShaderModule,
    handle: vk::Pipeline,
}

/// The descriptor sets of one launch.
pub(super) struct Table {
    compiled: Arc<Compiled>,
    pool: vk::DescriptorPool,
    sets: Vec<vk::DescriptorSet>,
}

/// What a launch gives one binding.
pub(super) struct Resource {
    pub span: Span,
    pub size: u64,
    /// If the bytes are an image that the shader uses.
    pub texture: Option<Arc<Texture>>,
}

impl Resource {
    fn range(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.span.arena.buffer, offset: self.span.offset, range: self.size }
    }
}

fn check_counts(gpu: &Gpu, slots: &Sets) -> Result<()> {
    let limits = &gpu.properties.limits;
    let kinds = [
        (vk::DescriptorType::STORAGE_BUFFER, limits.max_per_stage_descriptor_storage_buffers, "buffers"),
        (vk::DescriptorType::SAMPLED_IMAGE, limits.max_per_stage_descriptor_sampled_images, "images to read"),
        (vk::DescriptorType::STORAGE_IMAGE, limits.max_per_stage_descriptor_storage_images, "images to write"),
        (vk::DescriptorType::SAMPLER, limits.max_per_stage_descriptor_samplers, "samplers"),
    ];
    for (kind, most, noun) in kinds {
        let count = slots.iter().flatten().filter(|slot| slot.descriptor_type() == kind).count();
        if count > most as usize {
            return Err(Diagnostic::limit(format!(
                "the kernel takes {count} {noun}, and {} allows {most}",
                gpu.name()
            )));
        }
    }
    Ok(())
}

impl Pipeline {
    /// For a shader whose set 0 has storage buffers from binding 0 up. Each constant is an id, a size and the bits.
    pub fn new(
        gpu: &Arc<Gpu>,
        words: &[u32],
        entry: &str,
        constants: &[(u32, u32, u64)],
        bindings: usize,
    ) -> Result<Pipeline> {
        Pipeline::with_sets(gpu, words, entry, constants, vec![vec![Slot::Buffer; bindings]])
    }

    pub fn with_sets(
        gpu: &Arc<Gpu>,
        words: &[u32],
        entry: &str,
        constants: &[(u32, u32, u64)],
        slots: Sets,
    ) -> Result<Pipeline> {
        check_counts(gpu, &slots)?;
        let name = CString::new(entry).map_err(|_| Diagnostic::unsupported("a zero byte in a kernel's name"))?;
        let stripped = (!gpu.has_non_semantic_info).then(|| lanewise_vulkan::without_reflection(words));
        let (samplers, set_layouts, layout, module, handle) = Default::default();
        let mut compiled = Compiled { device: gpu.device.clone(), samplers, set_layouts, layout, module, handle };
        compiled.lay_out(&slots).map_err(failed)?;
        let entry = |(&(constant_id, size, _), offset): (&(u32, u32, u64), u32)| vk::SpecializationMapEntry {
            constant_id,
            offset,
            size: size as usize,
        };
        let entries: Vec<_> = constants.iter().zip((0..).step_by(8)).map(entry).collect();
        let data: Vec<u8> = constants.iter().flat_map(|constant| constant.2.to_le_bytes()).collect();
        let specialisation = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let device = &gpu.device;
        // SAFETY: the handles are this pipeline's own, and the structures outlive the calls.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(stripped.as_deref().unwrap_or(words));
            compiled.module = device.create_shader_module(&info, None).map_err(failed)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(STAGE)
                .module(compiled.module)
                .name(&name)
                .specialization_info(&specialisation);
            let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(compiled.layout)];
            compiled.handle = device
                .create_compute_pipelines(vk::PipelineCache::null(), &info, None)
                .map_err(|error| failed(error.1))?[0];
        }
        Ok(Pipeline { slots, compiled: Arc::new(compiled), tables: Mutex::default(), gpu: gpu.clone() })
    }

    /// The bindings that a launch gives a buffer each, with their numbers.
    pub(super) fn open_slots(&self) -> impl Iterator<Item = (Slot, u32)> {
        let last = self.slots.last().into_iter().flatten().copied();
        last.zip(0..).filter(|(slot, _)| !matches!(slot, Slot::Sampler(_)))
    }

    /// One that no other launch uses.
    pub(super) fn free_table(&self) -> Result<Arc<Table>> {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(free) = tables.iter().find(|table| Arc::strong_count(table) == 1) {
            return Ok(free.clone());
        }
        let table = Arc::new(Table::new(&self.compiled, &self.slots).map_err(failed)?);
        tables.push(table.clone());
        Ok(table)
    }

    /// Points the open bindings at these resources, and runs the regions one after another.
    ///
    /// # Safety
    /// The table is a free one of this pipeline, each span has its size, and the regions are within the device's limits.
    pub(super) unsafe fn record(
        &self,
        batch: &mut Batch,
        table: Arc<Table>,
        resources: Vec<Resource>,
        regions: &[Region],
    ) {
        let Compiled { device, layout, handle, .. } = &*self.compiled;
        let point = vk::PipelineBindPoint::COMPUTE;
        let set = vk::WriteDescriptorSet::default().dst_set(*table.sets.last().expect("there is a set"));
        // SAFETY: as the caller promises; the batch keeps all that the commands use.
        unsafe {
            for ((slot, binding), resource) in self.open_slots().zip(&resources) {
                let write = set.dst_binding(binding).descriptor_type(slot.descriptor_type());
                if let Some(texture) = &resource.texture {
                    texture.load(batch, resource.range());
                    let image = vk::DescriptorImageInfo::default()
                        .image_view(texture.view)
                        .image_layout(vk::ImageLayout::GENERAL);
                    device.update_descriptor_sets(&[write.image_info(&[image])], &[]);
                } else if slot == Slot::Buffer {
                    device.update_descriptor_sets(&[write.buffer_info(&[resource.range()])], &[]);
                }
            }
            device.cmd_bind_pipeline(batch.handle, point, *handle);
            device.cmd_bind_descriptor_sets(batch.handle, point, *layout, 0, &table.sets, &[]);
            for Region { groups: [x, y, z], pushed } in regions {
                if !pushed.is_empty() {
                    device.cmd_push_constants(batch.handle, *layout, STAGE, 0, pushed);
                }
                device.cmd_dispatch(batch.handle, *x, *y, *z);
                batch.barrier();
                batch.load.groups += u64::from(*x) * u64::from(*y) * u64::from(*z);
            }
            for ((slot, _), resource) in self.open_slots().zip(&resources) {
                if let (Slot::Image(ImageUse::Storage, _), Some(texture)) = (slot, &resource.texture) {
                    texture.save(batch, resource.range());
                }
            }
        }
        batch.keep(table);
        for Resource { span, size, texture } in resources {
            batch.keep(span.arena);
            if let Some(texture) = texture {
                batch.load.texture_bytes += size;
                batch.keep(texture);
            }
        }
    }
}

impl Compiled {
    /// Makes the samplers and the layouts.
    fn lay_out(&mut self, sets: &Sets) -> VkResult<()> {
        let device = &self.device;
        let pushed = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: PUSH_CONSTANT_BYTES }];
        // SAFETY: the handles are this pipeline's own, and the structures outlive the calls.
        unsafe {
            for slot in sets.iter().flatten() {
                if let Slot::Sampler(bits) = *slot {
                    self.samplers.push(device.create_sampler(&sampler_info(bits), None)?);
                }
            }
            let mut samplers = self.samplers.chunks(1);
            for slots in sets {
                let binding = |(slot, number): (&Slot, u32)| {
                    let binding = vk::DescriptorSetLayoutBinding::default().binding(number).stage_flags(STAGE);
                    let binding = binding.descriptor_type(slot.descriptor_type()).descriptor_count(1);
                    let sampler = matches!(slot, Slot::Sampler(_)).then(|| samplers.next()).flatten();
                    sampler.map_or(binding, |sampler| binding.immutable_samplers(sampler))
                };
                let bindings: Vec<_> = slots.iter().zip(0..).map(binding).collect();
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
                self.set_layouts.push(device.create_descriptor_set_layout(&info, None)?);
            }
            let info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(&self.set_layouts).push_constant_ranges(&pushed);
            self.layout = device.create_pipeline_layout(&info, None)?;
        }
        Ok(())
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        let device = &self.device;
        // SAFETY: a batch that used it would hold it, and null handles are ignored.
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_shader_module(self.module, None);
            device.destroy_pipeline_layout(self.layout, None);
            self.set_layouts.iter().for_each(|&layout| device.destroy_descriptor_set_layout(layout, None));
            self.samplers.iter().for_each(|&sampler| device.destroy_sampler(sampler, None));
        }
    }
}

impl Table {
    fn new(compiled: &Arc<Compiled>, slots: &Sets) -> VkResult<Table> {
        let mut table = Table { compiled: compiled.clone(), pool: Default::default(), sets: Vec::new() };
        // A pool cannot be empty.
        let counted = slots.iter().flatten().chain([&Slot::Buffer]);
        let sizes: Vec<_> =
            counted.map(|slot| vk::DescriptorPoolSize { ty: slot.descriptor_type(), descriptor_count: 1 }).collect();
        // SAFETY: the handles are this table's own, and the structures outlive the calls.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(slots.len() as u32).pool_sizes(&sizes);
            table.pool = compiled.device.create_descriptor_pool(&info, None)?;
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(table.pool).set_layouts(&compiled.set_layouts);
            table.sets = compiled.device.allocate_descriptor_sets(&info)?;
        }
        Ok(table)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: a batch that used it would hold it, and a null handle is ignored.
        unsafe { self.compiled.device.destroy_descriptor_pool(self.pool, None) }
    }
}

pub struct Region {
    pub groups: [u32; 3],
    pub pushed: Vec<u8>,
}
