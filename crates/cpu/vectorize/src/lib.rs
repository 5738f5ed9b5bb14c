//! The CPU vectoriser: lanes are work-items. Internal to Lanewise: no stable interface.
//!
//! [`vectorize`] turns a kernel into one function that runs a box of work-items or groups (see [`abi`]):
//! 1. `specialize` and `strides` write in what the launch is known to be, and the optimiser runs again. `subgroups` puts
//!    each sub-group in one register, and `tiles` takes out local memory that only passes data on.
//! 2. `axis` chooses the dimension that lanes run along.
//! 3. `place` gives private, local and global variables their addresses.
//! 4. `barriers` cuts the kernel into pieces, each of which runs for a whole group before the next.
//! 5. `piece` structures each one, batches its loops along rows, and rewrites its addresses so that their shapes show.
//!    Or `own_loops` makes the rounds of its loops the lanes.
//! 6. `loops` emits the loops over groups, rows and gangs, and `widen` emits each piece into them twice. The form that
//!    `fast` derives runs full gangs without masks, guards or checks, through a span for which a probe has vouched. The
//!    general form runs one register's worth wherever there is no span.
//! 7. `calls` widens each function that the pieces call.
#![forbid(unsafe_code)]

pub mod abi;
mod addresses;
mod axis;
mod barriers;
mod calls;
mod cost;
mod deferred;
mod fast;
mod grouping;
mod induction;
mod interleaved_slots;
mod loops;
mod own_loops;
mod piece;
mod place;
mod ranges;
mod single;
mod specialize;
mod strides;
mod subgroups;
mod tiles;
mod updates;
mod walks;
mod widen;
mod width;

use lanewise_base::{Diagnostic, Result, Span};
use lanewise_kir::{Cfg, FuncId, Function, Module, Op, PrimaryMap, Query, Space};
use lanewise_opt::{SubgroupIds, optimize, run_pass, settle_subgroups, simplify, thread_jumps, uses_subgroups};

use loops::Boxes;
pub use strides::{MAX_STRIDE, Strides, stride_params};

/// What the vectoriser must know of a processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// How many 32-bit values one register holds.
    pub lanes: u8,
    pub registers: u32,
    /// Masks have registers of their own, and work on 8- and 16-bit memory too.
    pub mask_registers: bool,
    pub family: Family,
}

/// Which shuffles and conversions are cheap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Loads extend their lanes, narrowing saturates, and pixels are taken apart by shuffles.
    X86,
    /// Loads and stores take pixels apart, and floats saturate as they are converted.
    Arm,
}

impl Target {
    /// Shuffles are cheap only within each half of a register, or of whole halves, as on AVX2.
    fn has_halves(self) -> bool {
        self.lanes == 8 && !self.mask_registers
    }
}

/// What holds of every launch that the code will serve.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Assumptions {
    /// Needed if the kernel [`uses_groups`].
    pub local_size: Option<[u32; 3]>,
    /// No buffer is over [`SMALL_OBJECT_BYTES`], so 32 bits are enough for any index.
    pub small_objects: bool,
    /// No two arguments share memory.
    pub distinct_buffers: bool,
    /// The buffers do not fit in the cache together, so what is only written should go past it.
    pub exceeds_cache: bool,
    /// The dimensions that have at least [`LONG_AXIS`] work-items. Only the speed depends on it.
    pub long_axes: [bool; 3],
    /// The dimensions whose size is a multiple of [`WIDEST_GANG`], and which boxes cut only between gangs. Their rows
    /// need no code for a last few work-items.
    pub whole_gangs: [bool; 3],
    /// Rows are too short for gangs. Only the speed depends on it.
    pub has_short_rows: bool,
    /// The processor is an AMD Zen. Only the speed depends on it.
    pub is_zen: bool,
    /// Those of the [`stride_params`] that are from 1 to [`MAX_STRIDE`].
    pub strides: Strides,
}

pub const WIDEST_GANG: u64 = 64;
pub const LONG_AXIS: u64 = 8;
pub const SMALL_OBJECT_BYTES: u64 = 1 << 30;

/// Why some code is slower than it could be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub span: Span,
    pub text: &'static str,
}

pub struct Vectorized {
    pub func: Function,
    /// What its calls name, and theirs.
    pub callees: PrimaryMap<FuncId, Function>,
    /// A box counts groups, not work-items.
    pub by_group: bool,
    /// The dimension that gangs run along.
    pub lane_axis: u8,
    /// Without the blocks of local arguments.
    pub scratch_bytes: u64,
    /// How many work-items the widest gang has. Rounds of a loop do not count, so threads can share few work-items.
    pub gang: u32,
    pub remarks: Vec<Remark>,
}

