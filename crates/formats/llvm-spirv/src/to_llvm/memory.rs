//! Variables, addresses, loads, stores and copies.

use BinaryOp::*;

use super::aliasing::ALIAS_LISTS;
use super::function::Outcome;
use super::*;

#[derive(Clone, Copy)]
struct MemoryOperands {
    mask: MemoryAccess,
    align: Align,
    /// The ids for the rows of `ALIAS_LISTS`.
    alias_lists: [Option<u32>; 2],
}

impl MemoryOperands {
    /// Takes one mask and its operands off `words`.
    fn read(words: &mut &[u32]) -> MemoryOperands {
        let mask = MemoryAccess::from_bits_retain(words.split_off_first().copied().unwrap_or(0));
        let mut operand = |bit| mask.contains(bit).then(|| words.split_off_first().copied()).flatten();
        let align = Align::from_bytes(operand(MemoryAccess::ALIGNED).unwrap_or(0).into());
        MemoryOperands { mask, align, alias_lists: ALIAS_LISTS.map(|(.., bit)| operand(bit)) }
    }
}

impl Reader<'_> {
    fn accessed(&mut self, mut words: &[u32], build: impl FnOnce(&mut Builder, Align) -> Value) -> Result<Value> {
        let operands = MemoryOperands::read(&mut words);
        let value = build(&mut self.b(), operands.align);
        let Some(inst) = value.as_inst() else { return Ok(value) };
        if operands.mask.contains(MemoryAccess::NONTEMPORAL) {
            let one = self.number_node(Type::I32, 1);
            let kind = self.module.metadata.kind("nontemporal");
            let node = self.module.metadata.tuple([one]);
            self.function[inst].attachments.set(kind, node);
        }
        for ((name, ..), list) in ALIAS_LISTS.into_iter().zip(operands.alias_lists) {
            list.map_or(Ok(()), |list| self.attach_alias_list(inst, name, list))?;
        }
        Ok(self.b().flag(value, Flags::VOLATILE.when(operands.mask.contains(MemoryAccess::VOLATILE))))
    }

    fn copy(&mut self, to: u32, from: u32, length: Value, mut words: &[u32]) -> Result<Value> {
        let target = MemoryOperands::read(&mut words);
        let source = if words.is_empty() { target } else { MemoryOperands::read(&mut words) };
        let to = self.value(to)?;
        let from = self.value(from)?;
        let volatile =
            self.module.int(Type::I1, (target.mask | source.mask).contains(MemoryAccess::VOLATILE).into()).into();
        let mut table = from;
        while let Some(Instruction { op: Op::Cast(_), operands, .. }) = table.as_inst().map(|inst| &self.function[inst])
        {
            table = operands[0];
        }
        let variable =
            table.as_const().and_then(|address| self.module[self.module.global_behind(address)?].as_variable());
        let copies_zeros = variable.is_some_and(|own| {
            own.is_constant && own.initializer.is_some_and(|value| self.module.constants.is_zero(value))
        });
        let to = self.pointing_to(to, Type::I8);
        let (call, aligns) = if copies_zeros && self.has(Quirk::ZeroCopiesAreFills) {
            let zero = self.module.int(Type::I8, 0).into();
            let types = [self.type_of(to), self.type_of(length)];
            (
                self.b().intrinsic("memset", &types, Type::VOID, &[to, zero, length, volatile]),
                [target.align, Align::NONE],
            )
        } else {
            let from = self.pointing_to(from, Type::I8);
            (self.intrinsic("memcpy", 0..3, Type::VOID, &[to, from, length, volatile]), [target.align, source.align])
        };
        let parameters = aligns
            .iter()
            .map(|align| AttributeSet(align.bytes().map(|bytes| Attribute::Int("align", bytes)).into_iter().collect()))
            .collect();
        let attributes = self.module.attributes.intern(AttributeList { parameters, ..AttributeList::default() });
        if let Some(call) = call.as_inst().and_then(|inst| self.function[inst].op.as_call_mut()) {
            call.attributes = attributes;
        }
        Ok(call)
    }

    /// What the pointer with this id points to, by its type in SPIR-V.
    pub(super) fn pointee(&mut self, id: u32) -> Result<Type> {
        let pointer = self.definition(id).and_then(|own| self.ty(own.result_type))?;
        self.module.types.pointee(pointer).map_or_else(|| invalid("expected a pointer"), Ok)
    }

    /// The size of `ty`, left for the target to work out.
    fn stride(&mut self, ty: Type) -> Value {
        let pointer = self.module.pointer_to(ty, space::PRIVATE);
        let operands = [self.module.zero(pointer), self.module.int(Type::I32, 1)];
        let end = self.module.expression(Op::gep(ty), Flags::NONE, pointer, &operands);
        self.module.expression(Op::Cast(CastOp::PtrToInt), Flags::NONE, Type::I64, &[end]).into()
    }

    fn size_of(&mut self, ty: Type, result: Type) -> Result<Value> {
        lanewise_llvm_io::check_type_limits(&self.module)?;
        let size = self.module.layout()?.size(&self.module.types, ty);
        self.module.types.int_bits(result).map_or_else(
            || invalid("a size needs an integer type"),
            |_| Ok(self.module.int(result, size as i64).into()),
        )
    }

    /// The component of a built-in variable that an access chain reaches from the component `start`.
    fn component(&mut self, chain: &Words, start: Option<Value>) -> Result<Value> {
        let (step, indices) = match chain.operands {
            [source, _, indices @ ..] if chain.opcode.is_untyped() => (self.ty(*source)?, indices),
            operands => (self.pointee(chain.result)?, &operands[1..]),
        };
        let indices = self.values(indices)?;
        let step = self.module.types.int_bits(self.module.types.element(step, 0).unwrap_or(step));
        let start = start.map_or(Some(0), |start| self.module.as_int(start));
        let found = match indices[..] {
            [] => start.map(|start| self.word(start as u32)),
            [ref outer @ .., index] if outer.iter().all(|&outer| self.module.as_int(outer) == Some(0)) => {
                let whole = self.module.types.int_bits(self.size_type);
                let known = || {
                    let bits = self.module.as_int(index)?.checked_mul(step?.into())?;
                    let whole = u64::from(whole?);
                    u32::try_from(start?.checked_add(bits / whole)?).ok().filter(|_| bits % whole == 0)
                };
                if step == whole && start == Some(0) { Some(index) } else { known().map(|lane| self.word(lane)) }
            }
            _ => None,
        };
        found.ok_or_else(|| self.builtin_address_needed())
    }

    /// Whether a function gives what a load of a `ty` from the variable, or from its component `index`, gives.
    fn is_builtin_type(&self, variable: BuiltIn, index: Option<Value>, ty: Type) -> bool {
        let types = &self.module.types;
        let is_whole = index.is_none() || (table::has_dimensions(variable) && types.lanes(ty).is_none());
        is_whole && types.int_bits(types.scalar(ty)).is_some()
    }

    pub(super) fn memory(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let opcode = instruction.opcode;
        let ids = instruction.operands;
        let takes_address = opcode.is_access_chain()
            || matches!(opcode, Spv::Load | Spv::Bitcast | Spv::PtrCastToGeneric | Spv::CopyObject);
        let base = match ids.get(usize::from(opcode.is_untyped())).filter(|_| takes_address) {
            Some(&id) if self.definition(id)?.opcode == Spv::SpecConstantOp => Some(self.meaning(id)?),
            id => id.and_then(|&id| self.meanings.get(id as usize)).copied(),
        };
        if opcode == Spv::Load
            && let Some(Meaning::Sampler(sampler)) = base
        {
            return self.value(sampler).map(Some);
        }

        if let Some(Meaning::Builtin(variable, index)) = base {
            self.meanings[instruction.result as usize] = match opcode {
                Spv::Load
                    if self.has(Quirk::LoadsBuiltinsByComponent)
                        && index.is_none()
                        && table::has_dimensions(variable) =>
                {
                    Meaning::Loaded(variable)
                }
                Spv::Load if !self.is_builtin_type(variable, index, ty) => return Err(self.builtin_address_needed()),
                Spv::Load => return Ok(Some(self.variable_value(variable, index, ty))),
                _ if opcode.is_access_chain() && ids.len() > 1 => {
                    Meaning::Builtin(variable, Some(self.component(instruction, index)?))
                }
                _ if self.module.types.is_pointer(ty) => Meaning::Builtin(variable, index),
                _ => return Err(self.builtin_address_needed()),
            };
            return Ok(None);
        }
        Ok(Some(match (opcode, ids) {
            (Spv::Load, [pointer, rest @ ..]) => {
                let pointer = self.value(*pointer).map(|pointer| self.pointing_to(pointer, ty))?;
                self.accessed(rest, |b, align| b.load(ty, pointer, align))?
            }
            (Spv::Store, [pointer, value, rest @ ..]) => {
                let value = self.value(*value)?;
                let pointer = self.value(*pointer)?;
                self.accessed(rest, |b, align| b.store(value, pointer, align))?
            }
            (Spv::Variable | Spv::UntypedVariableKHR, _) => {
                let (held, initializer) = self.contents(instruction, ty)?;
                let align = self.alignment(instruction.result)?;
                let one = self.word(1);
                let space = self.module.types.address_space(ty).unwrap_or(0);
                let pointer = self.module.pointer_to(held, space);
                let variable = self.b().typed(Op::Alloca { allocated: held, align }, pointer, &[one]);
                if let Some(value) = initializer.map(|id| self.value(id)).transpose()? {
                    self.b().store(value, variable, align);
                }
                self.annotate_variable(variable, instruction.result);
                self.annotate_members(variable, held, instruction.result_type);
                variable
            }
            (Spv::VariableLengthArrayINTEL, &[count]) => {
                let allocated = self.pointee(instruction.result)?;
                let align = self.alignment(instruction.result)?;
                self.value(count).map(|count| self.b().typed(Op::Alloca { allocated, align }, ty, &[count]))?
            }
            (Spv::SaveMemoryINTEL, _) => {
                let bytes = self.module.pointer_to(Type::I8, space::PRIVATE);
                let saved = self.intrinsic("stacksave", 0..0, bytes, &[]);
                self.b().cast(CastOp::Bitcast, saved, ty)
            }
            (Spv::RestoreMemoryINTEL, &[saved]) => {
                let saved = self.value(saved).map(|saved| self.pointing_to(saved, Type::I8))?;
                self.intrinsic("stackrestore", 0..0, ty, &[saved])
            }
            (Spv::CopyMemorySized, &[to, from, length, ref rest @ ..]) => {
                self.value(length).and_then(|length| self.copy(to, from, length, rest))?
            }
            (Spv::CopyMemory, &[to, from, ref rest @ ..]) => {
                let length = self.pointee(to).and_then(|held| self.size_of(held, Type::I64))?;
                self.copy(to, from, length, rest)?
            }
            (Spv::SizeOf, &[pointer]) => {
                let stated = self
                    .definition(pointer)
                    .and_then(|own| self.ty(if own.result_type == 0 { pointer } else { own.result_type }))?;
                self.size_of(self.module.types.pointee(stated).unwrap_or(stated), ty)?
            }
            (Spv::PtrDiff, &[left, _]) => {
                let size = self.pointee(left).map(|held| self.stride(held))?;
                let pointers = self.values(ids)?;
                let [left, right] = [0, 1].map(|index| self.b().cast(CastOp::PtrToInt, pointers[index], Type::I64));
                let bytes = self.b().binary(Sub, left, right);
                let count = self.b().binary(SDiv, bytes, size);
                self.b().flag(count, Flags::EXACT);
                self.b().resize(count, ty, true)
            }
            (Spv::LifetimeStart, &[pointer, size]) => return self.lifetime("lifetime.start", pointer, size),
            (Spv::LifetimeStop, &[pointer, size]) => return self.lifetime("lifetime.end", pointer, size),
            (_, [_, ..]) if opcode.is_access_chain() => self.access_chain(opcode, ty, ids)?,
            _ => return self.arithmetic(instruction, ty),
        }))
    }

    fn lifetime(&mut self, intrinsic: &str, pointer: u32, size: u32) -> Outcome {
        let mut pointer = self.value(pointer)?;
        if self.has(Quirk::SizedLifetimes) {
            let arguments = [
                self.module.int(Type::I64, if size == 0 { -1 } else { size.into() }).into(),
                self.pointing_to(pointer, Type::I8),
            ];
            return Ok(Some(self.intrinsic(intrinsic, 1..2, Type::VOID, &arguments)));
        }
        while let Some(Instruction { op: Op::Cast(_), operands, .. }) =
            pointer.as_inst().map(|inst| &self.function[inst])
        {
            pointer = operands[0];
        }
        // LLVM 22 has the markers only for whole variables.
        let is_variable = pointer.as_inst().is_some_and(|inst| matches!(self.function[inst].op, Op::Alloca { .. }));
        Ok(is_variable.then(|| self.intrinsic(intrinsic, 0..1, Type::VOID, &[pointer])))
    }

    fn access_chain(&mut self, opcode: Spv, ty: Type, ids: &[u32]) -> Result<Value> {
        let (source, ids) =
            if opcode.is_untyped() { (self.ty(ids[0])?, &ids[1..]) } else { (self.pointee(ids[0])?, ids) };
        let mut operands = self.values(ids)?;
        // LLVM cannot index into a cooperative matrix.
        let steps_over_whole = opcode.name().contains("Ptr");
        if !steps_over_whole && operands.len() > 1 && matches!(self.module.types[source], TypeKind::Target { .. }) {
            self.seen_as(operands[0], source);
            return Ok(self.builtin("__spirv_AccessChain", ty, &operands, "s", &[]));
        }
        if !steps_over_whole && !operands.is_empty() {
            operands.insert(1, self.word(0));
        }
        // A constant is checked at once, while pointers still have their pointees.
        if let Some(base) = operands.first_mut().filter(|_| self.depth > 0) {
            *base = self.b().pointing_to(*base, source);
        }
        // LLVM counts the members of a struct in `i32`.
        let mut reached = source;
        for index in operands.iter_mut().skip(2) {
            let known = self.module.as_int(*index);
            if let Some(member) = known.filter(|_| self.module.types.as_struct(reached).is_some()) {
                *index = self.module.int(Type::I32, member as i64).into();
            }
            reached = self.module.types.element(reached, known.unwrap_or(0)).unwrap_or(Type::VOID);
        }
        let address = self.b().op(Op::gep(source), &operands);
        Ok(self.b().flag(address, Flags::INBOUNDS.when(opcode.name().contains("InBounds"))))
    }
}
