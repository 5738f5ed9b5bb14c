//! Gives slots and globals their addresses, as new parameters of the kernel.
//!
//! Leaves no `slot_addr` and no `global_addr`. Private and local variables lie in the calling thread's scratch memory,
//! where a slot has a copy for each work-item that needs one at the same time.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Align, Builder, Cfg, EntityRef, Flags, Function, Module, Op, SecondaryMap, Slot, Space, Type, Value,
};
use lanewise_opt::{resolve_pointers, rewrite, simplify};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::Target;
use crate::abi::{FIRST_ARGUMENT, SCRATCH_ALIGN};
use crate::interleaved_slots::{Interleaved, plain_slots};

const MAX_SCRATCH_BYTES: u64 = 512 << 20;

/// Where a parameter's value comes from.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// This word of the launch.
    Word(usize),
    /// The scratch memory, at the offset in this word.
    ScratchAtWord(usize),
    Scratch(u64),
}

pub struct Layout {
    pub bindings: Vec<Binding>,
    pub scratch_bytes: u64,
    pub local_size: Option<[u32; 3]>,
    /// With barriers, each work-item of the group has private memory, and a row of them takes this many places.
    pub row_pitch: Option<u64>,
    /// How many work-items have private memory at one time.
    pub items: u64,
    /// A gang is one register: private memory is only that wide, or the kernel has sub-groups.
    pub single_register: bool,
}

impl Layout {
    /// For code that has no groups, and whose parameters are given.
    pub fn without_memory(target: Target) -> Layout {
        let items = target.lanes.into();
        Layout {
            bindings: Vec::new(),
            scratch_bytes: 0,
            local_size: None,
            row_pitch: None,
            items,
            single_register: false,
        }
    }

    /// Binds the kernel's own parameters, and has no scratch memory yet.
    fn new(func: &Function, cfg: &Cfg, target: Target, local_size: Option<[u32; 3]>) -> Layout {
        let bind = |(index, &param): (usize, &Value)| match func.ty(param).space() {
            Some(Space::Local) => Binding::ScratchAtWord(FIRST_ARGUMENT + index),
            _ => Binding::Word(FIRST_ARGUMENT + index),
        };
        let bindings = func.params().iter().enumerate().map(bind).collect();
        let lanes = u64::from(target.lanes);
        let mut layout = Layout { bindings, local_size, ..Layout::without_memory(target) };
        let has_barrier = func.insts_in(&cfg.order).any(|data| data.op == Op::Barrier);
        if let Some([x, y, z]) = local_size.filter(|_| has_barrier).map(|size| size.map(u64::from)) {
            // No register's worth of work-items then straddles two aligned vectors.
            let pitch = x.next_multiple_of(x.next_power_of_two().min(lanes));
            layout.row_pitch = Some(pitch);
            layout.items = pitch * y * z;
        }
        layout
    }

    /// A new pointer parameter to `count * size` bytes of scratch memory.
    pub fn add_scratch(&mut self, func: &mut Function, ty: Type, count: u64, size: u64, align: Align) -> Result<Value> {
        let start = self.scratch_bytes.next_multiple_of(align.bytes().max(64));
        self.scratch_bytes = start.saturating_add(count.saturating_mul(size));
        if self.scratch_bytes > MAX_SCRATCH_BYTES || align.bytes() > SCRATCH_ALIGN {
            return Err(Diagnostic::limit(format!(
                "the private and local memory of `{}` is over {} MiB, or aligned to over {SCRATCH_ALIGN} bytes",
                func.name,
                MAX_SCRATCH_BYTES >> 20
            )));
        }
        Ok(self.add_param(func, ty, Binding::Scratch(start)))
    }

    fn add_param(&mut self, func: &mut Function, ty: Type, binding: Binding) -> Value {
        self.bindings.push(binding);
        func.add_param(Function::ENTRY, ty)
    }
}

pub fn gang_id(b: &mut Builder) -> Value {
    b.pure(Op::GangId, Flags::NONE, &[], Type::I32)
}

