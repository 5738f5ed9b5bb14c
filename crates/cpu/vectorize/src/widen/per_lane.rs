//! What no vector instruction does: scattered stores and atomics. The lanes go through memory, one after another.

use lanewise_kir::{Align, Builder, Flags, InstData, IntCond, Op, Space, Type, Value, Values};
use lanewise_opt::{pack_integers, plain_atomic};
use smallvec::smallvec;

use super::Widener;

const FETCHED_TOGETHER: usize = 4;
/// How many values an unrolled access may move between arrays and registers.
const MAX_UNROLLED_MOVES: usize = 96;

/// An operand of every lane.
enum Operand {
    Shared(Value),
    /// An array, and the type of its elements.
    Spilled(Value, Type),
}

/// Arrays hold at least 32 bits for each lane, which every target moves as whole vectors.
fn array_type(ty: Type) -> Type {
    if ty.bits() < 32 { ty.with_scalar(Type::I32) } else { ty }
}

fn widened(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    if ty.bits() >= 32 {
        return value;
    }
    let bits = b.bitcast(value, ty.as_int());
    b.cast(Op::Zext, bits, Type::I32)
}

fn narrowed(b: &mut Builder, value: Value, ty: Type) -> Value {
    let bits = if ty.bits() < 32 { b.cast(Op::Trunc, value, ty.as_int()) } else { value };
    b.bitcast(bits, ty)
}

fn element(b: &mut Builder, array: Value, ty: Type, lane: Value) -> Value {
    let offset = b.mul_const(lane, array_type(ty).bytes().into());
    b.ptr_add(array, offset)
}

impl Operand {
    fn get(&self, b: &mut Builder, lane: Value) -> Value {
        match *self {
            Operand::Shared(value) => value,
            Operand::Spilled(array, ty) => {
                let address = element(b, array, ty, lane);
                let value = b.load(array_type(ty), address, Align::of(4));
                narrowed(b, value, ty)
            }
        }
    }

    /// One lane's address, where this operand is a signed index.
    fn indexing(&self, b: &mut Builder, lane: Value, base: Value, scale: u8) -> Value {
        let index = self.get(b, lane);
        let index = b.cast(Op::Sext, index, Type::I64);
        let offset = b.mul_const(index, scale.into());
        b.ptr_add(base, offset)
    }
}

/// An access whose operands are at hand for each lane.
struct Job<'a> {
    data: &'a InstData,
    /// A lane's address is `base + index * scale`.
    base: Value,
    index: Operand,
    scale: u8,
    operands: Vec<Operand>,
    types: Vec<Type>,
    /// An array for each result, or none if no result is used.
    results: Values,
}

impl Job<'_> {
    /// One lane's arguments.
    fn fetch(&self, b: &mut Builder, lane: Value) -> Values {
        let mut args: Values = smallvec![self.index.indexing(b, lane, self.base, self.scale)];
        args.extend(self.operands.iter().map(|operand| operand.get(b, lane)));
        args
    }

    fn run(&self, b: &mut Builder, lane: Value, args: &[Value]) {
        for (result, &array) in access(b, self.data, args, &self.types).into_iter().zip(&self.results) {
            let address = element(b, array, b.ty(result), lane);
            let value = widened(b, result);
            b.store(address, value, Align::of(4));
        }
    }
}

/// A group runs on one thread, so atomics on its own memory need no lock.
pub fn needs_no_lock(pointer: Type) -> bool {
    matches!(pointer.space(), Some(Space::Local | Space::Private))
}

/// The instruction, for one work-item.
pub fn access(b: &mut Builder, data: &InstData, args: &[Value], types: &[Type]) -> Values {
    match (data.op, types) {
        (Op::Atomic(op, ..), &[ty]) if needs_no_lock(b.ty(args[0])) => smallvec![plain_atomic(b, op, args, ty)],
        _ => b.emit(data.op, data.flags, args, types),
    }
}

impl Widener<'_, '_> {
    fn all_lanes(&mut self) -> Value {
        self.b.constant(Type::I1.with_lanes(self.lanes()), 1)
    }

