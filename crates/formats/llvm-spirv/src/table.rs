//! What corresponds to what, for both directions.

use lanewise_llvm::{BinaryOp, CastOp, FloatPredicate, IntPredicate, RmwOp};

pub fn right<A: PartialEq<K>, B: Copy, K>(table: &[(A, B)], key: K) -> Option<B> {
    table.iter().find(|(known, _)| *known == key).map(|(_, value)| *value)
}

pub fn left<A: Copy, B: PartialEq<K>, K>(table: &[(A, B)], key: K) -> Option<A> {
    table.iter().find(|(_, known)| *known == key).map(|(value, _)| *value)
}

/// Address spaces and storage classes.
pub const STORAGE: [(u32, u32); 10] =
    [(0, 7), (1, 5), (2, 0), (3, 4), (4, 8), (5, 5936), (6, 5937), (7, 1), (8, 3), (10, 6)];
pub const INPUT_SPACE: u32 = 7;
pub const GENERIC_SPACE: u32 = 4;

#[rustfmt::skip]
pub const BINARY: [(BinaryOp, &str); 18] = {
    use BinaryOp::*;
    [
        (Add, "IAdd"), (Sub, "ISub"), (Mul, "IMul"), (FAdd, "FAdd"), (FSub, "FSub"), (FMul, "FMul"), (FDiv, "FDiv"),
        (Shl, "ShiftLeftLogical"), (LShr, "ShiftRightLogical"), (AShr, "ShiftRightArithmetic"), (And, "BitwiseAnd"),
        (Or, "BitwiseOr"), (Xor, "BitwiseXor"), (UDiv, "UDiv"), (SDiv, "SDiv"), (URem, "UMod"), (SRem, "SRem"),
        (FRem, "FRem"),
    ]
};

#[rustfmt::skip]
pub const INT_PREDICATES: [(IntPredicate, &str); 14] = {
    use IntPredicate::*;
    [
        (Eq, "IEqual"), (Ne, "INotEqual"), (Ugt, "UGreaterThan"), (Uge, "UGreaterThanEqual"), (Ult, "ULessThan"),
        (Ule, "ULessThanEqual"), (Sgt, "SGreaterThan"), (Sge, "SGreaterThanEqual"), (Slt, "SLessThan"),
        (Sle, "SLessThanEqual"), (Eq, "LogicalEqual"), (Ne, "LogicalNotEqual"), (Eq, "PtrEqual"), (Ne, "PtrNotEqual"),
    ]
};

#[rustfmt::skip]
pub const FLOAT_PREDICATES: [(FloatPredicate, &str); 15] = {
    use FloatPredicate::*;
    [
        (Oeq, "FOrdEqual"), (Ogt, "FOrdGreaterThan"), (Oge, "FOrdGreaterThanEqual"), (Olt, "FOrdLessThan"),
        (Ole, "FOrdLessThanEqual"), (One, "FOrdNotEqual"), (Ord, "Ordered"), (Uno, "Unordered"), (Ueq, "FUnordEqual"),
        (Ugt, "FUnordGreaterThan"), (Uge, "FUnordGreaterThanEqual"), (Ult, "FUnordLessThan"),
        (Ule, "FUnordLessThanEqual"), (Une, "FUnordNotEqual"), (One, "LessOrGreater"),
    ]
};

#[rustfmt::skip]
pub const CASTS: [(CastOp, &str); 16] = {
    use CastOp::*;
    [
        (ZExt, "UConvert"), (Trunc, "UConvert"), (SExt, "SConvert"), (FpToUi, "ConvertFToU"), (FpToSi, "ConvertFToS"),
        (UiToFp, "ConvertUToF"), (SiToFp, "ConvertSToF"), (FpExt, "FConvert"), (FpTrunc, "FConvert"),
        (PtrToInt, "ConvertPtrToU"), (PtrToAddr, "ConvertPtrToU"), (IntToPtr, "ConvertUToPtr"), (Bitcast, "Bitcast"),
        (AddrSpaceCast, "PtrCastToGeneric"), (AddrSpaceCast, "GenericCastToPtr"),
        (AddrSpaceCast, "PtrCastToCrossWorkgroupALTERA"),
    ]
};

/// LLVM's operation, OpenCL's name after `atomic_` or `atomic_fetch_`, and the instruction.
#[rustfmt::skip]
pub const ATOMICS: [(RmwOp, &str, &str); 13] = {
    use RmwOp::*;
    [
        (Xchg, "xchg", "AtomicExchange"), (Add, "add", "AtomicIAdd"), (Sub, "sub", "AtomicISub"),
        (And, "and", "AtomicAnd"), (Or, "or", "AtomicOr"), (Xor, "xor", "AtomicXor"), (Max, "max", "AtomicSMax"),
        (Min, "min", "AtomicSMin"), (UMax, "max", "AtomicUMax"), (UMin, "min", "AtomicUMin"),
        (FAdd, "add", "AtomicFAddEXT"), (FMax, "max", "AtomicFMaxEXT"), (FMin, "min", "AtomicFMinEXT"),
    ]
};

