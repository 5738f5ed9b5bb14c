//! A faithful model of LLVM IR, for every release from 3.0 to 22. Internal to Lanewise: no stable interface.
//!
//! A [`Module`] owns arenas of types, constants, attributes, metadata and globals; a [`Function`] owns its blocks and
//! instructions. All else is a `u32` handle, usable as the key of a `cranelift_entity::SecondaryMap`.
//!
//! The readers hide the eras, apart from these traces:
//! - A pointer type may know its pointee. Code that does not care reads [`Types::address_space`] and nothing more.
//! - Every constant expression that any release had is still a constant expression.
//! - Intrinsics keep the name and operands that they were written with: `llvm.memcpy` may have five operands.
//! - `#dbg_value` records and their kin are calls to `llvm.dbg.*`.
//!
//! `cmpxchg` always gives `{ T, i1 }`, and `load`, `store` and `getelementptr` always name their types.
#![forbid(unsafe_code)]

mod attribute;
mod builder;
mod constant;
mod expand;
mod function;
mod global;
mod instruction;
mod layout;
mod metadata;
mod module;
mod opencl;
mod text;
mod types;
mod typing;

pub use attribute::{Attribute, AttributeList, AttributeSet, Attributes, AttributesId};
pub use builder::{Builder, Rewrite};
pub use constant::{Const, Constant, Constants, InlineAsm};
pub use expand::{intrinsic_family, is_type_suffix};
pub use function::{Block, BlockData, Function, LocalMd, LocalMetadata, Parameter, Value};
pub use global::{
    CallingConvention, Comdat, ComdatId, ComdatKind, DllStorage, Global, GlobalId, GlobalKind, Linkage, ThreadLocal,
    UnnamedAddress, Variable, Visibility,
};
pub use instruction::{
    Access, Align, BinaryOp, Call, CastOp, Flags, FloatPredicate, Inst, Instruction, IntPredicate, Op, Operands,
    Ordering, RmwOp, SyncScope, TailKind,
};
pub use layout::{DataLayout, StructLayout};
pub use metadata::{Attachments, DebugNode, Field, Location, Md, MdKind, Metadata, MetadataTable};
pub use module::{Module, Origin, SourceLine};
pub use opencl::{Image, OpenClType};
pub use text::Text;
pub use types::{FloatKind, Signature, StructType, Type, TypeKind, Types};

/// Declares a `u32` handle.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name);
    };
}
use handle;

/// Declares an enum whose variants are keywords of the text form. The discriminant is the number in bitcode.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $first:ident = $first_code:literal $first_word:literal,
                                    $($variant:ident = $code:literal $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name { #[default] $first = $first_code, $($variant = $code,)* }

        impl $name {
            pub fn keyword(self) -> &'static str {
                match self { Self::$first => $first_word, $(Self::$variant => $word,)* }
            }

            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $first_word => Some(Self::$first), $($word => Some(Self::$variant),)* _ => None }
            }

            pub fn from_code(code: u64) -> Option<Self> {
                match code { $first_code => Some(Self::$first), $($code => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
use keywords;
