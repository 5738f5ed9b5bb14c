//! What the AMD calling conventions must know of a function's source-level parameters.

use lanewise_base::Result;
use lanewise_llvm as llvm;

use crate::Options;
use crate::shape::Unit;

/// Answers questions about types as [`crate::lower`] would with the same options.
pub struct TypeShapes<'m>(Unit<'m>);

impl<'m> TypeShapes<'m> {
    pub fn new(module: &'m llvm::Module, options: &Options) -> Result<TypeShapes<'m>> {
        Unit::new(module, options).map(TypeShapes)
    }

    pub fn part_count(&self, ty: llvm::Type) -> Result<usize> {
        Ok(self.0.parts(ty)?.len())
    }

    pub fn size_and_alignment(&self, ty: llvm::Type) -> (u64, u64) {
        (self.0.size(ty), self.0.align(ty))
    }
}
