//! What no vector instruction does: scattered stores and atomics. The lanes go through memory, one after another.

use lanewise_kir::{Align, AtomicOp, Builder, Flags, InstData, IntCond, Op, Space, Type, Value, Values};
use lanewise_opt::{pack_integers, plain_atomic};
use smallvec::smallvec;

use super::{Wide, Widener};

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
        let (ty, all) = (self.b.ty(chunks[0]).lane(), self.all_lanes());
        let array = self.new_array(ty);
        for (index, &chunk) in chunks.iter().enumerate() {
            let (address, value) = (self.chunk_of(array, ty, index), widened(self.b, chunk));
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

    /// Runs `step` for each lane that is on, lowest first, on what `fetch` gives for that lane.
    fn for_each_lane(
        &mut self,
        unrolled: bool,
        fetch: impl Fn(&mut Builder, Value) -> Values,
        step: impl Fn(&mut Builder, Value, &[Value]),
    ) {
        let looped = |this: &mut Self| {
            let bits = this.mask_bits();
            let any = this.b.icmp_const(IntCond::Ne, bits, 0);
            this.b.if_then(any, &[], |b| {
                b.do_while(&[bits], |b, left| {
                    let (lane, below) = (b.op(Op::Ctz, left), b.sub_const(left[0], 1));
                    let fetched = fetch(b, lane);
                    step(b, lane, &fetched);
                    let rest = b.and(left[0], below);
                    (b.icmp_const(IntCond::Ne, rest, 0), smallvec![rest])
                });
                Values::new()
            })
        };
        let straight = |this: &mut Self| {
            let lanes: Values = (0..this.width()).map(|lane| this.b.i64(lane)).collect();
            // A load may wait for the addresses of all stores before it, so several lanes' loads go first.
            for lanes in lanes.chunks(4) {
                let fetched: Vec<Values> = lanes.iter().map(|&lane| fetch(this.b, lane)).collect();
                lanes.iter().zip(fetched).for_each(|(&lane, fetched)| step(this.b, lane, &fetched));
            }
            Values::new()
        };
        if unrolled {
            self.if_all_lanes(straight, looped)
        } else {
            looped(self)
        };
    }

    pub(super) fn addresses_of_lanes(&mut self, pointer: Value) -> Vec<Value> {
        let address = self.scattered(pointer);
        let index = self.spill(&address.index);
        let of_lane = |lane| {
            let lane = self.b.i64(lane);
            index.indexing(self.b, lane, address.base, address.scale)
        };
        (0..self.gang.mask.len() as i64 * i64::from(self.gang.target.lanes)).map(of_lane).collect()
    }

    /// Gives each used result's chunks, one after another.
    pub(super) fn access_lane_by_lane(&mut self, data: &InstData) -> Values {
        let is_shared = self.shapes.is_uniform(data.args[0]);
        let (base, index, scale) = if is_shared {
            (self.first(data.args[0]), Operand::Shared(self.b.i64(0)), 1)
        } else {
            let address = self.scattered(data.args[0]);
            (address.base, self.spill(&address.index), address.scale)
        };
        let operand = |&arg: &Value| match self.shapes.is_uniform(arg) {
            true => Operand::Shared(self.first(arg)),
            false => {
                let chunks = self.chunks(arg);
                self.spill(&chunks)
            }
        };
        let operands: Vec<Operand> = data.args[1..].iter().map(operand).collect();
        let types: Vec<Type> = data.results().map(|result| self.source.ty(result)).collect();
        let is_used = data.results().any(|result| self.use_counts[result] > 0) || data.op.reads_memory();
        let arrays: Values = types.iter().filter(|_| is_used).map(|&ty| self.new_array(ty)).collect();
        let is_short = !is_shared && self.width() as usize * (1 + operands.len() + arrays.len()) <= 96;
        let fetch = |b: &mut Builder, lane| {
            let mut args: Values = smallvec![index.indexing(b, lane, base, scale)];
            args.extend(operands.iter().map(|operand| operand.get(b, lane)));
            args
        };
        self.for_each_lane(self.is_fast_form && is_short && self.is_hot_path(data), fetch, |b, lane, args| {
            for (result, &array) in access(b, data, args, &types).into_iter().zip(&arrays) {
                let (address, value) = (element(b, array, b.ty(result), lane), widened(b, result));
                b.store(address, value, Align::of(4));
            }
        });
        let (all, mut results) = (self.all_lanes(), Values::new());
        for ((&array, &ty), chunk) in
            arrays.iter().zip(&types).flat_map(|x| (0..self.gang.mask.len()).map(move |i| (x, i))).collect::<Vec<_>>()
        {
            let (address, wide) = (self.chunk_of(array, ty, chunk), array_type(ty).with_lanes(self.lanes()));
            let loaded = self.b.emit(Op::LoadLanes, Flags::NONE, &[address, all], &[wide])[0];
            results.push(narrowed(self.b, loaded, ty));
        }
        results
    }

    /// A locked instruction costs far more than a loop around it.
    fn is_hot_path(&self, data: &InstData) -> bool {
        !matches!(data.op, Op::Atomic(..)) || needs_no_lock(self.source.ty(data.args[0]))
    }

    pub(super) fn atomic(&mut self, data: &InstData, op: AtomicOp) {
        let chunks = self.combined_atomic(data, op).unwrap_or_else(|| {
            let is_plain = needs_no_lock(self.source.ty(data.args[0]));
            self.remark(data, if is_plain { "update lane by lane" } else { "atomic operation lane by lane" });
            self.access_lane_by_lane(data)
        });
        if let Some(result) = data.results().next() {
            self.values[result] = Wide::varying(chunks);
        }
    }

    /// One atomic operation for the whole gang, where its lanes share the address.
    fn combined_atomic(&mut self, data: &InstData, op: AtomicOp) -> Option<Values> {
        let ty = self.source.ty(data.results().next()?);
        let (combine, neutral) = match op {
            _ if !self.shapes.is_uniform(data.args[0]) || ty.bits() < 32 => return None,
            AtomicOp::Add | AtomicOp::Sub => (Op::Add, 0),
            AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax => (op.as_binary()?, 0),
            AtomicOp::And | AtomicOp::UMin => (op.as_binary()?, ty.mask()),
            AtomicOp::SMin => (Op::SMin, ty.mask() >> 1),
            AtomicOp::SMax => (Op::SMax, ty.sign_bit()),
            _ => return None,
        };
        let (lanes, mask, operands) = (u64::from(self.lanes()), self.gang.mask.clone(), self.chunks(data.args[1]));
        let neutral = self.b.constant(ty.with_lanes(self.lanes()), neutral);
        // For each lane, the operands of all lanes before it.
        let (mut before, mut total) = (Values::new(), neutral);
        for (&mask, operand) in mask.iter().zip(operands) {
            let mut sums = self.b.select(mask, operand, neutral);
            for distance in (0..lanes.ilog2()).map(|log| 1 << log) {
                let lower = self.shuffle(neutral, sums, |lane| lanes + lane - distance);
                sums = self.b.op(combine, &[sums, lower]);
            }
            let (lower, last) =
                (self.shuffle(neutral, sums, |lane| lanes + lane - 1), self.shuffle(sums, sums, |_| lanes - 1));
            before.push(self.b.op(combine, &[total, lower]));
            total = self.b.op(combine, &[total, last]);
        }
        let args = [self.first(data.args[0]), self.extract_first(total)];
        let old = access(self.b, data, &args, &[ty])[0];
        let (old, binary) = (self.b.splat(old, lanes as u8), op.as_binary()?);
        Some(before.into_iter().map(|before| self.b.op(binary, &[old, before])).collect())
    }
}
