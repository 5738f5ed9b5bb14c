//! Intel's vector-compute attributes, and the decorations and execution modes that stand for them, for both directions.

pub const EXTENSION: &str = "SPV_INTEL_vector_compute";
pub const FLOAT_CONTROL_EXTENSION: &str = "SPV_INTEL_float_controls2";

/// Of functions, parameters and variables. An attribute's value, if it has one, is the decoration's operand.
pub const DECORATIONS: [(&str, &str); 9] = [
    ("VCFunction", "VectorComputeFunctionINTEL"),
    ("VCStackCall", "StackCallINTEL"),
    ("VCSIMTCall", "SIMTCallINTEL"),
    ("VCCallable", "VectorComputeCallableFunctionINTEL"),
    ("VCArgumentIOKind", "FuncParamIOKindINTEL"),
    ("VCMediaBlockIO", "MediaBlockIOINTEL"),
    ("VCGlobalVariable", "VectorComputeVariableINTEL"),
    ("VCByteOffset", "GlobalVariableOffsetINTEL"),
    ("VCVolatile", "Volatile"),
];

pub const MODES: [(&str, u32); 2] = [("VCSLMSize", 5618), ("VCNamedBarrierCount", 6417)];

/// The opaque structs of buffer surfaces, by access qualifier.
pub const SURFACES: [&str; 3] = ["intel.buffer_ro_t", "intel.buffer_wo_t", "intel.buffer_rw_t"];

/// A number whose bits choose rounding, denormals and the floating-point mode.
pub const FLOAT_CONTROL: &str = "VCFloatControl";

/// One choice within [`FLOAT_CONTROL`], for floats of one width.
pub struct FloatSetting {
    pub width: u32,
    pub bits: u32,
    /// The bits among which it chooses.
    pub mask: u32,
    /// For a kernel.
    pub mode: u32,
    /// For other functions, with the operand that follows the width.
    pub decoration: (&'static str, u32),
}

pub fn float_settings() -> impl Iterator<Item = FloatSetting> {
    const ROUNDING: &str = "FunctionRoundingModeINTEL";
    const DENORMALS: &str = "FunctionDenormModeINTEL";
    const OPERATION: &str = "FunctionFloatingPointModeINTEL";
    [(16, 0x400), (32, 0x80), (64, 0x40)].into_iter().flat_map(|(width, keeps_denormals)| {
        let rows = [
            (0x00, 0x30, 4462, (ROUNDING, 0)),
            (0x10, 0x30, 5620, (ROUNDING, 2)),
            (0x20, 0x30, 5621, (ROUNDING, 3)),
            (0x30, 0x30, 4463, (ROUNDING, 1)),
            (keeps_denormals, keeps_denormals, 4459, (DENORMALS, 0)),
            (0, keeps_denormals, 4460, (DENORMALS, 1)),
            (0, 1, 5623, (OPERATION, 0)),
            (1, 1, 5622, (OPERATION, 1)),
        ];
        rows.map(|(bits, mask, mode, decoration)| FloatSetting { width, bits, mask, mode, decoration })
    })
}
