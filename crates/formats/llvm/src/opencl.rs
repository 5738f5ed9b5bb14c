//! OpenCL's opaque types, which are pointers to named structs up to LLVM 16 and `target(...)` types after it.

use crate::{Type, TypeKind, Types};

/// The operands of SPIR-V's `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub sampled_type: Type,
    /// 0, 1 and 2 for one to three dimensions; 5 for a buffer.
    pub dim: u32,
    pub depth: u32,
    pub arrayed: u32,
    pub multisampled: u32,
    pub sampled: u32,
    pub format: u32,
    /// 0 read, 1 write, 2 both.
    pub access: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OpenClType {
    Image(Image),
    SampledImage(Image),
    /// With its access.
    Pipe(u32),
    Sampler,
    Event,
    DeviceEvent,
    Queue,
    ReserveId,
    PipeStorage,
    NamedBarrier,
    /// An image with the sampler of Intel's motion estimation.
    VmeImage(Image),
    /// One of the payloads and results of Intel's motion estimation.
    Motion(u8),
}

const ACCESSES: [&str; 3] = ["ro", "wo", "rw"];

/// Each with its name in SPIR-V and in OpenCL.
#[rustfmt::skip]
const PLAIN: [(OpenClType, &str, &str); 19] = [
    (OpenClType::Sampler, "Sampler", "sampler"),
    (OpenClType::Event, "Event", "event"),
    (OpenClType::DeviceEvent, "DeviceEvent", "clk_event"),
    (OpenClType::Queue, "Queue", "queue"),
    (OpenClType::ReserveId, "ReserveId", "reserve_id"),
    (OpenClType::PipeStorage, "PipeStorage", "pipe_storage"),
    (OpenClType::NamedBarrier, "NamedBarrier", "named_barrier"),
    (OpenClType::Motion(0), "AvcMcePayloadINTEL", "intel_sub_group_avc_mce_payload"),
    (OpenClType::Motion(1), "AvcImePayloadINTEL", "intel_sub_group_avc_ime_payload"),
    (OpenClType::Motion(2), "AvcRefPayloadINTEL", "intel_sub_group_avc_ref_payload"),
    (OpenClType::Motion(3), "AvcSicPayloadINTEL", "intel_sub_group_avc_sic_payload"),
    (OpenClType::Motion(4), "AvcMceResultINTEL", "intel_sub_group_avc_mce_result"),
    (OpenClType::Motion(5), "AvcImeResultINTEL", "intel_sub_group_avc_ime_result"),
    (OpenClType::Motion(6), "AvcRefResultINTEL", "intel_sub_group_avc_ref_result"),
    (OpenClType::Motion(7), "AvcSicResultINTEL", "intel_sub_group_avc_sic_result"),
    (OpenClType::Motion(8), "AvcImeResultSingleReferenceStreamoutINTEL", "intel_sub_group_avc_ime_result_single_reference_streamout"),
    (OpenClType::Motion(9), "AvcImeResultDualReferenceStreamoutINTEL", "intel_sub_group_avc_ime_result_dual_reference_streamout"),
    (OpenClType::Motion(10), "AvcImeSingleReferenceStreaminINTEL", "intel_sub_group_avc_ime_single_reference_streamin"),
    (OpenClType::Motion(11), "AvcImeDualReferenceStreaminINTEL", "intel_sub_group_avc_ime_dual_reference_streamin"),
];

const SAMPLED_TYPES: [(&str, Type); 5] =
    [("void", Type::VOID), ("half", Type::HALF), ("float", Type::FLOAT), ("int", Type::I32), ("uint", Type::I32)];

impl Image {
    pub fn from_numbers(sampled_type: Type, numbers: &[u32]) -> Option<Image> {
        let &[dim, depth, arrayed, multisampled, sampled, format, ref rest @ ..] = numbers else { return None };
        let access = rest.first().copied().unwrap_or(0);
        (access <= 2).then_some(Image { sampled_type, dim, depth, arrayed, multisampled, sampled, format, access })
    }

    pub fn numbers(&self) -> [u32; 7] {
        [self.dim, self.depth, self.arrayed, self.multisampled, self.sampled, self.format, self.access]
    }

    /// Such as `image2d_array_depth`.
    pub fn shape(&self) -> String {
        let base = ["image1d", "image2d", "image3d"].get(self.dim as usize).unwrap_or(if self.dim == 5 {
            &"image1d_buffer"
        } else {
            &"image2d"
        });
        let parts = [(self.arrayed, "_array"), (self.multisampled, "_msaa"), (self.depth, "_depth")];
        parts.into_iter().filter(|(flag, _)| *flag == 1).fold((*base).to_owned(), |name, (_, part)| name + part)
    }
}

impl OpenClType {
    pub fn of(types: &Types, ty: Type) -> Option<OpenClType> {
        match types.pointee(ty) {
            Some(pointee) => OpenClType::of_struct(types.struct_name(pointee)?),
            None => OpenClType::of_target(&types[ty]),
        }
    }

    pub fn of_target(kind: &TypeKind) -> Option<OpenClType> {
        let TypeKind::Target { name, types, integers } = kind else { return None };
        OpenClType::of_spirv(name.as_str().strip_prefix("spirv.")?, types.first().copied(), integers)
    }

