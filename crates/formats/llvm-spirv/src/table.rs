//! What corresponds to what, for both directions.

use lanewise_llvm::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, RmwOp, Type};

use crate::enumerants::*;

pub fn right<A: PartialEq<K>, B: Copy, K>(table: &[(A, B)], key: K) -> Option<B> {
    table.iter().find(|(known, _)| *known == key).map(|(_, value)| *value)
}

pub fn left<A: Copy, B: PartialEq<K>, K>(table: &[(A, B)], key: K) -> Option<A> {
    table.iter().find(|(_, known)| *known == key).map(|(value, _)| *value)
}

/// Address spaces and storage classes.
pub const STORAGE: [(u32, StorageClass); 10] = [
    (space::PRIVATE, StorageClass::Function),
    (space::GLOBAL, StorageClass::CrossWorkgroup),
    (space::CONSTANT, StorageClass::UniformConstant),
    (space::LOCAL, StorageClass::Workgroup),
    (space::GENERIC, StorageClass::Generic),
    (space::GLOBAL_DEVICE, StorageClass::DeviceOnlyALTERA),
    (space::GLOBAL_HOST, StorageClass::HostOnlyALTERA),
    (space::INPUT, StorageClass::Input),
    (space::OUTPUT, StorageClass::Output),
    (space::PRIVATE_GLOBAL, StorageClass::Private),
];

/// The address space for the word of a storage class.
pub fn address_space(class: u32) -> Option<u32> {
    left(&STORAGE, StorageClass::from_u32(class)?)
}

#[rustfmt::skip]
pub const BINARY: [(BinaryOp, Spv); 18] = {
    use BinaryOp::*;
    [
        (Add, Spv::IAdd), (Sub, Spv::ISub), (Mul, Spv::IMul), (FAdd, Spv::FAdd), (FSub, Spv::FSub), (FMul, Spv::FMul),
        (FDiv, Spv::FDiv), (Shl, Spv::ShiftLeftLogical), (LShr, Spv::ShiftRightLogical),
        (AShr, Spv::ShiftRightArithmetic), (And, Spv::BitwiseAnd), (Or, Spv::BitwiseOr), (Xor, Spv::BitwiseXor),
        (UDiv, Spv::UDiv), (SDiv, Spv::SDiv), (URem, Spv::UMod), (SRem, Spv::SRem), (FRem, Spv::FRem),
    ]
};

#[rustfmt::skip]
pub const INT_PREDICATES: [(IntPredicate, Spv); 10] = {
    use IntPredicate::*;
    [
        (Eq, Spv::IEqual), (Ne, Spv::INotEqual), (Ugt, Spv::UGreaterThan), (Uge, Spv::UGreaterThanEqual),
        (Ult, Spv::ULessThan), (Ule, Spv::ULessThanEqual), (Sgt, Spv::SGreaterThan), (Sge, Spv::SGreaterThanEqual),
        (Slt, Spv::SLessThan), (Sle, Spv::SLessThanEqual),
    ]
};

pub const TRUTH_PREDICATES: [(IntPredicate, Spv); 2] =
    [(IntPredicate::Eq, Spv::LogicalEqual), (IntPredicate::Ne, Spv::LogicalNotEqual)];
pub const POINTER_PREDICATES: [(IntPredicate, Spv); 2] =
    [(IntPredicate::Eq, Spv::PtrEqual), (IntPredicate::Ne, Spv::PtrNotEqual)];

#[rustfmt::skip]
pub const FLOAT_PREDICATES: [(FloatPredicate, Spv); 15] = {
    use FloatPredicate::*;
    [
        (Oeq, Spv::FOrdEqual), (Ogt, Spv::FOrdGreaterThan), (Oge, Spv::FOrdGreaterThanEqual), (Olt, Spv::FOrdLessThan),
        (Ole, Spv::FOrdLessThanEqual), (One, Spv::FOrdNotEqual), (Ord, Spv::Ordered), (Uno, Spv::Unordered),
        (Ueq, Spv::FUnordEqual), (Ugt, Spv::FUnordGreaterThan), (Uge, Spv::FUnordGreaterThanEqual),
        (Ult, Spv::FUnordLessThan), (Ule, Spv::FUnordLessThanEqual), (Une, Spv::FUnordNotEqual),
        (One, Spv::LessOrGreater),
    ]
};

