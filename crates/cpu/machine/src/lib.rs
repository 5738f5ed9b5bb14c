//! What the CPU back ends share. Internal to Lanewise: no stable interface.
//!
//! A back end implements [`BackEnd`], and [`compile_kernel`] or [`compile_function`] takes a function through it:
//!
//! | Step | Shared | The back end's own |
//! |---|---|---|
//! | [`select`] | blocks and edges, dropping dead instructions, constants, slots | [`Select`]: the instructions |
//! | allocate | registers and spills | [`Registers`] |
//! | emit | [`Allocated`]: the order of blocks, their jumps, the moves, the frame | the bytes |
//! | link | a kernel and its callees as one [`Code`] | the field of a call |
//!
//! Slots and then spilled registers make up a function's *frame*, which is aligned to [`FRAME_ALIGN`] and has a
//! register of its own. All code is position-independent.
#![forbid(unsafe_code)]

mod allocate;
mod generator;
mod layout;
mod link;
mod pool;
mod program;
mod select;
mod selection;

use std::ops::Range;

pub use allocate::{Registers, register_set};
pub use generator::Generator;
use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_kir::{FuncId, Function, GlobalId};
pub use layout::{Allocated, Exit, Item, Place};
pub use link::{Callees, compile_kernel};
pub use pool::Pool;
pub use program::{BlockData, Flow, Instruction, Program};
pub use select::{Select, select};
pub use selection::{Parts, Selection};

pub const FRAME_ALIGN: u64 = 64;
/// Every [`Code`] must be loaded at a multiple of this.
pub const CODE_ALIGN: usize = 64;
/// How many parameters a function of [`Convention::Inner`] may have.
pub const MAX_INNER_PARAMS: usize = 6;
/// Leaves room on a thread of 1 MiB, which is what Android gives.
const MAX_STACK_BYTES: u64 = 512 << 10;

/// How a function is called, and what its own calls mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// The platform's, with integer and pointer parameters and no result. The frame's address follows the parameters,
    /// so a large kernel cannot overflow a stack. It calls only [`Convention::Inner`] functions.
    Kernel,
    /// Integer and pointer parameters in registers, and no result. It keeps no register but the frame's, which its
    /// caller moves past its own frame for the time of the call.
    Inner,
    /// The platform's, for numbers and pointers, with the frame on the stack. The functions that it calls follow the
    /// same, and they and globals are left to [`Code::relocations`].
    Platform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    /// ELF's `R_*` number.
    pub kind: u32,
    pub target: Symbol,
    pub addend: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// From the entry at 0. Each function's constants follow its instructions.
    pub bytes: Vec<u8>,
    /// Where the instructions of each function are.
    pub texts: Vec<Range<usize>>,
    /// With the frames of the deepest chain of calls.
    pub frame_bytes: u64,
    pub vector_registers: u32,
    /// How many instructions store a register to the frame.
    pub spills: u32,
    /// Only [`compile_function`] leaves any.
    pub relocations: Vec<Relocation>,
}

impl Code {
    pub fn text_bytes(&self) -> usize {
        self.texts.iter().map(Range::len).sum()
    }
}

pub trait BackEnd {
    type Inst: Instruction;

    /// Leaves only the operations that selection has instructions for.
    fn legalize(&self, func: &mut Function);

    fn select(&self, func: &Function, convention: Convention) -> Result<Program<Self::Inst>>;

    fn registers(&self) -> Registers;

    /// Every call gets a [`Relocation`], also one of an inner function.
    fn emit(&self, allocated: &Allocated<Self::Inst>) -> Result<Code>;

    /// Makes the call whose relocation is at the start of `bytes` go `distance` bytes from there.
    fn aim_call(&self, bytes: &mut [u8], distance: i64);

    /// Readable assembly, decoded from the very bytes that run.
    fn assembly(&self, code: &Code) -> String;
}

/// One function of [`Convention::Platform`].
pub fn compile_function(back_end: &impl BackEnd, func: Function) -> Result<Code> {
    compile(back_end, func, Convention::Platform)
}

fn compile(back_end: &impl BackEnd, mut func: Function, convention: Convention) -> Result<Code> {
    let trace = Trace::get();
    back_end.legalize(&mut func);
    let program = trace.timed("select", || back_end.select(&func, convention))?;
    let allocated = trace.timed("allocate", || allocate::allocate(program, &back_end.registers(), &func.name))?;
    if convention == Convention::Platform && allocated.frame_bytes() > MAX_STACK_BYTES {
        return Err(Diagnostic::limit(format!("`{}` needs over {} KiB of stack", func.name, MAX_STACK_BYTES >> 10)));
    }
    let code = trace.timed("emit", || back_end.emit(&allocated))?;
    if trace.prints("emit") {
        eprintln!("{}", back_end.assembly(&code));
    }
    Ok(code)
}
