//! The processors that code can be made for, and the back end of each.

use lanewise_base::{Diagnostic, Result};
use lanewise_machine::Generator;
use lanewise_vectorize::{Family, Target};
use lanewise_x64::{Isa, X64};

/// The levels of x86-64 are in order, and each runs the code of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Processor {
    X86V2,
    X86V3,
    X86V4,
    AArch64,
    /// With NEON.
    Armv7,
}

impl Processor {
    pub const ALL: [Processor; 5] = [Self::X86V2, Self::X86V3, Self::X86V4, Self::AArch64, Self::Armv7];
    pub const X86: [Processor; 3] = [Self::X86V2, Self::X86V3, Self::X86V4];

    pub fn is_x86(self) -> bool {
        Self::X86.contains(&self)
    }

    pub fn name(self) -> &'static str {
        ["x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64", "armv7"][self as usize]
    }

    /// What its vector instructions are called.
    pub fn extension(self) -> &'static str {
        ["SSE4.2", "AVX2", "AVX-512", "NEON", "32-bit NEON"][self as usize]
    }

    pub fn from_name(name: &str) -> Result<Processor> {
        let found = Self::ALL.into_iter().find(|known| known.name() == name);
        found.ok_or_else(|| Diagnostic::unknown("processor", name, Self::ALL.map(Self::name)))
    }

    /// The widest that this machine runs.
    pub fn of_host() -> Option<Processor> {
        let x86 = Isa::of_host().map(|isa| Self::ALL[isa as usize]);
        x86.or(cfg!(target_arch = "aarch64").then_some(Self::AArch64))
    }

    pub fn runs_on_host(self) -> bool {
        Self::of_host().is_some_and(|host| self == host || (self < host && host.is_x86()))
    }

    pub fn back_end(self) -> &'static dyn Generator {
        self.tuned_back_end(false)
    }

    pub fn tuned_back_end(self, for_zen: bool) -> &'static dyn Generator {
        match self {
            Self::X86V2 => &X64 { isa: Isa::Sse42, for_zen: false },
            Self::X86V3 if for_zen => &X64 { isa: Isa::Avx2, for_zen: true },
            Self::X86V3 => &X64 { isa: Isa::Avx2, for_zen: false },
            Self::X86V4 if for_zen => &X64 { isa: Isa::Avx512, for_zen: true },
            Self::X86V4 => &X64 { isa: Isa::Avx512, for_zen: false },
            Self::AArch64 => &lanewise_arm64::Arm64,
            Self::Armv7 => &lanewise_arm32::Arm32,
        }
    }

    pub fn vectors(self) -> Target {
        let (lanes, registers) = match self {
            Self::X86V2 | Self::Armv7 => (4, 16),
            Self::X86V3 => (8, 16),
            Self::X86V4 => (16, 32),
            Self::AArch64 => (4, 32),
        };
        let family = if self == Self::AArch64 { Family::Arm } else { Family::X86 };
        Target { lanes, registers, mask_registers: self == Self::X86V4, family }
    }
}
