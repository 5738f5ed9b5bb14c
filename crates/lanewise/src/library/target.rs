//! What a compiler writes.

use std::fmt;

/// What a [`Compiler`](crate::Compiler) writes. `Display` spells it as `lanewise compile --target` takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// LLVM IR.
    Llvm,
    /// SPIR-V for OpenCL.
    Spirv,
    /// SPIR-V for Vulkan 1.1, on a device with these features besides.
    Vulkan(Vec<VulkanFeature>),
    /// An ELF shared object, and the C header that calls it.
    Cpu(Processor),
    /// A code object for the AMD GPU of this name, such as `gfx1100`.
    Amdgcn(String),
}

/// For [`Target::Cpu`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Processor {
    /// The next three in one library, which picks the widest that the machine has.
    X86_64,
    /// SSE4.2.
    X86_64V2,
    /// AVX2.
    X86_64V3,
    /// AVX-512.
    X86_64V4,
    /// 64-bit ARM.
    AArch64,
    /// 32-bit ARM with NEON.
    Armv7,
}

/// For [`Target::Vulkan`]. Without a feature, a module does its work another way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VulkanFeature {
    /// `shaderInt8`
    Int8,
    /// `shaderInt16`
    Int16,
    /// `shaderInt64`
    Int64,
    /// `storageBuffer8BitAccess`
    Storage8,
    /// `storageBuffer16BitAccess`
    Storage16,
    /// One binding may be declared several times, as words and as vectors.
    Vectors,
    /// The instruction `Fma` rounds once.
    Fma,
    /// Images and samplers are Vulkan's own. This one changes the bindings.
    Images,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Llvm => f.write_str("llvm"),
            Target::Spirv => f.write_str("spirv"),
            Target::Vulkan(features) if features.is_empty() => f.write_str("vulkan"),
            Target::Vulkan(features) => {
                let names: Vec<String> = features.iter().map(|feature| format!("{feature:?}").to_lowercase()).collect();
                write!(f, "vulkan:{}", names.join("+"))
            }
            Target::Cpu(processor) => f.write_str(match processor {
                Processor::X86_64 => "cpu:x86-64",
                Processor::X86_64V2 => "cpu:x86-64-v2",
                Processor::X86_64V3 => "cpu:x86-64-v3",
                Processor::X86_64V4 => "cpu:x86-64-v4",
                Processor::AArch64 => "cpu:aarch64",
                Processor::Armv7 => "cpu:armv7",
            }),
            Target::Amdgcn(processor) => write!(f, "amdgcn:{processor}"),
        }
    }
}
