//! Parameters, results and calls, by the procedure call standard.

use lanewise_kir::{Effects, FuncId, InstData, Type, Value};
use lanewise_machine::{Convention, Flow, Instruction, Select, Symbol};
use regalloc2::{Operand, PReg};
use smallvec::smallvec;

use super::{Selector, class_of};
use crate::inst::{Address, Base, GENERAL, Inst};
use crate::isa::Size;
use crate::isa::opcodes::{BL, UBFM};
use crate::registers::{ARGUMENTS, destroyed_by_inner_call, destroyed_by_platform_call};

const STACK_WORD: i64 = 8;

enum Passed {
    In(PReg),
    /// At this offset.
    OnStack(i64),
}

/// Where each argument or result goes.
fn places(types: impl Iterator<Item = Type>) -> impl Iterator<Item = Passed> {
    let mut general = ARGUMENTS;
    let mut floats = ARGUMENTS;
    let mut stack_bytes = 0;
    types.map(move |ty| match if ty.is_float() { floats.next() } else { general.next() } {
        Some(number) => Passed::In(PReg::new(number.into(), class_of(ty))),
        None => {
            stack_bytes += STACK_WORD;
            Passed::OnStack(stack_bytes - STACK_WORD)
        }
    })
}

impl Selector<'_> {
    pub(super) fn receive(&mut self) {
        let func = self.func;
        let mut in_registers = Inst::empty().with_effects(Effects::Writes);
        let mut on_stack = Vec::new();
        for (&param, place) in func.params().iter().zip(places(func.params().iter().map(|&param| func.ty(param)))) {
            match place {
                Passed::In(register) => {
                    in_registers = in_registers.implicit(Operand::reg_fixed_def(self.parts[param][0], register))
                }
                Passed::OnStack(offset) => on_stack.push((param, offset)),
            }
        }
        self.push(in_registers);
        for (param, offset) in on_stack {
            self.parts[param] =
                smallvec![self.load(class_of(func.ty(param)), Size::D, Address::of(Base::Received, offset))];
        }
    }

    pub(super) fn give_back(&mut self, values: &[Value]) {
        let func = self.func;
        let mut inst = Inst::of_flow(Flow::Return);
        for (&value, place) in values.iter().zip(places(values.iter().map(|&value| func.ty(value)))) {
            let Passed::In(register) = place else { unreachable!("a function gives at most one number") };
            inst = inst.implicit(Operand::reg_fixed_use(self.register(value), register));
        }
        self.push(inst);
    }

    pub(super) fn call(&mut self, id: FuncId, data: &InstData) -> Option<()> {
        let func = self.func;
        if data.args.iter().copied().chain(data.results()).any(|value| func.ty(value).is_wide()) {
            return None;
        }
        let mut inst = Inst::new(BL).naming(Symbol::Function(id)).with_effects(Effects::Writes);
        inst.clobbers = match self.program.convention {
            Convention::Platform => destroyed_by_platform_call(),
            Convention::Kernel | Convention::Inner => destroyed_by_inner_call(),
        };
        for (&arg, place) in data.args.iter().zip(places(data.args.iter().map(|&arg| func.ty(arg)))) {
            let source = self.register(arg);
            match place {
                Passed::In(register) => inst = inst.implicit(Operand::reg_fixed_use(source, register)),
                Passed::OnStack(offset) => {
                    self.store(source, Size::D, Address::of(Base::Passed, offset));
                    self.program.stack_argument_bytes =
                        self.program.stack_argument_bytes.max((offset + STACK_WORD) as u32);
                }
            }
        }
        for (result, place) in data.results().zip(places(data.results().map(|result| func.ty(result)))) {
            let Passed::In(register) = place else { return None };
            self.parts[result] = self.fresh_parts(func.ty(result));
            inst.clobbers.remove(register);
            inst = inst.implicit(Operand::reg_fixed_def(self.parts[result][0], register));
        }
        self.push(inst);
        // A callee may leave anything above the bit.
        for result in data.results().filter(|&result| func.ty(result).is_bool()) {
            let given = self.parts[result][0];
            self.parts[result] = smallvec![
                self.define(GENERAL, |bit| Inst::new(UBFM.bit_field(Size::S, 0, 0, 1)).giving(bit).sources(&[given]))
            ];
        }
        Some(())
    }
}