/// Whether the work-items can tell how they are grouped. If not, they may run in any order.
pub fn uses_groups(kernel: &Function, module: &Module) -> bool {
    let is_local = |&param| kernel.ty(param).space() == Some(Space::Local);
    kernel.params().iter().any(is_local) || works_in_groups(kernel, module)
}

fn works_in_groups(func: &Function, module: &Module) -> bool {
    func.insts_in(&Cfg::new(func).order).any(|data| match data.op {
        Op::GlobalAddr(id) => module.globals[id].space == Space::Local,
        _ if data.args.iter().any(|&arg| func.ty(arg).space() == Some(Space::Local)) => true,
        op => op.concerns_subgroups() || matches!(op, Op::Barrier | Op::Query(Query::LocalId | Query::GroupId, _)),
    })
}

/// `kernel` calls only closed functions, and has its math expanded.
pub fn vectorize(kernel: &Function, module: &Module, target: Target, assumed: &Assumptions) -> Result<Vectorized> {
    refuse_unsupported(kernel, module)?;
    run_passes(kernel, module, target, assumed).map_err(|error| error.at(module.place(kernel.span)))
}

fn run_passes(kernel: &Function, module: &Module, target: Target, assumed: &Assumptions) -> Result<Vectorized> {
    let no_size = || Diagnostic::invalid(format!("`{}` needs a work-group size", kernel.name));
    let mut local_size = uses_groups(kernel, module).then(|| assumed.local_size.ok_or_else(no_size)).transpose()?;
    let mut func = kernel.clone();
    if assumed.distinct_buffers {
        specialize::mark_distinct_buffers(&mut func);
    }
    strides::write_in(&mut func, &assumed.strides);
    settle_subgroups(&mut func, target.lanes, SubgroupIds::BackEnd)?;
    let has_subgroups = uses_subgroups(&func);
    if let Some(size) = &mut local_size {
        specialize::fix_local_size(&mut func, *size);
        if has_subgroups {
            *size = subgroups::join_rows(&mut func, *size, target);
        }
    }
    optimize(&mut func, module);
    if local_size
        .is_some_and(|size| run_pass("local_ids", &mut func, |func| specialize::decide_by_local_ids(func, size)))
    {
        optimize(&mut func, module);
    }
    let box_unit = local_size;
    if local_size.is_some_and(|size| run_pass("tiles", &mut func, |func| tiles::bypass(func, size, target))) {
        optimize(&mut func, module);
        local_size = local_size.filter(|_| works_in_groups(&func, module));
    }
    if assumed.exceeds_cache && assumed.distinct_buffers {
        specialize::mark_streamed_stores(&mut func);
    }
    let defers = run_pass("mark_deferred", &mut func, deferred::mark);

    let lane_axis = if has_subgroups { 0 } else { axis::choose(&func, local_size, target, assumed) };
    axis::make_first(&mut func, lane_axis);
    let local_size = local_size.map(|size| [0, 1, 2].map(|d| size[usize::from(axis::swapped(d, lane_axis))]));
    let mut layout = place::place_memory(&mut func, module, target, local_size)?;
    layout.single_register |= has_subgroups;
    let pieces = barriers::cut(func, &mut layout, target)?;
    let mut result = loops::emit(kernel, pieces, &layout, Boxes { unit: box_unit, lane_axis }, target, assumed)?;
    calls::link(&mut result, module, target, assumed)?;

    if defers {
        run_pass("defer", &mut result.func, deferred::add_table);
    }
    simplify(&mut result.func);
    // The back end hoists and simplifies again, once it has legalised.
    run_pass("thread", &mut result.func, thread_jumps);
    Ok(result)
}

fn refuse_unsupported(kernel: &Function, module: &Module) -> Result<()> {
    let is_narrow_pointer = |value| kernel.ty(value).is_ptr() && kernel.ty(value).bits() == 32;
    for data in kernel.insts_in(&Cfg::new(kernel).order) {
        let what = match data.op {
            Op::Call(id) if module.functions[id].external => {
                format!("a call of the undefined function `{}`", module.functions[id].name)
            }
            Op::Intrinsic(symbol, _) => format!("`{}` on the CPU", kernel.symbols[symbol]),
            Op::GlobalAddr(id) if module.globals[id].external => {
                format!("the undefined variable `{}`", module.globals[id].name)
            }
            _ if data.args.iter().copied().any(is_narrow_pointer) => "a 32-bit pointer on the CPU".to_owned(),
            _ => continue,
        };
        return Err(Diagnostic::unsupported(what).at(module.place(data.span)));
    }
    Ok(())
}
