//! The way in for every instruction of a body, and those that LLVM has too. What has no rule here goes on to `memory`.

use BinaryOp::*;

use super::function::Outcome;
use super::*;

impl Reader<'_> {
    pub(super) fn operation(&mut self, instruction: &Words) -> Outcome {
        let opcode = instruction.opcode;
        let ids = instruction.operands;
        let ty = if instruction.result_type == 0 { Type::VOID } else { self.ty(instruction.result_type)? };
        let is_plain = !matches!(self.module.types[ty], TypeKind::Target { .. });
        if is_plain
            && let &[left, right] = ids
            && let Some(op) = self.binary_operation(opcode)
        {
            let left = self.value(left)?;
            let mut right = self.value(right)?;
            if matches!(op, Op::Binary(Shl | LShr | AShr)) && self.type_of(right) != ty {
                right = match self.module.as_int(right).filter(|_| self.module.types.int_bits(ty).is_some()) {
                    Some(amount) => self.module.int(ty, amount as i64).into(),
                    None => self.b().resize(right, ty, false),
                };
            }
            let operands = [left, right].map(|value| {
                if matches!(opcode, Spv::PtrEqual | Spv::PtrNotEqual) {
                    self.b().cast(CastOp::PtrToInt, value, Type::I64)
                } else {
                    value
                }
            });
            if self.has(Quirk::FoldsConstants)
                && matches!(op, Op::Binary(_))
                && let [Value::Const(left), Value::Const(right)] = operands
                && operands.iter().all(|&operand| self.type_of(operand) == ty)
                && let Some(folded) = lanewise_llvm_io::fold(&mut self.module, &op, ty, &[left, right])
            {
                return Ok(Some(folded.into()));
            }
            return Ok(Some(self.b().op(op, &operands)));
        }
        match self.control(opcode, ids, ty)? {
            None => self.memory(instruction, ty),
            done => Ok(done),
        }
    }

    /// LLVM's instruction for one that takes two values as they are.
    fn binary_operation(&self, opcode: Spv) -> Option<Op> {
        match opcode {
            Spv::LogicalAnd => Some(Op::Binary(And)),
            Spv::LogicalOr => Some(Op::Binary(Or)),
            Spv::LogicalEqual | Spv::LogicalNotEqual => table::left(&table::TRUTH_PREDICATES, opcode).map(Op::ICmp),
            Spv::PtrEqual | Spv::PtrNotEqual => table::left(&table::POINTER_PREDICATES, opcode).map(Op::ICmp),
            Spv::Ordered | Spv::Unordered | Spv::LessOrGreater if self.has(Quirk::CallsOrderingTests) => None,
            _ => table::left(&table::BINARY, opcode)
                .map(Op::Binary)
                .or_else(|| table::left(&table::INT_PREDICATES, opcode).map(Op::ICmp))
                .or_else(|| table::left(&table::FLOAT_PREDICATES, opcode).map(Op::FCmp)),
        }
    }

    fn control(&mut self, opcode: Spv, ids: &[u32], ty: Type) -> Outcome {
        let (op, operands) = match (opcode, ids) {
            (Spv::Return, _) => (Op::Ret, Operands::new()),
            (Spv::ReturnValue, [_]) => (Op::Ret, self.values(ids)?),
            (Spv::Unreachable, _) => (Op::Unreachable, Operands::new()),
            (Spv::Branch, &[target]) => (Op::Br, Operands::from_slice(&[self.label(target)?])),
            (Spv::BranchConditional, &[condition, first, second, ..]) => {
                (Op::Br, [self.value(condition)?, self.label(first)?, self.label(second)?].into())
            }
            (Spv::Switch, [selector, default, cases @ ..]) => {
                let mut operands = Operands::from_slice(&[self.value(*selector)?, self.label(*default)?]);
                let ty = self.type_of(operands[0]);
                let Some(bits) = self.module.types.int_bits(ty) else { return invalid("a switch needs an integer") };
                for case in cases.chunks_exact(1 + bits.div_ceil(32) as usize) {
                    let value = if bits > 32 { u64::from(case[1]) << 32 } else { 0 } | u64::from(case[0]);
                    operands.extend([self.module.int(ty, value as i64).into(), self.label(case[case.len() - 1])?]);
                }
                (Op::Switch, operands)
            }
            (Spv::Phi, _) => {
                let mut operands = Operands::new();
                for pair in ids.chunks_exact(2) {
                    // A value that takes an instruction to make is made in the predecessor.
                    let label = self.label(pair[1])?;
                    let here = self.block;
                    self.block = if self.definition(pair[0])?.opcode == Spv::ConstantSampler {
                        self.function.layout[0]
                    } else {
                        here
                    };
                    let terminator =
                        if self.block == here { None } else { self.function.blocks[self.block].insts.pop() };
                    operands.extend([self.value(pair[0])?, label]);
                    self.function.blocks[self.block].insts.extend(terminator);
                    self.block = here;
                }
                (Op::Phi, operands)
            }
            (Spv::FunctionCall, [callee, arguments @ ..]) => {
                let callee = self.constant(*callee).map(|address| self.module.global_behind(address))?;
                let Some(callee) = callee.filter(|&id| self.module[id].as_function().is_some()) else {
                    return invalid("a call needs a function");
                };
                let arguments = self.values(arguments)?;
                return Ok(Some(self.call(callee, &arguments)));
            }
            _ => return Ok(None),
        };
        Ok(Some(self.b().typed(op, ty, &operands)))
    }

    /// The call repeats the function's attributes.
    pub(super) fn call(&mut self, callee: GlobalId, arguments: &[Value]) -> Value {
        let mut call = self.module.call(callee, arguments);
        let is_helper = self.module[callee].name.starts_with("spirv.llvm_")
            && !self.module[callee].name.starts_with("spirv.llvm_mem");
        if let Some((call, function)) = call.op.as_call_mut().zip(self.module[callee].as_function()) {
            (call.convention, call.attributes) =
                if is_helper { Default::default() } else { (function.convention, function.attributes) };
        }
        let location = self.location.or(self.debug.fallback);
        Builder { location, ..self.b() }.push(call)
    }

    /// An intrinsic that is overloaded on the types of the arguments in `overloads`.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        overloads: std::ops::Range<usize>,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let plain = |reader: &mut Self, value: Value| match reader.module.types.address_space(reader.type_of(value)) {
            Some(space) if !reader.has(Quirk::TypedPointers) => reader.module.types.pointer(None, space),
            _ => reader.type_of(value),
        };
        let types: Vec<Type> = arguments.iter().map(|&value| plain(self, value)).collect();
        let name = self.module.intrinsic_name(name, &types[overloads]);
        let signature = self.module.types.function(result, types);
        let callee = *self
            .declared
            .entry((name, signature))
            .or_insert_with_key(|(name, _)| self.module.add_function(name.as_str(), signature));
        self.b().call(callee, arguments)
    }
}
