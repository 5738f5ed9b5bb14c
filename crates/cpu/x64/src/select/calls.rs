//! Parameters, calls and results, as System V passes numbers and pointers.

use lanewise_kir::{FuncId, InstData, Type, Value};
use lanewise_machine::{Flow, Instruction, Select};
use regalloc2::{Operand, PReg};
use smallvec::smallvec;

use super::Selector;
use crate::inst::{ARGUMENT_REGISTERS, Address, Base, GPR, Inst, RAX, VECTOR, XMM0};
use crate::opcodes::*;

const FLOAT_ARGUMENTS: usize = 8;

enum Passing {
    In(PReg),
    /// At this offset.
    OnStack(i32),
}

impl Selector<'_> {
    fn passings(&self, values: &[Value]) -> Vec<Passing> {
        let mut integers = ARGUMENT_REGISTERS.into_iter().map(|number| PReg::new(number.into(), GPR));
        let mut floats = (0..FLOAT_ARGUMENTS).map(|number| PReg::new(number, VECTOR));
        let mut stack_bytes = 0;
        let passing = |&value: &Value| {
            let register = if self.class_of(self.func.ty(value)) == GPR { integers.next() } else { floats.next() };
            register.map(Passing::In).unwrap_or_else(|| {
                stack_bytes += 8;
                Passing::OnStack(stack_bytes - 8)
            })
        };
        values.iter().map(passing).collect()
    }

    fn result_register(&self, ty: Type) -> PReg {
        if self.class_of(ty) == GPR { RAX } else { XMM0 }
    }

    pub(super) fn receive(&mut self) {
        let params = self.func.params();
        let mut in_registers = Inst::default();
        let mut loads = Vec::new();
        for (&param, passing) in params.iter().zip(self.passings(params)) {
            let register = self.parts[param][0];
            match passing {
                Passing::In(place) => _ = in_registers.add(Operand::reg_fixed_def(register, place)),
                Passing::OnStack(offset) => {
                    let opcode = if register.class() == GPR { MOV.w(true) } else { VMOVUPS.floats(8, false) };
                    loads.push(
                        Inst::new(opcode).reg(Operand::reg_def(register)).rm(Address::of(Base::Received, offset)),
                    );
                }
            }
        }
        self.push(in_registers);
        self.program.insts.extend(loads);
    }

    pub(super) fn give_back(&mut self, values: &[Value]) {
        let mut inst = Inst::of_flow(Flow::Return);
        if let Some(&value) = values.first() {
            inst.add(Operand::reg_fixed_use(self.register(value), self.result_register(self.func.ty(value))));
        }
        self.push(inst);
    }

    pub(super) fn call(&mut self, callee: FuncId, data: &InstData) -> Option<()> {
        if data.results().len() > 1 {
            return None;
        }
        let mut inst = Inst::default();
        for (&arg, passing) in data.args.iter().zip(self.passings(&data.args)) {
            let register = self.register(arg);
            match passing {
                Passing::In(place) => _ = inst.add(Operand::reg_fixed_use(register, place)),
                Passing::OnStack(offset) => {
                    let opcode =
                        if register.class() == GPR { MOV_STORE.w(true) } else { VMOVUPS_STORE.floats(8, false) };
                    self.push(Inst::new(opcode).reg(Operand::reg_use(register)).rm(Address::of(Base::Passed, offset)));
                    self.program.stack_argument_bytes = self.program.stack_argument_bytes.max(offset as u32 + 8);
                }
            }
        }
        let mut clobbers = self.isa.registers().clobbered_by_call(self.program.convention);
        let result = data.results().next().map(|result| {
            let place = self.result_register(self.func.ty(result));
            let register = self.fresh(place.class());
            clobbers.remove(place);
            inst.add(Operand::reg_fixed_def(register, place));
            (result, register)
        });
        self.push(Inst { call: Some(Box::new((callee, clobbers))), ..inst });
        if let Some((result, register)) = result {
            let is_bool = self.func.ty(result).is_bool();
            self.parts[result] =
                smallvec![if is_bool { self.updating_rm(alu_immediate(alu::AND, 1), register) } else { register }];
        }
        Some(())
    }
}
