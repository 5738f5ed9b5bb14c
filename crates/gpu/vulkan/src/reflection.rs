//! What a host must know to run a module, and its form as JSON.

use lanewise_kir::Grid;
use lanewise_library::image_unit::Shape;
use serde_json::{Value, json};
use spirv::Capability;

/// Of the JSON. A later release may add keys under the same version.
const FORMAT_VERSION: u32 = 1;
pub const WORK_DIM_SPEC_ID: u32 = 999;

pub struct Shader {
    pub words: Vec<u32>,
    /// Those for which the host must enable a feature.
    pub capabilities: Vec<Capability>,
    /// The widths of the floats whose NaNs, infinities and signed zeros the device must preserve.
    pub preserved_widths: Vec<u32>,
    /// Three 32-bit numbers each, at these offsets in the push constants.
    pub launch_values: Vec<(LaunchValue, u32)>,
    /// The bits of the sampler at each binding of set 0. If there are any, the arguments are in set 1.
    pub literal_samplers: Vec<u32>,
    pub entry_points: Vec<EntryPoint>,
}

/// A launch that exceeds a device's limits is run as several regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LaunchValue {
    GlobalOffset,
    GlobalSize,
    /// The global id of the region's first work-item.
    RegionOffset,
    NumGroups,
    /// The id of the region's first group.
    RegionGroupOffset,
}

impl LaunchValue {
    pub fn of(self, grid: &Grid, first_group: [u64; 3]) -> [u64; 3] {
        match self {
            LaunchValue::GlobalOffset => grid.offset,
            LaunchValue::GlobalSize => grid.global_size,
            LaunchValue::RegionOffset => [0, 1, 2].map(|d| grid.offset[d] + first_group[d] * grid.local_size[d]),
            LaunchValue::NumGroups => grid.groups(),
            LaunchValue::RegionGroupOffset => first_group,
        }
    }

    fn name(self) -> &'static str {
        ["global_offset", "global_size", "region_offset", "num_groups", "region_group_offset"][self as usize]
    }
}

pub struct EntryPoint {
    pub name: String,
    /// Without it, the size is specialisation constants 0 to 2.
    pub group_size: Option<[u32; 3]>,
    pub push_constant_bytes: u32,
    /// The binding and size of the buffer that holds the values, if they do not fit in push constants.
    pub value_buffer: Option<(u32, u32)>,
    /// It takes the buffer of a [`crate::LoopWatch`], at the binding after all others.
    pub watches_loops: bool,
    /// Bytes of local variables, without the arguments.
    pub local_bytes: u64,
    /// Each argument or variable by its name.
    pub named: Vec<(String, Place)>,
    /// Each of the `kir` function's parameters.
    pub params: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Buffer {
        binding: u32,
        is_written: bool,
        /// The specialisation constant that holds its address, with its size and default, if the code looks at that.
        address: Option<(u32, u32, u64)>,
    },
    /// Among the values.
    Value {
        offset: u32,
        size: u32,
    },
    /// The constant is its length in elements.
    Local {
        spec_id: u32,
        element_size: u32,
    },
    /// It has no shape if the code never uses it.
    Image {
        binding: u32,
        usage: ImageUse,
        shape: Option<Shape>,
    },
    Sampler {
        binding: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageUse {
    Sampled,
    Storage,
}

impl Place {
    fn to_json(self, name: &str, set: u32) -> Value {
        match self {
            Place::Image { binding, usage, .. } => {
                let kind = if usage == ImageUse::Sampled { "sampled_image" } else { "storage_image" };
                json!({ "name": name, "kind": kind, "set": set, "binding": binding })
            }
            Place::Sampler { binding } => json!({ "name": name, "kind": "sampler", "set": set, "binding": binding }),
            Place::Buffer { binding, is_written, address } => json!({
                "name": name, "kind": "buffer", "set": set, "binding": binding, "written": is_written,
                "address": address.map(|(id, size, default)| json!({ "spec_id": id, "size": size, "default": default })),
            }),
            Place::Value { offset, size } => json!({ "name": name, "kind": "value", "offset": offset, "size": size }),
            Place::Local { spec_id, element_size } => {
                json!({ "name": name, "kind": "local", "spec_id": spec_id, "element_size": element_size })
            }
        }
    }
}

impl Shader {
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn reflection_json(&self) -> String {
        let set = u32::from(!self.literal_samplers.is_empty());
        let literal_sampler = |(bits, binding): (&u32, u32)| json!({ "set": 0, "binding": binding, "bits": bits });
        let entry_point = |entry: &EntryPoint| {
            json!({
                "name": entry.name,
                "group_size": entry.group_size,
                "push_constant_size": entry.push_constant_bytes,
                "value_buffer": entry.value_buffer.map(|(binding, size)| json!({ "set": set, "binding": binding, "size": size })),
                "local_size": entry.local_bytes,
                "arguments": entry.named.iter().map(|(name, place)| place.to_json(name, set)).collect::<Vec<_>>(),
            })
        };
        let launch_value =
            |&(value, offset): &(LaunchValue, u32)| json!({ "name": value.name(), "offset": offset, "size": 12 });
        let all = json!({
            "version": FORMAT_VERSION,
            "capabilities": self.capabilities.iter().map(|capability| format!("{capability:?}")).collect::<Vec<_>>(),
            "signed_zero_inf_nan_preserve": self.preserved_widths,
            "work_dim_spec_id": WORK_DIM_SPEC_ID,
            "launch_values": self.launch_values.iter().map(launch_value).collect::<Vec<_>>(),
            "literal_samplers": self.literal_samplers.iter().zip(0..).map(literal_sampler).collect::<Vec<_>>(),
            "entry_points": self.entry_points.iter().map(entry_point).collect::<Vec<_>>(),
        });
        format!("{all:#}\n")
    }
}
