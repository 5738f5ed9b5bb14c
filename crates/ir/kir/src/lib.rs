//! `kir`, the kernel IR: what every kernel that must run goes through. Internal to Lanewise: no stable interface.
//!
//! # Shape
//! A [`Module`] holds [`Function`]s and [`Global`]s. A function is a graph of blocks in SSA form with block
//! parameters in place of phis; the entry block's parameters are the function's. Constants and `undef` are values,
//! not instructions. An instruction is an [`Op`], [`Flags`], arguments and any number of results. A block ends in
//! a [`Terminator`]; there is no switch ([`Builder::switch`] makes a tree of branches).
//!
//! # Types
//! A [`Type`] is a [`Scalar`] and a lane count. There are no aggregates and no source vectors: a `float4` is four
//! values, and loading one is a single instruction with four results. Lanes are work-items, and the count is 1 until
//! the CPU vectoriser runs. A pointer has an address space and a width; `ptradd` adds bytes and keeps provenance.
//! Memory is little-endian, and `i1` is never in memory.
//!
//! # Packed vectors
//! A CPU's register holds some number of 32-bit lanes. A vector of `i8` or `i16` with that many lanes has each in the
//! low bits of 32. One with more lanes is *packed*: it fills the register, as `i8x32` and `i16x16` do on AVX2. Packed
//! vectors are only met as constants, as parameters of blocks, and in these operations, which every CPU back end has:
//! - `add`, `sub`, `mul`, `and`, `or`, `xor`, `abs`, minima, maxima, and saturating sums and differences;
//! - `shl`, `lshr` and `ashr` by a constant below the width, and `smulhi` and `umulhi` of `i16`;
//! - `splat`, `lanes`, `shuffle`, and `load_lanes` and `store_lanes` with the constant mask 1;
//! - those from [`Op::ZextLow`] to [`Op::StorePlanes`]. Their other side may be a register of `i32`.
//!
//! # Meaning
//! [`eval`] defines every pure operation, for the folder and the interpreter alike. All of them are total: division
//! by zero, an oversized shift or a float that does not fit gives some value, which may differ between devices, and
//! never traps. `undef` is any value. [`eval_packed`] does the same for packed vectors.
//!
//! # Text
//! `Display` prints a module or a function, and [`parse`] reads it back:
//! ```text
//! global @table constant size 8 align 4 readonly = 0100000002000000
//! kernel @scale(%0: ptr.global noalias, %1: f32) {
//! b0:
//!   %2: i64 = global_id 0
//!   %3: i64 = shl %2, 2:i64
//!   %4: ptr.global = ptradd +inbounds %0, %3
//!   %5: f32 = load 4 %4
//!   %6: f32 = fmul %5, %1
//!   store 4 %4, %6
//!   return
//! }
//! ```
#![forbid(unsafe_code)]

mod builder;
mod cfg;
mod collective;
mod eval;
mod eval_packed;
mod flags;
mod fold;
mod function;
mod grid;
mod interface;
mod interval;
mod known_bits;
mod loops;
mod math_fn;
mod module;
mod op;
mod parse;
mod print;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::{Cfg, Dominators};
pub use collective::{Collective, Combiner, Extent, MAX_SUBGROUP_WIDTH};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use eval::{eval, eval_atomic, float_bits, float_value};
pub use eval_packed::{bytes_of_lanes, eval_packed, lanes_of_bytes};
pub use flags::Flags;
pub use function::{
    Block, BlockData, Edge, Function, Heat, Inst, InstData, ParamAttributes, Slot, SlotData, Symbol, Table, Terminator,
    Value, ValueDef, Values,
};
pub use grid::Grid;
pub use interface::{
    Argument, ArgumentKind, ImageHeader, Interface, PRINT_BUFFER_BYTES, Param, PrintArgument, PrintFormat,
};
pub use interval::Interval;
pub use known_bits::KnownBits;
pub use loops::{Loop, LoopData, Loops};
pub use math_fn::MathFn;
pub use module::{FuncId, Global, GlobalId, Module, Relocation};
pub use op::{Align, AtomicOp, Effects, FloatCond, IntCond, Op, Ordering, Query, Scope, Signature};
pub use parse::parse;
pub use types::{Scalar, Space, Type};
pub use verify::{verify, verify_function};

/// Declares an enum whose variants have names in the text form.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident $text:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $(#[$meta])*
        pub enum $name { $($(#[$doc])* $variant),* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text),* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.name() == name)
            }
        }
    };
}
pub(crate) use named;
