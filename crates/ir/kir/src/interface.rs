//! What a kernel's caller sees: its source-level arguments, and which of them each `kir` parameter comes from.

use crate::{FuncId, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: String,
    pub function: FuncId,
    pub arguments: Vec<Argument>,
    /// One for each of the function's parameters.
    pub params: Vec<Param>,
    /// `reqd_work_group_size`
    pub required_group: Option<[u32; 3]>,
    /// The kernel's attributes as OpenCL C spells them.
    pub attributes: String,
    /// The kernel's `printf` calls. See [`Param::PrintBuffer`].
    pub print_formats: Vec<PrintFormat>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The argument's index if the input does not name it.
    pub name: String,
    /// As written in the source, such as `pixel*`. Empty if the input does not say.
    pub type_name: String,
    /// Without typedefs, such as `uchar4*`. Empty if the input does not say.
    pub base_type_name: String,
    /// Any of `const`, `restrict` and `volatile`, between spaces.
    pub qualifiers: String,
    pub kind: ArgumentKind,
    /// Of the argument itself, not of what it points to.
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// A scalar, vector or struct.
    Value,
    Global,
    Constant,
    /// A pointer to memory of the work-group, whose size the launch gives.
    Local,
    /// A pointer to global memory that holds an [`ImageHeader`] and then the pixels.
    Image {
        readable: bool,
        writable: bool,
    },
    /// An `i32` with the bits of an OpenCL C sampler literal.
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    /// The bytes of a value or sampler at `offset`, as many as the parameter's type has. It is never `i1`.
    Field { argument: usize, offset: u64 },
    /// The address of a buffer, an image or local memory.
    Pointer { argument: usize },
    /// How many bytes lie at an argument's address. Only kernels with bounds checks take it.
    Size { argument: usize },
    /// A pointer to [`PRINT_BUFFER_BYTES`] of zeros in global memory. The first `i32` counts the bytes claimed after
    /// the first 8, and the second is 1 if a record found no room. A record is slots of 8 bytes: one more than the
    /// index of its format, then each value.
    PrintBuffer,
    /// A pointer to zeros in global memory, where a kernel with bounds checks describes its first fault.
    FaultBuffer,
}

pub const PRINT_BUFFER_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintFormat {
    pub text: Vec<u8>,
    pub arguments: Vec<PrintArgument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PrintArgument {
    /// A string literal, which takes no slot.
    Text(Vec<u8>),
    /// A string that is known only at run time: up to this many slots of it, ended by a zero if it is shorter.
    Copied(usize),
    /// The components of a scalar or a vector, a slot each.
    Values(Type, usize),
}

/// The indices of the `i32`s before an image's pixels. They describe the format so that one code path reads them all.
#[derive(Clone, Copy, Debug)]
pub enum ImageHeader {
    /// Three sizes. The layers of an array are the axis after the image's own.
    Size = 0,
    /// Three distances in bytes: between pixels, rows and slices.
    Pitch = 3,
    /// OpenCL's number for the channel order.
    Order = 6,
    /// OpenCL's number for the channel type.
    ChannelType = 7,
    /// Where red, green, blue and alpha lie in a pixel, in bytes, or -1.
    Offset = 8,
    ChannelBits = 12,
    IsSigned = 13,
    /// The integer that stands for 1.0; zero for floats and halves.
    Unit = 14,
}

impl ImageHeader {
    pub const BYTES: usize = 128;

    /// The indices of the words that all images of one format share.
    pub fn words_of_format() -> impl Iterator<Item = usize> {
        std::iter::once(Self::Pitch as usize).chain(Self::Order as usize..=Self::Unit as usize)
    }
}
