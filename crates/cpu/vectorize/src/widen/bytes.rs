//! Accesses of a whole gang whose lanes are a few bytes apart: registers full of memory, and shuffles of bytes. No byte
//! is read beyond the gang's first and last.

use lanewise_kir::{Flags, Function, InstData, Op, Type, Value, Values};
use lanewise_opt::{Shapes, components, pack_integers};

use super::Widener;
use super::packed::{Packing, is_packable};
use super::stairs::Stairs;
use crate::Family;

/// In elements.
const MAX_PACKED_STRIDE: u64 = 4;
/// The bytes within which the cheapest shuffles stay.
const BLOCK: usize = 16;

/// Whether a load can give packed vectors for about the cost of the memory that it covers.
pub fn can_load_packed(func: &Function, shapes: &Shapes, data: &InstData) -> bool {
    if !matches!(data.op, Op::Load(_) | Op::LoadLanes) || data.must_run() || !is_packable(func.ty(data.result())) {
        return false;
    }
    let reach = MAX_PACKED_STRIDE * u64::from(func.ty(data.result()).bytes());
    let is_near = |step: i64| (1..=reach).contains(&step.unsigned_abs());
    let has_stairs = || Stairs::of(func, shapes, data.args[0]).is_some();
    data.op == Op::LoadLanes || shapes.of(data.args[0]).step().map_or_else(has_stairs, is_near)
}

/// Some bytes of memory, counted from the first lane's address, at the start of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Window {
    start: i64,
    length: i64,
}

/// One register of each component, from one or two windows.
struct Pick {
    windows: Vec<Window>,
    /// For each component and each byte of its register: the byte of the windows in a row, or none for zero.
    sources: Vec<Vec<Option<usize>>>,
}

/// How a load is done when every lane is on.
pub(super) struct Plan {
    /// The lanes' width in the registers that it gives.
    bits: u32,
    /// None for planes.
    picks: Option<Vec<Pick>>,
}

impl Widener<'_, '_> {
    fn register_bytes(&self) -> i64 {
        4 * i64::from(self.lanes())
    }

    pub(super) fn reinterpret(&mut self, register: Value, bits: u32) -> Value {
        let ty = self.register_of(bits);
        match self.b.func.made_by(register, Op::Reinterpret) {
            _ if self.b.ty(register) == ty => register,
            Some([inner]) => self.reinterpret(inner, bits),
            None => self.b.pure(Op::Reinterpret, Flags::NONE, &[register], ty),
        }
    }

    pub(super) fn loads_packed(&self, data: &InstData) -> bool {
        let is_wanted = self.gang.target.family == Family::Arm || data.results().any(|x| self.wanted_packed[x]);
        self.gang.packing == Packing::Throughout && is_wanted && can_load_packed(self.source, self.shapes, data)
    }

    /// For the first `length` bytes of a register, which are whole words.
    fn mask_of_bytes(&mut self, length: i64) -> Value {
        self.b.lanes(Type::I1.with_lanes(self.lanes()), |word| (4 * word < length as u64).into())
    }

    fn load_window(&mut self, address: Value, window: Window, bits: u32, flags: Flags) -> Value {
        let address = self.b.ptr_add_const(address, window.start);
        let is_whole = window.length == self.register_bytes();
        let ty = self.register_of(if is_whole { bits } else { 32 });
        let mask =
            if is_whole { self.b.constant(ty.with_scalar(Type::I1), 1) } else { self.mask_of_bytes(window.length) };
        let loaded = self.b.emit(Op::LoadLanes, flags, &[address, mask], &[ty])[0];
        self.reinterpret(loaded, bits)
    }

    fn windows_of_run(&self, length: i64) -> impl Iterator<Item = Window> + use<> {
        let size = self.register_bytes();
        (0..length).step_by(size as usize).map(move |start| Window { start, length: size.min(length - start) })
    }

