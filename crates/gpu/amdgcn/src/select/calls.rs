//! Values in registers across function borders: the parameters of shaders and callable functions, returns and calls.

use std::ops::Range;

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Flags, Inst, Op, Op::*, Operand};
use lanewise_kir::{FuncId, InstData, Type, Value};

use super::operands::LITERAL;
use super::prologue::{PASSED_INPUTS, Received};
use super::words::ZERO;
use super::{Input, Selector, Val};
use crate::allocate::frame_access;
use crate::mir::{Arg, File, Frame, Node, Reference, Role, STACK_POINTER};
use crate::{Convention, Parameter, Stage};

/// A callable function takes this many VGPRs of arguments, and the rest on the stack.
const ARGUMENT_VGPRS: u16 = 31;
const ARGUMENT_SGPRS: Range<u16> = 16..30;
const RESULT_VGPRS: usize = 32;
const STACK_ARGUMENT_BYTES: u32 = 4096;

#[derive(Clone, Copy)]
enum Place {
    Register(u16),
    Stack(u32),
}

/// Hands out places in order.
struct Places {
    sgprs: Range<u16>,
    vgprs: Range<u16>,
    /// None for a shader.
    stack: Option<u32>,
}

impl Places {
    fn new(convention: Convention) -> Places {
        let is_callable = convention == Convention::Callable;
        let (sgprs, vgprs) = if is_callable { (ARGUMENT_SGPRS, ARGUMENT_VGPRS) } else { (0..44, 136) };
        Places { sgprs, vgprs: Operand::VGPR..Operand::VGPR + vgprs, stack: is_callable.then_some(0) }
    }

    fn on_stack(&mut self, bytes: u32, align: u32) -> Result<u32> {
        let end = self
            .stack
            .as_mut()
            .ok_or_else(|| Diagnostic::limit("a shader takes and gives at most 44 SGPRs and 136 VGPRs"))?;
        let start = end.next_multiple_of(align.max(4));
        *end = start.saturating_add(bytes).min(2 * STACK_ARGUMENT_BYTES).next_multiple_of(4);
        if *end > STACK_ARGUMENT_BYTES {
            Err(Diagnostic::limit("a function takes at most 4 KiB of arguments on the stack"))
        } else {
            Ok(start)
        }
    }

    fn next(&mut self, in_sgprs: bool) -> Result<Place> {
        let register = match in_sgprs {
            true => self.sgprs.next().or_else(|| self.stack.and_then(|_| self.vgprs.next())),
            false => self.vgprs.next(),
        };
        register.map_or_else(|| self.on_stack(4, 4).map(Place::Stack), |code| Ok(Place::Register(code)))
    }
}

fn check_result_size(registers: usize) -> Result<()> {
    if registers > RESULT_VGPRS { Err(Diagnostic::unsupported("a result of more than 32 registers")) } else { Ok(()) }
}