#[rustfmt::skip]
pub const CASTS: [(CastOp, Spv); 16] = {
    use CastOp::*;
    [
        (ZExt, Spv::UConvert), (Trunc, Spv::UConvert), (SExt, Spv::SConvert), (FpToUi, Spv::ConvertFToU),
        (FpToSi, Spv::ConvertFToS), (UiToFp, Spv::ConvertUToF), (SiToFp, Spv::ConvertSToF), (FpExt, Spv::FConvert),
        (FpTrunc, Spv::FConvert), (PtrToInt, Spv::ConvertPtrToU), (PtrToAddr, Spv::ConvertPtrToU),
        (IntToPtr, Spv::ConvertUToPtr), (Bitcast, Spv::Bitcast), (AddrSpaceCast, Spv::PtrCastToGeneric),
        (AddrSpaceCast, Spv::GenericCastToPtr), (AddrSpaceCast, Spv::PtrCastToCrossWorkgroupALTERA),
    ]
};

/// LLVM's operation, OpenCL's name after `atomic_` or `atomic_fetch_`, and the instruction.
#[rustfmt::skip]
pub const ATOMICS: [(RmwOp, &str, Spv); 13] = {
    use RmwOp::*;
    [
        (Xchg, "xchg", Spv::AtomicExchange), (Add, "add", Spv::AtomicIAdd), (Sub, "sub", Spv::AtomicISub),
        (And, "and", Spv::AtomicAnd), (Or, "or", Spv::AtomicOr), (Xor, "xor", Spv::AtomicXor),
        (Max, "max", Spv::AtomicSMax), (Min, "min", Spv::AtomicSMin), (UMax, "max", Spv::AtomicUMax),
        (UMin, "min", Spv::AtomicUMin), (FAdd, "add", Spv::AtomicFAddEXT), (FMax, "max", Spv::AtomicFMaxEXT),
        (FMin, "min", Spv::AtomicFMinEXT),
    ]
};

/// `memory_order` and memory semantics.
pub const ORDERS: [(u32, u32); 5] = [
    (memory_order::RELAXED, MemorySemantics::RELAXED.bits()),
    (memory_order::ACQUIRE, MemorySemantics::ACQUIRE.bits()),
    (memory_order::RELEASE, MemorySemantics::RELEASE.bits()),
    (memory_order::ACQUIRE_RELEASE, MemorySemantics::ACQUIRE_RELEASE.bits()),
    (memory_order::SEQUENTIAL, MemorySemantics::SEQUENTIALLY_CONSISTENT.bits()),
];

/// `memory_scope` and scopes.
pub const SCOPES: [(u32, u32); 5] = [
    (memory_scope::WORK_ITEM, Scope::Invocation as u32),
    (memory_scope::WORK_GROUP, Scope::Workgroup as u32),
    (memory_scope::DEVICE, Scope::Device as u32),
    (memory_scope::ALL_DEVICES, Scope::CrossDevice as u32),
    (memory_scope::SUB_GROUP, Scope::Subgroup as u32),
];

/// Each set of `cl_mem_fence_flags` but the empty one, and its memory semantics.
pub const FENCES: [(u32, u32); 7] = {
    const LOCAL: u32 = MemorySemantics::WORKGROUP_MEMORY.bits();
    const GLOBAL: u32 = MemorySemantics::CROSS_WORKGROUP_MEMORY.bits();
    const IMAGE: u32 = MemorySemantics::IMAGE_MEMORY.bits();
    [
        (fence::LOCAL, LOCAL),
        (fence::GLOBAL, GLOBAL),
        (fence::GLOBAL | fence::LOCAL, GLOBAL | LOCAL),
        (fence::IMAGE, IMAGE),
        (fence::IMAGE | fence::LOCAL, IMAGE | LOCAL),
        (fence::IMAGE | fence::GLOBAL, IMAGE | GLOBAL),
        (fence::IMAGE | fence::GLOBAL | fence::LOCAL, IMAGE | GLOBAL | LOCAL),
    ]
};

