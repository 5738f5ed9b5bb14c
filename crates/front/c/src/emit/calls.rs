//! Calls, and the `__builtin_` functions that are LLVM's intrinsics or instructions.

use lanewise_llvm::{self as llvm, Access, Align, AttributeList, Flags, Instruction, Op, Ordering, SyncScope, Value};

use super::Form;
use super::function::Body;
use super::places::Address;
use super::types::Passing;
use crate::tree::{Expr, ExprId, ExprKind, Intrinsic, List, Traits};
use crate::types::Ty;

/// What OpenCL C allows `sqrt`, in units of the last place.
const SQRT_ERROR: f32 = 3.0;

impl Body<'_, '_> {
    pub fn set_call_attributes(&mut self, call: Value, list: AttributeList) {
        let attributes = self.e.module.attributes.intern(list);
        if let Some(call) = call.as_inst().and_then(|inst| self.function[inst].op.as_call_mut()) {
            call.attributes = attributes;
        }
    }

    fn argument(&mut self, id: ExprId) -> Value {
        let ty = self.program[id].ty;
        match self.e.passing(ty) {
            Passing::Value => self.value(id),
            Passing::Unwrapped(inner) => {
                let address = self.aggregate(id);
                self.load(address, inner)
            }
            Passing::Memory => {
                let address = self.aggregate(id);
                let is_private = self.e.module.type_of(&self.function, address.pointer) == llvm::Type::PTR;
                let volatility = self.volatility_of(id);
                if is_private && address.align >= self.program.types.align(ty) && volatility.is_empty() {
                    return address.pointer;
                }
                let copy = self.temporary(ty);
                self.copy(copy, address, ty.with(volatility));
                copy.pointer
            }
        }
    }

    /// For an aggregate, the result is the address of a temporary.
    pub fn call(&mut self, id: ExprId, callee: ExprId, arguments: List) -> Value {
        let Expr { ty, at, .. } = self.program[id];
        let named = if let ExprKind::Function(function) = self.program[callee].kind { Some(function) } else { None };
        let stated = self.program.types.pointee(self.program[callee].ty).unwrap_or(self.program[callee].ty);
        let (signature, mut attributes) = self.e.interface(stated);
        let (target, convention) = match named {
            Some(function) => {
                let global = self.e.function(function, Form::Callable);
                let global = &self.e.module[global];
                (global.address.into(), global.as_function().map(|function| function.convention).unwrap_or_default())
            }
            None => (self.value(callee), self.e.plain_convention()),
        };
        let passing = self.e.passing(ty);
        let result = (!matches!(passing, Passing::Value)).then(|| self.temporary(ty));
        let mut operands = vec![target];
        operands.extend(result.filter(|_| matches!(passing, Passing::Memory)).map(|result| result.pointer));
        for &argument in &self.program[arguments] {
            if operands.len() > attributes.parameters.len() {
                attributes.parameters.push(self.e.parameter(self.program[argument].ty).1);
            }
            operands.push(self.argument(argument));
        }
        self.at = at;
        let call = llvm::Call {
            signature,
            attributes: self.e.module.attributes.intern(attributes),
            convention,
            tail: llvm::TailKind::None,
            argument_count: operands.len() as u32 - 1,
            bundles: Vec::new(),
        };
        let returned = self.e.module.types.signature(signature).map_or(llvm::Type::VOID, |signature| signature.result);
        let instruction =
            Instruction::new(Op::Call(Box::new(call)), returned, operands).with_flags(self.float_flags(ty));
        let value = self.b().push(instruction);
        let function = named.map(|function| &self.program.functions[function]);
        if function.is_some_and(|function| {
            function.traits.contains(Traits::BUILT_IN) && self.e.unit.name(function.name) == "sqrt"
        }) {
            self.allow_error(value, ty, SQRT_ERROR);
        }
        if let (Passing::Unwrapped(inner), Some(result)) = (passing, result) {
            self.store(value, result, inner);
        }
        result.map_or(value, |result| result.pointer)
    }

    /// SPIR makes a sampler of its bits with a call.
    pub fn sampler(&mut self, bits: u128) -> Value {
        const NAME: &str = "__translate_sampler_initializer";
        let module = &mut self.e.module;
        let callee = module.find(NAME).unwrap_or_else(|| {
            let sampler = llvm::OpenClType::Sampler.as_target(&mut module.types);
            let signature = module.types.function(sampler, vec![llvm::Type::I32]);
            let callee = module.add_function(NAME, signature);
            module[callee].as_function_mut().expect("it is a function").convention = llvm::CallingConvention::SPIR_FUNC;
            callee
        });
        let bits = module.int(llvm::Type::I32, bits as i64).into();
        self.b().call(callee, &[bits])
    }

    pub fn intrinsic(&mut self, id: ExprId, intrinsic: Intrinsic, operands: List) -> Value {
        let Expr { ty, at, .. } = self.program[id];
        let operands = &self.program[operands];
        let values: Vec<Value> = operands.iter().map(|&operand| self.value(operand)).collect();
        self.at = at;
        let result = self.e.value_type(ty);
        let access = Access {
            align: Align::from_bytes(self.program.types.align(ty)),
            ordering: Ordering::SeqCst,
            scope: SyncScope::SYSTEM,
        };
        // The counts of zeros are defined for zero too.
        let is_undefined_for_zero = self.e.module.int(llvm::Type::I1, 0).into();
        let (name, arguments) = match intrinsic {
            Intrinsic::LeadingZeros => ("ctlz", vec![values[0], is_undefined_for_zero]),
            Intrinsic::TrailingZeros => ("cttz", vec![values[0], is_undefined_for_zero]),
            Intrinsic::CountOnes => ("ctpop", values),
            Intrinsic::SwapBytes => ("bswap", values),
            Intrinsic::ReverseBits => ("bitreverse", values),
            Intrinsic::RotateLeft => ("fshl", vec![values[0], values[0], values[1]]),
            Intrinsic::RotateRight => ("fshr", vec![values[0], values[0], values[1]]),
            Intrinsic::Copy => return self.on_memory("memcpy", &values),
            Intrinsic::Move => return self.on_memory("memmove", &values),
            Intrinsic::Fill => return self.on_memory("memset", &values),
            Intrinsic::Trap => return self.b().intrinsic("trap", &[], result, &[]),
            Intrinsic::Unreachable => return self.terminate(Op::Unreachable, &[]),
            Intrinsic::Fence => return self.b().typed(Op::Fence(Ordering::SeqCst, SyncScope::SYSTEM), result, &[]),
            Intrinsic::Atomic(op) => return self.b().typed(Op::AtomicRmw(op, access), result, &values),
            Intrinsic::CompareSwap => {
                let pair = self.b().op(Op::CmpXchg { access, failure: Ordering::SeqCst }, &values);
                return self.b().typed(Op::ExtractValue([0].into()), result, &[pair]);
            }
            Intrinsic::Shuffle => {
                let lane = |&pick: &ExprId| u32::try_from(self.program.number(pick)?).ok();
                let mask: Vec<Option<u32>> = operands[2..].iter().map(lane).collect();
                return self.b().shuffle(values[0], values[1], &mask);
            }
        };
        self.b().intrinsic(name, &[result], result, &arguments)
    }

    fn on_memory(&mut self, name: &str, values: &[Value]) -> Value {
        let [to, from] =
            [values[0], values[1]].map(|pointer| Address { pointer, align: self.program.types.align(Ty::VOID) });
        self.memory_intrinsic(name, to, from, values[2], Flags::NONE);
        values[0]
    }
}
