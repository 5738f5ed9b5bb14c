//! Vulkan's own images and samplers. An image's pixels live in its buffer, and are copied on the device for a launch.

use ash::vk::{self, Format};
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::ImageHeader;
use lanewise_library::image::{ADDRESSING, CLAMP_TO_BORDER, LINEAR, MIRRORED_REPEAT, NORMALIZED, REPEAT};
use lanewise_library::image_unit::Shape;
use lanewise_vulkan::ImageUse;

use super::batch::Batch;
use super::gpu::{Gpu, failed};

const ORDERS: [i32; 3] = [0x10b0, 0x10b2, 0x10b5];
const BGRA: i32 = 0x10b6;
const UNORM_INT8: i32 = 0x10d2;
/// OpenCL's number for a channel type, and its format in each of `ORDERS`: R, RG and RGBA.
const FORMATS: [(i32, [Format; 3]); 12] = [
    (0x10d0, [Format::R8_SNORM, Format::R8G8_SNORM, Format::R8G8B8A8_SNORM]),
    (0x10d1, [Format::R16_SNORM, Format::R16G16_SNORM, Format::R16G16B16A16_SNORM]),
    (UNORM_INT8, [Format::R8_UNORM, Format::R8G8_UNORM, Format::R8G8B8A8_UNORM]),
    (0x10d3, [Format::R16_UNORM, Format::R16G16_UNORM, Format::R16G16B16A16_UNORM]),
    (0x10d7, [Format::R8_SINT, Format::R8G8_SINT, Format::R8G8B8A8_SINT]),
    (0x10d8, [Format::R16_SINT, Format::R16G16_SINT, Format::R16G16B16A16_SINT]),
    (0x10d9, [Format::R32_SINT, Format::R32G32_SINT, Format::R32G32B32A32_SINT]),
    (0x10da, [Format::R8_UINT, Format::R8G8_UINT, Format::R8G8B8A8_UINT]),
    (0x10db, [Format::R16_UINT, Format::R16G16_UINT, Format::R16G16B16A16_UINT]),
    (0x10dc, [Format::R32_UINT, Format::R32G32_UINT, Format::R32G32B32A32_UINT]),
    (0x10dd, [Format::R16_SFLOAT, Format::R16G16_SFLOAT, Format::R16G16B16A16_SFLOAT]),
    (0x10de, [Format::R32_SFLOAT, Format::R32G32_SFLOAT, Format::R32G32B32A32_SFLOAT]),
];

/// `bits` are those of OpenCL C's literal.
pub fn sampler_info(bits: u32) -> vk::SamplerCreateInfo<'static> {
    let bits = bits as i32;
    let is_normalised = bits & NORMALIZED != 0;
    let filter = if bits & LINEAR != 0 { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    let mode = match bits & ADDRESSING {
        CLAMP_TO_BORDER => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        REPEAT if is_normalised => vk::SamplerAddressMode::REPEAT,
        MIRRORED_REPEAT if is_normalised => vk::SamplerAddressMode::MIRRORED_REPEAT,
        _ => vk::SamplerAddressMode::CLAMP_TO_EDGE,
    };
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .address_mode_u(mode)
        .address_mode_v(mode)
        .address_mode_w(mode)
        .border_color(vk::BorderColor::FLOAT_TRANSPARENT_BLACK)
        .unnormalized_coordinates(!is_normalised)
}

struct Header(Vec<u8>);

impl Header {
    fn field(&self, field: ImageHeader, index: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[field as usize + index])
    }

    /// The types of channel that the shader takes the pixels for must be the same, as OpenCL too demands.
    fn format(&self) -> Option<Format> {
        let [order, channel] = [ImageHeader::Order, ImageHeader::ChannelType].map(|field| self.field(field, 0) as i32);
        if (order, channel) == (BGRA, UNORM_INT8) {
            return Some(Format::B8G8R8A8_UNORM);
        }
        let (_, formats) = FORMATS.iter().find(|row| row.0 == channel)?;
        Some(formats[ORDERS.iter().position(|&known| known == order)?])
    }

    /// All the pixels, in a buffer that starts with the header.
    fn region(&self, shape: Shape) -> Option<vk::BufferImageCopy> {
        let size = |axis| if axis < shape.dimensions { self.field(ImageHeader::Size, axis) } else { 1 };
        let layer_count = if shape.is_array { self.field(ImageHeader::Size, shape.dimensions) } else { 1 };
        let [pixel, row, slice] = [0, 1, 2].map(|axis| self.field(ImageHeader::Pitch, axis));
        (row.is_multiple_of(pixel) && slice.is_multiple_of(row)).then(|| vk::BufferImageCopy {
            buffer_offset: ImageHeader::BYTES as u64,
            buffer_row_length: row / pixel,
            buffer_image_height: if shape.dimensions == 1 { 1 } else { slice / row },
            image_subresource: vk::ImageSubresourceLayers {
                aspect_mask: vk::ImageAspectFlags::COLOR,
                layer_count,
                ..Default::default()
            },
            image_offset: vk::Offset3D::default(),
            image_extent: vk::Extent3D { width: size(0), height: size(1), depth: size(2) },
        })
    }
}

