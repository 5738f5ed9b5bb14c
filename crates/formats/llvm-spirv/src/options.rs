//! What `llvm-spirv`'s flags choose.

use lanewise_base::{Diagnostic, Kind};

use crate::quirks::{Quirk, Style};

/// The functions that stand for SPIR-V's built-in instructions in LLVM IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    OpenCl12,
    OpenCl20,
    /// `__spirv_...`
    Friendly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contraction {
    /// Off for the kernels that reach a multiplication and an addition which may not be fused.
    #[default]
    AsWritten,
    Off,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DebugFormat {
    Legacy,
    #[default]
    OpenCl100,
    Shader100,
    Shader200,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By default, from the module's pointers or its generator word.
    pub style: Option<Style>,
    /// The highest minor version of SPIR-V; by default 6.
    pub max_minor_version: Option<u32>,
    /// Each name, or `all`, with whether it is allowed. Later entries win.
    pub extensions: Vec<(String, bool)>,
    /// Intrinsics with these prefixes become calls of imported functions if nothing else is known of them.
    pub unknown_intrinsics: Vec<String>,
    pub contraction: Contraction,
    pub debug_format: DebugFormat,
    /// Carry the names of kernel arguments' types in strings.
    pub keeps_argument_types: bool,
    /// Carry the attributes and metadata of functions and variables.
    pub keeps_auxiliary_data: bool,
    pub omits_dereferenceable: bool,
    pub environment: Option<Environment>,
    /// Read built-in variables back as globals, not as calls.
    pub builtins_as_globals: bool,
    pub names_arguments: bool,
    /// Keep the access in the names of images' types, as in `image2d_ro_t`.
    pub names_image_access: bool,
    /// Turn variables into values first. By default the style decides.
    pub promotes: Option<bool>,
    /// Make `llvm.fmuladd` a product and a sum. By default the style decides.
    pub splits_multiply_add: Option<bool>,
    /// Write DWARF operations that the format of debug information does not list.
    pub allows_extra_operations: bool,
    /// What stands for `U7_Atomic` in mangled names.
    pub atomic_prefix: Option<String>,
    /// The bits for specialisation constants, by `SpecId`.
    pub specializations: Vec<(u32, u64)>,
}

impl Options {
    /// For `compile --target spirv`: anything that can be written is, with the extensions that it cannot do without.
    pub fn for_drivers() -> Options {
        let optional = [
            "SPV_KHR_untyped_pointers",
            "SPV_KHR_expect_assume",
            "SPV_KHR_linkonce_odr",
            "SPV_KHR_fma",
            "SPV_EXT_optnone",
            "SPV_EXT_long_vector",
            "SPV_EXT_arithmetic_fence",
            "SPV_INTEL_variable_length_array",
            crate::vector_compute::EXTENSION,
            crate::vector_compute::FLOAT_CONTROL_EXTENSION,
        ];
        let extensions = [("all", true)]
            .into_iter()
            .chain(optional.map(|name| (name, false)))
            .map(|(name, allowed)| (name.to_owned(), allowed));
        Options {
            style: Some(Style::Native),
            extensions: extensions.collect(),
            keeps_argument_types: true,
            // The functions of 1.2 cannot say an atomic operation's order or scope.
            environment: Some(Environment::OpenCl20),
            ..Options::default()
        }
    }

    /// Each direction settles the style before it asks.
    #[inline]
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.style.is_some_and(|style| style.has(quirk))
    }

    pub(crate) fn minor_limit(&self) -> u32 {
        self.max_minor_version.unwrap_or(6)
    }

    /// `None` if no entry covers it.
    pub(crate) fn setting(&self, extension: &str) -> Option<bool> {
        self.extensions.iter().rfind(|(name, _)| name == extension || name == "all").map(|(_, allowed)| *allowed)
    }

    pub(crate) fn allows(&self, extension: &str) -> bool {
        self.setting(extension).unwrap_or(self.has(Quirk::AllowsEveryExtension))
    }
}

/// A refusal in the original's words.
pub(crate) fn refusal(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Kind::Unsupported, message)
}

pub(crate) fn requires_extension(name: &str, note: &str) -> Diagnostic {
    refusal(format!("RequiresExtension: Feature requires the following SPIR-V extension:\n{name}{note}"))
}

pub(crate) fn untranslatable(why: impl std::fmt::Display) -> Diagnostic {
    refusal(format!("InvalidInstruction: Can't translate llvm instruction:\n{why}"))
}