/// `memory_order` and memory semantics.
pub const ORDERS: [(u32, u32); 5] = [(0, 0), (2, 2), (3, 4), (4, 8), (5, 16)];
/// `memory_scope` and scopes.
pub const SCOPES: [(u32, u32); 5] = [(0, 4), (1, 2), (2, 1), (3, 0), (4, 3)];
/// `cl_mem_fence_flags` and memory semantics.
pub const FENCES: [(u32, u32); 7] =
    [(1, 0x100), (2, 0x200), (3, 0x300), (4, 0x800), (5, 0x900), (6, 0xa00), (7, 0xb00)];
pub const WORKGROUP: i64 = 2;
pub const SUBGROUP: i64 = 3;

/// The work-item functions and their built-in variables.
pub const VARIABLES: [(&str, &str); 22] = [
    ("get_global_id", "GlobalInvocationId"),
    ("get_local_id", "LocalInvocationId"),
    ("get_group_id", "WorkgroupId"),
    ("get_global_offset", "GlobalOffset"),
    ("get_global_size", "GlobalSize"),
    ("get_local_size", "WorkgroupSize"),
    ("get_enqueued_local_size", "EnqueuedWorkgroupSize"),
    ("get_num_groups", "NumWorkgroups"),
    ("get_global_linear_id", "GlobalLinearId"),
    ("get_local_linear_id", "LocalInvocationIndex"),
    ("get_work_dim", "WorkDim"),
    ("get_sub_group_size", "SubgroupSize"),
    ("get_max_sub_group_size", "SubgroupMaxSize"),
    ("get_num_sub_groups", "NumSubgroups"),
    ("get_enqueued_num_sub_groups", "NumEnqueuedSubgroups"),
    ("get_sub_group_id", "SubgroupId"),
    ("get_sub_group_local_id", "SubgroupLocalInvocationId"),
    ("get_sub_group_eq_mask", "SubgroupEqMask"),
    ("get_sub_group_ge_mask", "SubgroupGeMask"),
    ("get_sub_group_gt_mask", "SubgroupGtMask"),
    ("get_sub_group_le_mask", "SubgroupLeMask"),
    ("get_sub_group_lt_mask", "SubgroupLtMask"),
];

/// Whether the variable has a component for each dimension.
pub fn has_dimensions(variable: &str) -> bool {
    VARIABLES[..8].iter().any(|(_, known)| *known == variable)
}

/// Functions whose result is a truth value in SPIR-V, and 1 or a lane of ones in OpenCL.
#[rustfmt::skip]
pub const RELATIONS: [(&str, &str); 14] = [
    ("isequal", "FOrdEqual"), ("isnotequal", "FUnordNotEqual"), ("isgreater", "FOrdGreaterThan"),
    ("isgreaterequal", "FOrdGreaterThanEqual"), ("isless", "FOrdLessThan"), ("islessequal", "FOrdLessThanEqual"),
    ("islessgreater", "LessOrGreater"), ("isordered", "Ordered"), ("isunordered", "Unordered"), ("isnan", "IsNan"),
    ("isinf", "IsInf"), ("isfinite", "IsFinite"), ("isnormal", "IsNormal"), ("signbit", "SignBitSet"),
];

/// A function that is one instruction with the same operands.
pub struct Direct {
    /// A leading `*` stands for `work` or `sub`, which gives the scope. A leading `__` means that it is not mangled.
    pub function: &'static str,
    pub instruction: &'static str,
    /// The result, then each parameter, of which the last repeats. `b` is a truth value that OpenCL has as an `int`;
    /// the other letters are for mangling, see `to_llvm::mangling`.
    pub shape: &'static str,
    /// The group operation that follows the scope.
    pub group_operation: Option<i64>,
}

const fn direct(function: &'static str, instruction: &'static str, shape: &'static str) -> Direct {
    Direct { function, instruction, shape, group_operation: None }
}

const fn counting(function: &'static str, operation: i64) -> Direct {
    Direct { group_operation: Some(operation), ..direct(function, "GroupNonUniformBallotBitCount", "-u") }
}