    fn new_array(&mut self, ty: Type) -> Value {
        let slot = self.b.func.add_slot(u64::from(array_type(ty).bytes()) * self.width() as u64, Align::of(64));
        self.b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private))
    }

    fn chunk_of(&mut self, array: Value, ty: Type, chunk: usize) -> Value {
        let lane = self.b.i64(chunk as i64 * i64::from(self.lanes()));
        element(self.b, array, ty, lane)
    }

    fn spill(&mut self, chunks: &[Value]) -> Operand {
        let ty = self.b.ty(chunks[0]).lane();
        let all = self.all_lanes();
        let array = self.new_array(ty);
        for (index, &chunk) in chunks.iter().enumerate() {
            let address = self.chunk_of(array, ty, index);
            let value = widened(self.b, chunk);
            self.b.inst(Op::StoreLanes, Flags::NONE, &[address, value, all], &[]);
        }
        Operand::Spilled(array, ty)
    }

    pub(super) fn extract_first(&mut self, chunk: Value) -> Value {
        let zero = self.b.i64(0);
        self.spill(&[chunk]).get(self.b, zero)
    }

    /// An `i64` with a bit for each lane that is on.
    fn mask_bits(&mut self) -> Value {
        let mut all = self.b.i64(0);
        for (index, chunk) in self.gang.mask.clone().into_iter().enumerate() {
            let bits = self.b.op(Op::MaskBits, &[chunk]);
            let bits = pack_integers(self.b, &[bits], Type::I64);
            let placed = self.b.shl_const(bits, index as u64 * u64::from(self.lanes()));
            all = self.b.or(all, placed);
        }
        all
    }

    /// Runs `full`, with no mask, if every lane is on, and `partial` if not.
    pub(super) fn if_all_lanes(
        &mut self,
        full: impl FnOnce(&mut Self) -> Values,
        partial: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let bits = self.mask_bits();
        let is_full = self.b.icmp_const(IntCond::Eq, bits, u64::MAX >> (64 - self.width()));
        if self.b.func.as_const(is_full) == Some(1) {
            return full(self);
        }
        let blocks = [(); 2].map(|()| self.b.func.add_block());
        self.b.branch(is_full, blocks[0], blocks[1]);
        self.b.block = blocks[0];
        let unmasked = |this: &mut Self| {
            let all = smallvec![this.all_lanes(); this.chunk_count()];
            let mask = std::mem::replace(&mut this.gang.mask, all);
            let values = full(this);
            this.gang.mask = mask;
            values
        };
        self.with_fallback(blocks[1], unmasked, partial)
    }

    /// Makes the access for each lane that is on, lowest first.
    fn in_a_loop(&mut self, job: &Job) -> Values {
        let bits = self.mask_bits();
        let any = self.b.icmp_const(IntCond::Ne, bits, 0);
        self.b.if_then(any, &[], |b| {
            b.do_while(&[bits], |b, left| {
                let lane = b.op(Op::Ctz, left);
                let below = b.sub_const(left[0], 1);
                let args = job.fetch(b, lane);
                job.run(b, lane, &args);
                let rest = b.and(left[0], below);
                (b.icmp_const(IntCond::Ne, rest, 0), smallvec![rest])
            });
            Values::new()
        })
    }

    /// Makes the access for every lane, lowest first.
    fn unrolled(&mut self, job: &Job) -> Values {
        let lanes: Values = (0..self.width()).map(|lane| self.b.i64(lane)).collect();
        // A load may wait for the addresses of all stores before it, so several lanes' loads go first.
        for lanes in lanes.chunks(FETCHED_TOGETHER) {
            let fetched: Vec<Values> = lanes.iter().map(|&lane| job.fetch(self.b, lane)).collect();
            for (&lane, args) in lanes.iter().zip(fetched) {
                job.run(self.b, lane, &args);
            }
        }
        Values::new()
    }

    pub(super) fn addresses_of_lanes(&mut self, pointer: Value) -> Vec<Value> {
        let address = self.scattered(pointer);
        let index = self.spill(&address.index);
        let width = self.width();
        let of_lane = |lane| {
            let lane = self.b.i64(lane);
            index.indexing(self.b, lane, address.base, address.scale)
        };
        (0..width).map(of_lane).collect()
    }

    fn operand(&mut self, value: Value) -> Operand {
        if self.shapes.is_uniform(value) {
            return Operand::Shared(self.first(value));
        }
        let chunks = self.chunks(value);
        self.spill(&chunks)
    }

    fn job<'d>(&mut self, data: &'d InstData) -> Job<'d> {
        let (base, index, scale) = if self.shapes.is_uniform(data.args[0]) {
            (self.first(data.args[0]), Operand::Shared(self.b.i64(0)), 1)
        } else {
            let address = self.scattered(data.args[0]);
            (address.base, self.spill(&address.index), address.scale)
        };
        let operands = data.args[1..].iter().map(|&arg| self.operand(arg)).collect();
        let types: Vec<Type> = data.results().map(|result| self.source.ty(result)).collect();
        let is_used = data.results().any(|result| self.use_counts[result] > 0) || data.op.reads_memory();
        let results = types.iter().filter(|_| is_used).map(|&ty| self.new_array(ty)).collect();
        Job { data, base, index, scale, operands, types, results }
    }

    fn is_worth_unrolling(&self, job: &Job) -> bool {
        let pointer = job.data.args[0];
        let moves = self.width() as usize * (1 + job.operands.len() + job.results.len());
        // A locked instruction costs far more than a loop around it.
        let is_locked = matches!(job.data.op, Op::Atomic(..)) && !needs_no_lock(self.source.ty(pointer));
        self.is_fast_form && !self.shapes.is_uniform(pointer) && moves <= MAX_UNROLLED_MOVES && !is_locked
    }

    /// Gives each used result's chunks, one after another.
    pub(super) fn access_lane_by_lane(&mut self, data: &InstData) -> Values {
        let job = self.job(data);
        if self.is_worth_unrolling(&job) {
            self.if_all_lanes(|this| this.unrolled(&job), |this| this.in_a_loop(&job));
        } else {
            self.in_a_loop(&job);
        }
        let all = self.all_lanes();
        let mut chunks = Values::new();
        for (&array, &ty) in job.results.iter().zip(&job.types) {
            for chunk in 0..self.chunk_count() {
                let address = self.chunk_of(array, ty, chunk);
                let wide = array_type(ty).with_lanes(self.lanes());
                let loaded = self.b.emit(Op::LoadLanes, Flags::NONE, &[address, all], &[wide])[0];
                chunks.push(narrowed(self.b, loaded, ty));
            }
        }
        chunks
    }
}