/// The words that start the names of group functions, as in `work_group_all`.
pub const GROUP_SCOPES: [(&str, Scope); 2] = [("work", Scope::Workgroup), ("sub", Scope::Subgroup)];

/// The work-item functions and their built-in variables.
pub const VARIABLES: [(&str, BuiltIn); 22] = [
    ("get_global_id", BuiltIn::GlobalInvocationId),
    ("get_local_id", BuiltIn::LocalInvocationId),
    ("get_group_id", BuiltIn::WorkgroupId),
    ("get_global_offset", BuiltIn::GlobalOffset),
    ("get_global_size", BuiltIn::GlobalSize),
    ("get_local_size", BuiltIn::WorkgroupSize),
    ("get_enqueued_local_size", BuiltIn::EnqueuedWorkgroupSize),
    ("get_num_groups", BuiltIn::NumWorkgroups),
    ("get_global_linear_id", BuiltIn::GlobalLinearId),
    ("get_local_linear_id", BuiltIn::LocalInvocationIndex),
    ("get_work_dim", BuiltIn::WorkDim),
    ("get_sub_group_size", BuiltIn::SubgroupSize),
    ("get_max_sub_group_size", BuiltIn::SubgroupMaxSize),
    ("get_num_sub_groups", BuiltIn::NumSubgroups),
    ("get_enqueued_num_sub_groups", BuiltIn::NumEnqueuedSubgroups),
    ("get_sub_group_id", BuiltIn::SubgroupId),
    ("get_sub_group_local_id", BuiltIn::SubgroupLocalInvocationId),
    ("get_sub_group_eq_mask", BuiltIn::SubgroupEqMask),
    ("get_sub_group_ge_mask", BuiltIn::SubgroupGeMask),
    ("get_sub_group_gt_mask", BuiltIn::SubgroupGtMask),
    ("get_sub_group_le_mask", BuiltIn::SubgroupLeMask),
    ("get_sub_group_lt_mask", BuiltIn::SubgroupLtMask),
];

/// Whether the variable has a component for each dimension.
pub fn has_dimensions(variable: BuiltIn) -> bool {
    VARIABLES[..8].iter().any(|(_, known)| *known == variable)
}

/// Functions whose result is a truth value in SPIR-V, and 1 or a lane of ones in OpenCL.
#[rustfmt::skip]
pub const RELATIONS: [(&str, Spv); 14] = [
    ("isequal", Spv::FOrdEqual), ("isnotequal", Spv::FUnordNotEqual), ("isgreater", Spv::FOrdGreaterThan),
    ("isgreaterequal", Spv::FOrdGreaterThanEqual), ("isless", Spv::FOrdLessThan),
    ("islessequal", Spv::FOrdLessThanEqual), ("islessgreater", Spv::LessOrGreater), ("isordered", Spv::Ordered),
    ("isunordered", Spv::Unordered), ("isnan", Spv::IsNan), ("isinf", Spv::IsInf), ("isfinite", Spv::IsFinite),
    ("isnormal", Spv::IsNormal), ("signbit", Spv::SignBitSet),
];

/// A function that is one instruction with the same operands.
pub struct Direct {
    /// A leading `*` stands for `work` or `sub`, which gives the scope. A leading `__` means that it is not mangled.
    pub function: &'static str,
    pub instruction: Spv,
    /// The result, then each parameter, of which the last repeats. `b` is a truth value that OpenCL has as an `int`;
    /// the other letters are for mangling, see `to_llvm::mangling`.
    pub shape: &'static str,
    /// The group operation that follows the scope.
    pub group_operation: Option<GroupOperation>,
}

const fn direct(function: &'static str, instruction: Spv, shape: &'static str) -> Direct {
    Direct { function, instruction, shape, group_operation: None }
}

const fn counting(function: &'static str, operation: GroupOperation) -> Direct {
    Direct { group_operation: Some(operation), ..direct(function, Spv::GroupNonUniformBallotBitCount, "-u") }
}

