//! Finds and opens the best Vulkan device.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ash::vk;
use lanewise_base::{Diagnostic, Result};
use lanewise_vulkan::{Capability, Driver, Features, Shader};

use super::queue::Queue;
use super::resident::Stock;

/// Best first.
const KINDS: [vk::PhysicalDeviceType; 4] = [
    vk::PhysicalDeviceType::DISCRETE_GPU,
    vk::PhysicalDeviceType::INTEGRATED_GPU,
    vk::PhysicalDeviceType::VIRTUAL_GPU,
    vk::PhysicalDeviceType::CPU,
];

/// The features that a device has if it has a capability.
const FEATURES: [(Features, Capability); 6] = [
    (Features::INT64, Capability::Int64),
    (Features::STORAGE8, Capability::StorageBuffer8BitAccess),
    (Features::STORAGE16, Capability::StorageBuffer16BitAccess),
    (Features::INT8, Capability::Int8),
    (Features::INT16, Capability::Int16),
    (Features::IMAGES, Capability::StorageImageWriteWithoutFormat),
];

pub struct Gpu {
    physical: vk::PhysicalDevice,
    pub(super) device: ash::Device,
    pub(crate) properties: vk::PhysicalDeviceProperties,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) has_non_semantic_info: bool,
    /// A block's members need only the alignment of their scalars.
    pub(crate) has_scalar_layout: bool,
    capabilities: Vec<Capability>,
    /// The widths of the floats whose NaNs, infinities and signed zeros it can preserve.
    preserved_widths: Vec<u32>,
    pub(super) fuses_fma: OnceLock<bool>,
    queue: Mutex<Queue>,
    stock: Mutex<Stock>,
    instance: Instance,
}

struct Instance {
    handle: ash::Instance,
    _library: ash::Entry,
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: its device, if it has one, was destroyed first.
        unsafe { self.handle.destroy_instance(None) }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.queue().clear();
        *self.stock() = Stock::default();
        // SAFETY: every command has ended, and each pipeline and resident held this device until it was dropped.
        unsafe { self.device.destroy_device(None) }
    }
}

pub(super) fn failed(error: vk::Result) -> Diagnostic {
    match error {
        vk::Result::ERROR_DEVICE_LOST => Diagnostic::environment("the Vulkan device was lost")
            .help("a kernel may have run too long, or reached outside its buffers"),
        error => Diagnostic::environment(format!("Vulkan failed: {error}")),
    }
}

