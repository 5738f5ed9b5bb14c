//! Atomics and fences. ARMv8.0 has only exclusive loads and stores, so each update is a loop.

use lanewise_kir::{AtomicOp, Effects, InstData, Op, Ordering, Scope};
use lanewise_machine::Select;
use regalloc2::{Operand, VReg};
use smallvec::smallvec;

use super::Selector;
use crate::inst::{GENERAL, Inst};
use crate::isa::opcodes::*;
use crate::isa::{At, Condition, Opcode, Size};
use crate::registers::SCRATCH;

const NEW: u8 = SCRATCH[0];
const FAILED: u8 = SCRATCH[1];

impl Selector<'_> {
    pub(super) fn atomic(&mut self, data: &InstData) -> Option<()> {
        let (op, ordering) = match data.op {
            Op::Atomic(op, ordering, _) => (op, ordering),
            Op::Fence(ordering, Scope::Device | Scope::System) if ordering != Ordering::Relaxed => {
                self.push(Inst::new(DMB).with_effects(Effects::Writes));
                return Some(());
            }
            _ => return Some(()),
        };
        let size = Size::of_bytes(self.func.ty(data.results().next().unwrap_or_else(|| data.args[1])).bytes());
        let args: Vec<VReg> = data.args.iter().map(|&arg| self.register(arg)).collect();
        let old = self.fresh(GENERAL);
        let inst = match op {
            AtomicOp::Load => Inst::new(LDAR.sized(size)).giving(old).sources(&args),
            AtomicOp::Store => Inst::new(STLR.sized(size)).reading(At::D, args[1]).sources(&args[..1]),
            _ => self.update(op, ordering, size, &args, old)?,
        };
        self.push(inst.with_effects(Effects::Writes));
        data.results().for_each(|result| self.parts[result] = smallvec![old]);
        Some(())
    }

    fn update(&mut self, op: AtomicOp, ordering: Ordering, size: Size, args: &[VReg], old: VReg) -> Option<Inst> {
        let [load, store] = if ordering == Ordering::Relaxed { [LDXR, STXR] } else { [LDAXR, STLXR] };
        let store = store.sized(size).register(At::M, FAILED);
        // A second round reads the arguments again.
        let old = Operand::reg_def_at_start(old);
        let loaded = Inst::new(load.sized(size)).with(At::D, old).reading(At::N, args[0]);
        let combined = |opcode: Opcode| {
            let inst = loaded.clone().then(opcode.sized(size).register(At::D, NEW));
            inst.with(At::N, old).reading(At::M, args[1]).then(store.register(At::D, NEW))
        };
        let stored = match op {
            AtomicOp::Swap => loaded.then(store).reading(At::D, args[1]),
            AtomicOp::CompareSwap => {
                let expected = self.general_op(UBFM.bit_field(Size::D, 0, 0, size.bits()), &args[1..2]);
                let compared = loaded.then(CMP.sized(size)).with(At::N, old).reading(At::M, expected);
                compared.then(B_IF.condition(Condition::NE).reaching(3)?).then(store).reading(At::D, args[2])
            }
            AtomicOp::Add => combined(ADD),
            AtomicOp::Sub => combined(SUB),
            AtomicOp::And => combined(AND),
            AtomicOp::Or => combined(ORR),
            AtomicOp::Xor => combined(EOR),
            _ => return None,
        };
        let retry = CBNZ.register(At::D, FAILED).reaching(-(stored.steps.len() as i64))?;
        Some(stored.reading(At::N, args[0]).then(retry))
    }
}
