//! How a language or a runtime brings built-in functions of its own.

use lanewise_base::Result;
use lanewise_kir::{Builder, Space, Type, Value, Values};

use crate::Call;
use crate::function::Lowering;
use crate::shape::{Part, repack};

/// Gives a meaning to the functions that no module defines, apart from LLVM's intrinsics.
pub trait Library {
    /// Returns the parts of the call's result, or `None` for a function that it does not know.
    fn lower(&self, site: &mut CallSite, call: &Call) -> Result<Option<Values>>;
}

/// What a [`Library`] can do at the place of a call.
pub struct CallSite<'s, 'a, 'm>(pub(crate) &'s mut Lowering<'a, 'm>);

impl<'a> CallSite<'_, 'a, '_> {
    pub fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.0.b
    }

    /// Lowers a call as OpenCL's library does.
    pub fn opencl(&mut self, call: &Call) -> Result<Option<Values>> {
        self.0.opencl(call)
    }

    /// A generic pointer that is as wide as those of the module's address space 0.
    pub fn generic_pointer(&self) -> Result<Type> {
        self.0.unit.pointer(0, Space::Generic)
    }

    /// Reads the bits of `values`, lowest first, as other types. Bits past the end are zero.
    pub fn recast(&mut self, values: &[Value], types: &[Type]) -> Values {
        let b = self.builder();
        let from: Vec<Part> = values.iter().map(|&value| Part::whole(b.ty(value))).collect();
        let to: Vec<Part> = types.iter().copied().map(Part::whole).collect();
        repack(b, values, &from, &to)
    }
}
