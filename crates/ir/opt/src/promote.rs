//! Keeps in values every slot that is only accessed at constant offsets.
//!
//! A slot is cut wherever an access begins or ends, and each cell becomes a variable. So unions and casts are
//! promoted too: an access that covers several cells puts them together with shifts.

use std::collections::{BTreeMap, BTreeSet};

use lanewise_kir::{Builder, Cfg, Flags, Function, InstData, Op, SecondaryMap, Slot, Type, Value, Values};

use crate::ssa::{self, Current, Variable};
use crate::{Substitution, block_copies, pack_integers, rewrite};

/// A larger copy or fill keeps its slots in memory.
const MAX_SPLIT_BYTES: u64 = 2048;

#[derive(Clone, Default)]
struct Usage {
    stays_in_memory: bool,
    /// The type of each access, by offset and size.
    fields: BTreeMap<(u64, u64), Type>,
}

struct Analysis {
    places: SecondaryMap<Value, Option<(Slot, u64)>>,
    usage: SecondaryMap<Slot, Usage>,
    /// Copies between two slots: the places and the size.
    copies: Vec<([(Slot, u64); 2], u64)>,
    has_block_ops: bool,
}

impl Analysis {
    fn new(func: &Function, cfg: &Cfg) -> Analysis {
        let (places, usage, copies) = Default::default();
        let mut analysis = Analysis { places, usage, copies, has_block_ops: false };
        for &block in &cfg.order {
            func.insts_in(&[block]).for_each(|data| analysis.visit(func, data));
            func.blocks[block].terminator.uses().for_each(|value| analysis.escape(value));
        }
        analysis
    }

    fn escape(&mut self, value: Value) {
        if let Some((slot, _)) = self.places[value] {
            self.usage[slot].stays_in_memory = true;
        }
    }

    fn visit(&mut self, func: &Function, data: &InstData) {
        let place = data.args.first().and_then(|&first| self.places[first]);
        let fits = |(slot, offset): (Slot, u64), size: u64| {
            !data.flags.has(Flags::VOLATILE) && offset.checked_add(size).is_some_and(|end| end <= func.slots[slot].size)
        };
        let mut addresses = 0;
        match (data.op, place) {
            (Op::SlotAddr(slot), _) => self.places[data.result()] = Some((slot, 0)),
            (Op::SpaceCast, Some(_)) => (self.places[data.result()], addresses) = (place, 1),
            (Op::PtrAdd, Some((slot, offset))) => {
                if let Some(step) = func.as_signed(data.args[1]) {
                    self.places[data.result()] = Some((slot, offset.wrapping_add_signed(step)));
                    addresses = 1;
                }
            }
            (Op::Load(_) | Op::Store(_), Some((slot, offset))) => {
                let (ty, count) = components(func, data);
                let size = u64::from(ty.bytes());
                if fits((slot, offset), size * count) {
                    self.usage[slot].fields.extend((0..count).map(|i| ((offset + i * size, size), ty)));
                    addresses = 1;
                }
            }
            (Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_), _) => {
                let places = [self.places[data.args[0]], self.places[data.args[1]]];
                let size = func.as_const(data.args[2]).filter(|&size| size <= MAX_SPLIT_BYTES);
                if let Some(size) = size.filter(|&size| places.iter().flatten().all(|&place| fits(place, size))) {
                    self.copies.extend(places[0].zip(places[1]).map(|(to, from)| ([to, from], size)));
                    self.has_block_ops = true;
                    addresses = 2;
                }
            }
            _ => {}
        }
        data.args[addresses..].iter().for_each(|&arg| self.escape(arg));
    }

    fn promotable(&self, pointer: Value) -> Option<(Slot, u64)> {
        self.places[pointer].filter(|&(slot, _)| !self.usage[slot].stays_in_memory)
    }

    /// The fields within `size` bytes of a place, by their offsets from it.
    fn fields_at(&self, (slot, start): (Slot, u64), size: u64) -> impl Iterator<Item = (u64, Type)> {
        let fields = self.usage[slot].fields.range((start, 0)..(start + size, 0));
        fields.filter(move |((at, bytes), _)| at + bytes <= start + size).map(move |((at, _), &ty)| (at - start, ty))
    }

    /// Lets a temporary that is only copied take on the fields of its source and destination.
    fn share_fields(&mut self) {
        let copies = std::mem::take(&mut self.copies);
        for &([a, b], size) in copies.iter().chain(copies.iter().rev()) {
            for (from, to) in [(a, b), (b, a)] {
                for (at, ty) in self.fields_at(from, size).collect::<Vec<_>>() {
                    self.usage[to.0].fields.entry((to.1 + at, ty.bytes().into())).or_insert(ty);
                }
            }
        }
    }
}

/// The type and number of the values that a load or store moves.
pub fn components(func: &Function, data: &InstData) -> (Type, u64) {
    match data.op {
        Op::Store(_) => (func.ty(data.args[1]), data.args.len() as u64 - 1),
        _ => (func.ty(data.result()), data.results().len() as u64),
    }
}