    /// `length` bytes in a row, which are whole words.
    pub(super) fn load_run(&mut self, address: Value, length: i64, bits: u32, flags: Flags) -> Values {
        self.windows_of_run(length).map(|window| self.load_window(address, window, bits, flags)).collect()
    }

    pub(super) fn store_run(&mut self, address: Value, length: i64, registers: &[Value], flags: Flags) -> Values {
        let windows = self.windows_of_run(length);
        let store = |(window, &register): (Window, &Value)| self.window_store(address, window, register, flags);
        let stores: Vec<[Value; 3]> = windows.zip(registers).map(store).collect();
        self.store_without_gaps(&stores, flags)
    }

    fn window_store(&mut self, address: Value, window: Window, register: Value, flags: Flags) -> [Value; 3] {
        let address = self.b.ptr_add_const(address, window.start);
        if window.length == self.register_bytes() && !flags.has(Flags::NON_TEMPORAL) {
            return [address, register, self.b.constant(self.b.ty(register).with_scalar(Type::I1), 1)];
        }
        [address, self.reinterpret(register, 32), self.mask_of_bytes(window.length)]
    }

    /// Whether the gang's values of this type fill whole registers.
    fn fills_registers(&self, ty: Type) -> bool {
        (self.chunk_count() as u32 * ty.bits()).is_multiple_of(32)
    }

    /// `offsets` are those of the lanes' addresses from the first lane's.
    pub(super) fn plan_load(&self, data: &InstData, offsets: &[i64]) -> Option<Plan> {
        let (ty, count) = components(self.source, data);
        let bytes = count as i64 * i64::from(ty.bytes());
        let is_dense = offsets.iter().zip(0..).all(|(&offset, lane)| offset == lane * bytes);
        if self.loads_packed(data) {
            if is_dense && (2..=4).contains(&count) && self.fills_registers(ty) {
                return Some(Plan { bits: ty.bits(), picks: None });
            }
            if let picks @ Some(_) = self.picks(offsets, ty, count, ty.bits()) {
                return Some(Plan { bits: ty.bits(), picks });
            }
        }
        // A plain load extends each lane to 32 bits.
        if (is_dense && count == 1) || ty.bits() > 32 {
            return None;
        }
        self.picks(offsets, ty, count, 32).map(|picks| Plan { bits: 32, picks: Some(picks) })
    }

    fn picks(&self, offsets: &[i64], ty: Type, count: u64, bits: u32) -> Option<Vec<Pick>> {
        let size = i64::from(ty.bytes());
        let register = self.register_bytes();
        let lane_bytes = i64::from(bits / 8);
        let extent = |offsets: &[i64]| Some((*offsets.iter().min()?, offsets.iter().max()? + count as i64 * size));
        let (lowest, end) = extent(offsets)?;
        let pick = |lanes: &[i64]| {
            let (own_lowest, own_end) = extent(lanes)?;
            let whole = |start: i64| Window { start: start.min(end - register), length: register };
            let windows = match end - lowest {
                ..4 => return None,
                all if all < register && all.count_ones() == 1 => vec![Window { start: lowest, length: all }],
                all if all < register => {
                    // Two that overlap, since only a power of two is a plain load.
                    let length = 1 << all.ilog2();
                    vec![Window { start: lowest, length }, Window { start: end - length, length }]
                }
                _ if own_end - own_lowest <= register => vec![whole(own_lowest)],
                _ if own_end - own_lowest <= 2 * register => vec![whole(own_lowest), whole(own_lowest + register)],
                _ => return None,
            };
            let source = |component: i64, byte: i64| {
                let offset = lanes.get((byte / lane_bytes) as usize).filter(|_| byte % lane_bytes < size)?;
                let wanted = offset + component * size + byte % lane_bytes;
                let index = windows.iter().position(|x| (x.start..x.start + x.length).contains(&wanted))?;
                Some((index as i64 * register + wanted - windows[index].start) as usize)
            };
            let sources =
                (0..count as i64).map(|component| (0..register).map(|byte| source(component, byte)).collect());
            Some(Pick { sources: sources.collect(), windows })
        };
        offsets.chunks((register / lane_bytes) as usize).map(pick).collect()
    }

