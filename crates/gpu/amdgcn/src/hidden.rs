//! The arguments that an HSA runtime adds after a kernel's own. It fills only those that the metadata declares.

use std::ops::Range;

use lanewise_gcn_isa::Feature;
use lanewise_kir::{Cfg, Function, Op, Value};
use lanewise_opt::split_offset;

use crate::{CodeObjectVersion, Entry, Target};

/// From version 5, the high halves of the flat addresses of scratch and LDS.
pub const PRIVATE_BASE: u32 = 192;
pub const SHARED_BASE: u32 = 196;

/// When an argument is declared though no load is known to read it.
#[derive(Clone, Copy)]
enum Need {
    Always,
    /// Unless registers hold it.
    ForApertures,
    /// A service costs the runtime something, so only if unseen code may read it, and no `amdgpu-no-NAME` denies that.
    Service(&'static str),
    /// If unseen code may read it, and the module has formats to print.
    ForPrinting,
}

use Need::*;

/// The kind without `hidden_`, the offset, the size and the need.
type Field = (&'static str, u32, u32, Need);

const VERSION_4: &[Field] = &[
    ("global_offset_x", 0, 8, Always),
    ("global_offset_y", 8, 8, Always),
    ("global_offset_z", 16, 8, Always),
    ("printf_buffer", 24, 8, ForPrinting),
    ("hostcall_buffer", 24, 8, Service("hostcall-ptr")),
    ("default_queue", 32, 8, Service("default-queue")),
    ("completion_action", 40, 8, Service("completion-action")),
    ("multigrid_sync_arg", 48, 8, Service("multigrid-sync-arg")),
];

const VERSION_5: &[Field] = &[
    ("block_count_x", 0, 4, Always),
    ("block_count_y", 4, 4, Always),
    ("block_count_z", 8, 4, Always),
    ("group_size_x", 12, 2, Always),
    ("group_size_y", 14, 2, Always),
    ("group_size_z", 16, 2, Always),
    ("remainder_x", 18, 2, Always),
    ("remainder_y", 20, 2, Always),
    ("remainder_z", 22, 2, Always),
    ("global_offset_x", 40, 8, Always),
    ("global_offset_y", 48, 8, Always),
    ("global_offset_z", 56, 8, Always),
    ("grid_dims", 64, 2, Always),
    ("printf_buffer", 72, 8, ForPrinting),
    ("hostcall_buffer", 80, 8, Service("hostcall-ptr")),
    ("multigrid_sync_arg", 88, 8, Service("multigrid-sync-arg")),
    ("heap_v1", 96, 8, Service("heap-ptr")),
    ("default_queue", 104, 8, Service("default-queue")),
    ("completion_action", 112, 8, Service("completion-action")),
    ("dynamic_lds_size", 120, 4, Service("dynamic-lds-size")),
    ("private_base", PRIVATE_BASE, 4, ForApertures),
    ("shared_base", SHARED_BASE, 4, ForApertures),
    ("queue_ptr", 200, 8, Service("queue-ptr")),
];

impl CodeObjectVersion {
    pub(crate) fn hidden_bytes(self) -> u32 {
        if self == CodeObjectVersion::V4 { 56 } else { 256 }
    }

    fn fields(self) -> &'static [Field] {
        if self == CodeObjectVersion::V4 { VERSION_4 } else { VERSION_5 }
    }

    /// Where the address of the buffer for `printf` lies among the hidden arguments.
    pub fn print_buffer_offset(self) -> u32 {
        self.fields().iter().find(|field| matches!(field.3, ForPrinting)).expect("every version has one").1
    }
}

/// What a kernel reads of its hidden arguments.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    loads: Vec<Range<i64>>,
    /// Their address goes to a callee, into memory or into a sum that is no constant.
    escapes: bool,
}

pub struct Declared {
    pub kind: &'static str,
    pub offset: u32,
    pub size: u32,
}

impl Reads {
    /// `start` is where the hidden arguments lie among all.
    pub fn of(func: &Function, start: u32) -> Reads {
        let offset_of = |pointer: Value| {
            let (base, offset) = split_offset(func, Some(pointer).filter(|&x| func.ty(x).is_ptr())?);
            let Op::Intrinsic(symbol, _) = func.producer(base)?.op else { return None };
            match func.symbols[symbol].as_str() {
                "amdgcn.implicitarg.ptr" => Some(offset),
                "amdgcn.kernarg.segment.ptr" => offset.checked_sub(start.into()).filter(|&offset| offset >= 0),
                _ => None,
            }
        };
        let mut reads = Reads::default();
        let blocks = Cfg::new(func).order;
        for data in func.insts_in(&blocks) {
            match data.op {
                Op::Load(_) => {
                    let bytes: u32 = data.results().map(|result| func.ty(result).bytes()).sum();
                    reads.loads.extend(offset_of(data.args[0]).map(|at| at..at.saturating_add(bytes.into())));
                }
                Op::PtrAdd if offset_of(data.result()).is_some() => {}
                Op::Call(_) => reads.escapes = true,
                _ => reads.escapes |= data.args.iter().any(|&arg| offset_of(arg).is_some()),
            }
        }
        let mut edges = blocks.iter().flat_map(|&block| func.blocks[block].terminator.edges());
        reads.escapes |= edges.any(|edge| edge.args.iter().any(|&arg| offset_of(arg).is_some()));
        reads
    }

    pub fn declared(&self, entry: &Entry, target: &Target, print_formats: &[String]) -> Vec<Declared> {
        let prints = !print_formats.is_empty();
        let is_wanted = |&&(kind, offset, size, need): &&Field| {
            let is_loaded =
                self.loads.iter().any(|load| load.start < (offset + size).into() && load.end > offset.into());
            match need {
                // Version 4 has one place for both buffers.
                _ if target.version == CodeObjectVersion::V4
                    && kind.ends_with("_buffer")
                    && prints != matches!(need, ForPrinting) =>
                {
                    false
                }
                Always => true,
                ForApertures => is_loaded || !target.isa.has(Feature::ApertureRegisters),
                Service(name) => is_loaded || self.escapes && !entry.denied_inputs.iter().any(|denied| denied == name),
                ForPrinting => is_loaded || self.escapes && prints,
            }
        };
        let wanted = target.version.fields().iter().filter(is_wanted);
        wanted.map(|&(kind, offset, size, _)| Declared { kind, offset, size }).collect()
    }
}