pub fn promote_slots(func: &mut Function) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    let mut analysis = Analysis::new(func, &cfg);
    let split = analysis.has_block_ops && split_block_ops(func, &mut analysis);
    if split {
        analysis = Analysis::new(func, &cfg);
    }
    let mut cells = Cells::new(&analysis);
    if cells.variables.is_empty() {
        return split;
    }
    for &block in &cfg.order {
        for data in func.insts_in(&[block]).filter(|data| matches!(data.op, Op::Load(_) | Op::Store(_))) {
            let Some((slot, offset)) = analysis.promotable(data.args[0]) else { continue };
            let (ty, count) = components(func, data);
            for (_, &cell) in cells.starts.range((slot, offset)..(slot, offset + count * u64::from(ty.bytes()))) {
                let variable = &mut cells.variables[cell];
                if data.op.reads_memory() { variable.note_read(block) } else { variable.note_write(block) }
            }
        }
    }
    let mut substitution = Substitution::default();
    ssa::construct(func, &cfg, &cells.variables, |func, block, current| {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func.blocks[block].insts) {
            let data = &mut b.func.insts[inst];
            let is_access = matches!(data.op, Op::Load(_) | Op::Store(_));
            let place = data.args.first().filter(|_| is_access).and_then(|&pointer| analysis.promotable(pointer));
            data.args.iter_mut().for_each(|arg| *arg = substitution.get(*arg));
            let Some((slot, offset)) = place else {
                b.func.blocks[block].insts.push(inst);
                continue;
            };
            let data = data.clone();
            let (ty, _) = components(b.func, &data);
            let offsets = (offset..).step_by(ty.bytes() as usize);
            b.span = data.span;
            for (&value, at) in data.args[1..].iter().zip(offsets.clone()) {
                cells.write(&mut b, current, (slot, at), value);
            }
            for (result, at) in data.results().zip(offsets) {
                substitution.set(result, cells.read(&mut b, current, (slot, at), ty));
            }
        }
        func.blocks[block].terminator.map_uses(|value| substitution.get(value));
    });
    true
}

/// Turns the copies and fills of promotable slots into loads and stores of their fields.
fn split_block_ops(func: &mut Function, analysis: &mut Analysis) -> bool {
    analysis.share_fields();
    rewrite(func, |b, data| {
        if !matches!(data.op, Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_)) {
            return None;
        }
        let place = analysis.promotable(data.args[0]).or_else(|| analysis.promotable(data.args[1]))?;
        let size = b.func.as_const(data.args[2])?;
        block_copies::unroll(b, data, size, analysis.fields_at(place, size));
        Some(Values::new())
    })
}

struct Cells {
    starts: BTreeMap<(Slot, u64), usize>,
    variables: Vec<Variable>,
}

impl Cells {
    fn new(analysis: &Analysis) -> Cells {
        let mut cells = Cells { starts: BTreeMap::new(), variables: Vec::new() };
        for (slot, usage) in analysis.usage.iter().filter(|(_, usage)| !usage.stays_in_memory) {
            let cuts: BTreeSet<u64> = usage.fields.keys().flat_map(|&(at, size)| [at, at + size]).collect();
            let mut done = 0;
            for &(start, size) in usage.fields.keys() {
                done = done.max(start);
                while done < start + size {
                    let next_cut = cuts.range(done + 1..).next().expect("the field's end is a cut");
                    let bytes = 1u64 << (next_cut - done).ilog2();
                    let ty = usage.fields.get(&(done, bytes)).copied().or(Type::int(8 * bytes as u32));
                    cells.starts.insert((slot, done), cells.variables.len());
                    cells.variables.push(Variable::new(ty.expect("no field is over 8 bytes")));
                    done += bytes;
                }
            }
        }
        cells
    }

    /// Each cell of a field, with its offset in bits.
    fn within(&self, (slot, start): (Slot, u64), ty: Type) -> impl Iterator<Item = (usize, u64)> {
        let cells = self.starts.range((slot, start)..(slot, start + u64::from(ty.bytes())));
        cells.map(move |(&(_, at), &cell)| (cell, 8 * (at - start)))
    }

    fn read(&self, b: &mut Builder, current: &Current, place: (Slot, u64), ty: Type) -> Value {
        let parts: Values = self.within(place, ty).map(|(cell, _)| current.get(cell)).collect();
        let whole = if let [only] = parts[..] { only } else { pack_integers(b, &parts, ty.as_int()) };
        b.bitcast(whole, ty)
    }

    fn write(&self, b: &mut Builder, current: &mut Current, place: (Slot, u64), value: Value) {
        let ty = b.ty(value);
        for (cell, shift) in self.within(place, ty) {
            let cell_type = self.variables[cell].ty();
            let mut part = value;
            if cell_type.bits() < ty.bits() {
                let bits = b.bitcast(value, ty.as_int());
                let shifted = b.lshr_const(bits, shift);
                part = b.cast(Op::Trunc, shifted, cell_type.as_int());
            }
            current.set(cell, b.bitcast(part, cell_type));
        }
    }
}
