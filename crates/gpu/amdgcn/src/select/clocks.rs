//! The two clocks: the shader's cycles, and real time.

use lanewise_base::Result;
use lanewise_gcn_isa::{Inst, Op, Op::*, Operand};

use super::Selector;
use super::words::ZERO;
use crate::hardware::Hardware;
use crate::mir::{Arg, File, Node, Role};

const CYCLES_LOW: i32 = 29;
const CYCLES_HIGH: i32 = 30;
/// Stands where a source's code would.
const MESSAGE_REAL_TIME: Arg = Arg::Fixed(Operand::new(131, 1));

impl Selector<'_> {
    /// The low `bits` of a hardware register.
    fn hardware_register(&mut self, number: i32, bits: i32) -> Arg {
        let result = self.code.temp(File::Scalar, 1);
        let field = ((bits - 1) << 11 | number) as i16;
        self.emit(Node::new(Role::Effect, Inst::with_imm(s_getreg_b32, field.into()), &[result], &[]))
    }

    fn time(&mut self, op: Op, sources: &[Arg]) -> Result<Arg> {
        if !self.has(op) {
            return Err(self.lacking("this clock"));
        }
        let result = self.code.temp(File::Scalar, 2);
        Ok(self.emit(Node::new(Role::Effect, Inst::new(op), &[result], sources)))
    }

    pub(super) fn cycles(&mut self) -> Result<Arg> {
        if self.has(s_memtime) {
            return self.time(s_memtime, &[]);
        }
        if !self.isa.has(Hardware::WideCycleCounter) {
            let low = self.hardware_register(CYCLES_LOW, 20);
            return Ok(self.tuple(File::Scalar, &[low, ZERO]));
        }
        // If the high half changed meanwhile, the low one passed zero, and that moment will do.
        let [before, low, high] = [CYCLES_HIGH, CYCLES_LOW, CYCLES_HIGH].map(|half| self.hardware_register(half, 32));
        let test = self.scalar_node(s_cmp_eq_u32, &[before.into(), high.into()]);
        let choice = self.scalar_node(s_cselect_b32, &[low.into(), ZERO.into()]);
        self.push(test);
        let low = self.emit(choice);
        Ok(self.tuple(File::Scalar, &[low, high]))
    }

    pub(super) fn real_time(&mut self) -> Result<Arg> {
        if self.has(s_sendmsg_rtn_b64) {
            self.time(s_sendmsg_rtn_b64, &[MESSAGE_REAL_TIME])
        } else {
            self.time(s_memrealtime, &[])
        }
    }
}