    /// Each component's registers, one after another.
    pub(super) fn load_by_plan(&mut self, data: &InstData, address: Value, plan: &Plan) -> Values {
        let (ty, count) = components(self.source, data);
        let rows: Vec<Values> = match &plan.picks {
            Some(picks) => picks.iter().map(|pick| self.pick_bytes(address, pick, plan.bits, data.flags)).collect(),
            None => {
                let types = vec![self.register_of(ty.bits()); count as usize];
                let registers = self.register_count(ty, ty.bits());
                let planes = |index: usize| {
                    let address = self.b.ptr_add_const(address, index as i64 * count as i64 * self.register_bytes());
                    self.b.emit(Op::LoadPlanes, data.flags, &[address], &types)
                };
                (0..registers).map(planes).collect()
            }
        };
        let registers = (0..count as usize).flat_map(|component| rows.iter().map(move |row| row[component]));
        let typed = |register: Value| {
            if plan.bits < 32 {
                return register;
            }
            let bits = self.b.cast(Op::Trunc, register, ty.as_int());
            self.b.bitcast(bits, ty)
        };
        registers.map(typed).collect()
    }

    /// Chunks as `load_by_plan` would give them.
    pub(super) fn as_planned(&mut self, chunks: Values, plan: &Plan) -> Values {
        if plan.bits == 32 {
            return chunks;
        }
        chunks.chunks(self.chunk_count()).flat_map(|component| self.pack(component)).collect()
    }

    /// A register for each component.
    fn pick_bytes(&mut self, address: Value, pick: &Pick, bits: u32, flags: Flags) -> Values {
        let mut windows: Values =
            pick.windows.iter().map(|&window| self.load_window(address, window, bits, flags)).collect();
        let mut sources = pick.sources.clone();
        if let Some(words) = words_by_block(&sources).filter(|_| !stay_in_blocks(&sources)) {
            let [first, second] = [windows[0], windows[windows.len() - 1]].map(|window| self.reinterpret(window, 32));
            windows = Values::from_slice(&[self.shuffle(first, second, |word| words[word as usize] as u64)]);
            for (byte, source) in sources.iter_mut().flat_map(|bytes| bytes.iter_mut().enumerate()) {
                let block = byte / BLOCK * 4;
                let place = |from: usize| words[block..block + 4].iter().position(|&word| word == from / 4);
                *source = source.and_then(|from| Some(4 * (block + place(from)?) + from % 4));
            }
        }
        sources.iter().map(|bytes| self.shuffle_bytes(&windows, bytes, bits)).collect()
    }

    /// With two registers, a byte that has no source is anything.
    fn shuffle_bytes(&mut self, registers: &[Value], sources: &[Option<usize>], bits: u32) -> Value {
        let is_in_place =
            sources.iter().enumerate().all(|(byte, source)| source.map_or(bits < 32, |from| from == byte));
        if is_in_place {
            return self.reinterpret(registers[0], bits);
        }
        let first = self.reinterpret(registers[0], 8);
        let second = match registers.get(1) {
            Some(&register) => self.reinterpret(register, 8),
            None => self.b.constant(self.b.ty(first), 0),
        };
        let table = sources.iter().enumerate().map(|(byte, source)| source.unwrap_or(sources.len() + byte) as u64);
        let table = self.b.func.table(table.collect());
        let shuffled = self.b.op(Op::Shuffle(table), &[first, second]);
        self.reinterpret(shuffled, bits)
    }