/// Always in the general layout, once it is loaded.
pub struct Texture {
    device: ash::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    pub view: vk::ImageView,
    region: vk::BufferImageCopy,
}

impl Texture {
    /// `header` is the [`ImageHeader`] of the image that it stands for.
    pub fn new(gpu: &Gpu, header: Vec<u8>, shape: Shape, usage: ImageUse) -> Result<Texture> {
        let header = Header(header);
        let refused = |what: &str| {
            Diagnostic::unsupported(format!("{what} in the images of {}", gpu.name()))
                .help("leave out the feature `images`")
        };
        let (needed, usage) = match usage {
            ImageUse::Sampled => (vk::FormatFeatureFlags::SAMPLED_IMAGE, vk::ImageUsageFlags::SAMPLED),
            ImageUse::Storage => (vk::FormatFeatureFlags::STORAGE_IMAGE, vk::ImageUsageFlags::STORAGE),
        };
        let format = header.format().filter(|&format| gpu.format_features(format).contains(needed));
        let format = format.ok_or_else(|| refused("this format"))?;
        let region =
            header.region(shape).ok_or_else(|| refused("a pitch that is no whole number of pixels or rows"))?;
        let limits = &gpu.properties.limits;
        let (kind, longest, view_kinds) = match shape.dimensions {
            1 => (
                vk::ImageType::TYPE_1D,
                limits.max_image_dimension1_d,
                [vk::ImageViewType::TYPE_1D, vk::ImageViewType::TYPE_1D_ARRAY],
            ),
            2 => (
                vk::ImageType::TYPE_2D,
                limits.max_image_dimension2_d,
                [vk::ImageViewType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY],
            ),
            _ => (vk::ImageType::TYPE_3D, limits.max_image_dimension3_d, [vk::ImageViewType::TYPE_3D; 2]),
        };
        let vk::Extent3D { width, height, depth } = region.image_extent;
        let layers = region.image_subresource.layer_count;
        if width.max(height).max(depth) > longest || layers > limits.max_image_array_layers {
            return Err(refused("this size"));
        }
        let info = vk::ImageCreateInfo::default()
            .image_type(kind)
            .format(format)
            .extent(region.image_extent)
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let (image, memory, view) = Default::default();
        let mut texture = Texture { device: gpu.device.clone(), image, memory, view, region };
        let device = &gpu.device;
        // SAFETY: the handles are this texture's own, and its size and format are within the device's limits.
        unsafe {
            texture.image = device.create_image(&info, None).map_err(failed)?;
            let requirements = device.get_image_memory_requirements(texture.image);
            let kind = gpu.memory_kind(requirements, Default::default(), vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(kind);
            texture.memory = device.allocate_memory(&info, None).map_err(failed)?;
            device.bind_image_memory(texture.image, texture.memory, 0).map_err(failed)?;
            let info = vk::ImageViewCreateInfo::default()
                .image(texture.image)
                .view_type(view_kinds[usize::from(shape.is_array)])
                .format(format)
                .subresource_range(texture.all_layers());
            texture.view = device.create_image_view(&info, None).map_err(failed)?;
        }
        Ok(texture)
    }

    fn all_layers(&self) -> vk::ImageSubresourceRange {
        let layers = self.region.image_subresource;
        vk::ImageSubresourceRange::default()
            .aspect_mask(layers.aspect_mask)
            .level_count(1)
            .layer_count(layers.layer_count)
    }

    fn region_in(&self, range: vk::DescriptorBufferInfo) -> [vk::BufferImageCopy; 1] {
        [self.region.buffer_offset(range.offset + self.region.buffer_offset)]
    }

    /// # Safety
    /// `range` holds the image that this stands for, and both outlive the commands.
    pub unsafe fn load(&self, batch: &Batch, range: vk::DescriptorBufferInfo) {
        let layout = vk::ImageLayout::GENERAL;
        let change = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(layout)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(self.image)
            .subresource_range(self.all_layers());
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: as the caller promises.
        unsafe {
            self.device.cmd_pipeline_barrier(batch.handle, all, all, Default::default(), &[], &[], &[change]);
            self.device.cmd_copy_buffer_to_image(
                batch.handle,
                range.buffer,
                self.image,
                layout,
                &self.region_in(range),
            );
        }
        batch.barrier();
    }

    /// # Safety
    /// As for [`Texture::load`], which came before.
    pub unsafe fn save(&self, batch: &Batch, range: vk::DescriptorBufferInfo) {
        let layout = vk::ImageLayout::GENERAL;
        // SAFETY: as the caller promises.
        unsafe {
            self.device.cmd_copy_image_to_buffer(batch.handle, self.image, layout, range.buffer, &self.region_in(range))
        };
        batch.barrier();
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        // SAFETY: a batch that used it would hold it, and null handles are ignored.
        unsafe {
            self.device.destroy_image_view(self.view, None);
            self.device.destroy_image(self.image, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
