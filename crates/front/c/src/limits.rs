//! What a source may ask for. Past each limit the front end stops with an error that names it.

/// Of brackets, blocks, declarators and macro calls within arguments.
pub const NESTING: u32 = 2048;
/// Of operators that apply to one another's results, as in one long sum.
pub const EXPRESSION_HEIGHT: u16 = 30_000;
/// Of pointers, arrays and structs within one another.
pub const TYPE_DEPTH: u32 = 200;
pub const OBJECT_BYTES: u64 = 1 << 40;
pub const ALIGNMENT: u64 = 1 << 28;
pub const VECTOR_LANES: u32 = 64;
/// The values in all initialisers, with ranges and copies written out.
pub const INITIAL_VALUES: u64 = 1 << 23;

pub const INCLUDE_DEPTH: usize = 200;
pub const INCLUDES: u32 = 100_000;
/// A header counts each time that it is read.
pub const SOURCE_BYTES: usize = 256 << 20;
/// From one use of a macro, with all the macros that it uses. Each byte made by `#` or `##` counts as a token.
pub const TOKENS_OF_ONE_MACRO: usize = 1 << 23;
pub const TOKENS_OF_ALL_MACROS: usize = 1 << 26;

pub const ERRORS: usize = 20;
pub const WARNINGS: usize = 100;