    /// Whether `store_bytes` does this store.
    pub(super) fn stores_bytes(&self, data: &InstData) -> bool {
        let (ty, count) = components(self.source, data);
        let bytes = count * u64::from(ty.bytes());
        let is_dense = self.shapes.of(data.args[0]).step() == Some(bytes as i64) && !data.flags.has(Flags::VOLATILE);
        let has_way = bytes <= 4 || (count <= 4 && self.fills_registers(ty));
        self.gang.packing != Packing::Never && is_packable(ty) && is_dense && has_way
    }

    pub(super) fn store_bytes(&mut self, data: &InstData) -> Values {
        let (ty, count) = components(self.source, data);
        let address = self.first(data.args[0]);
        if count == 1 {
            let registers = self.packed(data.args[1]);
            return self.store_run(address, self.width() * i64::from(ty.bytes()), &registers, data.flags);
        }
        if !self.fills_registers(ty) {
            return self.store_through_words(data, address);
        }
        let planes: Vec<Values> = data.args[1..].iter().map(|&value| self.packed(value)).collect();
        for index in 0..planes[0].len() {
            let address = self.b.ptr_add_const(address, index as i64 * count as i64 * self.register_bytes());
            let args: Values = std::iter::once(address).chain(planes.iter().map(|plane| plane[index])).collect();
            self.b.inst(Op::StorePlanes, data.flags.without(Flags::NON_TEMPORAL), &args, &[]);
        }
        Values::new()
    }

    /// Puts each work-item's components in one word, and then closes the gaps.
    fn store_through_words(&mut self, data: &InstData, address: Value) -> Values {
        let (ty, count) = components(self.source, data);
        let bytes = count as usize * ty.bytes() as usize;
        let length = bytes * usize::from(self.lanes());
        let values: Vec<Values> = data.args[1..].iter().map(|&value| self.chunks(value)).collect();
        let source = |byte: usize| (byte < length).then_some(byte / bytes * 4 + byte % bytes);
        let sources: Vec<Option<usize>> = (0..self.register_bytes() as usize).map(source).collect();
        for chunk in 0..self.chunk_count() {
            let parts: Values = values.iter().map(|value| value[chunk]).collect();
            let words = pack_integers(self.b, &parts, Type::I32.with_lanes(self.lanes()));
            let closed = self.shuffle_bytes(&[words], &sources, 8);
            let window = Window { start: (chunk * length) as i64, length: length as i64 };
            let store = self.window_store(address, window, closed, Flags::NONE);
            self.b.inst(Op::StoreLanes, data.flags.without(Flags::NON_TEMPORAL), &store, &[]);
        }
        Values::new()
    }
}

fn stay_in_blocks(sources: &[Vec<Option<usize>>]) -> bool {
    let stays = |(byte, source): (usize, &Option<usize>)| source.is_none_or(|from| from / BLOCK == byte / BLOCK);
    sources.iter().all(|bytes| bytes.iter().enumerate().all(stays))
}

/// For each block of the results, four words that hold all its bytes.
fn words_by_block(sources: &[Vec<Option<usize>>]) -> Option<Vec<usize>> {
    let of_block = |block: usize| {
        let bytes = || sources.iter().flat_map(|bytes| &bytes[block * BLOCK..][..BLOCK]).flatten();
        let mut words: Vec<usize> = bytes().map(|from| from / 4).collect();
        // Whole words need no second shuffle if they come in their final order.
        let in_order: Vec<usize> = words.iter().copied().step_by(4).collect();
        if sources.len() == 1
            && words.len() == BLOCK
            && words.iter().zip(0..).all(|(&word, at)| word == in_order[at / 4])
        {
            return Some(in_order);
        }
        words.sort_unstable();
        words.dedup();
        (words.len() <= 4).then(|| (0..4).map(|at| words.get(at).copied().unwrap_or(4 * block + at)).collect())
    };
    let blocks: Option<Vec<Vec<usize>>> = (0..sources[0].len() / BLOCK).map(of_block).collect();
    Some(blocks?.concat())
}