pub const DIRECT: &[Direct] = &[
    direct("dot", Spv::Dot, "-s"),
    direct("*_group_all", Spv::GroupAll, "bb"),
    direct("*_group_any", Spv::GroupAny, "bb"),
    direct("*_group_elect", Spv::GroupNonUniformElect, "bs"),
    direct("*_group_non_uniform_all", Spv::GroupNonUniformAll, "bb"),
    direct("*_group_non_uniform_any", Spv::GroupNonUniformAny, "bb"),
    direct("*_group_non_uniform_all_equal", Spv::GroupNonUniformAllEqual, "bs"),
    direct("*_group_non_uniform_broadcast", Spv::GroupNonUniformBroadcast, "-u"),
    direct("*_group_broadcast_first", Spv::GroupNonUniformBroadcastFirst, "-u"),
    direct("*_group_ballot", Spv::GroupNonUniformBallot, "-b"),
    direct("*_group_inverse_ballot", Spv::GroupNonUniformInverseBallot, "bu"),
    direct("*_group_ballot_bit_extract", Spv::GroupNonUniformBallotBitExtract, "bu"),
    direct("*_group_ballot_find_lsb", Spv::GroupNonUniformBallotFindLSB, "-u"),
    direct("*_group_ballot_find_msb", Spv::GroupNonUniformBallotFindMSB, "-u"),
    counting("*_group_ballot_bit_count", GroupOperation::Reduce),
    counting("*_group_ballot_inclusive_scan", GroupOperation::InclusiveScan),
    counting("*_group_ballot_exclusive_scan", GroupOperation::ExclusiveScan),
    direct("*_group_shuffle", Spv::GroupNonUniformShuffle, "-su"),
    direct("*_group_shuffle_xor", Spv::GroupNonUniformShuffleXor, "-su"),
    direct("*_group_shuffle_up", Spv::GroupNonUniformShuffleUp, "-su"),
    direct("*_group_shuffle_down", Spv::GroupNonUniformShuffleDown, "-su"),
    direct("*_group_rotate", Spv::GroupNonUniformRotateKHR, "-ss"),
    direct("*_group_clustered_rotate", Spv::GroupNonUniformRotateKHR, "-ssu"),
    direct("intel_sub_group_shuffle", Spv::SubgroupShuffleINTEL, "-su"),
    direct("intel_sub_group_shuffle_xor", Spv::SubgroupShuffleXorINTEL, "-su"),
    direct("intel_sub_group_shuffle_up", Spv::SubgroupShuffleUpINTEL, "-ssu"),
    direct("intel_sub_group_shuffle_down", Spv::SubgroupShuffleDownINTEL, "-ssu"),
    direct("__*_group_reserve_read_pipe", Spv::GroupReserveReadPipePackets, "-s"),
    direct("__*_group_reserve_write_pipe", Spv::GroupReserveWritePipePackets, "-s"),
    direct("__*_group_commit_read_pipe", Spv::GroupCommitReadPipe, "-s"),
    direct("__*_group_commit_write_pipe", Spv::GroupCommitWritePipe, "-s"),
    direct("__read_pipe_2", Spv::ReadPipe, "-sps"),
    direct("__write_pipe_2", Spv::WritePipe, "-sps"),
    direct("__read_pipe_4", Spv::ReservedReadPipe, "-sssps"),
    direct("__write_pipe_4", Spv::ReservedWritePipe, "-sssps"),
    direct("__reserve_read_pipe", Spv::ReserveReadPipePackets, "-s"),
    direct("__reserve_write_pipe", Spv::ReserveWritePipePackets, "-s"),
    direct("__commit_read_pipe", Spv::CommitReadPipe, "-s"),
    direct("__commit_write_pipe", Spv::CommitWritePipe, "-s"),
    direct("__get_pipe_num_packets_ro", Spv::GetNumPipePackets, "-s"),
    direct("__get_pipe_num_packets_wo", Spv::GetNumPipePackets, "-s"),
    direct("__get_pipe_max_packets_ro", Spv::GetMaxPipePackets, "-s"),
    direct("__get_pipe_max_packets_wo", Spv::GetMaxPipePackets, "-s"),
    direct("is_valid_reserve_id", Spv::IsValidReserveId, "-s"),
    direct("enqueue_marker", Spv::EnqueueMarker, "-suks"),
    direct("retain_event", Spv::RetainEvent, "-s"),
    direct("release_event", Spv::ReleaseEvent, "-s"),
    direct("create_user_event", Spv::CreateUserEvent, "-s"),
    direct("is_valid_event", Spv::IsValidEvent, "-s"),
    direct("set_user_event_status", Spv::SetUserEventStatus, "-s"),
    direct("capture_event_profiling_info", Spv::CaptureEventProfilingInfo, "-ssp"),
    direct("get_default_queue", Spv::GetDefaultQueue, "-s"),
    direct("get_image_num_mip_levels", Spv::ImageQueryLevels, "-s"),
    direct("get_image_num_samples", Spv::ImageQuerySamples, "-s"),
    direct("bitfield_insert", Spv::BitFieldInsert, "-ssu"),
    direct("bitfield_extract_signed", Spv::BitFieldSExtract, "-su"),
    direct("bitfield_extract_unsigned", Spv::BitFieldUExtract, "-su"),
    direct("bit_reverse", Spv::BitReverse, "-s"),
];

