//! The names of SPIR-V's and OpenCL's numbers: those of the `spirv` crate, and those that it lacks.

pub use lanewise_spirv::grammar::Enumerant;
pub use spirv::{
    AccessQualifier, AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel,
    FPDenormMode, FPEncoding, FPFastMathMode, FPOperationMode, FPRoundingMode, FunctionControl,
    FunctionParameterAttribute, GroupOperation, ImageOperands, LinkageType, LoopControl, MemoryAccess, MemoryModel,
    MemorySemantics, Op as Spv, PackedVectorFormat, Scope, SourceLanguage, StorageClass,
};

/// The formats of debug information agree on the numbers of the instructions that they share.
pub type DebugOp = spirv::NonsemanticShaderDebuginfo100Op;

/// How OpenCL C reads an integer. Neither LLVM's types nor SPIR-V's say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// LLVM's address spaces for the targets `spir` and `spir64`.
pub mod space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
    pub const GLOBAL_DEVICE: u32 = 5;
    pub const GLOBAL_HOST: u32 = 6;
    pub const INPUT: u32 = 7;
    pub const OUTPUT: u32 = 8;
    pub const PRIVATE_GLOBAL: u32 = 10;
}

/// OpenCL's `memory_order`.
pub mod memory_order {
    pub const RELAXED: u32 = 0;
    pub const ACQUIRE: u32 = 2;
    pub const RELEASE: u32 = 3;
    pub const ACQUIRE_RELEASE: u32 = 4;
    pub const SEQUENTIAL: u32 = 5;
}

/// OpenCL's `memory_scope`.
pub mod memory_scope {
    pub const WORK_ITEM: u32 = 0;
    pub const WORK_GROUP: u32 = 1;
    pub const DEVICE: u32 = 2;
    pub const ALL_DEVICES: u32 = 3;
    pub const SUB_GROUP: u32 = 4;
}

/// The bits of OpenCL's `cl_mem_fence_flags`.
pub mod fence {
    pub const LOCAL: u32 = 1;
    pub const GLOBAL: u32 = 2;
    pub const IMAGE: u32 = 4;
}

/// The instructions of `NonSemantic.AuxData`.
pub mod auxiliary_op {
    pub const FUNCTION_METADATA: u32 = 0;
    pub const FUNCTION_ATTRIBUTE: u32 = 1;
    pub const VARIABLE_METADATA: u32 = 2;
    pub const VARIABLE_ATTRIBUTE: u32 = 3;
}

/// The groups of opcodes that the specification marks by a part of their names.
pub trait OpcodeGroups: Enumerant {
    fn declares_type(self) -> bool {
        self.name().starts_with("Type")
    }

    fn is_plain_constant(self) -> bool {
        self.name().starts_with("Constant")
    }

    fn is_spec_constant(self) -> bool {
        self.name().starts_with("SpecConstant")
    }

    fn is_access_chain(self) -> bool {
        self.name().trim_end_matches("KHR").ends_with("AccessChain")
    }

    /// Of `SPV_KHR_untyped_pointers`.
    fn is_untyped(self) -> bool {
        self.name().starts_with("Untyped")
    }

    fn is_atomic(self) -> bool {
        self.name().starts_with("Atomic")
    }

    /// Among the atomic instructions.
    fn is_on_flag(self) -> bool {
        self.name().contains("Flag")
    }

    fn is_on_image(self) -> bool {
        self.name().starts_with("Image")
    }

    fn is_conversion(self) -> bool {
        self.name().contains("Convert")
    }

    /// A vector or a matrix times something.
    fn is_linear_product(self) -> bool {
        self.name().contains("Times")
    }
}

impl OpcodeGroups for Spv {}