pub fn lane_id(b: &mut Builder) -> Value {
    b.pure(Op::LaneId, Flags::NONE, &[], Type::I32)
}

pub fn item_number(b: &mut Builder) -> Value {
    let gang = gang_id(b);
    let lane = lane_id(b);
    b.add(gang, lane)
}

/// `base + index * size`, for an `i32` index into scratch memory.
pub fn element(b: &mut Builder, base: Value, index: Value, size: u64) -> Value {
    let index = b.pure(Op::Sext, Flags::INDEX, &[index], Type::I64);
    let offset = b.mul_const(index, size);
    b.ptr_add(base, offset)
}

/// `local_size` is given if the kernel runs by groups.
pub fn place_memory(
    func: &mut Function,
    module: &Module,
    target: Target,
    local_size: Option<[u32; 3]>,
) -> Result<Layout> {
    resolve_pointers(func, None);
    let cfg = Cfg::new(func);
    let mut layout = Layout::new(func, &cfg, target, local_size);
    let is_plain = plain_slots(func, &cfg);
    let bases = add_bases(func, &cfg, module, &mut layout)?;

    let mut interleaved = SecondaryMap::<Value, Option<Interleaved>>::new();
    rewrite(func, |b, data| {
        let pointer = data.args.first().and_then(|&pointer| interleaved[pointer]);
        match (data.op, pointer) {
            (Op::GlobalAddr(_), _) => Some(smallvec![b.bitcast(bases[&data.op], b.ty(data.result()))]),
            (Op::SlotAddr(slot), _) if is_plain[slot] => {
                let item = item_number(b);
                let base = b.bitcast(bases[&data.op], b.ty(data.result()));
                Some(smallvec![element(b, base, item, slot_pitch(b.func, slot))])
            }
            // The instructions that make such pointers stay, and are dead once the accesses are replaced.
            (Op::SlotAddr(_), _) => {
                let start = Interleaved { base: bases[&data.op], offset: b.i32(0), items: layout.items };
                interleaved[data.result()] = Some(start);
                None
            }
            (Op::PtrAdd, Some(pointer)) => {
                let step = b.cast(Op::Trunc, data.args[1], Type::I32);
                interleaved[data.result()] = Some(Interleaved { offset: b.add(pointer.offset, step), ..pointer });
                None
            }
            (_, pointer) => Some(pointer?.access(b, data)),
        }
    });
    simplify(func);
    Ok(layout)
}

/// Adds a parameter for each slot and global in use. The keys are the operations that gave their addresses.
fn add_bases(func: &mut Function, cfg: &Cfg, module: &Module, layout: &mut Layout) -> Result<FxHashMap<Op, Value>> {
    let first_global_word = FIRST_ARGUMENT + layout.bindings.len();
    let addresses = func.insts_in(&cfg.order).filter(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)));
    let objects: Vec<(Op, Type)> = addresses.map(|data| (data.op, func.ty(data.result()))).collect();
    let mut bases = FxHashMap::default();
    for (op, ty) in objects {
        let base = match op {
            _ if bases.contains_key(&op) => continue,
            Op::SlotAddr(slot) => {
                layout.single_register = layout.row_pitch.is_none();
                layout.add_scratch(func, ty, layout.items, slot_pitch(func, slot), func.slots[slot].align)?
            }
            Op::GlobalAddr(id) if module.globals[id].space == Space::Local => {
                layout.add_scratch(func, ty, 1, module.globals[id].size, module.globals[id].align)?
            }
            Op::GlobalAddr(id) => layout.add_param(func, ty, Binding::Word(first_global_word + id.index())),
            _ => unreachable!("only addresses were collected"),
        };
        let is_in_scratch = matches!(layout.bindings.last(), Some(Binding::Scratch(_)));
        func.param_attributes.last_mut().expect("it was just added").no_alias = is_in_scratch;
        bases.insert(op, base);
    }
    Ok(bases)
}

fn slot_pitch(func: &Function, slot: Slot) -> u64 {
    let data = func.slots[slot];
    data.size.checked_next_multiple_of(data.align.bytes().max(4)).unwrap_or(u64::MAX)
}
