//! How a host runs a compiled script. Compiled code never calls the host, and holds no variable of its own.
//!
//! Every entry is a kernel whose first four parameters are pointers to blocks that the host makes, each aligned to 32:
//!
//! | Block | Holds |
//! |---|---|
//! | state | the script's variables. It starts as a copy of `Reflection::state` |
//! | objects | a descriptor of [`DESCRIPTOR_BYTES`] for each handle: see [`Field`] |
//! | call | this call's arguments, zeros elsewhere: see [`Call`] |
//! | log | what the script tells the host: see [`Record`] |
//!
//! An `rs_allocation`, like any object, is a `u32` handle in the object's first four bytes. Descriptor 0 is all zeros,
//! and stands for any handle that is out of range. A pointer in memory is a handle and an offset ([`pointer_bits`]).
//! Code checks each access against its descriptor, except those of a kernel's own cells, whose sizes the host checks.
//!
//! | Entry | Work-items |
//! |---|---|
//! | a kernel | one for each cell of the launch's range, counted from 0 |
//! | a reduction's first half | [`REDUCTION_LANES`] by any number of rows. Each leaves an accumulator in [`Call::Accumulators`] |
//! | a reduction's second half | one. It writes the result to the start of [`Call::Output`] |
//! | `init`, an invokable | one. While it leaves a [`Request`], the host serves that and runs it again with the same blocks |

/// The handle whose descriptor must describe the state block of the script that runs.
pub const STATE_HANDLE: u32 = 1;
/// The handle whose descriptor must describe the call block of the entry with one work-item that runs or waits.
/// Its local variables are there, and user data may point to them.
pub const FRAME_HANDLE: u32 = 2;
pub const FIRST_FREE_HANDLE: u32 = 3;

pub const DESCRIPTOR_BYTES: usize = 128;
pub const MAX_ALLOCATION_BYTES: u32 = 1 << 30;
pub const REDUCTION_LANES: u32 = 16;

/// The indices of a descriptor's `u32`s. What does not apply is zero. A descriptor never changes while it is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// The address of the data, in two words. It is aligned to 4, and padded to a multiple of 4 bytes. On a CPU,
    /// a window on a larger allocation may start at any cell.
    Data = 0,
    Bytes = 2,
    ElementBytes,
    DimX,
    /// Zero in one dimension.
    DimY,
    /// Zero in one or two dimensions.
    DimZ,
    /// `DimX * ElementBytes`, or more in a window on a larger allocation.
    RowBytes,
    /// In all slices together, so at least 1 for an allocation. `Rows * RowBytes` is at most `Bytes`.
    Rows,
    /// Where the first U sample of a YUV allocation lies. Its Y plane is its rows.
    PlaneU,
    PlaneV,
    ChromaRowBytes,
    /// The bytes from one U or V sample to the next: 1, or 2 where each U follows its V.
    ChromaStep,
    /// An `rs_data_type`; see [`data_type`]. An allocation serves as its own `rs_element` and `rs_type`.
    DataType,
    /// An `rs_data_kind`.
    DataKind,
    VectorSize,
    /// The levels of a face follow each other, and then those of the next face. `Bytes` counts them all.
    HasMipmaps,
    HasFaces,
    /// The number of a struct's members.
    MemberCount,
    /// The handle of the first member's element. Each member's has the four fields below.
    FirstMember,
    NextMember,
    MemberOffset,
    MemberArraySize,
    /// The handle of an object whose data is the name and a zero.
    MemberName,
    /// The first four of a sampler's fields are `rs_sampler_value`s.
    Minification,
    Magnification,
    WrapS,
    WrapT,
    /// An `f32`.
    Anisotropy,
    /// In a window on a larger allocation, the rows from one slice to the next.
    SliceRows,
}

