//! What differs between the targets that a module may be written for.

use lanewise_kir::{Builder, Space, Value};
use lanewise_llvm as llvm;

use crate::{Library, RocmPrinting};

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
            name if crate::is_amd_architecture(name) => Numbering::proven_for_amd(module).unwrap_or(Numbering::Amd),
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
    /// The built-in functions, in place of OpenCL's.
    pub library: Option<&'a dyn Library>,
    pub images: lanewise_library::image_unit::ImageAccess,
    /// A function's address is a number, and a call through a pointer tests for each function that it may be.
    /// Without this, both are errors.
    pub has_function_pointers: bool,
    /// Marks an array whose length is not a constant. It gets the address of a vast slot and the bytes that are needed,
    /// and a later pass must size the slot. Without this, such an array is an error.
    pub mark_variable_array: Option<fn(&mut Builder, Value, Value)>,
    /// The name of the file that the module was read from, for positions that have no debug information.
    pub file: &'a str,
}
