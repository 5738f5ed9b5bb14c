//! What differs between the targets that a module may be written for.

use lanewise_base::Result;
use lanewise_kir::{Builder, Space, Values};
use lanewise_llvm as llvm;

use crate::{Call, RocmPrinting};

/// What the numbers of address spaces mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    Spir,
    /// A CPU: everything is in space 0.
    Flat,
    /// AMDGPU up to LLVM 6.
    OldAmd,
    Amd,
}

impl Numbering {
    pub fn of(module: &llvm::Module) -> Numbering {
        match module.triple.as_str().split('-').next().unwrap_or("") {
            "amdgcn" => Numbering::proven_for_amd(module).unwrap_or(Numbering::Amd),
            "r600" => Numbering::proven_for_amd(module).unwrap_or(Numbering::OldAmd),
            name if name.is_empty() || name.starts_with("spir") => Numbering::Spir,
            _ => Numbering::Flat,
        }
    }

    pub fn space(self, number: u32) -> Option<Space> {
        use Space::*;
        let spaces: &[Space] = match self {
            Numbering::Spir => &[Private, Global, Constant, Local, Generic],
            Numbering::Flat => &[Generic, Global, Constant, Local, Generic],
            Numbering::OldAmd => &[Private, Global, Constant, Local, Generic, Region],
            Numbering::Amd => &[Generic, Global, Region, Local, Constant, Private, Constant],
        };
        spaces.get(number as usize).copied()
    }
}

/// Gives a meaning to functions that no module defines. It is asked before the LLVM intrinsics and OpenCL's library.
pub trait Library {
    /// Returns the parts of the call's result, or `None` for a function that is not its own.
    fn lower(&self, builder: &mut Builder, call: &Call) -> Result<Option<Values>>;
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// By default, what each module's triple says.
    pub numbering: Option<Numbering>,
    /// Replaces the modules' own.
    pub data_layout: Option<&'a str>,
    /// Unknown `llvm.*` functions become `kir` intrinsics, and other undefined symbols stay external.
    /// Without this, both are errors.
    pub keeps_unknown: bool,
    /// `printf` writes to ROCm's buffer, and kernels take none of their own.
    pub rocm_printing: Option<RocmPrinting>,
    pub library: Option<&'a dyn Library>,
    /// The built-in functions are RenderScript's. They leave [`crate::script::Primitive`]s in the code.
    pub is_script: bool,
    /// An array whose length is not a constant becomes a slot and `Primitive::Array`, instead of an error.
    pub has_variable_arrays: bool,
    /// The name of the file that the module was read from, for positions that have no debug information.
    pub file: &'a str,
}
