//! Loads, stores, gathers and atomics. Neither processor masks an access, so a partial one goes lane by lane.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self, AtomicRmwOp, BlockArg, InstBuilder, MemFlagsData, types};
use lanewise_kir::{AtomicOp, InstData, Op, Ordering, Scope, Type, Value};
use smallvec::smallvec;

use super::{Parts, Translator, part_count, part_type};
use crate::{Isa, LANES};

const PLAIN: MemFlagsData = MemFlagsData::new();

/// The lanes that an access touches.
#[derive(Clone, Copy)]
enum Active {
    All,
    Known([u64; LANES as usize]),
    /// An `i32` with a bit for each.
    Bits(ir::Value),
}

impl Translator<'_> {
    pub(super) fn memory(&mut self, data: &InstData) -> Option<Parts> {
        if let Op::Fence(ordering, scope) = data.op {
            let is_free = ordering == Ordering::Relaxed || (self.isa == Isa::Sse42 && ordering != Ordering::SeqCst);
            if scope >= Scope::Device && !is_free {
                self.ins().fence();
            }
            return Some(Parts::new());
        }
        let pointer = self.one(*data.args.first()?);
        let func = self.func;
        Some(match data.op {
            Op::Load(_) => {
                let ty = part_type(func.ty(data.result()));
                (0..data.results().len()).map(|index| self.load(ty, pointer, index)).collect()
            }
            Op::Store(_) => {
                let values = self.all(&data.args[1..]);
                self.store_all(&values, pointer)
            }
            Op::LoadLanes => {
                let ty = func.ty(data.result());
                self.masked(data.args[1], Some(ty), |this, active| match active {
                    Active::All => this.load_vector(ty, pointer),
                    _ => this.load_each(ty, active, |this, lane| this.neighbour(pointer, ty, lane)),
                })
            }
            Op::StoreLanes => {
                let ty = func.ty(data.args[1]);
                let value = self.get(data.args[1]);
                self.masked(data.args[2], None, |this, active| match active {
                    Active::All => this.store_vector(ty, &value, pointer),
                    _ => this.store_each(ty, &value, pointer, active),
                })
            }
            Op::Gather(scale) => {
                let ty = func.ty(data.result());
                let index = self.get(data.args[1]);
                let address = |this: &mut Self, lane| {
                    let own = this.lane(&index, lane);
                    let long = if index.len() == 1 { this.ins().sextend(types::I64, own) } else { own };
                    let offset = if scale == 1 { long } else { this.ins().ishl_imm_u(long, i64::from(scale.ilog2())) };
                    this.ins().iadd(pointer, offset)
                };
                self.masked(data.args[2], Some(ty), |this, active| this.load_each(ty, active, address))
            }
            Op::Atomic(op, ..) => self.atomic(data, op, pointer)?,
            _ => return None,
        })
    }

    fn load(&mut self, ty: ir::Type, pointer: ir::Value, index: usize) -> ir::Value {
        self.ins().load(ty, PLAIN, pointer, (index * ty.bytes() as usize) as i32)
    }

    fn store_all(&mut self, values: &[ir::Value], pointer: ir::Value) -> Parts {
        for (&value, index) in values.iter().zip(0..) {
            let offset = index * self.type_of(value).bytes() as i32;
            self.ins().store(PLAIN, value, pointer, offset);
        }
        Parts::new()
    }

    /// Emits `access` for the mask's lanes. A mask that is not known gets a quick copy for when it is full.
    fn masked(&mut self, mask: Value, result: Option<Type>, access: impl Fn(&mut Self, Active) -> Parts) -> Parts {
        match self.known_lanes(mask) {
            Some([1, 1, 1, 1]) => return access(self, Active::All),
            Some(lanes) => return access(self, Active::Known(lanes)),
            None => {}
        }
        let is_cold = self.cursor.current_block().is_some_and(|block| self.cursor.func.layout.is_cold(block));
        let mask = self.one(mask);
        let [full, partial, join] = [(); 3].map(|()| self.cursor.func.dfg.make_block());
        let results = result.map(|ty| self.add_params(join, ty));
        let is_full = self.ins().vall_true(mask);
        self.ins().brif(is_full, full, &[], partial, &[]);
        for block in [full, partial] {
            self.begin(block, is_cold || block == partial);
            let active =
                if block == full { Active::All } else { Active::Bits(self.ins().vhigh_bits(types::I32, mask)) };
            let args: Vec<BlockArg> = access(self, active).into_iter().map(BlockArg::Value).collect();
            self.ins().jump(join, &args);
        }
        self.begin(join, is_cold);
        results.unwrap_or_default()
    }

    fn neighbour(&mut self, pointer: ir::Value, ty: Type, lane: u8) -> ir::Value {
        self.ins().iadd_imm_s(pointer, i64::from(ty.bytes()) * i64::from(lane))
    }

    /// An address that `lane` may touch: `address` if it is on. None if it is known to be off.
    fn guard(&mut self, active: Active, lane: u8, address: ir::Value) -> Option<ir::Value> {
        match active {
            Active::All => Some(address),
            Active::Known(lanes) => (lanes[usize::from(lane)] != 0).then_some(address),
            Active::Bits(bits) => {
                let dummy = self.dummy_address();
                let is_on = self.ins().band_imm_u(bits, 1 << lane);
                Some(self.ins().select(is_on, address, dummy))
            }
        }
    }

    fn dummy_address(&mut self) -> ir::Value {
        let data = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 8, 3);
        let slot = *self.dummy.get_or_insert_with(|| self.cursor.func.create_sized_stack_slot(data));
        self.ins().stack_addr(types::I64, slot, 0)
    }

    fn load_each(&mut self, ty: Type, active: Active, address: impl Fn(&mut Self, u8) -> ir::Value) -> Parts {
        if let Active::Bits(_) = active {
            let dummy = self.dummy_address();
            let zero = self.constant(types::I64, 0);
            self.store_all(&[zero], dummy);
        }
        self.assemble(ty, |this, lane| {
            let own = address(this, lane);
            let safe = this.guard(active, lane, own)?;
            let value = this.load(part_type(ty.lane()), safe, 0);
            Some(if ty.bits() < 32 { this.ins().uextend(types::I32, value) } else { value })
        })
    }

    fn store_each(&mut self, ty: Type, value: &[ir::Value], pointer: ir::Value, active: Active) -> Parts {
        for lane in 0..LANES {
            let own = self.neighbour(pointer, ty, lane);
            if let Some(safe) = self.guard(active, lane, own) {
                let word = self.lane(value, lane);
                let stored = if ty.bits() < 32 { self.ins().ireduce(part_type(ty.lane()), word) } else { word };
                self.store_all(&[stored], safe);
            }
        }
        Parts::new()
    }

    fn load_vector(&mut self, ty: Type, pointer: ir::Value) -> Parts {
        match ty.bytes() {
            1 => {
                let word = self.load(types::F32, pointer, 0);
                let words = self.ins().scalar_to_vector(types::F32X4, word);
                let bytes = self.reinterpret(words, types::I8X16);
                let shorts = self.ins().uwiden_low(bytes);
                smallvec![self.ins().uwiden_low(shorts)]
            }
            2 => smallvec![self.ins().uload16x4(PLAIN, pointer, 0)],
            _ => (0..part_count(ty)).map(|part| self.load(part_type(ty), pointer, part)).collect(),
        }
    }

    fn store_vector(&mut self, ty: Type, value: &[ir::Value], pointer: ir::Value) -> Parts {
        if ty.bits() >= 32 {
            return self.store_all(value, pointer);
        }
        let shorts = self.ins().unarrow(value[0], value[0]);
        let (packed, view) =
            if ty.bytes() == 1 { (self.ins().unarrow(shorts, shorts), types::F32X4) } else { (shorts, types::F64X2) };
        let packed = self.reinterpret(packed, view);
        let first = self.ins().extractlane(packed, 0);
        self.store_all(&[first], pointer)
    }

    /// Always sequentially consistent: Cranelift has no other kind.
    fn atomic(&mut self, data: &InstData, op: AtomicOp, pointer: ir::Value) -> Option<Parts> {
        let operands = self.all(&data.args[1..]);
        let ty = part_type(self.func.ty(data.results().next().unwrap_or_else(|| data.args[1])));
        let update = match op {
            AtomicOp::Load => return Some(smallvec![self.ins().atomic_load(ty, PLAIN, pointer)]),
            AtomicOp::Store => {
                self.ins().atomic_store(PLAIN, operands[0], pointer);
                return Some(Parts::new());
            }
            AtomicOp::CompareSwap => {
                return Some(smallvec![self.ins().atomic_cas(PLAIN, pointer, operands[0], operands[1])]);
            }
            AtomicOp::Swap => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::Sub => AtomicRmwOp::Sub,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Nand => AtomicRmwOp::Nand,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
            _ => return None,
        };
        Some(smallvec![self.ins().atomic_rmw(ty, PLAIN, update, pointer, operands[0])])
    }
}
