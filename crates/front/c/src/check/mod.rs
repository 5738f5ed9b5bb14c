//! C's rules for types. The parser calls these methods with checked operands, and each gives a typed node or an error.

mod calls;
mod conversions;
mod declarations;
mod flow;
mod intrinsics;
mod library;
mod members;
mod names;
mod nodes;
mod operators;
mod overloads;
mod scopes;
mod vectors;

use lanewise_base::Diagnostic;

pub use flow::Body;
pub use intrinsics::is_intrinsic;
pub use library::Library;
pub use scopes::{Entity, Scopes};

use crate::messages::Failed;
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::ExprId;
use crate::types::{Scalar, Space, Ty};

impl Parser<'_> {
    pub fn report(&mut self, at: Position, error: Diagnostic) -> Failed {
        self.input.messages.report(at, error)
    }

    pub fn error(&mut self, at: Position, message: impl Into<String>) -> Failed {
        self.input.messages.error(at, message)
    }

    pub fn unsupported(&mut self, at: Position, what: impl Into<String>) -> Failed {
        self.report(at, Diagnostic::unsupported(what))
    }

    pub fn warn(&mut self, at: Position, message: impl Into<String>) {
        self.input.messages.warn(at, message);
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.input.names.text(symbol)
    }

    pub fn spell(&self, ty: Ty) -> String {
        self.program.types.spell(ty, &self.input.names)
    }

    fn ty(&self, id: ExprId) -> Ty {
        self.program[id].ty
    }

    fn spell_type_of(&self, id: ExprId) -> String {
        self.spell(self.ty(id))
    }

    /// Of what a pointer points to, where none is stated.
    pub fn default_space(&self) -> Space {
        if self.language.has_generic_space_and_global_variables() { Space::Generic } else { Space::Private }
    }

    /// OpenCL C reserves it for 128 bits, and the drivers that are built on clang give it those.
    pub fn long_long(&self) -> Scalar {
        if self.language.is_opencl() { Scalar::Int128 } else { Scalar::LongLong }
    }
}
