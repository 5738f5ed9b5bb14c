//! The bodies of functions.

use super::*;

impl<'a> Printer<'a> {
    pub(super) fn enter(&mut self, function: &'a Function) {
        self.function = function;
        self.argument_numbers.resize(function.parameters.len(), 0);
        values::number_locals(function, |value, number| match value {
            Value::Inst(inst) => self.inst_numbers[inst] = number,
            Value::Block(block) => self.block_numbers[block] = number,
            Value::Argument(index) => self.argument_numbers[index as usize] = number,
            _ => {}
        });
    }

    /// For an intrinsic whose calls are printed as debug records, what follows `#dbg_`.
    pub(super) fn record_kind(&self, id: GlobalId) -> Option<&'a str> {
        let global = &self.module[id];
        if self.dialect < Dialect::V22 || !global.name.starts_with("llvm.dbg.") || !self.records_are_placed {
            return None;
        }
        let kind = global.name.as_str().strip_prefix("llvm.dbg.")?;
        (crate::upgrade::debug_record_arity(kind)? == global.as_function()?.parameters.len()).then_some(kind)
    }

    pub(super) fn body(&mut self) {
        let function = self.function;
        let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &block in function.layout.iter().rev() {
            function.successors(block).for_each(|next| predecessors[next].push(block));
        }
        for (index, &block) in function.layout.iter().enumerate() {
            let data = &function.blocks[block];
            let start = self.put_if(index > 0 || !data.name.is_empty(), "\n").out.len();
            if !data.name.is_empty() {
                self.name(&data.name).put(":");
            } else if index > 0 {
                let number = self.block_numbers[block];
                self.put_if(self.dialect == Dialect::V7, "; <label>:").number(number).put(":");
            }
            if index > 0 {
                self.out.resize((start + 49).max(self.out.len()), b' ');
                self.put(if predecessors[block].is_empty() { " ; No predecessors!" } else { " ; preds = " });
                self.separated(&predecessors[block], |printer, &from| _ = printer.value(from.into()));
            }
            self.put("\n");
            data.insts.iter().for_each(|&inst| self.statement(inst, &function[inst]));
        }
    }

    fn statement(&mut self, inst: Inst, instruction: &Instruction) {
        if let Some(kind) = self.module.callee(instruction).and_then(|callee| self.record_kind(callee)) {
            let operands = instruction.arguments().iter().copied().chain(instruction.location.map(Value::Metadata));
            self.put("    #dbg_").put(kind).put("(").separated(operands, |printer, value| _ = printer.value(value));
            self.put(")\n");
            return;
        }
        self.put("  ");
        if instruction.ty != Type::VOID {
            self.value(inst.into()).put(" = ");
        }
        self.instruction(instruction);
        if let Some(location) = instruction.location {
            self.put(", !dbg ").metadata(location);
        }
        self.attachments(&instruction.attachments, ", ").put("\n");
    }

    fn ordering(&mut self, ordering: Ordering, scope: SyncScope) -> &mut Self {
        if ordering == Ordering::NotAtomic {
            return self;
        }
        if scope != SyncScope::SYSTEM {
            let name = self.module.sync_scope_name(scope);
            self.put(" syncscope(").quoted(name).put(")");
        }
        self.put(" ").put(ordering.keyword())
    }

    fn align(&mut self, align: Align) -> &mut Self {
        match align.bytes() {
            Some(bytes) => self.put(", align ").number(bytes),
            None => self,
        }
    }

    fn unwind(&mut self, target: Option<&Value>) -> &mut Self {
        match target {
            Some(&target) => self.put(" unwind ").typed(target),
            None => self.put(" unwind to caller"),
        }
    }

    pub(super) fn instruction(&mut self, instruction: &Instruction) -> &mut Self {
        let Instruction { op, ty, flags, operands, .. } = instruction;
        if let Some(call) = op.as_call() {
            return self.call(instruction, call);
        }
        self.opcode(op, *flags);
        let volatile = flags.has(Flags::VOLATILE);
        match op {
            Op::Ret if operands.is_empty() => self.put(" void"),
            Op::Unreachable => self,
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => self.put(" ").typed(operands[0]).put(", ").value(operands[1]),
            Op::Switch => {
                self.put(" ").typed_list(&operands[..2]).put(" [\n");
                operands[2..].chunks(2).for_each(|case| _ = self.put("    ").typed_list(case).put("\n"));
                self.put("  ]")
            }
            Op::IndirectBr => self.put(" ").typed(operands[0]).put(", [").typed_list(&operands[1..]).put("]"),
            Op::Phi => self.put(" ").ty(*ty).put(" ").separated(operands.chunks(2), |printer, pair| {
                printer.put("[ ").value(pair[0]).put(", ").value(pair[1]).put(" ]");
            }),
            Op::Alloca { allocated, align } => {
                self.put_if(flags.has(Flags::INALLOCA), " inalloca")
                    .put_if(flags.has(Flags::SWIFTERROR), " swifterror");
                self.put(" ").ty(*allocated);
                if self.module.as_int(operands[0]) != Some(1)
                    || self.module.type_of(self.function, operands[0]) != Type::I32
                {
                    self.put(", ").typed(operands[0]);
                }
                match self.align(*align).module.types.address_space(*ty) {
                    Some(space @ 1..) => self.put(", addrspace(").number(space).put(")"),
                    _ => self,
                }
            }
            Op::Load(access) | Op::Store(access) => {
                self.put_if(access.ordering != Ordering::NotAtomic, " atomic").put_if(volatile, " volatile").put(" ");
                if matches!(op, Op::Load(_)) {
                    self.ty(*ty).put(", ");
                }
                self.typed_list(operands).ordering(access.ordering, access.scope).align(access.align)
            }
            Op::Fence(ordering, scope) => self.ordering(*ordering, *scope),
            Op::CmpXchg { access, failure } => {
                self.put_if(flags.has(Flags::WEAK), " weak")
                    .put_if(volatile, " volatile")
                    .put(" ")
                    .typed_list(operands);
                self.ordering(access.ordering, access.scope).put(" ").put(failure.keyword()).align(access.align)
            }
            Op::AtomicRmw(operation, access) => {
                self.put_if(volatile, " volatile").put(" ").word(operation.keyword()).typed_list(operands);
                self.ordering(access.ordering, access.scope).align(access.align)
            }
            Op::VaArg => self.put(" ").typed(operands[0]).put(", ").ty(*ty),
            Op::LandingPad => {
                self.put(" ").ty(*ty).put_if(flags.has(Flags::CLEANUP), "\n          cleanup");
                for &clause in operands {
                    let kind = &self.module.types[self.module.type_of(self.function, clause)];
                    let keyword = if matches!(kind, TypeKind::Array { .. }) { "filter" } else { "catch" };
                    self.put("\n          ").word(keyword).typed(clause);
                }
                self
            }
            Op::CatchSwitch { has_unwind } => {
                let (handlers, unwind) = operands[1..].split_at(operands.len() - 1 - usize::from(*has_unwind));
                self.put(" within ").value(operands[0]).put(" [").typed_list(handlers).put("]").unwind(unwind.first())
            }
            Op::CatchPad | Op::CleanupPad => {
                self.put(" within ").value(operands[0]).put(" [").typed_list(&operands[1..]).put("]")
            }
            Op::CatchRet => self.put(" from ").value(operands[0]).put(" to ").typed(operands[1]),
            Op::CleanupRet => self.put(" from ").value(operands[0]).unwind(operands.get(1)),
            _ => self.put(" ").shared_operands(op, *ty, operands),
        }
    }

    fn call(&mut self, instruction: &Instruction, call: &Call) -> &mut Self {
        let module = self.module;
        let attributes = &module.attributes[call.attributes];
        let callee = instruction.operands[0];
        self.word(call.tail.keyword()).opcode(&instruction.op, instruction.flags).put(" ");
        self.convention(call.convention).result_attributes(&attributes.result).out.pop();
        self.code_space(module.types.address_space(module.type_of(self.function, callee)).unwrap_or(0)).put(" ");
        let variadic = module.types.signature(call.signature).is_some_and(|signature| signature.variadic);
        self.ty(if variadic { call.signature } else { instruction.ty }).put(" ").value(callee).put("(");
        self.separated(instruction.arguments().iter().enumerate(), |printer, (index, &argument)| {
            printer.ty(module.type_of(printer.function, argument)).attribute_set(attributes.parameter(index), false);
            printer.put(" ").value(argument);
        });
        if call.tail == TailKind::MustTail && variadic {
            self.put(if call.argument_count == 0 { "..." } else { ", ..." });
        }
        self.put(")").group_reference(call.attributes);
        let bundled: usize = call.bundles.iter().map(|(_, count)| *count as usize).sum();
        let rest = &instruction.operands[1 + call.argument_count as usize..];
        let (targets, mut bundled) = rest.split_at(rest.len() - bundled);
        if !call.bundles.is_empty() {
            self.put(" [ ").separated(&call.bundles, |printer, (tag, count)| {
                let values = bundled.split_off(..*count as usize).unwrap_or_default();
                printer.quoted(tag.as_bytes()).put("(").typed_list(values).put(")");
            });
            self.put(" ]");
        }
        match instruction.op {
            Op::Invoke(_) => self.put("\n          to ").typed(targets[0]).unwind(targets.get(1)),
            Op::CallBr(_) => self.put("\n          to ").typed(targets[0]).put(" [").typed_list(&targets[1..]).put("]"),
            _ => self,
        }
    }
}