impl Gpu {
    pub fn open() -> Result<Arc<Gpu>> {
        let none = |why: String| {
            Diagnostic::environment(format!("there is no Vulkan 1.1 device: {why}"))
                .help("install a Vulkan driver; Debian's mesa-vulkan-drivers has one that needs no GPU")
        };
        // SAFETY: every call passes handles that this function made, and structures that outlive the call.
        unsafe {
            let library = ash::Entry::load().map_err(|error| none(error.to_string()))?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let handle =
                library.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None);
            let instance = Instance { handle: handle.map_err(|error| none(error.to_string()))?, _library: library };
            let candidate = |physical| {
                let properties = instance.handle.get_physical_device_properties(physical);
                let families = instance.handle.get_physical_device_queue_family_properties(physical);
                let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
                let rank = KINDS.iter().position(|&kind| kind == properties.device_type).unwrap_or(KINDS.len());
                (properties.api_version >= vk::API_VERSION_1_1).then_some((rank, physical, family as u32))
            };
            let devices = instance.handle.enumerate_physical_devices().map_err(|error| none(error.to_string()))?;
            let best = devices.into_iter().filter_map(candidate).min_by_key(|candidate| candidate.0);
            let (_, physical, family) = best.ok_or_else(|| none("no driver offers one".into()))?;
            Self::connect(instance, physical, family).map(Arc::new).map_err(failed)
        }
    }

    /// # Safety
    /// `physical` is one of the instance's devices, and `family` one of its queue families.
    unsafe fn connect(instance: Instance, physical: vk::PhysicalDevice, family: u32) -> ash::prelude::VkResult<Gpu> {
        // SAFETY: as the caller promises; the structures outlive the calls.
        unsafe {
            let offered = instance.handle.enumerate_device_extension_properties(physical)?;
            let has = |name| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
            let (has_atomics, has_non_semantic_info) =
                (has(vk::KHR_SHADER_ATOMIC_INT64_NAME), has(vk::KHR_SHADER_NON_SEMANTIC_INFO_NAME));
            let wanted = [
                vk::KHR_SHADER_ATOMIC_INT64_NAME,
                vk::KHR_SHADER_NON_SEMANTIC_INFO_NAME,
                vk::KHR_SHADER_FLOAT_CONTROLS_NAME,
                vk::KHR_8BIT_STORAGE_NAME,
                vk::KHR_SHADER_FLOAT16_INT8_NAME,
                vk::EXT_SCALAR_BLOCK_LAYOUT_NAME,
            ];
            let extensions: Vec<_> = wanted.into_iter().filter(|&name| has(name)).map(|name| name.as_ptr()).collect();
            let query = |features: &mut dyn vk::ExtendsPhysicalDeviceFeatures2| {
                let mut all = vk::PhysicalDeviceFeatures2::default().push_next(features);
                instance.handle.get_physical_device_features2(physical, &mut all);
            };
            let mut atomics = vk::PhysicalDeviceShaderAtomicInt64Features::default();
            if has_atomics {
                query(&mut atomics);
            }
            // A script's module has cells and variables of their own types, at the script's offsets.
            let mut short_storage = vk::PhysicalDevice16BitStorageFeatures::default();
            query(&mut short_storage);
            let has_byte_storage = has(vk::KHR_8BIT_STORAGE_NAME);
            let has_byte_arithmetic = has(vk::KHR_SHADER_FLOAT16_INT8_NAME);
            let mut byte_storage = vk::PhysicalDevice8BitStorageFeatures::default();
            let mut byte_arithmetic = vk::PhysicalDeviceShaderFloat16Int8Features::default();
            if has_byte_storage {
                query(&mut byte_storage);
            }
            if has_byte_arithmetic {
                query(&mut byte_arithmetic);
            }
            let mut layout = vk::PhysicalDeviceScalarBlockLayoutFeatures::default();
            if has(vk::EXT_SCALAR_BLOCK_LAYOUT_NAME) {
                query(&mut layout);
            }
            let has_scalar_layout = layout.scalar_block_layout == vk::TRUE;
            let mut controls = vk::PhysicalDeviceFloatControlsProperties::default();
            if has(vk::KHR_SHADER_FLOAT_CONTROLS_NAME) {
                let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut controls);
                instance.handle.get_physical_device_properties2(physical, &mut properties);
            }
            let preserved = [
                (controls.shader_signed_zero_inf_nan_preserve_float32, 32),
                (controls.shader_signed_zero_inf_nan_preserve_float64, 64),
            ];
            let all = instance.handle.get_physical_device_features(physical);
            let features = vk::PhysicalDeviceFeatures {
                robust_buffer_access: all.robust_buffer_access,
                shader_int16: all.shader_int16,
                shader_int64: all.shader_int64,
                shader_float64: all.shader_float64,
                shader_storage_image_extended_formats: all.shader_storage_image_extended_formats,
                shader_storage_image_read_without_format: all.shader_storage_image_read_without_format,
                shader_storage_image_write_without_format: all.shader_storage_image_write_without_format,
                ..Default::default()
            };
            let capabilities = [
                (vk::TRUE, Capability::ImageQuery),
                (vk::TRUE, Capability::Sampled1D),
                (vk::TRUE, Capability::Image1D),
                (all.shader_storage_image_read_without_format, Capability::StorageImageReadWithoutFormat),
                (all.shader_storage_image_write_without_format, Capability::StorageImageWriteWithoutFormat),
                (byte_storage.storage_buffer8_bit_access, Capability::StorageBuffer8BitAccess),
                (byte_arithmetic.shader_int8, Capability::Int8),
                (byte_storage.uniform_and_storage_buffer8_bit_access, Capability::UniformAndStorageBuffer8BitAccess),
                (all.shader_int16, Capability::Int16),
                (short_storage.storage_buffer16_bit_access, Capability::StorageBuffer16BitAccess),
                (all.shader_int64, Capability::Int64),
                (all.shader_float64, Capability::Float64),
                (atomics.shader_buffer_int64_atomics & atomics.shader_shared_int64_atomics, Capability::Int64Atomics),
            ];
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let mut info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .enabled_features(&features)
                .push_next(&mut short_storage);
            if has_atomics {
                info = info.push_next(&mut atomics);
            }
            if has_byte_storage {
                info = info.push_next(&mut byte_storage);
            }
            if has_byte_arithmetic {
                info = info.push_next(&mut byte_arithmetic);
            }
            if has_scalar_layout {
                info = info.push_next(&mut layout);
            }
            let device = instance.handle.create_device(physical, &info, None)?;
            Ok(Gpu {
                properties: instance.handle.get_physical_device_properties(physical),
                memory: instance.handle.get_physical_device_memory_properties(physical),
                physical,
                fuses_fma: OnceLock::new(),
                has_non_semantic_info,
                has_scalar_layout,
                capabilities: capabilities.into_iter().filter(|has| has.0 == vk::TRUE).map(|has| has.1).collect(),
                preserved_widths: preserved.into_iter().filter(|has| has.0 == vk::TRUE).map(|has| has.1).collect(),
                queue: Mutex::new(Queue::new(&device, family)),
                stock: Mutex::default(),
                device,
                instance,
            })
        }
    }

    pub(super) fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn memory_bytes(&self) -> u64 {
        let heaps = self.memory.memory_heaps_as_slice().iter();
        heaps
            .filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL))
            .map(|heap| heap.size)
            .max()
            .unwrap_or(0)
    }

    /// It may lack [`Features::FMA`], of which only a test tells.
    pub fn features(&self) -> Features {
        let lacking = FEATURES.iter().filter(|(_, capability)| !self.capabilities.contains(capability));
        lacking.fold(Features::all(), |features, &(feature, _)| features - feature)
    }

    /// What an image of this format can do.
    pub(super) fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        // SAFETY: the device is this instance's.
        unsafe { self.instance.handle.get_physical_device_format_properties(self.physical, format) }
            .optimal_tiling_features
    }

    /// The index of a kind of memory that has the `needed` properties, and the `liked` ones if it can.
    pub(super) fn memory_kind(
        &self,
        requirements: vk::MemoryRequirements,
        needed: vk::MemoryPropertyFlags,
        liked: vk::MemoryPropertyFlags,
    ) -> Result<u32> {
        let with = |flags| {
            let mut kinds = self.memory.memory_types_as_slice().iter().zip(0..);
            kinds.find(|(kind, index)| {
                requirements.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags)
            })
        };
        let kind = with(needed | liked).or(with(needed)).map(|(_, index)| index);
        kind.ok_or_else(|| Diagnostic::environment("the Vulkan device has no memory of the kind that is needed"))
    }

    /// By its name, which a virtual GPU passes on as well.
    pub(crate) fn driver(&self) -> Driver {
        if self.name().contains("llvmpipe") { Driver::Lavapipe } else { Driver::Any }
    }

    /// Fails if the module needs a feature or a float control that the device lacks.
    pub(crate) fn require_all(&self, shader: &Shader) -> Result<()> {
        shader.capabilities.iter().try_for_each(|&capability| self.require(capability))?;
        shader.preserved_widths.iter().try_for_each(|&width| self.require_special_values(width))
    }

    fn require_special_values(&self, width: u32) -> Result<()> {
        if self.preserved_widths.contains(&width) {
            return Ok(());
        }
        let what =
            format!("NaNs, infinities and signed zeros of {width} bits, which {} does not preserve", self.name());
        Err(Diagnostic::unsupported(what).help("a kernel that needs none can be built with -cl-fast-relaxed-math"))
    }

    pub fn require(&self, capability: Capability) -> Result<()> {
        match self.capabilities.contains(&capability) {
            true => Ok(()),
            false => Err(Diagnostic::unsupported(format!(
                "{capability:?}, which the kernel needs and {} lacks",
                self.name()
            ))),
        }
    }
}