impl Selector<'_> {
    fn packs_halves(&self, parameter: &Parameter, ty: Type) -> bool {
        parameter.is_vector && ty.bits() == 16 && self.isa.has(Feature::HalfArithmetic)
    }

    fn registers_of(&mut self, parameter: &Parameter, values: &[Value]) -> Vec<Arg> {
        if values.first().is_some_and(|&first| self.packs_halves(parameter, self.func.ty(first))) {
            return self.packed(values);
        }
        let one = |&value: &Value| match self.func.ty(value) {
            ty if ty.is_int() && ty.bits() < 32 => self.extended(value, parameter.signed).into(),
            _ => self.whole(value),
        };
        values.iter().map(one).flat_map(Val::parts).collect()
    }

    /// Defines `values` from the registers that `next` gives.
    fn define_from_registers(
        &mut self,
        parameter: &Parameter,
        values: &[Value],
        mut next: impl FnMut(&mut Self) -> Result<Arg>,
    ) -> Result<()> {
        let mut register = Arg::None;
        for (index, &value) in values.iter().enumerate() {
            let ty = self.func.ty(value);
            let is_upper_half = self.packs_halves(parameter, ty) && index % 2 == 1;
            if !is_upper_half {
                register = next(self)?;
            }
            let val = match ty.bits() {
                64 => Val::pair(register, next(self)?),
                _ => self.assemble(&[(0, 4, register)], 2 * u32::from(is_upper_half), ty),
            };
            self.define(value, val);
        }
        Ok(())
    }

    fn stack_access(&mut self, register: Arg, offset: u32, stores: bool) {
        self.push(frame_access(&Frame { base: STACK_POINTER, ..self.code.frame }, register, Arg::None, offset, stores));
    }

    /// The pixel inputs that get registers: those in use or asked for, and at least one way to interpolate.
    fn pixel_inputs(&self) -> Option<u32> {
        let entry = self.job.entry;
        let mut params = self.func.params().iter();
        let used = entry
            .parameters
            .iter()
            .map(|x| (x, params.by_ref().take(x.parts.len()).filter(|&&x| self.use_counts[x] > 0).count() > 0));
        let slots = used.filter(|(parameter, _)| !parameter.in_sgprs).take(16).enumerate();
        let inputs = slots.fold(entry.kept_pixel_inputs, |inputs, (slot, (_, used))| inputs | u32::from(used) << slot);
        // The position's w needs a perspective mode.
        let lacks_mode = inputs & 0x7f == 0 || inputs & 0xf == 0 && inputs >> 11 & 1 != 0;
        (entry.convention == Convention::Shader(Stage::Pixel)).then_some(inputs | u32::from(lacks_mode))
    }

    pub(super) fn receive_registers(&mut self) -> Result<Received> {
        let entry = self.job.entry;
        let mut params = self.func.params();
        let mut received = Received::default();
        let mut places = Places::new(entry.convention);
        let pixel_inputs = self.pixel_inputs();
        let mut slot = 0;
        for parameter in &entry.parameters {
            let values = params.split_off(..parameter.parts.len()).expect("each part is a parameter");
            if parameter.by_reference {
                let base = self.stack_address();
                let offset = places.on_stack(parameter.size, parameter.align)?;
                let address = self.add(base, Arg::Const(offset));
                self.define(
                    values[0],
                    Val::pair(address, if self.func.ty(values[0]).bits() == 64 { ZERO } else { Arg::None }),
                );
                continue;
            }
            if let Some(inputs) = pixel_inputs.filter(|_| !parameter.in_sgprs) {
                slot += 1;
                if slot <= 16 && inputs >> (slot - 1) & 1 == 0 {
                    continue;
                }
            }
            self.define_from_registers(parameter, values, |this| {
                let place = places.next(parameter.in_sgprs)?;
                let temp = this.code.temp(
                    if matches!(place, Place::Register(..Operand::VGPR)) { File::Scalar } else { File::Vector },
                    1,
                );
                match place {
                    Place::Register(code) => received.arrivals.push((temp, code)),
                    Place::Stack(offset) => this.stack_access(temp, offset, false),
                }
                Ok(temp)
            })?;
            // The first interpolation mode fills two registers, whatever stands for it.
            if slot == 1 && !parameter.in_sgprs {
                places.vgprs.start = places.vgprs.start.max(Operand::VGPR + 2);
            }
        }
        self.interface.pixel_inputs = pixel_inputs.unwrap_or(0);
        self.code.frame.bytes = places.stack.unwrap_or(0);
        received.sgprs = places.sgprs.start;
        Ok(received)
    }

    fn pin(&mut self, placed: &[(Arg, u16)]) -> Vec<Arg> {
        let pin = |&(from, code): &(Arg, u16)| {
            let pinned = self.code.pinned(code, from.dwords());
            self.copy(pinned, from.parts());
            pinned
        };
        placed.iter().map(pin).collect()
    }

    pub(super) fn leave(&mut self, values: &[Value]) -> Result<()> {
        let entry = self.job.entry;
        let func = self.func;
        if self.code.is_callable {
            let registers = self.registers_of(&entry.result, values);
            check_result_size(registers.len())?;
            let address = self.input(Input::ReturnAddress)?;
            let placed: Vec<_> =
                [(address, 30)].into_iter().chain(registers.into_iter().zip(Operand::VGPR..)).collect();
            let pinned = self.pin(&placed);
            self.effect(Inst::new(s_setpc_b64), &[], &pinned);
        } else if values.is_empty() {
            self.effect(Inst::new(s_endpgm), &[], &[]);
        } else {
            // A shader with results runs on into the code that the driver appends. Integers go in SGPRs.
            let mut places = Places::new(entry.convention);
            let mut placed = Vec::new();
            for run in values.chunk_by(|&a, &b| func.ty(a) == func.ty(b)) {
                for register in self.registers_of(&entry.result, run) {
                    if let Place::Register(code) = places.next(!func.ty(run[0]).is_float())? {
                        placed.push((register, code));
                    }
                }
            }
            if let Some(live) = self.live_lanes {
                self.update_mask(s_and_b32, self.exec(), &[self.exec(), live]);
            }
            // The SGPRs come last, since they may replace the scratch resource.
            placed.sort_by_key(|&(_, code)| code < Operand::VGPR);
            let pinned = self.pin(&placed);
            self.wait_for_all();
            self.push(Node::marker(&[], &pinned));
        }
        Ok(())
    }

    /// A callable function's own frame lies at the stack pointer, so it moves that only for the time of a call.
    fn move_stack(&mut self, op: Op) {
        if self.code.is_callable {
            let node = Node::new(Role::Effect, Inst::new(op), &[STACK_POINTER], &[STACK_POINTER, LITERAL]);
            self.push(Node { reference: Reference::FrameSize, ..node });
        }
    }

    /// Stores an argument where the callee's frame will begin.
    fn pass_on_stack(&mut self, register: Arg, offset: u32) {
        let register = self.mutable_copy(File::Vector, &[register]);
        self.code.info(register).spillable = false;
        self.move_stack(s_add_i32);
        self.stack_access(register, offset, true);
        self.move_stack(s_sub_i32);
    }

    pub(super) fn call(&mut self, callee: FuncId, data: &InstData) -> Result<()> {
        let name = &self.job.module.functions[callee].name;
        let signature =
            self.job.entries.iter().find(|entry| entry.function == callee && entry.convention == Convention::Callable);
        let signature = signature
            .ok_or_else(|| Diagnostic::unsupported(format!("a call of `{name}`, which is no callable function")))?;
        self.code.has_calls = true;
        self.scratch_resource();
        let mut places = Places::new(Convention::Callable);
        let mut placed = Vec::new();
        let mut args = &data.args[..];
        for parameter in &signature.parameters {
            let values = args.split_off(..parameter.parts.len()).expect("lowering has checked the call's types");
            if parameter.by_reference {
                let start = places.on_stack(parameter.size, parameter.align)?;
                for offset in (0..parameter.size).step_by(4) {
                    let (.., register) = self.load_piece(values[0], (offset, 4), Role::Load, Flags::NONE)?;
                    self.pass_on_stack(register, start + offset);
                }
                continue;
            }
            for register in self.registers_of(parameter, values) {
                match places.next(parameter.in_sgprs)? {
                    Place::Register(code) => placed.push((register, code)),
                    Place::Stack(offset) => self.pass_on_stack(register, offset),
                }
            }
        }
        if !matches!(self.job.entry.convention, Convention::Shader(_)) {
            for (input, code) in PASSED_INPUTS {
                // Asking for it makes the dispatcher provide it, wherever that is.
                let value = self.input(input)?;
                placed.extend((!self.is_in_trap_register(input)).then_some((value, code)));
            }
        }
        placed.insert(0, (self.symbol_address(name), 30));
        let sources = self.pin(&placed);
        let mut results = vec![self.code.pinned(30, 2)];
        let values: Vec<Value> = data.results().collect();
        let count = self.result_registers(&signature.result, &values);
        check_result_size(count)?;
        results.extend((Operand::VGPR..).take(count).map(|code| self.code.pinned(code, 1)));
        self.move_stack(s_add_i32);
        self.push(Node::new(Role::Call, Inst::new(s_swappc_b64), &results, &sources));
        self.move_stack(s_sub_i32);
        self.open_lds();
        self.settled = false;
        self.cache.forget_all();
        let copies: Vec<Arg> = results[1..].iter().map(|&result| self.mutable_copy(File::Vector, &[result])).collect();
        let mut copies = copies.into_iter();
        self.define_from_registers(&signature.result, &values, |_| Ok(copies.next().expect("one for each register")))
    }

    fn result_registers(&self, result: &Parameter, values: &[Value]) -> usize {
        let halves = |&value: &Value| match self.func.ty(value) {
            ty if self.packs_halves(result, ty) => 1,
            ty => 2 * ty.bytes().div_ceil(4) as usize,
        };
        values.iter().map(halves).sum::<usize>().div_ceil(2)
    }
}