/// The indices of the call block's `u32`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// The number of descriptors.
    ObjectCount = 0,
    /// For `rsRand`. It should differ from call to call.
    Seed,
    /// Nanoseconds since any fixed moment, in two words. The host renews the times whenever it runs the entry again.
    Uptime,
    /// Seconds since 1970, in two words.
    Time = 4,
    /// Seconds that local time is ahead of UTC.
    TimeZone = 6,
    /// A [`Request`]. The entry writes it each time that it returns.
    Request,
    /// Where the entry goes on. The host leaves it alone.
    Resume,
    /// The host's answer to a request.
    Answer,
    /// The handle of room for an accumulator for each work-item of a reduction's first half.
    Accumulators,
    AccumulatorCount,
    /// From here to `UserData`: the launch of this kernel or reduction, or the one that an invokable asks for.
    Output,
    /// Eight handles.
    Inputs,
    /// The first cell to run, in x, y and z.
    Start = 21,
    /// The cells after the last. An axis that the allocations lack runs from 0 to 1; in a request, 0 means all.
    End = 24,
    /// The allocations' three sizes, as in their descriptors. Not part of a request.
    Dims = 27,
    /// An offset, then a handle.
    UserData = 30,
    /// In a request: the handle of the script, or 0 for the one that asks.
    Script = 32,
    /// In a request: the kernel's slot.
    Slot,
    /// In a request: [`DESCRIPTOR_BYTES`] that describe an object to make.
    Descriptor = 40,
    /// An invokable's arguments, laid out as its `parameters` say.
    Arguments = 72,
}

impl Call {
    pub const fn offset(self) -> usize {
        4 * self as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The entry has ended.
    None = 0,
    /// Read the log and renew the times.
    Pause = 1,
    /// Run a kernel. An input or output that the kernel does not take may be given, and then only gives the size.
    Launch = 2,
    /// Copy [`Call::Descriptor`] to a free handle, give it `Bytes` of zeros, and answer with the handle, or with 0.
    /// The object may be freed once its handle is in no aligned `u32` of any block or object that scripts can reach.
    Create = 3,
}

/// The log is `u32`s: the bytes claimed so far, the bytes that there is room for, then that room, which starts as
/// zeros. A record is its kind, its size in bytes (a multiple of 8, these two words included), and what its row says.
/// A kind of 0 ends the list. If more is claimed than there is room for, records were lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// `rsDebug`: the text's offset and handle, the values' [`data_type`] (0 for a pointer), their number, then each as
    /// an `i64`, a `u64` or an `f64`.
    Debug = 1,
    /// `rsSendToClient`: the id, the number of bytes, the bytes.
    Message = 2,
    /// Only where bounds are reported: the number of the access that failed, then the cell's x, y and z.
    Fault = 3,
    /// An array of variable length was over its limit, and its work-item has ended. As for a fault, then the line in
    /// the source and the limit in bytes.
    TooLong = 4,
}

pub const LOG_HEADER_BYTES: usize = 8;

/// How many low bits of a pointer of `pointer_bytes` hold the offset. The handle is above them, with a sign.
pub fn offset_bits(pointer_bytes: u32) -> u32 {
    if pointer_bytes == 4 { 20 } else { 32 }
}

/// What a variable holds that points into an object. `None` if a pointer of this size cannot say it.
pub fn pointer_bits(pointer_bytes: u32, handle: u32, offset: u32) -> Option<u64> {
    let shift = offset_bits(pointer_bytes);
    let handle = u64::from(handle);
    let offset = u64::from(offset);
    (offset >> shift == 0 && handle >> (8 * pointer_bytes - shift - 1) == 0).then_some(handle << shift | offset)
}

/// A scalar's `rs_data_type`.
pub fn data_type(scalar: lanewise_builtins::Scalar) -> u32 {
    match (scalar.bits(), scalar.is_float(), scalar.is_signed()) {
        (1, ..) => 12,
        (bits, true, _) => bits.ilog2() - 3,
        (bits, _, true) => bits.ilog2() + 1,
        (bits, ..) => bits.ilog2() + 5,
    }
}