pub const DIRECT: &[Direct] = &[
    direct("dot", "Dot", "-s"),
    direct("*_group_all", "GroupAll", "bb"),
    direct("*_group_any", "GroupAny", "bb"),
    direct("*_group_elect", "GroupNonUniformElect", "bs"),
    direct("*_group_non_uniform_all", "GroupNonUniformAll", "bb"),
    direct("*_group_non_uniform_any", "GroupNonUniformAny", "bb"),
    direct("*_group_non_uniform_all_equal", "GroupNonUniformAllEqual", "bs"),
    direct("*_group_non_uniform_broadcast", "GroupNonUniformBroadcast", "-u"),
    direct("*_group_broadcast_first", "GroupNonUniformBroadcastFirst", "-u"),
    direct("*_group_ballot", "GroupNonUniformBallot", "-b"),
    direct("*_group_inverse_ballot", "GroupNonUniformInverseBallot", "bu"),
    direct("*_group_ballot_bit_extract", "GroupNonUniformBallotBitExtract", "bu"),
    direct("*_group_ballot_find_lsb", "GroupNonUniformBallotFindLSB", "-u"),
    direct("*_group_ballot_find_msb", "GroupNonUniformBallotFindMSB", "-u"),
    counting("*_group_ballot_bit_count", 0),
    counting("*_group_ballot_inclusive_scan", 1),
    counting("*_group_ballot_exclusive_scan", 2),
    direct("*_group_shuffle", "GroupNonUniformShuffle", "-su"),
    direct("*_group_shuffle_xor", "GroupNonUniformShuffleXor", "-su"),
    direct("*_group_shuffle_up", "GroupNonUniformShuffleUp", "-su"),
    direct("*_group_shuffle_down", "GroupNonUniformShuffleDown", "-su"),
    direct("*_group_rotate", "GroupNonUniformRotateKHR", "-ss"),
    direct("*_group_clustered_rotate", "GroupNonUniformRotateKHR", "-ssu"),
    direct("intel_sub_group_shuffle", "SubgroupShuffleINTEL", "-su"),
    direct("intel_sub_group_shuffle_xor", "SubgroupShuffleXorINTEL", "-su"),
    direct("intel_sub_group_shuffle_up", "SubgroupShuffleUpINTEL", "-ssu"),
    direct("intel_sub_group_shuffle_down", "SubgroupShuffleDownINTEL", "-ssu"),
    direct("__*_group_reserve_read_pipe", "GroupReserveReadPipePackets", "-s"),
    direct("__*_group_reserve_write_pipe", "GroupReserveWritePipePackets", "-s"),
    direct("__*_group_commit_read_pipe", "GroupCommitReadPipe", "-s"),
    direct("__*_group_commit_write_pipe", "GroupCommitWritePipe", "-s"),
    direct("__read_pipe_2", "ReadPipe", "-sps"),
    direct("__write_pipe_2", "WritePipe", "-sps"),
    direct("__read_pipe_4", "ReservedReadPipe", "-sssps"),
    direct("__write_pipe_4", "ReservedWritePipe", "-sssps"),
    direct("__reserve_read_pipe", "ReserveReadPipePackets", "-s"),
    direct("__reserve_write_pipe", "ReserveWritePipePackets", "-s"),
    direct("__commit_read_pipe", "CommitReadPipe", "-s"),
    direct("__commit_write_pipe", "CommitWritePipe", "-s"),
    direct("__get_pipe_num_packets_ro", "GetNumPipePackets", "-s"),
    direct("__get_pipe_num_packets_wo", "GetNumPipePackets", "-s"),
    direct("__get_pipe_max_packets_ro", "GetMaxPipePackets", "-s"),
    direct("__get_pipe_max_packets_wo", "GetMaxPipePackets", "-s"),
    direct("is_valid_reserve_id", "IsValidReserveId", "-s"),
    direct("enqueue_marker", "EnqueueMarker", "-suks"),
    direct("retain_event", "RetainEvent", "-s"),
    direct("release_event", "ReleaseEvent", "-s"),
    direct("create_user_event", "CreateUserEvent", "-s"),
    direct("is_valid_event", "IsValidEvent", "-s"),
    direct("set_user_event_status", "SetUserEventStatus", "-s"),
    direct("capture_event_profiling_info", "CaptureEventProfilingInfo", "-ssp"),
    direct("get_default_queue", "GetDefaultQueue", "-s"),
    direct("get_image_num_mip_levels", "ImageQueryLevels", "-s"),
    direct("get_image_num_samples", "ImageQuerySamples", "-s"),
    direct("bitfield_insert", "BitFieldInsert", "-ssu"),
    direct("bitfield_extract_signed", "BitFieldSExtract", "-su"),
    direct("bitfield_extract_unsigned", "BitFieldUExtract", "-su"),
    direct("bit_reverse", "BitReverse", "-s"),
];

/// The operations of reductions and scans, in OpenCL and in SPIR-V. `?` is `I`, `S`, `U` or `F`, by the type.
#[rustfmt::skip]
pub const GROUP_ARITHMETIC: [(&str, &str); 10] = [
    ("add", "?Add"), ("mul", "?Mul"), ("min", "?Min"), ("max", "?Max"), ("and", "BitwiseAnd"), ("or", "BitwiseOr"),
    ("xor", "BitwiseXor"), ("logical_and", "LogicalAnd"), ("logical_or", "LogicalOr"), ("logical_xor", "LogicalXor"),
];
/// By group operation.
pub const GROUP_OPERATIONS: [&str; 4] = ["reduce_", "scan_inclusive_", "scan_exclusive_", "clustered_reduce_"];

