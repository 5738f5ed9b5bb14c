//! What a language gives to every source: macros, names of types, and functions.

mod table;

use std::sync::LazyLock;

use lanewise_base::Diagnostic;
use lanewise_builtins as builtins;

pub use table::Table;
pub(crate) use table::{Instance, NUMBERS};

use crate::SourceOptions;

/// The language extensions that every device has.
pub const EXTENSIONS: [&str; 25] = [
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_rotate",
    "cl_khr_extended_bit_ops",
    "cl_ext_float_atomics",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_short",
    "cl_intel_subgroups_long",
    "cl_intel_required_subgroup_size",
];

/// The optional features of OpenCL C 3.0 that every device has. Each is a macro from 2.0 on.
pub const FEATURES: [&str; 21] = [
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
];

static OPENCL: LazyLock<Table> =
    LazyLock::new(|| Table::new(include_str!("opencl_macros.txt"), include_str!("opencl_functions.txt")));

const FIRST_API_LEVEL_WITH_HALF: u32 = 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    OpenCl,
    /// GNU C99 with vectors. Signed integers wrap, products and sums are not fused, and variables start as zero.
    RenderScript,
}

pub struct Language {
    pub dialect: Dialect,
    /// The version of OpenCL C, such as 120, or RenderScript's API level.
    pub level: u32,
    pub table: &'static Table,
    /// C that declares types, in a scope around the source's.
    pub prelude: &'static str,
    /// The names of headers that may be included and need not exist, with spaces between them.
    pub built_in_headers: &'static str,
    /// The error for a name that belongs to the language and is not supported.
    pub refusal: fn(&str) -> Option<Diagnostic>,
}

fn refusal_in_opencl(name: &str) -> Option<Diagnostic> {
    const OF_ENQUEUE: &str = "enqueue_kernel enqueue_marker get_default_queue queue_t clk_event_t ndrange_t ndrange_1D \
        ndrange_2D ndrange_3D create_user_event retain_event release_event is_valid_event set_user_event_status \
        capture_event_profiling_info get_kernel_work_group_size get_kernel_preferred_work_group_size_multiple";
    let is_pipes = name.ends_with("read_pipe") || name.ends_with("write_pipe") || name.starts_with("get_pipe_");
    let family = match name {
        _ if is_pipes || name.contains("reserve_id") => "pipes",
        _ if OF_ENQUEUE.split_whitespace().any(|known| known == name) => "blocks and device-side enqueue",
        _ => return None,
    };
    Some(Diagnostic::unsupported(format!("`{name}`, which belongs to {family}")))
}

impl Language {
    pub fn opencl(options: &SourceOptions) -> Language {
        Language {
            dialect: Dialect::OpenCl,
            level: options.standard,
            table: &OPENCL,
            prelude: "",
            built_in_headers: "opencl-c.h opencl-c-base.h stdbool.h",
            refusal: refusal_in_opencl,
        }
    }

    pub(crate) fn is_opencl(&self) -> bool {
        self.dialect == Dialect::OpenCl
    }

    pub(crate) fn has_generic_space_and_global_variables(&self) -> bool {
        self.is_opencl() && self.level >= 200
    }

    /// Reads a name such as `uint` or `float4`.
    pub(crate) fn number_type(&self, name: &str) -> Option<(builtins::Scalar, u32)> {
        let (scalar, lanes) = builtins::Scalar::with_components(name)?;
        let exists = match scalar {
            builtins::Scalar::Bool => lanes == 1,
            _ if self.is_opencl() => true,
            builtins::Scalar::Half => lanes <= 4 && self.level >= FIRST_API_LEVEL_WITH_HALF,
            _ => lanes <= 4,
        };
        exists.then_some((scalar, lanes))
    }

    /// What would follow `#define` for a predefined macro.
    pub(crate) fn macro_line(&self, name: &str, options: &SourceOptions) -> Option<String> {
        if let Some(line) = self.table.macro_line(name, self.level) {
            return Some(line.to_owned());
        }
        let value = match name {
            _ if !self.is_opencl() => return None,
            "__OPENCL_C_VERSION__" => self.level,
            "__FINITE_MATH_ONLY__" => options.assumes_finite_math().into(),
            _ if EXTENSIONS.contains(&name) || (self.level >= 200 && FEATURES.contains(&name)) => 1,
            _ => {
                let ty = name.strip_prefix("as_")?;
                let is_type =
                    self.number_type(ty).is_some() || ["size_t", "ptrdiff_t", "intptr_t", "uintptr_t"].contains(&ty);
                return is_type.then(|| format!("{name}(x) __builtin_astype((x), {ty})"));
            }
        };
        Some(format!("{name} {value}"))
    }
}
