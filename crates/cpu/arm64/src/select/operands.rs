//! Values as operands, and the common forms of instruction.

use lanewise_kir::{Op, Type, Value};
use lanewise_machine::Select;
use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, RegClass, VReg};

use super::{Selector, class_of, size_of};
use crate::VECTOR_BYTES;
use crate::inst::{Address, Base, GENERAL, Inst, VECTOR};
use crate::isa::opcodes::*;
use crate::isa::{At, Opcode, Size, move_wide};
use crate::patterns::Patterns;
use crate::registers::SHORT_FACTOR_LIMIT;

/// The `movi` that gives these bytes.
fn filling(bytes: &[u8]) -> Option<Opcode> {
    [(MOVI_BYTES, 1), (MOVI_HALVES, 2), (MOVI_WORDS, 4)].into_iter().find_map(|(opcode, size)| {
        let lane = &bytes[..size];
        let place = lane.iter().position(|&byte| byte != 0).unwrap_or(0);
        let has_one_byte = lane[place + 1..].iter().all(|&byte| byte == 0);
        (has_one_byte && bytes.chunks(size).all(|other| other == lane))
            .then(|| opcode.byte(lane[place]).with((place as u32) << 13))
    })
}

impl Selector<'_> {
    pub(super) fn general_op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.op(GENERAL, opcode, sources)
    }

    pub(super) fn vector_op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.op(VECTOR, opcode, sources)
    }

    fn op(&mut self, class: RegClass, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.define(class, |result| Inst::new(opcode).giving(result).sources(sources))
    }

    /// One that also reads the register that it writes.
    pub(super) fn updating(&mut self, opcode: Opcode, changed: VReg, sources: &[VReg]) -> VReg {
        self.define(changed.class(), |result| Inst::new(opcode).changing(changed, result).sources(sources))
    }

    /// Multiplies `lanes` by the first lane of `factor`, and takes in `sum` if there is one.
    pub(super) fn by_factor(
        &mut self,
        opcode: Opcode,
        size: Size,
        sum: Option<VReg>,
        [lanes, factor]: [VReg; 2],
    ) -> VReg {
        let constraint = match size {
            Size::H => OperandConstraint::Limit(SHORT_FACTOR_LIMIT.into()),
            _ => OperandConstraint::Reg,
        };
        let factor = Operand::new(factor, constraint, OperandKind::Use, OperandPos::Early);
        let inst = Inst::new(opcode.sized(size)).reading(At::N, lanes).with(At::M, factor);
        self.define(VECTOR, |result| match sum {
            Some(sum) => inst.changing(sum, result),
            None => inst.giving(result),
        })
    }

    pub(super) fn matching<T>(&self, part: usize, find: impl FnOnce(&Patterns) -> T) -> T {
        find(&Patterns { func: self.func, is_absorbable: &|value| self.dies_here(value), part })
    }

    /// The arguments of the `op` that makes `value` in this block for one use.
    pub(super) fn absorbed<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.func.made_by(value, op).filter(|_| self.dies_here(value))
    }

    pub(super) fn constant_vector(&mut self, bytes: Vec<u8>) -> VReg {
        self.cached(VECTOR, bytes, |this, bytes| match filling(bytes) {
            Some(opcode) => this.vector_op(opcode, &[]),
            None => {
                let address = Address::of(Base::Pool, this.program.pool.offset_of(bytes).into());
                this.define(VECTOR, |result| Inst::new(LDR_LITERAL).giving(result).at(address, Size::Q))
            }
        })
    }

    pub(super) fn constant_of_lanes(&mut self, size: Size, lanes: impl IntoIterator<Item = u64>) -> VReg {
        let bytes = lanes.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size.bytes() as usize));
        self.constant_vector(bytes.take(VECTOR_BYTES).collect())
    }

    pub(super) fn repeated(&mut self, size: Size, bits: u64) -> VReg {
        self.constant_of_lanes(size, std::iter::repeat(bits))
    }

    pub(super) fn constant_integer(&mut self, bits: u64) -> VReg {
        self.cached(GENERAL, bits.to_le_bytes().to_vec(), |this, _| {
            let pieces = move_wide(bits).into_iter();
            this.define(GENERAL, |result| pieces.fold(Inst::empty(), |inst, piece| inst.then(piece).giving(result)))
        })
    }

    pub(super) fn part(&mut self, value: Value, part: usize) -> VReg {
        if let Some(&register) = self.parts[value].get(part) {
            return register;
        }
        let ty = self.func.ty(value);
        let lanes = self.constant_lanes(value).expect("a value without registers is constant");
        if class_of(ty) == GENERAL {
            return self.constant_integer(lanes[0]);
        }
        let size = size_of(ty);
        let spread =
            lanes.into_iter().map(|bits| if ty.is_bool() { (bits & 1).wrapping_neg() } else { bits & ty.mask() });
        self.constant_of_lanes(size, spread.cycle().skip(part * size.lanes() as usize))
    }

    pub(super) fn register(&mut self, value: Value) -> VReg {
        self.part(value, 0)
    }

    /// One part of each value.
    pub(super) fn parts_of<const N: usize>(&mut self, values: &[Value], part: usize) -> [VReg; N] {
        std::array::from_fn(|index| self.part(values[index], part))
    }

    pub(super) fn splat(&mut self, scalar: Value, ty: Type) -> VReg {
        if !ty.is_bool() {
            return self.spread(scalar, size_of(ty));
        }
        let bit = self.register(scalar);
        let mask = self.define(GENERAL, |result| Inst::new(NEG).giving(result).reading(At::M, bit));
        self.vector_op(DUP_GENERAL.sized(Size::S), &[mask])
    }

    /// The low bits of a scalar in every lane.
    pub(super) fn spread(&mut self, scalar: Value, size: Size) -> VReg {
        if let Some(pointer) = self.reloadable(scalar, size).filter(|&pointer| self.is_plain_pointer(pointer)) {
            let address = Address::of(Base::Register(self.register(pointer)), 0);
            return self.define(VECTOR, |result| Inst::new(LD1R.sized(size)).giving(result).at(address, size));
        }
        let source = self.register(scalar);
        self.vector_op(if source.class() == VECTOR { DUP_LANE } else { DUP_GENERAL }.sized(size), &[source])
    }

    /// A vector register with the low bits of a scalar in its first lane.
    pub(super) fn in_first_lane(&mut self, scalar: Value, size: Size) -> VReg {
        if self.func.ty(scalar).is_float() {
            return self.register(scalar);
        }
        if let Some(&known) = self.in_block.factors.get(&(scalar, size)) {
            return known;
        }
        let factor = match self.reloadable(scalar, size) {
            Some(pointer) => {
                let address = self.address(pointer, 0, size);
                self.load(VECTOR, size, address)
            }
            None => self.spread(scalar, size),
        };
        self.in_block.factors.insert((scalar, size), factor);
        factor
    }

    /// Where the low bits of a scalar can be loaded from once more.
    fn reloadable(&self, scalar: Value, size: Size) -> Option<Value> {
        let resized = self.func.producer(scalar).filter(|data| matches!(data.op, Op::Zext | Op::Sext | Op::Trunc));
        let loaded = resized.map_or(scalar, |data| data.args[0]);
        let load = self.repeatable_load(loaded).filter(|load| load.result() == loaded)?;
        [scalar, loaded].iter().all(|&value| self.func.ty(value).bits() >= size.bits()).then_some(load.args[0])
    }
}
