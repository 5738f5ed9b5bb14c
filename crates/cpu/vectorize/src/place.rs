//! Gives slots and globals their addresses, as new parameters of the kernel.
//!
//! A slot whose address goes nowhere but into aligned accesses is interleaved: word `w` of each work-item lies beside
//! word `w` of the next, so that lanes with the same index make one vector access.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Align, Builder, Cfg, EntityRef, Flags, Function, InstData, Module, Op, SecondaryMap, Slot, Space, Type, Value,
    Values,
};
use lanewise_opt::{Roots, components, pack_integers, resolve_pointers, rewrite, simplify};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::Target;
use crate::abi::{FIRST_ARGUMENT, SCRATCH_ALIGN};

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
    /// Private memory is only one register wide.
    pub single_register: bool,
}

impl Layout {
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

pub fn place_memory(
    func: &mut Function,
    module: &Module,
    target: Target,
    local_size: Option<[u32; 3]>,
) -> Result<Layout> {
    resolve_pointers(func, None);
    let cfg = Cfg::new(func);
    let has_barrier = func.insts_in(&cfg.order).any(|data| data.op == Op::Barrier);
    let group = local_size.filter(|_| has_barrier).map(|size| size.map(u64::from));
    let row_pitch = group.map(|[x, ..]| x.next_multiple_of(x.next_power_of_two().min(target.lanes.into())));
    let items = group.zip(row_pitch).map_or(target.lanes.into(), |([_, y, z], pitch)| pitch * y * z);
    let bind = |(index, &param): (usize, &Value)| match func.ty(param).space() {
        Some(Space::Local) => Binding::ScratchAtWord(FIRST_ARGUMENT + index),
        _ => Binding::Word(FIRST_ARGUMENT + index),
    };
    let bindings: Vec<Binding> = func.params().iter().enumerate().map(bind).collect();
    let first_global = FIRST_ARGUMENT + bindings.len();
    let mut layout = Layout { bindings, scratch_bytes: 0, local_size, row_pitch, items, single_register: false };

    let roots = Roots::new(func, &cfg);
    let plain = plain_slots(func, &cfg, &roots);
    let is_address = |data: &&InstData| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_));
    let objects: Vec<_> = func.insts_in(&cfg.order).filter(is_address).map(|x| (x.op, func.ty(x.result()))).collect();
    let mut bases = FxHashMap::<Op, Value>::default();
    for (op, ty) in objects {
        let base = match op {
            _ if bases.contains_key(&op) => continue,
            Op::SlotAddr(slot) => {
                layout.single_register = !has_barrier;
                layout.add_scratch(func, ty, items, slot_pitch(func, slot), func.slots[slot].align)?
            }
            Op::GlobalAddr(id) if module.globals[id].space == Space::Local => {
                layout.add_scratch(func, ty, 1, module.globals[id].size, module.globals[id].align)?
            }
            Op::GlobalAddr(id) => layout.add_param(func, ty, Binding::Word(first_global + id.index())),
            _ => unreachable!("only addresses were collected"),
        };
        let is_own = !matches!(layout.bindings.last(), Some(Binding::Word(_)));
        func.param_attributes.last_mut().expect("it was just added").no_alias = is_own;
        bases.insert(op, base);
    }

    let mut offsets = SecondaryMap::<Value, Option<(Value, Value)>>::new();
    rewrite(func, |b, data| {
        let place = data.args.first().and_then(|&pointer| offsets[pointer]);
        match (data.op, place) {
            (Op::SlotAddr(slot), _) if !plain[slot] => offsets[data.result()] = Some((bases[&data.op], b.i32(0))),
            (Op::SlotAddr(slot), _) => {
                let (item, base) = (item_number(b), b.bitcast(bases[&data.op], b.ty(data.result())));
                return Some(smallvec![element(b, base, item, slot_pitch(b.func, slot))]);
            }
            (Op::GlobalAddr(_), _) => return Some(smallvec![b.bitcast(bases[&data.op], b.ty(data.result()))]),
            (Op::PtrAdd, Some((base, offset))) => {
                let step = b.cast(Op::Trunc, data.args[1], Type::I32);
                offsets[data.result()] = Some((base, b.add(offset, step)));
            }
            (_, Some((base, offset))) => return Some(interleaved_access(b, data, base, offset, items)),
            _ => {}
        }
        None
    });
    simplify(func);
    Ok(layout)
}

fn slot_pitch(func: &Function, slot: Slot) -> u64 {
    let data = func.slots[slot];
    data.size.checked_next_multiple_of(data.align.bytes().max(4)).unwrap_or(u64::MAX)
}

/// The slots that cannot be interleaved.
fn plain_slots(func: &Function, cfg: &Cfg, roots: &Roots) -> SecondaryMap<Slot, bool> {
    let mut plain = SecondaryMap::new();
    let mut escape = |value: Value| {
        if let Some(Op::SlotAddr(slot)) = func.producer(roots.of(value)).map(|data| data.op) {
            plain[slot] = true;
        }
    };
    for &block in &cfg.order {
        for data in func.insts_in(&[block]) {
            let is_fine = match data.op {
                Op::Load(align) | Op::Store(align) => align.bytes() >= components(func, data).0.bytes().min(4).into(),
                op => op == Op::PtrAdd,
            };
            data.args.iter().skip(is_fine.into()).for_each(|&arg| escape(arg));
        }
        func.blocks[block].terminator.uses().for_each(&mut escape);
    }
    plain
}

fn interleaved_access(b: &mut Builder, data: &InstData, base: Value, offset: Value, items: u64) -> Values {
    let (ty, count) = components(b.func, data);
    let address = |b: &mut Builder, offset: Value| {
        let (word, item) = (b.lshr_const(offset, 2), item_number(b));
        let row = b.mul_const(word, items);
        let index = b.add(row, item);
        element(b, base, index, 4)
    };
    let mut results = Values::new();
    for index in 0..count {
        let at = b.add_const(offset, index * u64::from(ty.bytes()));
        let stored = data.args.get(1 + index as usize).map(|&value| b.bitcast(value, ty.as_int()));
        let words = (0..u64::from(ty.bytes().div_ceil(4))).map(|word| b.add_const(at, 4 * word)).collect::<Values>();
        let words: Values = words.into_iter().map(|at| address(b, at)).collect();
        let byte = b.and_const(at, 3);
        let shift = b.shl_const(byte, 3);
        match stored {
            Some(bits) if ty.bits() < 32 => {
                let (old, field) = (b.load(Type::I32, words[0], Align::of(4)), b.constant(Type::I32, ty.mask()));
                let new = b.cast(Op::Zext, bits, Type::I32);
                let [field, new] = [field, new].map(|value| b.shl(value, shift));
                let others = b.not(field);
                let kept = b.and(old, others);
                let word = b.or(kept, new);
                b.store(words[0], word, Align::of(4));
            }
            Some(bits) => words.iter().zip([0, 32]).for_each(|(&pointer, down)| {
                let shifted = b.lshr_const(bits, down);
                let word = b.cast(Op::Trunc, shifted, Type::I32);
                b.store(pointer, word, Align::of(4));
            }),
            None => {
                let loaded: Values = words.iter().map(|&pointer| b.load(Type::I32, pointer, Align::of(4))).collect();
                let bits = if ty.bits() < 32 {
                    let shifted = b.lshr(loaded[0], shift);
                    b.cast(Op::Trunc, shifted, ty.as_int())
                } else {
                    pack_integers(b, &loaded, ty.as_int())
                };
                results.push(b.bitcast(bits, ty));
            }
        }
    }
    results
}
