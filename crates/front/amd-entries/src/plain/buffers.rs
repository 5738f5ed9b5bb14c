//! Accesses through a resource that the kernel makes itself, from a pointer and a size. Outside that size a load gives
//! zero and a store does nothing, dword by dword.

use lanewise_kir::{Align, AtomicOp, Builder, Flags, InstData, IntCond, Op, Ordering, Scope, Type, Value, Values};

use super::name_of;

/// In a resource's last word: each lane adds its own number to the index.
const ADDS_LANE: u64 = 1 << 23;

struct Place {
    base: Value,
    /// All three are `i64`s. The range check leaves the scalar offset out.
    size: Value,
    offset: Value,
    scalar_offset: Value,
}

impl Place {
    fn of(b: &mut Builder, resource: &[Value], offsets: [Value; 2]) -> Option<Place> {
        let maker = b.func.producer(resource[0])?.clone();
        (name_of(b.func, &maker)? == "make.buffer.rsrc").then_some(())?;
        maker.results().collect::<Values>().ends_with(resource).then_some(())?;
        let &[base, stride, size, format] = &maker.args[..] else { return None };
        let is_raw = b.func.as_const(stride)? == 0 && b.func.as_const(format)? & ADDS_LANE == 0;
        let are_integers = [size, offsets[0], offsets[1]].iter().all(|&value| b.ty(value).is_int());
        (is_raw && are_integers && b.ty(base).is_ptr() && b.ty(base).bits() == 64).then_some(())?;
        let size = b.resize(size, Type::I32, false);
        let [size, offset, scalar_offset] = [size, offsets[0], offsets[1]].map(|x| b.resize(x, Type::I64, false));
        Some(Place { base, size, offset, scalar_offset })
    }

    /// Runs `access` on the address of the element with this index, if that is in range, and gives zeros if not.
    fn guarded(
        &self,
        b: &mut Builder,
        ty: Type,
        index: usize,
        results: &[Type],
        access: impl FnOnce(&mut Builder, Value) -> Values,
    ) -> Values {
        let start = b.add_const(self.offset, index as u64 * u64::from(ty.bytes()));
        let end = b.add_const(start, ty.bytes().into());
        let is_in_range = b.icmp(IntCond::Ule, end, self.size);
        let zeros: Values = results.iter().map(|&ty| b.constant(ty, 0)).collect();
        b.if_then(is_in_range, &zeros, |b| {
            let offset = b.add(start, self.scalar_offset);
            let address = b.ptr_add(self.base, offset);
            access(b, address)
        })
    }
}

fn atomic_op(name: &str) -> Option<AtomicOp> {
    match name {
        "cmpswap" => Some(AtomicOp::CompareSwap),
        "inc" => Some(AtomicOp::IncWrap),
        "dec" => Some(AtomicOp::DecWrap),
        _ => AtomicOp::from_name(name).filter(|op| !matches!(op, AtomicOp::Load | AtomicOp::Store)),
    }
}

pub fn access(b: &mut Builder, name: &str, data: &InstData) -> Option<Values> {
    let (rest, &[offset, scalar_offset, policy]) = data.args.split_last_chunk()?;
    let (operands, resource) = rest.split_last_chunk::<4>()?;
    let results: Values = data.results().collect();
    let ty = b.ty(*results.first().or(operands.first())?);
    (!ty.is_bool() && results.iter().chain(operands).all(|&value| b.ty(value) == ty)).then_some(())?;
    let place = Place::of(b, resource, [offset, scalar_offset])?;
    let align = Align::of(ty.bytes().min(4).into());
    let flags = Flags::VOLATILE.when(b.func.as_signed(policy)? < 0);
    match name.strip_prefix("raw.buffer.")? {
        "load" => {
            let load = |b: &mut Builder, address| b.load_many(ty, 1, address, align, flags);
            Some((0..results.len()).map(|index| place.guarded(b, ty, index, &[ty], load)[0]).collect())
        }
        "store" => {
            for (index, &value) in operands.iter().enumerate() {
                place.guarded(b, ty, index, &[], |b, address| b.emit(Op::Store(align), flags, &[address, value], &[]));
            }
            Some(Values::new())
        }
        other => {
            let op = atomic_op(other.strip_prefix("atomic.")?)?;
            let takes_floats = matches!(op, AtomicOp::FAdd | AtomicOp::FSub | AtomicOp::FMin | AtomicOp::FMax);
            let fits = results.len() == 1 && operands.len() == 1 + usize::from(op == AtomicOp::CompareSwap);
            (fits && ty.bits() >= 32 && (ty.is_float() == takes_floats || op == AtomicOp::Swap)).then_some(())?;
            Some(place.guarded(b, ty, 0, &[ty], |b, address| {
                // The new value came before the expected one.
                let args: Values = [address].into_iter().chain(operands.iter().rev().copied()).collect();
                b.emit(Op::Atomic(op, Ordering::Relaxed, Scope::Device), Flags::NONE, &args, &[ty])
            }))
        }
    }
}
