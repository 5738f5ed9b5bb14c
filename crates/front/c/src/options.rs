//! What a user can say about the parsing of source code.

use std::path::PathBuf;

use lanewise_llvm::Flags;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Shown,
    Hidden,
    Errors,
}

/// Which of a source's functions and variables its module gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// All that another module could name, and what those use.
    #[default]
    External,
    /// The kernels, and what they use.
    Kernels,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceOptions {
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    pub warnings: Warnings,
    /// The version of OpenCL C, as `__OPENCL_C_VERSION__` gives it.
    pub standard: u32,
    pub keep: Keep,
    pub(crate) single_precision_constants: bool,
    pub(crate) exact_division: bool,
    /// The fast-math flags that every floating-point operation gets.
    pub(crate) float_flags: Flags,
}

impl Default for SourceOptions {
    fn default() -> Self {
        SourceOptions {
            defines: Vec::new(),
            include_folders: Vec::new(),
            warnings: Warnings::default(),
            standard: 120,
            keep: Keep::default(),
            single_precision_constants: false,
            exact_division: false,
            float_flags: Flags::NONE,
        }
    }
}

const FINITE: Flags = Flags::NNAN.union(Flags::NINF);

impl SourceOptions {
    /// Takes one of OpenCL's build options that has no operand. False if it is not for the front end.
    pub fn take_flag(&mut self, flag: &str) -> bool {
        match flag {
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" if self.warnings == Warnings::Hidden => {}
            "-Werror" => self.warnings = Warnings::Errors,
            "-cl-std=CL1.0" => self.standard = 100,
            "-cl-std=CL1.1" => self.standard = 110,
            "-cl-std=CL1.2" => self.standard = 120,
            "-cl-std=CL2.0" => self.standard = 200,
            "-cl-std=CL3.0" => self.standard = 300,
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.exact_division = true,
            "-cl-no-signed-zeros" => self.float_flags |= Flags::NSZ,
            "-cl-finite-math-only" => self.float_flags |= FINITE,
            "-cl-unsafe-math-optimizations" => self.float_flags |= Flags::FAST.without(FINITE),
            "-cl-fast-relaxed-math" => {
                self.float_flags |= Flags::FAST;
                self.defines.push("__FAST_RELAXED_MATH__".into());
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn assumes_finite_math(&self) -> bool {
        self.float_flags.has(FINITE)
    }
}
