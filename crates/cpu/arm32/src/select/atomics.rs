//! Atomics, as loops of exclusive loads and stores between barriers.

use lanewise_kir::{Align, AtomicOp, InstData, Ordering, Type};
use lanewise_machine::{Parts, Select};
use regalloc2::{Operand, PReg, VReg};

use super::Selector;
use super::memory::accesses;
use crate::inst::{Arg, GENERAL, Inst, SCRATCH, physical, read, write};
use crate::isa::opcodes::*;
use crate::isa::{Opcode, cc};

const STATUS: Arg = physical(SCRATCH);

/// The exclusive load and store.
fn exclusives(ty: Type) -> [Opcode; 2] {
    [[LDREXB, STREXB], [LDREXH, STREXH], [LDREX, STREX], [LDREXD, STREXD]][ty.bytes().ilog2() as usize]
}

/// Appends the test of an exclusive store, and the branch back to the first step.
fn retrying(inst: Inst) -> Inst {
    let tested = inst.then(CMP.byte(0), &[STATUS]);
    let back = -4 * tested.steps.len() as i64;
    tested.then(B.when(cc::NE).reaching(back), &[])
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, data: &InstData, op: AtomicOp, ordering: Ordering) -> Option<()> {
        let ty = self.func.ty(data.results().next().unwrap_or_else(|| data.args[1]));
        let pointer = self.read(data.args[0]);
        let operands: Vec<Parts> = data.args[1..].iter().map(|&operand| self.registers(operand)).collect();
        let old = if op == AtomicOp::Store { Parts::new() } else { self.fresh_parts(ty) };
        let inst = match (op, ty.bits()) {
            (AtomicOp::Load, 64) => with_pair(Inst::new(LDREXD, &[pointer]).then(CLREX, &[]), &old),
            (AtomicOp::Load, _) => {
                Inst::default().accessing(accesses(ty, Align::of(4))[0], &[write(old[0])], pointer, 0)
            }
            (AtomicOp::CompareSwap, 64) => compare_and_swap_pair(pointer, &old, &operands),
            (AtomicOp::CompareSwap, _) => self.compare_and_swap(ty, pointer, old[0], [operands[0][0], operands[1][0]]),
            (_, 64) => return None,
            (AtomicOp::Store, _) => {
                Inst::default().accessing(accesses(ty, Align::of(4))[1], &[read(operands[0][0])], pointer, 0)
            }
            _ => self.update(op, ty, pointer, old[0], operands[0][0])?,
        };
        if !matches!(ordering, Ordering::Relaxed | Ordering::Acquire) && op != AtomicOp::Load {
            self.push(Inst::new(DMB, &[]));
        }
        self.push(inst.writing_early());
        if !matches!(ordering, Ordering::Relaxed | Ordering::Release) {
            self.push(Inst::new(DMB, &[]));
        }
        data.results().for_each(|result| self.parts[result] = old.clone());
        Some(())
    }

    fn update(&mut self, op: AtomicOp, ty: Type, pointer: Arg, old: VReg, operand: VReg) -> Option<Inst> {
        let [load, store] = exclusives(ty);
        let loaded = Inst::new(load, &[write(old), pointer]);
        let opcode = match op {
            AtomicOp::Swap => return Some(retrying(loaded.then(store, &[STATUS, read(operand), pointer]))),
            AtomicOp::Add => ADD,
            AtomicOp::Sub => SUB,
            AtomicOp::And => AND,
            AtomicOp::Or => ORR,
            AtomicOp::Xor => EOR,
            _ => return None,
        };
        let new = write(self.fresh(GENERAL));
        Some(retrying(loaded.then(opcode, &[new, write(old), read(operand)]).then(store, &[STATUS, new, pointer])))
    }

    fn compare_and_swap(&mut self, ty: Type, pointer: Arg, old: VReg, [expected, wanted]: [VReg; 2]) -> Inst {
        let [load, store] = exclusives(ty);
        let expected =
            if ty.bits() < 32 { self.op(GENERAL, UBFX.bit_field(0, ty.bits()), &[read(expected)]) } else { expected };
        let compared = Inst::new(load, &[write(old), pointer]).then(CMP, &[write(old), read(expected)]);
        store_if_equal(compared, store, &[STATUS, read(wanted), pointer])
    }
}

/// The old value is in `r0` and `r1`, which [`LDREXD`] names.
fn with_pair(inst: Inst, old: &[VReg]) -> Inst {
    old.iter()
        .zip(0..)
        .map(|(&word, number)| Operand::reg_fixed_def(word, PReg::new(number, GENERAL)))
        .fold(inst, Inst::with)
}

fn compare_and_swap_pair(pointer: Arg, old: &[VReg], operands: &[Parts]) -> Inst {
    let [expected, wanted] = [&operands[0], &operands[1]];
    let compared = Inst::new(LDREXD, &[pointer]).then(CMP, &[physical(0), read(expected[0])]);
    let compared = compared.then(CMP.when(cc::EQ), &[physical(1), read(expected[1])]);
    let stored = wanted.iter().zip(2..).map(|(&word, number)| Operand::reg_fixed_use(word, PReg::new(number, GENERAL)));
    with_pair(stored.fold(store_if_equal(compared, STREXD, &[STATUS, pointer]), Inst::with), old)
}

fn store_if_equal(compared: Inst, store: Opcode, args: &[Arg]) -> Inst {
    // Past this branch, the store, its test and the branch back.
    retrying(compared.then(B.when(cc::NE).reaching(16), &[]).then(store, args)).then(CLREX, &[])
}
