//! Intel's vector-compute attributes, and the decorations and execution modes that stand for them, for both directions.

use crate::enumerants::*;

pub const EXTENSION: &str = "SPV_INTEL_vector_compute";
pub const FLOAT_CONTROL_EXTENSION: &str = "SPV_INTEL_float_controls2";

/// Of functions, parameters and variables. An attribute's value, if it has one, is the decoration's operand.
pub const DECORATIONS: [(&str, Decoration); 9] = [
    ("VCFunction", Decoration::VectorComputeFunctionINTEL),
    ("VCStackCall", Decoration::StackCallINTEL),
    ("VCSIMTCall", Decoration::SIMTCallINTEL),
    ("VCCallable", Decoration::VectorComputeCallableFunctionINTEL),
    ("VCArgumentIOKind", Decoration::FuncParamIOKindINTEL),
    ("VCMediaBlockIO", Decoration::MediaBlockIOINTEL),
    ("VCGlobalVariable", Decoration::VectorComputeVariableINTEL),
    ("VCByteOffset", Decoration::GlobalVariableOffsetINTEL),
    ("VCVolatile", Decoration::Volatile),
];

pub const MODES: [(&str, ExecutionMode); 2] = [
    ("VCSLMSize", ExecutionMode::SharedLocalMemorySizeINTEL),
    ("VCNamedBarrierCount", ExecutionMode::NamedBarrierCountINTEL),
];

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
    pub mode: ExecutionMode,
    /// For other functions, with the operand that follows the width.
    pub decoration: (Decoration, u32),
}

pub fn float_settings() -> impl Iterator<Item = FloatSetting> {
    const ROUNDING_BITS: u32 = 0x30;
    const ALTERNATE_BIT: u32 = 1;
    let rounding = |mode: FPRoundingMode| (Decoration::FunctionRoundingModeINTEL, mode as u32);
    let denormals = |mode: FPDenormMode| (Decoration::FunctionDenormModeINTEL, mode as u32);
    let operation = |mode: FPOperationMode| (Decoration::FunctionFloatingPointModeINTEL, mode as u32);
    [(16, 0x400), (32, 0x80), (64, 0x40)].into_iter().flat_map(move |(width, denormal_bit)| {
        let rows = [
            (0x00, ROUNDING_BITS, ExecutionMode::RoundingModeRTE, rounding(FPRoundingMode::RTE)),
            (0x10, ROUNDING_BITS, ExecutionMode::RoundingModeRTPINTEL, rounding(FPRoundingMode::RTP)),
            (0x20, ROUNDING_BITS, ExecutionMode::RoundingModeRTNINTEL, rounding(FPRoundingMode::RTN)),
            (0x30, ROUNDING_BITS, ExecutionMode::RoundingModeRTZ, rounding(FPRoundingMode::RTZ)),
            (denormal_bit, denormal_bit, ExecutionMode::DenormPreserve, denormals(FPDenormMode::Preserve)),
            (0, denormal_bit, ExecutionMode::DenormFlushToZero, denormals(FPDenormMode::FlushToZero)),
            (0, ALTERNATE_BIT, ExecutionMode::FloatingPointModeIEEEINTEL, operation(FPOperationMode::IEEE)),
            (ALTERNATE_BIT, ALTERNATE_BIT, ExecutionMode::FloatingPointModeALTINTEL, operation(FPOperationMode::ALT)),
        ];
        rows.map(|(bits, mask, mode, decoration)| FloatSetting { width, bits, mask, mode, decoration })
    })
}