    fn of_spirv(name: &str, sampled_type: Option<Type>, numbers: &[u32]) -> Option<OpenClType> {
        match name {
            "Image" => Image::from_numbers(sampled_type?, numbers).map(OpenClType::Image),
            "SampledImage" => Image::from_numbers(sampled_type?, numbers).map(OpenClType::SampledImage),
            "VmeImageINTEL" => Image::from_numbers(sampled_type?, numbers).map(OpenClType::VmeImage),
            "Pipe" => Some(OpenClType::Pipe(numbers.first().copied().unwrap_or(0).min(2))),
            _ => PLAIN.iter().find(|(_, known, _)| *known == name).map(|(ty, ..)| *ty),
        }
    }

    /// From a name such as `opencl.image2d_ro_t` or `spirv.Image._void_1_0_0_0_0_0_0`.
    pub fn of_struct(name: &str) -> Option<OpenClType> {
        let mut parts = name.split('.');
        let family = parts.next()?;
        let name = parts.next()?;
        if family == "spirv" {
            let operands = parts.next().unwrap_or("").split('_');
            let sampled_type = operands.clone().find_map(|word| SAMPLED_TYPES.iter().find(|(known, _)| *known == word));
            let numbers: Vec<u32> = operands.filter_map(|word| word.parse().ok()).collect();
            return OpenClType::of_spirv(name, sampled_type.map(|(_, ty)| *ty), &numbers);
        }
        OpenClType::of_opencl(name.strip_suffix("_t").filter(|_| family == "opencl")?)
    }

    /// From a name such as `image2d_ro` or `clk_event`.
    pub fn of_opencl(name: &str) -> Option<OpenClType> {
        let access = ACCESSES.iter().position(|access| name.ends_with(access)).unwrap_or(0) as u32;
        let has = |part| u32::from(name.contains(part));
        if let Some(rest) = name.strip_prefix("image") {
            let dim = if has("buffer") == 1 { 5 } else { rest.chars().next()?.to_digit(4)?.checked_sub(1)? };
            let numbers = [dim, has("depth"), has("array"), has("msaa"), 0, 0, access];
            return Image::from_numbers(Type::VOID, &numbers).map(OpenClType::Image);
        }
        let plain = PLAIN.iter().find(|(_, _, known)| *known == name).map(|(ty, ..)| *ty);
        plain.or(name.starts_with("pipe").then_some(OpenClType::Pipe(access)))
    }

    /// Such as `Image`.
    pub fn spirv_name(self) -> &'static str {
        match self {
            OpenClType::Image(_) => "Image",
            OpenClType::SampledImage(_) => "SampledImage",
            OpenClType::VmeImage(_) => "VmeImageINTEL",
            OpenClType::Pipe(_) => "Pipe",
            _ => PLAIN.iter().find(|(ty, ..)| *ty == self).map_or("", |(_, name, _)| name),
        }
    }

    /// Such as `image2d_ro`. Some types are SPIR-V's alone.
    pub fn opencl_name(self) -> Option<String> {
        match self {
            OpenClType::Image(image) => Some(format!("{}_{}", image.shape(), ACCESSES[image.access as usize])),
            OpenClType::Pipe(access) => Some(format!("pipe_{}", ACCESSES[access as usize])),
            OpenClType::SampledImage(_) | OpenClType::VmeImage(_) | OpenClType::PipeStorage => None,
            OpenClType::NamedBarrier => None,
            _ => PLAIN.iter().find(|(ty, ..)| *ty == self).map(|(_, _, name)| (*name).to_owned()),
        }
    }

    /// What follows the name in SPIR-V's spelling, such as `_void_1_0_0_0_0_0_0`.
    pub fn spirv_suffix(self) -> String {
        match self {
            OpenClType::Image(image) | OpenClType::SampledImage(image) | OpenClType::VmeImage(image) => {
                let sampled =
                    SAMPLED_TYPES.iter().find(|(_, ty)| *ty == image.sampled_type).map_or("void", |(name, _)| name);
                image.numbers().iter().fold(format!("_{sampled}"), |name, number| format!("{name}_{number}"))
            }
            OpenClType::Pipe(access) => format!("_{access}"),
            _ => String::new(),
        }
    }

    pub fn address_space(self) -> u32 {
        match self {
            OpenClType::Sampler => 2,
            OpenClType::NamedBarrier => 3,
            OpenClType::Event | OpenClType::DeviceEvent | OpenClType::Queue | OpenClType::ReserveId => 0,
            OpenClType::Motion(_) => 0,
            _ => 1,
        }
    }

    pub fn as_pointer(self, types: &mut Types) -> Type {
        match self.opencl_name() {
            Some(name) => self.pointer_to_struct(types, format!("opencl.{name}_t")),
            None => self.as_spirv_pointer(types),
        }
    }

    /// With the struct named as SPIR-V names the type.
    pub fn as_spirv_pointer(self, types: &mut Types) -> Type {
        let name = format!("spirv.{}.{}", self.spirv_name(), self.spirv_suffix());
        self.pointer_to_struct(types, name.trim_end_matches('.').to_owned())
    }

    fn pointer_to_struct(self, types: &mut Types, name: String) -> Type {
        let pointee = types.find_struct(&name).unwrap_or_else(|| types.declare_struct(name.into()));
        types.pointer(Some(pointee), self.address_space())
    }

    pub fn as_target(self, types: &mut Types) -> Type {
        let (parameters, integers) = match self {
            OpenClType::Image(image) | OpenClType::SampledImage(image) | OpenClType::VmeImage(image) => {
                (vec![image.sampled_type], image.numbers().into())
            }
            OpenClType::Pipe(access) => (Vec::new(), vec![access]),
            _ => Default::default(),
        };
        types.intern(TypeKind::Target {
            name: format!("spirv.{}", self.spirv_name()).into(),
            types: parameters,
            integers,
        })
    }
}
