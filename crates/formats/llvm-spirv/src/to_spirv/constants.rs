//! Constants, each written once, and the opcodes of the operations that constants and instructions share.

use super::*;
use crate::options::requires_extension;

impl Writer<'_> {
    pub(super) fn integer(&mut self, ty: Type, value: u64) -> u32 {
        let id = self.ty(ty);
        let words = [value as u32, (value >> 32) as u32];
        self.out.unique(
            Section::IntegerConstants,
            Spv::Constant,
            id,
            &words[..1 + usize::from(self.module.types.int_bits(ty) > Some(32))],
        )
    }

    pub(super) fn word(&mut self, value: u32) -> u32 {
        self.integer(Type::I32, value.into())
    }

    #[inline]
    pub(super) fn constant(&mut self, constant: Const) -> u32 {
        if self.constants[constant] == 0 {
            self.constants[constant] = self.new_constant(constant);
        }
        self.constants[constant]
    }

    /// A variable cannot be part of a composite, but an operation on its address can.
    fn constituent(&mut self, constant: Const) -> u32 {
        let id = self.constant(constant);
        let is_variable = |global: GlobalId| self.module[global].as_variable().is_some();
        if !matches!(self.module.constants[constant], Constant::Global(global) if is_variable(global))
            || pipe_storage(self.module, constant).is_some()
        {
            return id;
        }
        let pointer = self.module.constants.ty(constant);
        let opcode =
            self.opcode(&Op::gep(Type::I8), Flags::INBOUNDS, pointer, pointer).expect("an address is an access chain");
        let source = (!self.module.typed_pointers).then(|| self.ty(Type::I8));
        let operands: Vec<u32> = [opcode as u32].into_iter().chain(source).chain([id, self.word(0)]).collect();
        let ty = self.ty(pointer);
        self.out.unique(Section::Globals, Spv::SpecConstantOp, ty, &operands)
    }

    fn new_constant(&mut self, constant: Const) -> u32 {
        let module = self.module;
        let own = self.module.constants.ty(constant);
        // A block's literal names its function, but calls never go through that field.
        let is_block = module
            .global_behind(constant)
            .is_some_and(|id| module[id].as_function().is_some() && module[id].name.as_str().contains("_block_invoke"));
        if let Some(id) = pipe_storage(module, constant) {
            return self.constant_pipe_storage(id);
        }
        let (opcode, operands) = match &module.constants[constant] {
            _ if is_block => (Spv::ConstantNull, Vec::new()),
            Constant::Global(id) if module[*id].as_function().is_some() => {
                return self.out.refuse(requires_extension("SPV_INTEL_function_pointers", ""));
            }
            Constant::Global(id) => return self.global(*id),
            Constant::Int(value) if own == Type::I1 => {
                (if *value == 0 { Spv::ConstantFalse } else { Spv::ConstantTrue }, Vec::new())
            }
            Constant::Int(value) => return self.integer(own, *value),
            Constant::Float(bits) => {
                (Spv::Constant, [*bits as u32, (bits >> 32) as u32][..1 + usize::from(own == Type::DOUBLE)].to_vec())
            }
            Constant::Zero => (Spv::ConstantNull, Vec::new()),
            Constant::Undef | Constant::Poison => (Spv::Undef, Vec::new()),
            Constant::Bytes(bytes) => {
                (Spv::ConstantComposite, bytes.iter().map(|&byte| self.integer(Type::I8, byte.into())).collect())
            }
            Constant::Aggregate(elements) => {
                let mut ids: Vec<u32> = elements.iter().map(|&element| self.constituent(element)).collect();
                if let Some((unit, count)) = self.stand_in(own) {
                    if unit != module.types.scalar(own) {
                        return self.out.refuse(Diagnostic::unsupported(
                            "an initializer with lanes that are no whole bytes in SPIR-V",
                        ));
                    }
                    let unit = self.ty(unit);
                    ids.resize(count as usize, self.out.unique(Section::Globals, Spv::ConstantNull, unit, &[]));
                }
                let is_computed = |&element: &Const| {
                    let is_address = matches!(module.constants[element], Constant::Expr { .. } | Constant::Global(_));
                    (is_address && pipe_storage(module, element).is_none()) || self.is_computed[element]
                };
                self.is_computed[constant] = elements.iter().any(is_computed);
                (if self.is_computed[constant] { Spv::SpecConstantComposite } else { Spv::ConstantComposite }, ids)
            }
            Constant::Expr {
                op: op @ (Op::ExtractElement | Op::InsertElement | Op::ShuffleVector), operands, ..
            } => {
                let Some(words) = self.lane_operation(op, operands) else {
                    return self.out.refuse(untranslatable(format_args!("the constant expression {}", op.keyword())));
                };
                (Spv::SpecConstantOp, words)
            }
            Constant::Expr { op, flags, operands } => {
                let Some(opcode) = self.opcode(op, *flags, module.constants.ty(operands[0]), own) else {
                    return self.out.refuse(untranslatable(format_args!("the constant expression {}", op.keyword())));
                };
                let source = op.named_type().filter(|_| !module.typed_pointers).map(|source| self.step_type(source));
                let mut ids: Vec<u32> = operands.iter().map(|&operand| self.constant(operand)).collect();
                if let Some(between) = self.type_before_cast(op, module.constants.ty(operands[0]), own) {
                    ids[0] =
                        self.out.unique(Section::Globals, Spv::SpecConstantOp, between, &[Spv::Bitcast as u32, ids[0]]);
                }
                (Spv::SpecConstantOp, [opcode as u32].into_iter().chain(source).chain(ids).collect())
            }
            Constant::WideInt(words) => {
                let Some((_, count)) = self.stand_in(own) else { return self.ty(own) };
                let half =
                    |index: u64| words.get(index as usize / 2).map_or(0, |word| (word >> (index % 2 * 32)) as u32);
                (Spv::ConstantComposite, (0..count.min(1 << 16)).map(|index| self.word(half(index))).collect())
            }
            _ => return self.out.refuse(untranslatable("inline assembly, or the address of code")),
        };
        let ty = self.ty(own);
        self.out.unique(Section::Globals, opcode, ty, &operands)
    }

    /// The opcode and the operands of a constant operation on lanes that are known.
    fn lane_operation(&mut self, op: &Op, operands: &[Const]) -> Option<Vec<u32>> {
        let lane = |index: Const| u32::try_from(self.module.constants.as_int(index)?).ok();
        let (opcode, values, literals) = match (op, operands) {
            (Op::ExtractElement, &[vector, index]) => (Spv::CompositeExtract, vec![vector], vec![lane(index)?]),
            (Op::InsertElement, &[vector, value, index]) => {
                (Spv::CompositeInsert, vec![value, vector], vec![lane(index)?])
            }
            (_, &[first, second, mask]) => {
                let picks = self.module.shuffle_mask(mask).into_iter().map(|pick| pick.unwrap_or(u32::MAX));
                (Spv::VectorShuffle, vec![first, second], picks.collect())
            }
            _ => return None,
        };
        let ids = values.into_iter().map(|value| self.constant(value));
        Some([opcode as u32].into_iter().chain(ids).chain(literals).collect())
    }

    /// Each variable describes a storage of its own.
    fn constant_pipe_storage(&mut self, id: GlobalId) -> u32 {
        let module = self.module;
        if self.globals[id] == 0 {
            let fields = module[id].constants().flat_map(|description| module.constants[description].operands());
            let operands: Vec<u32> = fields.filter_map(|&field| Some(module.constants.as_int(field)? as u32)).collect();
            let head = [self.opencl_type(OpenClType::PipeStorage), self.out.id()];
            self.out.emit(Section::Globals, Spv::ConstantPipeStorage, &head, &operands);
            self.out.name(head[1], module[id].name.as_bytes());
            self.globals[id] = head[1];
        }
        self.globals[id]
    }

    /// A cast between address spaces must keep the pointee. If this one does not, the type to cast to first.
    pub(super) fn type_before_cast(&mut self, op: &Op, from: Type, to: Type) -> Option<u32> {
        let types = &self.module.types;
        if *op != Op::Cast(CastOp::AddrSpaceCast) || types.pointee(from) == types.pointee(to) {
            return None;
        }
        let class = self.storage_class(types.address_space(from).unwrap_or(0));
        let pointee = self.ty(types.pointee(to).filter(|&ty| types.signature(ty).is_none()).unwrap_or(Type::I8));
        Some(self.pointer_type(class, pointee))
    }

    /// The instruction for an operation that takes its operands as they are.
    pub(super) fn opcode(&mut self, op: &Op, flags: Flags, first: Type, result: Type) -> Option<Spv> {
        let types = &self.module.types;
        let is_truth = types.scalar(first) == Type::I1;
        Some(match op {
            Op::Binary(operation) if is_truth => table::right(
                &[
                    (BinaryOp::And, Spv::LogicalAnd),
                    (BinaryOp::Or, Spv::LogicalOr),
                    (BinaryOp::Xor, Spv::LogicalNotEqual),
                ],
                *operation,
            )?,
            Op::Binary(operation) => table::right(&table::BINARY, *operation)?,
            Op::ICmp(predicate) if types.is_pointer(first) => table::right(&table::POINTER_PREDICATES, *predicate)?,
            Op::ICmp(predicate) if is_truth => table::right(&table::TRUTH_PREDICATES, *predicate)?,
            Op::ICmp(predicate) => table::right(&table::INT_PREDICATES, *predicate)?,
            Op::FCmp(predicate) => table::right(&table::FLOAT_PREDICATES, *predicate)?,
            Op::FNeg => Spv::FNegate,
            Op::Select => {
                if types.is_aggregate(result) || types.lanes(first) != types.lanes(result) {
                    self.out.version(4);
                }
                Spv::Select
            }
            Op::Cast(CastOp::AddrSpaceCast) => {
                let [from, to] = [first, result].map(|ty| types.address_space(types.scalar(ty)).unwrap_or(0));
                let problem = match (from, to) {
                    (space::CONSTANT, _) | (_, space::CONSTANT) => {
                        "Casts between the constant address space and others are illegal"
                    }
                    (_, space::GENERIC) => return Some(Spv::PtrCastToGeneric),
                    (space::GENERIC, _) => return Some(Spv::GenericCastToPtr),
                    (space::GLOBAL | space::GLOBAL_DEVICE | space::GLOBAL_HOST, space::GLOBAL)
                    | (space::GLOBAL, space::GLOBAL_DEVICE | space::GLOBAL_HOST) => return Some(Spv::CopyObject),
                    (space::GLOBAL_DEVICE | space::GLOBAL_HOST, _) => {
                        "Casts from global_device/global_host only allowed to global/generic "
                    }
                    _ => "Casts from private/local/global address space are allowed only to generic",
                };
                self.out.refuse(refusal(format!("InvalidModule: Invalid SPIR-V module: {problem}")));
                Spv::Bitcast
            }
            // The two are spellings of one opaque type.
            Op::Cast(CastOp::Bitcast)
                if OpenClType::of(types, result)
                    .is_some_and(|own| OpenClType::of(types, first) == Some(own) || own == OpenClType::PipeStorage) =>
            {
                Spv::CopyObject
            }
            Op::Cast(cast) => table::right(&table::CASTS, *cast)?,
            Op::GetElementPtr { .. } => match (self.module.typed_pointers, flags.has(Flags::INBOUNDS)) {
                (false, false) => Spv::UntypedPtrAccessChainKHR,
                (false, true) => Spv::UntypedInBoundsPtrAccessChainKHR,
                (true, false) => Spv::PtrAccessChain,
                (true, true) => Spv::InBoundsPtrAccessChain,
            },
            _ => return None,
        })
    }
}