/// Intel's block accesses, by what follows `intel_sub_group_` up to the name of the type. In a media block's
/// function the image comes last, and in its instruction first.
pub const BLOCK_ACCESSES: [(&str, bool, &str); 6] = [
    ("block_read", false, "SubgroupBlockReadINTEL"),
    ("block_write", false, "SubgroupBlockWriteINTEL"),
    ("block_read", true, "SubgroupImageBlockReadINTEL"),
    ("block_write", true, "SubgroupImageBlockWriteINTEL"),
    ("media_block_read", true, "SubgroupImageMediaBlockReadINTEL"),
    ("media_block_write", true, "SubgroupImageMediaBlockWriteINTEL"),
];

/// Queries about a block, which take the block's function and its literal.
pub const KERNEL_QUERIES: [(&str, &str); 4] = [
    ("__get_kernel_work_group_size_impl", "GetKernelWorkGroupSize"),
    ("__get_kernel_preferred_work_group_size_multiple_impl", "GetKernelPreferredWorkGroupSizeMultiple"),
    ("__get_kernel_max_sub_group_size_for_ndrange_impl", "GetKernelNDrangeMaxSubGroupSize"),
    ("__get_kernel_sub_group_count_impl", "GetKernelNDrangeSubGroupCount"),
];

/// Each with its offset: SPIR-V counts from 0, and OpenCL from its first `CLK_` constant.
pub const IMAGE_FORMATS: [(&str, &str, i64); 2] = [
    ("get_image_channel_data_type", "ImageQueryFormat", 0x10d0),
    ("get_image_channel_order", "ImageQueryOrder", 0x10b0),
];

/// Each with its address space.
pub const SPACE_CASTS: [(&str, u32); 3] = [("global", 1), ("local", 3), ("private", 0)];
pub const CLOCK_SCOPES: [(&str, i64); 3] = [("device", 1), ("work_group", 2), ("sub_group", 3)];

/// Parameter attributes, by their number in `FuncParamAttr`.
pub const PARAMETER_ATTRIBUTES: [&str; 8] =
    ["zeroext", "signext", "byval", "sret", "noalias", "nocapture", "readonly", "readnone"];

/// Kernel metadata that is an execution mode with the same numbers.
pub const EXECUTION_MODES: [(&str, u32); 3] =
    [("reqd_work_group_size", 17), ("work_group_size_hint", 18), ("intel_reqd_sub_group_size", 35)];

/// Fast-math flags and the bits of `FPFastMathMode`.
pub const FAST_MATH: [(lanewise_llvm::Flags, u32); 5] = {
    use lanewise_llvm::Flags;
    [(Flags::NNAN, 1), (Flags::NINF, 2), (Flags::NSZ, 4), (Flags::ARCP, 8), (Flags::FAST, 16)]
};

/// Loop hints and the bits of `LoopControl`.
pub const LOOP_HINTS: [(&str, u32); 6] = [
    ("llvm.loop.unroll.enable", 1),
    ("llvm.loop.unroll.full", 1),
    ("llvm.loop.unroll.disable", 2),
    ("llvm.loop.ivdep.enable", 4),
    ("llvm.loop.ivdep.safelen", 8),
    ("llvm.loop.unroll.count", 0x100),
];

/// The extensions that are read and written. Others are refused by name.
pub const EXTENSIONS: &str = "SPV_KHR_no_integer_wrap_decoration SPV_KHR_float_controls SPV_KHR_float_controls2 \
    SPV_KHR_linkonce_odr SPV_KHR_expect_assume SPV_KHR_integer_dot_product SPV_KHR_bit_instructions \
    SPV_KHR_uniform_group_instructions SPV_KHR_subgroup_rotate SPV_KHR_non_semantic_info SPV_KHR_shader_clock \
    SPV_KHR_cooperative_matrix SPV_KHR_untyped_pointers SPV_KHR_bfloat16 SPV_KHR_fma SPV_EXT_shader_atomic_float_add \
    SPV_EXT_shader_atomic_float16_add SPV_EXT_shader_atomic_float_min_max SPV_EXT_image_raw10_raw12 \
    SPV_EXT_relaxed_printf_string_address_space SPV_EXT_long_vector SPV_EXT_optnone SPV_EXT_arithmetic_fence \
    SPV_INTEL_subgroups SPV_INTEL_media_block_io SPV_INTEL_optnone SPV_INTEL_vector_compute SPV_INTEL_float_controls2 \
    SPV_INTEL_device_side_avc_motion_estimation";
