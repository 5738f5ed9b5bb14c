//! From LLVM IR to `kir`. Internal to Lanewise: no stable interface.
//!
//! Lowering forgets aggregates, vectors, odd integer widths, `getelementptr`, constant expressions and mangled
//! names: an LLVM value becomes a list of scalars, its *parts*. It keeps wrap and fast-math flags, alignment, `noalias`
//! and orderings. Only what the roots reach is lowered, and whatever of that has no meaning in `kir` is a located
//! error. The modules must have passed LLVM's verifier; calls of built-ins are checked here.
#![forbid(unsafe_code)]

mod amd;
mod assembly;
mod bfloat;
mod buffer_pointers;
mod call;
mod data;
mod function;
mod indirect;
mod instruction;
mod integer;
mod intrinsics;
mod kernel;
mod library;
mod memory;
mod opencl;
mod program;
mod shape;
mod target;

use lanewise_base::Result;
use lanewise_kir as kir;
use lanewise_llvm as llvm;

pub use amd::{RocmPrinting, TypeShapes, is_amd_architecture, predates_amd_calls};
pub use call::Call;
pub use kernel::kernels_of;
pub use library::{CallSite, Library};
pub use shape::type_of_scalar;
pub use target::{Numbering, Options};

/// Where lowering starts. The number is an index into the list of modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// A function that the host launches: it gets an [`kir::Interface`].
    Kernel(usize, llvm::GlobalId),
    /// A function whose parameters and results are just the parts of LLVM's, in order.
    Function(usize, llvm::GlobalId),
    /// A variable that must exist even if nothing uses it.
    Variable(usize, llvm::GlobalId),
}

pub struct Lowered {
    /// Functions and globals have their LLVM names.
    pub module: kir::Module,
    /// One for each [`Root::Kernel`], in order.
    pub kernels: Vec<kir::Interface>,
    /// One for each root that is a kernel or a function, in order.
    pub functions: Vec<kir::FuncId>,
    /// With [`Options::rocm_printing`], the metadata's entry for each call of `printf`.
    pub rocm_formats: Vec<String>,
}

/// Links the modules by name, and lowers what the roots reach.
pub fn lower(modules: &[&llvm::Module], roots: &[Root], options: &Options) -> Result<Lowered> {
    program::Program::new(modules, options)?.lower(roots)
}

/// Lowers every kernel.
pub fn lower_kernels(modules: &[&llvm::Module], options: &Options) -> Result<Lowered> {
    let of_module = |(index, module)| kernels_of(module).into_iter().map(move |id| Root::Kernel(index, id));
    lower(modules, &modules.iter().copied().enumerate().flat_map(of_module).collect::<Vec<_>>(), options)
}