/// The operations of reductions and scans, as parts of names in OpenCL and in SPIR-V.
/// `?` is `I`, `S`, `U` or `F`, by the type.
#[rustfmt::skip]
pub const GROUP_ARITHMETIC: [(&str, &str); 10] = [
    ("add", "?Add"), ("mul", "?Mul"), ("min", "?Min"), ("max", "?Max"), ("and", "BitwiseAnd"), ("or", "BitwiseOr"),
    ("xor", "BitwiseXor"), ("logical_and", "LogicalAnd"), ("logical_or", "LogicalOr"), ("logical_xor", "LogicalXor"),
];
/// By group operation.
pub const GROUP_OPERATIONS: [&str; 4] = ["reduce_", "scan_inclusive_", "scan_exclusive_", "clustered_reduce_"];

/// What a block access reads or writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Buffer,
    Image,
}

/// Intel's block accesses, by what follows `intel_sub_group_` up to the name of the type. In a media block's
/// function the image comes last, and in its instruction first.
pub const BLOCK_ACCESSES: [(&str, Storage, Spv); 6] = [
    ("block_read", Storage::Buffer, Spv::SubgroupBlockReadINTEL),
    ("block_write", Storage::Buffer, Spv::SubgroupBlockWriteINTEL),
    ("block_read", Storage::Image, Spv::SubgroupImageBlockReadINTEL),
    ("block_write", Storage::Image, Spv::SubgroupImageBlockWriteINTEL),
    ("media_block_read", Storage::Image, Spv::SubgroupImageMediaBlockReadINTEL),
    ("media_block_write", Storage::Image, Spv::SubgroupImageMediaBlockWriteINTEL),
];

/// Queries about a block, which take the block's function and its literal.
pub const KERNEL_QUERIES: [(&str, Spv); 4] = [
    ("__get_kernel_work_group_size_impl", Spv::GetKernelWorkGroupSize),
    ("__get_kernel_preferred_work_group_size_multiple_impl", Spv::GetKernelPreferredWorkGroupSizeMultiple),
    ("__get_kernel_max_sub_group_size_for_ndrange_impl", Spv::GetKernelNDrangeMaxSubGroupSize),
    ("__get_kernel_sub_group_count_impl", Spv::GetKernelNDrangeSubGroupCount),
];

/// Each with its offset: SPIR-V counts from 0, and OpenCL from its first `CLK_` constant.
pub const IMAGE_FORMATS: [(&str, Spv, i64); 2] = [
    ("get_image_channel_data_type", Spv::ImageQueryFormat, 0x10d0),
    ("get_image_channel_order", Spv::ImageQueryOrder, 0x10b0),
];

/// Each with its address space.
pub const SPACE_CASTS: [(&str, u32); 3] =
    [("global", space::GLOBAL), ("local", space::LOCAL), ("private", space::PRIVATE)];
pub const CLOCK_SCOPES: [(&str, Scope); 3] =
    [("device", Scope::Device), ("work_group", Scope::Workgroup), ("sub_group", Scope::Subgroup)];

/// Parameter attributes, in the order in which they are written.
pub const PARAMETER_ATTRIBUTES: [(&str, FunctionParameterAttribute); 8] = {
    use FunctionParameterAttribute::*;
    [
        ("byval", ByVal),
        ("noalias", NoAlias),
        ("nocapture", NoCapture),
        ("sret", Sret),
        ("readonly", NoWrite),
        ("readnone", NoReadWrite),
        ("zeroext", Zext),
        ("signext", Sext),
    ]
};

/// Kernel metadata that is an execution mode with the same numbers.
pub const EXECUTION_MODES: [(&str, ExecutionMode); 3] = [
    ("reqd_work_group_size", ExecutionMode::LocalSize),
    ("work_group_size_hint", ExecutionMode::LocalSizeHint),
    ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize),
];

/// The lists of functions that run around a program, and the modes of the kernels that do.
pub const CONSTRUCTOR_LISTS: [(&str, ExecutionMode); 2] =
    [("llvm.global_ctors", ExecutionMode::Initializer), ("llvm.global_dtors", ExecutionMode::Finalizer)];

/// The lane types of `VecTypeHint`, by their numbers.
pub const HINT_TYPES: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::HALF, Type::FLOAT, Type::DOUBLE];

pub const FAST_MATH: [(Flags, FPFastMathMode); 5] = [
    (Flags::NNAN, FPFastMathMode::NOT_NAN),
    (Flags::NINF, FPFastMathMode::NOT_INF),
    (Flags::NSZ, FPFastMathMode::NSZ),
    (Flags::ARCP, FPFastMathMode::ALLOW_RECIP),
    (Flags::FAST, FPFastMathMode::FAST),
];

pub const LOOP_HINTS: [(&str, LoopControl); 6] = [
    ("llvm.loop.unroll.enable", LoopControl::UNROLL),
    ("llvm.loop.unroll.full", LoopControl::UNROLL),
    ("llvm.loop.unroll.disable", LoopControl::DONT_UNROLL),
    ("llvm.loop.ivdep.enable", LoopControl::DEPENDENCY_INFINITE),
    ("llvm.loop.ivdep.safelen", LoopControl::DEPENDENCY_LENGTH),
    ("llvm.loop.unroll.count", LoopControl::PARTIAL_COUNT),
];

/// The extensions that are read and written. Others are refused by name.
pub const EXTENSIONS: &str = "SPV_KHR_no_integer_wrap_decoration SPV_KHR_float_controls SPV_KHR_float_controls2 \
    SPV_KHR_linkonce_odr SPV_KHR_expect_assume SPV_KHR_integer_dot_product SPV_KHR_bit_instructions \
    SPV_KHR_uniform_group_instructions SPV_KHR_subgroup_rotate SPV_KHR_non_semantic_info SPV_KHR_shader_clock \
    SPV_KHR_cooperative_matrix SPV_KHR_untyped_pointers SPV_KHR_bfloat16 SPV_KHR_fma SPV_EXT_shader_atomic_float_add \
    SPV_EXT_shader_atomic_float16_add SPV_EXT_shader_atomic_float_min_max SPV_EXT_image_raw10_raw12 \
    SPV_EXT_relaxed_printf_string_address_space SPV_EXT_long_vector SPV_EXT_optnone SPV_EXT_arithmetic_fence \
    SPV_INTEL_subgroups SPV_INTEL_media_block_io SPV_INTEL_optnone SPV_INTEL_vector_compute SPV_INTEL_float_controls2 \
    SPV_INTEL_device_side_avc_motion_estimation SPV_INTEL_variable_length_array";

/// The extensions that are only read. What the hints among them say is kept in metadata or dropped.
pub const READ_EXTENSIONS: &str = "SPV_KHR_relaxed_extended_instruction SPV_EXT_replicated_composites \
    SPV_GOOGLE_decorate_string SPV_INTEL_memory_access_aliasing SPV_INTEL_fp_fast_math_mode \
    SPV_INTEL_usm_storage_classes SPV_INTEL_cache_controls SPV_INTEL_kernel_attributes SPV_INTEL_maximum_registers \
    SPV_INTEL_global_variable_host_access";
